//! Carries a CONNECT tunnel or a forwarded port.

use std::io;

use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional};
use url::Host;

use super::client::Client;
use super::destination::{HTTP_PORT, HTTPS_PORT, parse_host};
use super::exchange::Server;
use super::limits::MAX_HELLO;
use super::network::Stream;
use super::refusal::Refusal;
use super::{Admitted, Destination, Proxy, Secret, session};

/// A tunnel that is allowed, and waits for its client.
pub(super) enum Tunnel {
    /// The proxy reads each request: to swap a secret, or because it is plain HTTP and could name another host.
    Http(Admitted),
    /// The proxy passes bytes to this server.
    Bytes(Destination, Stream),
}

impl Tunnel {
    pub(super) async fn open(proxy: &Proxy, destination: Destination) -> Result<Self, Refusal> {
        let admitted = proxy.admit(destination).await?;
        let has_secret = proxy.secrets_for(&admitted.destination).next().is_some();
        if has_secret || admitted.destination.port() == HTTP_PORT {
            return Ok(Self::Http(admitted));
        }
        let server = proxy.connect(&admitted).await?;
        Ok(Self::Bytes(admitted.destination, server))
    }

    pub(super) async fn carry(self, proxy: Proxy, mut client: Stream) -> io::Result<()> {
        match self {
            Self::Http(admitted) => {
                if proxy.secrets_for(&admitted.destination).any(Secret::uses_tls) {
                    client = proxy.0.authority.accept(&admitted.destination.host, client).await?;
                }
                session::serve_host(client, Server::new(proxy, admitted)).await;
                Ok(())
            }
            // One server on this computer may have several names, and there is no other site behind it to reach.
            Self::Bytes(destination, mut server) if destination.is_loopback() => {
                copy_bidirectional(&mut client, &mut server).await.map(drop)
            }
            Self::Bytes(destination, server) => carry_checked(&proxy, &destination, client, server).await,
        }
    }
}

pub(super) async fn forward(proxy: Proxy, client: Client, destination: Destination) {
    // The protocol is unknown, so closing the connection is the only way to report a failure.
    if let Ok(tunnel) = Tunnel::open(&proxy, destination).await {
        tunnel.carry(proxy, Box::new(client)).await.ok();
    }
}

/// The server's side flows from the start, because in some protocols the server speaks first.
async fn carry_checked(proxy: &Proxy, destination: &Destination, client: Stream, server: Stream) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let send = async {
        let Some(opening) = checked_opening(&mut from_client, destination).await? else {
            proxy.0.log.blocked(destination);
            return Err(io::ErrorKind::PermissionDenied.into());
        };
        to_server.write_all(&opening).await?;
        copy(&mut from_client, &mut to_server).await?;
        to_server.shutdown().await
    };
    let receive = async {
        copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(send, receive).map(drop)
}

/// The client's first bytes, unless they ask for another host. One address often serves many sites, and picks by the
/// name in the TLS ClientHello.
pub(super) async fn checked_opening(
    client: &mut (impl AsyncRead + Unpin),
    destination: &Destination,
) -> io::Result<Option<Vec<u8>>> {
    let mut opening = vec![client.read_u8().await?];
    if opening != [TLS_HANDSHAKE] {
        return Ok((destination.port() != HTTPS_PORT).then_some(opening));
    }
    let mut acceptor = Acceptor::default();
    let mut fed = 0;
    while opening.len() < MAX_HELLO {
        if fed == opening.len() && client.read_buf(&mut opening).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        fed += acceptor.read_tls(&mut &opening[fed..])?;
        let hello = match acceptor.accept() {
            Ok(Some(hello)) => hello,
            Ok(None) => continue,
            Err(_) => break,
        };
        let is_same_host = match hello.client_hello().server_name() {
            Some(name) => parse_host(name).is_ok_and(|host| host == destination.host),
            None => !matches!(destination.host, Host::Domain(_)),
        };
        return Ok(is_same_host.then_some(opening));
    }
    Ok(None)
}

const TLS_HANDSHAKE: u8 = 0x16;
