//! "Allow always": where its rules hold, for how long, and which other prompts they answer.

use std::path::Path;

use wicket_api::FleetName;
use wicket_api::admin::RulePlace;
use wicket_api::ask::{AnalysedCall, Ask, AskMode, Report, RunEvent, Source, Thread};
use wicket_pairing::activity::{HistoryQuery, RecordKind};
use wicket_pairing::message::{FromDevice, FromHost, Receipt};
use wicket_pairing::prompt::{Action, Answer, Decision, PromptText, RejectReason, Request};
use wicket_policy::{Call, CallContext, Verdict, analyse};

use super::support::{Bench, ask, source};
use crate::{AskSocket, ChannelId, Submitted};

const BUT_RISKY: &str = " except (risky forms)";
const FOR_GOOD: bool = false;
const FOR_RUN: bool = true;

fn caller(project: &str, run: &str) -> Source {
    Source { project: project.into(), thread: Some(Thread { run: run.into(), subagent: None }), ..source("a") }
}

fn command(project: &str, run: &str, command: &str) -> Ask {
    let call = AnalysedCall::command(command, &CallContext::new(Path::new(project), Path::new(project), None));
    Ask {
        source: caller(project, run),
        request: Request::new(Action::Command { command: command.into() }),
        call: Some(AnalysedCall {
            print: command.chars().take(50).collect(),
            what: command.into(),
            needs_person: false,
            is_unclear: false,
            ..call
        }),
        ..ask("a", "")
    }
}

/// The prompt, or none if a rule allows the call.
fn submit_on(bench: &mut Bench, socket: &AskSocket, ask: Ask) -> Option<PromptText> {
    match bench.step().submit(socket, ask, None).unwrap() {
        Submitted::Waiting { id, .. } => Some(bench.text_of(id)),
        Submitted::Settled(resolution) => {
            assert!(resolution.is_allow_by_rule(), "{resolution:?}");
            None
        }
    }
}

fn submit(bench: &mut Bench, project: &str, run: &str, text: &str) -> Option<PromptText> {
    submit_on(bench, &AskSocket::Home, command(project, run, text))
}

fn widest(text: &PromptText, for_run: bool) -> Answer {
    let offer = u8::try_from(text.parse().unwrap().offers.len() - 1).ok();
    Answer { always: true, offer, for_run, ..Answer::new(Decision::Allow) }
}

fn answer(bench: &mut Bench, channel: ChannelId, text: &PromptText, answer: Answer) -> Receipt {
    let heard = bench.send(channel, Bench::answer(text, answer)).into_iter().chain(bench.read(channel));
    heard
        .filter_map(|said| if let FromHost::Receipt { receipt, .. } = said { Some(receipt) } else { None })
        .next_back()
        .unwrap()
}

/// Asks, and takes the widest offer.
fn allow_always(bench: &mut Bench, channel: ChannelId, project: &str, run: &str, text: &str, for_run: bool) {
    let prompt = submit(bench, project, run, text).unwrap();
    assert_eq!(answer(bench, channel, &prompt, widest(&prompt, for_run)), Receipt::Accepted);
}

/// The rules that people have added, each with where it holds.
fn added(bench: &mut Bench) -> Vec<String> {
    let rules = bench.step().rules().unwrap().into_iter().filter(|held| held.fleet.is_some());
    let describe = |held: wicket_api::admin::HeldRule| {
        let place = held.project.or(held.fleet).unwrap();
        format!(
            "{} in {place}{}",
            held.rule.trim_end_matches(BUT_RISKY),
            if held.run.is_some() { " for a run" } else { "" }
        )
    };
    rules.map(describe).collect()
}

fn paired(fleets: &[&str]) -> (Bench, ChannelId) {
    let mut bench = Bench::new();
    let device = bench.pair(fleets);
    let channel = bench.open(&device);
    (bench, channel)
}

