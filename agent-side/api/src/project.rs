//! Which project a folder belongs to. Callers work this out, so that the daemon opens no path they name.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wicket_platform::folders::user_home;
use wicket_policy::CallContext;

/// The path that decides a folder's fleet: without symlinks, and with a git worktree counted as its
/// repository.
pub fn project_of(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    in_main_repository(&folder).unwrap_or(folder).to_string_lossy().into_owned()
}

/// Of fleets with their folders, the one with the deepest folder that holds the project.
pub fn fleet_of<'a>(project: &str, fleets: impl Iterator<Item = (&'a str, &'a Vec<String>)>) -> &'a str {
    let folders = fleets.flat_map(|(name, folders)| folders.iter().map(move |folder| (folder, name)));
    let holding = folders.filter(|(folder, _)| Path::new(project).starts_with(folder));
    holding.max_by_key(|(folder, _)| folder.len()).map_or(DEFAULT_FLEET, |(_, name)| name)
}

/// Where a call is made, for judging its paths. A worktree is a project of its own here.
pub fn call_context_of(cwd: &Path, began_in: &Path) -> CallContext {
    CallContext { moved: crate::policy::moved::in_environment(), ..CallContext::new(cwd, began_in, user_home()) }
}

/// The git branch that a folder is on, or the start of its commit's hash. It runs no git, since every hook calls it.
pub fn branch_of(folder: &Path) -> Option<String> {
    let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let git_dir = match read_pointer(&top.join(".git")) {
        Some(pointer) => top.join(pointer.strip_prefix("gitdir: ")?),
        None => top.join(".git"),
    };
    let head = read_pointer(&git_dir.join("HEAD"))?;
    match head.strip_prefix("ref: refs/heads/") {
        // A repository that keeps its branches in a reftable has this placeholder.
        Some(branch) => (branch != ".invalid").then(|| branch.into()),
        None => head.get(..SHORT_HASH).filter(|_| head.bytes().all(|it| it.is_ascii_hexdigit())).map(String::from),
    }
}

fn in_main_repository(folder: &Path) -> Option<PathBuf> {
    let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let git_dir = top.join(read_pointer(&top.join(".git"))?.strip_prefix("gitdir: ")?);
    // A submodule has a `.git` file too, but no `commondir`.
    let common = git_dir.join(read_pointer(&git_dir.join("commondir"))?).canonicalize().ok()?;
    // The repository must list this worktree, in files outside it, or a project could choose its own fleet.
    let git_dir = git_dir.canonicalize().ok()?;
    let named = git_dir.join(read_pointer(&git_dir.join("gitdir"))?).canonicalize().ok()?;
    if named != top.join(".git") || git_dir.parent()? != common.join("worktrees") || git_dir.starts_with(top) {
        return None;
    }
    let repository = if common.ends_with(".git") { common.parent()? } else { &common };
    Some(repository.components().chain(folder.strip_prefix(top).ok()?.components()).collect())
}

fn read_pointer(path: &Path) -> Option<String> {
    let mut text = String::new();
    // Opening a pipe would wait for ever.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(MAX_POINTER).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}

/// The fleet that takes every folder which no other has.
pub const DEFAULT_FLEET: &str = "default";
/// These files hold one path.
const MAX_POINTER: u64 = 8192;
const SHORT_HASH: usize = 7;
