//! A mount needs something to stand on, so a path that must not be created gets a harmless file or folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::no_follow::{self, Entry};
use crate::spec::Spec;

/// All that launches have put into a project. It is saved before anything is created.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Placed {
    /// Each file with its text, and each folder.
    paths: BTreeSet<(OsString, Option<String>)>,
    exclude_files: BTreeSet<OsString>,
}

/// What one launch has to add.
#[derive(Default)]
pub(crate) struct Missing {
    paths: BTreeMap<PathBuf, Option<&'static str>>,
    excludes: Vec<(PathBuf, Vec<String>)>,
}

impl Placed {
    pub(crate) fn plan(&mut self, spec: &Spec) -> Missing {
        let mut missing = Missing { excludes: spec.git_excludes.clone(), ..Missing::default() };
        let is_missing = |path: &&Path| path.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound);
        for placeholder in &spec.placeholders {
            for path in placeholder.path.ancestors().take_while(is_missing) {
                missing.paths.insert(path.to_owned(), placeholder.text.filter(|_| path == placeholder.path));
            }
        }
        self.paths.extend(missing.paths.iter().map(|(path, text)| (path.into(), text.map(String::from))));
        self.exclude_files.extend(spec.git_excludes.iter().map(|(file, _)| file.into()));
        missing
    }

    /// Whether a launch made this path, and the user has not filled it since.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.paths.iter().any(|(placed, text)| placed == path && is_unchanged(path, text.as_deref()))
    }

    /// A file that the user has filled in the meantime stays, and so does a folder that is not empty.
    pub(crate) fn remove(&self) {
        for (path, text) in self.paths.iter().rev() {
            if is_unchanged(path.as_ref(), text.as_deref()) {
                let _ = Entry::at(path.as_ref()).and_then(|entry| entry.remove());
            }
        }
        for file in &self.exclude_files {
            let _ = edit_excludes(file.as_ref(), BTreeSet::clear);
        }
    }
}

impl Missing {
    pub(crate) fn create(self) -> Result<(), Error> {
        for (file, patterns) in self.excludes {
            // Without it the placeholders show in `git status`, which is no reason to refuse a launch.
            let _ = edit_excludes(&file, |listed| listed.extend(patterns));
        }
        for (path, text) in self.paths {
            let Err(error) = Entry::at(&path).and_then(|entry| entry.create(text.map(str::as_bytes))) else { continue };
            // Where the user cannot create it the program cannot either, short of a `chmod`, and the sweep sees that.
            let is_harmless = [ErrorKind::AlreadyExists, ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem];
            if !is_harmless.contains(&error.kind()) && path.parent().is_some_and(Path::is_dir) {
                return Err(Error::file("create the placeholder", &path)(error));
            }
        }
        Ok(())
    }
}

fn is_unchanged(path: &Path, text: Option<&str>) -> bool {
    match text {
        Some(text) => no_follow::read(path).is_ok_and(|bytes| bytes == text.as_bytes()),
        None => path.symlink_metadata().is_ok_and(|it| it.is_dir()),
    }
}

/// Changes the patterns between wicket's two marks, and leaves the rest of the file as it is.
fn edit_excludes(file: &Path, change: impl FnOnce(&mut BTreeSet<String>)) -> io::Result<()> {
    let old = match no_follow::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        bytes => String::from_utf8(bytes?).map_err(io::Error::other)?,
    };
    let marked = old.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    let (before, (listed, after)) = marked.unwrap_or((&old, ("", "")));
    let mut patterns = listed.lines().map(String::from).collect();
    change(&mut patterns);
    let listed: String = patterns.iter().flat_map(|pattern| [pattern, "\n"]).collect();
    let block = if listed.is_empty() { listed } else { [BEGIN, &listed, END].concat() };
    let new = [before, &block, after].concat();
    if new == old {
        return Ok(());
    }
    let _ = file.parent().map(|folder| Entry::at(folder)?.create(None));
    Entry::at(file)?.write(new.as_bytes())
}

const BEGIN: &str = "\n# wicket's placeholders. These lines go when its sandbox ends.\n";
const END: &str = "# End of wicket's lines.\n";
