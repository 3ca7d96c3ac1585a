//! A mount protects only a path that exists. The sweep finds protected files that have appeared anywhere else in the
//! project, and renames them so that no tool runs them. It deletes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wicket_policy::Policy;

use super::git_settings::{self, Setting};
use super::walk::Survey;
use super::{git_folders, well_known};
use crate::no_follow::{self, Entry, is_set_aside};
use crate::spec::{is_within, located, real};

/// What a sweep did or could not do. Its text is for the user, with the paths escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// A protected file had appeared, or git's configuration had gained a setting that can run a program.
    SetAside {
        /// Where it was.
        path: PathBuf,
        /// Where it is now.
        now: PathBuf,
    },
    /// A path could not be checked or renamed, so the project may hold something that would run outside.
    Unchecked {
        /// The file or folder.
        path: PathBuf,
        /// Why.
        reason: String,
    },
    /// At the launch, installed packages shared their files with a cache outside the project.
    Copied {
        /// The folder of packages, or of git's objects.
        folder: PathBuf,
        /// How many files now have a copy of their own.
        files: usize,
    },
}

pub(crate) struct Swept {
    pub(crate) findings: Vec<Finding>,
    /// The new files that the policy denies reading.
    pub(crate) hidden: Vec<PathBuf>,
    /// Every socket and named pipe in the project, whoever made it.
    pub(crate) sockets: Vec<PathBuf>,
}

pub(crate) struct Sweeper {
    policy: Policy,
    roots: Vec<PathBuf>,
    baseline: Baseline,
    /// Not yet returned.
    findings: Vec<Finding>,
    /// Each is reported once.
    unchecked: BTreeSet<PathBuf>,
}

/// What was there at the launch, and so is the user's own.
#[derive(Serialize, Deserialize)]
pub(crate) struct Baseline {
    roots: Vec<OsString>,
    #[serde(with = "pairs")]
    known: BTreeMap<OsString, Known>,
    /// The last acceptable text of each git configuration.
    #[serde(with = "pairs")]
    configs: BTreeMap<OsString, String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Known {
    /// It has a mount, so any change came from outside.
    Mounted,
    /// Not every system lets a mount hold a link in place.
    Link(OsString),
    /// If it is removed from outside, the program can create another in its place.
    Placeholder { inode: u64, created: Option<SystemTime> },
}

impl Baseline {
    pub(super) fn new<'a>(roots: &[PathBuf], survey: &Survey, protected: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut known = BTreeMap::new();
        let mounted = protected.flat_map(|path| [located(path), real(path)]);
        for path in mounted.chain(survey.links_on_the_way.iter().cloned()) {
            if is_within(&path, roots) && path.symlink_metadata().is_ok() {
                let link = path.read_link().map(|target| Known::Link(target.into()));
                known.insert(path.into(), link.unwrap_or(Known::Mounted));
            }
        }
        let files = survey.all_git_folders(roots).into_iter().flat_map(|folder| CONFIGS.map(|name| folder.join(name)));
        let configs = files.filter_map(|file| Some((file.clone().into(), read_text(&file)?))).collect();
        Self { roots: roots.iter().map(Into::into).collect(), known, configs }
    }

    fn knows(&self, path: &Path) -> bool {
        self.known.get(path.as_os_str()).is_some_and(|known| known.is_at(path))
    }
}

impl Known {
    fn placeholder_at(path: &Path) -> Option<Self> {
        path.symlink_metadata()
            .ok()
            .map(|found| Self::Placeholder { inode: found.ino(), created: found.created().ok() })
    }

    fn is_at(&self, path: &Path) -> bool {
        match self {
            Self::Mounted => path.symlink_metadata().is_ok_and(|found| !found.is_symlink()),
            Self::Link(target) => path.read_link().is_ok_and(|found| found == *target),
            Self::Placeholder { .. } => Self::placeholder_at(path).as_ref() == Some(self),
        }
    }
}

impl Sweeper {
    pub(super) fn new(policy: &Policy, baseline: Baseline, findings: Vec<Finding>) -> Self {
        let roots = baseline.roots.iter().map(Into::into).collect();
        Self { policy: policy.clone(), roots, baseline, findings, unchecked: BTreeSet::new() }
    }

