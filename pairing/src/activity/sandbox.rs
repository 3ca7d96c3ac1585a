//! What phones are told of a run in wicket's sandbox.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::activity::RunId;
use crate::app::{Access, ListedApp};
use crate::text;

/// The most hosts that are listed for a run. The latest are kept.
pub const MAX_HOSTS_SHOWN: usize = 24;
/// The most of a host's name that is listed, in bytes.
pub const MAX_HOST_SHOWN: usize = 100;
/// The most listening ports that are listed for a run.
pub const MAX_PORTS_SHOWN: usize = 8;
/// The most warnings that are listed for a run. The latest are kept.
pub const MAX_WARNINGS_SHOWN: usize = 3;
/// The most of a warning that is listed, in bytes.
pub const MAX_WARNING_SHOWN: usize = 400;

public_bytes! {
    /// Names one start of `wicket run`. A launch can hold several runs, and a run can be resumed in a later launch.
    LaunchId, 9
}

/// What a confined run has done at the sandbox's edge.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SandboxInfo {
    /// The hosts that it has tried to reach, the latest last.
    pub hosts: Vec<HostUse>,
    /// The ports on which it listens, on the sandbox's own loopback.
    pub ports: Vec<u16>,
    /// A sentence for each file in its project that was set aside or could not be checked, the latest last.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// How often a confined run has reached a host, and how often it was kept from it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct HostUse {
    /// Its name or address, with the port unless that is 80 or 443.
    pub host: String,
    /// Connections that were made.
    pub reached: u32,
    /// Connections that were refused.
    pub blocked: u32,
}

/// One of a confined run's ports. It opens as an app named `run/RUN/PORT`, a name that no deployed app can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DevServer {
    /// The run.
    pub run: RunId,
    /// The port.
    pub port: u16,
}

impl DevServer {
    /// None for any other app's name.
    pub fn from_app_name(name: &str) -> Option<Self> {
        let (run, port) = name.strip_prefix("run/")?.split_once('/')?;
        Some(Self { run: serde_json::from_value(run.into()).ok()?, port: port.parse().ok()? })
    }

    /// How an app channel describes it. Its pages reach no outside host, as that would lead round the sandbox's proxy.
    pub fn as_app(self) -> ListedApp {
        ListedApp {
            name: self.to_string(),
            id: self.to_string(),
            version: String::new(),
            title: format!("localhost:{}", self.port),
            icon: None,
            access: Access::Interact,
            network: Vec::new(),
            is_folder: false,
            channel_v2: true,
        }
    }
}

impl fmt::Display for DevServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run/{}/{}", self.run, self.port)
    }
}

impl SandboxInfo {
    /// Cuts it to the limits above.
    #[must_use]
    pub fn bounded(mut self) -> Self {
        self.hosts.drain(..self.hosts.len().saturating_sub(MAX_HOSTS_SHOWN));
        for HostUse { host, .. } in &mut self.hosts {
            host.retain(|character| character.is_ascii_alphanumeric() || ".-_:[]".contains(character));
            // The end of a name says whose it is.
            if host.len() > MAX_HOST_SHOWN {
                host.replace_range(..host.len() - MAX_HOST_SHOWN + "…".len(), "…");
            }
        }
        self.ports.truncate(MAX_PORTS_SHOWN);
        self.warnings.drain(..self.warnings.len().saturating_sub(MAX_WARNINGS_SHOWN));
        for warning in &mut self.warnings {
            *warning = text::start(warning, MAX_WARNING_SHOWN);
        }
        self
    }
}

/// A host as people write it, which is without the web's usual ports.
pub fn host_with_port(host: &str, port: u16) -> String {
    if matches!(port, 80 | 443) { host.into() } else { format!("{host}:{port}") }
}
