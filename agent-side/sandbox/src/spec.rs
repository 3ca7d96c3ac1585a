//! What a confined program may see and do.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use crate::environment::{Environment, allowed_environment};
use crate::error::Error;
use crate::limits::Limits;
use crate::project::Sweeper;

/// One launch. All paths are absolute. What no field names does not exist inside.
pub struct Spec {
    /// The program, which is looked up in the `PATH` of `environment`, and its arguments.
    pub command: Vec<OsString>,
    /// Where it starts.
    pub cwd: PathBuf,
    /// All of its variables, but for `HOME`, `TMPDIR` and `PWD`, which the launch sets.
    pub environment: Environment,
    /// The folders that every sandbox has.
    pub folders: Folders,
    /// The wicket binary. It is read-only inside, at the same path.
    pub wicket: PathBuf,
    /// Writable at their own paths.
    pub writable: Vec<PathBuf>,
    /// Read-only at their own paths, unless they are in a writable folder. Missing ones are skipped.
    pub readable: Vec<PathBuf>,
    /// Files, folders and sockets that are handed in on purpose. Their sources may be in a hidden folder.
    pub mounts: Vec<Mount>,
    /// Neither readable nor writable, though they are in a readable or writable folder.
    pub hidden: Vec<PathBuf>,
    /// Not writable, though they are in a writable folder. No folder above them can be renamed.
    pub read_only: Vec<PathBuf>,
    /// Paths in a writable folder that must not be created. Those that exist are read-only.
    pub placeholders: Vec<Placeholder>,
    /// Git's `info/exclude` files, each with the patterns that it holds for as long as the placeholders exist.
    pub git_excludes: Vec<(PathBuf, Vec<String>)>,
    /// Files to write before the start, by their paths relative to the private home.
    pub home_files: Vec<(PathBuf, Vec<u8>)>,
    /// The ports of the sandbox's 127.0.0.1 on which the caller will listen. macOS has only the computer's own.
    pub listen: Vec<u16>,
    /// The program's standard streams.
    pub stdio: Stdio,
    /// How much memory and how many processes it may have.
    pub limits: Option<Limits>,
    pub(crate) outside: Environment,
    pub(crate) sweeper: Option<Sweeper>,
}

/// The folders that every sandbox has.
#[derive(Debug, Clone)]
pub struct Folders {
    /// The user's real home. On Linux the private home takes its place.
    pub user_home: PathBuf,
    /// Hidden, wherever it is.
    pub wicket_home: PathBuf,
    /// Lasts, and is shared by the launches of one project. It holds the private home and the launcher's records.
    pub state: PathBuf,
    /// Becomes `/tmp`. The caller makes and removes it.
    pub tmp: PathBuf,
}

/// A file, folder or socket at a path of the caller's choice.
#[derive(Debug, Clone)]
pub struct Mount {
    /// Outside.
    pub source: PathBuf,
    /// Inside. On macOS it has to be `source` itself, or in the user's home.
    pub at: PathBuf,
    /// Whether the program may change it.
    pub writable: bool,
}

/// A harmless file or folder that takes a path, so that the program cannot create anything there.
#[derive(Debug, Clone)]
pub struct Placeholder {
    /// Missing folders above it are made too.
    pub path: PathBuf,
    /// The file's text, or `None` for an empty folder.
    pub text: Option<&'static str>,
}

/// The program's standard streams.
#[derive(Debug)]
pub enum Stdio {
    /// All three are `/dev/null`.
    Null,
    /// A pty's slave. It becomes the controlling terminal of the program's new session.
    Terminal(OwnedFd),
    /// Input, output and errors, such as pipes. The program has no controlling terminal.
    Streams([OwnedFd; 3]),
}

