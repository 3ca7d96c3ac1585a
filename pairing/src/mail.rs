//! Letters: sealed messages that wait at a host's relay while it is offline.

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};

use crate::keys::{NoiseKey, NoiseSecret};
use crate::ledger::{EntryId, RemovalId};
use crate::noise::{Handshake, Role, X};
use crate::{Signed, VERSION, Violation, encoding, label};

/// The largest sealed letter. The relay has the same limit.
pub const MAX_LETTER: usize = 32 * 1024;
/// The most keys in a phone's letter: as many as a host can admit.
pub const MAX_LETTER_DEVICES: usize = 256;
/// Leaves room for the seal and the receipts.
pub(crate) const MAX_LETTER_ENTRY_BYTES: usize = MAX_LETTER - 512;

/// What a letter says. It replaces its sender's last one, and reading it twice does no more than reading it once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Letter {
    /// From a linked host. `through` names the last entry, and comes back as `receipt` once all are flushed.
    Entries { entries: Vec<Signed>, through: Option<EntryId>, receipt: Option<EntryId> },
    /// From an owner's phone: revoke these keys.
    Revoke { devices: Vec<NoiseKey> },
    /// From the recovery key: sign out all of the owner's devices, once for this id.
    SignOut { id: RemovalId },
}

impl Letter {
    /// Seals the letter for the host with the key `to`.
    pub fn seal(&self, from: &NoiseSecret, to: &NoiseKey, rng: &mut impl CryptoRng) -> Result<Vec<u8>, Violation> {
        let mut handshake = Handshake::new(X, Role::Initiator(Some(to)), from, &prologue(), rng);
        let message = handshake.write_up_to(MAX_LETTER - 1, encoding::to_json(self).as_bytes())?;
        Ok([&[VERSION], message.as_slice()].concat())
    }

    /// Opens a letter, and tells whose key sealed it.
    pub fn open(key: &NoiseSecret, sealed: &[u8], rng: &mut impl CryptoRng) -> Result<(NoiseKey, Self), Violation> {
        let message = sealed.strip_prefix(&[VERSION]).ok_or(Violation::Unsupported)?;
        let mut handshake = Handshake::new(X, Role::Responder, key, &prologue(), rng);
        let json = handshake.read_up_to(MAX_LETTER - 1, message)?;
        match serde_json::from_slice(&json).map_err(|_| Violation::Malformed)? {
            Self::Revoke { devices } if devices.len() > MAX_LETTER_DEVICES => Err(Violation::Malformed),
            letter => Ok((handshake.finish()?.peer(), letter)),
        }
    }
}

fn prologue() -> Vec<u8> {
    label::transcript(label::LETTER, &[&[VERSION]])
}
