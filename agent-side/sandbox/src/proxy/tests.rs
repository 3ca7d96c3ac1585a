//! The whole proxy, between real clients and the tests' own servers on loopback.

mod network;
mod secrets;
mod world;
