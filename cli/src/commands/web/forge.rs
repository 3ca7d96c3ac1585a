//! Where GitHub Pages and Codeberg Pages serve a repository, and whether other pages share that origin.
//!
//! Both serve all of an account's sites from one origin: one repository at its root, and each other in a folder.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use url::Url;
use wicket_daemon::WebUrl;

use super::SHARED_ORIGIN;
use crate::process;
use crate::web_app::Fetcher;

/// A repository on one of the two forges.
#[derive(Debug, PartialEq)]
pub(super) struct Repository {
    pub(super) forge: Forge,
    owner: String,
    name: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Forge {
    GitHub,
    Codeberg,
}

impl Repository {
    /// Takes an address in any of git's forms. Returns none for any other forge.
    pub(super) fn parse(address: &str) -> Option<Self> {
        let address =
            if address.contains("://") { address.into() } else { format!("ssh://{}", address.replacen(':', "/", 1)) };
        let url = Url::parse(&address.to_lowercase()).ok()?;
        let forge = match url.host_str()? {
            "github.com" | "www.github.com" | "ssh.github.com" => Forge::GitHub,
            "codeberg.org" => Forge::Codeberg,
            _ => return None,
        };
        let (owner, name) = url.path().trim_matches('/').split_once('/')?;
        Some(Self { forge, owner: owner.into(), name: name.strip_suffix(".git").unwrap_or(name).into() })
    }

    /// Where phones will load the web app: at `own_domain` if the owner has given the repository one.
    pub(super) fn address(&self, own_domain: Option<WebUrl>) -> Result<WebUrl> {
        let (owner, root_name) = (&self.owner, self.root_name());
        let default =
            format!("https://{owner}.{}/", self.forge.domain()).parse().map_err(|cause| anyhow!("{cause}."))?;
        let address = own_domain.unwrap_or(default);
        let is_on_forge = Forge::serving(&address).is_some();
        if self.name == root_name {
            self.require_no_other_repository()?;
        } else if is_on_forge {
            bail!(
                "{} serves that repository in a folder, beside {owner}'s other pages. {SHARED_ORIGIN} {}",
                self.forge.name(),
                self.forge.remedy()
            );
        }
        Ok(address)
    }

    /// What the owner may still have to do before the forge serves the branch.
    pub(super) fn hint(&self, branch: &str, address: &Url) -> String {
        match self.forge {
            Forge::GitHub => format!(
                "GitHub can take ten minutes. In the repository's Settings, under Pages, the source must be the branch \
                 {branch}, and the repository must be public."
            ),
            Forge::Codeberg => format!(
                "The repository must be public, and needs a webhook of the type Forgejo, with {address} as its target \
                 and {branch} as its branch filter."
            ),
        }
    }

    /// The name of the repository that is served at the root of the account's origin.
    fn root_name(&self) -> String {
        match self.forge {
            Forge::GitHub => format!("{}.github.io", self.owner),
            Forge::Codeberg => "pages".into(),
        }
    }

    /// Any repository can be given pages later with one push, so it is not enough that none has any now.
    fn require_no_other_repository(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        let (owner, forge) = (&self.owner, self.forge.name());
        let url = Url::parse(&match self.forge {
            Forge::GitHub => format!("https://api.github.com/users/{owner}/repos?per_page=2"),
            Forge::Codeberg => format!("https://codeberg.org/api/v1/users/{owner}/repos?limit=2"),
        })?;
        let failure = format!("Cannot ask {forge} whether {owner} has other pages, so nothing was published");
        let page =
            process::block_on(async { Fetcher::once(&url).await.map_err(|cause| anyhow!("{failure}: {cause}.")) })?;
        let listed: Vec<Listed> =
            serde_json::from_slice(&page.body).context(format!("{failure}: its answer is no list."))?;
        let other = listed.iter().find(|it| !it.name.eq_ignore_ascii_case(&self.name));
        ensure!(
            other.is_none(),
            "{owner} has other repositories, such as {}, whose pages {forge} would serve beside the web app. \
             {SHARED_ORIGIN} {}",
            other.map_or("", |it| &it.name),
            self.forge.remedy()
        );
        Ok(())
    }
}

impl Forge {
    /// The forge under whose own domain this address is.
    pub(super) fn serving(address: &WebUrl) -> Option<Self> {
        [Self::GitHub, Self::Codeberg].into_iter().find(|forge| address.is_under(forge.domain()))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::Codeberg => "Codeberg",
        }
    }

    fn domain(self) -> &'static str {
        match self {
            Self::GitHub => WebUrl::GITHUB_PAGES,
            Self::Codeberg => WebUrl::CODEBERG_PAGES,
        }
    }

    fn remedy(self) -> String {
        let repository = if self == Self::GitHub { "NAME.github.io" } else { "pages" };
        format!(
            "Make a free organisation NAME for wicket alone, with one repository called {repository}. Or give another \
             repository a domain of its own, and add --url."
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_an_address_names_the_same_repository() {
        let expected = Repository { forge: Forge::GitHub, owner: "ana".into(), name: "ana.github.io".into() };
        for address in [
            "git@github.com:Ana/Ana.github.io.git",
            "https://github.com/ana/ana.github.io/",
            "https://ana:secret@GitHub.com/ana/ana.github.io.git",
            "ssh://git@ssh.github.com:443/ana/ana.github.io",
        ] {
            assert_eq!(Repository::parse(address).as_ref(), Some(&expected), "{address}");
        }
        for address in ["https://github.com.example/ana/site", "/srv/site.git", "git@example.com:github.com/site"] {
            assert_eq!(Repository::parse(address), None, "{address}");
        }
    }

    #[test]
    fn a_project_site_is_taken_only_on_a_domain_of_its_own() {
        let repository = Repository::parse("git@codeberg.org:ana/site.git").unwrap();
        let address = |url: Option<&str>| repository.address(url.map(|url| url.parse().unwrap()));
        for url in [None, Some("https://ana.codeberg.page/")] {
            assert!(address(url).unwrap_err().to_string().contains("beside ana's other pages"));
        }
        assert_eq!(address(Some("https://wicket.example")).unwrap().url().as_str(), "https://wicket.example/");
    }
}
