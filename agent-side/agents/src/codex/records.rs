//! Turns the records of a rollout, Codex's transcript of one thread, into entries of the log.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_api::run_files::file_name;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::{Action, FileChange};

use super::request::script;
use crate::call::{self, ToolAction, patch};
use crate::follow::Feed;
use crate::json::text;

/// What a record tells besides its entries.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    /// The id that a client gave to its message.
    ClientId(String),
    /// The text with this id is complete.
    Text(String),
    Subagent {
        id: String,
        name: String,
    },
    /// The thread's own total.
    Usage(Usage),
}

/// The latest calls in the log, newest first. A call has a record as the model wrote it, another as Codex ran it, or both.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls(VecDeque<(String, CallState)>);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum CallState {
    Command,
    Other,
    Ended,
}

/// Adds a record's entries to the feed.
pub(super) fn read(record: &Value, calls: &mut Calls, feed: &mut Feed) -> Option<Finding> {
    let mut reader = Reader { calls, feed, finding: None };
    let payload = &record["payload"];
    let is_read = match record["type"].as_str() {
        Some("event_msg") => reader.event(payload, record),
        Some("response_item") => reader.response_item(payload),
        Some("compacted") => reader.notice("Codex has compacted the conversation."),
        Some("session_meta") if payload["history_base"].is_object() => {
            reader.notice(if payload["history_base"]["thread_id"] == payload["id"] { ROLLED_BACK } else { FORKED })
        }
        kind => is_among(kind, &SILENT_RECORDS),
    };
    if is_read.is_none() {
        let kind = [&payload["item"]["type"], &payload["type"], &record["type"]].into_iter().find_map(Value::as_str);
        reader.feed.skip(&format!("A line of the transcript was not understood: {}.", kind.unwrap_or("no type")));
    }
    reader.finding
}

/// Each method returns `None` for what it does not understand.
struct Reader<'a> {
    calls: &'a mut Calls,
    feed: &'a mut Feed,
    finding: Option<Finding>,
}

