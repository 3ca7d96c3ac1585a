//! Reads a repository with git, which an agent may have prepared to run a program or to reach the network.
//!
//! Git is never pointed at the repository's own folder. It gets a temporary one with settings that are written here, no
//! hooks, a copy of the index, and links to the refs and the objects. So no filter, driver, monitor or remote exists for
//! it, whatever the repository's attributes name, and what it writes or locks is in the temporary folder.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod history;
mod location;
mod process;
pub(crate) mod push;
mod settings;
mod stand_in;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod work_tree;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fmt, io};

use tempfile::TempDir;
use wicket_api::Home;

pub(crate) use self::location::{Location, open_plain_file};
use self::settings::Settings;

/// A repository, opened for one short task.
pub(crate) struct Repository {
    location: Location,
    /// As data. Git is given only the few that say how files are stored.
    settings: Settings,
    /// Holds what git takes for the repository's folder. It is removed on drop.
    stand_in: TempDir,
    /// The part of the stand-in that belongs to this work tree.
    git_dir: PathBuf,
    home: Home,
    deadline: Instant,
}

/// Why a repository cannot be read. It is shown as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Error {
    NoRepository,
    NoGit,
    BorrowsObjects,
    TooSlow,
    TooLarge,
    Unreadable,
}

impl Repository {
    /// Opens the repository that holds `folder`. Whatever git does for it is ended at the deadline.
    pub(crate) fn open(home: &Home, folder: &Path, deadline: Instant) -> Result<Self, Error> {
        let location = Location::of(folder).ok_or(Error::NoRepository)?;
        if location.borrows_objects() {
            return Err(Error::BorrowsObjects);
        }
        let stand_in = stand_in::make_folder(home)?;
        let (git_dir, home) = (stand_in.path().join(stand_in::ROOT), home.clone());
        let mut repository = Self { location, settings: Settings::default(), stand_in, git_dir, home, deadline };
        repository.settings = Settings::read(&repository)?;
        repository.fill_stand_in()?;
        Ok(repository)
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    /// What git prints, if it succeeds.
    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        self.run_with_input(arguments, &[])
    }

    fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        process::output(self.command().args(arguments), input, self.deadline)
    }

    /// The same, as lines of text.
    fn lines(&self, arguments: &[&str]) -> Result<Vec<String>, Error> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).lines().map(String::from).collect())
    }

    fn command(&self) -> Command {
        let mut command = self.bare_command();
        command.envs(ISOLATION).env("GIT_WORK_TREE", &self.location.top).current_dir(&self.location.top);
        command
    }

    /// Git with nothing of this process's environment but the places of programs.
    fn bare_command(&self) -> Command {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_outside = |folder: &PathBuf| folder.is_absolute() && !folder.starts_with(&self.location.top);
        let path = env::join_paths(env::split_paths(&path).filter(is_outside)).unwrap_or_default();
        let mut command = Command::new("git");
        command.env_clear().env("PATH", if path.is_empty() { SYSTEM_PATH.into() } else { path });
        command.env("GIT_DIR", &self.git_dir).current_dir(self.stand_in.path()).arg("--no-pager");
        command
    }
}

/// Whether the text is an object's name, or the start of one, and so cannot be taken for an option.
pub(crate) fn is_hash(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::FileTooLarge { Self::TooLarge } else { Self::Unreadable }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoRepository => "The folder is in no git repository.",
            Self::NoGit => "Git is not on the agent's PATH.",
            Self::BorrowsObjects => "The repository borrows objects from another one, which wicket does not open.",
            Self::TooSlow => "Git took too long to read the repository.",
            Self::TooLarge => "The repository is too large to read.",
            Self::Unreadable => "Git could not read the repository.",
        })
    }
}

/// The user's own settings are off too, since the repository's attributes can name a filter that they define.
const ISOLATION: [(&str, &str); 7] = [
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_LITERAL_PATHSPECS", "1"),
];
/// An empty `PATH` would mean the current folder.
const SYSTEM_PATH: &str = "/usr/bin:/bin";
