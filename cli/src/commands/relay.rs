//! `relay`: whom it admits.

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use wicket_pairing::text;
use wicket_relay::server::{HostEntry, InviteEntry, Store};

use crate::args::Relay;
use crate::output::{self, Output};

pub(super) fn run(command: Relay, out: Output) -> Result<()> {
    match command {
        Relay::Serve(args) => return super::relay_serve::run(*args, out),
        Relay::Invite { data, name } => {
            let (store, tidy) = (Store::open(&data.folder)?, name.as_deref().map(text::name));
            ensure!(tidy != Some(None), "That name is empty. Give another, or leave --name out.");
            let invite = store.invite_named(tidy.flatten())?.expose();
            out.tell(json!({ "invite": invite }), instruction(&store, &invite)?);
        }
        Relay::Invites(data) => {
            let invites = Store::open(&data.folder)?.invites()?;
            invites.iter().for_each(|invite| out.data(describe_invite(invite)));
            let row = |InviteEntry { id, name, expires_at, .. }: InviteEntry| {
                let hours = expires_at.saturating_sub(unix_now()).div_ceil(3600);
                [id, name.unwrap_or_default(), format!("in {hours} h")]
            };
            out.table(["ID", "NAME", "EXPIRES"], invites.into_iter().map(row));
        }
        Relay::Withdraw { invite, data } => {
            let store = Store::open(&data.folder)?;
            let invite = find("invite", &invite, store.invites()?, |it| (&it.id, &it.name))?;
            ensure!(store.withdraw(&invite)?, "A host has just used that invite. See `wicket relay hosts`.");
            out.tell(describe_invite(&invite), "That invite admits nobody now.");
        }
        Relay::Hosts(data) => {
            let hosts = Store::open(&data.folder)?.hosts()?;
            hosts.iter().for_each(|host| out.data(describe_host(host)));
            out.table(["ID", "NAME", "STATE"], hosts.into_iter().map(host_row));
        }
        Relay::Remove { host, data } => {
            let store = Store::open(&data.folder)?;
            let host = find("host", &host, store.hosts()?, |it| (&it.id, &it.name))?;
            store.remove_host(&host)?;
            let said = format!("Removed {}. A new invite lets it back in.", host.name.as_ref().unwrap_or(&host.id));
            out.tell(json!({ "id": host.id, "name": host.name }), said);
        }
    }
    Ok(())
}

/// The line to paste on a host.
pub(super) fn instruction(store: &Store, invite: &str) -> Result<String> {
    let url = store.public_url()?.filter(|url| url.is_plain()).map_or("URL".into(), String::from);
    Ok(format!("On the computer, within seven days:\n  wicket init --relay {url} --invite {invite}"))
}

/// An id wins over a name, which may be anything.
fn find<T>(noun: &str, given: &str, mut all: Vec<T>, names: fn(&T) -> (&String, &Option<String>)) -> Result<T> {
    let has_id = all.iter().any(|it| names(it).0 == given);
    all.retain(|it| if has_id { names(it).0 == given } else { names(it).1.as_deref() == Some(given) });
    match (all.pop(), all.len()) {
        (Some(only), 0) => Ok(only),
        (Some(_), _) => bail!("Several {noun}s have that name. Give an id from `wicket relay {noun}s`."),
        // Not repeated, since it may be an invite's secret.
        (None, _) => bail!("No {noun} has that id or name. See `wicket relay {noun}s`."),
    }
}

fn host_row(HostEntry { id, name, online, offline_since, .. }: HostEntry) -> [String; 3] {
    let state = match offline_since {
        _ if online => "online".into(),
        Some(since) => format!("left {}", output::ago(Duration::from_secs(unix_now().saturating_sub(since)))),
        None => "offline".into(),
    };
    [id, name.unwrap_or_default(), state]
}

fn describe_host(HostEntry { id, name, online, offline_since, tickets, .. }: &HostEntry) -> Value {
    json!({ "id": id, "name": name, "online": online, "offline_since": offline_since, "tickets": tickets })
}

fn describe_invite(InviteEntry { id, name, expires_at, .. }: &InviteEntry) -> Value {
    json!({ "id": id, "name": name, "expires_at": expires_at })
}

fn unix_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
