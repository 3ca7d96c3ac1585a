//! The lines of JSON between the plugin and a follower. opencode's events come in, and requests for its server go out.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_platform::hang_up::{Waited, wait_readable};

use crate::json;

pub(super) struct PluginPipes {
    input: BufReader<File>,
    output: Box<dyn Write>,
    /// As much of the next line as has come. Beyond the limit, the rest is dropped.
    line: Vec<u8>,
}

pub(super) enum Received {
    /// An event or a response, and the length of its line.
    Value(Value, usize),
    /// A line that cannot be read, and why.
    Unreadable {
        reason: &'static str,
        is_response: bool,
    },
    Nothing,
    Closed,
}

impl PluginPipes {
    pub(super) fn new(input: File, output: Box<dyn Write>) -> Self {
        Self { input: BufReader::with_capacity(BUFFER, input), output, line: Vec::new() }
    }

    /// The next line, if it has come or begins within `wait`.
    pub(super) fn receive(&mut self, wait: Duration) -> Received {
        loop {
            let wait = if self.line.is_empty() { wait } else { wait.max(REST_OF_LINE_WAIT) };
            if wait_readable(&self.input, Some(Instant::now() + wait), None).is_ok_and(|it| it != Waited::Ready) {
                return Received::Nothing;
            }
            let Ok(bytes @ [_, ..]) = self.input.fill_buf() else { return Received::Closed };
            let end = bytes.iter().position(|byte| *byte == b'\n');
            let length = end.map_or(bytes.len(), |at| at + 1);
            if self.line.len() <= MAX_LINE {
                self.line.extend_from_slice(&bytes[..length]);
            }
            self.input.consume(length);
            if end.is_some() {
                return parse(&std::mem::take(&mut self.line));
            }
        }
    }

    /// A plugin that has gone is noticed at the input.
    pub(super) fn send(&mut self, request: &Value) {
        let _ = self.output.write_all(format!("{request}\n").as_bytes()).and_then(|()| self.output.flush());
    }
}

fn parse(line: &[u8]) -> Received {
    let is_response = line.starts_with(br#"{"type":"response""#);
    match (line.len() <= MAX_LINE).then(|| json::parse(line)) {
        Some(Ok(value)) => Received::Value(value, line.len()),
        Some(Err(_)) => Received::Unreadable { reason: "An event from opencode is not valid JSON.", is_response },
        None => Received::Unreadable { reason: "An event from opencode is too long to read.", is_response },
    }
}

/// A page of messages with several screenshots fits.
pub(super) const MAX_LINE: usize = 32 * 1024 * 1024;
const BUFFER: usize = 64 * 1024;
/// A long line fills the pipe many times. Without a short wait, each filling would take a whole poll.
const REST_OF_LINE_WAIT: Duration = Duration::from_millis(5);
