//! What the owner deploys as a mini app.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use wicket_pairing::app::Icon;
use wicket_pairing::text::visible_line;
use wicket_pairing::time::Timestamp;

/// One version of an app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    /// The app's name.
    pub name: String,
    /// Random. It also names the snapshot's folder.
    pub version: String,
    /// What answers its requests.
    pub source: Source,
    /// What its `app.toml` asked for, and the owner granted.
    pub manifest: Manifest,
    /// When it was prepared.
    pub deployed_at: Timestamp,
}

/// An app's title, its icon, and all that it may reach.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Without one, its tile shows the app's name.
    pub title: Option<String>,
    /// The picture on its tile.
    pub icon: Option<Icon>,
    /// Sorted.
    pub network: Vec<String>,
    /// The files and folders that are served although no page names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub public: Vec<String>,
    /// The files and folders that are never served.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<String>,
    /// The paths to which someone who may only view can still post.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub login: Vec<String>,
    /// The names of the secrets that its server gets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The server that wicket runs for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<Server>,
}

/// How an app's server is run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The folders of programs that it needs besides the system's. A relative one is in the app.
    pub programs: Vec<PathBuf>,
    /// The names at the top of the app that are its data. They are copied once, and are then the server's to change.
    pub data: Vec<String>,
    /// What else of the computer it may read, with links resolved.
    pub read: Vec<PathBuf>,
    /// What else of the computer it may change.
    pub write: Vec<PathBuf>,
    /// In MiB.
    pub memory: u32,
    /// The seconds without a connection after which it is stopped.
    pub idle: u32,
}

/// In MiB: several times what a small Node or Python server takes.
pub const DEFAULT_MEMORY: u32 = 512;

/// An agent's part in proposing a deployment. The daemon opens no path that an agent names, so the files are sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Proposal {
    /// The next piece of a tar archive, in base64. The first has no `upload`, and the reply gives one.
    Piece {
        /// From the last reply.
        upload: Option<String>,
        /// The bytes.
        base64: String,
    },
    /// Asks the owner. The replies are those to an [`Ask`](crate::ask::Ask), and the last comes once it is deployed.
    Ask {
        /// From the last reply.
        upload: String,
        /// What the files are.
        proposed: Proposed,
        /// How long it waits.
        timeout: Option<std::time::Duration>,
    },
}

/// What an agent says of the files that it has sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposed {
    /// The app's name.
    pub app: String,
    /// Where they came from. It is only shown.
    pub folder: String,
    /// Its `PATH`, on which a server's program is looked up. A relative folder is in the app.
    pub search_path: Vec<PathBuf>,
}

/// The largest archive that an agent can propose.
pub const MAX_PROPOSAL: u64 = 256 << 20;
/// As base64, a piece fits one request.
pub const PROPOSAL_PIECE: usize = 1024 * 1024;

/// What answers an app's requests. The owner fixes it when deploying, and no request has a say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A snapshot of this folder, which is never read again. Its path is only shown.
    Folder(PathBuf),
    /// A snapshot of this folder, in which the manifest's server runs. It is a kind of its own so that an earlier
    /// release refuses it, and does not hand out the server's files.
    Server(PathBuf),
    /// A server on a Unix socket.
    Socket(PathBuf),
    /// A server on a loopback port.
    Upstream(Upstream),
}

/// The address of an HTTP server on this computer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Upstream {
    authority: String,
    addresses: Vec<SocketAddr>,
}

impl Manifest {
    /// All that it asks for, as labels and texts for the owner.
    pub fn asks(&self) -> Vec<(&'static str, String)> {
        let icon = |icon: &Icon| match icon {
            Icon::Text { text } => text.replace('\u{fe0f}', ""),
            _ => "an image".into(),
        };
        let mut asks = Vec::new();
        asks.extend(self.title.iter().map(|title| ("title", title.clone())));
        asks.extend(self.icon.iter().map(|it| ("icon", icon(it))));
        asks.extend(self.public.iter().map(|path| ("public", if path == "." { "every file" } else { path }.into())));
        asks.extend(self.private.iter().map(|path| ("private", path.clone())));
        asks.extend(self.login.iter().map(|path| ("login", format!("{path}, to which view-only guests can post"))));
        if let Some(server) = &self.server {
            let quoted = |word: &String| if word.contains(' ') { format!("{word:?}") } else { word.clone() };
            asks.push(("server", server.command.iter().map(quoted).collect::<Vec<_>>().join(" ")));
            let outside = server.programs.iter().filter(|folder| folder.is_absolute());
            asks.extend(outside.map(|folder| ("programs", format!("{}, with what they need", folder.display()))));
            asks.extend(server.read.iter().map(|path| ("reads", path.display().to_string())));
            asks.extend(server.write.iter().map(|path| ("changes", path.display().to_string())));
            asks.extend(server.data.iter().map(|name| ("data", format!("{name}, copied only if the app has none"))));
            asks.push(("memory", format!("{} MiB", server.memory)));
        }
        asks.extend(self.secrets.iter().map(|name| ("secret", name.clone())));
        asks.extend(self.network.iter().map(|origin| ("network", origin.clone())));
        asks
    }
}

