//! Who may read a run's conversation, and who may feed it.

use wicket_api::FleetName;
use wicket_api::follow::{Attachment, FollowerId, LogEvent};
use wicket_pairing::conversation::Item;
use wicket_pairing::message::{FromHost, Refusal};

use super::support::{AS_USER, Bench, source};
use crate::{AskSocket, LogChange, Output, RunRefusal};

fn say(bench: &mut Bench, subagent: Option<&str>, text: &str) {
    let item = Item::Words { id: "1".into(), text: text.into(), replaces: false };
    let run = bench.run().id;
    bench.step().take_events(run, &mut vec![LogEvent { at: None, subagent: subagent.map(String::from), item }]);
}

fn words(messages: Vec<FromHost>) -> Vec<String> {
    messages
        .into_iter()
        .filter_map(|it| if let FromHost::Words { words, .. } = it { Some(words) } else { None })
        .collect()
}

#[test]
fn a_runs_channel_is_only_for_its_fleet_and_closes_with_the_right_or_when_the_run_moves() {
    let mut bench = Bench::new();
    let (phone, second, outsider) = (bench.pair(&["a"]), bench.pair(&["a", "b"]), bench.pair(&["b"]));
    let (guest, stranger, run) = (bench.pair_guest("Gran"), bench.stranger(), bench.begin_run());
    for device in [&outsider, &guest] {
        assert_eq!(bench.step().open_run(device.key, run), Err(RunRefusal::NoRun));
    }
    assert_eq!(bench.step().open_run(stranger.key, run), Err(RunRefusal::Refused(Refusal::Unknown)));

    let [own, other] = [&phone, &second].map(|device| bench.step().open_run(device.key, run).unwrap());
    assert!(bench.host.run_access(own).is_some_and(|access| access.may_read && access.may_send));
    bench.revoke(&phone);
    assert_eq!((bench.closed(), bench.host.run_access(own)), (vec![(own, None)], None));

    bench.step().remove_fleet(&FleetName::new("a").unwrap()).unwrap();
    assert_eq!(bench.host.run_access(other), None);
    bench.begin_run();
    assert!(bench.outputs().iter().any(|output| matches!(output, Output::Log(id, LogChange::Clear) if *id == run)));
}

#[test]
fn a_prompt_has_its_context_and_the_last_words_of_its_own_thread_even_if_they_come_late() {
    let mut bench = Bench::new();
    let (phone, outsider) = (bench.pair(&["a"]), bench.pair(&["b"]));
    let (channel, outside, run) = (bench.open(&phone), bench.open(&outsider), bench.begin_run());
    say(&mut bench, None, "The new test ");
    let context = bench.raise("a").parse().unwrap().context.unwrap();
    assert_eq!((context.project.as_str(), context.run, context.request.as_str()), ("a", Some(run), "Mend it"));
    say(&mut bench, Some("helper"), "All is well");
    say(&mut bench, None, "FAILS.");
    assert_eq!(words(bench.read(channel)), ["The new test", "The new test FAILS."]);
    assert_eq!(words(bench.try_open(&phone).unwrap().1), ["The new test FAILS."]);
    assert_eq!([words(bench.read(outside)), words(bench.try_open(&outsider).unwrap().1)], [[""; 0]; 2]);
}

#[test]
fn a_run_has_one_follower_which_must_come_through_its_own_socket() {
    let mut bench = Bench::new();
    let attach = |bench: &mut Bench, socket, id| bench.step().attach(&socket, &source("a"), FollowerId(id), AS_USER);
    assert!(matches!(attach(&mut bench, AskSocket::Home, 1), Err(Attachment::NotNow)));
    let run = bench.begin_run();
    let confined = AskSocket::Confined(FleetName::new("a").unwrap());
    assert!(matches!(attach(&mut bench, confined, 1), Err(Attachment::NotNow)));
    bench.follow();
    assert!(matches!(attach(&mut bench, AskSocket::Home, 2), Err(Attachment::Taken)));
    assert_eq!(bench.step().followed_run(&AskSocket::Home, &source("a"), FollowerId(2)), None);
    bench.step().detach(run);
    assert_eq!(attach(&mut bench, AskSocket::Home, 2).unwrap(), run);
}
