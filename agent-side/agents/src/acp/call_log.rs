//! A session's tool calls as entries of its log. An update holds only what has changed, so each call is remembered.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::{Action, FileChange};

use super::calls;
use crate::call::edit::{fragment_diff, unified_diff};
use crate::follow::Feed;
use crate::json::text;

pub(super) struct CallLog {
    cwd: PathBuf,
    /// Oldest first.
    calls: VecDeque<Call>,
    terminals: VecDeque<Terminal>,
}

struct Call {
    id: String,
    /// The latest value of each field.
    known: Value,
    /// A later update replaces the content, and often has no diff.
    diff: Option<Action>,
    logged: Option<Action>,
    terminal: Option<String>,
    is_over: bool,
}

#[derive(Default)]
struct Terminal {
    id: String,
    output: String,
    /// How many bytes were dropped from the start of the output.
    cut: u64,
    exit_code: Option<i64>,
}

impl CallLog {
    pub(super) fn new(cwd: PathBuf) -> Self {
        Self { cwd, calls: VecDeque::new(), terminals: VecDeque::new() }
    }

    /// Takes a `tool_call` or a `tool_call_update`.
    pub(super) fn take_update(&mut self, update: &Value, feed: &mut Feed) {
        let Some(id) = text(&update["toolCallId"]) else { return feed.skip("The agent has sent a call with no id.") };
        self.take_own_terminal(&update["_meta"]);
        let earlier = self.calls.iter().position(|call| call.id == id).and_then(|at| self.calls.remove(at));
        // Some agents use an id again in a later turn.
        let mut call = earlier
            .filter(|call| !call.is_over || update["sessionUpdate"] != "tool_call")
            .unwrap_or_else(|| Call { id, known: json!({}), diff: None, logged: None, terminal: None, is_over: false });
        if !call.is_over {
            call.merge(update, &self.cwd);
            self.log(&mut call, feed);
        }
        if self.calls.len() >= MAX_CALLS {
            self.calls.remove(self.calls.iter().position(|call| call.is_over).unwrap_or_default());
        }
        self.calls.push_back(call);
    }

    /// Takes the result of `terminal/output` or `terminal/wait_for_exit`.
    pub(super) fn take_terminal(&mut self, id: &str, result: &Value) {
        let terminal = self.terminal(id);
        if let Some(output) = result["output"].as_str() {
            (terminal.output, terminal.cut) = (String::new(), 0);
            terminal.append(output);
        }
        let exit_code = result["exitStatus"]["exitCode"].as_i64().or(result["exitCode"].as_i64());
        terminal.exit_code = exit_code.or(terminal.exit_code);
    }

    /// An agent that runs a command itself can stream its output in this extension of Zed's.
    fn take_own_terminal(&mut self, meta: &Value) {
        let (output, exit) = (&meta["terminal_output"], &meta["terminal_exit"]);
        if let Some((id, data)) = output["terminal_id"].as_str().zip(output["data"].as_str()) {
            self.terminal(id).append(data);
        }
        if let Some(id) = exit["terminal_id"].as_str() {
            self.terminal(id).exit_code = exit["exit_code"].as_i64();
        }
    }

    fn log(&mut self, call: &mut Call, feed: &mut Feed) {
        let known = &call.known;
        let status = known["status"].as_str().unwrap_or("pending");
        // The input of a call that is pending may still be arriving.
        let has_input = match known["kind"].as_str() {
            Some("execute") => calls::command_of(known).is_some(),
            _ => known["rawInput"].as_object().is_some_and(|input| !input.is_empty()),
        };
        if status == "pending" && !has_input && call.diff.is_none() {
            return;
        }
        let action = call.diff.clone().unwrap_or_else(|| action(known, &self.cwd));
        // An agent may change only the title when a call ends, which is not worth an entry.
        let is_retitled = matches!((&call.logged, &action), (Some(Action::Tool { .. }), Action::Tool { .. }))
            && matches!(status, "completed" | "failed");
        if call.logged.as_ref() != Some(&action) && !is_retitled {
            let tool = text(&known["kind"]).unwrap_or_else(|| "other".into());
            feed.push(Item::Call { id: call.id.clone(), tool, action: action.clone(), cut: 0 });
            call.logged = Some(action);
        }
        if matches!(status, "completed" | "failed") {
            let at = self.terminals.iter().position(|terminal| Some(&terminal.id) == call.terminal.as_ref());
            feed.push(result(call, at.and_then(|at| self.terminals.remove(at)).unwrap_or_default()));
            (call.known, call.diff, call.logged, call.is_over) = (Value::Null, None, None, true);
        }
    }

