//! A proxy between an editor and any agent that speaks the Agent Client Protocol.
//!
//! It speaks version 1. A message passes unchanged, unless wicket answers it or cannot read it. The editor's dialog
//! stays up while the phones are asked, and the first answer wins. Each session has a follower, which logs its
//! conversation and delivers the messages from phones.

mod call_log;
pub(crate) mod calls;
mod delegation;
mod events;
mod following;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod lines;
mod log;
mod pipes;
mod proxy;
mod requests;
mod state;
#[cfg(test)]
mod tests;
mod turns;

use std::ffi::OsString;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use proxy::Proxy;

use wicket_api::{Error, Home};

/// Runs the agent until it exits. `guard` is guard mode's deadline, if it is on.
pub fn run(home: Home, program: &[OsString], guard: Option<Duration>) -> Result<ExitStatus, Error> {
    let name = program.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
    let failed = |cause| Error::Program { program: name.clone(), cause };
    let mut command = Command::new(program.first().cloned().unwrap_or_default());
    command.args(program.iter().skip(1)).env("WICKET_ACP", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut agent = command.spawn().map_err(failed)?;
    let proxy = Arc::new(Proxy::new(home, name.rsplit('/').next().unwrap_or_default(), guard, agent.stdin.take()));

    let upstream = proxy.clone();
    std::thread::spawn(move || {
        lines::each_piece(std::io::stdin(), |line, is_whole| upstream.read_from_editor(line, is_whole));
        upstream.close();
    });
    if let Some(output) = agent.stdout.take() {
        lines::each_line(output, |line| proxy.read_from_agent(line));
    }
    proxy.close();
    proxy.flush();
    agent.wait().map_err(failed)
}
