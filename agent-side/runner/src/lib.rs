//! The runner: the process of `wicket run`. It stays outside the sandbox with the user's rights, and is the confined
//! agent's only way to the terminal, the network, the daemon and the rest of the computer.
//!
//! | modules                | job                                                              |
//! | ---------------------- | ---------------------------------------------------------------- |
//! | `launch`               | one launch, from start to end                                    |
//! | `plan`, `folders`      | what its sandbox holds, and where its own files are              |
//! | [`terminal`]           | the program's pty, and showing it at the desk                    |
//! | `ask_relay`            | the hooks' way to the daemon                                     |
//! | `network`, [`crossing`] | the two ways out: a connection, and a command                   |
//! | `gate`                 | asking the owner's rules and phones before either                |

pub mod crossing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod start;
pub mod terminal;

mod ask_relay;
mod callers;
mod error;
mod folders;
mod gate;
mod launch;
mod network;
mod plan;
mod ports;
mod shells;

use std::ffi::OsString;
use std::path::PathBuf;

use wicket_agents::Adapter;
use wicket_api::Home;
use wicket_pairing::sandbox::LaunchId;

pub use error::Error;
pub use folders::remove_private_home;
pub use launch::run;
pub use network::tidy_host;
pub use plan::{check_shared_path, project_name};

/// What to launch.
pub struct Options {
    /// The home whose rules, settings and daemon apply.
    pub home: Home,
    /// Names this launch to the daemon.
    pub launch: LaunchId,
    /// Where the program starts. It decides the project, and must be canonical.
    pub cwd: PathBuf,
    /// What runs inside.
    pub program: Program,
    /// An agent's first request.
    pub task: Option<String>,
    /// An agent's model.
    pub model: Option<String>,
    /// An agent's own id of a conversation to go on with.
    pub resume: Option<String>,
    /// Whether it starts with nobody at its terminal.
    pub is_detached: bool,
}

/// What runs in a sandbox.
pub enum Program {
    /// A coding agent, with wicket's hooks.
    Agent {
        /// Which one.
        adapter: &'static dyn Adapter,
        /// The user's further arguments.
        arguments: Vec<OsString>,
    },
    /// Any other program, and its arguments.
    Other(Vec<OsString>),
}

impl Options {
    /// A new launch on this process's terminal.
    pub fn at_desk(home: Home, cwd: PathBuf, program: Program) -> Self {
        let launch = LaunchId(rand::random());
        Self { home, launch, cwd, program, task: None, model: None, resume: None, is_detached: false }
    }
}
