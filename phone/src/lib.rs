//! The phone's side: a native client for terminals and scripts, and the built web app's files.

pub mod web;

mod apps;
mod connection;
mod devices;
mod inbox;
mod keyring;
mod pair;
mod rules;
mod runs;
mod start;

use std::path::PathBuf;

use wicket_pairing::message::PairRefusal;
use wicket_pairing::right::Right;
use wicket_transport::JoinError;

pub use apps::App;
pub use connection::{Connection, Waiting};
pub use devices::{Listing, Revocation, SignOut};
pub use inbox::Inbox;
pub use keyring::{KnownHost, Phone, Role};
pub use pair::Paired;
pub use runs::{FoundRun, RunChannel};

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
    #[error("This link is for another computer to join with `wicket link join`. Run `wicket pair` for a phone's.")]
    HostsLink,
    #[error("The computer could not finish pairing. Its screen says why.")]
    PairingFailed,
    #[error("This link is for a guest, but the computer tried to pair this device as its owner's. Ask for a new link.")]
    NotAsGuest,

    #[error("This device is not paired. Run `wicket pair` on the computer, then `wicket phone pair LINK` here.")]
    NotPaired,
    #[error("This device was revoked, and has forgotten that computer. To use it again, run `wicket pair` there.")]
    Revoked,
    #[error("This device's pairing has expired. Run `wicket renew` on the computer.")]
    Expired,
    #[error("This device was signed out of that computer's fleets. Run `wicket pair` there, and pair again.")]
    SignedOut,
    #[error("The computer was restored from a backup. Run `wicket confirm` there to admit this device again.")]
    Suspended,
    #[error("The computer does not know this device. Run `wicket pair` there, and pair again.")]
    Unknown,

    #[error(
        "This device is a guest's, and can only open apps. See `wicket phone apps`. If the computer is yours, run \
         `wicket pair` there, and pair again."
    )]
    GuestsDevice,

    #[error(
        "The connection broke before the computer confirmed the answer, so it may or may not have counted. See \
         `wicket phone prompts` and `wicket phone history`. {0}"
    )]
    AnswerUnconfirmed(Box<Self>),
    #[error(
        "The connection broke before the computer confirmed the stop, so the run may still be working. Run this \
         again. {0}"
    )]
    StopUnconfirmed(Box<Self>),
    #[error("The computer no longer knows that prompt.")]
    PromptForgotten,
    #[error("This version of wicket cannot show that prompt, so it can only deny it. Update wicket on this device.")]
    UnreadablePrompt,
    #[error("No run has that id. See `wicket phone runs`.")]
    NoSuchRun,
    #[error("That run's turn is already over.")]
    RunFinished,
    #[error(
        "The connection broke before the computer confirmed the message, so it may or may not have arrived. See \
         `wicket phone log` before you send it again. {0}"
    )]
    MessageUnconfirmed(Box<Self>),
    #[error("This device lacks the right `{}` in that run's fleet. See `wicket devices` on the computer.", .0.name())]
    NoRight(Right),
    #[error("That computer's wicket is too old to show conversations or take messages. Update it there.")]
    HostTooOld,
    #[error("The computer did not take the image. It must be a JPEG, PNG, GIF or WebP file.")]
    ImageRefused,
    #[error("Nothing was started. {0}")]
    StartFailed(String),
    #[error(
        "The connection broke before the agent had begun, so the run may or may not have started. See \
         `wicket phone runs` before you start it again. {0}"
    )]
    StartUnconfirmed(Box<Self>),
    #[error("The computer has not said that the agent began. See `wicket phone runs` before you start it again.")]
    StillStarting,
    #[error("No phone started that run, or its agent has exited already. `wicket phone stop` stops any run.")]
    NotStarted,

    #[error("No device has the id or name \"{0}\". See `wicket phone devices`.")]
    NoSuchDevice(String),
    #[error("Several devices are named \"{name}\". Give the id of one: {}.", ids.join(", "))]
    AmbiguousDevice { name: String, ids: Vec<String> },

    #[error("This device has no app named \"{0}\". See `wicket phone apps`.")]
    NoSuchApp(String),
    #[error("Several computers have an app of that name. Give one of: {}.", .0.join(", "))]
    AmbiguousApp(Vec<String>),
    #[error("The app redirects without end. Try another path.")]
    Redirects,
    #[error(transparent)]
    Stream(#[from] wicket_transport::app::FrameError),
}

impl Error {
    /// Whether a host has itself said that it does not admit this device. It then ignores its letters too.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Revoked | Self::Expired | Self::SignedOut | Self::Suspended | Self::Unknown)
    }
}

impl From<wicket_pairing::Violation> for Error {
    fn from(violation: wicket_pairing::Violation) -> Self {
        Self::Transport(violation.into())
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        match error {
            JoinError::Transport(error) => error.into(),
            JoinError::WrongCode => Self::WrongCode,
            JoinError::Refused(PairRefusal::Spent) => Self::SpentCode,
            JoinError::Refused(PairRefusal::Revoked) => Self::Revoked,
            JoinError::Refused(PairRefusal::Expired) => Self::ExpiredCode,
            JoinError::Refused(PairRefusal::Failed) => Self::PairingFailed,
        }
    }
}
