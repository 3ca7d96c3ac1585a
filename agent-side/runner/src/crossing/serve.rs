//! The runner's side of a crossing: it checks the words, asks, and runs exactly those once.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use wicket_api::policy::offline::call_context;
use wicket_pairing::prompt::Detail;
use wicket_sandbox::{find_program, path_without, within};

use super::git_words::Transfer;
use super::process::{self, Shim};
use super::stand_in::StandIn;
use super::{FORGE_CLIENTS, MAX_INPUT, MAX_LINE, PrePush, Reply, Request};
use crate::callers::{self, read_line, read_request, write_line};
use crate::gate::Gate;

/// Runs a launch's crossings.
pub(crate) struct Crossings {
    pub(crate) gate: Arc<Gate>,
    pub(crate) places: Places,
    /// Called before a command runs among the project's own files.
    pub(crate) before_run: Box<dyn Fn() + Send + Sync>,
}

/// Each path is canonical.
pub(crate) struct Places {
    pub(crate) wicket: PathBuf,
    /// Where the launch began.
    pub(crate) began_in: PathBuf,
    /// The folders that the sandbox can write, and sees under the same path.
    pub(crate) writable: Vec<PathBuf>,
    /// The git folders whose settings the sandbox cannot write.
    pub(crate) repositories: Vec<PathBuf>,
    /// A folder that the sandbox cannot see.
    pub(crate) private: PathBuf,
    /// A folder that the sandbox can only read.
    pub(crate) shared: PathBuf,
}

/// Where a command runs.
enum Site<'a> {
    StandIn(StandIn<'a>),
    /// For `gh` outside any repository of the user's.
    Empty(TempDir),
    /// Among the files that the agent writes.
    Project(PathBuf),
}

impl Crossings {
    pub(crate) fn serve(self, listener: UnixListener) {
        callers::serve(listener, MAX_CROSSINGS, move |stream| {
            let Ok(request) = read_request(&stream, MAX_LINE) else { return };
            let shim = Shim::new(stream);
            if let Err(reply) = self.cross(&request, &shim) {
                let _ = shim.send(&reply);
            }
        });
    }

    fn cross(&self, request: &Request, shim: &Shim) -> Result<(), Reply> {
        let Places { wicket, writable, shared, .. } = &self.places;
        let (name, arguments) = request.words.split_first().ok_or_else(|| refused("The command is empty."))?;
        let git = find_program("git", within(writable)).unwrap_or_default();
        let site = self.site_of(request, &git)?;
        let program = if name.contains('/') { Some(name.into()) } else { find_program(name, within(writable)) };
        let program = program.ok_or_else(|| refused(format!("{name} is not installed outside the sandbox.")))?;
        if let (Site::StandIn(_), Some(repository)) = (&site, &request.repository) {
            self.gate.note_branch(repository.head.strip_prefix("refs/heads/"));
        }
        self.ask(request, &site, shim)?;

        let mut command = Command::new(wicket);
        command.args(["outside", "--exec", "--"]).arg(program).args(arguments).current_dir(site.folder());
        command
            .env("PATH", std::env::join_paths(path_without(within(writable))).unwrap_or_default())
            .envs(NO_QUESTIONS);
        let mut hook_calls = None;
        match &site {
            Site::StandIn(stand_in) => {
                stand_in.enter(&mut command);
                if request.repository.as_ref().is_some_and(|it| it.has_pre_push_hook) {
                    hook_calls = Some(stand_in.add_pre_push_hook(wicket).map_err(failed)?);
                }
            }
            Site::Empty(_) => {}
            Site::Project(_) => (self.before_run)(),
        }
        let relay_hook = || {
            if let Some(Ok((hook, _))) = hook_calls.as_ref().map(UnixListener::accept) {
                // Without an answer the hook fails, and so does the push.
                let _ = run_hook_inside(&hook, shim);
            }
        };
        let code = process::run(&mut command, request.input.as_deref(), shim, relay_hook).map_err(failed)?;

        let fetched = TempDir::new_in(shared).map_err(failed)?;
        let update = if let Site::StandIn(stand_in) = &site { Some(stand_in.update(fetched.path())) } else { None };
        let update = update.transpose().map_err(|error| {
            refused(format!("The command ran and exited with {code}, but its changes to the refs were lost: {error}"))
        })?;
        if shim.send(&Reply::Exited { code, update }).is_ok() {
            // The shim copies the objects before it hangs up.
            let _ = read_line::<()>(&mut BufReader::new(&shim.stream), 0);
        }
        Ok(())
    }

