//! What was said last in a run's main conversation.

use wicket_pairing::conversation::Item;
use wicket_pairing::text;

use super::screen::Screen;

#[derive(Default)]
pub(crate) struct Latest {
    /// How many this follower has read.
    pub(crate) requests: u64,
    pub(crate) request: String,
    /// The last letters and digits of the last request or reply. Those outlast Markdown and line breaks.
    ending: String,
}

impl Latest {
    pub(super) fn note(&mut self, item: &Item) {
        let (Item::Request { text } | Item::Words { text, replaces: true, .. }) = item else { return };
        if matches!(item, Item::Request { .. }) {
            self.requests += 1;
            self.request = text::prefix(text, MAX_REQUEST).into();
        }
        let backwards: Vec<_> = text.chars().rev().filter(|it| it.is_alphanumeric()).take(ENDING).collect();
        self.ending = backwards.iter().rev().collect();
    }

    pub(super) fn is_on(&self, screen: &Screen) -> bool {
        let shown = screen.rows.iter().flatten().map(|cell| cell.character).filter(|it| it.is_alphanumeric());
        !self.ending.is_empty() && shown.collect::<String>().contains(&self.ending)
    }
}

/// Characters.
const ENDING: usize = 40;
/// Bytes: the longest message, with a backslash for every character.
const MAX_REQUEST: usize = 64 * 1024;
