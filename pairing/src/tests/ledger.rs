use std::time::Duration;

use proptest::prelude::*;

use super::{World, merge};
use crate::keys::{HostKeys, NoiseKey};
use crate::ledger::*;
use crate::message::Refusal;
use crate::time::Timestamp;
use crate::{Signed, Violation, label};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const PHONE: NoiseKey = NoiseKey([1; 32]);

fn fleet(keys: &HostKeys, number: u8) -> FleetRef {
    FleetRef { host: keys.id(), name: format!("fleet-{number}"), epoch: Epoch([number; 16]) }
}

fn grant(device: NoiseKey, fleets: Vec<FleetRef>, issued_at: Timestamp) -> Grant {
    let expires_at = issued_at + GRANT_LIFETIME;
    Grant {
        device,
        name: "Pixel".into(),
        person: Person::Owner,
        fleets,
        issued_at,
        expires_at,
        guest: None,
        rights: None,
    }
}

fn signed(keys: &HostKeys, grant: Grant) -> Entry {
    Entry::sign(keys, Statement::Grant(grant))
}

/// A host with nine fleets.
fn world() -> World {
    let mut world = World::from_seed(1);
    let fleets = (0..9).map(|number| fleet(&world.keys, number)).map(|fleet| (fleet.name, fleet.epoch)).collect();
    for record in world.ledger.draft_fleets(&fleets, world.now.wall) {
        merge(&mut world.ledger, record, world.now.wall).unwrap();
    }
    world
}

fn revocation(ledger: &Ledger, device: NoiseKey) -> Entry {
    ledger.draft_removal(Removal::Revocation { device })
}

#[test]
fn a_grant_holds_only_the_fleet_host_and_epoch_that_it_names() {
    let World { keys, mut ledger, now, .. } = world();
    let named = fleet(&keys, 1);
    merge(&mut ledger, signed(&keys, grant(PHONE, vec![named.clone()], now.wall)), now.wall).unwrap();
    assert!(ledger.holds(&PHONE, &named, now.wall));
    for other in [
        FleetRef { name: "other".into(), ..named.clone() },
        FleetRef { epoch: Epoch([9; 16]), ..named.clone() },
        FleetRef { host: World::from_seed(2).keys.id(), ..named.clone() },
    ] {
        assert!(!ledger.holds(&PHONE, &other, now.wall), "{other:?}");
    }
}

#[test]
fn an_expiry_once_recorded_survives_a_clock_set_back() {
    let World { keys, mut ledger, now, .. } = world();
    merge(&mut ledger, signed(&keys, grant(PHONE, vec![fleet(&keys, 1)], now.wall)), now.wall).unwrap();
    let end = now.wall + GRANT_LIFETIME;
    assert_eq!(ledger.admit(&PHONE, Timestamp(end.0 - 1)), Ok(end));
    assert!(ledger.expiries_between(Timestamp(0), Timestamp(end.0 - 1)).is_empty());
    assert_eq!(ledger.admit(&PHONE, end), Err(Refusal::Expired));
    for entry in ledger.expiries_between(Timestamp(0), end) {
        merge(&mut ledger, entry, now.wall).unwrap();
    }
    assert_eq!(ledger.admit(&PHONE, now.wall), Err(Refusal::Expired));
    assert!(ledger.expiries_between(Timestamp(0), end).is_empty());
}

#[test]
fn grants_beyond_what_a_code_covers_are_refused() {
    let World { keys, mut ledger, now, .. } = world();
    let with = |count: u8| grant(PHONE, (0..count).map(|number| fleet(&keys, number)).collect(), now.wall);
    let too_long = Grant { expires_at: now.wall + GRANT_LIFETIME + Duration::from_millis(1), ..with(1) };
    let guest = Grant { person: Person::Guest(PersonId([3; 16])), ..with(1) };
    for bad in [with(0), with(9), too_long, guest] {
        assert_eq!(merge(&mut ledger, signed(&keys, bad), now.wall), Err(EntryError::Overreach));
    }
    assert_eq!(ledger.admit(&PHONE, now.wall), Err(Refusal::Unknown));
    assert_eq!(merge(&mut ledger, signed(&keys, with(8)), now.wall), Ok(()));
}

#[test]
fn forged_mislabelled_oversized_and_foreign_entries_are_refused() {
    let World { keys, mut ledger, now, .. } = world();
    let honest = grant(PHONE, vec![fleet(&keys, 1)], now.wall);
    let mut altered = signed(&keys, honest.clone()).signed().clone();
    altered.body = altered.body.replace("fleet-1", "fleet-2");
    let mislabelled = Signed::new(&keys, label::CARD, &Statement::Grant(honest.clone()));
    let oversized = signed(&keys, Grant { name: "x".repeat(crate::keys::signed::MAX_SIGNED_BODY), ..honest.clone() });
    let unknown_kind = Signed::new(&keys, label::ENTRY, &serde_json::json!({"kind": "later"}));
    for (bad, violation) in [
        (altered, Violation::Signature),
        (mislabelled, Violation::Signature),
        (oversized.signed().clone(), Violation::Malformed),
        (unknown_kind, Violation::Malformed),
    ] {
        assert_eq!(Entry::open(bad).err(), Some(EntryError::Invalid(violation)));
    }
    assert_eq!(merge(&mut ledger, signed(&World::from_seed(2).keys, honest), now.wall), Err(EntryError::UnknownSigner));
}

