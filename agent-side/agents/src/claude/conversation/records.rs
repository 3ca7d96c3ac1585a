//! Turns the lines of a transcript into a log's entries. The format is private to Claude Code.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

use super::calls::{self, text_of};
use super::streams::Streams;
use crate::claude::messages::Inputs;
use crate::claude::requests::{self, Said};
use crate::follow::Feed;

/// What all the transcripts of a run share.
#[derive(Default)]
pub(super) struct Reader {
    pub(super) usage: Usage,
    pub(super) streams: Streams,
    pub(super) inputs: Inputs,
    /// The kinds of line that have had their mark.
    unknown_kinds: BTreeSet<String>,
    /// The call that was last made in shell mode.
    shell_call: Option<String>,
}

/// The model's last message in one transcript. Each of its blocks is a line that repeats its tokens.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Counted(String, u64, u64);

/// One line, and where its entries go.
pub(super) struct Line<'a> {
    pub(super) record: &'a Value,
    pub(super) subagent: Option<&'a str>,
    pub(super) counted: &'a mut Counted,
    pub(super) feed: &'a mut Feed,
}

impl Reader {
    pub(super) fn read(&mut self, mut line: Line<'_>) {
        let record = line.record;
        let at = record["timestamp"].as_str().and_then(|at| at.parse::<jiff::Timestamp>().ok());
        line.feed.set_origin(line.subagent, at.and_then(|at| at.as_millisecond().try_into().ok()).map(Timestamp));
        if let Some(mode) = record["permissionMode"].as_str().filter(|_| line.subagent.is_none()) {
            self.inputs.note_mode(mode);
        }
        let content = &record["message"]["content"];
        match record["type"].as_str() {
            Some("user" | "assistant") if !content.is_string() && !content.is_array() => self.mark("empty", line.feed),
            Some("user") => self.read_user(&mut line),
            Some("assistant") => self.read_assistant(&mut line),
            Some("system") => self.read_system(&mut line),
            Some("attachment") if record["attachment"]["type"] == "queued_command" => {
                self.read_input(&record["attachment"], &record["attachment"]["prompt"], &mut line);
            }
            Some("queue-operation") if record["operation"] == "enqueue" => {
                self.inputs.note_text(&text_of(&record["content"]));
            }
            Some(kind) if is_bookkeeping(kind) => {}
            kind => self.mark(kind.unwrap_or("untyped"), line.feed),
        }
        line.feed.set_origin(None, None);
    }

