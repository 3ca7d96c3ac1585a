mod autobahn;

use futures_util::{FutureExt, SinkExt, StreamExt};
use proptest::prelude::*;
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio_tungstenite::WebSocketStream;
use tungstenite::Message;
use tungstenite::protocol::{Role, frame};

use super::*;
use crate::limits::MAX_DATA;

fn data(length: usize) -> Frame {
    Frame::Data { channel: 7, bytes: (0..length).map(|index| index.to_le_bytes()[0]).collect() }
}

/// Ours, and tungstenite's at the other end of a pipe that takes so many bytes at once.
async fn pair(side: Side, pipe: usize) -> (WebSocket<DuplexStream>, WebSocketStream<DuplexStream>) {
    let ((near, far), role) = (duplex(pipe), if side == Side::Relay { Role::Client } else { Role::Server });
    (WebSocket::new(near, side), WebSocketStream::from_raw_socket(far, role, None).await)
}

fn fragment(bytes: &[u8], opcode: Data, is_final: bool) -> Message {
    Message::Frame(frame::Frame::message(bytes.to_vec(), OpCode::Data(opcode), is_final))
}

fn first_of(bytes: &[u8], side: Side) -> Option<Result<Frame, Error>> {
    let (near, mut far) = duplex(1 << 20);
    far.write_all(bytes).now_or_never().unwrap().unwrap();
    WebSocket::new(near, side).next().now_or_never().flatten()
}

#[tokio::test]
async fn it_agrees_with_tungstenite_at_every_form_of_length_however_the_bytes_are_split() {
    for side in [Side::Relay, Side::Client] {
        for (pipe, length) in [1, 3, 33, 1 << 20]
            .into_iter()
            .flat_map(|pipe| [0, 120, 121, 65_530, 65_531, MAX_DATA].map(|it| (pipe, it)))
        {
            let (mut ours, mut theirs) = pair(side, pipe).await;
            let (sent, got) = tokio::join!(ours.send(data(length)), theirs.next());
            assert_eq!((sent, got.unwrap().unwrap()), (Ok(()), Message::Binary(data(length).encode())));
            let (sent, got) = tokio::join!(theirs.send(Message::Binary(data(length).encode())), ours.next());
            assert_eq!((sent.is_ok(), got), (true, Some(Ok(data(length)))));
        }
    }
}

#[tokio::test]
async fn fragments_are_joined_around_a_ping_and_a_close_is_answered() {
    let ((mut ours, mut theirs), bytes) = (pair(Side::Relay, 1 << 20).await, data(MAX_DATA).encode());
    let (first, last) = (fragment(&bytes[..3], Data::Binary, false), fragment(&bytes[3..], Data::Continue, true));
    for message in [first, Message::Ping("there?".into()), Message::Pong("unasked".into()), last] {
        theirs.send(message).await.unwrap();
    }
    assert_eq!(ours.next().await, Some(Ok(data(MAX_DATA))));
    assert_eq!(theirs.next().await.unwrap().unwrap(), Message::Pong("there?".into()));
    theirs.close(None).await.unwrap();
    assert_eq!(ours.next().await, Some(Err(Error::Closed)));
    assert!(theirs.next().await.unwrap().unwrap().is_close());
    assert_eq!(ours.send(Frame::Ping).await, Err(Error::Closed));
}

#[tokio::test]
async fn fragments_count_together_towards_the_limit() {
    let (mut ours, mut theirs) = pair(Side::Relay, 1 << 20).await;
    theirs.send(fragment(&data(MAX_DATA).encode(), Data::Binary, false)).await.unwrap();
    theirs.send(fragment(b"x", Data::Continue, true)).await.unwrap();
    assert_eq!(ours.next().await, Some(Err(TOO_LONG)));
}

