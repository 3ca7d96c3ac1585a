//! What one host gives another, and what it puts up with from one that has been hijacked.

use serde_json::json;

use super::star::{DESK, Star};
use crate::Violation;
use crate::keys::NoiseKey;
use crate::ledger::*;

#[test]
fn a_comparison_has_a_limited_number_of_ascending_ranges() {
    let star = Star::linked(2);
    let id = |number: u16| EntryId(std::array::from_fn(|at| number.to_be_bytes().get(at).copied().unwrap_or(0)));
    let is_taken = |ends: &[(u16, u16)]| {
        let range = |(first, last): &(u16, u16)| {
            let range = json!({"signer": star.id(1), "first": id(*first), "last": id(*last), "digest": id(0)});
            serde_json::from_value(range).unwrap()
        };
        star.ledger(DESK).compare(&ends.iter().map(range).collect::<Vec<_>>()).is_ok()
    };
    let points = |count| (0..count).map(|at| (at, at)).collect::<Vec<_>>();
    assert!(is_taken(&points(256)) && !is_taken(&points(257)));
    assert!(!is_taken(&[(2, 1)]) && !is_taken(&[(1, 2), (2, 3)]) && !is_taken(&[(3, 4), (1, 2)]));
}

#[test]
fn no_reply_keeps_a_sync_going_for_ever_or_names_too_many_entries() {
    let star = Star::linked(2);
    let outcome = |reply: Difference| {
        let mut push = star.ledger(DESK).push_to(star.id(1));
        (0..10).try_for_each(|_| match push.next(star.ledger(DESK)) {
            Some(SyncMessage::Compare { ranges }) => push.hear(vec![reply.clone(); ranges.len()]),
            _ => Ok(()),
        })
    };
    let holds = |count| Difference::Holds(vec![EntryId([0; 32]); count]);
    let outcomes = [holds(40), holds(41), Difference::Split].map(outcome);
    assert_eq!(outcomes, [Ok(()), Err(Violation::Malformed), Err(Violation::Malformed)]);
}

#[test]
fn a_removal_is_given_only_once_it_is_stored_and_then_first() {
    let mut star = Star::linked(2);
    star.phone(DESK, &[1]);
    let (device, now) = (NoiseKey([7; 32]), star.now);
    let removal = star.ledger(DESK).draft_removal(Removal::Revocation { device });
    assert!(star.hosts[DESK].ledger.merge([removal.clone()], now, |_, _| Err(())).stored.is_err());
    star.push(DESK, 1);
    assert!(!star.ledger(1).is_revoked(&device));

    let mut star = Star::linked(2);
    star.phone(DESK, &[1]);
    star.commit(DESK, vec![removal.clone()]);
    let mut push = star.ledger(DESK).push_to(star.id(1));
    let entries = loop {
        match push.next(star.ledger(DESK)).unwrap() {
            SyncMessage::Compare { ranges } => push.hear(star.ledger(1).compare(&ranges).unwrap()).unwrap(),
            given => break given,
        }
    };
    assert!(
        matches!(entries, SyncMessage::Entries { entries } if entries.len() == 2 && entries[0] == *removal.signed())
    );
}

#[test]
fn what_a_taker_failed_to_store_is_given_again() {
    let mut star = Star::linked(2);
    let (device, now) = (NoiseKey([7; 32]), star.now);
    let removal = star.ledger(DESK).draft_removal(Removal::Revocation { device });
    star.commit(DESK, vec![removal.clone()]);
    assert!(star.hosts[1].ledger.merge([removal], now, |_, _| Err(())).stored.is_err());
    star.push(DESK, 1);
    star.restart(1, Suspension::default());
    assert!(star.ledger(1).is_revoked(&device));
}
