//! opencode's messages and their parts, as entries of a log. A part gives the same entries whether it is live or stored.

use std::path::Path;

use serde_json::Value;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;

use super::messages;
use super::tools::{self, Folders};
use crate::call::edit::{fragment_diff, unified_diff};
use crate::call::patch;
use crate::json::text;

pub(super) struct Entry {
    /// The same for every report of the same thing.
    pub(super) key: String,
    /// When it happened, in milliseconds on opencode's clock.
    pub(super) at: u64,
    pub(super) session: String,
    /// A [`Item::Usage`] has the tokens of one message, and not the sum.
    pub(super) item: Item,
}

/// The tokens and the error of an assistant's message that is complete.
pub(super) fn of_message(info: &Value) -> Vec<Entry> {
    let Some(at) = info["time"]["completed"].as_u64() else { return Vec::new() };
    let sum = |paths: &[&str]| {
        paths.iter().filter_map(|path| info["tokens"].pointer(path)?.as_u64()).fold(0, u64::saturating_add)
    };
    let usage =
        Usage { input: sum(&["/input", "/cache/read", "/cache/write"]), output: sum(&["/output", "/reasoning"]) };
    let tokens = (usage != Usage::default()).then(|| entry(info, "tokens", at, Item::Usage(usage)));
    let error = error_text(&info["error"]).map(|text| entry(info, "error", at, Item::Notice { text }));
    tokens.into_iter().chain(error).collect()
}

/// A part of a message that the user sent at this time.
pub(super) fn of_user_part(part: &Value, at: u64) -> Option<Entry> {
    let item = match part["type"].as_str()? {
        "text" if part["synthetic"] != true => Item::Request { text: text(&part["text"])? },
        "subtask" => Item::Request { text: text(&part["prompt"])? },
        // At the desk, the words hold a mark for each file. A device can send an image with no words.
        "file" if messages::id_of(part).is_some() => Item::Request { text: "[image]".into() },
        "compaction" => Item::Notice { text: "opencode is summarising the conversation to make room.".into() },
        _ => return None,
    };
    Some(entry(part, "request", at, item))
}

/// A part of an assistant's message. `replaced` is what a file held before a `write`, where that is known.
pub(super) fn of_assistant_part(part: &Value, directory: &Path, replaced: Option<&str>) -> Vec<Entry> {
    let entries = match part["type"].as_str() {
        Some("text") => words(part),
        Some("tool") => call(part, directory, replaced),
        Some(kind) if SILENT_PARTS.contains(&kind) => Some(Vec::new()),
        _ => None,
    };
    entries.unwrap_or_else(|| {
        let reason = "opencode has recorded something that this version cannot read.".into();
        vec![entry(part, "skipped", 0, Item::Skipped { reason })]
    })
}

/// The session of the subagent that a call has started.
pub(super) fn child_of(part: &Value) -> Option<&str> {
    part["state"]["metadata"]["sessionId"].as_str().filter(|_| part["tool"] == "task")
}

pub(super) fn error_text(error: &Value) -> Option<String> {
    match error["name"].as_str()? {
        "MessageAbortedError" => Some("The turn was interrupted.".into()),
        name => Some(crate::transcript::failure_message(error["data"]["message"].as_str().unwrap_or(name))),
    }
}

pub(super) fn key(about: &Value, stage: &str) -> String {
    format!("{stage} {}", wicket_pairing::text::prefix(about["id"].as_str().unwrap_or_default(), MAX_ID))
}

/// A text has no entry until it is complete.
fn words(part: &Value) -> Option<Vec<Entry>> {
    let item = Item::Words { id: text(&part["id"])?, text: text(&part["text"])?, replaces: true };
    Some(part["time"]["end"].as_u64().map(|at| entry(part, "words", at, item)).into_iter().collect())
}

