//! A device's state and access.

use wicket_daemon::admin::{DeviceInfo, RightsInfo};
use wicket_daemon::now;
use wicket_pairing::ledger::DeviceStatus;
use wicket_pairing::right::Right;
use wicket_pairing::text::OWNER;

use super::ago;

pub(crate) fn last_seen(device: &DeviceInfo) -> String {
    match (device.via, device.last_seen) {
        (Some(via), _) => format!("online ({via})"),
        (None, Some(seen)) => ago(now().wall.since(seen)),
        (None, None) => "never".into(),
    }
}

/// Its fleets, or whose apps it has.
pub(crate) fn holdings(device: &DeviceInfo) -> String {
    if device.person == OWNER { super::list(&device.fleets) } else { format!("{}'s apps", device.person) }
}

/// "answer,read,send" if that holds in all of its fleets, and otherwise "default: answer,read; work: answer".
pub(crate) fn rights(device: &DeviceInfo) -> String {
    let fleets = device.rights.as_deref().unwrap_or_default();
    let names = |fleet: &RightsInfo| right_names(&fleet.rights, ",");
    match fleets.first() {
        None => "none".into(),
        Some(first) if fleets.iter().all(|other| other.rights == first.rights) => names(first),
        Some(_) => fleets.iter().map(|it| format!("{}: {}", it.fleet, names(it))).collect::<Vec<_>>().join("; "),
    }
}

pub(crate) fn right_names(rights: &[Right], separator: &str) -> String {
    let names: Vec<_> = rights.iter().map(|right| right.name()).collect();
    if names.is_empty() { "none".into() } else { names.join(separator) }
}

/// A warning for each fleet whose host has not confirmed a change of the device's rights.
pub(crate) fn pending_rights<'a>(device: &str, fleets: impl IntoIterator<Item = &'a RightsInfo>) -> Vec<String> {
    let warning = |RightsInfo { fleet, .. }: &RightsInfo| {
        format!(
            "The change in {fleet} is pending. Until its computer has stored it, {device} keeps its earlier rights there."
        )
    };
    fleets.into_iter().filter(|fleet| fleet.is_pending).map(warning).collect()
}

/// What the owner should do about a device, if anything.
pub(crate) fn advice(device: &DeviceInfo) -> Option<String> {
    let DeviceInfo { id, name, .. } = device;
    match device.status {
        DeviceStatus::Suspended => Some(format!(
            "{name} is suspended. If you still have it: `wicket confirm {id}`. If not: `wicket revoke {id}`."
        )),
        _ => device
            .ends_soon(now().wall)
            .then(|| format!("{name} has {}. To keep it: `wicket renew {id}`.", access(device))),
    }
}

pub(crate) fn access(device: &DeviceInfo) -> String {
    let days = device.expires_at.since(now().wall).as_secs().div_ceil(86_400);
    match device.status {
        DeviceStatus::Active => format!("{} left", super::count(days.try_into().unwrap_or(usize::MAX), "day")),
        DeviceStatus::Suspended => "suspended".into(),
        DeviceStatus::Expired => "expired".into(),
        DeviceStatus::Revoked => "revoked".into(),
        DeviceStatus::SignedOut => "signed out".into(),
    }
}
