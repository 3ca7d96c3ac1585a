//! Who may answer a prompt, and what an answer does.

use std::time::Duration;

use wicket_api::FleetName;
use wicket_api::ask::{Ask, AskMode, Ruling, RunEvent};
use wicket_pairing::message::{FromDevice, FromHost, Receipt};
use wicket_pairing::prompt::{Answer, Decision, Outcome, PromptDigest, RejectReason};

use super::support::{Bench, ask, call, kinds, report};
use crate::{AskSocket, Submitted};

fn receipt(reply: Option<FromHost>) -> Receipt {
    let Some(FromHost::Receipt { receipt, .. }) = reply else { panic!("{reply:?}") };
    receipt
}

fn allow() -> Answer {
    Answer::new(Decision::Allow)
}

fn ruling(bench: &mut Bench, tool: &str) -> Ruling {
    let event = RunEvent::CallBegan { call: call(tool).into(), guarded: true, saw_stop: false };
    bench.step().report(&AskSocket::Home, report("a", event), || false).unwrap().ruling
}

#[test]
fn only_a_holder_of_the_fleet_hears_of_a_prompt_and_can_answer_it() {
    let mut bench = Bench::new();
    let (insider, outsider) = (bench.pair(&["a"]), bench.pair(&["b"]));
    let (inside, outside) = (bench.open(&insider), bench.open(&outsider));
    let text = bench.raise("a");
    assert_eq!(kinds(&bench.try_open(&insider).unwrap().1), ["welcome", "prompt", "current"]);
    assert_eq!(kinds(&bench.try_open(&outsider).unwrap().1), ["welcome", "current"]);

    assert_eq!(receipt(bench.send(outside, Bench::answer(&text, allow()))), Receipt::Unknown);
    assert_eq!(bench.resolved(), []);
    assert_eq!(receipt(bench.send(inside, Bench::answer(&text, allow()))), Receipt::Accepted);
    assert_eq!(bench.resolved()[0].answer, Some(allow()));

    assert_eq!(receipt(bench.send(outside, Bench::answer(&text, allow()))), Receipt::Unknown);
    assert_eq!(kinds(&bench.read(inside)), ["prompt", "ended"]);
    assert_eq!(bench.read(outside), []);
}

#[test]
fn the_first_answer_wins_and_only_its_repeat_is_accepted() {
    let mut bench = Bench::new();
    let (one, other) = (bench.pair(&["a"]), bench.pair(&["a"]));
    let (first, second) = (bench.open(&one), bench.open(&other));
    let text = bench.raise("a");
    for _ in 0..2 {
        assert_eq!(receipt(bench.send(first, Bench::answer(&text, allow()))), Receipt::Accepted);
    }
    for (channel, answer) in [(second, allow()), (first, Answer::new(Decision::Deny))] {
        assert!(matches!(receipt(bench.send(channel, Bench::answer(&text, answer))), Receipt::Late { .. }));
    }
    assert_eq!(bench.resolved().len(), 1);
}

#[test]
fn an_answer_to_another_text_or_past_the_deadline_allows_nothing() {
    let mut bench = Bench::new();
    let device = bench.pair(&["a"]);
    let channel = bench.open(&device);
    let timed = Ask { timeout: Some(Duration::from_secs(2)), ..ask("a", "Deploy") };
    let Ok(Submitted::Waiting { id, .. }) = bench.step().submit(&AskSocket::Home, timed, None) else { panic!() };
    let text = bench.text_of(id);

    let wrong = FromDevice::Answer { prompt: id, digest: PromptDigest([7; 32]), answer: allow() };
    assert_eq!(receipt(bench.send(channel, wrong)), Receipt::Rejected { reason: RejectReason::Digest });
    bench.pass(Duration::from_secs(2));
    let late = receipt(bench.send(channel, Bench::answer(&text, allow())));
    assert_eq!(late, Receipt::Late { outcome: Outcome::TimedOut });
    assert_eq!(bench.resolved()[0].answer, None);
}

#[test]
fn a_prompt_waits_only_while_a_device_or_a_board_can_answer_it() {
    let mut bench = Bench::new();
    let device = bench.pair(&["a"]);
    let unheld = bench.step().submit(&AskSocket::Home, ask("b", "Deploy"), None).unwrap();
    assert!(matches!(unheld, Submitted::Settled(resolution) if resolution.outcome == Outcome::NoDevice));
    let outcomes = |bench: &mut Bench| bench.resolved().into_iter().map(|it| it.outcome).collect::<Vec<_>>();

    bench.raise("a");
    bench.host.note_board_opened();
    bench.raise("b");
    bench.revoke(&device);
    assert_eq!(outcomes(&mut bench), []);
    bench.host.remove_fleet(&FleetName::new("b").unwrap()).unwrap();
    assert_eq!(outcomes(&mut bench), [Outcome::NoDevice]);
    bench.host.note_board_closed();
    assert_eq!(outcomes(&mut bench), [Outcome::NoDevice]);
}

