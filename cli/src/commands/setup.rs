//! `setup`: the other commands, in the order that a newcomer needs them. It skips what is done, so it can be run again.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use wicket_agents::{ADAPTERS, HookStatus, hook_status};
use wicket_api::Home;
use wicket_daemon::admin::{self, CodeFor};
use wicket_daemon::{Init, IrohChange};
use wicket_pairing::typed;

use super::ask::{self, AskArgs, Subject};
use super::service::{self, stored_paths};
use super::{agents, host, pair, recovery};
use crate::format;
use crate::input::{agrees, answer};
use crate::output::{self, Output};
use crate::process::{program, project_unless_named};

/// A daemon that runs only for as long as this command.
struct TemporaryDaemon(Child);

pub(super) fn run(home: &Home, out: Output) -> Result<()> {
    ensure!(!out.json, "`wicket setup` is for people. A script runs `init`, `service install`, `connect` and `pair`.");
    out.say("1 of 6: a way for your phone to reach this computer\n");
    choose_route(home, out)?;
    out.say("\n2 of 6: the daemon\n");
    let temporary = start_daemon(home, out)?;
    out.say("\n3 of 6: your agents\n");
    connect_agents(home, out)?;

    out.say("\n4 of 6: your phone\n");
    match admin::status(home)?.devices {
        0 if agrees("Pair a phone now?")? => {
            pair::pair(home, CodeFor::Device { project: project_unless_named(&[])?, fleets: Vec::new() }, None, out)?;
        }
        0 => out.say("Later: `wicket pair`."),
        devices => out.say(format!("Paired: {}. For another: `wicket pair`.", format::count(devices, "device"))),
    }

    out.say("\n5 of 6: in case the phone is stolen\n");
    let status = admin::status(home)?;
    if status.recovery.is_some() {
        out.say("You have a recovery link.");
    } else if agrees("Make a link that signs your phones out from any browser?")? {
        recovery::run(home, out)?;
    }

    out.say("\n6 of 6: a test\n");
    if status.devices == 0 {
        out.say("It needs a phone.");
    } else if agrees("Send a test prompt?")? {
        test(home, out)?;
    }
    out.say(
        "\nTo start an agent in the sandbox, go to a project and run `wicket run AGENT`, such as `wicket run claude`.",
    );
    out.say(match temporary {
        Some(_) => "\nThat is all, but the daemon stops now. Start it with `wicket up`.",
        None => "\nThat is all. If something stops working, run `wicket doctor`.",
    });
    Ok(())
}

fn choose_route(home: &Home, out: Output) -> Result<()> {
    if home.require_initialised().is_ok() {
        let routes: Vec<_> = admin::status(home)?.config.routes().iter().map(ToString::to_string).collect();
        out.say(format!("It uses {}. To change that: `wicket init`.", routes.join(" and ")));
        return Ok(());
    }
    out.say(
        "  relay  A server of yours. It keeps revocations for computers that are off.\n         \
         There, run: wicket relay serve --data relay-data --domain NAME\n  \
         iroh   No server, but the web app's files need a static host.\n",
    );
    loop {
        let init = match answer("Which one, relay or iroh?")?.to_lowercase().as_str() {
            "relay" | "r" => relay(&answer("Paste the `wicket init` line that it printed, or its address:")?),
            "iroh" | "i" => {
                let relay = answer("An iroh relay's address, or Enter for iroh's public ones:")?;
                iroh(&relay, &answer("Where you serve the files of `wicket web export`, or Enter for later:")?)
            }
            _ => continue,
        };
        match init.and_then(|init| host::initialise(home, init, out)) {
            Ok(()) => return Ok(()),
            Err(error) => output::print_error(error),
        }
    }
}

fn relay(line: &str) -> Result<Init> {
    let words = line.split_whitespace().map(typed::tidy).collect::<Vec<_>>();
    let after = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
    let address = after("--relay").or(words.first().filter(|_| words.len() == 1));
    let address = address.context("That has no address. It looks like: wicket init --relay URL --invite TOKEN")?;
    let invite = after("--invite").map(|invite| typed::symbols(invite).parse()).transpose()?;
    Ok(Init { relay: Some(Some(address.parse()?)), invite, ..Init::default() })
}

