//! `revoke` and `fleet rotate`, and the report that says how far each has come.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use wicket_agent_side::Home;
use wicket_agent_side::admin::{self, Removed, Spread, Target};
use wicket_pairing::keys::HostId;
use wicket_pairing::ledger::{FleetReport, Progress};

use crate::args::{Revoke, Until};
use crate::output::{self, Output};

/// Prints each fleet when it is first known, and again when its state changes.
pub(super) struct Report {
    device: Option<String>,
    /// The hosts that lack a letter, each with a sentence that says why.
    unmailed: Vec<(HostId, String)>,
    rows: Vec<FleetReport>,
    out: Output,
}

pub(super) fn run(home: &Home, args: Revoke, out: Output) -> Result<()> {
    let target = args.device.map_or(Target::All, |device| Target::Device { device, fleets: args.fleets });
    remove(home, target, args.until, out)
}

pub(super) fn remove(home: &Home, target: Target, until: Until, out: Output) -> Result<()> {
    let Removed { device, spread } = admin::remove(home, target.clone())?;
    let who = device.as_ref().map(|device| format!("{} ({})", device.name, device.id)).unwrap_or_default();
    out.say(match target {
        Target::Device { fleets, .. } if fleets.is_empty() => format!("Revoking {who}:"),
        Target::Device { .. } => format!("Signing {who} out of:"),
        Target::Fleet(_) | Target::All => "Signing every device out of:".into(),
    });
    let removals = spread.removals.clone();
    let mut report = Report::of(spread, device.map(|device| device.id), out);
    let mut pauses = report.pauses(until);
    while let Some(pause) = pauses.next().filter(|_| report.is_pending()) {
        std::thread::sleep(pause);
        report.update(admin::progress(home, &removals)?);
    }
    report.finish("`wicket status` shows what is left.")
}

impl Report {
    pub(super) fn of(spread: Spread, device: Option<String>, out: Output) -> Self {
        let unmailed = spread.unmailed.into_iter().map(|host| (host.host, format!("{}: {}", host.name, host.problem)));
        Self::new(spread.fleets, unmailed.collect(), device, out)
    }

    pub(super) fn new(
        rows: Vec<FleetReport>,
        unmailed: Vec<(HostId, String)>,
        device: Option<String>,
        out: Output,
    ) -> Self {
        let mut report = Self { device, unmailed, rows: Vec::new(), out };
        report.update(rows);
        report
    }

    pub(super) fn update(&mut self, rows: Vec<FleetReport>) {
        for row in rows.iter().filter(|row| !self.rows.contains(row)) {
            let is_mailed = self.unmailed.iter().all(|(host, _)| *host != row.host);
            if row.fleet.is_some() {
                let mut json = describe(row, self.device.as_deref());
                if row.state == Progress::Pending {
                    json["mailed"] = json!(is_mailed);
                }
                self.out.data(json);
            }
            let state = match row.state {
                Progress::Confirmed => "confirmed",
                Progress::Pending if is_mailed => "pending, by mail",
                Progress::Pending => "pending, NOT mailed",
                Progress::Unlinked => "unlinked, so nothing is known of it",
            };
            match &row.fleet {
                Some(fleet) => self.out.say(format!("  {fleet} on {}: {state}", row.host_name)),
                None if row.state == Progress::Pending => {
                    self.out.say(format!("  {} (no fleet is known there): {state}", row.host_name));
                }
                None => {}
            }
        }
        self.rows = rows;
    }

    pub(super) fn is_pending(&self) -> bool {
        self.rows.iter().any(|row| row.state == Progress::Pending && row.fleet.is_some())
    }

    /// The pauses between looks at how it stands: none without `--wait`, and endless with it.
    pub(super) fn pauses(&self, until: Until) -> impl Iterator<Item = Duration> + use<> {
        if until.wait && self.is_pending() {
            self.problems().into_iter().for_each(|problem| output::complain(format!("no letter yet for {problem}")));
            self.out.say("Waiting for the pending ones. Ctrl-C stops only the waiting.");
        }
        std::iter::successors(until.wait.then_some(FIRST_PAUSE), |pause| Some((*pause * 2).min(LONGEST_PAUSE)))
    }

    /// Fails if a host that has not confirmed has no letter either.
    pub(super) fn finish(self, how_to_look: &str) -> Result<()> {
        let problems = self.problems();
        if !problems.is_empty() {
            bail!(
                "No letter could be left for {}\nUntil it is told, that host admits as before. Run this again, or \
                 run it there. {how_to_look}",
                problems.join("\nNo letter could be left for ")
            );
        }
        self.out.say(if self.is_pending() {
            format!("A letter waits for each pending host, which reads its mail when it returns.\n{how_to_look}")
        } else if self.rows.iter().any(|row| row.state == Progress::Unlinked && row.fleet.is_some()) {
            "Done on every linked host.".into()
        } else {
            "Done.".into()
        });
        Ok(())
    }

    fn problems(&self) -> Vec<&str> {
        let is_pending = |host| self.rows.iter().any(|row| row.host == host && row.state == Progress::Pending);
        self.unmailed.iter().filter(|(host, _)| is_pending(*host)).map(|(_, problem)| problem.as_str()).collect()
    }
}

pub(super) fn describe(row: &FleetReport, device: Option<&str>) -> Value {
    json!({ "fleet": row.fleet, "host": row.host_name, "state": row.state, "device": device })
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
