//! Both ends of the protocol, on a fake clock and seeded randomness.

mod channel;
mod devices;
mod entries;
mod frozen;
mod guests;
mod ledger;
mod links;
mod mail;
mod model;
mod names;
mod offer;
mod passkeys;
mod progress;
mod prompt;
mod public_vectors;
mod quotas;
mod rights;
mod roster;
mod star;
mod sync;
mod text;
mod text_pattern;
mod typed;
mod typescript;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::Session;
use crate::code::Code;
use crate::keys::{HostKeys, NoiseSecret};
use crate::ledger::{Entry, EntryError, Ledger};
use crate::message::Introduction;
use crate::pair::{Attempt, AttemptError, Joiner, Joining, Offer, VerifiedJoiner};
use crate::time::{Now, Timestamp};

/// A host with one live code.
struct World {
    rng: StdRng,
    now: Now,
    keys: Arc<HostKeys>,
    ledger: Ledger,
    code: Code,
    offer: Offer,
}

impl World {
    fn from_seed(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let now = Now { wall: Timestamp(1_800_000_000_000), monotonic: Duration::from_secs(50) };
        let (keys, code) = (Arc::new(HostKeys::generate(&mut rng)), Code::generate(&mut rng));
        let offer = Offer::new(code.clone(), Joiner::Device, now);
        Self { rng, now, ledger: Ledger::new(keys.clone()), keys, code, offer }
    }

    fn device(&mut self) -> NoiseSecret {
        NoiseSecret::generate(&mut self.rng)
    }

    fn wrong_code(&self) -> Code {
        let text = self.code.expose();
        format!("{}{}", &text[..13], if text.ends_with('0') { '1' } else { '0' }).parse().unwrap()
    }

    /// Runs a handshake up to the point where its third message is on the wire.
    fn approach(&mut self, device: &NoiseSecret, code: &Code) -> Result<(Attempt, Session, Vec<u8>), AttemptError> {
        let (joining, first) = Joining::start(code, Joiner::Device, device, &mut self.rng).unwrap();
        let (attempt, reply) = self.offer.greet(self.keys.noise(), &first, &mut self.rng, self.now)?;
        let (session, third) = joining.finish(&reply, &Introduction::named("Pixel")).unwrap();
        Ok((attempt, session, third))
    }

    fn enter(&mut self, device: &NoiseSecret, code: &Code) -> Result<VerifiedJoiner, AttemptError> {
        let (attempt, _, third) = self.approach(device, code)?;
        self.offer.test(attempt, &third, &self.ledger, self.now)
    }
}

/// The seed in `WICKET_SEED`, or else as many as `WICKET_SEEDS` says.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    number("WICKET_SEED").map_or(0..number("WICKET_SEEDS").unwrap_or(usual), |seed| seed..seed + 1)
}

/// Merges one entry, on a disk that works.
fn merge(ledger: &mut Ledger, entry: Entry, now: Timestamp) -> Result<(), EntryError> {
    ledger.merge([entry], now, |_, _| Ok::<_, Infallible>(())).refused.pop().map_or(Ok(()), |(_, error)| Err(error))
}

/// Plays back given bytes as randomness, and panics if more is drawn.
struct Tape(Vec<u8>);

impl rand_core::TryRng for Tape {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        unreachable!("only bytes are drawn")
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        unreachable!("only bytes are drawn")
    }

    fn try_fill_bytes(&mut self, dest: &mut [u8]) -> Result<(), Infallible> {
        dest.copy_from_slice(self.0.drain(..dest.len()).as_slice());
        Ok(())
    }
}

impl rand_core::TryCryptoRng for Tape {}

fn hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(bytes)
}

fn unhex(value: &serde_json::Value) -> Vec<u8> {
    data_encoding::HEXLOWER.decode(value.as_str().unwrap().as_bytes()).unwrap()
}
