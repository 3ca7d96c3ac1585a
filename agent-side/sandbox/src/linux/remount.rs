//! Keeps protected paths protected. When a program outside replaces a file, as git and most editors do to save one,
//! Linux drops the mount on it in every sandbox. This thread of the first process mounts on the new file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{AtFlags, CWD, StatVfsMountFlags, StatxAttributes, StatxFlags, statvfs, statx};
use rustix::io::{Errno, retry_on_intr};
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags};

use crate::control::{Protected, Protection};
use crate::launch::lock;

/// The handle of the threads that have no capabilities.
pub(super) struct Remounter {
    to_hide: Arc<Mutex<Vec<OsString>>>,
    /// A byte asks for a check, and a byte says that it is done.
    socket: UnixStream,
}

struct Watcher {
    protected: BTreeMap<OsString, Protected>,
    /// The last names of the protected paths.
    names: BTreeSet<OsString>,
    /// `None` if the user has no inotify instance left.
    events: Option<OwnedFd>,
    is_watching_all: bool,
}

impl Remounter {
    pub(super) fn start(protected: Vec<Protected>) -> io::Result<Self> {
        let (socket, requests) = UnixStream::pair()?;
        let to_hide = Arc::<Mutex<_>>::default();
        let shared = Arc::clone(&to_hide);
        for link in protected.iter().filter(|it| it.protection == Protection::PinnedLink) {
            ensure(link);
        }
        let protected = protected.into_iter().map(|it| (it.path.clone(), it)).collect();
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let mut watcher = Watcher { protected, names: BTreeSet::new(), events, is_watching_all: false };
        watcher.watch();
        std::thread::Builder::new().spawn(move || {
            let Err(error) = watcher.run(&requests, &shared);
            eprintln!("{error}");
            std::process::exit(1);
        })?;
        Ok(Self { to_hide, socket })
    }

    /// Returns once these paths are hidden too, and every other mount is in force.
    pub(super) fn protect(&self, hidden: Vec<OsString>) -> io::Result<()> {
        *lock(&self.to_hide) = hidden;
        (&self.socket).write_all(&[0])?;
        (&self.socket).read_exact(&mut [0])
    }
}

impl Watcher {
    fn run(
        &mut self,
        mut requests: &UnixStream,
        to_hide: &Mutex<Vec<OsString>>,
    ) -> io::Result<std::convert::Infallible> {
        loop {
            let mut sources = vec![PollFd::new(requests, PollFlags::IN)];
            sources.extend(self.events.iter().map(|events| PollFd::new(events, PollFlags::IN)));
            let timeout = (!self.is_watching_all).then_some(&POLL_INTERVAL);
            let is_due = retry_on_intr(|| poll(&mut sources, timeout))? == 0;
            let is_asked = !sources[0].revents().is_empty();
            if is_asked {
                if requests.read(&mut [0])? == 0 {
                    // The first process is on its way out, and gives the reason itself.
                    loop {
                        std::thread::park();
                    }
                }
                for path in lock(to_hide).drain(..) {
                    self.protected.insert(path.clone(), Protected { path, protection: Protection::Hidden });
                }
            }
            if self.take_events() || is_asked || is_due {
                self.watch();
                self.restore()?;
            }
            if is_asked {
                requests.write_all(&[0])?;
            }
        }
    }

    /// A folder that was replaced needs a new watch, so this is repeated.
    fn watch(&mut self) {
        let paths = || self.protected.keys().map(Path::new);
        self.names = paths().filter_map(Path::file_name).map(OsStr::to_owned).collect();
        let Some(events) = &self.events else { return };
        let watch = |folder| inotify::add_watch(events, folder, WatchFlags::CREATE | WatchFlags::MOVED_TO);
        let folders: BTreeSet<_> = paths().filter_map(Path::parent).collect();
        self.is_watching_all =
            folders.into_iter().map(watch).filter(|result| *result == Err(Errno::NOSPC)).count() == 0;
    }

    /// Whether something has taken a protected name. An event without a name says that others were lost.
    fn take_events(&self) -> bool {
        let Some(events) = &self.events else { return false };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        let mut is_relevant = false;
        while let Ok(event) = reader.next() {
            is_relevant |= event.file_name().is_none_or(|name| self.names.contains(OsStr::from_bytes(name.to_bytes())));
            if reader.is_buffer_empty() {
                break;
            }
        }
        is_relevant
    }

    fn restore(&mut self) -> io::Result<()> {
        if self.protected.len() > MAX_PROTECTED {
            self.protected.retain(|_, protected| is_in_force(protected).is_some());
        }
        if self.protected.len() > MAX_PROTECTED {
            return Err(io::Error::other(format!("it has more than {MAX_PROTECTED} files that must be hidden.")));
        }
        for protected in self.protected.values() {
            let path = Path::new(&protected.path);
            // The sweep checks the text of git's configuration, which every `git push -u` replaces.
            if !ensure(protected) && !path.ends_with(".git/config") {
                return Err(io::Error::other(format!(
                    "{} was replaced or created, and this system does not let the sandbox protect it while it runs. \
                     Start the run again.",
                    path.display()
                )));
            }
        }
        Ok(())
    }
}

/// Mounts on the path if it has no mount, and returns whether the sandbox may go on.
pub(super) fn ensure(protected: &Protected) -> bool {
    // The file may be replaced again in the middle of an attempt.
    let holds = (0..MAX_ATTEMPTS).any(|_| is_in_force(protected) != Some(false) || mount_on(protected).is_ok());
    // The sweep sees a link that has changed.
    holds || protected.protection == Protection::PinnedLink
}

/// `None` if nothing is there to mount on. It opens no file.
pub(super) fn is_in_force(protected: &Protected) -> Option<bool> {
    let path = Path::new(&protected.path);
    let is_link = protected.protection == Protection::PinnedLink;
    let found = path.symlink_metadata().ok().filter(|found| found.is_symlink() == is_link)?;
    if is_link {
        let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty()).ok()?;
        let is_told = found.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT);
        return is_told.then(|| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
    }
    let flags = statvfs(path).ok()?.f_flag;
    let is_null_device = found.rdev() != 0 && flags.contains(StatVfsMountFlags::NODEV);
    let is_closed = found.mode() & 0o666 == 0 || is_null_device;
    Some(flags.contains(StatVfsMountFlags::RDONLY) && (is_closed || protected.protection != Protection::Hidden))
}

fn mount_on(protected: &Protected) -> rustix::io::Result<()> {
    let path = Path::new(&protected.path);
    let closed = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
    match protected.protection {
        Protection::Hidden if path.is_dir() => return mount::mount("tmpfs", path, "tmpfs", closed, c"mode=0111"),
        // On a mount without devices, nobody can open it.
        Protection::Hidden => mount::mount_bind("/dev/null", path)?,
        Protection::ReadOnly { .. } => mount::mount_bind_recursive(path, path)?,
        Protection::PinnedLink => {
            let flags =
                OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
            let link = mount::open_tree(CWD, path, flags)?;
            return mount::move_mount(link, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH);
        }
    }
    // The kernel refuses a change that would clear this flag.
    let is_noexec = statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    let kept = if is_noexec { MountFlags::NOEXEC } else { MountFlags::empty() };
    mount::mount_remount(path, MountFlags::BIND | closed | kept, "")
}

/// Only where inotify's limits are used up.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const MAX_ATTEMPTS: usize = 5;
/// The program can create files that must be hidden, and each takes a mount.
const MAX_PROTECTED: usize = 5000;
