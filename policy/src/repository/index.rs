//! The names in git's index.

use std::fs;
use std::path::{Path, PathBuf};

use super::{git_folder, work_tree};

/// The absolute paths that git tracks in the work tree that holds `folder`. `None` for an index that is large, split,
/// or in a format other than the default.
pub(crate) fn tracked_files(folder: &Path) -> Option<Vec<PathBuf>> {
    let top = work_tree(folder)?;
    let path = git_folder(&top)?.join("index");
    // Opening a named pipe would block.
    fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_INDEX)?;
    files_in_index(&fs::read(path).ok()?, &top)
}

pub(crate) fn files_in_index(bytes: &[u8], top: &Path) -> Option<Vec<PathBuf>> {
    let (header, mut rest) = bytes.split_first_chunk::<12>()?;
    let [b'D', b'I', b'R', b'C', 0, 0, 0, 2 | 3, count @ ..] = *header else { return None };
    let mut files = Vec::new();
    for _ in 0..u32::from_be_bytes(count) {
        let flags = u16::from_be_bytes(*rest.get(FLAGS_AT..)?.first_chunk()?);
        let start = FLAGS_AT + if flags & EXTENDED == 0 { 2 } else { 4 };
        let end = start + usize::from(flags & NAME_LENGTH);
        let name = str::from_utf8(rest.get(start..end)?).ok()?;
        // A sparse index lists folders.
        (!name.is_empty() && !name.ends_with('/') && rest.get(end) == Some(&0)).then_some(())?;
        files.push(top.join(name));
        rest = rest.get((end + 1).next_multiple_of(ALIGNMENT)..)?;
    }
    // A split index keeps further names in another file.
    (!rest.windows(SPLIT.len()).any(|name| name == SPLIT)).then_some(files)
}

/// After an entry's times, ids, size and SHA-1.
const FLAGS_AT: usize = 60;
const EXTENDED: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
const ALIGNMENT: usize = 8;
const SPLIT: &[u8] = b"link\0\0";
/// Bytes: about 40,000 files.
const MAX_INDEX: u64 = 4 * 1024 * 1024;
