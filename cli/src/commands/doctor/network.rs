//! The way to a relay, one layer at a time. The first that fails ends it, since the rest would only repeat that.

use serde_json::Value;
use tokio::net::lookup_host;
use tokio::time::timeout;
use url::Url;
use wicket_api::Home;
use wicket_daemon::admin::Status;
use wicket_daemon::{Origin, try_route};
use wicket_pairing::card::Route;
use wicket_transport::{ConnectionKind, HANDSHAKE_TIMEOUT, outbound};

use super::Report;
use crate::web_app::Fetcher;

pub(super) async fn routes(home: &Home, status: &Status, report: &mut Report) {
    for route in status.config.routes() {
        let known = status.routes.iter().find(|known| known.route == route);
        match (status.config.relays().find(|origin| route.relay() == Some(origin.as_str())), known) {
            (Some(origin), _) => _ = relay(home, &route, origin, report).await,
            (_, Some(known)) if known.connected => report.ok("iroh", "The daemon is connected to an iroh relay."),
            _ if status.running => {
                let problem = known.and_then(|known| known.problem.as_deref());
                report.fault("iroh", problem.unwrap_or("The daemon is still connecting. Try again."));
            }
            _ => match try_route(home, &route).await {
                Ok(_) => report.ok("iroh", "An iroh relay answers."),
                Err(error) => report.fault("iroh", error),
            },
        }
    }
}

async fn relay(home: &Home, route: &Route, origin: &Origin, report: &mut Report) -> Option<()> {
    match outbound::proxy(origin).map_err(|error| report.fault("proxy", format!("{error}."))).ok()? {
        Some(proxy) => resolve(&proxy, "the proxy in HTTPS_PROXY", report).await?,
        None => resolve(&origin.url(), "the relay", report).await?,
    }
    let info = Fetcher::once(&origin.url().join("v1/info").ok()?).await;
    let unreachable = |cause| format!("{origin} fails: {cause}. Check that the relay runs, and that its port is open.");
    let info = info.map_err(|cause| report.fault("connection", unreachable(cause))).ok()?.body;
    match origin.is_https() {
        true => report.ok("tls", "The relay's certificate is trusted."),
        false if origin.is_loopback() => {}
        false => report.warn("tls", "The relay has no HTTPS, which browsers need. Give it --domain."),
    }

    let (info, own) = (serde_json::from_slice::<Value>(&info).unwrap_or_default(), env!("CARGO_PKG_VERSION"));
    match info["release"].as_str().filter(|_| info["relay"] == "wicket") {
        None => {
            report.fault("versions", format!("{origin} is not a wicket relay. Check the address in `wicket status`."));
            return None;
        }
        Some(release) if release == own => report.ok("versions", format!("This and the relay are both {own}.")),
        Some(release) => {
            report.warn("versions", format!("This is {own}, and the relay is {release}. Update the older."))
        }
    }

    let connection_kind =
        try_route(home, route).await.map_err(|error| report.fault("admission", format!("{origin}: {error}"))).ok()?;
    report.ok("admission", format!("{origin} admits this computer."));
    match connection_kind {
        Some(ConnectionKind::Polling(cause)) => report.warn(
            "websocket",
            format!(
                "None opens, since {cause}. wicket polls instead, which is slower. Have the proxy pass WebSockets on."
            ),
        ),
        _ => report.ok("websocket", "One opens."),
    }
    Some(())
}

async fn resolve(url: &Url, whose: &str, report: &mut Report) -> Option<()> {
    let Some(name) = url.domain().filter(|name| !name.ends_with(".localhost")) else { return Some(()) };
    let found = timeout(HANDSHAKE_TIMEOUT, lookup_host((name, 0))).await;
    let address = found.ok().and_then(Result::ok).and_then(|mut addresses| addresses.next());
    match address {
        Some(address) => report.ok("dns", format!("{name}, {whose}, is at {}.", address.ip())),
        None => report.fault("dns", format!("{name}, {whose}, has no address. Check its DNS record, and the network.")),
    }
    address.map(drop)
}
