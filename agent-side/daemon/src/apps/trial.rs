//! Whether a new version works, before it replaces the old one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::header::{ACCEPT, HeaderValue};
use hyper::{Request, StatusCode};
use tokio::io::{AsyncRead, AsyncWrite};
use wicket_api::Error;
use wicket_api::apps::{Deployment, Source};
use wicket_apps::server::{Plan, Process};
use wicket_pairing::app::Access;
use wicket_pairing::text::OWNER;

use super::failure::Body;
use super::server::Server;
use super::{headers, upstream};
use crate::driver::Driver;

/// A server must start and answer. Anything else is tried only if it would replace a version, since a first deployment
/// breaks nothing, and a fronted server may be started later.
pub(super) async fn run(
    driver: &Driver,
    new: &Deployment,
    current: Option<&Deployment>,
    snapshot: Option<PathBuf>,
    state: Option<&Path>,
) -> Result<(), Error> {
    let is_another_server = current.is_some_and(|current| current.source != new.source);
    let tried = match (&new.source, snapshot, state) {
        (Source::Server(_), Some(snapshot), Some(state)) => {
            try_server(Plan::trial(driver.home(), driver.servers().wicket(), new, snapshot, state.into())?).await
        }
        (Source::Folder(_), Some(snapshot), _) => {
            let old = current.filter(|current| matches!(current.source, Source::Folder(_)));
            let old = old.map(|old| wicket_apps::folders::snapshot(driver.home(), &old.version));
            let did_work = current.is_some() && old.is_none_or(|old| wicket_apps::start_page_problem(&old).is_none());
            wicket_apps::start_page_problem(&snapshot).filter(|_| did_work).map_or(Ok(()), Err)
        }
        (Source::Upstream(address), ..) if is_another_server => try_fronted(&Server::Loopback(address), new).await,
        (Source::Socket(path), ..) if is_another_server => try_fronted(&Server::Socket(path), new).await,
        (Source::Upstream(_) | Source::Socket(_), ..) => Ok(()),
        (Source::Server(_) | Source::Folder(_), ..) => Err("Its files are missing.".into()),
    };
    let failed = |cause| match current {
        Some(_) => Error::AppTrial { app: new.name.clone(), cause },
        None => Error::FirstAppTrial { app: new.name.clone(), cause },
    };
    tried.map_err(failed)
}

async fn try_server(plan: Plan) -> Result<(), String> {
    let process = Process::start(Arc::new(plan)).await?;
    let answer = match process.connect().await {
        Ok(socket) => start_page(socket, "localhost").await,
        Err(_) => None,
    };
    process.stop().await;
    judge(answer).map_err(|sentence| process.explain(&sentence))
}

async fn try_fronted(server: &Server<'_>, new: &Deployment) -> Result<(), String> {
    let socket =
        upstream::connect(server).await.map_err(|_| format!("Nothing listens at {}. Start it first.", new.source))?;
    judge(start_page(socket, new.source.authority()).await)
}

async fn start_page(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    authority: &str,
) -> Option<StatusCode> {
    let mut request = Request::new(Body::default());
    headers::add_identity(request.headers_mut(), authority, OWNER, Access::Interact, false);
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("text/html,*/*"));
    upstream::ask_once(socket, request).await.ok().map(|response| response.status())
}

/// A redirect or a refusal is an answer too: many apps begin with a sign-in.
fn judge(answer: Option<StatusCode>) -> Result<(), String> {
    match answer {
        Some(status) if status.is_server_error() => Err(format!("The server answered GET / with {status}.")),
        Some(_) => Ok(()),
        None => Err("The server did not answer GET / in HTTP.".into()),
    }
}
