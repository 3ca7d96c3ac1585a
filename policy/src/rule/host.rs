//! The patterns of `Network` rules.

use crate::call::is_host;
use crate::glob::Glob;

/// The usual package registries. None takes an upload without an account, which rules out code hosts' and clouds' shared
/// download domains.
pub const REGISTRIES: &[&str] = &[
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "index.crates.io",
    "static.crates.io",
    "static.rust-lang.org",
    "proxy.golang.org",
    "sum.golang.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "pub.dev",
];

/// Stands for [`REGISTRIES`] in a rule. It hides no host, since the proxy never asks about a name without a dot.
pub(crate) const ALL_REGISTRIES: &str = "registries";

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
        if host == ALL_REGISTRIES {
            return Ok(REGISTRIES.iter().map(|name| Self { host: Glob::parse(name), ports }).collect());
        }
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
