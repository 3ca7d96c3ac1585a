//! Warnings about fleets.

use wicket_pairing::text::visible_line;

pub(crate) fn no_device_warning(fleet: &str) -> String {
    format!("No device can answer in the fleet {fleet}. Pair one with `wicket pair --fleet {fleet}`.")
}

pub(crate) fn missing_fleet_warning(fleet: &str) -> String {
    let fleet = visible_line(fleet);
    format!(
        "The policy's rules for \"{fleet}\" do not apply, since there is no such fleet. Make it with \
         `wicket fleet add {fleet} FOLDER`, or remove those rules."
    )
}
