//! `app`.

mod deploy;
pub(super) mod new;
pub(super) mod people;
pub(super) mod propose;
mod server;

use anyhow::{Result, bail};
use clap::Subcommand;
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::Config;
use wicket_daemon::admin::{self, AppInfo, Changed, Shared};
use wicket_daemon::apps::{Manifest, Source};
use wicket_pairing::app::Access;

use super::link::warn_unmailed;
use crate::format;
use crate::format::apps::{describe, people_with, problems_of, source_of};
use crate::output::{self, Output};
use crate::web_app;

#[derive(Subcommand)]
pub(crate) enum AppCommand {
    /// Write a small working app into a new folder, with instructions for an agent
    New { name: String },
    /// Put an app on your phones: a snapshot of a folder, with its server if it has one, or a server that you run
    Deploy(deploy::DeployArgs),
    /// Return an app to the version before its last deployment
    Rollback(deploy::RollbackArgs),
    /// Give an app's server a secret, read from standard input or a hidden prompt
    Secret(server::SecretArgs),
    /// Show what an app's server has printed
    Logs(server::LogsArgs),
    /// List the apps, and who has each
    List,
    /// Remove an app, and end its shares
    Remove {
        name: String,
        /// Also delete its data and its secrets [default: keep it for a later app of this name]
        #[arg(long)]
        data: bool,
    },
    /// Let a guest open an app. They can only look, unless you add --interact
    Share {
        #[arg(value_name = "[COMPUTER/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
        /// Let them make changes too
        #[arg(long)]
        interact: bool,
    },
    /// Take an app from a guest, and close it on their phones
    Unshare {
        #[arg(value_name = "[COMPUTER/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
    },
}

pub(super) fn run(home: &Home, command: AppCommand, out: Output) -> Result<()> {
    let offers_an_app = matches!(command, AppCommand::Deploy(_) | AppCommand::Share { .. });
    match command {
        AppCommand::New { name } => new::run(&name, out)?,
        AppCommand::Deploy(args) => deploy::deploy(home, args, out)?,
        AppCommand::Rollback(args) => deploy::roll_back(home, args, out)?,
        AppCommand::Secret(args) => server::secret(home, args, out)?,
        AppCommand::Logs(args) => server::logs(home, args, out)?,
        AppCommand::List => list(&admin::apps(home)?, out),
        AppCommand::Remove { name, data } => {
            let has_data = admin::remove_app(home, &name, data)?;
            out.tell(json!({ "name": name, "removed": true, "data_kept": has_data }), format!("Removed {name}."));
            if has_data {
                out.say(format!(
                    "Its data is kept for a later app of that name. To delete it: `wicket app remove {name} --data`."
                ));
            }
        }
        AppCommand::Share { name, person, interact } => {
            share(home, &name, &person, Some(if interact { Access::Interact } else { Access::View }), out)?;
        }
        AppCommand::Unshare { name, person } => share(home, &name, &person, None, out)?,
    }
    if offers_an_app && Config::load(home).is_ok_and(|config| web_app::lacks_app_origins(home, &config)) {
        crate::output::print_error(
            "No phone can open it yet, because the web app has no origins for mini apps. For them, run `wicket web publish --cloudflare`.",
        );
    }
    Ok(())
}

fn list(apps: &[AppInfo], out: Output) {
    if apps.is_empty() {
        return out.say("No app is deployed. Deploy one with `wicket app deploy NAME DIR`.");
    }
    for app in apps.iter() {
        out.data(describe(app));
    }
    let row = |app: &AppInfo| {
        let Manifest { title, network, .. } = app.deployment.as_ref().map(|it| it.manifest.clone()).unwrap_or_default();
        let network =
            if app.deployment.is_some() { format::list(&network).replace("https://", "") } else { String::new() };
        [app.label.clone(), title.unwrap_or_default(), source_of(app), network, people_with(app)]
    };
    out.table(["NAME", "TITLE", "SOURCE", "NETWORK", "FOR"], apps.iter().map(row));
    for problem in apps.iter().flat_map(problems_of) {
        out.say(format!("\n{problem}"));
    }
}

fn share(home: &Home, app: &str, person: &str, access: Option<Access>, out: Output) -> Result<()> {
    let Changed { what: shared, unmailed } = admin::share(home, app, person, access)?;
    let Shared { app, host, host_name, person, before, is_reachable, is_pending } = shared;
    let state = if is_pending { "pending" } else { "confirmed" };
    out.data(json!({ "name": app, "person": person, "access": access, "host": host_name, "state": state }));
    let when = if is_pending { format!(", once {host_name} has heard of it") } else { String::new() };
    out.say(match access {
        Some(Access::View) => format!("{person} can look at {app}{when}. To let them make changes, add --interact."),
        Some(Access::Interact) => format!("{person} can use {app}{when}."),
        None if before.is_none() && !is_pending => format!("{app} was not shared with {person}."),
        None => format!("{person} no longer has {app}{when}."),
    });
    if let Some(shared) = admin::apps(home)?.iter().find(|known| known.label == app).filter(|_| access.is_some()) {
        let may_need_login = shared.deployment.as_ref().is_some_and(|deployment| {
            !matches!(deployment.source, Source::Folder(_)) && deployment.manifest.login.is_empty()
        });
        if access == Some(Access::View) && may_need_login {
            out.say("They can send no form. If the app has a sign-in form, name it in app.toml: login = [\"/login\"].");
        }
        if let Some(link) = &shared.link {
            out.say(format!("On their phone, this address opens it: {link}"));
        }
    }
    if access.is_some() && !is_reachable {
        output::print_error(format!(
            "No phone of {person}'s is paired so that it reaches {app}. Run `wicket pair --guest` on {host_name}, or \
             offer the app to the desk with `wicket link offer --app`."
        ));
    }
    match unmailed.iter().find(|unmailed| unmailed.host == host) {
        Some(unmailed) if access.is_none() && !unmailed.lacks_mailbox => {
            bail!(
                "No letter could be left for {host_name}, which admits as before. Run this again, or run it there. {}",
                unmailed.problem
            )
        }
        _ => warn_unmailed(&unmailed),
    }
    Ok(())
}
