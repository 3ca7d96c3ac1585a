//! Every decision of a host: who is admitted, what becomes of a call, and who is told what.
//!
//! This crate does no IO. A [`Host`] is handed the time, its randomness and its [`storage`]. Its caller, the driver,
//! reports what arrives by calling its methods, and then does what [`Host::poll_output`] says. No method waits, so a
//! check and its effect cannot be parted.
//!
//! Each feature is a module that keeps its state in private fields, and no two features import each other. Only `host`
//! joins them.

pub mod apps;
pub mod audit;
pub mod notify;
pub mod peers;
pub mod storage;

mod authorize;
mod catch_up;
mod channels;
mod clock;
mod devices;
mod env;
mod fleets;
mod host;
mod names;
mod output;
mod pairing;
mod presence;
mod previews;
mod prompts;
mod rules;
mod runs;
mod starts;
#[cfg(test)]
mod tests;
mod uplinks;

pub use channels::ViaSource;
pub use clock::Reading;
pub use fleets::{AskSocket, Fleet, with_folders};
pub use host::{Host, RunRefusal, Snapshot, Submitted};
pub use output::{ChannelId, CodeEvent, CodeId, LogChange, Order, Output, RollBack, RunnerOrder};
pub use pairing::NewOffer;
pub use presence::Sign;
pub use previews::PreviewGrant;
pub use runs::{DevServerGrant, Draft, RunAccess};
pub use uplinks::Connection;
