//! `backup` and `restore`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::backup::{self, Key, Lock, Restored, Saved, Sealed};
use wicket_daemon::{admin, now};

use crate::output::Output;
use crate::{format, input};

#[derive(Args)]
pub(crate) struct BackupArgs {
    /// Where to write it
    file: PathBuf,
    /// Encrypt to this age public key, in place of a passphrase
    #[arg(long = "recipient", value_name = "KEY", conflicts_with = "passphrase_file")]
    recipients: Vec<String>,
    #[command(flatten)]
    passphrase: Passphrase,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    /// From `wicket backup`
    file: PathBuf,
    /// The age private key, if the backup was made with --recipient
    #[arg(long, value_name = "FILE", conflicts_with = "passphrase_file")]
    identity: Option<PathBuf>,
    #[command(flatten)]
    passphrase: Passphrase,
}

#[derive(Args)]
pub(crate) struct Passphrase {
    /// Read the passphrase from this file's first line; `-` is standard input [default: ask]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

pub(super) fn save(home: &Home, args: BackupArgs, out: Output) -> Result<()> {
    let lock = || -> Result<Lock> {
        Ok(if args.recipients.is_empty() {
            Lock::passphrase(&input::passphrase(args.passphrase.passphrase_file.as_deref(), true)?)?
        } else {
            Lock::recipients(&args.recipients)?
        })
    };
    let Saved { host, entries, left_out } = backup::save(home, &args.file, args.force, lock)?;
    out.data(json!({ "file": args.file.to_string_lossy(), "host": host, "entries": entries, "left_out": left_out }));
    out.say(format!("Backed up {host} to {}.", args.file.display()));
    out.say("Whoever can open it can act as this computer. Keep it somewhere else.");
    if !left_out.is_empty() {
        let (lacks, folder) = (left_out.join(", "), home.apps_folder());
        let limit = "A backup has room for 1 GiB of apps";
        crate::output::print_error(format!("It lacks {lacks}. {limit}. Copy {} as well.", folder.display()));
    }
    Ok(())
}

pub(super) fn restore(home: &Home, args: RestoreArgs, out: Output) -> Result<()> {
    let sealed = Sealed::open(&args.file)?;
    let key = match (&args.identity, sealed.takes_passphrase()) {
        (None, true) => Key::passphrase(&input::passphrase(args.passphrase.passphrase_file.as_deref(), false)?),
        (Some(file), false) => Key::identity_file(file)?,
        (None, false) => bail!("This backup is encrypted to a key. Give its private half with --identity FILE."),
        (Some(_), true) => bail!("This backup is encrypted with a passphrase. Leave --identity out."),
    };
    let Restored { made_at, old_store } = backup::restore(home, sealed, &key)?;
    let status = admin::status(home)?;
    out.data(json!({
        "host": status.config.name,
        "made_at": made_at.seconds(),
        "old_store": old_store.as_ref().map(|path| path.to_string_lossy()),
        "suspended": status.suspended.iter().map(super::devices::describe).collect::<Vec<_>>(),
        "links": status.links.iter().map(super::link::describe).collect::<Vec<_>>(),
    }));
    out.say(format!("Restored {} as it was {}.", status.config.name, format::ago(now().wall.since(made_at))));
    if let Some(path) = old_store {
        out.say(format!("The store that was here is kept in {}.", path.display()));
    }
    out.say("\nA backup knows of no later revocation, so nobody is admitted until you say so.");
    out.say("Start `wicket up`, and never run it on the old computer again.");
    let links = status.links.iter().filter_map(super::link::advice);
    for step in links.chain(status.suspended.iter().filter_map(format::devices::advice)) {
        out.say(format!("- {step}"));
    }
    if !status.links.is_empty() {
        out.say("Confirm linked computers first, because they know what was revoked since.");
    }
    if status.recovery.is_some() {
        out.say("If you have replaced the recovery link since, the older one may work again.\nEnd it with `wicket recovery`.");
    }
    Ok(())
}
