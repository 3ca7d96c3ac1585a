//! `app secret` and `app logs`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use wicket_api::{Error, Home};
use wicket_apps::server::log::{self, Line};
use wicket_apps::{folders, secrets};
use wicket_daemon::admin;
use wicket_pairing::text::visible_line;

use crate::input;
use crate::output::{self, Output};

#[derive(Args)]
pub(crate) struct SecretArgs {
    /// It need not be deployed yet
    app: String,
    /// As under `secrets` in its app.toml
    name: String,
    /// Forget the value
    #[arg(long)]
    remove: bool,
}

#[derive(Args)]
pub(crate) struct LogsArgs {
    app: String,
    /// How many of the latest lines to show
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 100)]
    lines: usize,
    /// Go on showing new lines
    #[arg(short, long)]
    follow: bool,
}

pub(super) fn secret(home: &Home, SecretArgs { app, name, remove }: SecretArgs, out: Output) -> Result<()> {
    home.require_initialised()?;
    secrets::check_names(&app, &name)?;
    let value = (!remove).then(|| input::secret(&name, secrets::MAX_VALUE)).transpose()?;
    secrets::set(home, &app, &name, value.as_deref().map(String::as_str))?;
    admin::stop_app_server(home, &app)?;
    let deployed = admin::apps(home)?.into_iter().filter_map(|it| it.deployment).find(|it| it.name == app);
    let text = match (remove, deployed.is_some_and(|deployed| deployed.manifest.secrets.contains(&name))) {
        (true, true) => {
            format!("Forgot {name}. The server of {app} needs it, and will not start until it is set again.")
        }
        (true, false) => format!("Forgot {name}."),
        (false, true) => format!("Stored {name}. The server of {app} has it from the next request on."),
        (false, false) => {
            format!("Stored {name}. {app} gets it once it is deployed with secrets = [\"{name}\"] in its app.toml.")
        }
    };
    out.tell(json!({ "name": app, "secret": name, "is_set": !remove }), text);
    Ok(())
}

pub(super) fn logs(home: &Home, LogsArgs { app, lines, follow }: LogsArgs, out: Output) -> Result<()> {
    let path = wicket_pairing::text::is_app_name(&app).then(|| folders::log(home, &app));
    let deployed = admin::apps(home)?.into_iter().find(|known| known.label == app);
    // A first deployment that has failed leaves a log, and no app.
    let path = path.filter(|path| deployed.is_some() || path.exists()).ok_or(Error::NoSuchApp(visible_line(&app)))?;
    let (known, mut position) = log::read(&path);
    if known.is_empty() {
        let has_server = deployed.is_some_and(|app| app.server.is_some());
        out.say(if has_server { "Its server has printed nothing yet." } else { "wicket runs no server for this app." });
    }
    known.iter().skip(known.len().saturating_sub(lines)).for_each(|line| show(line, out));
    while follow && !output::is_closed() {
        std::thread::sleep(FOLLOW_INTERVAL);
        log::read_on(&path, &mut position).iter().for_each(|line| show(line, out));
    }
    Ok(())
}

fn show(Line { at, is_note, text }: &Line, out: Output) {
    let from = if *is_note { "wicket" } else { "server" };
    let time = i64::try_from(*at).ok().and_then(|at| jiff::Timestamp::from_second(at).ok()).unwrap_or_default();
    out.tell(json!({ "at": at, "from": from, "text": text }), format!("{time}  {from}  {}", visible_line(text)));
}

const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);
