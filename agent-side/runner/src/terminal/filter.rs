//! The allow-list for what a confined program writes to a real terminal.
//!
//! No byte is copied through. Each sequence is parsed, and an allowed one is written anew, whole and in its plainest form,
//! so a terminal that parses differently cannot find another sequence in it. Device control strings and application
//! commands are all dropped. They carry passthrough for tmux and screen, remote control, images that name files, and
//! queries that echo their text.

use super::modes::{self, Modes};
use super::osc::{self, Osc};
use super::pty::MAX_SIDE;

/// Turns a stream of output into allowed pieces.
pub(super) struct Filter {
    parser: Box<vte::Parser<MAX_OSC>>,
    output: Output,
}

#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    /// Text, and sequences that have no reply.
    Draw(String),
    /// A sequence whose reply holds nothing that the program chose, but for a mode's or a colour's numbers.
    Query(Query, String),
    /// Text that the program wants in the clipboard.
    Copy(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Query {
    Attributes,
    SecondaryAttributes,
    Status,
    Cursor,
    Size,
    Mode(u16),
    /// One that only a real terminal can answer, and that programs do without.
    Optional,
}

#[derive(Default)]
struct Output {
    pieces: Vec<Piece>,
    modes: Modes,
    is_text_only: bool,
}

impl Filter {
    pub(super) fn new() -> Self {
        Self { parser: Box::new(vte::Parser::new_with_size()), output: Output::default() }
    }

    /// Lets only text and colours through.
    pub(super) fn text_only() -> Self {
        Self { output: Output { is_text_only: true, ..Output::default() }, ..Self::new() }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Piece> {
        self.parser.advance(&mut self.output, bytes);
        std::mem::take(&mut self.output.pieces)
    }

    /// The modes of a terminal that has been given all pieces so far.
    pub(super) fn modes(&self) -> &Modes {
        &self.output.modes
    }
}

impl Output {
    fn draw(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Draw(drawn)) => drawn.push_str(text),
            _ if text.is_empty() => {}
            _ => self.pieces.push(Piece::Draw(text.into())),
        }
    }

    fn change_modes(&mut self, change: impl FnOnce(&mut Modes) -> String) {
        let sequence = change(&mut self.modes);
        self.draw(&sequence);
    }
}

impl vte::Perform for Output {
    fn print(&mut self, character: char) {
        if !character.is_control() {
            self.draw(character.encode_utf8(&mut [0; 4]));
        }
    }

