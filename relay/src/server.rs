//! The relay's server: it admits hosts, joins channels to them, keeps their mail, and serves the web app.

mod guarded;
mod host;
mod mail;
mod phone;
mod registry;
mod site;
mod store;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use futures_util::SinkExt;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use site::{Site, SiteFile};
pub use store::{Store, StoreError};

use crate::frame::{Frame, Refusal, VERSION};
use crate::limits::{
    HANDSHAKE_TIMEOUT, HTTP_LIFETIME, LINGER, MAX_FRAME, MAX_HTTP_CONNECTIONS, MAX_HTTP_HEAD, MAX_SOCKETS,
};
use crate::socket::{self, Content, READ_BUFFER, Socket};
use crate::{Error, Origin};
use registry::Registry;

/// How a relay runs.
pub struct Config {
    /// Its data folder.
    pub store: Store,
    /// Whether it admits hosts without an invite.
    pub open: bool,
    /// The origins that logins must be signed for. With none, each host is held to the one that it was
    /// admitted under.
    pub origins: Vec<Origin>,
    /// The web app.
    pub site: Site,
}

struct Relay {
    config: Config,
    registry: Registry,
    sockets: Semaphore,
}

/// Serves until the future is dropped.
pub async fn serve(listener: TcpListener, config: Config) -> std::convert::Infallible {
    let relay = Arc::new(Relay { config, registry: Registry::default(), sockets: Semaphore::new(MAX_SOCKETS) });
    let router = router(relay.clone());
    let places = Arc::new(Semaphore::new(MAX_HTTP_CONNECTIONS));
    let mut sweep = tokio::time::interval(SWEEP_INTERVAL);
    loop {
        tokio::select! {
            _ = sweep.tick() => relay.registry.drop_old_nameplates(),
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let Ok(place) = places.clone().try_acquire_owned() else { continue };
                    let router = router.clone();
                    tokio::spawn(async move {
                        serve_http(stream, router).await;
                        drop(place);
                    });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
}

fn router(relay: Arc<Relay>) -> Router {
    let info = async || {
        let headers = [(header::CONTENT_TYPE, "application/json"), (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
        (headers, serde_json::json!({ "relay": "wicket", "version": VERSION }).to_string())
    };
    Router::new()
        .route("/v1/host", get(async |State(relay), request| upgrade(relay, request, host::serve)))
        .route("/v1/dial", get(async |State(relay), request| upgrade(relay, request, phone::serve)))
        .route("/v1/info", get(info))
        .fallback(get(async |State(relay): State<Arc<Relay>>, request: Request| relay.config.site.respond(&request)))
        .layer(from_fn_with_state(relay.clone(), divert_siblings))
        .with_state(relay)
}

async fn divert_siblings(State(relay): State<Arc<Relay>>, request: Request, next: Next) -> Response {
    match relay.config.site.sibling_for(&request) {
        Some(sibling) => sibling.respond(&request),
        None => next.run(request).await,
    }
}

async fn serve_http(stream: TcpStream, router: Router) {
    let _ = stream.set_nodelay(true);
    let (stream, routes) = (guarded::Guarded::new(stream), TowerToHyperService::new(router));
    let is_routed = stream.is_routed.clone();
    let service = service_fn(move |request| {
        is_routed.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HANDSHAKE_TIMEOUT)
        .max_buf_size(MAX_HTTP_HEAD)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    let _ = timeout(HTTP_LIFETIME, connection).await;
}

/// Any page may connect: these routes use no cookies, so its origin gives it nothing.
fn upgrade<F>(relay: Arc<Relay>, request: WebSocketUpgrade, serve: fn(Arc<Relay>, Socket) -> F) -> Response
where
    F: Future<Output = Error> + Send + 'static,
{
    let request = request.read_buffer_size(READ_BUFFER).write_buffer_size(0);
    request.max_frame_size(MAX_FRAME).max_message_size(MAX_FRAME).on_upgrade(async move |websocket| {
        let socket = socket::from_websocket(websocket, Message::Binary, |message| match message {
            Message::Binary(bytes) => Content::Binary(bytes),
            Message::Ping(_) | Message::Pong(_) => Content::Keepalive,
            Message::Text(_) => Content::Text,
            Message::Close(_) => Content::Close,
        });
        let reason = match relay.sockets.try_acquire() {
            Ok(_place) => serve(relay.clone(), socket).await,
            Err(_) => turn_away(socket, Refusal::Busy.into()).await,
        };
        tracing::debug!(?reason, "a connection ended");
    })
}

/// Ends a connection that has no channels yet, with the reason if it is one to tell.
async fn turn_away(socket: Socket, error: Error) -> Error {
    if let Error::Refused(refusal) = error {
        end_with(socket, Frame::Refused(refusal)).await;
    }
    error
}

async fn end_with(mut socket: Socket, last: Frame) {
    let farewell = async {
        socket.send(last).await?;
        socket.close().await?;
        socket::receive(&mut socket).await
    };
    let _ = timeout(LINGER, farewell).await;
}

impl Relay {
    /// Runs file work off the threads that move frames. A failure is logged, and looks like a busy relay.
    async fn with_store<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let relay = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&relay.config.store)).await.map_err(|_| Refusal::Busy)?;
        done.inspect_err(|error| tracing::error!("{error}")).map_err(|_| Refusal::Busy)
    }
}

const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// Without a pause, running out of file descriptors would spin the accept loop.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
