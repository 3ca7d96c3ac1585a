//! Revocation, model-checked with Stateright on the real core: three hosts, two phones, and a relay that drops, repeats
//! and reorders. The simulation samples long runs. This tries every run up to a short length.
//!
//! `WICKET_DEPTH` adds that many steps to each scenario's bound. docs/ledger.md says what the check leaves out.

mod access;
mod cast;
mod hosts;
mod site;
mod system;

use stateright::{Checker, Model};
use wicket_pairing::right::Right;

use self::cast::{DESK, KEPT, LAPTOP, LOST, SERVER};
use self::site::{Bug, Command};
use self::system::{
    CONFIRMED_ELSEWHERE, CONFIRMED_EVERYWHERE, ENFORCED_UNSTORED, GIVEN_BACK, LATE_GRANT, NO_ACCESS_ONCE_CONFIRMED,
    NO_FALSE_CONFIRMATION, NO_WIDER_GRANT, PENDING_AND_ADMITTED, PhoneLetter, SURVIVES_RESTART, Scenario, System,
};

const BY_MAIL: Scenario = Scenario {
    commands: &[(DESK, Command::Revoke(LOST))],
    letters: &[],
    has_mail: true,
    has_syncs: false,
    steps: 4,
    reaches: &[
        PENDING_AND_ADMITTED,
        CONFIRMED_ELSEWHERE,
        CONFIRMED_EVERYWHERE,
        ENFORCED_UNSTORED,
        SURVIVES_RESTART,
        LATE_GRANT,
    ],
};

const BY_SYNC: Scenario = Scenario {
    commands: &[(LAPTOP, Command::RevokeFromPhone { sender: KEPT, revoked: LOST })],
    has_mail: false,
    has_syncs: true,
    steps: 3,
    ..BY_MAIL
};

/// The owner's letters reach two hosts or none, and the thief tries to revoke the owner first.
const PHONES_REVOKE_EACH_OTHER: Scenario = Scenario {
    commands: &[],
    letters: &[
        (SERVER, PhoneLetter::Revoke { sender: KEPT, revoked: LOST }),
        (LAPTOP, PhoneLetter::Revoke { sender: KEPT, revoked: LOST }),
        (LAPTOP, PhoneLetter::Revoke { sender: LOST, revoked: KEPT }),
    ],
    steps: 3,
    reaches: &[PENDING_AND_ADMITTED, CONFIRMED_ELSEWHERE, ENFORCED_UNSTORED, SURVIVES_RESTART, LATE_GRANT],
    ..BY_MAIL
};

const RECOVERY_LINK: Scenario = Scenario {
    letters: &[(SERVER, PhoneLetter::SignOut)],
    reaches: &[PENDING_AND_ADMITTED, CONFIRMED_ELSEWHERE, ENFORCED_UNSTORED, SURVIVES_RESTART],
    ..PHONES_REVOKE_EACH_OTHER
};

/// The desk may pair the phone again before or after it hears that the laptop has taken a fleet from it.
const PAIRING_CROSSES_A_REMOVAL: Scenario = Scenario {
    commands: &[(LAPTOP, Command::RemoveFromFleet(LOST, (LAPTOP, "a"))), (DESK, Command::Pair(LOST, (LAPTOP, "a")))],
    reaches: &[CONFIRMED_ELSEWHERE, ENFORCED_UNSTORED, SURVIVES_RESTART, GIVEN_BACK],
    ..BY_MAIL
};

/// The server has already taken `send` from the kept phone in its fleet `b`, and no pairing at the desk may undo that.
const RIGHTS_ARE_TAKEN: Scenario = Scenario {
    commands: &[
        (DESK, Command::TakeRight(KEPT, (SERVER, "b"), Right::Read)),
        (DESK, Command::Pair(KEPT, (SERVER, "b"))),
    ],
    reaches: &[CONFIRMED_ELSEWHERE, ENFORCED_UNSTORED, SURVIVES_RESTART, GIVEN_BACK],
    ..BY_MAIL
};

#[test]
fn a_revocation_travels_by_mail() {
    check(BY_MAIL);
}

#[test]
fn a_revocation_travels_by_sync() {
    check(BY_SYNC);
}

#[test]
fn two_phones_revoke_each_other() {
    check(PHONES_REVOKE_EACH_OTHER);
}

#[test]
fn the_recovery_link_signs_both_phones_out() {
    check(RECOVERY_LINK);
}

#[test]
fn a_pairing_crosses_a_removal_from_a_fleet() {
    check(PAIRING_CROSSES_A_REMOVAL);
}

#[test]
fn a_pairing_crosses_the_taking_of_a_right() {
    check(RIGHTS_ARE_TAKEN);
}

#[test]
fn the_checker_finds_a_planted_bug_for_each_property() {
    for (bug, property, shortest) in [
        (Bug::ForgetsAtStart("revocation"), NO_ACCESS_ONCE_CONFIRMED, 3),
        (Bug::NeverFlushes, NO_FALSE_CONFIRMATION, 1),
        (Bug::ForgetsAtStart("rights"), NO_WIDER_GRANT, 2),
    ] {
        let checker = System::with_bug(BY_MAIL, bug, property).checker().spawn_bfs().join();
        let steps = checker.assert_any_discovery(property).into_actions();
        println!("{bug:?} breaks \"{property}\": {steps:?}");
        assert_eq!(steps.len(), shortest);
    }
}

fn check(scenario: Scenario) {
    let extra = std::env::var("WICKET_DEPTH").map_or(0, |steps| steps.parse::<usize>().unwrap());
    let steps = scenario.steps + extra;
    let checker = System::new(Scenario { steps, ..scenario }).checker().spawn_bfs().join();
    let (host_states, host_steps) = checker.model().host_counts();
    println!(
        "{} steps deep: {} states, from {host_states} states of single hosts and {host_steps} steps of the core",
        checker.max_depth() - 1,
        checker.unique_state_count(),
    );
    checker.assert_properties();
}
