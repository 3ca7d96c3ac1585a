//! What the owner's commands are given.

use serde::{Deserialize, Serialize};
use wicket_pairing::right::Right;
use wicket_policy::Analysis;
use wicket_relay_common::Origin;

use crate::FleetLabel;
use crate::config::Notifier;

/// Whom to shut out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Target {
    /// One device.
    Device {
        /// Its id or name.
        device: String,
        /// The fleets to take from it. With none, its key dies.
        fleets: Vec<FleetLabel>,
    },
    /// Every device, from one fleet.
    Fleet(FleetLabel),
    /// A guest, by id or name, with all of their devices.
    Person(String),
    /// Every device, from every fleet of every linked host.
    All,
}

/// Whom a code is for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum CodeFor {
    /// A phone.
    Device {
        /// The fleets that it covers.
        fleets: Vec<FleetLabel>,
        /// With none named, it covers this project's.
        project: String,
    },
    /// A phone of the guest with this name.
    Guest(String),
    /// A host that joins this desk.
    Host,
}

/// A change to who is notified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum NotifyChange {
    /// Adds a notifier, in place of any that sends to the same place.
    Add(Notifier),
    /// Removes one.
    Remove(Notifier),
    /// Adds a push service, or removes it.
    Trust(Origin, bool),
}

/// A call that the owner wants the verdict on. It is never made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SampleCall {
    /// What it would touch.
    pub analysis: Analysis,
    /// Its command, path, address or tool, as a prompt would show that.
    pub subject: String,
    /// Whether the subject is a command.
    pub is_command: bool,
}

/// The rights that a device shall have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WantedRights {
    /// It gets these.
    pub given: Vec<Right>,
    /// It loses those of these that are not `given`. Other rights stay as they are.
    pub among: Vec<Right>,
}
