//! Reads what Codex's hooks leave out from its transcript: who approves calls, and each call's own arguments.
//!
//! The format is private to Codex. Whatever is missing or strange reads as "not known", never as safe.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::transcript::{Tail, TurnEnd, open};

/// What the transcript says of the turn that a hook belongs to.
pub(super) struct Turn {
    /// The session's folder.
    pub(super) cwd: PathBuf,
    /// The settings that the turn began with, and each change since.
    settings: Vec<Value>,
    /// The calls that have no result yet.
    pub(super) open_calls: Vec<OpenCall>,
    /// Whether the model has run a script in code mode. The calls that a script makes are not recorded.
    pub(super) has_scripts: bool,
}

/// A call as the model wrote it.
pub(super) struct OpenCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: Value,
}

impl Turn {
    /// Reads back from the end of the transcript to the start of the hook's turn.
    pub(super) fn read(payload: &Value) -> Option<Self> {
        for size in TAIL_SIZES {
            let tail = Tail::read(path(payload)?, size)?;
            if let Some((turn, id)) = Self::last_in(&tail) {
                return (payload["turn_id"] == id).then_some(turn);
            }
            if tail.is_whole_file {
                break;
            }
        }
        None
    }

    /// Whether a sandbox holds commands in, and only a person can let one out.
    pub(super) fn asks_person(&self) -> bool {
        self.settings.iter().all(|settings| {
            let asks = settings["approval_policy"].as_str().is_some_and(|policy| ASKING_POLICIES.contains(&policy));
            asks && settings["approvals_reviewer"] == "user" && limits_writes(&settings["permission_profile"])
        })
    }

    /// Whether commands run with full access even without approval.
    pub(super) fn has_no_sandbox(&self) -> bool {
        self.settings.iter().all(|settings| settings["permission_profile"]["type"] == "disabled")
    }

    /// The last turn in this part of the transcript, and its id.
    fn last_in(tail: &Tail) -> Option<(Self, String)> {
        let mut settings = Vec::new();
        let mut open_calls = Vec::new();
        let mut has_scripts = false;
        let mut finished = BTreeSet::new();
        for record in tail.newest_first() {
            let item = &record["payload"];
            let field = |key: &str| item[key].as_str().unwrap_or_default().to_owned();
            match (record["type"].as_str(), item["type"].as_str()) {
                (Some("turn_context"), _) => {
                    settings.push(item.clone());
                    let turn = Self { cwd: field("cwd").into(), settings, open_calls, has_scripts };
                    return Some((turn, field("turn_id")));
                }
                (Some("event_msg"), Some("thread_settings_applied")) => settings.push(item["thread_settings"].clone()),
                (Some("response_item"), Some("function_call_output" | "custom_tool_call_output")) => {
                    finished.insert(field("call_id"));
                }
                (Some("response_item"), Some("function_call" | "custom_tool_call")) => {
                    has_scripts |= item["name"] == "exec";
                    if !finished.contains(&field("call_id")) {
                        let arguments = serde_json::from_str(&field("arguments")).unwrap_or_default();
                        open_calls.push(OpenCall { id: field("call_id"), name: field("name"), arguments });
                    }
                }
                _ => {}
            }
        }
        None
    }
}

impl OpenCall {
    /// The command, if this is a call of one of Codex's shell tools.
    pub(super) fn command(&self) -> Option<&str> {
        match self.name.as_str() {
            "exec_command" => self.arguments["cmd"].as_str(),
            "shell_command" => self.arguments["command"].as_str(),
            _ => None,
        }
    }
}

/// How the hook's turn has ended, if it has.
pub(super) fn find_end(payload: &Value, newest_first: &mut dyn Iterator<Item = Value>) -> Option<TurnEnd> {
    let mut is_latest = true;
    for record in newest_first.filter(|record| record["type"] == "event_msg") {
        let event = &record["payload"];
        match event["type"].as_str() {
            Some("task_complete" | "turn_aborted") if event["turn_id"] == payload["turn_id"] => {
                let error = event["error"]["message"].as_str().filter(|_| is_latest);
                return Some(error.map_or(TurnEnd::Other, |error| TurnEnd::Failed(error.into())));
            }
            Some("task_started") => is_latest = false,
            _ => {}
        }
    }
    None
}

/// The version of the Codex that began the session.
pub(super) fn version(payload: &Value) -> Option<String> {
    session_field(payload, "cli_version")
}

/// What the transcript's first line says of the session.
pub(super) fn session_field(payload: &Value, name: &str) -> Option<String> {
    let mut line = String::new();
    BufReader::new(open(path(payload)?)?.take(MAX_FIRST_LINE)).read_line(&mut line).ok()?;
    let record: Value = serde_json::from_str(&line).ok()?;
    record["payload"][name].as_str().map(String::from)
}

fn path(payload: &Value) -> Option<&Path> {
    payload["transcript_path"].as_str().map(Path::new)
}

fn limits_writes(profile: &Value) -> bool {
    let file_system = &profile["file_system"];
    let opens_everything = |entry: &Value| {
        let is_root = entry["path"]["value"]["kind"] == "root" || entry["path"]["path"] == "/";
        is_root && entry["access"] == "write"
    };
    let is_restricted = profile["type"] == "managed" && file_system["type"] == "restricted";
    is_restricted && !file_system["entries"].as_array().into_iter().flatten().any(opens_everything)
}

const ASKING_POLICIES: [&str; 3] = ["untrusted", "on-request", "on-failure"];
/// How much of the transcript's end is read, in turn. Most turns fit in the first, and a context window in the last.
const TAIL_SIZES: [u64; 3] = [512 * 1024, 4 * 1024 * 1024, 32 * 1024 * 1024];
/// That line holds the system prompt, which is some 20 KiB.
const MAX_FIRST_LINE: u64 = 1024 * 1024;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_latest_turns_own_error_is_news() {
        let event = |payload| json!({"type": "event_msg", "payload": payload});
        let failed = |turn| event(json!({"type": "task_complete", "turn_id": turn, "error": {"message": "Limit"}}));
        let began = event(json!({"type": "task_started"}));
        let done = event(json!({"type": "task_complete", "turn_id": "b"}));
        let end = |records: &[Value]| find_end(&json!({"turn_id": "b"}), &mut records.iter().rev().cloned());
        assert_eq!(end(&[failed("a"), began.clone()]), None);
        assert_eq!(end(&[began.clone(), failed("b")]), Some(TurnEnd::Failed("Limit".into())));
        assert_eq!(end(&[began.clone(), done]), Some(TurnEnd::Other));
        assert_eq!(end(&[failed("b"), began]), Some(TurnEnd::Other));
    }
}
