//! A prompt in full.

use std::time::Duration;

use wicket_pairing::prompt::{Action, Detail, FileChange, Prompt, PromptDigest, PromptText};

use super::page::{BOLD, DANGER, DIM, PLAIN, Page, WARNING};
use crate::format::prompts::{self, describe};

/// A prompt, and the digest of the text that it was read from.
#[derive(Clone)]
pub(super) struct Shown {
    pub(super) prompt: Prompt,
    pub(super) digest: PromptDigest,
}

impl Shown {
    pub(super) fn read(text: &PromptText) -> Option<Self> {
        Some(Self { prompt: text.parse().ok()?, digest: text.digest() })
    }
}

/// The warnings come first, where no length of text can push them off the screen.
pub(super) fn page(prompt: &Prompt) -> Page {
    let Prompt { agent, fleet, folder, request, .. } = prompt;
    let mut page = warnings(prompt);
    let (intent, body) = describe(&request.action);
    page.say(PLAIN, format!("From {agent}, fleet {fleet}, in {folder}")).say(BOLD, format!("It {intent}:"));
    match &request.action {
        Action::Edit { diff, .. } => _ = page.diff(diff),
        Action::Patch { files } | Action::Deploy { files, .. } => {
            for file in files {
                page.say(BOLD, heading(file)).diff(&file.diff);
            }
        }
        Action::Command { .. } | Action::Fetch { .. } | Action::Connect { .. } | Action::Tool { .. } => {
            _ = page.exact(&body)
        }
        _ => _ = page.prose(&body),
    }
    for Detail { label, text } in &request.details {
        page.say(BOLD, format!("With {label}:")).exact(text);
    }
    if request.cut > 0 {
        page.say(DANGER, "! The rest is cut.");
    }
    if matches!(request.action, Action::AtDesk { .. }) {
        page.say(PLAIN, "It can be answered only in the agent itself.");
    }
    // Below the action, which no length of a request may push off the screen.
    if let Some(context) = &prompt.context {
        page.gap();
        for line in prompts::context(context) {
            page.say(DIM, line);
        }
    }
    page
}

pub(super) fn warnings(prompt: &Prompt) -> Page {
    let mut page = Page::default();
    if prompt.request.cut > 0 {
        page.say(DANGER, format!("! Cut: {} bytes of it are not shown.", prompt.request.cut));
    }
    for flag in &prompt.flags {
        page.say(WARNING, format!("! {}", flag.warning()));
    }
    page
}

/// "4:59".
pub(super) fn countdown(left: Duration) -> String {
    let seconds = left.as_millis().div_ceil(1000);
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

fn heading(FileChange { path, creates, deletes, moves_to, .. }: &FileChange) -> String {
    let verb = match (creates, deletes) {
        (true, _) => "Create",
        (_, true) => "Delete",
        _ => "Edit",
    };
    format!("{verb} {path}{}", moves_to.as_ref().map(|to| format!(", and move it to {to}")).unwrap_or_default())
}
