//! Which repository git would use in a folder. A repository's configuration and hooks name programs that git runs,
//! even for `git status`, and a clone can bring a folder that git takes for a repository.

mod index;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

#[cfg(any(test, fuzzing))]
pub(crate) use self::index::files_in_index;
pub(crate) use self::index::tracked_files;
use crate::paths::resolve;

/// From the most to the least trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repository {
    /// The project's, one of its worktrees or submodules, or none at all.
    Own,
    /// One outside the project whose settings and hooks name no program.
    Plain,
    Other,
    /// It may have come with a clone or an archive, and it may name a program.
    Untrusted,
}

/// Finds the project in the other work trees of its repository.
pub(crate) struct Worktrees {
    project: PathBuf,
    own: OnceCell<Option<Checkout>>,
    /// For each folder that was looked at, whether it is the top of a work tree, and then of which repository.
    tops: RefCell<BTreeMap<PathBuf, Option<PathBuf>>>,
}

struct Checkout {
    top: PathBuf,
    common: PathBuf,
}

impl Worktrees {
    /// `project` has its symlinks resolved.
    pub(crate) fn new(project: &Path) -> Self {
        Self { project: project.to_owned(), own: OnceCell::new(), tops: RefCell::default() }
    }

    /// The project's folder in the other work tree that holds this path, which has its symlinks resolved.
    pub(crate) fn holding(&self, real: &Path) -> Option<PathBuf> {
        let own = self.own()?;
        let mut tops = self.tops.borrow_mut();
        let mut is_own = |top: &&Path| {
            tops.entry(top.to_path_buf()).or_insert_with(|| repository_of(top)).as_ref() == Some(&own.common)
        };
        let top = real.ancestors().take_while(|top| *top != own.top).find(&mut is_own)?;
        let folder: PathBuf = top.iter().chain(self.project.strip_prefix(&own.top).ok()?).collect();
        real.starts_with(&folder).then_some(folder)
    }

    /// Whether a linked work tree lies in this folder.
    pub(crate) fn is_any_below(&self, folder: &Path) -> bool {
        let listed = self.own().and_then(|own| fs::read_dir(own.common.join("worktrees")).ok());
        let mut pointers =
            listed.into_iter().flatten().flatten().filter_map(|entry| read(&entry.path().join("gitdir")));
        pointers.any(|pointer| Path::new(pointer.trim_end()).starts_with(folder))
    }

    /// `None` too where the repository has no linked work tree, so that most calls look no further.
    fn own(&self) -> Option<&Checkout> {
        let find = || {
            let top = self.project.ancestors().find(|top| top.join(".git").exists())?;
            let common = repository_of(top).filter(|common| common.join("worktrees").is_dir())?;
            Some(Checkout { top: top.to_owned(), common })
        };
        self.own.get_or_init(find).as_ref()
    }
}

/// The common folder of the repository that has a work tree here. Both must name each other, since anyone who can
/// write a `.git` file can make it lead anywhere.
fn repository_of(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if entry.symlink_metadata().ok()?.is_dir() {
        return Some(entry);
    }
    let git_folder = git_folder(top)?;
    let common = common_folder(&git_folder);
    let named = git_folder.join(read(&git_folder.join("gitdir"))?.trim_end()).canonicalize().ok()?;
    let is_listed = named == entry && git_folder.parent()? == common.join("worktrees") && !git_folder.starts_with(top);
    is_listed.then_some(common)
}

/// Whether the repository that git uses in `folder` has a remote of this name.
pub(crate) fn has_remote(folder: &Path, name: &str) -> bool {
    let config = resolve(folder).and_then(|(folder, _)| folder.ancestors().find_map(git_folder));
    let config = config.and_then(|git_folder| read(&common_folder(&git_folder).join("config"))).unwrap_or_default();
    let header = format!("[remote \"{name}\"]");
    let section = config.lines().map(str::trim).skip_while(|line| *line != header).skip(1);
    section.take_while(|line| !line.starts_with('[')).any(|line| line.starts_with("url"))
}

/// `folder` is absolute, and `project` has its symlinks resolved.
pub(crate) fn used_in(folder: &Path, project: &Path) -> Repository {
    let Some((folder, _)) = resolve(folder) else { return Repository::Untrusted };
    let top = project.ancestors().find(|top| top.join(".git").exists());
    let own = top.and_then(git_folder).map(|own| common_folder(&own));
    let judge = |candidate: &Path, may_be_planted: bool| match &own {
        Some(own) if belongs_to(candidate, own) => Repository::Own,
        _ if may_be_planted && may_run_programs(candidate) => Repository::Untrusted,
        _ if !candidate.starts_with(project) && !may_run_programs(candidate) => Repository::Plain,
        _ => Repository::Other,
    };
    // Git passes over a `.git` that is damaged, so the search ends only at one that is whole.
    let mut worst = Repository::Own;
    for ancestor in folder.ancestors() {
        if let Some(candidate) = git_folder(ancestor) {
            worst = worst.max(judge(&candidate, ancestor.starts_with(project)));
            if is_repository(&candidate) && has_valid_head(&candidate) {
                break;
            }
        }
        if is_repository(ancestor) {
            worst = worst.max(judge(ancestor, !ancestor.ends_with(".git") || ancestor.starts_with(project)));
        }
        if Some(ancestor) == top {
            break;
        }
    }
    worst
}

