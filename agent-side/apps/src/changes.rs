//! How two snapshots differ.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;
use wicket_pairing::prompt::{FileChange, MAX_SHOWN};

/// The relative paths of the files and links that differ, sorted. Without `old`, all are new.
pub fn changed(old: Option<&Path>, new: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = BTreeSet::new();
    for root in old.into_iter().chain([new]) {
        for entry in WalkDir::new(root) {
            let entry = entry?;
            let path = entry.path().strip_prefix(root).ok().filter(|_| !entry.file_type().is_dir());
            paths.extend(path.map(PathBuf::from));
        }
    }
    let is_unchanged = |path: &PathBuf| old.is_some_and(|old| is_same(old, new, path).unwrap_or(false));
    Ok(paths.into_iter().filter(|path| !is_unchanged(path)).collect())
}

/// One of those, as a prompt shows it.
pub fn describe(old: Option<&Path>, new: &Path, path: &Path) -> FileChange {
    let (before, after) = (old.and_then(|old| text_of(old, path)), text_of(new, path));
    let (creates, deletes) = (before.is_none(), after.is_none());
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let diff = if before == after {
        "@@ -1 +1 @@\n (changed in a way that cannot be shown)\n".into()
    } else {
        wicket_api::diff::unified(&before, &after, DIFF_TIME)
    };
    FileChange { path: path.to_string_lossy().into_owned(), creates, deletes, moves_to: None, diff }
}

/// What the entry holds, or a line that says why that is not shown. None if there is no such file or link.
fn text_of(root: &Path, path: &Path) -> Option<String> {
    let (found, path) = (entry_in(root, path).ok().filter(|found| !found.is_dir())?, root.join(path));
    if found.is_symlink() {
        return Some(format!("(a link to {})\n", path.read_link().ok()?.display()));
    }
    let text = (found.len() <= MAX_SHOWN as u64).then(|| fs::read_to_string(path).ok()).flatten();
    Some(text.filter(|text| !text.contains('\0')).unwrap_or_else(|| format!("({} bytes, not shown)\n", found.len())))
}

/// One snapshot may have a link where the other has a folder, and what lies behind that link is not the app's.
fn entry_in(root: &Path, path: &Path) -> io::Result<fs::Metadata> {
    let mut folders = path.ancestors().skip(1).filter(|folder| *folder != "");
    if folders.any(|folder| root.join(folder).is_symlink()) {
        return Err(io::ErrorKind::NotFound.into());
    }
    root.join(path).symlink_metadata()
}

fn is_same(old: &Path, new: &Path, path: &Path) -> io::Result<bool> {
    let (before, after) = (entry_in(old, path)?, entry_in(new, path)?);
    let (old, new) = (old.join(path), new.join(path));
    if before.is_symlink() || after.is_symlink() {
        return Ok(old.read_link()? == new.read_link()?);
    }
    if before.len() != after.len() || (before.mode() ^ after.mode()) & 0o100 != 0 {
        return Ok(false);
    }
    let (mut old, mut new) = (BufReader::new(File::open(old)?), BufReader::new(File::open(new)?));
    loop {
        let (before, after) = (old.fill_buf()?, new.fill_buf()?);
        let length = before.len().min(after.len());
        if length == 0 || before[..length] != after[..length] {
            return Ok(before.is_empty() && after.is_empty());
        }
        old.consume(length);
        new.consume(length);
    }
}

/// Short, since a proposal has many files.
const DIFF_TIME: Duration = Duration::from_millis(50);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_carriage_return_does_not_make_an_added_line_look_removed() {
        let [old, new] = ["old\r", "evil\n"].map(|text| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("app.js"), text).unwrap();
            folder
        });
        let diff = describe(Some(old.path()), new.path(), "app.js".as_ref()).diff;
        assert_eq!(diff, "@@ -1 +1 @@\n-old\r\n\\ No newline at end of file\n+evil\n");
    }
}
