//! What each of pi's tools does.

use std::path::Path;

use serde_json::Value;

use crate::call::input::Input;
use crate::call::paths::with_node_paths;
use crate::call::{ToolAction, ToolCall};
use crate::json::text;

pub(super) fn call(id: Option<String>, tool: &str, fields: &Value, cwd: &Path) -> ToolCall {
    if tool.starts_with("mcp__") {
        return ToolCall::new(id, tool, fields, None);
    }
    with_node_paths(fields, &["path"], cwd, |fields| {
        let input = Input { id, tool, fields };
        known(&input).unwrap_or_else(|| input.with_unexpected_input())
    })
}

/// None if the input is not what the tool declares.
fn known(input: &Input<'_>) -> Option<ToolCall> {
    Some(match input.tool {
        "bash" => input.call(ToolAction::Shell(input.text("command")?), &["command"]),
        "powershell" => input.call(ToolAction::ForeignShell(input.text("command")?), &["command"]),
        "read" => input.whole(ToolAction::Read(input.path("path")?), &["path"]),
        "ls" => input.whole(ToolAction::Read(input.folder("path")?), &["path"]),
        "find" => input.list("path")?,
        "grep" => input.ripgrep()?,
        "write" => {
            let tool_action = ToolAction::Write { path: input.path("path")?, content: input.text("content")? };
            input.call(tool_action, &["path", "content"])
        }
        "edit" => edit(input)?,
        "tool_search" => input.call(ToolAction::NameOnly, &[]),
        _ => input.other(),
    })
}

/// Several replacements in one call are shown as its whole input.
fn edit(input: &Input<'_>) -> Option<ToolCall> {
    let [only] = input.fields["edits"].as_array()?.as_slice() else { return input.touch("path") };
    let (old, new) = (text(&only["oldText"])?, text(&only["newText"])?);
    Some(input.call(ToolAction::Replace { path: input.path("path")?, old, new, everywhere: false }, &["path", "edits"]))
}
