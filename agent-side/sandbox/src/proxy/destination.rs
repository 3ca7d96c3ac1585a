//! Hosts and ports in one spelling, and the patterns that allow them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use wicket_policy::REGISTRIES;

/// A host and a port. Every spelling of a name or an address gives the same value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Destination {
    pub(super) host: Host,
    port: u16,
}

/// `example.com`, `*.example.com` or an address, with a port or without. Without one it means ports 80 and 443.
///
/// A pasted URL gives its host, and its port if it names one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: Host,
    is_wildcard: bool,
    port: Option<u16>,
}

/// Why some text is not a host.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// Neither a name nor an address.
    #[error("{0:?} is not a host; write one like example.com, *.example.com or localhost:5432")]
    Host(String),
    /// A port out of range.
    #[error("{0:?} is not a port; use a number from 1 to 65535")]
    Port(String),
    /// A star in the wrong place, or one that covers too much.
    #[error("{0:?} cannot be used: a star stands only for the subdomains of one domain, as in *.example.com")]
    Wildcard(String),
    /// A loopback host with no port.
    #[error("{0} is this computer, so name the port too, as in {0}:5432")]
    LoopbackPort(String),
}

impl Destination {
    /// A port of this computer.
    pub fn loopback(port: u16) -> Self {
        Self { host: Host::Domain("localhost".into()), port }
    }

    /// The name in lower-case ASCII, or the address. An IPv6 address has brackets.
    pub fn host(&self) -> String {
        self.host.to_string()
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whether the host is this computer by its spelling alone.
    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }

    /// Parses `host` or `host:port`.
    pub(super) fn parse(text: &str, default_port: u16) -> Result<Self, PatternError> {
        let (host, port) = split_port(text)?;
        Ok(Self { host: parse_host(host)?, port: port.unwrap_or(default_port) })
    }

