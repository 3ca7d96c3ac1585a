//! Limits on a sandbox's memory and processes. Control groups would need root or systemd, so the first process adds up
//! what is in use, and the kernel's own limits stop what grows faster than it looks.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

/// A sandbox that goes over either is ended. Only Linux applies them.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// Bytes, of all processes and of `/dev` together, without mapped files.
    pub memory: u64,
    /// Processes and threads.
    pub tasks: u64,
}

impl Limits {
    /// For this process and all that it starts. They are wide, since address space is not memory in use.
    pub(crate) fn set_backstops(self) -> io::Result<()> {
        let address_space = self.memory.saturating_mul(4).max(MIN_ADDRESS_SPACE);
        for (resource, most) in [(Resource::Data, address_space), (Resource::Nproc, 2 * self.tasks)] {
            let most = Some(getrlimit(resource).maximum.map_or(most, |own| own.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        Ok(())
    }

    /// Blocks until a limit is passed, and says which.
    pub(crate) fn watch(self) -> String {
        loop {
            std::thread::sleep(CHECK_INTERVAL);
            let used = in_use();
            if used.memory > self.memory {
                return format!("it used over {} MiB of memory", self.memory >> 20);
            }
            if used.tasks > self.tasks {
                return format!("it started over {} processes and threads", self.tasks);
            }
        }
    }
}

fn in_use() -> Limits {
    // `/dev`, with `/dev/shm`, is the one place where a sandbox's files are kept in memory.
    let in_files = rustix::fs::statvfs("/dev/shm").map_or(0, |it| (it.f_blocks - it.f_bfree) * it.f_frsize);
    let mut used = Limits { memory: in_files, tasks: 0 };
    for process in numbered_entries("/proc".as_ref()) {
        // A process whose main thread has exited shows its memory only in its other threads.
        let threads: Vec<_> = numbered_entries(&process.join("task")).collect();
        used.tasks += threads.len() as u64;
        used.memory += threads.iter().map(|thread| memory_of(thread)).find(|bytes| *bytes > 0).unwrap_or(0);
    }
    used
}

fn memory_of(thread: &Path) -> u64 {
    // As bytes, since a process chooses its own name.
    let status = fs::read(thread.join("status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let fields =
        status.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| MEMORY_FIELDS.contains(name));
    fields.filter_map(|(_, size)| size.trim_end_matches("kB").trim().parse::<u64>().ok()).sum::<u64>() * 1024
}

fn numbered_entries(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit)).map(|it| it.path())
}

const MEMORY_FIELDS: [&str; 3] = ["RssAnon", "RssShmem", "VmSwap"];
/// The stacks of a few hundred threads take this much.
const MIN_ADDRESS_SPACE: u64 = 4 << 30;
const CHECK_INTERVAL: Duration = Duration::from_millis(200);
