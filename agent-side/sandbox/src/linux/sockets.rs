//! Reads the kernel's tables of sockets, which show the reader's own network namespace.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// The Unix sockets that programs outside have bound. A read-only mount does not stop `connect`.
///
/// For a relative path the kernel does not say from which folder, so those of `found` count that have the same last name.
pub(crate) fn sockets_outside(mut found: Vec<PathBuf>) -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let paths = table.split(|byte| *byte == b'\n').skip(1).filter_map(bound_path);
    let (absolute, relative): (BTreeSet<_>, BTreeSet<_>) = paths.partition(|path| path.is_absolute());
    let names: BTreeSet<_> = relative.into_iter().filter_map(Path::file_name).collect();
    found.retain(|socket| socket.file_name().is_some_and(|name| names.contains(name)));
    let real = absolute.into_iter().filter_map(|path| path.canonicalize().ok());
    found.extend(real.filter(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket())));
    found
}

pub(super) fn listening_ports() -> io::Result<Vec<u16>> {
    let mut ports = BTreeSet::new();
    // The second table is missing where IPv6 is off.
    for table in [Some(fs::File::open("/proc/net/tcp")?), fs::File::open("/proc/net/tcp6").ok()].into_iter().flatten() {
        for line in BufReader::new(table).lines().skip(1) {
            let line = line?;
            // Listeners come first, and the rest of the table is slow to read.
            let [_, local, _, LISTEN, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { break };
            ports.extend(local.rsplit(':').next().and_then(|port| u16::from_str_radix(port, 16).ok()));
        }
    }
    Ok(ports.into_iter().take(MAX_PORTS).collect())
}

/// The path in a line of the table of Unix sockets. It is the last column, and may hold spaces.
fn bound_path(line: &[u8]) -> Option<&Path> {
    let mut rest = line;
    for _ in 0..COLUMNS_BEFORE_PATH {
        rest = rest.trim_ascii_start();
        rest = &rest[rest.iter().position(|byte| *byte == b' ')? + 1..];
    }
    Some(Path::new(OsStr::from_bytes(rest)))
}

const COLUMNS_BEFORE_PATH: usize = 7;
const LISTEN: &str = "0A";
/// The program decides how many there are.
const MAX_PORTS: usize = 256;
