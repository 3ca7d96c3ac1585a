//! The servers that wicket runs for apps: the deployed ones, and those of proposals that are being previewed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use wicket_api::admin::ServerState;
use wicket_api::apps::Deployment;
use wicket_api::{Error, Home};
use wicket_apps::server::{Connector, Plan, Problem, Supervisor};
use wicket_core::apps::Jar;
use wicket_pairing::prompt::PromptId;

use crate::app_data::Data;

pub(crate) struct Servers {
    home: Home,
    /// Looked up at the start, since after an upgrade the system names a deleted file.
    wicket: PathBuf,
    slots: Mutex<HashMap<String, Slot>>,
    previews: Mutex<HashMap<PromptId, Arc<Preview>>>,
    proposals: Arc<Semaphore>,
}

#[derive(Default)]
struct Slot {
    /// Whoever works on the app's files or data holds this, and requests wait meanwhile.
    turn: Arc<tokio::sync::Mutex<Option<Supervisor>>>,
    connector: Option<Connector>,
    problem: Problem,
}

/// While this is held, the app's server is not running, and nobody else changes the app.
pub(crate) struct Stopped {
    _turn: OwnedMutexGuard<Option<Supervisor>>,
}

/// A proposed version, with data of its own that goes when the prompt ends.
pub(crate) struct Preview {
    pub(crate) deployment: Deployment,
    pub(crate) snapshot: PathBuf,
    pub(crate) data: Arc<Data>,
    pub(crate) server: Option<Connector>,
    pub(crate) jar: Mutex<Jar>,
}

/// Ends a preview when it is dropped.
pub(crate) struct OpenPreview<'a> {
    servers: &'a Servers,
    prompt: PromptId,
    _supervisor: Option<Supervisor>,
    _state: TempDir,
}

impl Servers {
    pub(crate) fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            wicket: std::env::current_exe().unwrap_or_default(),
            slots: Mutex::default(),
            previews: Mutex::default(),
            proposals: Arc::new(Semaphore::new(MAX_PROPOSALS)),
        }
    }

    pub(crate) fn wicket(&self) -> PathBuf {
        self.wicket.clone()
    }

    /// The way to the server of this version. `is_deployed` is asked after any wait, during which it may have been replaced.
    pub(crate) async fn connector(&self, deployment: &Deployment, is_deployed: impl Fn() -> bool) -> Option<Connector> {
        let turn = self.with_slot(&deployment.name, |slot| slot.turn.clone());
        let mut supervisor = turn.lock().await;
        if !is_deployed() {
            return None;
        }
        if supervisor.is_none() {
            let problem = self.with_slot(&deployment.name, |slot| slot.problem.clone());
            let plan = Plan::deployed(&self.home, self.wicket(), deployment);
            let plan = plan.inspect_err(|error| problem.set(Some(error.to_string()))).ok()?;
            let started = supervisor.insert(Supervisor::new(plan, problem));
            self.with_slot(&deployment.name, |slot| slot.connector = Some(started.connector()));
        }
        supervisor.as_ref().map(Supervisor::connector)
    }

    /// The next request after this is dropped starts the server again, as it is deployed then.
    pub(crate) async fn stop(&self, app: &str) -> Stopped {
        let mut turn = self.with_slot(app, |slot| slot.turn.clone()).lock_owned().await;
        if let Some(supervisor) = turn.take() {
            supervisor.stop().await;
        }
        self.with_slot(app, |slot| slot.connector = None);
        Stopped { _turn: turn }
    }

    /// Lets each server finish what it is writing.
    pub(crate) async fn stop_all(&self) {
        let apps: Vec<_> = lock(&self.slots).keys().cloned().collect();
        futures_util::future::join_all(apps.iter().map(|app| self.stop(app))).await;
    }

    /// For an app that has changed in a way that may have mended its server.
    pub(crate) fn forget_problem(&self, app: &str) {
        self.with_slot(app, |slot| slot.problem.set(None));
    }

    pub(crate) fn state(&self, app: &str) -> ServerState {
        self.with_slot(app, |slot| match slot.problem.get() {
            Some(problem) => ServerState::Down(problem),
            None if slot.connector.as_ref().is_some_and(Connector::is_running) => ServerState::Running,
            None => ServerState::Stopped,
        })
    }

    /// A place among the proposals that wait. Each holds its files on the disk.
    pub(crate) fn admit_proposal(&self) -> Result<OwnedSemaphorePermit, Error> {
        let full = |_| Error::Proposal(format!("{MAX_PROPOSALS} proposals are waiting already. Try again later."));
        self.proposals.clone().try_acquire_owned().map_err(full)
    }

    /// Its server starts only if a phone opens it.
    pub(crate) fn open_preview(
        &self,
        prompt: PromptId,
        deployment: &Deployment,
        snapshot: PathBuf,
        state: TempDir,
    ) -> OpenPreview<'_> {
        let plan = Plan::preview(&self.home, self.wicket(), deployment, snapshot.clone(), state.path().into());
        let supervisor = deployment.manifest.server.is_some().then(|| Supervisor::new(plan, Problem::default()));
        let preview = Preview {
            deployment: deployment.clone(),
            snapshot,
            data: Arc::new(Data::empty(state.path().join("data.json"))),
            server: supervisor.as_ref().map(Supervisor::connector),
            jar: Mutex::default(),
        };
        lock(&self.previews).insert(prompt, Arc::new(preview));
        OpenPreview { servers: self, prompt, _supervisor: supervisor, _state: state }
    }

    pub(crate) fn preview(&self, prompt: PromptId) -> Option<Arc<Preview>> {
        lock(&self.previews).get(&prompt).cloned()
    }

    fn with_slot<T>(&self, app: &str, work: impl FnOnce(&mut Slot) -> T) -> T {
        work(lock(&self.slots).entry(app.into()).or_default())
    }
}

impl Drop for OpenPreview<'_> {
    fn drop(&mut self) {
        if let Some(preview) = lock(&self.servers.previews).remove(&self.prompt) {
            preview.data.close();
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) const MAX_PROPOSALS: usize = 4;
