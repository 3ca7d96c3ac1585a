//! Signals as something that can be polled.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::event::{PollFd, Timespec, poll};
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::flag;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

pub(super) struct Signals(SignalDelivery<UnixStream, SignalOnly>);

#[derive(Default)]
pub(super) struct Caught {
    /// One that tells the process to end.
    pub(super) ending: Option<i32>,
    pub(super) is_resized: bool,
    pub(super) is_continued: bool,
}

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        // The first signal may find the process stuck in a write. A closing terminal can send its hang-up twice.
        let is_repeated = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGQUIT, SIGTERM] {
            flag::register_conditional_default(signal, is_repeated.clone())?;
            flag::register(signal, is_repeated.clone())?;
        }
        let (reader, writer) = UnixStream::pair()?;
        let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH, SIGCONT, SIGCHLD];
        Ok(Self(SignalDelivery::with_pipe(reader, writer, SignalOnly, signals)?))
    }

    pub(super) fn take(&mut self) -> Caught {
        let mut caught = Caught::default();
        for signal in self.0.pending() {
            match signal {
                SIGWINCH => caught.is_resized = true,
                SIGCONT => caught.is_continued = true,
                // It only ends the wait for the board.
                SIGCHLD => {}
                _ => caught.ending = Some(signal),
            }
        }
        caught
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}

/// Polls, and goes on through signals.
pub(super) fn wait(sources: &mut [PollFd<'_>], timeout: Option<std::time::Duration>) -> io::Result<usize> {
    let timeout = timeout.and_then(|it| Timespec::try_from(it).ok());
    Ok(rustix::io::retry_on_intr(|| poll(sources, timeout.as_ref()))?)
}
