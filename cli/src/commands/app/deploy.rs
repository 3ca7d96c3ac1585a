//! `app deploy` and `app rollback`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use wicket_api::{Error, Home};
use wicket_apps::{Listing, changes, folders, is_page_part, start_page_problem};
use wicket_daemon::admin::{self, AppInfo};
use wicket_daemon::apps::{self, Deployment, Manifest, Prepared, Source, Upstream};
use wicket_daemon::now;
use wicket_pairing::text::visible_line;

use crate::format::apps::{describe, people_with};
use crate::output::{self, Output};
use crate::{format, input};

#[derive(Args)]
pub(crate) struct DeployArgs {
    /// Deploying under the same name again keeps its shares and its data
    name: String,
    /// The folder with its index.html, or with the app.toml that names its server
    #[arg(required_unless_present_any = ["socket", "upstream"], conflicts_with_all = ["socket", "upstream"])]
    dir: Option<PathBuf>,
    /// Front the server on this Unix socket
    #[arg(long, value_name = "PATH", conflicts_with = "upstream")]
    socket: Option<PathBuf>,
    /// Front the server at this loopback address, such as localhost:3000
    #[arg(long, value_name = "URL")]
    upstream: Option<Upstream>,
    /// The file with its title, its icon and what it asks for [default: app.toml in DIR]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Grant what that file asks for, without asking you
    #[arg(long)]
    yes: bool,
}

