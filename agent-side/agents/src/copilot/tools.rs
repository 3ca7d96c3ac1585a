//! What each of Copilot's tools does.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wicket_policy::Call;

use crate::call::paths::{normalise, unsplit_glob};
use crate::call::{ToolAction, ToolCall};
use crate::json::text;

/// The call of a tool with this input, in a session whose folder is `cwd`.
pub(super) fn call(name: &str, input: &Value, cwd: &Path) -> ToolCall {
    let Some(known) = tool_action(name, input, cwd) else {
        let call = ToolCall::new(None, name, input, None);
        return match name {
            _ if KNOWN_TOOLS.contains(&name) => {
                call.needing_approval("Note", "wicket cannot tell what this touches.".into())
            }
            // It names an MCP tool `SERVER-TOOL`.
            _ if name.contains('-') => call.of_mcp_server(),
            _ => call,
        };
    };
    let call = ToolCall::new(None, name, input, Some(known));
    let field = |key: &str| text(&input[key]).unwrap_or_default();
    let named = |name: &str, key: &str| Call::Tool { name: name.into(), subject: Some(field(key)), texts: Vec::new() };
    let folders = || search_paths(input, cwd).unwrap_or_default().into_iter();
    match name {
        "bash" => call.with_harmless(&["mode", "initial_wait", "shellId", "detach"]),
        "write_bash" => call
            .with_detail("Note", "This is typed into a program that is already running.".into())
            .with_harmless(&["shellId", "delay"]),
        "web_fetch" => call.with_harmless(&["max_length", "start_index", "raw"]),
        "grep" | "rg" => {
            let search = |path| Call::Search { path, glob: unsplit_glob(input["glob"].as_str()) };
            folders().skip(1).map(search).fold(call, ToolCall::with_side_effect)
        }
        // ripgrep takes even a glob that starts with a slash to be below the folder.
        "glob" => {
            let lists = folders().skip(1).map(|path| Call::List { path, pattern: field("pattern") });
            lists.chain(folders().map(|path| Call::Read { path })).fold(call, ToolCall::with_side_effect)
        }
        // Rules may name these two as Copilot does, or as in `Agent(explore)` and `Skill(deploy)`.
        "task" => call.with_side_effect(named("Agent", "agent_type")),
        "skill" => call.with_side_effect(named("Skill", "skill")),
        _ => call,
    }
}

/// Some versions give a call's arguments as JSON text.
pub(super) fn input(given: &Value) -> Value {
    given.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| given.clone())
}

fn tool_action(name: &str, input: &Value, cwd: &Path) -> Option<(ToolAction, &'static [&'static str])> {
    let field = |key: &str| text(&input[key]);
    let path = || input["path"].as_str().map(|path| normalise(path.as_ref()));
    let first_folder = || search_paths(input, cwd)?.into_iter().next();
    Some(match name {
        "bash" => (ToolAction::Shell(field("command")?), &["command", "description"]),
        "powershell" => (ToolAction::ForeignShell(field("command")?), &["command", "description"]),
        // Any program may be running, so no rule can allow its input as if it were a command.
        "write_bash" | "write_powershell" => {
            (ToolAction::ForeignShell(field("input")?.replace("{enter}", "\n")), &["input"])
        }
        "view" => (ToolAction::Read(path()?), &[]),
        "glob" => (ToolAction::List { path: first_folder()?, pattern: field("pattern")? }, &[]),
        "grep" | "rg" => {
            (ToolAction::Search { path: first_folder()?, glob: unsplit_glob(input["glob"].as_str()) }, &[])
        }
        "apply_patch" => {
            (ToolAction::Patch(text(input).or_else(|| field("input")).or_else(|| field("patch"))?), &["input", "patch"])
        }
        "str_replace_editor" => match input["command"].as_str()? {
            "view" => (ToolAction::Read(path()?), &[]),
            _ => (ToolAction::ChangeFiles { writes: vec![path()?], deletes: Vec::new() }, &[]),
        },
        "create" => (ToolAction::Write { path: path()?, content: field("file_text")? }, &["path", "file_text"]),
        // Its prompt for any change to a file has this shape, whichever tool makes the change.
        "edit" if input.get("path").is_none() => {
            (ToolAction::Patch(patch_of(&field("file_path")?, &field("diff")?)?), &["file_path", "diff"])
        }
        "edit" => {
            let tool_action = ToolAction::Replace {
                path: path()?,
                old: field("old_str")?,
                new: field("new_str")?,
                everywhere: false,
            };
            (tool_action, &["path", "old_str", "new_str"])
        }
        "web_fetch" => (ToolAction::Fetch(field("url")?), &["url"]),
        _ if SESSION_TOOLS.contains(&name) => (ToolAction::NameOnly, &[]),
        _ => return None,
    })
}

/// The files and folders that `grep` or `glob` starts from. There is always one, unless the input is malformed.
fn search_paths(input: &Value, cwd: &Path) -> Option<Vec<PathBuf>> {
    let given = [&input["paths"], &input["path"]].into_iter().filter(|given| !given.is_null());
    let mut paths = Vec::new();
    for given in given {
        let names = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        if names.is_empty() {
            paths.push(".".into());
        }
        for name in names {
            let name = name.as_str()?;
            let whole = normalise(name.as_ref());
            // Copilot takes a text that names nothing to be several paths, with spaces between them.
            let is_several = name.contains(char::is_whitespace) && !cwd.join(&whole).exists();
            paths.push(whole);
            if is_several {
                paths.extend(name.split_whitespace().map(|name| normalise(name.as_ref())));
            }
        }
    }
    Some(if paths.is_empty() { vec![".".into()] } else { paths })
}

/// Rewrites the git diff of one file in the `*** Begin Patch` format.
fn patch_of(path: &str, diff: &str) -> Option<String> {
    let mut lines = diff.split_terminator('\n');
    let old_path = lines.find_map(|line| line.strip_prefix("--- a"))?;
    let new_path = lines.next()?.strip_prefix("+++ b")?;
    let header = match (old_path, new_path) {
        ("/dev/null", _) if new_path == path => format!("*** Add File: {path}"),
        (_, "/dev/null") if old_path == path => format!("*** Delete File: {path}"),
        _ if new_path != path => return None,
        _ if old_path == path => format!("*** Update File: {path}"),
        _ => format!("*** Update File: {old_path}\n*** Move to: {path}"),
    };
    let mut patch = format!("*** Begin Patch\n{header}\n");
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('\\')) {
        // An unchanged line of the file must not pass for the header of another file.
        patch += if line.trim_start().starts_with("***") { "@@" } else { line };
        patch.push('\n');
    }
    Some(patch + "*** End Patch")
}

/// Tools that touch files or run commands, and so must never be judged by their name alone.
const KNOWN_TOOLS: [&str; 12] = [
    "apply_patch",
    "bash",
    "create",
    "edit",
    "glob",
    "grep",
    "powershell",
    "rg",
    "str_replace_editor",
    "view",
    "write_bash",
    "write_powershell",
];

/// Tools that reach only the session's own shells, agents and notes. Copilot refuses `ATTACH` in SQL, and expands
/// neither `@file` nor commands in a subagent's prompt or in a skill.
const SESSION_TOOLS: [&str; 14] = [
    "ask_user",
    "fetch_copilot_cli_documentation",
    "list_agents",
    "list_bash",
    "read_agent",
    "read_bash",
    "report_intent",
    "session_store_sql",
    "skill",
    "sql",
    "stop_bash",
    "task",
    "task_complete",
    "write_agent",
];
