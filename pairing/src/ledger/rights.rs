//! Which device holds which fleet, with which rights, and until when.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::entry::Listing;
use super::guests::GuestGrant;
use super::{
    AppId, Entry, EntryId, Epoch, FleetId, FleetRef, GRANT_LIFETIME, Grant, Ledger, LinkStatus, Person, PersonId,
    Statement,
};
use crate::app::Access;
use crate::keys::{HostId, NoiseKey};
use crate::message::Refusal;
use crate::prompt::PromptId;
use crate::right::Right;
use crate::time::Timestamp;

/// Proof that a device may answer one prompt. Only [`Ledger::authorize`] makes one.
#[derive(Debug)]
pub struct MayAnswer {
    device: NoiseKey,
    prompt: PromptId,
}

/// What the ledger says of a device, across all linked hosts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device {
    /// Its newest name.
    pub name: String,
    /// Whose it is.
    pub person: Person,
    /// Whether it is admitted.
    pub status: DeviceStatus,
    /// The fleets that it holds, or would hold once confirmed.
    pub fleets: Vec<FleetId>,
    /// When it first paired.
    pub paired_at: Timestamp,
    /// When the first of those fleets ends or, with none left, when the last did.
    pub expires_at: Timestamp,
}

/// Whether a device is admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum DeviceStatus {
    /// It holds a fleet, or a guest's grant.
    Active,
    /// It comes from a backup, and the owner has not confirmed it.
    Suspended,
    /// Its time has run out.
    Expired,
    /// Its key has been revoked.
    Revoked,
    /// Its fleets were rotated, removed or unlinked.
    #[serde(other)]
    SignedOut,
}

/// All that follows from the log, whatever the time.
#[derive(Debug, Default)]
pub(super) struct Rights {
    /// Revoked devices are left out.
    by_device: HashMap<NoiseKey, BTreeMap<FleetId, Holding>>,
    /// The devices of each of this host's fleets, sorted by expiry so that a search can skip the expired ones.
    holders: HashMap<String, BTreeSet<(Timestamp, NoiseKey)>>,
    pub(super) guest_grants: BTreeMap<NoiseKey, Vec<GuestGrant>>,
    pub(super) shared: HashMap<PersonId, BTreeMap<AppId, Access>>,
    /// The grants and renewals whose expiry this host has yet to record, sorted by expiry.
    unexpired: BTreeSet<(Timestamp, EntryId)>,
}

/// What one device has in one fleet.
#[derive(Debug)]
struct Holding {
    /// The one that the fleet was made with.
    epoch: Epoch,
    periods: Vec<GrantPeriod>,
    until: Option<Timestamp>,
    /// Each right that it has, and until when.
    rights: BTreeMap<Right, Timestamp>,
}

/// The time that a grant, or a renewal of it, gives on one fleet or to a guest.
#[derive(Debug, Clone, Copy)]
pub(super) struct GrantPeriod {
    pub(super) grant: usize,
    id: EntryId,
    pub(super) end: Timestamp,
    /// Whether an expiry entry exists, so that setting the clock back cannot revive it.
    has_expired: bool,
    pub(super) suspended: bool,
}

impl Ledger {
    /// Admits a device that holds a fleet on this host, and returns when the first such fleet expires. A guest's
    /// device holds none.
    pub fn admit(&self, device: &NoiseKey, now: Timestamp) -> Result<Timestamp, Refusal> {
        let here = || self.holdings_of(device).filter(|(fleet, _)| fleet.host == self.host).map(|(_, holding)| holding);
        if let Some(first_end) = here().filter_map(|holding| holding.until.filter(|until| now < *until)).min() {
            return Ok(first_end);
        }
        Err(if self.is_revoked(device) {
            Refusal::Revoked
        } else if here().flat_map(|holding| &holding.periods).any(|period| period.is_active(now)) {
            Refusal::Suspended
        } else if here().next().is_some() {
            Refusal::Expired
        } else if self.grants(device).any(|(_, grant)| grant.names(&self.host)) {
            Refusal::SignedOut
        } else {
            Refusal::Unknown
        })
    }

