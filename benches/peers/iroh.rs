//! iroh's relay, its raw clients, and endpoints that have no way but that relay.

#[path = "../../transport/src/iroh/batches.rs"]
mod batches;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use iroh::dns::DnsResolver;
use iroh::endpoint::{Connection, presets};
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayMode, RelayUrl, SecretKey};
use iroh_relay::client::{Client, ClientBuilder};
use iroh_relay::protos::relay::{ClientToRelayMsg, Datagrams, RelayToClientMsg};
use iroh_relay::tls::{CaTlsConfig, default_provider};
use tokio::sync::oneshot;

use self::batches::Batches;
use crate::gauge::on_own_thread;
use crate::process::{Running, text};
use crate::world::{WICKET, World};

pub(crate) struct Relay {
    pub(crate) running: Running,
    pub(crate) url: RelayUrl,
    resolver: DnsResolver,
}

/// A client of the relay, with no QUIC above it.
pub(crate) struct Raw {
    pub(crate) id: EndpointId,
    pub(crate) client: Client,
}

/// An endpoint on a thread of its own, as a daemon has. A stream that starts with a length gets so many zeros, and one
/// that starts with none is echoed.
pub(crate) struct Server {
    address: EndpointAddr,
    relay: RelayUrl,
    batches: bool,
}

impl Relay {
    /// By itself it has a thread for each core.
    pub(crate) async fn start(world: &World, threads: Option<usize>) -> Self {
        let mut command = world.program(Path::new(WICKET).with_file_name("examples/iroh-relay").to_str().unwrap());
        let mut running = Running::start(command.envs(threads.map(|it| ("TOKIO_WORKER_THREADS", it.to_string()))));
        let url = text(&running.next().await["url"]).parse().unwrap();
        Self { running, url, resolver: DnsResolver::builder().disable_fallback().build() }
    }

    pub(crate) async fn raw(&self) -> Raw {
        let (key, tls) = (SecretKey::generate(), CaTlsConfig::embedded().client_config(default_provider()));
        let (id, builder) = (key.public(), ClientBuilder::new(self.url.clone(), key, self.resolver.clone()));
        Raw { id, client: builder.tls_client_config(tls.unwrap()).connect().await.unwrap() }
    }

    /// With `batches`, it sends its packets as wicket has it do, which is faster.
    pub(crate) async fn server(&self, batches: bool) -> Server {
        let ((tell, address), relay) = (oneshot::channel(), self.url.clone());
        on_own_thread(async move || {
            let endpoint = endpoint(relay, batches, true).await;
            tell.send(endpoint.addr()).unwrap();
            while let Some(incoming) = endpoint.accept().await {
                tokio::spawn(async { answer(incoming.await.ok()?).await });
            }
        });
        Server { address: address.await.unwrap(), relay: self.url.clone(), batches }
    }
}

impl Raw {
    pub(crate) async fn feed(&mut self, to: EndpointId, contents: Bytes) {
        let datagrams = Datagrams { ecn: None, segment_size: None, contents };
        self.client.feed(ClientToRelayMsg::Datagrams { dst_endpoint_id: to, datagrams }).await.unwrap();
    }

    pub(crate) async fn receive(&mut self) -> Bytes {
        loop {
            match self.client.next().await.unwrap().unwrap() {
                RelayToClientMsg::Datagrams { datagrams, .. } => return datagrams.contents,
                RelayToClientMsg::Ping(ping) => self.client.send(ClientToRelayMsg::Pong(ping)).await.unwrap(),
                _ => {}
            }
        }
    }
}

impl Server {
    /// An endpoint that is not at the relay yet, and does not wait to be found there.
    pub(crate) async fn caller(&self) -> Endpoint {
        endpoint(self.relay.clone(), self.batches, false).await
    }

    pub(crate) async fn connect(&self, caller: &Endpoint) -> Connection {
        caller.connect(self.address.clone(), ALPN).await.unwrap()
    }
}

/// Returns how many bytes came.
pub(crate) async fn download(connection: &Connection, size: usize) -> usize {
    let ((mut ask, mut stream), mut length) = (connection.open_bi().await.unwrap(), 0);
    ask.write_all(&size.to_be_bytes()).await.unwrap();
    while let Some(chunk) = stream.read_chunk(usize::MAX).await.unwrap() {
        length += chunk.len();
    }
    length
}

async fn answer(connection: Connection) -> Option<()> {
    let zeros = Bytes::from(vec![0; 1_000_000]);
    loop {
        let ((mut out, mut asked), mut size) = (connection.accept_bi().await.ok()?, [0; size_of::<usize>()]);
        asked.read_exact(&mut size).await.ok()?;
        let mut left = usize::from_be_bytes(size);
        if left == 0 {
            tokio::io::copy(&mut asked, &mut out).await.ok()?;
        }
        while left > 0 {
            let piece = zeros.slice(..left.min(zeros.len()));
            left -= piece.len();
            out.write_chunk(piece).await.ok()?;
        }
    }
}

/// With iroh's own transport settings.
async fn endpoint(relay: RelayUrl, batches: bool, is_server: bool) -> Endpoint {
    let builder = Endpoint::builder(presets::Minimal).relay_mode(RelayMode::custom([relay])).clear_ip_transports();
    let builder = if batches { builder.add_custom_transport(Arc::new(Batches::default())) } else { builder };
    let endpoint = builder.alpns(vec![ALPN.into()]).bind().await.unwrap();
    if is_server {
        endpoint.online().await;
    }
    endpoint
}

const ALPN: &[u8] = b"bare";
