//! Making a git worktree outside the sandbox. An agent may have written the repository's files, so git must run none.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wicket_api::project_of;
use wicket_pairing::sandbox::LaunchId;
use wicket_sandbox::find_program;

/// Makes `PROJECT.worktrees/phone-ID` with a branch of that name, at the project's current commit.
pub(super) fn add(project: &Path, launch: LaunchId) -> Result<PathBuf, String> {
    let is_in_project = |path: &Path| Path::new(&project_of(path)).starts_with(project);
    let program = find_program("git", is_in_project).ok_or("A worktree needs git, which is not on the PATH.")?;
    let git = |folder: &Path| git(&program, folder);
    output(git(project).args(["rev-parse", "--verify", "--quiet", "HEAD"]))
        .map_err(|_| "The project has no commit from which to make a worktree. Start without one.")?;

    let [a, b, c, d, ..] = launch.0;
    let name = format!("phone-{:08x}", u32::from_be_bytes([a, b, c, d]));
    let folder = parent_folder(project)?.join(&name);
    // The checkout is a step of its own, since which filters apply can depend on the worktree and its branch.
    output(git(project).args(["worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", &name]).arg(&folder))?;

    let keys = output(git(&folder).args(["config", "--null", "--name-only", "--list"]))?;
    let mut checkout = git(&folder);
    checkout.args(["reset", "--quiet", "--hard", "--no-recurse-submodules"]);
    let filters: Vec<_> = keys.split('\0').filter(|key| key.starts_with("filter.")).collect();
    // As variables, since `-c` would split a filter's name at an equals sign. An empty value also means "not required".
    checkout.env("GIT_CONFIG_COUNT", filters.len().to_string());
    for (index, key) in filters.iter().enumerate() {
        checkout.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), "");
    }
    output(&mut checkout)?;
    Ok(folder)
}

/// Beside the project, so that the project's own tools do not walk into it.
fn parent_folder(project: &Path) -> Result<PathBuf, String> {
    let parent = project.with_added_extension("worktrees");
    let made = fs::create_dir(&parent).or_else(|error| match error.kind() {
        ErrorKind::AlreadyExists if parent.symlink_metadata()?.is_dir() => Ok(()),
        _ => Err(error),
    });
    made.map_err(|error| format!("Cannot make the folder {} for worktrees: {error}.", parent.display()))?;
    Ok(parent)
}

fn git(program: &Path, folder: &Path) -> Command {
    let mut git = Command::new(program);
    git.current_dir(folder).stdin(Stdio::null()).env_clear();
    // The user's own settings say which folders are safe, and how lines end.
    git.envs(["HOME", "XDG_CONFIG_HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    // A partial clone would fetch missing files, through whatever program its settings name.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("LC_ALL", "C");
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    git
}

fn output(git: &mut Command) -> Result<String, String> {
    let failed = |cause: &str| format!("Git could not make a worktree: {}", cause.trim());
    let output = git.output().map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        return Err(failed(&String::from_utf8_lossy(&output.stderr)));
    }
    // A filter whose name is changed by decoding would stay on.
    String::from_utf8(output.stdout).map_err(|_| failed("its settings are not UTF-8."))
}