fn iroh(relay: &str, web_url: &str) -> Result<Init> {
    let relays = Vec::from_iter((!relay.is_empty()).then(|| relay.parse()).transpose()?);
    let web_url = (!web_url.is_empty()).then(|| web_url.parse()).transpose().map_err(|error| anyhow!("{error}."))?;
    Ok(Init { iroh: IrohChange { on: Some(true), relays, direct: None }, web_url, ..Init::default() })
}

fn start_daemon(home: &Home, out: Output) -> Result<Option<TemporaryDaemon>> {
    let is_kept = admin::status(home)?.running
        || (agrees("Keep it running in the background, now and at each login?")?
            && service::install_daemon(home, out).map_err(output::print_error).is_ok());
    let mut up = Command::new(program()?);
    up.arg("up").arg("--home").arg(home.path()).env("WICKET_LOG", "error").stdin(Stdio::null()).stdout(Stdio::null());
    let temporary = (!is_kept).then(|| up.spawn().map(TemporaryDaemon)).transpose()?;
    let began = Instant::now();
    out.waiting("Waiting for the daemon to connect", || {
        while !admin::status(home).is_ok_and(|status| status.connected) {
            ensure!(
                began.elapsed() < CONNECT_TIMEOUT,
                "The daemon has not connected. For the reason, run `wicket doctor`."
            );
            std::thread::sleep(CONNECT_TIMEOUT / 300);
        }
        Ok(())
    })?;
    out.say(if is_kept { "It is connected." } else { "It runs until this command ends, and is connected." });
    Ok(temporary)
}

fn connect_agents(home: &Home, out: Output) -> Result<()> {
    out.say(WAYS_TO_RUN);
    let (program, mut found) = (program()?, 0);
    for adapter in ADAPTERS {
        let name = adapter.traits().name;
        match hook_status(adapter, &program, home) {
            Ok(HookStatus::Absent) => continue,
            Ok(HookStatus::Connected | HookStatus::Versioned(_)) => out.say(format!("{name} is connected.")),
            Ok(HookStatus::Broken(hook)) => {
                out.say(stored_paths::broken(adapter, &hook, home));
            }
            Ok(HookStatus::Unfinished(advice) | HookStatus::Blocked(advice)) => out.say(advice),
            // Connecting anew would turn a guard off.
            Ok(HookStatus::Elsewhere | HookStatus::Disabled) => {
                out.say(format!("{name} has hooks that do not reach this host. See `wicket doctor`."));
            }
            Ok(HookStatus::Unconnected) if agrees(&format!("Put the prompts of {name} on your phone?"))? => {
                match agents::add_hooks(home, adapter, None, out) {
                    Ok(()) => agents::import::offer(home, adapter, out),
                    Err(error) => output::print_error(error),
                }
            }
            Ok(HookStatus::Unconnected) => {}
            Err(error) => output::print_error(error),
        }
        found += 1;
    }
    if found == 0 {
        out.say("None is on the PATH. Once one is: `wicket run AGENT`, or `wicket connect AGENT`.");
    }
    Ok(())
}

fn test(home: &Home, out: Output) -> Result<()> {
    out.say("Open wicket on the phone, and answer it.");
    let subject = Subject { command: None, deploy: None, question: Some("This is a test. Has it reached you?".into()) };
    let prompt =
        AskArgs { fleet: None, from: None, timeout: Some(TEST_PROMPT_TIMEOUT), agent: "wicket setup".into(), subject };
    if ask::report(ask::submit(Ok(home.clone()), prompt), out).is_none() {
        bail!("The test got no answer. For the reason, run `wicket doctor`.");
    }
    Ok(())
}

impl Drop for TemporaryDaemon {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

const WAYS_TO_RUN: &str = "\
There are three ways to run an agent:

  sandbox  `wicket run AGENT`. Recommended. The agent works unasked inside its
           project. Your phone is asked when it deletes work or must reach outside.
  ask      `wicket connect AGENT`. You start the agent as usual, and each prompt
           that no rule answers also goes to your phone.
  guard    `wicket connect AGENT --guard`, for an agent that skips its prompts.
           Your phone is asked about risky calls, but nothing confines the rest.

The sandbox needs no set-up. Connect an agent for the times when you start it yourself.
";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const TEST_PROMPT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
