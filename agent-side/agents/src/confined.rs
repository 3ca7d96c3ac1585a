//! How an agent is started in wicket's sandbox: its command, its settings with wicket's hooks, its hosts and its keys.
//!
//! Inside, each agent finds its folders at their default places in the home, wherever the user keeps them outside.

mod builder;
mod login_mirror;
mod model_requests;
mod private_home;
mod providers;
mod sanitise;
mod user_files;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

pub(crate) use self::builder::ProfileBuilder;
pub(crate) use self::login_mirror::LoginField;
pub use self::login_mirror::LoginMirror;
pub(crate) use self::providers::{OPENCODE_URL, PROVIDERS};
pub(crate) use self::sanitise::remove_secrets;
pub(crate) use self::user_files::{object_at, parse_object, read_dotenv, read_object, read_text, read_toml};
use crate::install::Connection;
pub(crate) use model_requests::ENTERPRISE_DOMAIN;

/// One start of an agent in the sandbox.
pub struct ConfinedLaunch<'a> {
    /// The wicket binary and wicket's home, as seen inside.
    pub connection: Connection<'a>,
    /// The user's real home. Its path is the same inside.
    pub user_home: &'a Path,
    /// The real path of the project's lasting folder that is mounted at `user_home`. It must exist.
    pub private_home: &'a Path,
    /// A private folder for this launch, which the sandbox cannot write. It must exist.
    pub staging: &'a Path,
    /// The project's root.
    pub project: &'a Path,
    /// The folder in which the agent starts.
    pub cwd: &'a Path,
    /// The user's further arguments for the agent.
    pub arguments: &'a [OsString],
    /// The first request. It reaches the agent as plain words.
    pub task: Option<&'a str>,
    /// The model, as the agent names it.
    pub model: Option<&'a str>,
    /// The agent's id of a session to go on with.
    pub resume: Option<&'a str>,
    /// Whether nobody is at the terminal, so that no dialog may open before the task.
    pub is_detached: bool,
    /// What the model is told about the sandbox.
    pub instructions: &'a str,
    /// Given an API key, returns what the agent gets in its place.
    pub stand_in: &'a dyn Fn(&str) -> String,
    /// Reads one of the user's environment variables, normally `std::env::var(name).ok()`.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// What the sandbox must provide for an agent.
#[derive(Debug, Default)]
pub struct Profile {
    /// The program's name, to be found on the `PATH`, and its arguments.
    pub command: Vec<OsString>,
    /// The task, as pastes for the agent's input box. It is no argument, because every user of the computer can read those.
    pub task_pastes: Option<String>,
    /// The variables to set inside. None holds a real key.
    pub environment: BTreeMap<String, String>,
    /// To be mounted in this order, after the private home. Their mount points there exist.
    pub mounts: Vec<Mount>,
    /// The URLs of the model's API and of its login. They come from the user's own settings, and may be on loopback.
    pub hosts: Vec<String>,
    /// The names of hosts for telemetry and updates, to be refused without a prompt.
    pub unneeded_hosts: Vec<String>,
    /// The same for hosts that the work may need too. They are refused only until the agent's first tool call.
    pub unneeded_at_start: Vec<String>,
    /// The keys that stay outside.
    pub secrets: Vec<Secret>,
    /// A sentence for each login that cannot be kept out of the sandbox.
    pub logins_inside: Vec<String>,
    /// Must be kept for as long as the agent runs.
    pub login_mirror: Option<LoginMirror>,
}

/// A file or a folder that is visible inside.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    /// Its real path.
    pub source: PathBuf,
    /// Its path inside.
    pub target: PathBuf,
    /// Whether the agent may change it.
    pub is_writable: bool,
}

/// A key that the proxy puts in place of its stand-in. A key for several URLs is listed once for each.
pub struct Secret {
    /// The real key.
    pub value: Zeroizing<String>,
    /// What the agent has.
    pub stand_in: String,
    /// Where the key may be sent.
    pub url: String,
    /// The only requests that it may be used for there, if the login opens more than a model.
    pub requests: Option<&'static [&'static str]>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("stand_in", &self.stand_in).field("url", &self.url).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
