//! Processes, threads and services.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// A process. Its start tells it from a later one with the same id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pid: u32,
    started: String,
}

/// What the system says of a process that has not exited.
#[derive(Debug)]
pub struct ProcessInfo {
    /// Its parent's id.
    pub parent: u32,
    /// The name of its program, which may be cut short.
    pub name: String,
    /// Whether it can read what is typed at its terminal: it is in the foreground there, and is not stopped.
    pub has_keyboard: bool,
    started: String,
}

impl Process {
    /// The nearest ancestor that is neither a shell nor a hook. For a hook, that is the agent.
    pub fn caller() -> Option<Self> {
        let mut pid = info(std::process::id())?.parent;
        loop {
            let ancestor = info(pid)?;
            // A hook that was started through a link has another name than its worker.
            let is_hook = || command_line(pid).is_some_and(|words| words.get(1).is_some_and(|word| word == "hook"));
            if !SHELLS.contains(&ancestor.name.as_str()) && !is_hook() {
                return Some(Self { pid, started: ancestor.started });
            }
            pid = ancestor.parent;
        }
    }

    /// The process that has this id now.
    pub fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, started: info(pid)?.started })
    }

    /// Its id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// `None` once it has exited.
    pub fn info(&self) -> Option<ProcessInfo> {
        info(self.pid).filter(|info| info.started == self.started)
    }

    /// The path of the terminal that it reads, if it has one.
    pub fn terminal(&self) -> Option<std::path::PathBuf> {
        if cfg!(target_os = "linux") {
            return fs::read_link(format!("/proc/{}/fd/0", self.pid)).ok();
        }
        let listed = Command::new("/bin/ps").args(["-o", "tty=", "-p", &self.pid.to_string()]).output().ok()?.stdout;
        Some(format!("/dev/{}", String::from_utf8_lossy(&listed).trim()).into())
    }

    /// The file system and the device number of its standard input. They are the same in every namespace.
    pub fn input_device(&self) -> Option<(u64, u64)> {
        let path = if cfg!(target_os = "linux") { format!("/proc/{}/fd/0", self.pid).into() } else { self.terminal()? };
        fs::metadata(path).ok().map(|file| (file.dev(), file.rdev()))
    }

    /// Cheap enough to ask many times a second.
    pub fn is_alive(&self) -> bool {
        if cfg!(target_os = "linux") {
            return self.info().is_some();
        }
        let pid = i32::try_from(self.pid).ok().and_then(rustix::process::Pid::from_raw);
        pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
    }
}

/// What the system says of the process with this id, unless it has exited.
pub fn info(pid: u32) -> Option<ProcessInfo> {
    let (name, state, parent, is_in_foreground, started) = if cfg!(target_os = "linux") {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        let [state, parent, group, _, _, foreground_group, ..] = fields[..] else { return None };
        (
            name.to_owned(),
            state.to_owned(),
            parent.parse().ok()?,
            group == foreground_group,
            (*fields.get(19)?).to_owned(),
        )
    } else {
        let arguments = ["-o", "state=,ppid=,lstart=,ucomm=", "-p", &pid.to_string()];
        let listed = Command::new("/bin/ps").env("LC_ALL", "C").args(arguments).output().ok()?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let fields: Vec<_> = listed.split_whitespace().collect();
        let (state, parent, started) = (*fields.first()?, fields.get(1)?.parse().ok()?, fields.get(2..7)?.join(" "));
        (fields.get(7..)?.join(" "), state.to_owned(), parent, state.contains('+'), started)
    };
    let has_keyboard = is_in_foreground && !state.starts_with(['T', 't']);
    (!state.starts_with('Z')).then_some(ProcessInfo { parent, name, has_keyboard, started })
}

/// Makes this process the leader of a session with no terminal, so that no signal from a terminal reaches it.
pub fn leave_terminal() {
    // It fails only for a process that leads its own group already.
    let _ = rustix::process::setsid();
}

/// The exit code that a shell would report.
pub fn exit_code(status: std::process::ExitStatus) -> u8 {
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

/// The arguments of a running process.
pub fn command_line(pid: u32) -> Option<Vec<String>> {
    if cfg!(target_os = "linux") {
        let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        return Some(String::from_utf8_lossy(&bytes).split('\0').map(String::from).collect());
    }
    // `ps` loses the quoting, so a value with a space in it is cut short, and then counts as unreadable.
    let listed = Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output().ok()?;
    let words = String::from_utf8_lossy(&listed.stdout).split_whitespace().map(String::from).collect();
    listed.status.success().then_some(words)
}

/// Whether a thread that hangs could keep its process from exiting. Linux kills no thread whose request a FUSE server
/// has taken.
pub fn threads_may_be_unkillable() -> bool {
    let Ok(mounts) = fs::read("/proc/self/mounts") else { return true };
    let is_fuse = |kind: &str| matches!(kind, "fuse" | "fuseblk" | "virtiofs") || kind.starts_with("fuse.");
    String::from_utf8_lossy(&mounts).lines().filter_map(|mount| mount.split(' ').nth(2)).any(is_fuse)
}

/// Whether the user's services are run by launchd. Otherwise systemd runs them.
pub const USES_LAUNCHD: bool = cfg!(target_os = "macos");
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "env"];
