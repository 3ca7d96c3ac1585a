//! Writes a session's entries and live events to its feed, each of them once.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_api::ask::RunEvent;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

use super::entries::{self, Entry};
use crate::follow::Feed;

pub(super) struct Log {
    session: String,
    directory: PathBuf,
    cursor: Cursor,
    /// The keys of the latest entries. opencode reports a part at each change, and the history overlaps the events.
    written: Recent<()>,
    /// When each of the user's latest messages was sent. A part does not say whose it is.
    user_messages: Recent<u64>,
    /// Texts whose start was seen, so that their pieces make sense. The pieces of the model's reasoning look the same.
    open_texts: Recent<()>,
    /// What the files held that calls are about to replace.
    replaced: Recent<String>,
    /// An error comes as an event and again in its message, and a retry comes at each attempt.
    last_notice: Option<String>,
    /// The session that waits to try its model again, if that has been reported.
    blocked: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The time of the latest entry.
    at: u64,
    usage: Usage,
}

/// The latest values, by their ids.
struct Recent<T> {
    values: VecDeque<(String, T)>,
    limit: usize,
}

impl Log {
    pub(super) fn new(session: &str, directory: PathBuf, cursor: Option<&str>) -> Self {
        Self {
            session: session.into(),
            directory,
            cursor: cursor.and_then(|cursor| serde_json::from_str(cursor).ok()).unwrap_or_default(),
            written: Recent::new(MAX_KEYS),
            user_messages: Recent::new(MAX_OPEN),
            open_texts: Recent::new(MAX_OPEN),
            replaced: Recent::new(MAX_REPLACED),
            last_notice: None,
            blocked: None,
        }
    }

    pub(super) fn logged_until(&self) -> u64 {
        self.cursor.at
    }

    pub(super) fn write(&mut self, Entry { key, at, session, item }: Entry, feed: &mut Feed) {
        if !self.written.insert(&key, ()) {
            return;
        }
        self.set_origin(&session, Some(at).filter(|at| *at > 0), feed);
        match item {
            Item::Usage(more) => {
                let sum = &mut self.cursor.usage;
                (sum.input, sum.output) =
                    (sum.input.saturating_add(more.input), sum.output.saturating_add(more.output));
                feed.set_origin(None, Some(Timestamp(at)));
                feed.push(Item::Usage(*sum));
            }
            Item::Notice { text } => self.notice(text, feed),
            item => {
                self.last_notice = None;
                feed.push(item);
            }
        }
        self.cursor.at = self.cursor.at.max(at);
        feed.set_cursor(serde_json::to_string(&self.cursor).unwrap_or_default());
    }

    pub(super) fn take_event(&mut self, event: &Value, feed: &mut Feed) {
        let about = &event["properties"];
        let session = about["sessionID"].as_str().unwrap_or_default();
        let field = |name: &str| about[name].as_str().unwrap_or_default();
        self.set_origin(session, None, feed);
        match event["type"].as_str().unwrap_or_default() {
            "message.updated" => self.take_message(&about["info"], feed),
            "message.part.updated" => {
                self.unblock(session, feed);
                self.take_part(&about["part"], feed);
            }
            "message.part.delta" if about["field"] == "text" && self.open_texts.get(field("partID")).is_some() => {
                feed.push(Item::Words { id: field("partID").into(), text: field("delta").into(), replaces: false });
            }
            "message.removed" => self.notice("The last messages were undone at the computer.".into(), feed),
            "session.error" => {
                if let Some(text) = entries::error_text(&about["error"]) {
                    self.notice(text, feed);
                }
            }
            "session.status" if about["status"]["type"] == "retry" => self.take_retry(session, &about["status"], feed),
            "session.status" if about["status"]["type"] == "idle" => self.unblock(session, feed),
            "file.replacing" => _ = self.replaced.insert(field("callID"), field("text").into()),
            _ => {}
        }
    }

    fn take_message(&mut self, info: &Value, feed: &mut Feed) {
        if info["role"] == "user" {
            let created = info["time"]["created"].as_u64().unwrap_or_default();
            self.user_messages.insert(info["id"].as_str().unwrap_or_default(), created);
        }
        for entry in entries::of_message(info) {
            self.write(entry, feed);
        }
    }

    fn take_part(&mut self, part: &Value, feed: &mut Feed) {
        let field = |name: &str| part[name].as_str().unwrap_or_default();
        // opencode marks old outputs that the model is no longer given.
        let is_old = !part["state"]["time"]["compacted"].is_null();
        if is_old || self.written.get(&entries::key(part, "result")).is_some() {
            return;
        }
        let entries = match self.user_messages.get(field("messageID")) {
            Some(created) => Vec::from_iter(entries::of_user_part(part, *created)),
            None => {
                let begins_text = part["type"] == "text" && part["text"] == "";
                if begins_text && self.written.get(&entries::key(part, "words")).is_none() {
                    self.open_texts.insert(field("id"), ());
                }
                entries::of_assistant_part(
                    part,
                    &self.directory,
                    self.replaced.get(field("callID")).map(String::as_str),
                )
            }
        };
        for entry in entries {
            self.write(entry, feed);
        }
    }

    fn take_retry(&mut self, session: &str, retry: &Value, feed: &mut Feed) {
        let cause = text::start(retry["message"].as_str().unwrap_or_default(), MAX_CAUSE);
        let sentence = format!("opencode is waiting to try its model again: {cause}");
        self.notice(sentence.clone(), feed);
        let wait = Timestamp(retry["next"].as_u64().unwrap_or_default()).since(SystemTime::now().into());
        // One failure that is over in a moment is not worth a notification.
        if retry["attempt"].as_u64() > Some(1) || wait.as_secs() >= LONG_WAIT_SECONDS {
            self.blocked = Some(session.into());
            feed.report(RunEvent::Blocked(sentence));
        }
    }

    fn unblock(&mut self, session: &str, feed: &Feed) {
        if self.blocked.take_if(|blocked| blocked == session).is_some() {
            feed.report(RunEvent::Unblocked);
        }
    }

    fn notice(&mut self, text: String, feed: &mut Feed) {
        if self.last_notice.replace(text.clone()).as_ref() != Some(&text) {
            feed.push(Item::Notice { text });
        }
    }

    fn set_origin(&self, session: &str, at: Option<u64>, feed: &mut Feed) {
        feed.set_origin(Some(session).filter(|it| *it != self.session && !it.is_empty()), at.map(Timestamp));
    }
}

impl<T> Recent<T> {
    fn new(limit: usize) -> Self {
        Self { values: VecDeque::new(), limit }
    }

    fn get(&self, id: &str) -> Option<&T> {
        self.values.iter().rev().find(|(known, _)| known == id).map(|(_, value)| value)
    }

    /// Returns whether the id is new.
    fn insert(&mut self, id: &str, value: T) -> bool {
        let known = self.values.iter().rposition(|(known, _)| known == id).and_then(|at| self.values.remove(at));
        if self.values.len() >= self.limit {
            self.values.pop_front();
        }
        self.values.push_back((id.into(), value));
        known.is_none()
    }
}

/// Far more than happens while the history is read.
const MAX_KEYS: usize = 4096;
/// More than the subagents that work at once.
const MAX_OPEN: usize = 64;
/// The plugin sends no file over 1 MiB.
const MAX_REPLACED: usize = 8;
const MAX_CAUSE: usize = 1000;
const LONG_WAIT_SECONDS: u64 = 10;
