//! The signed, grow-only record of grants and revocations, and the rights that follow from it.
//!
//! Rights depend only on which entries are held, never on the order in which they came.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};

use crate::keys::{HostId, HostKeys, NoiseKey};
use crate::message::Refusal;
use crate::pair::Reservation;
use crate::prompt::PromptId;
use crate::time::Timestamp;
use crate::{Signed, Violation, label};

/// How long a grant lasts.
pub const GRANT_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// The most fleets that one code, and so one grant, covers.
pub const MAX_GRANT_FLEETS: usize = 8;
/// Entries of one kind from one signer. Kinds are counted apart, so that grants cannot crowd out a
/// revocation.
pub const MAX_ENTRIES_PER_KIND: usize = 20_000;

public_bytes! {
    /// The hash that names an entry.
    EntryId, 32
}

public_bytes! {
    /// Random bytes that a fleet gets when it is made. Grants name them, so a later fleet of the same name
    /// inherits nothing.
    Epoch, 16
}

public_bytes! {
    /// A guest's random id.
    PersonId, 16
}

impl Epoch {
    /// Makes a new epoch.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        let mut bytes = [0; 16];
        rng.fill_bytes(&mut bytes);
        Self(bytes)
    }
}

/// A fleet as a grant names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FleetRef {
    /// Its host.
    pub host: HostId,
    /// Its name there.
    pub name: String,
    /// Its epoch when the grant was made.
    pub epoch: Epoch,
}

/// Whose device it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Person {
    /// The owner of the hosts.
    Owner,
    /// A guest, who never holds a fleet.
    Guest(PersonId),
}

/// A device's right to fleets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// The device.
    pub device: NoiseKey,
    /// Its name when it paired.
    pub name: String,
    /// Whose it is.
    pub person: Person,
    /// What it may see and answer.
    pub fleets: Vec<FleetRef>,
    /// When it paired.
    pub issued_at: Timestamp,
    /// When the right ends.
    pub expires_at: Timestamp,
}

/// What an entry says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Statement {
    Grant(Grant),
    /// Kills a key for ever.
    Revocation {
        device: NoiseKey,
    },
    /// The signer saw a grant's time pass, so setting its clock back does not revive the grant.
    Expiry {
        grant: EntryId,
    },
}

/// An entry whose signature has been checked.
#[derive(Debug, Clone)]
pub struct Entry {
    id: EntryId,
    signed: Signed,
    statement: Statement,
}

/// Why an entry was not taken. The ledger is unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    /// Forged, malformed or oversized.
    #[error(transparent)]
    Invalid(#[from] Violation),
    /// Signed by a host that this one does not hear.
    #[error("the entry is signed by an unknown host")]
    UnknownSigner,
    /// A grant of too many fleets, of none, or for too long.
    #[error("the grant goes beyond what a code can cover")]
    Overreach,
    /// The signer has used up its share.
    #[error("the ledger is full")]
    Full,
}

impl Entry {
    /// Grants `fleets` to the device for which a code is reserved.
    pub fn grant(keys: &HostKeys, proof: Reservation, person: Person, fleets: Vec<FleetRef>, now: Timestamp) -> Self {
        let (device, name) = (proof.device(), proof.name().to_owned());
        let grant = Grant { device, name, person, fleets, issued_at: now, expires_at: now + GRANT_LIFETIME };
        Self::sign(keys, Statement::Grant(grant))
    }

    /// Revokes a device. Signing is deterministic, so doing it twice gives the same entry.
    pub fn revocation(keys: &HostKeys, device: NoiseKey) -> Self {
        Self::sign(keys, Statement::Revocation { device })
    }

    /// Checks an entry from the store or from elsewhere.
    pub fn open(signed: Signed) -> Result<Self, EntryError> {
        Ok(Self { id: entry_id(&signed), statement: signed.open(label::ENTRY)?, signed })
    }

    /// The entry's name.
    pub fn id(&self) -> EntryId {
        self.id
    }

    /// The entry as it is stored and sent.
    pub fn signed(&self) -> &Signed {
        &self.signed
    }

    pub(crate) fn sign(keys: &HostKeys, statement: Statement) -> Self {
        let signed = Signed::new(keys, label::ENTRY, &statement);
        Self { id: entry_id(&signed), signed, statement }
    }
}

/// One host's view of the ledger.
#[derive(Debug)]
pub struct Ledger {
    host: HostId,
    held: BTreeSet<EntryId>,
    grants: BTreeMap<NoiseKey, BTreeMap<EntryId, Grant>>,
    grant_count: usize,
    revoked: BTreeSet<NoiseKey>,
    expired: BTreeSet<EntryId>,
}

/// Proof that a device may answer one prompt. Only [`Ledger::authorize`] makes one.
#[derive(Debug)]
pub struct MayAnswer {
    device: NoiseKey,
    prompt: PromptId,
}

impl MayAnswer {
    /// The device that was checked.
    pub fn device(&self) -> NoiseKey {
        self.device
    }

