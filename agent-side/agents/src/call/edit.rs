//! Shows a change to a file as a diff. It runs in the hook, with the agent's rights and never the daemon's.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use wicket_pairing::prompt::{Action, Detail, FileChange, Request};

enum Current {
    Absent,
    Text(String),
    /// Binary, huge, forbidden, or no plain file.
    Unreadable,
}

/// The request to replace a file's whole content.
pub(crate) fn write(path: &Path, content: &str) -> Request {
    match read(path) {
        Current::Absent => request(path, true, "", content, None),
        Current::Text(old) => request(path, false, &old, content, None),
        Current::Unreadable => {
            request(path, false, "", content, Some("What the file holds now cannot be shown, and is replaced."))
        }
    }
}

/// The request to replace `old` with `new` in a file, once or everywhere.
pub(crate) fn replace(path: &Path, old: &str, new: &str, everywhere: bool) -> Request {
    if old.is_empty() {
        return write(path, new);
    }
    let Current::Text(mut before) = read(path) else { return fragment(path, old, new, everywhere) };
    if !before.contains(old) {
        // Agents match with plain line ends in files that have Windows ones.
        before = before.replace("\r\n", "\n");
    }
    let count = before.matches(old).count();
    if count == 0 || (count > 1 && !everywhere) || count.saturating_mul(new.len()) > MAX_FILE {
        return fragment(path, old, new, everywhere);
    }
    request(path, false, &before, &before.replace(old, new), None)
}

/// The request to apply a patch. A file that it deletes, or creates over an old one, is shown with what that loses.
pub(crate) fn patch(cwd: &Path, mut files: Vec<FileChange>) -> Request {
    let mut details = Vec::new();
    for file in &mut files {
        let path = cwd.join(&file.path);
        if let (true, Current::Text(old)) = (file.creates || file.deletes, read(&path)) {
            let new: String = file.diff.split_inclusive('\n').filter_map(|line| line.strip_prefix('+')).collect();
            file.creates = false;
            file.diff = unified_diff(&old, &new);
        }
        file.creates &= !path.exists();
        for named in [&mut file.path].into_iter().chain(&mut file.moves_to) {
            let path = cwd.join(&*named);
            *named = path.to_string_lossy().into_owned();
            let leads_to = target(&path).filter(|target| *target != path);
            details.extend(leads_to.map(|target| Detail::new("Leads to", format!("{named} → {}", target.display()))));
        }
    }
    Request { details, ..Request::new(Action::Patch { files }) }
}

fn fragment(path: &Path, old: &str, new: &str, everywhere: bool) -> Request {
    let place = if everywhere { "everywhere it occurs" } else { "once" };
    let note = format!("This text is replaced {place}. Where that is in the file cannot be shown.");
    request(path, false, &format!("{old}\n"), &format!("{new}\n"), Some(&note))
}

fn request(path: &Path, creates: bool, old: &str, new: &str, note: Option<&str>) -> Request {
    let diff = unified_diff(old, new);
    let mut request = Request::new(Action::Edit { path: path.to_string_lossy().into_owned(), creates, diff });
    if let Some(target) = target(path).filter(|target| target != path) {
        request.details.push(Detail::new("Leads to", target.to_string_lossy()));
    }
    request.details.extend(note.map(|note| Detail::new("Note", note)));
    request
}

pub(crate) fn unified_diff(old: &str, new: &str) -> String {
    wicket_api::diff::unified(old, new, DIFF_TIME)
}

/// The same for a part of a file whose place in it is not known. Its hunks have no line numbers.
pub(crate) fn fragment_diff(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| if text.is_empty() { String::new() } else { format!("{text}\n") });
    let diff = unified_diff(&old, &new);
    diff.split_inclusive('\n').map(|line| if line.starts_with("@@") { "@@\n" } else { line }).collect()
}

/// Where a write to `path` lands, since a harmless name can be a link to anywhere.
fn target(path: &Path) -> Option<std::path::PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
        let base = match existing.canonicalize() {
            Ok(real) if real == existing => return Some(path),
            Ok(real) => real,
            // A link to a file that the write would create.
            Err(_) => existing.parent()?.join(existing.read_link().ok()?),
        };
        path = base.components().chain(path.strip_prefix(existing).ok()?.components()).collect();
    }
    Some(path)
}

fn read(path: &Path) -> Current {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Current::Absent,
        Ok(file) if file.is_file() && file.len() <= MAX_FILE as u64 => {
            fs::read_to_string(path).map_or(Current::Unreadable, Current::Text)
        }
        _ => Current::Unreadable,
    }
}

const MAX_FILE: usize = 16 * 1024 * 1024;
/// After this the diff is still right, only longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[cfg(test)]
mod tests {
    use super::*;

    fn folder() -> (tempfile::TempDir, std::path::PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap();
        (folder, path)
    }

    fn diff(request: &Request) -> &str {
        let Action::Edit { diff, .. } = &request.action else { panic!("{request:?}") };
        diff
    }

    #[test]
    fn edits_are_shown_in_their_place() {
        let (_keep, folder) = folder();
        let file = folder.join("a");
        assert_eq!(diff(&write(&file, "one\n")), "@@ -0,0 +1 @@\n+one\n");
        fs::write(&file, "one\ntwo\none\n").unwrap();
        assert_eq!(diff(&write(&file, "one\n")), "@@ -1,3 +1 @@\n one\n-two\n-one\n");
        assert_eq!(diff(&replace(&file, "two", "2", false)), "@@ -1,3 +1,3 @@\n one\n-two\n+2\n one\n");
        assert_eq!(diff(&replace(&file, "one", "1", true)), "@@ -1,3 +1,3 @@\n-one\n+1\n two\n-one\n+1\n");
    }

    #[test]
    fn every_added_line_starts_a_line_of_the_diff() {
        let no_end = "\n\\ No newline at end of file\n";
        assert_eq!(unified_diff("old\r", "evil\n"), format!("@@ -1 +1 @@\n-old\r{no_end}+evil\n"));
        assert_eq!(unified_diff("a\rb\n", "a\revil\rb\n"), "@@ -1 +1 @@\n-a\rb\n+a\revil\rb\n");
    }

    #[test]
    fn what_cannot_be_shown_is_said() {
        let (_keep, folder) = folder();
        let file = folder.join("a");
        fs::write(&file, [0xff, 0xfe]).unwrap();
        assert!(write(&file, "text\n").details[0].text.contains("cannot be shown, and is replaced"));
        let edit = replace(&file, "a", "b", true);
        assert_eq!(diff(&edit), "@@ -1 +1 @@\n-a\n+b\n");
        assert!(edit.details[0].text.contains("everywhere"));
    }

    #[test]
    fn a_link_is_shown_with_where_it_leads() {
        let (_keep, folder) = folder();
        fs::create_dir(folder.join("secrets")).unwrap();
        std::os::unix::fs::symlink("secrets", folder.join("docs")).unwrap();
        std::os::unix::fs::symlink("docs/key", folder.join("notes")).unwrap();
        let expected = [Detail::new("Leads to", folder.join("secrets/key").to_string_lossy())];
        assert_eq!(write(&folder.join("docs/key"), "x").details, expected);
        assert_eq!(write(&folder.join("notes"), "x").details, expected);
        assert_eq!(write(&folder.join("secrets/new/key"), "x").details, []);
    }
}
