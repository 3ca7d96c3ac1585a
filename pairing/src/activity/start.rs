//! Starting and resuming runs from a device.

use serde::{Deserialize, Serialize};

use crate::activity::RunId;
use crate::time::Timestamp;

/// The most projects that are open on one host.
pub const MAX_PROJECTS: usize = 64;
/// The most starts that a host remembers.
pub const MAX_STARTS: usize = 64;
/// The longest name of a model, in bytes.
pub const MAX_MODEL: usize = 100;

public_bytes! {
    /// Names an opened project, so that a device never gives a path.
    ProjectId, 16
}

public_bytes! {
    /// Drawn by the device, so that sending a request again starts nothing more.
    StartId, 16
}

/// A project in which the owner lets devices start runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListedProject {
    /// Its id.
    pub id: ProjectId,
    /// The name of its folder.
    pub name: String,
    /// The start of its path.
    pub folder: String,
    /// Its fleet.
    pub fleet: String,
    /// The agents that can be started in it.
    pub agents: Vec<AgentChoice>,
    /// Whether a run can be given a new git worktree.
    pub is_repository: bool,
    /// Its confined runs whose agent has exited, newest first.
    pub resumable: Vec<ResumableRun>,
}

/// An agent that a project is open for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AgentChoice {
    /// As `wicket run` takes it.
    pub id: String,
    /// As its runs show it.
    pub name: String,
}

/// A run that can be resumed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResumableRun {
    /// Its id.
    pub id: RunId,
    /// The agent's name.
    pub agent: String,
    /// The start of its last request.
    pub request: String,
    /// When it was last heard from.
    pub updated_at: Timestamp,
}

/// What a device wants started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StartTarget {
    /// A new conversation.
    New {
        /// Where.
        project: ProjectId,
        /// The id of one of the project's agents.
        agent: String,
        /// In place of the agent's usual one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// Whether it gets a new git worktree and branch.
        #[serde(default)]
        worktree: bool,
    },
    /// The conversation of a run whose agent has exited.
    Resume {
        /// The run.
        run: RunId,
    },
}

/// How far a start has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StartState {
    /// Its agent has reported, and has not exited.
    Running {
        /// The run.
        run: RunId,
    },
    /// Its agent ran, and has exited or is being ended.
    Ended {
        /// The run.
        run: RunId,
    },
    /// No run came of it.
    Failed {
        /// Why, in sentences.
        reason: String,
    },
    /// The host has launched the agent, which has not reported yet.
    #[serde(other)]
    Starting,
}

/// A start, and how it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StartStatus {
    /// Its id.
    pub id: StartId,
    /// How far it has come.
    pub state: StartState,
}

/// What a device is told of starting runs on one host.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Projects {
    /// The opened projects in its fleets, by path.
    pub projects: Vec<ListedProject>,
    /// Its own latest starts, and those of other devices that are running in its fleets.
    pub starts: Vec<StartStatus>,
}

/// Whether the text can be a model's name. It goes on a command line, where it must not pass for an option.
pub fn is_model_name(text: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-:/@[]".contains(character);
    let starts_plainly = text.starts_with(|first: char| first.is_ascii_alphanumeric());
    text.len() <= MAX_MODEL && starts_plainly && text.chars().all(is_allowed)
}
