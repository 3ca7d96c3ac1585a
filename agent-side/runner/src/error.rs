//! Why a launch or a crossing failed.

use std::io;
use std::path::{Path, PathBuf};

use wicket_sandbox::proxy;

/// Each message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message is its variant's description")]
pub enum Error {
    #[error(transparent)]
    Host(#[from] wicket_api::Error),
    #[error(transparent)]
    Sandbox(#[from] wicket_sandbox::Error),
    #[error(transparent)]
    Proxy(#[from] proxy::Error),
    #[error("The sandbox cannot be given the host {host}: {cause}.")]
    BadHost { host: String, cause: proxy::PatternError },
    #[error("The agent's API key cannot be kept outside the sandbox: {0}.")]
    Secret(#[from] proxy::SecretError),
    #[error("Cannot tell where your home is, and so what to hide. Set HOME.")]
    NoUserHome,
    #[error("The temporary folder {} is one that the sandbox could write. Set TMPDIR to another.", .0.display())]
    WritableTemporaryFolder(PathBuf),
    #[error("{} cannot be shared with a sandbox, because {reason}. Name a narrower path.", path.display())]
    TooWide { path: PathBuf, reason: &'static str },
    #[error("A sandbox of this project is running. End it first.")]
    InUse,
    #[error("`{0}` is not on the PATH. Install it, or add its folder to the PATH.")]
    NoAgent(&'static str),
    #[error(
        "{} would exist only in the sandbox, and work there would be lost. Put the worktree in the project, as in `git \
         worktree add .worktrees/NAME`.", .0.display()
    )]
    WorktreeOutside(PathBuf),
    #[error("This is a sandbox already, and one cannot start inside another.")]
    Nested,
    #[error("Cannot use {}: {cause}. Check its permissions and the free space.", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("Cannot set up the sandbox's terminal, sockets or threads: {0}.")]
    System(#[from] io::Error),
    #[error("`wicket outside` is for programs in a sandbox, and this is none. Run the command itself.")]
    NotInSandbox,
    #[error("Cannot run {program}: {cause}.")]
    CannotRun { program: String, cause: io::Error },
    #[error("This command needs to run outside the sandbox. {0}")]
    Refused(String),
    #[error("The command failed on its way out of the sandbox or back: {0}")]
    Crossing(io::Error),
    #[error("The agent exited with {code}. Its screen ended with:\n{screen}")]
    Exited { code: u8, screen: String },
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
