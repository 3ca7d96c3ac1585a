//! `phone`: the native client.

use std::cell::Cell;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;
use wicket_agent_side::{Home, Origin};
use wicket_pairing::link::Link;
use wicket_pairing::message::Receipt;
use wicket_pairing::pair::Joiner;
use wicket_pairing::prompt::{Action, Answer, Decision, Detail, Flag, Misfit, Prompt};
use wicket_pairing::text::visible_line;
use wicket_phone::{Error, Inbox, KnownHost, Paired, Phone, Waiting};

use super::phone_devices;
use crate::args::{self, PhoneAnswer};
use crate::input;
use crate::output::{self, Output};
use crate::process::block_on;

pub(super) fn run(home: &Home, command: args::Phone, out: Output) -> Result<()> {
    let phone = Phone::at(home.path());
    block_on(async {
        match command {
            args::Phone::Pair { link_or_code, relay, name } => {
                pair(&phone, &link(&link_or_code.join(" "), relay)?, &name, out).await
            }
            args::Phone::Status => status(&phone, out).await,
            args::Phone::Prompts { wait: false } => list(&phone, out).await,
            args::Phone::Prompts { wait: true } => wait(&phone, out).await,
            args::Phone::Answer(args) => answer(&phone, args, out).await,
            args::Phone::Devices => phone_devices::list(&phone, out).await,
            args::Phone::Revoke { device, until } => phone_devices::revoke(&phone, &device, until, out).await,
            args::Phone::SignOut => phone_devices::sign_out(&phone, out).await,
        }
    })
}

fn link(given: &str, relay: Option<Origin>) -> Result<Link> {
    let text = input::argument_or_stdin(given)?;
    if text.contains(['/', '#']) {
        return Ok(Link::parse(&text)?);
    }
    let code = text.parse()?;
    let relay = relay.context("A code does not say where its host is. Add --relay URL, or give the link.")?;
    Ok(Link { code, relay: relay.into(), joiner: Joiner::Device })
}

async fn pair(phone: &Phone, link: &Link, name: &str, out: Output) -> Result<()> {
    let Paired { device, name, host, fleets, check_words } = phone.pair(link, name).await?;
    out.data(json!({ "device": device, "name": name, "host": host, "fleets": fleets, "check_words": check_words }));
    out.say(visible_line(&format!("Paired with {host} as {name} ({device}), for: {}", fleets.join(", "))));
    out.say(format!("The computer should show these words: {check_words}"));
    // Kept so that this device can revoke another while the hosts are offline. Without it, it is still paired.
    let _ = phone.devices().await;
    Ok(())
}

async fn status(phone: &Phone, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.inbox().await?;
    for connection in &reached {
        let host = connection.host();
        let (host, device) = (&host.card.name, host.key.public().device_id());
        let fleets = connection.welcome().map(|welcome| welcome.fleets.clone()).unwrap_or_default();
        let text = format!("{host}: connected as {device}, for: {}", fleets.join(", "));
        out.tell(json!({ "host": host, "device": device, "connected": true, "fleets": fleets }), visible_line(&text));
    }
    for (host, error) in &missed {
        let device = host.key.public().device_id();
        let json =
            json!({ "host": host.card.name, "device": device, "connected": false, "problem": error.to_string() });
        out.tell(json, trouble(host, error));
    }
    Ok(())
}

/// Fails if any host was missed, so that a script cannot take silence for an empty inbox.
async fn list(phone: &Phone, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.inbox().await?;
    let prompts: Vec<_> = reached.iter().flat_map(|connection| connection.prompts()).collect();
    prompts.iter().for_each(|waiting| show(waiting, out));
    if !missed.is_empty() {
        bail!(missed.iter().map(|(host, error)| trouble(host, error)).collect::<Vec<_>>().join("\n"));
    }
    if prompts.is_empty() {
        out.say("No prompt is waiting.");
    }
    Ok(())
}