    fn execute(&mut self, byte: u8) {
        // From the bell to the carriage return. ENQ, which makes a terminal type its answerback text, is not among them.
        let is_shift = matches!(byte, 0x0e | 0x0f) && !self.is_text_only;
        if matches!(byte, 0x07..=0x0d) || is_shift {
            self.draw(char::from(byte).encode_utf8(&mut [0; 4]));
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], is_malformed: bool, action: u8) {
        match (intermediates, action) {
            _ if is_malformed || self.is_text_only => {}
            ([], b'7' | b'8' | b'M') => self.draw(&format!("\x1b{}", char::from(action))),
            ([], b'D') => self.draw("\n"),
            ([], b'E') => self.draw("\r\n"),
            ([], b'=' | b'>') => self.change_modes(|modes| modes.set_keypad(action == b'=')),
            // A real reset would also undo what the user's shell has set.
            ([], b'c') => self.change_modes(|modes| std::mem::take(modes).undo() + "\x1b[H\x1b[2J"),
            ([set @ (b'(' | b')')], b'0' | b'B') => {
                self.draw(&format!("\x1b{}{}", char::from(*set), char::from(action)))
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], is_malformed: bool, action: char) {
        let is_style = intermediates.is_empty() && action == 'm';
        let has_subparameters = params.iter().any(|param| param.len() > 1);
        if is_malformed || (!is_style && (self.is_text_only || has_subparameters)) {
            return;
        }
        let numbers: Vec<u16> = params.iter().filter_map(|param| param.first().copied()).collect();
        let sequence = || csi(params, intermediates, action);
        if let Some(query) = query(intermediates, action, &numbers) {
            return self.pieces.push(Piece::Query(query, sequence()));
        }
        match (intermediates, action, &numbers[..]) {
            (b"", 'm', _) | (b"", 'H' | 'f', [_] | [_, _]) => self.draw(&sequence()),
            (b"", '@' | 'A'..='G' | 'I'..='M' | 'P' | 'S' | 'T' | 'X' | 'Z' | '`' | 'd', [_]) => self.draw(&sequence()),
            (b"", 'b', [count]) => self.draw(&format!("\x1b[{}b", count.min(&MAX_SIDE))),
            (b"", 's', [0]) => self.draw("\x1b7"),
            (b"", 'u', [0]) => self.draw("\x1b8"),
            (b"", 'r', [top]) => self.change_modes(|modes| modes.set_region(*top, 0)),
            (b"", 'r', [top, bottom]) => self.change_modes(|modes| modes.set_region(*top, *bottom)),
            (b"", 'h' | 'l', [4]) => self.change_modes(|modes| modes.set_insert(action == 'h')),
            (b"?", 'h' | 'l', _) => {
                for mode in &numbers {
                    self.change_modes(|modes| modes.set_private(*mode, action == 'h'));
                }
            }
            (b" ", 'q', [shape @ 0..=6]) => self.change_modes(|modes| modes.set_cursor_shape(*shape)),
            (b">", 'm', [4]) => self.change_modes(|modes| modes.set_other_keys(0)),
            (b">", 'm', [4, level @ 0..=2]) => self.change_modes(|modes| modes.set_other_keys(*level)),
            (b">", 'u', [flags]) => self.change_modes(|modes| modes.push_keyboard(*flags)),
            (b"<", 'u', [count]) => self.change_modes(|modes| modes.pop_keyboard(*count)),
            (b"=", 'u', [flags]) => self.change_modes(|modes| modes.set_keyboard(*flags, 1)),
            (b"=", 'u', [flags, how]) => self.change_modes(|modes| modes.set_keyboard(*flags, *how)),
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], ends_with_bell: bool) {
        // The parser cuts a longer one short.
        let is_whole = params.iter().map(|param| param.len()).sum::<usize>() < MAX_OSC;
        let end = if ends_with_bell { "\x07" } else { "\x1b\\" };
        match osc::check(params).filter(|_| is_whole && !self.is_text_only) {
            Some(Osc::Draw(body)) => self.draw(&format!("\x1b]{body}{end}")),
            Some(Osc::Query(body)) => self.pieces.push(Piece::Query(Query::Optional, format!("\x1b]{body}{end}"))),
            Some(Osc::Setting(setting, value)) => self.change_modes(|modes| modes.set(setting, value)),
            Some(Osc::Copy(text)) => self.pieces.push(Piece::Copy(text)),
            None => {}
        }
    }
}

fn query(intermediates: &[u8], action: char, numbers: &[u16]) -> Option<Query> {
    Some(match (intermediates, action, numbers) {
        (b"", 'c', [0]) => Query::Attributes,
        (b">", 'c', [0]) => Query::SecondaryAttributes,
        (b"", 'n', [5]) => Query::Status,
        (b"", 'n', [6]) => Query::Cursor,
        (b"", 't', [18]) => Query::Size,
        (b"?$", 'p', [mode]) if modes::is_allowed(*mode) => Query::Mode(*mode),
        // The terminal's version, its keyboard flags, its cursor and colour scheme, and its sizes in pixels.
        (b">", 'q', [0]) | (b"?", 'u', [0]) | (b"?", 'n', [6 | 996]) | (b"", 't', [14 | 16]) => Query::Optional,
        _ => return None,
    })
}

fn csi(params: &vte::Params, intermediates: &[u8], action: char) -> String {
    let joined = |param: &[u16]| param.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
    let numbers = params.iter().map(joined).collect::<Vec<_>>().join(";");
    // The parser gives a missing number as zero, which means the same.
    let numbers = if numbers == "0" { "" } else { &numbers };
    let (before, after): (String, String) = intermediates.iter().map(|it| char::from(*it)).partition(|it| *it >= '<');
    format!("\x1b[{before}{numbers}{after}{action}")
}

/// Bytes. The longest are texts for the clipboard, in Base64.
const MAX_OSC: usize = 64 * 1024;
