//! `connect`, `disconnect` and `hook`.

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;
use wicket_agent_side::agents::{Change, claude};
use wicket_agent_side::{Error, Home};

use crate::args::Agent;
use crate::output::{self, Output};

pub(super) fn connect(home: &Home, agent: Agent, out: Output) -> Result<()> {
    let Change { path, changed, hooks_disabled } = match agent {
        Agent::Claude => claude::connect(home, &program()?)?,
    };
    let done = if changed { "Added wicket's hooks to" } else { "wicket's hooks are already in" };
    out.tell(json!({ "settings": path.to_string_lossy(), "changed": changed }), format!("{done} {}.", path.display()));
    if hooks_disabled {
        output::complain("That file sets \"disableAllHooks\". No prompt reaches your phone until you remove that.");
    } else {
        out.say("From Claude Code's next start, its prompts also go to your phone. The first answer wins.");
    }
    if let Err(error) = home.require_initialised() {
        output::complain(error);
    }
    Ok(())
}

pub(super) fn disconnect(agent: Agent, out: Output) -> Result<()> {
    let Change { path, changed, .. } = match agent {
        Agent::Claude => claude::disconnect(&program()?)?,
    };
    let done = if changed { "Removed wicket's hooks from" } else { "There are no hooks of wicket's in" };
    out.tell(json!({ "settings": path.to_string_lossy(), "changed": changed }), format!("{done} {}.", path.display()));
    Ok(())
}

/// Any failure prints no decision and exits with 0, which leaves the agent its own dialog.
pub(super) fn hook(home: Result<Home, Error>, agent: Agent) -> ExitCode {
    let reply = home.and_then(|home| match agent {
        Agent::Claude => claude::hook(&home, std::io::stdin().lock(), std::io::stdout().as_fd()),
    });
    match reply {
        Ok(Some(reply)) => output::raw(&format!("{reply}\n")),
        Ok(None) | Err(Error::NotRunning) => {}
        Err(error) => output::complain(error),
    }
    ExitCode::SUCCESS
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().context("Cannot tell where the wicket binary is. Run it by its full path.")
}
