//! `connect`, `disconnect`, `hook`, `acp`, `away` and `back`.

pub(super) mod import;

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;
use wicket_agents::{
    self as agents, ADAPTERS, Adapter, Change, Connection, HOLD_DEADLINE, HOOK_TIMEOUT, Options, Printed,
};
use wicket_api::{Error, Home};
use wicket_daemon::admin;

use crate::format;
use crate::output::{self, Output};
use crate::process::program;

#[derive(Args)]
pub(crate) struct Agent {
    #[arg(value_name = "AGENT", value_parser = adapter())]
    adapter: &'static dyn Adapter,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Guard {
    /// For runs that skip their prompts: ask the phone about what an `ask` rule or a risk flag catches, and deny
    /// when that fails
    #[arg(long)]
    guard: bool,
    #[arg(long, value_name = "TIME", help = deadline_help(), requires = "guard", value_parser = deadline)]
    deadline: Option<Duration>,
}

#[derive(Args)]
pub(crate) struct ConnectArgs {
    #[command(flatten)]
    agent: Agent,
    #[command(flatten)]
    guard: Guard,
    /// Also copy the agent's own rules into wicket's policy [default: ask, at a terminal]
    #[arg(long)]
    import_rules: bool,
}

#[derive(Args)]
pub(crate) struct HookArgs {
    #[command(flatten)]
    agent: Agent,
    #[command(flatten)]
    guard: Guard,
    /// The event, for agents whose input does not name it
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// The agent's timeout is long, so a call that must not run unasked can wait for the phone
    #[arg(long)]
    hold: bool,
    /// Work for another hook process, which keeps the time
    #[arg(long, hide = true)]
    worker: bool,
    /// Follow a run for as long as its agent lives
    #[arg(long, hide = true)]
    follow: bool,
}

#[derive(Args)]
pub(crate) struct AcpArgs {
    #[command(flatten)]
    guard: Guard,
    /// The agent and its arguments, such as: opencode acp
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub(super) fn connect(home: &Home, ConnectArgs { agent, guard, import_rules }: ConnectArgs, out: Output) -> Result<()> {
    add_hooks(home, agent.adapter, guard.get(), out)?;
    if import_rules {
        return import::run(home, agent.adapter, out);
    }
    import::offer(home, agent.adapter, out);
    Ok(())
}

pub(super) fn add_hooks(home: &Home, adapter: &dyn Adapter, guard: Option<Duration>, out: Output) -> Result<()> {
    let connection = Connection { program: &program()?, home: Some(home), guard };
    let Change { path, changed, hooks_disabled } = adapter.install(&connection)?;
    wicket_daemon::policy::remember_moved(home)?;
    let (done, advice) =
        (if changed { "Added wicket's hooks to" } else { "wicket's hooks are already in" }, adapter.traits().advice);
    out.data(json!({
        "settings": path.to_string_lossy(),
        "changed": changed,
        "guard": guard.is_some(),
        "can_grant": adapter.can_grant(),
        "advice": advice,
    }));
    out.say(format!("{done} {}.", path.display()));
    if hooks_disabled {
        output::print_error("That file sets \"disableAllHooks\". No prompt reaches your phone until you remove that.");
    } else {
        out.say(advice);
    }
    if guard.is_some() {
        out.say("Guard mode is on. Where prompts are skipped, every call is denied while `wicket up`\nis not running.");
    }
    if guard.is_none() && !adapter.can_grant() {
        let id = adapter.traits().id;
        out.say(format!(
            "wicket's denials now apply, but few calls will reach your phone. To approve the risky ones there:\n  \
             wicket connect {id} --guard   asks your phone before each risky call"
        ));
        if adapter.can_confine() {
            out.say(format!(
                "  wicket run {id}               works in the sandbox, and asks your phone before it leaves it"
            ));
        }
    }
    // A confined fleet's folder holds nothing but its socket and its rules.
    if let (Err(error), false) = (home.require_initialised(), home.ask_socket().exists()) {
        output::print_error(error);
    }
    Ok(())
}

pub(super) fn disconnect(agent: Agent, out: Output) -> Result<()> {
    let Change { path, changed, .. } =
        agent.adapter.install(&Connection { program: &program()?, home: None, guard: None })?;
    let done = if changed { "Removed wicket's hooks from" } else { "There are no hooks of wicket's in" };
    out.tell(json!({ "settings": path.to_string_lossy(), "changed": changed }), format!("{done} {}.", path.display()));
    Ok(())
}

/// A failure prints no decision and exits with 0, which leaves the agent its own dialog. In guard mode it exits
/// with 2, which blocks the call.
pub(super) fn hook(home: Result<Home, Error>, args: HookArgs) -> ExitCode {
    let HookArgs { agent, guard, event, hold, worker: is_worker, follow } = args;
    if follow {
        return home
            .ok()
            .and_then(|home| agent.adapter.follow(home).ok())
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let options = Options { guard: guard.get(), event, hold };
    if is_worker {
        return agents::hook_worker(agent.adapter, home, options).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let worker = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).arg("--worker");
        Ok(command)
    };
    match agents::hook(agent.adapter, home, options, worker) {
        Ok(Printed { alarm: Some(text), .. }) => {
            let _ = writeln!(std::io::stderr(), "{text}");
            return BLOCK.into();
        }
        Ok(Printed { json: Some(json), .. }) => output::raw(&format!("{json}\n")),
        Ok(_) => {}
        Err(message) => {
            output::print_error(message);
            if guard.get().is_some() {
                return BLOCK.into();
            }
        }
    }
    // What was lost may have been a denial.
    if output::is_lost() && guard.get().is_some() { BLOCK.into() } else { ExitCode::SUCCESS }
}

/// Ends as the agent did.
pub(super) fn acp(home: Home, AcpArgs { guard, program }: AcpArgs) -> Result<ExitCode> {
    Ok(wicket_platform::process::exit_code(agents::acp::run(home, &program, guard.get())?).into())
}

pub(super) fn set_away(home: &Home, away: bool, out: Output) -> Result<()> {
    admin::set_away(home, away)?;
    out.tell(json!({ "away": away }), describe_presence(away));
    Ok(())
}

pub(super) fn describe_presence(away: bool) -> &'static str {
    if away {
        "Away: every prompt and each finished turn goes to the phone."
    } else {
        "At the desk: agents show their own dialogs, and finished turns stay silent."
    }
}

impl Guard {
    /// The deadline, if guard mode is on.
    fn get(self) -> Option<Duration> {
        self.guard.then_some(self.deadline.unwrap_or(HOLD_DEADLINE))
    }
}

fn adapter() -> impl TypedValueParser<Value = &'static dyn Adapter> {
    let names = ADAPTERS.map(|adapter| PossibleValue::new(adapter.traits().id).help(adapter.traits().name));
    PossibleValuesParser::new(names).try_map(|id| ADAPTERS.into_iter().find(|it| it.traits().id == id).ok_or("unknown"))
}

fn deadline_help() -> String {
    format!("How long guard mode waits for an answer before it denies [default: {}h]", HOLD_DEADLINE.as_secs() / 3600)
}

/// An agent runs the call when its own timeout comes first.
fn deadline(text: &str) -> Result<Duration, &'static str> {
    Some(format::parse_duration(text)?).filter(|time| *time <= HOOK_TIMEOUT / 2).ok_or("guard mode waits at most 12h")
}

const BLOCK: u8 = 2;
