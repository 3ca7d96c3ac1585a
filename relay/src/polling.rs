//! Long-polling's requests. A session is two streams of bytes, and each request says where in one it belongs, so
//! that a repeated request loses nothing and adds nothing.

use bytes::{BufMut, Bytes};

/// What lets a request act on a session. It travels in bodies, which proxies do not log.
pub(crate) type Token = [u8; 32];

#[derive(Debug, PartialEq)]
pub(crate) enum Poll {
    /// Bytes for the relay, from this offset on.
    Send(u64, Bytes),
    /// Asks for the relay's bytes from this offset on, and confirms all before it.
    Receive(u64),
    Close,
}

impl Poll {
    pub(crate) fn encode(&self, token: &Token) -> Bytes {
        let (kind, offset, bytes) = match self {
            Self::Send(offset, bytes) => (SEND, *offset, &bytes[..]),
            Self::Receive(offset) => (RECEIVE, *offset, &[][..]),
            Self::Close => (CLOSE, 0, &[][..]),
        };
        let mut body = Vec::with_capacity(HEAD + bytes.len());
        body.put_slice(token);
        body.put_u8(kind);
        body.put_u64(offset);
        body.put_slice(bytes);
        body.into()
    }

    #[cfg(any(feature = "server", test, fuzzing))]
    pub(crate) fn decode(body: &Bytes) -> Option<(Token, Self)> {
        let (token, rest) = body.split_first_chunk()?;
        let (kind, rest) = rest.split_first()?;
        let (offset, rest) = rest.split_first_chunk()?;
        let poll = match (*kind, u64::from_be_bytes(*offset), rest.is_empty()) {
            (SEND, offset, _) => Self::Send(offset, body.slice_ref(rest)),
            (RECEIVE, offset, true) => Self::Receive(offset),
            (CLOSE, _, true) => Self::Close,
            _ => return None,
        };
        Some((*token, poll))
    }
}

pub(crate) const PATH: &str = "/v1/poll";
pub(crate) const HEAD: usize = 32 + 1 + 8;
const SEND: u8 = 1;
const RECEIVE: u8 = 2;
const CLOSE: u8 = 3;
