//! The handshake that opens a channel to a host, from a device that has paired or a host that is linked.

use rand_core::CryptoRng;

use crate::keys::{NoiseKey, NoiseSecret};
use crate::noise::{Handshake, IK, IK_AES_GCM, Role};
use crate::{Session, VERSION, Violation, label};

/// How a channel is carried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// Through a wicket relay.
    Relay,
    /// Through an iroh relay.
    Iroh,
    /// Over iroh, with no relay between.
    Direct,
}

impl std::fmt::Display for Via {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Relay => "relay",
            Self::Iroh => "iroh",
            Self::Direct => "iroh, direct",
        })
    }
}

/// What a channel is for. It is bound into the handshake, so a relay cannot change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Prompts and answers.
    Control = 1,
    /// One mini app's HTTP exchanges and WebSockets.
    App = 2,
    /// Ledger entries between linked hosts.
    Sync = 3,
    /// One run's conversation and changes.
    Run = 4,
    /// The same as [`Self::App`], with AES-GCM, which every phone's browser has in hardware.
    AppV2 = 5,
}

impl Purpose {
    fn noise_protocol(self) -> &'static str {
        if self == Self::AppV2 { IK_AES_GCM } else { IK }
    }
}

/// The dialling side, waiting for the host's reply.
pub struct Dialling(Handshake);

impl Dialling {
    /// Returns the first frame.
    pub fn start(
        key: &NoiseSecret,
        host: &NoiseKey,
        purpose: Purpose,
        rng: &mut impl CryptoRng,
    ) -> Result<(Self, Vec<u8>), Violation> {
        let header = [VERSION, purpose as u8];
        let mut handshake =
            Handshake::new(purpose.noise_protocol(), Role::Initiator(Some(host)), key, &prologue(header), rng);
        let first = [header.as_slice(), &handshake.write(&[])?].concat();
        Ok((Self(handshake), first))
    }

    /// Reads the host's reply.
    pub fn finish(mut self, reply: &[u8]) -> Result<Session, Violation> {
        self.0.read(reply)?;
        self.0.finish()
    }
}

/// The host's side after a first frame. Anyone can replay that frame, so this tells neither who dialled
/// nor lets anything be sent until [`Self::confirm`].
pub struct Unconfirmed {
    session: Session,
    purpose: Purpose,
}

impl Unconfirmed {
    /// Reads a first frame and returns the reply.
    pub fn accept(key: &NoiseSecret, first: &[u8], rng: &mut impl CryptoRng) -> Result<(Self, Vec<u8>), Violation> {
        let (header, message) = first.split_first_chunk().ok_or(Violation::Malformed)?;
        let purpose = match *header {
            [VERSION, 1] => Purpose::Control,
            [VERSION, 2] => Purpose::App,
            [VERSION, 3] => Purpose::Sync,
            [VERSION, 4] => Purpose::Run,
            [VERSION, 5] => Purpose::AppV2,
            _ => return Err(Violation::Unsupported),
        };
        let mut handshake = Handshake::new(purpose.noise_protocol(), Role::Responder, key, &prologue(*header), rng);
        handshake.read(message)?;
        let reply = handshake.write(&[])?;
        Ok((Self { session: handshake.finish()?, purpose }, reply))
    }

    /// Opens the first transport message, which only the live holder of the key can make, and returns it.
    pub fn confirm(mut self, message: &[u8]) -> Result<(Session, Purpose, Vec<u8>), Violation> {
        let plaintext = self.session.open(message)?;
        Ok((self.session, self.purpose, plaintext))
    }
}

fn prologue(header: [u8; 2]) -> Vec<u8> {
    label::transcript(label::CHANNEL, &[&header])
}
