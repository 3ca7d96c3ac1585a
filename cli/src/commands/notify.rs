//! `notify`.

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Subcommand, value_parser};
use serde_json::json;
use wicket_api::Home;
use wicket_api::config::{Notifier, Sink};
use wicket_daemon::Origin;
use wicket_daemon::admin::{self, NotifyChange, Notifying, PhoneInfo};
use wicket_pairing::push::{MAX_DELAY, PushState, USUAL_DELAY};

use crate::output::{self, Output};

#[derive(Subcommand)]
pub(crate) enum NotifyCommand {
    /// List the phones and the other notifiers, and how each is doing
    List,
    /// Also notify through ntfy, a webhook or a program. It is told only how many prompts wait, and in which fleets
    Add(AddNotifier),
    /// Remove a notifier
    Remove {
        /// From `wicket notify`
        number: usize,
    },
    /// Send a test to each phone and notifier
    Test,
    /// Let phones use a push service other than the browsers' own
    Trust {
        #[arg(value_name = "URL")]
        service: Origin,
    },
    /// Take that back
    Distrust {
        #[arg(value_name = "URL")]
        service: Origin,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("sink").required(true))]
pub(crate) struct AddNotifier {
    /// The address of an ntfy topic
    #[arg(long, group = "sink", value_name = "URL")]
    ntfy: Option<String>,
    /// An address that takes a POST of JSON
    #[arg(long, group = "sink", value_name = "URL")]
    webhook: Option<String>,
    /// A program and its arguments. It finds the text in WICKET_TEXT
    #[arg(last = true, group = "sink")]
    program: Vec<String>,
    /// Tell only of this fleet; repeat for more
    #[arg(long = "fleet", value_name = "NAME")]
    fleets: Vec<String>,
    /// How long to wait first, in case you answer at the computer
    #[arg(long, value_name = "SECONDS", default_value_t = USUAL_DELAY, value_parser = value_parser!(u32).range(..=i64::from(MAX_DELAY)))]
    delay: u32,
    /// Add the web app's address to each message. The notifier then knows that address
    #[arg(long)]
    link: bool,
}

pub(super) fn run(home: &Home, command: Option<NotifyCommand>, out: Output) -> Result<()> {
    let change = |change| admin::change_notifying(home, change);
    let is_test = matches!(command, Some(NotifyCommand::Test));
    let notifying = match command.unwrap_or(NotifyCommand::List) {
        NotifyCommand::List => admin::notifying(home)?,
        NotifyCommand::Test => admin::test_notifications(home)?,
        NotifyCommand::Trust { service } => change(NotifyChange::Trust(service, true))?,
        NotifyCommand::Distrust { service } => change(NotifyChange::Trust(service, false))?,
        NotifyCommand::Add(AddNotifier { ntfy, webhook, program, fleets, delay, link }) => {
            let via = ntfy.map(Sink::Ntfy).or(webhook.map(Sink::Webhook)).unwrap_or(Sink::Program(program));
            change(NotifyChange::Add(Notifier { via, fleets, delay, link }))?
        }
        NotifyCommand::Remove { number } => {
            let listed = number.checked_sub(1).zip(Some(admin::notifying(home)?.notifiers));
            let found = listed.and_then(|(index, notifiers)| notifiers.into_iter().nth(index));
            let (notifier, _) =
                found.with_context(|| format!("No notifier has the number {number}. See `wicket notify`."))?;
            change(NotifyChange::Remove(notifier))?
        }
    };
    list(&notifying, out);
    if is_test {
        let states = notifying.phones.iter().map(|it| &it.state).chain(notifying.notifiers.iter().map(|(_, it)| it));
        let tried: Vec<_> = states.filter(|state| **state != PushState::Off).collect();
        ensure!(!tried.is_empty(), "Nothing is notified yet. Turn notifications on in the web app's settings.");
        ensure!(tried.iter().all(|state| **state == PushState::Accepted), "Not every test got through.");
    }
    Ok(())
}

/// What the owner should do, if anything.
pub(super) fn advice(Notifying { phones, notifiers, .. }: &Notifying) -> impl Iterator<Item = String> {
    let phones = phones.iter().map(|phone| (phone.name.clone(), &phone.state));
    let all = phones.chain(notifiers.iter().map(|(notifier, state)| (notifier.via.label(), state)));
    all.filter_map(|(name, state)| match state {
        PushState::Gone => Some(format!("{name} has lost its notifications. Open wicket on it, which renews them.")),
        PushState::UnknownService { service } => Some(format!(
            "{name} uses a push service that wicket does not know. If you do: `wicket notify trust {service}`."
        )),
        PushState::Failed { cause } => Some(format!("The last notification for {name} failed, because {cause}.")),
        _ => None,
    })
}

pub(super) fn describe(Notifying { phones, notifiers, .. }: &Notifying) -> impl Iterator<Item = serde_json::Value> {
    let line = |kind: &str, id: String, name: &str, service: Option<String>, state: &PushState| {
        let state = json!(state);
        json!({ "kind": kind, "id": id, "name": name, "service": service, "state": state["kind"], "problem": state["cause"] })
    };
    let phones = phones
        .iter()
        .map(move |PhoneInfo { id, name, service, state }| line("phone", id.clone(), name, service.clone(), state));
    let others = notifiers.iter().zip(1..);
    phones.chain(
        others.map(move |((it, state), number)| {
            line(it.via.kind(), u32::to_string(&number), &it.via.label(), None, state)
        }),
    )
}

fn list(notifying: &Notifying, out: Output) {
    for line in describe(notifying) {
        out.data(line);
    }
    let phones = notifying.phones.iter().map(|PhoneInfo { id, name, service, state }| {
        [id.clone(), name.clone(), service.clone().unwrap_or_else(|| "-".into()), word(state)]
    });
    let others = notifying.notifiers.iter().zip(1..).map(|((Notifier { via, .. }, state), number)| {
        [u32::to_string(&number), via.kind().into(), via.label(), word(state)]
    });
    match phones.chain(others).collect::<Vec<_>>() {
        rows if rows.is_empty() => out.say("Nothing is notified. Pair a phone, or see `wicket notify add --help`."),
        rows => out.table(["ID", "TO", "THROUGH", "STATE"], rows),
    }
    for service in &notifying.services {
        out.say(format!("Phones may also use the push service {service}."));
    }
    for line in advice(notifying).filter(|_| !out.json) {
        output::print_error(line);
    }
}

fn word(state: &PushState) -> String {
    match state {
        PushState::Off => "off",
        PushState::Ready => "on",
        PushState::Accepted => "on; the last was accepted",
        PushState::Gone => "lost",
        PushState::UnknownService { .. } => "unknown service",
        PushState::Failed { .. } | PushState::Unknown => "failing",
    }
    .into()
}
