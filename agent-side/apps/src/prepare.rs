//! Checks all that can be checked of a new version, and copies its files.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wicket_api::apps::{Deployment, Manifest, Proposed, Source};
use wicket_api::{Error, Home};
use wicket_pairing::text::{is_app_name, visible_line};
use wicket_pairing::time::Timestamp;
use wicket_platform::files::sync_file_system;

use crate::public::{self, Listing};
use crate::snapshot::{self, Purpose};
use crate::state::{CopyMode, copy_tree};
use crate::{folders, manifest, server_settings, source};

/// A deployment that has been checked and copied, and that nobody sees yet. Dropping it leaves nothing behind.
pub struct Prepared {
    /// What would be deployed.
    pub deployment: Deployment,
    /// Which of a folder app's files are served, and which were left out.
    pub listing: Option<Listing>,
    /// The first file whose name is not UTF-8, and so cannot be asked for.
    pub unreachable: Option<PathBuf>,
    /// Its files, in the staging folder.
    pub staged: Option<TempDir>,
}

/// A folder's own `app.toml` applies unless `manifest` names another file.
pub fn prepare(
    home: &Home,
    name: &str,
    source: Source,
    manifest: Option<&Path>,
    now: Timestamp,
) -> Result<Prepared, Error> {
    home.require_initialised()?;
    check_app_name(name)?;
    match source::checked(source, home)? {
        Source::Folder(folder) | Source::Server(folder) => {
            from_folder(home, name, &folder, manifest, &wicket_sandbox::path_without(|_| false), now)
        }
        fronted => {
            let granted = manifest.map(manifest::read).transpose()?.unwrap_or_default();
            if let (Some(path), true) = (manifest, granted.server.is_some()) {
                let cause = "`[server]` has wicket start the server, so give its folder, not --upstream or --socket";
                return Err(Error::Manifest { path: path.into(), cause: cause.into() });
            }
            let deployment = new_version(name, fronted, granted, now);
            Ok(Prepared { deployment, listing: None, unreachable: None, staged: None })
        }
    }
}

/// For files that an agent has sent, and that were unpacked into `folder`.
pub fn prepare_upload(home: &Home, proposed: &Proposed, folder: &Path, now: Timestamp) -> Result<Prepared, Error> {
    let Proposed { app: name, folder: shown, search_path } = proposed;
    check_app_name(name)?;
    let folder = folder.canonicalize().map_err(Error::at(folder))?;
    let shown = PathBuf::from(visible_line(shown));
    let as_shown = |path: PathBuf| path.strip_prefix(&folder).map_or_else(|_| path.clone(), |rest| shown.join(rest));
    let mut prepared = from_folder(home, name, &folder, None, search_path, now).map_err(|error| match error {
        Error::Deploy { path, cause } => Error::Deploy { path: as_shown(path), cause },
        Error::Manifest { path, cause } => Error::Manifest { path: as_shown(path), cause },
        other => other,
    })?;
    if let Source::Folder(path) | Source::Server(path) = &mut prepared.deployment.source {
        *path = shown;
    }
    Ok(prepared)
}

/// An earlier version under a new number, for a rollback. Snapshots never change, so the two share their files.
pub fn prepare_again(home: &Home, earlier: &Deployment, now: Timestamp) -> Result<Prepared, Error> {
    let staged = earlier.source.has_files().then(|| folders::stage(home)).transpose()?;
    if let Some(staged) = &staged {
        let snapshot = folders::snapshot(home, &earlier.version);
        copy_tree(&snapshot, staged.path(), CopyMode::Link).map_err(Error::at(&snapshot))?;
    }
    let deployment = new_version(&earlier.name, earlier.source.clone(), earlier.manifest.clone(), now);
    Ok(Prepared { deployment, listing: None, unreachable: None, staged })
}

fn from_folder(
    home: &Home,
    name: &str,
    folder: &Path,
    manifest: Option<&Path>,
    search_path: &[PathBuf],
    now: Timestamp,
) -> Result<Prepared, Error> {
    let own = manifest::own_file(folder);
    let path = manifest.map(PathBuf::from).or(own);
    let mut granted = path.as_deref().map(manifest::read).transpose()?.unwrap_or_default();
    let refuse = |cause| Error::Manifest { path: path.clone().unwrap_or_default(), cause };
    let staged = folders::stage(home)?;
    let unreachable = snapshot::take(folder, staged.path(), Purpose::of(&granted))?;

    let shown = PathBuf::from(folder.to_string_lossy().into_owned());
    let (source, listing) = match &mut granted.server {
        Some(server) => {
            server_settings::resolve(server, home, folder, staged.path(), search_path).map_err(refuse)?;
            (Source::Server(shown), None)
        }
        None => {
            // A slip in `private` would otherwise publish the file that it was meant for.
            for (key, paths) in [("public", &granted.public), ("private", &granted.private)] {
                if let Some(missing) = paths.iter().find(|named| !staged.path().join(named).exists()) {
                    return Err(refuse(format!("`{key}` names \"{missing}\", which is not in the folder")));
                }
            }
            let listing = public::keep_public(staged.path(), &granted.public, &granted.private);
            let listing = listing.map_err(Error::at(folder))?;
            (Source::Folder(shown), Some(listing))
        }
    };
    sync_file_system(staged.path()).map_err(Error::at(staged.path()))?;
    Ok(Prepared { deployment: new_version(name, source, granted, now), listing, unreachable, staged: Some(staged) })
}

/// Whether an app can have this name.
pub fn check_app_name(name: &str) -> Result<(), Error> {
    if is_app_name(name) { Ok(()) } else { Err(Error::AppName(visible_line(name))) }
}

fn new_version(name: &str, source: Source, manifest: Manifest, now: Timestamp) -> Deployment {
    let version = data_encoding::HEXLOWER.encode(&rand::random::<[u8; 16]>());
    Deployment { name: name.into(), version, source, manifest, deployed_at: now }
}
