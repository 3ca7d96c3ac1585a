//! The daemon's comparison of the served files, from time to time.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use tokio::time::sleep;
use wicket_api::Home;
use wicket_daemon::{Config, send_warning};

use super::{Finding, Record, compare};

pub(crate) async fn watch(home: &Home) -> Infallible {
    let mut pause = FIRST_PAUSE;
    loop {
        sleep(pause).await;
        let is_settled = check(home).await.unwrap_or_else(|error| {
            tracing::warn!("cannot check the web app's files: {error}");
            false
        });
        pause = if is_settled { INTERVAL } else { RETRY_PAUSE };
    }
}

/// Returns whether the files could be judged, and every notifier that should know of the finding does.
async fn check(home: &Home) -> Result<bool> {
    // Read each time, since `wicket web publish` changes the address while the daemon runs.
    let config = Config::load(home)?;
    let is_served_from_here = config.web_url.is_none() && !config.trusts_remote_relay();
    let Some(address) = config.web_app().filter(|_| !is_served_from_here) else { return Ok(true) };
    let before = Record::load(home, &address);
    let comparison = compare(&address, &before, config.published.is_some()).await;
    let (finding, mut record) = (comparison.finding, comparison.record);
    if let Some(advice) = finding.advice(&config) {
        tracing::warn!("{advice}");
    }

    let mut is_settled = !matches!(finding, Finding::Unreachable(_));
    if !record.finding.is_change() {
        record.announced = None;
    } else if record.announced.as_ref() != Some(&record.finding) {
        let text = if matches!(record.finding, Finding::OtherVersion(_)) { VERSION_WARNING } else { WARNING };
        let sent = join_all(config.notify.to.iter().map(|notifier| send_warning(&notifier.via, text))).await;
        let are_all_told = sent.iter().all(|is_taken| *is_taken);
        record.announced = are_all_told.then(|| record.finding.clone());
        is_settled &= are_all_told;
    }
    // A publication that ended meanwhile has written the better record.
    if Config::load(home)?.web_app() != Some(address.clone()) || Record::load(home, &address) != before {
        return Ok(false);
    }
    record.save(home)?;
    Ok(is_settled)
}

/// Notifiers are not encrypted, so this names no address and no computer.
const WARNING: &str =
    "wicket's web app has been changed on its server. Do not open it. Run `wicket doctor` on your computer.";
const VERSION_WARNING: &str = "wicket's web app has been replaced on its server. If you did not publish a new version, do not \
                               open it. In either case, run `wicket doctor` on your computer.";
/// After a login, the network may not be up yet.
const FIRST_PAUSE: Duration = Duration::from_mins(5);
/// A comparison downloads about 4 MB.
const INTERVAL: Duration = Duration::from_hours(6);
const RETRY_PAUSE: Duration = Duration::from_mins(15);