    /// Whether the device may see this fleet's prompts.
    pub fn holds(&self, device: &NoiseKey, fleet: &FleetRef, now: Timestamp) -> bool {
        self.holding(device, fleet).is_some_and(|holding| holding.until > Some(now))
    }

    /// Whether the device holds this fleet, and has this right there.
    pub fn may(&self, device: &NoiseKey, right: Right, fleet: &FleetRef, now: Timestamp) -> bool {
        let until = self.holding(device, fleet).and_then(|holding| holding.rights.get(&right));
        until.is_some_and(|until| now < *until)
    }

    /// Checks that the device may answer a prompt of `fleet`.
    pub fn authorize(&self, device: NoiseKey, prompt: PromptId, fleet: &FleetRef, now: Timestamp) -> Option<MayAnswer> {
        self.may(&device, Right::Answer, fleet, now).then_some(MayAnswer { device, prompt })
    }

    /// Whether any device may answer the prompts of one of this host's fleets.
    pub fn can_be_answered(&self, fleet: &FleetRef, now: Timestamp) -> bool {
        self.holders(fleet, now).any(|device| self.may(&device, Right::Answer, fleet, now))
    }

    /// The devices that hold one of this host's fleets.
    pub fn holders(&self, fleet: &FleetRef, now: Timestamp) -> impl Iterator<Item = NoiseKey> {
        let holders =
            self.rights().holders.get(&fleet.name).into_iter().flat_map(move |holders| unexpired_holders(holders, now));
        holders.filter(move |device| self.holds(device, fleet, now))
    }

    /// The devices that hold a fleet here.
    pub fn admitted(&self, now: Timestamp) -> BTreeSet<NoiseKey> {
        self.rights().holders.values().flat_map(|holders| unexpired_holders(holders, now)).collect()
    }

    /// Every device that ever had a grant.
    pub fn devices(&self) -> impl Iterator<Item = NoiseKey> {
        self.index.grants.keys().copied()
    }

    /// The device's newest name, from a pairing or a renaming.
    pub fn name(&self, device: &NoiseKey) -> Option<&str> {
        let positions = self.index.grants.get(device)?.iter().chain(self.index.names.get(device).into_iter().flatten());
        let names = positions.map(|position| &self.log[*position]).filter_map(|entry| {
            let (serial, name) = match &entry.statement {
                Statement::Grant(grant) => (grant.issued_at.0, &grant.name),
                Statement::Name { name, serial, .. } => (*serial, name),
                _ => return None,
            };
            // A name from a linked host beats any name from an unlinked one.
            Some((self.is_self_or_linked(&entry.signer()), serial, name.as_str()))
        });
        names.max().map(|(_, _, name)| name)
    }

    /// All that is known of a device.
    pub fn device(&self, device: &NoiseKey, now: Timestamp) -> Option<Device> {
        let first = self.grants(device).map(|(_, grant)| grant).min_by_key(|grant| grant.issued_at)?;
        let periods = || self.periods(device);
        let mut ends = BTreeMap::<&FleetId, Timestamp>::new();
        for (fleet, period) in periods().filter(|(_, period)| period.is_active(now)) {
            ends.entry(fleet).and_modify(|end| *end = (*end).max(period.end)).or_insert(period.end);
        }
        let as_guest = || self.guest_grants(device).flat_map(|guest_grant| &guest_grant.periods);
        let guests_end = as_guest().filter(|period| period.is_active(now)).map(|period| period.end).max();
        let last_end = periods().map(|(_, period)| period).chain(as_guest()).map(|period| period.end).max();
        let newest_guest_grant = self.guest_grants(device).max_by_key(|guest_grant| {
            (guest_grant.is_judged_here, guest_grant.periods.first().map(|period| period.end))
        });
        let status = if self.is_revoked(device) {
            DeviceStatus::Revoked
        } else if self.awaits_confirmation(device, now) {
            DeviceStatus::Suspended
        } else if !ends.is_empty() || guests_end.is_some() {
            DeviceStatus::Active
        } else if last_end.is_some() {
            DeviceStatus::Expired
        } else {
            DeviceStatus::SignedOut
        };
        Some(Device {
            name: self.name(device)?.into(),
            person: if self.is_owners(device) {
                Person::Owner
            } else {
                newest_guest_grant.map_or(first.person, |guest_grant| Person::Guest(guest_grant.guest.id))
            },
            status,
            paired_at: first.issued_at,
            expires_at: ends.values().min().copied().or(guests_end).or(last_end).unwrap_or(first.expires_at),
            fleets: ends.into_keys().cloned().collect(),
        })
    }

