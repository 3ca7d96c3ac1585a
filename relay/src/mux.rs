//! Channels on one connection. Each has its own credit and they are served in turn, so a stalled one
//! stalls no other and every buffer is bounded. The relay, hosts and phones all run this same code.

mod drive;

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use futures_util::{Sink, Stream};

use crate::frame::Frame;
use crate::limits::{FRAME_COST, MAX_CONTROL_QUEUE, MAX_DATA, MAX_LANES, MAX_QUEUED_LETTERS, WINDOW};
use crate::{Error, lock};

/// One end of a channel: a sink and a stream of whole messages. Dropping it closes the channel, after
/// what was sent.
pub struct MuxStream {
    mux: Mux,
    id: u32,
}

/// A handle on one connection's channels.
#[derive(Clone, Default)]
pub(crate) struct Mux(Arc<Mutex<State>>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    /// Sends the pings.
    Relay,
    Client,
}

#[derive(Default)]
struct State {
    lanes: HashMap<u32, LaneState>,
    /// Lanes with something to write, each at most once, in the order of their turns.
    turns: VecDeque<u32>,
    /// Written before any lane's frames.
    control: VecDeque<Frame>,
    /// How many lanes it takes, if not [`MAX_LANES`].
    room: Option<usize>,
    /// Whether the connection ends with its last lane.
    ends_when_idle: bool,
    ended: Option<Error>,
    writer: Option<Waker>,
    /// The task that waits for `control` to be empty.
    collector: Option<Waker>,
}

#[derive(Default)]
struct LaneState {
    outbox: VecDeque<Frame>,
    outbox_cost: u32,
    /// What this end may still send. One frame may overdraw it.
    credit: i64,
    inbox: VecDeque<Bytes>,
    /// What the other end may still send.
    window: i64,
    /// Taken from the inbox, and not yet returned as credit.
    consumed: u32,
    dropped: bool,
    closed_by_peer: bool,
    reader: Option<Waker>,
    sender: Option<Waker>,
}

impl Mux {
    /// The one channel of a phone's connection, which ends with it.
    pub(crate) fn single() -> (Self, MuxStream) {
        let mux = Self::default();
        let lane = mux.open(0, None).expect("a new connection has room");
        lock(&mux.0).ends_when_idle = true;
        (mux, lane)
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn with_room(lanes: usize) -> Self {
        Self(Arc::new(Mutex::new(State { room: Some(lanes), ..State::default() })))
    }

    /// Adds a channel, unless its number is taken or there is no room. `announcement` goes before its data.
    pub(crate) fn open(&self, id: u32, announcement: Option<Frame>) -> Option<MuxStream> {
        let mut state = lock(&self.0);
        if state.ended.is_some()
            || state.lanes.len() >= state.room.unwrap_or(MAX_LANES)
            || state.lanes.contains_key(&id)
        {
            return None;
        }
        state.lanes.insert(id, LaneState { credit: WINDOW.into(), window: WINDOW.into(), ..LaneState::default() });
        if let Some(frame) = announcement {
            state.enqueue(id, frame);
        }
        Some(MuxStream { mux: self.clone(), id })
    }

    /// Queues a frame ahead of all data.
    pub(crate) fn send(&self, frame: Frame) {
        lock(&self.0).send(frame);
    }

    /// Resolves when all frames queued by [`Self::send`] have gone to the socket, or never will.
    #[cfg(feature = "server")]
    pub(crate) async fn drained(&self) {
        std::future::poll_fn(|context| {
            let mut state = lock(&self.0);
            if state.control.is_empty() || state.ended.is_some() {
                return Poll::Ready(());
            }
            state.collector = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Ends the connection once the frames queued by [`Self::send`] are written.
    pub(crate) fn end(&self, error: Error) {
        lock(&self.0).end(error);
    }
}

impl State {
    /// Takes a frame of a channel, or hands back one of another kind.
    fn receive(&mut self, frame: Frame) -> Result<Option<Frame>, Error> {
        let id = match frame {
            Frame::Data { channel, .. } | Frame::Credit { channel, .. } | Frame::Close { channel } => channel,
            Frame::Ping => {
                self.send(Frame::Pong);
                return Ok(None);
            }
            Frame::Pong => return Ok(None),
            other => return Ok(Some(other)),
        };
        // Frames may cross this end's close on the wire.
        let Some(lane) = self.lanes.get_mut(&id).filter(|lane| !lane.dropped && !lane.closed_by_peer) else {
            return Ok(None);
        };
        match frame {
            Frame::Data { .. } if lane.window <= 0 => return Err(Error::Violation("data beyond its credit")),
            Frame::Data { bytes, .. } => {
                lane.window -= i64::from(cost(&bytes));
                lane.inbox.push_back(bytes);
                wake(&mut lane.reader);
            }
            Frame::Credit { amount, .. } => {
                lane.credit += i64::from(amount);
                if lane.credit > WINDOW.into() {
                    return Err(Error::Violation("credit for data that was never sent"));
                }
                wake(&mut lane.sender);
            }
            _ => {
                lane.closed_by_peer = true;
                lane.wake_both();
            }
        }
        Ok(None)
    }

    fn poll_next_frame(&mut self, context: &Context<'_>) -> Poll<Option<Frame>> {
        if let Some(frame) = self.control.pop_front() {
            wake(&mut self.collector);
            return Poll::Ready(Some(frame));
        }
        if self.ended.is_some() || (self.ends_when_idle && self.lanes.is_empty()) {
            return Poll::Ready(None);
        }
        while let Some(id) = self.turns.pop_front() {
            let Some(lane) = self.lanes.get_mut(&id) else { continue };
            let Some(frame) = lane.outbox.pop_front() else { continue };
            if let Frame::Data { bytes, .. } = &frame {
                lane.outbox_cost -= cost(bytes);
                wake(&mut lane.sender);
            }
            if !lane.outbox.is_empty() {
                self.turns.push_back(id);
            } else if lane.dropped {
                self.lanes.remove(&id);
            }
            return Poll::Ready(Some(frame));
        }
        self.writer = Some(context.waker().clone());
        Poll::Pending
    }

    fn enqueue(&mut self, id: u32, frame: Frame) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        if lane.outbox.is_empty() {
            self.turns.push_back(id);
        }
        lane.outbox.push_back(frame);
        wake(&mut self.writer);
    }

    fn send(&mut self, frame: Frame) {
        let is_letter = |frame: &&Frame| matches!(frame, Frame::Letter(_));
        let letters = if is_letter(&&frame) { self.control.iter().filter(is_letter).count() } else { 0 };
        if self.control.len() >= MAX_CONTROL_QUEUE || letters >= MAX_QUEUED_LETTERS {
            self.control.clear();
            self.end(Error::Violation("requests faster than their answers were read"));
        } else if self.ended.is_none() {
            self.control.push_back(frame);
            wake(&mut self.writer);
        }
    }

    /// Returns the first reason given.
    fn end(&mut self, error: Error) -> Error {
        self.lanes.values_mut().for_each(LaneState::wake_both);
        wake(&mut self.writer);
        wake(&mut self.collector);
        self.ended.get_or_insert(error).clone()
    }
}

impl LaneState {
    fn wake_both(&mut self) {
        wake(&mut self.reader);
        wake(&mut self.sender);
    }
}

impl MuxStream {
    /// Runs `step` on the lane if it can still send.
    fn sending<T>(&self, step: impl FnOnce(&mut LaneState) -> T) -> Result<T, Error> {
        let state = &mut *lock(&self.mux.0);
        match (&state.ended, state.lanes.get_mut(&self.id)) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(lane)) if !lane.closed_by_peer => Ok(step(lane)),
            (None, _) => Err(Error::Closed),
        }
    }
}

impl Stream for MuxStream {
    type Item = Result<Bytes, Error>;

