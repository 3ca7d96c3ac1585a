//! Lets the hook after a batch of calls hold Claude Code while the follower delivers a message.
//!
//! The hook connects to a socket of the follower's, which closes the connection when it is done. Nothing that is sent
//! there is read, so whoever else connects can only make a queued message go sooner.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use wicket_platform::hang_up::has_hung_up;

/// The follower's end.
pub(super) struct Pauses {
    path: PathBuf,
    listener: UnixListener,
    hook: Option<UnixStream>,
}

/// The hook's end. Returns whether the run has a follower that delivers its messages.
pub(super) fn wait_for_follower(run: &str) -> bool {
    let Ok(mut follower) = UnixStream::connect(path_of(run)) else { return false };
    follower.set_read_timeout(Some(MAX_PAUSE)).is_ok() && !matches!(follower.read(&mut [0]), Ok(1))
}

impl Pauses {
    pub(super) fn listen(run: &str) -> Option<Self> {
        let path = path_of(run);
        // A follower that was killed has left its socket.
        let _ = std::fs::remove_file(&path);
        let listener = UnixListener::bind(&path).ok()?;
        listener.set_nonblocking(true).ok()?;
        Some(Self { path, listener, hook: None })
    }

    /// Lets a hook go once there is no more work, and takes the next. If the follower `delivers` nothing, the hook is told.
    pub(super) fn poll(&mut self, delivers: bool, has_work: bool) {
        if let Some(mut hook) = self.hook.take_if(|_| !delivers) {
            let _ = hook.write_all(b"-");
        }
        // A new hook is kept until the next poll, since the news of its message may not have been read yet.
        self.hook.take_if(|hook| !has_work || has_hung_up(hook.as_fd()));
        if self.hook.is_none() {
            self.hook = self.listener.accept().ok().map(|(hook, _)| hook);
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| !has_hung_up(hook.as_fd()))
    }
}

impl Drop for Pauses {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Only the run's own user knows its id, so nobody else can take the name first.
fn path_of(run: &str) -> PathBuf {
    let name = format!("wicket-{}.sock", HEXLOWER.encode(&Sha256::digest(run)[..12]));
    let path = std::env::temp_dir().join(&name);
    if path.as_os_str().len() <= MAX_PATH { path } else { Path::new("/tmp").join(name) }
}

/// What every system allows a socket.
const MAX_PATH: usize = 100;
/// The hook has 7 s in all.
const MAX_PAUSE: Duration = Duration::from_secs(4);