    /// Whether any grant, live or not, gave the device this fleet.
    pub fn was_granted(&self, device: &NoiseKey, fleet: &FleetId) -> bool {
        self.grants(device).flat_map(|(_, grant)| &grant.fleets).any(|named| named.id() == *fleet)
    }

    /// Whether the owner's confirmation would give the device a fleet here, or admit it as a guest's.
    pub fn awaits_confirmation(&self, device: &NoiseKey, now: Timestamp) -> bool {
        // An active period that gives no right can only be a suspended one.
        let has_suspended_fleet = self.holdings_of(device).any(|(_, holding)| {
            let is_held = holding.until > Some(now);
            !is_held && holding.periods.iter().any(|period| period.is_active(now))
        });
        let mut as_guest = self.guest_grants(device).flat_map(|guest_grant| &guest_grant.periods);
        let has_suspended_guest_grant = as_guest.any(|period| period.is_active(now) && period.suspended);
        has_suspended_fleet || (has_suspended_guest_grant && self.admission(device, now).is_err())
    }

    /// The other hosts on which the device holds a fleet, and which would accept its revocation from this host.
    pub fn hosts_tied_to(&self, device: &NoiseKey, now: Timestamp) -> BTreeSet<HostId> {
        let held = self.periods(device).filter(|(_, period)| period.is_active(now)).map(|(fleet, _)| fleet.host);
        held.filter(|host| *host != self.host && self.trusts(host) && !self.was_unlinked(host)).collect()
    }

    /// The hosts that were unlinked, and on which the device's grants have ended with that.
    pub fn hosts_lost_to(&self, device: &NoiseKey, now: Timestamp) -> BTreeSet<HostId> {
        let named = self.grants(device).flat_map(|(_, grant)| &grant.fleets).map(|fleet| fleet.host);
        let still_holds = |host: &HostId| {
            self.holdings_of(device).any(|(fleet, holding)| fleet.host == *host && holding.until > Some(now))
        };
        named.filter(|host| *host != self.host && self.was_unlinked(host) && !still_holds(host)).collect()
    }

    /// Expiry entries for the grants and renewals that ended between `since` and `now`, by this host's clock.
    pub fn expiries_between(&self, since: Timestamp, now: Timestamp) -> Vec<Entry> {
        let due = self.rights().unexpired.range((since, EntryId([0; 32]))..).take_while(|(end, _)| *end <= now);
        due.map(|(_, id)| self.sign(Statement::Expiry { grant: *id })).collect()
    }

    /// Entries that limit grants and renewals to one lifetime from now, if they were made while the clock was ahead.
    pub fn caps_due(&self, now: Timestamp) -> Vec<Entry> {
        let expires_at = now + GRANT_LIFETIME;
        let too_long = self.rights().unexpired.iter().rev().take_while(|(end, _)| *end > expires_at + CAP_TOLERANCE);
        too_long.map(|(_, id)| self.sign(Statement::Cap { grant: *id, expires_at })).collect()
    }

    /// When the latest grant or renewal was made, of those that expire by this host's clock.
    pub fn last_granted_at(&self) -> Option<Timestamp> {
        self.rights().unexpired.last().map(|(end, _)| *end - GRANT_LIFETIME)
    }

    /// The fleets of this host and of the linked ones, each with whether this host may hand it out.
    pub fn fleets(&self) -> impl Iterator<Item = (&FleetId, bool)> {
        let known = self
            .index
            .fleets
            .iter()
            .filter(|(fleet, (_, record))| record.epoch.is_some() && self.is_self_or_linked(&fleet.host));
        known.map(|(fleet, _)| (fleet, self.trusts(&fleet.host) && self.root_epoch(&self.host, fleet).is_some()))
    }

    /// The fleets of a joined host that the desk may hand out.
    pub fn offered_by(&self, host: &HostId) -> Vec<String> {
        let offered = self.fleets().filter(|(fleet, _)| fleet.host == *host && *host != self.desk());
        offered
            .filter(|(fleet, _)| self.root_epoch(&self.desk(), fleet).is_some())
            .map(|(fleet, _)| fleet.name.clone())
            .collect()
    }

