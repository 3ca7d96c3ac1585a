//! Tells what a person typed from what Claude Code only presents to the model as a user's turn.

/// What a text in the user's role is.
#[derive(Debug, PartialEq)]
pub(super) enum Said<'a> {
    /// A person's words, or a command that stands for a prompt.
    Request(String),
    /// A message that wicket has passed on, with whatever Claude Code has put after it.
    Message(&'a str),
    /// A command of Claude Code's own, such as `/model`.
    LocalCommand(String),
    /// What was typed in shell mode.
    Shell(&'a str),
    ShellOutput(String),
    /// The summary of a background task's news.
    TaskNews(&'a str),
    Interruption,
    /// Anything else that a program has put in a tag.
    Context,
}

/// `is_typed` says that Claude Code has recorded it as a person's, so that a tag in it is that person's too.
pub(super) fn classify(text: &str, is_typed: bool) -> Said<'_> {
    let text = text.trim();
    if let Some((_, message)) = text.split_once(PREFACE).filter(|_| !is_typed) {
        return Said::Message(message);
    }
    let command = || {
        let parts = [inside(text, "command-name"), inside(text, "command-args")];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ").trim().to_owned()
    };
    match first_tag(text) {
        Some("command-message") => Said::Request(command()),
        Some("command-name") => Said::LocalCommand(command()),
        Some("bash-input") => Said::Shell(inside(text, "bash-input").unwrap_or_default()),
        Some("bash-stdout" | "bash-stderr") => {
            let streams = [inside(text, "bash-stdout"), inside(text, "bash-stderr")];
            Said::ShellOutput(streams.into_iter().flatten().collect::<Vec<_>>().join("\n").trim_end().into())
        }
        Some("task-notification") => inside(text, "summary").map_or(Said::Context, Said::TaskNews),
        _ if text.starts_with("[Request interrupted by user") => Said::Interruption,
        _ => {
            let words = unwrapped(&without_blocks(text, "system-reminder"));
            let is_wrapped = first_tag(&words).is_some_and(|tag| tag.contains(['-', '_']) || tag == "channel");
            if words.is_empty() || (is_wrapped && !is_typed) { Said::Context } else { Said::Request(words) }
        }
    }
}

/// Whether the prompt that a hook was given is one of wicket's messages, or a channel's.
pub(super) fn is_passed_on(prompt: &str) -> bool {
    prompt.starts_with(PREFACE) || first_tag(prompt) == Some("channel")
}

/// A prompt without what an editor adds to it, and without the tags around a paste.
pub(super) fn unwrapped(prompt: &str) -> String {
    let mut words = without_blocks(&without_blocks(prompt, "ide_opened_file"), "ide_selection");
    for tag in ["<pasted_content", "</pasted_content"] {
        let mut parts = words.split(tag);
        let start = parts.next().unwrap_or_default().to_owned();
        words = parts.fold(start, |kept, part| kept + part.split_once('>').map_or(part, |(_, rest)| rest));
    }
    if words.len() == prompt.len() { words } else { words.trim().into() }
}

/// Without each element of this name.
pub(super) fn without_blocks(text: &str, tag: &str) -> String {
    let (open, close, mut rest, mut kept) = (format!("<{tag}>"), format!("</{tag}>"), text, String::new());
    while let Some((before, after)) =
        rest.split_once(&open).and_then(|(before, block)| Some((before, block.split_once(&close)?.1)))
    {
        kept += before;
        rest = after.trim_start_matches('\n');
    }
    kept + rest
}

/// What the first element of this name holds.
pub(super) fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim())
}

fn first_tag(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix('<')?.split(['>', ' ', '\n']).next()
}

/// Begins each message that does not arrive as the user's own words.
pub(super) const PREFACE: &str = "The user replied from their phone:\n\n";
