//! A deployment that an agent proposes: taking its files, and describing it for the owner.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::time::Duration;

use data_encoding::{BASE64, HEXLOWER};
use wicket_api::admin::AppInfo;
use wicket_api::apps::{MAX_PROPOSAL, Proposed, Source};
use wicket_api::{Error, Home};
use wicket_apps::{Prepared, archive, changes, folders, secrets};
use wicket_pairing::prompt::{Action, Detail, MAX_FILES, Request};

use super::deploy::off_thread;
use crate::app_servers::MAX_PROPOSALS;
use crate::driver::Driver;

/// Adds a piece to an upload, or begins one. Returns the upload's id, which only its sender knows.
pub(crate) fn take_piece(home: &Home, upload: Option<String>, base64: &str) -> Result<String, Error> {
    let bytes = BASE64.decode(base64.as_bytes()).map_err(|error| Error::Payload(error.to_string()))?;
    let id = upload.map_or_else(|| begin_upload(home), Ok)?;
    let path = upload_file(home, &id)?;
    let mut file = File::options().append(true).open(&path).map_err(Error::at(&path))?;
    if file.metadata().map_err(Error::at(&path))?.len() + bytes.len() as u64 > MAX_PROPOSAL {
        let _ = fs::remove_file(&path);
        return Err(Error::Proposal(format!(
            "Its files are over {} MiB. Give only the built app.",
            MAX_PROPOSAL >> 20
        )));
    }
    file.write_all(&bytes).map_err(Error::at(&path))?;
    Ok(id)
}

/// Checks an upload as a deployment at the desk would be, and words the prompt. The upload is used up.
pub(crate) async fn prepare(driver: &Driver, upload: &str, proposed: Proposed) -> Result<(Prepared, Request), Error> {
    let (home, path) = (driver.home().clone(), upload_file(driver.home(), upload)?);
    let current = driver.step().own_app(&proposed.app);
    off_thread(move || {
        let archive = File::open(&path).and_then(|file| fs::remove_file(&path).map(|()| file));
        let unpacked = folders::stage(&home)?;
        let unpack = archive.and_then(|archive| archive::unpack(BufReader::new(archive), unpacked.path()));
        unpack.map_err(|error| Error::Proposal(format!("Its files cannot be unpacked: {error}.")))?;
        let prepared = wicket_apps::prepare_upload(&home, &proposed, unpacked.path(), crate::now().wall)?;
        let request = describe(&home, &prepared, current.as_ref())?;
        Ok((prepared, request))
    })
    .await
}

fn describe(home: &Home, prepared: &Prepared, current: Option<&AppInfo>) -> Result<Request, Error> {
    let (new, old) = (&prepared.deployment, current.and_then(|current| current.deployment.as_ref()));
    let snapshot = prepared.staged.as_ref().ok_or(Error::Stopped)?.path();
    // The owner should not be asked about what is certain to fail.
    secrets::named(home, &new.name, &new.manifest.secrets)?;
    if let (Source::Folder(_), Some(problem)) = (&new.source, wicket_apps::start_page_problem(snapshot)) {
        return Err(Error::Proposal(problem));
    }
    let old_snapshot = old.map(|old| folders::snapshot(home, &old.version)).filter(|folder| folder.is_dir());
    let changed = changes::changed(old_snapshot.as_deref(), snapshot).map_err(Error::at(snapshot))?;
    if changed.is_empty() && old.is_some_and(|old| old.manifest == new.manifest) {
        return Err(Error::Proposal(format!("It is the same as the deployed version of {}.", new.name)));
    }
    let is_package = |path: &PathBuf| path.iter().any(|part| PACKAGE_FOLDERS.iter().any(|it| part == *it));
    let (packages, own): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_package);
    let files = own.iter().take(MAX_FILES).map(|path| changes::describe(old_snapshot.as_deref(), snapshot, path));

    let granted = old.map(|old| old.manifest.asks()).unwrap_or_default();
    let (kept, added): (Vec<_>, Vec<_>) = new.manifest.asks().into_iter().partition(|ask| granted.contains(ask));
    let lines = |asks: Vec<(&str, String)>| asks.iter().map(|(label, text)| format!("{label}: {text}")).collect();
    let people = current.iter().flat_map(|current| &current.shares).map(|share| share.person.clone());
    let count = |files: usize| (files > 0).then(|| format!("{files} changed files")).into_iter().collect();
    let was_public = |path: &String| {
        old.is_some_and(|old| matches!(old.source, Source::Folder(_)))
            && old_snapshot.iter().any(|it| it.join(path).exists())
    };
    let public = prepared.listing.iter().flat_map(|listing| &listing.public).filter(|path| !was_public(path));
    let (parts, documents): (Vec<_>, Vec<_>) = public.cloned().partition(|path| wicket_apps::is_page_part(path));
    let details: [(&str, Vec<String>); 7] = [
        (if old.is_some() { "Newly asks for" } else { "Asks for" }, lines(added)),
        ("Everyone with the app can then fetch", some_of([documents, parts].concat())),
        ("Granted before", lines(kept)),
        ("Shared with", people.collect()),
        ("Not public", some_of(prepared.listing.iter().flat_map(|it| it.left_out.clone()).collect())),
        ("Packages, not shown", count(packages.len())),
        ("Further files, not shown", count(own.len().saturating_sub(MAX_FILES))),
    ];
    let details = details.into_iter().filter(|(_, lines)| !lines.is_empty());
    Ok(Request {
        action: Action::Deploy { app: new.name.clone(), files: files.collect() },
        details: details.map(|(label, lines)| Detail::new(label, lines.join("\n"))).collect(),
        cut: 0,
    })
}

fn some_of(mut paths: Vec<String>) -> Vec<String> {
    let more = paths.split_off(paths.len().min(MAX_NAMED)).len();
    paths.extend((more > 0).then(|| format!("and {more} more")));
    paths
}

fn begin_upload(home: &Home) -> Result<String, Error> {
    let folder = uploads(home);
    for stale in folders::entries_older_than(&folder, STALE) {
        let _ = fs::remove_file(stale);
    }
    if folders::entries_of(&folder).count() >= MAX_PROPOSALS {
        return Err(Error::Proposal("Too many others are being sent. Try again in a minute.".into()));
    }
    let id = HEXLOWER.encode(&rand::random::<[u8; 16]>());
    fs::create_dir_all(&folder).and_then(|()| File::create_new(folder.join(&id))).map_err(Error::at(&folder))?;
    Ok(id)
}

fn upload_file(home: &Home, id: &str) -> Result<PathBuf, Error> {
    let path = Some(uploads(home).join(id)).filter(|path| HEXLOWER.decode(id.as_bytes()).is_ok() && path.is_file());
    path.ok_or_else(|| Error::Proposal("Its files were lost on the way. Run this again.".into()))
}

fn uploads(home: &Home) -> PathBuf {
    home.apps_folder().join("uploads")
}

/// A sender that is still there sends its next piece at once.
const STALE: Duration = Duration::from_secs(60);
const MAX_NAMED: usize = 20;
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "site-packages", ".venv", "__pycache__"];
