//! `link`: joining hosts to a desk, and parting them.

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use serde_json::{Value, json};
use wicket_api::{Error, Home};
use wicket_daemon::admin::{self, Changed, CodeFor, HostInfo, Joined, Linked, PairEvent, Pairing, Unlinked, Unmailed};
use wicket_pairing::ledger::LinkStatus;

use super::revoke::Report;
use crate::output::{self, Output};
use crate::process::project_unless_named;
use crate::{format, input};

#[derive(Subcommand)]
pub(crate) enum LinkCommand {
    /// Join the desk, which is the computer that ran `wicket link`
    Join {
        /// The join link from `wicket link` on the desk; `-` reads it from standard input
        link: String,
        /// A fleet that the desk may hand out [default: the current folder's]
        #[arg(long = "fleet", value_name = "NAME")]
        fleets: Vec<String>,
    },
    /// List the linked computers
    List,
    /// Unlink a computer and end the grants that it issued. Naming this computer leaves its desk
    Remove {
        /// Its id or name, from `wicket link list`
        host: String,
        /// Do not ask before removing the desk
        #[arg(long)]
        yes: bool,
    },
    /// Set which of this computer's fleets, or apps, the desk may hand out. Its grants of the others end
    Offer {
        #[arg(value_name = "FLEET", required_unless_present_any = ["none", "apps", "no_apps"])]
        fleets: Vec<String>,
        /// Offer no fleet
        #[arg(long, conflicts_with = "fleets")]
        none: bool,
        /// An app that the desk may share, and that its phones may open
        #[arg(long = "app", value_name = "NAME")]
        apps: Vec<String>,
        /// Offer no app
        #[arg(long, conflicts_with = "apps")]
        no_apps: bool,
    },
    /// Trust a linked computer again after a restore
    Confirm {
        /// Its id or name
        host: String,
    },
}

pub(super) fn run(home: &Home, command: Option<LinkCommand>, out: Output) -> Result<()> {
    match command {
        None => invite(home, out)?,
        Some(LinkCommand::Join { link, fleets }) => join(home, &input::argument_or_stdin(&link)?, fleets, out)?,
        Some(LinkCommand::List) => list(&admin::links(home)?, out),
        Some(LinkCommand::Remove { host, yes }) => remove(home, &host, yes, out)?,
        Some(LinkCommand::Offer { fleets, none, apps, no_apps }) => {
            // The apps first, since a wrong name there should leave the fleets as they are.
            let apps = (no_apps || !apps.is_empty()).then(|| admin::offer_apps(home, apps)).transpose()?;
            let fleets = (none || !fleets.is_empty()).then(|| admin::offer(home, fleets)).transpose()?;
            if let Some(Changed { what: own, unmailed }) = fleets.or(apps) {
                out.tell(describe(&own), format!("The desk may now hand out: {}", offers(&own)));
                warn_unmailed(&unmailed);
            }
        }
        Some(LinkCommand::Confirm { host }) => {
            let host = admin::confirm_link(home, &host)?;
            out.data(describe(&host));
            out.say(match host.link_status {
                LinkStatus::Unlinked => {
                    format!("{} has unlinked this computer since the backup. Link them anew.", host.name)
                }
                _ if host.reached == Some(true) => format!("{} is linked again, and synced.", host.name),
                _ => format!(
                    "{} is linked again, but not synced: it may know of revocations that this computer does not.",
                    host.name
                ),
            });
        }
    }
    Ok(())
}

pub(super) fn table(hosts: &[HostInfo], out: Output) {
    let row = |host: &HostInfo| {
        let state = match host.reached {
            _ if host.is_own => "this computer",
            _ if host.link_status == LinkStatus::Suspended => "suspended",
            None => "not yet tried",
            Some(false) if host.behind => "not reached; behind",
            Some(false) => "not reached",
            Some(true) if host.behind => "syncing",
            Some(true) => "synced",
        };
        let offered = if host.is_desk { "(the desk)".into() } else { offers(host) };
        [host.id.clone(), host.name.clone(), state.into(), offered]
    };
    out.table(["ID", "COMPUTER", "STATE", "OFFERS"], hosts.iter().map(row));
}

/// What the owner should do about a link, if anything.
pub(super) fn advice(host: &HostInfo) -> Option<String> {
    let HostInfo { id, name, .. } = host;
    if host.link_status == LinkStatus::Suspended {
        return Some(format!(
            "The linked computer {name} is suspended. If it is still yours: `wicket link confirm {id}`. If not: `wicket link remove {id}`."
        ));
    }
    (host.is_own && host.disowned)
        .then(|| "The desk was removed. Run `wicket link` on a new one, and `wicket link join` on the others.".into())
}

pub(super) fn warn_unmailed(unmailed: &[Unmailed]) {
    for Unmailed { name, problem, .. } in unmailed {
        output::print_error(format!("{name} has not been told yet; the daemon keeps trying while it runs. {problem}"));
    }
}

