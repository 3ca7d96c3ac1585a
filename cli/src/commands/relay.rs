//! `relay`: whom it admits.

pub(super) mod serve;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use serve::ServeArgs;
use wicket_daemon::now;
use wicket_pairing::text;
use wicket_relay::server::{Cluster, HostEntry, InviteEntry, Store};

use crate::output::{self, Output};
use crate::{format, process};

#[derive(Subcommand)]
pub(crate) enum RelayCommand {
    /// Run a relay, with HTTPS of its own or behind a proxy
    #[command(after_help = SERVE_EXAMPLES)]
    Serve(Box<ServeArgs>),
    /// Make an invite that admits one computer, within seven days
    Invite {
        #[command(flatten)]
        data: DataFolder,
        /// What to call that computer in `wicket relay hosts`
        #[arg(long)]
        name: Option<String>,
    },
    /// List the invites that still work
    Invites(DataFolder),
    /// Take an invite back
    Withdraw {
        /// Its id or name, from `wicket relay invites`
        invite: String,
        #[command(flatten)]
        data: DataFolder,
    },
    /// List the admitted computers
    Hosts(DataFolder),
    /// Cut a computer off, and drop its mail. A new invite lets it back in
    Remove {
        /// Its id or name, from `wicket relay hosts`
        #[arg(allow_hyphen_values = true)]
        host: String,
        #[command(flatten)]
        data: DataFolder,
    },
}

#[derive(Args)]
pub(crate) struct DataFolder {
    /// The relay's data folder
    #[arg(long = "data", env = "WICKET_RELAY_DATA", value_name = "DIR")]
    folder: PathBuf,
}

/// Acts on the cluster if there is one, and else on the folder.
#[derive(Clone, Copy)]
pub(super) struct Operator<'a>(pub(super) &'a Store, pub(super) Option<&'a Cluster>);

pub(super) fn run(command: RelayCommand, out: Output) -> Result<()> {
    match command {
        RelayCommand::Serve(args) => serve::run(*args, out),
        RelayCommand::Invite { data, name } => operate(&data.folder, async |operator| {
            let tidy = name.as_deref().map(text::name);
            ensure!(tidy != Some(None), "That name is empty. Give another, or leave --name out.");
            let (invite, instruction) = operator.invite(tidy.flatten()).await?;
            let line = if out.json { json!({ "invite": invite }).to_string() } else { instruction };
            output::secret(&format!("{line}\n"))
                .map_err(|error| anyhow!("Cannot write the invite: {error}. Run this again for another."))
        }),
        RelayCommand::Invites(data) => operate(&data.folder, async |operator| {
            let invites = operator.invites().await?;
            for invite in invites.iter() {
                out.data(describe_invite(invite));
            }
            let row = |InviteEntry { id, name, expires_at, .. }: InviteEntry| {
                let hours = expires_at.saturating_sub(now().wall.seconds()).div_ceil(3600);
                [id, name.unwrap_or_default(), format!("in {hours} h")]
            };
            out.table(["ID", "NAME", "EXPIRES"], invites.into_iter().map(row));
            Ok(())
        }),
        RelayCommand::Withdraw { invite, data } => operate(&data.folder, async |operator| {
            let invite = find("invite", "invites", &invite, operator.invites().await?, |it| (&it.id, &it.name))?;
            ensure!(
                operator.withdraw(&invite).await?,
                "A computer has just used that invite. See `wicket relay hosts`."
            );
            out.tell(describe_invite(&invite), "That invite admits nobody now.");
            Ok(())
        }),
        RelayCommand::Hosts(data) => operate(&data.folder, async |operator| {
            let hosts = operator.hosts().await?;
            for host in hosts.iter() {
                out.data(describe_host(host));
            }
            out.table(["ID", "NAME", "STATE"], hosts.into_iter().map(host_row));
            Ok(())
        }),
        RelayCommand::Remove { host, data } => operate(&data.folder, async |operator| {
            let host = find("computer", "hosts", &host, operator.hosts().await?, |it| (&it.id, &it.name))?;
            operator.remove(&host).await?;
            let said = format!("Removed {}. A new invite lets it back in.", host.name.as_ref().unwrap_or(&host.id));
            out.tell(json!({ "id": host.id, "name": host.name }), said);
            Ok(())
        }),
    }
}

