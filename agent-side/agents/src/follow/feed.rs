//! What an agent's side of a follower writes to. It masks and cuts each entry, and keeps it until the daemon has stored it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use wicket_api::Home;
use wicket_api::ask::{RunEvent, Source};
use wicket_api::follow::{Batch, Cursor, Delivery, LogEvent, MAX_BATCH, RunStatus};
use wicket_pairing::conversation::Item;
use wicket_pairing::steering::MessageId;
use wicket_pairing::time::Timestamp;

use super::latest::Latest;
use super::link::Link;
use super::masking::{self, Texts};

/// A run's log, from its follower's side.
pub struct Feed {
    link: Link,
    status: RunStatus,
    /// Oldest first. A batch that has been sent is closed, since the daemon may have stored it.
    batches: VecDeque<Pending>,
    count: u64,
    cursor: Cursor,
    texts: Texts,
    latest: Latest,
    /// Each with the number of the batch that it follows.
    settlements: Vec<(u64, MessageId, Delivery)>,
    subagent: Option<String>,
    at: Option<Timestamp>,
    /// The reason of the last entry, if that was a mark.
    last_mark: Option<String>,
    active_at: Instant,
}

struct Pending {
    batch: Batch,
    size: usize,
    is_closed: bool,
}

impl Feed {
    /// Says whose the following entries are, and when they happened. With `None`, they are of the main conversation, and
    /// happen now.
    pub(crate) fn set_origin(&mut self, subagent: Option<&str>, at: Option<Timestamp>) {
        (self.subagent, self.at) = (subagent.map(masking::id), at);
    }

    /// Adds an entry. Its texts may be of any length, and may hold secrets.
    ///
    /// [`Item::Words`] with `replaces` gives the whole text with that id. Of that, only what the log lacks is sent.
    /// Without `replaces` it gives the next piece, whose last word is held back until more follows.
    pub(crate) fn push(&mut self, item: Item) {
        if self.subagent.is_none() {
            self.latest.note(&item);
        }
        let item = match item {
            Item::Words { id, text, replaces } => self.texts.add(masking::id(&id), &text, replaces),
            item => Some(masking::prepare(item)),
        };
        if let Some(item) = item {
            self.enqueue(LogEvent { at: self.at, subagent: self.subagent.clone(), item });
        }
    }

    /// Sends the word that is held back of a text that came in pieces, and is now complete.
    pub(crate) fn end_words(&mut self, id: &str) {
        if let Some(item) = self.texts.end(masking::id(id)) {
            self.enqueue(LogEvent { at: self.at, subagent: self.subagent.clone(), item });
        }
    }

    /// Marks the place of something that could not be read. One mark stands for several in a row with the same reason.
    pub(crate) fn skip(&mut self, reason: &str) {
        self.push(Item::Skipped { reason: reason.into() });
    }

    /// Says where a later follower should go on, once all that has been pushed is stored. Keep it under 8 KiB.
    pub(crate) fn set_cursor(&mut self, cursor: String) {
        if self.cursor.conversation.as_ref() != Some(&cursor) {
            self.cursor.conversation = Some(cursor);
            self.store_cursor();
        }
    }

    /// Whether more should be read now. What is pushed beyond twice this room is lost, and gets a mark.
    pub(crate) fn has_room(&self) -> bool {
        self.backlog() < ROOM
    }

    /// Says what became of a message. In the conversation, it takes its place after what has been pushed so far.
    pub(crate) fn settle(&mut self, message: MessageId, delivery: Delivery) {
        if let Some(last) = self.batches.back_mut() {
            last.is_closed = true;
        }
        self.settlements.push((self.count, message, delivery));
    }

    /// Reports an event as a hook would.
    pub(crate) fn report(&self, event: RunEvent) {
        self.link.report(event);
    }

    /// How the daemon sees the run.
    pub(crate) fn status(&self) -> RunStatus {
        self.status
    }

    pub(crate) fn home(&self) -> &Home {
        self.link.home()
    }

    pub(crate) fn source(&self) -> &Source {
        self.link.source()
    }

    pub(super) fn new(link: Link, cursor: Cursor) -> Self {
        Self {
            link,
            status: RunStatus::default(),
            batches: VecDeque::new(),
            count: 0,
            cursor,
            texts: Texts::default(),
            latest: Latest::default(),
            settlements: Vec::new(),
            subagent: None,
            at: None,
            last_mark: None,
            active_at: Instant::now(),
        }
    }

