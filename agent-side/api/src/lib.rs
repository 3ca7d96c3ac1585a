//! What the hooks, the commands and the daemon share: the home's files, the types that cross the two sockets, the `ask`
//! socket's client, and the errors.

pub mod admin;
pub mod apps;
pub mod ask;
pub mod config;
pub mod diff;
pub mod follow;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod home;
pub mod policy;
pub mod ports;
pub mod project;
pub mod run_files;
pub mod sandbox;
pub mod secrets;
pub mod socket;
pub mod start;
pub mod terminal;

mod error;
mod fleet;

pub use error::{DaemonError, Error, ErrorKind};
pub use fleet::{FleetLabel, FleetName};
pub use home::Home;
pub use project::{call_context_of, project_of};
pub use wicket_platform::folders::user_home;
