//! Runs git for a bounded time and a bounded output.

use std::io::{BufRead, BufReader, ErrorKind, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use wicket_platform::hang_up::{Waited, wait_readable};

use super::Error;

/// What the command prints, if it succeeds by the deadline.
pub(super) fn output(command: &mut Command, input: &[u8], deadline: Instant) -> Result<Vec<u8>, Error> {
    if Instant::now() >= deadline {
        return Err(Error::TooSlow);
    }
    command.stdin(as_file(input)?).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command
        .spawn()
        .map_err(|error| if error.kind() == ErrorKind::NotFound { Error::NoGit } else { error.into() })?;
    let printed = read(&mut child, deadline);
    if printed.is_err() {
        let _ = child.kill();
    }
    let status = child.wait()?;
    let printed = printed?;
    if status.success() { Ok(printed) } else { Err(Error::Unreadable) }
}

/// With a pipe, a long input and a long output would wait for each other.
fn as_file(input: &[u8]) -> Result<Stdio, Error> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

fn read(child: &mut Child, deadline: Instant) -> Result<Vec<u8>, Error> {
    let mut output = BufReader::with_capacity(PIPE_SIZE, child.stdout.take().ok_or(Error::Unreadable)?);
    let mut printed = Vec::new();
    loop {
        if wait_readable(&output, Some(deadline), None)? != Waited::Ready || Instant::now() >= deadline {
            return Err(Error::TooSlow);
        }
        let piece = output.fill_buf()?;
        let length = piece.len();
        if length == 0 {
            return Ok(printed);
        }
        if printed.len() + length > MAX_OUTPUT {
            return Err(Error::TooLarge);
        }
        printed.extend_from_slice(piece);
        output.consume(length);
    }
}

const PIPE_SIZE: usize = 64 * 1024;
/// Bytes: the listing of about half a million files.
const MAX_OUTPUT: usize = 64 * 1024 * 1024;
