//! WebSocket messages on a connection that is already upgraded. tungstenite reads and writes the headers.
//!
//! Its own stream keeps buffers for each connection, which were most of a relay's memory, and with small ones it
//! needs a system call for every few kilobytes. Here all connections of a thread read through one large buffer, and
//! one that is idle holds none.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::Cursor;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{Sink, Stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use crate::Error;
use crate::frame::Frame;
use crate::limits::MAX_FRAME;
use crate::mux::Side;

pub(crate) struct WebSocket<S> {
    stream: S,
    reader: Reader,
    /// What a read brought beyond one turn's frames.
    rest: Bytes,
    /// Whether it has had a whole turn, so that one busy peer cannot hold the thread.
    must_yield: bool,
    unwritten: Vec<u8>,
    written: usize,
    is_closing: bool,
}

/// Takes bytes, split anywhere, and makes messages of them.
struct Reader {
    side: Side,
    /// The start of a header.
    head: Vec<u8>,
    /// With how much of its payload has come, and how long that is.
    frame: Option<(FrameHeader, usize, usize)>,
    /// None between messages. Each has memory of its own, so that a small one keeps no more alive.
    message: Option<Vec<u8>>,
    control: Vec<u8>,
    whole: VecDeque<Vec<u8>>,
    /// Only the latest ping needs an answer.
    ping: Option<Vec<u8>>,
    ended: Option<Error>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> WebSocket<S> {
    pub(crate) fn new(stream: S, side: Side) -> Self {
        let (head, control, whole) = Default::default();
        let reader = Reader { side, head, frame: None, message: None, control, whole, ping: None, ended: None };
        Self {
            stream,
            reader,
            rest: Bytes::new(),
            must_yield: false,
            unwritten: Vec::new(),
            written: 0,
            is_closing: false,
        }
    }

    fn queue(&mut self, opcode: OpCode, parts: [&[u8]; 2]) -> Result<(), Error> {
        let mask = (self.reader.side == Side::Client).then(rand::random);
        let length = parts[0].len() + parts[1].len();
        if self.unwritten.capacity() == 0 {
            self.unwritten = SPARE.take();
        }
        self.unwritten.reserve(MAX_HEADER + length);
        let header = FrameHeader { opcode, mask, ..FrameHeader::default() };
        header.format(length as u64, &mut self.unwritten).map_err(|_| Error::Closed)?;
        append(&mut self.unwritten, parts[0], mask, 0);
        append(&mut self.unwritten, parts[1], mask, parts[0].len());
        Ok(())
    }

    fn poll_write_all(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        while self.written < self.unwritten.len() {
            let written = ready!(Pin::new(&mut self.stream).poll_write(context, &self.unwritten[self.written..]));
            self.written += written.ok().filter(|written| *written > 0).ok_or(Error::Closed)?;
        }
        if self.written > 0 {
            self.unwritten.clear();
            SPARE.set(std::mem::take(&mut self.unwritten));
            self.written = 0;
        }
        Pin::new(&mut self.stream).poll_flush(context).map_err(|_| Error::Closed)
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Vec<u8>, Error>> {
        loop {
            if let Some(message) = self.reader.whole.pop_front() {
                return Poll::Ready(Ok(message));
            }
            self.reader.whole.shrink_to(KEPT_SLOTS);
            if let Some(error) = self.reader.ended.clone() {
                self.answer(context, Control::Close, &u16::from(close_code(&error)).to_be_bytes());
                return Poll::Ready(Err(error));
            }
            self.reader.ended = ready!(self.poll_take(context)).err();
            if let Some(ping) = self.reader.ping.take() {
                self.answer(context, Control::Pong, &ping);
            }
        }
    }

    fn poll_take(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        if std::mem::take(&mut self.must_yield) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if !self.rest.is_empty() {
            self.rest = self.rest.slice_ref(self.reader.take(&self.rest)?);
            self.must_yield = true;
            return Poll::Ready(Ok(()));
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let mut read = ReadBuf::new(scratch);
            ready!(Pin::new(&mut self.stream).poll_read(context, &mut read)).map_err(|_| Error::Closed)?;
            self.rest = Bytes::copy_from_slice(self.reader.take(read.filled())?);
            self.must_yield = !self.rest.is_empty() || read.filled().len() >= BATCH;
            Poll::Ready(if read.filled().is_empty() { Err(Error::Closed) } else { Ok(()) })
        })
    }

    /// Pings and closes are answered, but nothing waits for that, and nothing piles up if the peer does not read.
    fn answer(&mut self, context: &mut Context<'_>, kind: Control, payload: &[u8]) {
        if !self.is_closing && self.unwritten.len() < BATCH {
            self.is_closing = kind == Control::Close;
            let _ = self.queue(OpCode::Control(kind), [payload, &[]]);
            let _ = self.poll_write_all(context);
        }
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Stream for WebSocket<S> {
    type Item = Result<Frame, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_message(context).map(|message| Some(message.and_then(|message| Frame::decode(message.into()))))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Sink<Frame> for WebSocket<S> {
    type Error = Error;

    fn poll_ready(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        if self.unwritten.len() < BATCH { Poll::Ready(Ok(())) } else { self.poll_write_all(context) }
    }

    fn start_send(mut self: Pin<&mut Self>, frame: Frame) -> Result<(), Error> {
        if self.is_closing {
            return Err(Error::Closed);
        }
        frame.with_parts(|parts| self.queue(OpCode::Data(Data::Binary), parts))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.poll_write_all(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        if !std::mem::replace(&mut self.is_closing, true) {
            self.queue(OpCode::Control(Control::Close), [NORMAL_CLOSURE, &[]])?;
        }
        self.poll_write_all(context)
    }
}

impl Reader {
    /// Returns what is left after one turn's frames.
    fn take<'a>(&mut self, mut bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        for _ in 0..FRAMES_A_TURN {
            if self.frame.is_none() && !self.take_header(&mut bytes)? {
                return Ok(&[]);
            }
            let Some((header, taken, length)) = &mut self.frame else { break };
            let payload = match (header.opcode, &mut self.message) {
                (OpCode::Data(_), Some(message)) => message,
                _ => &mut self.control,
            };
            let (part, rest) = bytes.split_at(bytes.len().min(*length - *taken));
            append(payload, part, header.mask, *taken);
            *taken += part.len();
            bytes = rest;
            if taken < length {
                break;
            }
            match header.opcode {
                OpCode::Data(_) if header.is_final => self.whole.extend(self.message.take()),
                OpCode::Data(_) => {}
                OpCode::Control(Control::Ping) => self.ping = Some(std::mem::take(&mut self.control)),
                OpCode::Control(Control::Pong) => self.control = Vec::new(),
                OpCode::Control(_) => return Err(if is_valid_close(&self.control) { Error::Closed } else { BROKEN }),
            }
            self.frame = None;
        }
        Ok(bytes)
    }

    /// Returns whether the header is complete. It is validated before memory is allocated for the payload.
    fn take_header(&mut self, bytes: &mut &[u8]) -> Result<bool, Error> {
        let held = self.head.len();
        let more = bytes.len().min(MAX_HEADER - self.head.len());
        let mut joined = [0; MAX_HEADER];
        joined[..held].copy_from_slice(&self.head);
        joined[held..][..more].copy_from_slice(&bytes[..more]);
        let mut cursor = Cursor::new(&joined[..held + more]);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(|_| BROKEN)? else {
            self.head.extend_from_slice(bytes);
            return Ok(false);
        };
        *bytes = &bytes[usize::try_from(cursor.position()).map_err(|_| BROKEN)? - held..];
        self.head.clear();
        if header.rsv1 || header.rsv2 || header.rsv3 || header.mask.is_some() != (self.side == Side::Relay) {
            return Err(BROKEN);
        }
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        match (header.opcode, &mut self.message) {
            (OpCode::Control(_), _) if header.is_final && length <= MAX_CONTROL => {}
            (OpCode::Data(Data::Text), _) => return Err(TEXT),
            (OpCode::Data(Data::Binary), None) if length <= MAX_FRAME => {
                self.message = Some(Vec::with_capacity(length))
            }
            (OpCode::Data(Data::Continue), Some(message)) if length <= MAX_FRAME - message.len() => {}
            (OpCode::Data(Data::Binary), None) | (OpCode::Data(Data::Continue), Some(_)) => return Err(TOO_LONG),
            _ => return Err(BROKEN),
        }
        self.frame = Some((header, 0, length));
        Ok(true)
    }
}

/// A close is empty, or has a code that may be sent and a reason in UTF-8.
fn is_valid_close(payload: &[u8]) -> bool {
    match payload.split_first_chunk() {
        Some((code, reason)) => {
            CloseCode::from(u16::from_be_bytes(*code)).is_allowed() && str::from_utf8(reason).is_ok()
        }
        None => payload.is_empty(),
    }
}

fn close_code(error: &Error) -> CloseCode {
    match error {
        Error::Closed => CloseCode::Normal,
        error if *error == TEXT => CloseCode::Unsupported,
        error if *error == TOO_LONG => CloseCode::Size,
        _ => CloseCode::Protocol,
    }
}

/// Masks or unmasks bytes that start so far into a payload.
fn append(to: &mut Vec<u8>, bytes: &[u8], mask: Option<[u8; 4]>, offset: usize) {
    let start = to.len();
    to.extend_from_slice(bytes);
    let Some(mask) = mask else { return };
    let mask = u64::from_ne_bytes(std::array::from_fn(|index| mask[(offset + index) % 4]));
    let (words, rest) = to[start..].as_chunks_mut();
    for word in words {
        *word = (u64::from_ne_bytes(*word) ^ mask).to_ne_bytes();
    }
    rest.iter_mut().zip(mask.to_ne_bytes()).for_each(|(byte, mask)| *byte ^= mask);
}

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 2 * BATCH]);
    /// The write buffer that was emptied last. Allocating one of that size for each write costs page faults.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

const BROKEN: Error = Error::Violation("a malformed WebSocket frame");
const TOO_LONG: Error = Error::Violation("a WebSocket message that is too long");
const TEXT: Error = Error::Violation("a text message");
/// Frames gather up to this before they are written.
const BATCH: usize = 128 * 1024;
const FRAMES_A_TURN: usize = 256;
const MAX_HEADER: usize = 14;
const MAX_CONTROL: usize = 125;
const KEPT_SLOTS: usize = 4;
const NORMAL_CLOSURE: &[u8] = &1000u16.to_be_bytes();

#[cfg(test)]
mod tests;
