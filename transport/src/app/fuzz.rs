//! What the fuzzer runs.

use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use tokio::io::{AsyncWriteExt, duplex};
use wicket_pairing::app::MAX_PIECE;
use yamux::Mode;

use super::{Frame, Meter, Paced, Stream, multiplex};

/// What a device sends on an app channel, to a host that echoes each frame. Returns whether any frame came through.
pub fn streams(bytes: &[u8]) -> bool {
    let ((near, mut device), meter) = (duplex(1 << 20), Meter::default());
    let mut connection = multiplex(meter.watch(Paced::new(near)), Mode::Server);
    let (mut streams, mut taken) = (Vec::new(), 0);
    for part in bytes.chunks(bytes.last().map_or(1, |last| usize::from(*last) + 7)).chain([&[][..]]) {
        let _ = device.write_all(part).now_or_never();
        while let Poll::Ready(next) = connection.poll_next_inbound(&mut Context::from_waker(Waker::noop())) {
            let Some(Ok(stream)) = next else { return taken > 0 };
            let account = meter.account(stream.id().val());
            streams.push(Stream::new(stream, Some(account)));
        }
        streams.retain_mut(|Stream { reader, writer }| {
            while let Some(next) = reader.receive().now_or_never() {
                let Ok(frame) = next else { return false };
                let (Frame::Head(payload) | Frame::Piece(payload) | Frame::End(payload) | Frame::Text(payload)) =
                    &frame;
                taken += 1 + payload.len();
                assert!(payload.len() <= MAX_PIECE && taken <= bytes.len(), "more came out than went in");
                let _ = writer.send(frame).now_or_never();
            }
            true
        });
    }
    taken > 0
}

#[test]
fn the_target_tells_input_from_rubbish() {
    let opening = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 7];
    assert!(streams(&[&opening[..], b"\x01\0\0\0\x02{}"].concat()));
    assert!(!streams(&[&opening[..], b"\x09\0\0\0\x02{}"].concat()));
}
