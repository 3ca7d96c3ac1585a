//! A run's transcripts: its own, and one for each subagent in a folder beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_pairing::conversation::{Item, Usage};

use super::records::{Counted, Line, Reader};
use crate::claude::config::read_json;
use crate::claude::messages::Inputs;
use crate::follow::Feed;
use crate::follow::lines::Lines;

pub(super) struct Transcripts {
    path: PathBuf,
    main: Transcript,
    subagents: Subagents,
    reader: Reader,
    /// What the log has.
    usage: Usage,
    scanned_at: Option<Instant>,
}

struct Transcript {
    lines: Lines,
    counted: Counted,
    grew_at: SystemTime,
}

struct Subagents {
    folder: PathBuf,
    open: BTreeMap<String, Transcript>,
    /// What the cursor said of those that have not been opened since.
    earlier: BTreeMap<String, Place>,
    forgotten_until: Option<SystemTime>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    main: Place,
    subagents: BTreeMap<String, Place>,
    /// A subagent that is not listed, and whose transcript has not grown since this time, has been read.
    forgotten_until: Option<SystemTime>,
    usage: Usage,
    unfinished_words: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Place(u64, Counted);

impl Transcripts {
    pub(super) fn new(path: PathBuf, cursor: Option<&str>) -> Self {
        let Cursor { main, subagents: earlier, forgotten_until, usage, unfinished_words } =
            cursor.and_then(|cursor| serde_json::from_str(cursor).ok()).unwrap_or_default();
        let mut reader = Reader::default();
        (reader.usage, reader.streams.inherited) = (usage, unfinished_words);
        let subagents = Subagents { folder: subagent_folder(&path), open: BTreeMap::new(), earlier, forgotten_until };
        Self { main: Transcript::new(path.clone(), main), path, subagents, reader, usage, scanned_at: None }
    }

    /// Adds what is new to the feed. Returns whether the run's own transcript has been read to its end.
    pub(super) fn read(&mut self, feed: &mut Feed) -> bool {
        let Self { main, subagents, reader, .. } = self;
        let is_at_end = main.lines.read(feed, |record, feed| {
            // In an earlier turn, this puts a subagent's work where it was done.
            if let Some(id) = record["toolUseResult"]["agentId"].as_str() {
                subagents.open(id, &subagents.folder.clone(), feed);
                subagents.read(id, reader, feed);
            }
            reader.read(Line { record: &record, subagent: None, counted: &mut main.counted, feed });
        });
        if is_at_end {
            self.reader.streams.show(feed);
            self.read_subagents(feed);
        }
        if self.usage != self.reader.usage {
            self.usage = self.reader.usage;
            feed.push(Item::Usage(self.usage));
        }
        if let Some(cursor) = self.cursor() {
            feed.set_cursor(cursor);
        }
        is_at_end
    }

    pub(super) fn take_piece(&mut self, piece: &Value) {
        self.reader.streams.take_piece(piece);
    }

    /// What Claude Code has taken in since the last call.
    pub(super) fn take_inputs(&mut self) -> Inputs {
        std::mem::take(&mut self.reader.inputs)
    }

    /// Where a later follower should go on.
    pub(super) fn cursor(&self) -> Option<String> {
        let mut latest_first: Vec<_> = self.subagents.open.iter().collect();
        latest_first.sort_by_key(|(_, transcript)| std::cmp::Reverse(transcript.grew_at));
        let forgotten = latest_first.get(MAX_IN_CURSOR).map(|(_, transcript)| transcript.grew_at);
        let open = latest_first.into_iter().map(|(id, transcript)| (id.clone(), transcript.place()));
        let cursor = Cursor {
            main: self.main.place(),
            subagents: open.chain(self.subagents.earlier.clone()).take(MAX_IN_CURSOR).collect(),
            forgotten_until: forgotten.max(self.subagents.forgotten_until),
            usage: self.usage,
            unfinished_words: self.reader.streams.unfinished(),
        };
        serde_json::to_string(&cursor).ok()
    }

