//! The patterns of `Network` rules.

use crate::call::is_host;
use crate::glob::Glob;

#[derive(Debug, Clone)]
pub(crate) struct HostPattern {
    host: Glob,
    ports: Ports,
}

#[derive(Debug, Clone, Copy)]
enum Ports {
    Web,
    Only(u16),
    Any,
}

impl HostPattern {
    /// Without a port, a `wide` pattern stands for every port.
    pub(crate) fn parse(text: &str, wide: bool) -> Result<Vec<Self>, String> {
        let (host, ports) = match text.trim().split_once(':') {
            None => (text.trim(), if wide { Ports::Any } else { Ports::Web }),
            Some((host, "*")) => (host, Ports::Any),
            Some((host, port)) => (host, Ports::Only(port.parse().map_err(|_| SHAPE)?)),
        };
        let host = host.trim_end_matches('.');
        if host != "*" && !is_host(host.strip_prefix("*.").unwrap_or(host)) {
            return Err(SHAPE.into());
        }
        Ok(vec![Self { host: Glob::parse(host), ports }])
    }

    pub(crate) fn matches(&self, host: &str, port: u16) -> bool {
        let has_port = match self.ports {
            Ports::Web => WEB_PORTS.contains(&port),
            Ports::Only(only) => only == port,
            Ports::Any => true,
        };
        has_port && self.host.matches(host, true)
    }
}

pub(crate) const WEB_PORTS: [u16; 2] = [80, 443];
const SHAPE: &str = "write it as `example.com`, `*.example.com` or `example.com:8443`";
