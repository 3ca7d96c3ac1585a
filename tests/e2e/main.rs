//! End-to-end tests of the real binary. They share one test program, since each one costs a link.
#![expect(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod acp;
mod apps;
mod audit;
mod backup;
mod bad_input;
mod board;
mod confined;
mod demo;
mod everywhere;
mod forger;
mod hooks;
mod hostile_hosts;
mod hostile_relay;
mod iroh;
mod links;
mod networks;
mod notifiers;
mod operator;
mod pairing;
mod passkeys;
mod policy;
mod process;
mod prompts;
mod proxy;
mod recovery;
mod relay;
mod revocation;
mod rights;
mod runs;
mod terminal;
mod world;
