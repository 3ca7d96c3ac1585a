//! End-to-end tests of the real binary. They share one test program, since each one costs a link.
#![expect(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod backup;
mod bad_input;
mod demo;
mod everywhere;
mod forger;
mod hooks;
mod hostile_hosts;
mod hostile_relay;
mod links;
mod pairing;
mod process;
mod prompts;
mod proxy;
mod recovery;
mod relay;
mod revocation;
mod rights;
mod terminal;
mod world;
