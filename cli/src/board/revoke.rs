//! Revoking a device or removing a guest: the question, how far it has come, and what the device left behind.

use std::time::Duration;

use ratatui::crossterm::event::KeyCode;
use wicket_api::{Error, Home};
use wicket_daemon::admin::{self, DeviceInfo, PersonInfo, RemovalProgress, Removed, Target};
use wicket_pairing::activity::{AddedRule, Aftermath};
use wicket_pairing::ledger::Progress;
use wicket_pairing::text::visible_line;

use super::dialog::{Confirm, Dialog, Keys, Next};
use super::feed::{Daemon, Reporter, Task};
use super::lists::ago;
use super::page::{BOLD, DANGER, GOOD, PLAIN, Page, WARNING};
use crate::format;

struct Report {
    id: String,
    who: String,
    task: Task<Update>,
    spread: Option<RemovalProgress>,
    aftermath: Option<Aftermath>,
    problem: Option<String>,
}

enum Update {
    RemovalProgress(RemovalProgress),
    Aftermath(Aftermath),
}

pub(super) fn confirm(device: &DeviceInfo) -> Next {
    let who = format!("{} ({})", device.name, device.id);
    let mut page = Page::default();
    page.say(BOLD, format!("Revoke {who}?"))
        .say(PLAIN, "It is shut out of every linked computer, at once and for good.")
        .say(PLAIN, format!("It holds: {}", format::devices::holdings(device)));
    ask(page, "revoke it", Target::Device { device: device.id.clone(), fleets: Vec::new() }, device.id.clone(), who)
}

pub(super) fn confirm_person(person: &PersonInfo) -> Next {
    let mut page = Page::default();
    page.say(BOLD, format!("Remove {}?", person.name))
        .say(PLAIN, "Their devices are shut out of every linked computer, at once and for good.")
        .say(PLAIN, format!("Their devices: {}", format::people::devices_of(person)));
    ask(page, "remove them", Target::Person(person.id.clone()), person.id.clone(), format!("{}'s devices", person.name))
}

fn ask(page: Page, yes: &'static str, target: Target, id: String, who: String) -> Next {
    let then = move |daemon: &Daemon| {
        let (target, id, who) = (target.clone(), id.clone(), who.clone());
        let task = daemon.task(move |home, reporter| revoke(home, target, reporter));
        Next::Open(Box::new(Report { id, who, task, spread: None, aftermath: None, problem: None }))
    };
    Next::Open(Box::new(Confirm { page, yes, then }))
}

fn revoke(home: &Home, target: Target, reporter: &Reporter<Update>) -> Result<(), Error> {
    let Removed { device, mut spread } = admin::remove(home, target)?;
    reporter.report(Update::RemovalProgress(spread.clone()));
    if let Some(device) = device {
        reporter.report(Update::Aftermath(admin::aftermath(home, &device.id, false)?));
    }
    while reporter.is_wanted() && spread.fleets.iter().any(|row| row.state == Progress::Pending) {
        std::thread::sleep(POLL_INTERVAL);
        spread.fleets = admin::progress(home, &spread.removals)?;
        reporter.report(Update::RemovalProgress(spread.clone()));
    }
    Ok(())
}

impl Report {
    fn rules(&self) -> &[AddedRule] {
        self.aftermath.as_ref().map_or(&[], |aftermath| &aftermath.rules)
    }
}

impl Dialog for Report {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.say(BOLD, format!("Revoking {}:", self.who));
        if let Some(problem) = &self.problem {
            page.say(DANGER, format!("! {problem}"));
        }
        match &self.spread {
            Some(spread) => progress(&mut page, spread),
            None if self.problem.is_none() => _ = page.say(PLAIN, "Telling the computers…"),
            None => {}
        }
        if !self.rules().is_empty() {
            page.gap().say(WARNING, "It added these rules, which still allow calls unasked:");
        }
        for rule in self.rules() {
            page.exact(&crate::format::rules::added(rule));
        }
        let answered = self.aftermath.as_ref().map_or(&[][..], |aftermath| &aftermath.answered);
        if !answered.is_empty() {
            page.gap().say(BOLD, format!("What it did here lately (`wicket audit --by {}`):", self.id));
        }
        for record in answered {
            page.exact(&format!(
                "{:11} {:10} {}",
                ago(record.at),
                format::audit::kind(record),
                visible_line(&record.what)
            ));
        }
        page
    }

    fn keys(&self) -> Keys {
        let remove = (!self.rules().is_empty()).then_some(("x", "remove its rules"));
        remove.into_iter().chain([("Esc", "back")]).collect()
    }

    fn press(&mut self, key: KeyCode, daemon: &Daemon) -> Next {
        if key != KeyCode::Char('x') || self.rules().is_empty() {
            return Next::Stay;
        }
        let id = self.id.clone();
        daemon.call(move |home| admin::aftermath(home, &id, true).map(|_| Ok("Its rules are removed.".into())));
        Next::Close
    }

    fn catch_up(&mut self) {
        while let Some(news) = self.task.next() {
            match news {
                Ok(Update::RemovalProgress(spread)) => self.spread = Some(spread),
                Ok(Update::Aftermath(aftermath)) => self.aftermath = Some(aftermath),
                Err(error) => self.problem = Some(error.to_string()),
            }
        }
    }
}

fn progress(page: &mut Page, RemovalProgress { fleets, unmailed, .. }: &RemovalProgress) {
    for row in fleets.iter().filter(|row| row.fleet.is_some() || row.state == Progress::Pending) {
        let (style, state) = match row.state {
            Progress::Confirmed => (GOOD, "confirmed"),
            Progress::Pending if row.mailed => (WARNING, "pending, by mail"),
            Progress::Pending => (DANGER, "pending, NOT mailed"),
            Progress::Unlinked => (PLAIN, "unlinked, so nothing is known of it"),
        };
        page.say(style, format!("  {} on {}: {state}", row.fleet.as_deref().unwrap_or("anything"), row.host_name));
    }
    let pending: Vec<_> = fleets.iter().filter(|row| row.state == Progress::Pending).collect();
    for host in unmailed.iter().filter(|host| pending.iter().any(|row| row.host == host.host && !row.mailed)) {
        page.say(DANGER, format!("No letter could be left for {}: {}", host.name, host.problem));
    }
    if pending.iter().any(|row| !row.mailed) {
        page.say(DANGER, "That computer admits the device until it is told. Run `wicket revoke` again, or there.");
    } else if pending.is_empty() {
        page.say(PLAIN, "Done on every linked computer.");
    } else {
        page.say(PLAIN, "A letter waits for each pending computer, which reads its mail when it returns.");
    }
}

/// Each look may dial the pending hosts.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
