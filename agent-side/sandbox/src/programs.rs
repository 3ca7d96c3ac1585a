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
    let trusted = folders.filter(|folder| folder.is_absolute() && !leads_through(folder, within(writable)));
    let programs = trusted.filter_map(|folder| folder.join(name).canonicalize().ok());
    programs.into_iter().find(|program| is_executable(program) && !is_within(program, writable))
}

/// The first program of that name on this process's `PATH`, unless the way to it leads through a path that `is_skipped`.
pub fn find_program(name: &str, is_skipped: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let candidates = path_without(&is_skipped).into_iter().map(|folder| folder.join(name));
    candidates.filter(|path| is_executable(path)).find(|path| !leads_through(path, &is_skipped))
}

/// This process's `PATH`, without relative folders and those whose way leads through a path that `is_skipped`.
pub fn path_without(is_skipped: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute() && !leads_through(folder, &is_skipped)).collect()
}

/// Tests the real path of `path` and of each folder on the way to it.
pub fn leads_through(path: &Path, test: impl Fn(&Path) -> bool) -> bool {
    path.ancestors().filter_map(|ancestor| ancestor.canonicalize().ok()).any(|real| test(&real))
}

/// A test for whether a path is in one of these folders.
pub fn within(folders: &[PathBuf]) -> impl Fn(&Path) -> bool {
    |path| is_within(path, folders)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_program_that_a_sandbox_could_change_is_trusted() {
        let root = tempfile::tempdir().unwrap();
        let [project, own, linking] =
            ["project", "own", "linking"].map(|name| root.path().canonicalize().unwrap().join(name));
        for folder in [&project, &own] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("a-tool"), "").unwrap();
            fs::set_permissions(folder.join("a-tool"), Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir(&linking).unwrap();
        symlink(project.join("a-tool"), linking.join("a-tool")).unwrap();
        symlink(&own, project.join("chosen")).unwrap();
        let find = |folder: &Path| {
            find_trusted("a-tool", &[("PATH".into(), folder.into())].into(), std::slice::from_ref(&project))
        };
        assert_eq!(find(&own), Some(own.join("a-tool")));
        assert_eq!([find(&project), find(&linking), find(&project.join("chosen"))], [None, None, None]);
    }
}
