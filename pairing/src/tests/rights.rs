//! What a device may do in a fleet, and who can change that.

use serde_json::{Value, json};

use super::star::{DAY, DESK, ID, Star};
use crate::keys::NoiseKey;
use crate::ledger::*;
use crate::pair::Joiner;
use crate::prompt::PromptId;
use crate::right::Right::{self, Answer, Read, Send};
use crate::{Signed, label};

const SERVER: usize = 1;

impl Star {
    /// What `host` lets the device do in its fleet "a".
    fn rights(&self, device: &NoiseKey, host: usize) -> Vec<Right> {
        let may = |right: &Right| self.ledger(host).may(device, *right, &self.fleet_a(host), self.now);
        [Answer, Read, Send, Right::Unknown].into_iter().filter(may).collect()
    }

    fn fleet_a(&self, host: usize) -> FleetRef {
        FleetRef { host: self.id(host), name: "a".into(), epoch: Epoch([1; 16]) }
    }

    fn draft(&self, signer: usize, device: NoiseKey, host: usize, wanted: &[Right]) -> Vec<Entry> {
        let draft =
            self.ledger(signer).draft_rights(device, &self.fleet(host, "a"), wanted, &Right::PAIRED, self.now).unwrap();
        draft.taking.into_iter().chain(draft.giving).collect()
    }

    fn set(&mut self, signer: usize, device: NoiseKey, host: usize, wanted: &[Right]) {
        self.commit(signer, self.draft(signer, device, host, wanted));
    }

    fn seen_by(&self, judge: usize, device: &NoiseKey, host: usize) -> (Vec<Right>, bool) {
        let DeviceRights { rights, is_pending } =
            self.ledger(judge).rights_in(device, &self.fleet(host, "a"), self.now);
        (rights, is_pending)
    }

    /// Signs the very JSON that is given, as another version or a hijacker would.
    fn raw(&self, signer: usize, body: &Value) -> Entry {
        Entry::open(Signed::new(&self.hosts[signer].keys, label::ENTRY, body)).unwrap()
    }

    /// A device that the desk has paired for "a" on each of `hosts`, by a grant with these rights or with no such field.
    fn phone_with(&mut self, hosts: &[usize], rights: Option<Value>) -> NoiseKey {
        let (device, fleets) = (self.device(), hosts.iter().map(|host| self.fleet(*host, "a")).collect::<Vec<_>>());
        let proof = self.reserve(DESK, Joiner::Device, &device).unwrap();
        let mut grant = body(&self.ledger(DESK).draft_grant(proof, Person::Owner, &fleets, self.now).unwrap());
        grant.as_object_mut().unwrap().remove("rights").unwrap();
        if let Some(rights) = rights {
            grant["rights"] = rights;
        }
        self.commit(DESK, vec![self.raw(DESK, &grant)]);
        device.public()
    }

    /// A change in the server's fleet that names the epoch of its offer, if it has one.
    fn forged(&self, signer: usize, device: NoiseKey, fleet: &str, given: bool, serial: u64) -> Entry {
        let listing = self.listing(SERVER, fleet);
        let epoch = listing["offer"].get("epoch").unwrap_or(&listing["epoch"]);
        let fleet = json!({"host": self.id(SERVER), "name": fleet, "epoch": epoch});
        let rights = ["answer", "read", "send"];
        let change = json!({"kind": "rights", "device": device, "fleet": fleet, "rights": rights, "given": given, "serial": serial});
        self.raw(signer, &change)
    }

    fn listing(&self, host: usize, fleet: &str) -> Value {
        let own = self.ledger(host).log().iter().rev().filter(|entry| entry.signer() == self.id(host));
        own.map(body).find(|body| body["kind"] == "fleet" && body["name"] == fleet).unwrap()
    }

    fn withdraw_offer(&mut self) {
        let entries = self.hosts[SERVER].ledger.draft_offer(&[].into(), &mut self.rng, self.now);
        self.commit(SERVER, entries);
    }
}

fn body(entry: &Entry) -> Value {
    serde_json::from_str(&entry.signed().body).unwrap()
}

