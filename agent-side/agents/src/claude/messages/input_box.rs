//! Finds Claude Code's input box on a screen: a line that starts with `❯`, between two rules, with the cursor in it.

use crate::follow::screen::{Cell, Screen};

/// The box, while it takes words for the main conversation.
#[derive(Debug, PartialEq)]
pub(super) enum InputBox {
    Empty,
    Holds {
        text: String,
        /// Whether the start of the text has scrolled out of the box.
        is_scrolled: bool,
    },
}

impl InputBox {
    /// `None` for a dialog, a menu, shell mode, a subagent's view, another program, or whatever else is not known.
    pub(super) fn on(screen: &Screen) -> Option<Self> {
        let (column, row) = screen.cursor;
        let top = screen.rows.get(..row)?.iter().rposition(|row| is_rule(row))?;
        let bottom = row + screen.rows.get(row..)?.iter().position(|row| is_rule(row))?;
        let rows = &screen.rows[top + 1..bottom];
        let first = rows.first().filter(|_| column >= PROMPT.chars().count())?;
        let text = rows.iter().map(|row| text_of(row)).collect::<Vec<_>>().join("\n");
        let Some(text) = text.strip_prefix(PROMPT) else {
            let is_scrolled = text.starts_with("  ") && text_of(&screen.rows[top]).contains('↑');
            return is_scrolled.then_some(Self::Holds { text, is_scrolled });
        };
        let is_at_start = rows.len() == 1 && column == PROMPT.chars().count();
        if is_at_start && (text.trim().is_empty() || is_hint(&first[column..])) {
            // What is typed there goes to a subagent.
            return (!text.starts_with("Message @")).then_some(Self::Empty);
        }
        Some(Self::Holds { text: text.into(), is_scrolled: false })
    }
}

/// A rule can have the run's name in it.
fn is_rule(row: &[Cell]) -> bool {
    let is_line = |cell: Option<&Cell>| cell.is_some_and(|cell| cell.character == '─' && !cell.is_dim);
    row.len() >= MIN_RULE && is_line(row.first()) && is_line(row.last())
}

/// An empty box can show a hint or a suggestion. That is dim, but for the character under the cursor.
fn is_hint(cells: &[Cell]) -> bool {
    let after_cursor = if cells.first().is_some_and(|cell| cell.is_inverse) { &cells[1..] } else { cells };
    let mut visible = after_cursor.iter().filter(|cell| !cell.character.is_whitespace()).peekable();
    visible.peek().is_some() && visible.all(|cell| cell.is_dim)
}

fn text_of(row: &[Cell]) -> String {
    row.iter().map(|cell| cell.character).collect()
}

/// A menu's mark, and a request that has been sent, have an ordinary space.
const PROMPT: &str = "❯\u{a0}";
const MIN_RULE: usize = 20;
