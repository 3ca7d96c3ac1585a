//! `project`: the projects in which a phone can start runs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};
use wicket_agents::{Adapter, Traits, confinable};
use wicket_api::Home;
use wicket_api::start::{OpenedProject, ProjectInfo, StartFiles};
use wicket_daemon::admin;
use wicket_pairing::start::AgentChoice;
use wicket_pairing::text::visible_line;
use wicket_runner::project_name;
use wicket_runner::start::start_environment;
use wicket_sandbox::find_program;

use crate::format;
use crate::output::Output;

#[derive(Subcommand)]
pub(crate) enum ProjectCommand {
    /// Let phones with the right `start` start runs in a project. It keeps this shell's PATH and API keys for them
    Open {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        /// Only for this agent; can be repeated [default: each one on the PATH]
        #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
        #[arg(value_parser = PossibleValuesParser::new(confinable().map(|adapter| adapter.traits().id)))]
        agents: Vec<String>,
    },
    /// Let no phone start runs in a project, and forget its PATH and keys
    Close {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
}

pub(crate) fn run(home: &Home, command: Option<ProjectCommand>, out: Output) -> Result<()> {
    match command {
        None => list(home, out),
        Some(ProjectCommand::Open { folder, agents }) => open(home, &folder, &agents, out),
        Some(ProjectCommand::Close { folder }) => close(home, &folder, out),
    }
}

fn list(home: &Home, out: Output) -> Result<()> {
    let projects = admin::projects(home)?;
    if projects.is_empty() {
        out.say("No project is open for starting runs from a phone. To open one, run `wicket project open` in it.");
    }
    for info in &projects {
        out.data(describe(info));
        out.say(visible_line(&format!("{}, for {}", info.opened.folder, agent_names(info))));
        for line in access(info).into_iter().chain(running(info)) {
            out.say(format!("  {}", visible_line(&line)));
        }
    }
    Ok(())
}

fn open(home: &Home, folder: &Path, agents: &[String], out: Output) -> Result<()> {
    ensure!(folder.is_dir(), "{} is not a folder. Name a project's folder.", folder.display());
    let folder = project_name(home, folder)?;
    let is_repository = Path::new(&folder).join(".git").exists();
    let adapters = choose_agents(agents)?;
    let environment = start_environment(home, &folder, &adapters)?;
    let choice = |Traits { id, name, .. }| AgentChoice { id: id.into(), name: name.into() };
    let agents = adapters.iter().map(|adapter| choice(adapter.traits())).collect();
    let project = OpenedProject { folder, agents, is_repository };
    let info = admin::open_project(home, project, &environment)?;

    let names: Vec<_> = environment.into_keys().collect();
    let mut json = describe(&info);
    json["variables"] = json!(names);
    out.data(json);
    let file = StartFiles::of(home).environment_file(Path::new(&info.opened.folder));
    out.say(visible_line(&format!("Opened {} for {}.", info.opened.folder, agent_names(&info))));
    out.say(format!("Runs that a phone starts there get these variables, as they are now: {}.", names.join(", ")));
    out.say(format!("Their values are in {}, which only you can read. After a change, open it again.", file.display()));
    for line in access(&info) {
        out.say(visible_line(&line));
    }
    Ok(())
}

fn close(home: &Home, folder: &Path, out: Output) -> Result<()> {
    // A folder that is gone may lie in another repository, which is not the one that is meant.
    let gone = || anyhow::Ok(std::path::absolute(folder)?.to_string_lossy().trim_end_matches('/').to_owned());
    let folder = if folder.exists() { project_name(home, folder)? } else { gone()? };
    let info = admin::close_project(home, &folder)?;
    out.tell(describe(&info), visible_line(&format!("Closed {folder}, and removed its variables.")));
    for line in running(&info) {
        out.say(line);
    }
    Ok(())
}

fn choose_agents(named: &[String]) -> Result<Vec<&'static dyn Adapter>> {
    let is_installed = |id: &str| find_program(id, |_| false).is_some();
    if let Some(missing) = named.iter().find(|id| !is_installed(id)) {
        bail!("`{missing}` is not on the PATH. Install it, or run this in a shell that finds it.");
    }
    let is_chosen = |id: &str| if named.is_empty() { is_installed(id) } else { named.iter().any(|it| it == id) };
    let chosen: Vec<_> = confinable().filter(|adapter| is_chosen(adapter.traits().id)).collect();
    ensure!(!chosen.is_empty(), "No coding agent is on the PATH. Install one, or run this in a shell that finds it.");
    Ok(chosen)
}

fn describe(info: &ProjectInfo) -> Value {
    let ProjectInfo { opened, fleet, devices, running, .. } = info;
    let agents: Vec<_> = opened.agents.iter().map(|agent| &agent.id).collect();
    json!({ "id": opened.id(), "folder": opened.folder, "fleet": fleet, "agents": agents, "devices": devices, "running": running })
}

fn agent_names(info: &ProjectInfo) -> String {
    format::list(&info.opened.agents.iter().map(|agent| agent.name.clone()).collect::<Vec<_>>())
}

/// Who can start runs in it, and how to let another device.
fn access(ProjectInfo { fleet, devices, devices_without_right, .. }: &ProjectInfo) -> Vec<String> {
    let mut lines = vec![match devices.as_slice() {
        [] => "No device can start runs there yet.".to_owned(),
        devices => format!("Can start runs there: {}.", format::list(devices)),
    }];
    if let Some(name) = devices_without_right.first() {
        let word = shlex::try_quote(name).unwrap_or_default();
        lines.push(format!("To let {name}: wicket devices rights {word} all,start --fleet {fleet}"));
    } else if devices.is_empty() {
        lines.push(format!("Pair one with `wicket pair --fleet {fleet}`, and give it the right `start`: wicket devices rights DEVICE all,start"));
    }
    lines
}

fn running(info: &ProjectInfo) -> impl Iterator<Item = String> {
    info.running.iter().map(|run| format!("A run that a phone started is still open. To end it: wicket runs end {run}"))
}
