//! The whole proxy, between real clients and the tests' own servers on loopback.

mod limits;
mod network;
mod secrets;
mod world;
