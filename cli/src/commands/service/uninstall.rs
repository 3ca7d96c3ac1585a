//! `uninstall`: takes wicket out of the agents and the service manager, and deletes the home if the owner agrees.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use serde_json::json;
use wicket_agents::{ADAPTERS, Adapter, Change, Connection};
use wicket_api::home::{HomeLock, is_own_entry};
use wicket_api::{Error, Home};
use wicket_daemon::admin::{self, Status};
use wicket_phone::Phone;
use wicket_platform::files::remove_tree;

use super::Scope;
use crate::format::{self, count};
use crate::input::asks_person;
use crate::output::{self, Output};
use crate::process::program;

#[derive(Args)]
pub(crate) struct UninstallArgs {
    /// Delete the home without asking: keys, pairings, rules, the audit log, and mini apps with their data
    #[arg(long)]
    yes: bool,
}

pub(crate) fn run(home: &Home, args: &UninstallArgs, out: Output) -> Result<()> {
    ensure!(!home.is_in_sandbox(), "Only the user can uninstall wicket. Run this outside the sandbox.");
    let program = program()?;
    // One step's failure must not keep the others from being tried.
    let mut steps: Vec<_> = ADAPTERS.into_iter().map(|adapter| disconnect(adapter, &program, home, out)).collect();
    steps.push(remove_service(home, out));
    let failures: Vec<_> = steps.into_iter().filter_map(Result::err).collect();
    for failure in &failures {
        output::print_error(failure);
    }
    ensure!(
        failures.is_empty(),
        "wicket is not wholly uninstalled, and its home is kept. Keep the binary until you have fixed the above and run \
         this again: hooks that cannot start refuse an agent's calls."
    );

    let state = remove_home(home, args.yes, out)?;
    out.data(json!({ "step": "home", "home": home.path().to_string_lossy(), "state": state }));
    if Scope::System.file()?.exists() {
        out.say("The relay's service is still there. To remove it: sudo wicket service uninstall relay");
    }
    out.tell(
        json!({ "step": "binary", "program": program.to_string_lossy(), "state": "kept" }),
        format!("Restart any agent that is running. Then remove {} the way you installed it.", program.display()),
    );
    Ok(())
}

fn disconnect(adapter: &dyn Adapter, program: &Path, home: &Home, out: Output) -> Result<()> {
    let (id, name, settings) = (adapter.traits().id, adapter.traits().name, adapter.settings_file()?);
    match adapter.install(&Connection { program, home: None, guard: None }) {
        Ok(Change { path, changed: true, .. }) => out.tell(
            json!({ "step": "agent", "agent": id, "settings": path.to_string_lossy(), "state": "disconnected" }),
            format!("Disconnected {name}, in {}.", path.display()),
        ),
        Ok(_) => {}
        // Settings that wicket was never in are not this command's to complain about.
        Err(_) if !may_hold_hooks(&settings) => {}
        Err(error) => bail!("{name} is still connected. {error}"),
    }
    // An earlier `connect` may have run with a variable such as CLAUDE_CONFIG_DIR, which this shell lacks.
    for moved in wicket_api::policy::moved::known(home) {
        let Ok(below) = settings.strip_prefix(&moved.name) else { continue };
        let elsewhere = moved.target.join(below);
        ensure!(
            !fs::read_to_string(&elsewhere).is_ok_and(|text| wicket_agents::has_hooks(&text, id)),
            "{name} is still connected in {}. Set the variable that makes {} its folder of settings, and run \
             `wicket disconnect {id}`.",
            elsewhere.display(),
            moved.target.display()
        );
    }
    Ok(())
}

fn may_hold_hooks(settings: &Path) -> bool {
    match fs::read(settings) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).contains("wicket"),
        Err(_) => settings.exists(),
    }
}

fn remove_service(home: &Home, out: Output) -> Result<()> {
    let scope = Scope::of_daemon();
    if !scope.is_installed()? {
        return Ok(());
    }
    let other_home = scope.home().filter(|served| served.path() != home.path());
    scope.uninstall()?;
    let file = scope.file()?;
    out.tell(json!({ "step": "service", "file": file.to_string_lossy(), "state": "removed" }), "Removed the service.");
    if let Some(other) = other_home {
        out.say(format!(
            "It served another home, {}, which is kept. To delete that, name it with --home.",
            other.path().display()
        ));
    }
    Ok(())
}

