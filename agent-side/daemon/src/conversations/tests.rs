use std::fs;

use data_encoding::BASE64URL_NOPAD;
use wicket_api::FleetName;
use wicket_api::follow::{Batch, Cursor, FollowerId, LogEvent};
use wicket_pairing::conversation::{FromRun, Item, LogEntry, MAX_IMAGE, MAX_PAGE, Usage};
use wicket_pairing::time::Timestamp;

use super::log::{MAX_LOG, size_on_disk};
use super::*;

fn batch(number: u64, items: impl IntoIterator<Item = Item>) -> Batch {
    let events = items.into_iter().map(|item| LogEvent { at: None, subagent: None, item }).collect();
    Batch { number, events, cursor: Cursor { conversation: Some(number.to_string()), baseline: None } }
}

fn fill(log: &mut Log, batches: u64, text: &str) {
    for number in 1..=batches {
        log.append(FollowerId(1), batch(number, vec![Item::Request { text: text.into() }; 10]), Timestamp(1)).unwrap();
    }
}

fn backwards(log: &Log) -> Vec<LogEntry> {
    let FromRun::Latest { mut entries, mut has_earlier, .. } = log.after(None) else { panic!() };
    while has_earlier {
        let FromRun::Earlier { entries: page, has_earlier: more } = log.before(entries[0].seq) else { panic!() };
        assert!((1..=MAX_PAGE).contains(&page.len()));
        entries.splice(..0, page);
        has_earlier = more;
    }
    entries
}

#[test]
fn a_log_reads_the_same_forwards_and_backwards_and_after_it_is_opened_again() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::open(folder.path().into());
    let usage = Usage { input: 7, output: 9 };
    log.append(FollowerId(0), batch(1, [Item::Usage(usage)]), Timestamp(1)).unwrap();
    fill(&mut log, 100, &"a".repeat(100));

    let log = Log::open(folder.path().into());
    let mut forwards = Vec::<LogEntry>::new();
    while let FromRun::Later { entries, has_later } = log.after(Some(forwards.len() as u64)) {
        forwards.extend(entries);
        if !has_later {
            break;
        }
    }
    assert!(forwards.iter().map(|entry| entry.seq).eq(1..=1001));
    assert_eq!(forwards, backwards(&log));
    assert!(matches!(log.after(Some(1002)), FromRun::Latest { usage: Some(kept), .. } if kept == usage));
    assert_eq!(log.cursor().conversation.unwrap(), "100");
    let is_known = |follower, number| log.has_batch(FollowerId(follower), &batch(number, []));
    assert_eq!([is_known(1, 100), is_known(1, 101), is_known(2, 1)], [true, false, false]);
}

#[test]
fn a_torn_line_loses_only_itself_and_damage_leaves_marks_and_no_gap() {
    let folder = tempfile::tempdir().unwrap();
    fill(&mut Log::open(folder.path().into()), 3, "text");
    let file = folder.path().join("1.jsonl");
    let stored = fs::read_to_string(&file).unwrap();
    fs::write(&file, stored[..stored.len() - 5].replacen("entries", "entr", 1)).unwrap();

    let mut log = Log::open(folder.path().into());
    assert_eq!((log.last(), log.cursor().conversation.unwrap().as_str()), (20, "2"));
    fill(&mut log, 1, "later");
    let entries = backwards(&Log::open(folder.path().into()));
    assert!(entries.iter().map(|entry| entry.seq).eq(1..=30));
    assert!(entries.iter().all(|entry| matches!(entry.item, Item::Skipped { .. }) == (entry.seq <= 10)));
}

#[test]
fn retention_bounds_a_log_and_a_cursor_from_before_it_gets_the_latest_page() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::open(folder.path().into());
    fill(&mut log, 90, &"a".repeat(20_000));
    assert!((MAX_LOG * 9 / 10..=MAX_LOG).contains(&size_on_disk(folder.path())));
    assert!(matches!(log.after(Some(1)), FromRun::Latest { has_earlier: true, .. }));

    log.clear().unwrap();
    assert_eq!((backwards(&log), log.last(), log.cursor().conversation.unwrap().as_str()), (vec![], 900, "90"));
    for number in 0..200 {
        let cursor = Cursor { conversation: Some(number.to_string().repeat(1000)), baseline: None };
        log.append(FollowerId(2), Batch { number, events: Vec::new(), cursor }, Timestamp(1)).unwrap();
    }
    assert!(size_on_disk(folder.path()) < 64 * 1024, "cursors alone filled the disk");
}

#[test]
fn pruning_takes_unknown_runs_and_keeps_a_confined_fleet_to_its_share() {
    let folder = tempfile::tempdir().unwrap();
    let mut conversations = Conversations::new(folder.path().into());
    let confined = AskSocket::Confined(FleetName::new("a").unwrap());
    let runs = [AskSocket::Home, confined.clone(), confined, AskSocket::Home];
    let runs: Vec<_> = (0..).map(|number| RunId([number; 16])).zip(runs).collect();
    for (run, _) in &runs {
        fill(conversations.log(*run), 1, "text");
        let sparse = fs::File::create(conversations.log(*run).folder().join("large")).unwrap();
        sparse.set_len(MAX_STORED_CONFINED * 2 / 3).unwrap();
    }
    conversations.prune(&runs[..3]);
    assert_eq!(runs.iter().map(|(run, _)| conversations.log(*run).last()).collect::<Vec<_>>(), [10, 0, 10, 0]);
}

#[test]
fn only_an_image_within_its_limit_is_stored() {
    let folder = tempfile::tempdir().unwrap();
    let log = Log::open(folder.path().into());
    let png = |size: usize| BASE64URL_NOPAD.encode(&[b"\x89PNG".as_slice(), &vec![0; size - 4]].concat());
    assert_eq!(log.image(log.store_image(&png(MAX_IMAGE)).unwrap()).unwrap().media_type, "image/png");
    for refused in [png(MAX_IMAGE + 1), BASE64URL_NOPAD.encode(b"#!/bin/sh"), "not base64".into()] {
        assert_eq!(log.store_image(&refused), None);
    }
    for size in 10..30 {
        log.store_image(&png(size)).unwrap();
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 8);
}
