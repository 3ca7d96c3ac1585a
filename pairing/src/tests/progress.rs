//! What a host reports of a removal, and what it still owes the others.

use super::guests::GRANDMA;
use super::star::{DESK, ID, Star};
use crate::app::Access;
use crate::keys::NoiseKey;
use crate::ledger::Progress::{Confirmed, Pending, Unlinked};
use crate::ledger::*;
use crate::mail::Letter;
use crate::passkey::Requirement;

/// The desk's rows as "host/fleet", as if every letter had been taken.
fn report(star: &Star, removal: &Removal) -> Vec<(String, Progress, bool)> {
    let rows = star.ledger(DESK).report(std::slice::from_ref(removal), |_, _| true).into_iter();
    rows.map(|row| (format!("{}/{}", row.host_name, row.fleet.unwrap_or_default()), row.state, row.mailed)).collect()
}

fn pending(star: &Star) -> Vec<Removal> {
    star.ledger(DESK).pending().cloned().collect()
}

#[test]
fn a_revocation_is_confirmed_only_by_each_hosts_own_signature() {
    let mut star = Star::linked(4);
    let removal = Removal::Revocation { device: star.phone(DESK, &[DESK, 1, 3]) };
    star.remove(DESK, removal.clone());
    star.remove(DESK, Removal::Revocation { device: NoiseKey([7; 32]) });
    star.push(DESK, 1);
    let row = |name: &str, state, mailed| (name.to_owned(), state, mailed);
    assert_eq!(report(&star, &removal)[1], row("host-1/a", Pending, true));
    assert!(star.ledger(DESK).report(std::slice::from_ref(&removal), |_, _| false).iter().all(|row| !row.mailed));

    star.push(1, DESK);
    star.commit(DESK, star.ledger(3).draft_leaving().into_iter().collect());
    let expected = [
        row("host-0/a", Confirmed, false),
        row("host-1/a", Confirmed, false),
        row("host-2/", Pending, true),
        row("host-3/a", Unlinked, false),
    ];
    assert_eq!((report(&star, &removal), pending(&star)), (expected.into(), vec![removal]));
    star.settle();
    assert_eq!(pending(&star), []);
}

#[test]
fn a_removal_that_is_not_on_the_disk_is_pending_and_told_to_nobody() {
    let mut star = Star::linked(2);
    let removal = Removal::Revocation { device: star.phone(DESK, &[DESK]) };
    star.settle();
    let entries = [DESK, 1].map(|host| star.ledger(host).draft_removal(removal.clone()));
    assert!(star.hosts[DESK].ledger.merge(entries, star.now, |_, _| Err(())).stored.is_err());
    assert_eq!((report(&star, &removal)[0].1, pending(&star)), (Pending, vec![removal]));

    let mut star = Star::linked(2);
    let entry = star.ledger(DESK).draft_removal(Removal::Dismissal { person: GRANDMA });
    assert!(star.hosts[DESK].ledger.merge([entry], star.now, |_, _| Err(())).stored.is_err());
    assert!(!star.ledger(DESK).is_behind(&star.id(1)));
}

