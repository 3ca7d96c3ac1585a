//! Mini apps' files and their confined servers. Knows nothing of devices or rights: the daemon decides who gets here.
//!
//! [`prepare`] checks a folder and copies it. A [`server::Supervisor`] runs the server of one version in the sandbox.
//! `docs/apps.md` and `docs/app-servers.md` are the manual.

pub mod archive;
pub mod changes;
pub mod folders;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod manifest;
mod prepare;
mod public;
pub mod secrets;
pub mod server;
mod server_settings;
mod snapshot;
mod source;
mod start_page;
pub mod state;

pub use prepare::{Prepared, check_app_name, prepare, prepare_again, prepare_upload};
pub use public::{Listing, is_page_part};
pub use start_page::start_page_problem;
