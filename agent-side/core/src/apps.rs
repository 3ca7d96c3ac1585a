//! The mini apps that are deployed here, who may open each, and their cookies.

mod access;
mod jar;
mod jars;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_api::admin::{AppInfo, RefusedForm, ShareInfo};
use wicket_api::apps::Deployment;
use wicket_pairing::app::MAX_APPS;
use wicket_pairing::ledger::{AppId, Epoch, Guest, Ledger};

use self::access::AppChannel;
pub(crate) use self::access::Tiles;
pub use self::access::{AppGrant, OpenError};
pub use self::jar::{Jar, Setter};
use crate::env::Env;
use crate::names;
use crate::storage::{Snapshots, Table};

pub(crate) struct Apps {
    by_name: BTreeMap<String, Arc<App>>,
    snapshots: Box<dyn Snapshots>,
    /// Oldest first.
    channels: Vec<AppChannel>,
    /// By their keys in the store. They wait for the next flush, so that setting cookies cannot keep the disk busy.
    /// Losing one only signs a device out of an app.
    changed_jars: BTreeMap<String, Jar>,
    /// The last of each app.
    refused_forms: BTreeMap<String, RefusedForm>,
}

/// An app as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct App {
    /// Shares name it. It outlives deployments, but not a removal.
    epoch: Epoch,
    /// Its current version.
    #[serde(flatten)]
    pub deployment: Deployment,
    /// The version that it replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    previous: Option<Deployment>,
}

/// What is shared with a guest.
pub(crate) fn shares_with(ledger: &Ledger, guest: &Guest) -> Vec<(AppId, ShareInfo)> {
    let info = |app, access| ShareInfo { app: names::label(ledger, app), person: guest.name.clone(), access };
    ledger.shares_of(&guest.id).map(|(app, access)| (app.clone(), info(app, access))).collect()
}

impl Apps {
    pub(crate) fn load(env: &Env, snapshots: Box<dyn Snapshots>) -> Result<Self, Error> {
        let stored = env.store.all::<App>(Table::Apps)?;
        let by_name = stored.into_iter().map(|app| (app.deployment.name.clone(), Arc::new(app))).collect();
        Ok(Self {
            by_name,
            snapshots,
            channels: Vec::new(),
            changed_jars: BTreeMap::new(),
            refused_forms: BTreeMap::new(),
        })
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(crate) fn epochs(&self) -> BTreeMap<String, Epoch> {
        self.by_name.iter().map(|(name, app)| (name.clone(), app.epoch)).collect()
    }

    pub(crate) fn stored(&self) -> Vec<App> {
        self.by_name.values().map(|app| App::clone(app)).collect()
    }

    /// Replaces the app of that name, which keeps its shares. Returns false if this version is deployed already.
    pub(crate) fn deploy(
        &mut self,
        env: &mut Env,
        deployment: &Deployment,
        staged: Option<&Path>,
    ) -> Result<bool, Error> {
        let epoch = match self.by_name.get(&deployment.name) {
            Some(earlier) if earlier.deployment.version == deployment.version => return Ok(false),
            Some(earlier) => earlier.epoch,
            None if self.by_name.len() >= MAX_APPS => return Err(Error::TooManyApps),
            None => Epoch::generate(&mut env.rng),
        };
        if let Some(staged) = staged {
            self.snapshots.keep(staged, &deployment.version)?;
        }
        let previous = self.by_name.get(&deployment.name).map(|earlier| earlier.deployment.clone());
        let app = App { epoch, deployment: deployment.clone(), previous };
        env.store.put(Table::Apps, &deployment.name, &app)?;
        self.refused_forms.remove(&deployment.name);
        self.by_name.insert(deployment.name.clone(), Arc::new(app));
        Ok(true)
    }

    /// Closes the app to all at once, even if the disk then fails. Returns whether that was stored, or None if there
    /// is no such app.
    pub(crate) fn remove(&mut self, env: &mut Env, name: &str) -> Option<Result<(), Error>> {
        let was_deployed = self.by_name.remove(name).is_some();
        self.refused_forms.remove(name);
        // A removal that failed may have left it in the store alone.
        let may_be_stored = !matches!(env.store.read(Table::Apps, name), Ok(None));
        (was_deployed || may_be_stored).then(|| env.store.remove(Table::Apps, name))
    }

    pub(crate) fn note_refused_form(&mut self, app: &str, form: RefusedForm) {
        self.refused_forms.insert(app.into(), form);
    }

    /// This host's apps, and then those that linked hosts offer to the desk.
    pub(crate) fn list(&self, ledger: &Ledger) -> Vec<AppInfo> {
        let own = self.by_name.keys().map(|name| AppId { host: ledger.host(), name: name.clone() });
        let others =
            ledger.apps().map(|(app, _)| app).filter(|app| app.host != ledger.host() && ledger.is_offered(app));
        own.chain(others.cloned()).map(|app| self.info(ledger, &app)).collect()
    }

    pub(crate) fn info(&self, ledger: &Ledger, app: &AppId) -> AppInfo {
        let own = self.by_name.get(&app.name).filter(|_| app.host == ledger.host());
        let deployment = own.map(|own| own.deployment.clone());
        let lacks_files =
            |deployment: &Deployment| deployment.source.has_files() && !self.snapshots.exists(&deployment.version);
        let shares = ledger.guests().flat_map(|guest| shares_with(ledger, &guest));
        AppInfo {
            label: names::label(ledger, app),
            lacks_files: deployment.as_ref().is_some_and(lacks_files),
            deployment,
            previous: own.and_then(|own| own.previous.clone()).filter(|previous| !lacks_files(previous)),
            server: None,
            refused_form: own.and_then(|_| self.refused_forms.get(&app.name).cloned()),
            link: None,
            is_offered: ledger.is_offered(app),
            shares: shares.filter(|(shared, _)| shared == app).map(|(_, share)| share).collect(),
        }
    }
}
