//! What an entry can say, and its signed form.

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};

use super::{EntryError, GRANT_LIFETIME, MAX_GRANT_FLEETS, MAX_HOSTS};
use crate::app::Access;
use crate::card::SignedCard;
use crate::keys::{HostId, HostKeys, NoiseKey};
use crate::passkey::{Credential, Requirement};
use crate::right::Right;
use crate::time::Timestamp;
use crate::{Signed, Violation, label, text};

public_bytes! {
    /// The hash that names an entry.
    EntryId, 32
}

macro_rules! random_id {
    ($(#[$doc:meta])* $name:ident) => {
        public_bytes! { $(#[$doc])* $name, 16 }

        impl $name {
            /// Makes a new one.
            pub fn generate(rng: &mut impl CryptoRng) -> Self {
                let mut bytes = [0; 16];
                rng.fill_bytes(&mut bytes);
                Self(bytes)
            }
        }
    };
}

random_id! {
    /// Random bytes that a fleet gets when it is made, and anew when it is offered. Grants name them, so a
    /// later fleet or offer of the same name inherits nothing.
    Epoch
}

random_id! {
    /// A guest's id.
    PersonId
}

random_id! {
    /// One linking of one host to a desk. Linking it again makes a new one.
    LinkId
}

random_id! {
    /// Tells one rotation or sign-out from the next.
    RemovalId
}

/// A fleet, among those of all linked hosts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FleetId {
    /// Its host.
    pub host: HostId,
    /// Its name there.
    pub name: String,
}

/// A mini app, among those of all linked hosts. It is named, and offered, as a fleet is.
pub type AppId = FleetId;

/// A fleet in one of its epochs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FleetRef {
    /// Its host.
    pub host: HostId,
    /// Its name there.
    pub name: String,
    /// The epoch that it was made with or, in a grant, the one that held for that device when it paired.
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

/// A device's right to fleets, or to a guest's apps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// The device.
    pub device: NoiseKey,
    /// Its name when it paired.
    #[serde(flatten, with = "text::signed_name")]
    pub name: String,
    /// Whose it is.
    pub person: Person,
    /// The fleets that it holds.
    pub fleets: Vec<FleetRef>,
    /// What it may do there. A grant without this may only answer. They are kept as names, so that those of a later
    /// version survive when the grant is restated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rights: Option<Vec<String>>,
    /// When it paired.
    pub issued_at: Timestamp,
    /// When the right ends.
    pub expires_at: Timestamp,
    /// What a guest's grant says in place of fleets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<GuestTerms>,
}

/// The part of a grant that only a guest's has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestTerms {
    /// The person's name.
    #[serde(flatten, with = "text::signed_name")]
    pub name: String,
    /// Stands for the rotations of all that the signer has granted, so that the next one ends this grant.
    pub epoch: Epoch,
}

/// Takes rights away for good. Any linked host may make one, and each host that stores it signs it too.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Removal {
    /// Kills a key.
    Revocation { device: NoiseKey },
    /// Changes the epoch of one or all of a host's fleets, for one device or for all. That ends every grant
    /// that was made without knowing of it.
    Rotation { id: RemovalId, host: HostId, fleet: Option<String>, device: Option<NoiseKey> },
    /// Rotates all of a host's fleets, and has that host revoke each device of the owner that it knows.
    SignOut { id: RemovalId, host: HostId },
    /// Ends all that the desk granted, or will grant, through this link.
    Disown { link: LinkId },
    /// Removes a guest, and has each host revoke the devices of theirs that it knows.
    Dismissal { person: PersonId },
}

/// What a joined host lets its desk hand out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Offered {
    pub(crate) link: LinkId,
    pub(crate) epoch: Epoch,
    /// Whether the host checks rights in this fleet. One that does not lets every holder answer, and do nothing more.
    #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
    pub(crate) checks_rights: bool,
}

/// One of the signer's fleets or apps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub(crate) name: String,
    pub(crate) serial: u64,
    /// None once it is removed.
    pub(crate) epoch: Option<Epoch>,
    pub(crate) offer: Option<Offered>,
}

/// Whether one guest may open one app.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) host: HostId,
    pub(crate) app: String,
    /// The app's epoch or, if the desk signs, the epoch of the app's offer.
    pub(crate) epoch: Epoch,
    pub(crate) person: PersonId,
    /// None unshares it.
    pub(crate) access: Option<Access>,
    pub(crate) serial: u64,
}

/// Gives a device some rights in one fleet, or takes them away. It says nothing of any other right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RightsChange {
    pub(crate) device: NoiseKey,
    /// With the fleet's own epoch or, if the desk signs, that of its offer. No rotation changes these, so the desk
    /// cannot shed a change by rotating the fleet and granting it anew.
    pub(crate) fleet: FleetRef,
    pub(crate) rights: Vec<String>,
    pub(crate) given: bool,
    pub(crate) serial: u64,
}

/// What takes a passkey, on the fleets that the signer may grant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Passkey {
    /// None stands for every device, and has no credential.
    pub(crate) device: Option<NoiseKey>,
    pub(crate) credential: Option<Credential>,
    pub(crate) requirement: Requirement,
    pub(crate) serial: u64,
}

