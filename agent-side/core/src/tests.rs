//! The real core, on a fake clock and a disk in memory.

mod always;
mod answers;
mod apps;
mod catch_up;
mod channels;
mod conversations;
mod dev_servers;
mod history;
mod messages;
mod notices;
mod passkeys;
mod requests;
mod revocation_model;
mod simulation;
mod starts;
mod support;
mod sync;

pub(crate) use self::support::{call, rng, subscription};