    /// Whether any grant names the device as the owner's. A linked host cannot undo that by calling it a guest's.
    pub fn is_owners(&self, device: &NoiseKey) -> bool {
        self.grants(device).any(|(_, grant)| grant.person == Person::Owner)
    }

    /// The keys of every device, host and recovery link that the ledger names, the latest first. Some come twice.
    pub fn named_keys(&self) -> impl Iterator<Item = NoiseKey> {
        self.log.iter().rev().filter_map(|entry| match &entry.statement {
            Statement::Grant(grant) => Some(grant.device),
            Statement::Link { card, .. } | Statement::Join { desk: card, .. } => Some(card.noise_key),
            Statement::Recovery { key, .. } => Some(*key),
            _ => None,
        })
    }

    /// All of a device's grants, live or not, each with its position.
    pub(super) fn grants(&self, device: &NoiseKey) -> impl Iterator<Item = (usize, &Grant)> {
        self.index.grants.get(device).into_iter().flatten().filter_map(|position| {
            match &self.log[*position].statement {
                Statement::Grant(grant) => Some((*position, grant)),
                _ => None,
            }
        })
    }

    /// The device's grant periods on the fleets of this host and of the linked ones.
    pub(super) fn periods(&self, device: &NoiseKey) -> impl Iterator<Item = (&FleetId, &GrantPeriod)> {
        let current = self.holdings_of(device).filter(|(fleet, _)| self.is_self_or_linked(&fleet.host));
        current.flat_map(|(fleet, holding)| holding.periods.iter().map(move |period| (fleet, period)))
    }

    /// The epoch from which `signer`'s grants of this fleet derive theirs. `None` if it may not grant the fleet.
    pub(super) fn root_epoch(&self, signer: &HostId, fleet: &FleetId) -> Option<Epoch> {
        self.epoch_for(signer, &fleet.host, &self.index.fleets.get(fleet)?.1)
    }

    /// The listing's own epoch for its host, and the offer's for the desk.
    pub(super) fn epoch_for(&self, signer: &HostId, host: &HostId, listing: &Listing) -> Option<Epoch> {
        let own = listing.epoch?;
        if signer == host {
            return Some(own);
        }
        let offer = listing.offer.filter(|offer| *signer == self.desk() && self.is_offer_valid(host, offer.link));
        offer.map(|offer| offer.epoch)
    }

    pub(super) fn is_self_or_linked(&self, host: &HostId) -> bool {
        *host == self.host || self.member(host).is_some_and(|member| member.link_status != LinkStatus::Unlinked)
    }

    /// Whether `host` was unlinked from the group. That is not so if it is this host that left.
    fn was_unlinked(&self, host: &HostId) -> bool {
        if *host == self.desk() && self.is_disowned(&self.host) {
            return true;
        }
        let Some(member) = self.member(host).filter(|member| member.link_status == LinkStatus::Unlinked) else {
            return false;
        };
        let signers = [self.host, self.desk(), *host];
        signers.iter().any(|signer| self.roster().unlinks.contains(&(*signer, member.link, *host)))
    }

    /// Whether the grant from which this period comes names the right.
    pub(super) fn is_granted_in(&self, period: &GrantPeriod, right: Right) -> bool {
        matches!(&self.log[period.grant].statement, Statement::Grant(grant) if grant.gives(right))
    }

    fn holding(&self, device: &NoiseKey, fleet: &FleetRef) -> Option<&Holding> {
        self.rights().by_device.get(device)?.get(&fleet.id()).filter(|holding| holding.epoch == fleet.epoch)
    }

    fn holdings_of(&self, device: &NoiseKey) -> impl Iterator<Item = (&FleetId, &Holding)> {
        self.rights().by_device.get(device).into_iter().flatten()
    }

