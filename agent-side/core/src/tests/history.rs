//! History's pages, and the rules as a phone sees them.

use wicket_api::admin::RulePlace;
use wicket_pairing::activity::{HistoryQuery, MAX_RECORDS, Record, RecordKind, RuleId, ShownRule};
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::prompt::{Answer, Decision};
use wicket_policy::Verdict;

use super::support::{Bench, ask};
use crate::{AskSocket, ChannelId};

fn page(bench: &mut Bench, channel: ChannelId, query: HistoryQuery) -> (Vec<Record>, Option<u64>) {
    let Some(FromHost::HistoryPage { records, earlier, .. }) = bench.send(channel, FromDevice::HistoryPage { query })
    else {
        panic!("no page")
    };
    (records, earlier)
}

fn rules(bench: &mut Bench, channel: ChannelId, remove: Option<RuleId>) -> Vec<ShownRule> {
    let request = remove.map_or(FromDevice::Rules, |rule| FromDevice::RemoveRule { rule });
    let Some(FromHost::Rules { rules, .. }) = bench.send(channel, request) else { panic!("no rules") };
    rules
}

#[test]
fn history_is_paged_and_filtered_within_a_devices_fleets_and_has_a_denials_words() {
    let mut bench = Bench::new();
    let (phone, outsider) = (bench.pair(&["a"]), bench.pair(&["b"]));
    let (channel, outside) = (bench.open(&phone), bench.open(&outsider));
    for number in 0..=MAX_RECORDS {
        let denial =
            Answer { feedback: Some(format!("Not #{number}, password=hunter22")), ..Answer::new(Decision::Deny) };
        let text = bench.raise("a");
        bench.send(channel, Bench::answer(&text, denial));
        bench.step().submit(&AskSocket::Home, ask("a", "Look"), None).unwrap();
    }
    let (first, before) = page(&mut bench, channel, HistoryQuery::default());
    assert_eq!((first.len(), first[0].feedback.as_deref()), (MAX_RECORDS, Some("Not #50, password=[masked]")));
    assert_eq!((first[0].run, first[0].project.as_deref()), (Some(bench.run().id), Some("a")));
    let (second, end) = page(&mut bench, channel, HistoryQuery { before, ..HistoryQuery::default() });
    assert_eq!((second.len(), second[0].feedback.as_deref(), end), (1, Some("Not #0, password=[masked]"), None));

    let mut count = |channel, query| page(&mut bench, channel, query).0.len();
    let search = |text: &str| HistoryQuery { search: text.into(), ..HistoryQuery::default() };
    assert_eq!(
        [count(channel, search("NOT #7,")), count(channel, search("hunter")), count(outside, search(""))],
        [1, 0, 0]
    );
    let allows = |automatic| HistoryQuery { automatic, kinds: vec![RecordKind::Allow], ..HistoryQuery::default() };
    assert_eq!([count(channel, allows(false)), count(channel, allows(true))], [0, MAX_RECORDS]);
}

#[test]
fn a_persons_decision_is_flushed_at_the_next_tick_and_an_automatic_one_is_not() {
    let mut bench = Bench::new();
    let phone = bench.pair(&["a"]);
    let channel = bench.open(&phone);
    let unflushed_after_tick = |bench: &mut Bench| {
        bench.step().tick();
        let disk = bench.disk.contents();
        disk.records.len() - disk.flushed_records
    };
    bench.step().submit(&AskSocket::Home, ask("a", "Look"), None).unwrap();
    assert_eq!(unflushed_after_tick(&mut bench), 1);
    let text = bench.raise("a");
    bench.send(channel, Bench::answer(&text, Answer::new(Decision::Allow)));
    assert_eq!(unflushed_after_tick(&mut bench), 0);
}

#[test]
fn a_phone_removes_only_allows_and_only_those_that_hold_in_its_own_fleets_alone() {
    let mut bench = Bench::new();
    for (fleet, verdict, rule) in
        [("a", Verdict::Allow, "Build"), ("a", Verdict::Deny, "Wipe"), ("b", Verdict::Allow, "Pay")]
    {
        bench.step().add_rules(&RulePlace::Fleet(fleet.into()), verdict, &[rule.into()]).unwrap();
    }
    let (phone, owner) = (bench.pair(&["a"]), bench.pair(&["a", "b", "default"]));
    let (channel, everywhere) = (bench.open(&phone), bench.open(&owner));
    let removable = |rules: &[ShownRule]| {
        let mut names: Vec<_> = rules.iter().filter(|it| it.may_remove).map(|it| it.rule.clone()).collect();
        names.sort();
        names
    };
    let (own, all) = (rules(&mut bench, channel, None), rules(&mut bench, everywhere, None));
    assert_eq!(removable(&own), ["Build"]);
    assert_eq!(removable(&all), ["Build", "Look", "Pay"]);
    assert!(own.iter().all(|rule| rule.rule != "Pay"));

    for rule in &all {
        rules(&mut bench, channel, Some(rule.id));
    }
    let left = rules(&mut bench, everywhere, None);
    assert_eq!(
        all.iter().filter(|rule| !left.contains(rule)).map(|it| it.rule.as_str()).collect::<Vec<_>>(),
        ["Build"]
    );
}