impl Reader<'_> {
    fn event(&mut self, event: &Value, record: &Value) -> Option<()> {
        match event["type"].as_str()? {
            "item_completed" => self.item(&event["item"]),
            // A thread that an earlier Codex began has these two in place of items.
            "user_message" => self.request(text(&event["message"])?, event),
            "agent_message" => self.words(format!("text-{}", record["timestamp"].as_str()?), text(&event["message"])?),
            "token_count" => {
                let total = &event["info"]["total_token_usage"];
                let usage = total["input_tokens"].as_u64().zip(total["output_tokens"].as_u64());
                self.finding = usage.map(|(input, output)| Finding::Usage(Usage { input, output }));
                Some(())
            }
            "task_complete" => match event["error"]["message"].as_str() {
                Some(error) => self.notice(&crate::transcript::failure_message(error)),
                None => Some(()),
            },
            "turn_aborted" => self.notice("The turn was interrupted."),
            "thread_rolled_back" => self.notice(ROLLED_BACK),
            kind => is_among(Some(kind), &SILENT_EVENTS),
        }
    }

    fn item(&mut self, item: &Value) -> Option<()> {
        let id = text(&item["id"])?;
        match item["type"].as_str()? {
            "UserMessage" => {
                let parts: Vec<_> = item["content"].as_array()?.iter().map(part_text).collect();
                self.request(parts.join("\n"), item)
            }
            "AgentMessage" => self.words(id, item["content"].as_array()?.iter().map(part_text).collect()),
            "Plan" => self.words(id, text(&item["text"])?),
            "CommandExecution" => {
                let words: Vec<_> = item["command"].as_array()?.iter().map(text).collect::<Option<_>>()?;
                if !self.calls.knows(&id) {
                    self.call(&id, "exec_command", Action::Command { command: script(&words)? });
                }
                let exit_code = item["exit_code"].as_i64().and_then(|code| code.try_into().ok());
                self.item_result(id, item, &["aggregated_output"], exit_code)
            }
            "FileChange" => {
                let files = item["changes"].as_object()?.iter().map(|(path, change)| file_change(path, change));
                self.call(&id, "apply_patch", Action::Patch { files: files.collect::<Option<_>>()? });
                self.item_result(id, item, &["stdout", "stderr"], None)
            }
            // The model's own record is missing for the calls that a script makes.
            "McpToolCall" if !self.calls.knows(&id) => {
                let name = format!("mcp__{}__{}", item["server"].as_str()?, item["tool"].as_str()?);
                self.call(&id, &name, action(&name, &item["arguments"]));
                let output = text(&item["error"]["message"]).unwrap_or_else(|| output_text(&item["result"]["content"]));
                self.result(id, output, None, item["status"] != "completed")
            }
            "WebSearch" if !self.calls.knows(&id) => {
                self.call(&id, "web_search", Action::Tool { name: "web_search".into(), input: text(&item["query"])? });
                self.result(id, String::new(), None, false)
            }
            "CollabAgentToolCall" if item["tool"] == "spawn_agent" => {
                let agent = &item["receiver_agents"][0];
                self.subagent(&agent["thread_id"], agent["agent_nickname"].as_str().or(item["prompt"].as_str()))
            }
            "SubAgentActivity" if item["kind"] == "started" => {
                self.subagent(&item["agent_thread_id"], item["agent_path"].as_str())
            }
            kind => is_among(Some(kind), &SILENT_ITEMS),
        }
    }

    fn response_item(&mut self, item: &Value) -> Option<()> {
        match item["type"].as_str()? {
            "function_call" | "custom_tool_call" => {
                let (id, name) = (item["call_id"].as_str()?, item["name"].as_str()?);
                let input = match item["arguments"].as_str() {
                    Some(arguments) => serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into()),
                    None => item["input"].clone(),
                };
                let server = item["namespace"].as_str().filter(|namespace| namespace.starts_with("mcp__"));
                let name = server.map_or(name.into(), |server| format!("{}__{name}", server.trim_end_matches('_')));
                self.call(id, &name, action(&name, &input));
                Some(())
            }
            "function_call_output" | "custom_tool_call_output" => {
                let (id, output) = (text(&item["call_id"])?, output_text(&item["output"]));
                let (header, printed) = split_header(&output);
                // Its item follows when it exits, with all that it has printed.
                if header.contains("\nProcess running with session ID") && self.calls.is_command(&id) {
                    return Some(());
                }
                let code = |line: &str| EXIT_LABELS.iter().find_map(|label| line.strip_prefix(label)?.parse().ok());
                let exit_code: Option<i32> = header.lines().find_map(code);
                let is_refused = header.is_empty() && is_refusal(&output);
                self.result(id, printed.into(), exit_code, is_refused || exit_code.is_some_and(|code| code != 0))
            }
            kind => is_among(Some(kind), &SILENT_RESPONSE_ITEMS),
        }
    }

    fn request(&mut self, text: String, fields: &Value) -> Option<()> {
        self.feed.push(Item::Request { text });
        self.finding = fields["client_id"].as_str().map(|id| Finding::ClientId(id.into()));
        Some(())
    }

    fn words(&mut self, id: String, text: String) -> Option<()> {
        self.feed.push(Item::Words { id: id.clone(), text, replaces: true });
        self.finding = Some(Finding::Text(id));
        Some(())
    }

    fn notice(&mut self, text: &str) -> Option<()> {
        self.feed.push(Item::Notice { text: text.into() });
        Some(())
    }

    /// A subagent that could not be started has no id.
    fn subagent(&mut self, id: &Value, name: Option<&str>) -> Option<()> {
        self.finding = text(id).map(|id| Finding::Subagent { id, name: name.unwrap_or("A subagent").into() });
        Some(())
    }

    fn call(&mut self, id: &str, tool: &str, action: Action) {
        self.calls.begin(id, matches!(action, Action::Command { .. }));
        self.feed.push(Item::Call { id: id.into(), tool: tool.into(), action, cut: 0 });
    }

    fn item_result(&mut self, id: String, item: &Value, outputs: &[&str], exit_code: Option<i32>) -> Option<()> {
        let mut output: String = outputs.iter().filter_map(|field| item[field].as_str()).collect();
        if output.is_empty() && item["status"] == "declined" {
            output = "It was not allowed to run.".into();
        }
        self.result(id, output, exit_code, item["status"] != "completed")
    }

    fn result(&mut self, call: String, output: String, exit_code: Option<i32>, failed: bool) -> Option<()> {
        if self.calls.end(&call) {
            self.feed.push(Item::Result { call, output, exit_code, failed, cut: 0 });
        }
        Some(())
    }
}

impl Calls {
    fn knows(&self, id: &str) -> bool {
        self.state(id).is_some()
    }

    fn is_command(&self, id: &str) -> bool {
        self.state(id) == Some(CallState::Command)
    }

    fn begin(&mut self, id: &str, is_command: bool) {
        self.set(id, if is_command { CallState::Command } else { CallState::Other });
    }

    /// Returns false if the call has its result already.
    fn end(&mut self, id: &str) -> bool {
        let is_news = self.state(id) != Some(CallState::Ended);
        self.set(id, CallState::Ended);
        is_news
    }

    fn state(&self, id: &str) -> Option<CallState> {
        let key = key(id);
        self.0.iter().find(|(known, _)| *known == key).map(|(_, state)| *state)
    }

    fn set(&mut self, id: &str, state: CallState) {
        let key = key(id);
        self.0.retain(|(known, _)| *known != key);
        self.0.push_front((key, state));
        self.0.truncate(MAX_CALLS);
    }
}

