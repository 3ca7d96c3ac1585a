//! How each installed agent is to be run.

use anyhow::Result;
use wicket_agents::{ADAPTERS, Adapter, HOLD_DEADLINE, HookStatus, hook_status};

use super::{Setup, menu};
use crate::commands::agents::{add_hooks, import};
use crate::commands::service::stored_paths;
use crate::output;
use crate::process::program;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Sandbox,
    Ask,
    Guard,
    No,
}

pub(super) fn connect(setup: &mut Setup) -> Result<()> {
    let (home, out, program) = (setup.home, setup.out, program()?);
    let (mut unconnected, mut is_any_installed) = (Vec::new(), false);
    for adapter in ADAPTERS {
        let name = adapter.traits().name;
        match hook_status(adapter, &program, home) {
            Ok(HookStatus::Absent) => continue,
            Ok(HookStatus::Connected | HookStatus::Versioned(_)) => out.say(format!("{name} is connected.")),
            Ok(HookStatus::Unconnected) => unconnected.push(adapter),
            Ok(HookStatus::Broken(hook)) => setup.close_with(stored_paths::broken(adapter, &hook, home)),
            Ok(HookStatus::Unfinished(advice) | HookStatus::Blocked(advice)) => setup.close_with(advice),
            // Connecting anew would turn a guard off.
            Ok(HookStatus::Elsewhere | HookStatus::Disabled) => {
                setup.close_with(format!("{name} has hooks that do not reach this daemon. See `wicket doctor`."));
            }
            Err(error) => output::print_error(error),
        }
        is_any_installed = true;
    }
    if !is_any_installed {
        out.say("No agent is installed yet.");
        setup.close_with("Once an agent is installed, start it in a project: wicket run AGENT");
    }
    if !unconnected.is_empty() {
        out.say(WAYS);
    }

    let mut wants_sandbox = false;
    for adapter in unconnected {
        wants_sandbox |= connect_one(setup, adapter)? == Way::Sandbox;
    }
    if wants_sandbox { prepare_sandbox(setup) } else { Ok(()) }
}

fn connect_one(setup: &mut Setup, adapter: &dyn Adapter) -> Result<Way> {
    let (name, id) = (adapter.traits().name, adapter.traits().id);
    let mut ways = vec![("sandbox", Way::Sandbox), ("ask", Way::Ask), ("guard", Way::Guard), ("no", Way::No)];
    if !adapter.can_grant() {
        setup.out.say(format!("A phone cannot answer the prompts of {name}, so `ask` does not work for it."));
        ways.retain(|(_, way)| *way != Way::Ask);
    }
    if !adapter.can_confine() {
        setup.out.say(format!("wicket cannot start {name} in the sandbox."));
        ways.retain(|(_, way)| *way != Way::Sandbox);
    }
    let way = menu::choose(&format!("How will you run {name}?"), &ways)?;
    if way == Way::Sandbox {
        setup.close_with(format!("To start {name} in the sandbox, go to a project and run: wicket run {id}"));
    }
    if way == Way::Guard || (way != Way::No && adapter.can_grant()) {
        match add_hooks(setup.home, adapter, (way == Way::Guard).then_some(HOLD_DEADLINE), setup.out) {
            Ok(()) => import::offer(setup.home, adapter, setup.out),
            Err(error) => output::print_error(error),
        }
    }
    Ok(way)
}

#[cfg(target_os = "linux")]
fn prepare_sandbox(setup: &mut Setup) -> Result<()> {
    use std::path::Path;

    use wicket_sandbox::{Error, check_system};

    let installer = INSTALLERS.iter().find(|command| Path::new("/usr/bin").join(command[0]).exists());
    if let (Err(Error::NoBubblewrap), Some(command)) = (check_system(), installer)
        && crate::input::agrees(&format!("The sandbox needs bubblewrap. Run `sudo {}`?", command.join(" ")))?
        && let Err(error) = std::process::Command::new("sudo").args(*command).status()
    {
        output::print_error(format!("Cannot start sudo: {error}."));
    }
    match check_system() {
        Ok(()) => setup.out.say("The sandbox works on this computer."),
        Err(error) => setup.close_with(error.to_string()),
    }
    Ok(())
}

/// macOS has its sandbox built in.
#[cfg(not(target_os = "linux"))]
fn prepare_sandbox(_: &mut Setup) -> Result<()> {
    Ok(())
}

#[cfg(target_os = "linux")]
const INSTALLERS: [&[&str]; 3] = [
    &["apt-get", "install", "--yes", "bubblewrap"],
    &["dnf", "install", "--assumeyes", "bubblewrap"],
    &["pacman", "--sync", "--noconfirm", "bubblewrap"],
];

const WAYS: &str = "\
There are three ways to run an agent:

  sandbox  Recommended. wicket starts the agent, which works unasked inside its project.
           Your phone is asked when it deletes work or must reach outside. This includes
           `ask`, for the times when you start the agent yourself.
  ask      You start the agent as usual, and its prompts also go to your phone.
  guard    For an agent that you run with its prompts skipped. Your phone is asked about
           risky calls, but nothing confines the rest.
";
