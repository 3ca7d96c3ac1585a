//! The proxy's own way out: lookups, connections, and the user's upstream proxy.

use std::net::{IpAddr, SocketAddr};
use std::{env, io};

use bytes::Bytes;
use data_encoding::BASE64;
use futures_util::future::{BoxFuture, select_ok};
use futures_util::{FutureExt, TryFutureExt};
use http_body_util::Empty;
use hyper::Request;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper_util::rt::TokioIo;
use if_addrs::IfAddr;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::Url;
use wicket_relay::outbound::{self, SettingError};

use super::Destination;
use super::destination::HTTP_PORT;
use super::limits::{ATTEMPT_DELAY, MAX_ADDRESSES, MAX_HEAD};

/// A connection, whether plain, encrypted or upgraded.
pub(super) type Stream = Box<dyn Duplex>;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// What the proxy needs of the machine. Tests stand in for the internet here, and the checks stay the same.
pub(super) trait Network: Send + Sync {
    fn resolve(&self, destination: &Destination) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>>;
    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<TcpStream>>;
    fn own_addresses(&self) -> io::Result<Vec<IpNet>>;
    /// The user's own proxy for this destination.
    fn upstream(&self, destination: &Destination) -> io::Result<Option<Url>>;
    /// Whom to trust. Empty if the proxy ends no TLS and the user added no authority.
    fn authorities(&self) -> &[CertificateDer<'static>];
}

pub(super) struct System {
    authorities: Vec<CertificateDer<'static>>,
}

impl System {
    pub(super) fn from_environment(ends_tls: bool) -> Result<Self, SettingError> {
        let has_ca_file = env::var_os("WICKET_CA_FILE").is_some_and(|path| !path.is_empty());
        Ok(Self { authorities: if ends_tls || has_ca_file { outbound::authorities()? } else { Vec::new() } })
    }
}

impl Network for System {
    fn resolve(&self, destination: &Destination) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
        tokio::net::lookup_host((destination.host(), destination.port())).map_ok(Iterator::collect).boxed()
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<TcpStream>> {
        TcpStream::connect(address).boxed()
    }

    /// Read anew each time, since a laptop moves between networks.
    fn own_addresses(&self) -> io::Result<Vec<IpNet>> {
        let networks = if_addrs::get_if_addrs()?.into_iter().map(|interface| match interface.addr {
            IfAddr::V4(own) => IpNet::from(IpAddr::V4(own.ip)),
            // With IPv6, the router and the other devices at home have public addresses in the same prefix.
            IfAddr::V6(own) => IpNet::new(own.ip.into(), own.prefixlen).unwrap_or_else(|_| IpAddr::V6(own.ip).into()),
        });
        Ok(networks.collect())
    }

    fn upstream(&self, destination: &Destination) -> io::Result<Option<Url>> {
        let origin = format!("https://{destination}").parse().map_err(io::Error::other)?;
        outbound::proxy(&origin).map_err(io::Error::other)
    }

    fn authorities(&self) -> &[CertificateDer<'static>] {
        &self.authorities
    }
}

/// Gives each address a head start over the next, so that a broken IPv6 route does not stall the connection.
pub(super) async fn connect_any(network: &dyn Network, addresses: Vec<SocketAddr>) -> io::Result<Stream> {
    let (v6, v4): (Vec<_>, Vec<_>) = addresses.iter().partition(|address| address.is_ipv6());
    let families = if addresses.first().is_some_and(SocketAddr::is_ipv6) { [v6, v4] } else { [v4, v6] };
    let mut attempts = Vec::new();
    for index in 0..MAX_ADDRESSES / 2 {
        for &address in families.iter().filter_map(|family| family.get(index)) {
            let delay = ATTEMPT_DELAY * u32::try_from(attempts.len()).unwrap_or(u32::MAX);
            attempts.push(Box::pin(async move {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                network.connect(address).await
            }));
        }
    }
    if attempts.is_empty() {
        return Err(io::Error::other("its name has no address"));
    }
    let (stream, _) = select_ok(attempts).await?;
    // Without this, small writes such as a streamed reply's would wait for each other.
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

/// Connects by way of the user's own proxy, which looks the name up itself.
pub(super) async fn tunnel_through(upstream: &Url, destination: &Destination) -> io::Result<Stream> {
    let failed = |cause: &dyn std::fmt::Display| io::Error::other(format!("the proxy in HTTPS_PROXY failed: {cause}"));
    let Some(host) = upstream.host_str().filter(|_| upstream.scheme() == "http") else {
        return Err(failed(&"the sandbox can only use one with an http:// address"));
    };
    let address = format!("{host}:{}", upstream.port().unwrap_or(HTTP_PORT));
    let stream = TcpStream::connect(address).await.map_err(|error| failed(&error))?;
    stream.set_nodelay(true)?;

    let mut request = Request::connect(destination.to_string()).header(HOST, destination.to_string());
    if !upstream.username().is_empty() {
        let login = format!("{}:{}", upstream.username(), upstream.password().unwrap_or_default());
        let login: Vec<u8> = percent_decode_str(&login).collect();
        request = request.header(PROXY_AUTHORIZATION, format!("Basic {}", BASE64.encode(&login)));
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(|error| failed(&error))?;

    let handshake = hyper::client::conn::http1::Builder::new().max_buf_size(MAX_HEAD).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(|error| failed(&error))?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request).await.map_err(|error| failed(&error))?;
    if !response.status().is_success() {
        return Err(failed(&response.status()));
    }
    let upgraded = hyper::upgrade::on(response).await.map_err(|error| failed(&error))?;
    Ok(Box::new(TokioIo::new(upgraded)))
}
