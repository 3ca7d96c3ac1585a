//! Signs what this host decides. Nothing here takes effect until it is merged.

use std::collections::{BTreeMap, BTreeSet};

use rand_core::CryptoRng;

use super::entry::{Listing, Offered};
use super::index::Listings;
use super::{
    Entry, Epoch, FleetId, FleetRef, GRANT_LIFETIME, Grant, Ledger, LinkId, LinkStatus, Person, Removal, RemovalId,
    Statement,
};
use crate::card::{Card, Route, SignedCard};
use crate::keys::{HostId, NoiseKey};
use crate::pair::{Joiner, Reservation};
use crate::right::Right;
use crate::time::Timestamp;

impl Ledger {
    /// Grants fleets with all rights to the device for which a code is reserved, unless one is not this host's to hand
    /// out.
    pub fn draft_grant(&self, proof: Reservation, person: Person, fleets: &[FleetId], now: Timestamp) -> Option<Entry> {
        self.draft_grant_with(proof, person, fleets, Some(&Right::PAIRED), now)
    }

    pub(crate) fn draft_grant_with(
        &self,
        proof: Reservation,
        person: Person,
        fleets: &[FleetId],
        rights: Option<&[Right]>,
        now: Timestamp,
    ) -> Option<Entry> {
        let device = proof.key(Joiner::Device)?;
        let name = self.name_for(&proof)?;
        let named = |fleet: &FleetId| {
            let epoch = self.index.epoch(self.root_epoch(&self.host, fleet)?, fleet, &device);
            Some(FleetRef { host: fleet.host, name: fleet.name.clone(), epoch })
        };
        let fleets = fleets.iter().map(named).collect::<Option<_>>()?;
        let grant = Grant {
            device,
            name,
            person,
            fleets,
            issued_at: now,
            expires_at: now + GRANT_LIFETIME,
            guest: None,
            rights: rights.map(Right::names),
        };
        Some(self.sign(Statement::Grant(grant)))
    }

    /// Gives the device's active grants a full lifetime from now, as far as this host may. If none is active, it
    /// renews only those that ended last, so that no long-forgotten fleet comes back.
    pub fn draft_renewals(&self, device: &NoiseKey, now: Timestamp) -> Vec<Entry> {
        let periods = self
            .periods(device)
            .filter(|(fleet, period)| !period.suspended && self.root_epoch(&self.host, fleet).is_some());
        let as_guest = self
            .guest_grants(device)
            .filter(|guest_grant| guest_grant.is_judged_here)
            .flat_map(|guest_grant| &guest_grant.periods);
        let periods: Vec<_> =
            periods.map(|(_, period)| period).chain(as_guest.filter(|period| !period.suspended)).collect();
        let any_is_active = periods.iter().any(|period| period.is_active(now));
        let last_end = periods.iter().map(|period| period.end).max();
        let chosen = periods
            .iter()
            .filter(|period| if any_is_active { period.is_active(now) } else { Some(period.end) == last_end });
        let grants: BTreeSet<_> = chosen.map(|period| self.log[period.grant].id).collect();
        grants
            .into_iter()
            .map(|grant| self.sign(Statement::Renewal { grant, expires_at: now + GRANT_LIFETIME }))
            .collect()
    }

    /// Renames a device.
    pub fn draft_name(&self, device: NoiseKey, name: String, now: Timestamp) -> Entry {
        let names = self.index.names.get(&device).into_iter().flatten().map(|position| &self.log[*position].statement);
        let serials =
            names.filter_map(|name| if let Statement::Name { serial, .. } = name { Some(*serial) } else { None });
        let serial = next_serial(serials.chain(self.grants(&device).map(|(_, grant)| grant.issued_at.0)), now);
        self.sign(Statement::Name { device, name, serial })
    }

    /// Signs a removal.
    pub fn draft_removal(&self, removal: Removal) -> Entry {
        self.sign(Statement::Removal(removal))
    }

    /// Signs a revocation that a phone asks for. A phone can name any key, so one that has no grant on this host
    /// counts against the quota for forwarded removals.
    pub fn draft_revocation_for_phone(&self, device: NoiseKey) -> Option<Entry> {
        Some(Removal::Revocation { device })
            .filter(|removal| self.may_forward(removal))
            .map(|removal| self.draft_removal(removal))
    }

    /// Signs all of the owner's devices out of every linked host, unless this sign-out has been here before.
    pub fn draft_sign_out(&self, id: RemovalId) -> Vec<Entry> {
        if self.index.removals.contains_key(&Removal::SignOut { id, host: self.host }) {
            return Vec::new();
        }
        self.sign_outs(id).into_iter().map(|removal| self.draft_removal(removal)).collect()
    }

    /// What a sign-out consists of.
    pub fn sign_outs(&self, id: RemovalId) -> Vec<Removal> {
        self.hosts().map(|host| Removal::SignOut { id, host }).collect()
    }