#[test]
fn a_removal_concerns_only_the_fleets_that_it_reaches() {
    let mut star = Star::new(1, 3);
    let link = star.link(1, &["a"]);
    star.link(2, &["a"]);
    star.commit(2, star.ledger(2).draft_fleets(&[("a".into(), Epoch([1; 16]))].into(), star.now));
    star.settle();
    let rotation = |fleet| Removal::Rotation { id: ID, host: star.id(1), fleet, device: None };
    for (removal, expected) in [
        (rotation(Some("b".into())), &["host-1/b"][..]),
        (rotation(None), &["host-1/a", "host-1/b"]),
        (Removal::SignOut { id: ID, host: star.id(2) }, &["host-2/a"]),
        (Removal::Disown { link }, &["host-1/a"]),
    ] {
        assert_eq!(report(&star, &removal).into_iter().map(|(name, ..)| name).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_host_is_behind_until_it_has_receipted_each_entry_and_signed_each_removal() {
    let mut star = Star::linked(2);
    let owed =
        |star: &Star| (star.ledger(DESK).is_behind(&star.id(1)), star.ledger(DESK).lacks_recovery_key(&star.id(1)));
    star.phone(DESK, &[1]);
    assert_eq!(owed(&star), (true, false));
    star.commit(DESK, vec![star.ledger(DESK).draft_recovery(NoiseKey([7; 32]), vec![], star.now)]);
    assert_eq!(owed(&star), (true, true));
    let receipt = star.mail(DESK, 1, None);
    star.mail(1, DESK, receipt);
    star.restart(DESK, Suspension::default());
    assert_eq!(owed(&star), (false, false));

    star.remove(DESK, Removal::Dismissal { person: GRANDMA });
    star.push(DESK, 1);
    assert_eq!(owed(&star), (true, false));
}

#[test]
fn a_letter_begins_with_what_its_writer_decided_about_its_reader() {
    let mut star = Star::new(1, 3);
    let links = [1, 2].map(|host| star.link(host, &["a"]));
    star.settle();
    let revocation = |device| Removal::Revocation { device };
    let about = |star: &mut Star, host: usize| {
        let rotation = Removal::Rotation { id: ID, host: star.id(host), fleet: None, device: None };
        let devices = [star.phone(DESK, &[host]), star.guest(host, GRANDMA)];
        [devices.map(revocation), [rotation, Removal::Disown { link: links[host - 1] }]].concat()
    };
    let (mut urgent, others) = (about(&mut star, 1), about(&mut star, 2));
    urgent.push(revocation(star.guest(DESK, GRANDMA)));
    let unknown = [revocation(NoiseKey([7; 32])), Removal::Dismissal { person: PersonId([7; 16]) }];
    let tiers = [&urgent[..], &others, &unknown];
    tiers.concat().into_iter().for_each(|removal| star.remove(DESK, removal));

    let Letter::Entries { entries, .. } = star.ledger(DESK).letter_for(&star.id(1), None) else { panic!() };
    let mut sent = entries.into_iter().map(|signed| Entry::open(signed).unwrap().removal().unwrap().clone());
    for tier in tiers {
        assert!(sent.by_ref().take(tier.len()).all(|removal| tier.contains(&removal)), "{tier:?}");
    }
}

#[test]
fn each_change_of_rights_is_one_event_from_the_host_that_made_it() {
    let mut star = Star::with_apps(2);
    let ([desk, joined], before) = ([DESK, 1].map(|host| star.id(host)), star.ledger(1).log().len());
    let linkings = [DESK, 1].map(|host| star.ledger(host).events_since(0).collect::<Vec<_>>());
    assert_eq!(linkings, [[(desk, Event::Linked(joined))], [(joined, Event::Linked(desk))]]);

    let (phone, guests) = (star.phone(DESK, &[1]), star.guest(DESK, GRANDMA));
    star.share(DESK, (1, "a"), Some(Access::View));
    star.commit(DESK, star.ledger(DESK).draft_renewals(&phone, star.now));
    star.commit(DESK, vec![star.ledger(DESK).draft_requirement(None, Requirement::All, star.now)]);
    // A sync puts removals first, so this one gets a sync of its own.
    star.settle();
    [NoiseKey([7; 32]), phone].into_iter().for_each(|device| star.remove(DESK, Removal::Revocation { device }));
    star.settle();
    star.commit(1, star.ledger(1).draft_leaving().into_iter().collect());
    let by_desk = [
        Event::Paired(phone, vec![star.fleet(1, "a")]),
        Event::PairedGuest(guests, GRANDMA),
        Event::Shared(star.fleet(1, "a"), GRANDMA, Some(Access::View)),
        Event::Renewed(phone),
        Event::Passkey(None, Requirement::All),
        Event::Removed(Removal::Revocation { device: phone }),
    ];
    let expected: Vec<_> =
        by_desk.map(|it| (desk, it)).into_iter().chain([(joined, Event::Unlinked(joined))]).collect();
    assert_eq!(star.ledger(1).events_since(before).collect::<Vec<_>>(), expected);
}
