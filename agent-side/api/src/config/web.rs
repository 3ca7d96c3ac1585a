//! Where phones load the web app from.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;
use wicket_relay_common::{Origin, OriginError};

/// The owner's choice of who serves the web app. Whoever does can act as any phone that loads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WebSource {
    /// The first relay.
    Relay,
    /// A copy that the owner, or another of their computers, keeps up to date.
    Address(WebUrl),
    /// A copy that this computer has published.
    Published(WebUrl, StaticHost),
}

/// Where `wicket web publish` uploads the files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "snake_case", deny_unknown_fields)]
pub enum StaticHost {
    /// Cloudflare Pages.
    Cloudflare {
        /// The id of the account.
        account: String,
        /// The web app's project. The mini apps' project has the same name, followed by `-apps`.
        project: String,
    },
    /// A git branch that some host serves.
    Git {
        /// The repository's address, as git takes it.
        repository: String,
        /// The branch.
        branch: String,
    },
}

/// The address of a copy of the web app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WebUrl(Url);

impl WebUrl {
    /// The domain under which GitHub serves each account's sites.
    pub const GITHUB_PAGES: &str = "github.io";
    /// The same for Codeberg.
    pub const CODEBERG_PAGES: &str = "codeberg.page";
    const GITLAB_PAGES: &str = "gitlab.io";

    /// The address.
    pub fn url(&self) -> Url {
        self.0.clone()
    }

    /// Whether it is a folder on an origin where a forge serves all of one account's sites.
    pub fn is_among_other_sites(&self) -> bool {
        let forges = [Self::GITHUB_PAGES, Self::CODEBERG_PAGES, Self::GITLAB_PAGES];
        forges.iter().any(|domain| self.is_under(domain)) && self.0.path().matches('/').count() > 1
    }

    /// Whether its name is below this domain.
    pub fn is_under(&self, domain: &str) -> bool {
        self.0.domain().and_then(|name| name.strip_suffix(domain)).is_some_and(|start| start.ends_with('.'))
    }

    /// The origin that it is on.
    pub fn origin(&self) -> Result<Origin, OriginError> {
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
    fn a_web_url_names_a_folder() {
        assert_eq!(String::from("https://a.example/app".parse::<WebUrl>().unwrap()), "https://a.example/app/");
        assert!("https://a.example/#c=1".parse::<WebUrl>().is_err());
    }

    #[test]
    fn a_project_site_shares_its_origin() {
        for (url, expected) in [
            ("https://Ana.GitHub.io/wicket", true),
            ("https://ana.codeberg.page/wicket/index.html", true),
            ("https://ana.github.io/index.html", false),
            ("https://notgithub.io/wicket/", false),
        ] {
            assert_eq!(url.parse::<WebUrl>().unwrap().is_among_other_sites(), expected, "{url}");
        }
    }
}
