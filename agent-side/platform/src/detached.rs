//! A process that outlives the one that started it, and is later signalled by another.

use std::fs;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use crate::process::Process;

/// A process as it can be stored. Its start and the system's boot tell it from a later one with the same id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detached {
    process: Process,
    boot: String,
}

impl Detached {
    /// `None` if it has exited. The caller must not have waited for it yet, or the id could be another's.
    pub fn of(pid: u32) -> Option<Self> {
        Some(Self { process: Process::of(pid)?, boot: boot_id() })
    }

    /// Whether it has not exited.
    pub fn is_alive(&self) -> bool {
        self.boot == boot_id() && self.process.info().is_some()
    }

    /// Asks it to end, unless it has.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Ends it at once, unless it has ended.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        let Some(pid) = i32::try_from(self.process.pid()).ok().and_then(Pid::from_raw) else { return };
        // A descriptor that was opened before the check names the process that was checked, whatever becomes of its id.
        #[cfg(target_os = "linux")]
        if let Ok(descriptor) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
            if self.is_alive() {
                let _ = rustix::process::pidfd_send_signal(descriptor, signal);
            }
            return;
        }
        if self.is_alive() {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }
}

/// Linux counts a process's start from the boot. macOS gives a date, and has no such file.
fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn only_the_process_that_was_noted_is_signalled() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let _input = child.stdin.take();
        let noted = Detached::of(child.id()).unwrap();
        let of_earlier_boot = Detached { boot: "earlier".into(), ..noted.clone() };
        assert!(noted.is_alive() && !of_earlier_boot.is_alive());

        of_earlier_boot.kill();
        noted.terminate();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
        assert!(!noted.is_alive());
    }
}
