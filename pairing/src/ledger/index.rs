//! The log, sorted by subject. It applies no rules.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::OnceLock;

use super::entry::{Listing, Passkey, RightsChange};
use super::{AppId, Entry, EntryId, Epoch, FleetId, Grant, Person, PersonId, Removal, RemovalId, Statement};
use crate::keys::{HostId, NoiseKey};
use crate::label;
use crate::time::Timestamp;

/// Each `usize` is a position in the log.
#[derive(Debug, Default)]
pub(super) struct Index {
    pub(super) positions: HashMap<EntryId, usize>,
    pub(super) by_signer: BTreeMap<HostId, BTreeSet<EntryId>>,
    pub(super) grants: BTreeMap<NoiseKey, Vec<usize>>,
    pub(super) renewals: HashMap<EntryId, Vec<usize>>,
    pub(super) names: HashMap<NoiseKey, Vec<usize>>,
    pub(super) caps: HashMap<(HostId, EntryId), Timestamp>,
    pub(super) expired: HashSet<(HostId, EntryId)>,
    pub(super) fleets: Listings,
    pub(super) apps: Listings,
    /// Each guest's grants.
    pub(super) people: BTreeMap<PersonId, Vec<usize>>,
    pub(super) shares: BTreeMap<(PersonId, AppId), Vec<usize>>,
    /// Each signer's newest passkey entry for each device. `None` stands for all devices.
    pub(super) passkeys: HashMap<(HostId, Option<NoiseKey>), (EntryId, Passkey)>,
    pub(super) right_changes: HashMap<(NoiseKey, FleetId), RightChanges>,
    /// The `after` with which each host has confirmed a change of rights.
    pub(super) confirmed_changes: HashMap<(HostId, EntryId), u64>,
    /// Other hosts' changes of rights in this host's fleets, which it has yet to confirm.
    pub(super) changes_to_confirm: BTreeSet<usize>,
    pub(super) ever_offered: HashSet<FleetId>,
    pub(super) roster: Vec<usize>,
    /// With each host that has signed it.
    pub(super) removals: BTreeMap<Removal, BTreeMap<HostId, usize>>,
    /// The owner's devices that a sign-out would revoke: those granted a fleet of this host, and all of them.
    pub(super) unrevoked_here: BTreeSet<NoiseKey>,
    pub(super) unrevoked: BTreeSet<NoiseKey>,
    rotations: HashMap<Scope, Rotations>,
    /// The rotations of all that a host has. Sign-outs are left out, since they are for the owner's devices.
    full_rotations: HashMap<HostId, Rotations>,
    quotas: HashMap<(HostId, Kind), Quota>,
}

/// What one signer has used for one kind of entry.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Quota {
    pub(super) entries: usize,
    pub(super) bytes: usize,
}

/// The changes of one device's rights in one fleet.
#[derive(Debug, Default)]
pub(super) struct RightChanges {
    pub(super) positions: Vec<usize>,
    /// The highest serial of those that the fleet's own host signed.
    pub(super) hosts_serial: u64,
}

/// The newest listing of each fleet, or of each app.
pub(super) type Listings = BTreeMap<FleetId, (EntryId, Listing)>;

type Kind = (Discriminant<Statement>, Option<Discriminant<Removal>>);
/// A host, one or all of its fleets, and one or all devices.
type Scope = (HostId, Option<String>, Option<NoiseKey>);

#[derive(Debug, Default)]
struct Rotations {
    ids: BTreeSet<RemovalId>,
    digest: OnceLock<[u8; 32]>,
}

impl Index {
    pub(super) fn of(host: &HostId, log: &[Entry]) -> Self {
        let mut index = Self::default();
        for (position, entry) in log.iter().enumerate() {
            index.add(host, position, entry);
        }
        index
    }

    pub(super) fn add(&mut self, host: &HostId, position: usize, entry: &Entry) {
        let signer = entry.signer();
        if !self.by_signer.entry(signer).or_default().insert(entry.id) {
            return;
        }
        self.positions.insert(entry.id, position);
        let used = self.quotas.entry((signer, kind(&entry.statement))).or_default();
        used.entries += 1;
        used.bytes += entry.signed.body.len();
        match &entry.statement {
            Statement::Grant(grant) => self.add_grant(host, position, grant),
            Statement::Renewal { grant, .. } => self.renewals.entry(*grant).or_default().push(position),
            Statement::Name { device, .. } => self.names.entry(*device).or_default().push(position),
            Statement::Expiry { grant } => _ = self.expired.insert((signer, *grant)),
            Statement::Cap { grant, expires_at } => {
                let cap = self.caps.entry((signer, *grant)).or_insert(*expires_at);
                *cap = (*cap).min(*expires_at);
            }
            Statement::Rights(change) => self.add_right_change(host, position, entry, change),
            Statement::RightsStored { change, after } => {
                let held = self.confirmed_changes.entry((signer, *change)).or_default();
                *held = (*held).max(*after);
                if let Some(confirmed) = self.positions.get(change).filter(|_| signer == *host) {
                    self.changes_to_confirm.remove(confirmed);
                }
            }
            Statement::Fleet(listing) => {
                if listing.offer.is_some() {
                    self.ever_offered.insert(FleetId { host: signer, name: listing.name.clone() });
                }
                add_listing(&mut self.fleets, entry, listing);
            }
            Statement::App(listing) => add_listing(&mut self.apps, entry, listing),
            Statement::Share(share) => {
                let app = AppId { host: share.host, name: share.app.clone() };
                self.shares.entry((share.person, app)).or_default().push(position);
            }
            Statement::Passkey(new) => {
                let held = self.passkeys.get(&(signer, new.device));
                if held.is_none_or(|(id, held)| (held.serial, *id) < (new.serial, entry.id)) {
                    self.passkeys.insert((signer, new.device), (entry.id, new.clone()));
                }
            }
            Statement::Removal(removal) => self.add_removal(position, signer, removal),
            Statement::Card { .. }
            | Statement::Link { .. }
            | Statement::Join { .. }
            | Statement::Unlink { .. }
            | Statement::Recovery { .. } => self.roster.push(position),
        }
    }

