//! wicket's protocol core: keys, codes, handshakes, the ledger and the messages.
//!
//! Nothing here does IO, reads a clock or draws randomness. Callers pass those in, so any run can be
//! replayed from a seed.

#[macro_use]
mod encoding;

pub mod activity;
pub mod app;
pub mod card;
pub mod channel;
pub mod code;
pub mod conversation;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod keys;
pub mod ledger;
pub mod link;
pub mod mail;
pub mod message;
pub mod pair;
pub mod passkey;
pub mod prompt;
pub mod push;
pub mod right;
pub mod steering;
pub mod text;
pub mod time;
pub mod typed;

mod label;
mod noise;

pub use activity::{sandbox, start};
pub use keys::signed::Signed;
pub use noise::{MAX_CIPHERTEXT, MAX_PLAINTEXT, Session};

/// The version of the end-to-end protocol. It is bound into every handshake.
pub const VERSION: u8 = 1;

/// Something a peer sent that cannot be accepted. The connection that brought it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// The bytes do not have the expected shape.
    #[error("the other side sent data of the wrong shape")]
    Malformed,
    /// The peer speaks another version, or asks for a purpose that this one lacks.
    #[error("the other side speaks another version of the protocol; update wicket on both")]
    Unsupported,
    /// A message was altered, replayed, reordered or made with another key.
    #[error("a message failed its integrity check")]
    Decryption,
    /// A signature does not cover its bytes.
    #[error("a signature is not valid")]
    Signature,
    /// A public key that anyone could act for.
    #[error("the other side uses a weak key")]
    WeakKey,
    /// A card that does not belong to the host that brought it.
    #[error("the host's card names another key")]
    ForeignCard,
}

#[cfg(test)]
mod tests;
