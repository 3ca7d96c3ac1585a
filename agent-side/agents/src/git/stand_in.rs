//! The temporary folder that git takes for the repository's own.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use wicket_api::Home;

use super::{Location, Repository, open_plain_file};

/// It is in wicket's home, since an agent's sandbox lets commands write to the system's temporary folder, and they could
/// put settings there for a git that runs outside the sandbox. If the home is closed, this process is confined too.
pub(super) fn make_folder(home: &Home) -> io::Result<TempDir> {
    let parent = home.path().join(FOLDER);
    let _ = DirBuilder::new().mode(PRIVATE).create(&parent);
    remove_leftovers(&parent);
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).permissions(Permissions::from_mode(PRIVATE));
    builder.tempdir_in(&parent).or_else(|_| builder.tempdir())
}

impl Repository {
    pub(super) fn fill_stand_in(&mut self) -> io::Result<()> {
        let (root, Location { common, own, .. }) = (self.stand_in.path().join(ROOT), &self.location);
        fs::create_dir(&root)?;
        fs::write(root.join("config"), self.settings.for_stand_in())?;
        fs::create_dir_all(root.join("objects/info"))?;
        fs::create_dir(root.join("info"))?;
        // Git never adds an object to a store that it only borrows from.
        symlink(common.join("objects"), root.join("borrowed"))?;
        fs::write(root.join("objects/info/alternates"), "../borrowed\n")?;
        for name in ["refs", "packed-refs", "reftable", "shallow", "info/exclude"] {
            if common.join(name).exists() {
                symlink(common.join(name), root.join(name))?;
            }
        }
        copy(&common.join("HEAD"), &root.join("HEAD"))?;
        if own != common {
            self.git_dir = root.join("worktrees/own");
            fs::create_dir_all(&self.git_dir)?;
            fs::write(self.git_dir.join("commondir"), "../..\n")?;
            copy(&own.join("HEAD"), &self.git_dir.join("HEAD"))?;
            if own.join("reftable").exists() {
                symlink(own.join("reftable"), self.git_dir.join("reftable"))?;
            }
        }
        Ok(())
    }
}

/// Keeps the time of the last change, by which git tells whether an index can be trusted.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let source = open_plain_file(from)?;
    let (metadata, mut target) = (source.metadata()?, File::create_new(to)?);
    if metadata.len() > MAX_COPY {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    io::copy(&mut source.take(MAX_COPY), &mut target)?;
    target.set_modified(metadata.modified()?)
}

/// Those of a process that was killed while git ran.
fn remove_leftovers(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|at| at.elapsed().ok());
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && age.is_some_and(|age| age > LEFTOVER_AGE) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The policy protects whatever a link in the first three levels of the home leads to. This puts the links below those.
pub(super) const ROOT: &str = "repository";
const FOLDER: &str = "git";
const PREFIX: &str = "wicket-git-";
const PRIVATE: u32 = 0o700;
/// Far longer than any is in use.
const LEFTOVER_AGE: Duration = Duration::from_secs(60 * 60);
/// Bytes: the index of about a million files.
const MAX_COPY: u64 = 128 * 1024 * 1024;
