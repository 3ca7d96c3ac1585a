//! Finds a repository's folders without git, so that no setting can move them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Each path has its symlinks resolved.
pub(crate) struct Location {
    /// The top of the work tree, which is always the folder that holds `.git`.
    pub(crate) top: PathBuf,
    /// Holds the objects, the refs and the settings.
    pub(crate) common: PathBuf,
    /// Holds `HEAD` and the index. It differs from `common` in a linked worktree.
    pub(super) own: PathBuf,
}

impl Location {
    /// Of the nearest repository that holds the folder.
    pub(super) fn of(folder: &Path) -> Option<Self> {
        folder.canonicalize().ok()?.ancestors().find_map(Self::at)
    }

    /// Of the repository whose top is this very folder.
    pub(super) fn at(top: &Path) -> Option<Self> {
        let entry = top.join(".git");
        let own = match read_pointer(&entry) {
            Some(pointer) => top.join(pointer.strip_prefix("gitdir: ")?),
            None => entry,
        };
        let own = own.canonicalize().ok()?;
        let common = match read_pointer(&own.join("commondir")) {
            Some(pointer) => own.join(pointer).canonicalize().ok()?,
            None => own.clone(),
        };
        let is_whole = own.join("HEAD").is_file() && common.join("objects").is_dir() && common.join("refs").is_dir();
        is_whole.then(|| Self { top: top.into(), common, own })
    }

    /// Whether git would look for objects elsewhere, which could be a repository that the agent may not read.
    pub(super) fn borrows_objects(&self) -> bool {
        self.common.join("objects/info/alternates").metadata().is_ok_and(|it| !it.is_file() || it.len() > 0)
    }
}

/// Opens a file for reading, and never waits for the other end of a pipe.
pub(crate) fn open_plain_file(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

fn read_pointer(path: &Path) -> Option<String> {
    let mut text = String::new();
    open_plain_file(path).ok()?.take(MAX_POINTER).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}

/// These files hold one path.
const MAX_POINTER: u64 = 8192;