    /// Makes `key` the recovery key of all linked hosts, which ends the one before. Its link names `hosts`.
    pub fn draft_recovery(&self, key: NoiseKey, hosts: Vec<HostId>, now: Timestamp) -> Entry {
        self.sign(Statement::Recovery { key, hosts, serial: self.next_roster_serial(now) })
    }

    /// A new card, if the current one says anything else.
    pub fn draft_card(&self, name: &str, routes: &[Route], now: Timestamp) -> Option<Entry> {
        let current = self.card(&self.host);
        if current.is_some_and(|card| card.name == name && card.routes == routes) {
            return None;
        }
        let signed = Card::sign(&self.keys, name, routes.to_vec(), next_serial(current.map(|card| card.serial), now));
        Some(self.sign(Statement::Card { card: signed.try_into().ok()? }))
    }

    /// Listings that bring the ledger in line with this host's fleets. A fleet that was made anew is not offered.
    pub fn draft_fleets(&self, fleets: &BTreeMap<String, Epoch>, now: Timestamp) -> Vec<Entry> {
        let listings = self.fleet_listings();
        [listings.announce_rights(fleets), listings.relist(fleets, now)].concat()
    }

    /// Listings that bring the ledger in line with this host's apps.
    pub fn draft_apps(&self, apps: &BTreeMap<String, Epoch>, now: Timestamp) -> Vec<Entry> {
        self.app_listings().relist(apps, now)
    }

    /// Lets the desk hand out exactly these fleets. What it granted of any other ends for good.
    pub fn draft_offer(&self, names: &BTreeSet<String>, rng: &mut impl CryptoRng, now: Timestamp) -> Vec<Entry> {
        self.roster()
            .links
            .get(&self.host)
            .map_or_else(Vec::new, |link| self.fleet_listings().offer(*link, names, rng, now))
    }

    /// Lets the desk hand out exactly these apps.
    pub fn draft_app_offer(&self, names: &BTreeSet<String>, rng: &mut impl CryptoRng, now: Timestamp) -> Vec<Entry> {
        self.roster()
            .links
            .get(&self.host)
            .map_or_else(Vec::new, |link| self.app_listings().offer(*link, names, rng, now))
    }

    /// Puts the host for which a code is reserved on this desk's roster, if the card is its own.
    pub fn draft_link(&self, proof: Reservation, card: SignedCard, link: LinkId, now: Timestamp) -> Option<Vec<Entry>> {
        if proof.key(Joiner::Host)? != card.noise_key || card.id == self.host || self.follows_a_desk() {
            return None;
        }
        let link = self.sign(Statement::Link { link, card, serial: self.next_roster_serial(now) });
        Some(self.draft_leaving().into_iter().chain([link]).collect())
    }

    /// Joins a desk, and offers it these fleets.
    pub fn draft_join(
        &self,
        link: LinkId,
        desk: SignedCard,
        names: &BTreeSet<String>,
        rng: &mut impl CryptoRng,
        now: Timestamp,
    ) -> Vec<Entry> {
        let join = self.sign(Statement::Join { link, desk, serial: self.next_roster_serial(now) });
        [vec![join], self.fleet_listings().offer(link, names, rng, now), self.restated_grants(now)].concat()
    }

    /// Takes this host out of the star that it joined. Its own grants stay.
    pub fn draft_leaving(&self) -> Option<Entry> {
        self.roster().links.get(&self.host).map(|link| self.sign(Statement::Unlink { link: *link, host: self.host }))
    }

    /// Unlinks a host and ends the grants on its fleets. If it is the desk, its grants on every joined host end too.
    pub fn draft_unlink(&self, host: HostId, id: RemovalId) -> Vec<Entry> {
        let Some(member) = self.member(&host).filter(|member| member.link_status != LinkStatus::Unlinked) else {
            return Vec::new();
        };
        let links = self.roster().links.values().filter(|_| host == self.desk());
        let removals = links.map(|link| Removal::Disown { link: *link });
        let removals = removals.chain([Removal::Rotation { id, host, fleet: None, device: None }]);
        removals
            .map(Statement::Removal)
            .chain([Statement::Unlink { link: member.link, host }])
            .map(|statement| self.sign(statement))
            .collect()
    }

    fn hosts(&self) -> impl Iterator<Item = HostId> {
        [self.host].into_iter().chain(self.current_members().map(|member| member.card.id))
    }

