//! The signed, grow-only record of links, grants and revocations, and the rights that follow from it.
//!
//! Rights depend only on which entries are held, never on the order in which they came. Every entry enters
//! through [`Ledger::merge`], whether this host signed it or another did.

mod apps;
mod draft;
mod entry;
mod events;
mod guests;
mod index;
mod letters;
mod names;
mod passkeys;
mod progress;
mod right_changes;
mod rights;
mod roster;
mod suspension;
mod sync;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use apps::MayOpen;
pub use entry::{
    AppId, Entry, EntryId, Epoch, FleetId, FleetRef, Grant, GuestTerms, LinkId, Person, PersonId, Removal, RemovalId,
};
pub use events::Event;
pub use guests::{Admission, GUEST_RENEWAL, Guest};
pub use progress::{FleetReport, Progress};
pub use right_changes::{DeviceRights, RightsDraft, RightsRefusal};
pub use rights::{Device, DeviceStatus, MayAnswer};
pub use roster::{LinkStatus, Member};
pub use suspension::Suspension;
pub use sync::{Difference, MAX_SYNC_MESSAGE, Push, Range, SyncMessage};

pub(crate) use entry::Statement;

use crate::Violation;
use crate::keys::{HostId, HostKeys, NoiseKey};
use crate::time::Timestamp;
use index::Index;
use names::Names;
use rights::Rights;
use roster::Roster;

/// How long a grant lasts.
pub const GRANT_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// How long before a grant ends the phone and the desk begin to warn.
pub const EXPIRY_WARNING: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// The most fleets that one code, and so one grant, covers.
pub const MAX_GRANT_FLEETS: usize = 8;
/// Linked hosts, the desk included. Each writes to all the others.
pub const MAX_HOSTS: usize = 16;
/// Entries of one kind from one signer. Kinds are counted apart, so that grants cannot crowd out a
/// revocation.
pub const MAX_ENTRIES_PER_KIND: usize = 20_000;
/// A lower limit for the kinds that say who is linked, since the roster is rebuilt after each.
pub const MAX_ROSTER_ENTRIES_PER_KIND: usize = 1000;
/// The bytes of one signer's entries of one kind: room for 7,000 grants of eight fleets.
pub const MAX_BYTES_PER_KIND: usize = 8 * 1024 * 1024;
/// How many removals of one kind a host may forward for other hosts. The rest of its quota is kept for its own
/// removals, so that a flood from one host cannot get another's revocations refused.
pub const MAX_FORWARDED_PER_KIND: usize = 16_000;

/// One host's copy of the ledger.
#[derive(Debug)]
pub struct Ledger {
    keys: Arc<HostKeys>,
    host: HostId,
    /// In the order of arrival, so that each entry comes after all that its signer knew.
    log: Vec<Entry>,
    /// How much of the log is on the disk.
    stored: usize,
    /// How much of the log each linked host is known to have been given.
    receipts: BTreeMap<HostId, usize>,
    suspension: Suspension,
    index: Index,
    /// Caches, rebuilt on first use after a change, so that lookups do not slow down as the log grows.
    roster: OnceLock<Roster>,
    rights: OnceLock<Rights>,
    names: OnceLock<Names>,
}

/// Why an entry was not taken. The ledger is unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    /// Forged, malformed or oversized.
    #[error(transparent)]
    Invalid(#[from] Violation),
    /// Signed by a host that is not linked with this one, or whose link is suspended.
    #[error("it is signed by a host that is not linked")]
    UnknownSigner,
    /// Its signer has no right to make this statement.
    #[error("it goes beyond its signer's rights")]
    Overreach,
    /// The signer has used up its quota.
    #[error("its signer's share of the ledger is full")]
    Full,
}

/// What came of a merge.
#[derive(Debug)]
#[must_use]
pub struct Merged<E> {
    /// The entries that were not taken, by signer.
    pub refused: Vec<(HostId, EntryError)>,
    /// Whether all the others are on the disk.
    pub stored: Result<(), E>,
}

impl Ledger {
    /// The empty ledger of the host with these keys.
    pub fn new(keys: Arc<HostKeys>) -> Self {
        Self::load(keys, Vec::new(), BTreeMap::new(), Suspension::default())
    }

