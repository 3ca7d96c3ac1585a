//! Channels as async byte streams, dialled or accepted over a carrier. Nothing above this crate knows
//! which carrier is in use.

pub mod app;

mod backoff;
mod channel;
mod joining;
mod mail;
mod messages;
mod pipe;
mod uplink;

pub use backoff::Backoff;
pub use channel::Channel;
pub use joining::{Greeted, JoinError, join};
pub use mail::post;
pub use messages::Messages;
pub use pipe::Pipe;
pub use uplink::{Arrival, Orders, Uplink};
pub use wicket_relay::frame::{Invite, Refusal as RelayRefusal};
pub use wicket_relay::limits::{HANDSHAKE_TIMEOUT, MAX_NAMEPLATES_PER_HOST, MAX_TICKETS};
pub use wicket_relay::{Error as RelayError, Origin, OriginError};

use wicket_pairing::Violation;
use wicket_pairing::card::Card;
use wicket_pairing::keys::NoiseSecret;
use wicket_relay::frame::Secret;

/// Why a channel ended, or never began.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The relay, or the way to it, failed.
    #[error(transparent)]
    Relay(#[from] RelayError),
    /// The peer, or someone on the way, sent something unacceptable.
    #[error("The connection was closed because {0}.")]
    Peer(#[from] Violation),
    /// The peer closed the channel.
    #[error("The other side closed the connection. Try again.")]
    Closed,
    /// The peer did not answer in time.
    #[error("The other side does not answer. Check that it is awake and online, then try again.")]
    Silent,
    /// One of two hosts does not hear the other.
    #[error(
        "The two hosts are not linked, or one was restored and has not confirmed the link. See `wicket link list`."
    )]
    NotLinked,
    /// The host's card lists no route that this version can take.
    #[error("This version of wicket knows no way to reach that computer. Update wicket.")]
    NoRoute,
}

/// Gives `step` the time that a handshake has.
pub async fn in_time<T, E: From<Error>>(step: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, step).await.unwrap_or_else(|_| Err(Error::Silent.into()))
}

/// The host's relay, and this key's ticket there.
fn route(key: &NoiseSecret, host: &Card) -> Result<(Origin, Secret<32>), Error> {
    let origin = host.relays().next().ok_or(Error::NoRoute)?;
    let ticket = Secret::new(key.ticket(&host.noise_key, origin)?.expose());
    Ok((origin.parse().map_err(|_| Error::NoRoute)?, ticket))
}
