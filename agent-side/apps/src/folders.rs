//! Where an app's versions, data, secrets and log are in the home, and deleting the versions that are no longer used.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use wicket_api::{Error, Home};
use wicket_platform::files::remove_tree;

/// The files of one version.
pub fn snapshot(home: &Home, version: &str) -> PathBuf {
    home.snapshots_folder().join(version)
}

/// All that the server of one version has written. Each version starts with a copy of its predecessor's.
pub fn state(home: &Home, version: &str) -> PathBuf {
    states(home).join(version)
}

/// A folder app's shared data, as it was when this version was replaced.
pub fn earlier_data(home: &Home, version: &str) -> PathBuf {
    states(home).join(format!("{version}.json"))
}

/// The state of an app that has no server now, for a later server of that name.
pub fn kept_state(home: &Home, app: &str) -> PathBuf {
    kept_states(home).join(app)
}

/// The folder of all of those.
pub fn kept_states(home: &Home) -> PathBuf {
    home.apps_folder().join("kept")
}

/// The data that rollbacks of an app have undone. Only its owner deletes it.
pub fn undone(home: &Home, app: &str) -> PathBuf {
    home.apps_folder().join("undone").join(app)
}

/// What an app's server has printed.
pub fn log(home: &Home, app: &str) -> PathBuf {
    home.apps_folder().join(format!("logs/{app}.log"))
}

/// A new folder for work that nobody sees yet. It is on the same file system as the versions.
pub fn stage(home: &Home) -> Result<TempDir, Error> {
    let staging = home.staging_folder();
    fs::create_dir_all(&staging).and_then(|()| tempfile::tempdir_in(&staging)).map_err(Error::at(&staging))
}

/// A new temporary folder for one start of a server. Its path has no link in it.
pub(crate) fn for_server(home: &Home) -> Result<TempDir, Error> {
    let folder = servers_temporary(home);
    fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(folder.canonicalize()?)).map_err(Error::at(&folder))
}

/// The folder of those. A daemon that was killed leaves them behind.
pub fn servers_temporary(home: &Home) -> PathBuf {
    home.apps_folder().join("tmp")
}

/// Moves a folder to a place in the home that may not have its parent yet, and flushes that.
pub fn move_to(from: &Path, to: &Path) -> Result<(), Error> {
    let parent = to.parent().unwrap_or(to);
    let moved = fs::create_dir_all(parent).and_then(|()| fs::rename(from, to));
    moved.and_then(|()| fs::File::open(parent)?.sync_all()).map_err(Error::at(to))
}

/// What belongs to any version, used or not.
pub fn of_versions(home: &Home) -> Vec<PathBuf> {
    entries_of(&home.snapshots_folder()).chain(entries_of(&states(home))).collect()
}

/// Deletes those of `listed` whose versions are not in use, and what interrupted deployments left behind. They must
/// have been listed before `in_use` was, so that a deployment in between loses nothing.
pub fn sweep(home: &Home, listed: Vec<PathBuf>, in_use: impl Iterator<Item = String>) {
    let in_use: HashSet<_> = in_use.collect();
    let is_used = |path: &PathBuf| path.file_stem().and_then(|it| it.to_str()).is_some_and(|it| in_use.contains(it));
    let abandoned = entries_older_than(&home.staging_folder(), ABANDONED);
    for path in listed.into_iter().filter(|path| !is_used(path)).chain(abandoned) {
        // What stays is tried again next time.
        let _ = if path.is_dir() { remove_tree(&path) } else { fs::remove_file(path) };
    }
}

/// The paths in a folder, or none if it cannot be read.
pub fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The paths in a folder that have not changed for this long.
pub fn entries_older_than(folder: &Path, limit: Duration) -> impl Iterator<Item = PathBuf> + use<> {
    let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    entries_of(folder).filter(move |path| age(path) > Some(limit))
}

fn states(home: &Home) -> PathBuf {
    home.apps_folder().join("state")
}

/// Longer than anyone leaves the question of a deployment open.
pub const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);
