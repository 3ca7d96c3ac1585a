//! The part of a backup that holds each app's current files, what its server has written, and its secrets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use data_encoding::{BASE64, HEXLOWER};
use serde::{Deserialize, Serialize};
use wicket_api::apps::{Deployment, Source};
use wicket_api::{Error, Home};
use wicket_apps::secrets::{self, Secrets};
use wicket_apps::{archive, folders, state};
use wicket_pairing::text::is_app_name;
use wicket_platform::files::sync_file_system;

use crate::admin;

/// By the app's name. An app that was removed without its data is here too.
pub(super) type AppFiles = BTreeMap<String, OfApp>;

/// Each folder is a tar archive, in base64.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OfApp {
    /// The version that `files` and `state` belong to.
    version: Option<String>,
    files: Option<String>,
    state: Option<String>,
    secrets: Secrets,
}

/// Also returns what there was no room for, as "the data of NAME" or "the files of NAME".
pub(super) fn gather<'a>(
    home: &Home,
    deployed: impl Iterator<Item = &'a Deployment> + Clone,
) -> Result<(AppFiles, Vec<String>), Error> {
    let (mut all, mut left_out, mut room) = (AppFiles::new(), Vec::new(), MAX_BYTES);
    let mut pack = |folder: &Path, what: String| {
        let Some(rest) = room.checked_sub(archive::size_of(folder)) else {
            left_out.push(what);
            return Ok(None);
        };
        room = rest;
        archive::pack(folder, Vec::new()).map(|tar| Some(BASE64.encode(&tar))).map_err(Error::at(folder))
    };
    // Data comes first, since files can be deployed again.
    let with_server = deployed.clone().filter(|it| matches!(it.source, Source::Server(_))).map(|it| it.name.clone());
    for name in with_server.chain(names_in(&folders::kept_states(home), "")) {
        let Some(copy) = admin::copy_app_state(home, &name)? else { continue };
        let packed = pack(&copy, format!("the data of {name}"));
        state::delete(&copy)?;
        all.entry(name).or_default().state = packed?;
    }
    for deployment in deployed.filter(|it| it.source.has_files()) {
        let snapshot = folders::snapshot(home, &deployment.version);
        let app = all.entry(deployment.name.clone()).or_default();
        app.version = Some(deployment.version.clone());
        if snapshot.is_dir() {
            app.files = pack(&snapshot, format!("the files of {}", deployment.name))?;
        }
    }
    for name in names_in(&secrets::folder(home), ".json") {
        // A damaged file must not keep the keys from being backed up.
        match secrets::all(home, &name) {
            Ok(values) => all.entry(name).or_default().secrets = values,
            Err(_) => left_out.push(format!("the damaged secrets of {name}")),
        }
    }
    Ok((all, left_out))
}

/// What is there already is newer than any backup, and stays. `deployed` are the apps of the restored store.
pub(super) fn restore(home: &Home, all: AppFiles, deployed: &[&Deployment]) -> Result<(), Error> {
    for (name, app) in all.into_iter().filter(|(name, _)| is_app_name(name)) {
        let current = deployed.iter().copied().find(|current| current.name == name);
        let version = app.version.filter(|version| HEXLOWER.decode(version.as_bytes()).is_ok());
        if let (Some(version), Some(files)) = (version, app.files) {
            unpack(home, &files, folders::snapshot(home, &version))?;
        }
        // The server takes it from there when it next starts.
        if let (None, Some(state)) = (state::find(home, &name, current), app.state) {
            unpack(home, &state, folders::kept_state(home, &name))?;
        }
        let held = secrets::all(home, &name)?;
        for (secret, value) in app.secrets.iter().filter(|(secret, _)| !held.contains_key(*secret)) {
            secrets::set(home, &name, secret, Some(value))?;
        }
    }
    Ok(())
}

fn unpack(home: &Home, base64: &str, to: PathBuf) -> Result<(), Error> {
    if to.exists() {
        return Ok(());
    }
    let staged = folders::stage(home)?;
    let tar = BASE64.decode(base64.as_bytes()).map_err(std::io::Error::other);
    let unpacked = tar.and_then(|tar| archive::unpack(tar.as_slice(), staged.path()));
    unpacked.and_then(|()| sync_file_system(staged.path())).map_err(Error::at(&to))?;
    folders::move_to(staged.path(), &to)
}

fn names_in(folder: &Path, ending: &str) -> Vec<String> {
    let name = |path: PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(ending)?.to_owned());
    folders::entries_of(folder).filter_map(name).filter(|name| is_app_name(name)).collect()
}

/// A backup is put together in memory, where this much takes about four times its size.
const MAX_BYTES: u64 = 1 << 30;
