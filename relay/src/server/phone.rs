//! A caller's connection: one channel, joined to a channel on its host's connection; or one letter.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::time::timeout;

use super::registry::Seat;
use super::source::Source;
use super::{Relay, end_with, mail};
use crate::frame::{Caller, Frame, HostAddress, Refusal, Target, VERSION};
use crate::limits::{HANDSHAKE_TIMEOUT, SILENCE, STRANGER_BUDGET, STRANGER_LIFETIME};
use crate::mux::{Mux, Side, cost};
use crate::socket::{self, OUT_OF_PLACE, Socket};
use crate::{Error, Lane};

pub(super) async fn serve(relay: Arc<Relay>, source: Source, mut socket: Socket) -> Error {
    let brief = relay.brief.token();
    let routed = timeout(HANDSHAKE_TIMEOUT, route(&relay, source, &mut socket)).await.unwrap_or(Err(Error::Silent));
    let (seat, host) = match routed {
        Ok(Some(routed)) => routed,
        Ok(None) => {
            end_with(socket, Frame::Posted).await;
            return Error::Closed;
        }
        Err(error) => return relay.turn_away(socket, error).await,
    };
    let _brief = matches!(seat.caller(), Caller::Pairing(_)).then_some(brief);
    relay.metrics.count_channel(seat.caller());
    let (mux, phone) = Mux::single();
    let toll = Toll { relay: &relay, source, host: seat.host() };
    // The seat is held until the socket is gone, so that lingering sockets are bounded too.
    tokio::join!(mux.drive(socket, Side::Relay, |_| Err(OUT_OF_PLACE)), splice(phone, host, seat.caller(), toll)).0
}

/// Whose bandwidth a channel uses.
#[derive(Clone, Copy)]
struct Toll<'a> {
    relay: &'a Relay,
    source: Source,
    host: HostAddress,
}

/// Returns no channel if the caller only left a letter.
async fn route(relay: &Arc<Relay>, source: Source, socket: &mut Socket) -> Result<Option<(Seat, Lane)>, Error> {
    let (target, first) = match socket::receive(socket).await? {
        Frame::Dial { version: VERSION, target, first } => (target, first),
        Frame::Post { version: VERSION, host, ticket, letter } => {
            relay.allowances.letter(source, host, ticket.hash())?;
            mail::post(relay, host, ticket.hash(), letter).await?;
            relay.metrics.letters.increment(1);
            return Ok(None);
        }
        Frame::Dial { .. } | Frame::Post { .. } => return Err(Refusal::Version.into()),
        _ => return Err(OUT_OF_PLACE),
    };
    if matches!(target, Target::Nameplate(_)) {
        relay.allowances.look_up(source)?;
    }
    let allows = |host, caller, ticket| relay.allowances.channel(source, host, caller, ticket).is_ok();
    let (seat, mut lane) = match (relay.registry.connect(&target, allows), target) {
        (Err(Refusal::Offline { .. }), Target::Host(host, ticket)) => {
            let seconds = relay.with_store(move |store| store.seconds_offline(&host, &ticket.hash())).await?;
            return Err(Refusal::Offline { seconds }.into());
        }
        (connected, _) => connected?,
    };
    lane.send(first).await.map_err(|_| Refusal::Offline { seconds: None })?;
    Ok(Some((seat, lane)))
}

async fn splice(phone: Lane, host: Lane, caller: Caller, toll: Toll<'_>) {
    let ((to_phone, from_phone), (to_host, from_host)) = (phone.split(), host.split());
    let budget = (caller != Caller::Device).then_some(STRANGER_BUDGET);
    tokio::select! {
        () = forward(from_phone, to_host, budget, toll) => {}
        () = forward(from_host, to_phone, None, toll) => {}
        () = tokio::time::sleep(STRANGER_LIFETIME), if caller != Caller::Device => {}
    }
}

/// Returns when `from` ends or overspends, or `to` takes nothing for too long.
async fn forward(
    mut from: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    mut to: impl Sink<Bytes> + Unpin,
    mut budget: Option<u32>,
    Toll { relay, source, host }: Toll<'_>,
) {
    while let Some(Ok(bytes)) = from.next().await {
        if let Some(left) = &mut budget {
            let Some(rest) = left.checked_sub(cost(&bytes)) else { return };
            *left = rest;
        }
        relay.allowances.pace(source, host, cost(&bytes)).await;
        relay.metrics.bytes.increment(bytes.len() as u64);
        // If `to` has closed, the other direction ends the channel, once its last words are passed on.
        if timeout(SILENCE, to.send(bytes)).await.is_err() {
            return;
        }
    }
}
