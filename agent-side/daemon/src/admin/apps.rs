//! The owner's commands about mini apps and people.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wicket_api::{Error, Home};
use wicket_apps::folders;
use wicket_pairing::app::Access;

use super::{AppInfo, Changed, HostInfo, PersonInfo, Query, Returns, Shared, query};
use crate::apps::{self, Deployment, Prepared};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum AppQuery {
    List(Returns<Vec<AppInfo>>),
    Deploy { deployment: Box<Deployment>, staged: Option<PathBuf>, returns: Returns<AppInfo> },
    RollBack { name: String, version: String, with_data: bool, returns: Returns<AppInfo> },
    StopServer(String, Returns<()>),
    CopyState(String, Returns<Option<PathBuf>>),
    Remove { name: String, with_data: bool, returns: Returns<bool> },
    Share { app: String, person: String, access: Option<Access>, returns: Returns<Changed<Shared>> },
    Offer(Vec<String>, Returns<Changed<HostInfo>>),
    People(Returns<Vec<PersonInfo>>),
}

/// This host's apps, and then those that linked hosts offer to the desk.
pub fn apps(home: &Home) -> Result<Vec<AppInfo>, Error> {
    query(home, |returns| Query::Apps(AppQuery::List(returns)))
}

/// Makes a prepared deployment the one that phones see, if it works.
pub fn deploy(home: &Home, prepared: Prepared) -> Result<AppInfo, Error> {
    // Only its name in the staging folder, since the home's path need not be text.
    let staged = prepared.staged.as_ref().and_then(|staged| staged.path().file_name()).map(PathBuf::from);
    let deployment = Box::new(prepared.deployment);
    let deployed = query(home, |returns| Query::Apps(AppQuery::Deploy { deployment, staged, returns }));
    sweep(home);
    deployed
}

/// Returns an app to its previous version, unless it is no longer at `version`.
pub fn roll_back(home: &Home, name: &str, version: &str, with_data: bool) -> Result<AppInfo, Error> {
    let (name, version) = (name.into(), version.into());
    let rolled_back = query(home, |returns| Query::Apps(AppQuery::RollBack { name, version, with_data, returns }));
    sweep(home);
    rolled_back
}

/// Stops an app's server if it runs. The next request starts it again.
pub fn stop_app_server(home: &Home, name: &str) -> Result<(), Error> {
    query(home, |returns| Query::Apps(AppQuery::StopServer(name.into(), returns)))
}

/// A copy of what an app's server has written, taken while it was stopped. The caller deletes it.
pub(crate) fn copy_app_state(home: &Home, name: &str) -> Result<Option<PathBuf>, Error> {
    let copy = query(home, |returns| Query::Apps(AppQuery::CopyState(name.into(), returns)))?;
    Ok(copy.map(|name| home.staging_folder().join(name)))
}

/// Removes an app and ends its shares. Returns whether its data is left for a later app of that name.
pub fn remove_app(home: &Home, name: &str, with_data: bool) -> Result<bool, Error> {
    let removed = query(home, |returns| Query::Apps(AppQuery::Remove { name: name.into(), with_data, returns }));
    sweep(home);
    removed
}

/// Shares the app `[HOST/]NAME` with a guest or, with no access, unshares it.
pub fn share(home: &Home, app: &str, person: &str, access: Option<Access>) -> Result<Changed<Shared>, Error> {
    query(home, |returns| Query::Apps(AppQuery::Share { app: app.into(), person: person.into(), access, returns }))
}

/// Lets the desk hand out exactly these apps.
pub fn offer_apps(home: &Home, apps: Vec<String>) -> Result<Changed<HostInfo>, Error> {
    query(home, |returns| Query::Apps(AppQuery::Offer(apps, returns)))
}

/// Every guest, by name.
pub fn people(home: &Home) -> Result<Vec<PersonInfo>, Error> {
    query(home, |returns| Query::Apps(AppQuery::People(returns)))
}

/// Deleting a large snapshot takes a while, so the command does it, and no prompt waits.
fn sweep(home: &Home) {
    let listed = folders::of_versions(home);
    if let Ok(deployed) = apps(home) {
        folders::sweep(home, listed, apps::versions_in_use(deployed));
    }
}
