//! Passes one HTTP request to its server and the reply back, swapping that server's secrets on the way.

use std::io;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{self, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use wicket_relay::outbound::innermost;

use super::destination::{HTTP_PORT, HTTPS_PORT};
use super::limits::MAX_HEAD;
use super::mask::{Mask, MaskedBody};
use super::network::Stream;
use super::refusal::Refusal;
use super::{Admitted, Destination, Proxy, Secret, websocket};

pub(super) type Body = BoxBody<Bytes, hyper::Error>;

pub(super) struct Reply {
    pub(super) response: Response<Body>,
    /// Carries the connection once it is no longer HTTP.
    pub(super) after_upgrade: Option<BoxFuture<'static, io::Result<()>>>,
}

/// An allowed server, as one client reaches it. It connects at the first request, and again if the server has closed.
pub(super) struct Server {
    proxy: Proxy,
    admitted: Admitted,
    secrets: Vec<Secret>,
    sender: Option<SendRequest<Incoming>>,
}

impl Server {
    pub(super) fn new(proxy: Proxy, admitted: Admitted) -> Self {
        let secrets = proxy.secrets_for(&admitted.destination).cloned().collect();
        Self { proxy, admitted, secrets, sender: None }
    }

    pub(super) fn destination(&self) -> &Destination {
        &self.admitted.destination
    }

    pub(super) async fn exchange(&mut self, mut request: Request<Incoming>) -> Result<Reply, Refusal> {
        // TRACE asks a server to echo the headers, and CONNECT to pass them on.
        if [Method::CONNECT, Method::TRACE].contains(request.method()) {
            return Err(Refusal::malformed(format!("{} is not passed on to a server", request.method())));
        }
        if !self.is_addressed_by(&request) {
            return Err(self.proxy.block(self.destination(), Refusal::OtherHost(self.destination().clone())));
        }
        if !self.secrets.iter().all(|secret| secret.permits(request.method(), request.uri().path())) {
            return Err(self.proxy.block(self.destination(), Refusal::NotForModel(self.destination().clone())));
        }
        let upgrade = request.headers().get(header::UPGRADE);
        let is_websocket = upgrade.is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let client_upgrade = is_websocket.then(|| hyper::upgrade::on(&mut request));
        self.prepare(&mut request, is_websocket);

        let mut response = self.send(request).await?;
        let is_switching = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        let after_upgrade = match client_upgrade {
            Some(client) if is_switching => Some(self.carry(client, hyper::upgrade::on(&mut response))),
            None if is_switching => return Err(self.failed("the server switched protocols unasked")),
            _ => None,
        };
        keep_end_to_end(response.headers_mut(), is_switching);
        Ok(Reply { response: self.mask(response)?, after_upgrade })
    }

    fn uses_tls(&self) -> bool {
        self.secrets.iter().any(Secret::uses_tls)
    }

    /// One address often serves many sites, and picks by the Host header. Another of them must not get the key.
    fn is_addressed_by(&self, request: &Request<Incoming>) -> bool {
        let mut hosts = request.headers().get_all(header::HOST).iter();
        let (Some(host), None) = (hosts.next(), hosts.next()) else { return false };
        let default_port = if self.uses_tls() { HTTPS_PORT } else { HTTP_PORT };
        let Ok(named) = Destination::parse(host.to_str().unwrap_or_default(), default_port) else { return false };
        let are_both_loopback = named.is_loopback() && self.destination().is_loopback();
        named == *self.destination() || are_both_loopback
    }

    fn prepare(&self, request: &mut Request<Incoming>, is_websocket: bool) {
        *request.uri_mut() = request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
        *request.version_mut() = Version::HTTP_11;
        let headers = request.headers_mut();
        keep_end_to_end(headers, is_websocket);
        if self.secrets.is_empty() {
            return;
        }
        // A key cannot be found in a reply that is compressed, or fetched in parts.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        headers.remove(header::RANGE);
        for secret in &self.secrets {
            secret.authenticate(headers);
        }
    }

    async fn send(&mut self, mut request: Request<Incoming>) -> Result<Response<Incoming>, Refusal> {
        if let Some(sender) = &mut self.sender
            && sender.ready().await.is_ok()
        {
            match sender.try_send_request(request).await {
                Ok(response) => return Ok(response),
                Err(mut error) => {
                    request = error.take_message().ok_or_else(|| self.failed(innermost(error.error())))?
                }
            }
        }
        let sender = self.connect().await?;
        self.sender.insert(sender).send_request(request).await.map_err(|error| self.failed(innermost(&error)))
    }

    async fn connect(&mut self) -> Result<SendRequest<Incoming>, Refusal> {
        let mut stream = self.proxy.connect(&self.admitted).await?;
        if self.uses_tls() {
            let verified = self.proxy.0.authority.connect(&self.destination().host, stream).await;
            let hint = "to trust a private authority, the user can set WICKET_CA_FILE";
            stream = verified.map_err(|error| self.failed(format!("TLS failed ({error}); {hint}")))?;
        }
        let handshake =
            http1::Builder::new().max_buf_size(MAX_HEAD).max_header_size(MAX_HEAD).handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(|error| self.failed(error))?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }

    fn mask(&self, response: Response<Incoming>) -> Result<Response<Body>, Refusal> {
        if self.secrets.is_empty() {
            return Ok(response.map(BodyExt::boxed));
        }
        let (mut head, body) = response.into_parts();
        if head.headers.get_all(header::CONTENT_ENCODING).iter().any(|encoding| encoding != "identity") {
            return Err(self.failed("the server compressed its reply unasked, so it cannot be searched for the key"));
        }
        let mask = Mask::new(&self.secrets);
        mask.headers(&mut head.headers);
        // These hold the server's own words for the status.
        head.extensions.clear();
        Ok(Response::from_parts(head, MaskedBody::new(body, mask).boxed()))
    }

    fn carry(&self, client: OnUpgrade, server: OnUpgrade) -> BoxFuture<'static, io::Result<()>> {
        let mask = (!self.secrets.is_empty()).then(|| Mask::new(&self.secrets));
        let carry = async move {
            let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
            let mut client: Stream = Box::new(TokioIo::new(client));
            let mut server: Stream = Box::new(TokioIo::new(server));
            match mask {
                Some(mask) => websocket::carry(client, server, mask).await,
                None => tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop),
            }
        };
        carry.boxed()
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Refusal {
        Refusal::unreachable(self.destination(), cause)
    }
}

/// Removes the headers that concern one connection only. hyper frames each body anew.
fn keep_end_to_end(headers: &mut HeaderMap, is_websocket: bool) {
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in HOP_HEADERS {
        headers.remove(name);
    }
    if is_websocket {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    }
}

const HOP_HEADERS: [&str; 9] = [
    "connection",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