impl Spec {
    /// A sandbox with the system's folders, a private home and `/tmp`, and what is allowed of the variables `outside`.
    pub fn new(command: Vec<OsString>, cwd: PathBuf, folders: Folders, wicket: PathBuf, outside: Environment) -> Self {
        Self {
            command,
            cwd,
            environment: allowed_environment(&outside),
            folders,
            wicket,
            writable: Vec::new(),
            readable: SYSTEM_FOLDERS.split(' ').map(PathBuf::from).collect(),
            mounts: Vec::new(),
            hidden: SYSTEM_SECRETS.split(' ').map(PathBuf::from).collect(),
            read_only: Vec::new(),
            placeholders: Vec::new(),
            git_excludes: Vec::new(),
            home_files: Vec::new(),
            listen: Vec::new(),
            stdio: Stdio::Null,
            limits: None,
            outside,
            sweeper: None,
        }
    }

    /// Every folder outside in which the program can write.
    pub(crate) fn writable_sources(&self) -> Vec<PathBuf> {
        let mounted = self.mounts.iter().filter(|mount| mount.writable).map(|mount| &mount.source);
        let private_home = self.folders.private_home();
        self.writable.iter().chain(mounted).chain([&private_home, &self.folders.tmp]).map(|path| real(path)).collect()
    }
}

impl Folders {
    /// Where the private home is, seen from outside.
    pub fn private_home(&self) -> PathBuf {
        self.state.join("home")
    }

    /// The value of `HOME` inside.
    pub fn home_inside(&self) -> PathBuf {
        if cfg!(target_os = "linux") { self.user_home.clone() } else { self.private_home() }
    }

    /// The value of `TMPDIR` inside.
    pub fn tmp_inside(&self) -> PathBuf {
        if cfg!(target_os = "linux") { "/tmp".into() } else { self.tmp.clone() }
    }
}

/// Refuses a folder that would give a program the user's or wicket's own files. `path` has its links resolved.
pub fn check_shareable(path: &Path, user_home: &Path, wicket_home: &Path) -> Result<(), &'static str> {
    let wicket_home = real(wicket_home);
    if real(user_home).starts_with(path) {
        Err("it is your home or holds it")
    } else if wicket_home.starts_with(path) {
        Err("it holds wicket's home")
    } else if path.starts_with(&wicket_home) {
        Err("it is in wicket's home")
    } else if SYSTEM_FOLDERS.split(' ').chain(SHARED_FOLDERS.split(' ')).any(|it| real(it.as_ref()).starts_with(path)) {
        Err("it belongs to the system")
    } else {
        Ok(())
    }
}

pub(crate) fn check_writable(path: &Path, user_home: &Path, wicket_home: &Path) -> Result<(), Error> {
    check_shareable(path, user_home, wicket_home).map_err(|reason| Error::TooWide { path: path.to_owned(), reason })
}

/// Whether every sandbox can read this path.
pub fn is_system_path(path: &Path) -> bool {
    SYSTEM_FOLDERS.split(' ').any(|folder| path.starts_with(folder))
}

/// The path with its links resolved. Where it leads to nothing, this is where a new file would be created.
pub(crate) fn real(path: &Path) -> PathBuf {
    resolve(path, &mut { MAX_LINKS })
}

fn resolve(path: &Path, links_left: &mut usize) -> PathBuf {
    if let Ok(resolved) = path.canonicalize() {
        return resolved;
    }
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return path.to_owned() };
    let parent = resolve(parent, links_left);
    match parent.join(name).read_link() {
        Ok(target) if *links_left > 0 => {
            *links_left -= 1;
            resolve(&parent.join(target), links_left)
        }
        _ => parent.join(name),
    }
}

/// The path with the links above its last name resolved.
pub(crate) fn located(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| path.to_owned(), |(parent, name)| real(parent).join(name))
}

/// Whether the path is one of these folders, or below one.
pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

pub(crate) const SYSTEM_FOLDERS: &str = if cfg!(target_os = "linux") {
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /gnu/store /run/current-system"
} else {
    "/usr /bin /sbin /etc /opt /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple \
     /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode.app /nix/store /var/db/timezone /var/select"
};
/// Other programs keep their sockets and files here.
const SHARED_FOLDERS: &str = "/tmp /var/tmp /run /dev /proc /home /mnt /media";
/// File modes keep these from every user but root.
const SYSTEM_SECRETS: &str =
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/NetworkManager /etc/wireguard";
/// As in Linux.
const MAX_LINKS: usize = 40;
