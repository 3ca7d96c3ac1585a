//! What each of Gemini CLI's tools does.

use std::path::Path;

use serde_json::Value;
use wicket_policy::Call;

use crate::call::input::{COMMAND_FIELDS, Input, is_space};
use crate::call::paths::{unsplit_glob, with_doubtful_path, with_node_paths};
use crate::call::{ToolAction, ToolCall};

pub(super) const SHELL: &str = "run_shell_command";

/// The call that a hook's input describes, in a session whose folder is `cwd`.
pub(super) fn call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let (tool, fields) = (payload["tool_name"].as_str()?, payload.get("tool_input")?);
    let mcp = &payload["mcp_context"];
    if let (Some(server), Some(name)) = (mcp["server_name"].as_str(), mcp["tool_name"].as_str()) {
        return Some(ToolCall::new(None, &format!("mcp__{server}__{name}"), fields, None));
    }
    let call = with_node_paths(fields, &["file_path", "dir_path"], cwd, |fields| {
        let input = Input { id: None, tool, fields };
        known(&input, cwd).unwrap_or_else(|| input.with_unexpected_input())
    });
    Some(call.with_harmless(&["wait_for_previous"]))
}

/// None if the input is not what the tool declares.
fn known(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    let name_only = || input.call(ToolAction::NameOnly, &[]);
    Some(match input.tool {
        SHELL => {
            input.optional("dir_path")?;
            let call = input.call(ToolAction::Shell(input.text("command")?), &COMMAND_FIELDS);
            call.with_harmless(&["dir_path", "is_background", "delay_ms"])
        }
        "read_file" => input.whole(ToolAction::Read(input.path("file_path")?), &["file_path"]),
        "list_directory" => input.whole(ToolAction::Read(input.folder("dir_path")?), &["dir_path", "ignore"]),
        "glob" => input.list("dir_path")?,
        "grep_search" | "search_file_content" => {
            let glob = unsplit_glob(input.optional("include_pattern")?.as_deref());
            let tool_action = ToolAction::Search { path: input.folder("dir_path")?, glob };
            input.whole(tool_action, &["pattern", "dir_path", "include_pattern", "exclude_pattern"])
        }
        // Its globs may match any file.
        "read_many_files" => return None,
        "write_file" => input.write()?,
        "replace" => replace(input, cwd)?,
        "web_fetch" => fetch(input)?,
        "google_web_search" => input.with_common_name(name_only(), "WebSearch", "query"),
        "invoke_agent" => input.with_common_name(input.other(), "Agent", "agent_name"),
        "activate_skill" => input.with_common_name(name_only(), "Skill", "name"),
        "read_mcp_resource" => input.other().of_mcp_server(),
        tool if tool.starts_with("mcp_") => input.other().of_mcp_server(),
        tool if OPENS_NOTHING.contains(&tool) => name_only(),
        _ => input.other(),
    })
}

fn replace(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    let (call, path) = (input.replace("allow_multiple")?.with_harmless(&["instruction"]), input.path("file_path")?);
    // Gemini CLI then edits any one file in the workspace whose path ends like this.
    let is_searched_for = path.is_relative() && input.fields["old_string"] != "" && !cwd.join(&path).exists();
    Some(if is_searched_for { with_doubtful_path(call) } else { call })
}

/// It fetches each address among the words of its prompt.
fn fetch(input: &Input<'_>) -> Option<ToolCall> {
    let prompt = input.optional("prompt")?.unwrap_or_default();
    let in_prompt = prompt.split(is_space).filter(|word| word.contains("://")).map(String::from);
    let mut urls = input.optional("url")?.into_iter().chain(in_prompt);
    let call = input.call(ToolAction::Fetch(urls.next()?), &["url"]);
    Some(urls.fold(call, |call, url| call.with_side_effect(Call::Fetch { url })))
}

/// Tools that reach only the session's own notes and processes, or the person at the desk.
const OPENS_NOTHING: [&str; 8] = [
    "ask_user",
    "complete_task",
    "enter_plan_mode",
    "get_internal_docs",
    "list_background_processes",
    "read_background_output",
    "update_topic",
    "write_todos",
];
