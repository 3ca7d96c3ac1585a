//! What linked hosts may and may not do to each other.

use super::star::{DAY, DESK, ID, Star};
use crate::keys::NoiseKey;
use crate::ledger::*;
use crate::message::Refusal;
use crate::pair::Joiner;
use crate::time::Timestamp;

const THIEF: NoiseKey = NoiseKey([7; 32]);

/// A grant as a hijacked host would sign it, with whatever epoch that host knows.
fn forged(star: &Star, signer: usize, host: usize, fleet: &str, issued_at: Timestamp) -> Entry {
    let fleets = vec![FleetRef { host: star.id(host), name: fleet.into(), epoch: Epoch([1; 16]) }];
    let (name, expires_at) = ("Thief".into(), issued_at + GRANT_LIFETIME);
    let grant =
        Grant { guest: None, rights: None, device: THIEF, name, person: Person::Owner, fleets, issued_at, expires_at };
    Entry::sign(&star.hosts[signer].keys, Statement::Grant(grant))
}

#[test]
fn no_host_can_grant_what_was_not_offered_to_it() {
    let mut star = Star::linked(3);
    for (signer, host, fleet) in [(DESK, 1, "b"), (1, DESK, "a"), (1, 2, "a")] {
        let (device, fleets) = (star.device(), [star.fleet(host, fleet)]);
        assert_eq!(star.pair(signer, &device, &fleets), None);
        assert_eq!(star.merge(host, vec![forged(&star, signer, host, fleet, star.now)]), [EntryError::Overreach]);
        assert_eq!(star.ledger(host).admit(&THIEF, star.now), Err(Refusal::Unknown));
    }
}

#[test]
fn the_desk_cannot_use_a_fleets_own_epoch_to_outlast_its_offer() {
    let mut star = Star::linked(2);
    assert_eq!(star.merge(1, vec![forged(&star, DESK, 1, "a", star.now)]), []);
    assert!(!star.holds(&THIEF, 1, "a"));
}

#[test]
fn a_joined_host_links_nobody_and_makes_no_recovery_key_for_others() {
    let mut star = Star::new(1, 3);
    star.link(1, &["a"]);
    let (outsider, link) = (star.hosts[2].keys.clone(), LinkId([2; 16]));
    let card = star.ledger(2).card(&star.id(2)).unwrap().clone();
    let proof = star.reserve(1, Joiner::Host, outsider.noise()).unwrap();
    assert!(star.ledger(1).draft_link(proof, card.clone(), link, star.now).is_none());
    let said = [
        Statement::Link { link, card, serial: 1 },
        Statement::Recovery { key: THIEF, hosts: vec![], serial: u64::MAX },
    ];
    let entries = said.map(|said| Entry::sign(&star.hosts[1].keys, said)).into();
    assert_eq!(star.merge(DESK, entries), [EntryError::Overreach; 2]);
}

#[test]
fn a_proof_of_one_kind_of_code_does_not_serve_for_the_other() {
    let mut star = Star::new(1, 2);
    let (keys, card) = (star.hosts[1].keys.clone(), star.ledger(1).card(&star.id(1)).unwrap().clone());
    let [phones, hosts] = [Joiner::Device, Joiner::Host].map(|kind| star.reserve(DESK, kind, keys.noise()).unwrap());
    assert!(star.ledger(DESK).draft_link(phones, card, LinkId([2; 16]), star.now).is_none());
    assert!(star.ledger(DESK).draft_grant(hosts, Person::Owner, &[star.fleet(DESK, "a")], star.now).is_none());
}

#[test]
fn a_revocation_outlives_the_link_of_the_host_that_made_it() {
    let mut star = Star::linked(3);
    let phone = star.phone(DESK, &[2]);
    star.settle();
    star.remove(1, Removal::Revocation { device: phone });
    star.push(1, DESK);
    star.commit(DESK, star.ledger(DESK).draft_unlink(star.id(1), ID));
    star.mail(DESK, 2, None);
    assert_eq!(star.ledger(2).admit(&phone, star.now), Err(Refusal::Revoked));
    let late = star.ledger(1).draft_removal(Removal::Revocation { device: THIEF });
    assert_eq!(star.merge(2, vec![late]), [EntryError::UnknownSigner]);
}

#[test]
fn removing_a_lost_desk_ends_its_grants_on_every_joined_host_and_it_can_make_no_more() {
    let mut star = Star::linked(3);
    let (desks, own) = (star.phone(DESK, &[DESK, 1, 2]), star.phone(2, &[2]));
    star.settle();
    star.commit(1, star.ledger(1).draft_unlink(star.id(DESK), ID));
    star.mail(1, 2, None);
    let thief = star.phone(DESK, &[1, 2]);
    star.push(DESK, 2);
    for device in [desks, thief] {
        assert!(!star.holds(&device, 1, "a") && !star.holds(&device, 2, "a"));
    }
    assert!(star.holds(&own, 2, "a"));
    assert_eq!(star.ledger(2).hosts_lost_to(&desks, star.now), [star.id(DESK)].into());
}

#[test]
fn the_fleets_own_host_caps_a_grant_at_ninety_days_from_first_sight() {
    let mut star = Star::linked(2);
    let today = star.now;
    star.now = today + DAY * 1000;
    let phone = star.phone(DESK, &[1]);
    star.now = today;
    star.push(DESK, 1);
    assert_eq!(star.ledger(1).admit(&phone, today), Ok(today + GRANT_LIFETIME));
}

