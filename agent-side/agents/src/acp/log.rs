//! Writes a session's events to its feed. Of a replayed past it writes only what the log lacks.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_api::follow::Delivery;
use wicket_api::run_files::fingerprint;
use wicket_pairing::conversation::{Item, MAX_ENTRY_TEXT, Usage};
use wicket_pairing::prompt::Action;

use super::call_log::CallLog;
use super::events::{Event, Queue};
use crate::follow::Feed;
use crate::transcript::failure_message;

pub(super) struct Log {
    cursor: Cursor,
    calls: CallLog,
    /// The id of the text that the agent is writing, and the agent's own id for its message.
    words: Option<(String, Value)>,
    /// A replayed request, of which more may follow.
    request: Option<Request>,
    replay: Option<Replay>,
    /// Replayed events that the log lacks.
    past: Queue,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The fingerprint of the last request. ACP numbers nothing, so only this shows where a replay has news.
    request: Option<String>,
    usage: Usage,
}

struct Request {
    text: String,
    message: Value,
}

#[derive(Default)]
struct Replay {
    events: Queue,
    /// When the last of it came, once the agent has said that the session is loaded.
    quiet_since: Option<Instant>,
}

impl Log {
    pub(super) fn new(cwd: PathBuf, cursor: Option<&str>) -> Self {
        let cursor = cursor.and_then(|cursor| serde_json::from_str(cursor).ok()).unwrap_or_default();
        Self { cursor, calls: CallLog::new(cwd), words: None, request: None, replay: None, past: Queue::default() }
    }

    /// Writes what is due, while the feed has room. `next` gives the proxy's events. Returns whether all are written.
    pub(super) fn write(&mut self, mut next: impl FnMut() -> Option<Event>, feed: &mut Feed) -> bool {
        let until = Instant::now() + WRITE_TIME;
        while feed.has_room() && Instant::now() < until {
            if let Some(event) = self.past.pop() {
                self.write_event(event, true, feed);
            } else if let Some(event) = next() {
                self.take(event, feed);
            } else if self.replay.as_ref().and_then(|it| it.quiet_since).is_some_and(|at| at.elapsed() >= REPLAY_PAUSE)
            {
                self.end_replay(feed);
            } else {
                return self.replay.is_none();
            }
        }
        false
    }

    fn take(&mut self, event: Event, feed: &mut Feed) {
        match (&mut self.replay, event) {
            (_, Event::Loading) => self.replay = Some(Replay::default()),
            (Some(replay), Event::Loaded) => replay.quiet_since = Some(Instant::now()),
            (Some(replay), event @ (Event::Update(_) | Event::Skipped(_))) => {
                let size = if let Event::Update(update) = &event { update.to_string().len() } else { 0 };
                replay.events.push(event, size);
                replay.quiet_since = replay.quiet_since.map(|_| Instant::now());
            }
            (Some(_), event @ Event::Prompt { .. }) => {
                self.end_replay(feed);
                self.past.push(event, 0);
            }
            (_, event) => self.write_event(event, false, feed),
        }
    }

    /// Keeps what comes after the turn of the log's last request. If that request cannot be found, keeping anything
    /// might show it twice.
    fn end_replay(&mut self, feed: &mut Feed) {
        self.end_words(feed);
        let Some(Replay { mut events, .. }) = self.replay.take() else { return };
        let (mut is_logged, mut first_new, mut earlier) = (false, None, None::<&Value>);
        for (index, event) in events.iter().enumerate() {
            let Event::Update(update) = event else { continue };
            let continues = |it: &Value| it["sessionUpdate"] == USER_CHUNK && it["messageId"] == update["messageId"];
            if update["sessionUpdate"] == USER_CHUNK {
                if self.cursor.request == Some(request_print(update["content"]["text"].as_str().unwrap_or_default())) {
                    (is_logged, first_new) = (true, None);
                } else if is_logged && !earlier.is_some_and(continues) {
                    first_new = first_new.or(Some(index));
                }
            }
            earlier = Some(update);
        }
        if let Some(first_new) = if self.cursor.request.is_none() { Some(0) } else { first_new } {
            (0..first_new).for_each(|_| drop(events.pop()));
            self.past = events;
            self.past.push(Event::Loaded, 0);
        }
    }

    fn write_event(&mut self, event: Event, is_replayed: bool, feed: &mut Feed) {
        if !matches!(&event, Event::Update(update) if update["sessionUpdate"] == USER_CHUNK) {
            self.end_request(feed);
        }
        match event {
            Event::Prompt { request, sent } => {
                if let Some(text) = request {
                    feed.push(Item::Request { text });
                }
                self.note_request(&sent, feed);
            }
            Event::Update(update) => self.write_update(&update, is_replayed, feed),
            Event::Terminal { id, result } => self.calls.take_terminal(&id, &result),
            Event::TurnEnded(response) => self.end_turn(&response, feed),
            Event::Settled(message, text, delivery) => {
                // The host takes this request for the agent's own record of the message, and so for its arrival.
                if delivery == Delivery::Delivered {
                    feed.push(Item::Request { text });
                }
                feed.settle(message, delivery);
            }
            Event::Skipped(reason) => feed.skip(reason),
            // A replay has no end of turn to complete its last text.
            Event::Loaded if is_replayed => self.end_words(feed),
            Event::Loading | Event::Loaded => {}
        }
    }

