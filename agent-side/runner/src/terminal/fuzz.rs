//! What the fuzzer runs.

use super::filter::{Filter, Piece};
use super::frames::{ToRunner, ToViewer};
use super::keys::{Input, KeyScanner, are_only_reports};
use super::pty::Size;
use super::screen::Screen;

/// Returns whether any control sequence passes the filter.
pub(crate) fn output(bytes: &[u8]) -> bool {
    let choice = u16::from(bytes.last().copied().unwrap_or_default());
    let (mut filter, mut screen, mut passed) = (Filter::new(), Screen::new(Size::new(5, 12)), String::new());
    for part in bytes.chunks(bytes.len() / 2 + 1) {
        for piece in filter.feed(part) {
            match piece {
                Piece::Draw(text) => {
                    screen.draw(&text);
                    passed += &text;
                }
                Piece::Query(query, text) => {
                    assert!(!screen.answer(query, filter.modes()).contains(['\r', '\n']), "a reply would press Enter");
                    passed += &text;
                }
                Piece::Copy(text) => assert!(!text.contains(['\x1b', '\r']), "the clipboard would end a paste"),
            }
        }
        screen.resize(Size::new(choice % 8 + 1, choice / 8 + 1));
    }
    let _rows = (screen.text(), screen.marked_rows(), screen.cursor());
    for shown in [&passed, &screen.redraw(filter.modes()), &screen.cover("A notice"), &screen.uncover()] {
        assert!(!FORBIDDEN.iter().any(|start| shown.contains(start)), "{shown:?} would reach the terminal");
        assert!(!shown.contains(|it| ('\u{80}'..='\u{9f}').contains(&it)), "{shown:?} has an 8-bit control");
    }
    let styled = Filter::text_only().feed(bytes);
    assert!(styled.iter().all(|piece| matches!(piece, Piece::Draw(text) if !text.contains("\x1b]"))));
    passed.contains('\x1b')
}

/// Returns whether one of wicket's own keys is among them.
pub(crate) fn keys(bytes: &[u8]) -> bool {
    let inputs = KeyScanner::default().scan(bytes);
    let has_own_key = inputs.iter().any(|input| !matches!(input, Input::Keys(_)));
    let mut typed = bytes.iter();
    for input in &inputs {
        let Input::Keys(keys) = input else { continue };
        assert!(keys.iter().all(|key| typed.any(|it| it == key)), "the program would get a key that nobody typed");
    }
    let _is_quiet = are_only_reports(bytes);
    has_own_key
}

pub(crate) fn frames(bytes: &[u8]) -> bool {
    let to_runner = ToRunner::read(&mut &*bytes);
    if let Ok(frame) = &to_runner {
        assert_eq!(ToRunner::read(&mut frame.encode().as_slice()).ok().as_ref(), Some(frame));
    }
    to_runner.is_ok() | ToViewer::read(&mut &*bytes).is_ok()
}

/// The answerback, the kinds of string that carry commands, the clipboard, files, and a report of the title.
const FORBIDDEN: [&str; 9] =
    ["\x05", "\x1bP", "\x1b_", "\x1b^", "\x1bX", "\x1b]52", "\x1b]1337", "\x1b]7;", "\x1b[21t"];
