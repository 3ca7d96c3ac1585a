//! Leaving a letter for a host that may be offline.

use wicket_pairing::card::{Card, Route};
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::mail::{Letter, MAX_LETTER};
use wicket_relay::{client, limits};

use crate::Error;
use crate::routes::ticket;

/// Seals the letter and leaves it at the host's relay, in place of this key's last.
///
/// Success is only the relay's word. It never shows that the host has read anything.
pub async fn post(key: &NoiseSecret, host: &Card, letter: &Letter) -> Result<(), Error> {
    const { assert!(MAX_LETTER == limits::MAX_LETTER) };
    let origin = host.relays().next().ok_or(Error::NoMailbox)?;
    let ticket = ticket(key, host, &Route::Relay { origin: origin.into() })?;
    let origin = origin.parse().map_err(|_| Error::NoRoute)?;
    let sealed = letter.seal(key, &host.noise_key, &mut rand::rng())?;
    Ok(client::post(&origin, host.id.0, ticket, sealed.into()).await?)
}
