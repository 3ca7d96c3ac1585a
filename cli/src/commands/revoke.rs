//! `revoke` and `fleet rotate`, and the report that says how far each has come.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::admin::{self, RemovalProgress, Removed, Target, Unmailed};
use wicket_pairing::activity::Aftermath;
use wicket_pairing::ledger::{DeviceStatus, FleetReport, Progress, Removal};
use wicket_pairing::text::visible_line;

use crate::output::{self, Output};
use crate::{format, input};

#[derive(Args)]
pub(crate) struct RevokeArgs {
    /// Its id or name, from `wicket devices`
    #[arg(required_unless_present = "all")]
    device: Option<String>,
    /// Take only this fleet from it
    #[arg(long = "fleet", value_name = "[COMPUTER/]NAME")]
    fleets: Vec<String>,
    /// Sign every device out of every fleet
    #[arg(long, conflicts_with_all = ["device", "fleets"])]
    all: bool,
    /// Also remove the rules that it added here with "Allow always" [default: ask, at a terminal]
    #[arg(long, conflicts_with = "all")]
    remove_rules: bool,
    #[command(flatten)]
    until: WaitFlag,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct WaitFlag {
    /// Do not return until every fleet is confirmed
    #[arg(long)]
    pub(super) wait: bool,
}

/// Prints each fleet when it is first known, and again when its state changes.
pub(super) struct Report {
    device: Option<String>,
    /// Why hosts lack a letter, where that is known.
    unmailed: Vec<Unmailed>,
    rows: Vec<FleetReport>,
    out: Output,
}

pub(super) fn run(home: &Home, args: RevokeArgs, out: Output) -> Result<()> {
    let Some(device) = args.device else { return remove(home, Target::All, args.until, out) };
    let target = Target::Device { device, fleets: args.fleets.into_iter().map(Into::into).collect() };
    let (removals, report) = start(home, target, out)?;
    // Before any wait, and whether or not the other hosts could be told.
    let looked_back = report.device.as_deref().map(|id| {
        look_back(home, id, args.remove_rules, out)?;
        warn_of_namesakes(home, id, out)
    });
    follow(home, &removals, report, args.until).and(looked_back.unwrap_or(Ok(())))
}

/// Shows what the device did here, and offers to undo its rules.
fn look_back(home: &Home, device: &str, remove_rules: bool, out: Output) -> Result<()> {
    let Aftermath { answered, rules } = admin::aftermath(home, device, false)?;
    if !answered.is_empty() {
        out.say(format!("\nWhat it did here lately (more with `wicket audit --by {device}`):"));
        super::audit::table(answered.iter().take(RECENT_RECORDS).rev(), out);
        out.say("");
    }
    if rules.is_empty() {
        return Ok(());
    }
    out.say("It added these rules, which still allow calls unasked:");
    for rule in &rules {
        out.say(format!("  {}", format::rules::added(rule)));
    }
    if remove_rules || !out.json && input::asks_person("Remove them?")? == Some(true) {
        admin::aftermath(home, device, true)?;
        out.say("They are removed.\n");
    } else {
        out.say(format!("To remove them: `wicket revoke {device} --remove-rules`.\n"));
    }
    Ok(())
}

/// A name stands for the newest device that has it, but the lost phone may be an earlier one.
fn warn_of_namesakes(home: &Home, id: &str, out: Output) -> Result<()> {
    let devices = admin::devices(home)?;
    let Some(named) = devices.iter().find(|device| device.id == id) else { return Ok(()) };
    let namesakes = devices.iter().filter(|other| other.name == named.name && other.id != id);
    for other in namesakes.filter(|other| other.status == DeviceStatus::Revoked) {
        if !admin::aftermath(home, &other.id, false)?.rules.is_empty() {
            out.say(format!(
                "Another revoked device has the same name, and its rules still allow calls unasked.\n\
                 To remove them: `wicket revoke {} --remove-rules`.\n",
                other.id
            ));
        }
    }
    Ok(())
}

pub(super) fn remove(home: &Home, target: Target, until: WaitFlag, out: Output) -> Result<()> {
    let (removals, report) = start(home, target, out)?;
    follow(home, &removals, report, until)
}

fn start(home: &Home, target: Target, out: Output) -> Result<(Vec<Removal>, Report)> {
    let Removed { device, spread } =
        out.waiting("Telling the linked computers", || admin::remove(home, target.clone()))?;
    let who = device.as_ref().map(|device| format!("{} ({})", device.name, device.id)).unwrap_or_default();
    out.say(match target {
        Target::Device { fleets, .. } if fleets.is_empty() => format!("Revoking {who}:"),
        Target::Device { .. } => format!("Signing {who} out of:"),
        Target::Person(person) => format!("Removing {} and all of their devices:", visible_line(&person)),
        Target::Fleet(_) | Target::All => "Signing every device out of:".into(),
    });
    Ok((spread.removals.clone(), Report::of(spread, device.map(|device| device.id), out)))
}

fn follow(home: &Home, removals: &[Removal], mut report: Report, until: WaitFlag) -> Result<()> {
    let mut pauses = report.pauses(until);
    while let Some(pause) = pauses.next().filter(|_| report.is_pending()) {
        std::thread::sleep(pause);
        report.update(admin::progress(home, removals)?);
    }
    report.finish("`wicket status` shows what is left.")
}

impl Report {
    pub(super) fn of(spread: RemovalProgress, device: Option<String>, out: Output) -> Self {
        Self::new(spread.fleets, spread.unmailed, device, out)
    }

