//! Runs that a device starts: the opened projects, the daemon's order to a runner, and the files between the two.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wicket_pairing::activity::RunId;
use wicket_pairing::sandbox::LaunchId;
use wicket_pairing::start::{AgentChoice, ProjectId};
pub use wicket_platform::detached::Detached;

use crate::home::replace_file;
use crate::{Error, Home};

/// What `wicket run --detached` reads on its standard input, as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StartOrder {
    /// The id that the runner must use.
    pub launch: LaunchId,
    /// The folder that the owner has opened.
    pub project: PathBuf,
    /// As `wicket run` takes it.
    pub agent: String,
    /// In place of the agent's usual one. It starts with a letter or a digit.
    pub model: Option<String>,
    /// Whether to make a new git worktree, and start there.
    pub worktree: bool,
    /// The first request, as it was typed on the device.
    pub task: String,
    /// The agent's own id of the conversation to go on with. It starts with a letter or a digit.
    pub resume: Option<String>,
    /// Where that conversation began. The confined agent has claimed this, so the runner must check it.
    pub resume_in: Option<PathBuf>,
}

/// A project in which devices with the right `start` can start runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenedProject {
    /// Its path, as a runner gives it in [`crate::ask::Source::project`].
    pub folder: String,
    /// The agents that can be started.
    pub agents: Vec<AgentChoice>,
    /// Whether it is a git repository.
    pub is_repository: bool,
}

/// An opened project, as the desk sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectInfo {
    /// The project.
    pub opened: OpenedProject,
    /// Its fleet.
    pub fleet: String,
    /// The names of the devices that can start runs in it.
    pub devices: Vec<String>,
    /// The names of those that hold its fleet, and lack the right.
    pub devices_without_right: Vec<String>,
    /// The runs that devices have started in it, and whose agents have not exited.
    pub running: Vec<RunId>,
}

/// The private files of a home that a started runner needs or leaves. No backup holds them.
pub struct StartFiles(PathBuf);

impl OpenedProject {
    /// Its name on the wire.
    pub fn id(&self) -> ProjectId {
        let digest = Sha256::digest(&self.folder);
        ProjectId(std::array::from_fn(|index| digest[index]))
    }
}

impl StartFiles {
    /// Those of this home.
    pub fn of(home: &Home) -> Self {
        Self(home.path().join("starts"))
    }

    /// Where the variables for a project's runners are kept.
    pub fn environment_file(&self, project: &Path) -> PathBuf {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        self.0.join(format!("{}.environment", HEXLOWER.encode(&digest[..NAME_BYTES])))
    }

    /// Keeps the variables that a project's runners get. They hold API keys.
    pub fn store_environment(&self, project: &Path, variables: &BTreeMap<String, String>) -> Result<(), Error> {
        let path = self.environment_file(project);
        let json = serde_json::to_vec(variables).map_err(std::io::Error::from).map_err(Error::at(&path))?;
        self.write(&path, &json)
    }

    /// `None` if the file is missing or damaged. There is no error, since a parser's message could quote a key.
    pub fn environment(&self, project: &Path) -> Option<BTreeMap<String, String>> {
        serde_json::from_slice(&fs::read(self.environment_file(project)).ok()?).ok()
    }

    /// Variables that are missing already are no error.
    pub fn remove_environment(&self, project: &Path) -> Result<(), Error> {
        let path = self.environment_file(project);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::Io { path, cause }),
            _ => Ok(()),
        }
    }

    /// For a runner that is about to exit. A file, unlike a message, also reaches a daemon that is restarting.
    pub fn leave_failure(&self, launch: LaunchId, reason: &str) -> Result<(), Error> {
        self.write(&self.failure_file(launch), reason.as_bytes())
    }

    /// Reads and removes what a runner has left.
    pub fn take_failure(&self, launch: LaunchId) -> Option<String> {
        let path = self.failure_file(launch);
        let reason = fs::read_to_string(&path).ok()?;
        let _ = fs::remove_file(path);
        Some(reason)
    }

    fn failure_file(&self, launch: LaunchId) -> PathBuf {
        self.0.join(format!("{}.failed", HEXLOWER.encode(&launch.0)))
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(Error::at(&self.0))?;
        replace_file(path, bytes)
    }
}

const NAME_BYTES: usize = 16;
