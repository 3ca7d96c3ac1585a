//! A run, its conversation and its changes, as lines. A bar stands before each line of an agent's text, so that it cannot
//! be mistaken for wicket's.

use std::collections::HashMap;

use wicket_pairing::activity::{RunInfo, RunState};
use wicket_pairing::conversation::{ChangedFile, Changes, Item, LogEntry, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::steering::{Arrival, MessageState, Steering};
use wicket_pairing::text::{start, visible, visible_line};

use super::{count, prompts};

/// Turns a log into lines. It remembers what it needs of the entries before.
#[derive(Default)]
pub(crate) struct Transcript {
    subagents: HashMap<String, String>,
    /// The id of the text or the call that the last lines belong to.
    current: Option<String>,
    /// The end of a text that is not yet a whole line.
    unfinished: String,
    calls: HashMap<String, String>,
}

/// The entries with each text's pieces joined, and with only the latest state of each call and message.
pub(crate) fn fold(entries: Vec<LogEntry>) -> Vec<LogEntry> {
    let mut folded: Vec<Option<LogEntry>> = Vec::new();
    let mut places = HashMap::new();
    for entry in entries {
        let key = match &entry.item {
            Item::Words { id, .. } => format!("words {id}"),
            Item::Call { id, .. } => format!("call {id}"),
            Item::Message { id, .. } => format!("message {id}"),
            Item::Usage(_) => "usage".into(),
            _ => format!("entry {}", entry.seq),
        };
        let place: Option<usize> = places.get(&key).copied();
        let earlier = place.and_then(|place| folded[place].as_mut()).map(|earlier| &mut earlier.item);
        match (earlier, entry.item.clone()) {
            (Some(Item::Words { text, .. }), Item::Words { text: piece, replaces: false, .. }) => text.push_str(&piece),
            (Some(earlier), item @ (Item::Words { .. } | Item::Call { .. })) => *earlier = item,
            _ => {
                if let Some(place) = place {
                    folded[place] = None;
                }
                places.insert(key, folded.len());
                folded.push(Some(entry));
            }
        }
    }
    folded.into_iter().flatten().collect()
}

/// "Claude Code in shop (main): working".
pub(crate) fn run_title(run: &RunInfo) -> String {
    let project = if run.project.is_empty() { &run.folder } else { &run.project };
    let branch = run.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
    let state = match run.state {
        RunState::Working => "working",
        RunState::Waiting => "waiting",
        RunState::Finished => "finished",
    };
    let stop = if run.stopping { ", told to stop" } else { "" };
    visible_line(&format!("{} in {project}{branch}: {state}{stop}", run.agent))
}

/// When a queued message will arrive.
pub(crate) fn arrival(steering: Steering, state: RunState) -> &'static str {
    match (steering.arrives, state) {
        (Arrival::Never, _) => "The agent has exited.",
        (Arrival::TurnEnd | Arrival::NextCall, RunState::Finished) => {
            "Nothing can wake this run from here, so it arrives only if a turn is started at the computer within an hour."
        }
        (_, RunState::Waiting) => "The run waits for an answer first.",
        (Arrival::AnyTime | Arrival::NextCall, _) => "It arrives at the agent's next step.",
        (Arrival::BetweenTurns | Arrival::TurnEnd, _) => "It arrives when the turn ends.",
    }
}

pub(crate) fn changes(changes: &Changes) -> Vec<String> {
    if let Some(problem) = &changes.problem {
        return vec![visible_line(problem)];
    }
    let mut lines: Vec<_> =
        changes.commits.iter().map(|it| visible_line(&format!("commit {} {}", it.id, it.subject))).collect();
    for ChangedFile { change, added, removed, is_binary, is_cut } in &changes.files {
        let size = if *is_binary { "binary".into() } else { format!("+{added} -{removed}") };
        lines.push(format!("{} ({size})", prompts::file_title(change)));
        lines.extend(quoted(&change.diff));
        lines.extend(is_cut.then(|| "  ! Its diff is cut.".into()));
    }
    let left_out = [
        (changes.more_commits, "more commit", "not shown"),
        (changes.more_files, "more file", "not shown"),
        (changes.hidden_files, "file", "hidden by the policy"),
    ];
    let left_out = left_out.into_iter().filter(|(number, ..)| *number > 0);
    lines.extend(left_out.map(|(number, noun, why)| format!("! {} {why}.", count(number as usize, noun))));
    if lines.is_empty() { vec!["Nothing has changed.".into()] } else { lines }
}

