//! `phone`: the native client.

mod apps;
mod conversation;
mod devices;
mod runs;
mod start;

use std::cell::Cell;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::Origin;
use wicket_pairing::link::Link;
use wicket_pairing::message::Receipt;
use wicket_pairing::pair::Joiner;
use wicket_pairing::prompt::{Action, Answer, Decision, Detail, Prompt, PromptId, RejectReason};
use wicket_pairing::text::visible_line;
use wicket_pairing::typed;
use wicket_phone::{Error, Inbox, KnownHost, Paired, Phone, Waiting};

use super::revoke::WaitFlag;
use crate::output::{self, Output};
use crate::process::block_on;
use crate::{format, input};

#[derive(Subcommand)]
pub(crate) enum PhoneCommand {
    /// Pair with a computer
    Pair {
        /// The pairing link from `wicket pair`, or its code; `-` reads either from standard input
        #[arg(value_name = "LINK|CODE", required = true)]
        link_or_code: Vec<String>,
        /// The computer's relay, needed with a code
        #[arg(long, value_name = "URL")]
        relay: Option<Origin>,
        /// What the computer calls this device [default: the name that it has there, or else Terminal]
        #[arg(long)]
        name: Option<String>,
    },
    /// Show the computers that this device paired with, and whether they admit it
    Status,
    /// List the prompts that wait
    Prompts {
        /// Wait until there is one
        #[arg(long)]
        wait: bool,
    },
    /// Answer a prompt. It fails unless this answer is the one that counts
    Answer(AnswerArgs),
    /// List the runs, with their latest calls
    Runs,
    /// Show a run's conversation
    Log(super::runs::LogArgs),
    /// Send a run a message. It fails if the message does, and not if it is still queued
    Send(conversation::SendArgs),
    /// Show the files and commits of a run since it began
    Changes {
        /// The run's id, or its start, from `wicket phone runs`
        #[arg(allow_hyphen_values = true)]
        run: String,
    },
    /// Stop a run at its next tool call
    Stop {
        /// From `wicket phone runs`
        #[arg(allow_hyphen_values = true)]
        run: String,
    },
    /// List the projects in which runs can be started, and the runs that can be resumed
    Projects,
    /// Start or resume a run in wicket's sandbox, and wait until its agent has begun
    #[command(
        after_help = "Example:\n  wicket phone start --project shop --agent claude --worktree 'Mend the login test'"
    )]
    Start(start::StartArgs),
    /// Stop a run that a phone has started, and end its agent
    End {
        /// The run's id, or its start, from `wicket phone runs`
        #[arg(allow_hyphen_values = true)]
        run: String,
    },
    /// Tell every computer that you are away from the desk
    Away,
    /// Tell every computer that you are back
    Back,
    /// Show the latest decisions in this device's fleets
    History,
    /// List the mini apps that this device may open
    Apps,
    /// Write what an app answers to a GET. It fails on a status of 400 or more
    Get {
        #[arg(value_name = "[COMPUTER/]APP")]
        app: String,
        #[arg(default_value = "/")]
        path: String,
    },
    /// List the owner's devices
    Devices,
    /// Revoke a device everywhere, by mail where a computer is offline
    Revoke {
        /// Its id or name, from `wicket phone devices`
        device: String,
        #[command(flatten)]
        until: WaitFlag,
    },
    /// Revoke this device, and forget its computers
    SignOut,
}

