//! Lists the files that a recursive reader would open.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::analysis::{Part, Tree, weigh};
use crate::glob::{Glob, expand_braces};
use crate::paths::resolve;
use crate::rule::path::Segments;

/// How a reader picks files. The default is all of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reach {
    pub(crate) skips_hidden: bool,
    pub(crate) skips_ignored: bool,
    /// Even though it skips what is ignored.
    pub(crate) enters_git: bool,
    pub(crate) follows_links: bool,
    /// If there are any, only the files that match one, hidden and ignored ones included.
    pub(crate) globs: Vec<String>,
}

/// The work that one call has caused so far.
#[derive(Default)]
pub(crate) struct Budget {
    visited: usize,
    hidden_bytes: usize,
    visible_bytes: usize,
}

impl Budget {
    pub(crate) fn visit(&mut self) -> Option<()> {
        self.visited += 1;
        (self.visited <= MAX_VISITS).then_some(())
    }
}

/// Errs towards listing a file that the reader would skip.
pub(crate) fn list(part: &mut Part, root: &Path, reach: &Reach, budget: &mut Budget) -> Tree {
    let mut tree = Tree::default();
    if walk(root, reach, budget, &mut tree).is_none() {
        (tree.lacks_hidden, tree.lacks_visible) = (!reach.skips_hidden || !reach.globs.is_empty(), true);
        // What the listing lacks is judged as if it were below the root, and a link can lead anywhere.
        if reach.follows_links {
            part.doubt("it follows links, and not all that they lead to could be checked");
        }
    }
    tree
}

fn walk(root: &Path, reach: &Reach, budget: &mut Budget, tree: &mut Tree) -> Option<()> {
    let globs = name_globs(&reach.globs)?;
    let only_globs = !globs.is_empty();
    let mut inherited = Vec::new();
    // Outside a repository, .gitignore has no effect.
    let top = root.ancestors().position(|folder| folder.join(".git").exists()).filter(|_| reach.skips_ignored);
    for folder in root.ancestors().take(top.map_or(0, |top| top + 1)).skip(1).collect::<Vec<_>>().into_iter().rev() {
        read_ignores(folder, true, &mut inherited);
    }
    let mut folders = VecDeque::from([(root.to_owned(), Rc::new(inherited))]);
    while let Some((folder, mut ignores)) = folders.pop_front() {
        let Ok(entries) = fs::read_dir(&folder) else { continue };
        let entries = entries.flatten().map(|entry| budget.visit().map(|()| entry)).collect::<Option<Vec<_>>>()?;
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        if reach.skips_ignored && has(".git") {
            // The ignore files of an outer repository do not reach into this one.
            Rc::make_mut(&mut ignores).retain(|ignore| ignore.keeps);
        }
        if reach.skips_ignored && IGNORE_FILES.into_iter().any(has) {
            read_ignores(&folder, top.is_some(), Rc::make_mut(&mut ignores));
        }
        for entry in entries {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            let name = path.file_name()?.to_string_lossy();
            let picked = globs.iter().any(|glob| glob.matches(&name, true));
            let matching = || ignores.iter().filter(|ignore| ignore.matches(&path, kind.is_dir()));
            let skipped = || {
                !matching().any(|ignore| ignore.keeps)
                    && (reach.skips_hidden && name.starts_with('.')
                        || reach.skips_ignored && !reach.enters_git && name == ".git"
                        || matching().next().is_some())
            };
            if kind.is_symlink() && !reach.follows_links || !picked && (only_globs && kind.is_file() || skipped()) {
                continue;
            }
            if kind.is_dir() {
                folders.push_back((path, Rc::clone(&ignores)));
                continue;
            }
            record(path.strip_prefix(root).ok()?, budget, tree);
            if kind.is_symlink() {
                let (target, _) = resolve(&path)?;
                let is_walked = target.starts_with(root) && !reach.skips_hidden && !reach.skips_ignored;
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
    *spent += weigh(&text);
    let fits = *spent <= MAX_LISTING;
    *lacks |= !fits;
    tree.files.extend(fits.then(|| text.into_owned()));
    fits
}

/// The last segment of each glob, which matches at least the files that the glob does. One with `!` only removes files.
fn name_globs(globs: &[String]) -> Option<Vec<Glob>> {
    let mut names = Vec::new();
    for glob in globs.iter().filter(|glob| !glob.starts_with('!') && !glob.is_empty()) {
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
/// Bytes of hidden names, and as many of others. Together they take half of an analysis.
const MAX_LISTING: usize = 64 * 1024;
/// Bytes: ten times the largest common template.
const MAX_IGNORE_FILE: u64 = 64 * 1024;
/// Each is tried on each entry.
const MAX_PATTERNS: usize = 1000;
