use std::future::poll_fn;

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::*;
use crate::limits::{LINGER, SILENCE};
use crate::socket::{OUT_OF_PLACE, Socket};
use crate::websocket::WebSocket;

fn sockets() -> [Socket; 2] {
    let (left, right) = tokio::io::duplex(1024);
    [Box::pin(WebSocket::new(left, Side::Relay)), Box::pin(WebSocket::new(right, Side::Client))]
}

fn start(socket: Socket, side: Side) -> (Mux, JoinHandle<Error>) {
    let mux = Mux::default();
    let driven = mux.clone();
    (mux, tokio::spawn(async move { driven.drive(socket, side, |_| Err(OUT_OF_PLACE)).await }))
}

fn connected() -> (Mux, Mux) {
    let [left, right] = sockets();
    (start(left, Side::Relay).0, start(right, Side::Client).0)
}

/// With the clock paused, a sleep ends only once every other task has nothing left to do.
async fn settle() {
    sleep(std::time::Duration::from_millis(1)).await;
}

#[tokio::test(start_paused = true)]
async fn a_stalled_lane_holds_one_window_and_stalls_no_other() {
    let (left, right) = connected();
    let [mut stalled, mut lively] = [1, 2].map(|id| left.open(id, None).unwrap());
    let [mut stalled_end, mut lively_end] = [1, 2].map(|id| right.open(id, None).unwrap());
    let block = Bytes::from(vec![0; 1024 - FRAME_COST as usize]);
    let mut sent = 0;
    while timeout(LINGER, stalled.send(block.clone())).await.is_ok() {
        sent += 1;
    }
    assert_eq!(sent, WINDOW / 1024);
    lively.send("still here".into()).await.unwrap();
    assert_eq!(lively_end.next().await, Some(Ok("still here".into())));
    for _ in 0..sent {
        stalled_end.next().await.unwrap().unwrap();
    }
    stalled.send(block).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn many_windows_arrive_in_order_before_the_close() {
    let (left, right) = connected();
    let (mut sender, receiver) = (left.open(1, None).unwrap(), right.open(1, None).unwrap());
    let messages: Vec<Bytes> = (0..40u8).map(|number| vec![number; MAX_DATA].into()).collect();
    let to_send = messages.clone();
    tokio::spawn(async move { sender.send_all(&mut futures_util::stream::iter(to_send).map(Ok)).await });
    assert!(receiver.map(Result::unwrap).collect::<Vec<_>>().await == messages);
}

#[tokio::test(start_paused = true)]
async fn control_goes_first_and_lanes_take_turns() {
    let mux = Mux::default();
    let mut lanes = [1, 2].map(|id| mux.open(id, None).unwrap());
    for lane in &mut lanes {
        lane.send("a".into()).await.unwrap();
        lane.send("b".into()).await.unwrap();
    }
    mux.send(Frame::Ping);
    let next = || poll_fn(|context| lock(&mux.0).poll_next_frame(context)).now_or_never().flatten();
    let data = |channel, text: &'static str| Frame::Data { channel, bytes: text.into() };
    let expected = [Frame::Ping, data(1, "a"), data(2, "a"), data(1, "b"), data(2, "b")];
    assert_eq!(std::iter::from_fn(next).collect::<Vec<_>>(), expected);
}

#[tokio::test(start_paused = true)]
async fn data_beyond_credit_ends_the_connection() {
    let [left, mut peer] = sockets();
    let (mux, driver) = start(left, Side::Relay);
    let _lane = mux.open(1, None).unwrap();
    let empty = Frame::Data { channel: 1, bytes: Bytes::new() };
    for _ in 0..WINDOW / FRAME_COST {
        peer.send(empty.clone()).await.unwrap();
    }
    settle().await;
    assert!(!driver.is_finished());
    peer.send(empty).await.unwrap();
    assert_eq!(driver.await.unwrap(), Error::Violation("data beyond its credit"));
}

#[tokio::test(start_paused = true)]
async fn unearned_credit_ends_the_connection() {
    let [left, mut peer] = sockets();
    let (mux, _) = start(left, Side::Relay);
    let mut lane = mux.open(1, None).unwrap();
    peer.send(Frame::Credit { channel: 1, amount: 1 }).await.unwrap();
    assert_eq!(lane.next().await, Some(Err(Error::Violation("credit for data that was never sent"))));
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_pings_and_never_reads_is_cut() {
    let [left, mut peer] = sockets();
    let (_, driver) = start(left, Side::Relay);
    for _ in 0..2 * MAX_CONTROL_QUEUE {
        peer.send(Frame::Ping).await.unwrap();
    }
    assert_eq!(driver.await.unwrap(), Error::Violation("requests faster than their answers were read"));
}

#[tokio::test(start_paused = true)]
async fn keepalives_hold_an_idle_connection_and_silence_ends_one() {
    let [left, right] = sockets();
    let ((_, relay), (_, client)) = (start(left, Side::Relay), start(right, Side::Client));
    sleep(SILENCE * 10).await;
    assert!(!relay.is_finished() && !client.is_finished());

    let [left, _mute] = sockets();
    let began = Instant::now();
    assert_eq!(start(left, Side::Relay).1.await.unwrap(), Error::Silent);
    assert_eq!(began.elapsed(), SILENCE);
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_talks_and_takes_nothing_is_cut() {
    let ([left, mut peer], began) = (sockets(), Instant::now());
    let (mux, driver) = start(left, Side::Relay);
    let mut lane = mux.open(1, None).unwrap();
    lane.send(vec![0; MAX_DATA].into()).await.unwrap();
    tokio::spawn(async move {
        while peer.send(Frame::Pong).await.is_ok() {
            sleep(LINGER).await;
        }
    });
    assert_eq!((driver.await.unwrap(), began.elapsed()), (Error::Silent, SILENCE));
}

#[tokio::test(start_paused = true)]
async fn lanes_are_limited_and_freed() {
    let (left, _right) = connected();
    let limit = u32::try_from(MAX_LANES).unwrap();
    let mut lanes: Vec<_> = (0..limit).map(|id| left.open(id, None).unwrap()).collect();
    assert!(left.open(limit, None).is_none());
    lanes.pop();
    settle().await;
    assert!(left.open(0, None).is_none(), "a number in use is not given twice");
    assert!(left.open(limit, None).is_some());
}
