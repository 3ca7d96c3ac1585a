//! JSON messages on a channel, each after its length in four bytes.

use std::io;

use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{ReadHalf, WriteHalf};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use wicket_pairing::Violation;

use crate::{Channel, Error};

/// A channel that carries messages.
pub struct Messages {
    reader: FramedRead<ReadHalf<Channel>, LengthDelimitedCodec>,
    writer: FramedWrite<WriteHalf<Channel>, LengthDelimitedCodec>,
}

impl Messages {
    /// A message longer than `max_incoming` fails the channel before any of it is buffered.
    pub fn new(channel: Channel, max_incoming: usize) -> Self {
        let (reader, writer) = tokio::io::split(channel);
        let mut codec = LengthDelimitedCodec::builder();
        Self { writer: codec.new_write(writer), reader: codec.max_frame_length(max_incoming).new_read(reader) }
    }

    /// Sends one message. If this is cancelled, the next call first finishes what it began.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Error> {
        self.send_all([message]).await
    }

    /// Sends messages, with small ones sharing a frame.
    pub async fn send_all(&mut self, messages: impl IntoIterator<Item = impl Serialize>) -> Result<(), Error> {
        for message in messages {
            let bytes = serde_json::to_vec(&message).map_err(|_| Violation::Malformed)?;
            self.writer.feed(bytes::Bytes::from(bytes)).await.map_err(cause)?;
        }
        SinkExt::<bytes::Bytes>::flush(&mut self.writer).await.map_err(cause)
    }

    /// Receives one message. Cancelling this loses nothing.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let bytes = self.reader.next().await.ok_or(Error::Closed)?.map_err(cause)?;
        Ok(serde_json::from_slice(&bytes).map_err(|_| Violation::Malformed)?)
    }
}

pub(crate) fn cause(error: io::Error) -> Error {
    let own = if error.kind() == io::ErrorKind::InvalidData { Violation::Malformed.into() } else { Error::Closed };
    error.downcast().unwrap_or(own)
}
