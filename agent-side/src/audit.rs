//! The audit log: numbered JSON lines, each with a hash that covers all before it, in files of bounded size.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wicket_pairing::activity::{Record, RecordKind};

use crate::admin::{self, Query};
use crate::{Error, Home};

/// A record and its place in the chain.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    /// Counts from 1, with no gaps.
    pub seq: u64,
    /// The hash of the line before.
    pub prev: String,
    /// What happened.
    #[serde(flatten)]
    pub record: Record,
}

/// The two ends of the chain. The store keeps a copy, so that cutting either off is noticed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    /// How many of the oldest records retention has dropped.
    pub dropped: u64,
    /// The number of the last record.
    pub last: u64,
    /// The SHA-256 of its line.
    pub hash: String,
}

/// Appends to the log. Only the holder of the home's lock has one.
pub(crate) struct Audit {
    folder: PathBuf,
    ends: Ends,
    /// The newest file and its size, once it has been written to.
    file: Option<(File, u64)>,
    /// The latest records, oldest first. They are read at the first need.
    recent: Option<VecDeque<Record>>,
}

/// Passes every record that is kept to `each`, oldest first. Lines that cannot be read are skipped.
pub fn read(home: &Home, mut each: impl FnMut(Line)) -> Result<(), Error> {
    home.require_initialised()?;
    let parse = |_: &Path, _, bytes: &[u8]| {
        serde_json::from_slice(bytes).into_iter().for_each(&mut each);
        Ok(())
    };
    scan(&files(&home.audit_folder())?, parse)
}

/// Checks the whole chain, and returns its ends as the store has them.
pub fn verify(home: &Home) -> Result<Ends, Error> {
    let ends: Ends = admin::query(home, Query::AuditEnds)?;
    let (mut seq, mut hash) = (ends.dropped, None::<String>);
    scan(&files(&home.audit_folder())?, |path, number, bytes| {
        // What the daemon has written since it gave its ends may be half a line.
        if seq == ends.last {
            return Ok(());
        }
        let wrong = |what: &str| Error::Audit(format!("line {number} of {} {what}", path.display()));
        let line: Line = serde_json::from_slice(bytes).map_err(|_| wrong("is not a record"))?;
        if hash.is_none() && line.seq <= ends.dropped {
            return Ok(());
        }
        if line.seq != seq + 1 {
            return Err(wrong(&format!("is record {}, where {} should be", line.seq, seq + 1)));
        }
        if hash.replace(digest(bytes)).is_some_and(|before| before != line.prev) {
            return Err(wrong("does not follow from the line before it, so one of the two was changed"));
        }
        seq = line.seq;
        Ok(())
    })?;
    if seq < ends.last {
        return Err(Error::Audit(format!("records {} to {} are missing", seq + 1, ends.last)));
    }
    if hash.is_some_and(|hash| hash != ends.hash) {
        return Err(Error::Audit(format!("record {seq} was changed")));
    }
    Ok(ends)
}

impl Audit {
    /// `stored` may be behind the files after a crash. If it is ahead, the chain goes on from it, and the gap stays
    /// for [`verify`] to find.
    pub(crate) fn open(home: &Home, stored: Option<Ends>) -> Result<Self, Error> {
        let (folder, files) = (home.audit_folder(), files(&home.audit_folder())?);
        let dropped = files.first().map_or(0, |(first, _)| first.saturating_sub(1));
        let mut ends = stored.unwrap_or(Ends { dropped, ..Ends::default() });
        if let Some((_, path)) = files.last()
            && let Some(bytes) = last_line(path).map_err(Error::at(path))?
            && let Ok(Line { seq, .. }) = serde_json::from_slice(&bytes)
            && seq > ends.last
        {
            (ends.last, ends.hash) = (seq, digest(&bytes));
        }
        Ok(Self { folder, ends, file: None, recent: None })
    }

    pub(crate) fn append(&mut self, record: Record) -> Result<(), Error> {
        let line = Line { seq: self.ends.last + 1, prev: self.ends.hash.clone(), record };
        let mut bytes = serde_json::to_vec(&line).map_err(io::Error::from).map_err(Error::at(&self.folder))?;
        let hash = digest(&bytes);
        bytes.push(b'\n');
        let (mut file, size) = match self.file.take() {
            Some((file, size)) if size < FILE_BYTES => (file, size),
            full => self.next_file(full.map(|(file, _)| file))?,
        };
        if let Err(cause) = file.write_all(&bytes) {
            // Half a line would spoil the next one too.
            let _ = file.set_len(size);
            return Err(Error::Io { path: self.folder.clone(), cause });
        }
        (self.file, self.ends.last, self.ends.hash) = (Some((file, size + bytes.len() as u64)), line.seq, hash);
        self.recent.iter_mut().for_each(|recent| remember(recent, line.record.clone()));
        Ok(())
    }

    /// Puts all records on the disk and drops those past retention. Returns the ends, for the store.
    pub(crate) fn flush(&mut self) -> Result<Ends, Error> {
        self.file.iter().try_for_each(|(file, _)| file.sync_data()).map_err(Error::at(&self.folder))?;
        let files = files(&self.folder)?;
        for (index, [(_, path), (next, _)]) in files.array_windows().enumerate() {
            let is_old =
                path.metadata().and_then(|file| file.modified()).is_ok_and(|at| SystemTime::now() > at + KEPT_FOR);
            if !is_old && files.len() - index <= MAX_FILES {
                break;
            }
            fs::remove_file(path).map_err(Error::at(path))?;
            self.ends.dropped = next.saturating_sub(1);
        }
        Ok(self.ends.clone())
    }

