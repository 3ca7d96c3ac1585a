//! The only way from a sandbox to the network: an HTTP proxy, and forwarded loopback ports.
//!
//! The proxy decides by name before it looks anything up, and then checks the addresses that it found. It holds the
//! secrets, and swaps each for its stand-in towards one destination. docs/sandbox-network.md describes it for users.

mod address;
mod authority;
mod client;
mod destination;
mod exchange;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod limits;
mod log;
mod mask;
mod network;
mod questions;
mod refusal;
mod secret;
mod session;
#[cfg(test)]
mod tests;
mod tunnel;
mod websocket;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use wicket_relay::outbound::SettingError;

use self::authority::Authority;
use self::client::Client;
pub use self::destination::{Destination, HostPattern, PatternError};
use self::limits::{ACCEPT_PAUSE, CONNECT_TIMEOUT, MAX_CONNECTIONS};
pub use self::log::HostRecord;
use self::log::Log;
use self::network::{Network, Stream, System};
pub use self::questions::Decision;
use self::questions::Questions;
use self::refusal::Refusal;
pub use self::secret::{Secret, SecretError};

/// What a sandbox may reach without a question.
#[derive(Debug, Default)]
pub struct Config {
    /// The allowed hosts. A private or loopback host must be here exactly: no wildcard covers one.
    pub allowed: Vec<HostPattern>,
    /// The secrets. Each one's destination is allowed too.
    pub secrets: Vec<Secret>,
}

/// Why a proxy could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `HTTPS_PROXY` or `WICKET_CA_FILE` cannot be used.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A certificate for a secret's host could not be made.
    #[error("the sandbox's proxy could not make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    /// The TLS library refused that certificate.
    #[error("the sandbox's proxy could not set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// One sandbox's proxy. Clones share their limits, questions and list of hosts.
#[derive(Clone)]
pub struct Proxy(Arc<Shared>);

struct Shared {
    config: Config,
    network: Box<dyn Network>,
    authority: Authority,
    questions: Questions,
    log: Log,
    connections: Arc<Semaphore>,
}

impl Proxy {
    /// `gate` is asked about each public host and port that the config does not allow, while the connection waits.
    ///
    /// The proxy's own connections follow this process's `HTTPS_PROXY`, `NO_PROXY` and `WICKET_CA_FILE`.
    pub fn new<F>(config: Config, gate: impl Fn(String, u16) -> F + Send + Sync + 'static) -> Result<Self, Error>
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        let network = System::from_environment(config.secrets.iter().any(Secret::uses_tls))?;
        Self::on(network, config, gate)
    }

    /// Serves the HTTP proxy. It returns only if the listener is unusable. Dropping the future closes its connections.
    pub async fn serve(&self, listener: std::net::TcpListener) -> io::Result<()> {
        self.accept(listener, |client| session::serve_proxy(self.clone(), Box::new(client))).await
    }

    /// Passes each connection to `destination`, which is one of [`Self::loopback_destinations`].
    pub async fn forward(&self, listener: std::net::TcpListener, destination: Destination) -> io::Result<()> {
        self.accept(listener, |client| tunnel::forward(self.clone(), client, destination.clone())).await
    }

    /// The ports to listen on in the sandbox, in the order that [`Self::serve_all`] takes them. `own` is the proxy's.
    pub fn ports(&self, own: u16) -> Vec<u16> {
        [own].into_iter().chain(self.loopback_destinations().iter().map(Destination::port)).collect()
    }

    /// The work of serving the proxy on the first listener, and each of [`Self::loopback_destinations`] on the next.
    pub fn serve_all(
        &self,
        listeners: Vec<std::net::TcpListener>,
    ) -> Vec<impl Future<Output = io::Result<()>> + use<>> {
        let destinations = [None].into_iter().chain(self.loopback_destinations().into_iter().map(Some));
        let serve = |(listener, destination)| {
            let proxy = self.clone();
            async move {
                match destination {
                    Some(destination) => proxy.forward(listener, destination).await,
                    None => proxy.serve(listener).await,
                }
            }
        };
        listeners.into_iter().zip(destinations).map(serve).collect()
    }

    /// The config's loopback destinations, one for each port. The sandbox has a loopback of its own, which its programs
    /// reach without the proxy, so each of these needs a listener there and a call of [`Self::forward`].
    pub fn loopback_destinations(&self) -> Vec<Destination> {
        let of_secrets = self.0.config.secrets.iter().map(|secret| secret.destination().clone());
        let named = self.0.config.allowed.iter().flat_map(HostPattern::destinations);
        let mut destinations: Vec<_> = of_secrets.chain(named).filter(Destination::is_loopback).collect();
        destinations.sort_by_key(Destination::port);
        destinations.dedup_by_key(|destination| destination.port());
        destinations
    }