#[test]
fn a_grant_that_names_no_rights_keeps_exactly_answer_until_it_is_given_more() {
    let mut star = Star::linked(2);
    let (old, new) = (star.phone_with(&[DESK, SERVER], None), star.phone(DESK, &[DESK, SERVER]));
    let check = |star: &Star| {
        assert_eq!([old, new].map(|device| star.rights(&device, DESK)), [vec![Answer], Right::PAIRED.into()]);
    };
    star.settle();
    check(&star);
    assert_eq!(star.rights(&old, SERVER), [Answer]);

    for _ in 0..2 {
        star.now = star.now + DAY * 60;
        [old, new].iter().for_each(|device| star.commit(DESK, star.ledger(DESK).draft_renewals(device, star.now)));
        check(&star);
    }
    star.restart(DESK, Suspension::after_restore(star.hosts[DESK].disk.len(), star.now));
    assert_eq!((star.rights(&new, DESK), star.seen_by(DESK, &old, DESK).0), (vec![], vec![Answer]));
    star.restart(DESK, star.ledger(DESK).suspension().confirming_device(old).confirming_device(new));
    check(&star);

    star.set(DESK, old, DESK, &[Answer, Read]);
    assert_eq!(star.rights(&old, DESK), [Answer, Read]);
    star.now = star.now + GRANT_LIFETIME;
    assert_eq!(star.rights(&old, DESK), []);
}

#[test]
fn restating_a_grant_keeps_its_rights_and_those_of_a_later_version_do_nothing() {
    let mut star = Star::linked(2);
    let old = star.phone_with(&[DESK, SERVER], None);
    let later = star.phone_with(&[DESK, SERVER], Some(json!(["read", "start", "unknown"])));
    let limited = star.phone(DESK, &[DESK, SERVER]);
    star.set(DESK, limited, DESK, &[Send]);
    let card = star.ledger(SERVER).card(&star.id(SERVER)).unwrap().clone();
    let joining = star.hosts[DESK].ledger.draft_join(LinkId([4; 16]), card, &[].into(), &mut star.rng, star.now);
    let restated = |device: NoiseKey| joining.iter().map(body).find(|body| body["device"] == json!(device)).unwrap();
    assert_eq!(restated(old).get("rights"), None);
    assert_eq!(restated(later)["rights"], json!(["read", "start", "unknown"]));
    star.commit(DESK, joining);
    assert_eq!([old, later, limited].map(|device| star.rights(&device, DESK)), [[Answer], [Read], [Send]]);

    let named: Vec<_> = star.draft(DESK, later, DESK, &[Answer]).iter().map(|it| body(it)["rights"].clone()).collect();
    assert_eq!(named, [json!(["read", "send"]), json!(["answer"])]);
}

#[test]
fn a_device_without_answer_holds_its_fleet_but_cannot_attend_it() {
    let mut star = Star::new(1, 1);
    let (device, fleet) = (star.device(), star.fleet_a(DESK));
    let (phone, prompt) = (device.public(), PromptId::generate(&mut star.rng));
    let state = |star: &Star| {
        let (ledger, now) = (star.ledger(DESK), star.now);
        let may_answer = ledger.authorize(phone, prompt, &fleet, now).is_some();
        (ledger.holds(&phone, &fleet, now), may_answer, ledger.can_be_answered(&fleet, now))
    };
    star.pair(DESK, &device, &[fleet.id()]).unwrap();
    assert_eq!(state(&star), (true, true, true));
    star.set(DESK, phone, DESK, &[Read]);
    assert_eq!(state(&star), (true, false, false));
    assert!(star.draft(DESK, phone, DESK, &[Read]).is_empty());

    star.pair(DESK, &device, &[fleet.id()]).unwrap();
    assert_eq!(star.rights(&phone, DESK), Right::PAIRED);
}

