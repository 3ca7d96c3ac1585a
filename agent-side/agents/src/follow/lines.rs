//! Reads a transcript, a file of JSON lines, as the agent appends to it.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;

use super::Feed;
use crate::transcript;

pub(crate) struct Lines {
    path: PathBuf,
    /// Where the next line starts.
    offset: u64,
    /// How much of that line has been read without coming to its end.
    searched: u64,
}

impl Lines {
    /// The file need not exist yet.
    pub(crate) fn new(path: PathBuf, offset: u64) -> Self {
        Self { path, offset, searched: 0 }
    }

    /// For the cursor.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Passes the next whole lines to `each`, while the feed has room and for a bounded time. A line that is huge or is no
    /// JSON gets a mark. Returns whether the end of the file was reached.
    pub(crate) fn read(&mut self, feed: &mut Feed, mut each: impl FnMut(Value, &mut Feed)) -> bool {
        let length = std::fs::metadata(&self.path).map_or(self.offset + self.searched, |file| file.len());
        if length < self.offset + self.searched {
            // Reading it from the start would show the conversation twice.
            (self.offset, self.searched) = (length, 0);
            feed.skip("The agent has rewritten its transcript.");
        }
        if length == self.offset + self.searched {
            return true;
        }
        let Some(mut file) = transcript::open(&self.path).map(BufReader::new) else { return true };
        let (began_at, mut line) = (self.offset, Vec::new());
        let resumes_at = self.offset + if self.searched > MAX_LINE { self.searched } else { 0 };
        if file.seek(SeekFrom::Start(resumes_at)).is_err() {
            return true;
        }
        self.searched = resumes_at - self.offset;
        while feed.has_room() && self.offset - began_at < MAX_AT_ONCE {
            line.clear();
            let Ok(read) = (&mut file).take(MAX_LINE + 1).read_until(b'\n', &mut line) else { return true };
            self.searched += read as u64;
            if !line.ends_with(b"\n") {
                return read as u64 <= MAX_LINE;
            }
            let size = std::mem::take(&mut self.searched);
            self.offset += size;
            match (size <= MAX_LINE).then(|| serde_json::from_slice(&line)) {
                Some(Ok(record)) => each(record, feed),
                Some(Err(_)) if line.trim_ascii().is_empty() => {}
                Some(Err(_)) => feed.skip("A line of the transcript is not valid JSON."),
                None => feed.skip("A line of the transcript is too long to read."),
            }
        }
        false
    }
}

/// A line with several screenshots fits.
pub(super) const MAX_LINE: u64 = 16 * 1024 * 1024;
/// Bytes in one poll, so that a long history does not keep a message waiting.
const MAX_AT_ONCE: u64 = 4 * 1024 * 1024;
