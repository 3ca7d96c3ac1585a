//! A caller's connection: one channel, joined to a channel on its host's connection; or one letter.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::time::timeout;

use super::registry::Seat;
use super::{Relay, end_with, mail, turn_away};
use crate::frame::{Caller, Frame, Refusal, Target, VERSION};
use crate::limits::{HANDSHAKE_TIMEOUT, SILENCE, STRANGER_BUDGET, STRANGER_LIFETIME};
use crate::mux::{Mux, Side, cost};
use crate::socket::{self, OUT_OF_PLACE, Socket};
use crate::{Error, Lane};

pub(super) async fn serve(relay: Arc<Relay>, mut socket: Socket) -> Error {
    let routed = timeout(HANDSHAKE_TIMEOUT, route(&relay, &mut socket)).await.unwrap_or(Err(Error::Silent));
    let (seat, host) = match routed {
        Ok(Some(routed)) => routed,
        Ok(None) => {
            end_with(socket, Frame::Posted).await;
            return Error::Closed;
        }
        Err(error) => return turn_away(socket, error).await,
    };
    let (mux, phone) = Mux::single();
    // The seat is held until the socket is gone, so that lingering sockets are bounded too.
    tokio::join!(mux.drive(socket, Side::Relay, |_| Err(OUT_OF_PLACE)), splice(phone, host, seat.caller())).0
}

/// Returns no channel if the caller only left a letter.
async fn route(relay: &Arc<Relay>, socket: &mut Socket) -> Result<Option<(Seat, Lane)>, Error> {
    let (target, first) = match socket::receive(socket).await? {
        Frame::Dial { version: VERSION, target, first } => (target, first),
        Frame::Post { version: VERSION, host, ticket, letter } => {
            return Ok(mail::post(relay, host, ticket.hash(), letter).await.map(|()| None)?);
        }
        Frame::Dial { .. } | Frame::Post { .. } => return Err(Refusal::Version.into()),
        _ => return Err(OUT_OF_PLACE),
    };
    let (seat, mut lane) = match (relay.registry.connect(&target), target) {
        (Err(Refusal::Offline { .. }), Target::Host(host, ticket)) => {
            let seconds = relay.with_store(move |store| store.seconds_offline(&host, &ticket.hash())).await?;
            return Err(Refusal::Offline { seconds }.into());
        }
        (connected, _) => connected?,
    };
    lane.send(first).await.map_err(|_| Refusal::Offline { seconds: None })?;
    Ok(Some((seat, lane)))
}

async fn splice(phone: Lane, host: Lane, caller: Caller) {
    let ((to_phone, from_phone), (to_host, from_host)) = (phone.split(), host.split());
    let budget = (caller != Caller::Device).then_some(STRANGER_BUDGET);
    tokio::select! {
        () = forward(from_phone, to_host, budget) => {}
        () = forward(from_host, to_phone, None) => {}
        () = tokio::time::sleep(STRANGER_LIFETIME), if caller != Caller::Device => {}
    }
}

/// Returns when `from` ends or overspends, or `to` takes nothing for too long.
async fn forward(
    mut from: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    mut to: impl Sink<Bytes> + Unpin,
    mut budget: Option<u32>,
) {
    while let Some(Ok(bytes)) = from.next().await {
        if let Some(left) = &mut budget {
            let Some(rest) = left.checked_sub(cost(&bytes)) else { return };
            *left = rest;
        }
        // If `to` has closed, the other direction ends the channel, once its last words are passed on.
        if timeout(SILENCE, to.send(bytes)).await.is_err() {
            return;
        }
    }
}