    fn site_of<'a>(&self, request: &'a Request, git: &'a Path) -> Result<Site<'a>, Reply> {
        let Places { writable, repositories, private, .. } = &self.places;
        let repository = request.repository.as_ref().filter(|it| repositories.contains(&it.common));
        let (name, arguments) = (request.words[0].as_str(), &request.words[1..]);
        if name == "git"
            && let Ok(Transfer { subcommand, remote }) = Transfer::parse(arguments)
        {
            // Package managers fetch into repositories of their own, which is no news to anyone.
            let repository = repository.ok_or(Reply::StaysInside(String::new()))?;
            let stand_in = StandIn::make(private, git, repository, subcommand == "fetch").map_err(failed)?;
            if !stand_in.is_users_remote(remote, writable) {
                return Err(Reply::StaysInside(String::new()));
            }
            return Ok(Site::StandIn(stand_in));
        }
        if FORGE_CLIENTS.contains(&name) {
            if let [kind, verb, ..] = arguments
                && NEED_WORK_TREE.contains(&(kind, verb))
            {
                return Err(refused(format!(
                    "`{name} {kind} {verb}` writes files, which it cannot do from outside. {USE_GIT}"
                )));
            }
            return match repository {
                Some(repository) => StandIn::make(private, git, repository, true).map(Site::StandIn).map_err(failed),
                None => TempDir::new_in(private).map(Site::Empty).map_err(failed),
            };
        }
        let cwd = request.cwd.canonicalize().ok().filter(|cwd| writable.iter().any(|folder| cwd.starts_with(folder)));
        cwd.map(Site::Project)
            .ok_or_else(|| refused("This folder exists only in the sandbox. Run it from the project."))
    }

    fn ask(&self, request: &Request, site: &Site<'_>, shim: &Shim) -> Result<(), Reply> {
        let Request { words, input, .. } = request;
        let text = shlex::try_join(words.iter().map(String::as_str)).map_err(|_| refused("It holds a NUL byte."))?;
        if input.as_ref().is_some_and(|input| input.len() > MAX_INPUT) {
            return Err(refused("Its input is too large."));
        }
        let began_in = &self.places.began_in;
        let folder = if let Site::Project(folder) = site { folder } else { began_in };
        let home = self.gate.home();
        let (mut prompt, mut call) =
            wicket_agents::crossing_prompt(home, &text, &call_context(home, folder, began_in), site.folder());
        prompt.details.extend(input.clone().map(|input| Detail::new("Input", input)));
        if let Site::Project(_) = site {
            prompt.details.push(Detail::new("Sandbox", AMONG_AGENTS_FILES));
        }
        call.needs_person |= match site {
            // A rule for git or `gh` counts on the stand-in, which neither gets behind a wrapper such as `sh -c`.
            Site::Project(_) => {
                let is_named = |name: &&str| Path::new(&words[0]).ends_with(name);
                let is_wrapped = call.analysis.steps().any(|step| step.words != words);
                is_wrapped || FORGE_CLIENTS.iter().chain(&["git"]).any(is_named)
            }
            // A rule for the command says nothing of which of the user's files it may send out.
            Site::StandIn(_) | Site::Empty(_) => words[1..].iter().any(|word| names_file_outside(word)),
        };
        self.gate.ask(Some(folder), prompt, call, Some(shim.stream.as_fd())).map_err(Reply::Refused)
    }
}

