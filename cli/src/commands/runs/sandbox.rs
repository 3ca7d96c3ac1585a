//! `sandbox`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use wicket_api::Home;
use wicket_api::sandbox::{ProjectSettings, SandboxSettings};

use crate::format;
use crate::output::Output;

#[derive(Args)]
pub(crate) struct SandboxArgs {
    /// The project [default: the one that holds the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<SandboxCommand>,
}

#[derive(Subcommand)]
enum SandboxCommand {
    /// Let it reach the usual package registries unasked
    Registries { state: State },
    /// Let it reach a host unasked. This is the only way to loopback and private addresses
    #[command(
        after_help = "Examples:\n  wicket sandbox allow-host '*.example.com'\n  wicket sandbox allow-host localhost:5432"
    )]
    AllowHost { host: String },
    /// Let it read a file or a folder outside the project
    AllowRead { path: PathBuf },
    /// Let it write a file or a folder outside the project
    AllowWrite { path: PathBuf },
    /// Give it one of your environment variables
    AllowEnv { name: String },
    /// Take back a host, a path or a variable
    Remove { value: String },
    /// Delete its private home: the agents' conversations, package caches, and all else that was saved there
    Reset {
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum State {
    On,
    Off,
}

pub(crate) fn run(home: &Home, SandboxArgs { project, command }: SandboxArgs, out: Output) -> Result<()> {
    ensure!(!home.is_in_sandbox(), "Only the user can see or change these settings. Run this outside the sandbox.");
    let folder = project.map_or_else(crate::process::current_folder, Ok)?;
    ensure!(folder.is_dir(), "{} is not a folder. Check the path.", folder.display());
    let project = wicket_runner::project_name(home, &folder)?;
    let all = SandboxSettings::load(home)?;
    let settings = &mut all.of(&project);
    match command {
        None => {
            show(home, &project, settings, out);
            return Ok(());
        }
        Some(SandboxCommand::Reset { yes }) => return reset(home, &project, yes, out),
        Some(SandboxCommand::Registries { state }) => settings.registries = state == State::On,
        Some(SandboxCommand::AllowHost { host }) => add(&mut settings.hosts, wicket_runner::tidy_host(&host)?),
        Some(SandboxCommand::AllowRead { path }) => add(&mut settings.read, shared_path(home, &path)?),
        Some(SandboxCommand::AllowWrite { path }) => add(&mut settings.write, shared_path(home, &path)?),
        Some(SandboxCommand::AllowEnv { name }) => {
            let name = name.trim().trim_start_matches('$');
            let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            ensure!(is_name, "Give only the variable's name, such as DATABASE_URL. Its value is read at each launch.");
            add(&mut settings.env, name.into());
        }
        Some(SandboxCommand::Remove { value }) => remove(settings, &value)?,
    }
    home.create()?;
    all.save(home, &project, settings)?;
    show(home, &project, settings, out);
    out.say("This applies from the next `wicket run`.");
    Ok(())
}

fn add<T: PartialEq>(list: &mut Vec<T>, value: T) {
    if !list.contains(&value) {
        list.push(value);
    }
}

fn shared_path(home: &Home, path: &Path) -> Result<PathBuf> {
    let path = path.canonicalize().with_context(|| format!("Cannot find {}", path.display()))?;
    wicket_runner::check_shared_path(home, &path)?;
    Ok(path)
}

fn remove(settings: &mut ProjectSettings, value: &str) -> Result<()> {
    let before = settings.clone();
    let host = wicket_runner::tidy_host(value).unwrap_or_default();
    let path = Path::new(value).canonicalize().unwrap_or_else(|_| value.into());
    settings.hosts.retain(|it| it != value && *it != host);
    settings.read.retain(|it| *it != path);
    settings.write.retain(|it| *it != path);
    settings.env.retain(|it| it != value);
    ensure!(
        *settings != before,
        "This sandbox's settings do not have {value}. `wicket sandbox` lists them. A host that you allowed from a \
         prompt is a rule, which `wicket policy` lists."
    );
    Ok(())
}

fn reset(home: &Home, project: &str, yes: bool, out: Output) -> Result<()> {
    let question =
        format!("Delete the home in the sandbox of {project}, with the agents' conversations and all else in it?");
    ensure!(
        yes || crate::input::asks_person(&question)? == Some(true),
        "Nothing was deleted. In a script, give --yes."
    );
    wicket_runner::remove_private_home(home, project)?;
    out.tell(json!({ "project": project, "reset": true }), "The next `wicket run` begins with an empty home.");
    Ok(())
}

fn show(home: &Home, project: &str, settings: &ProjectSettings, out: Output) {
    let ProjectSettings { registries, hosts, read, write, env } = settings;
    let private_home = home.sandbox_folder(project).join("home");
    out.data(json!({
        "project": project, "registries": registries, "hosts": hosts, "read": read, "write": write, "env": env,
        "home": private_home,
    }));
    let list = |values: &[String]| if values.is_empty() { "none".into() } else { format::list(values) };
    let paths = |paths: &[PathBuf]| list(&paths.iter().map(|it| it.display().to_string()).collect::<Vec<_>>());
    out.say(format!("The sandbox of {project}"));
    for (label, value) in [
        ("package registries", if *registries { "allowed" } else { "asked about" }.into()),
        ("further hosts", list(hosts)),
        ("further to read", paths(read)),
        ("further to write", paths(write)),
        ("further variables", list(env)),
        ("its home", private_home.display().to_string()),
    ] {
        out.say(format!("  {label:20}{value}"));
    }
}
