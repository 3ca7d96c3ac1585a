//! Pairing: a checklist of fleets, then the code, then the device that used it.

use std::time::Duration;

use ratatui::crossterm::event::KeyCode;
use wicket_api::{Error, FleetLabel, Home};
use wicket_daemon::admin::{CodeFor, Offered, PairEvent, Pairable, Paired};
use wicket_daemon::now;
use wicket_pairing::ledger::MAX_GRANT_FLEETS;

use super::dialog::{Dialog, Keys, Next, moved};
use super::feed::{Daemon, Reporter, Task};
use super::page::{BOLD, DANGER, PLAIN, Page, WARNING};
use super::prompt::countdown;
use crate::format::pairing::instructions;
use crate::qr::Qr;

/// Fleets, each with whether it is ticked.
struct Checklist {
    fleets: Vec<(String, bool)>,
    cursor: usize,
}

/// Dropping this cancels the code.
struct Code {
    task: Task<Update>,
    stage: Stage,
    tries_left: Option<u32>,
}

enum Stage {
    Making,
    Live(Box<Offered>, Option<Qr>),
    Over(Page),
}

enum Update {
    Offered(Offered),
    Event(PairEvent),
}

pub(super) fn begin(pairable: &[Pairable]) -> Next {
    let fleets = pairable.iter().map(|fleet| (fleet.label.clone(), fleet.is_current)).collect();
    let cursor = pairable.iter().position(|fleet| fleet.is_current).unwrap_or(0);
    Next::Open(Box::new(Checklist { fleets, cursor }))
}

impl Checklist {
    fn ticked(&self) -> Vec<String> {
        self.fleets.iter().filter(|(_, ticked)| *ticked).map(|(label, _)| label.clone()).collect()
    }
}

impl Dialog for Checklist {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.say(BOLD, format!("Which fleets may the new device answer for? Tick 1 to {MAX_GRANT_FLEETS}.")).gap();
        for (at, (label, ticked)) in self.fleets.iter().enumerate() {
            page.option(at == self.cursor, &format!("[{}] {label}", if *ticked { 'x' } else { ' ' }));
        }
        page
    }

    fn keys(&self) -> Keys {
        let start = (!self.ticked().is_empty()).then_some(("Enter", "make the code"));
        [("↑↓", "move"), ("Space", "tick")].into_iter().chain(start).chain([("Esc", "cancel")]).collect()
    }

    fn press(&mut self, key: KeyCode, daemon: &Daemon) -> Next {
        let fleets = self.ticked();
        self.cursor = moved(self.cursor, self.fleets.len(), key);
        match (key, self.fleets.get_mut(self.cursor)) {
            (KeyCode::Char(' '), Some((_, ticked))) => *ticked = !*ticked && fleets.len() < MAX_GRANT_FLEETS,
            (KeyCode::Enter, _) if !fleets.is_empty() => {
                let task = daemon.task(|home, reporter| offer(home, fleets, reporter));
                return Next::Open(Box::new(Code { task, stage: Stage::Making, tries_left: None }));
            }
            _ => {}
        }
        Next::Stay
    }
}

impl Dialog for Code {
    fn page(&self) -> Page {
        let mut page = Page::default();
        match &self.stage {
            Stage::Making => _ = page.say(PLAIN, "Making a code…"),
            Stage::Live(offered, _) => {
                page.say(BOLD, format!("Expires in {}.", countdown(offered.expires_at.since(now().wall))));
                if let Some(left) = self.tries_left {
                    page.say(WARNING, format!("A wrong code was tried; {left} more will cancel this one."));
                }
                for line in instructions(offered).iter() {
                    page.say(PLAIN, line);
                }
            }
            Stage::Over(over) => return over.clone(),
        }
        page
    }

    fn keys(&self) -> Keys {
        vec![("Esc", if matches!(self.stage, Stage::Over(_)) { "back" } else { "cancel the code" })]
    }

    fn press(&mut self, _: KeyCode, _: &Daemon) -> Next {
        Next::Stay
    }

    fn catch_up(&mut self) {
        while let Some(news) = self.task.next() {
            match news {
                Ok(Update::Offered(offered)) => {
                    let qr = Qr::new(&offered.link).ok();
                    self.stage = Stage::Live(Box::new(offered), qr);
                }
                Ok(Update::Event(PairEvent::WrongTry { tries_left })) => self.tries_left = Some(tries_left),
                Ok(Update::Event(PairEvent::Paired(paired))) => self.stage = Stage::Over(welcome(&paired)),
                Ok(Update::Event(PairEvent::Expired)) => self.stage = failed(&Error::CodeExpired),
                Ok(Update::Event(PairEvent::Linked(_))) => self.stage = failed(&Error::OtherVersion),
                Err(error) => self.stage = failed(&error),
            }
        }
    }

    fn qr(&self) -> Option<(&Qr, &str)> {
        let Stage::Live(offered, qr) = &self.stage else { return None };
        Some((qr.as_ref()?, &offered.link))
    }
}

fn offer(home: &Home, fleets: Vec<String>, reporter: &Reporter<Update>) -> Result<(), Error> {
    let fleets = fleets.into_iter().map(FleetLabel::from).collect();
    let (mut pairing, offered) =
        crate::web_app::start_pairing(home, CodeFor::Device { fleets, project: String::new() })?;
    reporter.report(Update::Offered(offered));
    while reporter.is_wanted() {
        let Some(event) = pairing.next(CANCEL_WITHIN)? else { continue };
        let goes_on = matches!(event, PairEvent::WrongTry { .. });
        reporter.report(Update::Event(event));
        if !goes_on {
            break;
        }
    }
    Ok(())
}

fn welcome(Paired { device, check_words, namesakes, unmailed, has_recovery_link }: &Paired) -> Page {
    let mut page = Page::default();
    page.say(PLAIN, format!("Paired {} ({}) with: {}", device.name, device.id, device.fleets.join(", ")))
        .gap()
        .say(BOLD, format!("Its screen should show these words: {check_words}"))
        .say(PLAIN, "If it does not, revoke it under Devices.")
        .gap();
    for id in namesakes {
        page.say(
            PLAIN,
            format!(
                "An older device, {id}, has that name, so this one got a number. If this one replaces it, revoke that."
            ),
        );
    }
    for host in unmailed {
        page.say(WARNING, format!("! No letter could be left for {}: {}", host.name, host.problem));
    }
    if !has_recovery_link {
        page.say(PLAIN, "Next: `wicket recovery`. It gives a recovery link that signs this phone out if it is stolen.");
    }
    page
}

fn failed(error: &Error) -> Stage {
    let mut page = Page::default();
    page.say(DANGER, format!("! {error}"));
    Stage::Over(page)
}

/// How long a code outlives its dialog: less than anyone needs to use it.
const CANCEL_WITHIN: Duration = Duration::from_millis(50);
