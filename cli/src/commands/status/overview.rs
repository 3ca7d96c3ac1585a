//! `wicket` alone: the state in a few lines, and the one thing to do next.

use anyhow::Result;
use serde_json::json;
use wicket_api::{Error, Home};
use wicket_daemon::admin::{self, Status};

use super::activity::{Activity, AgentState};
use crate::commands::service;
use crate::format::count;
use crate::output::Output;
use crate::web_app;

struct NextStep {
    /// For scripts.
    state: &'static str,
    command: String,
    purpose: &'static str,
}

pub(crate) fn run(home: &Home, out: Output) -> Result<()> {
    let next = match admin::status(home) {
        Err(Error::NotInitialised(_)) => {
            out.say("wicket puts your coding agents' permission prompts on your phone.");
            out.say("It is not set up here yet. To try it first, with no set-up: `wicket demo`.");
            NextStep { state: "not_set_up", command: "wicket setup".into(), purpose: "set it up, step by step" }
        }
        status => {
            let status = status?;
            let activity = Activity::read(home, &status)?;
            show(&status, &activity, out);
            next_step(home, &status, &activity)
        }
    };
    out.tell(
        json!({ "state": next.state, "next": next.command }),
        format!("\nNext: `{}`, to {}.\nAll commands: `wicket --help`.", next.command, next.purpose),
    );
    Ok(())
}

fn show(status: &Status, activity: &Activity, out: Output) {
    let daemon = match status {
        Status { running: false, .. } => "not running",
        Status { connected: false, .. } => "running, but not connected",
        _ => "connected",
    };
    out.say(format!("Computer  {}", status.config.name));
    out.say(format!("Daemon    {daemon}"));
    out.say(format!("Paired    {}", count(status.devices, "device")));
    activity.show(out);
    if status.running {
        out.say(format!("Waiting   {}", count(status.prompts, "prompt")));
    }
}

/// A sign of an attack comes first, and then what keeps prompts from the phone.
fn next_step(home: &Home, status: &Status, activity: &Activity) -> NextStep {
    let step = |state, command: &str, purpose| NextStep { state, command: command.into(), purpose };
    if web_app::has_changed(home, &status.config) {
        return step("needs_attention", "wicket doctor", "see how the web app has been changed on its server");
    }
    if !status.running {
        return step("stopped", service::start_command(home), "start the daemon");
    }
    if !status.connected {
        return step("not_connected", "wicket doctor", "see why the daemon is not connected");
    }
    if status.prompts > 0 {
        return step("waiting", "wicket board", "answer what is waiting");
    }
    let has_broken_file = status.policy_problem.is_some() || status.store_problem.is_some();
    let has_broken_hooks = activity.agent(AgentState::NeedsAttention).is_some();
    if has_broken_file || has_broken_hooks || web_app::problem(home, &status.config).is_some() {
        return step("needs_attention", "wicket doctor", "see what is wrong, and how to fix it");
    }
    if activity.replaced_binary.is_some() {
        return step("needs_restart", "wicket status", "see how to restart the daemon, which runs an old binary");
    }
    if !status.pending.is_empty() {
        return step("pending", "wicket status", "see which revocation a linked computer has not confirmed");
    }
    // A guest's devices hold no fleet.
    let has_no_phone = status.fleets.iter().all(|fleet| fleet.devices.is_empty());
    if has_no_phone && status.config.web_app().is_none() {
        return step("no_device", "wicket setup", "publish the web app and pair your phone");
    }
    if has_no_phone {
        return step("no_device", "wicket pair", "pair your phone");
    }
    if status.recovery.is_none() {
        return step("no_recovery_link", "wicket recovery", "get a recovery link that signs a stolen phone out");
    }
    let agent = activity.agent(AgentState::Connected).or(activity.agent(AgentState::Unconnected));
    let agent = agent.filter(|adapter| adapter.can_confine());
    let command = format!("wicket run {}", agent.map_or("AGENT", |adapter| adapter.traits().id));
    step("ready", &command, "start an agent in a project's folder, in the sandbox")
}
