//! `run` and `outside`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use wicket_agents::{ADAPTERS, confinable};
use wicket_api::Home;
use wicket_api::start::StartOrder;
use wicket_runner::crossing::{self, Asked};
use wicket_runner::{Options, Program};

use crate::output;

#[derive(Args)]
pub(crate) struct RunArgs {
    /// Read the daemon's order for a run that a device has started
    #[arg(long, hide = true)]
    detached: bool,
    /// claude, codex, opencode, copilot, grok, gemini, qwen or pi, and then that agent's own arguments. For any other program, put -- first
    #[arg(value_name = "AGENT", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct OutsideArgs {
    /// The caller is a shim, so what need not cross runs inside
    #[arg(long, hide = true)]
    shim: bool,
    /// Become the command, in a session of its own
    #[arg(long, hide = true)]
    exec: bool,
    /// Be git's pre-push hook, and pass the call to the runner at this socket
    #[arg(long, hide = true)]
    pre_push: Option<PathBuf>,
    /// The program and its arguments. No shell reads them
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

pub(crate) const EXAMPLES: &str = "Examples:\n  wicket run claude\n  wicket run codex resume\n  wicket run -- npm test";

/// Ends as the program did.
pub(crate) fn run(home: Home, RunArgs { detached, words }: RunArgs) -> Result<ExitCode> {
    if detached {
        let launched = wicket_runner::start::run_detached(&home, |order, cwd| launch_order(&home, order, cwd));
        return launched.map(|()| ExitCode::SUCCESS).map_err(anyhow::Error::msg);
    }
    let names = confinable().map(|adapter| adapter.traits().id).collect::<Vec<_>>().join(", ");
    let Some((first, arguments)) = words.split_first() else {
        bail!("Name an agent ({names}), or put -- before another program.");
    };
    // clap does not say whether `--` came first.
    let is_after_dashes = std::env::args_os().rev().nth(words.len()).is_some_and(|word| word == "--");
    let program = match ADAPTERS.into_iter().find(|adapter| first == adapter.traits().id) {
        _ if is_after_dashes => Program::Other(words),
        Some(adapter) => Program::Agent { adapter, arguments: arguments.into() },
        None => bail!("{} is none of {names}. For another program, run: wicket run -- PROGRAM", first.display()),
    };
    let options = Options::at_desk(home, crate::process::current_folder()?, program);
    Ok(wicket_runner::run(&options, &|news| output::print_error(news))?.into())
}

fn launch_order(home: &Home, order: StartOrder, cwd: PathBuf) -> Result<(), String> {
    let StartOrder { launch, agent, model, task, resume, .. } = order;
    let adapter =
        ADAPTERS.into_iter().find(|adapter| adapter.traits().id == agent).ok_or("That agent is not known.")?;
    let program = Program::Agent { adapter, arguments: Vec::new() };
    let options =
        Options { home: home.clone(), launch, cwd, program, task: Some(task), model, resume, is_detached: true };
    wicket_runner::run(&options, &|news| output::print_error(news)).map(drop).map_err(|error| error.to_string())
}

pub(crate) fn outside(home: Result<Home, wicket_api::Error>, args: OutsideArgs) -> Result<ExitCode> {
    let OutsideArgs { shim, exec, pre_push, words } = args;
    if exec {
        let error = crossing::exec_in_new_session(&words[0], &words[1..]);
        bail!("Cannot run {}: {error}.", words[0].display());
    }
    if let Some(socket) = pre_push {
        let arguments = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        return Ok(if crossing::relay_pre_push(&socket, arguments)? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    Ok(crossing::cross(&home?, &words, if shim { Asked::ByShim } else { Asked::Outright })?.into())
}