    pub(crate) fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub(crate) fn expect_placeholders<'a>(&mut self, placed: impl Iterator<Item = &'a Path>) {
        self.baseline.known.extend(placed.filter_map(|path| Some((path.into(), Known::placeholder_at(path)?))));
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        is_within(path, &self.roots)
    }

    pub(crate) fn sweep(&mut self) -> Swept {
        let survey = self.survey();
        // A link that was replaced by a folder, or a placeholder by a file, may match no rule by its own name.
        let is_git_file = |path: &Path| path.parent().is_some_and(|it| survey.git_folders.iter().any(|git| git == it));
        let changed = self.baseline.known.extract_if(.., |path, known| !known.is_at(path.as_ref()));
        let changed: Vec<_> = changed.map(|(path, _)| PathBuf::from(path)).filter(|path| !is_git_file(path)).collect();
        let protected = survey.read_only.iter().flat_map(|path| [located(path), real(path)]);
        for path in protected.chain(changed).collect::<BTreeSet<_>>() {
            if self.covers(&path) && !self.is_users_own(&path) && !self.is_harmless(&path) {
                self.set_aside(&path);
            }
        }
        for pointer in &survey.git_pointers {
            self.check_pointer(pointer);
        }
        for folder in survey.all_git_folders(&self.roots) {
            self.check_git_folder(&folder);
        }
        for folder in &survey.unlisted {
            self.check_unlisted(folder);
        }
        let hidden = survey.hidden.iter().map(|path| real(path));
        let hidden =
            hidden.filter(|path| self.covers(path) && !self.is_users_own(path) && !self.is_copy(path)).collect();
        Swept { findings: std::mem::take(&mut self.findings), hidden, sockets: survey.sockets }
    }

    /// Git can use a folder that may be entered and not listed, so such a folder is made listable again.
    fn survey(&self) -> Survey {
        let unlock = |folder: &&PathBuf| Entry::at(&folder.join("any")).and_then(|it| it.unlock_folder()).is_ok();
        let mut survey = Survey::take(&self.roots, &self.policy);
        for _ in 0..MAX_UNLOCK_ROUNDS {
            if survey.unlisted.iter().filter(|folder| !self.is_users_own(folder)).filter(unlock).count() == 0 {
                break;
            }
            survey = Survey::take(&self.roots, &self.policy);
        }
        survey
    }

    /// Whether it was there at the launch, or is in a folder that has been read-only since.
    fn is_users_own(&self, path: &Path) -> bool {
        let is_mounted = |folder: &Path| self.baseline.knows(folder) && !folder.is_symlink();
        self.baseline.knows(path) || path.ancestors().skip(1).any(is_mounted)
    }

    fn is_harmless(&self, path: &Path) -> bool {
        is_set_aside(path) || holds_no_more_than(path, None, MAX_DEPTH) || self.is_copy(path)
    }

    /// Whether it is in a new worktree or clone, and the same as the user's own at that place in the project.
    fn is_copy(&self, path: &Path) -> bool {
        let top = path.ancestors().skip(1).find(|top| top.join(".git").exists());
        let Some(relative) = top.and_then(|top| path.strip_prefix(top).ok()) else { return false };
        let mut originals = self.roots.iter().map(|root| root.join(relative)).filter(|it| self.is_users_own(it));
        originals.any(|original| holds_no_more_than(path, Some(&original), MAX_DEPTH))
    }

    /// A new pointer may lead only to a folder that the sweep checks too.
    fn check_pointer(&mut self, pointer: &Path) {
        let is_missing_or_empty =
            no_follow::read(pointer).map_or_else(|it| it.kind() == ErrorKind::NotFound, |it| it.is_empty());
        let is_checked = git_folders::direct_target_of(pointer).is_some_and(|target| self.covers(&target));
        if !is_missing_or_empty && !is_checked && !self.is_users_own(pointer) {
            self.set_aside(pointer);
        }
    }

    /// Builds and tests make repositories, so a new one stays. Only what would make git run a program goes.
    fn check_git_folder(&mut self, folder: &Path) {
        self.check_pointer(&folder.join("commondir"));
        for name in CONFIGS {
            self.check_config(folder, &folder.join(name));
        }
        let hooks = folder.join("hooks");
        if self.is_users_own(&hooks) || hooks.symlink_metadata().is_err() {
            return;
        }
        let Some(entries) = hooks.read_dir().ok().filter(|_| !hooks.is_symlink()) else {
            return self.set_aside(&hooks);
        };
        for hook in entries.flatten().map(|entry| entry.path()) {
            if hook.extension().is_none_or(|it| it != "sample") && !is_set_aside(&hook) {
                self.set_aside(&hook);
            }
        }
    }

    /// Even a mounted configuration is checked: while git outside replaces it, it is writable for a moment.
    fn check_config(&mut self, folder: &Path, file: &Path) {
        if file.symlink_metadata().is_err() {
            return;
        }
        let accepted = self.baseline.configs.get(file.as_os_str());
        let Some(text) = read_text(file) else {
            let was_unreadable = accepted.is_none() && self.baseline.knows(file);
            if !was_unreadable {
                self.set_aside(file);
            }
            return;
        };
        if accepted == Some(&text) {
            return;
        }
        let old: BTreeSet<_> = git_settings::parse(accepted.map_or("", String::as_str)).into_iter().collect();
        let is_submodule = !folder.ends_with(".git") && git_folders::main_worktree(folder).is_some();
        let is_acceptable =
            |it: &Setting| it.is_harmless() || old.contains(it) || is_submodule && it.name() == "core.worktree";
        let settings = git_settings::parse(&text);
        if settings.iter().all(is_acceptable) {
            self.baseline.configs.insert(file.into(), text);
            return;
        }
        let harmless = || settings.iter().filter(|it| it.is_harmless()).flat_map(|it| [it.line(), "\n"]).collect();
        let restored: String = accepted.cloned().unwrap_or_else(harmless);
        // The text is copied aside, since a renamed file would take its mount along.
        let copy = file.with_file_name(no_follow::aside_name(file.file_name().unwrap_or_default()));
        let copied = Entry::at(&copy).and_then(|entry| entry.create(Some(text.as_bytes())));
        match copied.and_then(|()| Entry::at(file)?.write(restored.as_bytes())) {
            Ok(()) => self.findings.push(Finding::SetAside { path: file.to_owned(), now: copy }),
            Err(_) => self.set_aside(file),
        }
    }

    /// A folder that cannot be entered is of no use to any tool.
    fn check_unlisted(&mut self, folder: &Path) {
        let is_closed = folder.join(".").metadata().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if !is_closed && !self.is_users_own(folder) {
            self.report_unchecked(folder, "it cannot be listed".into());
        }
    }

    fn set_aside(&mut self, path: &Path) {
        match Entry::at(path).and_then(|entry| entry.rename_aside()) {
            Ok(name) => self.findings.push(Finding::SetAside { path: path.to_owned(), now: path.with_file_name(name) }),
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {}
            Err(error) => self.report_unchecked(path, error.to_string()),
        }
    }

    fn report_unchecked(&mut self, path: &Path, reason: String) {
        if self.unchecked.len() < MAX_UNCHECKED && self.unchecked.insert(path.to_owned()) {
            self.findings.push(Finding::Unchecked { path: path.to_owned(), reason });
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetAside { path, now } => write!(
                f,
                "{path:?} was written while a sandbox ran, and could run something outside it. It was set aside as {:?}. \
                 If it is yours, put it back after the run.",
                now.file_name().unwrap_or_default()
            ),
            Self::Unchecked { path, reason } => write!(
                f,
                "{path:?} could not be made safe: {reason}. Look at it before you run git or an agent in this project."
            ),
            Self::Copied { folder, files } => write!(
                f,
                "{folder:?} had hard links, as pnpm, uv and a local git clone make. wicket replaced {files} of them with \
                 copies, so that the sandbox cannot change your other projects. You need do nothing."
            ),
        }
    }
}

