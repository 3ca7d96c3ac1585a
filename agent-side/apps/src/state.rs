//! What a server writes. Its folder has three parts: `data` is `WICKET_DATA`, `app` holds what it creates beside its own
//! files, and `home` is its `HOME`. No server runs in a folder while anything here works on it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;
use wicket_api::apps::Deployment;
use wicket_api::{Error, Home};
use wicket_pairing::time::Timestamp;
use wicket_platform::files::{remove_tree, sync_file_system};

use crate::folders::{self, entries_of};

#[derive(Clone, Copy)]
pub(crate) enum CopyMode {
    Copy,
    Link,
}

/// Where the state of an app is now, if it has any. `current` is its deployed version.
pub fn find(home: &Home, app: &str, current: Option<&Deployment>) -> Option<PathBuf> {
    let own = current.map(|current| folders::state(home, &current.version));
    own.into_iter().chain([folders::kept_state(home, app)]).find(|folder| folder.is_dir())
}

/// A copy in the staging folder, or an empty state.
pub fn copy(home: &Home, from: Option<&Path>) -> Result<TempDir, Error> {
    let staged = folders::stage(home)?;
    if let Some(from) = from {
        copy_tree(from, staged.path(), CopyMode::Copy).map_err(Error::at(from))?;
    }
    Ok(staged)
}

/// Sets a version's state aside for a later server, since the app is to have none.
pub fn set_aside(home: &Home, current: &Deployment) -> Result<(), Error> {
    let (own, kept) = (folders::state(home, &current.version), folders::kept_state(home, &current.name));
    if !own.is_dir() {
        return Ok(());
    }
    delete(&kept)?;
    folders::move_to(&own, &kept)
}

/// Undoes [`set_aside`], which a crash or a failed write may have left in force for a deployed server.
pub(crate) fn take_back(home: &Home, current: &Deployment) -> Result<(), Error> {
    let (own, kept) = (folders::state(home, &current.version), folders::kept_state(home, &current.name));
    if own.exists() || !kept.exists() { Ok(()) } else { folders::move_to(&kept, &own) }
}

/// Deletes a folder or a file, if it is there.
pub fn delete(path: &Path) -> Result<(), Error> {
    let deleted = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_tree(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    deleted.map_err(Error::at(path))
}

/// Something that the server has written, and that a file of this snapshot would hide.
pub fn hidden_by(state: &Path, snapshot: &Path, data: &[String]) -> Option<PathBuf> {
    let has_content = |path: &Path| {
        let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
        entries.filter_map(|entry| entry.metadata().ok()).any(|found| found.is_file() && found.len() > 0)
    };
    let names = entries_of(snapshot).filter_map(|path| path.file_name().map(PathBuf::from));
    let mounted = names.filter(|name| !data.iter().any(|it| name == Path::new(it)));
    mounted.map(|name| state.join(APP).join(name)).find(|path| has_content(path))
}

/// Keeps the data that a rollback leaves behind where no later deployment deletes it. `from` is a version's state, in
/// which no server runs again, or the file of its shared data.
pub fn keep_undone(home: &Home, app: &str, from: &Path, now: Timestamp) -> Result<(), Error> {
    let name = format!("{}-{}", now.seconds(), from.file_name().unwrap_or_default().display());
    let folder = folders::undone(home, app);
    let kept = fs::create_dir_all(&folder).and_then(|()| copy_tree(from, &folder.join(name), CopyMode::Link));
    kept.map_err(Error::at(&folder))
}

/// Makes the folder in which the server starts, and returns the names in the snapshot that are to be mounted on it.
///
/// Ordinary servers create their database beside their code. So they start in a folder that they can write, and each of
/// the snapshot's entries is mounted there read-only. An entry named in `data` is copied there once instead.
pub(crate) fn lay_out(state: &Path, snapshot: &Path, data: &[String]) -> io::Result<Vec<PathBuf>> {
    let (app, record) = (state.join(APP), state.join(MOUNT_POINTS));
    fs::create_dir_all(&app)?;
    fs::create_dir_all(state.join(DATA))?;
    let earlier = fs::read(&record).ok().and_then(|json| serde_json::from_slice::<Vec<String>>(&json).ok());
    for path in earlier.unwrap_or_default().iter().map(|name| app.join(name)) {
        // They are empty, unless the owner has put something there.
        let is_empty_file = path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        let _ = if is_empty_file { fs::remove_file(path) } else { fs::remove_dir(path) };
    }
    let (mut mounted, mut made) = (Vec::new(), Vec::new());
    let is_first_start = entries_of(&app).next().is_none();
    for source in entries_of(snapshot) {
        let name = source.file_name().unwrap_or_default();
        let target = app.join(name);
        let held = target.symlink_metadata().ok();
        if data.iter().any(|it| name == it.as_str()) {
            // The journal of another copy of a database would damage this one.
            if held.is_none() && (is_first_start || !is_journal(name)) {
                copy_tree(&source, &target, CopyMode::Copy)?;
            }
            continue;
        }
        // Bubblewrap would follow a link that the server has left there.
        let fits = held.as_ref().map(|held| if source.is_dir() { held.is_dir() } else { held.is_file() });
        if fits == Some(false) {
            fs::rename(&target, app.join(format!("{}.{:08x}", name.display(), rand::random::<u32>())))?;
        }
        if fits != Some(true) {
            if source.is_dir() {
                fs::create_dir(&target)?
            } else {
                File::create_new(&target).map(drop)?
            }
            made.push(name.to_string_lossy().into_owned());
        }
        mounted.push(PathBuf::from(name));
    }
    fs::write(record, serde_json::to_vec(&made)?)?;
    Ok(mounted)
}

/// Follows no link, and leaves out sockets and pipes. `to` may be an empty folder.
pub(crate) fn copy_tree(from: &Path, to: &Path, mode: CopyMode) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let target: PathBuf =
            to.components().chain(entry.path().components().skip(from.components().count())).collect();
        match (entry.file_type(), mode) {
            (kind, _) if kind.is_dir() => fs::create_dir_all(target)?,
            (kind, _) if kind.is_symlink() => symlink(entry.path().read_link()?, target)?,
            (kind, CopyMode::Copy) if kind.is_file() => {
                fs::copy(entry.path(), &target)?;
                File::open(target)?.set_modified(entry.metadata()?.modified()?)?;
            }
            (kind, CopyMode::Link) if kind.is_file() => fs::hard_link(entry.path(), target)?,
            _ => {}
        }
    }
    sync_file_system(to)
}

/// SQLite names a journal after its database, as in `notes.db-wal`.
fn is_journal(name: &OsStr) -> bool {
    ["-wal", "-shm", "-journal"].iter().any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes()))
}

pub(crate) const APP: &str = "app";
pub(crate) const DATA: &str = "data";
const MOUNT_POINTS: &str = "mount-points.json";
