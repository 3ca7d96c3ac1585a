//! Adding, removing and confining fleets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use wicket_api::admin::{FleetInfo, HeldRule};
use wicket_api::{Error, FleetLabel, FleetName};
use wicket_pairing::activity::RecordKind;
use wicket_pairing::ledger::FleetId;
use wicket_policy::Verdict;

use super::Host;
use crate::audit::{Decider, Event};
use crate::names;

impl Host {
    /// Every fleet of this host.
    pub fn fleets(&self) -> Vec<FleetInfo> {
        self.fleets.list(&self.ledger, self.env.now.wall)
    }

    /// One of them.
    pub fn fleet(&self, name: &FleetName) -> Result<FleetInfo, Error> {
        self.fleets.info(&self.ledger, name, self.env.now.wall)
    }

    /// Makes a fleet, or adds folders to one.
    pub fn add_fleet(&mut self, name: &FleetName, folders: Vec<String>) -> Result<FleetInfo, Error> {
        self.fleets.add(&mut self.env, name, folders)?;
        self.publish()?;
        self.rules.copy_folders(&self.fleets)?;
        self.fleet(name)
    }

    /// Removes a fleet, and returns it as it was.
    pub fn remove_fleet(&mut self, name: &FleetName) -> Result<FleetInfo, Error> {
        if *name == FleetName::default() {
            return Err(Error::DefaultFleet);
        }
        let (fleet, info) = (self.fleets.find(name)?, self.fleet(name)?);
        // A later fleet of the same name must not inherit what this one allowed, nor another fleet what its devices
        // allowed in its projects. What the owner wrote for a project stays with that project.
        let is_its_allow = |rule: &HeldRule| {
            let is_here = rule.fleet.as_deref() == Some(name.as_str()) && rule.verdict == Verdict::Allow;
            let is_for_project = rule.project.is_some() && rule.run.is_none();
            let is_from_device = rule.added_by.as_deref().is_some_and(|author| author != Decider::Desk.id());
            is_here && (!is_for_project || is_from_device)
        };
        self.remove_rules_for(&Decider::Desk, &is_its_allow)?;
        self.fleets.remove(&mut self.env, name)?;
        let published = self.publish().and_then(|()| self.rules.copy_folders(&self.fleets));
        self.enforce_rights();
        // After the records of the prompts that ended with it, since this one clears the fleet's History.
        let what = "every device, as the fleet was removed";
        self.record(Event::new(RecordKind::Revocation, what, &Decider::Desk).in_fleet(&fleet));
        published.map(|()| info)
    }

    /// Gives a fleet an ask socket of its own, or with none takes that away. The driver has checked its folder.
    pub fn confine(&mut self, name: &FleetName, socket: Option<PathBuf>) -> Result<FleetInfo, Error> {
        if let Some(former) = self.fleets.set_socket(&mut self.env, name, socket)? {
            self.rules.remove_copy(&former);
        }
        self.copy_confined_rules();
        self.env.signal_change();
        self.fleet(name)
    }

    /// The sockets that the driver should listen on.
    pub fn confined_sockets(&self) -> BTreeMap<FleetName, PathBuf> {
        self.fleets.sockets().map(|(name, socket)| (name.clone(), socket.to_owned())).collect()
    }

    /// The driver now listens on the sockets of these fleets.
    pub fn set_listening(&mut self, fleets: BTreeSet<FleetName>) {
        self.fleets.set_listening(fleets);
        self.env.signal_change();
    }

    /// Whether the driver listens on the fleet's own socket.
    pub fn is_listening(&self, fleet: &FleetName) -> bool {
        self.fleets.is_listening(fleet.as_str())
    }

    /// Brings each confined fleet's copy of the rules up to date.
    pub fn copy_confined_rules(&mut self) {
        self.rules.copy_for_confined(&mut self.env, &self.fleets);
    }

    pub(super) fn find_fleet(&self, label: &FleetLabel) -> Result<FleetId, Error> {
        names::find_fleet(&self.ledger, label, self.fleets.with_name(label.as_str()).is_some())
    }
}
