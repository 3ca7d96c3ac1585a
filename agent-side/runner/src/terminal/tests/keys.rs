use crate::terminal::keys::{Input, KeyScanner};

fn scan(keys: &str) -> Vec<Input> {
    KeyScanner::default().scan(keys.as_bytes())
}

fn keys(text: &str) -> Input {
    Input::Keys(text.into())
}

#[test]
fn wickets_keys_are_found_in_each_encoding() {
    for board in ["\x1d", "\x1b[93;5u", "\x1b[93;133:1u", "\x1b[1098::93;5u", "\x1b[27;5;93~"] {
        assert_eq!(scan(&format!("a{board}b")), [keys("a"), Input::Board, keys("b")], "{board:?}");
    }
    assert_eq!(scan("\x1a\x1b[122;5u\x1b[122;5:3u\x1c"), [Input::Suspend, Input::Suspend, Input::Copy]);
}

#[test]
fn other_keys_and_pasted_text_are_the_programs() {
    for other in ["\x1b", "]z\\\x03", "\x1b[122;6u", "\x1b[93u", "\x1b[A\x1b[<0;93;5M", "\x1b[200~\x1a\x1d\x1b[201~"] {
        assert_eq!(scan(other), [keys(other)]);
    }
    let mut scanner = KeyScanner::default();
    scanner.scan(b"\x1b[200~text\x1b[2");
    assert_eq!(scanner.scan(b"01~\x1d"), [keys("01~"), Input::Board]);
}
