//! Tells the public internet from this computer and the networks around it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use url::Host;

use super::destination::is_below;

/// False if the spelling alone shows that the host is private. A name's addresses still need [`is_public`].
pub(super) fn may_be_public(host: &Host, own: &[IpNet]) -> bool {
    match host {
        Host::Ipv4(address) => is_public((*address).into(), own),
        Host::Ipv6(address) => is_public((*address).into(), own),
        Host::Domain(name) => {
            let is_local = LOCAL_DOMAINS.iter().any(|parent| is_below(name, parent));
            // A resolver completes a single label with the local network's domain.
            name.contains('.') && !is_local
        }
    }
}

/// `own` holds this computer's addresses, and the networks that it is directly on.
pub(super) fn is_public(address: IpAddr, own: &[IpNet]) -> bool {
    if own.iter().any(|network| network.contains(&address)) {
        return false;
    }
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|network| network.contains(&address)),
        // On a network without IPv4, every IPv4 server has such an address.
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            is_public(Ipv4Addr::new(a, b, c, d).into(), own)
        }
        IpAddr::V6(address) => {
            let is_special = SPECIAL_V6.iter().any(|network| network.contains(&address));
            GLOBAL_V6.contains(&address) && !is_special
        }
    }
}

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const LOCAL_DOMAINS: [&str; 6] = ["localhost", "local", "localdomain", "internal", "lan", "home.arpa"];

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 8),       // This network. Connecting to 0.0.0.0 reaches loopback.
    v4(10, 0, 0, 8),      // Private
    v4(100, 64, 0, 10),   // Carrier-grade NAT, and Tailscale
    v4(127, 0, 0, 8),     // Loopback
    v4(169, 254, 0, 16),  // Link-local, with clouds' metadata services
    v4(172, 16, 0, 12),   // Private
    v4(192, 0, 0, 24),    // Protocol assignments
    v4(192, 0, 2, 24),    // Documentation
    v4(192, 88, 99, 24),  // 6to4 relays
    v4(192, 168, 0, 16),  // Private
    v4(198, 18, 0, 15),   // Benchmarks
    v4(198, 51, 100, 24), // Documentation
    v4(203, 0, 113, 24),  // Documentation
    v4(224, 0, 0, 3),     // Multicast, reserved and broadcast
    Ipv4Net::new_assert(Ipv4Addr::new(168, 63, 129, 16), 32), // Azure's host services
];

/// Loopback, mapped, unique local, link-local and multicast addresses all lie outside this.
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // Protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // Documentation
    v6(0x2002, 0, 16),     // 6to4, which wraps any IPv4 address
    v6(0x3fff, 0, 20),     // Documentation
];

#[cfg(test)]
mod tests {
    use super::super::destination::parse_host;
    use super::*;

    #[test]
    fn private_hosts_are_known_in_any_spelling() {
        let own = ["93.184.216.34/32".parse().unwrap(), "2a01:4f8:1:2::5/64".parse().unwrap()];
        let private = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 １２７.0.0.1 127.0.0.1. 0 0.0.0.0 10.1.2.3 \
            172.16.0.0 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.0 100.127.255.255 198.19.0.1 224.0.0.1 \
            255.255.255.255 [::] [::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] \
            [2002:7f00:1::] [2001::1] [fc00::1] [fe80::1] [fec0::1] [ff02::1] 93.184.216.34 [::ffff:93.184.216.34] \
            [2a01:4f8:1:2::1] localhost LOCALHOST. app.localhost printer.local db.corp.internal router nas.home.arpa";
        for host in private.split_whitespace() {
            assert!(!may_be_public(&parse_host(host).unwrap(), &own), "{host}");
        }
        let public = "example.com localhost.example.com example.plan 93.184.216.35 172.15.255.255 172.32.0.0 \
            100.63.255.255 100.128.0.0 223.255.255.255 [2a01:4f8:1:3::1] [64:ff9b::93.184.216.35]";
        for host in public.split_whitespace() {
            assert!(may_be_public(&parse_host(host).unwrap(), &own), "{host}");
        }
        assert!(!is_public("::ffff:127.0.0.1".parse().unwrap(), &[]), "a lookup can give a mapped address");
    }
}
