//! A linked host that floods the ledger.

use super::star::{DESK, Star};
use crate::keys::NoiseKey;
use crate::ledger::*;
use crate::message::Refusal;

fn key(number: usize) -> NoiseKey {
    NoiseKey(std::array::from_fn(|at| number.to_le_bytes().get(at).copied().unwrap_or(0)))
}

#[test]
fn a_flood_of_large_grants_is_refused_past_its_signers_bytes() {
    let mut star = Star::linked(2);
    let grant = |number, name: &str| {
        let fleets = vec![FleetRef { host: star.id(1), name: "f".repeat(64), epoch: Epoch([1; 16]) }; 5];
        let (device, person, issued_at) = (key(number), Person::Owner, star.now);
        let grant = Grant {
            rights: None,
            device,
            name: name.into(),
            person,
            fleets,
            issued_at,
            expires_at: issued_at,
            guest: None,
        };
        Entry::sign(&star.hosts[1].keys, Statement::Grant(grant))
    };
    let name = "n".repeat(1024 - grant(0, "").signed().body.len());
    let flood = (0..=8 * 1024).map(|number| grant(number, &name)).collect();
    assert_eq!(star.merge(DESK, flood), [EntryError::Full]);
    assert_eq!(star.ledger(DESK).devices().count(), 8 * 1024);
}

#[test]
fn a_flood_of_revocations_is_enforced_whole_and_leaves_room_to_confirm_a_hosts_own() {
    let mut star = Star::linked(2);
    let (phone, strangers) = (star.phone(DESK, &[DESK]), || (0..=16_000).map(key));
    let revocation = |device| Removal::Revocation { device };
    star.commit(DESK, strangers().map(|device| star.ledger(1).draft_removal(revocation(device))).collect());
    let desk = star.ledger(DESK);
    assert!(strangers().all(|device| desk.is_revoked(&device)));
    assert_eq!(desk.log().iter().filter(|it| it.signer() == desk.host() && it.removal().is_some()).count(), 16_000);
    assert!(desk.draft_revocation_for_phone(key(20_000)).is_none() && desk.draft_revocation_for_phone(phone).is_some());

    star.commit(DESK, vec![star.ledger(1).draft_removal(revocation(phone))]);
    let report = star.ledger(DESK).report(&[revocation(phone)], |_, _| false);
    assert!(report.iter().all(|row| row.state == Progress::Confirmed), "{report:?}");
    assert_eq!(star.refusal(&phone, DESK), Some(Refusal::Revoked));
}