#[derive(Args)]
pub(crate) struct AnswerArgs {
    /// From `wicket phone prompts`
    id: PromptId,
    decision: DecisionArg,
    /// Words for the agent; to a finished turn, the next instruction
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    feedback: Option<String>,
    /// The answer to a multiple-choice question; once for each question, in order
    #[arg(long = "choice", value_name = "TEXT", allow_hyphen_values = true)]
    choices: Vec<String>,
    /// Allow a prompt although part of it was too long to show
    #[arg(long)]
    accept_cut: bool,
    /// With `always`: add the rules of this offer, counted from 1, the narrowest
    #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u8).range(1..))]
    offer: Option<u8>,
    /// With `always`: add the rules only for the prompt's run, until it ends
    #[arg(long)]
    for_run: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DecisionArg {
    Allow,
    /// Allow, and add the rules that the prompt shows
    Always,
    Deny,
    /// Deny, and stop the run
    Stop,
}

pub(super) fn run(home: &Home, command: PhoneCommand, out: Output) -> Result<()> {
    let phone = Phone::at(home.path());
    block_on(async {
        match command {
            PhoneCommand::Pair { link_or_code, relay, name } => {
                pair(&phone, &link(&link_or_code.join(" "), relay)?, name.as_deref(), out).await
            }
            PhoneCommand::Status => status(&phone, out).await,
            PhoneCommand::Prompts { wait: false } => list(&phone, out).await,
            PhoneCommand::Prompts { wait: true } => wait(&phone, out).await,
            PhoneCommand::Answer(args) => answer(&phone, args, out).await,
            PhoneCommand::Runs => runs::list(&phone, out).await,
            PhoneCommand::Log(args) => conversation::log(&phone, args, out).await,
            PhoneCommand::Send(args) => conversation::send(&phone, args, out).await,
            PhoneCommand::Changes { run } => conversation::changes(&phone, &run, out).await,
            PhoneCommand::Stop { run } => runs::stop(&phone, &run, out).await,
            PhoneCommand::Projects => start::projects(&phone, out).await,
            PhoneCommand::Start(args) => start::start(&phone, args, out).await,
            PhoneCommand::End { run } => start::end(&phone, &run, out).await,
            PhoneCommand::Away => runs::set_away(&phone, true, out).await,
            PhoneCommand::Back => runs::set_away(&phone, false, out).await,
            PhoneCommand::History => runs::history(&phone, out).await,
            PhoneCommand::Apps => apps::list(&phone, out).await,
            PhoneCommand::Get { app, path } => apps::get(&phone, &app, &path).await,
            PhoneCommand::Devices => devices::list(&phone, out).await,
            PhoneCommand::Revoke { device, until } => devices::revoke(&phone, &device, until, out).await,
            PhoneCommand::SignOut => devices::sign_out(&phone, out).await,
        }
    })
}

fn link(given: &str, relay: Option<Origin>) -> Result<Link> {
    let text = typed::tidy(&input::argument_or_stdin(given)?);
    if text.contains(['/', '#']) {
        return Ok(Link::parse(&text)?);
    }
    let code = text.parse()?;
    let relay =
        relay.context("A code does not say where its computer is. Add --relay URL, or give the pairing link.")?;
    Ok(Link { code, relay: Some(relay.into()), iroh: None, joiner: Joiner::Device, is_for_guest: false })
}

async fn pair(phone: &Phone, link: &Link, name: Option<&str>, out: Output) -> Result<()> {
    let Paired { device, name, host, fleets, guest, check_words } = phone.pair(link, name).await?;
    out.data(json!({ "device": device, "name": name, "host": host, "fleets": fleets, "guest": guest, "check_words": check_words }));
    out.say(visible_line(&format!(
        "Paired with {host} as {name} ({device}), for: {}",
        held(&fleets, guest.as_deref())
    )));
    out.say(format!("The computer should show these words: {check_words}"));
    // Kept so that this device can revoke another while the hosts are offline. Without it, it is still paired.
    if guest.is_none() {
        let _ = phone.devices().await;
    }
    Ok(())
}

async fn status(phone: &Phone, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.connect_all().await?;
    for connection in &reached {
        let host = connection.host();
        let (host, device) = (&host.card.name, host.key.public().device_id());
        let welcome = connection.welcome().filter(|_| !connection.is_guest());
        let fleets = welcome.map(|welcome| welcome.fleets.clone()).unwrap_or_default();
        let guest = connection.welcome().and_then(|welcome| welcome.guest.as_deref());
        let text = format!("{host}: connected as {device} ({}), for: {}", connection.via(), held(&fleets, guest));
        out.tell(
            json!({ "host": host, "device": device, "connected": true, "via": connection.via(), "fleets": fleets, "guest": guest }),
            visible_line(&text),
        );
        if connection.is_guest() && guest.is_none() {
            output::print_error(describe_failure(connection.host(), &Error::GuestsDevice));
        }
    }
    for (host, error) in &missed {
        let device = host.key.public().device_id();
        let json =
            json!({ "host": host.card.name, "device": device, "connected": false, "problem": error.to_string() });
        out.tell(json, describe_failure(host, error));
    }
    Ok(())
}

fn held(fleets: &[String], guest: Option<&str>) -> String {
    guest.map_or_else(|| format::list(fleets), |guest| format!("{guest}'s apps"))
}

async fn list(phone: &Phone, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.inbox().await?;
    let prompts: Vec<_> = reached.iter().flat_map(|connection| connection.prompts()).collect();
    for waiting in prompts.iter() {
        show(waiting, out);
    }
    require_all(&missed)?;
    if prompts.is_empty() {
        out.say("No prompt is waiting.");
    }
    Ok(())
}

async fn wait(phone: &Phone, out: Output) -> Result<()> {
    let last = Cell::new(String::new());
    let on_trouble = |host: &KnownHost, error: &Error| {
        let text = describe_failure(host, error);
        if last.replace(text.clone()) != text {
            output::print_error(format!("still waiting. {text}"));
        }
    };
    for waiting in phone.wait_for_prompts(on_trouble).await?.iter() {
        show(waiting, out);
    }
    Ok(())
}

async fn answer(phone: &Phone, args: AnswerArgs, out: Output) -> Result<()> {
    let AnswerArgs { id, decision, feedback, choices, accept_cut, offer, for_run } = args;
    let (always, stop) = (matches!(decision, DecisionArg::Always), matches!(decision, DecisionArg::Stop));
    ensure!(always || (offer.is_none() && !for_run), "--offer and --for-run go with the answer `always`.");
    let (decision, done) = match decision {
        DecisionArg::Allow => (Decision::Allow, "Allowed."),
        DecisionArg::Always if for_run => (Decision::Allow, "Allowed, and the rules are added for this run."),
        DecisionArg::Always => (Decision::Allow, "Allowed, and the rules are added."),
        DecisionArg::Deny => (Decision::Deny, "Denied."),
        DecisionArg::Stop => (Decision::Deny, "Denied, and the run is told to stop."),
    };
    let offer = offer.map(|number| number - 1);
    let answer = Answer { decision, feedback, choices, accepts_cut: accept_cut, always, offer, for_run, stop };
    let receipt = phone.answer(id, &answer).await?;
    out.data(json!({ "id": id, "accepted": receipt == Receipt::Accepted, "receipt": receipt }));
    Err(match receipt {
        Receipt::Accepted => {
            out.say(done);
            return Ok(());
        }
        Receipt::Late { outcome } => anyhow!("The prompt had already ended. {}", format::prompts::ending(&outcome)),
        Receipt::Rejected { reason: RejectReason::Cut } => {
            anyhow!("Part of this prompt was too long to show. To allow it unseen, add --accept-cut.")
        }
        Receipt::Rejected { reason: RejectReason::Choices } => {
            anyhow!("Give --choice once for each of the prompt's questions, and for nothing else.")
        }
        Receipt::Rejected { reason: reason @ RejectReason::TooLong } => {
            anyhow!("Nothing was sent, because {reason}. Shorten it.")
        }
        Receipt::Rejected { reason } => anyhow!("The prompt still waits, because {reason}."),
        Receipt::Unknown => anyhow!("No such prompt waits for this device. See `wicket phone prompts`."),
    })
}

/// Fails if any host was missed, so that a script cannot take silence for an empty list.
pub(super) fn require_all(missed: &[(KnownHost, Error)]) -> Result<()> {
    if missed.is_empty() { Ok(()) } else { Err(anyhow!(describe_failures(missed))) }
}

pub(super) fn describe_failures(missed: &[(KnownHost, Error)]) -> String {
    missed.iter().map(|(host, error)| describe_failure(host, error)).collect::<Vec<_>>().join("\n")
}

pub(super) fn describe_failure(host: &KnownHost, error: &Error) -> String {
    format!("{}: {error}", visible_line(&host.card.name))
}

fn show(Waiting { host, prompt, words, .. }: &Waiting, out: Output) {
    let Prompt {
        id,
        fleet,
        agent,
        folder,
        asked_at,
        deadline,
        request,
        flags,
        always,
        offers,
        rule_project,
        can_stop,
        parts,
        context,
    } = prompt;
    out.data(json!({
        "id": id,
        "fleet": fleet,
        "command": if let Action::Command { command } = &request.action { Some(command) } else { None },
        "host": host,
        "agent": agent,
        "folder": folder,
        "asked_at": asked_at.seconds(),
        "deadline": deadline.map(|deadline| deadline.seconds()),
        "action": request.action,
        "details": request.details,
        "cut": request.cut,
        "flags": flags,
        "always": always,
        "offers": offers,
        "rule_project": rule_project,
        "can_stop": can_stop,
        "parts": parts,
        "context": context,
        "words": words,
    }));

    let (wants, body) = format::prompts::describe(&request.action);
    out.say(id);
    out.say(visible_line(&format!("{agent} {wants}")));
    out.say(visible_line(&format!("in {folder} ({fleet} on {host})")));
    for line in context.iter().flat_map(format::prompts::context) {
        out.say(line);
    }
    // The bar before each line keeps the agent's text from being mistaken for wicket's.
    for line in body.strip_suffix('\n').unwrap_or(&body).split('\n') {
        out.say(format!("  │ {line}"));
    }
    for Detail { label, text } in &request.details {
        if !text.contains('\n') {
            out.say(visible_line(&format!("  with {label}: {text}")));
            continue;
        }
        out.say(visible_line(&format!("  with {label}:")));
        for line in text.split('\n') {
            out.say(format!("    │ {line}"));
        }
    }
    for flag in flags.iter() {
        out.say(format!("! {}", flag.warning()));
    }
    let place = format::rules::place_of_offers(prompt);
    for rule in always.iter() {
        out.say(visible_line(&format!("  `always` adds, for {place}: {rule}")));
    }
    for (number, offer) in (1..).zip(offers) {
        out.say(visible_line(&format!("  `always --offer {number}`: {}: {}", offer.label, offer.rules.join(", "))));
    }
    if prompt.offers_run_rules() {
        out.say("  With --for-run, the rules hold only in this run.");
    }
    if let Some(words) = words {
        out.say(visible_line(&format!("  The agent's own words, which may be wrong: {words}")));
    }
    match request.action {
        Action::Questions { .. } => out.say("  Answer with `allow --choice TEXT`."),
        Action::Finished { no_reply: true, .. } | Action::AtDesk { .. } => {
            out.say("  It can go on only at the computer. Dismiss this with `deny`.")
        }
        Action::Finished { .. } => out.say("  Reply with `allow --feedback TEXT`."),
        _ => {}
    }
    if request.cut > 0 {
        out.say(format!("! It is cut: {} more bytes are not shown.", request.cut));
    }
    out.say("");
}
