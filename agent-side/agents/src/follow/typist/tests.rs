//! The screens are those of the real agents, with shorter rows.

use wicket_pairing::conversation::Item;

use super::Composer::{Codex, Copilot};
use crate::follow::latest::Latest;
use crate::follow::screen::Screen;

/// `|` stands for the cursor.
fn screen(rows: &str) -> Screen {
    let before = Screen::parse(&format!("{}\n", rows.split('|').next().unwrap()), (0, 0)).rows;
    let rows: String = rows.replace('|', "").lines().map(|row| format!("{}\n", row.trim_end())).collect();
    Screen::parse(&rows, (before.last().unwrap().len(), before.len() - 1))
}

#[test]
fn an_empty_box_is_found_in_either_style() {
    for (composer, rows) in [
        (Codex, "› go\n───\n› |\x1b[2mAsk Codex to do anything\x1b[0m\n───"),
        (Codex, "› go\n\n› |\x1b[2mAsk Codex to do anything\x1b[0m\n\n  mock"),
        (Copilot, " ❯ go\n───\n❯ |\n───"),
        (Copilot, "╻▄▄▄\n┃ |\n╹▀▀▀"),
    ] {
        assert!(composer.is_empty(&screen(rows)), "{rows}");
        assert!(!composer.holds(&screen(rows), "漢字"), "{rows}");
    }
}

#[test]
fn nothing_else_is_taken_for_an_empty_box() {
    for (composer, rows) in [
        (Codex, "› |1. Yes, proceed (y)\n  2. No"),
        (Codex, "───\n! |\n───"),
        (Codex, "› |Ask Codex to do anything"),
        (Codex, "› |\x1b[2mAsk a follow-up question"),
        (Codex, "› \x1b[2mAsk Codex to do anything\x1b[0m\n$ |"),
        (Copilot, "│ ❯ 1. Yes |│\n╰───╯"),
        (Copilot, "───\n! |Execute shell command\n───"),
        (Copilot, "╻▄▄▄\n┃ |Execute shell command\n╹▀▀▀"),
        (Copilot, "╻▄▄▄\n┃ a draft\n┃ |\n╹▀▀▀"),
        (Copilot, "╻▄▄▄\n┃ |\n┃ a draft\n╹▀▀▀"),
        (Copilot, "|───"),
    ] {
        assert!(!composer.is_empty(&screen(rows)), "{rows}");
    }
}

#[test]
fn a_paste_is_submitted_only_if_the_box_shows_it() {
    let text = "one\n\ntwo three";
    for (composer, rows, holds) in [
        (Codex, "› one\n\n  two three |", true),
        (Codex, "› two      ↑\n  three |", true),
        (Codex, "› [Pasted Content 15000 chars]|", true),
        (Codex, "› [Image #1] |", false),
        (Codex, "› draft one\n\n  two three |", false),
        (Codex, "! one\n\n  two three |", false),
        (Copilot, "╻▄\n┃ one\n┃\n┃ two three |\n╹▀", true),
        (Copilot, "──\n❯ [Paste #1 - 43 lines]|\n──", true),
        (Copilot, "──\n❯ three |\n──", false),
        (Copilot, "──\n❯ one\n\n  two three x|\n──", false),
    ] {
        assert_eq!(composer.holds(&screen(rows), text), holds, "{rows}");
    }
}

#[test]
fn a_message_is_no_command_and_attaches_no_file() {
    assert_eq!(Codex.escaped(" \u{200b}!ls\x1b[201~\r\n@a"), "\\!ls[201~\n@a");
    assert_eq!(Copilot.escaped("/exit (@a) me@example.com"), "\\/exit (@\\a) me@example.com");
    assert_eq!(Copilot.escaped("Exit"), "\\Exit");
}

#[test]
fn a_conversation_is_known_by_its_last_words_however_they_are_laid_out() {
    let mut latest = Latest::default();
    assert!(!latest.is_on(&screen("anything|")));
    latest.note(&Item::Request { text: "Mend the sum".into() });
    assert!(latest.is_on(&screen("› Mend the sum\n› |")));
    latest.note(&Item::Words { id: "1".into(), text: "It is **mended** in `sum.txt`.".into(), replaces: true });
    assert!(latest.is_on(&screen("• It is mended   ┃\n  in sum.txt.\n› |")));
    assert!(!latest.is_on(&screen("› Mend the sum\n• It is mended in another file.\n› |")));
}
