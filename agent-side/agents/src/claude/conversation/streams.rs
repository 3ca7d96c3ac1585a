//! The words that the `MessageDisplay` hook passes on while the model writes them.
//!
//! The hooks run in the background, so pieces come in any order, and before or after the transcript has the whole text.
//! The two share no id, and are matched by their words.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_api::follow::MAX_LOG_ID;
use wicket_pairing::conversation::{Item, MAX_ENTRY_TEXT};
use wicket_pairing::text;

use crate::follow::Feed;

#[derive(Default)]
pub(super) struct Streams {
    /// Oldest first.
    all: VecDeque<Stream>,
    /// The transcript's latest texts that no stream had begun to show.
    unclaimed: VecDeque<String>,
    /// Whether the transcript ends with something that the model has yet to answer.
    awaits_answer: bool,
    /// A text that an earlier follower had begun to show.
    pub(super) inherited: Option<String>,
}

struct Stream {
    id: String,
    /// The pieces up to the first that is missing.
    text: String,
    next: u64,
    /// The pieces after that, and whether each is the last.
    early: BTreeMap<u64, (String, bool)>,
    began_at: Instant,
    ended_at: Option<Instant>,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Held,
    /// The log has this many bytes.
    Shown(usize),
    Closed,
}

impl Streams {
    pub(super) fn take_piece(&mut self, piece: &Value) {
        let id = piece["message_id"].as_str().filter(|id| id.len() <= MAX_LOG_ID);
        let (Some(id), Some(index), Some(delta)) = (id, piece["index"].as_u64(), piece["delta"].as_str()) else {
            return;
        };
        if self.all.iter().all(|stream| stream.id != id) {
            if self.all.len() >= MAX_STREAMS {
                self.all.pop_front();
            }
            self.all.push_back(Stream::new(id));
        }
        if let Some(stream) = self.all.iter_mut().find(|stream| stream.id == id && stream.stage != Stage::Closed) {
            stream.add(index, delta, piece["final"] == true);
        }
    }

    /// Adds the new pieces to the log. The transcript must have been read to its end.
    pub(super) fn show(&mut self, feed: &mut Feed) {
        let mut is_next = self.awaits_answer;
        for stream in self.all.iter_mut().filter(|stream| !stream.text.trim().is_empty()) {
            if stream.stage == Stage::Held {
                match self.unclaimed.iter().position(|text| stream.may_be(text)) {
                    Some(at) if stream.ended_at.is_some() => {
                        self.unclaimed.remove(at);
                        stream.stage = Stage::Closed;
                    }
                    // The request or the result that these words answer must come first.
                    None if is_next || stream.began_at.elapsed() >= HOLD_TIME => stream.stage = Stage::Shown(0),
                    _ => {}
                }
            }
            let Stage::Shown(shown) = stream.stage else { continue };
            if shown < stream.text.len() {
                feed.push(Item::Words { id: stream.id.clone(), text: stream.text[shown..].into(), replaces: false });
                stream.stage = Stage::Shown(stream.text.len());
            }
            if let Some(ended_at) = stream.ended_at {
                feed.end_words(&stream.id);
                is_next &= ended_at.elapsed() >= HOLD_TIME;
            }
        }
    }

    /// Takes a whole text from the transcript. Returns its id if the log has begun to show it.
    pub(super) fn complete(&mut self, text: &str) -> Option<String> {
        let text = text::prefix(text, MAX_ENTRY_TEXT).trim();
        let inherited = self.inherited.take();
        if let Some(stream) = self.all.iter_mut().find(|stream| stream.is_shown() && stream.may_be(text)) {
            stream.stage = Stage::Closed;
            return Some(stream.id.clone());
        }
        if self.unclaimed.len() >= MAX_UNCLAIMED {
            self.unclaimed.pop_front();
        }
        self.unclaimed.push_back(text.into());
        inherited
    }

    /// The turn was cut short, so the transcript will not complete what is shown.
    pub(super) fn abandon(&mut self, feed: &mut Feed) {
        self.inherited = None;
        for stream in self.all.iter_mut().filter(|stream| stream.is_shown()) {
            feed.end_words(&stream.id);
            stream.stage = Stage::Closed;
        }
    }

    pub(super) fn note_question(&mut self) {
        self.awaits_answer = true;
    }

    pub(super) fn note_answer(&mut self) {
        self.awaits_answer = false;
    }

    /// The id of the text that the log has only the start of.
    pub(super) fn unfinished(&self) -> Option<String> {
        let latest = self.all.back().filter(|stream| stream.is_shown());
        latest.map(|stream| stream.id.clone()).or_else(|| self.inherited.clone())
    }
}

impl Stream {
    fn new(id: &str) -> Self {
        let (text, early) = (String::new(), BTreeMap::new());
        Self { id: id.into(), text, next: 0, early, began_at: Instant::now(), ended_at: None, stage: Stage::Held }
    }

    fn add(&mut self, index: u64, delta: &str, is_last: bool) {
        if index == self.next || (index > self.next && self.early.len() < MAX_EARLY) {
            self.early.insert(index, (text::prefix(delta, MAX_ENTRY_TEXT).into(), is_last));
        }
        while let Some((delta, is_last)) = self.early.remove(&self.next) {
            self.text += text::prefix(&delta, MAX_ENTRY_TEXT.saturating_sub(self.text.len()));
            self.next += 1;
            self.ended_at = is_last.then(Instant::now);
        }
    }

    fn is_shown(&self) -> bool {
        matches!(self.stage, Stage::Shown(_))
    }

    /// A stream is longer than the text if its message has several.
    fn may_be(&self, text: &str) -> bool {
        let own = self.text.trim();
        text.starts_with(own) || own.starts_with(text)
    }
}

/// Claude Code writes its transcript every 100 ms.
const HOLD_TIME: Duration = Duration::from_millis(500);
const MAX_STREAMS: usize = 16;
const MAX_UNCLAIMED: usize = 4;
/// After a piece has been lost, the transcript brings the rest.
const MAX_EARLY: usize = 32;
