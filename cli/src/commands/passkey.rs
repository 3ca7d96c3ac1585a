//! `passkey`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::admin::{self, Changed, DevicePasskey, FleetPasskey, Passkeys};
use wicket_pairing::passkey::Requirement;

use super::link::warn_unmailed;
use crate::format;
use crate::output::{self, Output};

#[derive(Subcommand)]
pub(crate) enum PasskeyCommand {
    /// List what takes a passkey on each of your devices
    List,
    /// Choose what takes a passkey. A device without one can then only deny that, stop and revoke
    Require {
        what: RequirementArg,
        /// Only for this device [default: for all, later ones included]
        #[arg(long)]
        device: Option<String>,
    },
    /// Let a phone set a passkey up, or replace it, within the next five minutes
    #[command(alias = "enroll")]
    Enrol {
        /// Its id or name
        device: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum RequirementArg {
    /// Flagged prompts, Allow always, and replies to an agent
    Flagged,
    /// Every allow
    All,
    /// Nothing
    Never,
}

pub(super) fn run(home: &Home, command: Option<PasskeyCommand>, out: Output) -> Result<()> {
    match command.unwrap_or(PasskeyCommand::List) {
        PasskeyCommand::List => list(&admin::passkeys(home)?, out),
        PasskeyCommand::Require { what, device } => {
            let asked = match what {
                RequirementArg::Flagged => Requirement::Flagged,
                RequirementArg::All => Requirement::All,
                RequirementArg::Never => Requirement::Never,
            };
            let Changed { what: passkeys, unmailed } = admin::require_passkey(home, device, asked)?;
            list(&passkeys, out);
            if passkeys.devices.iter().flat_map(|device| &device.fleets).any(|fleet| fleet.requirement > asked) {
                out.say("The strictest applies: of what is set for all, for the device (--device), and on the desk.");
            }
            warn_unmailed(&unmailed);
        }
        PasskeyCommand::Enrol { device } => {
            let name = admin::invite_to_enrol(home, &device)?;
            let text = format!("For five minutes, {name} can set a passkey up. Open wicket on it, and go to Settings.");
            out.tell(json!({ "name": name, "may_enrol": true }), text);
        }
    }
    Ok(())
}

fn list(Passkeys { of_all, devices }: &Passkeys, out: Output) {
    out.say(format!(
        "In the fleets that this computer hands out, every device needs a passkey for {}.",
        words(*of_all)
    ));
    for device in devices.iter() {
        out.data(describe(device));
    }
    if !devices.is_empty() {
        out.table(["ID", "NAME", "PASSKEY", "NEEDED FOR", "FLEETS"], devices.iter().flat_map(rows));
    }
    for line in devices.iter().flat_map(advice) {
        output::print_error(line);
    }
    let pending = devices.iter().flat_map(|device| &device.fleets).filter(|fleet| fleet.is_pending && !out.json);
    for host in pending.filter_map(|fleet| fleet.other_host.as_ref()).collect::<BTreeSet<_>>() {
        output::print_error(format!(
            "{host} has not confirmed the latest changes, so its fleets may still ask for less."
        ));
    }
}

fn describe(DevicePasskey { id, name, fleets }: &DevicePasskey) -> Value {
    let fleet = |it: &FleetPasskey| json!({ "fleet": it.fleet, "requirement": it.requirement, "enrolled": it.enrolled, "pending": it.is_pending });
    json!({
        "id": id,
        "name": name,
        "requirement": fleets.iter().map(|fleet| fleet.requirement).max(),
        "enrolled": fleets.iter().any(|fleet| fleet.enrolled),
        "fleets": fleets.iter().map(fleet).collect::<Vec<_>>(),
    })
}

/// Fleets with the same terms share a row.
fn rows(DevicePasskey { id, name, fleets }: &DevicePasskey) -> impl Iterator<Item = [String; 5]> {
    let mut by_terms = BTreeMap::<_, Vec<_>>::new();
    for fleet in fleets {
        by_terms.entry((fleet.requirement, fleet.enrolled)).or_default().push(fleet.fleet.clone());
    }
    by_terms.into_iter().rev().map(|((requirement, enrolled), fleets)| {
        let passkey = if enrolled { "set up" } else { "none" };
        [id.clone(), name.clone(), passkey.into(), words(requirement).into(), format::list(&fleets)]
    })
}

/// A line for each host with fleets that require a passkey, and take none of the device's.
fn advice(DevicePasskey { id, name, fleets }: &DevicePasskey) -> impl Iterator<Item = String> {
    let mut by_host = BTreeMap::<_, Vec<_>>::new();
    for fleet in fleets.iter().filter(|fleet| fleet.requirement != Requirement::Never && !fleet.enrolled) {
        by_host.entry(&fleet.other_host).or_default().push(fleet.fleet.clone());
    }
    by_host.into_iter().map(move |(host, fleets)| {
        let place = host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        format!(
            "In {}, {name} can only deny what needs a passkey. To set one up: `wicket passkey enrol {id}`{place}.",
            format::list(&fleets)
        )
    })
}

fn words(requirement: Requirement) -> &'static str {
    match requirement {
        Requirement::Never => "nothing",
        Requirement::Flagged => "flagged prompts and replies",
        Requirement::All => "all prompts",
    }
}
