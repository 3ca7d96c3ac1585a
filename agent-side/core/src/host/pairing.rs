//! Making a code, and what a phone or a host gets for it.

use std::collections::BTreeSet;

use wicket_api::admin::{CodeFor, Linked, PairEvent, Paired, Unmailed};
use wicket_api::{Error, FleetLabel};
use wicket_pairing::card::{Card, Route, SignedCard};
use wicket_pairing::code::{Code, Nameplate};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetId, Guest, LinkId, MAX_GRANT_FLEETS, MAX_HOSTS, Person, PersonId};
use wicket_pairing::link::Link;
use wicket_pairing::message::{PairFromHost, PairRefusal};
use wicket_pairing::pair::{Attempt, Joiner, Reservation, VerifiedJoiner, check_words};
use wicket_pairing::text::guest_name;
use wicket_relay_common::limits::MAX_TICKETS;

use super::Host;
use crate::output::{CodeEvent, CodeId, Output};
use crate::pairing::{NewOffer, Subject, ungrantable};
use crate::{devices, names};

impl Host {
    /// Makes a code, and asks the relay to route it.
    pub fn offer(&mut self, code_for: &CodeFor) -> Result<NewOffer, Error> {
        let subject = match code_for {
            CodeFor::Device { fleets, project } => Subject::Device(self.fleets_for_code(fleets, project)?),
            CodeFor::Guest(name) => Subject::Guest(self.guest_for_code(name)?),
            CodeFor::Host => Subject::Host(LinkId::generate(&mut self.env.rng)),
        };
        match subject {
            Subject::Device(_) | Subject::Guest(_) => self.require_room_for_a_device()?,
            Subject::Host(_) => self.require_room_for_a_host()?,
        }
        self.codes.start(&mut self.env, &self.uplinks, &self.ledger, subject)
    }

    /// The link of a code.
    pub fn link_for(&self, offer: &NewOffer) -> Result<Link, Error> {
        let mut link = Link::new(offer.code.clone(), offer.joiner, self.card().ok_or(Error::Stopped)?);
        link.relay = self.uplinks.link_relay().and_then(Route::relay).map(String::from).or(link.relay);
        link.is_for_guest = offer.guest.is_some();
        Ok(link)
    }

    /// A relay has answered a claim. A code is claimed at every relay, but only the one that its link names has a say.
    pub fn note_claim(&mut self, route: &Route, nameplate: Nameplate, is_granted: bool) {
        if self.uplinks.link_relay() == Some(route) {
            self.codes.note_claim(&mut self.env, &self.uplinks, nameplate, is_granted);
        }
    }

    /// Cancels a code that is no longer shown, unless it has been used.
    pub fn abandon_code(&mut self, code: CodeId) {
        self.codes.abandon(&mut self.env, &self.uplinks, code);
    }

    /// Ends the codes that have expired, without waiting for the next tick.
    pub fn end_dead_codes(&mut self) {
        self.codes.end_dead(&mut self.env, &self.uplinks);
    }

    /// Answers the first message of someone who has dialled a nameplate.
    pub fn greet(&mut self, nameplate: Nameplate, first: &[u8]) -> Option<(Attempt, Vec<u8>)> {
        self.codes.greet(&mut self.env, self.keys.noise(), nameplate, first)
    }

    /// Tests their guess. A right one comes back with the code that it was right for.
    pub fn test_guess(
        &mut self,
        nameplate: Nameplate,
        attempt: Attempt,
        third: &[u8],
    ) -> Option<(VerifiedJoiner, Code)> {
        let tested = self.codes.test(&mut self.env, &self.ledger, nameplate, attempt, third);
        self.end_dead_codes();
        tested
    }

