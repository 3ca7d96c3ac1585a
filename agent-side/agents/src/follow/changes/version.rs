//! A file as it is, or was.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::git::open_plain_file;
use crate::git::work_tree::Kind;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Version {
    #[serde(rename = "k")]
    pub(super) kind: Kind,
    /// Of the content, if that was read.
    #[serde(rename = "d", default, skip_serializing_if = "Option::is_none")]
    digest: Option<u64>,
    /// Of the size, the inode and the time of the last change, for a file on the disk that was not read.
    #[serde(rename = "s", default, skip_serializing_if = "Option::is_none")]
    stamp: Option<u64>,
    /// It is never stored, since it may be a secret.
    #[serde(skip)]
    pub(super) content: Option<Vec<u8>>,
}

/// How much more may be read into memory.
pub(super) struct Room {
    bytes: u64,
    files: usize,
}

impl Version {
    pub(super) fn new(kind: Kind, content: Option<Vec<u8>>) -> Self {
        Self { kind, digest: content.as_deref().map(digest), stamp: None, content }
    }

    /// A repository inside another, as git shows it in a diff.
    pub(super) fn of_repository(commit: Option<&str>) -> Self {
        Self::new(Kind::Repository, commit.map(|commit| format!("Subproject commit {commit}\n").into()))
    }

    /// The file or link at a path whose folder has no symlink in it. It is read if there is room.
    pub(super) fn on_disk(path: &Path, metadata: &Metadata, room: &mut Room) -> Option<Self> {
        let mut version = if metadata.is_symlink() {
            Self::new(Kind::Link, fs::read_link(path).ok().map(|target| target.into_os_string().into_vec()))
        } else if metadata.is_file() {
            let kind = if metadata.mode() & 0o100 == 0 { Kind::File } else { Kind::Executable };
            Self::new(kind, room.take(metadata.len()).then(|| read(path, metadata)).flatten())
        } else {
            return None;
        };
        let facts = format!("{} {} {} {}", metadata.len(), metadata.ino(), metadata.mtime(), metadata.mtime_nsec());
        version.stamp = Some(digest(facts.as_bytes()));
        Some(version)
    }

    pub(super) fn was_read(&self) -> bool {
        self.digest.is_some()
    }

    /// False also if it cannot be told.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match (self.digest, other.digest) {
            (Some(own), Some(other)) => own == other,
            _ if self.kind == Kind::Repository => self.digest == other.digest && other.kind == Kind::Repository,
            _ => self.stamp.is_some() && self.stamp == other.stamp,
        }
    }

    /// The least that tells it from a later version.
    pub(super) fn fingerprint(&self) -> Self {
        Self { kind: self.kind, digest: self.digest, stamp: self.stamp.filter(|_| !self.was_read()), content: None }
    }
}

impl Room {
    pub(super) fn new(bytes: u64, files: usize) -> Self {
        Self { bytes, files }
    }

    /// Whether a file of this size may be read.
    pub(super) fn take(&mut self, size: u64) -> bool {
        let fits = size <= MAX_FILE && size <= self.bytes && self.files > 0;
        if fits {
            self.bytes -= size;
            self.files -= 1;
        }
        fits
    }
}

fn read(path: &Path, seen: &Metadata) -> Option<Vec<u8>> {
    let file = open_plain_file(path).ok()?;
    // A link may have taken the file's place meanwhile.
    file.metadata().ok().filter(|opened| (opened.dev(), opened.ino()) == (seen.dev(), seen.ino()))?;
    let mut content = Vec::new();
    file.take(seen.len()).read_to_end(&mut content).ok()?;
    Some(content)
}

fn digest(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes).iter().take(DIGEST_BYTES).fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Bytes: the lock file of a large project. A larger file is listed without a diff.
const MAX_FILE: u64 = 2 * 1024 * 1024;
const DIGEST_BYTES: usize = 8;
