//! The process of a crossing, and its output on the way back.

use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use data_encoding::BASE64;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use wicket_platform::hang_up::{Waited, has_hung_up, wait_readable};
use wicket_platform::process::{exit_code, leave_terminal};

use super::Reply;
use crate::callers::write_line;
use crate::gate::lock;

/// The connection to a shim, which several threads write to.
pub(super) struct Shim {
    pub(super) stream: UnixStream,
    writing: Mutex<()>,
}

impl Shim {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self { stream, writing: Mutex::default() }
    }

    pub(super) fn send(&self, reply: &Reply) -> io::Result<()> {
        let _writing = lock(&self.writing);
        write_line(&self.stream, reply)
    }
}

/// Becomes the program, in a session with no terminal. It can then neither draw over the agent's screen nor wait there
/// for a password.
pub fn exec_in_new_session(program: &OsString, arguments: &[OsString]) -> io::Error {
    leave_terminal();
    Command::new(program).args(arguments).exec()
}

/// Runs a command that calls [`exec_in_new_session`], and returns its exit code. It is killed if the shim hangs up.
/// `on_tick` is called often while it runs.
pub(super) fn run(
    command: &mut Command,
    input: Option<&str>,
    shim: &Shim,
    mut on_tick: impl FnMut(),
) -> io::Result<u8> {
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, ended_at) = (Pid::from_child(&child), Mutex::new(None));
    thread::scope(|scope| {
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
        }
        child.stdout.take().map(|pipe| scope.spawn(|| pass_output(pipe, false, shim, &ended_at)));
        child.stderr.take().map(|pipe| scope.spawn(|| pass_output(pipe, true, shim, &ended_at)));
        // It is not reaped yet, so that its id cannot be reused before the signal.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while matches!(waitid(WaitId::Pid(pid), options), Ok(None)) {
            if has_hung_up(shim.stream.as_fd()) {
                let _ = kill_process_group(pid, Signal::KILL);
            }
            on_tick();
            thread::sleep(TICK);
        }
        *lock(&ended_at) = Some(Instant::now());
    });
    child.wait().map(exit_code)
}

/// A process that the command leaves behind, such as a shared SSH connection, may keep the pipe open for good.
fn pass_output(pipe: impl Read + AsFd, is_error: bool, shim: &Shim, ended_at: &Mutex<Option<Instant>>) {
    let (mut pipe, mut chunk) = (BufReader::with_capacity(0, pipe), [0; 32 * 1024]);
    loop {
        let since_end = lock(ended_at).map(|at| at.elapsed());
        let length = match wait_readable(&pipe, Some(Instant::now() + TICK), None) {
            _ if since_end.is_some_and(|time| time > MAX_OUTPUT_AFTER_END) => return,
            Ok(Waited::Ready) => pipe.read(&mut chunk).unwrap_or(0),
            Ok(_) if since_end.is_none() => continue,
            _ => return,
        };
        if length == 0 || shim.send(&Reply::Output { is_error, bytes: BASE64.encode(&chunk[..length]) }).is_err() {
            return;
        }
    }
}

const TICK: Duration = Duration::from_millis(20);
/// Time for a slow reader to take what is left in a pipe.
const MAX_OUTPUT_AFTER_END: Duration = Duration::from_secs(30);