    /// The prompt that it was checked for.
    pub fn prompt(&self) -> PromptId {
        self.prompt
    }
}

impl Ledger {
    /// The empty ledger of `host`.
    pub fn new(host: HostId) -> Self {
        Self {
            host,
            held: BTreeSet::new(),
            grants: BTreeMap::new(),
            grant_count: 0,
            revoked: BTreeSet::new(),
            expired: BTreeSet::new(),
        }
    }

    /// Whether [`Self::merge`] would take the entry, for callers that store it first.
    pub fn check(&self, entry: &Entry) -> Result<(), EntryError> {
        if entry.signed.signer != self.host {
            return Err(EntryError::UnknownSigner);
        }
        let of_its_kind = match &entry.statement {
            Statement::Grant(grant) if !grant.is_within_bounds() => return Err(EntryError::Overreach),
            Statement::Grant(_) => self.grant_count,
            Statement::Revocation { .. } => self.revoked.len(),
            Statement::Expiry { .. } => self.expired.len(),
        };
        if of_its_kind >= MAX_ENTRIES_PER_KIND && !self.held.contains(&entry.id) {
            return Err(EntryError::Full);
        }
        Ok(())
    }

    /// Adds an entry. One that is already held changes nothing.
    pub fn merge(&mut self, entry: &Entry) -> Result<(), EntryError> {
        self.check(entry)?;
        if !self.held.insert(entry.id) {
            return Ok(());
        }
        match &entry.statement {
            Statement::Grant(grant) => {
                self.grants.entry(grant.device).or_default().insert(entry.id, grant.clone());
                self.grant_count += 1;
            }
            Statement::Revocation { device } => _ = self.revoked.insert(*device),
            Statement::Expiry { grant } => _ = self.expired.insert(*grant),
        }
        Ok(())
    }

    /// Whether this key is dead.
    pub fn is_revoked(&self, device: &NoiseKey) -> bool {
        self.revoked.contains(device)
    }

    /// Whether the device may open a channel. If so, when its last grant ends.
    pub fn admit(&self, device: &NoiseKey, now: Timestamp) -> Result<Timestamp, Refusal> {
        match self.live_grants(device, now).map(|grant| grant.expires_at).max() {
            Some(expires_at) => Ok(expires_at),
            None if self.is_revoked(device) => Err(Refusal::Revoked),
            None if self.grants.contains_key(device) => Err(Refusal::Expired),
            None => Err(Refusal::Unknown),
        }
    }

    /// Whether the device may see this fleet's prompts.
    pub fn holds(&self, device: &NoiseKey, fleet: &FleetRef, now: Timestamp) -> bool {
        self.live_grants(device, now).any(|grant| grant.person == Person::Owner && grant.fleets.contains(fleet))
    }

    /// Checks that the device may answer a prompt of `fleet`.
    pub fn authorize(&self, device: NoiseKey, prompt: PromptId, fleet: &FleetRef, now: Timestamp) -> Option<MayAnswer> {
        self.holds(&device, fleet, now).then_some(MayAnswer { device, prompt })
    }

    /// Every device that ever had a grant.
    pub fn devices(&self) -> impl Iterator<Item = NoiseKey> {
        self.grants.keys().copied()
    }

    /// All of a device's grants, live or not.
    pub fn grants(&self, device: &NoiseKey) -> impl Iterator<Item = &Grant> {
        self.grants.get(device).into_iter().flat_map(BTreeMap::values)
    }

    /// The grant of a device's last pairing, which gives its name.
    pub fn latest_grant(&self, device: &NoiseKey) -> Option<&Grant> {
        self.grants(device).max_by_key(|grant| grant.issued_at)
    }

    /// Entries that record each grant whose time has passed and is not yet known to have.
    pub fn expiries_due(&self, keys: &HostKeys, now: Timestamp) -> Vec<Entry> {
        (self.grants.values().flatten())
            .filter(|(id, grant)| grant.expires_at <= now && !self.expired.contains(id))
            .map(|(id, _)| Entry::sign(keys, Statement::Expiry { grant: *id }))
            .collect()
    }

    fn live_grants(&self, device: &NoiseKey, now: Timestamp) -> impl Iterator<Item = &Grant> {
        let grants = self.grants.get(device).filter(|_| !self.is_revoked(device));
        (grants.into_iter().flatten())
            .filter(move |(id, grant)| now < grant.expires_at && !self.expired.contains(id))
            .map(|(_, grant)| grant)
    }
}

impl Grant {
    fn is_within_bounds(&self) -> bool {
        let fleets = match self.person {
            Person::Owner => 1..=MAX_GRANT_FLEETS,
            Person::Guest(_) => 0..=0,
        };
        fleets.contains(&self.fleets.len()) && self.expires_at <= self.issued_at + GRANT_LIFETIME
    }
}

/// The signature is left out, so that a second valid signature does not make a second entry.
fn entry_id(signed: &Signed) -> EntryId {
    EntryId(label::digest(label::ENTRY_ID, &[&signed.signer.0, signed.body.as_bytes()]))
}
