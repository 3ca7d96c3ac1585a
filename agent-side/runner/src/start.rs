//! A launch that a device has asked for: the daemon's order, the folder to start in, and the reason for a failure.

mod worktree;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use wicket_agents::Adapter;
use wicket_api::policy::moved;
use wicket_api::sandbox::SandboxSettings;
use wicket_api::start::{StartFiles, StartOrder};
use wicket_api::{Error, Home, project_of};
use wicket_platform::process::leave_terminal;
use wicket_sandbox::allowed_environment;

/// The work of `wicket run --detached`. `launch` runs the agent in a folder until it exits, and fails with plain words.
pub fn run_detached(home: &Home, launch: impl FnOnce(StartOrder, PathBuf) -> Result<(), String>) -> Result<(), String> {
    // Ctrl-C at a daemon in the foreground must not reach it.
    leave_terminal();
    let order: StartOrder = serde_json::from_reader(io::stdin().take(MAX_ORDER))
        .map_err(|_| "--detached takes an order from the daemon. To start a run, use `wicket run` or a phone.")?;
    let id = order.launch;
    let ended = folder_for(&order).and_then(|folder| launch(order, folder));
    let Err(reason) = ended else { return Ok(()) };
    let reason = without_values(reason, text_variables());
    StartFiles::of(home).leave_failure(id, &reason).map_err(|error| error.to_string())?;
    Err(reason)
}

/// Those of this process's variables that a later runner needs, for these agents in this project. Some hold keys.
pub fn start_environment(
    home: &Home,
    project: &str,
    agents: &[&dyn Adapter],
) -> Result<BTreeMap<String, String>, Error> {
    let mut wanted = SandboxSettings::load(home)?.of(project).env;
    wanted.extend(agents.iter().flat_map(|agent| agent.variables()));
    wanted.extend(FOR_RUNNER.split(' ').chain(moved::variables()).map(String::from));
    let passed_inside = allowed_environment(&env::vars_os().collect());
    let is_of_terminal = |name: &str| name.contains("TERM") || name.contains("COLOR");
    let is_wanted = |name: &String| {
        wanted.contains(name) || (passed_inside.contains_key(OsStr::new(name)) && !is_of_terminal(name))
    };
    Ok(text_variables().filter(|(name, _)| is_wanted(name)).collect())
}

fn folder_for(order: &StartOrder) -> Result<PathBuf, String> {
    let project = &order.project;
    // With a link in its place, the sandbox would open another folder than the owner did.
    if !project.is_dir() || !project.canonicalize().is_ok_and(|real| real == *project) {
        return Err(format!("{} was moved or removed. Run `wicket project open` where it is now.", project.display()));
    }
    match &order.resume_in {
        Some(claimed) => {
            let folder =
                claimed.canonicalize().ok().filter(|folder| Path::new(&project_of(folder)).starts_with(project));
            folder.ok_or_else(|| {
                "The folder in which that run began is gone, or is no longer part of the project.".into()
            })
        }
        None if order.worktree => worktree::add(project, order.launch),
        None => Ok(project.clone()),
    }
}

fn text_variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// Puts each variable's name in place of its value, since the text goes to a phone. Short values are no secrets.
fn without_values(mut text: String, variables: impl Iterator<Item = (String, String)>) -> String {
    let mut variables: Vec<_> = variables.filter(|(_, value)| value.len() >= MIN_SECRET).collect();
    // One value may hold another.
    variables.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    for (name, value) in variables {
        text = text.replace(&value, &format!("${name}"));
    }
    text
}

/// In bytes: a task with every character escaped, and two long paths.
const MAX_ORDER: u64 = 128 * 1024;
const MIN_SECRET: usize = 8;
/// What the runner itself reads, and what commands that cross to the outside log in with.
const FOR_RUNNER: &str = "HOME TMPDIR HTTPS_PROXY https_proxy NO_PROXY no_proxy WICKET_CA_FILE SSL_CERT_FILE SSL_CERT_DIR \
    GIT_CONFIG_GLOBAL GIT_SSH_COMMAND SSH_AUTH_SOCK GH_TOKEN GH_HOST DOCKER_HOST XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS";

#[cfg(test)]
mod tests;
