//! `phone projects`, `phone start` and `phone end`.

use std::io;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;
use wicket_daemon::now;
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::right::Right;
use wicket_pairing::start::{ListedProject, StartTarget};
use wicket_pairing::text::visible_line;
use wicket_phone::{Connection, Inbox, Phone};

use super::require_all;
use crate::commands::runs::ENDING;
use crate::format;
use crate::output::Output;

#[derive(Args)]
pub(crate) struct StartArgs {
    /// What the agent should do; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    task: String,
    /// Its name, path or id, from `wicket phone projects` [default: the only one]
    #[arg(long, allow_hyphen_values = true)]
    project: Option<String>,
    /// One that the project is open for [default: the first]
    #[arg(long)]
    agent: Option<String>,
    /// In place of the agent's usual one
    #[arg(long)]
    model: Option<String>,
    /// Work in a new git worktree, on a new branch
    #[arg(long)]
    worktree: bool,
    /// Go on with this run, whose agent has exited
    #[arg(long, value_name = "RUN", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["project", "agent", "model", "worktree"])]
    resume: Option<String>,
}

pub(super) async fn projects(phone: &Phone, out: Output) -> Result<()> {
    let (Inbox { reached, missed }, mut count) = (phone.inbox().await?, 0);
    for mut connection in reached {
        for project in connection.projects().await?.projects {
            show(&connection, &project, out);
            count += 1;
        }
    }
    require_all(&missed)?;
    if count == 0 {
        out.say(NO_PROJECT);
    }
    Ok(())
}

pub(super) async fn start(phone: &Phone, args: StartArgs, out: Output) -> Result<()> {
    let task = match args.task.as_str() {
        "-" => io::read_to_string(io::stdin()).context("Cannot read standard input as UTF-8.")?,
        task => task.into(),
    };
    ensure!(task.len() <= MAX_FEEDBACK, "Nothing was started, because a task is limited to {MAX_FEEDBACK} bytes.");

    let Inbox { mut reached, missed } = phone.inbox().await?;
    let (mut found, mut is_any_open) = (Vec::new(), false);
    for (index, connection) in reached.iter_mut().enumerate() {
        for project in connection.projects().await?.projects {
            is_any_open = true;
            found.extend(targets(&args, &project).into_iter().map(|target| (index, target)));
        }
    }
    // The host that did not answer may have the project that was meant.
    if found.is_empty() || (args.project.is_none() && args.resume.is_none()) {
        require_all(&missed)?;
    }
    ensure!(is_any_open, NO_PROJECT);
    let (index, target) = match (found.pop(), found.is_empty(), args.resume.is_some()) {
        (Some(only), true, _) => only,
        (None, _, true) => bail!("No run with that id can be resumed. `wicket phone projects` lists those that can."),
        (None, _, false) => bail!("No opened project has that name. See `wicket phone projects`."),
        (Some(_), false, true) => bail!("Several runs have an id that starts so. Give more of it."),
        (Some(_), false, false) => bail!("Several projects fit. Give --project an id from `wicket phone projects`."),
    };

    let connection = reached.swap_remove(index);
    let host = connection.host().card.name.clone();
    let run = phone.start(connection, target, &task).await?;
    out.tell(json!({ "run": run, "host": host }), format!("Started. To follow it: wicket phone log --follow {run}"));
    Ok(())
}

pub(super) async fn end(phone: &Phone, id: &str, out: Output) -> Result<()> {
    let run = phone.end(id).await?;
    out.tell(json!({ "run": run, "ending": true }), ENDING);
    Ok(())
}

/// What the arguments could mean in this project.
fn targets(args: &StartArgs, project: &ListedProject) -> Vec<StartTarget> {
    if let Some(id) = &args.resume {
        let runs = project.resumable.iter().filter(|run| !id.is_empty() && run.id.to_string().starts_with(id));
        return runs.map(|run| StartTarget::Resume { run: run.id }).collect();
    }
    let names = [&project.name, &project.folder, &project.id.to_string()];
    if args.project.as_ref().is_some_and(|wanted| !names.contains(&wanted)) {
        return Vec::new();
    }
    let agent = args.agent.as_ref().or(project.agents.first().map(|agent| &agent.id)).cloned().unwrap_or_default();
    vec![StartTarget::New { project: project.id, agent, model: args.model.clone(), worktree: args.worktree }]
}

fn show(connection: &Connection, project: &ListedProject, out: Output) {
    let ListedProject { id, name, folder, fleet, agents, is_repository, resumable } = project;
    let host = &connection.host().card.name;
    let may_start = connection.rights_in(fleet).is_some_and(|held| held.contains(&Right::Start));
    let agents: Vec<_> = agents.iter().map(|agent| agent.id.clone()).collect();
    let runs = resumable.iter().map(|run| {
        json!({ "id": run.id, "agent": run.agent, "request": run.request, "updated_at": run.updated_at.seconds() })
    });
    out.data(json!({
        "id": id, "name": name, "folder": folder, "fleet": fleet, "host": host, "agents": agents,
        "is_repository": is_repository, "may_start": may_start, "resumable": runs.collect::<Vec<_>>(),
    }));

    out.say(visible_line(&format!("{id}  {name}, for {}", format::list(&agents))));
    out.say(format!("  {}", visible_line(&format!("in {folder} ({fleet} on {host})"))));
    if !may_start {
        out.say("  This device lacks the right `start` there. See `wicket project` on the computer.");
    }
    for run in resumable {
        let age = format::ago(now().wall.since(run.updated_at));
        out.say(format!(
            "  {}",
            visible_line(&format!("can resume {}  {}, {age}: {}", run.id, run.agent, run.request))
        ));
    }
}

const NO_PROJECT: &str = "No project is open for starting runs. On the computer, run `wicket project open` in one. \
    If that command is unknown, update wicket there.";
