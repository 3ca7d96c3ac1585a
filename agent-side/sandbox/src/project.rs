//! What a sandbox for a project holds.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod git_config;
mod git_folders;
mod git_settings;
mod hard_links;
mod sweep;
mod toolchains;
mod walk;
mod well_known;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use sweep::Finding;
pub(crate) use sweep::{Baseline, Sweeper, Swept};
use wicket_policy::{Policy, Restriction};

use self::git_config::GitConfig;
pub use self::toolchains::is_toolchain;
use self::walk::Survey;
use crate::error::Error;
use crate::programs::find_trusted;
use crate::records;
use crate::spec::{Placeholder, Spec, check_writable, is_within, real};

/// A folder to work in, with the rest of its git repository. Its paths have their links resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The top of the worktree that holds the folder, or the folder itself if it is in no repository.
    pub root: PathBuf,
    /// The main worktree, or else the git folder or `root`. It is the same from each worktree, so it names the project.
    pub main: PathBuf,
    /// Every worktree, `root` included.
    pub worktrees: Vec<PathBuf>,
    /// The git folder that the worktrees share.
    pub git_folder: Option<PathBuf>,
}

impl Project {
    /// The project that holds `folder`. It runs no program, and refuses a folder that is too wide to be writable.
    pub fn find(folder: &Path, user_home: &Path, wicket_home: &Path) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(Error::file("find", folder))?;
        let may_be_written = |path: &Path| check_writable(path, user_home, wicket_home).is_ok();
        check_writable(&folder, user_home, wicket_home)?;
        // A repository of dotfiles in the home does not make the home a project.
        let mut tops = folder.ancestors().take_while(|top| may_be_written(top));
        let found = tops.find_map(|top| Some((top.to_owned(), git_folders::shared_folder_of(top)?)));
        let Some((root, git_folder)) = found.filter(|(_, git_folder)| may_be_written(git_folder)) else {
            return Ok(Self { root: folder.clone(), main: folder.clone(), worktrees: vec![folder], git_folder: None });
        };
        let main = git_folders::main_worktree(&git_folder).filter(|main| may_be_written(main));
        let linked = git_folders::linked_worktrees(&git_folder).filter(|worktree| may_be_written(worktree));
        let worktrees: BTreeSet<_> = linked.chain(main.clone()).chain([root.clone()]).collect();
        let main = main.unwrap_or_else(|| git_folder.clone());
        Ok(Self { root, main, worktrees: worktrees.into_iter().collect(), git_folder: Some(git_folder) })
    }
}

impl Spec {
    /// Makes the project writable and the user's toolchains readable, less what the rules of `fleet` and git's own
    /// files need protected. The rules also reach what is in `readable` and `writable` already, so add to those first.
    pub fn add_project(&mut self, project: &Project, policy: &Policy) -> Result<(), Error> {
        self.writable.extend(project.worktrees.iter().chain(&project.git_folder).cloned());
        for path in &mut self.writable {
            *path = path.canonicalize().map_err(Error::file("find the writable folder", path))?;
            check_writable(path, &self.folders.user_home, &self.folders.wicket_home)?;
        }
        let is_in_a_worktree =
            |path: &PathBuf| Some(path) == project.git_folder.as_ref() && is_within(path, &project.worktrees);
        let roots: BTreeSet<_> = self.writable.iter().filter(|path| !is_in_a_worktree(path)).cloned().collect();
        let roots: Vec<_> = roots.into_iter().collect();

        // What a crashed launch left must go before this one takes it for the user's own.
        let mut findings = Vec::new();
        records::for_each_abandoned(&self.folders.state, |baseline| {
            findings.extend(Sweeper::new(policy, baseline, Vec::new()).sweep().findings);
        });

        let git = find_trusted("git", &self.outside, &self.writable_sources());
        let read_config = |folder: &Path| GitConfig::read(git.as_deref(), folder, &self.outside);
        let (survey, config, tools) = std::thread::scope(|scope| {
            let config = scope.spawn(|| read_config(project.git_folder.as_ref().unwrap_or(&project.root)));
            let tools = scope.spawn(|| self.readable_with_rules(project, policy));
            (Survey::take(&roots, policy), config.join(), tools.join())
        });
        let (Ok(config), Ok((toolchains, restricted))) = (config, tools) else {
            return Err(Error::Setup("the project could not be examined".into()));
        };
        let config = config?;
        findings.extend(hard_links::replace_with_copies(&survey, &roots)?);

        let mut placeholders: Vec<_> = project.worktrees.iter().flat_map(|top| well_known::placeholders(top)).collect();
        placeholders.extend(config.placeholders(&project.worktrees, &self.folders.user_home));
        let mut read_only = [survey.read_only.clone(), survey.git_pointers.clone()].concat();
        for folder in survey.all_git_folders(&roots) {
            if project.git_folder.as_ref().is_some_and(|own| folder.starts_with(own)) {
                self.refuse_login_in(&folder)?;
            }
            read_only.extend(git_folders::CONTROL_FILES.map(|name| folder.join(name)));
            placeholders.extend(git_folders::placeholders(&folder));
            if Some(&folder) != project.git_folder.as_ref() && git_settings::may_name_files(&folder) {
                let tops = git_folders::tops_using(&folder, &survey.git_pointers);
                placeholders.extend(read_config(&folder)?.placeholders(&tops, &self.folders.user_home));
            }
        }
        read_only.extend(placeholders.iter().map(|placeholder| placeholder.path.clone()));
        let mut hidden = [survey.hidden.clone(), survey.sockets.clone(), survey.unlisted.clone()].concat();
        for (path, restriction) in restricted {
            if restriction == Restriction::Hidden { hidden.push(path) } else { read_only.push(path) }
        }
        // Hooks are often links to scripts in the project.
        let linked: Vec<_> =
            read_only.iter().filter(|path| is_within(path, &roots)).flat_map(|path| walk::links_in(path)).collect();
        read_only.extend(linked.into_iter().filter(|target| !roots.contains(target)));
        if hidden.iter().any(|path| project.root.starts_with(real(path))) {
            return Err(Error::Setup(format!("the policy denies reading {}", project.root.display())));
        }

        placeholders.iter_mut().for_each(|placeholder| placeholder.path = real(&placeholder.path));
        placeholders.retain(|placeholder| is_within(&placeholder.path, &roots));
        self.add_git_files(project, &config, &placeholders, &survey.hidden);
        let baseline = Baseline::new(&roots, &survey, read_only.iter().chain(&hidden));
        self.sweeper = Some(Sweeper::new(policy, baseline, findings));
        self.placeholders.extend(placeholders);
        self.read_only.extend(read_only);
        self.hidden.extend(hidden);
        toolchains.add_to(self);
        Ok(())
    }

