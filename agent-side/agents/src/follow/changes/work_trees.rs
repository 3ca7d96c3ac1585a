//! A repository and its submodules as one tree of files. Each is opened by itself, and git enters none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::version::{Room, Version};
use crate::git::work_tree::{Entry, Kind};
use crate::git::{Error, Repository};

pub(super) struct WorkTrees {
    /// Each with its path in the first. A submodule comes after the repository that holds it.
    repositories: Vec<(PathBuf, Repository)>,
    /// The files that may differ from the commit, with what the commit has.
    pub(super) files: BTreeMap<PathBuf, Option<Entry>>,
}

impl WorkTrees {
    pub(super) fn compare(repository: Repository, commit: Option<&str>) -> Result<Self, Error> {
        let mut work_trees = Self { repositories: Vec::new(), files: BTreeMap::new() };
        work_trees.add(PathBuf::new(), repository, commit)?;
        Ok(work_trees)
    }

    /// Forgets the files of the submodules for which `is_left_out` holds.
    pub(super) fn leave_out(&mut self, is_left_out: impl Fn(&Repository) -> bool) {
        for (prefix, _) in self.repositories.iter().filter(|(_, repository)| is_left_out(repository)) {
            self.files.retain(|path, _| path == prefix || !path.starts_with(prefix));
        }
    }

    /// What is at the path now. A file behind a linked folder counts as absent, as it does for git.
    pub(super) fn on_disk(&self, path: &Path, room: &mut Room) -> Option<Version> {
        let outermost = &self.repositories.first()?.1;
        let whole = outermost.location().top.join(path);
        let metadata = whole.symlink_metadata().ok()?;
        whole.parent().filter(|folder| folder.canonicalize().is_ok_and(|real| real == *folder))?;
        if !metadata.is_dir() {
            let mut version = Version::on_disk(&whole, &metadata, room)?;
            if version.kind == Kind::Executable && !outermost.trusts_modes() {
                version.kind = Kind::File;
            }
            return Some(version);
        }
        match outermost.inner(path).and_then(|inner| inner.head()) {
            Err(Error::NoRepository) => None,
            head => Some(Version::of_repository(head.ok().flatten().as_deref())),
        }
    }

    /// What the commit has at those of the paths that are in [`Self::files`].
    pub(super) fn committed(&self, paths: &[&Path], room: &mut Room) -> Result<BTreeMap<PathBuf, Version>, Error> {
        let mut versions = BTreeMap::new();
        for (prefix, repository) in &self.repositories {
            let own = paths.iter().filter(|path| self.holder_of(path) == prefix);
            let entries: Vec<_> = own.filter_map(|path| Some((*path, self.files.get(*path)?.as_ref()?))).collect();
            let hashes: Vec<_> = entries.iter().map(|(_, entry)| entry.hash.as_str()).collect();
            let blobs = repository.blobs(&hashes, |size| room.take(size))?;
            for (path, Entry { kind, hash }) in entries {
                let version = match kind {
                    Kind::Repository => Version::of_repository(Some(hash)),
                    Kind::Executable if !repository.trusts_modes() => {
                        Version::new(Kind::File, blobs.get(hash).cloned())
                    }
                    kind => Version::new(*kind, blobs.get(hash).cloned()),
                };
                versions.insert(path.to_owned(), version);
            }
        }
        Ok(versions)
    }

    /// Those of the files whose Windows line ends git stores as plain ones.
    pub(super) fn with_converted_line_ends(&self, paths: &[&Path]) -> Result<Vec<PathBuf>, Error> {
        let mut converted = Vec::new();
        for (prefix, repository) in &self.repositories {
            let own = paths.iter().filter(|path| self.holder_of(path) == prefix);
            let own: Vec<_> = own.filter_map(|path| path.strip_prefix(prefix).ok()).collect();
            converted.extend(repository.with_converted_line_ends(&own)?.iter().map(|path| prefix.join(path)));
        }
        Ok(converted)
    }

    fn add(&mut self, prefix: PathBuf, repository: Repository, commit: Option<&str>) -> Result<(), Error> {
        let differences = repository.differences(commit)?;
        self.files.extend(differences.files.into_iter().map(|(path, entry)| (prefix.join(path), entry)));
        let at = self.repositories.len();
        self.repositories.push((prefix.clone(), repository));
        for (path, commit) in differences.submodules {
            if self.repositories.len() > MAX_SUBMODULES {
                break;
            }
            let added = self.repositories[at].1.inner(&path);
            let added = added.and_then(|submodule| self.add(prefix.join(path), submodule, Some(&commit)));
            // Of a submodule that is not checked out, or lacks that commit, only a change of its commit is told.
            if added == Err(Error::TooSlow) {
                return added;
            }
        }
        Ok(())
    }

    /// The path of the innermost repository that has this path among its files.
    fn holder_of(&self, path: &Path) -> &Path {
        let mut prefixes = self.repositories.iter().map(|(prefix, _)| prefix.as_path());
        prefixes.rfind(|prefix| path.starts_with(prefix) && path != *prefix).unwrap_or(Path::new(""))
    }
}

/// Each takes five more calls of git at the start of a run.
const MAX_SUBMODULES: usize = 32;