    /// A former desk's grants name fleets that are no longer its to give, so a new desk refuses them, and could
    /// not list or revoke those devices. So each is signed again, with only this host's fleets.
    fn restated_grants(&self, now: Timestamp) -> Vec<Entry> {
        let mut restated = Vec::new();
        for device in self.admitted(now) {
            for (position, grant) in self.grants(&device) {
                let is_own = self.log[position].signer() == self.host;
                let names_other_hosts = grant.fleets.iter().any(|fleet| fleet.host != self.host);
                if !is_own || !names_other_hosts {
                    continue;
                }
                let periods =
                    self.periods(&device).filter(|(fleet, period)| fleet.host == self.host && period.grant == position);
                let active = periods.filter(|(_, period)| period.is_active(now) && !period.suspended);
                let Some(expires_at) = active.map(|(_, period)| period.end).max() else { continue };
                let fleets = grant.fleets.iter().filter(|fleet| fleet.host == self.host).cloned().collect();
                let name = self.name(&device).unwrap_or(&grant.name).into();
                restated.push(self.sign(Statement::Grant(Grant {
                    name,
                    fleets,
                    issued_at: now,
                    expires_at,
                    guest: None,
                    rights: grant.rights.clone(),
                    ..*grant
                })));
            }
        }
        restated
    }

    fn fleet_listings(&self) -> ListingDrafter<'_> {
        ListingDrafter { ledger: self, listings: &self.index.fleets, to_statement: Statement::Fleet, has_rights: true }
    }

    fn app_listings(&self) -> ListingDrafter<'_> {
        ListingDrafter { ledger: self, listings: &self.index.apps, to_statement: Statement::App, has_rights: false }
    }

    /// Only this host's own serials count, so that no other can use the numbers up.
    fn next_roster_serial(&self, now: Timestamp) -> u64 {
        let own = self.roster_entries().filter(|(_, entry)| entry.signer() == self.host);
        let serials = own.filter_map(|(_, entry)| match entry.statement {
            Statement::Link { serial, .. } | Statement::Join { serial, .. } | Statement::Recovery { serial, .. } => {
                Some(serial)
            }
            _ => None,
        });
        next_serial(serials, now)
    }
}

/// Drafts the listings of this host's fleets, or those of its apps.
struct ListingDrafter<'a> {
    ledger: &'a Ledger,
    listings: &'a Listings,
    to_statement: fn(Listing) -> Statement,
    /// Fleets have rights, and apps have none.
    has_rights: bool,
}

impl ListingDrafter<'_> {
    fn relist(&self, current: &BTreeMap<String, Epoch>, now: Timestamp) -> Vec<Entry> {
        let names: BTreeSet<_> = current.keys().chain(self.all().map(|listing| &listing.name)).collect();
        let epoch = |name: &str| current.get(name).copied();
        let changed = names.into_iter().filter(|name| self.named(name).and_then(|it| it.epoch) != epoch(name));
        changed.map(|name| self.entry(name, epoch(name), None, now)).collect()
    }

    /// Repeats each standing offer that does not yet say that this host checks rights.
    fn announce_rights(&self, current: &BTreeMap<String, Epoch>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for listing in self.all().filter(|listing| listing.epoch == current.get(&listing.name).copied()) {
            let Some(offer) = listing.offer.filter(|offer| !offer.checks_rights) else { continue };
            let offer = Some(Offered { checks_rights: true, ..offer });
            // Not the clock: after a restore, that would beat a later withdrawal which a linked host has yet to return.
            let serial = listing.serial.saturating_add(1);
            entries.push(self.ledger.sign((self.to_statement)(Listing { offer, serial, ..listing.clone() })));
        }
        entries
    }

    fn offer(&self, link: LinkId, names: &BTreeSet<String>, rng: &mut impl CryptoRng, now: Timestamp) -> Vec<Entry> {
        let is_offered = |listing: &Listing| listing.offer.is_some_and(|offer| offer.link == link);
        let changed = self.all().filter(|it| it.epoch.is_some() && names.contains(&it.name) != is_offered(it));
        let mut entries = Vec::new();
        for Listing { name, epoch, .. } in changed {
            let offer = names.contains(name).then(|| Offered {
                link,
                epoch: Epoch::generate(rng),
                checks_rights: self.has_rights,
            });
            entries.push(self.entry(name, *epoch, offer, now));
        }
        entries
    }

    fn entry(&self, name: &str, epoch: Option<Epoch>, offer: Option<Offered>, now: Timestamp) -> Entry {
        let serial = next_serial(self.named(name).map(|listing| listing.serial), now);
        self.ledger.sign((self.to_statement)(Listing { name: name.into(), serial, epoch, offer }))
    }

    fn all(&self) -> impl Iterator<Item = &Listing> {
        self.listings.iter().filter(|(id, _)| id.host == self.ledger.host).map(|(_, (_, listing))| listing)
    }

    fn named(&self, name: &str) -> Option<&Listing> {
        self.listings.get(&FleetId { host: self.ledger.host, name: name.into() }).map(|(_, listing)| listing)
    }
}

/// The clock keeps serials growing even where the store was lost.
pub(super) fn next_serial(earlier: impl IntoIterator<Item = u64>, now: Timestamp) -> u64 {
    earlier.into_iter().map(|serial| serial.saturating_add(1)).fold(now.0, u64::max)
}