/// Returns `absent`, `kept` or `deleted`.
fn remove_home(home: &Home, yes: bool, out: Output) -> Result<&'static str> {
    let shown = home.path().display();
    if !home.path().try_exists().map_err(Error::at(home.path()))? {
        out.say(format!("There is no home at {shown}."));
        return Ok("absent");
    }
    if let Err(reason) = own_entries(home) {
        ensure!(!yes, reason);
        output::print_error(reason);
        return Ok("kept");
    }
    // A home with a damaged store or configuration can still be deleted.
    let status = admin::status(home).ok();
    let pending = status.iter().flat_map(|status| &status.pending).map(format::status::pending_row);
    let pending: Vec<_> = pending.map(|[what, fleets]| format!("{what} on {fleets}")).collect();
    if !yes && crate::input::is_terminal() {
        // A running daemon is an obstacle to name before the question, not after it.
        drop(lock(home)?);
    }
    if yes {
        ensure!(
            pending.is_empty(),
            "{shown} was kept, because a linked computer has not confirmed {}, and might never hear of it. Run `wicket up` \
             until `wicket status` shows nothing pending, or run this at a terminal without --yes.",
            pending.join("; ")
        );
    } else if asks_person(&question(home, status.as_ref(), &pending))? != Some(true) {
        out.say(format!("Kept {shown}, with its keys and pairings. To delete it, run the same command with --yes."));
        return Ok("kept");
    }

    delete(home)?;
    out.say(format!("Deleted {shown}."));
    if let Some(status) = status.filter(|status| status.devices > 0 || !status.links.is_empty()) {
        out.say(format!(
            "Paired phones and linked computers show {} as offline until you remove it there.",
            status.config.name
        ));
    }
    Ok("deleted")
}

fn question(home: &Home, status: Option<&Status>, pending: &[String]) -> String {
    let devices = status.map_or("its devices".into(), |status| count(status.devices, "device"));
    let mut text = format!(
        "{} holds this computer's keys, its pairings with {devices}, your rules, the audit log, the sandboxes' files, \
         and the mini apps with their data. `wicket backup FILE` can save the pairings and the apps first.\n",
        home.path().display()
    );
    for removal in pending {
        text += &format!("Not yet confirmed, and lost if you delete it: {removal}.\n");
    }
    text + "Delete it for good?"
}

/// What is in the folder, if it is a home and nothing else. `--home` can name any folder, and `init` accepts one that
/// is already in use, where `apps` or `git` could be the user's own.
fn own_entries(home: &Home) -> Result<Vec<PathBuf>> {
    let shown = home.path().display();
    let has_keys = matches!(home.keys(), Ok(_) | Err(Error::Newer(_))) || Phone::at(home.path()).hosts().is_ok();
    ensure!(has_keys, "{shown} has no readable keys of wicket's, so it may not be a home. Nothing in it was deleted.");
    let listed = fs::read_dir(home.path()).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = listed.map_err(Error::at(home.path()))?;
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut foreign: Vec<_> = names.filter(|name| !is_own_entry(name)).collect();
    foreign.sort();
    foreign.truncate(MAX_NAMES_SHOWN);
    ensure!(
        foreign.is_empty(),
        "{shown} also holds files that wicket did not make, such as {}. Nothing in it was deleted. Move them away and run \
         this again, or delete wicket's files by hand.",
        foreign.join(", ")
    );
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}

fn delete(home: &Home) -> Result<()> {
    let shown = home.path().display();
    ensure!(
        !home.has_live_launch(),
        "{shown} was kept, because an agent is running in a sandbox. End it, and run this again."
    );
    let _lock = lock(home)?;
    let folder = home.path().canonicalize().map_err(Error::at(home.path()))?;
    let mut entries = own_entries(home)?;
    // The keys go last, so that a second try still knows the folder for a home.
    entries.sort_by_key(|path| *path == home.keys_file());
    for path in entries {
        // A link is removed, and never followed.
        let removed = if path.is_dir() && !path.is_symlink() { remove_tree(&path) } else { fs::remove_file(&path) };
        removed
            .map_err(|error| anyhow!("Cannot delete {}: {error}. Delete it, and run this again.", path.display()))?;
    }
    // A mount point cannot be removed, and is empty by now.
    if fs::remove_dir(folder).is_ok() && home.path().is_symlink() {
        fs::remove_file(home.path()).map_err(Error::at(home.path()))?;
    }
    Ok(())
}

/// Waits for a daemon that is stopping, but not for one that still listens.
fn lock(home: &Home) -> Result<HomeLock> {
    let began = Instant::now();
    loop {
        if let Some(lock) = home.try_lock()? {
            return Ok(lock);
        }
        let waited = began.elapsed();
        let is_staying = waited > STOP_TIMEOUT || (waited > LISTEN_TIMEOUT && home.admin_socket().exists());
        ensure!(
            !is_staying,
            "{} was kept, because its daemon is running. Stop `wicket up`, and run this again.",
            home.path().display()
        );
        std::thread::sleep(POLL_INTERVAL);
    }
}

const MAX_NAMES_SHOWN: usize = 5;
/// A daemon that is told to stop closes its sockets at once, and then gives the apps' servers a few seconds.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(2);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