    /// The variables that make ordinary tools use the proxy. Inside the sandbox, it listens on `port`, and `ca_path` is
    /// a file that holds [`Self::ca_bundle`].
    pub fn environment(&self, port: u16, ca_path: &Path) -> Vec<(String, OsString)> {
        let url = format!("http://127.0.0.1:{port}");
        let mut variables = Vec::new();
        let mut set = |names: &[&str], value: OsString| {
            variables.extend(names.iter().map(|name| (name.to_string(), value.clone())));
        };
        set(&PROXY_VARIABLES, url.into());
        set(&["NO_PROXY", "no_proxy"], "localhost,.localhost,127.0.0.1,::1,0.0.0.0".into());
        set(&["NODE_USE_ENV_PROXY"], "1".into());
        // Reading a bundle slows each start of Node, so it is named only if it differs from the system's.
        if !self.ca_bundle().is_empty() {
            set(&CA_VARIABLES, ca_path.into());
        }
        variables
    }

    /// The authorities that the sandbox should trust, as PEM. It is empty if the system's own are enough.
    pub fn ca_bundle(&self) -> &str {
        self.0.authority.bundle()
    }

    /// The hosts reached and blocked so far, the latest last. The list changes with each connection.
    pub fn hosts(&self) -> watch::Receiver<Vec<HostRecord>> {
        self.0.log.subscribe()
    }

    fn on<F>(
        network: impl Network + 'static,
        config: Config,
        gate: impl Fn(String, u16) -> F + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        let intercepted = config.secrets.iter().filter(|secret| secret.uses_tls());
        let hosts: Vec<_> = intercepted.map(|secret| &secret.destination().host).collect();
        Ok(Self(Arc::new(Shared {
            authority: Authority::new(&hosts, network.authorities())?,
            config,
            network: Box::new(network),
            questions: Questions::new(Box::new(move |host, port| gate(host, port).boxed())),
            log: Log::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
        })))
    }

    async fn accept<F>(&self, listener: std::net::TcpListener, serve: impl Fn(Client) -> F) -> io::Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let mut tasks = JoinSet::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let permit = self.0.connections.clone().acquire_owned().await.map_err(io::Error::other)?;
            while tasks.try_join_next().is_some() {}
            tasks.spawn(serve(Client::new(stream, permit)));
        }
    }

    /// Decides by the name alone. A lookup would already carry the name, and any data in it, to a DNS server.
    async fn admit(&self, destination: Destination) -> Result<Admitted, Refusal> {
        let config = &self.0.config;
        let has_secret = config.secrets.iter().any(|secret| *secret.destination() == destination);
        let is_named = has_secret || config.allowed.iter().any(|pattern| pattern.names(&destination));
        if is_named {
            return Ok(Admitted { destination, may_be_private: true });
        }
        if !address::may_be_public(&destination.host, &self.own_addresses(&destination)?) {
            return Err(self.block(&destination, Refusal::Private(destination.clone())));
        }
        if config.allowed.iter().any(|pattern| pattern.covers(&destination)) {
            return Ok(Admitted { destination, may_be_private: false });
        }
        let waiting = self.0.log.waiting(&destination);
        match self.0.questions.ask(&destination).await {
            Decision::Allow => waiting.allow(),
            Decision::Deny(reason) => {
                return Err(Refusal::Denied(destination.clone(), reason.trim_end_matches('.').into()));
            }
        }
        Ok(Admitted { destination, may_be_private: false })
    }

    async fn connect(&self, admitted: &Admitted) -> Result<Stream, Refusal> {
        let destination = &admitted.destination;
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, self.dial(admitted)).await;
        let stream = connected.map_err(|_| Refusal::unreachable(destination, "it did not answer in time"))??;
        self.0.log.reached(destination);
        Ok(stream)
    }

    async fn dial(&self, admitted: &Admitted) -> Result<Stream, Refusal> {
        let destination = &admitted.destination;
        let network = &self.0.network;
        let unreachable = |error: io::Error| Refusal::unreachable(destination, error);
        let own = self.own_addresses(destination)?;
        if address::may_be_public(&destination.host, &own)
            && let Some(upstream) = network.upstream(destination).map_err(unreachable)?
        {
            return network::tunnel_through(&upstream, destination).await.map_err(unreachable);
        }
        let addresses = match destination.fixed_addresses() {
            Some(addresses) => addresses,
            None => network.resolve(destination).await.map_err(unreachable)?,
        };
        let all_are_public = addresses.iter().all(|address| address::is_public(address.ip(), &own));
        if !all_are_public && !admitted.may_be_private {
            return Err(self.block(destination, Refusal::Private(destination.clone())));
        }
        network::connect_any(network.as_ref(), addresses).await.map_err(unreachable)
    }

    fn own_addresses(&self, destination: &Destination) -> Result<Vec<ipnet::IpNet>, Refusal> {
        let failed = |error| format!("this computer's own addresses could not be listed ({error})");
        self.0.network.own_addresses().map_err(|error| Refusal::unreachable(destination, failed(error)))
    }

    fn block(&self, destination: &Destination, refusal: Refusal) -> Refusal {
        self.0.log.blocked(destination);
        refusal
    }

    fn secrets_for(&self, destination: &Destination) -> impl Iterator<Item = &Secret> {
        self.0.config.secrets.iter().filter(move |secret| secret.destination() == destination)
    }
}

/// Proof that the config or the gate allowed a destination. Nothing connects without one.
struct Admitted {
    destination: Destination,
    may_be_private: bool,
}

const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];

const CA_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "CODEX_CA_CERTIFICATE",
];
