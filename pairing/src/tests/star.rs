//! Several hosts with their disks, on one fake clock. Host 0 is the desk.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::Value;

use crate::Signed;
use crate::card::Route;
use crate::code::Code;
use crate::keys::{HostId, HostKeys, NoiseKey, NoiseSecret};
use crate::ledger::*;
use crate::mail::Letter;
use crate::message::{Introduction, Refusal};
use crate::pair::{Joiner, Joining, Offer, Reservation};
use crate::time::{Now, Timestamp};

pub(super) const DESK: usize = 0;
pub(super) const FLEETS: [&str; 2] = ["a", "b"];
pub(super) const ID: RemovalId = RemovalId([9; 16]);
pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Star {
    pub(super) rng: StdRng,
    pub(super) now: Timestamp,
    pub(super) hosts: Vec<Host>,
    /// Bytes and entries that syncs have sent.
    pub(super) traffic: (usize, usize),
}

pub(super) struct Host {
    pub(super) keys: Arc<HostKeys>,
    pub(super) ledger: Ledger,
    pub(super) disk: Vec<Signed>,
}

impl Star {
    /// Hosts that are not yet linked, each with the fleets "a" and "b".
    pub(super) fn new(seed: u64, hosts: usize) -> Self {
        let mut star = Self {
            rng: StdRng::seed_from_u64(seed),
            now: Timestamp(1_800_000_000_000),
            hosts: Vec::new(),
            traffic: (0, 0),
        };
        for host in 0..hosts {
            let keys = Arc::new(HostKeys::generate(&mut star.rng));
            let (ledger, routes) =
                (Ledger::new(keys.clone()), [Route::Relay { origin: "https://relay.example".into() }]);
            let mut entries = Vec::from_iter(ledger.draft_card(&format!("host-{host}"), &routes, star.now));
            entries.extend(ledger.draft_fleets(&FLEETS.map(|name| (name.into(), Epoch([1; 16]))).into(), star.now));
            star.hosts.push(Host { keys, ledger, disk: Vec::new() });
            star.commit(host, entries);
        }
        star
    }

    /// Every other host has joined the desk and offers "a", and all are in sync.
    pub(super) fn linked(hosts: usize) -> Self {
        let mut star = Self::new(1, hosts);
        (1..hosts).for_each(|host| _ = star.link(host, &["a"]));
        star.settle();
        star
    }

    pub(super) fn id(&self, host: usize) -> HostId {
        self.hosts[host].keys.id()
    }

    pub(super) fn ledger(&self, host: usize) -> &Ledger {
        &self.hosts[host].ledger
    }

    pub(super) fn fleet(&self, host: usize, name: &str) -> FleetId {
        FleetId { host: self.id(host), name: name.into() }
    }

    pub(super) fn device(&mut self) -> NoiseSecret {
        NoiseSecret::generate(&mut self.rng)
    }

    /// Whether `judge` takes the device to hold this fleet of `host`.
    pub(super) fn holds_at(&self, judge: usize, device: &NoiseKey, host: usize, name: &str) -> bool {
        self.ledger(judge).holds(
            device,
            &FleetRef { host: self.id(host), name: name.into(), epoch: Epoch([1; 16]) },
            self.now,
        )
    }

    pub(super) fn holds(&self, device: &NoiseKey, host: usize, name: &str) -> bool {
        self.holds_at(host, device, host, name)
    }

    pub(super) fn refusal(&self, device: &NoiseKey, host: usize) -> Option<Refusal> {
        self.ledger(host).admission(device, self.now).err()
    }

    /// The signer's last entry of this kind, as a hijacker would alter it and some host sign it.
    pub(super) fn altered(&self, from: usize, kind: &str, signer: usize, changes: Value) -> Entry {
        let own = self.ledger(from).log().iter().rev().filter(|entry| entry.signer() == self.id(from));
        let bodies = own.map(|entry| serde_json::from_str::<Value>(&entry.signed().body).unwrap());
        let mut body = bodies.into_iter().find(|body| body["kind"] == kind).unwrap();
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Entry::sign(&self.hosts[signer].keys, serde_json::from_value(body).unwrap())
    }

    /// Returns why entries were refused.
    pub(super) fn merge(&mut self, host: usize, entries: Vec<Entry>) -> Vec<EntryError> {
        let Host { ledger, disk, .. } = &mut self.hosts[host];
        let store = |from: usize, entries: &[Entry]| {
            disk.splice(from.., entries.iter().map(|entry| entry.signed().clone()));
            Ok::<_, Infallible>(())
        };
        ledger.merge(entries, self.now, store).refused.into_iter().map(|(_, error)| error).collect()
    }

    pub(super) fn commit(&mut self, host: usize, entries: Vec<Entry>) {
        assert_eq!(self.merge(host, entries), []);
        self.now.0 += 1;
    }

    pub(super) fn remove(&mut self, host: usize, removal: Removal) {
        self.commit(host, vec![self.ledger(host).draft_removal(removal)]);
    }

    pub(super) fn restart(&mut self, host: usize, suspension: Suspension) {
        let Host { keys, ledger, disk } = &mut self.hosts[host];
        let log = disk.iter().map(|signed| Entry::open(signed.clone()).unwrap()).collect();
        *ledger = Ledger::load(keys.clone(), log, ledger.receipts().clone(), suspension);
    }

