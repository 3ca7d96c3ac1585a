//! Finding a program where no sandbox could have put it.

use std::env;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// The first program of that name on the `PATH`, unless the way to it leads through a path that `is_skipped`.
pub fn find_program(name: &str, is_skipped: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let candidates = path_without(&is_skipped).into_iter().map(|folder| folder.join(name));
    candidates.filter(is_program).find(|path| !leads_through(path, &is_skipped))
}

/// The `PATH`, without relative folders and those whose way leads through a path that `is_skipped`.
pub(crate) fn path_without(is_skipped: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder.is_absolute() && !leads_through(folder, &is_skipped)).collect()
}

/// Tests the real path of `path` and of each folder on the way to it.
pub(crate) fn leads_through(path: &Path, test: impl Fn(&Path) -> bool) -> bool {
    path.ancestors().filter_map(|ancestor| ancestor.canonicalize().ok()).any(|real| test(&real))
}

/// A test for whether a path is in one of these folders.
pub(crate) fn within(folders: &[PathBuf]) -> impl Fn(&Path) -> bool {
    |path| folders.iter().any(|folder| path.starts_with(folder))
}
