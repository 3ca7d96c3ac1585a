//! `devices`, `renew`, `rename` and `confirm`.

use anyhow::Result;
use serde_json::{Value, json};
use wicket_agent_side::admin::{self, Changed, DeviceInfo};
use wicket_agent_side::{Home, now};
use wicket_pairing::ledger::Standing;
use wicket_pairing::text::OWNER;

use super::link::warn_unmailed;
use crate::output::{self, Output, ago};

pub(super) fn list(home: &Home, all: bool, out: Output) -> Result<()> {
    let mut devices = admin::devices(home)?;
    devices.retain(|device| all || device.standing != Standing::Revoked);
    table(&devices, out);
    devices.iter().filter(|_| !out.json).filter_map(advice).for_each(output::complain);
    Ok(())
}

pub(super) fn renew(home: &Home, device: &str, out: Output) -> Result<()> {
    let Changed { what: device, unmailed } = admin::renew(home, device)?;
    out.tell(describe(&device), format!("Renewed {} ({}): {}.", device.name, device.id, access(&device)));
    if device.ends_soon() {
        output::complain("Some of its fleets are not this host's to renew. Run this on their hosts too.");
    }
    warn_unmailed(&unmailed);
    Ok(())
}

pub(super) fn rename(home: &Home, device: &str, name: &str, out: Output) -> Result<()> {
    let Changed { what: device, unmailed } = admin::rename(home, device, name)?;
    out.tell(describe(&device), format!("{} is now called {}.", device.id, device.name));
    warn_unmailed(&unmailed);
    Ok(())
}

pub(super) fn confirm(home: &Home, device: &str, out: Output) -> Result<()> {
    let device = admin::confirm_device(home, device)?;
    let fleets = holdings(&device);
    out.tell(describe(&device), format!("{} ({}) is admitted again, to: {fleets}", device.name, device.id));
    Ok(())
}

pub(super) fn table(devices: &[DeviceInfo], out: Output) {
    if devices.is_empty() {
        return out.say("No device is paired. Pair one with `wicket pair`.");
    }
    devices.iter().for_each(|device| out.data(describe(device)));
    let now = now().wall;
    let row = |device: &DeviceInfo| {
        let seen = last_seen(device);
        let paired = ago(now.since(device.paired_at));
        [device.id.clone(), device.name.clone(), paired, seen, access(device), holdings(device)]
    };
    out.table(["ID", "NAME", "PAIRED", "LAST SEEN", "ACCESS", "FLEETS"], devices.iter().map(row));
}

pub(crate) fn last_seen(device: &DeviceInfo) -> String {
    match (device.via, device.last_seen) {
        (Some(via), _) => format!("online ({via})"),
        (None, Some(seen)) => ago(now().wall.since(seen)),
        (None, None) => "never".into(),
    }
}

/// Its fleets, or whose apps it has.
pub(crate) fn holdings(device: &DeviceInfo) -> String {
    if device.person == OWNER { output::list(&device.fleets) } else { format!("{}'s apps", device.person) }
}

/// What the owner should do about a device, if anything.
pub(crate) fn advice(device: &DeviceInfo) -> Option<String> {
    let DeviceInfo { id, name, .. } = device;
    match device.standing {
        Standing::Suspended => Some(format!(
            "{name} is suspended. If you still have it: `wicket confirm {id}`. If not: `wicket revoke {id}`."
        )),
        _ => device.ends_soon().then(|| format!("{name} has {}. To keep it: `wicket renew {id}`.", access(device))),
    }
}

pub(super) fn describe(device: &DeviceInfo) -> Value {
    json!({
        "id": device.id,
        "name": device.name,
        "person": device.person,
        "fleets": device.fleets,
        "state": device.standing,
        "online": device.online,
        "via": device.via,
        "paired_at": device.paired_at.seconds(),
        "last_seen": device.last_seen.map(|seen| seen.seconds()),
        "expires_at": device.expires_at.seconds(),
    })
}

pub(crate) fn access(device: &DeviceInfo) -> String {
    let days = device.expires_at.since(now().wall).as_secs().div_ceil(86_400);
    match device.standing {
        Standing::Active => format!("{} left", output::count(days.try_into().unwrap_or(usize::MAX), "day")),
        Standing::Suspended => "suspended".into(),
        Standing::Expired => "expired".into(),
        Standing::Revoked => "revoked".into(),
        Standing::SignedOut => "signed out".into(),
    }
}
