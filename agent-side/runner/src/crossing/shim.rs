//! `wicket outside`, and the scripts that call it in place of `git`, `gh` and the like. This runs inside, and guards nothing.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use data_encoding::BASE64;
use wicket_api::Home;
use wicket_policy::crossing::{PROGRAMS, needs_outside};
use wicket_sandbox::{find_program, within};

use super::git_words::{Transfer, split_pull};
use super::snapshot::Repository;
use super::{FORGE_CLIENTS, MAX_INPUT, MAX_LINE, Reply, Request};
use crate::Error;
use crate::callers::{read_line, write_line};

/// Who asks for a crossing.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    /// The caller ran `wicket outside`.
    Outright,
    /// The caller ran a program whose shim was first on its `PATH`. What need not cross runs inside.
    ByShim,
}

enum Crossed {
    Exited(u8),
    StaysInside(String),
}

/// Writes a shim for each of those programs that the user has. `home` is the folder with the runner's sockets.
pub(crate) fn write_shims(folder: &Path, wicket: &Path, home: &Home, writable: &[PathBuf]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let (wicket, home) = (wicket.to_string_lossy(), home.path().to_string_lossy());
    let installed = PROGRAMS.iter().filter(|name| find_program(name, within(writable)).is_some());
    let shims = installed.map(|name| (*name, vec![&*wicket, "--home", &home, "outside", "--shim", "--", name]));
    for (name, words) in shims.chain([("wicket", vec![&*wicket])]) {
        let mut file = File::options().write(true).create_new(true).mode(0o755).open(folder.join(name))?;
        writeln!(file, "#!/bin/sh\nexec {} \"$@\"", shlex::try_join(words).map_err(io::Error::other)?)?;
    }
    Ok(())
}

/// Has the runner run these words outside the sandbox, and returns their exit code.
pub fn cross(home: &Home, original: &[OsString], asked: Asked) -> Result<u8, Error> {
    if !home.is_in_sandbox() {
        return Err(Error::NotInSandbox);
    }
    super::worktrees::check_new_worktree(original)?;
    let inside = |name: &str| find_program(name, |path| path.starts_with(home.path()));
    let run_inside = |words: &[OsString]| {
        let name = words.first().map(|name| name.to_string_lossy()).unwrap_or_default();
        let cause =
            inside(&name).map_or(io::ErrorKind::NotFound.into(), |it| Command::new(it).args(&words[1..]).exec());
        Error::CannotRun { program: name.into_owned(), cause }
    };
    let words: Option<Vec<String>> = original.iter().map(|word| word.to_str().map(String::from)).collect();
    let mut words = match words {
        Some(words) if asked == Asked::Outright || needs_outside(&words) => words,
        _ if asked == Asked::ByShim => return Err(run_inside(original)),
        _ => return Err(Error::Refused("The command is not valid UTF-8, so it cannot be shown to the user.".into())),
    };

    let first_folder = std::env::current_dir().map_err(Error::Crossing)?;
    let is_git = words[0] == "git";
    if is_git {
        enter_git_folder(&mut words).map_err(Error::Crossing)?;
    }
    let is_about_repository = is_git || FORGE_CLIENTS.contains(&words[0].as_str());
    let repository = inside("git").filter(|_| is_about_repository).and_then(|git| Repository::find(&git));
    let crossed = match (words.get(1).map(String::as_str), &repository) {
        (Some("pull"), Some(repository)) if is_git => {
            let (fetch, merge) = split_pull(&words[2..]);
            match send(home, [vec!["git".into(), "fetch".into()], fetch].concat(), Some(repository))? {
                Crossed::Exited(0) => return Err(run_inside(&merge_fetched(repository, merge)?)),
                crossed => crossed,
            }
        }
        _ if is_git && asked == Asked::ByShim => match Transfer::parse(&words[1..]) {
            Ok(_) if repository.is_some() => send(home, words, repository.as_ref())?,
            Ok(_) => Crossed::StaysInside(String::new()),
            Err(reason) => Crossed::StaysInside(reason),
        },
        _ => send(home, words, repository.as_ref())?,
    };
    match crossed {
        Crossed::Exited(code) => Ok(code),
        Crossed::StaysInside(reason) => {
            if !reason.is_empty() {
                let _ = writeln!(io::stderr(), "wicket: This runs inside the sandbox, without logins: {reason}.");
            }
            std::env::set_current_dir(first_folder).map_err(Error::Crossing)?;
            Err(run_inside(original))
        }
    }
}

/// Carries out each `-C FOLDER`, and drops the options about paging.
fn enter_git_folder(words: &mut Vec<String>) -> io::Result<()> {
    loop {
        match &words[1..] {
            [option, folder, ..] if option == "-C" => {
                std::env::set_current_dir(Path::new(".").join(folder))?;
                words.drain(1..3);
            }
            [option, ..] if option == "--no-pager" || option == "-P" => drop(words.remove(1)),
            _ => return Ok(()),
        }
    }
}

