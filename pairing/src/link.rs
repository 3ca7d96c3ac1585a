//! The pairing link: the web app's URL with the code and route in the fragment, which no server receives.

use url::{Url, form_urlencoded};

use crate::code::{Code, CodeError};

/// What a link tells a phone.
#[derive(Debug, Clone, PartialEq)]
pub struct Link {
    /// The code.
    pub code: Code,
    /// The origin of the relay where the host waits.
    pub relay: String,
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
        let mut link = format!("{web_url}#c={}", self.code.expose().replace('-', ""));
        if web_url.origin().ascii_serialization() != self.relay {
            link += "&r=";
            link += self.relay.strip_prefix("https://").unwrap_or(&self.relay);
        }
        link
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
                Ok(Self { code, relay: relay.origin().ascii_serialization() })
            }
            _ => Err(LinkError::Route),
        }
    }
}
