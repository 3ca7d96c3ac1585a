//! The shim's side of a repository. It runs inside, so a link that the agent has planted leads nowhere else.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{PrePush, Snapshot, Update};

/// The repository that holds the current folder.
pub(super) struct Repository {
    git: PathBuf,
    top: PathBuf,
    common: PathBuf,
    own: PathBuf,
    pre_push_hook: PathBuf,
}

impl Repository {
    pub(super) fn find(git: &Path) -> Option<Self> {
        let asked = ["--show-toplevel", "--git-common-dir", "--git-dir", "--git-path", "hooks/pre-push"];
        let printed = output(Command::new(git).args(["rev-parse", "--path-format=absolute"]).args(asked)).ok()?;
        let [top, common, own, pre_push_hook] =
            printed.lines().map(PathBuf::from).collect::<Vec<_>>().try_into().ok()?;
        Some(Self { git: git.into(), top, common, own, pre_push_hook })
    }

    pub(super) fn snapshot(&self) -> io::Result<Snapshot> {
        let head = output(self.git().args(["symbolic-ref", "-q", "HEAD"]))
            .or_else(|_| output(self.git().args(["rev-parse", "HEAD"])))?;
        Ok(Snapshot {
            common: self.common.clone(),
            head: head.trim_end().into(),
            refs: list_refs(self.git())?,
            shallow: read_shallow(&self.common),
            has_pre_push_hook: rustix::fs::access(&self.pre_push_hook, rustix::fs::Access::EXEC_OK).is_ok(),
        })
    }

    pub(super) fn run_pre_push_hook(&self, PrePush { arguments, input }: &PrePush) -> io::Result<bool> {
        feed(Command::new(&self.pre_push_hook).args(arguments).current_dir(&self.top), input)
    }

    /// A ref that has moved since `before` was taken is left as it is, and that is an error.
    pub(super) fn apply(&self, before: &Snapshot, update: &Update, shared: &Path) -> io::Result<()> {
        if let Some(objects) = &update.objects {
            copy_objects(&shared.join(objects), &self.common.join("objects"))?;
        }
        let shallow = self.common.join("shallow");
        match &update.shallow {
            same if *same == before.shallow => {}
            none if none.is_empty() => fs::remove_file(shallow)?,
            commits => fs::write(shallow, commits.join("\n") + "\n")?,
        }
        if let Some(text) = &update.fetch_head {
            fs::write(self.own.join("FETCH_HEAD"), text)?;
        }
        // The stand-in has no work tree to keep in step with its branch, as `gh pr merge --delete-branch` would.
        let listed = output(self.git().args(["worktree", "list", "--porcelain"]))?;
        let is_free = |name: &String| !listed.lines().any(|line| line.strip_prefix("branch ") == Some(name));
        // In two steps, since a branch that has gone may stand where a folder of new ones must go.
        let (mut deletions, mut changes) = (String::new(), String::new());
        for (name, old) in before.refs.iter().filter(|(name, _)| !update.refs.contains_key(*name) && is_free(name)) {
            let _ = writeln!(deletions, "delete {name} {old}");
        }
        for (name, new) in &update.refs {
            let _ = match before.refs.get(name) {
                Some(old) if old == new => Ok(()),
                _ if !is_free(name) => {
                    return Err(io::Error::other(format!("{name} is checked out, so it was not moved")));
                }
                Some(old) => writeln!(changes, "update {name} {new} {old}"),
                None => writeln!(changes, "create {name} {new}"),
            };
        }
        for script in [deletions, changes].iter().filter(|script| !script.is_empty()) {
            if !feed(self.git().args(["update-ref", "-m", "outside the sandbox", "--stdin"]), script)? {
                return Err(io::Error::other("git could not update the refs"));
            }
        }
        Ok(())
    }

    /// The commits that the last fetch has marked for merging.
    pub(super) fn fetched_for_merge(&self) -> io::Result<Vec<String>> {
        let text = fs::read_to_string(self.own.join("FETCH_HEAD"))?;
        Ok(text.lines().filter_map(|line| Some(line.split_once("\t\t")?.0.to_owned())).collect())
    }

    fn git(&self) -> Command {
        Command::new(&self.git)
    }
}

/// The object of each ref that does not merely name another.
pub(super) fn list_refs(mut git: Command) -> io::Result<BTreeMap<String, String>> {
    let listed = output(git.args(["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]))?;
    let plain = listed.lines().filter_map(|line| line.strip_suffix(' ')?.split_once(' '));
    Ok(plain.map(|(name, object)| (name.into(), object.into())).collect())
}

pub(super) fn read_shallow(git_dir: &Path) -> Vec<String> {
    fs::read_to_string(git_dir.join("shallow")).unwrap_or_default().lines().map(String::from).collect()
}

/// What a command prints, if it succeeds.
pub(super) fn output(command: &mut Command) -> io::Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    String::from_utf8(output.stdout).map_err(io::Error::other)
}

/// Returns whether the command succeeded.
fn feed(command: &mut Command, input: &str) -> io::Result<bool> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    // A hook need not read its input.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    Ok(child.wait()?.success())
}

/// Git sees a pack once its index is there, so each index comes last, and each file appears whole.
fn copy_objects(from: &Path, to: &Path) -> io::Result<()> {
    for folder in fs::read_dir(from)? {
        let folder = folder?.file_name();
        if folder == "info" {
            continue;
        }
        let mut files =
            fs::read_dir(from.join(&folder))?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort_by_key(|file| file.extension().is_some_and(|it| it == "idx"));
        fs::create_dir_all(to.join(&folder))?;
        for file in files {
            let target = to.join(&folder).join(file.file_name().unwrap_or_default());
            if !target.exists() {
                let unfinished = tempfile::Builder::new().prefix("tmp_").tempfile_in(to.join(&folder))?;
                fs::copy(&file, &unfinished)?;
                unfinished.persist(target)?;
            }
        }
    }
    Ok(())
}