pub(super) fn operate(folder: &Path, work: impl AsyncFnOnce(Operator<'_>) -> Result<()>) -> Result<()> {
    let store = Store::open(folder)?;
    process::block_on(async {
        match store.nats()? {
            Some(nats) => work(Operator(&store, Some(&Cluster::join(&nats).await?))).await,
            None => work(Operator(&store, None)).await,
        }
    })
}

impl Operator<'_> {
    /// The invite, and the line to paste on a computer.
    pub(super) async fn invite(self, name: Option<String>) -> Result<(String, String)> {
        let invite = match self.1 {
            Some(cluster) => cluster.invite_named(name).await?.expose(),
            None => self.0.invite_named(name)?.expose(),
        };
        let instruction = instruction(self.0, &invite)?;
        Ok((invite, instruction))
    }

    async fn invites(self) -> Result<Vec<InviteEntry>> {
        Ok(if let Some(cluster) = self.1 { cluster.invites().await? } else { self.0.invites()? })
    }

    async fn withdraw(self, invite: &InviteEntry) -> Result<bool> {
        Ok(if let Some(cluster) = self.1 { cluster.withdraw(invite).await? } else { self.0.withdraw(invite)? })
    }

    pub(super) async fn hosts(self) -> Result<Vec<HostEntry>> {
        Ok(if let Some(cluster) = self.1 { cluster.hosts().await? } else { self.0.hosts()? })
    }

    async fn remove(self, host: &HostEntry) -> Result<()> {
        if let Some(cluster) = self.1 { Ok(cluster.remove_host(host).await?) } else { Ok(self.0.remove_host(host)?) }
    }
}

fn instruction(store: &Store, invite: &str) -> Result<String> {
    let (url, hint) = match store.public_url()?.filter(|url| url.is_plain()) {
        Some(url) => (String::from(url), ""),
        None => (ADDRESS_PLACEHOLDER.into(), ", with this relay's address in place of URL"),
    };
    Ok(format!(
        "On the computer, paste this into `wicket setup` or run it, within seven days{hint}:\n  wicket init --relay {url} --invite {invite}"
    ))
}

/// An id wins over a name, which may be anything.
fn find<T>(
    noun: &str,
    list_command: &str,
    given: &str,
    mut all: Vec<T>,
    names: fn(&T) -> (&String, &Option<String>),
) -> Result<T> {
    let has_id = all.iter().any(|it| names(it).0 == given);
    all.retain(|it| if has_id { names(it).0 == given } else { names(it).1.as_deref() == Some(given) });
    match (all.pop(), all.len()) {
        (Some(only), 0) => Ok(only),
        (Some(_), _) => bail!("Several {noun}s have that name. Give an id from `wicket relay {list_command}`."),
        // Not repeated, since it may be an invite's secret.
        (None, _) => bail!("No {noun} has that id or name. See `wicket relay {list_command}`."),
    }
}

fn host_row(HostEntry { id, name, online, offline_since, .. }: HostEntry) -> [String; 3] {
    let state = match offline_since {
        _ if online => "online".into(),
        Some(since) => format!("left {}", format::ago(Duration::from_secs(now().wall.seconds().saturating_sub(since)))),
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

/// What an invite's line has for the address of a relay that does not know its own.
pub(super) const ADDRESS_PLACEHOLDER: &str = "URL";
const SERVE_EXAMPLES: &str = "Examples:
  wicket relay serve --data relay-data --domain relay.example.com
  wicket relay serve --data relay-data --public-url relay.example.com --trusted-proxy 127.0.0.1";
