//! A connection that carries whole frames, whether it is a WebSocket or a stream of bytes.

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

/// A socket, and the far end of its bytes, for polls or a link to carry.
pub(crate) fn over_bytes() -> (Socket, DuplexStream) {
    let (near, far) = tokio::io::duplex(MAX_POLL);
    let messages = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_framed(near);
    let frames =
        SinkExt::<Bytes>::sink_map_err(messages, |_| Error::Closed).with(|frame: Frame| ready(Ok(frame.encode())));
    // Copied, so that a small frame does not keep the whole buffer alive.
    (Box::pin(frames.map(|message| Frame::decode(Bytes::copy_from_slice(&message.map_err(|_| Error::Closed)?)))), far)
}

pub(crate) async fn receive(socket: &mut Socket) -> Result<Frame, Error> {
    socket.next().await.unwrap_or(Err(Error::Closed))
}

pub(crate) const OUT_OF_PLACE: Error = Error::Violation("a frame that is out of place");