#[test]
fn when_a_write_fails_what_is_taken_applies_and_what_is_given_does_not() {
    let mut star = Star::linked(2);
    let phone = star.phone_with(&[SERVER], None);
    star.settle();
    let entries = star.draft(DESK, phone, SERVER, &[Read]);
    for host in [DESK, SERVER] {
        let merged = star.hosts[host].ledger.merge(entries.clone(), star.now, |_, _| Err(()));
        assert!(merged.stored.is_err());
        assert_eq!(star.seen_by(host, &phone, SERVER).0, []);
    }
    assert_eq!(star.rights(&phone, SERVER), []);
    star.push(SERVER, DESK);
    assert_eq!(star.seen_by(DESK, &phone, SERVER), (vec![], true), "it is not stored, so it is not confirmed");

    star.commit(SERVER, Vec::new());
    star.set(DESK, phone, SERVER, &[Read]);
    star.settle();
    assert_eq!((star.rights(&phone, SERVER), star.seen_by(DESK, &phone, SERVER).1), (vec![Read], false));
}

#[test]
fn the_desks_change_is_pending_until_the_fleets_own_host_has_signed_for_it() {
    let mut star = Star::linked(3);
    let phone = star.phone(DESK, &[SERVER]);
    star.settle();
    star.set(DESK, phone, SERVER, &[Read]);
    let change = star.ledger(DESK).log().last().unwrap().id();
    star.commit(2, vec![star.raw(2, &json!({"kind": "rights_stored", "change": change, "after": 0}))]);
    star.push(2, DESK);
    assert_eq!(star.seen_by(DESK, &phone, SERVER), (vec![Read], true));
    assert_eq!(star.rights(&phone, SERVER), Right::PAIRED);

    let receipt = star.mail(DESK, SERVER, None);
    assert_eq!(star.rights(&phone, SERVER), [Read]);
    star.mail(SERVER, DESK, receipt);
    assert_eq!(star.seen_by(DESK, &phone, SERVER), (vec![Read], false));
}

#[test]
fn the_desk_cannot_give_back_what_the_fleets_own_host_took() {
    let mut star = Star::linked(2);
    let (device, fleets) = (star.device(), [star.fleet(SERVER, "a")]);
    let phone = device.public();
    star.pair(DESK, &device, &fleets).unwrap();
    star.settle();
    star.set(SERVER, phone, SERVER, &[Answer, Read]);
    star.settle();
    star.set(DESK, phone, SERVER, &[Read, Send]);
    star.settle();
    assert_eq!(star.rights(&phone, SERVER), [Read]);

    star.commit(DESK, vec![star.forged(DESK, phone, "a", true, u64::MAX)]);
    star.remove(DESK, Removal::Rotation { id: ID, host: star.id(SERVER), fleet: None, device: Some(phone) });
    star.pair(DESK, &device, &fleets).unwrap();
    star.settle();
    assert_eq!(star.rights(&phone, SERVER), [Answer, Read]);

    star.pair(SERVER, &device, &fleets).unwrap();
    assert_eq!(star.rights(&phone, SERVER), Right::PAIRED);
}

#[test]
fn no_serial_makes_the_desks_change_last_for_ever() {
    let mut star = Star::linked(2);
    let phone = star.phone_with(&[SERVER], None);
    star.commit(DESK, vec![star.forged(DESK, phone, "a", true, u64::MAX)]);
    star.set(DESK, phone, SERVER, &[Answer]);
    star.settle();
    assert_eq!(star.rights(&phone, SERVER), [Answer]);

    star.commit(DESK, vec![star.forged(DESK, phone, "a", false, u64::MAX)]);
    star.settle();
    assert_eq!(star.rights(&phone, SERVER), []);
    star.set(SERVER, phone, SERVER, &Right::PAIRED);
    star.settle();
    for wanted in [&[Read][..], &Right::PAIRED] {
        star.set(DESK, phone, SERVER, wanted);
        star.settle();
        assert_eq!(star.rights(&phone, SERVER), wanted);
    }

    // The order of arrival does not matter.
    star.hosts[SERVER].disk.reverse();
    star.restart(SERVER, Suspension::default());
    assert_eq!(star.rights(&phone, SERVER), Right::PAIRED);
}

