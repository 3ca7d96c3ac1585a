//! Reads the HTTP requests on one connection from the sandbox.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;

use super::destination::{HTTP_PORT, HTTPS_PORT};
use super::exchange::{Body, Reply, Server};
use super::limits::MAX_HEAD;
use super::network::Stream;
use super::refusal::Refusal;
use super::tunnel::Tunnel;
use super::{Destination, Proxy};

/// Serves a client that knows that it speaks to a proxy.
pub(super) async fn serve_proxy(proxy: Proxy, client: Stream) {
    serve(client, Peer::Proxy { proxy, last_server: None }).await;
}

/// Serves a client that believes that it speaks to the server. The future is boxed because a tunnel can lead here.
pub(super) fn serve_host(client: Stream, server: Server) -> BoxFuture<'static, ()> {
    serve(client, Peer::Host(server)).boxed()
}

/// Whom the client believes that it speaks to.
enum Peer {
    Proxy { proxy: Proxy, last_server: Option<Server> },
    Host(Server),
}

struct Session {
    peer: Peer,
    /// This runs in the connection's task too, so that it ends with the listener.
    after_upgrade: Option<BoxFuture<'static, io::Result<()>>>,
}

impl Session {
    async fn answer(&mut self, request: Request<Incoming>) -> Response<Body> {
        let reply = match &mut self.peer {
            Peer::Proxy { proxy, .. } if request.method() == Method::CONNECT => connect(proxy, request).await,
            Peer::Proxy { proxy, last_server } => pass_on(proxy, request, last_server).await,
            Peer::Host(server) => server.exchange(request).await,
        };
        match reply {
            Ok(Reply { response, after_upgrade }) => {
                self.after_upgrade = after_upgrade;
                response
            }
            Err(refusal) => refusal.into_response(),
        }
    }
}

async fn serve(client: Stream, peer: Peer) {
    let session = Arc::new(Mutex::new(Session { peer, after_upgrade: None }));
    let shared = session.clone();
    let service = service_fn(move |request| {
        let session = shared.clone();
        async move { Ok::<_, Infallible>(session.lock().await.answer(request).await) }
    });
    let connection = http1::Builder::new()
        .max_buf_size(MAX_HEAD)
        // One read can take the buffer past its limit.
        .max_header_size(MAX_HEAD)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(client), service)
        .with_upgrades();
    if connection.await.is_err() {
        return;
    }
    let after_upgrade = session.lock().await.after_upgrade.take();
    if let Some(carry) = after_upgrade {
        // A broken connection is all that is left to report, and both ends see that.
        carry.await.ok();
    }
}

async fn connect(proxy: &Proxy, request: Request<Incoming>) -> Result<Reply, Refusal> {
    let tunnel = Tunnel::open(proxy, target(&request, HTTPS_PORT)?).await?;
    let proxy = proxy.clone();
    let carry = async move {
        let client = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        tunnel.carry(proxy, Box::new(TokioIo::new(client))).await
    };
    let response = Response::new(Empty::new().map_err(|never| match never {}).boxed());
    Ok(Reply { response, after_upgrade: Some(carry.boxed()) })
}

/// Each request is checked, since one connection can carry requests for many hosts.
async fn pass_on(
    proxy: &Proxy,
    mut request: Request<Incoming>,
    last_server: &mut Option<Server>,
) -> Result<Reply, Refusal> {
    if request.uri().scheme_str() != Some("http") {
        return Err(Refusal::malformed("it takes a whole http:// URL, or CONNECT for anything else"));
    }
    let admitted = proxy.admit(target(&request, HTTP_PORT)?).await?;
    // The URL is what was checked, so it overrules the header.
    let authority = request.uri().authority().map_or("", |authority| authority.as_str());
    let host = HeaderValue::from_str(authority).map_err(Refusal::malformed)?;
    request.headers_mut().insert(HOST, host);

    last_server.take_if(|server| *server.destination() != admitted.destination);
    last_server.get_or_insert_with(|| Server::new(proxy.clone(), admitted)).exchange(request).await
}

fn target(request: &Request<Incoming>, default_port: u16) -> Result<Destination, Refusal> {
    let authority = request.uri().authority().ok_or_else(|| Refusal::malformed("it names no host"))?;
    Destination::parse(authority.as_str(), default_port).map_err(Refusal::malformed)
}
