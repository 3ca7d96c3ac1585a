//! What agents are doing and what was decided, as phones and the board see it.

pub mod sandbox;
pub mod start;

use serde::{Deserialize, Serialize};

use crate::sandbox::SandboxInfo;
use crate::steering::{MessageStatus, Steering};
use crate::time::Timestamp;

/// The most runs that a device is told of at once.
pub const MAX_RUNS_SHOWN: usize = 32;
/// The most records that a device is sent at once.
pub const MAX_RECORDS: usize = 50;
/// The most rules that a device is sent.
pub const MAX_RULES_SHOWN: usize = 2000;

public_bytes! {
    /// The host's own name for a run. The agent's id for it lets a caller withdraw prompts, so it is never shown.
    RunId, 16
}

/// One conversation of one coding agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RunInfo {
    /// Its id.
    pub id: RunId,
    /// Its fleet.
    pub fleet: String,
    /// The agent's name.
    pub agent: String,
    /// The folder where it began.
    pub folder: String,
    /// What it is doing.
    pub state: RunState,
    /// Whether it will be stopped at its next tool call.
    pub stopping: bool,
    /// The start of the user's last request.
    pub request: String,
    /// Its latest tool calls, oldest first.
    pub calls: Vec<RunCall>,
    /// The start of what the agent said at the end of its turn.
    pub message: String,
    /// When it was last heard from. A killed agent gives no sign.
    pub updated_at: Timestamp,
    /// The name of its project's folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub project: String,
    /// The git branch that it is on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// How a message would reach it. A host that takes no messages leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steering: Option<Steering>,
    /// The latest messages that it was sent, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageStatus>,
    /// Only for a run in wicket's sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxInfo>,
}

impl RunInfo {
    /// The one run whose id starts with `id`.
    pub fn find<'a>(runs: &'a [Self], id: &str) -> Option<&'a Self> {
        let mut found = runs.iter().filter(|run| !id.is_empty() && run.id.to_string().starts_with(id));
        found.next().filter(|_| found.next().is_none())
    }
}

/// What a run is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// It waits for an answer, on a phone or in its own dialog.
    Waiting,
    /// Its turn is over.
    Finished,
    /// It is in the middle of a turn.
    #[serde(other)]
    Working,
}

/// A tool call in a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RunCall {
    /// The start of what it does.
    pub what: String,
    /// Whether wicket refused it.
    pub denied: bool,
}

/// One line of the audit log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Record {
    /// When it happened.
    pub at: Timestamp,
    /// What kind of thing happened.
    pub kind: RecordKind,
    /// The start of the action, or the device, host or rule concerned.
    pub what: String,
    /// The fleet, for what happened in one.
    pub fleet: Option<String>,
    /// The agent that asked.
    pub agent: Option<String>,
    /// A device's or a host's name, `desk`, `policy`, `guard` or `recovery link`; for no answer, the reason.
    pub by: String,
    /// The id of the device that did it.
    pub device: Option<String>,
    /// The rules that decided it or, where a person did, that "Allow always" offered.
    pub rules: Vec<String>,
    /// The start of the words that the agent was given with a denial or an allow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    /// The run that it happened in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The name of that run's project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

/// Which records a device asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct HistoryQuery {
    /// What rules and guard mode decided and what nobody answered, in place of what people decided.
    pub automatic: bool,
    /// Only these kinds. With none, all.
    pub kinds: Vec<RecordKind>,
    /// Only records whose action, feedback, agent, project or decider holds this text, in any case.
    pub search: String,
    /// Only this run's.
    pub run: Option<RunId>,
    /// Only those before this number, which the last page gave as `earlier`.
    pub before: Option<u64>,
}

/// What a record is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    /// A call was allowed, or a question answered.
    Allow,
    /// A call was denied.
    Deny,
    /// A prompt ended without an answer through wicket.
    Unanswered,
    /// A finished turn was given its next instruction.
    Reply,
    /// A run was told to stop.
    Stop,
    /// A rule was added.
    RuleAdded,
    /// A rule was removed.
    RuleRemoved,
    /// A device was paired or renewed.
    Pairing,
    /// A device was revoked or signed out.
    Revocation,
    /// A host was linked.
    Link,
    /// A host was unlinked.
    Unlink,
    /// A mini app was deployed, removed, shared or unshared.
    App,
    /// A device started or resumed a run.
    Start,
    /// A project was opened or closed for that.
    Project,
    /// A kind of a later version.
    #[serde(other)]
    Unknown,
}

impl RecordKind {
    /// What each kind of this version is called in a record.
    pub const NAMES: [&str; 14] = [
        "allow",
        "deny",
        "unanswered",
        "reply",
        "stop",
        "rule_added",
        "rule_removed",
        "pairing",
        "revocation",
        "link",
        "unlink",
        "app",
        "start",
        "project",
    ];
}

/// What a device did on one host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Aftermath {
    /// Its latest answers, newest first.
    pub answered: Vec<Record>,
    /// The rules that it added, and that are still in force.
    pub rules: Vec<AddedRule>,
}

/// A rule from "Allow always".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AddedRule {
    /// The fleet that it holds in, or none for all.
    pub fleet: Option<String>,
    /// The folder of the one project that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The one run that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The rule.
    pub rule: String,
}

public_bytes! {
    /// Names a rule in one list of one fleet. The rule's text is masked, and so cannot name it.
    RuleId, 16
}

/// A rule, as a device sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ShownRule {
    /// Its id.
    pub id: RuleId,
    /// The fleet that it holds in, or none for all.
    pub fleet: Option<String>,
    /// The folder of the one project that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The one run that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// `allow`, `ask` or `deny`.
    pub verdict: String,
    /// The start of the rule.
    pub rule: String,
    /// A device's name, `desk`, or `wicket` for a default that an update added. None for any other line of the file.
    pub added_by: Option<String>,
    /// Whether this device may remove it. A device can remove only allows, since that never lets an agent do more.
    pub may_remove: bool,
}
