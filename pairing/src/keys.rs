//! The keys of hosts and devices, and what is derived from them.

pub(crate) mod signed;

use std::fmt;

use ed25519_dalek::{Signer, SigningKey};
use hkdf::Hkdf;
use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::Zeroizing;

use crate::{Violation, code, label};

public_bytes! {
    /// A host's Ed25519 public key: its id, and its address at a relay.
    HostId, 32
}

public_bytes! {
    /// A Noise static public key. A device is known by its own.
    NoiseKey, 32
}

public_bytes! {
    /// A host's iroh endpoint id.
    IrohId, 32
}

public_bytes! {
    /// An Ed25519 signature.
    Signature, 64
}

impl NoiseKey {
    /// The short id by which people name the device with this key. Rights always go by the whole key.
    pub fn device_id(&self) -> String {
        short_id(label::DEVICE_ID, &self.0)
    }
}

impl HostId {
    /// The short id by which people tell hosts of one name apart.
    pub fn short(&self) -> String {
        short_id(label::HOST_ID, &self.0)
    }
}

/// Thirty-two secret bytes in the form that is written to a key file, and nowhere else.
#[derive(Serialize, Deserialize)]
pub struct ExposedSecret(#[serde(with = "crate::encoding")] [u8; 32]);

impl Drop for ExposedSecret {
    fn drop(&mut self) {
        zeroize::Zeroize::zeroize(&mut self.0);
    }
}

/// A Noise static key pair.
#[derive(Clone)]
pub struct NoiseSecret {
    secret: StaticSecret,
    public: NoiseKey,
}

impl NoiseSecret {
    /// Makes a new key.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Self::from_bytes(*random_secret(rng))
    }

    /// Restores what [`Self::expose_for_storage`] gave.
    pub fn from_storage(stored: &ExposedSecret) -> Self {
        Self::from_bytes(stored.0)
    }

    /// The secret, for a key file.
    pub fn expose_for_storage(&self) -> ExposedSecret {
        ExposedSecret(self.secret.to_bytes())
    }

    /// The public half.
    pub fn public(&self) -> NoiseKey {
        self.public
    }

    /// The ticket between this key and `peer` at the relay `origin`. Both sides derive the same one.
    pub fn ticket(&self, peer: &NoiseKey, origin: &str) -> Result<Ticket, Violation> {
        let shared = self.agree(peer)?;
        let mut ticket = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(None, shared.as_slice())
            .expand(&label::transcript(label::TICKET, &[origin.as_bytes()]), ticket.as_mut_slice())
            .expect("HKDF-SHA256 can give 32 bytes");
        Ok(Ticket(ticket))
    }

    pub(crate) fn from_bytes(bytes: [u8; 32]) -> Self {
        let secret = StaticSecret::from(bytes);
        Self { public: NoiseKey(PublicKey::from(&secret).to_bytes()), secret }
    }

    pub(crate) fn expose(&self) -> &[u8; 32] {
        self.secret.as_bytes()
    }

    pub(crate) fn agree(&self, peer: &NoiseKey) -> Result<Zeroizing<[u8; 32]>, Violation> {
        let shared = self.secret.diffie_hellman(&PublicKey::from(peer.0));
        // With a low-order key the result is a constant, so anyone could act as its holder.
        if shared.was_contributory() { Ok(Zeroizing::new(shared.to_bytes())) } else { Err(Violation::WeakKey) }
    }
}

impl fmt::Debug for NoiseSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NoiseSecret(for {})", self.public)
    }
}

/// What a paired device shows a relay to get capacity that strangers cannot take.
pub struct Ticket(Zeroizing<[u8; 32]>);

impl Ticket {
    /// The bytes, for the relay.
    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(<redacted>)")
    }
}

/// A host's three independent keys.
pub struct HostKeys {
    signing: SigningKey,
    noise: NoiseSecret,
    iroh: SigningKey,
}

/// A host's keys in the form that is written to its key file.
#[derive(Serialize, Deserialize)]
pub struct ExposedHostKeys {
    signing: ExposedSecret,
    noise: ExposedSecret,
    iroh: ExposedSecret,
}

impl HostKeys {
    /// Makes the keys of a new host.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Self {
            signing: SigningKey::from_bytes(&random_secret(rng)),
            noise: NoiseSecret::generate(rng),
            iroh: SigningKey::from_bytes(&random_secret(rng)),
        }
    }

    /// Restores what [`Self::expose_for_storage`] gave.
    pub fn from_storage(stored: &ExposedHostKeys) -> Self {
        Self {
            signing: SigningKey::from_bytes(&stored.signing.0),
            noise: NoiseSecret::from_storage(&stored.noise),
            iroh: SigningKey::from_bytes(&stored.iroh.0),
        }
    }

    /// The secrets, for a key file.
    pub fn expose_for_storage(&self) -> ExposedHostKeys {
        ExposedHostKeys {
            signing: ExposedSecret(self.signing.to_bytes()),
            noise: self.noise.expose_for_storage(),
            iroh: ExposedSecret(self.iroh.to_bytes()),
        }
    }

    /// The host's id.
    pub fn id(&self) -> HostId {
        HostId(self.signing.verifying_key().to_bytes())
    }

    /// The host's Noise static key.
    pub fn noise(&self) -> &NoiseSecret {
        &self.noise
    }

    /// The key of the host's iroh endpoint, for iroh itself to hold.
    pub fn expose_iroh_secret(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.iroh.to_bytes())
    }

    /// The host's iroh endpoint id.
    pub fn iroh_id(&self) -> IrohId {
        IrohId(self.iroh.verifying_key().to_bytes())
    }

    /// Answers a relay's challenge. The origin keeps one relay from passing on another's challenge.
    pub fn sign_login(&self, nonce: &[u8; 32], origin: &str) -> Signature {
        self.sign(label::LOGIN, &[nonce, origin.as_bytes()])
    }

    pub(crate) fn sign(&self, label: &str, fields: &[&[u8]]) -> Signature {
        Signature(self.signing.sign(&label::transcript(label, fields)).to_bytes())
    }
}

impl fmt::Debug for HostKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostKeys(for {})", self.id())
    }
}

pub(crate) fn random_secret(rng: &mut impl CryptoRng) -> Zeroizing<[u8; 32]> {
    let mut bytes = Zeroizing::new([0; 32]);
    rng.fill_bytes(bytes.as_mut_slice());
    bytes
}

fn short_id(label: &str, key: &[u8; 32]) -> String {
    let digest = label::digest(label, &[key]);
    digest.iter().take(SHORT_ID_LEN).map(|byte| char::from(code::symbol(*byte).to_ascii_lowercase())).collect()
}

/// Sixty bits: short enough to type, and too long to copy from another device by searching for a key.
const SHORT_ID_LEN: usize = 12;