async fn wait(phone: &Phone, out: Output) -> Result<()> {
    let last = Cell::new(String::new());
    let on_trouble = |host: &KnownHost, error: &Error| {
        let text = trouble(host, error);
        if last.replace(text.clone()) != text {
            output::complain(format!("still waiting. {text}"));
        }
    };
    phone.wait_for_prompts(on_trouble).await?.iter().for_each(|waiting| show(waiting, out));
    Ok(())
}

async fn answer(phone: &Phone, args: PhoneAnswer, out: Output) -> Result<()> {
    let PhoneAnswer { id, decision, feedback, choices, accept_cut } = args;
    let (decision, done) = match decision {
        args::Decision::Allow => (Decision::Allow, "Allowed."),
        args::Decision::Deny => (Decision::Deny, "Denied."),
    };
    let receipt = phone.answer(id, &Answer { decision, feedback, choices, accepts_cut: accept_cut }).await?;
    out.data(json!({ "id": id, "accepted": receipt == Receipt::Accepted, "receipt": receipt }));
    Err(match receipt {
        Receipt::Accepted => {
            out.say(done);
            return Ok(());
        }
        Receipt::Late { outcome } => anyhow!("The prompt had already ended. {}", output::ending(&outcome)),
        Receipt::Misfit { reason: Misfit::Cut } => {
            anyhow!("Part of this prompt was too long to show. To allow it unseen, add --accept-cut.")
        }
        Receipt::Misfit { reason: Misfit::Choices } => {
            anyhow!("Give --choice once for each of the prompt's questions, and for nothing else.")
        }
        Receipt::Misfit { reason } => anyhow!("The prompt still waits, because {reason}."),
        Receipt::Unknown => anyhow!("No such prompt waits for this device. See `wicket phone prompts`."),
    })
}

pub(super) fn trouble(host: &KnownHost, error: &Error) -> String {
    format!("{}: {error}", visible_line(&host.card.name))
}

fn show(Waiting { host, prompt, .. }: &Waiting, out: Output) {
    let Prompt { id, fleet, agent, folder, asked_at, deadline, request, flags } = prompt;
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
    }));

    let (wants, body) = describe(&request.action);
    out.say(id);
    out.say(visible_line(&format!("{agent} {wants}")));
    out.say(visible_line(&format!("in {folder} ({fleet} on {host})")));
    // Behind a bar, no line of the agent's can pass for one of wicket's.
    body.strip_suffix('\n').unwrap_or(&body).split('\n').for_each(|line| out.say(format!("  │ {line}")));
    request.details.iter().for_each(|Detail { label, text }| out.say(visible_line(&format!("  with {label}: {text}"))));
    for flag in flags {
        out.say(match flag {
            Flag::HiddenCharacters => "! It holds hidden characters, shown as ⟨U+…⟩.",
            Flag::Unknown => "! It carries a warning that this version cannot show.",
        });
    }
    if request.cut > 0 {
        out.say(format!("! It is cut: {} more bytes are not shown.", request.cut));
    }
    out.say("");
}

fn describe(action: &Action) -> (String, String) {
    match action {
        Action::Command { command } => ("wants to run a command".into(), command.clone()),
        Action::Edit { path, creates, diff } => {
            (format!("wants to {} {path}", if *creates { "create" } else { "edit" }), diff.clone())
        }
        Action::Tool { name, input } => (format!("wants to use {name}"), input.clone()),
        Action::Confirm { question } => ("asks".into(), question.clone()),
        Action::Plan { plan } => ("has a plan".into(), plan.clone()),
        Action::Questions { questions } => {
            let mut body = String::new();
            for question in questions {
                body += &format!("{}\n", question.text);
                body.extend(question.options.iter().map(|Detail { label, text }| format!("  - {label}: {text}\n")));
            }
            ("asks you to choose (allow, with --choice)".into(), body)
        }
        Action::Unknown => ("asks for something that this version cannot show".into(), String::new()),
    }
}
