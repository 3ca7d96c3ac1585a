//! Mini apps as a device sees them, and what travels on an `app` channel.

use serde::{Deserialize, Serialize};

use crate::message::Refusal;
use crate::prompt::PromptId;
use crate::time::Timestamp;

/// The most apps on one host. With their icons they fit one message.
pub const MAX_APPS: usize = 32;
/// The largest image that can be an icon.
pub const MAX_ICON: usize = 16 * 1024;
/// The most outside origins that one app is granted.
pub const MAX_NETWORK: usize = 16;
/// The largest head of a request or a response, as JSON.
pub const MAX_HEAD: usize = 64 * 1024;
/// The largest piece of a body, and the largest WebSocket message.
pub const MAX_PIECE: usize = 1024 * 1024;
/// The exchanges and WebSockets that one channel has open. More are answered with 429.
pub const MAX_STREAMS: usize = 32;

/// What a device may do with an app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// GET and HEAD, and no WebSocket.
    View,
    /// Everything.
    Interact,
}

/// An app that a device may open.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListedApp {
    /// Its name on its host.
    pub name: String,
    /// Tells it from a removed app of the same name, whose storage on the phone it must not get.
    pub id: String,
    /// Changes with each deployment.
    pub version: String,
    /// What its tile says.
    pub title: String,
    /// What its tile shows.
    pub icon: Option<Icon>,
    /// What this device may do with it.
    pub access: Access,
    /// The outside origins that its pages may reach.
    pub network: Vec<String>,
    /// Whether it is only files and the shared store, so that a phone can keep a copy.
    #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
    pub is_folder: bool,
    /// Whether its host takes [`Purpose::AppV2`](crate::channel::Purpose::AppV2), and checks [`OpenApp::id`].
    #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
    pub channel_v2: bool,
}

/// What the owner's phone can change about an app.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AppSettings {
    /// The app's name.
    pub app: String,
    /// Its deployed version.
    pub version: String,
    /// When that was deployed.
    pub deployed_at: Timestamp,
    /// When the version was deployed that a rollback would return to.
    pub previous_at: Option<Timestamp>,
    /// The guests, by name.
    pub people: Vec<AppPerson>,
    /// Why the request that this answers changed nothing.
    pub problem: Option<String>,
}

/// A guest, and what they have of one app.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AppPerson {
    /// Their id.
    pub id: String,
    /// Their name.
    pub name: String,
    /// None unless it is shared with them.
    pub access: Option<Access>,
}

/// The prompt whose proposed app opens under this name. No deployed app can have such a name.
pub fn previewed_prompt(name: &str) -> Option<PromptId> {
    name.strip_prefix("proposal/")?.parse().ok()
}

/// The picture on a tile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Icon {
    /// An emoji, or a letter or two.
    Text {
        /// The characters.
        text: String,
    },
    /// A PNG, JPEG, WebP or SVG.
    Image {
        /// A `data:` URL, in base64.
        url: String,
    },
    /// An icon of a later version.
    #[serde(other)]
    Unknown,
}

/// A device's one message on an app channel. It fixes the app of every stream that follows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OpenApp {
    /// The app's name, or that of a [`DevServer`](crate::sandbox::DevServer).
    pub app: String,
    /// The [`ListedApp::id`] that the device means. The host then opens no other app of that name, so the device can
    /// send its requests without waiting for the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// The host's one message on an app channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum AppOpening {
    /// Streams may follow.
    Opened {
        /// The app, as it is now.
        app: ListedApp,
    },
    /// The device is not admitted.
    Refused {
        /// Why.
        reason: Refusal,
    },
    /// There is no such app, or it is not shared with this device's person. The host does not say which.
    #[serde(other)]
    NoApp,
}

/// What a stream is for. Each `target` is a path and a query, starting with a slash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum RequestHead {
    /// One HTTP exchange. Pieces of a body and an end follow, unless `length` is 0. None means not known ahead.
    Http { method: String, target: String, headers: Vec<(String, String)>, length: Option<u64> },
    /// A WebSocket. After a response of 101, messages go both ways.
    Socket { target: String, protocols: Vec<String> },
    /// What the page at `target` assigned to `document.cookie`.
    Cookie { target: String, cookie: String },
}

/// The start of every stream's response. Pieces of a body and an end follow, unless the status is 101.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResponseHead {
    /// As in HTTP.
    pub status: u16,
    /// Names are in lower case, and each character of a value stands for one byte.
    pub headers: Vec<(String, String)>,
    /// All of the jar that a script may read, as it is now.
    pub cookies: Vec<ScriptCookie>,
}

/// A cookie that is not `HttpOnly`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ScriptCookie {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: String,
    /// The path beneath which it applies.
    pub path: String,
}
