//! Setting a host up, or changing how it is.

use wicket_pairing::keys::HostKeys;
use wicket_pairing::text;
use wicket_transport::{Invite, Origin, Uplink};

use crate::{Config, Error, Home, WebUrl};

/// What to set. Whatever is left out stays as it was.
#[derive(Debug, Default)]
pub struct Init {
    /// The relay.
    pub relay: Option<Origin>,
    /// Where to reach a relay that runs in the same process.
    pub shortcut: Option<Origin>,
    /// The relay's invite.
    pub invite: Option<Invite>,
    /// Where the web app is served.
    pub web_url: Option<WebUrl>,
    /// The host's name. At first it is the computer's.
    pub name: Option<String>,
}

/// How a host was set up before, and how it is now.
#[derive(Debug)]
pub struct Initialised {
    /// Before.
    pub old: Option<Config>,
    /// Now.
    pub new: Config,
}

impl Init {
    /// Logs in at the relay, and only then saves the configuration. Keys and devices are always kept.
    pub async fn run(self, home: &Home) -> Result<Initialised, Error> {
        home.require_short_path()?;
        let old = match Config::load(home) {
            Err(Error::NotInitialised(_)) => None,
            loaded => Some(loaded?),
        };
        let name = self.name.or_else(|| old.as_ref().map(|old| old.name.clone())).unwrap_or_else(computer_name);
        let new = Config {
            name: text::name(&name).ok_or(Error::EmptyName)?,
            relay: self.relay.or_else(|| old.as_ref().map(|old| old.relay.clone())).ok_or(Error::NoRelay)?,
            web_url: self.web_url.or_else(|| old.as_ref().and_then(|old| old.web_url.clone())),
        };

        home.create()?;
        let _lock = home.try_lock()?.ok_or(Error::InitWhileRunning)?;
        let keys = match home.keys() {
            Err(Error::NotInitialised(_)) => {
                // Stored before the login, so that an invite is never spent on a key that a crash loses.
                let keys = HostKeys::generate(&mut rand::rng());
                home.store_keys(&keys)?;
                keys
            }
            loaded => loaded?,
        };
        Uplink::connect(&keys, &new.relay, self.shortcut.as_ref(), self.invite).await?;
        if old.as_ref() != Some(&new) {
            new.save(home)?;
        }
        crate::policy::Rules::open(home)?;
        Ok(Initialised { old, new })
    }
}

fn computer_name() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.split('.').next().and_then(text::name).unwrap_or_else(|| "computer".into())
}
