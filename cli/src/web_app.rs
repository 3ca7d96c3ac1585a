//! Whether the web app that phones load is still the one that the owner put there.
//!
//! Whoever serves the web app can act as any phone. These checks notice a change that everyone is served. They cannot
//! notice one that is served to phones alone.

mod compare;
mod fetch;
mod record;
mod watch;

use serde::{Deserialize, Serialize};
use wicket_api::{Error, Home};
use wicket_daemon::Config;
use wicket_daemon::admin::{CodeFor, Offered, Pairing};

pub(crate) use self::compare::{Comparison, compare};
pub(crate) use self::fetch::Fetcher;
pub(crate) use self::record::Record;
pub(crate) use self::watch::watch;

/// What the last comparison found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finding {
    /// The files are this binary's.
    #[default]
    Current,
    /// The files are unchanged, but this binary has been replaced since.
    Older,
    /// These files are not the ones that were published or verified.
    Changed(Vec<String>),
    /// The same, but the page says that it is of another version, which this computer did not publish. Anyone could
    /// make it say so, so this differs from `Changed` only in its advice.
    OtherVersion(Vec<String>),
    /// These files are not this binary's, and there is no earlier record to compare them with.
    Unverified(Vec<String>),
    /// The files could not be fetched, for this reason.
    Unreachable(String),
}

impl Finding {
    /// Whether someone other than the owner may have written the files.
    pub(crate) fn is_change(&self) -> bool {
        matches!(self, Self::Changed(_) | Self::OtherVersion(_))
    }

    /// What is wrong and how to mend it, if anything is.
    pub(crate) fn advice(&self, config: &Config) -> Option<String> {
        let address = config.web_app()?;
        let update = match &config.published {
            Some(_) => "run `wicket web publish`",
            None if config.relay_serves_web_app() => "update wicket on the relay",
            None => "publish or export it again from the computer that did so before",
        };
        let if_attacked = format!(
            "someone else may be able to act as your phones: run `wicket revoke --all`, secure the account or server, \
             {update}, and pair again."
        );
        Some(match self {
            Self::Current => return None,
            Self::Older => format!("The web app at {address} is older than this wicket. To update it, {update}."),
            Self::Changed(files) => format!(
                "The web app at {address} has been changed: {}. Unless you did that yourself, {if_attacked}",
                list(files)
            ),
            Self::OtherVersion(files) => format!(
                "The web app at {address} now says that it is from another version of wicket, so this computer cannot \
                 verify it: {}. Most likely, a newer version was published from another computer, or installed on the \
                 relay. If so, install that version here, and run `wicket doctor`. If not, {if_attacked}",
                list(files)
            ),
            Self::Unverified(files) => format!(
                "The web app at {address} is not from this version of wicket, so it cannot be verified: {}. If it is \
                 newer, install that version here. If it is older, {update}.",
                list(files)
            ),
            Self::Unreachable(cause) => format!("The web app at {address} cannot be loaded: {cause}."),
        })
    }
}

/// What the daemon's last comparison has for the owner. It uses no network.
pub(crate) fn problem(home: &Home, config: &Config) -> Option<String> {
    last_finding(home, config).advice(config)
}

/// Whether that comparison found files that the owner did not put there.
pub(crate) fn has_changed(home: &Home, config: &Config) -> bool {
    last_finding(home, config).is_change()
}

/// Makes a pairing code, unless a phone would take it to a web app that someone else may have written.
pub(crate) fn start_pairing(home: &Home, code_for: CodeFor) -> Result<(Pairing, Offered), Error> {
    let (pairing, offered) = Pairing::start(home, code_for)?;
    match last_finding(home, &offered.config) {
        Finding::Changed(_) => Err(Error::WebAppChanged),
        Finding::OtherVersion(_) => Err(Error::WebAppOfOtherVersion),
        Finding::Current | Finding::Older | Finding::Unverified(_) | Finding::Unreachable(_) => Ok((pairing, offered)),
    }
}

/// Whether the web app is known to have no origins for mini apps.
pub(crate) fn lacks_app_origins(home: &Home, config: &Config) -> bool {
    let record = config.web_app().map(|address| Record::load(home, &address));
    record.is_some_and(|record| !record.digests.is_empty() && record.app_origins.is_empty())
}

fn last_finding(home: &Home, config: &Config) -> Finding {
    config.web_app().map(|address| Record::load(home, &address).finding()).unwrap_or_default()
}

fn list(files: &[String]) -> String {
    match files.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => files.join(", "),
    }
}

const MAX_LISTED: usize = 6;
