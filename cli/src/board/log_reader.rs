//! Reads a run's log on a thread of its own, and turns it into text for the screen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;
use wicket_api::{Error, Home};
use wicket_daemon::admin;
use wicket_pairing::activity::RunId;
use wicket_pairing::conversation::{FromRun, Item, LogEntry};
use wicket_pairing::prompt::Action;

use super::feed::{Daemon, Reporter, Task};
use crate::format::conversation::{BAR, Transcript, fold};

/// Follows the end of a log, and reads further back when it is asked to. Dropping it ends that.
pub(super) struct LogReader {
    task: Task<Excerpt>,
    wants_earlier: Arc<AtomicBool>,
}

/// All of a log that has been read.
pub(super) struct Excerpt {
    pub(super) start: Start,
    /// Oldest first.
    pub(super) blocks: Vec<Block>,
}

/// What comes before an excerpt.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Nothing,
    Unread,
    NoLongerKept,
}

/// One request, text, call or result.
pub(super) struct Block {
    pub(super) seq: u64,
    pub(super) kind: BlockKind,
    /// The board's own line about it.
    pub(super) heading: String,
    /// The text of the agent or of the user.
    pub(super) lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Request,
    Words,
    Call,
    Edit,
    Output { failed: bool },
    Other,
}

/// The entries that have been read, which have no gaps.
#[derive(Default)]
struct Held {
    entries: Vec<LogEntry>,
    has_earlier: bool,
    bytes: usize,
}

impl LogReader {
    pub(super) fn start(daemon: &Daemon, run: RunId) -> Self {
        let wants_earlier = Arc::new(AtomicBool::new(false));
        let wanted = wants_earlier.clone();
        Self { task: daemon.task(move |home, reporter| follow(home, run, &wanted, reporter)), wants_earlier }
    }

    pub(super) fn next(&self) -> Option<Result<Excerpt, Error>> {
        self.task.next()
    }

    pub(super) fn ask_for_earlier(&self) {
        self.wants_earlier.store(true, Ordering::Relaxed);
    }
}

impl Held {
    /// Returns whether anything has changed.
    fn read_later(&mut self, home: &Home, run: RunId) -> Result<bool, Error> {
        let cursor = self.last_seq();
        loop {
            let (entries, has_later) = match admin::log_after(home, run, self.last_seq())? {
                FromRun::Later { entries, has_later } => (entries, has_later),
                FromRun::Latest { entries, has_earlier, .. } => {
                    *self = Self { has_earlier, ..Self::default() };
                    (entries, false)
                }
                _ => return Err(Error::OtherVersion),
            };
            self.bytes += size(&entries);
            self.entries.extend(entries);
            if self.bytes > MAX_HELD {
                self.drop_older_half();
                return Ok(true);
            }
            if !has_later {
                return Ok(self.last_seq() != cursor);
            }
        }
    }

    /// Doubles what is held, so that reaching the start of a long log takes few steps.
    fn read_earlier(&mut self, home: &Home, run: RunId) -> Result<(), Error> {
        let goal = 2 * self.entries.len();
        while let Some(first) = self.entries.first().filter(|_| self.has_earlier && self.entries.len() < goal) {
            let FromRun::Earlier { entries, has_earlier } = admin::log_before(home, run, first.seq)? else {
                return Err(Error::OtherVersion);
            };
            self.has_earlier = has_earlier && !entries.is_empty();
            self.bytes += size(&entries);
            self.entries.splice(..0, entries);
        }
        Ok(())
    }

    fn drop_older_half(&mut self) {
        self.entries.drain(..self.entries.len() / 2);
        (self.has_earlier, self.bytes) = (true, size(&self.entries));
    }

    fn last_seq(&self) -> Option<u64> {
        self.entries.last().map(|last| last.seq)
    }

    fn excerpt(&self) -> Excerpt {
        let start = match self.entries.first() {
            Some(_) if self.has_earlier => Start::Unread,
            Some(first) if first.seq > 1 => Start::NoLongerKept,
            _ => Start::Nothing,
        };
        let mut transcript = Transcript::default();
        let block = |entry: LogEntry| {
            let mut lines = transcript.add(&entry).into_iter().chain(transcript.finish());
            let heading = lines.next().unwrap_or_default();
            // The screen draws a bar of its own, which also stands before the rows of a wrapped line.
            let lines = lines.map(|line| line.strip_prefix(BAR).unwrap_or(&line).to_owned()).collect();
            Block { seq: entry.seq, kind: kind_of(&entry.item), heading, lines }
        };
        Excerpt { start, blocks: fold(self.entries.clone()).into_iter().map(block).collect() }
    }
}

fn follow(home: &Home, run: RunId, wants_earlier: &AtomicBool, reporter: &Reporter<Excerpt>) -> Result<(), Error> {
    let mut held = Held::default();
    let mut is_first = true;
    while reporter.is_wanted() {
        let has_news = held.read_later(home, run)?;
        let reads_earlier = wants_earlier.swap(false, Ordering::Relaxed) && held.has_earlier;
        if reads_earlier {
            held.read_earlier(home, run)?;
        }
        if std::mem::take(&mut is_first) || has_news || reads_earlier {
            reporter.report(held.excerpt());
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn kind_of(item: &Item) -> BlockKind {
    match item {
        Item::Request { .. } | Item::Message { .. } => BlockKind::Request,
        Item::Words { .. } => BlockKind::Words,
        Item::Call { action: Action::Edit { .. } | Action::Patch { .. }, .. } => BlockKind::Edit,
        Item::Call { .. } => BlockKind::Call,
        Item::Result { failed, exit_code, .. } => {
            BlockKind::Output { failed: *failed || exit_code.is_some_and(|code| code != 0) }
        }
        _ => BlockKind::Other,
    }
}

fn size(entries: &[LogEntry]) -> usize {
    json!(entries).to_string().len()
}

/// Streamed words still look live.
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// Bytes of entries. Half of it is more than the daemon keeps of one run, so only a board that is left open gets here.
const MAX_HELD: usize = 40 * 1024 * 1024;