#[derive(Args)]
pub(crate) struct RollbackArgs {
    name: String,
    /// Also return its data to how it was when that version was replaced [default: ask; with --yes, keep it as it is]
    #[arg(long)]
    data: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub(super) fn deploy(home: &Home, args: DeployArgs, out: Output) -> Result<()> {
    let source =
        args.dir.map(Source::Folder).or(args.socket.map(Source::Socket)).or(args.upstream.map(Source::Upstream));
    let Some(source) = source else { bail!("Give a folder, --socket or --upstream.") };
    let prepared = apps::prepare(home, &args.name, source, args.manifest.as_deref())?;
    let Deployment { name, source, manifest, .. } = prepared.deployment.clone();
    wicket_apps::secrets::named(home, &name, &manifest.secrets)?;
    let deployed = own_app(home, &name)?;
    let earlier = deployed.as_ref().and_then(|app| app.deployment.as_ref());
    if let Some(app) = deployed.as_ref().filter(|_| is_unchanged(home, earlier, &prepared)) {
        let mut json = describe(app);
        json["unchanged"] = true.into();
        out.tell(json, format!("{name} is the same as its deployed version, so nothing was changed."));
        return Ok(());
    }
    confirm(home, &prepared, deployed.as_ref(), args.yes, out)?;

    let staged = prepared.staged.as_ref().filter(|_| matches!(source, Source::Folder(_)));
    let problem = staged.and_then(|staged| start_page_problem(staged.path()));
    let (unreachable, left_out) =
        (prepared.unreachable.clone(), prepared.listing.as_ref().map(|it| it.left_out.clone()));
    let app = admin::deploy(home, prepared)?;
    let mut json = describe(&app);
    json["left_out"] = left_out.unwrap_or_default().into();
    out.tell(json, format!("Deployed {name} from {source}. It is for: {}.", people_with(&app)));
    if !source.has_files() {
        out.say("wicket does not confine that server: it can do all that its user can.");
    }
    if let Some(problem) = problem {
        output::print_error(format!("The app will not open. {problem}"));
    }
    if let Some(file) = unreachable {
        output::print_error(format!(
            "The name {file:?} is not UTF-8 text, so no page can load it. Rename it, and deploy again."
        ));
    }
    out.say(match earlier {
        None => format!("To share it: `wicket app share {name} PERSON`."),
        Some(_) => format!("To go back: `wicket app rollback {name}`."),
    });
    Ok(())
}

pub(super) fn roll_back(home: &Home, RollbackArgs { name, data, yes }: RollbackArgs, out: Output) -> Result<()> {
    let app = own_app(home, &name)?.ok_or_else(|| Error::NoSuchApp(visible_line(&name)))?;
    let (Some(current), Some(previous)) = (app.deployment, app.previous) else {
        return Err(Error::NoEarlierVersion(name).into());
    };
    let ago = |deployment: &Deployment| format::ago(now().wall.since(deployment.deployed_at));
    let mut with_data = data;
    if !yes {
        let mut question = format!("{name} would return to the version that was deployed {}.\n", ago(&previous));
        if previous.manifest != current.manifest {
            question += &format!("{}\n", asks(&name, &previous.manifest));
        }
        match input::asks_person(&format!("{question}Roll it back?"))? {
            Some(true) => {}
            Some(false) => bail!("Nothing was changed."),
            None => bail!("{question}Nothing was changed, since there is no terminal to ask you. Add --yes."),
        }
        if !data && previous.source.has_files() {
            let question =
                format!("Also return its data to how it was {}? That undoes what people did since.", ago(&current));
            with_data = input::asks_person(&question)? == Some(true);
        }
    }
    let app = admin::roll_back(home, &name, &current.version, with_data)?;
    let mut json = describe(&app);
    json["data_returned"] = with_data.into();
    let (data, flag) =
        if with_data { (format!("as it was {}", ago(&current)), " --data") } else { ("as it is".into(), "") };
    out.tell(json, format!("{name} is at the version that it had before, with its data {data}."));
    out.say(format!("To undo this, until the next deployment: `wicket app rollback {name}{flag}`."));
    if let Some(folder) = Some(folders::undone(home, &name)).filter(|folder| with_data && folder.exists()) {
        out.say(format!("The data that was undone stays in {} until you delete it.", folder.display()));
    }
    Ok(())
}

fn own_app(home: &Home, name: &str) -> Result<Option<AppInfo>> {
    Ok(admin::apps(home)?.into_iter().find(|app| app.deployment.as_ref().is_some_and(|own| own.name == name)))
}

/// A new version would reload the app on every phone, and take the place of the version to roll back to.
fn is_unchanged(home: &Home, earlier: Option<&Deployment>, prepared: &Prepared) -> bool {
    let (Some(earlier), Some(staged), new) = (earlier, &prepared.staged, &prepared.deployment) else { return false };
    let has_same_files = || {
        changes::changed(Some(&folders::snapshot(home, &earlier.version)), staged.path()).is_ok_and(|it| it.is_empty())
    };
    earlier.manifest == new.manifest && earlier.source == new.source && has_same_files()
}

fn confirm(home: &Home, prepared: &Prepared, deployed: Option<&AppInfo>, yes: bool, out: Output) -> Result<()> {
    let Deployment { name, manifest, source, .. } = &prepared.deployment;
    let earlier = deployed.and_then(|app| app.deployment.as_ref());
    // Asking again for what is already granted would teach people to add --yes, which grants anything.
    let asks_more = *manifest != Manifest::default() && earlier.is_none_or(|earlier| earlier.manifest != *manifest);
    let loses_server = matches!(source, Source::Folder(_)) && earlier.is_some_and(|it| it.manifest.server.is_some());
    let loses_private =
        earlier.is_some_and(|it| it.manifest.private.iter().any(|path| !manifest.private.contains(path)));

    let earlier_files = earlier.filter(|it| matches!(it.source, Source::Folder(_)));
    let earlier_files = earlier_files.map(|earlier| folders::snapshot(home, &earlier.version));
    let is_new = |path: &&String| earlier_files.as_ref().is_none_or(|old| !old.join(path).exists());
    let new: Vec<_> = prepared.listing.iter().flat_map(|listing| &listing.public).filter(is_new).collect();
    // Each build gives its scripts and styles new names.
    let adds_content = new.iter().any(|path| ![".js", ".css", ".map"].iter().any(|ending| path.ends_with(ending)));
    let adds_document = new.iter().any(|path| !is_page_part(path) && !path.ends_with(".map"));
    let is_shared = deployed.is_some_and(|app| !app.shares.is_empty());
    let publishes_more = if input::is_terminal() { adds_content } else { adds_document && is_shared };

    let parts = [
        loses_server.then(|| format!("{name} has a server, and this version has none. Is its app.toml missing?")),
        loses_private.then(|| "This version's app.toml names fewer files under `private`.".into()),
        prepared.listing.as_ref().map(|listing| files(listing, new)),
        asks_more.then(|| asks(name, manifest)),
    ];
    let summary = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    let needs_word = !yes && (asks_more || loses_server || loses_private || publishes_more);
    if !needs_word {
        if !summary.is_empty() {
            out.say(summary);
        }
        return Ok(());
    }
    match input::asks_person(&format!("{summary}\nDeploy it?"))? {
        Some(true) => Ok(()),
        Some(false) => bail!("Nothing was deployed."),
        None => {
            bail!("{summary}\nNothing was deployed, since there is no terminal to ask you. To grant that, add --yes.")
        }
    }
}

fn asks(name: &str, manifest: &Manifest) -> String {
    let mut lines = vec![format!("{name} asks for:")];
    lines.extend(manifest.asks().iter().map(|(label, text)| format!("  {label:<8} {}", visible_line(text))));
    let warning = "With any outside host, a dishonest app can send whatever it shows anywhere.";
    lines.push(if manifest.network.is_empty() { "  and no outside host." } else { warning }.into());
    lines.join("\n")
}

/// `new` are those that were not public until now.
fn files(Listing { public, left_out }: &Listing, new: Vec<&String>) -> String {
    let mut text = format!("Everyone who has the app can fetch {}", format::count(public.len(), "file"));
    text += match new.len() {
        0 => ", none of them new.",
        count if count == public.len() => ":\n",
        _ => ". These are new:\n",
    };
    // Data and documents come first, since those are what an owner may not mean to publish.
    let (parts, others): (Vec<_>, Vec<_>) = new.into_iter().partition(|path| is_page_part(path));
    text += &some_of([others, parts].concat());
    if !left_out.is_empty() {
        text += &format!("\nThese are left out:\n{}", some_of(left_out.iter().collect()));
    }
    text + "\nTo change that, list files or folders under `private` or `public` in app.toml."
}

/// The first few paths, and then how many more each folder holds.
fn some_of(paths: Vec<&String>) -> String {
    let (shown, rest) = paths.split_at(paths.len().min(MAX_SHOWN));
    let mut folders = std::collections::BTreeMap::<_, usize>::new();
    for path in rest {
        *folders.entry(path.split_once('/').map_or(".", |(folder, _)| folder)).or_default() += 1;
    }
    let more = folders.iter().map(|(folder, count)| format!("{count} more in {folder}/"));
    let lines = shown.iter().map(ToString::to_string).chain(more).map(|line| format!("  {}", visible_line(&line)));
    lines.collect::<Vec<_>>().join("\n")
}

const MAX_SHOWN: usize = 25;
