//! `init` and `up`.

use anyhow::Result;
use serde_json::{Value, json};
use wicket_agent_side::daemon::Daemon;
use wicket_agent_side::{Config, Home, Init, Initialised, Origin};

use crate::output::{self, Output};
use crate::{args, process};

pub(super) fn init(home: &Home, args: args::Init, out: Output) -> Result<()> {
    let args::Init { relay, invite, web_url, name } = args;
    let init = Init { relay, shortcut: None, invite: invite.as_deref().map(str::parse).transpose()?, web_url, name };
    let Initialised { old, new } = process::block_on(async { Ok(init.run(home).await?) })?;
    out.tell(describe(home, &new), format!("The relay at {} has admitted this host, {}.\n", new.relay, new.name));
    let web_app = new.web_app();
    out.say(if new.relay_serves_web_app() {
        format!(
            "Phones load the web app from the relay, {web_app}\n\
             The relay cannot read or forge your messages, but whoever controls it could\n\
             serve a changed app. To rule that out, put the files from `wicket web export`\n\
             on another origin and run `wicket init --web-url URL` before you pair."
        )
    } else {
        format!(
            "Phones load the web app from {web_app}\n\
             The relay serves no code, so even a hostile one cannot read or forge anything.\n\
             Whoever controls that address could change the app. Keep the files from\n\
             `wicket web export` there, and nothing else on its origin."
        )
    });
    out.say("\nNext: `wicket up`. Then, in another terminal, `wicket pair` and\n`wicket connect claude`.");
    warn(&new, old.as_ref());
    Ok(())
}

pub(super) fn up(home: &Home, out: Output) -> Result<()> {
    process::prepare_to_serve()?;
    process::block_on(async {
        let (stop, daemon) = (process::stop_signal()?, Daemon::start(home).await?);
        let config = daemon.config();
        out.tell(describe(home, config), format!("The daemon of {} is running. Ctrl-C stops it.", config.name));
        daemon.run(None, stop).await;
        Ok(())
    })
}

pub(super) fn describe(home: &Home, config: &Config) -> Value {
    json!({
        "name": config.name,
        "home": home.path().to_string_lossy(),
        "relay": config.relay,
        "web_url": config.web_app().as_str(),
        "relay_serves_web_app": config.relay_serves_web_app(),
    })
}

fn warn(new: &Config, old: Option<&Config>) {
    let web_origin = new.web_app().origin().ascii_serialization();
    let is_secure = |origin: &Origin| origin.is_loopback() || origin.as_str().starts_with("https:");
    if !is_secure(&new.relay) || !web_origin.parse().is_ok_and(|origin| is_secure(&origin)) {
        output::complain("Browsers need HTTPS for the web app and the relay. Without it only `wicket phone` can pair.");
    }
    if old.is_some_and(|old| old.relay != new.relay) {
        output::complain(
            "Devices that paired through the old relay must pair again, and a recovery link must be made anew.",
        );
    } else if old.is_some_and(|old| old.web_app().origin() != new.web_app().origin()) {
        output::complain(
            "Browsers that paired keep using the old web app. Revoke them, and pair again at the new one.",
        );
    }
}
