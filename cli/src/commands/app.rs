//! `app`.

pub(super) mod people;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::admin::{self, AppInfo, Changed, ShareInfo, Shared};
use wicket_daemon::apps::{self, Deployment, Manifest, Source, Upstream};
use wicket_pairing::app::{Access, Icon};

use super::link::warn_unmailed;
use crate::format;
use crate::format::apps::{people_with, source_of};
use crate::input;
use crate::output::{self, Output};

#[derive(Subcommand)]
pub(crate) enum AppCommand {
    /// Put an app on your phones: a snapshot of a folder, or a server that runs on this computer
    Deploy(DeployArgs),
    /// List the apps, and who has each
    List,
    /// Remove an app, and end its shares
    Remove {
        name: String,
        /// Also delete its shared data [default: keep it for a later app of this name]
        #[arg(long)]
        data: bool,
    },
    /// Let a guest open an app. They can only look, unless you add --interact
    Share {
        #[arg(value_name = "[HOST/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
        /// Let them make changes too
        #[arg(long)]
        interact: bool,
    },
    /// Take an app from a guest, and close it on their phones
    Unshare {
        #[arg(value_name = "[HOST/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
    },
}

#[derive(Args)]
pub(crate) struct DeployArgs {
    /// Deploying under the same name again keeps its shares and its data
    name: String,
    /// The folder with its index.html
    #[arg(required_unless_present_any = ["socket", "upstream"], conflicts_with_all = ["socket", "upstream"])]
    dir: Option<PathBuf>,
    /// Front the server on this Unix socket
    #[arg(long, value_name = "PATH", conflicts_with = "upstream")]
    socket: Option<PathBuf>,
    /// Front the server at this loopback address
    #[arg(long, value_name = "URL")]
    upstream: Option<Upstream>,
    /// The file with its title, icon and outside hosts [default: app.toml in DIR]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Grant what that file asks for, without asking you
    #[arg(long)]
    yes: bool,
}

pub(super) fn run(home: &Home, command: AppCommand, out: Output) -> Result<()> {
    match command {
        AppCommand::Deploy(args) => deploy(home, args, out)?,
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
    Ok(())
}

fn deploy(home: &Home, args: DeployArgs, out: Output) -> Result<()> {
    let source =
        args.dir.map(Source::Folder).or(args.socket.map(Source::Socket)).or(args.upstream.map(Source::Upstream));
    let Some(source) = source else { bail!("Give a folder, --socket or --upstream.") };
    let prepared = apps::prepare(home, &args.name, source, args.manifest.as_deref())?;
    let Deployment { name, source, manifest, .. } = prepared.deployment.clone();
    let earlier = admin::apps(home)?.into_iter().filter_map(|app| app.deployment).find(|earlier| earlier.name == name);
    // Asking again for what is already granted would teach people to add --yes, which grants anything.
    if manifest != Manifest::default() && earlier.as_ref().is_none_or(|earlier| earlier.manifest != manifest) {
        confirm(&name, &manifest, args.yes, out)?;
    }
    let (has_start_page, unreachable) = (prepared.has_start_page, prepared.unreachable.clone());
    let app = admin::deploy(home, prepared)?;
    out.tell(describe(&app), format!("Deployed {name} from {source}. It is for: {}.", people_with(&app)));
    if !matches!(source, Source::Folder(_)) {
        out.say("wicket does not confine that server: it can do all that its user can.");
    }
    if !has_start_page {
        output::print_error(
            "That folder has no index.html, so the app opens on an error page. Is there a built one, such as dist?",
        );
    }
    if let Some(file) = unreachable {
        output::print_error(format!(
            "The name {file:?} is not UTF-8 text, so no page can load it. Rename it, and deploy again."
        ));
    }
    if earlier.is_none() {
        out.say(format!("To share it: `wicket app share {name} PERSON`."));
    }
    Ok(())
}

fn confirm(name: &str, Manifest { title, icon, network }: &Manifest, yes: bool, out: Output) -> Result<()> {
    let icon = icon
        .as_ref()
        .map(|icon| if let Icon::Text { text } = icon { text.replace('\u{fe0f}', "") } else { "an image".into() });
    let mut lines = vec![format!("{name} asks for:")];
    lines.extend(title.iter().map(|title| format!("  title    {title}")));
    lines.extend(icon.iter().map(|icon| format!("  icon     {icon}")));
    lines.extend(network.iter().map(|origin| format!("  network  {origin}")));
    let warning = "With any outside host, a dishonest app can send whatever it shows anywhere.";
    lines.push(if network.is_empty() { "  and no outside host." } else { warning }.into());
    let asks = lines.join("\n");
    if yes {
        out.say(asks);
        return Ok(());
    }
    match input::asks_person(&format!("{asks}\nDeploy it?"))? {
        Some(true) => Ok(()),
        Some(false) => bail!("Nothing was deployed."),
        None => bail!("{asks}\nNothing was deployed, since there is no terminal to ask you. To grant that, add --yes."),
    }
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

fn describe(app: &AppInfo) -> Value {
    let shares =
        app.shares.iter().map(|ShareInfo { person, access, .. }| json!({ "person": person, "access": access }));
    let mut json = json!({ "name": app.label, "offered": app.is_offered, "shares": shares.collect::<Vec<_>>() });
    if let Some(Deployment { name, source, manifest, deployed_at, .. }) = &app.deployment {
        json["title"] = json!(manifest.title.as_ref().unwrap_or(name));
        json["kind"] = json!(match source {
            Source::Folder(_) => "folder",
            Source::Socket(_) => "socket",
            Source::Upstream(_) => "upstream",
        });
        json["source"] = json!(source.to_string());
        json["network"] = json!(manifest.network);
        json["deployed_at"] = json!(deployed_at.seconds());
        json["missing"] = json!(app.lacks_files);
    }
    json
}
