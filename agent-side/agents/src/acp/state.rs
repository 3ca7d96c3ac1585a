//! What the proxy remembers of each session.

use std::collections::HashMap;
use std::io::PipeWriter;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use serde_json::{Value, json};

use super::turns::{Feedback, HeldPrompt, Turn};

#[derive(Default)]
pub(super) struct State {
    pub(super) name: String,
    pub(super) abilities: Abilities,
    pub(super) sessions: HashMap<String, Session>,
    /// Stands for each session beyond the limit, and remembers nothing.
    pub(super) overflow_session: Session,
    /// The folders of the sessions that the editor has asked for, by request id.
    pub(super) opening: HashMap<String, PathBuf>,
    /// The sessions that the editor has asked to load or resume, by request id.
    pub(super) loading: HashMap<String, String>,
    /// The session and the terminal of each request for a terminal's output or exit, by request id.
    pub(super) terminal_requests: HashMap<String, (String, String)>,
    /// Prompts on the phones, by request id. Dropping one withdraws it.
    pub(super) waiting: HashMap<String, Waiting>,
    /// Requests that the editor is showing and that a phone has answered. The editor's own answer is dropped.
    pub(super) answered: Vec<String>,
    /// Permission requests for commands that the editor is showing, by request id.
    pub(super) offered: HashMap<String, Offered>,
    /// The id of the editor's `initialize` request, until the agent answers it.
    pub(super) initializing: Option<Value>,
    pub(super) own_prompts: u64,
    pub(super) workers: Vec<JoinHandle<()>>,
    /// Whether the agent's input has ended.
    pub(super) is_closed: bool,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Abilities {
    pub(super) takes_images: bool,
    /// Whether a prompt in the middle of a turn joins that turn.
    pub(super) takes_prompts_in_turn: bool,
}

#[derive(Default)]
pub(super) struct Session {
    pub(super) cwd: PathBuf,
    /// The prompts that the agent is working on.
    pub(super) turns: Vec<Turn>,
    pub(super) held: Option<HeldPrompt>,
    /// What the agent has said since its last call.
    pub(super) message: String,
    /// The agent's id for that message, if it gives one.
    pub(super) message_id: Value,
    /// All that is known of each call in flight.
    pub(super) calls: HashMap<String, Value>,
    /// A rejection carries no words, so they are sent as the next request.
    pub(super) feedback: Vec<Feedback>,
    pub(super) rounds_of_feedback: u32,
    /// Commands that were allowed in this turn, each of which the agent may have the editor run once.
    pub(super) approved: Vec<Command>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Command {
    pub(super) text: String,
    pub(super) folder: PathBuf,
}

pub(super) struct Offered {
    pub(super) session: String,
    pub(super) command: Command,
    /// The ids of the options that allow it.
    pub(super) allowing: Vec<Value>,
}

pub(super) struct Waiting {
    pub(super) session: String,
    pub(super) call: Option<String>,
    pub(super) _cancel_pipe: PipeWriter,
}

impl Abilities {
    /// From the result of `initialize`.
    pub(super) fn of(agent: &Value) -> Self {
        Self {
            takes_images: agent["agentCapabilities"]["promptCapabilities"]["image"] == true,
            // ACP does not say what such a prompt does, and no capability tells. Another agent may drop its turn.
            takes_prompts_in_turn: agent["agentInfo"]["name"] == "OpenCode",
        }
    }
}

impl State {
    pub(super) fn session(&mut self, id: &str) -> &mut Session {
        let new = || Session { cwd: std::env::current_dir().unwrap_or_default(), ..Session::default() };
        if self.sessions.len() >= MAX_SESSIONS && !self.sessions.contains_key(id) {
            self.overflow_session = new();
            return &mut self.overflow_session;
        }
        self.sessions.entry(id.into()).or_insert_with(new)
    }
}

impl Session {
    pub(super) fn approve(&mut self, command: Command) {
        if self.approved.len() < MAX_OPEN {
            self.approved.push(command);
        }
    }

    /// Uses up the approval of a command with one of these spellings, if there is one.
    pub(super) fn take_approval(&mut self, spellings: &[String], folder: &Path) -> bool {
        let is_it = |command: &Command| command.folder == folder && spellings.contains(&command.text);
        self.approved.iter().position(is_it).map(|index| self.approved.remove(index)).is_some()
    }

    /// Returns what was known before. A call for which there is no room is judged by its request alone.
    pub(super) fn note_call(&mut self, id: &str, known: &Value) -> Option<Value> {
        let has_room = self.calls.len() < MAX_OPEN || self.calls.contains_key(id);
        has_room.then(|| self.calls.insert(id.into(), known.clone())).flatten()
    }

    /// All that is known of a call, since an update holds only what has changed.
    pub(super) fn merge(&self, update: &Value) -> Value {
        let mut known = update["toolCallId"].as_str().and_then(|id| self.calls.get(id)).cloned().unwrap_or(json!({}));
        for (key, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            known[key] = value.clone();
        }
        known
    }
}

/// Requests that wait at once; and a session's calls, denials and approvals.
pub(super) const MAX_OPEN: usize = 256;
const MAX_SESSIONS: usize = 1024;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_and_calls_past_their_limits_push_out_none() {
        let mut state = State::default();
        for number in 0..=MAX_SESSIONS {
            state.session(&number.to_string()).cwd = "/known".into();
            state.session("0").note_call(&number.to_string(), &json!({"kind": "read"}));
        }
        let is_known = |state: &mut State, number: usize| state.session(&number.to_string()).cwd.ends_with("known");
        assert_eq!([0, MAX_SESSIONS - 1, MAX_SESSIONS].map(|number| is_known(&mut state, number)), [true, true, false]);
        let kind = |number: usize| state.sessions["0"].merge(&json!({"toolCallId": number.to_string()}))["kind"].take();
        assert_eq!([0, MAX_OPEN - 1, MAX_OPEN].map(kind), [json!("read"), json!("read"), Value::Null]);
    }
}
