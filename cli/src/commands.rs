//! The command line. Each command's module holds its arguments and its code.
//!
//! The names of commands and flags are the scripting interface: add to them, and change none.

mod agents;
mod app;
mod ask;
mod audit;
mod backup;
mod demo;
mod devices;
mod doctor;
mod fleet;
mod host;
mod link;
mod manual;
mod notify;
mod pair;
mod passkey;
mod phone;
mod policy;
mod recovery;
mod relay;
mod revoke;
mod runs;
mod service;
mod setup;
mod status;
mod web;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use app::people;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use runs::project;
use wicket_api::Home;

use crate::output::Output;

/// Answer your coding agents' permission prompts from your phone, end-to-end encrypted.
#[derive(Parser)]
#[command(name = "wicket", version)]
pub(crate) struct Cli {
    /// The folder with this computer's keys and state [default: the platform's state folder]
    #[arg(long, global = true, env = "WICKET_HOME", value_name = "DIR", display_order = 100)]
    pub(crate) home: Option<PathBuf>,
    /// Print one JSON object per line, as things happen
    #[arg(long, global = true, display_order = 101)]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

// `wicket --help` shows the first sentence of each description, under the heading that `manual::help` gives it.
#[derive(Subcommand)]
pub(crate) enum Command {
    /// Try wicket with sample prompts. It uses a scratch relay and a scratch home, and keeps nothing
    Demo(demo::DemoArgs),
    /// Get started, step by step. It sets up a route, the daemon, your agents and a phone, and sends a test prompt
    Setup,
    /// Set wicket up on this computer, or change its settings
    #[command(after_help = host::INIT_EXAMPLES)]
    Init(host::InitArgs),
    /// Run the daemon, in the foreground
    Up,
    /// Keep the daemon, or a relay, running in the background
    #[command(subcommand)]
    Service(service::ServiceCommand),
    /// Show the log of the daemon's service, or of a relay's
    #[command(after_help = "Examples:\n  wicket logs --follow\n  sudo wicket logs relay --lines 500")]
    Logs(service::logs::LogsArgs),
    /// Disconnect every agent, remove the service, and delete the home. It asks before it deletes the home
    Uninstall(service::uninstall::UninstallArgs),
    /// Find what is broken, and say how to fix it. It checks each step from agent to phone, and exits with 1 on a fault
    Doctor,
    /// Show the connection, agents, runs and what is still pending
    Status,
    /// Answer prompts and watch runs in this terminal. It also shows fleets, devices, apps and people
    Board,
    /// Show a one-time code, and wait for a phone to pair with it
    #[command(after_help = "Examples:\n  wicket pair --fleet work --fleet default\n  wicket pair --guest Grandma")]
    Pair(pair::PairArgs),
    /// List the paired devices, or change what one may do
    Devices(devices::DevicesArgs),
    /// Shut a device out of every linked computer, at once and for good
    #[command(after_help = "Examples:\n  wicket revoke Pixel --wait\n  wicket revoke Pixel --fleet work")]
    Revoke(revoke::RevokeArgs),
    /// Give a device another 90 days
    Renew {
        /// Its id or name
        device: String,
    },
    /// Rename a device
    Rename {
        /// Its id or name
        device: String,
        /// Its new name
        name: String,
    },
    /// Show and change who is notified of prompts
    Notify {
        #[command(subcommand)]
        command: Option<notify::NotifyCommand>,
    },
    /// Require Face ID or a fingerprint for answers. This helps if a phone is taken while it is unlocked
    Passkey {
        #[command(subcommand)]
        command: Option<passkey::PasskeyCommand>,
    },
    /// Make a recovery link, which signs all your phones out. Keep it in a password manager
    Recovery,
    /// Link another computer to this one. It shows a one-time join link, and waits for that computer to use it
    Link {
        #[command(subcommand)]
        command: Option<link::LinkCommand>,
    },
    /// Save wicket's state to an encrypted file. The file holds this computer's keys, fleets, devices and linked computers
    Backup(backup::BackupArgs),
    /// Restore a backup. Its devices and linked computers stay suspended until you confirm each
    Restore(backup::RestoreArgs),
    /// Admit a device again after a restore
    Confirm {
        /// Its id or name
        device: String,
    },
    /// Group project folders into fleets, the unit of access
    #[command(subcommand)]
    Fleet(fleet::FleetCommand),
    /// Deploy mini apps, and share them with guests
    #[command(subcommand)]
    App(app::AppCommand),
    /// List the guests and what they have, or remove one
    People {
        #[command(subcommand)]
        command: Option<people::PeopleCommand>,
    },
    /// Run an agent in a sandbox. There, only what leaves the project needs your approval
    #[command(after_help = runs::launch::EXAMPLES)]
    Run(runs::launch::RunArgs),
    /// Show or change what this project's sandbox can reach
    Sandbox(runs::sandbox::SandboxArgs),
    /// From inside a sandbox, run one command outside it. The command waits until it is allowed
    Outside(runs::launch::OutsideArgs),
    /// Send an agent's prompts to your phone. This adds wicket's hooks to the agent's settings
    Connect(agents::ConnectArgs),
    /// Take wicket's hooks out of an agent's settings
    Disconnect(agents::Agent),
    /// Handle an agent's event. This is what the agent's hooks run
    Hook(agents::HookArgs),
    /// Run an editor's ACP agent, with its prompts on the phone too. Give this command to your editor
    Acp(agents::AcpArgs),
    /// List the agents' runs, or show one's conversation
    Runs {
        #[command(subcommand)]
        command: Option<runs::RunsCommand>,
    },
    /// Show a sandboxed run's terminal here. The run may be one that a phone has started
    Attach(runs::attach::AttachArgs),
    /// List or choose the projects in which a phone can start runs
    Project {
        #[command(subcommand)]
        command: Option<project::ProjectCommand>,
    },
    /// Say that you are away from the desk
    Away,
    /// Say that you are back at the desk
    Back,
    /// List, explain and change the rules that allow and deny calls
    #[command(after_help = policy::EXAMPLES)]
    Policy {
        #[command(subcommand)]
        command: Option<policy::PolicyCommand>,
    },
    /// Show every decision, pairing and revocation
    Audit(audit::AuditArgs),
    /// Ask the phone from a script. Exits with 0 for allow, 1 for deny, 3 for no answer
    #[command(after_help = ask::EXAMPLES)]
    Ask(ask::AskCommand),
    /// Be a phone, from this terminal
    #[command(subcommand)]
    Phone(phone::PhoneCommand),
    /// Run a relay, and say which computers it admits
    #[command(subcommand)]
    Relay(relay::RelayCommand),
    /// Publish the web app on a static host, or export its files
    #[command(subcommand)]
    Web(web::WebCommand),
    /// Print a script that completes wicket's commands in a shell
    #[command(after_help = manual::COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command to a folder
    #[command(after_help = "Example:\n  wicket man ~/.local/share/man/man1")]
    Man { dir: PathBuf },
}

/// Reads this process's arguments.
pub(crate) fn parse() -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&manual::help::grouped(Cli::command()).try_get_matches()?)
}

