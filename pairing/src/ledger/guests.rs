//! Guests: who they are, and which of their devices this host admits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::entry::GuestTerms;
use super::rights::GrantPeriod;
use super::{Entry, GRANT_LIFETIME, Grant, Ledger, Person, PersonId, Removal, Statement};
use crate::keys::{HostId, NoiseKey};
use crate::message::Refusal;
use crate::pair::{Joiner, Reservation};
use crate::time::Timestamp;

/// How often the grant of a guest who keeps connecting is renewed. Each renewal is an entry that is kept for ever.
pub const GUEST_RENEWAL: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Who an admitted device is to this host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admission {
    /// None for a device of the owner's, which holds a fleet here.
    pub guest: Option<Guest>,
    /// When the first of its fleets here ends, or its grant as a guest does.
    pub expires_at: Timestamp,
}

/// A person other than the owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Guest {
    /// Their id.
    pub id: PersonId,
    /// Their name.
    pub name: String,
}

/// A guest's grant that no removal has ended.
#[derive(Debug)]
pub(super) struct GuestGrant {
    pub(super) signer: HostId,
    pub(super) guest: Guest,
    /// Whether it expires by this host's clock, which is so if this host or its desk signed it.
    pub(super) is_judged_here: bool,
    pub(super) periods: Vec<GrantPeriod>,
}

impl Ledger {
    /// Whether the device may open a channel to this host, and as whom.
    pub fn admission(&self, device: &NoiseKey, now: Timestamp) -> Result<Admission, Refusal> {
        let as_owner = match self.admit(device, now) {
            Ok(expires_at) => return Ok(Admission { guest: None, expires_at }),
            Err(refusal) => refusal,
        };
        if let Some((guest_grant, expires_at)) = self.active_guest_grant(device, now) {
            return Ok(Admission { guest: Some(guest_grant.guest.clone()), expires_at });
        }
        let was_paired_here =
            |(position, grant): (usize, &Grant)| grant.guest.is_some() && self.log[position].signer() == self.host;
        Err(if as_owner != Refusal::Unknown {
            as_owner
        } else if self
            .guest_grants_here(device)
            .flat_map(|guest_grant| &guest_grant.periods)
            .any(|period| period.is_active(now))
        {
            Refusal::Suspended
        } else if self.guest_grants_here(device).next().is_some() {
            Refusal::Expired
        } else if self.grants(device).any(was_paired_here) {
            Refusal::SignedOut
        } else {
            Refusal::Unknown
        })
    }

    /// The guests' devices that may open a channel to this host.
    pub fn admitted_guests(&self, now: Timestamp) -> impl Iterator<Item = NoiseKey> {
        let is_guest = move |device: &NoiseKey| self.admission(device, now).is_ok_and(|it| it.guest.is_some());
        self.rights().guest_grants.keys().copied().filter(is_guest)
    }

    /// The guests of this host and of the linked ones who have not been removed.
    pub fn guests(&self) -> impl Iterator<Item = Guest> {
        let is_known = |id: &&PersonId| self.grants_to(id).any(|(signer, _)| self.is_self_or_linked(&signer));
        let ids = self.index.people.keys().filter(is_known).filter(|id| !self.is_dismissed(id));
        ids.filter_map(|id| Some(Guest { id: *id, name: self.guest_name(id)?.into() }))
    }

    /// A guest's name. The one that this host gave wins, and then the desk's, so no other host can change it.
    pub fn guest_name(&self, person: &PersonId) -> Option<&str> {
        let rank = |signer: HostId| (signer != self.host, signer != self.desk());
        let (_, grant) = self.grants_to(person).min_by_key(|(signer, grant)| (rank(*signer), grant.issued_at))?;
        grant.guest.as_ref().map(|guest| guest.name.as_str())
    }

    /// Whether this host has paired a device for the guest.
    pub fn has_paired(&self, person: &PersonId) -> bool {
        self.grants_to(person).any(|(signer, _)| signer == self.host)
    }

    /// Every device that was ever paired for the guest, except any that is also the owner's.
    pub fn devices_of(&self, person: &PersonId) -> BTreeSet<NoiseKey> {
        self.grants_to(person).map(|(_, grant)| grant.device).filter(|device| !self.is_owners(device)).collect()
    }

