//! How git's folders and worktrees point at each other.
//!
//! An earlier sandbox could write most of these pointers. So one counts only if its target points back, which takes
//! write access to that target too.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::git_settings;
use crate::no_follow;
use crate::spec::Placeholder;

/// What decides, in a git folder, which programs git runs and which folders belong to the repository.
pub(super) const CONTROL_FILES: [&str; 5] = ["config", "config.worktree", "hooks", "commondir", "gitdir"];

/// The git folder that the worktree at `top` shares with the others, if `top` is one.
pub(super) fn shared_folder_of(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if entry.symlink_metadata().ok()?.is_dir() {
        return entry.join("HEAD").exists().then_some(entry);
    }
    let folder = target_of(&entry)?;
    if target_of(&folder.join("gitdir")).as_ref() == Some(&entry) {
        let shared = folder.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
        return (target_of(&folder.join("commondir"))? == shared && shared.join("HEAD").exists())
            .then(|| shared.to_owned());
    }
    (main_worktree(&folder)? == top).then_some(folder)
}

/// A submodule's git folder names its worktree in its configuration. A bare repository has none.
pub(super) fn main_worktree(shared: &Path) -> Option<PathBuf> {
    let named = git_settings::worktree(shared).and_then(|path| shared.join(path).canonicalize().ok());
    let named = named.filter(|top| target_of(&top.join(".git")).is_some_and(|folder| folder == shared));
    named.or_else(|| shared.parent().filter(|_| shared.ends_with(".git")).map(Path::to_owned))
}

pub(super) fn linked_worktrees(shared: &Path) -> impl Iterator<Item = PathBuf> {
    shared.join("worktrees").read_dir().into_iter().flatten().flatten().filter_map(|folder| {
        let entry = target_of(&folder.path().join("gitdir")).filter(|entry| entry.ends_with(".git"))?;
        (target_of(&entry)? == folder.path()).then(|| entry.parent().map(Path::to_owned))?
    })
}

/// The folders from which git resolves a relative `core.hooksPath` of this git folder.
pub(super) fn tops_using(folder: &Path, pointers: &[PathBuf]) -> Vec<PathBuf> {
    let pointing = pointers.iter().filter(|pointer| target_of(pointer).is_some_and(|target| target == folder));
    let own = if folder.ends_with(".git") { folder.parent() } else { Some(folder) };
    pointing.filter_map(|pointer| pointer.parent()).chain(own).map(Path::to_owned).collect()
}

/// For the files that a git folder lacks, and that git would obey.
pub(super) fn placeholders(folder: &Path) -> Vec<Placeholder> {
    let placeholder = |name, text| Placeholder { path: folder.join(name), text };
    let mut placeholders = vec![placeholder("config.worktree", Some(""))];
    if target_of(&folder.join("commondir")).is_some_and(|shared| shared != folder) {
        return placeholders;
    }
    placeholders.extend([placeholder("hooks", None), placeholder("config", Some(""))]);
    // It would take the configuration and hooks from another folder. With any `commondir`, git ignores `core.bare` and
    // `core.worktree`, so a repository that has those is left to the sweep.
    if folder.ends_with(".git") && !git_settings::is_bare_or_moved(folder) {
        placeholders.push(placeholder("commondir", Some("./\n")));
    }
    placeholders
}

/// Where a `.git` file or link, a `commondir` or a `gitdir` leads.
pub(super) fn target_of(pointer: &Path) -> Option<PathBuf> {
    written_target(pointer)?.canonicalize().ok()
}

/// As [`target_of`], but only if no link is on the way. Through `/proc/self`, a path leads each reader elsewhere.
pub(super) fn direct_target_of(pointer: &Path) -> Option<PathBuf> {
    let written = written_target(pointer)?;
    let mut plain = PathBuf::new();
    for component in written.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
        if plain.is_symlink() {
            return None;
        }
    }
    written.canonicalize().ok()
}

fn written_target(pointer: &Path) -> Option<PathBuf> {
    if let Ok(target) = pointer.read_link() {
        return pointer.ends_with(".git").then(|| pointer.with_file_name(target));
    }
    let bytes = no_follow::read(pointer).ok()?;
    let is_entry = pointer.file_name()?.eq_ignore_ascii_case(".git");
    let mut path = if is_entry { bytes.strip_prefix(b"gitdir: ")? } else { &bytes };
    while let [rest @ .., b'\n' | b'\r'] = path {
        path = rest;
    }
    Some(pointer.parent()?.join(OsStr::from_bytes(path)))
}