impl Source {
    /// Whether it has a snapshot.
    pub fn has_files(&self) -> bool {
        matches!(self, Self::Folder(_) | Self::Server(_))
    }

    /// What a server is told that it is called.
    pub fn authority(&self) -> &str {
        if let Self::Upstream(upstream) = self { &upstream.authority } else { "localhost" }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::Server(path) | Self::Socket(path) => path.display().fmt(f),
            Self::Upstream(upstream) => write!(f, "http://{}", upstream.authority),
        }
    }
}

impl Upstream {
    /// All on loopback. No name is ever looked up.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }
}

impl FromStr for Upstream {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let url = Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") }).ok();
        if url.as_ref().is_some_and(|url| url.scheme() == "https") {
            return Err(
                "an upstream speaks plain HTTP, since its traffic never leaves this computer and wicket encrypts \
                 the rest of the way: turn the server's HTTPS off, and give http://",
            );
        }
        let is_only_port = text.chars().all(|it| it.is_ascii_digit());
        let url = url.filter(|url| url.scheme() == "http" && !is_only_port);
        let url = url.ok_or("an upstream looks like localhost:3000")?;
        let ips: Vec<IpAddr> = match url.host() {
            Some(Host::Domain("localhost")) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Some(Host::Ipv4(ip)) if ip.is_loopback() => vec![ip.into()],
            Some(Host::Ipv6(ip)) if ip.is_loopback() => vec![ip.into()],
            _ => return Err("an upstream must be on this computer: use 127.0.0.1, [::1] or localhost"),
        };
        let origin = url.origin().ascii_serialization();
        if url.as_str().strip_suffix('/') != Some(&origin) {
            return Err("an upstream ends after its port, with no path, query or user name");
        }
        let addresses = ips.into_iter().map(|ip| SocketAddr::new(ip, url.port().unwrap_or(80))).collect();
        Ok(Self { authority: origin.trim_start_matches("http://").into(), addresses })
    }
}

impl TryFrom<String> for Upstream {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Upstream> for String {
    fn from(upstream: Upstream) -> Self {
        Source::Upstream(upstream).to_string()
    }
}

/// The sentence that says why a server failed, followed by the last lines that it printed.
pub fn with_printed<'a>(sentence: &str, printed: impl Iterator<Item = &'a String>) -> String {
    let lines: String = printed.map(|line| format!("\n  {}", visible_line(line))).collect();
    format!("{sentence}{}{lines}", if lines.is_empty() { "" } else { PRINTED })
}

/// Only the sentence of such a message.
pub fn without_printed(message: &str) -> &str {
    message.lines().next().unwrap_or_default().trim_end_matches(PRINTED)
}

const PRINTED: &str = " It printed:";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_origins_are_upstreams() {
        for text in [
            "localhost:3000",
            "127.0.0.1:3000",
            "http://127.0.0.1:3000",
            "http://127.8.0.1:1/",
            "http://[::1]:3000",
            "HTTP://LocalHost:3000",
        ] {
            assert!(text.parse::<Upstream>().unwrap().addresses().iter().all(|address| address.ip().is_loopback()));
        }
        for text in [
            "http://192.0.2.1:3000",
            "http://0.0.0.0:3000",
            "http://localhost.example:3000",
            "http://app.localhost:3000",
            "http://127.0.0.1@upstream.example",
            "http://me@127.0.0.1:3000",
            "http://[::ffff:192.0.2.1]:3000",
            "http://127.0.0.1:3000/app",
            "https://127.0.0.1:3000",
            "3000",
            "192.0.2.1:3000",
        ] {
            assert!(text.parse::<Upstream>().is_err(), "{text}");
        }
    }
}
