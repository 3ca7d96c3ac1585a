//! What an app channel leads to, as the core allows it for one request.

use wicket_api::Home;
use wicket_core::apps::{AppGrant, Jar};
use wicket_core::{ChannelId, DevServerGrant, Host};
use wicket_pairing::app::Access;
use wicket_pairing::text::OWNER;

use super::Source;
use super::failure::Failure;
use super::server::Server;

pub(super) enum Grant {
    App(AppGrant),
    DevServer(DevServerGrant),
}

impl Grant {
    pub(super) fn of(host: &Host, channel: ChannelId) -> Option<Self> {
        let app = host.authorize_app_request(channel).map(Self::App);
        app.or_else(|| host.authorize_dev_server_request(channel).map(Self::DevServer))
    }

    pub(super) fn person(&self) -> &str {
        match self {
            Self::App(app) => app.proof().guest().map_or(OWNER, |guest| &guest.name),
            Self::DevServer(_) => OWNER,
        }
    }

    pub(super) fn access(&self) -> Access {
        match self {
            Self::App(app) => app.proof().access(),
            Self::DevServer(_) => Access::Interact,
        }
    }

    /// The app, if it is served from a snapshot.
    pub(super) fn folder_app(&self) -> Option<&AppGrant> {
        match self {
            Self::App(app) if matches!(app.app().deployment.source, Source::Folder(_)) => Some(app),
            Self::App(_) | Self::DevServer(_) => None,
        }
    }

    pub(super) fn server(&self, home: &Home) -> Result<Server<'_>, Failure> {
        match self {
            Self::App(app) => match &app.app().deployment.source {
                Source::Folder(_) => Err(Failure::NotFound),
                Source::Socket(path) => Ok(Server::Socket(path)),
                Source::Upstream(upstream) => Ok(Server::Loopback(upstream)),
            },
            Self::DevServer(server) => {
                let launch_folder = home.launch_folder(server.launch()).ok_or(Failure::Down)?;
                Ok(Server::Sandboxed { launch_folder, port: server.port() })
            }
        }
    }

    /// What the server is told that it is called.
    pub(super) fn authority(&self) -> String {
        match self {
            Self::App(app) => app.app().deployment.source.authority().into(),
            Self::DevServer(server) => format!("localhost:{}", server.port()),
        }
    }

    /// A connection is kept only for the same version. A dev server's channel never outlasts its launch.
    pub(super) fn version(&self) -> &str {
        match self {
            Self::App(app) => &app.app().deployment.version,
            Self::DevServer(_) => "",
        }
    }

    pub(super) fn with_jar<T>(&self, host: &mut Host, work: impl FnOnce(&mut Jar) -> T) -> T {
        match self {
            Self::App(app) => host.with_jar(app, work),
            Self::DevServer(server) => work(host.dev_server_jar(server)),
        }
    }
}