    fn write_update(&mut self, update: &Value, is_replayed: bool, feed: &mut Feed) {
        match update["sessionUpdate"].as_str() {
            Some(USER_CHUNK) if is_replayed => self.add_to_request(update, feed),
            // Some agents repeat a prompt that the log has from the editor.
            Some(USER_CHUNK) => {}
            Some("agent_message_chunk") => {
                if self.words.as_ref().is_some_and(|(_, message)| *message != update["messageId"]) {
                    self.end_words(feed);
                }
                let (id, _) = self.words.get_or_insert_with(|| (new_id(), update["messageId"].clone()));
                feed.push(Item::Words { id: id.clone(), text: block_text(&update["content"]), replaces: false });
            }
            Some("tool_call") => {
                self.end_words(feed);
                self.calls.take_update(update, feed);
            }
            Some("tool_call_update") => self.calls.take_update(update, feed),
            Some("plan") => {
                self.end_words(feed);
                let (id, action) = (new_id(), Action::Plan { plan: checklist(&update["entries"]) });
                feed.push(Item::Call { id: id.clone(), tool: "plan".into(), action, cut: 0 });
                feed.push(Item::Result { call: id, output: String::new(), exit_code: None, failed: false, cut: 0 });
            }
            Some(kind) if SILENT_UPDATES.contains(&kind) || kind.starts_with('_') => {}
            _ => feed.skip("The agent has sent an update that this version cannot read."),
        }
    }

    fn add_to_request(&mut self, chunk: &Value, feed: &mut Feed) {
        self.end_words(feed);
        if self.request.as_ref().is_some_and(|request| request.message != chunk["messageId"]) {
            self.end_request(feed);
        }
        let text = block_text(&chunk["content"]);
        match &mut self.request {
            Some(request) if request.text.len() <= 2 * MAX_ENTRY_TEXT => request.text += &format!("\n{text}"),
            Some(_) => {}
            None => {
                self.request = Some(Request { text, message: chunk["messageId"].clone() });
                self.note_request(chunk["content"]["text"].as_str().unwrap_or_default(), feed);
            }
        }
    }

    fn end_request(&mut self, feed: &mut Feed) {
        if let Some(Request { text, .. }) = self.request.take() {
            feed.push(Item::Request { text });
        }
    }

    fn note_request(&mut self, text: &str, feed: &mut Feed) {
        self.cursor.request = Some(request_print(text));
        self.store_cursor(feed);
    }

    fn end_words(&mut self, feed: &mut Feed) {
        if let Some((id, _)) = self.words.take() {
            feed.end_words(&id);
        }
    }

    fn end_turn(&mut self, response: &Value, feed: &mut Feed) {
        self.end_words(feed);
        let result = &response["result"];
        let sum = |fields: &[&str]| {
            fields.iter().filter_map(|field| result["usage"][field].as_u64()).fold(0, u64::saturating_add)
        };
        if result["usage"].is_object() {
            let usage = &mut self.cursor.usage;
            usage.input = usage.input.saturating_add(sum(&["inputTokens", "cachedReadTokens", "cachedWriteTokens"]));
            usage.output = usage.output.saturating_add(sum(&["outputTokens", "thoughtTokens"]));
            feed.push(Item::Usage(*usage));
            self.store_cursor(feed);
        }
        if result["stopReason"] == "cancelled" {
            feed.push(Item::Notice { text: "The turn was interrupted.".into() });
        } else if let Some(text) = failure(response) {
            feed.push(Item::Notice { text });
        }
    }

    fn store_cursor(&self, feed: &mut Feed) {
        feed.set_cursor(serde_json::to_string(&self.cursor).unwrap_or_default());
    }
}

/// What went wrong, if that is what the response to a prompt says.
pub(super) fn failure(response: &Value) -> Option<String> {
    match response["result"]["stopReason"].as_str() {
        Some("end_turn" | "cancelled") => None,
        reason => Some(failure_message(reason.or(response["error"]["message"].as_str()).unwrap_or_default())),
    }
}

/// A block of content as text, or a mark for it.
pub(super) fn block_text(block: &Value) -> String {
    if let Some(text) = block["text"].as_str() {
        return text.into();
    }
    let names = [&block["name"], &block["resource"]["uri"], &block["type"]];
    format!("[{}]", names.into_iter().find_map(Value::as_str).unwrap_or("unknown"))
}

/// An agent may change the white space of a request, or add to its end.
fn request_print(text: &str) -> String {
    fingerprint(&text.chars().filter(|it| !it.is_whitespace()).take(PRINTED_CHARACTERS).collect::<String>())
}

fn checklist(entries: &Value) -> String {
    let line = |entry: &Value| {
        let (mark, note) = match entry["status"].as_str() {
            Some("completed") => ('x', ""),
            Some("in_progress") => (' ', " (in progress)"),
            _ => (' ', ""),
        };
        format!("- [{mark}] {}{note}", entry["content"].as_str().unwrap_or_default())
    };
    entries.as_array().into_iter().flatten().map(line).collect::<Vec<_>>().join("\n")
}

/// It must differ from those of the run's earlier followers too.
fn new_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

const USER_CHUNK: &str = "user_message_chunk";
/// The model's reasoning, and the state of the editor's controls. `usage_update` tells only how full the context is.
const SILENT_UPDATES: [&str; 6] = [
    "agent_thought_chunk",
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "session_info_update",
    "usage_update",
];
/// An agent should replay a session before it responds. In case it goes on afterwards, the replay ends at a pause.
const REPLAY_PAUSE: Duration = Duration::from_millis(500);
/// A flood of events must not keep the first of them from the daemon.
const WRITE_TIME: Duration = Duration::from_millis(50);
const PRINTED_CHARACTERS: usize = 200;
