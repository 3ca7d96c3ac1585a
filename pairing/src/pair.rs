//! Pairing: SPAKE2 rides in the first two messages of Noise XXpsk3, and its key is the PSK of the third.

pub(crate) mod spake;
pub(crate) mod words;

use std::time::Duration;

use rand_core::CryptoRng;

use self::spake::{Side, Spake};
use crate::code::Code;
use crate::keys::{NoiseKey, NoiseSecret};
use crate::ledger::Ledger;
use crate::message::{Introduction, PairRefusal};
use crate::noise::{Handshake, Role, XX_PSK3};
use crate::time::{Now, Timestamp};
use crate::{Session, VERSION, Violation, encoding, label, text};

/// How long a code works.
pub const CODE_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// Wrong tries that cancel a code. Against forty bits, they leave a guesser one chance in 10¹¹.
pub const MAX_WRONG_TRIES: u32 = 10;
/// The one refusal that a peer gets before it has shown that it knows the code. No Noise message is
/// this short.
pub const REFUSAL: &[u8] = &[0];

/// Who pairs with a code. It is bound into the handshake, so a phone's code cannot link a host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Joiner {
    /// A phone.
    Device = 1,
    /// Another host.
    Host = 2,
}

/// The side that was given the code, waiting for the host's reply.
pub struct Joining {
    handshake: Handshake,
    spake: Spake,
}

impl Joining {
    /// Returns the first frame.
    pub fn start(
        code: &Code,
        joiner: Joiner,
        key: &NoiseSecret,
        rng: &mut impl CryptoRng,
    ) -> Result<(Self, Vec<u8>), Violation> {
        let (mut handshake, spake, share) = begin(Side::A, code, joiner, key, rng);
        let first = [header(joiner).as_slice(), &handshake.write(&share)?].concat();
        Ok((Self { handshake, spake }, first))
    }

    /// Returns the third message, which the host counts as one try of the code. Nothing about the host is proven
    /// until the session has opened a message.
    pub fn finish(mut self, reply: &[u8], introduction: &Introduction) -> Result<(Session, Vec<u8>), Violation> {
        let share = self.handshake.read(reply)?;
        self.handshake.set_psk(&self.spake.finish(&share)?)?;
        let third = self.handshake.write(encoding::to_json(introduction).as_bytes())?;
        Ok((self.handshake.finish()?, third))
    }
}

/// A code on the host that made it. Every check takes `&mut self`, so testing a guess and counting or
/// reserving are one step.
#[derive(Debug)]
pub struct Offer {
    code: Code,
    joiner: Joiner,
    made: Now,
    wrong_tries: u32,
    reserved_for: Option<NoiseKey>,
    death: Option<CodeEnd>,
}

/// Why a code no longer works.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeEnd {
    /// Its time is up.
    Expired,
    /// It was guessed at too often.
    WrongTries,
}

/// Why a pairing attempt failed. The peer gets only [`REFUSAL`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttemptError {
    /// The code no longer works, so the attempt was not read.
    Dead(CodeEnd),
    /// The guess was wrong.
    Wrong {
        /// How many tries are left before the code is cancelled.
        tries_left: u32,
    },
    /// The message was malformed, and does not count as a try.
    Violation(Violation),
}

/// One joiner's handshake, waiting for its third message.
pub struct Attempt {
    handshake: Handshake,
    code: Code,
}

/// A joiner that knew the code.
#[derive(Debug)]
pub struct VerifiedJoiner {
    /// The connection to it.
    pub session: Session,
    /// The reservation, unless another joiner has the code or this one is revoked.
    pub verdict: Result<Reservation, PairRefusal>,
}

/// Proof that a code is reserved for one key. Only this module makes one, and a grant or a link needs it.
#[derive(Debug)]
pub struct Reservation {
    joiner: Joiner,
    key: NoiseKey,
    name: String,
    has_default_name: bool,
}

impl Reservation {
    /// The key, if the code was made for that kind of joiner.
    pub fn key(&self, joiner: Joiner) -> Option<NoiseKey> {
        (self.joiner == joiner).then_some(self.key)
    }

    /// The name that it gave, made safe to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether nobody chose that name.
    pub fn has_default_name(&self) -> bool {
        self.has_default_name
    }
}

impl Offer {
    /// Offers a code, which works for [`CODE_LIFETIME`] from `now`.
    pub fn new(code: Code, joiner: Joiner, now: Now) -> Self {
        Self { code, joiner, made: now, wrong_tries: 0, reserved_for: None, death: None }
    }

