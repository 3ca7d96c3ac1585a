//! One run's log: a folder of small files, each named after the number of its first entry. So a page costs the same
//! however long the log is, and retention removes whole files.
//!
//! Nothing is synced. A power cut ends the agent too, and a line that it tears is skipped.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use wicket_api::follow::{Batch, Cursor, FollowerId, LogEvent, MAX_BATCH};
use wicket_pairing::conversation::{Changes, FromRun, Item, LogEntry, MAX_PAGE, Usage};
use wicket_pairing::time::Timestamp;

pub(crate) struct Log {
    folder: PathBuf,
    /// Oldest first.
    segments: VecDeque<Segment>,
    next: u64,
    state: State,
    /// The last batch that was stored.
    last_batch: Option<(FollowerId, u64)>,
    /// The numbers of the last request for the changes, and of the last that the follower has answered.
    changes_asked: u64,
    changes_answered: u64,
    changed: watch::Sender<()>,
}

struct Segment {
    first: u64,
    size: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    cursor: Cursor,
    usage: Option<Usage>,
}

/// One write. The cursor is in the same line as its entries, so a restart neither repeats nor loses any.
#[derive(Serialize, Deserialize)]
struct Line {
    entries: Vec<LogEntry>,
    batch: Option<(FollowerId, u64)>,
    /// In a file's first line, and whenever it has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<State>,
}

#[derive(Serialize, Deserialize)]
struct StoredChanges {
    changes: Changes,
    at: Timestamp,
}

impl Log {
    pub(super) fn open(folder: PathBuf) -> Self {
        let segment = |entry: fs::DirEntry| {
            let first = entry.file_name().to_str()?.strip_suffix(EXTENSION)?.parse().ok()?;
            Some(Segment { first, size: entry.metadata().ok()?.len() })
        };
        let mut segments: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().filter_map(segment).collect();
        segments.sort_by_key(|segment| segment.first);
        let mut log = Self {
            folder,
            next: segments.last().map_or(1, |segment| segment.first),
            segments: segments.into(),
            state: State::default(),
            last_batch: None,
            changes_asked: 0,
            changes_answered: 0,
            changed: watch::Sender::new(()),
        };
        // A crash can leave the last file empty, so the state may be in the one before.
        for at in log.segments.len().saturating_sub(2)..log.segments.len() {
            for line in log.lines(at) {
                log.follow(line);
            }
        }
        log
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.state.cursor.clone()
    }

    /// Signals each change of the entries or the changes. It closes when the log is removed.
    pub(crate) fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub(crate) fn has_batch(&self, follower: FollowerId, batch: &Batch) -> bool {
        self.last_batch.is_some_and(|(last, number)| last == follower && batch.number <= number)
    }

    pub(crate) fn append(&mut self, follower: FollowerId, batch: Batch, now: Timestamp) -> io::Result<()> {
        self.write(batch.events, batch.cursor, Some((follower, batch.number)), now)
    }