/// The top of the work tree that holds `folder`. `None` if git might name another folder, or none.
pub(crate) fn work_tree(folder: &Path) -> Option<PathBuf> {
    let (folder, _) = resolve(folder)?;
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    let git_folder = git_folder(top)?;
    let may_move_work_tree = |line: &str| {
        let setting = line.split('=').next().unwrap_or_default().to_ascii_lowercase();
        let key = setting.rsplit(']').next().unwrap_or_default().trim();
        // `path` includes another file, and `worktreeconfig` gives each work tree settings of its own.
        matches!(key, "worktree" | "worktreeconfig" | "path")
    };
    let is_moved = read(&common_folder(&git_folder).join("config"))?.lines().any(may_move_work_tree);
    let is_whole = is_repository(&git_folder) && has_valid_head(&git_folder);
    (is_whole && !is_moved && !folder.starts_with(&git_folder)).then(|| top.to_owned())
}

/// Where the `.git` in this folder leads.
fn git_folder(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    let folder = match read(&entry) {
        Some(pointer) => top.join(pointer.strip_prefix("gitdir: ")?.trim_end()),
        None => entry,
    };
    folder.canonicalize().ok()
}

/// The folder with the configuration, which worktrees share.
fn common_folder(git_folder: &Path) -> PathBuf {
    let named = read(&git_folder.join("commondir")).map(|pointer| git_folder.join(pointer.trim_end()));
    named.and_then(|folder| folder.canonicalize().ok()).unwrap_or_else(|| git_folder.to_owned())
}

fn belongs_to(candidate: &Path, own: &Path) -> bool {
    // Some people keep their worktrees' files in these folders too, and a committed folder is not git's.
    let is_checked_out = || candidate.ancestors().take_while(|it| *it != own).any(|it| it.join(".git").exists());
    let is_inside = ["modules", "worktrees"].iter().any(|kind| candidate.starts_with(own.join(kind)));
    candidate == own || is_inside && !is_checked_out()
}

fn is_repository(folder: &Path) -> bool {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    has(folder, "HEAD") && ["objects", "refs"].iter().all(|name| has(&common_folder(folder), name))
}

fn has_valid_head(folder: &Path) -> bool {
    let is_hash = |head: &str| head.len() >= HASH_DIGITS && head.bytes().all(|byte| byte.is_ascii_hexdigit());
    read(&folder.join("HEAD")).is_some_and(|head| head.starts_with("ref: refs/") || is_hash(head.trim_end()))
}

fn may_run_programs(git_folder: &Path) -> bool {
    let common = common_folder(git_folder);
    let mut hooks = fs::read_dir(common.join("hooks")).into_iter().flatten().flatten();
    let has_hook = hooks.any(|hook| !hook.file_name().to_string_lossy().ends_with(".sample"));
    let is_plain = |path: &PathBuf| !path.exists() || read(path).is_some_and(|text| text.lines().all(is_plain_setting));
    has_hook || ![common.join("config"), git_folder.join("config.worktree")].iter().all(is_plain)
}

/// Whether a line is one that `git init` or `git clone` writes.
fn is_plain_setting(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase();
    match line.strip_prefix('[') {
        // A setting may follow a header on its line.
        Some(header) => header.find(']') == header.len().checked_sub(1),
        None => {
            let key = line.split('=').next().unwrap_or_default().trim_end();
            line.is_empty() || PLAIN_KEYS.split(' ').any(|plain| plain == key)
        }
    }
}

/// `None` unless it is a small text file. Opening a pipe would wait for ever.
fn read(path: &Path) -> Option<String> {
    let mut text = String::new();
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(MAX_FILE + 1).read_to_string(&mut text).ok().filter(|size| *size as u64 <= MAX_FILE)?;
    Some(text)
}

const PLAIN_KEYS: &str = "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode \
    symlinks objectformat url fetch mirror remote merge name email active";
/// Of SHA-1.
const HASH_DIGITS: usize = 40;
/// Bytes: a configuration with a thousand branches.
const MAX_FILE: u64 = 128 * 1024;
