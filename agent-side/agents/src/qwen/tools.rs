//! What each of Qwen Code's tools does.

use std::path::Path;

use serde_json::Value;

use crate::call::input::{COMMAND_FIELDS, Input};
use crate::call::paths::with_node_paths;
use crate::call::{ToolAction, ToolCall};

pub(super) const SHELLS: [&str; 2] = ["run_shell_command", "monitor"];

pub(super) fn call(id: Option<String>, tool: &str, fields: &Value, cwd: &Path) -> ToolCall {
    if tool.starts_with("mcp__") {
        return ToolCall::new(id, tool, fields, None);
    }
    with_node_paths(fields, &["file_path", "filePath", "notebook_path", "path", "directory"], cwd, |fields| {
        let input = Input { id, tool, fields };
        known(&input).unwrap_or_else(|| input.with_unexpected_input())
    })
}

/// None if the input is not what the tool declares.
fn known(input: &Input<'_>) -> Option<ToolCall> {
    let name_only = || input.call(ToolAction::NameOnly, &[]);
    Some(match input.tool {
        tool if SHELLS.contains(&tool) => {
            input.optional("directory")?;
            let call = input.call(ToolAction::Shell(input.text("command")?), &COMMAND_FIELDS);
            call.with_harmless(&["directory", "is_background", "max_events", "idle_timeout_ms"])
        }
        "read_file" => input.whole(ToolAction::Read(input.path("file_path")?), &["file_path", "pages"]),
        "list_directory" => input.whole(ToolAction::Read(input.folder("path")?), &["path", "ignore"]),
        "glob" => input.list("path")?,
        "grep_search" => input.ripgrep()?,
        "write_file" => input.write()?,
        "edit" => input.replace("replace_all")?,
        "notebook_edit" => input.touch("notebook_path")?,
        "web_fetch" => input.call(ToolAction::Fetch(input.text("url")?), &["url"]),
        "web_search" => input.with_common_name(name_only(), "WebSearch", "query"),
        "agent" => input.with_common_name(input.other(), "Agent", "subagent_type"),
        "skill" => input.with_common_name(input.other(), "Skill", "skill"),
        "read_mcp_resource" | "artifact" => input.other().of_mcp_server(),
        // Hooks are normally given the tool that this one calls.
        "tool_call" => return None,
        tool if OPENS_NOTHING.contains(&tool) => name_only(),
        _ => input.other(),
    })
}

/// Tools whose input is only words, even where those spell a path.
const OPENS_NOTHING: [&str; 14] = [
    "ask_user_question",
    "cron_delete",
    "cron_list",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_goal",
    "list_agents",
    "task_create",
    "task_list",
    "task_stop",
    "task_update",
    "todo_write",
    "tool_search",
    "update_goal",
];
