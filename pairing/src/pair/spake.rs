//! SPAKE2, which turns a code's short secret into a key that a recording does not help to guess.

use rand_core::CryptoRng;
use spake2::{Ed25519Group, Identity, Password, Spake2};
use zeroize::Zeroizing;

use crate::Violation;

pub(crate) struct Spake(Spake2<Ed25519Group>);

#[derive(Clone, Copy)]
pub(crate) enum Side {
    A,
    B,
}

impl Spake {
    /// Returns this side's state and its one message.
    pub(crate) fn start(side: Side, password: &[u8], ids: [&[u8]; 2], rng: &mut impl CryptoRng) -> (Self, Vec<u8>) {
        let (password, [a, b]) = (Password::new(password), ids.map(Identity::new));
        let (state, message) = match side {
            Side::A => Spake2::start_a_with_rng(&password, &a, &b, OldRng(rng)),
            Side::B => Spake2::start_b_with_rng(&password, &a, &b, OldRng(rng)),
        };
        (Self(state), message)
    }

    pub(crate) fn finish(self, message: &[u8]) -> Result<Zeroizing<Vec<u8>>, Violation> {
        self.0.finish(message).map(Zeroizing::new).map_err(|_| Violation::Malformed)
    }
}

/// The caller's generator behind the older traits that `spake2` takes.
struct OldRng<'a, R>(&'a mut R);

impl<R: CryptoRng> rand_core_06::RngCore for OldRng<'_, R> {
    fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    fn fill_bytes(&mut self, dest: &mut [u8]) {
        self.0.fill_bytes(dest);
    }

    fn try_fill_bytes(&mut self, dest: &mut [u8]) -> Result<(), rand_core_06::Error> {
        self.0.fill_bytes(dest);
        Ok(())
    }
}

impl<R: CryptoRng> rand_core_06::CryptoRng for OldRng<'_, R> {}
