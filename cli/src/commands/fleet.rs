//! `fleet`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;
use wicket_api::{Home, project_of};
use wicket_daemon::admin::{self, FleetInfo, Target};

use super::revoke::WaitFlag;
use crate::format;
use crate::format::fleets::{missing_fleet_warning, no_device_warning};
use crate::output::{self, Output};

#[derive(Subcommand)]
pub(crate) enum FleetCommand {
    /// Make a fleet, or add folders to one
    Add {
        name: String,
        #[arg(value_name = "FOLDER")]
        folders: Vec<PathBuf>,
    },
    /// List the fleets, their folders and who holds them
    List,
    /// Remove a fleet. Its folders fall to the enclosing fleet, or to `default`
    Remove { name: String },
    /// Give a fleet an ask socket of its own, for agents in a sandbox or under another user
    Confine {
        name: String,
        /// Where the socket goes. Those agents use this folder as their --home
        #[arg(required_unless_present = "off")]
        folder: Option<PathBuf>,
        /// Take the socket away
        #[arg(long, conflicts_with = "folder")]
        off: bool,
    },
    /// Sign every device out of a fleet
    Rotate {
        #[arg(value_name = "[COMPUTER/]NAME")]
        name: String,
        #[command(flatten)]
        until: WaitFlag,
    },
}

pub(super) fn run(home: &Home, command: FleetCommand, out: Output) -> Result<()> {
    match command {
        FleetCommand::Add { name, folders } => {
            let fleet =
                admin::add_fleet(home, &name, folders.iter().map(|folder| project(folder)).collect::<Result<_>>()?)?;
            list(&[fleet], out);
        }
        FleetCommand::Rotate { name, until } => super::revoke::remove(home, Target::Fleet(name.into()), until, out)?,
        FleetCommand::Confine { name, folder, .. } => {
            let fleet = admin::confine(home, &name, folder.map(std::path::absolute).transpose()?)?;
            out.data(json!(fleet));
            out.say(match fleet.socket.as_deref().and_then(Path::parent).map(Path::display) {
                Some(folder) => format!(
                    "Whoever can enter {folder} can ask in the fleet {name}, and do nothing else.\n\
                     As the agent's user, run: wicket connect AGENT --home {folder}"
                ),
                None => format!("The fleet {name} no longer has a socket of its own."),
            });
        }
        FleetCommand::List => list(&admin::fleets(home)?, out),
        FleetCommand::Remove { name } => {
            let fleet = admin::remove_fleet(home, &name)?;
            out.tell(json!(fleet), format!("Removed the fleet {name}."));
            if !fleet.folders.is_empty() {
                out.say("Its folders' prompts now go to the fleet around them, or else to `default`.");
            }
            if !out.json && admin::status(home).is_ok_and(|status| status.missing_fleets.contains(&name)) {
                output::print_error(missing_fleet_warning(&name));
            }
        }
    }
    Ok(())
}

/// Prints a table of fleets, and warns of each that no device holds.
pub(super) fn table(fleets: &[FleetInfo], out: Output) {
    let row = |fleet: &FleetInfo| {
        let rest = (fleet.name == "default").then(|| "all others".to_owned());
        let socket = fleet.socket.as_ref().map(|socket| format!("through {}", socket.display()));
        let folders: Vec<_> = fleet.folders.iter().cloned().chain(rest).chain(socket).collect();
        [fleet.name.clone(), fleet.devices.len().to_string(), format::list(&folders)]
    };
    out.table(["FLEET", "DEVICES", "FOLDERS"], fleets.iter().map(row));
    for fleet in fleets.iter().filter(|fleet| fleet.devices.is_empty() && !out.json) {
        output::print_error(no_device_warning(&fleet.name));
    }
}

fn list(fleets: &[FleetInfo], out: Output) {
    for fleet in fleets.iter() {
        out.data(json!(fleet));
    }
    table(fleets, out);
}

fn project(folder: &Path) -> Result<String> {
    ensure!(folder.is_dir(), "{} is not a folder. Check the path, or make the folder first.", folder.display());
    Ok(project_of(folder))
}
