//! What can be checked on this computer.

use anyhow::Result;
use wicket_agents::{ADAPTERS, HookStatus, hook_status};
use wicket_api::{Error, Home};
use wicket_daemon::admin::Status;
use wicket_pairing::push::PushState;

use super::Report;
use crate::commands::service::{self, stored_paths};
use crate::commands::{link, notify, recovery};
use crate::format::{self, count};
use crate::process::program;

pub(super) fn daemon(home: &Home, status: &Status, report: &mut Report) {
    match home.require_private() {
        Ok(()) => report.ok("home", format!("Only you can open {}.", home.path().display())),
        Err(error) => report.fault("home", error),
    }
    match &status.problem {
        _ if !status.running => report.fault("daemon", Error::NotRunning),
        _ if status.synced => report.ok("daemon", "It is running and connected."),
        _ if status.connected => {
            report.warn("daemon", "It has not yet read its mail at each relay, or reached its linked computers.")
        }
        Some(problem) => report.fault("daemon", format!("It is not connected. {problem} {OTHER_ENVIRONMENT}")),
        None => report.warn("daemon", "It is still connecting. Try again."),
    }
    if let Some(problem) = service::replaced_binary(home).filter(|_| status.running) {
        report.warn("binary", problem);
    }
    for problem in service::missing_programs() {
        report.fault("service", problem);
    }
    match &status.policy_problem {
        Some(problem) => report.fault("policy", problem),
        None => report.advise(
            "policy",
            status.missing_fleets.iter().map(|it| format::fleets::missing_fleet_warning(it)),
            "It can be read.",
        ),
    }
    match &status.store_problem {
        Some(problem) => report.fault("store", problem),
        None => report.advise(
            "store",
            format::status::rebuilt_stores(status),
            "Every change is saved, and the disk has room.",
        ),
    }
}

pub(super) fn agents(home: &Home, report: &mut Report) -> Result<()> {
    let (program, mut found) = (program()?, 0);
    for adapter in ADAPTERS {
        let (id, name) = (adapter.traits().id, adapter.traits().name);
        match hook_status(adapter, &program, home) {
            Ok(HookStatus::Absent) => continue,
            Ok(HookStatus::Connected) => report.ok(id, format!("{name} asks this computer.")),
            Ok(HookStatus::Unconnected) => report.warn(id, format!("{name} has no hook. Run `wicket connect {id}`.")),
            Ok(HookStatus::Broken(hook)) => report.fault(id, stored_paths::broken(adapter, &hook, home)),
            Ok(HookStatus::Versioned(hook)) => {
                let (path, fix) = (hook.program.display(), stored_paths::connect_command(adapter, &hook, home));
                report.warn(id, format!("{name} runs {path}, which an upgrade may remove. Run `{fix}`."));
            }
            Ok(HookStatus::Elsewhere) => {
                report.warn(
                    id,
                    format!("{name} runs another copy of wicket, or asks another home. Run `wicket connect {id}`."),
                );
            }
            Ok(HookStatus::Unfinished(advice)) => report.warn(id, advice),
            Ok(HookStatus::Blocked(advice)) => report.fault(id, advice),
            Ok(HookStatus::Disabled) => {
                report.fault(id, format!("{name} runs no hooks. Remove \"disableAllHooks\" from its settings."))
            }
            Err(error) => report.fault(id, error),
        }
        found += 1;
    }
    if found == 0 {
        report.warn("agents", "None is on the PATH. Once one is, run `wicket connect AGENT`.");
    }
    Ok(())
}

#[cfg(target_os = "linux")]
pub(super) fn sandbox(home: &Home, report: &mut Report) {
    if let Err(error) = wicket_api::sandbox::SandboxSettings::load(home) {
        return report.fault("sandbox", error);
    }
    let refusal = wicket_sandbox::check_system().err().map(|error| error.to_string());
    report.advise("sandbox", refusal.map(|text| text.replace("\n ", " ")), "`wicket run` can confine an agent here.");
}

pub(super) fn devices(status: &Status, report: &mut Report) {
    let unheld =
        status.fleets.iter().filter(|it| it.devices.is_empty()).map(|it| format::fleets::no_device_warning(&it.name));
    report.advise("devices", unheld, format!("{} paired.", count(status.devices, "device")));
    let grants = status.suspended.iter().chain(&status.expiring).filter_map(format::devices::advice);
    report.advise("grants", grants, "None ends within a week.");

    let is_silent = status.notifying.phones.iter().all(|phone| phone.state == PushState::Off)
        && status.notifying.notifiers.is_empty();
    let silence =
        is_silent.then(|| "Nothing tells you of a prompt. Turn notifications on in the app's settings.".into());
    report.advise("push", notify::advice(&status.notifying).chain(silence), "No notification has failed.");

    let pending = status.pending.iter().map(format::status::pending_row);
    let pending =
        pending.map(|[what, fleets]| format!("Still pending on {fleets}: {what}. Bring that computer online."));
    report.advise("revocations", pending, "None is pending.");
    if !status.links.is_empty() {
        report.advise("links", status.links.iter().filter_map(link::advice), "None needs you.");
    }
    let missing =
        status.recovery.is_none().then(|| "No recovery link was made. Make one with `wicket recovery`.".into());
    report.advise(
        "recovery",
        status.recovery.iter().flat_map(recovery::advice).chain(missing),
        "A recovery link was made.",
    );
}

const OTHER_ENVIRONMENT: &str = "If the checks below pass, restart it from this shell, whose variables it may lack.";
