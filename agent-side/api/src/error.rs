//! What can go wrong on a host. Each message names the cause and the fix.

mod kind;

use std::io;
use std::path::{Path, PathBuf};

use wicket_pairing::app::MAX_APPS;
use wicket_pairing::ledger::{MAX_GRANT_FLEETS, MAX_HOSTS};
use wicket_platform::files;

pub use self::kind::{DaemonError, ErrorKind};

/// A failure that the person at the desk must act on.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message is its variant's description")]
pub enum Error {
    #[error("Cannot tell where wicket's home is. Set WICKET_HOME or HOME, or give --home.")]
    NoHome,
    #[error(
        "{0} is not set up yet. Run `wicket setup` or `wicket init --relay URL --invite TOKEN`, or try `wicket demo`."
    )]
    NotInitialised(PathBuf),
    #[error(
        "A computer needs a relay or iroh. Run `wicket init --relay URL --invite TOKEN` or `wicket init --iroh`, or try `wicket demo`."
    )]
    NoRelay,
    #[error(
        "The web app has been changed on its server, so no phone should pair with it now. Run `wicket doctor`, and mend that first."
    )]
    WebAppChanged,
    #[error(
        "The web app is now from another version of wicket, which this computer cannot verify, so no phone should pair \
         with it. If you published a newer version, install it here too. In either case, run `wicket doctor` next."
    )]
    WebAppOfOtherVersion,
    #[error("A computer takes at most {} iroh relays. Name fewer.", wicket_pairing::card::MAX_IROH_RELAYS)]
    TooManyIrohRelays,
    #[error("A computer takes up to {} relays, each once. Name fewer.", wicket_pairing::card::MAX_RELAYS)]
    TooManyRelays,
    #[error("Neither {0} nor {1} has admitted this computer. Add one at a time, each with its own --invite.")]
    TwoNeedInvites(String, String),
    #[error("{relay}: {cause}")]
    AtRelay { relay: String, cause: String },
    #[error("This computer does not use iroh yet. Add --iroh.")]
    IrohIsOff,
    #[error(
        "Other users can open {0}, which holds this computer's keys. Run `chmod 700` on it, or choose another --home."
    )]
    HomeExposed(PathBuf),
    #[error(
        "{0} is on a Windows drive, where WSL cannot make the daemon's sockets. Choose a folder on WSL's own disk, \
         such as one below /home, with --home or WICKET_HOME."
    )]
    HomeOnWindowsDrive(PathBuf),
    #[error(
        "The path of {home} is too long for the Unix sockets in it. Choose one of at most {limit} bytes with \
         --home or WICKET_HOME."
    )]
    HomeTooLong { home: PathBuf, limit: usize },
    #[error("Cannot use {path}: {cause}. Check that file's permissions and the free space.")]
    Io { path: PathBuf, cause: io::Error },
    #[error("Cannot read {path}: {cause}. Mend it, or delete it and run `wicket init` again; devices stay paired.")]
    Config { path: PathBuf, cause: String },
    #[error("Cannot read {path}: {cause}. Mend it. No sandbox starts until then.")]
    SandboxSettings { path: PathBuf, cause: String },
    #[error(
        "Cannot read {path} ({cause}), so nobody is admitted. Run `wicket restore FILE` if you have a backup. \
         Otherwise move it away, then run `wicket init`, link your computers and pair again."
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("The disk that holds {0} is full, so a revocation or a pairing may not be saved. Free some space.")]
    DiskFull(PathBuf),
    #[error(
        "A revocation or other loss of access is in force but is not saved, so a restart would undo it. Free some \
         space on the disk that holds {0}, and check that folder's permissions. The daemon tries again every 30 seconds."
    )]
    Unsaved(PathBuf),
    #[error("{0} is in a format of a newer wicket, and was left as it is. Update wicket.")]
    Newer(PathBuf),
    #[error("A name needs at least one visible character. Give another with --name.")]
    EmptyName,

    #[error("A daemon is already running for {0}. Use that one, or stop it first.")]
    AlreadyRunning(PathBuf),
    #[error(
        "The daemon is running, and reads its configuration only at its start. Stop `wicket up`, or run `wicket service stop`; run this again; then start it again."
    )]
    InitWhileRunning,
    #[error("The daemon is not running. Start it with `wicket up`, or for good with `wicket service install`.")]
    NotRunning,
    #[error("The daemon does not answer. Stop it, then start it again with `wicket up`.")]
    NotAnswering,
    #[error(
        "The daemon does not answer: it is frozen or overloaded. If it recovers, it may still carry this command out. \
         If not, end its process, then start it again with `wicket up` or `wicket service start`."
    )]
    Frozen,
    #[error("The daemon stopped before it was done. Start it with `wicket up`, then try again.")]
    Stopped,
    #[error(
        "The daemon is another version of wicket. Run `wicket service restart`, or stop `wicket up` and start it again."
    )]
    OtherVersion,
    #[error(transparent)]
    Daemon(DaemonError),
    #[error("{0}")]
    Transport(String),
    #[error("The daemon is not connected. {0}")]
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

    #[error("Several computers have a fleet named \"{name}\". Give one of: {}.", fleets.join(", "))]
    AmbiguousFleet { name: String, fleets: Vec<String> },
    #[error(
        "Only the desk hands out other computers' fleets, such as {0}. Run `wicket pair` there, or on that fleet's computer."
    )]
    NotTheDesk(String),
    #[error("{fleet} is not offered to this desk. Run `wicket link offer` on {host}, or pair there.")]
    NotOffered { fleet: String, host: String },

    #[error("No device has the id or name \"{0}\". See `wicket devices`.")]
    NoSuchDevice(String),
    #[error("Several devices are named \"{name}\". Give the id of one: {}. See `wicket devices`.", ids.join(", "))]
    AmbiguousDevice { name: String, ids: Vec<String> },
    #[error("This computer has as many devices as it can hold. Revoke one with `wicket revoke`, then pair again.")]
    TooManyDevices,
    #[error("The ledger took no entry: {0}. Update wicket.")]
    Ledger(#[from] wicket_pairing::ledger::EntryError),
    #[error(
        "That is in force but is NOT stored. A restart would undo it, and linked computers were not told. Run this command again. {0}"
    )]
    RemovalNotStored(Box<Error>),
    #[error("{device} was never paired with {fleet}. See `wicket devices`.")]
    NeverHeld { device: String, fleet: String },
    #[error(
        "{0} holds no fleet that this computer can renew. Renew it on the desk or on its fleets' computer, or pair it again."
    )]
    NothingToRenew(String),
    #[error("{0} is a guest's device. It has only the apps that you share with `wicket app share`, and no rights.")]
    GuestHasNoRights(String),
    #[error("{0} holds no fleet, so it has no rights. If it has expired, run `wicket renew`. Otherwise pair it again.")]
    HoldsNoFleet(String),
    #[error("{device} does not hold {fleet}. Pair it with `wicket pair --fleet {fleet}`, or see `wicket devices`.")]
    FleetNotHeld { device: String, fleet: String },
    #[error("The rights in {fleet} are unchanged, because this computer may not grant that fleet. Run this on {host}.")]
    RightsNotOffered { fleet: String, host: String },
    #[error(
        "The rights in {fleet} are unchanged, because wicket on {host} is too old to check them. Update it there, or \
         take the whole fleet away with `wicket revoke DEVICE --fleet {fleet}`."
    )]
    RightsNotChecked { fleet: String, host: String },
    #[error("In {fleet}, {host} has the last word on {rights}, and has decided otherwise. Run this on {host}.")]
    RightsWithheld { rights: String, fleet: String, host: String },
    #[error(
        "No right was given. Those taken away are gone, but that is NOT stored: a restart would undo it, and linked \
         computers were not told. Run this command again. {0}"
    )]
    RightsNotStored(Box<Error>),
    #[error("{0} is not suspended here. See `wicket devices`; if it holds no fleet, pair it again.")]
    NotSuspended(String),
    #[error("A name needs at least one visible character. Give another.")]
    EmptyDeviceName,
    #[error("That name could be taken for another device, {name} ({id}). Give another, or rename that one first.")]
    DeviceNameTaken { name: String, id: String },

    #[error(
        "\"{0}\" cannot name an app. Use up to 64 lower-case letters, digits, dots, dashes and underscores, starting \
         with a letter or digit."
    )]
    AppName(String),
    #[error("Nothing was deployed, because of {path}: {cause}.")]
    Deploy { path: PathBuf, cause: String },
    #[error("Nothing was deployed, because of {path}: {cause}. Mend it, then run this again.")]
    Manifest { path: PathBuf, cause: String },
    #[error("The new version does not work, so {app} stays as it was. {cause}")]
    AppTrial { app: String, cause: String },
    #[error("{app} does not work, and was not deployed. {cause}")]
    FirstAppTrial { app: String, cause: String },
    #[error("{0} has no earlier version to return to. wicket keeps one, from the next deployment on.")]
    NoEarlierVersion(String),
    #[error("{0} was deployed again meanwhile, so nothing was changed. Look at it, and try again.")]
    AppChanged(String),
    #[error("{0}.")]
    AppSecret(String),
    #[error(
        "{app} needs the secret {name}, which has no value. The owner sets it with `wicket app secret {app} {name}`."
    )]
    AppSecretMissing { app: String, name: String },
    #[error("Nothing was proposed. {0}")]
    Proposal(String),
    #[error("A computer holds at most {MAX_APPS} apps. Remove one with `wicket app remove`.")]
    TooManyApps,
    #[error("There is no app named \"{0}\". See `wicket app list`, or make it with `wicket app deploy`.")]
    NoSuchApp(String),
    #[error("Several computers offer an app named \"{name}\". Give one of: {}.", apps.join(", "))]
    AmbiguousApp { name: String, apps: Vec<String> },
    #[error(
        "{app} is not this computer's to share. Run this on {host}, or on the desk after `wicket link offer --app` there."
    )]
    AppNotOffered { app: String, host: String },
    #[error("{0} is damaged, and was left as it is. Restore a backup, or delete it to start that app empty.")]
    AppData(PathBuf),
    #[error("A guest's name needs at least one visible character, and cannot be \"owner\". Give another.")]
    GuestName,
    #[error("No guest is called \"{0}\". See `wicket people`, or pair their phone with `wicket pair --guest NAME`.")]
    NoSuchPerson(String),
    #[error("Several guests are called \"{name}\". Give the id of one: {}.", ids.join(", "))]
    AmbiguousPerson { name: String, ids: Vec<String> },
    #[error("The owner is no guest. The owner's phones have every app, and `wicket revoke` shuts one out.")]
    OwnerIsNoGuest,
    #[error("That phone was paired as your own. To hand it on, run `wicket revoke {0}`, and then pair it again.")]
    OwnersDevice(String),
    #[error("A linked computer has blocked this share for good. Deploy the app under another name.")]
    ShareBlocked,

    #[error("No linked computer has the id or name \"{0}\". See `wicket link list`.")]
    NoSuchHost(String),
    #[error("Several computers are named \"{name}\". Give the id of one: {}. See `wicket link list`.", ids.join(", "))]
    AmbiguousHost { name: String, ids: Vec<String> },
    #[error("This computer has joined the desk {0}, and only a desk does that. Run the command there.")]
    OnlyOnTheDesk(String),
    #[error(
        "This computer has already joined the desk {desk}. Change its fleets with `wicket link offer`, or leave with \
         `wicket link remove {own}`."
    )]
    AlreadyJoined { desk: String, own: String },
    #[error(
        "This computer is a desk, and a desk joins no other. Unlink the computers that joined it first; see `wicket link list`."
    )]
    DeskCannotJoin,
    #[error("This computer has joined no desk. Run `wicket link` on the desk, then `wicket link join` here.")]
    NotJoined,
    #[error("A desk cannot leave. Remove the computers that joined it instead; see `wicket link list`.")]
    DeskCannotLeave,
    #[error("At most {MAX_HOSTS} computers can be linked. Remove one with `wicket link remove`.")]
    TooManyHosts,
    #[error("That is a pairing link, which is for a phone. Run `wicket link` on the desk for a join link.")]
    PhonesLink,
    #[error("The desk did not accept this code. Copy the join link from `wicket link` there, and try again.")]
    WrongCode,
    #[error("This code has expired or was used. Run `wicket link` on the desk for a new one.")]
    DeadCode,
    #[error("The desk could not finish linking. Its screen says why.")]
    LinkFailed,
    #[error("The computer that joined showed a card that is not its own, and was not linked. Run `wicket link` again.")]
    ForeignCard,
    #[error("A computer cannot join itself. Run `wicket link join` on the other one.")]
    JoinsItself,
    #[error(transparent)]
    Link(#[from] wicket_pairing::link::LinkError),

    #[error("The relay did not confirm the new recovery link, and any old one has ended. Run `wicket recovery` again.")]
    RecoveryNotReady,

    #[error("The daemon is running. Stop `wicket up`, then restore.")]
    RestoreWhileRunning,
    #[error("{0} holds other keys than the backup, and was left as it is. Restore into a new --home.")]
    OtherHostsHome(PathBuf),
    #[error("Nothing was restored from {path}, because {cause}.")]
    Backup { path: PathBuf, cause: &'static str },
    #[error("{0} already exists, and was left as it is. Choose another name, or add --force.")]
    BackupExists(PathBuf),
    #[error(
        "A recipient looks like age1…, as `age-keygen` prints it. Check that none is cut short, and that all are of one kind."
    )]
    Recipient,
    #[error("{0} holds no private key. Give the file that `age-keygen` wrote.")]
    Identity(PathBuf),

    #[error("Too many codes are waiting. Stop one of the other `wicket pair` or `wicket link` commands.")]
    TooManyCodes,
    #[error("The relay would not route this code. Run this again.")]
    NameplateRefused,
    #[error("The code expired before it was used. Run `wicket pair` or `wicket link` for a new one.")]
    CodeExpired,
    #[error("The code was cancelled, because {0} was rotated, removed or withdrawn. Run this again for a new one.")]
    CodeOutdated(String),
    #[error(
        "The code was cancelled after ten wrong tries. If they were not yours, someone is guessing. Run this again for a new one."
    )]
    CodeGuessedAt,
    #[error("Too many prompts are waiting. Answer some, then ask again.")]
    TooManyPrompts,
    #[error("No run has that id. See `wicket runs`.")]
    NoSuchRun,
    #[error(
        "No phone started that run, or its agent has exited already. `wicket project` lists those that can be ended."
    )]
    NotStarted,
    #[error("{0} is not open for starting runs. See `wicket project`.")]
    NotOpened(String),
    #[error(
        "At most {} projects can be open. Close one with `wicket project close`.",
        wicket_pairing::start::MAX_PROJECTS
    )]
    TooManyProjects,
    #[error("This socket serves the fleet {0} and no other. Leave --fleet out.")]
    OtherFleet(String),
    #[error("{folder} cannot hold a fleet's socket, because {cause}. Choose another folder.")]
    SocketFolder { folder: PathBuf, cause: &'static str },

    #[error("{path}, {cause}. Until it is mended no rule allows anything, and the last good denials hold.")]
    Policy { path: PathBuf, cause: String },
    #[error("{0} kept changing while wicket tried to edit it, and was left as it is. Try again.")]
    PolicyBusy(PathBuf),
    #[error("{path} was saved twice while wicket edited it. The other version is in {other}. Compare the two.")]
    PolicyConflict { path: PathBuf, other: PathBuf },
    #[error("There is no rule \"{0}\" there. See `wicket policy`; some need --fleet, --project or --run.")]
    NoSuchRule(String),
    #[error("The prompt's project has moved to another fleet, so no rule was added. Allow the call once, or deny it.")]
    ProjectMoved,
    #[error(
        "A run's rule is removed, but that could not be saved, so a restart could bring it back. Free some disk space."
    )]
    RunRuleNotSaved,
    #[error(
        "The audit log is not intact: {0}. Keep a copy of its folder, and consider this computer compromised unless you changed it."
    )]
    Audit(String),
    #[error("Cannot start {program}: {cause}. Check its name, and that it is installed.")]
    Program { program: String, cause: io::Error },

    #[error("Nothing was changed, because {0}.")]
    Notifier(String),
    #[error("{0} holds no fleet on this computer. Choose one of your own devices from `wicket devices`.")]
    NoFleetHere(String),
    #[error("The time for setting a passkey up is over. Run `wicket passkey enrol DEVICE`.")]
    NotEnrolling,

    #[error("{path} was left as it is, because {cause}. Mend it, then run this again.")]
    Settings { path: PathBuf, cause: String },
    #[error(
        "{path} is read-only, and was left as it is. Make this change where the file comes from, such as your Nix \
         configuration. {change}"
    )]
    ReadOnly { path: PathBuf, change: String },
    #[error("The agent's rules in {path} cannot be read: {cause}. None was imported. Mend it, then run this again.")]
    AgentRules { path: PathBuf, cause: String },
    #[error("The path {0:?} is not UTF-8 text, so wicket cannot store it. Rename it, or choose another.")]
    PathNotText(PathBuf),
    #[error("Cannot tell where the agent keeps its settings. Set HOME.")]
    NoSettings,
    #[error("The agent was not started. {0}")]
    CannotConfine(String),
    #[error("The hook's input was not understood: {0}. Update wicket.")]
    Payload(String),
}

impl Error {
    /// Whether no daemon was there, or it went away, as in a restart.
    pub fn is_daemon_absent(&self) -> bool {
        matches!(self, Self::NotRunning | Self::Stopped)
    }

    /// For a failure of a relay or of iroh.
    pub fn transport(cause: impl ToString) -> Self {
        Self::Transport(cause.to_string())
    }

    /// For a backup that cannot be restored.
    pub fn backup(path: &Path, cause: &'static str) -> Self {
        Self::Backup { path: path.into(), cause }
    }

    /// Runs `write`, which changes a file that people also edit. If the file is read-only, the error has `change`: how
    /// to make the same change by hand.
    pub fn unless_read_only<T>(
        path: &Path,
        change: impl FnOnce() -> String,
        write: impl FnOnce() -> Result<T, Self>,
    ) -> Result<T, Self> {
        if !files::is_read_only(path) {
            match write() {
                Err(Self::Io { cause, .. }) if files::is_write_refused(&cause) => {}
                written => return written,
            }
        }
        Err(Self::ReadOnly { path: path.into(), change: change() })
    }

    /// For `map_err` on work with one file.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
