//! Whatever takes the keys over until it is done.

use ratatui::crossterm::event::KeyCode;

use super::feed::Daemon;
use super::page::Page;
use crate::qr::Qr;

/// Keys, each with what it does.
pub(super) type Keys = Vec<(&'static str, &'static str)>;

pub(super) trait Dialog {
    fn page(&self) -> Page;

    fn keys(&self) -> Keys;

    /// Esc never comes here: it closes any dialog.
    fn press(&mut self, key: KeyCode, daemon: &Daemon) -> Next;

    /// The label and the text of what is being typed.
    fn field(&self) -> Option<(&'static str, &str)> {
        None
    }

    fn paste(&mut self, _text: &str) {}

    /// Takes in what its tasks have reported.
    fn catch_up(&mut self) {}

    /// A QR to show beside the page.
    fn qr(&self) -> Option<(&Qr, &str)> {
        None
    }

    /// Whether it is about the selected prompt, and ends with it.
    fn answers_prompt(&self) -> bool {
        false
    }
}

pub(super) enum Next {
    Stay,
    /// It stays, with a new page that is read from the top.
    Turn,
    Close,
    /// The selected prompt has been given its answer.
    Answered,
    Open(Box<dyn Dialog>),
}

/// A question that only `y` says yes to, so that pressing the first key twice does nothing.
pub(super) struct Confirm<F> {
    pub(super) page: Page,
    pub(super) yes: &'static str,
    pub(super) then: F,
}

/// Stands in for a dialog whose prompt has ended, so that the rest of a sentence cannot act as keys.
pub(super) struct Ended(pub(super) Page);

impl<F: Fn(&Daemon) -> Next> Dialog for Confirm<F> {
    fn page(&self) -> Page {
        self.page.clone()
    }

    fn keys(&self) -> Keys {
        vec![("y", self.yes), ("Esc", "cancel")]
    }

    fn press(&mut self, key: KeyCode, daemon: &Daemon) -> Next {
        match key {
            KeyCode::Char('y') => (self.then)(daemon),
            KeyCode::Char('n') => Next::Close,
            _ => Next::Stay,
        }
    }
}

impl Dialog for Ended {
    fn page(&self) -> Page {
        self.0.clone()
    }

    fn keys(&self) -> Keys {
        vec![("Esc", "back")]
    }

    fn press(&mut self, _: KeyCode, _: &Daemon) -> Next {
        Next::Stay
    }
}

/// Where a key moves a cursor among `count` lines.
pub(super) fn moved(cursor: usize, count: usize, key: KeyCode) -> usize {
    match key {
        KeyCode::Up => cursor.saturating_sub(1),
        KeyCode::Down => (cursor + 1).min(count.saturating_sub(1)),
        _ => cursor,
    }
}
