//! Finds what needs protecting in a project. It reads names and kinds from the folders' listings, and looks at no file.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use wicket_policy::{PathRules, Policy, Restriction};

use super::git_folders::{self, CONTROL_FILES};
use super::hard_links::{PACKAGE_FOLDERS, is_manifest};
use crate::spec::{is_within, real};

/// What is in some writable folders. Any of these paths may be a link.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) hidden: Vec<PathBuf>,
    pub(super) read_only: Vec<PathBuf>,
    /// Sockets and named pipes, on which a program outside may be waiting.
    pub(super) sockets: Vec<PathBuf>,
    /// Each `.git` that is not a folder.
    pub(super) git_pointers: Vec<PathBuf>,
    /// Whatever git would take for a git folder, under any name.
    pub(super) git_folders: Vec<PathBuf>,
    /// Links to folders, through which a rule leads to something below.
    pub(super) links_on_the_way: Vec<PathBuf>,
    /// The files that may describe installed packages.
    pub(super) manifests: Vec<PathBuf>,
    /// Folders that could not be listed.
    pub(super) unlisted: Vec<PathBuf>,
}

/// Which of the `Edit` rules apply in a folder.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    All,
    /// All but those for git's own files, which are told by the folder's shape. A branch may be called `hooks`.
    Git,
    /// None: it is read-only already, or holds installed packages, which bring their authors' editor settings.
    NoEdits,
}

struct Walk<'a> {
    rules: PathRules<'a>,
    /// Each is walked on its own, with the rules taken from its own top.
    roots: &'a [PathBuf],
}

impl Survey {
    pub(super) fn take(roots: &[PathBuf], policy: &Policy) -> Self {
        let mut survey = Self::default();
        for root in roots {
            let walk = Walk { rules: policy.path_rules(root, root), roots };
            if let Some(restriction) = walk.rules.of_path(root) {
                survey.add(root.clone(), restriction);
            }
            let is_git_folder = root.join("HEAD").exists() && !root.join(".git").exists();
            let mut level = vec![(root.clone(), if is_git_folder { Scope::Git } else { Scope::All })];
            while !level.is_empty() {
                level = walk.visit_all(&level, &mut survey);
            }
        }
        survey
    }

    /// With those that only a pointer reveals.
    pub(super) fn all_git_folders(&self, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
        let named = self.git_pointers.iter().filter_map(|pointer| git_folders::target_of(pointer));
        let mut folders: BTreeSet<_> = named.chain(self.git_folders.iter().cloned()).collect();
        let shared: Vec<_> = folders.iter().filter_map(|it| git_folders::target_of(&it.join("commondir"))).collect();
        folders.extend(shared);
        folders.retain(|folder| is_within(folder, roots));
        folders
    }

    fn add(&mut self, path: PathBuf, restriction: Restriction) {
        match restriction {
            Restriction::Hidden => self.hidden.push(path),
            Restriction::ReadOnly => self.read_only.push(path),
        }
    }

    fn append(&mut self, other: Self) {
        self.hidden.extend(other.hidden);
        self.read_only.extend(other.read_only);
        self.sockets.extend(other.sockets);
        self.git_pointers.extend(other.git_pointers);
        self.git_folders.extend(other.git_folders);
        self.links_on_the_way.extend(other.links_on_the_way);
        self.manifests.extend(other.manifests);
        self.unlisted.extend(other.unlisted);
    }
}