pub(super) fn describe(host: &HostInfo) -> Value {
    json!({
        "id": host.id,
        "host": host.name,
        "name": host.name,
        "relay": host.relay,
        "self": host.is_own,
        "desk": host.is_desk,
        "state": host.link_status,
        "fleets": host.fleets,
        "offered": host.offered,
        "offered_apps": host.offered_apps,
        "reached": host.reached,
        "behind": host.behind,
        "problem": host.problem,
    })
}

fn offers(host: &HostInfo) -> String {
    let apps = host.offered_apps.iter().map(|app| format!("the app {app}"));
    format::list(&host.offered.iter().cloned().chain(apps).collect::<Vec<_>>())
}

fn invite(home: &Home, out: Output) -> Result<()> {
    let (pairing, offered) = Pairing::start(home, CodeFor::Host)?;
    out.say("On the other computer, after `wicket init`, run:\n");
    // A URL's path can hold a quote, though nothing else in a link needs escaping.
    out.say(format!("  wicket link join '{}'\n", offered.link.replace('\'', "%27")));
    out.say("Add --fleet NAME for each of its fleets that this desk may hand out.");
    let PairEvent::Linked(linked) = super::pair::watch(pairing, &offered, out)? else {
        return Err(Error::OtherVersion.into());
    };
    let Linked { host: HostInfo { id, name, offered, .. }, check_words, finished, has_recovery_link } = linked;
    out.data(json!({ "device": id, "host": name, "name": name, "fleets": offered, "check_words": check_words }));
    ensure!(
        finished,
        "{name} ({id}) used the code, but did not finish. Run the same `wicket link join` there again, or \
         `wicket link remove {id}` here."
    );
    out.say(format!("\nLinked {name} ({id}). It offers: {}", format::list(&offered)));
    out.say(format!("It should show these words: {check_words}"));
    out.say(format!("If it does not, run `wicket link remove {id}`."));
    if let Some(fleet) = offered.first() {
        out.say(format!("\nNext: `wicket pair --fleet COMPUTER/NAME`, such as {name}/{fleet}."));
    }
    if has_recovery_link {
        out.say("Your recovery link does not name this computer. Make a new one with `wicket recovery`.");
    }
    Ok(())
}

fn join(home: &Home, link: &str, fleets: Vec<String>, out: Output) -> Result<()> {
    let project = project_unless_named(&fleets)?;
    let Joined { desk, own, check_words, takes_mail } = admin::join(home, link, fleets, project)?;
    out.data(json!({ "device": own.id, "desk": desk.name, "fleets": own.offered, "check_words": check_words }));
    out.say(format!("Joined the desk {} ({}). It may hand out: {}", desk.name, desk.id, format::list(&own.offered)));
    out.say(format!("The desk should show these words: {check_words}"));
    out.say(format!("If it does not, run `wicket link remove {}`.", own.id));
    if !takes_mail {
        output::print_error("No mail can be left for this computer until `wicket up` has connected here.");
    }
    Ok(())
}

fn list(hosts: &[HostInfo], out: Output) {
    if hosts.is_empty() {
        return out.say("No computer is linked. Run `wicket link` on the computer that you sit at.");
    }
    for host in hosts.iter() {
        out.data(describe(host));
    }
    table(hosts, out);
    for host in hosts.iter().filter(|_| !out.json) {
        let problem = host.problem.as_ref().map(|problem| format!("{}: {problem}", host.name));
        if let Some(line) = advice(host).or(problem) {
            output::print_error(line);
        }
    }
}

fn remove(home: &Home, host: &str, yes: bool, out: Output) -> Result<()> {
    let is_named = |link: &HostInfo| [&link.id, &link.name].iter().any(|text| text.eq_ignore_ascii_case(host.trim()));
    let desk =
        || admin::status(home).ok()?.links.into_iter().find(|link| link.is_desk && !link.is_own && is_named(link));
    if let Some(HostInfo { name, .. }) = (!yes).then(desk).flatten() {
        let question = format!(
            "{name} is the desk. Removing it ends all that it granted, on every linked computer.\n\
             To leave it instead, name this computer. Remove the desk?"
        );
        if input::asks_person(&question)? == Some(false) {
            bail!("Nothing was changed.");
        }
    }
    let Unlinked { host, spread } = admin::unlink(home, host)?;
    out.data(json!({ "id": host.id, "host": host.name, "state": LinkStatus::Unlinked }));
    if host.is_own {
        out.say("This computer has left its desk. What the desk granted here has ended; what was\npaired here stays.");
        return Ok(());
    }
    out.say(format!("Unlinked {} ({}). The grants that it issued end, and phones forget it.", host.name, host.id));
    let unmailed = spread.unmailed.clone();
    Report::of(spread, None, out).finish("`wicket status` shows what is left.")?;
    warn_unmailed(&unmailed);
    Ok(())
}
