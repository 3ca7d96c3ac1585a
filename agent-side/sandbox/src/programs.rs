//! Finding programs.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::spec::is_within;

/// The folders of `PATH`, as they are written.
pub(crate) fn search_path(environment: &Environment) -> Vec<PathBuf> {
    std::env::split_paths(environment.get(OsStr::new("PATH")).map_or(OsStr::new(DEFAULT_PATH), |it| it)).collect()
}

/// A program to run outside. The system's own comes first, and none comes from where a sandbox could have put it.
pub(crate) fn find_trusted(name: &str, outside: &Environment, writable: &[PathBuf]) -> Option<PathBuf> {
    let folders = std::env::split_paths(DEFAULT_PATH).chain(search_path(outside));
    let trusted = folders.filter(|folder| folder.is_absolute() && !passes_through(folder, writable));
    let programs = trusted.filter_map(|folder| folder.join(name).canonicalize().ok());
    programs.into_iter().find(|program| is_executable(program) && !is_within(program, writable))
}

/// Whether the path, or any folder on the way to it, is in one of these folders.
pub(crate) fn passes_through(path: &Path, folders: &[PathBuf]) -> bool {
    path.ancestors().filter_map(|it| it.canonicalize().ok()).any(|it| is_within(&it, folders))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

const DEFAULT_PATH: &str = "/usr/bin:/bin:/usr/local/bin";
