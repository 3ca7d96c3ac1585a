//! Lists the files that a recursive reader would open.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::analysis::{Tree, json_size_of};
use crate::glob::{Glob, expand_braces};
use crate::judge::prefilter::FilePrefilter;
use crate::paths::{is_virtualenv, resolve};
use crate::rule::path::Segments;

/// How a reader picks files. The default is all of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct FileFilter {
    pub(crate) skips_hidden: bool,
    pub(crate) skips_ignored: bool,
    /// Even though it skips what is ignored.
    pub(crate) enters_git: bool,
    pub(crate) follows_links: bool,
    /// If there are any, only the files that match one, hidden and ignored ones included.
    pub(crate) globs: Vec<String>,
    /// The names that it is told to leave out.
    pub(crate) excluded_files: Vec<Glob>,
    pub(crate) excluded_folders: Vec<Glob>,
}

/// The work that one call has caused so far.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    visited: usize,
    hidden_bytes: usize,
    visible_bytes: usize,
    /// When the first folder was sifted.
    sifting_since: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) tree: Tree,
    /// Whether every entry was visited.
    pub(crate) was_walked: bool,
    pub(crate) virtualenvs: Vec<String>,
}

impl FileFilter {
    /// Takes globs as ripgrep does: one with `!` leaves files out, and the last that matches wins.
    pub(crate) fn with_globs<'a>(mut self, globs: impl IntoIterator<Item = &'a str>) -> Self {
        for glob in globs {
            let Some(excluded) = glob.strip_prefix('!') else {
                self.globs.push(glob.to_owned());
                self.excluded_files = Vec::new();
                self.excluded_folders = Vec::new();
                continue;
            };
            let is_anywhere = excluded.starts_with("**/");
            let name = excluded.trim_start_matches("**/");
            match name.strip_suffix('/').or_else(|| name.strip_suffix("/**").filter(|_| is_anywhere)) {
                Some(folder) => self.excluded_folders.extend(name_glob(folder)),
                None => self.exclude(name),
            }
        }
        self
    }

    /// Leaves out the files and the folders of this name.
    pub(crate) fn exclude(&mut self, name: &str) {
        self.excluded_files.extend(name_glob(name));
        self.excluded_folders.extend(name_glob(name));
    }
}

impl Budget {
    pub(crate) fn for_sifting(self) -> Self {
        Self { sifting_since: self.sifting_since.or_else(|| Some(Instant::now())), ..self }
    }

    fn visit(&mut self, is_sifting: bool) -> Option<()> {
        self.visited += 1;
        let has_time = || self.sifting_since.is_some_and(|since| since.elapsed() < MAX_SIFTING);
        (if is_sifting { has_time() } else { self.visited <= MAX_VISITS }).then_some(())
    }
}

impl Listing {
    pub(crate) fn is_complete(&self) -> bool {
        self.was_walked && !self.tree.lacks_hidden && !self.tree.lacks_visible
    }
}

/// A pattern for one name, unless programs could disagree about it.
pub(crate) fn name_glob(pattern: &str) -> Option<Glob> {
    (!pattern.is_empty() && !pattern.contains(['/', '\\', '!', '^', '{', ',', '[']) && !pattern.contains("**"))
        .then(|| Glob::parse(pattern))
}

/// Whether git ignores the path, or a folder above it.
pub(crate) fn is_ignored(path: &Path) -> bool {
    let Some(depth) = path.ancestors().position(|folder| folder.join(".git").exists()) else { return false };
    let chain: Vec<_> = path.ancestors().take(depth + 1).collect();
    let mut ignores = Vec::new();
    chain.windows(2).rev().any(|pair| {
        let (entry, folder) = (pair[0], pair[1]);
        read_ignores(folder, true, &mut ignores);
        let matching = || ignores.iter().filter(|ignore| ignore.matches(entry, !entry.is_file()));
        matching().next().is_some() && !matching().any(|ignore| ignore.keeps)
    })
}