impl Walk<'_> {
    /// Visits the folders of one depth, on several threads if there are many, and returns those of the next.
    fn visit_all(&self, level: &[(PathBuf, Scope)], survey: &mut Survey) -> Vec<(PathBuf, Scope)> {
        let taken = AtomicUsize::new(0);
        let work = || {
            let (mut found, mut next) = (Survey::default(), Vec::new());
            while let Some((folder, scope)) = level.get(taken.fetch_add(1, Ordering::Relaxed)) {
                match list(folder) {
                    Ok(entries) => self.visit(folder, *scope, &entries, &mut found, &mut next),
                    Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {}
                    Err(_) => found.unlisted.push(folder.clone()),
                }
            }
            (found, next)
        };
        let wanted = (level.len() / FOLDERS_PER_THREAD).min(MAX_THREADS);
        let threads =
            if wanted > 1 { wanted.min(std::thread::available_parallelism().map_or(1, usize::from)) } else { 1 };
        let results = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let mut results = vec![work()];
            results.extend(
                others.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            results
        });
        let mut level = Vec::new();
        for (found, next) in results {
            survey.append(found);
            level.extend(next);
        }
        level
    }

    fn visit(
        &self,
        folder: &Path,
        scope: Scope,
        entries: &[(OsString, FileType)],
        found: &mut Survey,
        next: &mut Vec<(PathBuf, Scope)>,
    ) {
        let has = |wanted| entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let is_named_git = folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
        let is_git_folder = is_named_git || has("HEAD") && (has("commondir") || has("objects") && has("refs"));
        if is_git_folder {
            found.git_folders.push(folder.to_owned());
        }
        for (name, kind) in entries {
            if scope == Scope::Git && is_git_folder && is_one_of(name, &["objects", "refs", "logs"]) {
                continue;
            }
            let restriction = self.rules.of_entry(folder, name).filter(|restriction| match (restriction, scope) {
                (Restriction::Hidden, _) => !is_virtual_environment(&folder.join(name), name),
                (Restriction::ReadOnly, Scope::All) => true,
                (Restriction::ReadOnly, Scope::Git) => !is_one_of(name, &CONTROL_FILES),
                (Restriction::ReadOnly, Scope::NoEdits) => false,
            });
            if scope == Scope::NoEdits && is_manifest(name) {
                found.manifests.push(folder.join(name));
            }
            let is_git = name.eq_ignore_ascii_case(".git");
            if kind.is_file() && restriction.is_none() && !is_git {
                continue;
            }
            let path = folder.join(name);
            if let Some(restriction) = restriction {
                found.add(path.clone(), restriction);
            }
            if kind.is_dir() {
                let scope = match restriction {
                    Some(_) => Scope::NoEdits,
                    None if is_git => Scope::Git,
                    None if is_one_of(name, &PACKAGE_FOLDERS) => Scope::NoEdits,
                    None => scope,
                };
                if !self.roots.contains(&path) {
                    next.push((path, scope));
                }
            } else if is_git {
                found.git_pointers.push(path);
            } else if kind.is_socket() || kind.is_fifo() {
                found.sockets.push(path);
            } else if kind.is_symlink() && scope == Scope::All && restriction.is_none() && leads_on(&self.rules, &path)
            {
                where_rules_lead(&self.rules, &path).into_iter().for_each(|(path, it)| found.add(path, it));
                found.links_on_the_way.push(path);
            }
        }
    }
}

/// What the rules restrict in a folder, and in those below it that a rule spells out. It follows links, and is for
/// trees that are too large to walk.
pub(super) fn where_rules_lead(rules: &PathRules, top: &Path) -> Vec<(PathBuf, Restriction)> {
    let (mut found, mut folders) = (Vec::new(), vec![top.to_owned()]);
    for _ in 0..MAX_GUIDED_FOLDERS {
        let Some(folder) = folders.pop() else { break };
        for (name, kind) in list(&folder).unwrap_or_default() {
            match rules.of_entry(&folder, &name) {
                Some(_) if is_virtual_environment(&folder.join(&name), &name) => {}
                Some(restriction) => found.push((folder.join(name), restriction)),
                None if !kind.is_file() && leads_on(rules, &folder.join(&name)) => folders.push(folder.join(name)),
                None => {}
            }
        }
    }
    found
}

/// The targets of the links among a folder's own entries.
pub(super) fn links_in(folder: &Path) -> Vec<PathBuf> {
    let links = list(folder).unwrap_or_default().into_iter().filter(|(_, kind)| kind.is_symlink());
    links.map(|(name, _)| real(&folder.join(name))).collect()
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        // Only a file system whose listings lack the kind can fail here, for a file that has just gone.
        entries.extend(entry.file_type().ok().map(|kind| (entry.file_name(), kind)));
    }
    Ok(entries)
}

/// Most links lead to files, and looking costs less than asking each rule.
fn leads_on(rules: &PathRules, path: &Path) -> bool {
    path.is_dir() && rules.lead_through(path)
}

fn is_one_of(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|it| name == *it)
}

/// Python's are often called `.env`, and the policy does not take them for dotenv files.
fn is_virtual_environment(path: &Path, name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".env") && path.join("pyvenv.cfg").is_file()
}

/// Starting a thread costs as much as listing a few folders.
const FOLDERS_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 8;
/// Links can form a loop.
const MAX_GUIDED_FOLDERS: usize = 1000;
