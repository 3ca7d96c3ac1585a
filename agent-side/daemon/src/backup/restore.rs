//! Restoring a backup. It cannot know of later revocations, so every device and link in it is suspended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use wicket_api::home::{HomeLock, replace_file};
use wicket_api::{Error, Home};
use wicket_core::apps::App;
use wicket_core::storage::{SUSPENSION, Store, Table};
use wicket_pairing::keys::HostKeys;
use wicket_pairing::ledger::{Entry, Suspension};
use wicket_pairing::time::Timestamp;

use super::seal::{DAMAGED, NOT_A_BACKUP};
use super::{Backup, FORMAT, Key, Sealed, Snapshot};
use crate::app_data::restore_data;
use crate::store::{self, Contents, with_copied_folders};
use crate::{Config, now};

/// A finished restore.
#[derive(Debug)]
pub struct Restored {
    /// When the backup was made.
    pub made_at: Timestamp,
    /// Where the store that was there is kept.
    pub old_store: Option<PathBuf>,
}

type Held = (Vec<Entry>, Option<Vec<App>>);

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

/// Restores into a home that is new, or this same host's. Nothing is changed before the whole backup is checked.
pub fn restore(home: &Home, sealed: Sealed, key: &Key) -> Result<Restored, Error> {
    let path = sealed.path.clone();
    let Backup { made_at, keys, config, policy, sandbox, app_data, app_files, mut snapshot, .. } =
        parse(&path, &sealed.decrypt(key)?)?;
    let entries = snapshot.entries.iter().cloned().map(Entry::open).collect::<Result<Vec<_>, _>>();
    let (mut entries, keys) = (entries.map_err(|_| Error::backup(&path, DAMAGED))?, HostKeys::from_storage(&keys));

    home.require_short_path()?;
    home.create()?;
    let lock = Arc::new(home.try_lock()?.ok_or(Error::RestoreWhileRunning)?);
    match home.keys() {
        Ok(held) if held.id() != keys.id() => return Err(Error::OtherHostsHome(home.path().into())),
        Ok(_) | Err(Error::NotInitialised(_) | Error::Damaged { .. }) => {}
        Err(error) => return Err(error),
    }
    if let Some((held, apps)) = still_held(home, &lock, &keys)? {
        let known: HashSet<_> = entries.iter().map(Entry::id).collect();
        entries.extend(held.into_iter().filter(|entry| !known.contains(&entry.id())));
        snapshot.apps = apps.unwrap_or(snapshot.apps);
    }
    snapshot.fleets = with_copied_folders(home, snapshot.fleets);

    home.store_keys(&keys)?;
    let old_store = store::replace(home, contents(&entries, &snapshot), "before-restore")?;
    if Config::load(home).is_err() {
        config.save(home)?;
    }
    for (text, file) in [(policy, home.policy_file()), (sandbox, home.sandbox_file())] {
        if let Some(text) = text.filter(|_| !file.exists()) {
            replace_file(&file, text.as_bytes())?;
        }
    }
    restore_data(home, app_data)?;
    super::app_files::restore(home, app_files, &snapshot.apps.iter().map(|app| &app.deployment).collect::<Vec<_>>())?;
    Ok(Restored { made_at, old_store })
}

fn parse(path: &Path, json: &[u8]) -> Result<Backup, Error> {
    // The parser's own message could quote a key.
    match serde_json::from_slice::<Versioned>(json).map_err(|_| Error::backup(path, NOT_A_BACKUP))?.format {
        FORMAT => serde_json::from_slice(json).map_err(|_| Error::backup(path, NOT_A_BACKUP)),
        _ => Err(Error::Newer(path.into())),
    }
}

/// What this host's store holds, if it can still be read. Its revocations stay in force, and its apps are the ones
/// whose snapshots are there.
fn still_held(home: &Home, lock: &Arc<HomeLock>, keys: &HostKeys) -> Result<Option<Held>, Error> {
    if !store::exists(home) {
        return Ok(None);
    }
    let read = |store: Box<dyn Store>| Ok((store.entries()?, store.all(Table::Apps).ok()));
    match store::open(home, lock.clone()).and_then(read) {
        Err(error @ Error::Newer(_)) => Err(error),
        // A host's first entry is its own.
        read => Ok(read.ok().filter(|(entries, _)| entries.first().is_some_and(|first| first.signer() == keys.id()))),
    }
}

fn contents(entries: &[Entry], snapshot: &Snapshot) -> Contents {
    let mut contents = Contents::default();
    contents.put(Table::Host, SUSPENSION, &Suspension::after_restore(entries.len(), now().wall));
    for fleet in &snapshot.fleets {
        contents.put(Table::Fleets, fleet.name(), fleet);
    }
    for app in &snapshot.apps {
        contents.put(Table::Apps, &app.deployment.name, app);
    }
    for (device, at) in &snapshot.last_seen {
        contents.put(Table::LastSeen, &device.to_string(), at);
    }
    contents.put_entries(entries);
    contents
}
