//! Pairing and recovery links: the web app's URL with a secret in the fragment, which no server receives.

use url::{Url, form_urlencoded};

use crate::card::Card;
use crate::code::{Code, CodeError};
use crate::keys::NoiseSecret;
use crate::pair::Joiner;

/// What a link tells a phone, or a host that joins.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    /// The code.
    pub code: Code,
    /// The origin of the relay where the host waits.
    pub relay: String,
    /// Whom the code is for. This only allows a clear error: the handshake is what holds a code to it.
    pub joiner: Joiner,
}

/// Why some text is not a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// No URL, or one without a code.
    #[error("This is not a pairing link. Copy all of it, including the part after the #.")]
    NoCode,
    /// The route is damaged.
    #[error("The link's relay address is damaged. Copy the link again.")]
    Route,
    /// The code is damaged.
    #[error(transparent)]
    Code(#[from] CodeError),
}

impl Link {
    /// The link into the web app at `web_url`. It leaves out what it can, so that its QR stays small.
    pub fn expose(&self, web_url: &Url) -> String {
        let mut link = format!("{web_url}#c={}{}", self.code.expose().replace('-', ""), route(web_url, &self.relay));
        if self.joiner == Joiner::Host {
            link += "&for=host";
        }
        link
    }

    /// The same for a guest's code. The mark only has the page choose a guest's words.
    pub fn expose_for_guest(&self, web_url: &Url) -> String {
        format!("{}&{FOR_GUEST}", self.expose(web_url))
    }

    /// Reads a link. Parameters that this version does not know are ignored.
    pub fn parse(text: &str) -> Result<Self, LinkError> {
        let url = Url::parse(text.trim()).map_err(|_| LinkError::NoCode)?;
        let parameters = form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
        let find = |name: &str| parameters.into_iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let code = find("c").ok_or(LinkError::NoCode)?.parse()?;
        let relay = match find("r") {
            None => Ok(url.clone()),
            Some(route) if route.contains("://") => Url::parse(&route),
            Some(route) => Url::parse(&format!("https://{route}")),
        };
        match relay {
            Ok(relay) if matches!(relay.scheme(), "http" | "https") => {
                let joiner = if find("for").as_deref() == Some("host") { Joiner::Host } else { Joiner::Device };
                Ok(Self { code, relay: relay.origin().ascii_serialization(), joiner })
            }
            _ => Err(LinkError::Route),
        }
    }
}

/// The link with which a guest installs the web app, before there is a code.
pub fn for_installing(web_url: &Url, relay: &str) -> String {
    format!("{web_url}#{FOR_GUEST}{}", route(web_url, relay))
}

/// The link that signs out all of the owner's devices. It holds all that a browser needs to write to these hosts.
///
/// The secret comes last, so that a link that was cut short fails as a whole and leaves no host out unnoticed.
pub fn expose_recovery<'a>(web_url: &Url, key: &NoiseSecret, hosts: impl Iterator<Item = &'a Card>) -> String {
    let mut fragment = form_urlencoded::Serializer::new(String::new());
    for card in hosts {
        let Card { id, noise_key, name, .. } = card;
        fragment.append_pair("h", &format!("{id} {noise_key} {} {name}", card.relays().next().unwrap_or_default()));
    }
    fragment.append_pair("recovery", &data_encoding::BASE64URL_NOPAD.encode(key.expose()));
    format!("{web_url}#{}", fragment.finish())
}

fn route(web_url: &Url, relay: &str) -> String {
    if web_url.origin().ascii_serialization() == relay {
        return String::new();
    }
    format!("&r={}", relay.strip_prefix("https://").unwrap_or(relay))
}

const FOR_GUEST: &str = "for=guest";
