//! A small internet. Names under `.test` have made-up addresses, and every connection ends at the test's one server.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, SinkExt, StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use ipnet::IpNet;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::WebSocketStream;
use tungstenite::Message;
use tungstenite::protocol::Role;
use tungstenite::protocol::frame::coding::{Data, OpCode};
use url::{Host, Url};

use crate::proxy::authority::Authority;
use crate::proxy::network::{Network, Stream};
use crate::proxy::{Config, Decision, Destination, Proxy, Secret};

pub(super) const KEY: &str = "sk-ant-api03-the-real-key-0123456789";
const PUBLIC: &str = "93.184.216.34";

/// Everything that left the proxy, in order: `ask HOST`, `resolve HOST`, `connect ADDRESS` and `request HEADERS`.
#[derive(Clone, Default)]
pub(super) struct Events(Arc<Mutex<Vec<String>>>);

impl Events {
    fn push(&self, event: String) {
        self.0.lock().unwrap().push(event);
    }

    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub(super) struct Internet {
    pub(super) server: SocketAddr,
    pub(super) authorities: Vec<CertificateDer<'static>>,
    pub(super) upstream: Option<Url>,
    pub(super) events: Events,
}

impl Internet {
    /// The server speaks TLS as `api.test` to a client that starts with it, and plain HTTP to any other.
    pub(super) async fn new() -> Self {
        let host = Host::Domain("api.test".to_owned());
        let authority = Arc::new(Authority::new(&[&host], &[]).unwrap());
        let authorities = certificates(authority.bundle());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = listener.local_addr().unwrap();
        let events = Events::default();
        let seen = events.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (authority, host, seen) = (authority.clone(), host.clone(), seen.clone());
                tokio::spawn(async move {
                    let mut first = [0];
                    stream.peek(&mut first).await?;
                    let mut stream: Stream = Box::new(stream);
                    if first == [0x16] {
                        stream = authority.accept(&host, stream).await?;
                    }
                    let service = service_fn(|request| ready(Ok::<_, Infallible>(answer(request, &seen))));
                    let builder = hyper::server::conn::http1::Builder::new();
                    let connection = builder.serve_connection(TokioIo::new(stream), service);
                    connection.with_upgrades().await.map_err(io::Error::other)
                });
            }
        });
        Self { server, authorities, upstream: None, events }
    }

    /// Starts a proxy whose gate allows the hosts that start with `yes`.
    pub(super) fn proxy(self, allowed: &[&str], secrets: Vec<Secret>) -> World {
        let events = self.events.clone();
        let asked = events.clone();
        let config = Config { allowed: allowed.iter().map(|text| text.parse().unwrap()).collect(), secrets };
        let gate = move |host: String, port| {
            asked.push(format!("ask {host}:{port}"));
            ready(if host.starts_with("yes") { Decision::Allow } else { Decision::Deny("the owner said no".into()) })
        };
        let proxy = Proxy::on(self, config, gate).unwrap();
        let (listener, address) = listen();
        let served = proxy.clone();
        tokio::spawn(async move { served.serve(listener).await });
        World { proxy, address, events }
    }
}

impl Network for Internet {
    fn resolve(&self, destination: &Destination) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
        self.events.push(format!("resolve {}", destination.host()));
        let addresses: &[&str] = if destination.host().contains("inner") { &[PUBLIC, "10.0.0.7"] } else { &[PUBLIC] };
        let with_port = |address: &&str| (address.parse::<IpAddr>().unwrap(), destination.port()).into();
        ready(Ok(addresses.iter().map(with_port).collect())).boxed()
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<TcpStream>> {
        self.events.push(format!("connect {address}"));
        TcpStream::connect(self.server).boxed()
    }

    fn own_addresses(&self) -> io::Result<Vec<IpNet>> {
        Ok(vec!["93.184.216.99/32".parse().unwrap()])
    }

    fn upstream(&self, _: &Destination) -> io::Result<Option<Url>> {
        Ok(self.upstream.clone())
    }

    fn authorities(&self) -> &[CertificateDer<'static>] {
        &self.authorities
    }
}

pub(super) struct World {
    pub(super) proxy: Proxy,
    pub(super) address: SocketAddr,
    pub(super) events: Events,
}

impl World {
    pub(super) async fn dial(&self) -> Stream {
        Box::new(TcpStream::connect(self.address).await.unwrap())
    }

    pub(super) async fn tunnel(&self, target: &str) -> Stream {
        let mut stream = self.dial().await;
        stream.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
        assert!(read_until(&mut stream, "\r\n\r\n").await.starts_with("HTTP/1.1 200"));
        stream
    }

    /// A tunnel to `target`, and a handshake for `name` that trusts the proxy's bundle.
    pub(super) async fn tls(&self, target: &str, name: &str) -> io::Result<Stream> {
        let client = Authority::new(&[], &certificates(self.proxy.ca_bundle())).unwrap();
        client.connect(&Host::Domain(name.into()), self.tunnel(target).await).await
    }
}

pub(super) fn listen() -> (std::net::TcpListener, SocketAddr) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Sends a request's first line and headers, and returns all that comes back.
pub(super) async fn fetch(mut stream: Stream, head: &str) -> String {
    stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes()).await.unwrap();
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await.ok();
    String::from_utf8(reply).unwrap()
}

pub(super) async fn read_until(stream: &mut Stream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(stream.read_u8().await.unwrap().into());
    }
    text
}

fn certificates(bundle: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(bundle.as_bytes()).map(Result::unwrap).collect()
}

/// Echoes the request's key, as a careless API does in an error.
fn answer(
    request: Request<Incoming>,
    seen: &Events,
) -> Response<http_body_util::combinators::BoxBody<Bytes, Infallible>> {
    seen.push(format!("request {} {:?}", request.uri(), request.headers()));
    let key = request.headers().get("x-api-key").map_or("none", |key| key.to_str().unwrap()).to_owned();
    let response = Response::builder().header("x-echo", &key);
    let response = match request.uri().path() {
        "/events" => {
            let (start, end) = key.split_at(key.len() / 2);
            let chunks = [format!("data: {start}"), format!("{end}\n\n")].map(|text| Ok(Frame::data(text.into())));
            response.body(BodyExt::boxed(StreamBody::new(stream::iter(chunks).chain(stream::pending()))))
        }
        "/gzip" => response.header("content-encoding", "gzip").body(Full::from(key).boxed()),
        "/socket" => {
            let accept = tungstenite::handshake::derive_accept_key(request.headers()["sec-websocket-key"].as_bytes());
            tokio::spawn(echo_in_fragments(request, key));
            let response = response.status(101).header("connection", "upgrade").header("upgrade", "websocket");
            response.header("sec-websocket-accept", accept).body(Full::default().boxed())
        }
        _ => response.body(Full::from(format!("your key is {key}, sk-")).boxed()),
    };
    response.unwrap()
}

async fn echo_in_fragments(request: Request<Incoming>, key: String) {
    let stream = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
    while let Some(Ok(Message::Text(text))) = socket.next().await {
        let (start, end) = key.split_at(key.len() / 2);
        for (part, kind, is_last) in
            [(start.into(), Data::Text, false), (format!("{end} {text}"), Data::Continue, true)]
        {
            let frame = tungstenite::protocol::frame::Frame::message(part, OpCode::Data(kind), is_last);
            socket.send(Message::Frame(frame)).await.unwrap();
        }
    }
}
