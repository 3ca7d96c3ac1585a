//! Splits the editor's and the agent's output into lines, and the agent's lines into messages.

use std::io::{self, BufRead, BufReader, Read};

use serde_json::Value;

use crate::json::{self, Document, Invalid, Loss, MAX_WHOLE};

/// One line of the agent's, or one message of a batch.
pub(super) enum Line {
    Message(Message),
    /// Text that no editor could take for a message, such as a stray log line.
    PlainText(Vec<u8>),
    /// It may be a request, but it is not valid JSON. Its id is null if that cannot be found.
    Invalid {
        id: Value,
    },
}

pub(super) struct Message {
    pub(super) value: Value,
    /// What `value` lacks.
    pub(super) loss: Loss,
    /// The whole line to pass on, unless it was too large to keep.
    pub(super) line: Option<Vec<u8>>,
}

impl Message {
    /// The length of its line.
    pub(super) fn size(&self) -> usize {
        self.line.as_ref().map_or(MAX_WHOLE, Vec::len)
    }
}

/// For the editor's output. A line over the limit comes in pieces, which are marked as not whole.
pub(super) fn each_piece(source: impl Read, mut each: impl FnMut(&[u8], bool)) {
    let mut reader = BufReader::new(source);
    let mut line = Vec::new();
    let mut starts = true;
    while reader.by_ref().take(MAX_WHOLE as u64).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        let ends = line.ends_with(b"\n");
        each(&line, starts && (ends || line.len() < MAX_WHOLE));
        starts = ends;
        line.clear();
    }
}

/// For the agent's output. A line of any length is read in bounded memory.
pub(super) fn each_line(source: impl Read, mut each: impl FnMut(Line)) {
    let mut reader = BufReader::new(source);
    while let Ok(Some((document, line))) = read_line(&mut reader) {
        let Document { value, loss } = document;
        match (value, line) {
            (_, Some(line)) if !line.contains(&b'{') => each(Line::PlainText(line)),
            (Err(Invalid { text, .. }), _) => each(Line::Invalid { id: find_id(&text) }),
            (Ok(value), _) if loss.is_broken => {
                each(Line::Invalid { id: value.get("method").and(value.get("id")).cloned().unwrap_or_default() });
            }
            (Ok(Value::Array(batch)), _) => batch.into_iter().for_each(|value| each(message(value, loss, None))),
            // JSON takes a carriage return for a space, and some editors take it for the end of a line.
            (Ok(value), line) => each(message(value, loss, line.filter(|line| !line.trim_ascii().contains(&b'\r')))),
        }
    }
}

pub(super) fn encode(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

fn message(value: Value, loss: Loss, line: Option<Vec<u8>>) -> Line {
    let is_well_formed = value.is_object() && value.get("method").is_none_or(Value::is_string);
    if !is_well_formed {
        return Line::Invalid { id: value["id"].clone() };
    }
    let line = line.or_else(|| loss.is_none().then(|| encode(&value)));
    Line::Message(Message { value, loss, line })
}

/// Only a request's id is of use: an error with a response's id would answer some other request of the agent's.
fn find_id(text: &[u8]) -> Value {
    json::find_field(text, "method").and_then(|_| json::find_field(text, "id")).unwrap_or_default()
}

/// The next line as JSON, and its bytes if it is within the limit.
fn read_line(reader: &mut impl BufRead) -> io::Result<Option<(Document, Option<Vec<u8>>)>> {
    let mut head = Vec::new();
    if reader.by_ref().take(MAX_WHOLE as u64 + 1).read_until(b'\n', &mut head)? == 0 {
        return Ok(None);
    }
    let is_whole = head.len() <= MAX_WHOLE;
    let mut rest = RestOfLine { reader, has_ended: is_whole || head.ends_with(b"\n") };
    let document = json::read_after(&head, BufReader::new(&mut rest))?;
    io::copy(&mut rest, &mut io::sink())?;
    Ok(Some((document, is_whole.then_some(head))))
}

struct RestOfLine<'a, R> {
    reader: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut piece = Vec::new();
        if !self.has_ended {
            self.reader.by_ref().take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
            self.has_ended = piece.ends_with(b"\n");
        }
        piece.as_slice().read(buffer)
    }
}
