//! pnpm, Bun and uv install a package as hard links to the files in their caches. A program that wrote to such a file
//! would change the cache, and every other project that uses the package. So the project gets copies of its own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Finding;
use crate::error::Error;
use crate::no_follow::Entry;

/// The folders that hold installed packages.
pub(super) const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// Whether it is the file that describes an installed package. Looking at every file would slow each launch, so these
/// stand for the rest.
pub(super) fn is_manifest(name: &OsStr) -> bool {
    name == "package.json" || name == "METADATA"
}

/// Replaces the hard links in each folder of packages in which one of these manifests is a hard link.
pub(super) fn replace_with_copies(manifests: &[PathBuf], roots: &[PathBuf]) -> Result<Vec<Finding>, Error> {
    let linked = manifests.iter().filter(|path| path.symlink_metadata().is_ok_and(|found| is_shared(&found)));
    let folders: BTreeSet<_> = linked.filter_map(|manifest| outermost_package_folder(manifest, roots)).collect();
    folders.into_iter().map(copy_all).collect()
}

fn outermost_package_folder<'a>(manifest: &'a Path, roots: &[PathBuf]) -> Option<&'a Path> {
    let in_project = manifest.ancestors().take_while(|folder| !roots.iter().any(|root| root == folder));
    in_project.filter(|folder| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name))).last()
}

fn copy_all(folder: &Path) -> Result<Finding, Error> {
    // A folder that cannot be listed is hidden from the program.
    let entries = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    let mut files: Vec<_> = entries.filter(|entry| entry.metadata().is_ok_and(|found| is_shared(&found))).collect();
    // The manifests go last, so that the next launch finishes a copy that was interrupted.
    files.sort_by_key(|file| is_manifest(file.file_name()));
    for file in &files {
        match Entry::at(file.path()).and_then(|entry| entry.replace_with_copy()) {
            Err(source) if source.kind() != ErrorKind::NotFound => {
                return Err(Error::SharedFile { path: file.path().to_owned(), source });
            }
            _ => {}
        }
    }
    Ok(Finding::Copied { folder: folder.to_owned(), files: files.len() })
}

/// Whether it is a file with several names, which this user may be able to change.
fn is_shared(file: &Metadata) -> bool {
    let is_own = file.uid() == rustix::process::geteuid().as_raw();
    let is_open_to_others = file.mode() & 0o022 != 0;
    file.is_file() && file.nlink() > 1 && (is_own || is_open_to_others)
}