impl Transcript {
    /// The lines for the next entry. The last line of the agent's words is held back until it is whole.
    pub(crate) fn add(&mut self, entry: &LogEntry) -> Vec<String> {
        let goes_on = match &entry.item {
            Item::Words { id, replaces: false, .. } | Item::Result { call: id, .. } => {
                self.current.as_ref() == Some(id)
            }
            _ => false,
        };
        let mut lines = if goes_on { Vec::new() } else { self.finish() };
        let name = |id: &String| self.subagents.get(id).map_or("subagent", String::as_str);
        let whose = entry.subagent.as_ref().map(|id| format!("[{}] ", name(id))).unwrap_or_default();
        let (head, body) = self.describe(&entry.item, goes_on);
        lines.extend(head.map(|head| visible_line(&format!("{whose}{head}"))));
        lines.extend(quoted(&body));
        lines
    }

    /// The line that is held back, if any.
    pub(crate) fn finish(&mut self) -> Vec<String> {
        quoted(&std::mem::take(&mut self.unfinished)).collect()
    }

    fn describe(&mut self, item: &Item, goes_on: bool) -> (Option<String>, String) {
        self.current = None;
        let (head, body) = match item {
            Item::Request { text } => ("You:".into(), text.clone()),
            Item::Message { text, by, has_image, state, .. } => {
                let image = if *has_image { ", with an image" } else { "" };
                (format!("You, from {by}{image} ({}):", message_state(state)), text.clone())
            }
            Item::Words { id, text, .. } => {
                self.current = Some(id.clone());
                self.unfinished.push_str(text);
                let whole = self.unfinished.rfind('\n').map_or(0, |at| at + 1);
                return ((!goes_on).then(|| "Agent:".into()), self.unfinished.drain(..whole).collect());
            }
            Item::Call { id, tool, action, cut } => {
                self.current = Some(id.clone());
                self.calls.insert(id.clone(), start(&action.gist(), MAX_GIST));
                let head = match action {
                    Action::Edit { .. } => action.gist(),
                    _ => format!("Tool {tool}"),
                };
                (format!("{head}{}:", cut_note(*cut)), prompts::describe(action).1)
            }
            Item::Result { call, output, exit_code, failed, cut } => {
                let ending = match (exit_code, failed) {
                    (Some(code), _) => format!("exit code {code}"),
                    (None, true) => "failed".into(),
                    (None, false) => "done".into(),
                };
                let gist =
                    self.calls.remove(call).filter(|_| !goes_on).map(|it| format!(", of {it}")).unwrap_or_default();
                (format!("→ {ending}{gist}{}", cut_note(*cut)), output.clone())
            }
            Item::Subagent { id, name } => {
                self.subagents.insert(id.clone(), name.clone());
                (format!("A subagent has begun: {name}"), String::new())
            }
            Item::Usage(Usage { input, output }) => (format!("Tokens so far: {input} in, {output} out"), String::new()),
            Item::Notice { text } => ("Note:".into(), text.clone()),
            Item::Skipped { reason } => (format!("! Skipped: {reason}"), String::new()),
            Item::Unknown => ("! Something that this version cannot show".into(), String::new()),
        };
        (Some(head), body)
    }
}

fn message_state(state: &MessageState) -> String {
    match state {
        MessageState::Queued => "queued".into(),
        MessageState::Delivered => "delivered".into(),
        MessageState::Failed { reason } => format!("failed: {reason}"),
    }
}

fn cut_note(bytes: u64) -> String {
    if bytes == 0 { String::new() } else { format!(" ({bytes} bytes are left out)") }
}

fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.split_terminator('\n').map(|line| format!("{BAR}{}", visible(line)))
}

pub(crate) const BAR: &str = "  │ ";
const MAX_GIST: usize = 60;
