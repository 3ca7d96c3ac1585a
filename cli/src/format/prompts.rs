//! What a prompt asks for, and how it ended.

use wicket_pairing::prompt::{Action, Decision, Detail, FileChange, Outcome, PromptContext};
use wicket_pairing::sandbox::host_with_port;
use wicket_pairing::text::visible_line;

use super::count;

/// How a prompt ended, as a sentence.
pub(crate) fn ending(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Answered { by, decision: Decision::Allow, .. } => format!("Allowed by {}.", visible_line(by)),
        Outcome::Answered { by, decision: Decision::Deny, .. } => format!("Denied by {}.", visible_line(by)),
        Outcome::Desk => "It was answered at the computer.".into(),
        Outcome::Cancelled => "The agent stopped waiting.".into(),
        Outcome::TimedOut => "Nobody answered in time.".into(),
        Outcome::NoDevice => "No device may answer in its fleet.".into(),
        Outcome::Back => "The owner is at the computer, where the agent asks instead.".into(),
        Outcome::Outdated => "It no longer applies.".into(),
        Outcome::Unknown => "It has ended.".into(),
    }
}

/// What an agent wants, to follow its name, and the action's whole text.
pub(crate) fn describe(action: &Action) -> (String, String) {
    let diffs =
        |files: &[FileChange]| files.iter().map(|file| format!("=== {}\n{}", file_title(file), file.diff)).collect();
    match action {
        Action::Command { command } => ("wants to run a command".into(), command.clone()),
        Action::Edit { path, creates, diff } => {
            (format!("wants to {} {path}", if *creates { "create" } else { "edit" }), diff.clone())
        }
        Action::Patch { files } => (format!("wants to change {}", count(files.len(), "file")), diffs(files)),
        Action::Deploy { app, files } => (format!("wants to deploy the app {app}"), diffs(files)),
        Action::Fetch { url } => ("wants to fetch".into(), url.clone()),
        Action::Connect { host, port } => {
            ("wants to connect, out of its sandbox, to".into(), host_with_port(host, *port))
        }
        Action::Finished { message, .. } => ("has finished its turn".into(), message.clone()),
        Action::AtDesk { reason } => ("is waiting at the computer".into(), reason.clone()),
        Action::Tool { name, input } => (format!("wants to use {name}"), input.clone()),
        Action::Confirm { question } => ("asks".into(), question.clone()),
        Action::Plan { plan } => ("has a plan".into(), plan.clone()),
        Action::Questions { questions } => {
            let mut body = String::new();
            for question in questions {
                body += &format!("{}\n", question.text);
                body.extend(question.options.iter().map(|Detail { label, text }| format!("  - {label}: {text}\n")));
            }
            ("asks you to choose".into(), body)
        }
        Action::Unknown => ("asks for something that this version cannot show".into(), String::new()),
    }
}

/// "edit src/main.rs", on one line.
pub(crate) fn file_title(FileChange { path, creates, deletes, moves_to, .. }: &FileChange) -> String {
    let verb = match (creates, deletes) {
        (true, _) => "create",
        (_, true) => "delete",
        _ => "edit",
    };
    let moves = moves_to.as_ref().map(|to| format!(", and move it to {to}")).unwrap_or_default();
    visible_line(&format!("{verb} {path}{moves}"))
}

/// Where a prompt comes from, as lines.
pub(crate) fn context(PromptContext { project, branch, run, subagent, request }: &PromptContext) -> Vec<String> {
    let branch = branch.as_ref().map(|branch| format!(", branch {branch}")).unwrap_or_default();
    let run = run.map(|run| format!(", run {run}")).unwrap_or_default();
    let subagent = subagent.as_ref().map(|name| format!(", subagent {name}")).unwrap_or_default();
    let request = (!request.is_empty()).then(|| format!("for your request: {request}"));
    let lines = [format!("project {project}{branch}{run}{subagent}")].into_iter().chain(request);
    lines.map(|line| visible_line(&line)).collect()
}