    /// Sends what the daemon lacks. Returns whether it has stored anything.
    pub(super) fn flush(&mut self) -> bool {
        let mut has_stored = false;
        loop {
            let (link, next) = (&mut self.link, self.batches.front_mut());
            let is_due = |after: u64| next.as_ref().is_none_or(|next| after < next.batch.number);
            self.settlements.retain(|(after, id, delivery)| !(is_due(*after) && link.settle(*id, delivery.clone())));
            let Some(next) = next.filter(|_| link.is_attached()) else { return has_stored };
            next.is_closed = true;
            if link.append(&next.batch) {
                self.batches.pop_front();
                has_stored = true;
            }
        }
    }

    pub(super) fn set_baseline(&mut self, baseline: Option<String>) {
        if self.cursor.baseline != baseline {
            self.cursor.baseline = baseline;
            self.store_cursor();
        }
    }

    pub(super) fn set_status(&mut self, status: RunStatus) {
        self.status = status;
    }

    pub(super) fn note_activity(&mut self) {
        self.active_at = Instant::now();
    }

    /// Whether the agent may say something at any moment. A subagent can do so between turns.
    pub(super) fn is_lively(&self) -> bool {
        (self.status.is_in_turn && !self.status.is_waiting) || self.active_at.elapsed() < LIVELY_TIME
    }

    pub(super) fn latest(&self) -> &Latest {
        &self.latest
    }

    pub(super) fn cursor(&self) -> Option<&str> {
        self.cursor.conversation.as_deref()
    }

    pub(super) fn link(&self) -> &Link {
        &self.link
    }

    pub(super) fn link_mut(&mut self) -> &mut Link {
        &mut self.link
    }

    /// The events that the daemon has not stored.
    #[cfg(any(test, fuzzing))]
    pub(crate) fn take_pending(&mut self) -> Vec<LogEvent> {
        self.batches.drain(..).flat_map(|pending| pending.batch.events).collect()
    }

    /// A feed that no daemon reads.
    #[cfg(any(test, fuzzing))]
    pub(crate) fn detached() -> Self {
        let home = Home::locate(Some(std::path::Path::new("/nonexistent"))).expect("the path is short");
        Self::new(Link::new(home, Source::default()), Cursor::default())
    }

    fn enqueue(&mut self, mut event: LogEvent) {
        self.note_activity();
        if self.backlog() >= 2 * ROOM {
            event = LogEvent { at: None, subagent: None, item: Item::Skipped { reason: OVERFLOWED.into() } };
        }
        let mark = if let Item::Skipped { reason } = &event.item { Some(reason.clone()) } else { None };
        if std::mem::replace(&mut self.last_mark, mark).is_some_and(|last| Some(last) == self.last_mark) {
            return;
        }
        let size = serde_json::to_vec(&event).map_or(0, |json| json.len()) + ",".len();
        let pending = self.open_batch(size);
        pending.batch.events.push(event);
        pending.size += size;
    }

    fn store_cursor(&mut self) {
        let cursor = self.cursor.clone();
        self.open_batch(0).batch.cursor = cursor;
    }

    /// The batch to which `size` more bytes can be added.
    fn open_batch(&mut self, size: usize) -> &mut Pending {
        if self.batches.back().is_none_or(|last| last.is_closed || (last.size > 0 && last.size + size > BATCH_SIZE)) {
            self.count += 1;
            let batch = Batch { number: self.count, events: Vec::new(), cursor: self.cursor.clone() };
            self.batches.push_back(Pending { batch, size: 0, is_closed: false });
        }
        let last = self.batches.len() - 1;
        &mut self.batches[last]
    }

    fn backlog(&self) -> usize {
        self.batches.iter().map(|pending| pending.size).sum()
    }
}

const OVERFLOWED: &str = "Part of the conversation was lost while the daemon was away.";
/// The daemon's one thread stores a batch in one step, and a prompt should not wait for that.
const BATCH_SIZE: usize = MAX_BATCH / 8;
/// Bytes that wait for the daemon.
const ROOM: usize = 2 * 1024 * 1024;
const LIVELY_TIME: Duration = Duration::from_secs(3);
