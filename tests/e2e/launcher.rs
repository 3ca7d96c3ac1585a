//! The sandbox's launcher, with the real bubblewrap and a user who is not root. Each script aims only at files, sockets
//! and servers that its test has set up.
#![cfg(target_os = "linux")]

mod desk;
mod files;
mod git;
mod isolation;
mod lifetime;
mod sweep;
