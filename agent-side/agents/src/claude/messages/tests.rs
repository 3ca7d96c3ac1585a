//! The screens are as `capture-pane -e` printed them for the real Claude Code.

use serde_json::json;
use wicket_api::terminal::CLAUDE_SUBMIT;
use wicket_pairing::steering::MessageId;

use super::typing::{has_submit_keys, keeps_submit_keys};
use super::*;
use crate::follow::screen::Screen;

/// `=` stands for a rule. The cursor is in the third row.
fn input_box(rows: &str, column: usize) -> Option<InputBox> {
    let rows = format!("❯ an earlier request\n{rows}\n  ? for shortcuts\n").replace('=', &"─".repeat(30));
    InputBox::on(&Screen::parse(&rows, (column, 2)))
}

fn holds(text: &str) -> InputBox {
    InputBox::Holds { text: text.into(), is_scrolled: false }
}

fn pastes(words: &str) -> Vec<String> {
    let keys = Draft::new(words, None).unwrap().keys();
    let inside = keys.strip_prefix("\x1b[200~").unwrap().strip_suffix("\x1b[201~").unwrap();
    inside.split("\x1b[201~\x1b[200~").map(String::from).collect()
}

#[test]
fn an_input_box_is_empty_with_a_hint_or_a_name() {
    for rows in [
        "\x1b[38;5;244m=\n\x1b[39m❯\u{a0}\x1b[7m\n\x1b[0m\x1b[38;5;244m\x1b[49m=",
        "\x1b[38;2;2;7;2m= my name ─\n❯\u{a0}\x1b[7m \x1b[0m\n=",
        "=\n❯\u{a0}\x1b[7m\x1b[39mP\x1b[0;2m\x1b[39mress up to edit queued messages\n\x1b[0m=",
        "=\n❯\u{a0}\x1b[2mrun the tests\x1b[22m\n=",
    ] {
        assert_eq!(input_box(rows, 2), Some(InputBox::Empty), "{rows}");
    }
}

#[test]
fn a_draft_is_no_hint_wherever_its_cursor_is() {
    assert_eq!(input_box("=\n❯\u{a0}half\x1b[7m\n\x1b[0m=", 6), Some(holds("half")));
    assert_eq!(input_box("=\n❯\u{a0}\x1b[7mh\x1b[0malf\n=", 2), Some(holds("half")));
    assert_eq!(input_box("=\n❯\u{a0}\x1b[7mh\x1b[0m\n=", 2), Some(holds("h")));
    assert_eq!(input_box("=\n❯\u{a0}\x1b[38;5;2mhalf\n=", 2), Some(holds("half")));
    assert_eq!(input_box("=\n❯\u{a0}\n  second line\n=", 2), Some(holds("\n  second line")));
    assert_eq!(input_box("=\n❯\u{a0}\n=", 3), Some(holds("")));
}

#[test]
fn nothing_else_is_taken_for_the_input_box() {
    for (what, rows, column) in [
        ("a dialog", "=\n ❯ 1. Yes\n   2. No", 1),
        ("a menu between rules", "=\n❯ 1. Yes\n=", 2),
        ("shell mode", "=\n!\u{a0}\n=", 2),
        ("a subagent's view", "= Help ─\n❯\u{a0}\x1b[7mM\x1b[0;2message @general-purpose…\x1b[0m\n=", 2),
        ("the list of sessions", "\x1b[2m=\n\x1b[0m❯\u{a0}\x1b[7md\x1b[0mescribe a task\n\x1b[2m=", 2),
        ("the cursor elsewhere", "=\n❯\u{a0}\n=", 0),
        ("a shell below the box", "=\n$ \n", 2),
        ("a rule under the cursor", "=\n=\n=", 2),
    ] {
        assert_eq!(input_box(rows, column), None, "{what}");
    }
    assert_eq!(InputBox::on(&Screen::parse("", (2, 900))), None);
}

