//! Keeps a new worktree of the project out of places that exist only in the sandbox.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use wicket_sandbox::within;

use crate::Error;

/// Holds a JSON list of the folders that the sandbox can write and that exist outside too.
pub(crate) const WRITABLE_VARIABLE: &str = "WICKET_WRITABLE";

/// Fails for a `git worktree add` in the project whose folder nobody outside would find.
pub(super) fn check_new_worktree(words: &[OsString]) -> Result<(), Error> {
    let Some((folder, path)) = new_worktree(words) else { return Ok(()) };
    let listed = std::env::var(WRITABLE_VARIABLE).unwrap_or_default();
    let writable: Vec<PathBuf> = serde_json::from_str(&listed).unwrap_or_default();
    let is_kept =
        |path: &Path| path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| within(&writable)(&it));
    if is_kept(&folder) && !is_kept(&folder.join(path)) { Err(Error::WorktreeOutside(path.into())) } else { Ok(()) }
}

/// The folder in which git would run, and the worktree's path as it is given.
fn new_worktree(words: &[OsString]) -> Option<(PathBuf, &Path)> {
    let (git, mut rest) = words.split_first()?;
    let mut folder = PathBuf::from(".");
    while let [option, named, after @ ..] = rest
        && option == "-C"
    {
        folder.push(named);
        rest = after;
    }
    let [command, verb, arguments @ ..] = rest else { return None };
    if git != "git" || command != "worktree" || verb != "add" {
        return None;
    }
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        if OPTIONS_WITH_VALUE.iter().any(|option| word == option) {
            arguments.next();
        } else if !word.as_encoded_bytes().starts_with(b"-") {
            return Some((folder, Path::new(word)));
        }
    }
    None
}

const OPTIONS_WITH_VALUE: [&str; 3] = ["-b", "-B", "--reason"];
