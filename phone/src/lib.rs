//! The phone's side: a native client for terminals and scripts, and the built web app's files.

pub mod web;

mod connection;
mod inbox;
mod keyring;
mod pair;

use std::path::PathBuf;

pub use connection::{Connection, Waiting};
pub use inbox::Inbox;
pub use keyring::{KnownHost, Phone};
pub use pair::Paired;

/// A failure that the person holding the phone must act on.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message is its variant's description")]
pub enum Error {
    #[error(transparent)]
    Transport(#[from] wicket_transport::Error),
    #[error("Cannot use {path}: {cause}. Check that file's permissions and the free space.")]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{0} is damaged. Put back an intact copy, or delete it and pair again.")]
    Damaged(PathBuf),
    #[error("{0} is in a format of a newer wicket, and was left as it is. Update wicket.")]
    Newer(PathBuf),

    #[error("The computer did not accept this code. Compare it with the screen there, and try again.")]
    WrongCode,
    #[error("This code was already used by another device. Run `wicket pair` on the computer for a new one.")]
    SpentCode,
    #[error("This code has expired. Run `wicket pair` on the computer for a new one.")]
    ExpiredCode,
    #[error("The computer could not finish pairing. Its screen says why.")]
    PairingFailed,

    #[error("This device is not paired. Run `wicket pair` on the computer, then `wicket phone pair LINK` here.")]
    NotPaired,
    #[error("This device was revoked, and has forgotten that computer. To use it again, run `wicket pair` there.")]
    Revoked,
    #[error("This device's pairing has expired. Run `wicket pair` on the computer, and pair again.")]
    Expired,
    #[error("The computer does not know this device. Run `wicket pair` there, and pair again.")]
    Unknown,
}

impl From<wicket_pairing::Violation> for Error {
    fn from(violation: wicket_pairing::Violation) -> Self {
        Self::Transport(violation.into())
    }
}
