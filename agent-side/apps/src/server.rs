//! An app's own server, confined: started on the first request, restarted when it fails, and stopped when idle.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod launch;
pub mod log;
mod process;
mod supervisor;

use std::path::PathBuf;

use wicket_api::apps::Deployment;
use wicket_api::{Error, Home};

pub use self::process::{Process, Socket};
pub use self::supervisor::{Connection, Connector, Problem, Supervisor};
use crate::secrets::{self, Secrets};
use crate::{folders, state};

/// All that one start of a server needs.
pub struct Plan {
    home: Home,
    wicket: PathBuf,
    deployment: Deployment,
    snapshot: PathBuf,
    state: PathBuf,
    secrets: Secrets,
    log: PathBuf,
}

impl Plan {
    /// For the version that is deployed. `wicket` is this program.
    pub fn deployed(home: &Home, wicket: PathBuf, deployment: &Deployment) -> Result<Self, Error> {
        state::take_back(home, deployment)?;
        let version = &deployment.version;
        Self::trial(home, wicket, deployment, folders::snapshot(home, version), folders::state(home, version))
    }

    /// For a version that the owner has agreed to, and that must answer before it is deployed.
    pub fn trial(
        home: &Home,
        wicket: PathBuf,
        deployment: &Deployment,
        snapshot: PathBuf,
        state: PathBuf,
    ) -> Result<Self, Error> {
        let secrets = secrets::named(home, &deployment.name, &deployment.manifest.secrets)?;
        let log = folders::log(home, &deployment.name);
        Ok(Self { home: home.clone(), wicket, deployment: deployment.clone(), snapshot, state, secrets, log })
    }

    /// For a version that nobody has agreed to. It gets no secret, host or folder, and `state` should be empty.
    pub fn preview(home: &Home, wicket: PathBuf, proposed: &Deployment, snapshot: PathBuf, state: PathBuf) -> Self {
        let mut deployment = proposed.clone();
        deployment.manifest.network.clear();
        if let Some(server) = &mut deployment.manifest.server {
            server.read.clear();
            server.write.clear();
            // An agent could name any `bin` folder, and the owner's own scripts may hold keys.
            let user_home = std::env::home_dir().unwrap_or_default();
            server.programs.retain(|folder| folder.is_relative() || wicket_sandbox::is_toolchain(folder, &user_home));
            server.memory = server.memory.min(wicket_api::apps::DEFAULT_MEMORY);
        }
        let secrets = deployment.manifest.secrets.iter().map(|name| (name.clone(), "preview".into())).collect();
        Self { home: home.clone(), wicket, deployment, snapshot, secrets, log: state.join("preview.log"), state }
    }
}
