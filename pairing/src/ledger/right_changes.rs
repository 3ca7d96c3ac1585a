//! Giving a device rights in a fleet that it holds, and taking them away.
//!
//! A change overrides what the device's grants say of the rights that it names. The fleet's own host has the last word:
//! the desk cannot give back what that host took, and that host can replace whatever the desk has said.

use super::draft::next_serial;
use super::entry::RightsChange;
use super::{Entry, FleetId, FleetRef, Ledger, Statement};
use crate::keys::NoiseKey;
use crate::right::Right;
use crate::time::Timestamp;

/// What a device may do in one fleet, as far as this host knows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeviceRights {
    /// Its rights, or those that it will have once it is confirmed after a restore.
    pub rights: Vec<Right>,
    /// Whether they include a change that the fleet's host has not confirmed.
    pub is_pending: bool,
}

/// The entries that set a device's rights in one fleet.
#[derive(Debug)]
pub struct RightsDraft {
    /// The one that takes rights away. It is an entry of its own, since it applies even if it cannot be stored.
    pub taking: Option<Entry>,
    /// The one that gives rights.
    pub giving: Option<Entry>,
}

/// Why this host cannot change rights in a fleet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RightsRefusal {
    /// This host may not grant the fleet.
    NotOffered,
    /// The fleet's host has not said that it checks rights. It would ignore the change, and let the device answer.
    NotChecked,
}

impl Ledger {
    /// The device's rights in a fleet of this host or of a linked one.
    pub fn rights_in(&self, device: &NoiseKey, fleet: &FleetId, now: Timestamp) -> DeviceRights {
        let periods = || self.periods(device).filter(|(held, period)| *held == fleet && period.is_active(now));
        let has = |right: &Right| {
            let changed = self.changed_right(device, fleet, *right);
            periods().any(|(_, period)| changed.unwrap_or(self.is_granted_in(period, *right)))
        };
        let is_unconfirmed = |entry: &Entry| self.confirmed_after(entry, fleet).is_none();
        DeviceRights {
            rights: Right::ALL.into_iter().filter(has).collect(),
            is_pending: fleet.host != self.host && self.desks_changes(device, fleet).any(|(it, _)| is_unconfirmed(it)),
        }
    }

    /// Leaves the device with exactly `wanted` of the rights in `among`, as far as this host may. Other rights stay as they
    /// are.
    pub fn draft_rights(
        &self,
        device: NoiseKey,
        fleet: &FleetId,
        wanted: &[Right],
        among: &[Right],
        now: Timestamp,
    ) -> Result<RightsDraft, RightsRefusal> {
        if self.root_epoch(&self.host, fleet).is_none() {
            return Err(RightsRefusal::NotOffered);
        }
        if self.ignores_rights(fleet) {
            return Err(RightsRefusal::NotChecked);
        }
        let held = self.rights_in(&device, fleet, now).rights;
        let (mut taken, mut given) = (Vec::new(), Vec::new());
        for &right in among {
            if !wanted.contains(&right) {
                // Also one that it lacks, since a grant or a change that gives it may be on its way.
                taken.extend((!self.has_stored_taking(&device, fleet, right)).then_some(right));
            } else if !held.contains(&right) && !self.is_withheld(&device, fleet, right) {
                given.push(right);
            }
        }
        Ok(RightsDraft {
            taking: self.draft_change(device, fleet, &taken, false, now),
            giving: self.draft_change(device, fleet, &given, true, now),
        })
    }

    /// What goes with a new grant, so that pairing anew gives back the rights that were taken, as far as this host may.
    /// It does not bring `start` back to a device that had lost the fleet.
    pub fn draft_rights_for_pairing(&self, device: NoiseKey, fleets: &[FleetId], now: Timestamp) -> Vec<Entry> {
        let give_back = |fleet: &FleetId| {
            let is_taken = |right: &Right| self.changed_right(&device, fleet, *right) == Some(false);
            let taken = Right::PAIRED.into_iter().filter(is_taken);
            let given: Vec<_> = taken.filter(|right| !self.is_withheld(&device, fleet, *right)).collect();
            self.draft_change(device, fleet, &given, true, now)
        };
        let take_start = |fleet: &FleetId| {
            let was_given = self.changed_right(&device, fleet, Right::Start) == Some(true);
            let is_held = self.rights_in(&device, fleet, now).rights.contains(&Right::Start);
            self.draft_change(device, fleet, &[Right::Start], false, now).filter(|_| was_given && !is_held)
        };
        let checked = fleets.iter().filter(|fleet| !self.ignores_rights(fleet));
        checked.flat_map(|fleet| [take_start(fleet), give_back(fleet)]).flatten().collect()
    }

    /// Whether the device has the right in a fleet that it holds, or `None` if its grants decide that.
    pub(super) fn changed_right(&self, device: &NoiseKey, fleet: &FleetId, right: Right) -> Option<bool> {
        if self.ignores_rights(fleet) {
            return Some(right == Right::Answer);
        }
        let by_host = self.hosts_latest(device, fleet, right).map(|(_, change)| change.given);
        if by_host == Some(false) {
            return Some(false);
        }
        // What the desk gave ends with its offer. What it took stays away, so that ending an offer widens nothing.
        let is_valid =
            |entry: &Entry, change: &RightsChange| self.root_epoch(&entry.signer(), fleet) == Some(change.fleet.epoch);
        let mut last_given = None;
        let mut last_taken = None;
        for (entry, change) in self.desks_standing_changes(device, fleet, right) {
            if !change.given {
                last_taken = last_taken.max(Some(change.serial));
            } else if is_valid(entry, change) {
                last_given = last_given.max(Some(change.serial));
            }
        }
        match (last_given, last_taken) {
            (None, None) => by_host,
            // Among equal serials taking wins, so that the largest serial cannot make a right last for ever.
            _ => Some(last_given > last_taken),
        }
    }