impl Site<'_> {
    fn folder(&self) -> &Path {
        match self {
            Self::StandIn(stand_in) => stand_in.top(),
            Self::Empty(folder) => folder.path(),
            Self::Project(folder) => folder,
        }
    }
}

/// The project's `pre-push` hook can run the agent's code, so the shim runs it.
fn run_hook_inside(hook: &UnixStream, shim: &Shim) -> io::Result<()> {
    hook.set_nonblocking(false)?;
    let call: PrePush = read_request(hook, MAX_LINE)?;
    shim.send(&Reply::PrePush(call))?;
    let has_passed: bool = read_line(&mut BufReader::new(&shim.stream), "false".len())?;
    write_line(hook, &has_passed)
}

/// Whether the word, or its end as in `--key=PATH`, `@PATH` and `-FPATH`, leads out of an empty folder to a file.
fn names_file_outside(word: &str) -> bool {
    let is_short_option = word.starts_with('-') && !word.starts_with("--");
    let after_marks = word.match_indices(['=', '@']).map(|(at, _)| at + 1);
    let after_letters = (2..MAX_BUNDLE).filter(|_| is_short_option);
    [0].into_iter().chain(after_marks).chain(after_letters).filter_map(|start| word.get(start..)).any(|path| {
        // `gh release upload` takes a label after `#`, and expands patterns.
        let path = Path::new(path.split('#').next().unwrap_or(path));
        let is_pattern = path.to_string_lossy().contains(['*', '?', '[']);
        let top = path.ancestors().filter(|it| it.parent().is_some()).last();
        let may_exist = if is_pattern { top.is_some_and(|top| top.exists() || top == path) } else { path.exists() };
        let is_in_stand_in =
            path.components().find(|it| *it != Component::CurDir).is_some_and(|it| it.as_os_str() == ".git");
        (path.is_absolute() && may_exist) || is_in_stand_in || path.components().any(|it| it == Component::ParentDir)
    })
}

fn refused(reason: impl Into<String>) -> Reply {
    Reply::Refused(reason.into())
}

fn failed(error: io::Error) -> Reply {
    refused(format!("The command could not be run outside the sandbox: {error}"))
}

/// Crossings of one launch that wait or run at once.
const MAX_CROSSINGS: usize = 8;
/// The most letters of short options that can stand before a value.
const MAX_BUNDLE: usize = 8;
/// Nobody is there to type an answer.
const NO_QUESTIONS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GIT_EDITOR", "false"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
];
const NEED_WORK_TREE: [(&str, &str); 6] = [
    ("pr", "checkout"),
    ("mr", "checkout"),
    ("repo", "clone"),
    ("repo", "sync"),
    ("run", "download"),
    ("release", "download"),
];
const USE_GIT: &str = "Use git or curl, as in: git fetch origin pull/NUMBER/head:BRANCH";
const AMONG_AGENTS_FILES: &str =
    "It gets all your files, logins and the network, and may run files that the agent has written.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_to_one_of_the_users_files_is_found_in_any_spelling() {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("notes.txt");
        std::fs::write(&file, "").unwrap();
        let (file, folder) = (file.display(), folder.path().display());
        for word in [
            format!("{file}"),
            format!("--body-file={file}"),
            format!("body=@{file}"),
            format!("-dF{file}"),
            format!("{file}#label"),
            format!("{folder}/*.txt"),
            "../../notes.txt".into(),
            "./.git/config".into(),
        ] {
            assert!(names_file_outside(&word), "{word}");
        }
        for word in ["/repos/owner/name/pulls?state=open", "main..topic", "--title=Fix a/b", "HEAD:refs/heads/main"] {
            assert!(!names_file_outside(word), "{word}");
        }
    }
}
