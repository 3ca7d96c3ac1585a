//! Why a sandbox did not start, or did not go on.

use std::io;
use std::path::{Path, PathBuf};

/// Each message names the cause and, where the user can mend it, the fix.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages document the variants")]
pub enum Error {
    #[error(
        "The sandbox needs bubblewrap, and no `bwrap` was found outside the folders that the sandbox can write. \
         Install it: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
    )]
    NoBubblewrap,
    #[error("{} is too old for the sandbox ({said}). Install bubblewrap 0.8 or later, in /usr/local/bin if your system has no such package.", path.display())]
    OldBubblewrap { path: PathBuf, said: String },
    #[error("The sandbox needs user namespaces, which this system refuses ({said}). {fix}")]
    NoUserNamespaces { said: String, fix: String },
    #[error("The sandbox could not be set up: {0}")]
    Setup(String),
    #[error(
        "The sandbox failed its probe \"{name}\": {detail}. The program was not started. Try again, and if the probe \
         still fails, update the system's sandbox program and report it."
    )]
    Probe { name: String, detail: String },
    #[error("`{0}` was not found in the sandbox. Install it in a folder on your PATH, or make its folder readable.")]
    NoProgram(String),
    #[error("{} cannot be writable in a sandbox, because {reason}. Choose a project's own folder.", path.display())]
    TooWide { path: PathBuf, reason: &'static str },
    #[error(
        "The sandbox would have to protect {count} separate paths, and its limit is {limit}. Make the policy's `Read` \
         and `Edit` rules name folders instead of many files, or remove worktrees that you no longer use."
    )]
    TooManyPaths { count: usize, limit: usize },
    #[error(
        "{path:?} is a hard link, probably into your package cache, which the sandbox must not change. It could not be \
         replaced with a copy: {source}. Mend that, or delete the installed packages and install them in the sandbox."
    )]
    SharedFile { path: PathBuf, source: io::Error },
    #[error(
        "{path:?} holds a password or a token, in an address or in `http.extraHeader`, and the sandbox could read it. \
         Move it to a git credential helper: a push from the sandbox still works with that. Or, to let the sandbox \
         have it, give that file to `wicket sandbox allow-read`."
    )]
    LoginInGitConfig { path: PathBuf },
    #[error("The sandbox was stopped: {0}")]
    Stopped(String),
    #[error("Cannot {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("Cannot talk to the sandbox: {0}")]
    Control(#[from] io::Error),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.to_owned(), source }
    }
}