    /// The ledger as it was stored. Entries stay even if their signer has since been unlinked.
    pub fn load(
        keys: Arc<HostKeys>,
        log: Vec<Entry>,
        receipts: BTreeMap<HostId, usize>,
        suspension: Suspension,
    ) -> Self {
        let host = keys.id();
        Self {
            keys,
            host,
            stored: log.len(),
            index: Index::of(&host, &log),
            log,
            receipts,
            suspension,
            roster: OnceLock::new(),
            rights: OnceLock::new(),
            names: OnceLock::new(),
        }
    }

    /// The host whose copy this is.
    pub fn host(&self) -> HostId {
        self.host
    }

    /// Every entry, in the order of arrival.
    pub fn log(&self) -> &[Entry] {
        &self.log
    }

    /// Whether an entry that takes rights away is in force but not on the disk.
    pub fn has_unstored(&self) -> bool {
        self.stored < self.log.len()
    }

    /// Whether this key has been revoked.
    pub fn is_revoked(&self, device: &NoiseKey) -> bool {
        self.index.removals.contains_key(&Removal::Revocation { device: *device })
    }

    /// Takes entries, in order, and signs what follows from them. One that is already held changes nothing.
    ///
    /// `store` must flush the new end of the log, which starts at the given position. If it fails, the entries
    /// that take rights away stay in force and are offered to the next `store`. All other new entries are dropped.
    pub fn merge<E>(
        &mut self,
        entries: impl IntoIterator<Item = Entry>,
        now: Timestamp,
        store: impl FnOnce(usize, &[Entry]) -> Result<(), E>,
    ) -> Merged<E> {
        let mut refused = Vec::new();
        for entry in entries {
            if self.index.positions.contains_key(&entry.id) {
                continue;
            }
            match self.check(&entry) {
                Ok(()) => self.take(entry, now),
                Err(error) => refused.push((entry.signer(), error)),
            }
        }
        // These signatures confirm that entries are stored, so none may outlive a failed write.
        let unconfirmed = self.log.len();
        self.forward_removals();
        self.confirm_right_changes();
        let stored = if self.stored < self.log.len() { store(self.stored, &self.log[self.stored..]) } else { Ok(()) };
        if stored.is_ok() {
            self.stored = self.log.len();
        } else {
            self.log.truncate(unconfirmed);
            self.log.extract_if(self.stored.., |entry| !entry.statement.only_removes_rights()).for_each(drop);
            self.index = Index::of(&self.host, &self.log);
            self.roster.take();
            self.rights.take();
            self.names.take();
        }
        Merged { refused, stored }
    }

    fn check(&self, entry: &Entry) -> Result<(), EntryError> {
        if !self.trusts(&entry.signer()) {
            return Err(EntryError::UnknownSigner);
        }
        if !entry.statement.is_within_bounds() || !self.is_within_rights(entry, &self.host) {
            return Err(EntryError::Overreach);
        }
        let used = self.index.used(entry.signer(), &entry.statement);
        let max_entries =
            if entry.statement.affects_roster() { MAX_ROSTER_ENTRIES_PER_KIND } else { MAX_ENTRIES_PER_KIND };
        let is_full = used.entries >= max_entries || used.bytes + entry.signed.body.len() > MAX_BYTES_PER_KIND;
        // Nothing may keep a host from shutting a device out of itself.
        let is_exempt = entry.signer() == self.host && entry.statement.only_removes_rights();
        if is_full && !is_exempt { Err(EntryError::Full) } else { Ok(()) }
    }

    /// Whether `reader` should take the entry from its signer.
    fn is_within_rights(&self, entry: &Entry, reader: &HostId) -> bool {
        let signer = entry.signer();
        let desk = self.desk();
        let may_name = |fleet: &FleetRef| {
            // The desk may have signed the grant before it learnt that the offer was withdrawn. Such a grant is
            // accepted, but gives no rights.
            let is_offered = fleet.host != self.host || self.index.ever_offered.contains(&fleet.id());
            fleet.host == signer || (signer == desk && is_offered)
        };
        match &entry.statement {
            _ if signer == *reader => true,
            Statement::Grant(grant) => grant.fleets.iter().all(may_name),
            Statement::Rights(change) => may_name(&change.fleet),
            Statement::Link { .. } | Statement::Recovery { .. } => signer == desk,
            Statement::Share(share) => signer == share.host || signer == desk,
            _ => true,
        }
    }

