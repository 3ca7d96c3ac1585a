//! What a device may do in a fleet that it holds.

use serde::{Deserialize, Serialize};

/// One thing that a device may do in a fleet. Holding the fleet is enough to see its prompts and its list of runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Right {
    /// Answer prompts, which includes replying to a finished turn.
    Answer,
    /// Read conversations and changes.
    Read,
    /// Send messages to runs.
    Send,
    /// Start and resume runs in the projects that are opened for that. No pairing gives it.
    Start,
    /// A right of a later version, which gives nothing here.
    #[serde(other)]
    Unknown,
}

/// What a device may do in one fleet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FleetRights {
    /// The fleet's name.
    pub fleet: String,
    /// Its rights there.
    pub rights: Vec<Right>,
}

impl Right {
    /// Each right of this version.
    pub const ALL: [Self; 4] = [Self::Answer, Self::Read, Self::Send, Self::Start];
    /// What a new pairing of the owner's gets.
    pub const PAIRED: [Self; 3] = [Self::Answer, Self::Read, Self::Send];

    /// Its name on the wire and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Read => "read",
            Self::Send => "send",
            Self::Start => "start",
            Self::Unknown => "unknown",
        }
    }

    /// The names under which the ledger keeps these rights.
    pub(crate) fn names(rights: &[Self]) -> Vec<String> {
        rights.iter().map(|right| right.name().into()).collect()
    }

    pub(crate) fn is_among(self, names: &[String]) -> bool {
        names.iter().any(|name| name == self.name())
    }
}
