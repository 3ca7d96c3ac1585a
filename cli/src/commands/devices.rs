//! `devices`, `renew`, `rename` and `confirm`.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Map, Value, json};
use wicket_api::Home;
use wicket_daemon::admin::{self, Changed, DeviceInfo, RightsInfo, RightsReport, WantedRights};
use wicket_daemon::now;
use wicket_pairing::ledger::DeviceStatus;
use wicket_pairing::right::Right;

use super::link::warn_unmailed;
use crate::format::ago;
use crate::format::devices::{access, advice, holdings, last_seen, pending_rights, right_names, rights};
use crate::output::{self, Output};

#[derive(Args)]
pub(crate) struct DevicesArgs {
    /// Include the revoked ones
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<DevicesCommand>,
}

#[derive(Subcommand)]
enum DevicesCommand {
    /// List the paired devices. This is also what `wicket devices` alone does
    List {
        /// Include the revoked ones
        #[arg(long)]
        all: bool,
    },
    /// Show what a device may do, or set that
    #[command(after_help = RIGHTS_EXAMPLES)]
    Rights(RightsArgs),
}

#[derive(Args)]
struct RightsArgs {
    /// Its id or name
    device: String,
    /// The rights that it shall have. Any that is left out is taken away [default: only show them]
    #[arg(value_name = "RIGHT", value_delimiter = ',', ignore_case = true)]
    rights: Vec<RightArg>,
    /// Only in this fleet [default: in all that it holds]
    #[arg(long = "fleet", value_name = "[COMPUTER/]NAME")]
    fleets: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum RightArg {
    /// Answer prompts, and reply to a finished turn
    Answer,
    /// Read conversations and changes
    Read,
    /// Send messages to runs
    Send,
    /// Start and resume runs, in the projects that `wicket project` lists
    Start,
    /// Answer, read and send. It leaves `start` as it is
    All,
    /// None of them. It still sees prompts and the list of runs
    None,
}

pub(super) fn run(home: &Home, args: DevicesArgs, out: Output) -> Result<()> {
    match args.command {
        None => list(home, args.all, out),
        Some(DevicesCommand::List { all }) => list(home, all || args.all, out),
        Some(DevicesCommand::Rights(_)) if args.all => {
            bail!(
                "--all only lists revoked devices. To give a new pairing's rights: `wicket devices rights DEVICE all`."
            )
        }
        Some(DevicesCommand::Rights(args)) => show_or_set_rights(home, args, out),
    }
}

pub(super) fn renew(home: &Home, device: &str, out: Output) -> Result<()> {
    let Changed { what: device, unmailed } = admin::renew(home, device)?;
    out.tell(describe(&device), format!("Renewed {} ({}): {}.", device.name, device.id, access(&device)));
    if device.ends_soon(now().wall) {
        output::print_error("This computer cannot renew some of its fleets. Run this on their computers too.");
    }
    warn_unmailed(&unmailed);
    Ok(())
}

pub(super) fn rename(home: &Home, device: &str, name: &str, out: Output) -> Result<()> {
    let Changed { what: device, unmailed } = admin::rename(home, device, name)?;
    out.tell(describe(&device), format!("{} is now called {}.", device.id, device.name));
    warn_unmailed(&unmailed);
    Ok(())
}

pub(super) fn confirm(home: &Home, device: &str, out: Output) -> Result<()> {
    let device = admin::confirm_device(home, device)?;
    let fleets = holdings(&device);
    out.tell(describe(&device), format!("{} ({}) is admitted again, to: {fleets}", device.name, device.id));
    if !device.fleets.is_empty() {
        // The backup may be older than a change that took one away.
        out.say(format!("Its rights: {}", rights(&device)));
    }
    Ok(())
}

pub(super) fn table(devices: &[DeviceInfo], out: Output) {
    if devices.is_empty() {
        return out.say("No device is paired. Pair one with `wicket pair`.");
    }
    for device in devices.iter() {
        out.data(describe(device));
    }
    let now = now().wall;
    let row = |device: &DeviceInfo| {
        let seen = last_seen(device);
        let paired = ago(now.since(device.paired_at));
        [device.id.clone(), device.name.clone(), paired, seen, access(device), holdings(device)]
    };
    if devices.iter().all(|device| device.rights.is_none()) {
        return out.table(["ID", "NAME", "PAIRED", "LAST SEEN", "ACCESS", "FLEETS"], devices.iter().map(row));
    }
    let with_rights = |device: &DeviceInfo| {
        let [id, name, paired, seen, access, fleets] = row(device);
        [id, name, paired, seen, access, fleets, rights(device)]
    };
    out.table(["ID", "NAME", "PAIRED", "LAST SEEN", "ACCESS", "FLEETS", "RIGHTS"], devices.iter().map(with_rights));
}

pub(super) fn describe(device: &DeviceInfo) -> Value {
    let mut json = json!({
        "id": device.id,
        "name": device.name,
        "person": device.person,
        "fleets": device.fleets,
        "state": device.status,
        "online": device.online,
        "via": device.via,
        "paired_at": device.paired_at.seconds(),
        "last_seen": device.last_seen.map(|seen| seen.seconds()),
        "expires_at": device.expires_at.seconds(),
    });
    if let Some(fleets) = &device.rights {
        json["rights"] = fleets.iter().map(|it| (it.fleet.clone(), json!(it.rights))).collect::<Map<_, _>>().into();
        json["rights_pending"] = fleets.iter().filter(|it| it.is_pending).map(|it| json!(it.fleet)).collect();
    }
    json
}

fn list(home: &Home, all: bool, out: Output) -> Result<()> {
    let mut devices = admin::devices(home)?;
    devices.retain(|device| all || device.status != DeviceStatus::Revoked);
    table(&devices, out);
    for device in devices.iter().filter(|_| !out.json) {
        let pending = pending_rights(&device.name, device.rights.iter().flatten());
        for line in advice(device).into_iter().chain(pending) {
            output::print_error(line);
        }
    }
    Ok(())
}

fn show_or_set_rights(home: &Home, args: RightsArgs, out: Output) -> Result<()> {
    let wanted = wanted_rights(&args.rights)?;
    let fleets = args.fleets.into_iter().map(Into::into).collect();
    let Changed { what: RightsReport { device, fleets, refusals }, unmailed } =
        out.waiting("Telling the linked computers", || admin::rights(home, &args.device, fleets, wanted))?;
    out.data(describe(&device));
    out.say(format!("{} ({}) has these rights:", device.name, device.id));
    for RightsInfo { fleet, rights, is_pending } in &fleets {
        out.say(format!("  {fleet}: {}{}", right_names(rights, ", "), if *is_pending { " (pending)" } else { "" }));
    }
    for line in advice(&device).into_iter().chain(pending_rights(&device.name, &fleets)) {
        output::print_error(line);
    }
    warn_unmailed(&unmailed);
    let refusals: Vec<_> = refusals.iter().map(ToString::to_string).collect();
    ensure!(refusals.is_empty(), "{}", refusals.join(" "));
    Ok(())
}

/// `None` if the command only asks what they are.
fn wanted_rights(named: &[RightArg]) -> Result<Option<WantedRights>> {
    let is_contradictory = named.contains(&RightArg::None) && named.iter().any(|right| *right != RightArg::None);
    ensure!(!is_contradictory, "`none` cannot go with another right. Name only the rights that the device shall have.");
    let meaning = |right: &RightArg| match right {
        RightArg::Answer => &[Right::Answer][..],
        RightArg::Read => &[Right::Read],
        RightArg::Send => &[Right::Send],
        RightArg::Start => &[Right::Start],
        RightArg::All => &Right::PAIRED,
        RightArg::None => &[],
    };
    // `start` is given only by name, and someone who asks for `all` does not mean to lose it.
    let leaves_start = named.contains(&RightArg::All) && !named.contains(&RightArg::Start);
    let among = if leaves_start { Right::PAIRED.into() } else { Right::ALL.into() };
    let given = named.iter().flat_map(meaning).copied().collect();
    Ok((!named.is_empty()).then_some(WantedRights { given, among }))
}

const RIGHTS_EXAMPLES: &str = "Examples:
  wicket devices rights Pixel
  wicket devices rights Pixel all
  wicket devices rights Pixel all,start
  wicket devices rights iPad read --fleet work";
