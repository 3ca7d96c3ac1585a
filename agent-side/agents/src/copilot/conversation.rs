//! Copilot's side of a follower. It reads the session's `events.jsonl`, which has each reply only once that is whole.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::conversation::Usage;
use wicket_pairing::steering::Steering;

use super::records::Records;
use super::waits::Waits;
use crate::follow::lines::Lines;
use crate::follow::typist::Typist;
use crate::follow::{Conversation, Feed};

pub(super) struct CopilotConversation {
    lines: Lines,
    records: Records,
    waits: Waits,
    by_hooks: Steering,
    typist: Option<Typist>,
    is_caught_up: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    offset: u64,
    usage: Usage,
}

impl CopilotConversation {
    pub(super) fn new(
        transcript: PathBuf,
        folder: &Path,
        by_hooks: Steering,
        typist: Option<Typist>,
        cursor: Option<&str>,
    ) -> Self {
        let Cursor { offset, usage } = cursor.and_then(|cursor| serde_json::from_str(cursor).ok()).unwrap_or_default();
        let (records, waits) = (Records::new(folder, usage), Waits::new(SystemTime::now().into()));
        Self { lines: Lines::new(transcript, offset), records, waits, by_hooks, typist, is_caught_up: false }
    }
}

impl Conversation for CopilotConversation {
    fn poll(&mut self, feed: &mut Feed) -> bool {
        let (began_at, now) = (self.lines.offset(), Instant::now());
        let is_up_to_date = self.lines.read(feed, |record, feed| {
            self.waits.note(&record, now);
            self.records.add(&record, feed);
            feed.set_origin(None, None);
        });
        let cursor = Cursor { offset: self.lines.offset(), usage: self.records.usage() };
        if cursor.offset != began_at
            && let Ok(cursor) = serde_json::to_string(&cursor)
        {
            feed.set_cursor(cursor);
        }
        if is_up_to_date && let Some(event) = self.waits.news(feed.status(), now) {
            feed.report(event);
        }
        self.is_caught_up = is_up_to_date;
        if is_up_to_date && let Some(typist) = &mut self.typist {
            typist.poll(feed);
        }
        true
    }

    fn steering(&self) -> Steering {
        self.typist.as_ref().map_or(self.by_hooks, |typist| typist.steering(self.by_hooks))
    }

    /// Hooks take the messages that are not typed.
    fn is_ready(&mut self, feed: &Feed) -> bool {
        self.is_caught_up && self.typist.as_mut().is_some_and(|typist| typist.is_ready(feed))
    }

    fn deliver(&mut self, message: Message, feed: &mut Feed) {
        match &mut self.typist {
            Some(typist) => typist.deliver(&message, feed),
            None => feed.settle(message.id, Delivery::Returned),
        }
    }
}
