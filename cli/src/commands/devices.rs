//! `devices` and `revoke`.

use anyhow::Result;
use serde_json::json;
use wicket_agent_side::admin::{self, DeviceInfo, Revoked, Standing};
use wicket_agent_side::{Home, now};

use crate::output::{Output, ago};

pub(super) fn list(home: &Home, all: bool, out: Output) -> Result<()> {
    let mut devices = admin::devices(home)?;
    devices.retain(|device| all || device.standing != Standing::Revoked);
    if devices.is_empty() {
        out.say("No device is paired. Pair one with `wicket pair`.");
        return Ok(());
    }
    for device in &devices {
        out.data(json!({
            "id": device.id,
            "name": device.name,
            "person": device.person,
            "fleets": device.fleets,
            "state": device.standing,
            "online": device.online,
            "paired_at": device.paired_at.seconds(),
            "last_seen": device.last_seen.map(|seen| seen.seconds()),
            "expires_at": device.expires_at.seconds(),
        }));
    }
    out.table(["ID", "NAME", "FLEETS", "PAIRED", "LAST SEEN", "ACCESS"], devices.into_iter().map(row));
    Ok(())
}

pub(super) fn revoke(home: &Home, device: &str, out: Output) -> Result<()> {
    let Revoked { device, host, fleets } = admin::revoke(home, device)?;
    out.say(format!("Revoked {} ({}). It cannot connect again.", device.name, device.id));
    for fleet in fleets {
        let json = json!({ "fleet": fleet, "host": host, "state": "confirmed", "device": device.id });
        out.tell(json, format!("  {fleet} on {host}: confirmed"));
    }
    Ok(())
}

fn row(device: DeviceInfo) -> [String; 6] {
    let now = now().wall;
    let seen = match device.last_seen {
        _ if device.online => "online".into(),
        Some(seen) => ago(now.since(seen)),
        None => "never".into(),
    };
    let access = match device.standing {
        Standing::Active => format!("{} days left", device.expires_at.since(now).as_secs().div_ceil(86_400)),
        Standing::Expired => "expired".into(),
        Standing::Revoked => "revoked".into(),
    };
    let fleets = if device.fleets.is_empty() { "none".into() } else { device.fleets.join(", ") };
    [device.id, device.name, fleets, ago(now.since(device.paired_at)), seen, access]
}