    pub(super) fn link(&mut self, host: usize, offered: &[&str]) -> LinkId {
        let (keys, link) = (self.hosts[host].keys.clone(), LinkId::generate(&mut self.rng));
        let proof = self.reserve(DESK, Joiner::Host, keys.noise()).unwrap();
        let [card, desk] = [host, DESK].map(|host| self.ledger(host).card(&self.id(host)).unwrap().clone());
        self.commit(DESK, self.ledger(DESK).draft_link(proof, card, link, self.now).unwrap());
        self.commit(host, self.ledger(host).draft_leaving().into_iter().collect());
        let names: BTreeSet<_> = offered.iter().map(|name| (*name).to_owned()).collect();
        let join = self.hosts[host].ledger.draft_join(link, desk, &names, &mut self.rng, self.now);
        self.commit(host, join);
        link
    }

    /// The grant, unless the host refuses the key or may not hand out those fleets.
    pub(super) fn pair(&mut self, host: usize, device: &NoiseSecret, fleets: &[FleetId]) -> Option<EntryId> {
        let proof = self.reserve(host, Joiner::Device, device)?;
        let grant = self.ledger(host).draft_grant(proof, Person::Owner, fleets, self.now)?;
        let id = grant.id();
        let given_back = self.ledger(host).draft_rights_for_pairing(device.public(), fleets, self.now);
        self.commit(host, [vec![grant], given_back].concat());
        Some(id)
    }

    /// A new device, paired by `host` with "a" on each of `hosts`.
    pub(super) fn phone(&mut self, host: usize, hosts: &[usize]) -> NoiseKey {
        let (device, fleets) = (self.device(), hosts.iter().map(|host| self.fleet(*host, "a")).collect::<Vec<_>>());
        self.pair(host, &device, &fleets).unwrap();
        device.public()
    }

    /// One direction of a sync, as the daemon runs it.
    pub(super) fn push(&mut self, from: usize, to: usize) {
        let (giver, taker) = (self.id(from), self.id(to));
        if !self.ledger(from).trusts(&taker) {
            return;
        }
        if !self.ledger(to).trusts(&giver) {
            let former =
                self.ledger(to).member(&giver).is_some_and(|member| member.link_status == LinkStatus::Unlinked);
            let words = if former { self.ledger(to).unlink_entries(&giver) } else { Vec::new() };
            return self.take(from, words);
        }
        let mut push = self.ledger(from).push_to(taker);
        while let Some(message) = push.next(self.ledger(from)) {
            self.traffic.0 += serde_json::to_vec(&message).unwrap().len();
            match message {
                SyncMessage::Compare { ranges } => {
                    let differences = self.ledger(to).compare(&ranges).unwrap();
                    self.traffic.0 += serde_json::to_vec(&differences).unwrap().len();
                    push.hear(differences).unwrap();
                }
                SyncMessage::Entries { entries } => {
                    self.traffic.1 += entries.len();
                    self.take(to, entries);
                }
                other => panic!("{other:?}"),
            }
        }
        push.finish(&mut self.hosts[from].ledger);
    }

    /// Syncs all pairs until nothing changes.
    pub(super) fn settle(&mut self) {
        let sizes = |star: &Self| star.hosts.iter().map(|host| host.disk.len()).collect::<Vec<_>>();
        for _ in 0..10 {
            let (before, count) = (sizes(self), self.hosts.len());
            (0..count * count)
                .filter(|pair| pair / count != pair % count)
                .for_each(|pair| self.push(pair / count, pair % count));
            if sizes(self) == before {
                return;
            }
        }
        panic!("the hosts never came to rest");
    }

    /// Reads a letter as the daemon does, and returns the receipt that is owed.
    pub(super) fn read(&mut self, from: usize, to: usize, letter: Letter) -> Option<EntryId> {
        let (sender, Letter::Entries { entries, through, receipt }) = (self.id(from), letter) else { panic!() };
        self.ledger(to).trusts(&sender).then_some(())?;
        receipt.into_iter().for_each(|receipt| self.hosts[to].ledger.take_receipt(sender, receipt));
        self.take(to, entries);
        through
    }

    pub(super) fn mail(&mut self, from: usize, to: usize, receipt: Option<EntryId>) -> Option<EntryId> {
        self.read(from, to, self.ledger(from).letter_for(&self.id(to), receipt))
    }

    pub(super) fn reserve(&mut self, host: usize, joiner: Joiner, key: &NoiseSecret) -> Option<Reservation> {
        let (code, now) = (Code::generate(&mut self.rng), Now { wall: self.now, monotonic: Duration::ZERO });
        let (mut offer, host) = (Offer::new(code.clone(), joiner, now), &self.hosts[host]);
        let (joining, first) = Joining::start(&code, joiner, key, &mut self.rng).unwrap();
        let (attempt, reply) = offer.greet(host.keys.noise(), &first, &mut self.rng, now).unwrap();
        let (_, third) = joining.finish(&reply, &Introduction::named("Pixel")).unwrap();
        offer.test(attempt, &third, &host.ledger, now).unwrap().verdict.ok()
    }

    fn take(&mut self, host: usize, signed: Vec<Signed>) {
        self.merge(host, signed.into_iter().map(|signed| Entry::open(signed).unwrap()).collect());
    }
}