    pub(super) fn append_own(&mut self, event: LogEvent, now: Timestamp) -> io::Result<()> {
        self.write(vec![event], self.cursor(), self.last_batch, now)
    }

    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.segments.clear();
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        self.write(Vec::new(), self.cursor(), self.last_batch, Timestamp(0))
    }

    /// What a reader with this cursor is sent next: the entries after it or, if it leads nowhere, the latest page.
    pub(crate) fn after(&self, cursor: Option<u64>) -> FromRun {
        let Some(wanted) =
            cursor.map(|last| last.saturating_add(1)).filter(|it| (self.first()..=self.next).contains(it))
        else {
            let (entries, has_earlier) = self.page_before(self.next);
            return FromRun::Latest { entries, has_earlier, usage: self.state.usage };
        };
        let start = self.segments.partition_point(|segment| segment.first <= wanted).saturating_sub(1);
        let later = (start..self.segments.len()).filter(|_| wanted < self.next).flat_map(|at| self.entries(at));
        let entries = page(later.filter(|entry| entry.seq >= wanted));
        FromRun::Later { has_later: entries.last().is_some_and(|last| last.seq + 1 < self.next), entries }
    }

    pub(crate) fn before(&self, end: u64) -> FromRun {
        let (entries, has_earlier) = self.page_before(end);
        FromRun::Earlier { entries, has_earlier }
    }

    /// The number of the last entry, or 0.
    pub(crate) fn last(&self) -> u64 {
        self.next - 1
    }

    /// Returns the number for the order to the follower.
    pub(crate) fn ask_for_changes(&mut self) -> u64 {
        self.changes_asked += 1;
        self.changes_asked
    }

    pub(crate) fn has_changes_for(&self, order: u64) -> bool {
        self.changes_answered >= order
    }

    pub(crate) fn set_changes(&mut self, order: u64, changes: Changes, at: Timestamp) -> io::Result<()> {
        self.replace_file(CHANGES, &serde_json::to_vec(&StoredChanges { changes, at })?)?;
        self.changes_answered = self.changes_answered.max(order.min(self.changes_asked));
        self.changed.send_replace(());
        Ok(())
    }

    pub(crate) fn changes(&self, is_current: bool, now: Timestamp) -> FromRun {
        let stored = fs::read(self.folder.join(CHANGES)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let StoredChanges { changes, at } = stored.unwrap_or_else(|| StoredChanges {
            changes: Changes { problem: Some(NO_CHANGES.into()), ..Changes::default() },
            at: now,
        });
        FromRun::Changes { changes, at, is_current }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A file that a crash has cut short is not read, so it is written in place.
    pub(super) fn replace_file(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.create(name, File::options().write(true).truncate(true))?.write_all(bytes)
    }

    fn write(
        &mut self,
        events: Vec<LogEvent>,
        cursor: Cursor,
        batch: Option<(FollowerId, u64)>,
        now: Timestamp,
    ) -> io::Result<()> {
        let entry = |(LogEvent { at, subagent, item }, seq): (LogEvent, u64)| LogEntry {
            seq,
            at: at.unwrap_or(now).min(now),
            subagent,
            item,
        };
        let entries: Vec<_> = events.into_iter().zip(self.next..).map(entry).collect();
        let usage =
            entries.iter().rev().find_map(|entry| if let Item::Usage(usage) = entry.item { Some(usage) } else { None });
        let state = State { cursor, usage: usage.or(self.state.usage) };

        let is_new = self.segments.back().is_none_or(|last| last.size == 0 || last.size >= SEGMENT_SIZE);
        if is_new {
            // A file without entries has the name that the next would get, and is written anew.
            self.segments.pop_back_if(|last| last.first == self.next);
            self.segments.push_back(Segment { first: self.next, size: 0 });
        }
        let line = Line { entries, batch, state: (is_new || state != self.state).then_some(state) };
        // The line break comes first, so that a write which was cut short spoils no later one.
        let bytes = format!("\n{}", serde_json::to_string(&line)?);
        let at = self.segments.len() - 1;
        let name = file_name(self.segments[at].first);
        self.create(&name, File::options().write(true).truncate(is_new).append(!is_new))?
            .write_all(bytes.as_bytes())?;
        self.segments[at].size += bytes.len() as u64;
        self.follow(line);
        self.drop_oldest();
        self.changed.send_replace(());
        Ok(())
    }

    fn follow(&mut self, line: Line) {
        self.next = line.entries.last().map_or(self.next, |last| self.next.max(last.seq + 1));
        self.last_batch = line.batch;
        if let Some(state) = line.state {
            self.state = state;
        }
    }

    fn drop_oldest(&mut self) {
        let mut size: u64 = self.segments.iter().map(|segment| segment.size).sum();
        while let Some(oldest) = self.segments.pop_front_if(|_| size > MAX_LOG) {
            size -= oldest.size;
            let _ = fs::remove_file(self.folder.join(file_name(oldest.first)));
        }
    }

    fn first(&self) -> u64 {
        self.segments.front().map_or(self.next, |segment| segment.first)
    }

    fn page_before(&self, end: u64) -> (Vec<LogEntry>, bool) {
        let count = self.segments.partition_point(|segment| segment.first < end);
        let earlier = (0..count).rev().flat_map(|at| self.entries(at).rev());
        let mut entries = page(earlier.filter(|entry| entry.seq < end));
        entries.reverse();
        let has_earlier = entries.first().is_some_and(|first| first.seq > self.first());
        (entries, has_earlier)
    }

    /// A number whose line cannot be read gets a mark, so that readers see no gap.
    fn entries(&self, at: usize) -> impl DoubleEndedIterator<Item = LogEntry> + use<> {
        let end = self.segments.get(at + 1).map_or(self.next, |next| next.first);
        let mut stored = self.lines(at).into_iter().flat_map(|line| line.entries).peekable();
        let entry = |seq| {
            let mark =
                || LogEntry { seq, at: Timestamp(0), subagent: None, item: Item::Skipped { reason: DAMAGED.into() } };
            stored.next_if(|entry| entry.seq == seq).unwrap_or_else(mark)
        };
        (self.segments[at].first..end).take(MAX_SEGMENT_ENTRIES).map(entry).collect::<Vec<_>>().into_iter()
    }

    fn lines(&self, at: usize) -> Vec<Line> {
        let bytes = fs::read(self.folder.join(file_name(self.segments[at].first))).unwrap_or_default();
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    fn create(&self, name: &str, options: &mut fs::OpenOptions) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        options.create(true).mode(0o600).open(self.folder.join(name))
    }
}

pub(super) fn size_on_disk(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

/// As many entries as fit in one message, and at least one.
fn page(entries: impl Iterator<Item = LogEntry>) -> Vec<LogEntry> {
    let (mut page, mut size) = (Vec::new(), 0);
    for entry in entries.take(MAX_PAGE) {
        size += serde_json::to_vec(&entry).map_or(0, |json| json.len());
        page.push(entry);
        if size >= PAGE_SIZE {
            break;
        }
    }
    page
}

fn file_name(first: u64) -> String {
    format!("{first}{EXTENSION}")
}

const EXTENSION: &str = ".jsonl";
const CHANGES: &str = "changes.json";
const NO_CHANGES: &str = "Nothing has read this run's changes. That takes an agent that wicket can follow.";
const DAMAGED: &str = "This part of the log is damaged.";
/// Bytes of one run's log: some tens of thousands of entries.
pub(super) const MAX_LOG: u64 = 16 * 1024 * 1024;
/// A reader that follows the log reads its last file at each change.
const SEGMENT_SIZE: u64 = 32 * 1024;
/// More than fit in a file, which holds little more than one batch, since no entry takes under 16 bytes.
const MAX_SEGMENT_ENTRIES: usize = MAX_BATCH / 8;
/// A prompt may share a slow link with a page, which takes 50 ms at 10 Mbit/s.
const PAGE_SIZE: usize = 64 * 1024;
