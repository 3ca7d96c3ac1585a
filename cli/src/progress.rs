//! Saying what a command is waiting for.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use crate::output::Output;

impl Output {
    /// Does the work. If that takes long, a person at a terminal sees a line that counts the seconds, until it ends.
    pub(crate) fn waiting<T>(self, what: &'static str, work: impl FnOnce() -> T) -> T {
        if self.json || !std::io::stderr().is_terminal() {
            return work();
        }
        let ((working, is_done), began) = (sync_channel::<()>(0), Instant::now());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut width = 0;
                while is_done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    let line = format!("{what} ({} s)", began.elapsed().as_secs());
                    width = line.len();
                    let _ = write!(std::io::stderr(), "\r{line}");
                }
                if width > 0 {
                    let _ = write!(std::io::stderr(), "\r{:width$}\r", "");
                }
            });
            let _working = working;
            work()
        })
    }
}

const TICK: Duration = Duration::from_secs(1);