/// The calls are kept in the cursor, which has little room.
fn key(id: &str) -> String {
    file_name(id).chars().take(KEY_LENGTH).collect()
}

fn action(tool: &str, input: &Value) -> Action {
    let known = match tool {
        "exec_command" => text(&input["cmd"]).map(|command| Action::Command { command }),
        "shell_command" => text(&input["command"]).map(|command| Action::Command { command }),
        "apply_patch" => input.as_str().and_then(patch::parse).map(|files| Action::Patch { files }),
        "request_user_input" => match call::questions(input, "multiple") {
            Some(ToolAction::Questions(questions)) => Some(Action::Questions { questions }),
            _ => None,
        },
        _ => None,
    };
    known.unwrap_or_else(|| Action::Tool {
        name: tool.into(),
        input: text(input).unwrap_or_else(|| format!("{input:#}")),
    })
}

fn file_change(path: &str, change: &Value) -> Option<FileChange> {
    let marked = |mark: char| -> Option<String> {
        Some(change["content"].as_str()?.split_terminator('\n').map(|line| format!("{mark}{line}\n")).collect())
    };
    let (creates, deletes, diff) = match change["type"].as_str()? {
        "add" => (true, false, marked('+')?),
        "delete" => (false, true, marked('-')?),
        "update" => (false, false, text(&change["unified_diff"])?),
        _ => return None,
    };
    Some(FileChange { path: path.into(), creates, deletes, moves_to: text(&change["move_path"]), diff })
}

/// A part that is no text is shown by its kind, such as `[image]`.
fn part_text(part: &Value) -> String {
    let kind = || part["type"].as_str().and_then(|kind| kind.rsplit('_').next()).unwrap_or("attachment");
    text(&part["text"]).unwrap_or_else(|| format!("[{}]", kind()))
}

fn output_text(output: &Value) -> String {
    match output.as_array() {
        Some(parts) => parts.iter().map(part_text).collect::<Vec<_>>().join("\n"),
        None => text(output).unwrap_or_default(),
    }
}

/// Codex tells the model of a command's exit code and duration in lines above its output.
fn split_header(output: &str) -> (&str, &str) {
    let has_header = HEADER_STARTS.iter().any(|start| output.starts_with(start));
    output.split_once("\nOutput:\n").filter(|_| has_header).unwrap_or(("", output))
}

/// The rollout does not say whether a call succeeded, so this goes by Codex's wording.
fn is_refusal(output: &str) -> bool {
    let first_line = output.lines().next().unwrap_or_default();
    output.ends_with("aborted by user") || REFUSALS.iter().any(|words| first_line.contains(words))
}

fn is_among(kind: Option<&str>, kinds: &[&str]) -> Option<()> {
    kinds.contains(&kind?).then_some(())
}

const ROLLED_BACK: &str = "The conversation was rolled back to an earlier turn.";
const FORKED: &str = "This conversation was forked from another, whose turns are not shown here.";
const HEADER_STARTS: [&str; 3] = ["Chunk ID: ", "Exit code: ", "Wall time: "];
const EXIT_LABELS: [&str; 2] = ["Process exited with code ", "Exit code: "];
const REFUSALS: [&str; 5] =
    ["blocked by PreToolUse hook", "exec_command failed", "patch rejected", "unsupported ", "verification failed"];
/// Far more calls than a run has in flight. With keys this long, they take 2 KiB of the cursor.
const MAX_CALLS: usize = 64;
const KEY_LENGTH: usize = 16;

// These are bookkeeping, the model's reasoning, or repeat what another record says.
const SILENT_RECORDS: [&str; 8] = [
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "retained_context",
    "security_risk_score",
    "session_meta",
    "token_usage_record",
    "turn_context",
    "world_state",
];
const SILENT_EVENTS: [&str; 15] = [
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "context_compacted",
    "entered_review_mode",
    "exec_command_end",
    "exited_review_mode",
    "image_generation_end",
    "mcp_tool_call_end",
    "patch_apply_end",
    "sub_agent_activity",
    "task_started",
    "thread_goal_updated",
    "thread_name_updated",
    "thread_settings_applied",
    "web_search_end",
];
const SILENT_ITEMS: [&str; 14] = [
    "CollabAgentToolCall",
    "ContextCompaction",
    "DynamicToolCall",
    "EnteredReviewMode",
    "ExitedReviewMode",
    "Extension",
    "FunctionCallOutput",
    "HookPrompt",
    "ImageView",
    "McpToolCall",
    "Reasoning",
    "Sleep",
    "SubAgentActivity",
    "WebSearch",
];
const SILENT_RESPONSE_ITEMS: [&str; 9] = [
    "agent_message",
    "compaction",
    "context_compaction",
    "ghost_snapshot",
    "message",
    "reasoning",
    "tool_search_call",
    "tool_search_output",
    "web_search_call",
];