    /// The addresses, if they need no lookup. A resolver might ask a server about a name under `localhost`.
    pub(super) fn fixed_addresses(&self) -> Option<Vec<SocketAddr>> {
        let addresses: Vec<IpAddr> = match self.host {
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
            Host::Domain(_) if self.is_loopback() => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Host::Domain(_) => return None,
        };
        Some(addresses.into_iter().map(|address| SocketAddr::new(address, self.port)).collect())
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl HostPattern {
    /// [`REGISTRIES`] as patterns.
    pub fn registries() -> impl Iterator<Item = Self> {
        REGISTRIES.iter().map(|name| Self { host: Host::Domain(name.to_string()), is_wildcard: false, port: None })
    }

    /// Whether this is exactly that host, with no wildcard.
    pub(super) fn names(&self, destination: &Destination) -> bool {
        !self.is_wildcard && self.covers(destination)
    }

    pub(super) fn covers(&self, destination: &Destination) -> bool {
        let host_matches = match (&self.host, &destination.host) {
            (Host::Domain(parent), Host::Domain(name)) if self.is_wildcard => is_below(name, parent),
            (host, other) => host == other,
        };
        host_matches && self.ports().contains(&destination.port)
    }

    /// Those that it names exactly.
    pub(super) fn destinations(&self) -> Vec<Destination> {
        let ports = if self.is_wildcard { &[] } else { self.ports() };
        ports.iter().map(|&port| Destination { host: self.host.clone(), port }).collect()
    }

    fn ports(&self) -> &[u16] {
        if self.port.is_some() { self.port.as_slice() } else { &[HTTP_PORT, HTTPS_PORT] }
    }
}

impl FromStr for HostPattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let text = text.trim();
        let authority = if text.contains("://") { authority_of(text)? } else { text.to_owned() };
        let (name, port) = split_port(&authority)?;
        let parent = name.strip_prefix("*.");
        let name = parent.unwrap_or(name);
        if name.contains('*') {
            return Err(PatternError::Wildcard(authority));
        }
        let host = parse_host(name)?;
        let is_domain = matches!(&host, Host::Domain(name) if name.contains('.'));
        if parent.is_some() && !is_domain {
            return Err(PatternError::Wildcard(authority));
        }
        if is_loopback(&host) && port.is_none() {
            return Err(PatternError::LoopbackPort(host.to_string()));
        }
        Ok(Self { host, is_wildcard: parent.is_some(), port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

pub(super) fn parse_host(text: &str) -> Result<Host, PatternError> {
    let invalid = || PatternError::Host(text.chars().take(MAX_NAME).collect());
    // This also reads an IPv4 address in octal, in hexadecimal or as one number, as resolvers do.
    let host = text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text)).map_err(|_| invalid())?;
    match host {
        Host::Ipv4(_) => Ok(host),
        Host::Ipv6(address) => Ok(address.to_ipv4_mapped().map_or(host, Host::Ipv4)),
        Host::Domain(name) => {
            let name = name.strip_suffix('.').unwrap_or(&name);
            let is_valid = name.len() <= MAX_NAME && name.split('.').all(is_label);
            if is_valid { Ok(Host::Domain(name.into())) } else { Err(invalid()) }
        }
    }
}

pub(super) fn is_below(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|labels| labels.ends_with('.'))
}

fn is_label(label: &str) -> bool {
    let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain && (1..=MAX_LABEL).contains(&label.len())
}

fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost" || is_below(name, "localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

fn split_port(text: &str) -> Result<(&str, Option<u16>), PatternError> {
    let is_bare_ipv6 = text.ends_with(']') || text.parse::<Ipv6Addr>().is_ok();
    let Some((host, port)) = text.rsplit_once(':').filter(|_| !is_bare_ipv6) else { return Ok((text, None)) };
    match port.parse() {
        Ok(0) | Err(_) => Err(PatternError::Port(port.chars().take(MAX_LABEL).collect())),
        Ok(number) => Ok((host, Some(number))),
    }
}

/// A URL's host and port, without a password that it may hold.
fn authority_of(text: &str) -> Result<String, PatternError> {
    let invalid = || PatternError::Host(text.rsplit('@').next().unwrap_or_default().into());
    let url = Url::parse(text).map_err(|_| invalid())?;
    let host = url.host_str().ok_or_else(invalid)?;
    let needs_port = is_loopback(&parse_host(host.trim_start_matches("*."))?);
    let port = if needs_port { url.port_or_known_default() } else { url.port() };
    Ok(port.map_or_else(|| host.into(), |port| format!("{host}:{port}")))
}

pub(super) const HTTP_PORT: u16 = 80;
pub(super) const HTTPS_PORT: u16 = 443;
/// DNS allows no more.
const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_has_one_spelling() {
        for (text, canonical) in [
            (" Example.COM. ", "example.com"),
            ("*.example.com:8443", "*.example.com:8443"),
            ("https://user:pw@example.com/a?b", "example.com"),
            ("https://*.example.com/", "*.example.com"),
            ("postgres://db.example.com:5432/app", "db.example.com:5432"),
            ("http://localhost/", "localhost:80"),
            ("bücher.example", "xn--bcher-kva.example"),
            ("0x7f.1:80", "127.0.0.1:80"),
            ("[::ffff:10.0.0.1]", "10.0.0.1"),
            ("fd00::1", "[fd00::1]"),
            ("[::1]:3000", "[::1]:3000"),
        ] {
            let pattern: HostPattern = text.parse().unwrap();
            assert_eq!(pattern.to_string(), canonical);
            assert_eq!(canonical.parse(), Ok(pattern));
        }
        assert!(HostPattern::registries().all(|pattern| pattern.to_string().parse() == Ok(pattern)));
    }

    #[test]
    fn a_bad_pattern_is_explained() {
        for (text, words) in [
            ("", "is not a host"),
            ("example.com/path", "is not a host"),
            ("a..example.com", "is not a host"),
            ("a$(b).example.com", "is not a host"),
            (&format!("{}.com", "a".repeat(MAX_LABEL + 1)), "is not a host"),
            ("example.com:0", "is not a port"),
            ("example.com:65536", "is not a port"),
            ("*", "a star"),
            ("*.com", "a star"),
            ("api.*.example.com", "a star"),
            ("*.10.0.0.1", "a star"),
            ("localhost", "name the port"),
        ] {
            let error = text.parse::<HostPattern>().unwrap_err().to_string();
            assert!(error.contains(words), "{text}: {error}");
        }
    }

    #[test]
    fn a_pattern_covers_its_own_hosts_and_ports() {
        for (pattern, destination, is_covered) in [
            ("example.com", "EXAMPLE.com.:443", true),
            ("example.com", "example.com:80", true),
            ("example.com", "example.com:22", false),
            ("example.com", "www.example.com:443", false),
            ("example.com:22", "example.com:443", false),
            ("*.example.com", "a.b.example.com:443", true),
            ("*.example.com", "example.com:443", false),
            ("*.example.com", "badexample.com:443", false),
        ] {
            let covers = pattern.parse::<HostPattern>().unwrap().covers(&Destination::parse(destination, 1).unwrap());
            assert_eq!(covers, is_covered, "{pattern} and {destination}");
        }
    }
}
