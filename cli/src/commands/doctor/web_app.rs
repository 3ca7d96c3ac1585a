//! Who serves the web app, whether its files are the expected ones, and whether mini apps have their origins.

use wicket_api::Home;
use wicket_daemon::{Config, WebUrl, admin};
use wicket_pairing::ledger::DeviceStatus;

use super::Report;
use crate::commands::web::{NO_WEB_APP, SHARED_ORIGIN};
use crate::web_app::{Comparison, Finding, Record, compare};

pub(super) async fn check(home: &Home, config: &Config, report: &mut Report) {
    let Some(address) = config.web_app() else { return report.warn("web-app", NO_WEB_APP) };
    let comparison = compare(&address, &Record::load(home, &address), config.published.is_some()).await;
    // So that `wicket status` agrees with this finding.
    if let Err(error) = comparison.record.save(home) {
        report.warn("web-app", error);
    }
    match (&comparison.finding, comparison.finding.advice(config)) {
        (_, None) => report.ok("web-app", format!("The files at {address} are those of this wicket.")),
        (Finding::Unreachable(_), Some(advice)) => return report.fault("web-app", advice),
        (finding, Some(advice)) if finding.is_change() => report.fault("web-app", advice),
        (_, Some(advice)) => report.warn("web-app", advice),
    }
    app_origins(&comparison, config, report);
}

/// Whom the phones have to trust, and the next step of a move away from the relay's copy.
pub(super) fn check_server(home: &Home, config: &Config, report: &mut Report) -> Result<(), wicket_api::Error> {
    let Some(address) = config.web_app() else { return Ok(()) };
    if config.trusts_remote_relay() {
        let price = "The relay serves the web app, so whoever controls the relay can act as your phones.";
        match config.web_from_relay.is_some() {
            true => report.ok("web-server", format!("{price} You chose that. To end it, run `wicket web publish`.")),
            false => report.warn(
                "web-server",
                format!(
                    "{price} To end that, run `wicket web publish`, and then this command again for the next step. To \
                     accept it, stop the daemon and run `wicket init --web-from-relay`."
                ),
            ),
        }
        return Ok(());
    }

    let mut advice = Vec::new();
    if config.web_url.as_ref().is_some_and(WebUrl::is_among_other_sites) {
        advice.push(format!("{SHARED_ORIGIN} Move the web app with `wicket web publish --cloudflare`."));
    }
    if let Some(moved_at) = Record::load(home, &address).left_relay_at {
        let devices = admin::devices(home)?;
        let earlier = devices.iter().filter(|it| it.status == DeviceStatus::Active && it.paired_at < moved_at);
        advice.extend(earlier.map(|admin::DeviceInfo { name, id, .. }| {
            format!(
                "{name} paired before the web app moved. If it is a browser, it still loads the relay's copy. Pair it \
                 again, and then run `wicket revoke {id}`."
            )
        }));
    }
    let server = if config.relay_serves_web_app() { "A relay on this computer serves" } else { "No relay serves" };
    report.advise("web-server", advice, format!("{server} the web app."));
    Ok(())
}

fn app_origins(Comparison { app_origins, failing_origins, .. }: &Comparison, config: &Config, report: &mut Report) {
    match (app_origins.len(), failing_origins.as_slice()) {
        (0, _) => {
            let on_relay = if config.relay_serves_web_app() { ", or start the relay with --app-domain" } else { "" };
            let fix = format!("For them, run `wicket web publish --cloudflare`{on_relay}.");
            report.warn("app-origins", format!("Mini apps do not open on phones. {fix}"));
        }
        (count, []) => report.ok("app-origins", format!("All {count} serve the boot files, with their policy.")),
        (count, all @ [(first, cause), ..]) => {
            let fix = "Check its DNS record, its certificate and its headers.";
            report.fault("app-origins", format!("{} of {count} fail. {first}: {cause}. {fix}", all.len()));
        }
    }
}
