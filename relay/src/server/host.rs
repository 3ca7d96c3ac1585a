//! A host's connection: its login, then its tickets, nameplates and mail.

use std::sync::Arc;
use std::time::Duration;

use ed25519_dalek::{Signature, VerifyingKey};
use futures_util::SinkExt;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::registry::Presence;
use super::source::Source;
use super::store::host_id;
use super::{Relay, mail};
use crate::frame::{Frame, HostAddress, Refusal, TicketHash, VERSION};
use crate::limits::HANDSHAKE_TIMEOUT;
use crate::mux::Side;
use crate::socket::{self, OUT_OF_PLACE, Socket};
use crate::{Error, Origin};

pub(super) async fn serve(relay: Arc<Relay>, _: Source, mut socket: Socket) -> Error {
    let login = timeout(HANDSHAKE_TIMEOUT, log_in(&relay, &mut socket)).await.unwrap_or(Err(Error::Silent));
    let (host, tickets) = match login {
        Ok(login) => login,
        Err(error) => return relay.turn_away(socket, error).await,
    };
    let presence = relay.registry.arrive(host, tickets);
    tracing::debug!(host = host_id(&host), "a host is online");
    let (changed, (asked, mut rounds)) = (Notify::new(), watch::channel(0));
    let on_frame = |frame| {
        match frame {
            Frame::Tickets(tickets) => {
                presence.set_tickets(tickets);
                changed.notify_one();
            }
            Frame::Claim(nameplate) => {
                presence.mux.send(Frame::Claimed { nameplate, granted: relay.registry.claim(host, nameplate) });
            }
            Frame::Release(nameplate) => relay.registry.release(host, nameplate),
            Frame::Collect { round } => _ = asked.send_replace(round),
            _ => return Err(OUT_OF_PLACE),
        }
        Ok(())
    };
    let keep_stored = async {
        loop {
            let _ = store(&relay, host, &presence, true).await;
            tokio::time::sleep(STORE_PAUSE).await;
            changed.notified().await;
        }
    };
    // Rounds that are asked for while one runs share the next.
    let collect = async {
        while rounds.changed().await.is_ok() {
            let round = *rounds.borrow_and_update();
            // A failure is logged, and the host is not told that it has read its mail.
            if store(&relay, host, &presence, true).await.is_ok()
                && mail::deliver(&relay, host, &presence).await.is_ok()
            {
                presence.mux.send(Frame::Collected { round });
            }
        }
        Error::Closed
    };
    let close = async {
        relay.closing.cancelled().await;
        presence.mux.end(Error::Closed);
        std::future::pending().await
    };
    let reason = tokio::select! {
        reason = presence.mux.drive(socket, Side::Relay, on_frame) => reason,
        never = keep_stored => never,
        never = close => never,
        reason = collect => reason,
    };
    // Stored while the host still counts as online, so that no letter meets an older set of tickets.
    // A relay that stops does not note that as each host's leaving, which would take two writes for every one of them.
    let _ = store(&relay, host, &presence, relay.closing.is_cancelled()).await;
    relay.registry.leave(host, &presence);
    tracing::debug!(host = host_id(&host), "a host's connection has ended");
    reason
}

async fn log_in(relay: &Arc<Relay>, socket: &mut Socket) -> Result<(HostAddress, Vec<TicketHash>), Error> {
    let nonce = rand::random();
    socket.send(Frame::Challenge { version: VERSION, nonce }).await?;
    let Frame::Login { version, host, signature, origin, invite } = socket::receive(socket).await? else {
        return Err(OUT_OF_PLACE);
    };
    if version != VERSION {
        return Err(Refusal::Version.into());
    }
    verify(&host, &signature, &nonce, &origin)?;
    let config = &relay.config;
    let origin_is_known = config.origins.contains(&origin);
    if !origin_is_known && !config.origins.is_empty() {
        return Err(Refusal::Origin.into());
    }
    let open = config.open;
    relay.with_store(move |store| store.admit(&host, &origin, origin_is_known, invite.as_ref(), open)).await??;
    socket.send(Frame::Welcome).await?;
    match socket::receive(socket).await? {
        Frame::Tickets(tickets) => Ok((host, tickets)),
        _ => Err(OUT_OF_PLACE),
    }
}

fn verify(host: &HostAddress, signature: &[u8; 64], nonce: &[u8; 32], origin: &Origin) -> Result<(), Refusal> {
    let mut signed = Vec::new();
    for field in [LOGIN_LABEL, nonce, origin.as_str().as_bytes()] {
        signed.extend((field.len() as u64).to_be_bytes());
        signed.extend(field);
    }
    VerifyingKey::from_bytes(host)
        .and_then(|key| key.verify_strict(&signed, &Signature::from_bytes(signature)))
        .map_err(|_| Refusal::Signature)
}

/// A login that has been replaced stores nothing. A failure is logged.
async fn store(relay: &Arc<Relay>, host: HostAddress, presence: &Arc<Presence>, online: bool) -> Result<(), Refusal> {
    let (shared, presence) = (relay.clone(), presence.clone());
    let tickets =
        move || shared.registry.presence(&host).filter(|now| Arc::ptr_eq(now, &presence)).map(|now| now.tickets());
    relay.with_store(move |store| store.update(&host, tickets, online)).await
}

const LOGIN_LABEL: &[u8] = b"wicket/v1/login";
/// However often a host changes its tickets, its file is written no more often than this.
const STORE_PAUSE: Duration = Duration::from_secs(1);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frozen_login_holds_for_its_own_nonce_and_origin_only() {
        let vectors: serde_json::Value =
            serde_json::from_str(include_str!("../../../tests/vectors/protocol-v1.json")).unwrap();
        let text = |name: &str| vectors["keys"][name].as_str().unwrap();
        let unhex = |name: &str| data_encoding::HEXLOWER.decode(text(name).as_bytes()).unwrap();
        let host = data_encoding::BASE64URL_NOPAD.decode(text("host_id").as_bytes()).unwrap().try_into().unwrap();
        let (signature, nonce) =
            (unhex("login_signature").try_into().unwrap(), unhex("login_nonce").try_into().unwrap());
        let origin = text("origin").parse().unwrap();
        assert_eq!(verify(&host, &signature, &nonce, &origin), Ok(()));
        assert_eq!(verify(&host, &signature, &[0; 32], &origin), Err(Refusal::Signature));
        assert_eq!(verify(&host, &signature, &nonce, &"other.example".parse().unwrap()), Err(Refusal::Signature));
    }
}
