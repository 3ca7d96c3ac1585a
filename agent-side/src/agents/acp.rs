//! A proxy between an editor and any agent that speaks the Agent Client Protocol.
//!
//! Every line passes unchanged, except those that wicket answers itself. The editor's dialog stays up while the
//! phones are asked, and the first answer wins.

pub(super) mod calls;
mod pipes;
mod proxy;
mod state;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use proxy::Proxy;

use crate::{Error, Home};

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
        each_line(std::io::stdin(), |line, is_whole| upstream.hear_editor(line, is_whole));
        upstream.close();
    });
    if let Some(output) = agent.stdout.take() {
        each_line(output, |line, is_whole| proxy.hear_agent(line, is_whole));
    }
    proxy.close();
    proxy.flush();
    agent.wait().map_err(failed)
}

/// A line over the limit is passed on in pieces, unread, which leaves its request to the editor's own dialog.
fn each_line(source: impl Read, mut each: impl FnMut(&[u8], bool)) {
    let (mut reader, mut line, mut starts) = (BufReader::new(source), Vec::new(), true);
    while reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        let ends = line.ends_with(b"\n");
        each(&line, starts && ends);
        starts = ends;
        line.clear();
    }
}

/// Messages carry whole files and images.
const MAX_LINE: u64 = 64 * 1024 * 1024;