#[test]
fn a_message_is_typed_as_nothing_but_words() {
    for (words, typed) in [
        ("  !rm x", "\\!rm x "),
        ("\u{200b}/clear", "\\/clear "),
        ("# note, or a/b!", "\\# note, or a/b! "),
        ("Quit", "\\Quit "),
        ("see @x, (@y) and me@home", "see \\@x, (\\@y) and me@home "),
        ("one\r\n@two\rthree", "one\u{2028}\\@two\u{2028}three "),
        ("an Ultraplan", "an \\Ultraplan "),
        ("a\x1b[201~\x03\x18\x13\u{9b}b\\", "a[201~b\\ "),
    ] {
        assert_eq!(pastes(words).concat(), typed);
    }
    assert_eq!(pastes("see /tmp/key.png"), ["see /tmp/key.", "png "]);
    assert!(Draft::new("\x07\u{200b}", None).is_none());
    assert!(!CLAUDE_SUBMIT.contains('\r') && !CLAUDE_SUBMIT.contains('\n'));

    for long in ["🦀".repeat(1000), format!("a{}b", "\n".repeat(2000))] {
        assert!(pastes(&long).iter().all(|paste| paste.encode_utf16().count() <= 800));
        assert!(pastes(&long).iter().all(|paste| paste.matches('\u{2028}').count() <= 2));
        assert_eq!(pastes(&long).concat().replace('\u{2028}', "\n"), format!("{long} "));
    }
}

#[test]
fn a_draft_is_submitted_only_alone_and_with_its_image() {
    let draft = Draft::new("use the other name", None).unwrap();
    assert!(draft.is_all_of(&holds("use the\n  other name")));
    assert!(draft.is_all_of(&InputBox::Holds { text: "  other name".into(), is_scrolled: true }));
    for shown in [holds("use the"), holds("mine use the other name"), holds("use the other name x"), InputBox::Empty] {
        assert!(!draft.is_all_of(&shown), "{shown:?}");
    }
    let with_photo = Draft::new("look", Some(Path::new("/tmp/a.png"))).unwrap();
    assert!(with_photo.is_all_of(&holds("look [Image #12]")));
    assert!(!with_photo.is_all_of(&holds("look")) && !with_photo.is_all_of(&holds("look /tmp/a.png")));
}

#[test]
fn nothing_is_typed_where_the_submit_keys_could_mean_something_else() {
    let folder = tempfile::tempdir().unwrap();
    for (version, expected) in [("2.1.358", true), ("2.10.0-beta", true), ("2.1.99", false), ("", false)] {
        assert_eq!(has_submit_keys(&json!({ "version": version }), folder.path()), expected, "{version}");
    }
    for (bindings, expected) in [
        (json!({ "ctrl+s": "chat:stash", "ctrl+x ctrl+s": "chat:sendNow" }), true),
        (json!({ "Ctrl+X  ctrl+s": null }), false),
        (json!({ "ctrl+s": "confirm:yes" }), false),
    ] {
        assert_eq!(keeps_submit_keys(&json!({ "bindings": [{ "bindings": bindings }] })), expected, "{bindings}");
    }
    std::fs::write(folder.path().join("keybindings.json"), "{").unwrap();
    assert!(!has_submit_keys(&json!({ "version": "3.0.0" }), folder.path()));
}

#[test]
fn only_a_messages_own_record_confirms_it() {
    let mut flight = Flight::typed(MessageId([0; 16]), Draft::new("yes", None).unwrap());
    let mut inputs = Inputs::default();
    inputs.note_text("yes, said a task");
    assert_eq!(flight.advance(&inputs, None, &Activity::Busy), None);
    assert!(matches!(flight.advance(&inputs, None, &Activity::Exited), Some(Delivery::Failed(_))));
    inputs.note_text("yes");
    assert_eq!(flight.advance(&inputs, None, &Activity::Exited), Some(Delivery::Delivered));
}