    /// Signs for the desk's changes in this host's fleets, so that every host can see that they are stored here.
    pub(super) fn confirm_right_changes(&mut self) {
        for position in std::mem::take(&mut self.index.changes_to_confirm) {
            let entry = &self.log[position];
            let Statement::Rights(change) = &entry.statement else { continue };
            let after = self.hosts_serial(&change.device, &change.fleet.id());
            self.append(self.sign(Statement::RightsStored { change: entry.id, after }));
        }
    }

    fn draft_change(
        &self,
        device: NoiseKey,
        fleet: &FleetId,
        rights: &[Right],
        given: bool,
        now: Timestamp,
    ) -> Option<Entry> {
        let epoch = self.root_epoch(&self.host, fleet).filter(|_| !rights.is_empty())?;
        let serial = if fleet.host == self.host {
            next_serial([self.hosts_serial(&device, fleet)], now)
        } else {
            let standing = rights.iter().flat_map(|right| self.desks_standing_changes(&device, fleet, *right));
            next_serial(standing.map(|(_, change)| change.serial), now)
        };
        let fleet = FleetRef { host: fleet.host, name: fleet.name.clone(), epoch };
        Some(self.sign(Statement::Rights(RightsChange { device, fleet, rights: Right::names(rights), given, serial })))
    }

    /// Whether the fleet is another host's, which offers it without checking rights.
    fn ignores_rights(&self, fleet: &FleetId) -> bool {
        let offer = self.index.fleets.get(fleet).and_then(|(_, listing)| listing.offer);
        fleet.host != self.host && offer.is_some_and(|offer| !offer.checks_rights)
    }

    /// Whether the fleet is another host's, which has taken the right away.
    fn is_withheld(&self, device: &NoiseKey, fleet: &FleetId, right: Right) -> bool {
        fleet.host != self.host && self.hosts_latest(device, fleet, right).is_some_and(|(_, change)| !change.given)
    }

    /// Whether this host's latest word on the right takes it away, and is on the disk.
    fn has_stored_taking(&self, device: &NoiseKey, fleet: &FleetId, right: Right) -> bool {
        let latest = if fleet.host == self.host {
            self.hosts_latest(device, fleet, right)
        } else {
            latest(self.desks_standing_changes(device, fleet, right))
        };
        latest.is_some_and(|(entry, change)| !change.given && self.is_stored(&entry.id))
    }

    /// The latest change of the right that the fleet's own host signed. A fleet that is made anew inherits none.
    fn hosts_latest(&self, device: &NoiseKey, fleet: &FleetId, right: Right) -> Option<Change<'_>> {
        let epoch = self.root_epoch(&fleet.host, fleet)?;
        let own = self.changes(device, fleet).filter(|(entry, _)| entry.signer() == fleet.host);
        latest(own.filter(|(_, change)| change.fleet.epoch == epoch && right.is_among(&change.rights)))
    }

    /// The desk's changes of the right, less those that the fleet's host had stored before it made its own latest.
    fn desks_standing_changes(
        &self,
        device: &NoiseKey,
        fleet: &FleetId,
        right: Right,
    ) -> impl Iterator<Item = Change<'_>> {
        let hosts_latest = self.hosts_latest(device, fleet, right).map(|(_, change)| change.serial);
        let is_replaced =
            move |entry: &Entry| self.confirmed_after(entry, fleet).is_some_and(|after| Some(after) < hosts_latest);
        self.desks_changes(device, fleet)
            .filter(move |(entry, change)| right.is_among(&change.rights) && !is_replaced(entry))
    }

    /// The changes by this desk and by former ones. The fleet's host refuses them if it never offered the fleet.
    fn desks_changes(&self, device: &NoiseKey, fleet: &FleetId) -> impl Iterator<Item = Change<'_>> {
        self.changes(device, fleet)
            .filter(|(entry, _)| entry.signer() != fleet.host && self.index.ever_offered.contains(fleet))
    }

    fn changes(&self, device: &NoiseKey, fleet: &FleetId) -> impl Iterator<Item = Change<'_>> {
        let changes = self.index.right_changes.get(&(*device, fleet.clone()));
        let entries = changes.into_iter().flat_map(|changes| &changes.positions).map(|position| &self.log[*position]);
        entries.filter_map(|entry| match &entry.statement {
            Statement::Rights(change) => Some((entry, change)),
            _ => None,
        })
    }

    fn hosts_serial(&self, device: &NoiseKey, fleet: &FleetId) -> u64 {
        self.index.right_changes.get(&(*device, fleet.clone())).map_or(0, |changes| changes.hosts_serial)
    }

    /// The `after` with which the fleet's host has confirmed the entry, if it has.
    fn confirmed_after(&self, entry: &Entry, fleet: &FleetId) -> Option<u64> {
        self.index.confirmed_changes.get(&(fleet.host, entry.id)).copied()
    }
}

type Change<'a> = (&'a Entry, &'a RightsChange);

/// Among equal serials, one that takes away is the later.
fn latest<'a>(changes: impl Iterator<Item = Change<'a>>) -> Option<Change<'a>> {
    changes.max_by_key(|(_, change)| (change.serial, !change.given))
}
