//! Backups: a host's keys, configuration, fleets, ledger and apps as one JSON document in an age file.

mod app_files;
mod restore;
mod seal;

use std::collections::BTreeMap;
use std::path::Path;

pub use restore::{Restored, restore};
pub use seal::{Key, Lock, Sealed};
use serde::{Deserialize, Serialize};
use wicket_api::home::replace_file;
use wicket_api::{Error, Home};
use wicket_core::Snapshot;
use wicket_pairing::keys::ExposedHostKeys;
use wicket_pairing::time::Timestamp;
use zeroize::Zeroizing;

use self::app_files::AppFiles;
use crate::admin::{self, Query};
use crate::app_data::all_data;
use crate::{Config, now};

/// What went into a backup.
#[derive(Debug)]
pub struct Saved {
    /// The host's name.
    pub host: String,
    /// How many ledger entries.
    pub entries: usize,
    /// What it lacks of the apps, such as "the files of NAME".
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Backup {
    format: u32,
    made_at: Timestamp,
    keys: ExposedHostKeys,
    config: Config,
    /// The text of `policy.toml`, as it last could be read.
    #[serde(default)]
    policy: Option<String>,
    /// The text of `sandbox.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sandbox: Option<String>,
    /// The text of each app's shared data, by the app's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    app_data: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    app_files: AppFiles,
    /// Only this part crosses the socket, and so the keys never do.
    #[serde(flatten)]
    snapshot: Snapshot,
}

/// Writes a backup, whether or not the daemon runs. `lock` is called once all else is known to work.
pub fn save<E: From<Error>>(
    home: &Home,
    path: &Path,
    overwrite: bool,
    lock: impl FnOnce() -> Result<Lock, E>,
) -> Result<Saved, E> {
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(Error::BackupExists(path.into()).into());
    }
    let (config, keys) = (Config::load(home)?, home.keys()?.expose_for_storage());
    let lock = lock()?;
    let snapshot = admin::query(home, Query::Snapshot)?;
    let policy = std::fs::read_to_string(home.last_policy_file()).ok();
    let sandbox = std::fs::read_to_string(home.sandbox_file()).ok();
    let (app_files, left_out) = app_files::gather(home, snapshot.apps.iter().map(|app| &app.deployment))?;
    let backup = Backup {
        format: FORMAT,
        made_at: now().wall,
        keys,
        config,
        policy,
        sandbox,
        app_data: all_data(home)?,
        app_files,
        snapshot,
    };
    let json =
        serde_json::to_vec(&backup).map(Zeroizing::new).map_err(std::io::Error::from).map_err(Error::at(path))?;
    replace_file(path, &lock.seal(&json).map_err(Error::at(path))?)?;
    Ok(Saved { host: backup.config.name, entries: backup.snapshot.entries.len(), left_out })
}

const FORMAT: u32 = 1;
