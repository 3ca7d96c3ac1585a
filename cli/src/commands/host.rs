//! `init` and `up`.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::daemon::Daemon;
use wicket_daemon::{Config, Init, Initialised, Iroh, IrohChange, Origin, WebSource, WebUrl};
use wicket_pairing::typed;
use wicket_transport::public_iroh_relays;

use super::relay::ADDRESS_PLACEHOLDER;
use super::web::{self, NO_WEB_APP, SHARED_ORIGIN};
use crate::output::{self, Output};
use crate::{process, web_app};

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The relay to dial. Give it up to three times for spares, which phones turn to when the first fails
    #[arg(long, value_name = "URL")]
    relay: Vec<Origin>,
    /// Stop using relays, and use iroh alone
    #[arg(long, conflicts_with = "relay")]
    no_relay: bool,
    /// Be reachable over iroh, which needs no server of your own
    #[arg(long)]
    iroh: bool,
    /// Stop using iroh
    #[arg(long, conflicts_with_all = ["iroh", "iroh_relays", "direct"])]
    no_iroh: bool,
    /// An iroh relay; the first of up to eight that answers is used [default: iroh's public ones]
    #[arg(long = "iroh-relay", value_name = "URL")]
    iroh_relays: Vec<Origin>,
    /// Let iroh try direct paths. This opens UDP ports
    #[arg(long)]
    direct: bool,
    /// Go back to iroh's relays alone, with no open port
    #[arg(long, conflicts_with = "direct")]
    no_direct: bool,
    /// From `wicket relay invite`; needed once for each relay
    // Parsed later, because clap would repeat a mistyped one in its error.
    #[arg(long, env = "WICKET_INVITE", hide_env_values = true, value_name = "TOKEN")]
    invite: Option<String>,
    /// Where the web app is served already, such as by `wicket web publish` on another computer
    #[arg(long, value_name = "URL")]
    web_url: Option<WebUrl>,
    /// Let phones load the web app from the relay. Whoever controls the relay can then act as your phones
    #[arg(long, conflicts_with_all = ["web_url", "no_relay"])]
    web_from_relay: bool,
    /// What phones call this computer [default: its host name]
    #[arg(long)]
    name: Option<String>,
    /// While you are away and a run is live, keep this computer awake for up to so long; 0 turns that off
    #[arg(long, value_name = "MINUTES")]
    keep_awake: Option<u32>,
}

pub(super) fn init(home: &Home, args: InitArgs, out: Output) -> Result<()> {
    let switch = |on: bool, off: bool| (on || off).then_some(on);
    let (on, direct) = (switch(args.iroh, args.no_iroh), switch(args.direct, args.no_direct));
    ensure!(!args.relay.iter().any(is_placeholder), "Put the relay's address in place of {ADDRESS_PLACEHOLDER}.");
    let web = if args.web_from_relay { Some(WebSource::Relay) } else { args.web_url.map(web_address).transpose()? };
    let mut relays = args.relay.into_iter();
    let init = Init {
        relay: if args.no_relay { Some(None) } else { relays.next().map(Some) },
        spare_relays: relays.collect(),
        iroh: IrohChange { on, relays: args.iroh_relays, direct },
        shortcut: None,
        invite: args.invite.map(|invite| typed::symbols(&invite).parse()).transpose()?,
        web,
        name: args.name,
        keep_awake_minutes: args.keep_awake,
    };
    out.say(about_web_app(&initialise(home, init, out)?));
    out.say("\nNext: `wicket setup` takes you through the rest. By hand, that is `wicket up`,\nand then `wicket pair` and `wicket connect claude`.");
    Ok(())
}

pub(super) fn is_placeholder(relay: &Origin) -> bool {
    relay.url().host_str().is_some_and(|host| host.eq_ignore_ascii_case(ADDRESS_PLACEHOLDER))
}

pub(super) fn web_address(url: WebUrl) -> Result<WebSource> {
    ensure!(
        !url.is_among_other_sites(),
        "That address is a folder among an account's other sites. {SHARED_ORIGIN} Use `wicket web publish` instead."
    );
    Ok(WebSource::Address(url))
}

pub(super) fn initialise(home: &Home, init: Init, out: Output) -> Result<Config> {
    let Initialised { old, new } =
        out.waiting("Connecting", || process::block_on(async { Ok(init.run(home).await?) }))?;
    out.data(describe(home, &new));
    for relay in new.relays() {
        out.say(format!("The relay at {relay} has admitted this computer, {}.\n", new.name));
    }
    if let Some(iroh) = &new.iroh {
        out.say(about_iroh(&new.name, iroh));
    }
    warn(&new, old.as_ref());
    if let Some(old) = &old {
        web::note_move(home, old, &new)?;
    }
    Ok(new)
}

