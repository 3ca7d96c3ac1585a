//! Letters, and the vectors that the web app reads for them. If one has to change, the protocol changed.

use serde_json::{Value, json};

use super::frozen::{NOW, card, counting, damaged, device, host};
use super::star::{DESK, Star};
use super::{Tape, hex};
use crate::Violation;
use crate::card::Card;
use crate::keys::NoiseKey;
use crate::ledger::*;
use crate::link::expose_recovery;
use crate::mail::{Letter, MAX_LETTER, MAX_LETTER_DEVICES};
use crate::message::*;

#[test]
fn this_version_produces_the_frozen_vectors() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/vectors/mail-v1.json");
    let (other, id) = (NoiseKey([7; 32]), RemovalId([8; 16]));
    let letters = [Letter::Revoke { devices: vec![other] }, Letter::SignOut { id }].map(|letter| {
        let sealed = letter.seal(&device(), &host().noise().public(), &mut Tape(counting(40, 32))).unwrap();
        assert_eq!(
            Letter::open(host().noise(), &sealed, &mut Tape(counting(0, 32))),
            Ok((device().public(), letter.clone()))
        );
        json!({"letter": letter, "random": hex(&counting(40, 32)), "sealed": hex(&sealed)})
    });
    let listed = ListedDevice {
        key: other,
        id: other.device_id(),
        name: "Pixel".into(),
        person: "owner".into(),
        status: DeviceStatus::Active,
        fleets: vec!["laptop/default".into()],
        paired_at: NOW.wall,
        last_seen: None,
        may_start: false,
        expires_at: NOW.wall + GRANT_LIFETIME,
    };
    let row = |fleet, state| FleetReport { host_name: "laptop".into(), host: host().id(), fleet, state, mailed: false };
    let fleets = vec![row(Some("default".into()), Progress::Confirmed), row(None, Progress::Pending)];
    let computed = json!({
        "letters": letters,
        "recovery_link": expose_recovery(&"https://app.example/".parse().unwrap(), &device(), [Card::open(&card()).unwrap()].iter()),
        "pair_from_host": [PairFromHost::Cards { cards: vec![card()], others_only: true }],
        "from_host": [
            FromHost::Ties { linked: vec![host().id()], unlinked: vec![] },
            FromHost::Devices { devices: vec![listed] },
            FromHost::Report { device: Some(other), fleets },
            FromHost::Refused { reason: Refusal::SignedOut },
            FromHost::Refused { reason: Refusal::Suspended },
        ],
        "from_device": [
            FromDevice::Devices,
            FromDevice::Revoke { device: other },
            FromDevice::Rename { device: other, name: "Old".into() },
            FromDevice::SignOut { id },
        ],
    });
    assert_eq!(computed, serde_json::from_str::<Value>(&std::fs::read_to_string(path).unwrap()).unwrap());
}

#[test]
fn a_letter_that_is_damaged_misdirected_or_too_long_does_not_open() {
    let mut star = Star::new(1, 2);
    let (keys, from) = (star.hosts[DESK].keys.clone(), star.device());
    let mut seal = |count| {
        Letter::Revoke { devices: vec![NoiseKey([7; 32]); count] }.seal(&from, &keys.noise().public(), &mut star.rng)
    };
    let (full, overfull) = (seal(MAX_LETTER_DEVICES).unwrap(), seal(MAX_LETTER_DEVICES + 1).unwrap());
    assert!(seal(MAX_LETTER).is_err());
    let open = |host: usize, sealed: &[u8]| {
        Letter::open(star.hosts[host].keys.noise(), sealed, &mut Tape(counting(0, 32))).err()
    };
    assert_eq!((open(DESK, &full), open(1, &full)), (None, Some(Violation::Decryption)));
    assert_eq!(open(DESK, &overfull), Some(Violation::Malformed));
    for (case, bad) in damaged(&full) {
        assert!(open(DESK, &bad).is_some(), "{case}");
    }
}

#[test]
fn a_backlog_goes_out_in_letters_that_fit_with_the_revocation_first_and_ends_with_a_receipt() {
    let mut star = Star::linked(2);
    let phone = star.phone(DESK, &[1]);
    star.settle();
    for number in 0..400 {
        star.commit(DESK, vec![star.ledger(DESK).draft_name(phone, format!("Name {number}"), star.now)]);
    }
    let (removal, reader) = ([Removal::Revocation { device: phone }], star.id(1));
    star.remove(DESK, removal[0].clone());
    let (keys, letter) = (star.hosts[DESK].keys.clone(), star.ledger(DESK).letter_for(&reader, None));
    assert!(letter.seal(keys.noise(), &keys.noise().public(), &mut star.rng).is_ok());

    let mut receipt = star.mail(DESK, 1, None);
    assert!(star.ledger(1).is_revoked(&phone));
    let state = |star: &Star| {
        star.ledger(DESK).report(&removal, |_, _| false).into_iter().find(|row| row.host == reader).unwrap().state
    };
    assert_eq!(state(&star), Progress::Pending);
    for _ in 0..5 {
        let back = star.mail(1, DESK, receipt);
        receipt = star.mail(DESK, 1, back).or(receipt);
    }
    assert_eq!((state(&star), star.ledger(1).name(&phone)), (Progress::Confirmed, Some("Name 399")));
    assert!(!star.ledger(DESK).is_behind(&reader) && !star.ledger(1).is_behind(&star.id(DESK)));
}

#[test]
fn no_flood_pushes_a_real_removal_out_of_a_letter() {
    let mut star = Star::linked(3);
    let [revoked, rotated, revoked_by_flooder] = [(); 3].map(|()| star.phone(DESK, &[1]));
    star.settle();
    let host = star.id(1);
    let rotation = |id, fleet: &str, device| Removal::Rotation {
        id: RemovalId([id; 16]),
        host,
        fleet: Some(fleet.into()),
        device,
    };
    star.remove(DESK, Removal::Revocation { device: revoked });
    star.remove(DESK, rotation(0, "a", Some(rotated)));
    star.remove(2, Removal::Revocation { device: revoked_by_flooder });
    for number in 1..=200 {
        star.remove(2, rotation(number, "b", None));
        star.remove(DESK, Removal::Revocation { device: NoiseKey([number; 32]) });
    }
    star.push(2, DESK);
    star.mail(DESK, 1, None);
    assert!([revoked, rotated, revoked_by_flooder].iter().all(|device| !star.holds(device, 1, "a")));
}
