//! Where the owner is, and what reaches the inbox although no hook is asking.

use std::time::Duration;

use wicket_api::ask::{Ask, AskMode, RunEvent, Source};
use wicket_api::follow::Delivery;
use wicket_pairing::message::{FromDevice, FromHost, Receipt};
use wicket_pairing::prompt::{Action, Answer, Decision, Outcome, RejectReason, Request};
use wicket_pairing::steering::{Arrival, Steering};

use super::support::{Bench, ask, source};
use crate::{AskSocket, ChannelId, Sign, Submitted};

fn run_with_phone() -> (Bench, ChannelId) {
    let mut bench = Bench::new();
    let phone = bench.pair(&["a"]);
    let channel = bench.open(&phone);
    bench.begin_run();
    (bench, channel)
}

fn finished(message: &str, no_reply: bool) -> Action {
    Action::Finished { message: message.into(), no_reply }
}

fn answer_first(bench: &mut Bench, channel: ChannelId, answer: Answer) -> Receipt {
    let (_, text) = bench.inbox().remove(0);
    let Some(FromHost::Receipt { receipt, .. }) = bench.send(channel, Bench::answer(&text, answer)) else { panic!() };
    receipt
}

#[test]
fn a_turn_that_finished_before_the_owner_left_can_be_replied_to_and_comes_back_if_the_reply_fails() {
    let (mut bench, channel) = run_with_phone();
    bench.follow();
    assert!(matches!(bench.finish_turn("Done"), Submitted::Settled(_)));
    assert_eq!(bench.waiting(), []);
    bench.step().note_sign(Sign::DeskLeft);
    assert_eq!(bench.waiting(), [finished("Done", false)]);

    let reply = Answer { feedback: Some("Push it".into()), ..Answer::new(Decision::Allow) };
    for (delivery, after) in
        [(Delivery::Failed("No".into()), vec![finished("Done", false)]), (Delivery::Delivered, vec![])]
    {
        assert_eq!(answer_first(&mut bench, channel, reply.clone()), Receipt::Accepted);
        assert_eq!(bench.waiting(), []);
        let (id, text) = bench.take().unwrap();
        bench.settle(id, delivery);
        assert_eq!((text.as_str(), bench.waiting()), ("Push it", after));
    }
}

#[test]
fn a_notice_keeps_its_id_across_a_restart_and_says_when_a_reply_is_no_longer_possible() {
    let (mut bench, _) = run_with_phone();
    bench.follow();
    bench.step().set_away(true).unwrap();
    bench.finish_turn("Done");
    let before = bench.inbox();
    bench.restart().unwrap();
    bench.connect();
    bench.pass(Duration::from_secs(2));
    bench.step().tick();
    assert_eq!(bench.inbox(), before);
    bench.pass(Duration::from_secs(5));
    assert_eq!(bench.waiting(), [finished("Done", true)]);
}

#[test]
fn a_dialog_at_the_desk_reaches_the_inbox_until_the_run_goes_on_and_cannot_be_allowed() {
    let (mut bench, channel) = run_with_phone();
    bench.step().submit(&AskSocket::Home, Ask { mode: AskMode::BeforeDialog, ..ask("a", "Deploy") }, None).unwrap();
    assert_eq!(bench.waiting(), []);
    bench.pass(Duration::from_secs(10));
    assert_eq!(
        bench.waiting(),
        [Action::AtDesk { reason: "It asked for permission in its own dialog: Deploy {}".into() }]
    );
    let refused = Receipt::Rejected { reason: RejectReason::NotOffered };
    assert_eq!(answer_first(&mut bench, channel, Answer::new(Decision::Allow)), refused);
    bench.tell(RunEvent::CallRan("1".into()));
    assert_eq!(bench.waiting(), []);

    bench.step().set_away(true).unwrap();
    bench.tell(RunEvent::Blocked("A server asks a question.".into()));
    assert_eq!(answer_first(&mut bench, channel, Answer::new(Decision::Deny)), Receipt::Accepted);
    assert_eq!(bench.waiting(), []);
}