    pub(super) fn new(rows: Vec<FleetReport>, unmailed: Vec<Unmailed>, device: Option<String>, out: Output) -> Self {
        let mut report = Self { device, unmailed, rows: Vec::new(), out };
        report.update(rows);
        report
    }

    pub(super) fn update(&mut self, rows: Vec<FleetReport>) {
        let names_a_fleet = rows.iter().any(|row| row.fleet.is_some());
        for row in rows.iter().filter(|row| !self.rows.contains(row)) {
            // A host where the device has no fleet still matters, because a grant from that host may be on its way.
            let was_shown = self.rows.iter().any(|old| (old.host, old.state) == (row.host, Progress::Pending));
            if names_a_fleet && row.fleet.is_none() && row.state != Progress::Pending && !was_shown {
                continue;
            }
            let state = match row.state {
                Progress::Confirmed => "confirmed",
                Progress::Pending if row.mailed => "pending, by mail",
                Progress::Pending if self.lacks_mailbox(row) => "pending, until it is online",
                Progress::Pending => "pending, NOT mailed",
                Progress::Unlinked => "unlinked, so nothing is known of it",
            };
            let text = format!("  {} on {}: {state}", row.fleet.as_deref().unwrap_or("anything"), row.host_name);
            self.out.tell(describe(row, self.device.as_deref()), text);
        }
        self.rows = rows;
    }

    pub(super) fn is_pending(&self) -> bool {
        self.rows.iter().any(|row| row.state == Progress::Pending)
    }

    /// The delays between status checks: none without `--wait`, and an endless series with it.
    pub(super) fn pauses(&self, until: WaitFlag) -> impl Iterator<Item = Duration> + use<> {
        if until.wait && self.is_pending() {
            for problem in self.problems() {
                output::print_error(format!("no letter yet for {problem}"));
            }
            self.out.say("Waiting for the pending ones. Ctrl-C stops only the waiting.");
        }
        std::iter::successors(until.wait.then_some(FIRST_PAUSE), |pause| Some((*pause * 2).min(LONGEST_PAUSE)))
    }

    /// Fails if an unconfirmed host has a mailbox, but the letter to it could not be posted.
    pub(super) fn finish(self, how_to_look: &str) -> Result<()> {
        let problems = self.problems();
        if !problems.is_empty() {
            bail!(
                "No letter could be left for {}\nThat computer admits the device until it is told. Run this again, or \
                 run it there. {how_to_look}",
                problems.join("\nNo letter could be left for ")
            );
        }
        let waiting = self.rows.iter().filter(|row| row.state == Progress::Pending && self.lacks_mailbox(row));
        let waiting: BTreeSet<_> = waiting.map(|row| &row.host_name).collect();
        for host in &waiting {
            output::print_error(format!(
                "{host} has no mailbox. It admits the device until it is online together with a computer that knows, so \
                 keep one running."
            ));
        }
        self.out.say(if !waiting.is_empty() {
            how_to_look.into()
        } else if self.is_pending() {
            format!("A letter waits for each pending computer, which reads its mail when it returns.\n{how_to_look}")
        } else if self.rows.iter().any(|row| row.state == Progress::Unlinked && row.fleet.is_some()) {
            "Done on every linked computer.".into()
        } else {
            "Done.".into()
        });
        Ok(())
    }

    fn problems(&self) -> Vec<String> {
        let problem = |row: &FleetReport| {
            let known =
                self.unmailed.iter().find(|it| it.host == row.host).map(|it| format!("{}: {}", it.name, it.problem));
            known.unwrap_or_else(|| {
                format!("{}: It has to be told by another computer, and none has done so.", row.host_name)
            })
        };
        let unmailed =
            self.rows.iter().filter(|row| row.state == Progress::Pending && !row.mailed && !self.lacks_mailbox(row));
        unmailed.map(problem).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn lacks_mailbox(&self, row: &FleetReport) -> bool {
        self.unmailed.iter().any(|unmailed| unmailed.host == row.host && unmailed.lacks_mailbox)
    }
}

pub(super) fn describe(row: &FleetReport, device: Option<&str>) -> Value {
    let mut json = json!({ "fleet": row.fleet, "host": row.host_name, "state": row.state, "device": device });
    if row.state == Progress::Pending {
        json["mailed"] = json!(row.mailed);
    }
    json
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const RECENT_RECORDS: usize = 10;
