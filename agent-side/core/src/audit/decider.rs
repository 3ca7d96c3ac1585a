//! Who or what decided something.

use wicket_pairing::activity::Record;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::Ledger;
use wicket_pairing::prompt::{Decision, Outcome};

/// Who or what decided something.
#[derive(Debug, Clone, PartialEq)]
pub enum Decider {
    /// A person, on a device.
    Device {
        /// The device's name.
        name: String,
        /// The device's id.
        id: String,
    },
    /// The owner, at a command or the board.
    Desk,
    /// A rule.
    Policy,
    /// Guard mode, which passes what nothing catches.
    Guard,
    /// A linked host, the recovery link, or a reason why nobody decided.
    Other(String),
    /// Nobody answered the prompt, and it ended like this.
    Nobody(Outcome),
}

impl Decider {
    /// Who a record names. A device can call itself anything, so its id counts first.
    pub fn of_record(record: &Record) -> Self {
        if let Some(id) = &record.device {
            return Self::Device { name: record.by.clone(), id: id.clone() };
        }
        let known = [Self::Desk, Self::Policy, Self::Guard].into_iter().find(|known| known.name() == record.by);
        known.unwrap_or_else(|| Self::Other(record.by.clone()))
    }

    /// Who an [`Outcome::Answered`] names, for a prompt that only a person can answer.
    pub fn of_answer(by: &str, device: &str) -> Self {
        if device == Self::Desk.id() { Self::Desk } else { Self::Device { name: by.into(), id: device.into() } }
    }

    pub(crate) fn device(ledger: &Ledger, key: &NoiseKey) -> Self {
        Self::Device { name: ledger.name(key).unwrap_or_default().into(), id: key.device_id() }
    }

    pub(crate) fn recovery_link() -> Self {
        Self::Other("recovery link".into())
    }

    pub(crate) fn lost_in_restart() -> Self {
        Self::Other("lost in a restart".into())
    }

    pub(crate) fn needs_approval() -> Self {
        Self::Other("needs approval".into())
    }

    pub(crate) fn is_person(&self) -> bool {
        matches!(self, Self::Device { .. } | Self::Desk)
    }

    pub(crate) fn device_id(&self) -> Option<&str> {
        if let Self::Device { id, .. } = self { Some(id) } else { None }
    }

    /// A device's id, or else the name.
    pub(crate) fn id(&self) -> &str {
        self.device_id().unwrap_or(self.name())
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Device { name, .. } | Self::Other(name) => name,
            Self::Desk => "desk",
            Self::Policy => "policy",
            Self::Guard => "guard",
            Self::Nobody(Outcome::Desk) => "the agent's own dialog",
            Self::Nobody(Outcome::Back) => "handed back to the desk",
            Self::Nobody(Outcome::TimedOut) => "timed out",
            Self::Nobody(Outcome::NoDevice) => "no device",
            Self::Nobody(_) => "cancelled",
        }
    }

    /// How a prompt ends when this decides it.
    pub(crate) fn outcome(&self, decision: Decision) -> Outcome {
        match self {
            Self::Nobody(outcome) => outcome.clone(),
            _ => Outcome::Answered { by: self.name().into(), device: self.id().into(), decision },
        }
    }
}