/// Whether all that is at `path` is empty, a placeholder, or the same as at `original`.
fn holds_no_more_than(path: &Path, original: Option<&Path>, depth: usize) -> bool {
    let Ok(found) = path.symlink_metadata() else { return false };
    if found.is_symlink() {
        return original.is_some_and(|original| original.read_link().ok() == path.read_link().ok());
    }
    if found.is_dir() {
        let is_same = |name: OsString| {
            depth > 0 && holds_no_more_than(&path.join(&name), original.map(|it| it.join(&name)).as_deref(), depth - 1)
        };
        return path
            .read_dir()
            .is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(|it| is_same(it.file_name()))));
    }
    let Ok(bytes) = no_follow::read(path) else { return false };
    well_known::is_placeholder_text(&bytes)
        || original.is_some_and(|it| no_follow::read(it).is_ok_and(|it| it == bytes))
}

fn read_text(file: &Path) -> Option<String> {
    String::from_utf8(no_follow::read(file).ok()?).ok()
}

/// JSON's keys are text, and a path need not be.
mod pairs {
    use std::collections::BTreeMap;
    use std::ffi::OsString;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<T: Serialize, S: Serializer>(
        map: &BTreeMap<OsString, T>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub(super) fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<BTreeMap<OsString, T>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().collect())
    }
}

const CONFIGS: [&str; 2] = ["config", "config.worktree"];
/// Of folders that are compared.
const MAX_DEPTH: usize = 16;
/// Each reveals one more level of such folders. What is left is reported.
const MAX_UNLOCK_ROUNDS: usize = 2;
/// The program decides how many there are.
const MAX_UNCHECKED: usize = 100;
