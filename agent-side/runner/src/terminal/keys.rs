//! Picks wicket's own keys out of what a terminal sends, in whichever encoding the program has chosen.

use wicket_api::terminal::{PASTE_END, PASTE_START};

#[derive(Debug, PartialEq)]
pub(super) enum Input {
    /// For the program.
    Keys(Vec<u8>),
    /// Ctrl-].
    Board,
    /// Ctrl-Z.
    Suspend,
    /// Ctrl-\.
    Copy,
}

/// Holds nothing back, since a lone Esc must arrive at once. A terminal sends each key's sequence in one piece.
#[derive(Default)]
pub(super) struct KeyScanner {
    /// The unfinished sequence, from its escape on.
    sequence: Vec<u8>,
    is_pasting: bool,
}

impl KeyScanner {
    pub(super) fn scan(&mut self, bytes: &[u8]) -> Vec<Input> {
        let (mut inputs, mut keys) = (Vec::new(), Vec::new());
        for &byte in bytes {
            keys.push(byte);
            let sequence = self.complete(byte);
            let press = match sequence.as_deref() {
                Some(PASTE_START | PASTE_END) => {
                    self.is_pasting = sequence.as_deref() == Some(PASTE_START);
                    None
                }
                _ if self.is_pasting => None,
                Some(sequence) => control_key(sequence),
                None => (byte < b' ').then(|| ((byte | 0x40).to_ascii_lowercase(), true)),
            };
            let (input, is_down) = match press {
                Some((b']', is_down)) => (Input::Board, is_down),
                Some((b'z', is_down)) => (Input::Suspend, is_down),
                Some((b'\\', is_down)) => (Input::Copy, is_down),
                _ => continue,
            };
            keys.truncate(keys.len().saturating_sub(sequence.map_or(1, |sequence| sequence.len())));
            inputs.extend((!keys.is_empty()).then(|| Input::Keys(std::mem::take(&mut keys))));
            inputs.extend(is_down.then_some(input));
        }
        inputs.extend((!keys.is_empty()).then_some(Input::Keys(keys)));
        inputs
    }

    /// Returns the control sequence that this byte ends.
    fn complete(&mut self, byte: u8) -> Option<String> {
        let mut sequence = std::mem::take(&mut self.sequence);
        sequence.push(byte);
        match (&sequence[..], byte) {
            (_, 0x1b) => self.sequence = vec![byte],
            (b"\x1b[", _) | ([0x1b, b'[', ..], 0x20..=0x3f) if sequence.len() < MAX_SEQUENCE => {
                self.sequence = sequence
            }
            ([0x1b, b'[', ..], 0x40..=0x7e) => return String::from_utf8(sequence).ok(),
            _ => {}
        }
        None
    }
}

/// Whether this is only what a terminal sends without a key or a click: replies, focus, and the mouse's motion and wheel.
pub(super) fn are_only_reports(input: &[u8]) -> bool {
    let is_report = |sequence: &[u8]| {
        let Some((last, rest)) = sequence.split_last() else { return false };
        let has_only_numbers = rest.iter().skip(1).all(|byte| (0x20..=0x3f).contains(byte));
        match (rest, last) {
            ([b']' | b'P', _, ..], _) | ([], b'\\') | (b"[", b'I' | b'O') => true,
            ([b'[', b'?' | b'>', ..], _) | ([b'[', _, ..], b'R' | b't') => has_only_numbers,
            (_, b'M') => has_only_numbers && [b"[<35;", b"[<64;", b"[<65;"].iter().any(|it| rest.starts_with(*it)),
            _ => false,
        }
    };
    input.strip_prefix(b"\x1b").is_some_and(|sequences| sequences.split(|byte| *byte == 0x1b).all(is_report))
}

/// The key that is held with Ctrl alone, and whether it has just gone down, in kitty's or xterm's encoding.
fn control_key(sequence: &str) -> Option<(u8, bool)> {
    let (fields, end) = sequence.strip_prefix("\x1b[")?.split_at_checked(sequence.len() - 3)?;
    let (key, modifiers) = match (&fields.split(';').collect::<Vec<_>>()[..], end) {
        (&[key, modifiers, ..], "u") | (&["27", modifiers, key], "~") => (key, modifiers),
        _ => return None,
    };
    let (modifiers, event) = modifiers.split_once(':').unwrap_or((modifiers, "1"));
    let is_control = modifiers.parse::<u16>().ok()?.checked_sub(1)? & !LOCK_KEYS == CONTROL;
    // On a layout without Latin letters, the third number is the key in the same place on a US keyboard.
    let mut codes = key.split(':');
    let key = codes.next()?.parse().ok().or_else(|| codes.nth(1)?.parse().ok())?;
    is_control.then_some((key, event == "1"))
}

const CONTROL: u16 = 4;
const LOCK_KEYS: u16 = 64 | 128;
const MAX_SEQUENCE: usize = 64;
