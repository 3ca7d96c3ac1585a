//! Which keys apply, and what they do.

use ratatui::crossterm::event::KeyCode;
use wicket_daemon::admin;
use wicket_pairing::activity::RunId;
use wicket_pairing::ledger::DeviceStatus;

use super::conversation::Conversation;
use super::dialog::{Keys, Next, moved};
use super::lists::{self, Item};
use super::state::{Board, Scroll, Tab};
use super::{answer, apps, pairing, revoke};

impl Board {
    /// The keys of the dialog or the selected item.
    pub(super) fn own_keys(&self) -> Keys {
        if let (None, Some(conversation)) = (&self.dialog, &self.conversation) {
            let stop = self.open_run().is_some_and(lists::can_stop).then_some(("s", "stop the run"));
            return conversation.keys().into_iter().chain(stop).chain([("Esc", "back"), ("q", "quit")]).collect();
        }
        match (&self.dialog, self.item()) {
            (Some(dialog), _) => dialog.keys(),
            _ if !self.view.status.running => Vec::new(),
            (_, Some(Item::Prompt(shown))) if !self.is_settling() => answer::keys(&shown.prompt),
            (_, Some(Item::Run(run))) if lists::can_stop(run) => vec![("Enter", "conversation"), ("s", "stop the run")],
            (_, Some(Item::Run(_))) => vec![("Enter", "conversation")],
            (_, Some(Item::Device(device))) if device.status != DeviceStatus::Revoked => vec![("r", "revoke")],
            (_, Some(Item::App(_))) if !self.view.people.is_empty() => vec![("s", "share")],
            (_, Some(Item::Person(_))) => vec![("r", "remove")],
            _ => Vec::new(),
        }
    }

    pub(super) fn common_keys(&self) -> Keys {
        if self.dialog.is_some() {
            return Vec::new();
        }
        let mut keys = vec![("←→", "tabs")];
        keys.extend((self.items(self.tab).len() > 1).then_some(("↑↓", "select")));
        keys.extend(self.run_of_prompt().map(|_| ("c", "conversation")));
        if self.view.status.running {
            keys.extend([("p", "pair"), ("w", if self.view.status.away { "I am back" } else { "I am away" })]);
        }
        keys.push(("q", "quit"));
        keys
    }

    pub(super) fn quits_on(&self, key: KeyCode) -> bool {
        key == KeyCode::Char('q') && self.dialog.is_none()
    }

    pub(super) fn paste(&mut self, text: &str) {
        match &mut self.dialog {
            Some(dialog) if dialog.field().is_some() => dialog.paste(text),
            _ => self.tell(Err("Pasted text is not taken as keys.".into())),
        }
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        // Nothing may be decided about what cannot be seen.
        if !self.fits {
            return;
        }
        let is_taken = match (&self.dialog, &mut self.conversation) {
            (None, Some(conversation)) => conversation.press(key),
            _ => self.scrolls(key),
        };
        if is_taken {
            return;
        }
        self.notice = None;
        let next = match &mut self.dialog {
            Some(_) if key == KeyCode::Esc => Next::Close,
            Some(dialog) => dialog.press(key, &self.daemon),
            None if self.conversation.is_some() => self.press_in_conversation(key),
            None => self.press_in_list(key),
        };
        match next {
            Next::Stay => return,
            Next::Turn => {}
            Next::Close => self.dialog = None,
            Next::Answered => {
                self.dialog = None;
                self.unsettle();
            }
            Next::Open(dialog) => self.dialog = Some(dialog),
        }
        // A prompt keeps its place while words about it are typed.
        if self.dialog.as_ref().is_none_or(|dialog| dialog.field().is_none()) {
            self.scroll = Scroll::default();
        }
    }

