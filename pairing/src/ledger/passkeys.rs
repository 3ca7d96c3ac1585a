//! Which passkeys a device has, and what takes one.

use super::entry::Passkey;
use super::{Entry, FleetId, Ledger, Statement, Tie};
use crate::keys::{HostId, NoiseKey};
use crate::passkey::{Credential, FleetTerms, Requirement};
use crate::time::Timestamp;

impl Ledger {
    /// What a device has to meet in a fleet. As with grants, the fleet's host has a say, and the desk within the offer.
    pub fn passkey_terms(&self, device: &NoiseKey, fleet: &FleetId) -> FleetTerms {
        let desk = Some(self.desk()).filter(|desk| *desk != fleet.host);
        let said_by = |signer| [Some(*device), None].into_iter().filter_map(move |device| self.passkey(signer, device));
        let granting = desk.filter(|desk| self.root_epoch(desk, fleet).is_some());
        let said = [fleet.host].into_iter().chain(granting).flat_map(said_by);
        // A restore must not lift what the desk required, although nothing else that it said counts for now.
        let suspended = desk.filter(|desk| self.member(desk).is_some_and(|member| member.tie == Tie::Suspended));
        let binding = said.clone().chain(suspended.into_iter().flat_map(said_by));
        FleetTerms {
            fleet: fleet.name.clone(),
            requirement: binding.map(|passkey| passkey.requirement).max().unwrap_or_default(),
            credentials: said.filter_map(|passkey| passkey.credential.clone()).collect(),
        }
    }

    /// What this host itself requires of a device or, with none, of all.
    pub fn own_requirement(&self, device: Option<NoiseKey>) -> Requirement {
        self.passkey(self.host, device).map(|passkey| passkey.requirement).unwrap_or_default()
    }

    /// Replaces that.
    pub fn draft_requirement(&self, device: Option<NoiseKey>, requirement: Requirement, now: Timestamp) -> Entry {
        let credential = self.passkey(self.host, device).and_then(|passkey| passkey.credential.clone());
        self.draft_passkey(Passkey { device, credential, requirement, serial: 0 }, now)
    }

    /// Replaces a device's passkey. The device can ask for more than was required of it, and never for less.
    pub fn draft_enrolment(
        &self,
        device: NoiseKey,
        credential: Credential,
        asked: Requirement,
        now: Timestamp,
    ) -> Entry {
        let requirement = asked.max(self.own_requirement(Some(device)));
        self.draft_passkey(Passkey { device: Some(device), credential: Some(credential), requirement, serial: 0 }, now)
    }

    fn draft_passkey(&self, passkey: Passkey, now: Timestamp) -> Entry {
        let serial = super::draft::next_serial(self.passkey(self.host, passkey.device).map(|it| it.serial), now);
        self.sign(Statement::Passkey(Passkey { serial, ..passkey }))
    }

    fn passkey(&self, signer: HostId, device: Option<NoiseKey>) -> Option<&Passkey> {
        self.index.passkeys.get(&(signer, device)).map(|(_, passkey)| passkey)
    }
}