pub(crate) fn run(command: Option<Command>, home: Option<&Path>, out: Output) -> Result<ExitCode> {
    let home = Home::locate(home);
    let Some(command) = command else { return status::overview::run(&home?, out).map(|()| ExitCode::SUCCESS) };
    match command {
        // These have exit codes of their own.
        Command::Ask(args) => return Ok(ask::run(home, args, out)),
        Command::Hook(args) => return Ok(agents::hook(home, args)),
        Command::Acp(args) => return agents::acp(home?, args),
        Command::Attach(args) => return runs::attach::run(&home?, &args, out),
        Command::Run(args) => return runs::launch::run(home?, args),
        Command::Outside(args) => return runs::launch::outside(home, args),
        Command::Doctor => return doctor::run(&home?, out),
        Command::Setup => setup::run(&home?, out),
        Command::Service(command) => service::run(home, command, out),
        Command::Logs(args) => service::logs::run(&args, out),
        Command::Uninstall(args) => service::uninstall::run(&home?, &args, out),
        Command::Demo(args) => demo::run(args, out),
        Command::Init(args) => host::init(&home?, args, out),
        Command::Up => host::up(&home?, out),
        Command::Status => status::run(&home?, out),
        Command::Board => crate::board::run(home?, out),
        Command::Pair(args) => pair::run(&home?, args, out),
        Command::Devices(args) => devices::run(&home?, args, out),
        Command::Revoke(args) => revoke::run(&home?, args, out),
        Command::Renew { device } => devices::renew(&home?, &device, out),
        Command::Rename { device, name } => devices::rename(&home?, &device, &name, out),
        Command::Notify { command } => notify::run(&home?, command, out),
        Command::Passkey { command } => passkey::run(&home?, command, out),
        Command::Recovery => recovery::run(&home?, out),
        Command::Link { command } => link::run(&home?, command, out),
        Command::Backup(args) => backup::save(&home?, args, out),
        Command::Restore(args) => backup::restore(&home?, args, out),
        Command::Confirm { device } => devices::confirm(&home?, &device, out),
        Command::Fleet(command) => fleet::run(&home?, command, out),
        Command::App(command) => app::run(&home?, command, out),
        Command::People { command } => people::run(&home?, command, out),
        Command::Sandbox(args) => runs::sandbox::run(&home?, args, out),
        Command::Connect(args) => agents::connect(&home?, args, out),
        Command::Disconnect(agent) => agents::disconnect(agent, out),
        Command::Runs { command } => runs::run(&home?, command, out),
        Command::Project { command } => project::run(&home?, command, out),
        Command::Away => agents::set_away(&home?, true, out),
        Command::Back => agents::set_away(&home?, false, out),
        Command::Policy { command } => policy::run(&home?, command, out),
        Command::Audit(args) => audit::run(&home?, args, out),
        Command::Phone(command) => phone::run(&home?, command, out),
        Command::Relay(command) => relay::run(command, out),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { dir } => manual::pages(&dir, out),
        Command::Web(command) => web::run(home, command, out),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// The exit code for a command line that asked for help, or did not parse.
pub(crate) fn exit_code(error: &clap::Error) -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    let command = loop {
        match words.next() {
            Some(word) if word == "--home" => drop(words.next()),
            Some(word) if word.as_encoded_bytes().starts_with(b"-") => {}
            command => break command.unwrap_or_default(),
        }
    };
    // To an agent, 2 means "block this call", which only guard mode may do on a mistake. To a script,
    // 0 means "allowed", so `ask` must not get that for showing help, as it does for a question that is `-h`.
    let is_mistake = match command.to_str() {
        Some("hook") => error.use_stderr() && words.any(|word| word == "--guard"),
        Some("ask") => true,
        _ => error.use_stderr(),
    };
    ExitCode::from(if is_mistake { 2 } else { 0 })
}