#[test]
fn each_answer_adds_exactly_the_rules_that_it_names_to_the_prompts_project_alone() {
    for offer in [None, Some(0), Some(1)] {
        let (mut bench, channel) = paired(&["a"]);
        let text = submit(&mut bench, "/a/shop", "1", "npm test -- cart").unwrap();
        let prompt = text.parse().unwrap();
        assert_eq!(prompt.rule_project.as_deref(), Some("/a/shop"));
        answer(&mut bench, channel, &text, Answer { always: true, offer, ..Answer::new(Decision::Allow) });

        let rule = if offer == Some(0) { "Bash(npm test -- cart)" } else { "Bash(npm test *)" };
        assert_eq!(added(&mut bench), [format!("{rule} in /a/shop")]);
        assert!(submit(&mut bench, "/a/shop", "2", "npm test -- cart").is_none());
        assert_eq!(submit(&mut bench, "/a/shop", "2", "npm test").is_some(), offer == Some(0));
        assert!(submit(&mut bench, "/a/blog", "3", "npm test -- cart").is_some());
    }
}

#[test]
fn a_runs_rules_hold_in_that_run_across_a_restart_until_it_ends() {
    let (mut bench, channel) = paired(&["a"]);
    allow_always(&mut bench, channel, "/a", "1", "npm test", FOR_RUN);
    bench.restart().unwrap();
    assert_eq!(added(&mut bench), ["Bash(npm test *) in /a for a run"]);
    assert!(submit(&mut bench, "/a", "1", "npm test -- cart").is_none());
    assert!(submit(&mut bench, "/a", "2", "npm test").is_some());
    let in_sandbox =
        submit_on(&mut bench, &AskSocket::Confined(FleetName::new("a").unwrap()), command("/a", "1", "npm test"));
    assert!(in_sandbox.is_some(), "another socket's run of the same name is another run");

    bench
        .step()
        .report(&AskSocket::Home, Report { source: caller("/a", "1"), event: RunEvent::RunEnded }, || false)
        .unwrap();
    bench.restart().unwrap();
    assert_eq!(added(&mut bench), [""; 0]);
}

#[test]
fn a_run_keeps_only_its_latest_rules() {
    let (mut bench, channel) = paired(&["a"]);
    for number in 0..=100 {
        let text = submit_on(&mut bench, &AskSocket::Home, ask("a", &format!("Tool{number}"))).unwrap();
        answer(&mut bench, channel, &text, widest(&text, FOR_RUN));
        bench.tell(RunEvent::BatchEnded(Vec::new()));
    }
    let rules = added(&mut bench);
    assert_eq!((rules.len(), rules[0].as_str()), (100, "Tool1 in /a for a run"));
}

#[test]
fn a_confined_caller_neither_uses_nor_adds_to_the_rules_of_a_project_in_another_fleet() {
    let (mut bench, channel) = paired(&["a", "b"]);
    allow_always(&mut bench, channel, "/b", "1", "npm test", FOR_GOOD);
    let socket = AskSocket::Confined(FleetName::new("a").unwrap());
    for (claimed, own) in [("/b", None), ("/a/../b", None), ("", None), ("/a/shop", Some("/a/shop"))] {
        let prompt = submit_on(&mut bench, &socket, command(claimed, &format!("in {claimed}"), "npm test")).unwrap();
        assert_eq!(prompt.parse().unwrap().rule_project.as_deref(), own, "{claimed}");
    }
    let text = submit_on(&mut bench, &socket, command("/b", "2", "cargo build")).unwrap();
    answer(&mut bench, channel, &text, widest(&text, FOR_GOOD));
    assert_eq!(added(&mut bench), ["Bash(npm test *) in /b", "Bash(cargo build *) in a"]);
    assert!(submit(&mut bench, "/b", "1", "cargo build").is_some());
}

