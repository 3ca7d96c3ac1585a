//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use tokio::io::{AsyncReadExt, join, sink};

use crate::frame::{Frame, Invite};
use crate::mux::Side;
use crate::polling::Poll;
use crate::websocket::WebSocket;
use crate::{Error, Origin};

/// A frame, a poll, or the bytes of a WebSocket.
pub fn frames(bytes: &[u8]) -> bool {
    let whole = Bytes::copy_from_slice(bytes);
    let frame =
        Frame::decode(whole.clone()).inspect(|frame| assert_eq!(Frame::decode(frame.encode()).as_ref(), Ok(frame)));
    let poll = Poll::decode(&whole).map(|read| assert_eq!(Poll::decode(&read.1.encode(&read.0)), Some(read)));
    let cut = bytes.last().map_or(0, |last| usize::from(*last) % bytes.len());
    let on_socket = [Side::Relay, Side::Client].map(|side| {
        let read = read_socket(bytes, 0, side);
        assert_eq!(read_socket(bytes, cut, side), read, "where the bytes are cut must not matter");
        !read.is_empty()
    });
    frame.is_ok() || poll.is_some() || on_socket.contains(&true)
}

/// A relay's address, or an invite.
pub fn addresses(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let origin = text.parse().inspect(|origin: &Origin| {
        assert_eq!(origin.as_str().parse().as_ref(), Ok(origin), "an origin has one spelling");
        assert_eq!(origin.url().path(), "/");
    });
    let invite = text.parse().inspect(|invite: &Invite| assert_eq!(invite.expose().parse().as_ref(), Ok(invite)));
    origin.is_ok() || invite.is_ok()
}

fn read_socket(bytes: &[u8], cut: usize, side: Side) -> Vec<Frame> {
    let (mut socket, mut frames) = (WebSocket::new(join(bytes[..cut].chain(&bytes[cut..]), sink()), side), Vec::new());
    loop {
        // It waits for nothing, but may give up its turn.
        match socket.next().now_or_never().map(|next| next.unwrap_or(Err(Error::Closed))) {
            Some(Ok(frame)) => frames.push(frame),
            Some(Err(_)) => return frames,
            None => {}
        }
    }
}

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(frames(&Frame::Ping.encode()) && frames(b"\x82\x01\x0f") && !frames(b"\xff"));
    assert!(addresses(b"relay.example") && !addresses(b"relay.example/path"));
}