    /// Makes the device for which a code is reserved a guest's.
    pub fn draft_guest_grant(&self, proof: Reservation, guest: Guest, now: Timestamp) -> Option<Entry> {
        Some(self.sign(Statement::Grant(Grant {
            rights: None,
            device: proof.key(Joiner::Device)?,
            name: self.name_for(&proof)?,
            person: Person::Guest(guest.id),
            fleets: Vec::new(),
            issued_at: now,
            expires_at: now + GRANT_LIFETIME,
            guest: Some(GuestTerms { name: guest.name, epoch: self.index.guest_epoch(&self.host) }),
        })))
    }

    /// Renews the grant that admits a guest's device, if its last renewal was a while ago. An expired one stays so.
    pub fn draft_guest_renewal(&self, device: &NoiseKey, now: Timestamp) -> Option<Entry> {
        let (guest_grant, end) = self.active_guest_grant(device, now)?;
        let grant = self.log[guest_grant.periods.first()?.grant].id;
        let expires_at = now + GRANT_LIFETIME;
        (end + GUEST_RENEWAL <= expires_at).then(|| self.sign(Statement::Renewal { grant, expires_at }))
    }

    /// The guest grant that admits the device, and its end. This host's own grants are preferred, then the newest.
    pub(super) fn active_guest_grant(&self, device: &NoiseKey, now: Timestamp) -> Option<(&GuestGrant, Timestamp)> {
        let active = self.guest_grants_here(device).filter_map(|guest_grant| {
            let periods = guest_grant.periods.iter().filter(|period| period.is_active(now) && !period.suspended);
            Some((guest_grant, periods.map(|period| period.end).max()?))
        });
        active.max_by_key(|(guest_grant, _)| {
            (guest_grant.signer == self.host, guest_grant.periods.first().map(|own| own.end), guest_grant.guest.id)
        })
    }

    /// The device's grants as a guest, on this host and the linked ones.
    pub(super) fn guest_grants(&self, device: &NoiseKey) -> impl Iterator<Item = &GuestGrant> {
        self.rights().guest_grants.get(device).into_iter().flatten()
    }

    pub(super) fn is_dismissed(&self, person: &PersonId) -> bool {
        self.index.removals.contains_key(&Removal::Dismissal { person: *person })
    }

    /// Whether a grant could admit the device at `host`, as the owner's or as a guest's.
    pub(super) fn was_granted_at(&self, device: &NoiseKey, host: &HostId) -> bool {
        self.grants(device).any(|(position, grant)| {
            let signer = self.log[position].signer();
            let admits_guest_there = grant.guest.is_some() && (signer == *host || signer == self.desk());
            grant.names(host) || admits_guest_there
        })
    }

    pub(super) fn compute_guest_grants(&self) -> BTreeMap<NoiseKey, Vec<GuestGrant>> {
        let mut guest_grants = BTreeMap::<_, Vec<_>>::new();
        for (id, positions) in self.index.people.iter().filter(|(id, _)| !self.is_dismissed(id)) {
            for position in positions {
                let entry = &self.log[*position];
                let signer = entry.signer();
                let Statement::Grant(grant @ Grant { guest: Some(as_guest), .. }) = &entry.statement else { continue };
                let has_ended = self.is_revoked(&grant.device) || as_guest.epoch != self.index.guest_epoch(&signer);
                if has_ended || !self.is_self_or_linked(&signer) {
                    continue;
                }
                let judge = if signer == self.desk() { self.host } else { signer };
                let guest = Guest { id: *id, name: as_guest.name.clone() };
                let periods = self.periods_of(*position, grant, judge, |by| [signer, judge].contains(by)).collect();
                let guest_grant = GuestGrant { signer, guest, is_judged_here: judge == self.host, periods };
                guest_grants.entry(grant.device).or_default().push(guest_grant);
            }
        }
        guest_grants
    }

    /// The guest grants that apply on this host. One from the desk applies only while the guest has been given an
    /// app that this host offers.
    fn guest_grants_here(&self, device: &NoiseKey) -> impl Iterator<Item = &GuestGrant> {
        let has_offered_app =
            |person| self.shares_of(person).any(|(app, _)| app.host == self.host && self.is_offered(app));
        self.guest_grants(device).filter(move |guest_grant| {
            guest_grant.signer == self.host || (guest_grant.is_judged_here && has_offered_app(&guest_grant.guest.id))
        })
    }

    fn grants_to(&self, person: &PersonId) -> impl Iterator<Item = (HostId, &Grant)> {
        let entries = self.index.people.get(person).into_iter().flatten().map(|position| &self.log[*position]);
        entries.filter_map(|entry| match &entry.statement {
            Statement::Grant(grant) => Some((entry.signer(), grant)),
            _ => None,
        })
    }
}
