//! snow, with its randomness taken from the caller, and the session that a handshake leaves.

use std::fmt;

use rand_core::CryptoRng;
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, RingResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState, TransportState};
use zeroize::Zeroizing;

use crate::Violation;
use crate::keys::{NoiseKey, NoiseSecret, random_secret};

/// The largest Noise message.
pub const MAX_CIPHERTEXT: usize = 65_535;
/// The most that one Noise message carries.
pub const MAX_PLAINTEXT: usize = MAX_CIPHERTEXT - TAG_LEN;

/// Both directions of an established Noise connection.
pub struct Session {
    /// Dropped at the first failure, so that no caller can carry on past a forged message.
    state: Option<Box<TransportState>>,
    peer: NoiseKey,
}

impl Session {
    /// The peer's static key. On a responder it is proven only once a message has been opened.
    pub fn peer(&self) -> NoiseKey {
        self.peer
    }

    /// Encrypts the next message, of at most [`MAX_PLAINTEXT`] bytes.
    pub fn seal(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, Violation> {
        let state = self.state.as_mut().ok_or(Violation::Decryption)?;
        let mut message = vec![0; plaintext.len() + TAG_LEN];
        state.write_message(plaintext, &mut message).map_err(|_| Violation::Malformed)?;
        Ok(message)
    }

    /// Decrypts the next message. After one failure every call fails.
    pub fn open(&mut self, message: &[u8]) -> Result<Vec<u8>, Violation> {
        let mut state = self.state.take().ok_or(Violation::Decryption)?;
        let mut plaintext = vec![0; message.len()];
        let len = state.read_message(message, &mut plaintext).map_err(|_| Violation::Decryption)?;
        plaintext.truncate(len);
        self.state = Some(state);
        Ok(plaintext)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session(with {})", self.peer)
    }
}

pub(crate) const IK: &str = "Noise_IK_25519_ChaChaPoly_SHA256";
pub(crate) const IK_AES_GCM: &str = "Noise_IK_25519_AESGCM_SHA256";
pub(crate) const X: &str = "Noise_X_25519_ChaChaPoly_SHA256";
pub(crate) const XX_PSK3: &str = "Noise_XXpsk3_25519_ChaChaPoly_SHA256";

pub(crate) enum Role<'a> {
    /// With the responder's static key, where the pattern knows it ahead.
    Initiator(Option<&'a NoiseKey>),
    Responder,
}

pub(crate) struct Handshake(Box<HandshakeState>);

impl Handshake {
    pub(crate) fn new(
        pattern: &str,
        role: Role<'_>,
        key: &NoiseSecret,
        prologue: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Self {
        let mut build = || {
            let builder = Builder::with_resolver(pattern.parse()?, Box::new(Resolver(random_secret(rng))))
                .local_private_key(key.expose())?
                .prologue(prologue)?;
            match role {
                Role::Initiator(Some(peer)) => builder.remote_public_key(&peer.0)?.build_initiator(),
                Role::Initiator(None) => builder.build_initiator(),
                Role::Responder => builder.build_responder(),
            }
        };
        Self(Box::new(build().expect("the patterns and key sizes are fixed")))
    }

    pub(crate) fn set_psk(&mut self, psk: &[u8]) -> Result<(), Violation> {
        self.0.set_psk(3, psk).map_err(violation)
    }

    pub(crate) fn write(&mut self, payload: &[u8]) -> Result<Vec<u8>, Violation> {
        self.write_up_to(MAX_HANDSHAKE_MESSAGE, payload)
    }

    pub(crate) fn write_up_to(&mut self, limit: usize, payload: &[u8]) -> Result<Vec<u8>, Violation> {
        let mut message = vec![0; limit];
        let len = self.0.write_message(payload, &mut message).map_err(violation)?;
        message.truncate(len);
        Ok(message)
    }

    pub(crate) fn read(&mut self, message: &[u8]) -> Result<Vec<u8>, Violation> {
        self.read_up_to(MAX_HANDSHAKE_MESSAGE, message)
    }

    pub(crate) fn read_up_to(&mut self, limit: usize, message: &[u8]) -> Result<Vec<u8>, Violation> {
        if message.len() > limit {
            return Err(Violation::Malformed);
        }
        let mut payload = vec![0; message.len()];
        let len = self.0.read_message(message, &mut payload).map_err(violation)?;
        payload.truncate(len);
        Ok(payload)
    }

    pub(crate) fn finish(self) -> Result<Session, Violation> {
        let peer = self.0.get_remote_static().and_then(|key| key.try_into().ok()).ok_or(Violation::Malformed)?;
        let state = self.0.into_transport_mode().map_err(violation)?;
        Ok(Session { state: Some(Box::new(state)), peer: NoiseKey(peer) })
    }
}

fn violation(error: snow::Error) -> Violation {
    match error {
        snow::Error::Decrypt => Violation::Decryption,
        snow::Error::Dh => Violation::WeakKey,
        _ => Violation::Malformed,
    }
}

/// ring's cipher and hash, dalek's X25519 (ring has no static keys), and one given ephemeral key.
struct Resolver(Zeroizing<[u8; 32]>);

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Ephemeral(Some(self.0.clone()))))
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn Dh>> {
        Some(Box::new(X25519 { key: None, public: [0; 32] }))
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        RingResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        RingResolver.resolve_cipher(choice)
    }
}

/// Gives its bytes once. A handshake needs no more, and a repeat would reuse a key.
struct Ephemeral(Option<Zeroizing<[u8; 32]>>);

impl Random for Ephemeral {
    fn try_fill_bytes(&mut self, dest: &mut [u8]) -> Result<(), snow::Error> {
        let bytes = self.0.take().filter(|bytes| bytes.len() == dest.len()).ok_or(snow::Error::Rng)?;
        dest.copy_from_slice(bytes.as_slice());
        Ok(())
    }
}

struct X25519 {
    key: Option<NoiseSecret>,
    public: [u8; 32],
}

impl Dh for X25519 {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        32
    }

    fn priv_len(&self) -> usize {
        32
    }

    fn set(&mut self, secret: &[u8]) {
        self.key = secret.try_into().ok().map(NoiseSecret::from_bytes);
        self.public = self.key.as_ref().map_or([0; 32], |key| key.public().0);
    }

    fn generate(&mut self, rng: &mut dyn Random) -> Result<(), snow::Error> {
        let mut secret = Zeroizing::new([0; 32]);
        rng.try_fill_bytes(secret.as_mut_slice())?;
        self.set(secret.as_slice());
        Ok(())
    }

    fn pubkey(&self) -> &[u8] {
        &self.public
    }

    fn privkey(&self) -> &[u8] {
        self.key.as_ref().map_or(&[], |key| key.expose())
    }

    fn dh(&self, peer: &[u8], out: &mut [u8]) -> Result<(), snow::Error> {
        // snow's buffers are sized for its largest curve.
        let (Some(key), Some(peer), Some(out)) = (&self.key, peer.first_chunk(), out.first_chunk_mut()) else {
            return Err(snow::Error::Dh);
        };
        *out = *key.agree(&NoiseKey(*peer)).map_err(|_| snow::Error::Dh)?;
        Ok(())
    }
}

const TAG_LEN: usize = 16;
/// Room for two keys and a device's name, with some to spare for later versions.
const MAX_HANDSHAKE_MESSAGE: usize = 2048;
