//! `phone devices`, `phone revoke` and `phone sign-out`.

use anyhow::{Result, bail};
use serde_json::json;
use wicket_daemon::admin::{DeviceInfo, Unmailed};
use wicket_pairing::card::Route;
use wicket_pairing::message::ListedDevice;
use wicket_pairing::text::visible_line;
use wicket_phone::{Listing, Phone, Revocation, SignOut};

use super::{describe_failure, describe_failures};
use crate::commands::revoke::{Report, WaitFlag};
use crate::format;
use crate::output::{self, Output};

pub(super) async fn list(phone: &Phone, out: Output) -> Result<()> {
    let Listing { devices, missed, .. } = phone.devices().await?;
    if devices.is_empty() {
        bail!(describe_failures(&missed));
    }
    crate::commands::devices::table(&devices.into_iter().map(info).collect::<Vec<_>>(), out);
    for (host, error) in &missed {
        output::print_error(format!("this may be out of date. {}", describe_failure(host, error)));
    }
    Ok(())
}

pub(super) async fn revoke(phone: &Phone, device: &str, until: WaitFlag, out: Output) -> Result<()> {
    let listing = phone.devices().await?;
    let device = match listing.find(device) {
        Err(error) if !listing.missed.is_empty() => bail!("{error}\n{}", describe_failures(&listing.missed)),
        found => found?,
    };
    if phone.hosts()?.iter().any(|host| host.key.public() == device.key) {
        return sign_out(phone, out).await;
    }
    let Revocation { fleets, unmailed } = phone.revoke(device).await?;
    let unmailed = unmailed.iter().map(|(host, error)| Unmailed {
        host: host.card.id,
        name: visible_line(&host.card.name),
        lacks_mailbox: !host.card.routes.iter().any(Route::keeps_mail),
        problem: error.to_string(),
    });
    let id = device.key.device_id();
    out.say(format!("Revoking {} ({id}):", device.name));
    let mut report = Report::new(fleets, unmailed.collect(), Some(id), out);
    let mut pauses = report.pauses(until);
    while let Some(pause) = pauses.next().filter(|_| report.is_pending()) {
        tokio::time::sleep(pause).await;
        report.update(phone.revoke(device).await?.fleets);
    }
    report.finish("`wicket status` on a computer shows what is left.")
}

pub(super) async fn sign_out(phone: &Phone, out: Output) -> Result<()> {
    let SignOut { missed, pending } = phone.sign_out().await?;
    if !missed.is_empty() {
        bail!(
            "This device is still paired with computers that could not be told. Run this again.\n{}",
            describe_failures(&missed)
        );
    }
    out.data(json!({ "signed_out": pending.is_empty(), "pending": pending }));
    if pending.is_empty() {
        out.say("This device is signed out, and has forgotten its computers.");
    } else {
        out.say(format!(
            "This device has forgotten its computers, but signing out is still pending on: {}\n\
             Each admits its key until it has read its mail, or heard from a linked computer.\n\
             `wicket devices` there shows how it stands.",
            visible_line(&format::list(&Vec::from_iter(pending)))
        ));
    }
    Ok(())
}

fn info(device: ListedDevice) -> DeviceInfo {
    let ListedDevice { key, name, person, status, fleets, paired_at, last_seen, expires_at, .. } = device;
    DeviceInfo {
        rights: None,
        id: key.device_id(),
        name,
        person,
        fleets,
        status,
        online: false,
        via: None,
        paired_at,
        last_seen,
        expires_at,
    }
}