    /// The cards of this host and of the others in the code's grant.
    pub fn cards_for(&mut self, code: &Code) -> Result<PairFromHost, PairRefusal> {
        let subject = self.codes.subject(&mut self.env, &self.uplinks, code)?;
        let own = self.ledger.host();
        let hosts: BTreeSet<_> = subject.fleets().iter().map(|fleet| fleet.host).collect();
        let own_first = [&own].into_iter().chain(hosts.iter().filter(|host| **host != own));
        let cards = own_first.map(|host| Some(self.ledger.card(host)?.signed().clone())).collect::<Option<_>>();
        let others_only = !hosts.is_empty() && !hosts.contains(&own);
        Ok(PairFromHost::Cards { cards: cards.ok_or(PairRefusal::Failed)?, others_only })
    }

    /// Signs and flushes the grant, now that the device has stored the cards. Returns what to tell the device. The
    /// first time it also returns the code's id, for [`Self::announce_pairing`].
    pub fn grant(&mut self, code: &Code, proof: Reservation) -> Result<(PairFromHost, Option<CodeId>), PairRefusal> {
        let subject = self.codes.subject(&mut self.env, &self.uplinks, code)?;
        let device = proof.key(Joiner::Device).ok_or(PairRefusal::Failed)?;
        if self.ledger.is_revoked(&device) {
            return Err(PairRefusal::Revoked);
        }
        let spent = self.spend(code, |host| host.commit_grant(&subject, device, proof))?;
        // Only the first time, so that finishing the same pairing again does not open this anew.
        if spent.is_some() && subject.guest().is_none() {
            self.invite_if_without_passkey(device);
        }
        let paired = PairFromHost::Paired {
            name: self.ledger.name(&device).ok_or(PairRefusal::Failed)?.into(),
            fleets: names::labels(&self.ledger, subject.fleets()),
            guest: subject.guest().map(|guest| guest.name.clone()),
        };
        Ok((paired, spent))
    }

    /// Tells the desk who has paired, once the linked hosts have had their chance to hear of it.
    pub fn announce_pairing(&mut self, code: CodeId, key: &NoiseKey, asked_name: &str, unmailed: Vec<Unmailed>) {
        let event = match self.describe_pairing(key, asked_name, unmailed) {
            Some(paired) => CodeEvent::Pair(PairEvent::Paired(paired)),
            None => CodeEvent::Failed(Error::Stopped),
        };
        self.env.output(Output::Code(code, event));
    }

    /// Puts a host on the roster, and returns its link. The first time it also returns the code's id, for
    /// [`Self::announce_link`].
    pub fn link(
        &mut self,
        code: &Code,
        proof: Reservation,
        card: SignedCard,
    ) -> Result<(LinkId, Option<CodeId>), PairRefusal> {
        let Subject::Host(link) = self.codes.subject(&mut self.env, &self.uplinks, code)? else {
            return Err(PairRefusal::Failed);
        };
        let spent = self.spend(code, |host| {
            host.require_room_for_a_host()?;
            host.commit(host.ledger.draft_link(proof, card, link, host.env.now.wall).ok_or(Error::ForeignCard)?)
        })?;
        Ok((link, spent))
    }

    /// Tells the desk who has joined. That host is on the roster whether or not it has `finished` its own part.
    pub fn announce_link(&mut self, code: CodeId, card: &Card, finished: bool) {
        let linked = Linked {
            host: self.host_info(card.id),
            check_words: check_words(&self.keys.noise().public(), &card.noise_key),
            finished,
            has_recovery_link: self.recovery().is_some(),
        };
        self.env.output(Output::Code(code, CodeEvent::Pair(PairEvent::Linked(linked))));
    }

    /// The named fleets or, with none named, the project's.
    fn fleets_for_code(&self, labels: &[FleetLabel], project: &str) -> Result<Vec<FleetId>, Error> {
        let named = labels.iter().map(|label| self.find_fleet(label)).collect::<Result<BTreeSet<_>, _>>()?;
        let mut fleets: Vec<_> = match named.len() {
            0 => vec![self.fleets.of_project(project)?.id()],
            1..=MAX_GRANT_FLEETS => named.into_iter().collect(),
            count => return Err(Error::TooManyFleets(count)),
        };
        names::sort_fleets(&self.ledger, &mut fleets);
        let Some(withheld) = ungrantable(&self.ledger, &fleets) else { return Ok(fleets) };
        let fleet = names::label(&self.ledger, withheld);
        if self.ledger.desk() == self.ledger.host() {
            Err(Error::NotOffered { fleet, host: names::host_label(&self.ledger, &withheld.host) })
        } else {
            Err(Error::NotTheDesk(fleet))
        }
    }

