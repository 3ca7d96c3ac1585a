//! `people`.

use anyhow::Result;
use serde_json::json;
use wicket_agent_side::Home;
use wicket_agent_side::admin::{self, DeviceInfo, PersonInfo, Target};
use wicket_pairing::ledger::Standing;

use super::app::with_access;
use super::{devices, revoke};
use crate::args::People;
use crate::output::{self, Output};

pub(super) fn run(home: &Home, command: Option<People>, out: Output) -> Result<()> {
    if let Some(People::Remove { person, until }) = command {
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

pub(crate) fn devices_of(person: &PersonInfo) -> String {
    let describe = |device: &DeviceInfo| match device.standing {
        Standing::Active => device.name.clone(),
        _ => format!("{} ({})", device.name, devices::access(device)),
    };
    output::list(&person.devices.iter().map(describe).collect::<Vec<_>>())
}

pub(crate) fn apps_of(person: &PersonInfo) -> String {
    output::list(&person.shares.iter().map(|share| with_access(&share.app, share.access)).collect::<Vec<_>>())
}
