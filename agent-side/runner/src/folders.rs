//! A launch's temporary folder, and the lasting folder of its project.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wicket_api::Home;
use wicket_api::home::{RUNNER_LOCK, replace_file};
use wicket_pairing::sandbox::LaunchId;
use wicket_platform::files::remove_tree;
use zeroize::Zeroizing;

use crate::Error;

/// It is removed on drop, or after a crash by a later launch.
pub(crate) struct LaunchFolder {
    path: PathBuf,
    link: PathBuf,
    _lock: File,
}

/// Holds the private home. Launches share it, and it cannot be removed while one does.
pub(crate) struct ProjectFolder {
    path: PathBuf,
    _lock: File,
}

impl LaunchFolder {
    pub(crate) fn make(home: &Home, launch: LaunchId) -> Result<Self, Error> {
        remove_abandoned(home);
        let parent = std::env::temp_dir();
        let made = parent.canonicalize().and_then(|parent| TempDir::with_prefix_in(PREFIX, parent));
        let path = made.map_err(Error::at(&parent))?.keep();
        let lock = open_lock(&path)?;
        let folder = Self { link: home.launch_link(launch), path, _lock: lock };
        folder._lock.lock()?;
        fs::set_permissions(&folder.path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        for path in [folder.tmp(), folder.private(), folder.staging(), folder.shared(), home.launches_folder()] {
            make_private(&path)?;
        }
        symlink(&folder.path, &folder.link).map_err(Error::at(&folder.link))?;
        Ok(folder)
    }

    /// Holds the sockets for the desk and the daemon.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The sandbox's `/tmp`.
    pub(crate) fn tmp(&self) -> PathBuf {
        self.path.join("tmp")
    }

    /// For crossings.
    pub(crate) fn private(&self) -> PathBuf {
        self.path.join("x")
    }

    /// For the copies of the agent's settings.
    pub(crate) fn staging(&self) -> PathBuf {
        self.path.join("settings")
    }

    /// What the sandbox has for wicket's home, read-only: the runner's sockets, the shims and a copy of the denials.
    pub(crate) fn shared(&self) -> PathBuf {
        self.path.join("shared")
    }

    /// Where the sandbox sees [`Self::shared`]. macOS cannot mount it elsewhere.
    pub(crate) fn shared_inside(&self) -> PathBuf {
        if cfg!(target_os = "linux") { "/run/wicket".into() } else { self.shared() }
    }
}

impl Drop for LaunchFolder {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
        let _ = remove_tree(&self.path);
    }
}

impl ProjectFolder {
    pub(crate) fn open(home: &Home, project: &str) -> Result<Self, Error> {
        let path = home.sandbox_folder(project);
        make_private(&path.join("home"))?;
        let path = path.canonicalize().map_err(Error::at(&path))?;
        let lock = open_lock(&path)?;
        lock.lock_shared()?;
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What the stand-ins for keys are derived from. It lasts, since agents remember which key the user has approved.
    pub(crate) fn seed(&self) -> Result<Zeroizing<[u8; 32]>, Error> {
        let path = self.path.join("seed");
        if let Some(seed) = fs::read(&path).ok().and_then(|bytes| bytes.try_into().ok()) {
            return Ok(Zeroizing::new(seed));
        }
        let seed = Zeroizing::new(rand::random::<[u8; 32]>());
        replace_file(&path, &*seed)?;
        Ok(seed)
    }
}

/// Deletes the agents' conversations and the package caches of a project's sandbox.
pub fn remove_private_home(home: &Home, project: &str) -> Result<(), Error> {
    let folder = home.sandbox_folder(project);
    if !folder.join("home").exists() {
        return Ok(());
    }
    let lock = open_lock(&folder)?;
    lock.try_lock().map_err(|_| Error::InUse)?;
    remove_tree(&folder.join("home")).map_err(Error::at(&folder))
}

/// The system frees a runner's lock however it ends.
fn remove_abandoned(home: &Home) {
    for link in fs::read_dir(home.launches_folder()).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(folder) = link.read_link() else { continue };
        // After a reboot, another user may have made a folder of that name.
        let is_own = folder.symlink_metadata().is_ok_and(|it| {
            it.is_dir() && std::os::unix::fs::MetadataExt::uid(&it) == rustix::process::geteuid().as_raw()
        });
        let is_named_so = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        if is_own && is_named_so {
            if !open_lock(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
                continue;
            }
            let _ = remove_tree(&folder);
        }
        let _ = fs::remove_file(link);
    }
}

fn make_private(path: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::at(path))
}

fn open_lock(folder: &Path) -> Result<File, Error> {
    let path = folder.join(RUNNER_LOCK);
    File::options().create(true).append(true).open(&path).map_err(Error::at(&path))
}

const PREFIX: &str = "wicket-";
