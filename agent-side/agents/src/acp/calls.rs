//! ACP's tool calls and permission options, in wicket's words.

use std::path::Path;

use serde_json::{Value, json};
use wicket_pairing::prompt::{Answer, Decision, Detail, Question};

use crate::call::{ToolAction, ToolCall};
use crate::json::text;

/// A call is known by its raw input and its diffs. Its title may be the model's own words.
pub(crate) fn tool_call(call: &Value, options: &Value, cwd: &Path) -> ToolCall {
    let (id, input) = (text(&call["toolCallId"]), &call["rawInput"]);
    let kind = call["kind"].as_str().unwrap_or("other");
    let listed = |key: &str| call[key].as_array().into_iter().flatten();
    let paths = || {
        // Version 2 lists a diff's files as its changes.
        let changes = listed("content").filter_map(|part| part["changes"].as_array()).flatten();
        let named = listed("locations").chain(listed("content")).chain(changes);
        let named = named.flat_map(|it| [&it["path"], &it["oldPath"]]);
        let mut paths: Vec<_> =
            named.chain(PATH_KEYS.map(|key| &input[key])).filter_map(|path| Some(cwd.join(path.as_str()?))).collect();
        paths.sort();
        paths.dedup();
        Some(paths).filter(|paths| !paths.is_empty())
    };
    let one_path = || paths().filter(|paths| paths.len() == 1)?.pop();
    let diffs: Vec<_> = listed("content").filter(|part| part["type"] == "diff").collect();
    let tool_action = match (kind, diffs.as_slice()) {
        _ if choices(options).len() > 1 => {
            let options = choices(options)
                .iter()
                .map(|option| Detail::new(option["name"].as_str().unwrap_or_default(), ""))
                .collect();
            let question = Question { text: text(&call["title"]).unwrap_or_default(), options, multiple: false };
            Some((ToolAction::Questions(vec![question]), &[][..]))
        }
        ("execute", _) => command(&input["command"])
            .map(|command| (ToolAction::Shell(command), &["command", "description", "cwd", "workdir"][..])),
        ("edit", [diff]) => one_path().zip(text(&diff["newText"])).map(|(path, new)| {
            let old = text(&diff["oldText"]).unwrap_or_default();
            (ToolAction::Replace { path, old, new, everywhere: false }, &EDIT_KEYS[..])
        }),
        ("edit" | "move", _) => {
            paths().map(|writes| (ToolAction::ChangeFiles { writes, deletes: Vec::new() }, &[][..]))
        }
        ("delete", _) => paths().map(|deletes| (ToolAction::ChangeFiles { writes: Vec::new(), deletes }, &[][..])),
        ("read", _) => one_path().map(|path| (ToolAction::Read(path), &[][..])),
        ("search", _) => one_path().map(|path| (ToolAction::Search { path, glob: None }, &[][..])),
        ("fetch", _) => text(&input["url"]).map(|url| (ToolAction::Fetch(url), &["url"][..])),
        _ => None,
    };
    let whole = || json!({ "title": call["title"], "input": input, "content": call["content"] });
    match tool_action {
        Some((ToolAction::ChangeFiles { .. }, _)) => ToolCall::new(id, kind, &whole(), tool_action),
        Some(_) => ToolCall::new(id, kind, input, tool_action),
        // ACP names no tool, so no rule can vouch for one that is not understood. Denials hold for its paths.
        None => {
            let touch = paths().map(|writes| (ToolAction::ChangeFiles { writes, deletes: Vec::new() }, &[][..]));
            ToolCall::new(id, kind, &whole(), touch).needing_approval("Kind", kind.into())
        }
    }
}

/// The folder that a command says it runs in. Other tools ignore these fields, so there they would only mislead.
pub(super) fn folder(call: &Value) -> Option<&str> {
    let named = [&call["rawInput"]["cwd"], &call["rawInput"]["workdir"]];
    named.into_iter().find_map(Value::as_str).filter(|_| call["kind"] == "execute")
}

/// The call that a permission request is about. Version 2 gives it as a subject, of which there are several types.
pub(super) fn asked_about(params: &Value) -> Value {
    let subject = &params["subject"];
    match subject["type"].as_str() {
        _ if params["toolCall"].is_object() => params["toolCall"].clone(),
        _ if subject["toolCall"].is_object() => subject["toolCall"].clone(),
        Some("command") => {
            let input = json!({ "command": subject["command"], "cwd": subject["cwd"] });
            json!({ "toolCallId": subject["toolCallId"], "kind": "execute", "rawInput": input })
        }
        _ if subject["toolCallId"].is_string() => subject.clone(),
        _ => json!({ "title": params["title"], "rawInput": subject }),
    }
}

/// The command that a call runs, if it runs one.
pub(super) fn command_of(call: &Value) -> Option<String> {
    command(&call["rawInput"]["command"]).filter(|_| call["kind"] == "execute")
}

/// The result for an answer. Options go by their kind, and never an "always" one: wicket keeps its own rules.
pub(crate) fn outcome(options: &Value, answer: &Answer) -> Value {
    let of_kind = |kind: &str| options.as_array()?.iter().find(|option| option["kind"] == kind);
    let allowed = match (answer.decision, answer.choices.first()) {
        (Decision::Deny, _) => None,
        (Decision::Allow, Some(choice)) => choices(options).into_iter().find(|option| option["name"] == *choice),
        (Decision::Allow, None) => of_kind("allow_once"),
    };
    let chosen = allowed.or_else(|| of_kind("reject_once")).filter(|_| !answer.stop);
    json!({ "outcome": chosen.map_or(json!({ "outcome": "cancelled" }), |it| json!({ "outcome": "selected", "optionId": it["optionId"] })) })
}

/// The ways to allow a call just once.
pub(super) fn choices(options: &Value) -> Vec<&Value> {
    options.as_array().into_iter().flatten().filter(|option| option["kind"] == "allow_once").collect()
}

/// Agents give a command as text or as its words.
fn command(given: &Value) -> Option<String> {
    text(given)
        .or_else(|| shlex::try_join(given.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?).ok())
}

pub(super) const PATH_KEYS: [&str; 4] = ["path", "file_path", "filePath", "filepath"];
/// What an edit's input says again beside its diff.
const EDIT_KEYS: [&str; 10] = [
    "path",
    "file_path",
    "filePath",
    "filepath",
    "diff",
    "content",
    "old_string",
    "new_string",
    "oldString",
    "newString",
];