    /// The guest of this name, who is new unless there is one or another code is waiting for them.
    fn guest_for_code(&mut self, name: &str) -> Result<Guest, Error> {
        let name = guest_name(name).ok_or(Error::GuestName)?;
        match names::find_guest(&self.ledger, &name) {
            Err(Error::NoSuchPerson(_)) => match self.codes.awaited_guest(&name) {
                Some(awaited) => Ok(awaited),
                None => Ok(Guest { id: PersonId::generate(&mut self.env.rng), name }),
            },
            found => found,
        }
    }

    /// Does what the code is for, unless that is done. A failure ends the code, and the desk is told why.
    fn spend(
        &mut self,
        code: &Code,
        act: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Option<CodeId>, PairRefusal> {
        let Some(id) = self.codes.spend(code) else { return Ok(None) };
        if let Err(error) = act(self) {
            self.codes.remove(&mut self.env, &self.uplinks, code.nameplate());
            self.env.output(Output::Code(id, CodeEvent::Failed(error)));
            return Err(PairRefusal::Failed);
        }
        Ok(Some(id))
    }

    fn commit_grant(&mut self, subject: &Subject, device: NoiseKey, proof: Reservation) -> Result<(), Error> {
        self.require_room_for_a_device()?;
        let now = self.env.now.wall;
        let grant = match subject.guest() {
            // It would go on being admitted as the owner's.
            Some(_) if self.ledger.is_owners(&device) => return Err(Error::OwnersDevice(device.device_id())),
            Some(guest) => self.ledger.draft_guest_grant(proof, guest.clone(), now),
            None => self.ledger.draft_grant(proof, Person::Owner, subject.fleets(), now),
        };
        let grant = grant.ok_or_else(|| Error::CodeOutdated("one of its fleets".into()))?;
        self.commit([vec![grant], self.ledger.draft_rights_for_pairing(device, subject.fleets(), now)].concat())
    }

    fn describe_pairing(&self, key: &NoiseKey, asked_name: &str, unmailed: Vec<Unmailed>) -> Option<Paired> {
        let devices = self.device_view();
        let device = devices.info(key)?;
        // Otherwise the device has kept a name of its own.
        let is_numbered = device.name.starts_with(&format!("{asked_name} ("));
        let is_same_persons = |other: &NoiseKey| devices.info(other).is_some_and(|other| other.person == device.person);
        let namesakes = self.ledger.namesakes(asked_name, key).filter(|other| is_numbered && is_same_persons(other));
        Some(Paired {
            namesakes: namesakes.map(|other| other.device_id()).collect(),
            check_words: check_words(&self.keys.noise().public(), key),
            has_recovery_link: self.recovery().is_some(),
            device,
            unmailed,
        })
    }

    fn require_room_for_a_device(&self) -> Result<(), Error> {
        let has_room = devices::admitted(&self.ledger, self.env.now.wall).count() < MAX_DEVICES;
        if has_room { Ok(()) } else { Err(Error::TooManyDevices) }
    }

    fn require_room_for_a_host(&self) -> Result<(), Error> {
        self.require_desk()?;
        let is_full = self.ledger.desk() == self.ledger.host() && names::hosts(&self.ledger).count() >= MAX_HOSTS;
        if is_full { Err(Error::TooManyHosts) } else { Ok(()) }
    }
}

/// The other tickets are kept for linked hosts and recovery keys.
const MAX_DEVICES: usize = MAX_TICKETS - 2 * MAX_HOSTS;