    fn terminal(&mut self, id: &str) -> &mut Terminal {
        let known = self.terminals.iter().position(|it| it.id == id).and_then(|at| self.terminals.remove(at));
        if self.terminals.len() >= MAX_CALLS {
            self.terminals.pop_front();
        }
        self.terminals.push_back_mut(known.unwrap_or_else(|| Terminal { id: id.into(), ..Terminal::default() }))
    }
}

impl Call {
    fn merge(&mut self, update: &Value, cwd: &Path) {
        for field in FIELDS.into_iter().filter(|field| !update[field].is_null()) {
            self.known[field] = update[field].clone();
        }
        self.diff = diff(update, cwd).or(self.diff.take());
        let terminal = content(update, "terminal").find_map(|part| text(&part["terminalId"]));
        self.terminal = terminal.or(self.terminal.take());
    }
}

impl Terminal {
    fn append(&mut self, output: &str) {
        self.output += output;
        if self.output.len() > 2 * MAX_OUTPUT {
            let excess = self.output.ceil_char_boundary(self.output.len() - MAX_OUTPUT);
            self.output.drain(..excess);
            self.cut += excess as u64;
        }
    }
}

/// No file is read: it may have changed since, or the policy may deny it.
fn diff(update: &Value, cwd: &Path) -> Option<Action> {
    let change = |part: &Value| {
        let (old, new) = (part["oldText"].as_str(), part["newText"].as_str()?);
        // An agent may give only the text that it replaces, which ends in the middle of a line.
        let diff = match old {
            Some(old) if !old.is_empty() && !old.ends_with('\n') && !new.ends_with('\n') => fragment_diff(old, new),
            _ => unified_diff(old.unwrap_or_default(), new),
        };
        let path = cwd.join(part["path"].as_str()?).to_string_lossy().into_owned();
        Some(FileChange { path, creates: old.is_none(), deletes: false, moves_to: None, diff })
    };
    let mut files: Vec<_> = content(update, "diff").take(MAX_DIFFS).filter_map(change).collect();
    if files.len() > 1 {
        return Some(Action::Patch { files });
    }
    files.pop().map(|FileChange { path, creates, diff, .. }| Action::Edit { path, creates, diff })
}

/// For a call that came with no diff.
fn action(known: &Value, cwd: &Path) -> Action {
    let input = &known["rawInput"];
    let path = calls::PATH_KEYS.iter().find_map(|key| input[key].as_str());
    if let Some((path, written)) = path.zip(input["content"].as_str()).filter(|_| known["kind"] == "edit") {
        let (path, creates) = (cwd.join(path), known["rawOutput"]["metadata"]["exists"] == false);
        return Action::Edit { path: path.to_string_lossy().into_owned(), creates, diff: unified_diff("", written) };
    }
    // The content is the call's output.
    let call = json!({ "kind": known["kind"], "title": known["title"], "rawInput": input });
    match calls::tool_call(&call, &Value::Null, cwd).request(cwd).action {
        Action::Tool { name, .. } if input.as_object().is_some_and(|input| !input.is_empty()) => {
            Action::Tool { name, input: format!("{input:#}") }
        }
        Action::Tool { name, .. } => Action::Tool {
            name,
            input: format!("{:#}", json!({ "title": known["title"], "locations": known["locations"] })),
        },
        action => action,
    }
}

/// ACP has no field for an exit code, so agents put it in their raw output.
fn result(call: &Call, terminal: Terminal) -> Item {
    let raw = &call.known["rawOutput"];
    let codes = [&raw["exit_code"], &raw["exitCode"], &raw["metadata"]["exit"]];
    let exit_code = terminal.exit_code.or_else(|| codes.into_iter().find_map(Value::as_i64));
    let exit_code = exit_code.and_then(|code| i32::try_from(code).ok());
    let texts: Vec<_> = content(&call.known, "content").filter_map(|part| part["content"]["text"].as_str()).collect();
    let raw_text = [raw, &raw["output"], &raw["aggregated_output"], &raw["stdout"], &raw["error"]];
    let outputs = [terminal.output, texts.join("\n"), raw_text.into_iter().find_map(text).unwrap_or_default()];
    let output = outputs.into_iter().find(|output| !output.is_empty()).unwrap_or_default();
    let failed = call.known["status"] == "failed" || exit_code.is_some_and(|code| code != 0);
    Item::Result { call: call.id.clone(), output, exit_code, failed, cut: terminal.cut }
}

fn content<'a>(call: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    call["content"].as_array().into_iter().flatten().filter(move |part| part["type"] == kind)
}

const FIELDS: [&str; 7] = ["kind", "status", "title", "locations", "content", "rawInput", "rawOutput"];
/// More than an agent makes at once.
const MAX_CALLS: usize = 32;
/// Each can take a second to compare, and no entry has room for more.
const MAX_DIFFS: usize = 64;
/// The least that is kept of the end of a terminal's output, in bytes. An entry shows less.
const MAX_OUTPUT: usize = 128 * 1024;
