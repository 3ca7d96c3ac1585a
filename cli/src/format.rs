//! Wording that the commands and the board share. Nothing here prints.

pub(crate) mod apps;
pub(crate) mod audit;
pub(crate) mod conversation;
pub(crate) mod devices;
pub(crate) mod fleets;
pub(crate) mod pairing;
pub(crate) mod people;
pub(crate) mod prompts;
pub(crate) mod rules;
pub(crate) mod status;

use std::time::Duration;

/// "1 device", "2 devices".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The items with commas between them, or "none".
pub(crate) fn list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// "just now", "5 min ago", "3 days ago".
pub(crate) fn ago(span: Duration) -> String {
    match span.as_secs() {
        ..60 => "just now".into(),
        seconds @ ..3600 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// A bare number is seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let in_days = || text.strip_suffix('d')?.parse::<u64>().ok()?.checked_mul(24 * 60 * 60);
    let duration = text.parse().ok().or_else(in_days).map(Duration::from_secs).or_else(with_unit);
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time such as 500ms, 30s, 5m, 2h or 7d")
}
