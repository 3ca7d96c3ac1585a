//! Where NATS is, and the password for it.

use std::fmt;
use std::str::FromStr;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{ClusterError, unreachable};
use crate::outbound;

/// One or more URLs, with commas between them. The first may hold `USER:PASSWORD@` or `TOKEN@`, which is for all.
#[derive(Clone)]
pub struct Nats(Vec<Url>);

/// Why some text names no NATS server. It does not repeat the text, which may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "--nats takes URLs such as nats://10.0.0.2:4222 or tls://user:password@nats.example, with commas between them. \
     Either all or none start with tls://. In a password, percent-encode any of , / ? # % and @."
)]
pub struct NatsError;

impl Nats {
    /// As it was given, password included.
    pub(in crate::server) fn expose(&self) -> String {
        self.0.iter().map(Url::as_str).collect::<Vec<_>>().join(",")
    }

    pub(super) fn servers(&self) -> Vec<ServerAddr> {
        self.0.iter().filter_map(|url| ServerAddr::from_url(without_password(url)).ok()).collect()
    }

    pub(super) fn options(&self) -> Result<ConnectOptions, ClusterError> {
        let mut options = ConnectOptions::new().name("wicket");
        if is_tls(&self.0[0]) {
            let tls = outbound::authorities().and_then(outbound::tls).map_err(unreachable)?;
            options = options.tls_client_config(tls).require_tls(true);
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Ok(match (self.0[0].username(), self.0[0].password()) {
            (user, Some(password)) => options.user_and_password(decode(user), decode(password)),
            ("", None) => options,
            (token, None) => options.token(decode(token)),
        })
    }
}

impl FromStr for Nats {
    type Err = NatsError;

    fn from_str(text: &str) -> Result<Self, NatsError> {
        let is_server = |url: &Url| {
            let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
            matches!(url.scheme(), "nats" | "tls") && url.has_host() && is_bare
        };
        let urls: Option<Vec<_>> = text.split(',').map(|url| Url::parse(url.trim()).ok().filter(is_server)).collect();
        urls.filter(|urls| urls.iter().all(|url| is_tls(url) == is_tls(&urls[0]))).map(Self).ok_or(NatsError)
    }
}

impl fmt::Debug for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|url| String::from(without_password(url)))).finish()
    }
}

fn is_tls(url: &Url) -> bool {
    url.scheme() == "tls"
}

fn without_password(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL without a host.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_and_its_password_is_not_shown() {
        let nats: Nats = " tls://ana:hunter2@one:4222, tls://[::1]\r\n".parse().unwrap();
        assert_eq!(format!("{nats:?}"), r#"["tls://one:4222", "tls://[::1]"]"#);
        assert_eq!((nats.servers().len(), nats.expose().as_str()), (2, "tls://ana:hunter2@one:4222,tls://[::1]"));
        for text in ["", "one:4222", "http://one", "nats://", "nats://a,", "tls://a,nats://b", "nats://ana:12/34@one"] {
            assert!(text.parse::<Nats>().is_err(), "{text}");
        }
    }
}
