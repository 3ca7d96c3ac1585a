//! What each of oh-my-pi's tools does. No rule allows a call that is not understood here.

use std::path::Path;

use serde_json::Value;
use wicket_policy::Call;

use super::{edits, paths};
use crate::call::input::Input;
use crate::call::paths::with_doubtful_path;
use crate::call::{ToolAction, ToolCall};
use crate::json::text;

pub(super) const SHELL: &str = "bash";

pub(super) fn call(id: Option<String>, tool: &str, fields: &Value, cwd: &Path) -> ToolCall {
    if tool.starts_with("mcp__") {
        return ToolCall::new(id, tool, fields, None);
    }
    let input = Input { id, tool, fields };
    known(&input, cwd).unwrap_or_else(|| {
        let why = "wicket cannot tell which files or programs it uses";
        input.other().with_detail("Not checked", why.into()).with_side_effect(Call::Unread { why: why.into() })
    })
}

/// None if the call could get round a denial.
fn known(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    let name_only = || input.call(ToolAction::NameOnly, &[]);
    Some(match input.tool {
        SHELL => shell(input)?,
        "read" => read(input, cwd)?,
        "write" => write(input)?,
        "edit" => edits::call(input, cwd)?,
        "grep" => grep(input, cwd)?,
        "glob" => glob(input, cwd)?,
        "eval" => eval(input)?,
        "web_search" => input.with_common_name(name_only(), "WebSearch", "query"),
        "task" => task(input),
        // With a `name`, it starts a program or types into one. Otherwise it carries messages between agents.
        "hub" if input.fields["op"] == "start" || input.optional("name")?.is_some() => return None,
        "hub" => name_only(),
        "ast_edit" | "ast_grep" | "debug" => return None,
        tool if OPENS_NOTHING.contains(&tool) => name_only(),
        _ => for_a_person(input.other(), "wicket does not know this tool."),
    })
}

fn shell(input: &Input<'_>) -> Option<ToolCall> {
    let command = input.text("command")?;
    // oh-my-pi replaces these addresses with paths before the shell sees them.
    let has_own_address = SHELL_SCHEMES.iter().any(|scheme| command.contains(&format!("{scheme}:/")));
    let is_folder_certain = input.optional("cwd")?.is_none_or(|it| paths::plain(&it).is_some() && !it.starts_with('~'));
    // It takes the folder of a leading `cd … &&` for one of its own paths, so `cd /` stays in the project.
    let first_words = command.split_once("&&").and_then(|(first, _)| shlex::split(first)).unwrap_or_default();
    let has_odd_cd = matches!(&first_words[..], [cd, folder] if cd == "cd" && paths::plain(folder).is_none());
    let call = input.call(ToolAction::Shell(command), &["command"]).with_harmless(&["cwd", "pty", "async"]);
    Some(if has_own_address || has_odd_cd || !is_folder_certain { with_doubtful_path(call) } else { call })
}

fn read(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    let text = input.text("path")?;
    match text.split_once("://") {
        // It would take the rest for further paths.
        Some(_) if text.contains([';', ',']) || text.contains(char::is_whitespace) => return None,
        Some(("http" | "https", _)) => return Some(input.call(ToolAction::Fetch(text), &["path"])),
        Some((scheme, rest)) => return own_resource(input, scheme, paths::without_selector(rest, cwd)?),
        None => {}
    }
    let text = paths::without_selector(&text, cwd)?;
    let path = paths::plain(text)?;
    let call = input.whole(ToolAction::Read(path.clone()), &["path"]);
    if paths::exists(&path, cwd) {
        return Some(call);
    }
    // It then reads any one file in the session's folder whose path ends like this.
    let name = path.file_name()?.to_str().filter(|_| paths::is_simple(text))?;
    Some(call.with_side_effect(Call::Search { path: ".".into(), glob: Some(name.into()) }))
}

fn write(input: &Input<'_>) -> Option<ToolCall> {
    let (text, content) = (input.text("path")?, input.text("content")?);
    match text.split_once("://") {
        // This calls a further tool, which the hook is then given too.
        Some(("xd", tool)) if paths::is_simple(tool) => Some(for_a_person(input.other(), "It calls another tool.")),
        Some(("local", rest)) => own_resource(input, "local", rest),
        Some(_) => None,
        None => Some(input.call(ToolAction::Write { path: paths::plain(&text)?, content }, &["path", "content"])),
    }
}

/// A use of something that oh-my-pi keeps itself, such as `artifact://3`.
fn own_resource(input: &Input<'_>, scheme: &str, name: &str) -> Option<ToolCall> {
    let call = input.call(ToolAction::NameOnly, &[]);
    match scheme {
        _ if !paths::is_simple(name) || name.contains("..") => None,
        // The session's own output, and oh-my-pi's manual.
        "agent" | "artifact" | "omp" | "xd" => Some(call),
        "local" | "memory" | "rule" | "skill" => Some(for_a_person(call, "oh-my-pi decides which file this is.")),
        _ => None,
    }
}

fn grep(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    // The policy takes it that a search skips what git ignores.
    if input.fields.get("gitignore").is_some_and(|value| *value != true) {
        return None;
    }
    let mut scopes = paths::scopes(&input.optional("path")?.unwrap_or(".".into()), cwd)?.into_iter();
    let (path, glob) = scopes.next()?;
    let call = input.whole(ToolAction::Search { path, glob }, &["pattern", "path"]);
    Some(scopes.fold(call, |call, (path, glob)| call.with_side_effect(Call::Search { path, glob })))
}

fn glob(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    let scopes = paths::scopes(&input.optional("path")?.unwrap_or(".".into()), cwd)?;
    let mut listings = scopes.into_iter().map(|(path, glob)| (path, format!("**/{}", glob.as_deref().unwrap_or("*"))));
    let (path, pattern) = listings.next()?;
    let call = input.whole(ToolAction::List { path, pattern }, &["path"]);
    Some(listings.fold(call, |call, (path, pattern)| call.with_side_effect(Call::List { path, pattern })))
}

/// Starts one subagent, or one for each of its `tasks`. Rules such as `Agent(explore)` match each.
fn task(input: &Input<'_>) -> ToolCall {
    let tasks = input.fields["tasks"].as_array().map_or(std::slice::from_ref(input.fields), Vec::as_slice);
    let agent = |task: &Value| Call::Tool { name: "Agent".into(), subject: text(&task["agent"]), texts: Vec::new() };
    tasks.iter().fold(input.other(), |call, task| call.with_side_effect(agent(task)))
}

/// Its code is also judged as if a command had given it to the interpreter.
fn eval(input: &Input<'_>) -> Option<ToolCall> {
    let interpreter = match input.fields["language"].as_str()? {
        "py" => "python3 -c",
        "js" => "node -e",
        _ => return None,
    };
    let command = format!("{interpreter} {}", shlex::try_quote(&input.text("code")?).ok()?);
    Some(for_a_person(input.other(), "It runs any code.").with_side_effect(Call::Shell { command }))
}

/// No rule allows the call, and guard mode asks about it.
fn for_a_person(call: ToolCall, why: &str) -> ToolCall {
    call.needing_approval("Note", why.into())
}

const SHELL_SCHEMES: [&str; 8] = ["agent", "artifact", "attachment", "local", "memory", "plan", "rule", "skill"];
/// Tools that reach only the session's own notes, or the person at the computer.
const OPENS_NOTHING: [&str; 7] = ["ask", "context_notes", "goal", "new_context", "think", "todo", "yield"];
