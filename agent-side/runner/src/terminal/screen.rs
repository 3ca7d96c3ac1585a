//! What the program's terminal shows, kept so that any real terminal can be made to show the same.

use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use unicode_width::UnicodeWidthChar;

use super::filter::Query;
use super::modes::{Modes, PLAIN_PEN};
use super::pty::Size;

pub(super) struct Screen {
    emulator: vt100::Parser,
    size: Size,
}

impl Screen {
    pub(super) fn new(size: Size) -> Self {
        Self { emulator: vt100::Parser::new(side(size.rows), side(size.columns), 0), size }
    }

    /// Takes filtered output.
    pub(super) fn draw(&mut self, text: &str) {
        // A fault in the emulator then costs the kept screen, and does not stop the program's output.
        if catch_unwind(AssertUnwindSafe(|| self.emulator.process(text.as_bytes()))).is_err() {
            *self = Self::new(self.size);
        }
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.size = size;
        self.emulator.set_size(side(size.rows), side(size.columns));
    }

    /// Counted from 1.
    pub(super) fn move_cursor(&mut self, row: u16, column: u16) {
        self.draw(&format!("\x1b[{row};{column}H"));
    }

    pub(super) fn text(&self) -> String {
        self.emulator.screen().contents().trim().into()
    }

    /// Its column and its row, from 0.
    pub(super) fn cursor(&self) -> (usize, usize) {
        let (row, column) = self.emulator.screen().cursor_position();
        (column.into(), row.into())
    }

    /// The rows without the blanks at their ends, and with no style but dim and inverse.
    pub(super) fn marked_rows(&self) -> String {
        let (mut text, mut pen) = (String::new(), (false, false));
        for row in 0..self.size.rows {
            let cells = (0..self.size.columns).filter_map(|column| self.emulator.screen().cell(row, column));
            let cells: Vec<_> = cells.filter(|cell| !cell.is_wide_continuation()).collect();
            let last = cells.iter().rposition(|cell| !matches!(cell.contents(), "" | " "));
            for cell in &cells[..last.map_or(0, |last| last + 1)] {
                if pen != (cell.dim(), cell.inverse()) {
                    pen = (cell.dim(), cell.inverse());
                    text += &format!("\x1b[0{}{}m", if pen.0 { ";2" } else { "" }, if pen.1 { ";7" } else { "" });
                }
                text += if cell.has_contents() { cell.contents() } else { " " };
            }
            text.push('\n');
        }
        text
    }

    /// Makes a terminal in its usual state show this screen.
    pub(super) fn redraw(&self, modes: &Modes) -> String {
        let screen = self.emulator.screen();
        // What the terminal showed goes to its scrollback.
        let scroll = if screen.alternate_screen() { 0 } else { self.size.rows };
        [
            "\n".repeat(scroll.into()),
            modes.enter_screen(),
            screen.contents_formatted(),
            modes.replay(),
            screen.cursor_state_formatted(),
            screen.attributes_formatted(),
        ]
        .concat()
    }

    /// The reply of a plain terminal. Any that attaches later can do what this one claims.
    pub(super) fn answer(&self, query: Query, modes: &Modes) -> String {
        let (row, column) = self.emulator.screen().cursor_position();
        match query {
            Query::Attributes => "\x1b[?62;22c".into(),
            Query::SecondaryAttributes => "\x1b[>1;10;0c".into(),
            Query::Status => "\x1b[0n".into(),
            Query::Cursor => format!("\x1b[{};{}R", row + 1, self.size.columns.min(column + 1)),
            Query::Size => format!("\x1b[8;{};{}t", self.size.rows, self.size.columns),
            Query::Mode(mode) if UNCOMMON_MODES.contains(&mode) => format!("\x1b[?{mode};0$y"),
            Query::Mode(mode) => format!("\x1b[?{mode};{}$y", if modes.is_set(mode) { 1 } else { 2 }),
            Query::Optional => String::new(),
        }
    }

    /// Draws a line of printable text over the screen, and leaves the cursor and the pen as they were.
    pub(super) fn cover(&self, line: &str) -> String {
        let mut room = usize::from(self.size.columns) - 1;
        let fits = |character: &char| {
            let left = room.checked_sub(character.width().unwrap_or(0));
            left.inspect(|left| room = *left).is_some()
        };
        let line: String = line.chars().take_while(fits).collect();
        self.on_covered_row(&format!("{NOTICE_STYLE} {line}{}", " ".repeat(room)))
    }

    /// Draws what [`Self::cover`] has hidden. The screen must not have changed since.
    pub(super) fn uncover(&self) -> String {
        let (screen, row) = (self.emulator.screen(), self.covered_row());
        // With another width than the screen's, a row is drawn without regard to the one that wraps into it.
        let cells = screen.rows_formatted(0, self.size.columns + 1).nth(row.into());
        self.on_covered_row(&cells.unwrap_or_default())
    }

    fn on_covered_row(&self, text: &str) -> String {
        format!("\x1b7\x1b[{}H{PLAIN_PEN}\x1b[2K{text}\x1b8", self.covered_row() + 1)
    }

    /// Full-screen programs take input at the bottom. On the main screen, the top may show what came before the program.
    fn covered_row(&self) -> u16 {
        let (screen, last) = (self.emulator.screen(), self.size.rows - 1);
        match screen.cursor_position() {
            _ if screen.alternate_screen() => 0,
            (row, _) if row == last => last - 1,
            _ => last,
        }
    }
}

fn side(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN)
}

/// Black on yellow, from the part of the palette that themes leave alone.
const NOTICE_STYLE: &str = "\x1b[38;5;16;48;5;220m";
/// The mouse's position in pixels, and grapheme widths. A program that counts on them breaks where they are missing.
const UNCOMMON_MODES: [u16; 2] = [1016, 2027];