/// Errs towards listing a file that the reader would skip. With a prefilter, only the files that it keeps are listed.
pub(crate) fn list(
    root: &Path,
    file_filter: &FileFilter,
    prefilter: Option<FilePrefilter>,
    budget: &mut Budget,
) -> Listing {
    let mut listing = Listing::default();
    listing.was_walked = walk(root, file_filter, prefilter, budget, &mut listing).is_some();
    if !listing.was_walked {
        listing.tree.lacks_hidden = !file_filter.skips_hidden || !file_filter.globs.is_empty();
        listing.tree.lacks_visible = true;
    }
    listing
}

fn walk(
    root: &Path,
    file_filter: &FileFilter,
    mut prefilter: Option<FilePrefilter>,
    budget: &mut Budget,
    listing: &mut Listing,
) -> Option<()> {
    let Listing { tree, virtualenvs, .. } = listing;
    let globs = name_globs(&file_filter.globs)?;
    let only_globs = !globs.is_empty();
    let mut inherited = Vec::new();
    // Outside a repository, .gitignore has no effect.
    let top = root.ancestors().position(|folder| folder.join(".git").exists()).filter(|_| file_filter.skips_ignored);
    for folder in root.ancestors().take(top.map_or(0, |top| top + 1)).skip(1).collect::<Vec<_>>().into_iter().rev() {
        read_ignores(folder, true, &mut inherited);
    }
    let is_root_suspect = prefilter
        .as_ref()
        .is_none_or(|prefilter| root.iter().any(|name| prefilter.is_suspect(&name.to_string_lossy())));
    let mut folders = VecDeque::from([(root.to_owned(), Rc::new(inherited), is_root_suspect)]);
    while let Some((folder, mut ignores, is_suspect)) = folders.pop_front() {
        let Ok(entries) = fs::read_dir(&folder) else { continue };
        let entries = entries
            .flatten()
            .map(|entry| budget.visit(prefilter.is_some()).map(|()| entry))
            .collect::<Option<Vec<_>>>()?;
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        if file_filter.skips_ignored && has(".git") {
            // The ignore files of an outer repository do not reach into this one.
            Rc::make_mut(&mut ignores).retain(|ignore| ignore.keeps);
        }
        if file_filter.skips_ignored && IGNORE_FILES.into_iter().any(has) {
            read_ignores(&folder, top.is_some(), Rc::make_mut(&mut ignores));
        }
        for entry in entries {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            let name = path.file_name()?.to_string_lossy();
            let picked = globs.iter().any(|glob| glob.matches(&name, true));
            let matching = || ignores.iter().filter(|ignore| ignore.matches(&path, kind.is_dir()));
            let skipped = || {
                !matching().any(|ignore| ignore.keeps)
                    && (file_filter.skips_hidden && name.starts_with('.')
                        || file_filter.skips_ignored && !file_filter.enters_git && name == ".git"
                        || matching().next().is_some())
            };
            if kind.is_symlink() && !file_filter.follows_links || !picked && (only_globs && kind.is_file() || skipped())
            {
                continue;
            }
            let excluded = if kind.is_dir() { &file_filter.excluded_folders } else { &file_filter.excluded_files };
            if !kind.is_symlink() && excluded.iter().any(|glob| glob.matches(&name, false)) {
                continue;
            }
            let is_suspect = is_suspect || prefilter.as_ref().is_some_and(|prefilter| prefilter.is_suspect(&name));
            if kind.is_dir() {
                if name.starts_with(".env") && is_virtualenv(&path) {
                    virtualenvs.push(path.to_string_lossy().into_owned());
                    if let Some(prefilter) = &mut prefilter {
                        prefilter.add_virtualenv(&path.to_string_lossy());
                    }
                }
                folders.push_back((path, Rc::clone(&ignores), is_suspect));
                continue;
            }
            if is_suspect && prefilter.as_ref().is_none_or(|prefilter| prefilter.keeps(&path.to_string_lossy())) {
                record(path.strip_prefix(root).ok()?, budget, tree);
            }
            if kind.is_symlink() {
                let (target, _) = resolve(&path)?;
                let is_walked = target.starts_with(root) && !file_filter.skips_hidden && !file_filter.skips_ignored;
                (record(&target, budget, tree) && (is_walked || !target.is_dir())).then_some(())?;
            }
        }
    }
    Some(())
}

