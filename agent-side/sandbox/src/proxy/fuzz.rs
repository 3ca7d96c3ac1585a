//! What the fuzzer runs. The proxy's network is a stand-in that opens no socket and looks nothing up.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use ipnet::IpNet;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncWriteExt, duplex};
use tokio::net::TcpStream;
use url::Url;

use super::mask::Mask;
use super::network::Network;
use super::{Config, Decision, Destination, HostPattern, Proxy, Secret, session, tunnel};

/// Keeps each name and address that the proxy has tried.
#[derive(Clone, Default)]
struct NoNetwork(Arc<Mutex<Vec<String>>>);

/// Returns whether the proxy tried to reach the one host that is allowed.
pub(crate) fn requests(bytes: &[u8]) -> bool {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it needs no IO");
    let network = NoNetwork::default();
    let config = Config { allowed: vec![ALLOWED.parse().expect("it is a host")], secrets: Vec::new() };
    runtime.block_on(async {
        let gate = |_, _| ready(Decision::Deny("the owner said no".into()));
        let proxy = Proxy::on(network.clone(), config, gate).expect("it makes no certificate");
        let (near, mut client) = duplex(1 << 20);
        client.write_all(bytes).await.expect("the pipe has room");
        let mut session = Box::pin(session::serve_proxy(proxy, Box::new(near)));
        // Nothing here waits for a time, so a few turns are enough.
        for _ in 0..TURNS {
            if (&mut session).now_or_never().is_some() {
                break;
            }
            tokio::task::yield_now().await;
        }
    });
    let tried = network.0.lock().expect("nothing panics with the lock");
    assert!(
        tried.iter().all(|it| ["allowed.test:80", "allowed.test:443"].contains(&it.as_str())),
        "it tried {tried:?}"
    );
    !tried.is_empty()
}

/// The start of a tunnel. Returns whether it is a TLS hello for the allowed host.
pub(crate) fn hello(bytes: &[u8]) -> bool {
    let destination = Destination::parse(ALLOWED, 443).expect("it is a host");
    let checked = tunnel::checked_opening(&mut &*bytes, &destination).now_or_never();
    let Some(Ok(Some(opening))) = checked else { return false };
    assert!(bytes.starts_with(&opening), "the server would get other bytes");
    true
}

/// Returns whether it is a pattern for the allowed host, or for those below it.
pub(crate) fn hosts(text: &str) -> bool {
    if let Ok(destination) = Destination::parse(text, 443) {
        assert_eq!(Destination::parse(&destination.to_string(), 80).as_ref(), Ok(&destination), "it has two spellings");
    }
    let Ok(pattern) = text.parse::<HostPattern>() else { return false };
    assert_eq!(pattern.to_string().parse().as_ref(), Ok(&pattern), "it would be stored as another pattern");
    pattern.to_string().contains(ALLOWED)
}

/// A reply, with `KEY` wherever the server echoes the key. Returns whether it does.
pub(crate) fn replies(text: &str) -> bool {
    let secret = Secret::new(KEY, "https://allowed.test", &[0; 32]).expect("it is a key");
    let (mut mask, reply) = (Mask::new(&[secret]), text.replace("KEY", KEY) + "\n");
    let size = text.bytes().last().map_or(1, |last| usize::from(last % 64) + 1);
    let masked: Vec<_> = reply.as_bytes().chunks(size).flat_map(|chunk| mask.chunk(chunk)).collect();
    assert_eq!(masked.len(), reply.len());
    assert!(!String::from_utf8_lossy(&masked).contains(KEY), "the sandbox would get the key");
    text.contains("KEY")
}

impl NoNetwork {
    fn refuse<T: Send + 'static>(&self, tried: String) -> BoxFuture<'static, io::Result<T>> {
        self.0.lock().expect("nothing panics with the lock").push(tried);
        ready(Err(io::ErrorKind::NetworkUnreachable.into())).boxed()
    }
}

impl Network for NoNetwork {
    fn resolve(&self, destination: &Destination) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
        self.refuse(destination.to_string())
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<TcpStream>> {
        self.refuse(address.to_string())
    }

    fn own_addresses(&self) -> io::Result<Vec<IpNet>> {
        Ok(Vec::new())
    }

    fn upstream(&self, _: &Destination) -> io::Result<Option<Url>> {
        Ok(None)
    }

    fn authorities(&self) -> &[CertificateDer<'static>] {
        &[]
    }
}

const ALLOWED: &str = "allowed.test";
const KEY: &str = "sk-planted-sk-planted-0123456789-sk";
const TURNS: usize = 8;