#[tokio::test]
async fn the_peer_is_told_why_the_connection_closes() {
    for (bytes, code) in [
        (&[0x88, 0][..], 1000),
        (&[0x88, 3, 0x03, 0xe9, b'a'], 1000),
        (&[0x88, 1, 0x03], 1002),
        (&[0x88, 2, 0x03, 0xed], 1002),
        (&[0x88, 3, 0x03, 0xe8, 0xff], 1002),
        (&[0x83, 1], 1002),
        (&[0x81, 1], 1003),
        (&[0x82, 127, 0, 0, 0, 0, 0, 1, 0, 5], 1009),
        (&[0x02, 1, 0, 0x80, 127, 255, 255, 255, 255, 255, 255, 255, 255], 1009),
    ] {
        let (mut ours, mut theirs) = pair(Side::Client, 256).await;
        theirs.get_mut().write_all(bytes).await.unwrap();
        assert!(ours.next().await.unwrap().is_err());
        drop(ours);
        let Some(Ok(Message::Close(Some(close)))) = theirs.next().await else { panic!("no close for {bytes:?}") };
        assert_eq!(u16::from(close.code), code, "{bytes:?}");
    }
}

#[test]
fn a_bad_header_is_refused_before_its_payload() {
    assert_eq!(first_of(&[0x82, 1, 15], Side::Client), Some(Ok(Frame::Ping)));
    assert_eq!(first_of(&[0x82, 1, 15], Side::Relay), Some(Err(BROKEN)), "unmasked");
    assert_eq!(first_of(&[0x82, 127, 0, 0, 0, 0, 0, 1, 0, 4], Side::Client), None, "at the limit");
    assert_eq!(first_of(&[0x81, 1], Side::Client), Some(Err(Error::Violation("a text message"))));
    for (bytes, fault) in [
        (&[0x82, 0x81, 0, 0, 0, 0][..], "masked"),
        (&[0xc2, 1], "compressed"),
        (&[0x83, 1], "an unknown kind"),
        (&[0x80, 1], "continues nothing"),
        (&[0x02, 0, 0x82, 1], "starts within another"),
        (&[0x09, 1], "a ping in fragments"),
        (&[0x89, 126, 0, 126], "a long ping"),
    ] {
        assert_eq!(first_of(bytes, Side::Client), Some(Err(BROKEN)), "{fault}");
    }
}

#[tokio::test]
async fn pings_from_a_peer_that_never_reads_pile_nothing_up() {
    let (mut ours, mut theirs) = pair(Side::Relay, 256).await;
    for _ in 0..2 * BATCH / MAX_CONTROL {
        theirs.send(Message::Ping(Bytes::from_static(&[0; MAX_CONTROL]))).await.unwrap();
        assert_eq!(tokio::task::unconstrained(ours.next()).now_or_never(), None);
    }
    assert!((BATCH..BATCH + MAX_HEADER + MAX_CONTROL).contains(&ours.unwritten.len()));
}

#[test]
fn a_flood_of_small_frames_is_taken_a_turn_at_a_time() {
    let (near, mut far) = duplex(1 << 20);
    let pongs = [0x8a, 0].repeat(3 * FRAMES_A_TURN);
    far.write_all(&[&pongs[..], &[0x82, 1, 15]].concat()).now_or_never().unwrap().unwrap();
    let mut ours = WebSocket::new(near, Side::Client);
    let turns = [(); 4].map(|()| ours.next().now_or_never());
    assert_eq!(turns, [None, None, None, Some(Some(Ok(Frame::Ping)))]);
}

proptest! {
    #[test]
    fn any_bytes_read_the_same_wherever_they_are_cut(
        bytes in prop::collection::vec(prop_oneof![Just(0x82), Just(0x80), Just(0x89), 0..6u8, any::<u8>()], 0..60),
        cut in 1..20usize,
    ) {
        let read = |cut| {
            let mut reader = WebSocket::new(duplex(1).0, Side::Client).reader;
            (bytes.chunks(cut).try_for_each(|part| reader.take(part).map(drop)), reader.whole, reader.ping)
        };
        prop_assert_eq!(read(cut), read(usize::MAX));
    }
}
