use std::fs;
use std::io::Write;

use wicket_api::follow::MAX_BATCH;
use wicket_pairing::conversation::{Item, MAX_ENTRY_TEXT};
use wicket_pairing::prompt::Action;

use super::Feed;
use super::lines::{Lines, MAX_LINE};

const TOKEN: &str = concat!("ghp_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");

fn items(feed: &mut Feed) -> Vec<Item> {
    feed.take_pending().into_iter().map(|event| event.item).collect()
}

fn private_key() -> String {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(50);
    format!("-----BEGIN {0}-----\n{body}-----END {0}-----\n", "PRIVATE KEY")
}

fn piece(text: &str, replaces: bool) -> Item {
    Item::Words { id: "1".into(), text: text.into(), replaces }
}

/// What a reader shows after each entry.
fn shown(items: Vec<Item>) -> Vec<String> {
    let add = |text: &mut String, item| {
        let Item::Words { text: piece, replaces, .. } = item else { panic!("{item:?}") };
        *text = if replaces { piece } else { text.clone() + &piece };
        Some(text.clone())
    };
    items.into_iter().scan(String::new(), add).collect()
}

#[test]
fn no_part_of_a_secret_is_sent_however_the_words_are_split() {
    let text = format!("Use {TOKEN} or\npassword: hunter2hunter2 with\n{}and 日本語.", private_key());
    for size in [1, 7, 64, text.len()] {
        let mut feed = Feed::detached();
        for chunk in text.chars().collect::<Vec<_>>().chunks(size) {
            feed.push(piece(&chunk.iter().collect::<String>(), false));
        }
        feed.end_words("1");
        let states = shown(items(&mut feed));
        for secret in ["ghp_", "hunter", "MIIE"] {
            assert!(states.iter().all(|state| !state.contains(secret)), "{secret} in pieces of {size}");
        }
        let last = states.last().unwrap();
        assert!(
            last.starts_with("Use [masked] or\npassword: [masked] with\n") && last.ends_with("and 日本語."),
            "{last}"
        );
    }
}

#[test]
fn a_whole_text_adds_only_what_its_pieces_lacked() {
    let mut feed = Feed::detached();
    feed.push(piece("The test fai", false));
    for whole in ["The test fails.", "The test fails.", "It passes."] {
        feed.push(piece(whole, true));
    }
    assert_eq!(items(&mut feed), [piece("The test ", false), piece("fails.", false), piece("It passes.", true)]);
}

#[test]
fn endless_words_stop_at_their_limit() {
    let mut feed = Feed::detached();
    for _ in 0..100 {
        feed.push(piece(&"ünï côde\n".repeat(50), false));
    }
    let last = shown(items(&mut feed)).pop().unwrap();
    assert!(last.ends_with('…') && (MAX_ENTRY_TEXT - 8..=MAX_ENTRY_TEXT + 3).contains(&last.len()), "{}", last.len());
}

#[test]
fn a_long_output_keeps_both_ends_without_colours_or_secrets() {
    let numbered_key: String =
        private_key().lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect();
    let output = format!("\x1b[31mstart\x1b[0m\r\n{}{numbered_key}token {TOKEN}\n1 FAILED", "passed\n".repeat(100_000));
    let mut feed = Feed::detached();
    feed.push(Item::Result { call: "1".into(), output, exit_code: Some(1), failed: true, cut: 0 });
    let [Item::Result { output, cut, .. }] = &items(&mut feed)[..] else { panic!() };
    assert!(output.starts_with("start\npassed\n") && output.ends_with("token [masked]\n1 FAILED"));
    assert!(output.len() <= MAX_ENTRY_TEXT && *cut > 680_000 && !output.contains("MIIE"));
}

#[test]
fn the_worst_entries_fit_a_batch() {
    let huge = || "\x01".repeat(1 << 20);
    let file = wicket_pairing::prompt::FileChange {
        path: huge(),
        creates: false,
        deletes: false,
        moves_to: None,
        diff: huge(),
    };
    let mut feed = Feed::detached();
    feed.set_origin(Some(&huge()), None);
    feed.push(Item::Request { text: huge() });
    feed.push(Item::Words { id: huge(), text: huge(), replaces: true });
    feed.push(Item::Call { id: huge(), tool: huge(), action: Action::Patch { files: vec![file; 3] }, cut: 0 });
    let events = feed.take_pending();
    assert_eq!(events.len(), 3);
    assert!(events.iter().all(|event| serde_json::to_vec(&[event]).unwrap().len() <= MAX_BATCH));
}

#[test]
fn what_cannot_wait_for_the_daemon_is_lost_with_one_mark() {
    let mut feed = Feed::detached();
    for _ in 0..30 {
        feed.push(Item::Request { text: "\x01".repeat(MAX_ENTRY_TEXT) });
    }
    let items = items(&mut feed);
    assert!(items.len() < 30);
    assert_eq!(items.iter().position(|item| matches!(item, Item::Skipped { .. })), Some(items.len() - 1));
}

#[test]
fn a_transcript_is_read_in_whole_lines_and_bad_ones_get_a_mark() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("transcript");
    let (mut lines, mut feed) = (Lines::new(path.clone(), 0), Feed::detached());
    let mut after = |bytes: &[u8]| {
        fs::File::options().create(true).append(true).open(&path).unwrap().write_all(bytes).unwrap();
        while !lines.read(&mut feed, |record, feed| feed.push(Item::Request { text: record.to_string() })) {}
        let text = |item| match item {
            Item::Request { text } | Item::Skipped { reason: text } => text,
            other => panic!("{other:?}"),
        };
        items(&mut feed).into_iter().map(text).collect::<Vec<_>>()
    };
    assert_eq!(after(b"1\r\n\n{oops\n{again\n2"), ["1", "A line of the transcript is not valid JSON."]);
    assert_eq!(after(b"3\n"), ["23"]);
    assert_eq!(after(&vec![b'4'; usize::try_from(MAX_LINE).unwrap() * 2 + 10]), [""; 0]);
    assert_eq!(after(b"4\n5\n"), ["A line of the transcript is too long to read.", "5"]);
    fs::write(&path, "6\n").unwrap();
    assert_eq!(after(b""), ["The agent has rewritten its transcript."]);
    assert_eq!(after(b"7\n"), ["7"]);
}