    /// The latest records, newest first.
    pub(crate) fn recent(&mut self) -> impl Iterator<Item = &Record> {
        let load = || {
            let (mut recent, files) = (VecDeque::new(), files(&self.folder).unwrap_or_default());
            let _ = scan(&files[files.len().saturating_sub(2)..], |_, _, bytes| {
                serde_json::from_slice::<Line>(bytes).into_iter().for_each(|line| remember(&mut recent, line.record));
                Ok(())
            });
            recent
        };
        self.recent.get_or_insert_with(load).iter().rev()
    }

    /// The newest file if it has room and is not too old, or else a new one.
    fn next_file(&self, full: Option<File>) -> Result<(File, u64), Error> {
        let is_current = |path: &PathBuf| {
            let is_young = |file: &fs::Metadata| file.created().map_or(true, |at| SystemTime::now() < at + FILE_SPAN);
            path.metadata().is_ok_and(|file| file.len() < FILE_BYTES && is_young(&file))
        };
        let newest = files(&self.folder)?.pop().map(|(_, path)| path).filter(is_current);
        let path = newest.unwrap_or_else(|| self.folder.join(format!("{:012}.jsonl", self.ends.last + 1)));
        let open = || {
            full.iter().try_for_each(File::sync_data)?;
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let file = File::options().create(true).append(true).mode(0o600).open(&path)?;
            let size = file.metadata()?.len();
            Ok((file, size))
        };
        open().map_err(Error::at(&path))
    }
}

fn remember(recent: &mut VecDeque<Record>, record: Record) {
    // A fleet was removed. Whoever holds a later one of that name must not see this one's past.
    if record.kind == RecordKind::Revocation && record.fleet.is_some() {
        return recent.retain(|older| older.fleet != record.fleet);
    }
    if recent.len() >= MAX_RECENT {
        let mut alike = (0..recent.len()).filter(|at| recent[*at].by == record.by && recent[*at].fleet == record.fleet);
        let oldest = alike.next().filter(|_| alike.nth(RECENT_SHARE).is_some());
        recent.remove(oldest.unwrap_or(0));
    }
    recent.push_back(record);
}

/// Each with the number of its first record, oldest first.
fn files(folder: &Path) -> Result<Vec<(u64, PathBuf)>, Error> {
    let listed = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.map_err(Error::at(folder))?,
    };
    let numbered = |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok()?, path));
    let mut files: Vec<_> = listed.filter_map(|file| numbered(file.ok()?.path())).collect();
    files.sort();
    Ok(files)
}

fn scan(files: &[(u64, PathBuf)], mut each: impl FnMut(&Path, usize, &[u8]) -> Result<(), Error>) -> Result<(), Error> {
    for (_, path) in files {
        for (number, line) in (1..).zip(BufReader::new(File::open(path).map_err(Error::at(path))?).split(b'\n')) {
            each(path, number, &line.map_err(Error::at(path))?)?;
        }
    }
    Ok(())
}

/// The last whole line. A crash can leave half of one after it, which is cut off.
fn last_line(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let (from, mut tail) = (file.metadata()?.len().saturating_sub(TAIL_BYTES), Vec::new());
    file.seek(SeekFrom::Start(from))?;
    file.read_to_end(&mut tail)?;
    let whole = tail.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    if whole < tail.len() {
        file.set_len(from + whole as u64)?;
    }
    Ok(tail[..whole].rsplit(|byte| *byte == b'\n').nth(1).map(<[u8]>::to_vec))
}

fn digest(line: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(line))
}

/// With [`MAX_FILES`], about 200,000 ordinary records.
const FILE_BYTES: u64 = 2 * 1024 * 1024;
const MAX_FILES: usize = 32;
/// Whole files are dropped, so none may span much more than this.
const FILE_SPAN: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const KEPT_FOR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// What phones are shown comes from these.
const MAX_RECENT: usize = 2000;
/// Past this many, one decider's records in one fleet push out their own, so that a flood hides nothing else.
const RECENT_SHARE: usize = 200;
/// Several times the longest line.
const TAIL_BYTES: u64 = 128 * 1024;

#[cfg(test)]
mod tests {
    use super::*;

    fn record(what: String, by: &str) -> Record {
        let (at, kind) = (crate::now().wall, RecordKind::Allow);
        Record { at, kind, what, fleet: None, agent: None, by: by.into(), device: None, rules: vec![] }
    }

    #[test]
    fn retention_drops_the_oldest_files_and_counts_what_went() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path())).unwrap();
        let mut audit = Audit::open(&home, None).unwrap();
        for _ in 0..MAX_FILES + 2 {
            audit.append(record("x".repeat(usize::try_from(FILE_BYTES).unwrap()), "a")).unwrap();
        }
        assert_eq!(audit.flush().unwrap().dropped, 2);
        let kept = files(&home.audit_folder()).unwrap();
        File::open(&kept[0].1).unwrap().set_modified(SystemTime::now() - KEPT_FOR * 2).unwrap();
        assert_eq!((kept.len(), kept[0].0, audit.flush().unwrap().dropped), (MAX_FILES, 3, 3));
    }

    #[test]
    fn a_flood_pushes_only_its_own_out_of_the_latest_records() {
        let mut recent = VecDeque::from([record(String::new(), "Pixel")]);
        (0..=MAX_RECENT).for_each(|count| remember(&mut recent, record(count.to_string(), "guard")));
        assert_eq!((recent.len(), recent[0].by.as_str(), recent[1].what.as_str()), (MAX_RECENT, "Pixel", "2"));
    }
}