    /// Drawing keeps the top within the page.
    fn scrolls(&mut self, key: KeyCode) -> bool {
        let is_typing = self.dialog.as_ref().is_some_and(|dialog| dialog.field().is_some());
        let (top, page) = (self.scroll.top, self.scroll.height.saturating_sub(1).max(1));
        self.scroll.top = match key {
            KeyCode::PageDown => top.saturating_add(page),
            KeyCode::PageUp => top.saturating_sub(page),
            KeyCode::Char('j') if !is_typing => top.saturating_add(1),
            KeyCode::Char('k') if !is_typing => top.saturating_sub(1),
            KeyCode::Home => 0,
            KeyCode::End => usize::MAX,
            _ => return false,
        };
        true
    }

    fn press_in_list(&mut self, key: KeyCode) -> Next {
        let (tab, tabs) = (self.tab as usize, Tab::ALL.len());
        match key {
            KeyCode::Right | KeyCode::Tab => self.turn_to(tab + 1),
            KeyCode::Left | KeyCode::BackTab => self.turn_to(tab + tabs - 1),
            KeyCode::Char(digit @ '1'..='6') => self.turn_to(digit as usize - '1' as usize),
            KeyCode::Up | KeyCode::Down => {
                let position = self.position(self.tab).unwrap_or(0);
                self.select(self.tab, moved(position, self.items(self.tab).len(), key));
                Next::Stay
            }
            _ if !self.view.status.running => Next::Stay,
            KeyCode::Char('p') => pairing::begin(&self.view.pairable),
            KeyCode::Char('w') => {
                let away = !self.view.status.away;
                let done = if away { "You are away." } else { "You are at the desk." };
                self.daemon.call(move |home| admin::set_away(home, away).map(|()| Ok(done.into())));
                Next::Stay
            }
            KeyCode::Char('c') if self.tab == Tab::Prompts => {
                self.run_of_prompt().map_or(Next::Stay, |run| self.open_conversation(run))
            }
            _ => self.press_on_item(key),
        }
    }

    /// No key here answers a prompt, since none is in sight.
    fn press_in_conversation(&mut self, key: KeyCode) -> Next {
        match key {
            KeyCode::Char('s') => {
                self.open_run().filter(|run| lists::can_stop(run)).map_or(Next::Stay, lists::confirm_stop)
            }
            KeyCode::Esc => {
                self.close_conversation();
                Next::Turn
            }
            KeyCode::Right | KeyCode::Tab | KeyCode::Left | KeyCode::BackTab | KeyCode::Char('1'..='6') => {
                self.close_conversation();
                self.press_in_list(key)
            }
            _ => Next::Stay,
        }
    }

    fn run_of_prompt(&self) -> Option<RunId> {
        let Item::Prompt(shown) = self.item()? else { return None };
        shown.prompt.context.as_ref()?.run
    }

    fn open_conversation(&mut self, run: RunId) -> Next {
        self.conversation = Some(Conversation::open(&self.daemon, run));
        Next::Turn
    }

    /// The selected prompt may have changed while it was out of sight.
    fn close_conversation(&mut self) {
        self.conversation = None;
        self.unsettle();
    }

    fn press_on_item(&mut self, key: KeyCode) -> Next {
        match (self.item(), key.as_char()) {
            // The wait starts again, so that a held key never answers a second prompt.
            (Some(Item::Prompt(_)), _) if self.is_settling() => {
                self.unsettle();
                self.tell(Err("The prompt has just changed, so that key was ignored.".into()));
                Next::Stay
            }
            (Some(Item::Prompt(shown)), _) => answer::begin(shown, key, &self.daemon),
            (Some(Item::Run(run)), _) if key == KeyCode::Enter => self.open_conversation(run.id),
            (Some(Item::Run(run)), Some('s')) if lists::can_stop(run) => lists::confirm_stop(run),
            (Some(Item::Device(device)), Some('r')) if device.status != DeviceStatus::Revoked => {
                revoke::confirm(device)
            }
            (Some(Item::App(app)), Some('s')) if !self.view.people.is_empty() => apps::share(app, &self.view.people),
            (Some(Item::Person(person)), Some('r')) => revoke::confirm_person(person),
            _ => Next::Stay,
        }
    }

    fn turn_to(&mut self, tab: usize) -> Next {
        self.tab = Tab::ALL[tab % Tab::ALL.len()];
        Next::Turn
    }
}