#[test]
fn no_rule_is_added_to_a_project_that_has_left_the_prompts_fleet() {
    let (mut bench, channel) = paired(&["a"]);
    let text = submit(&mut bench, "/a/shop", "1", "npm test").unwrap();
    bench.step().add_fleet(&FleetName::new("b").unwrap(), vec!["/a/shop".into()]).unwrap();
    let receipt = answer(&mut bench, channel, &text, widest(&text, FOR_GOOD));
    assert_eq!((receipt, added(&mut bench)), (Receipt::Rejected { reason: RejectReason::RuleNotAdded }, Vec::new()));
}

#[test]
fn new_rules_release_only_the_waiting_prompts_that_a_rule_may_answer() {
    for (for_run, released) in [(FOR_GOOD, 2), (FOR_RUN, 1)] {
        let (mut bench, channel) = paired(&["a"]);
        let first = submit(&mut bench, "/a", "1", "npm test").unwrap();
        submit(&mut bench, "/a", "1", "npm test -- same-run");
        submit(&mut bench, "/a", "2", "npm test -- same-project");
        submit(&mut bench, "/a/blog", "3", "npm test -- other-project");
        submit(&mut bench, "/a", "1", "npm test && make");
        submit(&mut bench, "/a", "1", "npm test -- \u{200b}");
        submit(&mut bench, "/a", "1", &format!("npm test -- {}", "long ".repeat(5000)));
        // A rule from elsewhere is not this answer's business.
        submit(&mut bench, "/a", "1", "cargo build");
        bench.step().add_rules(&RulePlace::All, Verdict::Allow, &["Bash(cargo build)".into()]).unwrap();
        let changes: [fn(&mut Ask); 3] = [
            |ask| ask.mode = AskMode::Script,
            |ask| ask.call.as_mut().unwrap().needs_person = true,
            |ask| ask.source.ignores_rule_allows = true,
        ];
        for change in changes {
            let mut ask = command("/a", "1", "npm test");
            change(&mut ask);
            submit_on(&mut bench, &AskSocket::Home, ask).unwrap();
        }
        let before = bench.inbox().len();
        bench.resolved();

        answer(&mut bench, channel, &first, widest(&first, for_run));
        let by_rule: Vec<_> = bench.resolved().iter().map(|it| it.is_allow_by_rule()).collect();
        assert_eq!((by_rule, bench.inbox().len()), ([false, true, true][..=released].to_vec(), before - 1 - released));
        let query = HistoryQuery { automatic: true, kinds: vec![RecordKind::Allow], ..HistoryQuery::default() };
        let Some(FromHost::HistoryPage { records, .. }) = bench.send(channel, FromDevice::HistoryPage { query }) else {
            panic!()
        };
        let records: Vec<_> =
            records.iter().rev().map(|it| format!("{} by {} {}", it.what, it.by, it.rules[0])).collect();
        let expected =
            ["same-run", "same-project"].map(|it| format!("npm test -- {it} by policy Bash(npm test *){BUT_RISKY}"));
        assert_eq!(records, expected[..released]);
    }
}

#[test]
fn a_rule_that_releases_a_held_call_does_not_count_as_a_persons_approval() {
    let (mut bench, channel) = paired(&["a"]);
    let mut held = command("/a", "2", "npm test");
    held.call.as_mut().unwrap().id = Some("call".into());
    submit_on(&mut bench, &AskSocket::Home, held.clone()).unwrap();
    allow_always(&mut bench, channel, "/a", "1", "npm test", FOR_GOOD);
    assert_eq!(bench.waiting(), []);

    // The agent's own settings now ask about the same call.
    held.mode = AskMode::BesideDialog;
    held.call.as_mut().unwrap().needs_person = true;
    assert!(submit_on(&mut bench, &AskSocket::Home, held).is_some());
}

