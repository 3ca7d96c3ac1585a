//! End-to-end tests of the real binary. They share one test program, since each one costs a link.
#![expect(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod agents;
mod apps;
mod cli;
mod devices;
mod hosts;
mod iroh;
mod launcher;
mod policy;
mod prompts;
mod relay;
mod robustness;
mod storage;
mod support;
