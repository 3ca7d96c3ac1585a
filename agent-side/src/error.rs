//! What can go wrong on a host. Each message names the cause and the fix.

use std::io;
use std::path::{Path, PathBuf};

use wicket_pairing::ledger::MAX_GRANT_FLEETS;

/// A failure that the person at the desk must act on.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message is its variant's description")]
pub enum Error {
    #[error("Cannot tell where wicket's home is. Set WICKET_HOME or HOME, or give --home.")]
    NoHome,
    #[error("{0} is not set up yet. Run `wicket init --relay URL --invite TOKEN`, or try `wicket demo`.")]
    NotInitialised(PathBuf),
    #[error("A new host needs a relay. Run `wicket init --relay URL --invite TOKEN`, or try `wicket demo`.")]
    NoRelay,
    #[error("Other users can open {0}, which holds this host's keys. Run `chmod 700` on it, or choose another --home.")]
    HomeExposed(PathBuf),
    #[error(
        "The path of {home} is too long for the Unix sockets in it. Choose one of at most {limit} bytes with \
         --home or WICKET_HOME."
    )]
    HomeTooLong { home: PathBuf, limit: usize },
    #[error("Cannot use {path}: {cause}. Check that file's permissions and the free space.")]
    Io { path: PathBuf, cause: io::Error },
    #[error("Cannot read {path}: {cause}. Mend it, or delete it and run `wicket init` again; devices stay paired.")]
    Config { path: PathBuf, cause: String },
    #[error(
        "Cannot read {path} ({cause}), so nobody is admitted. Move it away, then run `wicket init` and pair again. \
         An intact copy from before will do too, if you revoke again what was revoked since."
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("{0} is in a format of a newer wicket, and was left as it is. Update wicket.")]
    Newer(PathBuf),
    #[error("A name needs at least one visible character. Give another with --name.")]
    EmptyName,

    #[error("A daemon is already running for {0}. Use that one, or stop it first.")]
    AlreadyRunning(PathBuf),
    #[error(
        "The daemon is running, and reads its configuration only at its start. Stop `wicket up`, run this again, then start it again."
    )]
    InitWhileRunning,
    #[error("The daemon is not running. Start it with `wicket up`.")]
    NotRunning,
    #[error("The daemon does not answer. Stop it, then start it again with `wicket up`.")]
    NotAnswering,
    #[error("The daemon stopped before it was done. Start it with `wicket up`, then try again.")]
    Stopped,
    #[error("The daemon is another version of wicket. Stop it, then start it again with `wicket up`.")]
    OtherVersion,
    /// An error of this same kind, in the daemon's words.
    #[error("{0}")]
    Daemon(String),
    #[error(transparent)]
    Transport(#[from] wicket_transport::Error),
    #[error("The daemon is not connected to its relay. {0}")]
    NotConnected(String),

    #[error(
        "\"{0}\" cannot name a fleet. Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit."
    )]
    FleetName(String),
    #[error("There is no fleet named \"{0}\". See `wicket fleet list`, or make it with `wicket fleet add`.")]
    NoSuchFleet(String),
    #[error("{folder} already belongs to the fleet \"{fleet}\". Remove that fleet first, or choose another folder.")]
    FolderTaken { folder: String, fleet: String },
    #[error("The default fleet takes every folder that no other fleet has, so it cannot be removed.")]
    DefaultFleet,
    #[error(
        "One code covers at most {MAX_GRANT_FLEETS} fleets, and {0} were named. Pair the same phone again for the rest."
    )]
    TooManyFleets(usize),

    #[error("No device has the id or name \"{0}\". See `wicket devices`.")]
    NoSuchDevice(String),
    #[error("Several devices are named \"{name}\". Give the id of one: {}. See `wicket devices`.", ids.join(", "))]
    AmbiguousDevice { name: String, ids: Vec<String> },
    #[error("This host has as many devices as it can hold. Revoke one with `wicket revoke`, then pair again.")]
    TooManyDevices,
    #[error("The ledger took no entry: {0}. Update wicket.")]
    Ledger(#[from] wicket_pairing::ledger::EntryError),
    #[error("The device is cut off for now, but the revocation is NOT stored. Run `wicket revoke` again. {0}")]
    RevocationNotStored(Box<Error>),

    #[error("Too many codes are waiting. Stop one of the other `wicket pair` commands.")]
    TooManyCodes,
    #[error("The relay would not route this code. Run `wicket pair` again.")]
    NameplateRefused,
    #[error("The code expired before a device paired. Run `wicket pair` for a new one.")]
    CodeExpired,
    #[error(
        "The code was cancelled after ten wrong tries. If they were not yours, someone is guessing. Run `wicket pair` for a new one."
    )]
    CodeGuessedAt,
    #[error("Too many prompts are waiting. Answer some, then ask again.")]
    TooManyPrompts,

    #[error("{path} was left as it is, because {cause}. Mend it, then run this again.")]
    Settings { path: PathBuf, cause: String },
    #[error("Cannot tell where the agent keeps its settings. Set HOME.")]
    NoSettings,
    #[error("The hook's input was not understood: {0}. Update wicket.")]
    Payload(String),
}

impl Error {
    /// For `map_err` on work with one file.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