    /// The period of a grant, followed by those of its valid renewals. `judge` is the host whose expiry and cap
    /// entries apply.
    pub(super) fn periods_of(
        &self,
        position: usize,
        grant: &Grant,
        judge: HostId,
        may_renew: impl Fn(&HostId) -> bool,
    ) -> impl Iterator<Item = GrantPeriod> {
        let id = self.log[position].id;
        let renewals = self.index.renewals.get(&id).into_iter().flatten().map(|position| &self.log[*position]);
        let renewals = renewals.filter_map(move |entry| match entry.statement {
            Statement::Renewal { expires_at, .. } => may_renew(&entry.signer()).then_some((entry.id, expires_at)),
            _ => None,
        });
        let suspended = judge == self.host && self.suspension.suspends_grant(grant, position);
        [(id, grant.expires_at)].into_iter().chain(renewals).map(move |(id, end)| {
            let end = self.index.caps.get(&(judge, id)).map_or(end, |cap| end.min(*cap));
            GrantPeriod { grant: position, id, end, has_expired: self.index.expired.contains(&(judge, id)), suspended }
        })
    }
}

impl Rights {
    pub(super) fn of(ledger: &Ledger) -> Self {
        let mut all =
            Self { guest_grants: ledger.compute_guest_grants(), shared: ledger.compute_shares(), ..Self::default() };
        let judged = all
            .guest_grants
            .values()
            .flatten()
            .filter(|guest_grant| guest_grant.is_judged_here)
            .flat_map(|guest_grant| &guest_grant.periods);
        all.unexpired.extend(judged.filter(|period| !period.has_expired).map(|period| (period.end, period.id)));
        for device in ledger.devices().filter(|device| !ledger.is_revoked(device)) {
            let mut holdings = Self::granted_to(ledger, &device);
            for (fleet, holding) in &mut holdings {
                let unexpired = || holding.periods.iter().filter(|period| !period.has_expired);
                let in_force = || unexpired().filter(|period| !period.suspended);
                holding.until = in_force().map(|period| period.end).max();
                for right in Right::ALL {
                    let changed = ledger.changed_right(&device, fleet, right);
                    let giving = in_force().filter(|period| changed.unwrap_or(ledger.is_granted_in(period, right)));
                    holding.rights.extend(giving.map(|period| period.end).max().map(|until| (right, until)));
                }
                if fleet.host == ledger.host {
                    all.unexpired.extend(unexpired().map(|period| (period.end, period.id)));
                    all.holders
                        .entry(fleet.name.clone())
                        .or_default()
                        .extend(holding.until.map(|until| (until, device)));
                }
            }
            all.by_device.insert(device, holdings);
        }
        all
    }

    /// The fleets for which the device has a valid grant. The caller fills in its ends and its rights.
    fn granted_to(ledger: &Ledger, device: &NoiseKey) -> BTreeMap<FleetId, Holding> {
        let mut holdings = BTreeMap::<FleetId, Holding>::new();
        for (position, grant) in ledger.grants(device) {
            let signer = ledger.log[position].signer();
            for named in &grant.fleets {
                let fleet = named.id();
                let Some(signers_epoch) = ledger.root_epoch(&signer, &fleet) else { continue };
                let was_rotated_since = ledger.index.epoch(signers_epoch, &fleet, device) != named.epoch;
                if was_rotated_since {
                    continue;
                }
                let Some(epoch) = ledger.root_epoch(&fleet.host, &fleet) else { continue };
                let holding = holdings.entry(fleet.clone()).or_insert(Holding {
                    epoch,
                    periods: Vec::new(),
                    until: None,
                    rights: BTreeMap::new(),
                });
                let may_renew = |signer: &HostId| ledger.root_epoch(signer, &fleet).is_some();
                holding.periods.extend(ledger.periods_of(position, grant, fleet.host, may_renew));
            }
        }
        holdings
    }
}

impl GrantPeriod {
    pub(super) fn is_active(&self, now: Timestamp) -> bool {
        !self.has_expired && now < self.end
    }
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

fn unexpired_holders(holders: &BTreeSet<(Timestamp, NoiseKey)>, now: Timestamp) -> impl Iterator<Item = NoiseKey> {
    holders.iter().rev().take_while(move |(until, _)| now < *until).map(|(_, device)| *device)
}

/// A clock that is corrected by less than this is not worth an entry for each grant.
const CAP_TOLERANCE: Duration = Duration::from_secs(24 * 60 * 60);
