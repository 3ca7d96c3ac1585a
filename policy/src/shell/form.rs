//! Records what rules for a kind of command, and the sandbox, need to know of a command.

use std::path::Path;

use super::Shell;
use crate::analysis::{Access, Action, Part, Touch};
use crate::paths::resolve;
use crate::programs::Form;
use crate::repository::{self, Repository};

impl Shell<'_, '_> {
    /// `folders` are those from which the command looks for a git repository.
    pub(super) fn record_form(&self, part: &mut Part, form: Form, folders: &[String]) {
        let folders: Vec<_> = folders.iter().flat_map(|it| self.cwds.iter().map(move |cwd| cwd.join(it))).collect();
        let is_in_project = |path: &Path| resolve(path).is_some_and(|(real, _)| self.disk.is_in_project(&real));
        let is_own = |folder: &Path| repository::used_in(folder, &self.disk.project) == Repository::Own;
        let uses_own_repository = folders.iter().all(|folder| is_own(folder) && is_in_project(folder));
        let has_remote = |name: &String| folders.iter().all(|folder| self.has_remote(folder, name));
        let objection = match &form.remote {
            Some(_) if !uses_own_repository => Some("git would use a repository that is not the project's"),
            Some(name) if !has_remote(name) => {
                Some("the repository has no such remote, so git would take it for a path")
            }
            _ => form.objection,
        };
        let stays_in_project = uses_own_repository
            && self.cwds.iter().all(|cwd| is_in_project(cwd))
            && part.touches.iter().all(|touch| self.is_ordinary_path(touch));

        let Action::Command(command) = &mut part.action else { return };
        command.program_at = self.prefix.len();
        command.skipped = if uses_own_repository { form.skipped } else { 0 };
        command.runs_code = form.runs_code;
        command.objection = objection.map(str::to_owned);
        if let Some(stem) = form.stem.filter(|_| stays_in_project && objection.is_none()) {
            command.stem = self.prefix.len() + 1 + stem;
            command.only_fetches = form.only_fetches;
            command.is_mild = form.is_mild;
            command.family = form.family.map_or(0, |family| self.prefix.len() + 1 + family);
        }
    }

    /// Whether all that the part removes or empties can be made again.
    pub(super) fn removes_only_disposable(&self, touches: &[Touch]) -> bool {
        let mut changed = touches.iter().filter(|touch| touch.access.changes()).peekable();
        changed.peek().is_some() && changed.all(|touch| self.disk.is_disposable(Path::new(&touch.path)))
    }

    /// A command that is about to leave a sandbox needs the remote to be there now, since the agent could make a folder
    /// of that name at any time. Before that, the usual name is taken on trust: without it the command only fails.
    fn has_remote(&self, folder: &Path, name: &str) -> bool {
        let is_usual = name == "origin" && !self.disk.leaves_sandbox && !folder.join(name).exists();
        is_usual || repository::has_remote(folder, name)
    }

    fn is_ordinary_path(&self, touch: &Touch) -> bool {
        let path = Path::new(&touch.path);
        // Such as `/repos/owner/name`, the address of an API.
        let is_only_text =
            || touch.access == Access::Unknown && !path.iter().take(2).collect::<std::path::PathBuf>().exists();
        self.disk.is_in_project(path) || touch.is_scratch && touch.access != Access::Read || is_only_text()
    }
}