    /// When the code ends, if the wall clock runs evenly.
    pub fn expires_at(&self) -> Timestamp {
        self.made.wall + CODE_LIFETIME
    }

    /// Whether the code still works. Once it has ended it stays so, whatever the clocks do next.
    pub fn check(&mut self, now: Now) -> Result<(), CodeEnd> {
        if now.since(self.made) >= CODE_LIFETIME {
            self.death.get_or_insert(CodeEnd::Expired);
        }
        self.death.map_or(Ok(()), Err)
    }

    /// Reads a first frame and returns the reply. Neither side learns anything about the other's code.
    pub fn greet(
        &mut self,
        key: &NoiseSecret,
        first: &[u8],
        rng: &mut impl CryptoRng,
        now: Now,
    ) -> Result<(Attempt, Vec<u8>), AttemptError> {
        self.check(now).map_err(AttemptError::Dead)?;
        let message = first.strip_prefix(&header(self.joiner)).ok_or(Violation::Unsupported)?;
        let (mut handshake, spake, share) = begin(Side::B, &self.code, self.joiner, key, rng);
        let psk = spake.finish(&handshake.read(message)?)?;
        handshake.set_psk(&psk)?;
        let reply = handshake.write(&share)?;
        Ok((Attempt { handshake, code: self.code.clone() }, reply))
    }

    /// Checks the code in a third message. A wrong one is counted, and the right one is reserved for the joiner.
    pub fn test(
        &mut self,
        mut attempt: Attempt,
        third: &[u8],
        ledger: &Ledger,
        now: Now,
    ) -> Result<VerifiedJoiner, AttemptError> {
        self.check(now).map_err(AttemptError::Dead)?;
        if attempt.code != self.code {
            // The try began under an earlier code with the same nameplate.
            return Err(AttemptError::Dead(CodeEnd::Expired));
        }
        let Ok(payload) = attempt.handshake.read(third) else {
            self.wrong_tries += 1;
            if self.wrong_tries >= MAX_WRONG_TRIES {
                self.death = Some(CodeEnd::WrongTries);
            }
            return Err(AttemptError::Wrong { tries_left: MAX_WRONG_TRIES - self.wrong_tries });
        };
        let introduction: Introduction = serde_json::from_slice(&payload).map_err(|_| Violation::Malformed)?;
        let session = attempt.handshake.finish()?;
        let device = session.peer();
        let verdict = if self.reserved_for.is_some_and(|holder| holder != device) {
            Err(PairRefusal::Spent)
        } else if self.joiner == Joiner::Device && ledger.is_revoked(&device) {
            // Hosts are exempt: a phone can have any key revoked, and could otherwise keep a host from linking.
            Err(PairRefusal::Revoked)
        } else {
            self.reserved_for = Some(device);
            let name = text::name(&introduction.name);
            let has_default_name = introduction.is_default || name.is_none();
            let name = name.unwrap_or_else(|| "Phone".to_owned());
            Ok(Reservation { joiner: self.joiner, key: device, name, has_default_name })
        };
        Ok(VerifiedJoiner { session, verdict })
    }
}

impl From<Violation> for AttemptError {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}

/// Words that both screens show, so that the owner sees whether the device that paired is the one in hand.
pub fn check_words(host: &NoiseKey, device: &NoiseKey) -> String {
    let digest = label::digest(label::CHECK_WORDS, &[&host.0, &device.0]);
    let words: Vec<_> = digest.iter().take(4).map(|byte| words::WORDS[usize::from(*byte)]).collect();
    words.join(" ")
}

fn header(joiner: Joiner) -> [u8; 2] {
    [VERSION, joiner as u8]
}

fn begin(
    side: Side,
    code: &Code,
    joiner: Joiner,
    key: &NoiseSecret,
    rng: &mut impl CryptoRng,
) -> (Handshake, Spake, Vec<u8>) {
    let context = |label| label::transcript(label, &[&header(joiner), &code.nameplate()]);
    let ids = [context(label::PAIR_JOINER), context(label::PAIR_HOST)];
    let (spake, share) = Spake::start(side, code.expose_secret(), [&ids[0], &ids[1]], rng);
    let role = match side {
        Side::A => Role::Initiator(None),
        Side::B => Role::Responder,
    };
    (Handshake::new(XX_PSK3, role, key, &context(label::PAIR), rng), spake, share)
}
