//! `notify`.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wicket_agent_side::Home;
use wicket_agent_side::admin::{self, NotifyChange, Notifying, PhoneInfo};
use wicket_agent_side::notify::{Notifier, Sink};
use wicket_pairing::push::PushState;

use crate::args::{AddNotifier, Notify};
use crate::output::{self, Output};

pub(super) fn run(home: &Home, command: Option<Notify>, out: Output) -> Result<()> {
    let change = |change| admin::change_notifying(home, change);
    let is_test = matches!(command, Some(Notify::Test));
    let notifying = match command.unwrap_or(Notify::List) {
        Notify::List => admin::notifying(home)?,
        Notify::Test => admin::test_notifications(home)?,
        Notify::Trust { service } => change(NotifyChange::Trust(service, true))?,
        Notify::Distrust { service } => change(NotifyChange::Trust(service, false))?,
        Notify::Add(AddNotifier { ntfy, webhook, program, fleets, delay, link }) => {
            let via = ntfy.map(Sink::Ntfy).or(webhook.map(Sink::Webhook)).unwrap_or(Sink::Program(program));
            change(NotifyChange::Add(Notifier { via, fleets, delay, link }))?
        }
        Notify::Remove { number } => {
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
    describe(notifying).for_each(|line| out.data(line));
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
    notifying.services.iter().for_each(|service| out.say(format!("Phones may also use the push service {service}.")));
    advice(notifying).filter(|_| !out.json).for_each(output::complain);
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
