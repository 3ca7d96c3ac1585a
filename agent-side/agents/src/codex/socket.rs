//! JSON messages over the WebSocket on which Codex's daemon listens.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tungstenite::client::client_with_config;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message, WebSocket};

/// A connection that never blocks once it is open.
pub(super) struct Socket(WebSocket<UnixStream>);

/// The connection has closed, or the other end has said something that Codex's protocol does not have.
pub(super) struct Broken;

impl Socket {
    /// Blocks until the handshake is over.
    pub(super) fn open(path: &Path) -> Option<Self> {
        // The path is a link, because it may itself be too long for a socket.
        let stream = UnixStream::connect(path.canonicalize().ok()?).ok()?;
        stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT)).ok()?;
        stream.set_write_timeout(Some(HANDSHAKE_TIMEOUT)).ok()?;
        let config = WebSocketConfig::default()
            .max_frame_size(Some(MAX_MESSAGE))
            .max_message_size(Some(MAX_MESSAGE))
            .max_write_buffer_size(MAX_MESSAGE);
        let (socket, _) = client_with_config("ws://localhost/", stream, Some(config)).ok()?;
        socket.get_ref().set_nonblocking(true).ok()?;
        Some(Self(socket))
    }

    /// A connection that has had no handshake.
    #[cfg(any(test, fuzzing))]
    pub(super) fn over(stream: UnixStream) -> Option<Self> {
        stream.set_nonblocking(true).ok()?;
        Some(Self(WebSocket::from_raw_socket(stream, tungstenite::protocol::Role::Client, None)))
    }

    /// What does not fit in the socket now is sent during a later [`Self::receive`].
    pub(super) fn send(&mut self, message: &Value) -> Result<(), Broken> {
        unless_blocked(self.0.send(Message::text(message.to_string()))).map(drop)
    }

    /// The next message, if one has arrived.
    pub(super) fn receive(&mut self) -> Result<Option<Value>, Broken> {
        unless_blocked(self.0.flush())?;
        match unless_blocked(self.0.read())? {
            Some(Message::Text(text)) => serde_json::from_str(&text).map(Some).map_err(|_| Broken),
            Some(Message::Ping(_) | Message::Pong(_)) | None => Ok(None),
            Some(_) => Err(Broken),
        }
    }
}

fn unless_blocked<T>(result: Result<T, Error>) -> Result<Option<T>, Broken> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Error::Io(error)) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        Err(_) => Err(Broken),
    }
}

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The reply to a subscription holds the whole current turn, with its images.
const MAX_MESSAGE: usize = 64 * 1024 * 1024;