#[test]
fn a_prompt_is_left_only_to_a_connected_follower_and_gets_a_notice_if_that_never_asks() {
    let submit = |bench: &mut Bench| {
        bench.step().set_away(true).unwrap();
        let ask = Ask { mode: AskMode::BeforeFollower, ..ask("a", "Deploy") };
        bench.step().submit(&AskSocket::Home, ask, None).unwrap()
    };
    assert!(matches!(submit(&mut run_with_phone().0), Submitted::Waiting { .. }));

    let (mut bench, _) = run_with_phone();
    bench.follow();
    assert!(matches!(submit(&mut bench), Submitted::Settled(resolution) if resolution.answer.is_none()));
    assert_eq!(bench.waiting(), []);
    bench.pass(Duration::from_secs(3));
    assert!(matches!(bench.waiting()[..], [Action::AtDesk { .. }]));
}

#[test]
fn a_dialog_beside_a_prompt_gets_no_notice() {
    let (mut bench, channel) = run_with_phone();
    bench.step().set_away(true).unwrap();
    bench.raise("a");
    bench.tell(RunEvent::Blocked("It needs your permission.".into()));
    answer_first(&mut bench, channel, Answer::new(Decision::Allow));
    assert_eq!(bench.waiting(), []);
}

#[test]
fn an_agent_that_is_killed_in_its_turn_leaves_only_the_news_of_that() {
    for has_hook_gone_first in [false, true] {
        let (mut bench, _) = run_with_phone();
        bench.follow();
        bench.step().set_away(true).unwrap();
        let (prompt, run) = (bench.raise("a").parse().unwrap().id, bench.run().id);
        if has_hook_gone_first {
            bench.step().withdraw(prompt, Outcome::Cancelled);
        }
        bench.step().set_steering(run, Steering { arrives: Arrival::Never, ..Steering::default() });
        assert_eq!(
            bench.waiting(),
            [finished("The turn ended with an error. The agent exited in the middle of it.", true)]
        );
    }
}

#[test]
fn a_script_is_held_only_by_the_switch_and_its_end_is_news_to_an_owner_who_is_away() {
    let (mut bench, _) = run_with_phone();
    let scripted = Source { is_scripted: true, ..source("a") };
    let tell = |bench: &mut Bench, event| {
        let report = wicket_api::ask::Report { source: scripted.clone(), event };
        bench.step().report(&AskSocket::Home, report, || false).unwrap();
    };
    let request = Request::new(finished("Built", false));
    let held = Ask { source: scripted.clone(), request, mode: AskMode::Finished, call: None, ..ask("a", "") };
    bench.step().note_sign(Sign::DeskLeft);
    tell(&mut bench, RunEvent::TurnEnded("Built".into()));
    assert!(matches!(bench.step().submit(&AskSocket::Home, held.clone(), None), Ok(Submitted::Settled(_))));
    tell(&mut bench, RunEvent::RunEnded);
    assert_eq!(bench.waiting(), [finished("Built", true)]);

    tell(&mut bench, RunEvent::TurnBegan("Again".into()));
    assert!(bench.host.is_away(), "a script's request is no sign of a person");
    bench.step().set_away(true).unwrap();
    assert!(matches!(bench.step().submit(&AskSocket::Home, held, None), Ok(Submitted::Waiting { .. })));
}

#[test]
fn away_follows_the_latest_sign_and_the_switch_overrides_it() {
    let (mut bench, channel) = run_with_phone();
    let after = |bench: &mut Bench, sign| {
        bench.step().note_sign(sign);
        bench.host.is_away()
    };
    assert!(after(&mut bench, Sign::DeskLeft) && !after(&mut bench, Sign::DeskUsed));
    bench.send(channel, FromDevice::InUse);
    assert!(bench.host.is_away());

    // The agent takes a message as typed, but nobody is at the desk.
    bench.send_message(channel, 1, "Use tabs");
    bench.take();
    bench.tell(RunEvent::TurnBegan("Use tabs".into()));
    bench.restart().unwrap();
    assert!(bench.host.is_away());
    bench.begin_run();
    assert!(!bench.host.is_away());

    bench.step().set_away(true).unwrap();
    assert!(after(&mut bench, Sign::DeskUsed));
    bench.step().set_away(false).unwrap();
    assert!(!after(&mut bench, Sign::PhoneUsed));
    bench.pass(Duration::from_mins(30));
    assert!(after(&mut bench, Sign::PhoneUsed));
}
