//! The user's real terminal, while it shows a program.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use data_encoding::BASE64;
use rustix::event::{PollFd, PollFlags};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};

use super::filter::{Filter, Piece, Query};
use super::session::CHUNK;
use super::signals::wait;

/// Holds the terminal in raw mode. Dropping it puts everything back.
pub(super) struct Outer {
    original: Termios,
    /// It knows the modes that this very terminal has been given, even if the runner dies.
    filter: Filter,
}

/// A row and a column.
type Position = (u16, u16);

impl Outer {
    pub(super) fn take() -> io::Result<Self> {
        let outer = Self { original: termios::tcgetattr(io::stdin())?, filter: Filter::new() };
        outer.make_raw()?;
        write(SAVE_TITLE)?;
        Ok(outer)
    }

    pub(super) fn make_raw(&self) -> io::Result<()> {
        let mut raw = self.original.clone();
        raw.make_raw();
        Ok(termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?)
    }

    /// Returns the cursor's position if the terminal tells it, and what was typed meanwhile.
    pub(super) fn find_cursor(&self) -> io::Result<(Option<Position>, Vec<u8>)> {
        write("\x1b[6n")?;
        let (mut typed, until) = (Vec::new(), Instant::now() + REPLY_TIMEOUT);
        while let Some(bytes) = read_within(until.saturating_duration_since(Instant::now()))? {
            typed.extend(bytes);
            if let Some(position) = take_position(&mut typed) {
                return Ok((Some(position), typed));
            }
            if typed.len() > CHUNK {
                break;
            }
        }
        Ok((None, typed))
    }

    pub(super) fn draw(&mut self, output: &[u8]) -> io::Result<()> {
        let texts = self.filter.feed(output).into_iter().filter_map(|piece| match piece {
            Piece::Query(Query::Status, _) | Piece::Copy(_) => None,
            Piece::Draw(text) | Piece::Query(_, text) => Some(text),
        });
        write(&texts.collect::<String>())
    }

    pub(super) fn reset(&mut self) -> io::Result<()> {
        write(&std::mem::replace(&mut self.filter, Filter::new()).modes().undo())
    }

    pub(super) fn copy(&self, text: &str) -> io::Result<()> {
        write(&format!("\x1b]52;c;{}\x07", BASE64.encode(text.as_bytes())))
    }

    /// Reads the replies and mouse reports that are still on their way, which the shell would take for typing. A terminal
    /// answers in order, and the program cannot ask for its status, so that answer is the last.
    fn discard_replies(&self) -> io::Result<()> {
        write("\x1b[5n")?;
        let (mut latest, until) = (Vec::new(), Instant::now() + MAX_DISCARD_TIME);
        while let Some(bytes) = read_within(LAST_REPLY_TIMEOUT)? {
            latest.extend(bytes);
            if latest.windows(STATUS_REPLY.len()).any(|it| it == STATUS_REPLY) || Instant::now() >= until {
                break;
            }
            latest.drain(..latest.len().saturating_sub(STATUS_REPLY.len()));
        }
        Ok(())
    }
}

impl Drop for Outer {
    fn drop(&mut self) {
        // These fail only if the terminal is gone.
        let _ = self.reset().and_then(|()| write(RESTORE_TITLE)).and_then(|()| self.discard_replies());
        let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.original);
    }
}

/// Reads standard input without the standard library's buffer, which polling would not see. Its end is an error.
pub(super) fn read() -> io::Result<Vec<u8>> {
    let mut buffer = [0; CHUNK];
    match rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut buffer))? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        length => Ok(buffer[..length].into()),
    }
}

pub(super) fn write(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.as_bytes())?;
    output.flush()
}

fn read_within(timeout: Duration) -> io::Result<Option<Vec<u8>>> {
    let is_ready = wait(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(timeout))? > 0;
    is_ready.then(read).transpose()
}

/// Takes a report of the cursor's position out of the input.
fn take_position(input: &mut Vec<u8>) -> Option<Position> {
    let (place, position) = (0..input.len()).find_map(|start| {
        let rest = input[start..].strip_prefix(b"\x1b[")?;
        let length = rest.iter().position(|byte| *byte == b'R')?;
        let (row, column) = str::from_utf8(&rest[..length]).ok()?.split_once(';')?;
        Some((start..start + length + 3, (row.parse().ok()?, column.parse().ok()?)))
    })?;
    input.drain(place);
    Some(position)
}

const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";
const STATUS_REPLY: &[u8] = b"\x1b[0n";
/// Terminals answer at once, so these are for a slow SSH connection.
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
const LAST_REPLY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_DISCARD_TIME: Duration = Duration::from_secs(30);