#[test]
fn a_confined_agent_asks_in_its_own_fleet_whatever_it_claims() {
    let mut bench = Bench::new();
    bench.pair(&["a", "b"]);
    let [a, b] = ["a", "b"].map(|name| FleetName::new(name).unwrap());
    let mut submit =
        |fleet| bench.step().submit(&AskSocket::Confined(b.clone()), Ask { fleet, ..ask("a", "Deploy") }, None);
    for named in [None, Some(b.clone())] {
        assert!(matches!(submit(named), Ok(Submitted::Waiting { fleet, .. }) if fleet == b));
    }
    assert!(matches!(submit(Some(a)), Err(wicket_api::Error::OtherFleet(_))));
}

#[test]
fn deny_and_stop_holds_across_a_crash_on_a_full_disk_until_a_person_gives_a_new_instruction() {
    let mut bench = Bench::new();
    let device = bench.pair(&["a"]);
    let channel = bench.open(&device);
    let rulings = |bench: &mut Bench| ["Look", "Deploy", "Other"].map(|tool| ruling(bench, tool));
    assert_eq!(rulings(&mut bench), [Ruling::Pass, Ruling::Caught, Ruling::Pass]);
    assert!(matches!(ruling(&mut bench, "Destroy"), Ruling::Deny(_)));

    let [first, _] = ["a", "a"].map(|fleet| bench.raise(fleet));
    bench.disk.contents().is_full = true;
    bench.send(channel, Bench::answer(&first, Answer { stop: true, ..Answer::new(Decision::Deny) }));
    assert_eq!(bench.resolved().iter().filter(|it| it.answer.as_ref().unwrap().stop).count(), 2);
    bench.disk.contents().is_full = false;
    bench.restart().unwrap();

    for (event, expected) in
        [(RunEvent::TurnResumed, Ruling::Stop), (RunEvent::TurnBegan("Go on".into()), Ruling::Pass)]
    {
        bench.step().report(&AskSocket::Home, report("a", event), || false).unwrap();
        assert_eq!(ruling(&mut bench, "Look"), expected);
    }
}

#[test]
fn a_call_that_ran_although_a_phone_denied_it_is_corrected() {
    let mut bench = Bench::new();
    let device = bench.pair(&["a"]);
    let channel = bench.open(&device);
    let mut asked = ask("a", "Deploy");
    asked.call.as_mut().unwrap().id = Some("call".into());
    let Ok(Submitted::Waiting { id, .. }) = bench.step().submit(&AskSocket::Home, asked, None) else { panic!() };
    let text = bench.text_of(id);
    bench.send(channel, Bench::answer(&text, Answer::new(Decision::Deny)));
    bench.read(channel);

    bench.step().report(&AskSocket::Home, report("a", RunEvent::CallRan("call".into())), || false).unwrap();
    assert_eq!(bench.read(channel), [FromHost::Ended { prompt: id, outcome: Outcome::Desk }]);
}

#[test]
fn after_a_restart_a_prompt_keeps_its_id_if_its_asker_returns_and_is_recorded_as_lost_if_not() {
    let mut bench = Bench::new();
    let device = bench.pair(&["a", "b"]);
    bench.step().set_away(true).unwrap();
    let [kept, lost] = ["a", "b"].map(|fleet| bench.raise(fleet));
    bench
        .step()
        .submit(&AskSocket::Home, Ask { mode: AskMode::Finished, call: None, ..ask("b", "Done") }, None)
        .unwrap();
    let records_before = bench.disk.contents().records.len();

    bench.restart().unwrap();
    bench.step().submit(&AskSocket::Home, ask("a", "Deploy"), Some(kept.parse().unwrap().id)).unwrap();
    assert!(!bench.host.are_prompts_back());
    bench.step().finish_resuming();
    let records = bench.disk.contents().records.split_off(records_before);
    let recorded: Vec<_> = records.iter().map(|it| (it.record.what.as_str(), it.record.by.as_str())).collect();
    assert_eq!(recorded, [(lost.parse().unwrap().request.action.gist().as_str(), "lost in a restart")]);

    bench.connect();
    let channel = bench.open(&device);
    let receipts = [kept, lost].map(|text| receipt(bench.send(channel, Bench::answer(&text, allow()))));
    assert_eq!(receipts, [Receipt::Accepted, Receipt::Late { outcome: Outcome::Cancelled }]);
}