    fn read_subagents(&mut self, feed: &mut Feed) {
        let scans = feed.status().has_ended || self.scanned_at.is_none_or(|at| at.elapsed() >= SCAN_INTERVAL);
        if scans {
            self.scanned_at = Some(Instant::now());
            self.follow_move();
            self.subagents.scan(&self.subagents.folder.clone(), MAX_DEPTH, feed);
        }
        let is_due = |transcript: &Transcript| scans || transcript.grew_at.elapsed().is_ok_and(|age| age < ACTIVE_TIME);
        let due: Vec<_> = self.subagents.open.iter().filter(|(_, it)| is_due(it)).map(|(id, _)| id.clone()).collect();
        for id in due {
            self.subagents.read(&id, &mut self.reader, feed);
        }
    }

    /// Claude Code moves the transcripts to another project's folder when a run changes its own.
    fn follow_move(&mut self) {
        let is_gone = self.main.lines.offset() > 0 && !self.path.exists();
        let projects = self.path.ancestors().nth(2).filter(|_| is_gone).and_then(|folder| fs::read_dir(folder).ok());
        let mut places =
            projects.into_iter().flatten().flatten().filter_map(|it| Some(it.path().join(self.path.file_name()?)));
        let Some(path) = places.find(|path| path.is_file()) else { return };
        self.main = Transcript::new(path.clone(), self.main.place());
        let open = std::mem::take(&mut self.subagents.open);
        self.subagents.earlier.extend(open.into_iter().map(|(id, transcript)| (id, transcript.place())));
        (self.subagents.folder, self.path) = (subagent_folder(&path), path);
    }
}

impl Subagents {
    /// A workflow's subagents are in folders of their own.
    fn scan(&mut self, folder: &Path, depth: usize, feed: &mut Feed) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(4 * MAX_SUBAGENTS) {
            let name = entry.file_name();
            if let Some(id) = name.to_str().and_then(|name| name.strip_prefix("agent-")?.strip_suffix(".jsonl")) {
                self.open(id, folder, feed);
            } else if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.scan(&entry.path(), depth - 1, feed);
            }
        }
    }

    fn open(&mut self, id: &str, folder: &Path, feed: &mut Feed) {
        let is_name =
            id.len() <= MAX_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_name || self.open.contains_key(id) || self.open.len() >= MAX_SUBAGENTS {
            return;
        }
        let path = folder.join(format!("agent-{id}.jsonl"));
        let Ok((length, Ok(changed_at))) = fs::metadata(&path).map(|file| (file.len(), file.modified())) else {
            return;
        };
        let was_read = self.forgotten_until.is_some_and(|until| changed_at <= until);
        let place = self.earlier.remove(id).or_else(|| was_read.then(|| Place(length, Counted::default())));
        if place.is_none() {
            let about = read_json(&path.with_extension("meta.json")).unwrap_or_default();
            let name = about["description"].as_str().or(about["agentType"].as_str()).unwrap_or("Subagent");
            feed.push(Item::Subagent { id: id.into(), name: name.into() });
        }
        self.open
            .insert(id.into(), Transcript { grew_at: changed_at, ..Transcript::new(path, place.unwrap_or_default()) });
        if self.open.len() == MAX_SUBAGENTS {
            feed.skip("The run has too many subagents. The work of further ones is left out.");
        }
    }

    fn read(&mut self, id: &str, reader: &mut Reader, feed: &mut Feed) {
        let Some(Transcript { lines, counted, grew_at }) = self.open.get_mut(id) else { return };
        lines.read(feed, |record, feed| {
            *grew_at = SystemTime::now();
            reader.read(Line { record: &record, subagent: Some(id), counted, feed });
        });
    }
}

impl Transcript {
    fn new(path: PathBuf, Place(offset, counted): Place) -> Self {
        Self { lines: Lines::new(path, offset), counted, grew_at: SystemTime::now() }
    }

    fn place(&self) -> Place {
        Place(self.lines.offset(), self.counted.clone())
    }
}

fn subagent_folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join("subagents")
}

/// Each costs a look at the disk at every scan.
const MAX_SUBAGENTS: usize = 1024;
/// With the longest ids, the cursor stays under 8 KiB.
const MAX_IN_CURSOR: usize = 48;
const MAX_ID: usize = 80;
const MAX_DEPTH: usize = 2;
const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// For this long after its last line, a subagent's transcript is read at every poll.
const ACTIVE_TIME: Duration = Duration::from_secs(60);