    pub(super) fn used(&self, signer: HostId, statement: &Statement) -> Quota {
        self.quotas.get(&(signer, kind(statement))).copied().unwrap_or_default()
    }

    /// The epoch that a grant to `device` must name: `root`, hashed with every rotation that covers the two.
    ///
    /// The desk can work it out while the fleet's host is offline, and no later rotation brings an old one back.
    pub(super) fn epoch(&self, root: Epoch, fleet: &FleetId, device: &NoiseKey) -> Epoch {
        let (name, device) = (Some(&fleet.name), Some(*device));
        let digests = [(None, None), (name, None), (None, device), (name, device)].map(|(name, device)| {
            self.rotations.get(&(fleet.host, name.cloned(), device)).map_or(&[][..], Rotations::digest)
        });
        if digests.iter().all(|digest| digest.is_empty()) {
            return root;
        }
        let digest = label::digest(label::EPOCH, &[&[root.0.as_slice()], digests.as_slice()].concat());
        Epoch(std::array::from_fn(|index| digest[index]))
    }

    /// The epoch that `signer`'s grants to guests must name.
    pub(super) fn guest_epoch(&self, signer: &HostId) -> Epoch {
        let rotations = self.full_rotations.get(signer).map_or(&[][..], Rotations::digest);
        let digest = label::digest(label::GUEST_EPOCH, &[rotations]);
        Epoch(std::array::from_fn(|index| digest[index]))
    }

    fn add_grant(&mut self, host: &HostId, position: usize, grant: &Grant) {
        self.grants.entry(grant.device).or_default().push(position);
        if let (Person::Guest(person), Some(_)) = (grant.person, &grant.guest) {
            self.people.entry(person).or_default().push(position);
        }
        if grant.person == Person::Owner && !self.removals.contains_key(&Removal::Revocation { device: grant.device }) {
            self.unrevoked.insert(grant.device);
            if grant.names(host) {
                self.unrevoked_here.insert(grant.device);
            }
        }
    }

    fn add_right_change(&mut self, host: &HostId, position: usize, entry: &Entry, change: &RightsChange) {
        let changes = self.right_changes.entry((change.device, change.fleet.id())).or_default();
        changes.positions.push(position);
        if entry.signer() == change.fleet.host {
            changes.hosts_serial = changes.hosts_serial.max(change.serial);
        } else if change.fleet.host == *host && !self.confirmed_changes.contains_key(&(*host, entry.id)) {
            self.changes_to_confirm.insert(position);
        }
    }

    fn add_removal(&mut self, position: usize, signer: HostId, removal: &Removal) {
        self.removals.entry(removal.clone()).or_default().entry(signer).or_insert(position);
        if let Removal::Rotation { id, host, fleet: None, device: None } = removal {
            self.full_rotations.entry(*host).or_default().insert(*id);
        }
        let (id, scope) = match removal {
            Removal::Rotation { id, host, fleet, device } => (id, (*host, fleet.clone(), *device)),
            Removal::SignOut { id, host } => (id, (*host, None, None)),
            Removal::Revocation { device } => {
                self.unrevoked.remove(device);
                self.unrevoked_here.remove(device);
                return;
            }
            Removal::Disown { .. } | Removal::Dismissal { .. } => return,
        };
        self.rotations.entry(scope).or_default().insert(*id);
    }
}

impl Rotations {
    fn insert(&mut self, id: RemovalId) {
        if self.ids.insert(id) {
            self.digest = OnceLock::new();
        }
    }

    fn digest(&self) -> &[u8] {
        let ids = || self.ids.iter().flat_map(|id| id.0).collect::<Vec<_>>();
        self.digest.get_or_init(|| label::digest(label::ROTATIONS, &[&ids()]))
    }
}

fn add_listing(listings: &mut Listings, entry: &Entry, listing: &Listing) {
    let id = FleetId { host: entry.signer(), name: listing.name.clone() };
    if listings.get(&id).is_none_or(|(held_id, held)| (held.serial, *held_id) < (listing.serial, entry.id)) {
        listings.insert(id, (entry.id, listing.clone()));
    }
}

fn kind(statement: &Statement) -> Kind {
    let removal_kind = if let Statement::Removal(removal) = statement { Some(discriminant(removal)) } else { None };
    (discriminant(statement), removal_kind)
}
