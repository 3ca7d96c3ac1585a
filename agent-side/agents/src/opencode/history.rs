//! Reads what a session and its subagents did before the follower began, page by page from the end.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use serde_json::{Value, json};
use wicket_pairing::conversation::Item;

use super::entries::{self, Entry};

pub(super) struct History {
    /// The log has all that happened up to this time.
    logged_until: u64,
    /// A session, and where its page ends. The first is being read.
    pages: VecDeque<(String, Option<String>)>,
    children: HashSet<String>,
    entries: Vec<Entry>,
    size: usize,
    requests: usize,
    is_cut: bool,
}

impl History {
    pub(super) fn new(session: &str, logged_until: u64) -> Self {
        let pages = VecDeque::from([(session.to_owned(), None)]);
        Self { logged_until, pages, children: HashSet::new(), entries: Vec::new(), size: 0, requests: 0, is_cut: false }
    }

    /// The request for the next page, unless all has been read that will be.
    pub(super) fn next_request(&mut self) -> Option<Value> {
        let (session, before) = self.pages.front()?;
        if self.requests >= MAX_REQUESTS || self.size >= MAX_SIZE {
            self.is_cut = true;
            return None;
        }
        self.requests += 1;
        let query = before.as_ref().map_or(json!({ "limit": PAGE }), |it| json!({ "limit": PAGE, "before": it }));
        Some(json!({ "url": format!("/session/{session}/message"), "query": query }))
    }

    /// Takes the response to the last request. One without messages leaves a gap, which gets a mark.
    pub(super) fn take_page(&mut self, response: &Value, directory: &Path) {
        let Some((session, _)) = self.pages.pop_front() else { return };
        let Some(messages) = response["data"].as_array() else {
            self.is_cut = true;
            return;
        };
        for message in messages.iter().rev() {
            self.take_message(message, directory);
        }
        let is_news = |message: &Value| message["info"]["time"]["created"].as_u64() > Some(self.logged_until);
        if let Some(next) = response["next"].as_str().filter(|_| messages.first().is_some_and(is_news)) {
            self.pages.push_back((session, Some(next.into())));
        }
    }

    /// The entries in the order in which they happened, and whether some are missing.
    pub(super) fn finish(mut self) -> (Vec<Entry>, bool) {
        self.entries.reverse();
        self.entries.sort_by_key(|entry| entry.at);
        (self.entries, self.is_cut)
    }

    fn take_message(&mut self, message: &Value, directory: &Path) {
        let info = &message["info"];
        let created = info["time"]["created"].as_u64().unwrap_or_default();
        let mut entries = Vec::new();
        for part in message["parts"].as_array().into_iter().flatten() {
            if info["role"] == "user" {
                entries.extend(entries::of_user_part(part, created));
            } else {
                entries.extend(entries::of_assistant_part(part, directory, None));
            }
            let is_logged = part["state"]["time"]["end"].as_u64().is_some_and(|end| end <= self.logged_until);
            if let Some(child) = entries::child_of(part).filter(|child| !is_logged && is_id(child))
                && self.children.insert(child.into())
            {
                self.pages.push_back((child.into(), None));
            }
        }
        entries.extend(entries::of_message(info));
        for mut entry in entries.into_iter().rev() {
            if matches!(entry.item, Item::Skipped { .. }) {
                entry.at = created;
            }
            if entry.at > self.logged_until {
                self.size += serde_json::to_vec(&entry.item).map_or(0, |json| json.len());
                self.entries.push(entry);
            }
        }
    }
}

/// It goes into an address.
fn is_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Messages. opencode has one for each request to its model.
const PAGE: usize = 50;
/// What happens now waits for the past, and a hundred pages take a few seconds.
const MAX_REQUESTS: usize = 100;
/// Bytes of entries, which are all held until they can be sorted.
const MAX_SIZE: usize = 16 * 1024 * 1024;
