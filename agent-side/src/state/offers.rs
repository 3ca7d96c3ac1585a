//! The codes that are live. They exist in memory only.

use std::collections::BTreeSet;

use tokio::sync::mpsc;
use wicket_pairing::code::{Code, Nameplate};
use wicket_pairing::ledger::{Entry, FleetRef, MAX_GRANT_FLEETS, Person};
use wicket_pairing::message::{PairFromHost, PairRefusal};
use wicket_pairing::pair::{Death, Joiner, MAX_WRONG_TRIES, Offer, Proven, Reservation, Try, TryError, check_words};
use wicket_pairing::time::Timestamp;
use wicket_transport::{MAX_NAMEPLATES_PER_HOST, MAX_TICKETS};

use super::{Connection, State};
use crate::admin::PairEvent;
use crate::{Error, now};

pub(super) struct LiveOffer {
    offer: Offer,
    code: Code,
    fleets: Vec<FleetRef>,
    /// A used code stays until it expires, so that its device can finish after a cut.
    used: bool,
    desk: mpsc::Sender<OfferEvent>,
}

/// What the desk hears about its code.
pub(crate) enum OfferEvent {
    Routed,
    Pair(PairEvent),
    Failed(Error),
}

/// A code that the relay has been asked to route.
pub(crate) struct NewOffer {
    pub(crate) code: Code,
    pub(crate) expires_at: Timestamp,
    pub(crate) fleets: Vec<String>,
    pub(crate) events: mpsc::Receiver<OfferEvent>,
}

impl State {
    /// Makes a code for the named fleets or, with none named, for the project's.
    pub(crate) fn offer(&mut self, names: &[String], project: &str) -> Result<NewOffer, Error> {
        let names: BTreeSet<_> = names.iter().collect();
        let fleets = match names.len() {
            0 => vec![self.fleets.of_project(project)?],
            1..=MAX_GRANT_FLEETS => names.iter().map(|name| self.fleets.named(name)).collect::<Result<_, _>>()?,
            count => return Err(Error::TooManyFleets(count)),
        };
        self.require_room_for_a_device()?;
        if self.offers.len() >= MAX_NAMEPLATES_PER_HOST {
            let used = self.offers.iter().filter(|(_, live)| live.used).min_by_key(|(_, live)| live.offer.expires_at());
            self.drop_offer(*used.ok_or(Error::TooManyCodes)?.0);
        }
        let Connection::Up(orders) = &self.connection else {
            return Err(Error::NotConnected(self.problem().unwrap_or_else(|| "Try again in a moment.".into())));
        };
        let code = loop {
            let code = Code::generate(&mut rand::rng());
            if !self.offers.contains_key(&code.nameplate()) {
                break code;
            }
        };
        orders.claim(code.nameplate());
        let (offer, (desk, events)) = (Offer::new(code.clone(), Joiner::Device, now()), mpsc::channel(MAX_EVENTS));
        let names = fleets.iter().map(|fleet| fleet.name.clone()).collect();
        let new = NewOffer { code: code.clone(), expires_at: offer.expires_at(), fleets: names, events };
        self.offers.insert(code.nameplate(), LiveOffer { offer, code, fleets, used: false, desk });
        Ok(new)
    }

    pub(crate) fn claimed(&mut self, nameplate: Nameplate, granted: bool) {
        match self.offers.get(&nameplate) {
            // A relay may say this any number of times, and must not crowd out what matters.
            Some(live) if granted && live.desk.capacity() == MAX_EVENTS => live.tell(OfferEvent::Routed),
            Some(_) if !granted => self.end_offer(nameplate, OfferEvent::Failed(Error::NameplateRefused)),
            _ => {}
        }
    }

    /// Cancels a code whose desk has stopped watching, unless it has been used.
    pub(crate) fn abandon(&mut self, code: &Code) {
        if self.offers.get(&code.nameplate()).is_some_and(|live| live.code == *code && !live.used) {
            self.drop_offer(code.nameplate());
        }
    }

    pub(crate) fn drop_dead_offers(&mut self) {
        let dead =
            self.offers.iter_mut().filter_map(|(nameplate, live)| Some((*nameplate, live.offer.check(now()).err()?)));
        for (nameplate, death) in dead.collect::<Vec<_>>() {
            let event = match death {
                Death::Expired => OfferEvent::Pair(PairEvent::Expired),
                Death::WrongTries => OfferEvent::Failed(Error::CodeGuessedAt),
            };
            self.end_offer(nameplate, event);
        }
    }