fn call(part: &Value, directory: &Path, replaced: Option<&str>) -> Option<Vec<Entry>> {
    let (id, tool, state) = (text(&part["callID"])?, text(&part["tool"])?, &part["state"]);
    // The input of a call that is pending is still arriving.
    if state["status"].as_str()? == "pending" {
        return Some(Vec::new());
    }
    let (start, end) = (state["time"]["start"].as_u64()?, state["time"]["end"].as_u64());
    let call = |action| Item::Call { id: id.clone(), tool: tool.clone(), action, cut: 0 };
    let mut entries = vec![match end.zip(edit_as_made(&tool, state, directory, replaced)) {
        Some((end, action)) => entry(part, "edit", end, call(action)),
        None => entry(part, "call", start, call(action(&tool, &state["input"], directory))),
    }];
    if let Some(child) = child_of(part) {
        let name = ["subagent_type", "description"].map(|field| state["input"][field].as_str().unwrap_or_default());
        entries.push(entry(part, "subagent", start, Item::Subagent { id: child.into(), name: name.join(": ") }));
    }
    entries.extend(end.map(|end| entry(part, "result", end, result(id, &tool, state))));
    Some(entries)
}

/// What a call asks for. No file is read: it may have changed since, or the policy may deny it.
fn action(tool: &str, input: &Value, directory: &Path) -> Action {
    let edit = |diff| Some(Action::Edit { path: path(input, directory)?, creates: false, diff });
    let replacement = || Some(fragment_diff(input["oldString"].as_str()?, input["newString"].as_str()?));
    let known = match tool {
        "write" => input["content"].as_str().and_then(|content| edit(unified_diff("", content))),
        "edit" => replacement().and_then(edit),
        "apply_patch" | "patch" => {
            input["patchText"].as_str().and_then(patch::parse).map(|files| Action::Patch { files })
        }
        _ => Some(tools::call(None, tool, input, &Folders { directory, worktree: None }).request(directory).action),
    };
    known.unwrap_or_else(|| Action::Tool { name: tool.into(), input: format!("{input:#}") })
}

/// An edit that has been made, if more is known of it than its input says.
fn edit_as_made(tool: &str, state: &Value, directory: &Path, replaced: Option<&str>) -> Option<Action> {
    let (input, metadata) = (&state["input"], &state["metadata"]);
    let creates = metadata["exists"] == false;
    let diff = match tool {
        _ if state["status"] != "completed" => return None,
        "edit" => metadata["diff"].as_str().and_then(|diff| Some(diff[diff.find("\n@@")? + 1..].to_owned()))?,
        "write" => unified_diff(if creates { "" } else { replaced? }, input["content"].as_str()?),
        _ => return None,
    };
    Some(Action::Edit { path: path(input, directory)?, creates, diff })
}

fn result(call: String, tool: &str, state: &Value) -> Item {
    let exit_code = state["metadata"]["exit"].as_i64().and_then(|code| i32::try_from(code).ok());
    let failed = state["status"] != "completed" || exit_code.is_some_and(|code| code != 0);
    let output = match state["output"].as_str() {
        Some(output) if tool == "task" => task_result(output).unwrap_or(output).to_owned(),
        Some(output) => output.to_owned(),
        // A command that was interrupted keeps what it had printed.
        None => [&state["metadata"]["output"], &state["error"]].into_iter().filter_map(Value::as_str).collect(),
    };
    Item::Result { call, output, exit_code, failed, cut: 0 }
}

/// opencode wraps a subagent's answer in tags for the model.
fn task_result(output: &str) -> Option<&str> {
    Some(output.split_once("<task_result>")?.1.rsplit_once("</task_result>")?.0.trim())
}

fn path(input: &Value, directory: &Path) -> Option<String> {
    Some(directory.join(input["filePath"].as_str()?).to_string_lossy().into_owned())
}

fn entry(about: &Value, stage: &str, at: u64, item: Item) -> Entry {
    Entry { key: key(about, stage), at, session: text(&about["sessionID"]).unwrap_or_default(), item }
}

/// The model's reasoning, and opencode's own bookkeeping.
const SILENT_PARTS: [&str; 8] =
    ["reasoning", "step-start", "step-finish", "snapshot", "patch", "retry", "file", "agent"];
/// opencode's ids have 30 bytes.
const MAX_ID: usize = 128;
