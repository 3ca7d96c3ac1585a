//! A folder as a tar archive, for a backup or for an agent's proposal. Links stay links.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use tar::{Archive, Builder, EntryType};
use walkdir::WalkDir;
use wicket_api::Error;

use crate::manifest;
use crate::snapshot::{MAX_SERVER_ENTRIES, Purpose};

/// Packs all of a folder but its sockets and pipes.
pub fn pack<W: Write>(folder: &Path, to: W) -> io::Result<W> {
    pack_if(folder, to, |_| true)
}

/// Packs what a deployment of this folder could use. Its `app.toml` is checked first.
pub fn pack_app<W: Write>(folder: &Path, to: W) -> Result<W, Error> {
    let file = manifest::own_file(folder);
    let purpose = Purpose::of(&file.as_deref().map(manifest::read).transpose()?.unwrap_or_default());
    pack_if(folder, to, |path| !purpose.leaves_out(path)).map_err(Error::at(folder))
}

/// The bytes that [`pack`] would write, roughly.
pub fn size_of(folder: &Path) -> u64 {
    let sizes = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| Some(entry.metadata().ok()?.len()));
    sizes.map(|size| size + ENTRY_OVERHEAD).sum()
}

/// Takes only files, folders and links, and writes nothing outside `to`. So what it writes is no larger than the archive.
pub fn unpack(archive: impl Read, to: &Path) -> io::Result<()> {
    // Every write goes through this, so no link that the archive has made can lead one out.
    let root = Dir::open_ambient_dir(to, cap_std::ambient_authority())?;
    for (count, entry) in Archive::new(archive).entries()?.enumerate() {
        if count > MAX_SERVER_ENTRIES {
            return Err(io::Error::other(format!("it holds over {MAX_SERVER_ENTRIES} files")));
        }
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => root.create_dir(path)?,
            EntryType::Symlink => root.symlink_contents(entry.link_name()?.unwrap_or_default(), path)?,
            EntryType::Regular => {
                let mode = entry.header().mode()? & 0o755 | 0o600;
                let mut file = root.open_with(path, OpenOptions::new().write(true).create_new(true).mode(mode))?;
                io::copy(&mut entry, &mut file)?;
                let modified = UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime()?));
                file.into_std().set_modified(modified.unwrap_or(UNIX_EPOCH))?;
            }
            _ => return Err(io::Error::other("it holds something that is no file, folder or link")),
        }
    }
    Ok(())
}

fn pack_if<W: Write>(folder: &Path, to: W, takes: impl Fn(&Path) -> bool) -> io::Result<W> {
    let mut builder = Builder::new(to);
    builder.follow_symlinks(false);
    builder.sparse(false);
    let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| takes(&relative(entry.path()))) {
        let entry = entry?;
        let kind = entry.file_type();
        if kind.is_file() || kind.is_dir() || kind.is_symlink() {
            builder.append_path_with_name(entry.path(), relative(entry.path()))?;
        }
    }
    builder.into_inner()
}

const ENTRY_OVERHEAD: u64 = 1024;

#[cfg(test)]
mod tests {
    use tar::Header;

    use super::*;

    #[test]
    fn no_entry_is_written_outside() {
        let (outside, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut builder = Builder::new(Vec::new());
        let mut header = Header::new_gnu();
        header.set_size(0);
        header.set_mode(0o644);
        header.set_mtime(0);
        header.set_entry_type(EntryType::Symlink);
        builder.append_link(&mut header.clone(), "way", outside.path()).unwrap();
        header.set_entry_type(EntryType::Regular);
        builder.append_data(&mut header, "way/planted", io::empty()).unwrap();
        assert!(unpack(builder.into_inner().unwrap().as_slice(), to.path()).is_err());
        assert!(to.path().join("way").is_symlink());
        assert_eq!(outside.path().read_dir().unwrap().count(), 0);
    }
}
