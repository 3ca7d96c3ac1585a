//! `status`.

mod activity;
pub(super) mod overview;

use anyhow::Result;
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::admin::{self, Pending, RouteInfo, Status};

use self::activity::Activity;
use super::service::stored_paths;
use super::{devices, fleet, link, notify, recovery, revoke};
use crate::format;
use crate::format::status::{pending_row, rebuilt_stores};
use crate::output::{self, Output};
use crate::web_app;

pub(super) fn run(home: &Home, out: Output) -> Result<()> {
    let status = admin::status(home)?;
    let activity = Activity::read(home, &status)?;
    out.data(describe(home, &status, &activity));
    let Status { running, connected, synced, problem, config, links, .. } = &status;
    let state = match problem {
        _ if *synced => "connected".into(),
        _ if *connected => "connected, but not synced: a revocation may not have arrived".into(),
        _ if !running => "not running. Start it with `wicket up`, or `wicket service install`.".into(),
        Some(problem) => format!("not connected. {problem}"),
        None => "connecting".into(),
    };
    let server = if config.relay_serves_web_app() { "served by the relay" } else { "not served by the relay" };
    let recovery = if status.recovery.is_some() {
        "a recovery link was made"
    } else {
        "no recovery link. Make one with `wicket recovery`."
    };
    out.say(format!("Computer  {} ({})", config.name, home.path().display()));
    out.say(format!("Daemon    {state}"));
    if let Some(relay) = &config.relay {
        out.say(format!("Relay     {relay}"));
    }
    for relay in &config.spare_relays {
        out.say(format!("Spare     {relay}"));
    }
    for iroh in config.iroh.iter() {
        let relays: Vec<_> = iroh.relays.iter().map(ToString::to_string).collect();
        out.say(format!("iroh      {}\n          {}", relays.join("\n          "), super::host::ports(iroh)));
    }
    out.say(match config.web_app() {
        Some(web_app) => format!("Web app   {web_app} ({server})"),
        None => "Web app   none. See `wicket web publish`.".into(),
    });
    out.say(format!("Paired    {}", format::count(status.devices, "device")));
    activity.show(out);
    out.say(format!("Owner     {}", if status.away { "away" } else { "at the desk" }));
    out.say(format!("Recovery  {recovery}"));
    out.say(format!("Waiting   {}\n", format::count(status.prompts, "prompt")));
    if !links.is_empty() {
        link::table(links, out);
        out.say("");
    }
    if !status.pending.is_empty() {
        out.table(["PENDING", "ON"], status.pending.iter().map(pending_row));
        out.say("");
    }
    fleet::table(&status.fleets, out);
    if !out.json {
        let devices = status.suspended.iter().chain(&status.expiring).filter_map(format::devices::advice);
        let down = status
            .routes
            .iter()
            .filter(|_| *connected)
            .filter_map(|it| Some(format!("No connection to {}. {}", it.route, it.problem.as_ref()?)));
        let advice =
            down.chain(status.policy_problem.clone()).chain(links.iter().filter_map(link::advice)).chain(devices);
        let advice = status.store_problem.clone().into_iter().chain(rebuilt_stores(&status)).chain(advice);
        let advice = advice.chain(status.missing_fleets.iter().map(|name| format::fleets::missing_fleet_warning(name)));
        let advice = advice.chain(notify::advice(&status.notifying)).chain(stored_paths::problems(home));
        let advice = advice.chain(activity.replaced_binary).chain(web_app::problem(home, config));
        for line in advice.chain(status.recovery.iter().flat_map(recovery::advice)) {
            output::print_error(line);
        }
    }
    Ok(())
}

fn describe(home: &Home, status: &Status, activity: &Activity) -> Value {
    let pending = status.pending.iter().flat_map(|Pending { device, fleets, .. }| {
        fleets.iter().map(move |row| revoke::describe(row, device.as_ref().map(|device| device.id.as_str())))
    });
    let mut json = super::host::describe(home, &status.config);
    json["connected"] = json!(status.connected);
    json["running"] = json!(status.running);
    json["synced"] = json!(status.synced);
    json["problem"] = json!(status.problem);
    let route = |RouteInfo { route, connected, problem }: &RouteInfo| json!({ "kind": json!(route)["kind"], "relay": route.relay(), "connected": connected, "problem": problem });
    json["routes"] = status.routes.iter().map(route).collect();
    json["web_app_problem"] = json!(web_app::problem(home, &status.config));
    json["away"] = json!(status.away);
    json["policy_problem"] = json!(status.policy_problem);
    json["missing_fleets"] = json!(status.missing_fleets);
    json["store_problem"] = json!(status.store_problem);
    json["damaged_stores"] = json!(status.damaged_stores);
    json["install_problems"] = json!(stored_paths::problems(home));
    json["replaced_binary"] = json!(activity.replaced_binary);
    json["agents"] = activity.describe_agents();
    json["runs"] = activity.describe_runs();
    json["devices"] = json!(status.devices);
    json["prompts"] = json!(status.prompts);
    json["fleets"] = json!(status.fleets);
    json["links"] = status.links.iter().map(link::describe).collect();
    json["pending"] = pending.collect();
    json["expiring"] = status.expiring.iter().map(devices::describe).collect();
    json["suspended"] = status.suspended.iter().map(devices::describe).collect();
    json["notifying"] = notify::describe(&status.notifying).collect();
    json["recovery"] = json!(status.recovery);
    json
}