#[test]
fn project_and_run_rules_are_seen_and_removed_only_within_a_devices_fleets_and_go_with_a_revoked_device() {
    let mut bench = Bench::new();
    let (lost, other) = (bench.pair(&["a", "b"]), bench.pair(&["a"]));
    let (lost_channel, channel) = (bench.open(&lost), bench.open(&other));
    for project in ["/a", "/b"] {
        allow_always(&mut bench, lost_channel, project, project, "npm test", FOR_GOOD);
        allow_always(&mut bench, lost_channel, project, project, "cargo build", FOR_RUN);
    }
    let shown = |bench: &mut Bench, channel, request| {
        let Some(FromHost::Rules { rules, .. }) = bench.send(channel, request) else { panic!() };
        rules.into_iter().filter(|rule| rule.project.is_some()).collect::<Vec<_>>()
    };
    let places: Vec<_> =
        shown(&mut bench, channel, FromDevice::Rules).into_iter().map(|it| (it.project, it.run.is_some())).collect();
    assert_eq!(places, [(Some("/a".into()), true), (Some("/a".into()), false)]);
    for rule in shown(&mut bench, lost_channel, FromDevice::Rules) {
        shown(&mut bench, channel, FromDevice::RemoveRule { rule: rule.id });
    }
    assert_eq!(added(&mut bench), ["Bash(npm test *) in /b", "Bash(cargo build *) in /b for a run"]);

    bench.revoke(&lost);
    assert_eq!(bench.host.aftermath(&lost.key.device_id(), false).unwrap().rules.len(), 2);
    bench.host.aftermath(&lost.key.device_id(), true).unwrap();
    bench.restart().unwrap();
    assert_eq!(added(&mut bench), [""; 0]);
}

#[test]
fn a_removed_fleet_takes_what_its_devices_allowed_and_leaves_what_the_owner_wrote_for_a_project() {
    let (mut bench, channel) = paired(&["a"]);
    allow_always(&mut bench, channel, "/a", "1", "npm test", FOR_GOOD);
    allow_always(&mut bench, channel, "/a", "1", "cargo build", FOR_RUN);
    bench.step().add_rules(&RulePlace::Project("/a".into()), Verdict::Allow, &["Bash(make)".into()]).unwrap();
    bench.step().remove_fleet(&FleetName::new("a").unwrap()).unwrap();
    assert_eq!(added(&mut bench), ["Bash(make) in /a"]);
}

#[test]
fn a_destructive_call_is_offered_no_rule_inside_or_outside_the_sandbox() {
    let (mut bench, _) = paired(&["a"]);
    let mut offered = |socket: &AskSocket, text: &str| {
        let prompt = submit_on(&mut bench, socket, command("/a", "1", text)).unwrap().parse().unwrap();
        prompt.offers.into_iter().flat_map(|offer| offer.rules).chain(prompt.always).collect::<Vec<_>>()
    };
    let sandbox = AskSocket::Sandbox("/a".into());
    assert_eq!(offered(&AskSocket::Home, "git reset --hard"), [""; 0]);
    assert_eq!(offered(&sandbox, "git reset --hard"), [""; 0]);
}

#[test]
fn a_host_that_is_allowed_for_a_run_releases_that_runs_other_connections_to_it() {
    let (mut bench, channel) = paired(&["a"]);
    let connect = |bench: &mut Bench, run: &str, host: &str| {
        let context = CallContext::new(Path::new("/a"), Path::new("/a"), None);
        let mut ask = command("/a", run, host);
        ask.call.as_mut().unwrap().analysis = analyse(&Call::Connect { host: host.into(), port: 443 }, &context);
        ask.request = Request::new(Action::Connect { host: host.into(), port: 443 });
        submit_on(bench, &AskSocket::Sandbox("/a".into()), Ask { mode: AskMode::Boundary, ..ask })
    };
    let first = connect(&mut bench, "1", "docs.example").unwrap();
    for (run, host) in [("1", "docs.example"), ("1", "other.example"), ("2", "docs.example")] {
        connect(&mut bench, run, host).unwrap();
    }
    answer(&mut bench, channel, &first, widest(&first, FOR_RUN));
    assert_eq!(added(&mut bench), ["Network(docs.example) in /a for a run"]);
    assert_eq!(bench.inbox().len(), 2);
    assert!(connect(&mut bench, "1", "docs.example").is_none());
}