/// Returns whether it is listed. Hidden files have an allowance of their own: most rules about secrets name them, and
/// they are few.
fn record(path: &Path, budget: &mut Budget, tree: &mut Tree) -> bool {
    let text = path.to_string_lossy();
    let (spent, lacks) = if text.starts_with('.') || text.contains("/.") || path.is_absolute() {
        (&mut budget.hidden_bytes, &mut tree.lacks_hidden)
    } else {
        (&mut budget.visible_bytes, &mut tree.lacks_visible)
    };
    // These are many, and their names are hashes that no rule would name.
    if text.contains(".git/objects/") {
        return false;
    }
    *spent += json_size_of(&text);
    let fits = *spent <= MAX_LISTING;
    *lacks |= !fits;
    tree.files.extend(fits.then(|| text.into_owned()));
    fits
}

/// The last segment of each glob, which matches at least the files that the glob does.
fn name_globs(globs: &[String]) -> Option<Vec<Glob>> {
    let mut names = Vec::new();
    for glob in globs.iter().filter(|glob| !glob.is_empty()) {
        let all = expand_braces(glob)?;
        names.extend(all.iter().filter_map(|glob| glob.trim_end_matches('/').rsplit('/').next()).map(Glob::parse));
    }
    (names.len() <= MAX_PATTERNS).then_some(names)
}

#[derive(Clone)]
struct Ignore {
    base: PathBuf,
    pattern: Segments,
    only_folders: bool,
    /// A line with `!`. It wins wherever it stands, and brings back a hidden file too.
    keeps: bool,
}

impl Ignore {
    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let rest = || path.to_str()?.strip_prefix(self.base.to_str()?);
        (is_folder || !self.only_folders) && rest().is_some_and(|rest| self.pattern.follow(rest, false).is_match)
    }
}

fn read_ignores(folder: &Path, in_repository: bool, ignores: &mut Vec<Ignore>) {
    for name in IGNORE_FILES {
        let path = folder.join(name);
        // Opening a named pipe would block.
        let Some(size) = fs::metadata(&path).ok().filter(fs::Metadata::is_file).map(|file| file.len()) else {
            continue;
        };
        let text = (size <= MAX_IGNORE_FILE).then(|| fs::read_to_string(&path).ok()).flatten();
        // A file that cannot be read in full might bring anything back.
        let text = text.filter(|text| ignores.len() + text.lines().count() <= MAX_PATTERNS);
        for line in text.as_deref().unwrap_or("!*").lines().map(str::trim_end) {
            let (keeps, line) = line.strip_prefix('!').map_or((false, line), |rest| (true, rest));
            let pattern = line.trim_end_matches('/');
            // Not every reader obeys the other files, so only what they bring back counts.
            let counts = keeps || in_repository && name == ".gitignore";
            if pattern.is_empty() || line.starts_with('#') || !counts {
                continue;
            }
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            if let Some(pattern) = Segments::parse(Path::new(""), &format!("{anywhere}{pattern}")) {
                ignores.push(Ignore { base: folder.to_owned(), pattern, only_folders: line.ends_with('/'), keeps });
            }
        }
    }
}

const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".rgignore"];
/// Folder entries for each call: some tens of milliseconds.
const MAX_VISITS: usize = 30_000;
/// For each call, and well within the time that agents give a hook. A warm disk yields about a million entries.
const MAX_SIFTING: Duration = Duration::from_secs(3);
/// Bytes of hidden names, and as many of others. Together they take half of an analysis.
const MAX_LISTING: usize = 64 * 1024;
/// Bytes: ten times the largest common template.
const MAX_IGNORE_FILE: u64 = 64 * 1024;
/// Each is tried on each entry.
const MAX_PATTERNS: usize = 1000;
