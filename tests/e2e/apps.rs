//! Mini apps and guests.

mod data;
mod deploying;
mod exchanges;
mod origins;
mod people;
mod secrecy;
mod servers;
mod versions;
