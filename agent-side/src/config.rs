//! The home's `config.toml`. Configuration never comes from a project folder.

use std::io::ErrorKind;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;
use wicket_transport::Origin;

use crate::home::replace_file;
use crate::{Error, Home};

/// How a host is set up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// What phones call the host.
    pub name: String,
    /// The relay that it dials.
    pub relay: Origin,
    /// Where phones load the web app from, if not from the relay.
    pub web_url: Option<WebUrl>,
}

/// The address of a copy of the web app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WebUrl(Url);

impl Config {
    /// Where pairing links lead.
    pub fn web_app(&self) -> Url {
        self.web_url.as_ref().map_or_else(|| self.relay.url(), |web_url| web_url.0.clone())
    }

    /// Whether the relay serves the web app's files, and so could change them.
    pub fn relay_serves_web_app(&self) -> bool {
        self.web_app().origin() == self.relay.url().origin()
    }

    pub(crate) fn load(home: &Home) -> Result<Self, Error> {
        let path = home.config_file();
        let parsed = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Error::NotInitialised(home.path().into())),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => Self::parse(&bytes),
        };
        parsed.map_err(|cause| Error::Config { path, cause })
    }

    pub(crate) fn save(&self, home: &Home) -> Result<(), Error> {
        let path = home.config_file();
        let text = toml::to_string(self).map_err(std::io::Error::other).map_err(Error::at(&path))?;
        replace_file(&path, text.as_bytes())
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|_| "it is not saved as UTF-8")?;
        let config: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().filter(|span| span.end > 0).and_then(|span| text.get(..span.start));
            let line = before.map(|before| format!("line {}: ", before.matches('\n').count() + 1));
            format!("{}{}", line.unwrap_or_default(), error.message().trim_end())
        })?;
        let name = wicket_pairing::text::name(&config.name).ok_or("its name is empty")?;
        Ok(Self { name, ..config })
    }
}

impl WebUrl {
    /// The origin that it is on.
    pub fn origin(&self) -> Result<Origin, wicket_transport::OriginError> {
        self.0.origin().ascii_serialization().parse()
    }
}

impl FromStr for WebUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &Url| url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
        let mut url = (Url::parse(text.trim()).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url))
            .ok_or("the web app's address looks like https://app.example.com/, with no query or fragment")?;
        // The app loads its files by relative paths, which need the folder's closing slash.
        if !url.path().ends_with('/') && !url.path().ends_with(".html") {
            url.set_path(&format!("{}/", url.path()));
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for WebUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<WebUrl> for String {
    fn from(url: WebUrl) -> Self {
        url.0.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let plain = "name = \"laptop\"\nrelay = \"https://relay.example\"\n";
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        assert_eq!(Config::parse(windows.as_bytes()).unwrap(), Config::parse(plain.as_bytes()).unwrap());
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (text, expected) in [
            ("name = \"a\"\nrelay = \"ftp://x\"", "line 2: a relay's address looks like"),
            ("name = \"a\"\nrelay = \"r.example\"\nweb-url = \"https://a\"", "line 3: unknown field `web-url`"),
            ("name = \"a\"", "missing field `relay`"),
        ] {
            let error = Config::parse(text.as_bytes()).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_web_url_names_a_folder() {
        assert_eq!(String::from("https://a.example/app".parse::<WebUrl>().unwrap()), "https://a.example/app/");
        assert!("https://a.example/#c=1".parse::<WebUrl>().is_err());
    }
}