#[test]
fn a_renewal_is_capped_in_the_same_way() {
    let mut star = Star::linked(2);
    let (phone, today) = (star.phone(DESK, &[1]), star.now);
    star.settle();
    star.commit(DESK, star.ledger(DESK).draft_renewals(&phone, today + DAY * 80));
    star.now = today + DAY;
    star.push(DESK, 1);
    assert_eq!(star.ledger(1).admit(&phone, star.now), Ok(star.now + GRANT_LIFETIME));
}

#[test]
fn every_rotation_ends_the_grants_before_it_and_none_after() {
    let mut star = Star::new(1, 1);
    for round in 0..3 {
        let phone = star.phone(DESK, &[DESK]);
        assert!(star.holds(&phone, DESK, "a"));
        let id = RemovalId([round; 16]);
        star.remove(DESK, Removal::Rotation { id, host: star.id(DESK), fleet: None, device: None });
        assert!(!star.holds(&phone, DESK, "a"), "{round}");
    }
}

#[test]
fn a_renewal_changes_only_the_expiry_and_only_on_fleets_that_its_signer_may_grant() {
    let mut star = Star::linked(3);
    let phone = star.phone(DESK, &[DESK, 1, 2]);
    star.settle();
    star.remove(2, Removal::Rotation { id: ID, host: star.id(2), fleet: Some("a".into()), device: Some(phone) });
    star.now = star.now + DAY * 80;
    star.commit(1, star.ledger(1).draft_renewals(&phone, star.now));
    star.settle();
    star.now = star.now + DAY * 20;
    assert_eq!([DESK, 1, 2].map(|host| star.holds(&phone, host, "a")), [false, true, false]);
    star.commit(DESK, star.ledger(DESK).draft_renewals(&phone, star.now));
    star.settle();
    assert_eq!([DESK, 1, 2].map(|host| star.holds(&phone, host, "a")), [true, true, false]);
}

#[test]
fn a_sign_out_takes_effect_once_and_covers_a_grant_that_was_still_on_its_way() {
    let mut star = Star::linked(2);
    let (known, late) = (star.phone(1, &[1]), star.phone(DESK, &[1]));
    star.commit(1, star.ledger(1).draft_sign_out(ID));
    star.push(DESK, 1);
    assert_eq!(star.ledger(1).admit(&known, star.now), Err(Refusal::Revoked));
    assert_eq!(star.ledger(1).admit(&late, star.now), Err(Refusal::SignedOut));
    star.settle();
    assert_eq!(star.ledger(1).admit(&late, star.now), Err(Refusal::Revoked));

    let new = star.phone(DESK, &[DESK, 1]);
    star.settle();
    for host in [DESK, 1] {
        assert!(star.ledger(host).draft_sign_out(ID).is_empty());
        assert!(star.holds(&new, host, "a"));
    }
}

#[test]
fn a_sign_out_that_comes_back_from_another_host_spares_the_phone_paired_since() {
    let mut star = Star::linked(2);
    star.remove(1, Removal::SignOut { id: ID, host: star.id(1) });
    let (there, elsewhere) = (star.phone(1, &[1]), star.phone(DESK, &[DESK]));
    star.settle();
    assert!(star.holds(&there, 1, "a") && star.holds(&elsewhere, DESK, "a"));
}

#[test]
fn a_restore_holds_back_old_grants_even_where_a_confirmed_host_brings_them() {
    let mut star = Star::linked(2);
    let (in_backup, after_backup) = (star.phone(1, &[1]), star.phone(DESK, &[1]));
    let suspension = Suspension::after_restore(star.hosts[1].disk.len(), star.now);
    star.restart(1, suspension.clone());
    assert!(!star.ledger(1).trusts(&star.id(DESK)));
    let suspension = suspension.confirming_host(star.id(DESK));
    star.restart(1, suspension.clone());
    star.now.0 += 1;
    let after_restore = star.phone(DESK, &[1]);
    star.settle();
    let admitted = |star: &Star| {
        [in_backup, after_backup, after_restore].map(|device| star.ledger(1).admit(&device, star.now).err())
    };
    assert_eq!(admitted(&star), [Some(Refusal::Suspended), Some(Refusal::Suspended), None]);
    star.restart(1, suspension.confirming_device(in_backup));
    assert_eq!(admitted(&star), [None, Some(Refusal::Suspended), None]);
}

#[test]
fn a_sync_among_ten_thousand_entries_sends_only_what_the_other_side_lacks() {
    let mut star = Star::linked(2);
    let name = |star: &Star, serial| {
        Entry::sign(&star.hosts[DESK].keys, Statement::Name { device: THIEF, name: "x".into(), serial })
    };
    star.commit(DESK, (0..10_000).map(|serial| name(&star, serial)).collect());
    star.settle();
    let whole = std::mem::take(&mut star.traffic).0;
    star.commit(DESK, (10_000..10_003).map(|serial| name(&star, serial)).collect());
    star.settle();
    assert_eq!(star.hosts[1].disk.len(), star.hosts[DESK].disk.len());
    assert!(star.traffic.1 == 3 && star.traffic.0 < whole / 50, "{:?} of {whole}", star.traffic);
}

#[test]
fn a_joined_host_cannot_turn_an_owners_phone_into_a_guests() {
    let mut star = Star::linked(2);
    let device = star.phone(DESK, &[DESK]);
    let (person, issued_at) = (Person::Guest(PersonId([3; 16])), Timestamp(0));
    let grant = Grant {
        rights: None,
        guest: None,
        device,
        name: "Guest".into(),
        person,
        fleets: vec![],
        issued_at,
        expires_at: issued_at,
    };
    star.merge(DESK, vec![Entry::sign(&star.hosts[1].keys, Statement::Grant(grant))]);
    assert_eq!(star.ledger(DESK).device(&device, star.now).unwrap().person, Person::Owner);
}
