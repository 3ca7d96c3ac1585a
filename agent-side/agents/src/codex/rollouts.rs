//! Reads the rollouts of a run: that of its main thread, and one for each subagent.
//!
//! They are the log's only source of whole entries, with or without Codex's daemon. So one cursor keeps a restart, or a
//! change between the two ways of following, from repeating or losing any.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_api::run_files::file_name;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::time::Timestamp;

use super::records::{self, Calls, Finding};
use crate::follow::Feed;
use crate::follow::lines::Lines;

pub(super) struct Rollouts {
    main: PathBuf,
    cursor: Cursor,
}

/// What one call of [`Rollouts::read`] has found.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) has_grown: bool,
    pub(super) is_behind: bool,
    /// The ids that clients gave to the messages that were read.
    pub(super) client_ids: Vec<String>,
    /// The ids of the texts that were read.
    pub(super) texts: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// A hash of the main rollout's name. A thread that is rolled back goes on in a new file.
    file: String,
    /// The main thread comes first.
    threads: Vec<Thread>,
    calls: Calls,
    /// What the subagents that are no longer read have used.
    retired: (u64, u64),
}

#[derive(Default, Serialize, Deserialize)]
struct Thread {
    subagent: Option<String>,
    offset: u64,
    /// Tokens in and out.
    used: (u64, u64),
    /// The records before this one are a copy of its parent's conversation.
    first_ordinal: u64,
    #[serde(skip)]
    lines: Option<Lines>,
    /// How often its file was looked for, and when last.
    #[serde(skip)]
    sought: Option<(u32, Instant)>,
}

/// The folder with all rollouts, which are in `YEAR/MONTH/DAY` below it.
pub(super) fn sessions_folder(rollout: &Path) -> Option<&Path> {
    rollout.ancestors().nth(4).filter(|folder| folder.ends_with("sessions") && folder.is_dir())
}

impl Rollouts {
    pub(super) fn new(main: PathBuf, cursor: Option<&str>) -> Self {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(cursor).ok()).unwrap_or_default();
        if cursor.threads.is_empty() {
            cursor.threads.push(Thread::default());
        }
        let file = file_name(&main.file_name().unwrap_or_default().to_string_lossy());
        if cursor.file != file {
            (cursor.file, cursor.threads[0].offset) = (file, 0);
        }
        Self { main, cursor }
    }

    /// Whether the log has announced this subagent.
    pub(super) fn has_subagent(&self, id: &str) -> bool {
        self.cursor.threads.iter().any(|thread| thread.subagent.as_deref() == Some(id))
    }

    pub(super) fn read(&mut self, feed: &mut Feed) -> Reading {
        let mut reading = Reading::default();
        let mut at = 0;
        // A subagent that is found on the way is read in the same pass.
        while at < self.cursor.threads.len() {
            self.read_thread(at, &mut reading, feed);
            at += 1;
        }
        feed.set_origin(None, None);
        if reading.has_grown {
            self.retire_subagents();
            feed.set_cursor(serde_json::to_string(&self.cursor).unwrap_or_default());
        }
        reading
    }

    fn read_thread(&mut self, at: usize, reading: &mut Reading, feed: &mut Feed) {
        let Some(mut lines) = self.cursor.threads[at].take_lines(&self.main, feed) else { return };
        let subagent = self.cursor.threads[at].subagent.clone();
        feed.set_origin(subagent.as_deref(), None);
        reading.is_behind |= !lines.read(feed, |record, feed| {
            feed.set_origin(subagent.as_deref(), time(&record));
            self.take_record(at, &record, reading, feed);
        });
        let thread = &mut self.cursor.threads[at];
        reading.has_grown |= thread.offset != lines.offset();
        (thread.offset, thread.lines) = (lines.offset(), Some(lines));
    }

    fn take_record(&mut self, at: usize, record: &Value, reading: &mut Reading, feed: &mut Feed) {
        let thread = &mut self.cursor.threads[at];
        if let Some(first) = record["payload"]["subagent_history_start_ordinal"].as_u64() {
            thread.first_ordinal = thread.first_ordinal.max(first);
        }
        if record["ordinal"].as_u64().is_some_and(|ordinal| ordinal < thread.first_ordinal) {
            return;
        }
        match records::read(record, &mut self.cursor.calls, feed) {
            Some(Finding::ClientId(id)) => reading.client_ids.push(id),
            Some(Finding::Text(id)) => reading.texts.push(id),
            Some(Finding::Usage(Usage { input, output })) if thread.used != (input, output) => {
                thread.used = (input, output);
                let (input, output) = self.cursor.threads.iter().fold(self.cursor.retired, |all, it| sum(all, it.used));
                feed.set_origin(None, time(record));
                feed.push(Item::Usage(Usage { input, output }));
            }
            Some(Finding::Subagent { id, name }) if is_thread_id(&id) && !self.has_subagent(&id) => {
                feed.push(Item::Subagent { id: id.clone(), name });
                self.cursor.threads.push(Thread { subagent: Some(id), ..Thread::default() });
            }
            _ => {}
        }
    }

    fn retire_subagents(&mut self) {
        let excess = self.cursor.threads.len().saturating_sub(1 + MAX_SUBAGENTS);
        let oldest = self.cursor.threads.drain(1..1 + excess);
        self.cursor.retired = oldest.fold(self.cursor.retired, |all, thread| sum(all, thread.used));
    }
}

impl Thread {
    /// A subagent's file appears a moment after the record of its start.
    fn take_lines(&mut self, main: &Path, feed: &mut Feed) -> Option<Lines> {
        if let Some(lines) = self.lines.take() {
            return Some(lines);
        }
        let Some(id) = &self.subagent else { return Some(Lines::new(main.into(), self.offset)) };
        let searches = match self.sought {
            Some((searches, at)) if searches >= MAX_SEARCHES || at.elapsed() < SEARCH_INTERVAL => return None,
            Some((searches, _)) => searches + 1,
            None => 1,
        };
        self.sought = Some((searches, Instant::now()));
        let path = find_rollout(main, id);
        if path.is_none() && searches == MAX_SEARCHES {
            feed.set_origin(Some(id), None);
            feed.skip("The subagent's transcript was not found.");
        }
        Some(Lines::new(path?, self.offset))
    }
}

/// Looks in the folders of the days since the main thread began, the latest first.
fn find_rollout(main: &Path, id: &str) -> Option<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let years = entries(sessions_folder(main)?);
    let mut days: Vec<_> = years.flat_map(|year| entries(&year)).flat_map(|month| entries(&month)).collect();
    days.retain(|day| Some(day.as_path()) >= main.parent());
    days.sort();
    let ending = format!("-{id}.jsonl");
    days.iter().rev().flat_map(|day| entries(day)).find(|file| file.to_string_lossy().ends_with(&ending))
}

fn is_thread_id(id: &str) -> bool {
    id.len() <= MAX_THREAD_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn time(record: &Value) -> Option<Timestamp> {
    let time: jiff::Timestamp = record["timestamp"].as_str()?.parse().ok()?;
    time.as_millisecond().try_into().ok().map(Timestamp)
}

fn sum(a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
    (a.0.saturating_add(b.0), a.1.saturating_add(b.1))
}

/// The latest so many are read. Codex runs six at once unless it is set to more, and each takes room in the cursor.
const MAX_SUBAGENTS: usize = 32;
/// It is a UUID.
const MAX_THREAD_ID: usize = 36;
const SEARCH_INTERVAL: Duration = Duration::from_millis(250);
const MAX_SEARCHES: u32 = 120;
