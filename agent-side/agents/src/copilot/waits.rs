//! Whether Copilot waits at the desk. It asks the hook before its own rules, so the host takes every call that the hook
//! leaves to Copilot for an open dialog. Only the transcript tells whether one was opened, and when it was answered.

use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_api::ask::RunEvent;
use wicket_api::follow::{MAX_LOG_ID, RunStatus};
use wicket_api::secrets::masked_start;
use wicket_pairing::time::Timestamp;

use super::records::time_of;

pub(super) struct Waits {
    /// Oldest first.
    dialogs: Vec<Dialog>,
    /// The sentence that was last reported, while its dialog may be open.
    reported: Option<String>,
    /// Whether the host may believe in a dialog that was never opened, or is closed.
    may_be_stale: bool,
    /// Whether the turn was interrupted, for which no hook is called.
    was_interrupted: bool,
    /// When any of these last changed, or was last reported.
    changed_at: Instant,
    /// An earlier interruption is history.
    began: Timestamp,
}

struct Dialog {
    /// Of the request for permission, or of the call that asks.
    id: String,
    /// The call that it is about.
    call: Option<String>,
    sentence: String,
}

impl Waits {
    pub(super) fn new(began: Timestamp) -> Self {
        let changed_at = Instant::now();
        Self { dialogs: Vec::new(), reported: None, may_be_stale: false, was_interrupted: false, changed_at, began }
    }

    pub(super) fn note(&mut self, record: &Value, now: Instant) {
        let (data, is_main) = (&record["data"], record["agentId"].is_null());
        let field = |name: &str| data[name].as_str().unwrap_or_default();
        match record["type"].as_str().unwrap_or_default() {
            "permission.requested" if data["resolvedByHook"] != true => {
                let request = &data["permissionRequest"];
                let what = SUBJECTS.iter().find_map(|name| request[name].as_str()).unwrap_or("a tool call");
                let sentence = format!("It asked for permission in its own dialog: {what}");
                self.open(field("requestId"), request["toolCallId"].as_str(), &sentence);
            }
            "tool.execution_start" if field("toolName") == "ask_user" => {
                let question = ["question", "message"].iter().find_map(|name| data["arguments"][name].as_str());
                let sentence = format!("It asked a question in its own dialog. {}", question.unwrap_or_default());
                self.open(field("toolCallId"), Some(field("toolCallId")), sentence.trim_end());
            }
            "tool.execution_start" if field("toolName") == "exit_plan_mode" => {
                self.open(
                    field("toolCallId"),
                    Some(field("toolCallId")),
                    "It asked in its own dialog to approve a plan.",
                );
            }
            "hook.end" if field("hookType") == "permissionRequest" => self.may_be_stale = true,
            "permission.completed" => self.close(|dialog| dialog.id == field("requestId")),
            "tool.execution_complete" => {
                let is_its_own = |dialog: &Dialog| dialog.call.as_deref() == Some(field("toolCallId"));
                if !self.dialogs.iter().any(is_its_own) {
                    return;
                }
                self.close(is_its_own);
            }
            "abort" if is_main => {
                self.close(|_| true);
                self.was_interrupted = time_of(record).is_some_and(|at| at >= self.began);
            }
            "session.resume" | "session.shutdown" => self.close(|_| true),
            "user.message" | "assistant.turn_start" if is_main && self.was_interrupted => self.was_interrupted = false,
            "hook.start" if field("hookType") == "userPromptSubmitted" && is_main => self.was_interrupted = false,
            _ => return,
        }
        self.changed_at = now;
    }

    /// What the host must be told, once all that is in the transcript has been noted.
    pub(super) fn news(&mut self, status: RunStatus, now: Instant) -> Option<RunEvent> {
        if now.duration_since(self.changed_at) < SETTLING_TIME {
            return None;
        }
        let event = match self.dialogs.first() {
            // The hook of a call beside it can end the host's wait while the dialog is still open.
            Some(Dialog { sentence, .. }) => {
                let is_outdated = self.may_be_stale && self.reported.as_ref() != Some(sentence);
                self.may_be_stale = false;
                (!status.is_waiting || is_outdated)
                    .then(|| RunEvent::Blocked(self.reported.insert(sentence.clone()).clone()))
            }
            None if std::mem::take(&mut self.was_interrupted) && status.is_in_turn => {
                Some(RunEvent::TurnEnded(String::new()))
            }
            None => {
                self.reported = None;
                (std::mem::take(&mut self.may_be_stale) && status.is_waiting).then_some(RunEvent::Unblocked)
            }
        };
        event.inspect(|_| self.changed_at = now)
    }

    fn open(&mut self, id: &str, call: Option<&str>, sentence: &str) {
        // The hook's own report says the same of this dialog, unless another is open before it.
        self.may_be_stale &= !self.dialogs.is_empty();
        if self.dialogs.len() < MAX_DIALOGS && id.len().max(call.map_or(0, str::len)) <= MAX_LOG_ID {
            let sentence = masked_start(sentence, MAX_SENTENCE);
            self.dialogs.push(Dialog { id: id.into(), call: call.map(String::from), sentence });
        }
    }

    fn close(&mut self, is_closed: impl Fn(&Dialog) -> bool) {
        self.dialogs.retain(|dialog| !is_closed(dialog));
        self.may_be_stale = true;
    }
}

/// The fields that say what a request for permission is about, by its kind.
const SUBJECTS: [&str; 6] = ["fullCommandText", "fileName", "path", "url", "toolName", "intention"];
/// Copilot writes its transcript a moment late, and records a dialog just after the hook that left the call to it.
const SETTLING_TIME: Duration = Duration::from_millis(750);
/// Far more calls than a model makes at once.
const MAX_DIALOGS: usize = 64;
/// Bytes: more than a notice shows.
const MAX_SENTENCE: usize = 1000;