    pub(super) fn cancel_offers_of(&mut self, fleet: &str) {
        let covering = self.offers.iter().filter(|(_, live)| live.fleets.iter().any(|covered| covered.name == fleet));
        for nameplate in covering.map(|(nameplate, _)| *nameplate).collect::<Vec<_>>() {
            self.end_offer(nameplate, OfferEvent::Failed(Error::NoSuchFleet(fleet.into())));
        }
    }

    pub(crate) fn greet(&mut self, nameplate: Nameplate, first: &[u8]) -> Option<(Try, Vec<u8>)> {
        self.offers.get_mut(&nameplate)?.offer.greet(self.keys.noise(), first, &mut rand::rng(), now()).ok()
    }

    /// Tests a guess. A right one comes back with the code that it was right for.
    pub(crate) fn test(&mut self, nameplate: Nameplate, attempt: Try, third: &[u8]) -> Option<(Proven, Code)> {
        let live = self.offers.get_mut(&nameplate)?;
        let tested = live.offer.test(attempt, third, &self.ledger, now());
        if let Err(TryError::Wrong { tries_left }) = tested {
            live.tell(OfferEvent::Pair(PairEvent::WrongTry { tries_left }));
        }
        let code = live.code.clone();
        self.drop_dead_offers();
        Some((tested.ok()?, code))
    }

    /// Signs and flushes the grant, now that the device has stored the cards. Returns what to tell it.
    pub(crate) fn grant(&mut self, code: &Code, proof: Reservation) -> Result<PairFromHost, PairRefusal> {
        self.drop_dead_offers();
        let (nameplate, device) = (code.nameplate(), proof.device());
        let live = self.offers.get(&nameplate).filter(|live| live.code == *code).ok_or(PairRefusal::Expired)?;
        let (fleets, used) = (live.fleets.clone(), live.used);
        let names = fleets.iter().map(|fleet| fleet.name.clone()).collect();
        if self.ledger.is_revoked(&device) {
            return Err(PairRefusal::Revoked);
        }
        if !used {
            let entry = Entry::grant(&self.keys, proof, Person::Owner, fleets, now().wall);
            if let Err(error) = self.require_room_for_a_device().and_then(|()| self.give(&entry)) {
                self.end_offer(nameplate, OfferEvent::Failed(error));
                return Err(PairRefusal::Failed);
            }
            tracing::info!("paired the device {}", device.device_id());
        }
        let info = self.device_info(&device).ok_or(PairRefusal::Failed)?;
        let paired = PairFromHost::Paired { name: info.name.clone(), fleets: names };
        let others = self.devices_named(&info.name).into_iter().filter(|other| *other != device);
        let namesakes = others.filter(|other| !self.ledger.is_revoked(other)).map(|other| other.device_id()).collect();
        let check_words = check_words(&self.keys.noise().public(), &device);
        if let Some(live) = self.offers.get_mut(&nameplate) {
            live.used = true;
            live.tell(OfferEvent::Pair(PairEvent::Paired { device: info, check_words, namesakes }));
        }
        Ok(paired)
    }

    fn require_room_for_a_device(&self) -> Result<(), Error> {
        if self.admitted(now().wall).count() < MAX_TICKETS { Ok(()) } else { Err(Error::TooManyDevices) }
    }

    fn end_offer(&mut self, nameplate: Nameplate, last: OfferEvent) {
        if let Some(live) = self.drop_offer(nameplate) {
            live.tell(last);
        }
    }

    fn drop_offer(&mut self, nameplate: Nameplate) -> Option<LiveOffer> {
        if let Connection::Up(orders) = &self.connection {
            orders.release(nameplate);
        }
        self.offers.remove(&nameplate)
    }
}

impl LiveOffer {
    fn tell(&self, event: OfferEvent) {
        // It fails only once the desk has gone.
        let _ = self.desk.try_send(event);
    }
}

/// All that can happen to one code: it is routed, guessed at, and ends.
const MAX_EVENTS: usize = MAX_WRONG_TRIES as usize + 2;