pub(super) fn up(home: &Home, out: Output) -> Result<()> {
    process::prepare_to_serve(process::Log::Daemon)?;
    process::block_on(async {
        let (stop, daemon) = (process::stop_signal()?, Daemon::start(home).await?);
        super::service::stored_paths::repair(home);
        let config = daemon.config();
        out.tell(describe(home, config), format!("The daemon of {} is running. Ctrl-C stops it.", config.name));
        tokio::select! {
            biased;
            () = daemon.run(None, stop) => Ok(()),
            never = web_app::watch(home) => match never {},
        }
    })
}

pub(super) fn describe(home: &Home, config: &Config) -> Value {
    json!({
        "name": config.name,
        "home": home.path().to_string_lossy(),
        "relay": config.relay,
        "spare_relays": config.spare_relays,
        "iroh": config.iroh.as_ref().map(|it| json!({ "relays": it.relays, "direct": it.direct, "public": is_public(it) })),
        "web_url": config.web_app().map(String::from),
        "relay_serves_web_app": config.relay_serves_web_app(),
    })
}

/// What `--direct` means, or its absence.
pub(super) fn ports(Iroh { direct, .. }: &Iroh) -> &'static str {
    if *direct { "open UDP ports for direct paths; callers learn this computer's addresses" } else { "no open port" }
}

pub(super) fn about_web_app(config: &Config) -> String {
    match config.web_app() {
        Some(address) if config.trusts_remote_relay() => format!(
            "Phones load the web app from the relay, {address}\n\
             Whoever controls the relay could serve a changed app, and so act as your phones.\n\
             To rule that out, run `wicket web publish` before you pair."
        ),
        Some(address) if config.relay_serves_web_app() => {
            format!("Browsers load the web app from the relay on this computer, {address}")
        }
        Some(address) => format!(
            "Phones load the web app from {address}\n\
             The relay serves no code, so even a hostile one cannot read or forge anything.\n\
             Whoever controls that address could change the app. Keep no other pages there."
        ),
        None if config.relay.is_some() => format!(
            "{NO_WEB_APP}\nOr add --web-from-relay, if you accept that whoever controls the relay can act as your phones."
        ),
        None => NO_WEB_APP.into(),
    }
}

fn about_iroh(name: &str, iroh: &Iroh) -> String {
    let whose = if is_public(iroh) {
        "iroh's public relays. Their operator, n0, can read\nnothing, but sees addresses, sizes and times, and may limit the speed. To use\nothers, add --iroh-relay URL. They are:"
    } else {
        "these iroh relays:"
    };
    let relays: String = iroh.relays.iter().map(|relay| format!("  {relay}\n")).collect();
    format!("Phones reach {name} through {whose}\n{relays}It has {}.\n", ports(iroh))
}

fn is_public(iroh: &Iroh) -> bool {
    public_iroh_relays().is_ok_and(|public| iroh.relays == public)
}

fn warn(new: &Config, old: Option<&Config>) {
    let web_origin = new.web_app().and_then(|url| url.origin().ascii_serialization().parse().ok());
    if !relays(new).chain(&web_origin).all(Origin::is_secure) {
        output::print_error(
            "Browsers need HTTPS for the web app and the relay. Without it only `wicket phone` can pair.",
        );
    }
    let Some(old) = old else { return };
    let mut waits_at = new.relays().chain(new.iroh.iter().filter_map(|iroh| iroh.relays.first()));
    if !waits_at.any(|relay| relays(old).any(|known| known == relay)) {
        output::print_error(
            "No route is left that paired devices know, so they must pair again, and a recovery link must be made \
             anew. To spare them that, keep an old route beside the new one until each has connected once.",
        );
    } else if old.routes() != new.routes() {
        output::print_error("Devices learn the new routes when they next connect. Make a recovery link anew.");
    }
}

fn relays(config: &Config) -> impl Iterator<Item = &Origin> {
    config.relays().chain(config.iroh.iter().flat_map(|iroh| &iroh.relays))
}

pub(super) const INIT_EXAMPLES: &str = "Examples:
  wicket init --relay https://relay.example.com --invite TOKEN
  wicket init --iroh";