/// What an entry says. Of those with a serial, the highest about one subject counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Statement {
    Grant(Grant),
    /// A later end for a grant.
    Renewal {
        grant: EntryId,
        expires_at: Timestamp,
    },
    /// On the signer's fleets this grant or renewal ends sooner than it says, since its clock was ahead.
    Cap {
        grant: EntryId,
        expires_at: Timestamp,
    },
    /// The signer saw the time of a grant or renewal pass, so setting its clock back does not revive that.
    Expiry {
        grant: EntryId,
    },
    Name {
        device: NoiseKey,
        #[serde(flatten, with = "text::signed_name")]
        name: String,
        serial: u64,
    },
    Rights(RightsChange),
    /// The fleet's host has stored the desk's change. `after` is the serial of the host's own latest change for that
    /// device and fleet, which puts the two hosts' changes in order without trusting the desk's serials.
    RightsStored {
        change: EntryId,
        after: u64,
    },
    Fleet(Listing),
    App(Listing),
    Share(Share),
    Passkey(Passkey),
    /// The signer's own.
    Card {
        card: SignedCard,
    },
    /// The desk puts a host on its roster.
    Link {
        link: LinkId,
        card: SignedCard,
        serial: u64,
    },
    /// The signer accepts this desk's entries.
    Join {
        link: LinkId,
        desk: SignedCard,
        serial: u64,
    },
    /// The signer no longer accepts `host`'s entries. If the desk or `host` itself signs it, no host does.
    Unlink {
        link: LinkId,
        host: HostId,
    },
    /// The key of a recovery link, and the hosts that the link can reach.
    Recovery {
        key: NoiseKey,
        hosts: Vec<HostId>,
        serial: u64,
    },
    #[serde(untagged)]
    Removal(Removal),
}

/// An entry whose signature has been checked.
#[derive(Debug, Clone)]
pub struct Entry {
    pub(super) id: EntryId,
    pub(super) signed: Signed,
    pub(super) statement: Statement,
}

impl Entry {
    /// Checks an entry from the store or from elsewhere.
    pub fn open(signed: Signed) -> Result<Self, EntryError> {
        match signed.open(label::ENTRY)? {
            Statement::Card { card } if card.id != signed.signer => Err(Violation::ForeignCard.into()),
            statement => Ok(Self { id: entry_id(&signed), statement, signed }),
        }
    }

    /// The entry's name.
    pub fn id(&self) -> EntryId {
        self.id
    }

    /// The host that signed it.
    pub fn signer(&self) -> HostId {
        self.signed.signer
    }

    /// The entry as it is stored and sent.
    pub fn signed(&self) -> &Signed {
        &self.signed
    }

    /// What it takes away for good, if anything.
    pub fn removal(&self) -> Option<&Removal> {
        if let Statement::Removal(removal) = &self.statement { Some(removal) } else { None }
    }

    /// Signing is deterministic, so saying the same twice gives the same entry.
    pub(crate) fn sign(keys: &HostKeys, statement: Statement) -> Self {
        let signed = Signed::new(keys, label::ENTRY, &statement);
        Self { id: entry_id(&signed), signed, statement }
    }
}

impl Statement {
    pub(super) fn is_within_bounds(&self) -> bool {
        let is_name = |name: &String| text::name(name).as_ref() == Some(name);
        match self {
            Self::Grant(grant) => {
                let count = if grant.person == Person::Owner { 1..=MAX_GRANT_FLEETS } else { 0..=0 };
                count.contains(&grant.fleets.len())
                    && grant.expires_at <= grant.issued_at + GRANT_LIFETIME
                    && grant.fleets.iter().all(|fleet| text::is_fleet_name(&fleet.name))
                    && is_name(&grant.name)
                    && grant.guest.as_ref().is_none_or(|guest| {
                        grant.person != Person::Owner && text::guest_name(&guest.name).as_ref() == Some(&guest.name)
                    })
            }
            Self::Name { name, .. } => is_name(name),
            Self::Rights(change) => text::is_fleet_name(&change.fleet.name),
            Self::Fleet(Listing { name, .. }) | Self::Removal(Removal::Rotation { fleet: Some(name), .. }) => {
                text::is_fleet_name(name)
            }
            Self::App(Listing { name, .. }) | Self::Share(Share { app: name, .. }) => text::is_app_name(name),
            Self::Card { card } | Self::Link { card, .. } | Self::Join { desk: card, .. } => is_name(&card.name),
            Self::Passkey(Passkey { device, credential: Some(it), .. }) => device.is_some() && it.is_well_formed(),
            Self::Recovery { hosts, .. } => hosts.len() <= MAX_HOSTS,
            _ => true,
        }
    }

    pub(super) fn only_removes_rights(&self) -> bool {
        matches!(self, Self::Removal(_) | Self::Unlink { .. } | Self::Expiry { .. } | Self::Cap { .. })
            || matches!(self, Self::Share(Share { access: None, .. }) | Self::App(Listing { epoch: None, .. }))
            || matches!(self, Self::Rights(RightsChange { given: false, .. }))
            || matches!(self, Self::Passkey(passkey) if passkey.requirement != Requirement::Never)
    }

    pub(super) fn affects_roster(&self) -> bool {
        use Statement::{Card, Join, Link, Recovery, Unlink};
        matches!(self, Card { .. } | Link { .. } | Join { .. } | Unlink { .. } | Recovery { .. })
    }
}

impl FleetRef {
    /// The fleet, whatever its epoch.
    pub fn id(&self) -> FleetId {
        FleetId { host: self.host, name: self.name.clone() }
    }
}

impl Grant {
    pub(super) fn gives(&self, right: Right) -> bool {
        self.rights.as_ref().map_or(right == Right::Answer, |names| right.is_among(names))
    }

    pub(super) fn names(&self, host: &HostId) -> bool {
        self.fleets.iter().any(|fleet| fleet.host == *host)
    }
}

/// The signature is left out, so that a second valid signature does not make a second entry.
fn entry_id(signed: &Signed) -> EntryId {
    EntryId(label::digest(label::ENTRY_ID, &[&signed.signer.0, signed.body.as_bytes()]))
}
