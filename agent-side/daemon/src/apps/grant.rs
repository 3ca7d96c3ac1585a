//! What an app channel leads to, as the core allows it for one request.

use std::path::PathBuf;
use std::sync::Arc;

use wicket_api::Error;
use wicket_apps::folders;
use wicket_core::apps::{AppGrant, Jar};
use wicket_core::{ChannelId, DevServerGrant, PreviewGrant};
use wicket_pairing::app::Access;
use wicket_pairing::text::OWNER;

use super::failure::Failure;
use super::server::Server;
use super::{Deployment, Source, deploy};
use crate::app_data::Data;
use crate::app_servers::{Preview, lock};
use crate::driver::Driver;

pub(super) enum Grant {
    App(AppGrant),
    DevServer(DevServerGrant),
    Preview(PreviewGrant, Arc<Preview>),
}

impl Grant {
    pub(super) fn of(driver: &Driver, channel: ChannelId) -> Option<Self> {
        let host = driver.step();
        let preview = |grant: PreviewGrant| Some(Self::Preview(grant, driver.servers().preview(grant.prompt())?));
        (host.authorize_app_request(channel).map(Self::App))
            .or_else(|| host.authorize_dev_server_request(channel).map(Self::DevServer))
            .or_else(|| host.authorize_preview_request(channel).and_then(preview))
    }

    pub(super) fn person(&self) -> &str {
        match self {
            Self::App(app) => app.proof().guest().map_or(OWNER, |guest| &guest.name),
            Self::DevServer(_) | Self::Preview(..) => OWNER,
        }
    }

    pub(super) fn access(&self) -> Access {
        match self {
            Self::App(app) => app.proof().access(),
            Self::DevServer(_) | Self::Preview(..) => Access::Interact,
        }
    }

    /// The device's id. A dev server has no shared data, which is what needs it.
    pub(super) fn device(&self) -> String {
        match self {
            Self::App(app) => app.device().device_id(),
            Self::Preview(grant, _) => grant.device().device_id(),
            Self::DevServer(_) => String::new(),
        }
    }

    pub(super) fn deployment(&self) -> Option<&Deployment> {
        match self {
            Self::App(app) => Some(&app.app().deployment),
            Self::Preview(_, preview) => Some(&preview.deployment),
            Self::DevServer(_) => None,
        }
    }

    /// The folder whose files are served, unless a server answers.
    pub(super) fn snapshot(&self, driver: &Driver) -> Option<PathBuf> {
        let deployment = self.deployment().filter(|deployment| matches!(deployment.source, Source::Folder(_)))?;
        match self {
            Self::Preview(_, preview) => Some(preview.snapshot.clone()),
            _ => Some(folders::snapshot(driver.home(), &deployment.version)),
        }
    }

    /// The shared data, which only a folder app has.
    pub(super) fn data(&self, driver: &Driver) -> Option<Result<Arc<Data>, Error>> {
        self.snapshot(driver)?;
        match self {
            Self::App(app) => Some(driver.step().app_data().open(driver.home(), app.proof().app())),
            Self::Preview(_, preview) => Some(Ok(preview.data.clone())),
            Self::DevServer(_) => None,
        }
    }

    pub(super) async fn server(&self, driver: &Driver) -> Result<Server<'_>, Failure> {
        match self {
            Self::App(app) => {
                let deployment = &app.app().deployment;
                match &deployment.source {
                    Source::Folder(_) => Err(Failure::NotFound),
                    Source::Socket(path) => Ok(Server::Socket(path)),
                    Source::Upstream(upstream) => Ok(Server::Loopback(upstream)),
                    Source::Server(_) if !folders::snapshot(driver.home(), &deployment.version).is_dir() => {
                        Err(Failure::NotDeployed)
                    }
                    Source::Server(_) => {
                        let is_it = |current: Deployment| current.version == deployment.version;
                        let is_deployed = || deploy::current(driver, &deployment.name).is_some_and(is_it);
                        let connector = driver.servers().connector(deployment, is_deployed).await;
                        connector.map(Server::Confined).ok_or(Failure::Down)
                    }
                }
            }
            Self::DevServer(server) => {
                let launch_folder = driver.home().launch_folder(server.launch()).ok_or(Failure::Down)?;
                Ok(Server::Sandboxed { launch_folder, port: server.port() })
            }
            Self::Preview(_, preview) => preview.server.clone().map(Server::Confined).ok_or(Failure::NotFound),
        }
    }

    /// What the server is told that it is called.
    pub(super) fn authority(&self) -> String {
        match self {
            Self::App(app) => app.app().deployment.source.authority().into(),
            Self::Preview(_, preview) => preview.deployment.source.authority().into(),
            Self::DevServer(server) => format!("localhost:{}", server.port()),
        }
    }

    /// A connection is kept only for the same version. A dev server's channel never outlasts its launch.
    pub(super) fn version(&self) -> &str {
        self.deployment().map_or("", |deployment| &deployment.version)
    }

    pub(super) fn with_jar<T>(&self, driver: &Driver, work: impl FnOnce(&mut Jar) -> T) -> T {
        match self {
            Self::App(app) => driver.step().with_jar(app, work),
            Self::DevServer(server) => work(driver.step().dev_server_jar(server)),
            Self::Preview(_, preview) => work(&mut lock(&preview.jar)),
        }
    }
}
