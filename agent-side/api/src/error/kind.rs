//! Who must act on an error.

use serde::{Deserialize, Serialize};

use super::Error;

/// Callers that handle errors match on this, and never on a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The caller must ask for something else.
    Request,
    /// The owner must mend a file that people edit.
    Settings,
    /// The owner must look after the home or its disk.
    Storage,
    /// The owner must start or stop the daemon.
    Daemon,
    /// The owner must update wicket, or restart it after an update.
    Version,
    /// The network or the relay's operator.
    Network,
    /// Someone at another host or device.
    Peer,
}

/// An error as it crosses a socket from the daemon.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct DaemonError {
    kind: ErrorKind,
    message: String,
}

impl From<Error> for DaemonError {
    fn from(error: Error) -> Self {
        Self { kind: error.kind(), message: error.to_string() }
    }
}

impl Error {
    /// Who must act.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Daemon(error) => error.kind,
            Self::NotInitialised(..)
            | Self::NoRelay
            | Self::WebAppChanged
            | Self::WebAppOfOtherVersion
            | Self::TooManyIrohRelays
            | Self::TooManyRelays
            | Self::IrohIsOff
            | Self::EmptyName
            | Self::FleetName(..)
            | Self::NoSuchFleet(..)
            | Self::FolderTaken { .. }
            | Self::DefaultFleet
            | Self::TooManyFleets(..)
            | Self::AmbiguousFleet { .. }
            | Self::NotTheDesk(..)
            | Self::NotOffered { .. }
            | Self::NoSuchDevice(..)
            | Self::AmbiguousDevice { .. }
            | Self::TooManyDevices
            | Self::NeverHeld { .. }
            | Self::NothingToRenew(..)
            | Self::GuestHasNoRights(..)
            | Self::HoldsNoFleet(..)
            | Self::FleetNotHeld { .. }
            | Self::RightsNotOffered { .. }
            | Self::RightsWithheld { .. }
            | Self::NotSuspended(..)
            | Self::EmptyDeviceName
            | Self::DeviceNameTaken { .. }
            | Self::AppName(..)
            | Self::Deploy { .. }
            | Self::TooManyApps
            | Self::AppTrial { .. }
            | Self::FirstAppTrial { .. }
            | Self::NoEarlierVersion(..)
            | Self::AppChanged(..)
            | Self::AppSecret(..)
            | Self::AppSecretMissing { .. }
            | Self::Proposal(..)
            | Self::NoSuchApp(..)
            | Self::AmbiguousApp { .. }
            | Self::AppNotOffered { .. }
            | Self::GuestName
            | Self::NoSuchPerson(..)
            | Self::AmbiguousPerson { .. }
            | Self::OwnerIsNoGuest
            | Self::OwnersDevice(..)
            | Self::NoSuchHost(..)
            | Self::AmbiguousHost { .. }
            | Self::OnlyOnTheDesk(..)
            | Self::AlreadyJoined { .. }
            | Self::DeskCannotJoin
            | Self::NotJoined
            | Self::DeskCannotLeave
            | Self::TooManyHosts
            | Self::PhonesLink
            | Self::JoinsItself
            | Self::Link(..)
            | Self::OtherHostsHome(..)
            | Self::Backup { .. }
            | Self::BackupExists(..)
            | Self::Recipient
            | Self::Identity(..)
            | Self::TooManyCodes
            | Self::CodeExpired
            | Self::CodeOutdated(..)
            | Self::TooManyPrompts
            | Self::NoSuchRun
            | Self::NotStarted
            | Self::NotOpened(..)
            | Self::TooManyProjects
            | Self::OtherFleet(..)
            | Self::SocketFolder { .. }
            | Self::NoSuchRule(..)
            | Self::ProjectMoved
            | Self::Program { .. }
            | Self::Notifier(..)
            | Self::NoFleetHere(..)
            | Self::NotEnrolling
            | Self::PathNotText(..) => ErrorKind::Request,
            Self::NoHome
            | Self::HomeExposed(..)
            | Self::HomeOnWindowsDrive(..)
            | Self::HomeTooLong { .. }
            | Self::Io { .. }
            | Self::Damaged { .. }
            | Self::DiskFull(..)
            | Self::Unsaved(..)
            | Self::Newer(..)
            | Self::Ledger(..)
            | Self::RemovalNotStored(..)
            | Self::RightsNotStored(..)
            | Self::RunRuleNotSaved
            | Self::AppData(..)
            | Self::Audit(..) => ErrorKind::Storage,
            Self::Config { .. }
            | Self::SandboxSettings { .. }
            | Self::Policy { .. }
            | Self::PolicyBusy(..)
            | Self::PolicyConflict { .. }
            | Self::Settings { .. }
            | Self::ReadOnly { .. }
            | Self::AgentRules { .. }
            | Self::NoSettings
            | Self::CannotConfine(..)
            | Self::Manifest { .. } => ErrorKind::Settings,
            Self::AlreadyRunning(..)
            | Self::InitWhileRunning
            | Self::NotRunning
            | Self::NotAnswering
            | Self::Frozen
            | Self::Stopped
            | Self::RestoreWhileRunning => ErrorKind::Daemon,
            Self::OtherVersion | Self::Payload(..) | Self::RightsNotChecked { .. } => ErrorKind::Version,
            Self::AtRelay { .. }
            | Self::TwoNeedInvites(..)
            | Self::Transport(..)
            | Self::NotConnected(..)
            | Self::NameplateRefused
            | Self::RecoveryNotReady => ErrorKind::Network,
            Self::WrongCode
            | Self::DeadCode
            | Self::LinkFailed
            | Self::ForeignCard
            | Self::CodeGuessedAt
            | Self::ShareBlocked => ErrorKind::Peer,
        }
    }
}
