//! Hooks that wait for the follower. Each connects to a socket of the follower's, which closes the connection when the
//! hook may go on. One byte before that tells the hook to carry a message, which it then takes from the daemon. So
//! whoever else connects or listens can only change when a queued message goes.

use std::io::{BufReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use wicket_platform::hang_up::{Waited, has_hung_up, wait_readable};

/// Where a hook waits.
#[derive(Debug, Clone, Copy)]
pub(super) enum Point {
    /// After a batch of calls. Claude Code waits too, so the model gets a message before its next step.
    Boundary,
    /// After a turn, in the background. The hook can wake the run.
    TurnEnd,
}

/// The follower's end. It keeps the latest hook.
pub(super) struct WaitingHook {
    path: PathBuf,
    listener: UnixListener,
    hook: Option<UnixStream>,
}

/// The hook's end. Returns whether it should carry a message, or `None` if no follower listens.
pub(super) fn wait(run: &str, point: Point, cancel_fd: Option<BorrowedFd<'_>>) -> Option<bool> {
    let mut follower = BufReader::new(UnixStream::connect(path_of(run, point)).ok()?);
    let until = matches!(point, Point::Boundary).then(|| Instant::now() + MAX_PAUSE);
    let is_answered = matches!(wait_readable(&follower, until, cancel_fd), Ok(Waited::Ready));
    Some(is_answered && matches!(follower.read(&mut [0]), Ok(1)))
}

impl WaitingHook {
    pub(super) fn listen(run: &str, point: Point) -> Option<Self> {
        let path = path_of(run, point);
        // A follower that was killed has left its socket.
        let _ = std::fs::remove_file(&path);
        let listener = UnixListener::bind(&path).ok()?;
        listener.set_nonblocking(true).ok()?;
        Some(Self { path, listener, hook: None })
    }

    pub(super) fn accept(&mut self) {
        if let Ok((hook, _)) = self.listener.accept() {
            self.hook = Some(hook);
        }
    }

    pub(super) fn is_there(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| !has_hung_up(hook.as_fd()))
    }

    pub(super) fn release(&mut self) {
        self.hook = None;
    }

    pub(super) fn tell_to_carry(&mut self) {
        if let Some(mut hook) = self.hook.take() {
            let _ = hook.write_all(b"+");
        }
    }
}

impl Drop for WaitingHook {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn path_of(run: &str, point: Point) -> PathBuf {
    let name = format!("wicket-{}.sock", HEXLOWER.encode(&Sha256::digest(format!("{point:?} {run}"))[..12]));
    let path = std::env::temp_dir().join(&name);
    if path.as_os_str().len() <= MAX_PATH { path } else { Path::new("/tmp").join(name) }
}

/// What every system allows a socket.
const MAX_PATH: usize = 100;
/// The hook has 7 s in all.
const MAX_PAUSE: Duration = Duration::from_secs(4);
