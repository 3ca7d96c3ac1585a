//! Certificates from an ACME server, which checks each name with a TLS handshake on port 443.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use rustls::ClientConfig;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls_acme::caches::DirCache;
use rustls_acme::{AcmeConfig, EventError, EventOk, ResolvesServerCertAcme};
use url::Url;

use super::store::make_folder;
use super::tls::TlsError;
use crate::{lock, outbound};

/// What to order, and where.
#[derive(Debug)]
pub struct Acme {
    /// The ACME server's directory.
    pub directory: Url,
    /// Whom that may write to.
    pub email: Option<String>,
    /// The relay's name.
    pub name: String,
    /// Those of mini apps. They get a certificate of their own, so that one missing record does not stop the relay.
    pub app_names: Vec<String>,
    /// Where accounts and certificates are kept.
    pub folder: PathBuf,
}

#[derive(Debug)]
pub(super) struct Orders {
    acme: Acme,
    client: Arc<ClientConfig>,
    /// The relay's comes first.
    orders: Vec<Order>,
}

#[derive(Debug)]
struct Order {
    names: Vec<String>,
    folder: PathBuf,
    /// That of the try that is under way, and the latest that got a certificate.
    trying: Mutex<Option<Arc<ResolvesServerCertAcme>>>,
    serving: Mutex<Option<Arc<ResolvesServerCertAcme>>>,
}

impl Acme {
    /// The directory of Let's Encrypt.
    pub const LETS_ENCRYPT: &str = rustls_acme::acme::LETS_ENCRYPT_PRODUCTION_DIRECTORY;
}

impl Orders {
    pub(super) fn new(acme: Acme) -> Result<Self, TlsError> {
        make_folder(&acme.folder)?;
        let order = |(folder, names)| Order {
            names,
            folder: acme.folder.join::<&str>(folder),
            trying: Mutex::default(),
            serving: Mutex::default(),
        };
        let wanted = [("relay", vec![acme.name.clone()]), ("apps", acme.app_names.clone())];
        let orders = wanted.into_iter().filter(|(_, names)| !names.is_empty()).map(order).collect();
        Ok(Self { client: Arc::new(outbound::tls(outbound::authorities()?)?), orders, acme })
    }

    pub(super) fn has_first(&self) -> bool {
        self.orders.first().is_some_and(|order| lock(&order.serving).is_some())
    }

    pub(super) fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let is_named = |order: &&Order| order.names.iter().any(|name| Some(name.as_str()) == hello.server_name());
        // A load balancer's check gives no name.
        let order = self.orders.iter().find(is_named).or(self.orders.first())?;
        let resolver = if rustls_acme::is_tls_alpn_challenge(&hello) { &order.trying } else { &order.serving };
        lock(resolver).clone()?.resolve(hello)
    }

    pub(super) async fn keep_fresh(&self) -> Infallible {
        join_all(self.orders.iter().map(|order| self.keep(order))).await;
        std::future::pending().await
    }

    /// The library would pause for up to 18 hours, so each failure gets a fresh state, and a pause of ours.
    async fn keep(&self, order: &Order) -> Infallible {
        let (names, mut pause) = (order.names.join(" "), FIRST_PAUSE);
        loop {
            let mut state = AcmeConfig::new_with_client_config(&order.names, self.client.clone())
                .directory(&self.acme.directory)
                .contact(self.acme.email.iter().map(|email| format!("mailto:{email}")))
                .cache(DirCache::new(order.folder.clone()))
                .state();
            *lock(&order.trying) = Some(state.resolver());
            while let Some(event) = state.next().await {
                match event {
                    Ok(EventOk::DeployedCachedCert) => *lock(&order.serving) = Some(state.resolver()),
                    Ok(EventOk::DeployedNewCert) => {
                        (*lock(&order.serving), pause) = (Some(state.resolver()), FIRST_PAUSE);
                        tracing::info!(names, "a new certificate is in use");
                    }
                    Ok(EventOk::CertCacheStore | EventOk::AccountCacheStore) => {}
                    Err(error @ (EventError::Order(_) | EventError::NewCertParse(_))) => {
                        tracing::warn!(
                            names,
                            cause = error.to_string(),
                            next_try_in_seconds = pause.as_secs(),
                            "no new certificate. Check that each name leads to this server, and that port 443 is open"
                        );
                        break;
                    }
                    Err(error) => tracing::warn!(cause = error.to_string(), "the folder of certificates has a fault"),
                }
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 4).min(LONGEST_PAUSE);
        }
    }
}

const FIRST_PAUSE: Duration = Duration::from_secs(15);
/// Let's Encrypt allows a name five failed checks an hour.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