    fn read_user(&mut self, line: &mut Line<'_>) {
        let (record, content) = (line.record, &line.record["message"]["content"]);
        let mut has_result = false;
        for block in content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result") {
            let Some(call) = block["tool_use_id"].as_str() else { continue };
            if let Some(edit) = calls::finished_edit(call, &record["toolUseResult"]) {
                line.feed.push(edit);
            }
            line.feed.push(calls::result(call, block, &record["toolUseResult"]));
            has_result = true;
        }
        if line.subagent.is_none() {
            self.streams.note_question();
        }
        if !has_result && record["isCompactSummary"] != true {
            self.read_input(record, content, line);
        }
    }

    /// Reads what began a turn, or what was added in the middle of one.
    fn read_input(&mut self, input: &Value, content: &Value, line: &mut Line<'_>) {
        let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
        let said = content.as_str().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), String::from);
        let said = if said.is_empty() { text_of(content) } else { said };
        let origin = input["origin"]["kind"].as_str();
        // What was queued has been noted then.
        if line.subagent.is_none() && input["type"] == "user" && input["promptSource"] != "queued" {
            self.inputs.note_text(&said);
        }
        let is_persons = input["isMeta"] != true && origin.is_none_or(|origin| origin == "human");
        let item = match requests::classify(&said, origin == Some("human")) {
            // The host has logged it.
            Said::Message(_) => return,
            Said::TaskNews(summary) => notice(summary),
            _ if origin == Some("peer") => notice("Another session sent it a message."),
            _ if !is_persons => return,
            Said::Context => return,
            Said::Request(text) => Item::Request { text },
            Said::LocalCommand(command) => notice(&format!("{command} was run at the computer.")),
            Said::Interruption => {
                self.end_streams(line);
                notice("The turn was interrupted.")
            }
            Said::Shell(command) => {
                let id = self.shell_call.insert(line.id()).clone();
                Item::Call {
                    id,
                    tool: "Shell mode".into(),
                    action: Action::Command { command: command.into() },
                    cut: 0,
                }
            }
            Said::ShellOutput(output) => {
                let Some(call) = self.shell_call.take() else { return };
                Item::Result { call, output, exit_code: None, failed: false, cut: 0 }
            }
        };
        line.feed.push(item);
    }

    fn read_assistant(&mut self, line: &mut Line<'_>) {
        let message = &line.record["message"];
        if line.record["isApiErrorMessage"] == true {
            self.end_streams(line);
            return line.feed.push(notice(&text_of(&message["content"])));
        }
        // Claude Code fills gaps in the conversation with words that no model said.
        if message["model"] == "<synthetic>" {
            return;
        }
        let content = &message["content"];
        for (index, block) in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter().enumerate()
        {
            if let Some(text) = block["text"].as_str().or(block.as_str()).filter(|text| !text.trim().is_empty()) {
                let streamed = if line.subagent.is_none() { self.streams.complete(text) } else { None };
                let id = streamed.unwrap_or_else(|| format!("{}.{index}", line.id()));
                line.feed.push(Item::Words { id, text: text.into(), replaces: true });
            } else if block["type"] == "tool_use" {
                match calls::call(block) {
                    Some(call) => line.feed.push(call),
                    None => self.mark("tool_use", line.feed),
                }
            }
        }
        // Thinking is written before the words that follow it have begun.
        if line.subagent.is_none() && content[0]["type"] != "thinking" {
            self.streams.note_answer();
        }
        self.count(message, line.counted);
    }

    fn read_system(&mut self, line: &mut Line<'_>) {
        let record = line.record;
        let content = record["content"].as_str().unwrap_or_default();
        let text = match record["subtype"].as_str().unwrap_or_default() {
            "compact_boundary" => "The conversation was compacted.".into(),
            "api_error" if record["retryAttempt"].as_u64().is_none_or(|attempt| attempt <= 1) => {
                match record["error"]["status"].as_u64() {
                    Some(429) => "It has hit a rate limit, and tries again.".into(),
                    Some(status) => format!("A request to the model failed with status {status}. It tries again."),
                    None => "A request to the model failed. It tries again.".into(),
                }
            }
            "local_command" => match requests::classify(content, false) {
                Said::LocalCommand(command) => format!("{command} was run at the computer."),
                _ => return,
            },
            _ if !content.is_empty() && (record["level"] == "warning" || record["level"] == "error") => content.into(),
            _ => return,
        };
        line.feed.push(Item::Notice { text });
    }

    fn count(&mut self, message: &Value, counted: &mut Counted) {
        let tokens = |kind: &str| message["usage"][kind].as_u64().unwrap_or(0);
        let input = INPUT_TOKENS.into_iter().map(tokens).fold(0, u64::saturating_add);
        let id = message["id"].as_str().unwrap_or_default();
        // The end tells messages apart, and keeps the cursor short.
        let id = &id[id.ceil_char_boundary(id.len().saturating_sub(ID_END))..];
        if id.is_empty() || counted.0 != id {
            *counted = Counted(id.into(), 0, 0);
        }
        self.usage.input = self.usage.input.saturating_add(input.saturating_sub(counted.1));
        self.usage.output = self.usage.output.saturating_add(tokens("output_tokens").saturating_sub(counted.2));
        (counted.1, counted.2) = (counted.1.max(input), counted.2.max(tokens("output_tokens")));
    }

    fn end_streams(&mut self, line: &mut Line<'_>) {
        if line.subagent.is_none() {
            self.streams.abandon(line.feed);
        }
    }

    /// A later release may write such a line at every step, so each kind is marked once.
    fn mark(&mut self, kind: &str, feed: &mut Feed) {
        let kind = text::start(kind, text::MAX_NAME);
        if self.unknown_kinds.len() < MAX_UNKNOWN_KINDS && self.unknown_kinds.insert(kind.clone()) {
            feed.skip(&format!("The transcript has lines of a kind that wicket cannot read ({kind})."));
        }
    }
}

impl Line<'_> {
    fn id(&self) -> String {
        self.record["uuid"].as_str().map_or_else(|| format!("{:x}", rand::random::<u64>()), String::from)
    }
}

fn notice(text: &str) -> Item {
    Item::Notice { text: text.into() }
}

fn is_bookkeeping(kind: &str) -> bool {
    BOOKKEEPING.contains(&kind) || BOOKKEEPING_FAMILIES.iter().any(|family| kind.starts_with(family))
}

const INPUT_TOKENS: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
/// Lines that are no part of the conversation.
const BOOKKEEPING: &[&str] = &[
    "ai-title",
    "atis-latch",
    "attachment",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "continued-in",
    "cost-state",
    "custom-title",
    "declined-call",
    "ended-by-model",
    "fork-context-ref",
    "frame-link",
    "history-suppression",
    "isolation-latch",
    "last-prompt",
    "mode",
    "observer-ref",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "summary",
    "tag",
    "tools-used",
    "worktree-state",
];
const BOOKKEEPING_FAMILIES: [&str; 4] = ["agent-", "api-request", "artifact-", "file-history-"];
const MAX_UNKNOWN_KINDS: usize = 16;
const ID_END: usize = 12;
