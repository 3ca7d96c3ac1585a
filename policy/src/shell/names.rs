//! Lists of file names that `xargs` can pass on without surprises. A name with a space or a leading dash would become
//! other arguments, and a symlink can lead anywhere, so every name is looked at.

use std::fs;
use std::path::{Path, PathBuf};

use super::Shell;
use crate::analysis::Part;
use crate::programs::{Arg, Value};
use crate::repository;
use crate::tree::name_glob;

/// Whole names of files, one to a line.
#[derive(Clone)]
pub(super) enum NameList {
    /// Some of those below these folders. With `globs`, only those that match one.
    Below { folders: Vec<String>, globs: Vec<String> },
    /// Some of those that git tracks.
    Tracked,
}

impl NameList {
    /// What a read-only command prints, given the list on its input. `found` is what it is known to print names of.
    pub(super) fn printed_by(
        name: &str,
        args: &[Arg],
        found: Option<&super::Found>,
        input: Option<Self>,
    ) -> Option<Self> {
        let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
        let is_count = |text: &&str| *text == "-n" || text.trim_start_matches('-').parse::<u32>().is_ok();
        match (name, texts.as_slice(), found) {
            _ if args.iter().any(|arg| arg.value != Value::Known) => None,
            ("find", _, Some(found)) if !texts.iter().any(|text| matches!(*text, "-printf" | "-ls")) => {
                let globs = found.first()?.1.globs.clone();
                Some(Self::Below { folders: found.iter().map(|(folder, _)| folder.clone()).collect(), globs })
            }
            ("git", ["ls-files", ..], Some(_)) => Some(Self::Tracked),
            ("sort", [], _) => input,
            ("head" | "tail", _, _)
                if texts.iter().all(is_count) && texts.first().is_none_or(|it| it.starts_with('-')) =>
            {
                input
            }
            ("grep", [pattern] | ["-v" | "-E" | "-vE" | "-Ev" | "-i", pattern], _) if !pattern.starts_with('-') => {
                input
            }
            _ => None,
        }
    }
}

impl Shell<'_, '_> {
    /// Whether `xargs`, with these arguments, gives a program that only reads nothing but the plain files of a list.
    pub(super) fn passes_plain_names(&self, list: &NameList, args: &[Arg]) -> bool {
        let is_option = |arg: &&Arg| matches!(arg.text.as_str(), "-0" | "-r" | "-n1" | "--null" | "--no-run-if-empty");
        let program = args.iter().find(|arg| !is_option(arg)).map_or("", |arg| arg.text.as_str());
        // An earlier command could make a file with another name.
        let is_unchanged = self.parts.iter().all(Part::changes_nothing);
        let is_known = args.iter().all(|arg| arg.value == Value::Known);
        READERS.contains(&program) && is_known && is_unchanged && self.cwds.iter().all(|cwd| is_plain(list, cwd))
    }
}

fn is_plain(list: &NameList, cwd: &Path) -> bool {
    match list {
        NameList::Tracked => {
            let Some((files, cwd)) = repository::tracked_files(cwd).zip(cwd.canonicalize().ok()) else { return false };
            let is_own_file = |file: &PathBuf| file.canonicalize().is_ok_and(|real| real == *file) || !file.exists();
            let is_fine =
                |file: &PathBuf| file.strip_prefix(&cwd).map_or(true, |name| is_plain_name(name) && is_own_file(file));
            files.len() <= MAX_ENTRIES && files.iter().all(is_fine)
        }
        NameList::Below { folders, globs } => folders.iter().all(|folder| is_plain_below(cwd, folder, globs).is_some()),
    }
}

fn is_plain_below(cwd: &Path, folder: &str, globs: &[String]) -> Option<()> {
    let globs = globs.iter().map(|glob| name_glob(glob)).collect::<Option<Vec<_>>>().unwrap_or_default();
    is_plain_name(folder.as_ref()).then_some(())?;
    let (mut folders, mut visited) = (vec![PathBuf::from(folder)], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(cwd.join(&folder)).ok()? {
            let entry = entry.ok()?;
            let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
            let is_listed = globs.is_empty() || globs.iter().any(|glob| glob.matches(&name.to_string_lossy(), true));
            let path = folder.join(name);
            visited += 1;
            (visited <= MAX_ENTRIES && (!is_listed || is_plain_name(&path) && !kind.is_symlink())).then_some(())?;
            folders.extend(kind.is_dir().then_some(path));
        }
    }
    Some(())
}

fn is_plain_name(path: &Path) -> bool {
    let is_plain = |c: char| c.is_ascii_graphic() && !"'\"\\".contains(c);
    path.to_str().is_some_and(|text| !text.starts_with('-') && text.chars().all(is_plain))
}

/// None of them goes into a folder by itself, so each reads only what is listed.
const READERS: [&str; 5] = ["wc", "cat", "head", "tail", "sha256sum"];
/// Some tens of milliseconds.
const MAX_ENTRIES: usize = 30_000;