#[test]
fn a_host_changes_rights_only_in_fleets_that_it_may_grant() {
    let mut star = Star::linked(3);
    let phone = star.phone(SERVER, &[SERVER]);
    let own_grant = star.altered(SERVER, "grant", SERVER, json!({"device": NoiseKey([7; 32]), "rights": null}));
    star.commit(SERVER, vec![own_grant]);
    let old = NoiseKey([7; 32]);
    star.settle();
    for (signer, fleet) in [(DESK, "b"), (2, "a")] {
        let refusal =
            star.ledger(signer).draft_rights(phone, &star.fleet(SERVER, fleet), &[], &Right::ALL, star.now).err();
        assert_eq!(refusal, Some(RightsRefusal::NotOffered));
        let forged = [true, false].map(|given| star.forged(signer, old, fleet, given, u64::MAX));
        assert_eq!(star.merge(SERVER, forged.into()), [EntryError::Overreach; 2]);
    }

    star.set(DESK, old, SERVER, &Right::PAIRED);
    star.set(DESK, phone, SERVER, &[Read]);
    star.settle();
    assert_eq!(star.rights(&old, SERVER), Right::PAIRED);
    let late = star.forged(DESK, phone, "a", true, u64::MAX);
    star.withdraw_offer();
    star.commit(SERVER, vec![late, star.forged(DESK, old, "a", true, u64::MAX)]);
    assert_eq!([old, phone].map(|device| star.rights(&device, SERVER)), [[Answer], [Read]]);
}

#[test]
fn a_guest_has_no_right_whatever_is_signed() {
    let mut star = Star::linked(2);
    let device = star.device();
    let (key, guest) = (device.public(), Guest { id: PersonId([3; 16]), name: "Grandma".into() });
    let proof = star.reserve(SERVER, Joiner::Device, &device).unwrap();
    star.commit(SERVER, vec![star.ledger(SERVER).draft_guest_grant(proof, guest, star.now).unwrap()]);
    let rights = json!(["answer", "read", "send"]);
    let with_rights = star.altered(SERVER, "grant", DESK, json!({"rights": rights}));
    let with_fleet = star.altered(SERVER, "grant", DESK, json!({"rights": rights, "fleets": [star.fleet_a(SERVER)]}));
    let forged = vec![with_rights, with_fleet, star.forged(DESK, key, "a", true, 1)];
    assert_eq!(star.merge(SERVER, forged), [EntryError::Overreach]);
    assert_eq!((star.refusal(&key, SERVER), star.rights(&key, SERVER)), (None, vec![]));
    assert_eq!(star.seen_by(SERVER, &key, SERVER).0, []);
}

#[test]
fn no_change_is_made_for_a_host_until_it_says_that_it_checks_rights() {
    let mut star = Star::linked(2);
    let mut listing = star.listing(SERVER, "a");
    listing["offer"].as_object_mut().unwrap().remove("checks_rights").unwrap();
    listing["serial"] = json!(star.now);
    star.commit(SERVER, vec![star.raw(SERVER, &listing)]);
    let phone = star.phone(DESK, &[SERVER]);
    star.settle();
    let refusal = star.ledger(DESK).draft_rights(phone, &star.fleet(SERVER, "a"), &[Read], &Right::ALL, star.now).err();
    assert_eq!((refusal, star.seen_by(DESK, &phone, SERVER).0), (Some(RightsRefusal::NotChecked), vec![Answer]));

    star.now = star.now + DAY;
    let withdrawal = star.hosts[SERVER].ledger.draft_offer(&[].into(), &mut star.rng, star.now);
    star.now = star.now + DAY;
    let fleets = ["a", "b"].map(|name| (name.into(), Epoch([1; 16]))).into();
    star.commit(SERVER, star.ledger(SERVER).draft_fleets(&fleets, star.now));
    assert!(star.ledger(SERVER).draft_fleets(&fleets, star.now).is_empty());
    star.settle();
    assert_eq!(star.seen_by(DESK, &phone, SERVER).0, Right::PAIRED);
    star.set(DESK, phone, SERVER, &[Read]);

    // As after a restore, when a linked host returns what the backup lacked.
    star.commit(SERVER, withdrawal);
    assert!(!star.holds(&phone, SERVER, "a"));
}
