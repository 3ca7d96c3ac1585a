//! `pair`: the QR, the code, its fleets and a countdown, then the device that paired.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use wicket_api::{Error, Home};
use wicket_daemon::admin::{self, CodeFor, Offered, PairEvent, Paired, Pairing};
use wicket_daemon::{Origin, now};
use wicket_pairing::ledger::MAX_GRANT_FLEETS;
use wicket_pairing::link::for_installing;
use wicket_pairing::text::guest_name;

use crate::format;
use crate::format::pairing::instructions;
use crate::output::{self, Output};
use crate::process::project_unless_named;
use crate::qr::Qr;
use crate::web_app;

#[derive(Args)]
pub(crate) struct PairArgs {
    /// A fleet that the code covers; up to eight [default: the current folder's]
    #[arg(long = "fleet", value_name = "[COMPUTER/]NAME")]
    fleets: Vec<String>,
    /// Pair a phone of this person's, which gets only the apps that you share with them
    #[arg(long, value_name = "PERSON", conflicts_with = "fleets")]
    guest: Option<String>,
    #[command(flatten)]
    qr: QrImage,
}

#[derive(Args)]
pub(crate) struct QrImage {
    /// Also write the QR to this SVG file
    #[arg(long, value_name = "FILE")]
    pub(super) qr_image: Option<PathBuf>,
}

pub(super) fn run(home: &Home, args: PairArgs, out: Output) -> Result<()> {
    let image = args.qr.qr_image.as_deref();
    let Some(guest) = args.guest else {
        let project = project_unless_named(&args.fleets)?;
        let has_named_fleets = !args.fleets.is_empty();
        let fleets = args.fleets.into_iter().map(Into::into).collect();
        let paired = pair(home, CodeFor::Device { project: project.clone(), fleets }, image, out)?;
        if !has_named_fleets {
            mention_other_fleets(home, &project, &paired, out);
        }
        if !paired.has_recovery_link {
            out.say("\nNext: `wicket recovery`. It gives a recovery link that signs this phone out\nif it is stolen while you are away from your computers.");
        }
        return Ok(());
    };
    if !out.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        offer_to_install(home, &guest)?;
    }
    let person = pair(home, CodeFor::Guest(guest), image, out)?.device.person;
    if admin::people(home)?.iter().any(|guest| guest.name == person && guest.shares.is_empty()) {
        out.say(format!("\nNext: `wicket app share APP PERSON`. {person} has no app yet."));
    }
    Ok(())
}

/// Someone who replaces a lost phone would otherwise miss the prompts of their other fleets. The pairing has succeeded,
/// so a daemon that has stopped since is no reason to fail.
fn mention_other_fleets(home: &Home, project: &str, paired: &Paired, out: Output) {
    let pairable = admin::board(home, project).map(|board| board.pairable).unwrap_or_default();
    let labels = pairable.into_iter().map(|fleet| fleet.label);
    let others: Vec<_> = labels.filter(|label| !paired.device.fleets.contains(label)).collect();
    let flags = others.iter().take(MAX_GRANT_FLEETS).flat_map(|label| ["--fleet", label]);
    if let Ok(flags) = shlex::try_join(flags)
        && !others.is_empty()
    {
        out.say(format!("\nIt gets no prompts from: {}\nTo add those: `wicket pair {flags}`.", others.join(", ")));
    }
}