    /// Git inside needs its configuration, so that cannot be hidden. The user can allow it by naming the file.
    fn refuse_login_in(&self, git_folder: &Path) -> Result<(), Error> {
        let is_allowed = |file: &PathBuf| self.readable.iter().any(|named| real(named) == *file);
        let exposed = git_settings::files_with_login(git_folder).find(|file| !is_allowed(file));
        exposed.map_or(Ok(()), |path| Err(Error::LoginInGitConfig { path }))
    }

    /// The toolchains, and what the rules restrict outside the project's own tree.
    fn readable_with_rules(
        &self,
        project: &Project,
        policy: &Policy,
    ) -> (toolchains::Toolchains, Vec<(PathBuf, Restriction)>) {
        let toolchains = toolchains::Toolchains::find(self);
        let mut restricted = policy.restricted_link_targets(&project.root);
        // A store of packages has tens of thousands of entries, and everyone can read them.
        let is_store = |path: &Path| ["/nix/store", "/gnu/store"].iter().any(|store| path == Path::new(store));
        for path in self.readable.iter().chain(&toolchains.readable).filter(|path| path.exists() && !is_store(path)) {
            let rules = policy.path_rules(&project.root, path);
            let found =
                rules.of_path(path).map_or_else(|| walk::where_rules_lead(&rules, path), |it| vec![(path.clone(), it)]);
            restricted.extend(found.into_iter().filter(|(_, restriction)| *restriction == Restriction::Hidden));
        }
        (toolchains, restricted)
    }

    /// Gives git the user's identity, and keeps placeholders and hidden files out of `git status`.
    fn add_git_files(
        &mut self,
        project: &Project,
        config: &GitConfig,
        placeholders: &[Placeholder],
        hidden: &[PathBuf],
    ) {
        let pattern = |path: &PathBuf| {
            let top = project.worktrees.iter().rfind(|top| path.starts_with(top))?;
            git_config::ignore_pattern(path.strip_prefix(top).ok()?)
        };
        let is_in_git = |path: &Path| path.iter().any(|name| name == ".git");
        if let Some(folder) = &project.git_folder {
            let missing = placeholders.iter().map(|it| &it.path).filter(|path| !path.exists() && !is_in_git(path));
            self.git_excludes.push((folder.join("info/exclude"), missing.filter_map(pattern).collect()));
        }
        let mut ignored = config.global_ignores(&self.folders.user_home, &self.outside, &self.writable);
        ignored.extend(hidden.iter().filter_map(pattern).flat_map(|pattern| format!("\n{pattern}").into_bytes()));
        self.home_files.push((".config/git/ignore".into(), ignored));
        self.home_files.push((".config/git/config".into(), config.for_sandbox(!hidden.is_empty()).into_bytes()));
    }
}
