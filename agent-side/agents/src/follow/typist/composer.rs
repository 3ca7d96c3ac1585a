//! The input boxes of Codex and Copilot. Each is drawn in two ways, by whether the terminal has told its colours.

use wicket_api::terminal::{CODEX_SUBMIT, COPILOT_SUBMIT};

use crate::follow::screen::Screen;
use crate::follow::typed::{Escapes, ascii};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Composer {
    Codex,
    Copilot,
}

impl Composer {
    pub(super) fn submit_key(self) -> &'static str {
        match self {
            Self::Codex => CODEX_SUBMIT,
            Self::Copilot => COPILOT_SUBMIT,
        }
    }

    pub(super) fn escaped(self, words: &str) -> String {
        match self {
            Self::Codex => Escapes::CODEX.apply(words),
            Self::Copilot => Escapes::COPILOT_AND_GROK.apply(words),
        }
    }

    /// False for a dialog, a menu, shell mode, a draft, or whatever else is not known.
    pub(super) fn is_empty(self, screen: &Screen) -> bool {
        let (column, row) = screen.cursor;
        let Some(lines) = self.lines(screen).filter(|_| column == MARGIN) else { return false };
        match self {
            Self::Codex => lines == [CODEX_HINT] && screen.rows[row].get(MARGIN).is_some_and(|cell| cell.is_dim),
            Self::Copilot => lines == [""],
        }
    }

    /// Whether the box shows this text, or as much of its end as fits, or the mark for one long paste.
    pub(super) fn holds(self, screen: &Screen, text: &str) -> bool {
        let Some(lines) = self.lines(screen).filter(|_| !self.is_empty(screen)) else { return false };
        let (shown, own) = (ascii(&lines.concat()), ascii(text));
        let is_mark = matches!(&*shown.replace(char::is_numeric, ""), "[PastedContentchars]" | "[Paste#-lines]");
        is_mark || shown == own || (lines.len() > 1 && own.ends_with(&shown))
    }

    /// The lines of the box down to the cursor's, without their margin.
    fn lines(self, screen: &Screen) -> Option<Vec<String>> {
        let rows = screen.rows.get(..=screen.cursor.1)?;
        let mark = |row: usize| screen.rows.get(row)?.first().map(|cell| cell.character);
        let first = match self {
            Self::Codex => (0..rows.len()).rfind(|row| mark(*row).is_some_and(|it| it != ' '))?,
            Self::Copilot => 1 + (0..rows.len()).rfind(|row| matches!(mark(*row), Some('─' | '╻')))?,
        };
        let is_box = match self {
            Self::Codex => mark(first) == Some('›'),
            Self::Copilot => matches!(mark(first), Some('❯' | '┃')) && matches!(mark(rows.len()), Some('─' | '╹')),
        };
        let lines = rows[first..].iter().map(|row| row.iter().skip(MARGIN).map(|cell| cell.character).collect());
        is_box.then(|| lines.collect())
    }
}

/// Columns before the text.
const MARGIN: usize = 2;
/// The boxes of a subagent and a side conversation have other hints.
const CODEX_HINT: &str = "Ask Codex to do anything";