/// The second half of a pull. Outside it would run the repository's hooks, and write protected files.
fn merge_fetched(repository: &Repository, options: Vec<String>) -> Result<Vec<OsString>, Error> {
    let commits = repository.fetched_for_merge().map_err(Error::Crossing)?;
    if commits.is_empty() {
        return Err(Error::Refused("This branch follows no remote one. Name both: git pull REMOTE BRANCH".into()));
    }
    let words = ["git".into(), "pull".into()].into_iter().chain(options).chain([".".into()]).chain(commits);
    Ok(words.map(OsString::from).collect())
}

fn send(home: &Home, mut words: Vec<String>, repository: Option<&Repository>) -> Result<Crossed, Error> {
    let input = take_input(&mut words)?;
    let exchange = || -> io::Result<Result<Crossed, String>> {
        let snapshot = repository.map(Repository::snapshot).transpose()?;
        let request = Request { words, cwd: std::env::current_dir()?, input, repository: snapshot };
        let stream = UnixStream::connect(home.crossing_socket())?;
        write_line(&stream, &request)?;
        let mut replies = BufReader::new(&stream);
        loop {
            match read_line(&mut replies, MAX_LINE)? {
                Reply::StaysInside(reason) => return Ok(Ok(Crossed::StaysInside(reason))),
                Reply::Refused(reason) => return Ok(Err(reason)),
                Reply::Output { is_error, bytes } => {
                    let bytes = BASE64.decode(bytes.as_bytes()).map_err(io::Error::other)?;
                    // A reader that has had enough, such as `head`, must not cut a push short.
                    let _ = if is_error { io::stderr().write_all(&bytes) } else { io::stdout().write_all(&bytes) };
                }
                Reply::PrePush(call) => {
                    let has_passed = repository.is_some_and(|it| it.run_pre_push_hook(&call).unwrap_or(false));
                    write_line(&stream, &has_passed)?;
                }
                Reply::Exited { code, update } => {
                    let _ = io::stdout().flush();
                    if let (Some(repository), Some(before), Some(update)) = (repository, &request.repository, update) {
                        repository.apply(before, &update, home.path())?;
                    }
                    return Ok(Ok(Crossed::Exited(code)));
                }
            }
        }
    };
    exchange().map_err(Error::Crossing)?.map_err(Error::Refused)
}

/// The command's input, if its words ask for any. `gh` sees none of the sandbox's files, so one that it is told to read
/// becomes its input, which the prompt shows.
fn take_input(words: &mut [String]) -> Result<Option<String>, Error> {
    let reads_stdin = words.iter().any(|word| word == "-" || word.ends_with("=-") || word.ends_with("@-"));
    let named = (!reads_stdin && FORGE_CLIENTS.contains(&words[0].as_str())).then(|| take_file(words)).flatten();
    let source: Box<dyn Read> = match named {
        Some(path) => Box::new(File::open(&path).map_err(|cause| Error::Io { path, cause })?),
        None if reads_stdin => Box::new(io::stdin()),
        None => return Ok(None),
    };
    let input = io::read_to_string(source.take(MAX_INPUT as u64 + 1)).map_err(Error::Crossing)?;
    if input.len() > MAX_INPUT {
        return Err(Error::Refused(format!("The command's input is over {} KiB. Shorten it.", MAX_INPUT / 1024)));
    }
    Ok(Some(input))
}

/// Puts `-` in the place of the first file that an option of `gh` names, and returns that file.
fn take_file(words: &mut [String]) -> Option<PathBuf> {
    let is_api = words.get(1).is_some_and(|word| word == "api");
    (1..words.len()).find_map(|at| {
        let (option, word) = (words[at - 1].as_str(), words[at].as_str());
        let start = match word.split_once('=') {
            Some((key, value)) if is_api && matches!(option, "-F" | "--field") => {
                value.starts_with('@').then_some(key.len() + 2)
            }
            Some((name, _)) if FILE_OPTIONS.contains(&name) => Some(name.len() + 1),
            _ => FILE_OPTIONS.contains(&option).then_some(0),
        }?;
        let path = words[at].split_off(start);
        words[at].push('-');
        Some(path.into())
    })
}

const FILE_OPTIONS: [&str; 4] = ["--body-file", "--notes-file", "--input", "-F"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_gh_would_read_becomes_its_input() {
        for (before, after, file) in [
            ("gh pr create --body-file /tmp/a.md -d", "gh pr create --body-file - -d", Some("/tmp/a.md")),
            ("gh pr edit 3 --body-file=a.md", "gh pr edit 3 --body-file=-", Some("a.md")),
            ("gh api graphql -F n=3 -F query=@q.txt", "gh api graphql -F n=3 -F query=@-", Some("q.txt")),
            ("gh pr create --title a.md", "gh pr create --title a.md", None),
        ] {
            let mut words: Vec<_> = before.split(' ').map(String::from).collect();
            assert_eq!(take_file(&mut words), file.map(PathBuf::from));
            assert_eq!(words.join(" "), after);
        }
    }
}