    /// Ends when the other end closes the channel, and fails when the connection does.
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let state = &mut *lock(&self.mux.0);
        let Some(lane) = state.lanes.get_mut(&self.id) else { return Poll::Ready(None) };
        if let Some(bytes) = lane.inbox.pop_front() {
            lane.consumed += cost(&bytes);
            if lane.consumed >= WINDOW / 2 {
                let amount = std::mem::take(&mut lane.consumed);
                lane.window += i64::from(amount);
                state.send(Frame::Credit { channel: self.id, amount });
            }
            return Poll::Ready(Some(Ok(bytes)));
        }
        match &state.ended {
            _ if lane.closed_by_peer => Poll::Ready(None),
            Some(error) => Poll::Ready(Some(Err(error.clone()))),
            None => {
                lane.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl Sink<Bytes> for MuxStream {
    type Error = Error;

    fn poll_ready(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.sending(|lane| {
            if lane.credit > 0 && lane.outbox_cost < MAX_OUTBOX {
                return Poll::Ready(Ok(()));
            }
            lane.sender = Some(context.waker().clone());
            Poll::Pending
        })?
    }

    fn start_send(self: Pin<&mut Self>, bytes: Bytes) -> Result<(), Error> {
        if bytes.len() > MAX_DATA {
            return Err(Error::Violation("an oversized message"));
        }
        self.sending(|lane| {
            lane.credit -= i64::from(cost(&bytes));
            lane.outbox_cost += cost(&bytes);
        })?;
        lock(&self.mux.0).enqueue(self.id, Frame::Data { channel: self.id, bytes });
        Ok(())
    }

    /// What was sent is written without further polling.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for MuxStream {
    fn drop(&mut self) {
        let mut state = lock(&self.mux.0);
        let Some(lane) = state.lanes.get_mut(&self.id) else { return };
        lane.dropped = true;
        lane.inbox.clear();
        state.enqueue(self.id, Frame::Close { channel: self.id });
    }
}

/// The credit that a message uses.
pub(crate) fn cost(bytes: &Bytes) -> u32 {
    u32::try_from(bytes.len()).unwrap_or(u32::MAX).saturating_add(FRAME_COST)
}

fn wake(waker: &mut Option<Waker>) {
    if let Some(waker) = waker.take() {
        waker.wake();
    }
}

/// Two full frames wait per lane, so that they share a system call. More would leave the other half of the window idle.
const MAX_OUTBOX: u32 = WINDOW / 2;

#[cfg(test)]
mod tests;
