//! A connection that carries whole frames, whichever library's WebSocket it is, or a polled stream of bytes.

use std::future::ready;
use std::pin::Pin;

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::DuplexStream;
use tokio_util::codec::LengthDelimitedCodec;

use crate::Error;
use crate::frame::Frame;
use crate::limits::{MAX_FRAME, MAX_POLL};

pub(crate) type Socket = Pin<Box<dyn Frames>>;

pub(crate) trait Frames: Sink<Frame, Error = Error> + Stream<Item = Result<Frame, Error>> + Send {}

impl<T: Sink<Frame, Error = Error> + Stream<Item = Result<Frame, Error>> + Send> Frames for T {}

/// What a WebSocket message means here.
pub(crate) enum Content {
    Binary(Bytes),
    /// Handled by the WebSocket library.
    Keepalive,
    Text,
    Close,
}

pub(crate) fn from_websocket<M: Send + 'static, E: Send + 'static>(
    websocket: impl Sink<M, Error = E> + Stream<Item = Result<M, E>> + Send + 'static,
    wrap: fn(Bytes) -> M,
    unwrap: fn(M) -> Content,
) -> Socket {
    let frames = websocket.sink_map_err(|_| Error::Closed).with(move |frame: Frame| ready(Ok(wrap(frame.encode()))));
    Box::pin(frames.filter_map(move |message| {
        ready(match message.map(unwrap) {
            Ok(Content::Binary(bytes)) => Some(Frame::decode(bytes)),
            Ok(Content::Keepalive) => None,
            Ok(Content::Text) => Some(Err(Error::Violation("a text message"))),
            Ok(Content::Close) | Err(_) => Some(Err(Error::Closed)),
        })
    }))
}

/// A socket, and the far end of its bytes, for polls to carry.
pub(crate) fn for_polling() -> (Socket, DuplexStream) {
    let (near, far) = tokio::io::duplex(MAX_POLL);
    let messages = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_framed(near);
    let messages = messages.map(|message| message.map(Bytes::from));
    (from_websocket(messages, std::convert::identity, Content::Binary), far)
}

pub(crate) async fn receive(socket: &mut Socket) -> Result<Frame, Error> {
    socket.next().await.unwrap_or(Err(Error::Closed))
}

pub(crate) const OUT_OF_PLACE: Error = Error::Violation("a frame that is out of place");
/// The libraries' default of 128 KiB would be most of the memory of an idle connection.
pub(crate) const READ_BUFFER: usize = 4096;
