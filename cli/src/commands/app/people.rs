//! `people`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::admin::{self, PersonInfo, Target};

use crate::commands::devices;
use crate::commands::revoke::{self, WaitFlag};
use crate::format::people::{apps_of, devices_of};
use crate::output::Output;

#[derive(Subcommand)]
pub(crate) enum PeopleCommand {
    /// List the guests, their devices and their apps
    List,
    /// Remove a guest and revoke all of their devices, on every linked computer
    Remove {
        /// Their name or id
        #[arg(allow_hyphen_values = true)]
        person: String,
        #[command(flatten)]
        until: WaitFlag,
    },
}

pub(crate) fn run(home: &Home, command: Option<PeopleCommand>, out: Output) -> Result<()> {
    if let Some(PeopleCommand::Remove { person, until }) = command {
        return revoke::remove(home, Target::Person(person), until, out);
    }
    let people = admin::people(home)?;
    if people.is_empty() {
        out.say("There is no guest. Pair one's phone with `wicket pair --guest NAME`.");
        return Ok(());
    }
    for PersonInfo { id, name, devices, shares } in &people {
        let apps: Vec<_> = shares.iter().map(|share| json!({ "name": share.app, "access": share.access })).collect();
        let devices: Vec<_> = devices.iter().map(devices::describe).collect();
        out.data(json!({ "id": id, "name": name, "devices": devices, "apps": apps }));
    }
    let row = |person: &PersonInfo| [person.name.clone(), devices_of(person), apps_of(person)];
    out.table(["PERSON", "DEVICES", "APPS"], people.iter().map(row));
    Ok(())
}
