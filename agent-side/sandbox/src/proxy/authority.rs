//! The certificates with which the proxy ends TLS for its secrets' hosts, and its check of the real servers.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use data_encoding::BASE64;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use url::Host;
use wicket_relay::outbound;

use super::Error;
use super::limits::CONNECT_TIMEOUT;
use super::network::Stream;

/// A certificate authority for one launch. Its key signs the hosts' certificates at the start, and is then dropped.
pub(super) struct Authority {
    acceptors: HashMap<Host, TlsAcceptor>,
    connector: TlsConnector,
    bundle: String,
}

impl Authority {
    pub(super) fn new(hosts: &[&Host], trusted: &[CertificateDer<'static>]) -> Result<Self, Error> {
        let client = outbound::tls(trusted.to_vec())?;
        let mut bundle: String = trusted.iter().map(pem).collect();
        let mut acceptors = HashMap::new();
        if !hosts.is_empty() {
            let issuer = CertifiedIssuer::self_signed(authority_params(hosts)?, KeyPair::generate()?)?;
            bundle.push_str(&pem(issuer.der()));
            for &host in hosts {
                let key = KeyPair::generate()?;
                let chain = vec![server_params(host)?.signed_by(&key, &issuer)?.into()];
                let mut server = ServerConfig::builder_with_provider(client.crypto_provider().clone())
                    .with_safe_default_protocol_versions()?
                    .with_no_client_auth()
                    .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
                server.alpn_protocols = vec![b"http/1.1".to_vec()];
                acceptors.insert(host.clone(), Arc::new(server).into());
            }
        }
        Ok(Self { acceptors, connector: Arc::new(client).into(), bundle })
    }

    pub(super) fn bundle(&self) -> &str {
        &self.bundle
    }

    /// Answers the confined program's handshake in the host's name.
    pub(super) async fn accept(&self, host: &Host, client: Stream) -> io::Result<Stream> {
        let acceptor = self.acceptors.get(host).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(timeout(CONNECT_TIMEOUT, acceptor.accept(client)).await??))
    }

    /// Checks that the server is the host, by the user's authorities and never by this one.
    pub(super) async fn connect(&self, host: &Host, server: Stream) -> io::Result<Stream> {
        let name = ServerName::try_from(bare(host)).map_err(io::Error::other)?;
        Ok(Box::new(timeout(CONNECT_TIMEOUT, self.connector.connect(name, server)).await??))
    }
}

fn authority_params(hosts: &[&Host]) -> Result<CertificateParams, rcgen::Error> {
    let subnet = |address: IpAddr, prefix| GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, prefix));
    let permitted = hosts.iter().map(|host| match host {
        Host::Domain(name) => GeneralSubtree::DnsName(name.clone()),
        Host::Ipv4(address) => subnet((*address).into(), 32),
        Host::Ipv6(address) => subnet((*address).into(), 128),
    });
    // A kind of name with no entry would be unconstrained, so each kind gets one that no server has.
    let nobody = [
        GeneralSubtree::DnsName("invalid".into()),
        subnet(Ipv4Addr::UNSPECIFIED.into(), 32),
        subnet(Ipv6Addr::UNSPECIFIED.into(), 128),
    ];
    let mut params = params("wicket sandbox authority", Vec::new())?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params.name_constraints =
        Some(NameConstraints { permitted_subtrees: permitted.chain(nobody).collect(), excluded_subtrees: Vec::new() });
    Ok(params)
}

fn server_params(host: &Host) -> Result<CertificateParams, rcgen::Error> {
    let mut params = params("wicket sandbox proxy", vec![bare(host)])?;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python 3.13 and later refuse a certificate without it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn params(common_name: &str, names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = (SystemTime::now() - CLOCK_SLACK).into();
    params.not_after = (SystemTime::now() + LIFETIME).into();
    Ok(params)
}

/// The host without an IPv6 address's brackets.
fn bare(host: &Host) -> String {
    host.to_string().trim_matches(['[', ']']).into()
}

fn pem(certificate: &CertificateDer<'_>) -> String {
    let lines: String = certificate.chunks(48).map(|bytes| BASE64.encode(bytes) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

const CLOCK_SLACK: Duration = Duration::from_secs(24 * 60 * 60);
/// Longer than any launch, and within what macOS accepts.
const LIFETIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);
