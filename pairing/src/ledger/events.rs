//! The entries that the owner should find in an audit.

use super::{AppId, FleetId, FleetRef, Grant, Ledger, Person, PersonId, Removal, Statement};
use crate::app::Access;
use crate::keys::{HostId, NoiseKey};
use crate::passkey::Requirement;
use crate::right::Right;
use crate::time::Timestamp;

/// A change in who may do what.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A device was granted these fleets.
    Paired(NoiseKey, Vec<FleetId>),
    /// A device was paired for a guest.
    PairedGuest(NoiseKey, PersonId),
    /// An app was shared with a guest or, with no access, unshared.
    Shared(AppId, PersonId, Option<Access>),
    /// A device's grant was renewed.
    Renewed(NoiseKey),
    /// A device was given these rights in a fleet.
    RightsGiven(NoiseKey, FleetId, Vec<Right>),
    /// These rights in a fleet were taken from a device.
    RightsTaken(NoiseKey, FleetId, Vec<Right>),
    /// A passkey was enrolled for a device, or what takes one changed: for it or, with none, for all.
    Passkey(Option<NoiseKey>, Requirement),
    /// A host was linked, or this one joined it.
    Linked(HostId),
    /// A host was unlinked, or left.
    Unlinked(HostId),
    /// Rights were taken away.
    Removed(Removal),
}

impl Ledger {
    /// When one of this host's fleets was first listed with that epoch.
    pub fn fleet_made_at(&self, fleet: &FleetRef) -> Option<Timestamp> {
        let mut own = self.log.iter().filter(|entry| entry.signer() == self.host);
        own.find_map(|entry| match &entry.statement {
            Statement::Fleet(it) if it.name == fleet.name && it.epoch == Some(fleet.epoch) => {
                Some(Timestamp(it.serial))
            }
            _ => None,
        })
    }

    /// What has happened since the log was `before` entries long, each with the host whose word came first.
    pub fn events_since(&self, before: usize) -> impl Iterator<Item = (HostId, Event)> {
        self.log.iter().enumerate().skip(before).filter_map(|(position, entry)| {
            let event = match &entry.statement {
                Statement::Grant(Grant { device, person: Person::Guest(id), .. }) => Event::PairedGuest(*device, *id),
                Statement::Share(it) => {
                    Event::Shared(AppId { host: it.host, name: it.app.clone() }, it.person, it.access)
                }
                Statement::Grant(grant) => Event::Paired(grant.device, grant.fleets.iter().map(FleetRef::id).collect()),
                Statement::Renewal { grant, .. } => match &self.log[*self.index.positions.get(grant)?].statement {
                    Statement::Grant(grant) => Event::Renewed(grant.device),
                    _ => return None,
                },
                Statement::Rights(change) => {
                    let rights: Vec<_> =
                        Right::ALL.into_iter().filter(|right| right.is_among(&change.rights)).collect();
                    match change.given {
                        _ if rights.is_empty() => return None,
                        true => Event::RightsGiven(change.device, change.fleet.id(), rights),
                        false => Event::RightsTaken(change.device, change.fleet.id(), rights),
                    }
                }
                Statement::Passkey(it) => Event::Passkey(it.device, it.requirement),
                Statement::Link { card, .. } if card.id != self.host => Event::Linked(card.id),
                Statement::Join { desk, .. } if entry.signer() == self.host => Event::Linked(desk.id),
                Statement::Unlink { host, .. } => Event::Unlinked(*host),
                Statement::Removal(Removal::Revocation { device }) if !self.index.grants.contains_key(device) => {
                    return None;
                }
                Statement::Removal(removal) if self.index.removals.get(removal)?.values().min() == Some(&position) => {
                    Event::Removed(removal.clone())
                }
                _ => return None,
            };
            Some((entry.signer(), event))
        })
    }
}
