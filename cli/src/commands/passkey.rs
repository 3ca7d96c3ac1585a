//! `passkey`.

use anyhow::Result;
use serde_json::json;
use wicket_agent_side::Home;
use wicket_agent_side::admin::{self, Changed, DevicePasskey, Passkeys};
use wicket_pairing::passkey::Requirement;

use super::link::warn_unmailed;
use crate::args::{self, Passkey};
use crate::output::{self, Output};

pub(super) fn run(home: &Home, command: Option<Passkey>, out: Output) -> Result<()> {
    match command.unwrap_or(Passkey::List) {
        Passkey::List => list(&admin::passkeys(home)?, out),
        Passkey::Require { what, device } => {
            let asked = match what {
                args::Requirement::Flagged => Requirement::Flagged,
                args::Requirement::All => Requirement::All,
                args::Requirement::Never => Requirement::Never,
            };
            let Changed { what: passkeys, unmailed } = admin::require_passkey(home, device, asked)?;
            list(&passkeys, out);
            if passkeys.devices.iter().any(|device| device.requirement > asked) {
                out.say("The strictest applies: of what is set for all, for the device (--device), and on the desk.");
            }
            warn_unmailed(&unmailed);
        }
        Passkey::Enrol { device } => {
            let name = admin::invite_to_enrol(home, &device)?;
            let text = format!("For five minutes, {name} can set a passkey up. Open wicket on it, and go to Settings.");
            out.tell(json!({ "name": name, "may_enrol": true }), text);
        }
    }
    Ok(())
}

fn list(Passkeys { of_all, devices }: &Passkeys, out: Output) {
    out.say(format!("Every device needs a passkey for {}.", words(*of_all)));
    for DevicePasskey { id, name, requirement, enrolled, .. } in devices {
        out.data(json!({ "id": id, "name": name, "requirement": requirement, "enrolled": enrolled }));
    }
    let row = |device: &DevicePasskey| {
        let passkey = if device.enrolled { "set up" } else { "none" };
        [device.id.clone(), device.name.clone(), passkey.into(), words(device.requirement).into()]
    };
    if !devices.is_empty() {
        out.table(["ID", "NAME", "PASSKEY", "NEEDED FOR"], devices.iter().map(row));
    }
    for DevicePasskey { id, name, .. } in devices.iter().filter(|device| device.is_stuck) {
        output::complain(format!(
            "{name} can only deny what needs a passkey. To set one up: `wicket passkey enrol {id}`."
        ));
    }
}

fn words(requirement: Requirement) -> &'static str {
    match requirement {
        Requirement::Never => "nothing",
        Requirement::Flagged => "flagged prompts and replies",
        Requirement::All => "all prompts",
    }
}