/// Comes before the code is made, so that its five minutes are not spent on installing.
fn offer_to_install(home: &Home, guest: &str) -> Result<()> {
    let (guest, status) = (guest_name(guest).ok_or(Error::GuestName)?, admin::status(home)?);
    if !status.running {
        return Err(Error::NotRunning.into());
    }
    let Some(web_app) = status.config.web_app() else { return Ok(()) };
    let connected = status.routes.iter().filter(|info| info.connected).find_map(|info| info.route.relay());
    let link = for_installing(&web_app, connected.or(status.config.relay.as_ref().map(Origin::as_str)));
    let text = [
        "First, for",
        &format!("  {guest}"),
        "scan the QR or send",
        "the link. Its page",
        "shows how to put the",
        "app on the phone.",
        "",
        "It holds no secret,",
        "and does not expire.",
    ];
    show(&link, &Qr::new(&link)?, &text.map(String::from), None);
    output::raw("Press Enter when the app is open on that phone, to get the code. ");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

/// Returns once a device has paired.
pub(super) fn pair(home: &Home, code_for: CodeFor, image: Option<&Path>, out: Output) -> Result<Paired> {
    pair_without_advice(home, code_for, image, out).inspect(|paired| advise(paired, out))
}

/// The same for a caller that deals with wrong check words itself.
pub(super) fn pair_without_advice(home: &Home, code_for: CodeFor, image: Option<&Path>, out: Output) -> Result<Paired> {
    let (pairing, offered) = web_app::start_pairing(home, code_for)?;
    if offered.config.web_app().is_none() && !out.json {
        output::print_error(super::web::NO_WEB_APP);
    }
    let qr = Qr::new(&offered.link)?;
    let _image = image.map(|path| qr.save(path)).transpose()?;
    if !out.json {
        show(&offered.link, &qr, &instructions(&offered), image);
    }
    wait_for_device(pairing, &offered, out)
}

/// The same for a link that only this computer can open, and that a phone's camera would scan in vain.
pub(super) fn pair_browser_here(home: &Home, code_for: CodeFor, out: Output) -> Result<Paired> {
    let (pairing, offered) = web_app::start_pairing(home, code_for)?;
    out.say(format!("Open this pairing link in a browser on this computer:\n\n  {}\n", offered.link));
    wait_for_device(pairing, &offered, out).inspect(|paired| advise(paired, out))
}

fn wait_for_device(pairing: Pairing, offered: &Offered, out: Output) -> Result<Paired> {
    let PairEvent::Paired(paired) = watch(pairing, offered, out)? else { return Err(Error::OtherVersion.into()) };
    let Paired { device, check_words, unmailed, .. } = &paired;
    out.data(json!({ "device": device.id, "name": device.name, "person": device.person, "fleets": device.fleets, "check_words": check_words }));
    out.say(format!("\nPaired {} ({}) with: {}", device.name, device.id, format::devices::holdings(device)));
    if !device.fleets.is_empty() {
        out.say(format!("Its rights: {} (see `wicket devices rights`)", format::devices::rights(device)));
    }
    out.say(format!("Its screen should show these words: {check_words}"));
    super::link::warn_unmailed(unmailed);
    Ok(paired)
}

fn advise(Paired { device, namesakes, .. }: &Paired, out: Output) {
    out.say(format!("If it does not, run `wicket revoke {}`.", device.id));
    for id in namesakes {
        out.say(format!(
            "An older device has that name, so this one got a number.\nIf this one replaces it: `wicket revoke {id}`."
        ));
    }
}

/// Counts down until the code is used, and returns how it was.
pub(super) fn watch(mut pairing: Pairing, offered: &Offered, out: Output) -> Result<PairEvent> {
    let Offered { code, link, expires_at, fleets, guest, .. } = offered;
    out.data(
        json!({ "code": code, "link": link, "expires_at": expires_at.seconds(), "fleets": fleets, "guest": guest }),
    );
    let live = !out.json && std::io::stdout().is_terminal();
    if !live {
        out.say("The code works once, and expires in 5 minutes.");
    }
    ensure!(!output::is_lost(), "The code could not be shown, and is cancelled.");
    let mut warning = String::new();
    let ended = loop {
        if live {
            let left = expires_at.since(now().wall).as_millis().div_ceil(1000);
            // No line feed: a QR can fill every other row of the terminal.
            output::raw(&format!("{CLEAR_LINE}Expires in {}:{:02}. {warning}Ctrl-C cancels.", left / 60, left % 60));
        }
        match pairing.next(TICK) {
            Ok(None) => {}
            Ok(Some(PairEvent::WrongTry { tries_left })) => {
                warning = format!("A wrong code was tried; {tries_left} more will cancel this one. ");
                if !live && tries_left > 0 {
                    output::print_error(warning.trim_end());
                }
            }
            Ok(Some(PairEvent::Expired)) => break Err(Error::CodeExpired),
            Ok(Some(used)) => break Ok(used),
            Err(error) => break Err(error),
        }
    };
    if live {
        output::raw(CLEAR_LINE);
    }
    Ok(ended?)
}

fn show(link: &str, qr: &Qr, text: &[String], image: Option<&Path>) {
    let out = Output { json: false };
    let (rows, columns) = terminal_size().unwrap_or((usize::MAX, usize::MAX));
    let lines = qr.lines();
    out.say(format!("Open this pairing link on the phone:\n{link}"));
    if let Some(path) = image {
        out.say(format!("The QR is also in {}.", path.display()));
    }
    if lines.len() >= rows || qr.columns() > columns {
        let size = format!("{} columns and {} rows", qr.columns(), lines.len() + 1);
        out.say(format!("\nThe QR needs {size}. Enlarge the window, or add --qr-image qr.svg.\n"));
        for line in text.iter() {
            out.say(line);
        }
        return;
    }
    // The text goes beside the QR where it fits, since below there may be no row left.
    let room = columns.saturating_sub(qr.columns() + GAP);
    let wrapped: Vec<_> = text.iter().flat_map(|line| wrap(line, room.max(MIN_TEXT))).collect();
    let beside = if room >= MIN_TEXT && wrapped.len() <= lines.len() { wrapped } else { Vec::new() };
    if beside.is_empty() {
        out.say(format!("\n{}", text.join("\n")));
    }
    let top = lines.len().saturating_sub(beside.len()) / 2;
    for (row, line) in lines.iter().enumerate() {
        output::raw(line);
        let words = row.checked_sub(top).and_then(|index| beside.get(index)).filter(|words| !words.is_empty());
        out.say(words.map(|words| format!("{:GAP$}{words}", "")).unwrap_or_default());
    }
}

/// Only the indented lines, with addresses and names, can be too long.
fn wrap(line: &str, width: usize) -> Vec<String> {
    let Some(rest) = line.strip_prefix("  ") else { return vec![line.into()] };
    let mut lines: Vec<String> = Vec::new();
    for character in rest.chars() {
        match lines.last_mut() {
            Some(last) if output::columns(&format!("{last}{character}")) <= width => last.push(character),
            _ => lines.push(format!("  {character}")),
        }
    }
    lines
}

fn terminal_size() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    (size.ws_row > 0 && size.ws_col > 0).then(|| (size.ws_row.into(), size.ws_col.into()))
}

const CLEAR_LINE: &str = "\r\x1b[K";
const GAP: usize = 2;
/// The longest line that cannot be wrapped.
const MIN_TEXT: usize = 21;
const TICK: Duration = Duration::from_millis(250);