#[test]
fn a_ledger_full_of_grants_still_takes_a_revocation() {
    let World { keys, mut ledger, now, .. } = world();
    let numbered =
        |number: usize| signed(&keys, grant(PHONE, vec![fleet(&keys, 1)], Timestamp(now.wall.0 - number as u64)));
    for number in 0..MAX_ENTRIES_PER_KIND {
        merge(&mut ledger, numbered(number), now.wall).unwrap();
    }
    assert_eq!(merge(&mut ledger, numbered(MAX_ENTRIES_PER_KIND), now.wall), Err(EntryError::Full));
    assert_eq!(merge(&mut ledger, numbered(0), now.wall), Ok(()));
    let revocation = revocation(&ledger, PHONE);
    merge(&mut ledger, revocation, now.wall).unwrap();
    assert_eq!(ledger.admit(&PHONE, now.wall), Err(Refusal::Revoked));
}

#[test]
fn a_failed_write_keeps_a_revocation_in_force_unconfirmed_and_undoes_a_grant() {
    let World { keys, mut ledger, now, .. } = world();
    let (other, removal) = (NoiseKey([2; 32]), Removal::Revocation { device: PHONE });
    merge(&mut ledger, signed(&keys, grant(PHONE, vec![fleet(&keys, 1)], now.wall)), now.wall).unwrap();
    let (stored, both) = (
        ledger.log().len(),
        [signed(&keys, grant(other, vec![fleet(&keys, 1)], now.wall)), revocation(&ledger, PHONE)],
    );
    assert_eq!(ledger.merge(both, now.wall, |_, _| Err("full")).stored, Err("full"));
    assert_eq!(
        (ledger.admit(&PHONE, now.wall), ledger.admit(&other, now.wall)),
        (Err(Refusal::Revoked), Err(Refusal::Unknown))
    );
    assert_eq!(ledger.report(std::slice::from_ref(&removal), |_, _| false)[0].state, Progress::Pending);

    let retry =
        |from, entries: &[Entry]| (from == stored && entries[0].removal() == Some(&removal)).then_some(()).ok_or(());
    assert_eq!(ledger.merge([], now.wall, retry).stored, Ok(()));
    assert_eq!(ledger.report(&[removal], |_, _| false)[0].state, Progress::Confirmed);
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Grant { device: u8, fleet: u8, day: u32 },
    Revoke { device: u8 },
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..4u8, 0..3u8, 0..100u32).prop_map(|(device, fleet, day)| Step::Grant { device, fleet, day }),
        1 => (0..4u8).prop_map(|device| Step::Revoke { device }),
    ]
}

/// The model: a revocation anywhere in the list beats every grant.
fn model_holds(steps: &[Step], who: u8, what: u8, today: u32) -> bool {
    let granted = |step: &Step| matches!(*step, Step::Grant { device, fleet, day } if (device, fleet) == (who, what) && today < day + 90);
    let revoked = |step: &Step| matches!(*step, Step::Revoke { device } if device == who);
    steps.iter().any(granted) && !steps.iter().any(revoked)
}

proptest! {
    #[test]
    fn rights_match_the_model_in_any_order_and_with_repeats(
        steps in prop::collection::vec(step(), 0..12).prop_flat_map(|steps| Just([steps.clone(), steps].concat()).prop_shuffle()),
        today in 0..200u32,
    ) {
        let World { keys, mut ledger, now, .. } = world();
        for (done, step) in steps.iter().enumerate() {
            let entry = match *step {
                Step::Grant { device, fleet: number, day } => {
                    signed(&keys, grant(NoiseKey([device; 32]), vec![fleet(&keys, number)], now.wall + DAY * day))
                }
                Step::Revoke { device } => revocation(&ledger, NoiseKey([device; 32])),
            };
            merge(&mut ledger, Entry::open(entry.signed().clone()).unwrap(), now.wall + DAY * 100).unwrap();
            for (device, number) in (0..4).flat_map(|device| (0..3).map(move |number| (device, number))) {
                let holds = ledger.holds(&NoiseKey([device; 32]), &fleet(&keys, number), now.wall + DAY * today);
                prop_assert_eq!(holds, model_holds(&steps[..=done], device, number, today));
            }
        }
    }
}