    fn take(&mut self, entry: Entry, now: Timestamp) {
        let consequences = self.consequences(&entry, now);
        self.append(entry);
        for statement in consequences {
            self.append(self.sign(statement));
        }
    }

    /// What this host must sign when it first receives an entry.
    fn consequences(&self, entry: &Entry, now: Timestamp) -> Vec<Statement> {
        let longest = now + GRANT_LIFETIME;
        let cap =
            |expires_at| (expires_at > longest).then_some(Statement::Cap { grant: entry.id, expires_at: longest });
        match &entry.statement {
            // It was paired on a host that had not heard of the removal.
            Statement::Grant(Grant { device, person: Person::Guest(person), .. }) if self.is_dismissed(person) => {
                self.revocations([*device].into_iter().filter(|device| !self.is_owners(device)))
            }
            Statement::Grant(grant) if grant.names(&self.host) || grant.guest.is_some() => {
                cap(grant.expires_at).into_iter().collect()
            }
            Statement::Removal(Removal::Dismissal { person }) => self.revocations(self.devices_of(person).into_iter()),
            Statement::Renewal { expires_at, .. } => cap(*expires_at).into_iter().collect(),
            // A sign-out arrives before any grant that was made after it, so it covers every device known so far.
            Statement::Removal(removal @ Removal::SignOut { host, .. })
                if *host == self.host && !self.index.removals.contains_key(removal) =>
            {
                let Index { unrevoked, unrevoked_here, .. } = &self.index;
                let revocation = |device: &NoiseKey| Removal::Revocation { device: *device };
                let room = unrevoked.first().map_or(0, |first| self.room_to_forward(&revocation(first)));
                let elsewhere = unrevoked.iter().filter(|device| !unrevoked_here.contains(device)).take(room);
                unrevoked_here.iter().chain(elsewhere).map(revocation).map(Statement::Removal).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Revokes the keys of a removed guest, which is what makes those phones wipe themselves.
    fn revocations(&self, devices: impl Iterator<Item = NoiseKey>) -> Vec<Statement> {
        let mut room = self.room_to_forward(&Removal::Revocation { device: NoiseKey([0; 32]) });
        let mut statements = Vec::new();
        for device in devices.filter(|device| !self.is_revoked(device)) {
            let removal = Removal::Revocation { device };
            if !self.concerns_own_grants(&removal) {
                if room == 0 {
                    continue;
                }
                room -= 1;
            }
            statements.push(Statement::Removal(removal));
        }
        statements
    }

    /// Countersigns other hosts' removals. They then stay in force if their author is unlinked, and every host can
    /// see that they are stored here.
    fn forward_removals(&mut self) {
        let unsigned = self.index.removals.iter().filter(|(_, signers)| !signers.contains_key(&self.host));
        for removal in unsigned.map(|(removal, _)| removal.clone()).collect::<Vec<_>>() {
            if self.may_forward(&removal) {
                self.append(self.sign(Statement::Removal(removal)));
            }
        }
    }

    fn may_forward(&self, removal: &Removal) -> bool {
        self.room_to_forward(removal) > 0 || self.concerns_own_grants(removal)
    }

    fn room_to_forward(&self, removal: &Removal) -> usize {
        MAX_FORWARDED_PER_KIND.saturating_sub(self.index.used(self.host, &Statement::Removal(removal.clone())).entries)
    }

    fn concerns_own_grants(&self, removal: &Removal) -> bool {
        matches!(removal, Removal::Revocation { device } if self.was_granted_at(device, &self.host))
    }

    fn append(&mut self, entry: Entry) {
        if entry.statement.affects_roster() {
            self.roster.take();
        }
        self.rights.take();
        self.names.take();
        self.index.add(&self.host, self.log.len(), &entry);
        self.log.push(entry);
    }

    fn sign(&self, statement: Statement) -> Entry {
        Entry::sign(&self.keys, statement)
    }

    fn roster(&self) -> &Roster {
        self.roster.get_or_init(|| Roster::of(self))
    }

    fn rights(&self) -> &Rights {
        self.rights.get_or_init(|| Rights::of(self))
    }
}
