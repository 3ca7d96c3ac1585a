//! What a phone tells its hosts so that they can notify it, and what they say of how that goes.

use std::fmt;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::passkey::P256Key;

/// The longest that a notification can be held back, in seconds.
pub const MAX_DELAY: u32 = 600;
/// Long enough to answer at the desk, in seconds.
pub const USUAL_DELAY: u32 = 15;

/// A Web Push subscription, with the phone's choices.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Subscription {
    /// Its address at the push service.
    pub endpoint: SecretText,
    /// The browser's public key.
    pub p256dh: P256Key,
    /// The browser's secret, in base64url.
    pub auth: SecretText,
    /// The secret half of the VAPID key, in base64url. The phone makes it, so that one subscription serves all hosts.
    pub vapid: SecretText,
    /// Where a notification leads.
    pub web_url: String,
    /// Whether a notification says what is asked.
    pub shows_command: bool,
    /// This host's fleets that notify of nothing.
    pub muted: Vec<String>,
    /// The seconds during which the desk may answer first.
    pub delay: u32,
    /// The ids of this host's apps that may notify.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<String>,
}

/// How notifying stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PushState {
    /// There is no subscription.
    Off,
    /// Nothing has been sent yet.
    Ready,
    /// The service took the last one.
    Accepted,
    /// The service has dropped the subscription. It takes a new one.
    Gone,
    /// The host sends nothing to this service, unless its owner adds it.
    UnknownService {
        /// Its origin.
        service: String,
    },
    /// The last one did not get through.
    Failed {
        /// Why.
        cause: String,
    },
    /// A state of a later version.
    #[serde(other)]
    Unknown,
}

/// Text that lets its holder notify someone. It is wiped on drop, and hidden from `Debug`.
#[derive(Clone, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
pub struct SecretText(Zeroizing<String>);

impl SecretText {
    /// The text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for SecretText {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq for SecretText {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl fmt::Debug for SecretText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Concealed(<redacted>)")
    }
}
