//! Channels as async byte streams, dialled or accepted over a carrier. Nothing above this crate knows
//! which carrier is in use.

pub mod app;

mod backoff;
mod channel;
#[cfg_attr(not(feature = "iroh"), path = "no_iroh.rs")]
mod iroh;
mod joining;
mod mail;
mod messages;
mod pipe;
mod routes;
mod uplink;

pub use backoff::Backoff;
pub use channel::Channel;
pub use joining::{JoinError, PairingConnection, join, send_first_pairing_message};
pub use mail::post;
pub use messages::Messages;
pub use pipe::{Pipe, ViaHandle};
pub use uplink::{Uplink, UplinkControl, UplinkEvent};
pub use wicket_pairing::channel::Via;
pub use wicket_relay::client::ConnectionKind;
pub use wicket_relay::frame::{Invite, Refusal as RelayRefusal};
pub use wicket_relay::limits::{HANDSHAKE_TIMEOUT, MAX_NAMEPLATES_PER_HOST, MAX_TICKETS};
pub use wicket_relay::{Error as RelayError, Origin, OriginError, outbound};

use wicket_pairing::Violation;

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
    /// One of two hosts is not linked with the other.
    #[error(
        "The two computers are not linked, or one was restored and has not confirmed the link. See `wicket link list`."
    )]
    NotLinked,
    /// The host's card lists no route that this version can take.
    #[error("This version of wicket knows no way to reach that computer. Update wicket.")]
    NoRoute,
    /// The host has no route that keeps mail.
    #[error("It uses only iroh, and so has no mailbox.")]
    NoMailbox,
    /// The route is iroh's, and this build lacks that.
    #[error("This wicket was built without its `iroh` feature. Install it again without --no-default-features.")]
    NoIroh,
    /// No endpoint could be made.
    #[error("iroh could not start ({0}). Check this computer's network settings.")]
    IrohFailed(String),
    /// No iroh relay of the route takes a connection.
    #[error("The iroh relay cannot be reached ({0}). Check its address, that it is running, and the network.")]
    IrohRelay(String),
    /// An iroh relay does, but the endpoint does not answer.
    #[error(
        "The computer does not answer over iroh, so it is offline or busy. Wake it, and check that `wicket up` is running there."
    )]
    IrohOffline,
    /// The host's endpoint has to be replaced.
    #[error("The iroh endpoint is restarting, to free the memory that its many past callers use.")]
    IrohRestarting,
    /// The endpoint refused the ticket. Nothing shows that it was the host that did.
    #[error(
        "The computer does not know this caller. If it was just paired or linked, try again. If not, do that anew."
    )]
    TicketRefused,
}

/// Gives `step` the time that a handshake has.
pub async fn with_handshake_timeout<T, E: From<Error>>(step: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, step).await.unwrap_or_else(|_| Err(Error::Silent.into()))
}

/// Waits, briefly, until the peers of the channels that were dropped have been told. Call it before a runtime ends.
pub async fn settle() {
    tokio::join!(iroh::settle(), wicket_relay::client::settle());
}

/// The origins of iroh's public relays.
pub fn public_iroh_relays() -> Result<Vec<Origin>, Error> {
    let origins: Vec<_> = iroh::public_relays().iter().filter_map(|relay| relay.parse().ok()).collect();
    if origins.is_empty() { Err(Error::NoIroh) } else { Ok(origins) }
}

/// Stands where a relay's origin does in a ticket. All iroh relays share it, since the host itself takes the ticket.
const IROH_TICKETS: &str = "iroh";
