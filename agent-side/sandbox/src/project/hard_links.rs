//! pnpm, Bun and uv install a package as hard links to the files in their caches, and `git clone` of a local folder links
//! the two repositories' objects. A program that wrote to such a file would change it outside the project too. So the
//! project gets copies of its own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Finding;
use super::walk::Survey;
use crate::error::Error;
use crate::no_follow::Entry;

/// The folders that hold installed packages.
pub(super) const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// Whether it is the file that describes an installed package. Looking at every file would slow each launch, so these
/// stand for the rest.
pub(super) fn is_manifest(name: &OsStr) -> bool {
    name == "package.json" || name == "METADATA"
}

/// Replaces the hard links in each folder of packages or of git's objects that shows a sign of having any.
pub(super) fn replace_with_copies(survey: &Survey, roots: &[PathBuf]) -> Result<Vec<Finding>, Error> {
    let linked = survey.manifests.iter().filter(|path| path.symlink_metadata().is_ok_and(|found| is_shared(&found)));
    let folders: BTreeSet<_> = linked.filter_map(|manifest| outermost_package_folder(manifest, roots)).collect();
    let objects = survey.git_folders.iter().map(|folder| folder.join("objects")).filter(|it| has_shared_objects(it));
    folders.into_iter().map(copy_all).chain(objects.map(|folder| copy_all(&folder))).collect()
}

/// Looks at every pack, but at only some of the loose objects, of which there can be thousands.
fn has_shared_objects(objects: &Path) -> bool {
    walk(objects).take(SAMPLED_OBJECTS).chain(walk(&objects.join("pack"))).any(|entry| is_shared_entry(&entry))
}

/// A folder that cannot be listed is hidden from the program.
fn walk(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkDir::new(folder).follow_root_links(false).into_iter().flatten()
}

fn outermost_package_folder<'a>(manifest: &'a Path, roots: &[PathBuf]) -> Option<&'a Path> {
    let in_project = manifest.ancestors().take_while(|folder| !roots.iter().any(|root| root == folder));
    in_project.filter(|folder| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name))).last()
}

fn copy_all(folder: &Path) -> Result<Finding, Error> {
    let mut files: Vec<_> = walk(folder).filter(is_shared_entry).collect();
    // The sampled objects and the manifests go last, so that the next launch finishes a copy that was interrupted.
    files.reverse();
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

fn is_shared_entry(entry: &DirEntry) -> bool {
    entry.metadata().is_ok_and(|found| is_shared(&found))
}

/// Whether it is a file with several names, which this user may be able to change.
fn is_shared(file: &Metadata) -> bool {
    let is_own = file.uid() == rustix::process::geteuid().as_raw();
    let is_open_to_others = file.mode() & 0o022 != 0;
    file.is_file() && file.nlink() > 1 && (is_own || is_open_to_others)
}

/// All of a small repository's objects. In a larger one, enough to meet those of a clone.
const SAMPLED_OBJECTS: usize = 256;
