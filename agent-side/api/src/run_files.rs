//! The small files through which runs outlast the daemon. Hooks read them when the daemon does not answer, and leave in
//! them what it has missed. Nothing here is synced, since a power cut ends the agents too.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use data_encoding::HEXLOWER;
use rustix::fs::OFlags;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::secrets::mask;

/// Those of a home, or of a confined fleet's folder, which has only the marks of stopped runs.
#[derive(Clone)]
pub struct RunFiles(PathBuf);

impl RunFiles {
    /// The files in that folder.
    pub fn of(home: &Path) -> Self {
        Self(home.join("runs"))
    }

    /// Whether the owner has stopped the run.
    pub fn is_stopped(&self, run: &str) -> bool {
        self.path(&file_name(run), STOPPED).exists()
    }

    /// The mark lists the fingerprints of the requests that the run has scheduled for itself.
    pub fn begin_stop(&self, run: &str, scheduled: &[String]) -> io::Result<()> {
        self.create()?;
        let mut mark = private(File::options().write(true).truncate(true)).open(self.path(&file_name(run), STOPPED))?;
        mark.write_all(scheduled.join("\n").as_bytes())
    }

    /// Removes the mark of a Stop.
    pub fn end_stop(&self, run: &str) -> io::Result<()> {
        self.remove(&file_name(run), STOPPED)
    }

    /// The same, unless the run scheduled `request` for itself.
    pub fn end_stop_unless_scheduled(&self, run: &str, request: &str) -> io::Result<()> {
        let scheduled = fs::read_to_string(self.path(&file_name(run), STOPPED))?;
        if scheduled.contains(&fingerprint(request)) { Ok(()) } else { self.end_stop(run) }
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &str, kind: &str, bytes: &[u8]) -> io::Result<()> {
        self.create()?;
        let unfinished = self.0.join("unfinished");
        private(File::options().write(true).truncate(true)).open(&unfinished)?.write_all(bytes)?;
        fs::rename(unfinished, self.path(name, kind))
    }

    /// A file that is missing already is no error.
    pub fn remove(&self, name: &str, kind: &str) -> io::Result<()> {
        remove(&self.path(name, kind))
    }

    /// The name and the bytes of each readable file of a kind.
    pub fn read_all(&self, kind: &str) -> Vec<(String, Vec<u8>)> {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().to_str()?.strip_suffix(kind)?.strip_suffix('.')?.to_owned();
            Some((name, fs::read(entry.path()).ok()?))
        };
        fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(read).collect()
    }

    /// Leaves a report for the daemon's next start, if the daemon knows the run. If too many wait, `for_dropped` takes
    /// the place of the earlier ones.
    pub fn note_missed(&self, run: &str, report: &impl Serialize, for_dropped: &impl Serialize) -> io::Result<()> {
        let name = file_name(run);
        if !self.path(&name, RUN).exists() {
            return Ok(());
        }
        let mut file = private(File::options().append(true)).open(self.path(&name, MISSED))?;
        if file.metadata()?.len() > MAX_MISSED {
            // The latest reports say what the run is doing now.
            file.set_len(0)?;
            append_line(&mut file, for_dropped)?;
        }
        append_line(&mut file, report)
    }

    /// Leaves a denial for the audit log, which the daemon writes at its next start.
    pub fn note_denial(&self, denial: &impl Serialize) -> io::Result<()> {
        self.create()?;
        let mut file = private(File::options().append(true)).open(self.path("all", DENIED))?;
        if file.metadata()?.len() > MAX_DENIED {
            return Err(ErrorKind::FileTooLarge.into());
        }
        append_line(&mut file, denial)
    }

    /// How long ago a hook first missed the daemon. `None` if none has run here, or that cannot be noted.
    pub fn absence(&self) -> Option<Duration> {
        let path = self.0.join(ABSENT);
        match File::create_new(&path) {
            Ok(_) => Some(Duration::ZERO),
            Err(_) => fs::metadata(path).ok()?.modified().ok().map(|since| since.elapsed().unwrap_or_default()),
        }
    }

    /// For a daemon that has started.
    pub fn end_absence(&self) -> io::Result<()> {
        self.create()?;
        remove(&self.0.join(ABSENT))
    }

    /// The folder above it decides who can look inside.
    fn create(&self) -> io::Result<()> {
        match DirBuilder::new().mode(0o711).create(&self.0) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            // A umask must not keep a confined agent of another user from seeing that it is stopped.
            made => {
                made.and_then(|()| fs::set_permissions(&self.0, std::os::unix::fs::PermissionsExt::from_mode(0o711)))
            }
        }
    }

    fn path(&self, name: &str, kind: &str) -> PathBuf {
        self.0.join(format!("{name}.{kind}"))
    }
}

/// The name of a run's files. An agent's id of a run may be any text, so this is a hash.
pub fn file_name(run: &str) -> String {
    HEXLOWER.encode(&Sha256::digest(run)[..NAME_BYTES])
}

/// What stands for the agent's id of a run in a project's sandbox, so that it shares no file with a run elsewhere.
pub fn name_in_sandbox(project: &str, run: &str) -> String {
    format!("{project}\0{run}")
}

/// A hash of a request that a run has scheduled. It covers only the start, since agents shorten what they list.
pub fn fingerprint(request: &str) -> String {
    file_name(&mask(request.trim()).chars().take(MAX_FINGERPRINTED).collect::<String>())
}

/// In one write, since several hooks may append at once.
fn append_line(file: &mut File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

fn private(options: &mut fs::OpenOptions) -> &mut fs::OpenOptions {
    // A confined agent whose folder is mounted writable could have put a link or a pipe there.
    options.create(true).mode(0o600).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed())
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The kind of file that holds a run.
pub const RUN: &str = "run";
/// The kind of file that holds a prompt's id and outcome.
pub const PROMPT: &str = "prompt";
/// The kind of file that holds a launch that a device has started.
pub const LAUNCH: &str = "launch";
/// The kind of file that holds reports to an absent daemon.
pub const MISSED: &str = "missed";
/// The kind of file that holds the denials made without a daemon.
pub const DENIED: &str = "denied";
const STOPPED: &str = "stopped";
const ABSENT: &str = "absent";
const NAME_BYTES: usize = 16;
const MAX_FINGERPRINTED: usize = 200;
/// Bytes for one run: about a thousand reports.
const MAX_MISSED: u64 = 256 * 1024;
/// Bytes for all runs: several thousand denials. Later ones are dropped, so that a flood cannot erase the first.
const MAX_DENIED: u64 = 1024 * 1024;
