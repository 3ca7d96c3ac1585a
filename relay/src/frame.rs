//! The wire format. A frame is one binary WebSocket message: a kind byte, then big-endian fields.

use std::fmt;
use std::str::FromStr;

use bytes::{Buf, BufMut, Bytes};
use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::limits::{MAX_DATA, MAX_FIRST, MAX_LETTER, MAX_TICKETS};
use crate::{Error, Origin};

/// The version of this format.
pub const VERSION: u8 = 1;

/// A host's Ed25519 public key.
pub type HostAddress = [u8; 32];
/// The public first part of a pairing code.
pub type Nameplate = [u8; 4];
/// What a host registers in place of a ticket.
pub type TicketHash = [u8; 32];

/// Everything that hosts, phones and the relay say to each other.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Frame {
    /// Relay to host: the highest version that the relay speaks, and a nonce to sign.
    Challenge { version: u8, nonce: [u8; 32] },
    /// Host to relay: a signature over the nonce and the origin that it dialled.
    Login { version: u8, host: HostAddress, signature: [u8; 64], origin: Origin, invite: Option<Invite> },
    /// Relay to host: it is admitted. It comes online with its first tickets.
    Welcome,
    /// Host to relay: its whole set.
    Tickets(Vec<TicketHash>),
    /// Host to relay: route this nameplate to me.
    Claim(Nameplate),
    /// Relay to host: whether it does.
    Claimed { nameplate: Nameplate, granted: bool },
    /// Host to relay: the code no longer works.
    Release(Nameplate),
    /// Phone to relay: open channel 0 to the target, and pass on its first message.
    Dial { version: u8, target: Target, first: Bytes },
    /// Relay to host: a new channel. Its first message follows as data.
    Open { channel: u32, caller: Caller },
    /// One message of a channel.
    Data { channel: u32, bytes: Bytes },
    /// The receiver has room for more.
    Credit { channel: u32, amount: u32 },
    /// The channel ends in both directions, after the data before this.
    Close { channel: u32 },
    /// Relay to either: the connection ends, and why.
    Refused(Refusal),
    /// Asks for a pong.
    Ping,
    /// Answers a ping.
    Pong,
    /// Anyone with a ticket to relay: keep this letter for the host, in place of my last.
    Post { version: u8, host: HostAddress, ticket: Secret<32>, letter: Bytes },
    /// Relay to the sender: the letter is on the disk, and on its way if the host is connected.
    Posted,
    /// Host to relay: store my tickets, and send all my letters. They stay at the relay.
    Collect { round: u32 },
    /// Relay to host: a letter, when collected or as soon as it is posted.
    Letter(Bytes),
    /// Relay to host: those were all.
    Collected { round: u32 },
}

/// Whom a phone dials.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// A host that it paired with, and its ticket there.
    Host(HostAddress, Secret<32>),
    /// Whichever host holds this nameplate.
    Nameplate(Nameplate),
}

/// How a channel reached a host. It decides whose capacity the channel uses, and nothing else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// With a registered ticket.
    Device,
    /// With any other.
    Stranger,
    /// By this nameplate.
    Pairing(Nameplate),
}

/// Why the relay says no. Nothing here is authenticated, so none of it makes a phone forget anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The relay does not speak this version.
    #[error("The relay speaks another version of the protocol. Update wicket here and on the relay.")]
    Version,
    /// A limit is reached.
    #[error("The relay is too busy. Try again in a moment.")]
    Busy,
    /// The login's signature is wrong.
    #[error("The relay did not accept this computer's signature. Update wicket here and on the relay.")]
    Signature,
    /// The host is unknown and brought no invite.
    #[error(
        "The relay admits computers by invite. Run `wicket relay invite` on the relay's server, then \
         `wicket init --relay URL --invite TOKEN` here. Paired devices are kept."
    )]
    NotAdmitted,
    /// The invite is unknown, used or too old.
    #[error(
        "The relay refused the invite: it was already used, is over seven days old, or is another relay's. \
         Run `wicket relay invite` on the relay's server for a new one."
    )]
    Invite,
    /// The login was signed for another address.
    #[error(
        "The relay goes by another address than the one dialled. Use its public URL or, if that changed, a new \
         invite from `wicket relay invite`."
    )]
    Origin,
    /// The same host logged in again.
    #[error("Another daemon logged in with this computer's keys. Run one daemon for each home, and do not copy homes.")]
    Replaced,
    /// No host holds the nameplate.
    #[error(
        "This code has expired or was already used, or its first four characters are mistyped. Run `wicket pair` \
         on the computer for a new one."
    )]
    NoSuchCode,
    /// The host is not connected. Only callers with a ticket learn for how long.
    #[error("The computer is offline. Wake it, and check that `wicket up` is running there.")]
    Offline {
        /// Seconds since it left.
        seconds: Option<u32>,
    },
    /// A letter's ticket is not one that its host has registered.
    #[error("Its relay takes no letter from here: that computer has not told it of this sender.")]
    NoSlot,
    /// A reason of a later version.
    #[error("The relay refused, for a reason that this version does not know. Update wicket.")]
    Unknown,
}

/// A bearer secret that the relay knows only by its hash.
#[derive(Clone)]
pub struct Secret<const N: usize>(Zeroizing<[u8; N]>);

/// Admits one host to one relay.
pub type Invite = Secret<16>;

/// The text is not an invite.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("An invite is 32 letters and digits. Copy all of what `wicket relay invite` printed.")]
pub struct InviteError;

impl<const N: usize> Secret<N> {
    /// Its bytes, for a carrier that has its own way to send them.
    pub fn expose_bytes(&self) -> &[u8; N] {
        &self.0
    }

    /// Wraps the bytes.
    pub fn new(bytes: &[u8; N]) -> Self {
        Self(Zeroizing::new(*bytes))
    }

    /// What the relay stores and compares.
    pub fn hash(&self) -> [u8; 32] {
        Sha256::digest(self.0.as_slice()).into()
    }

    /// The secret as text, for the person who must copy it.
    pub fn expose(&self) -> String {
        HEXLOWER.encode(self.0.as_slice())
    }
}

impl FromStr for Invite {
    type Err = InviteError;

    fn from_str(text: &str) -> Result<Self, InviteError> {
        let bytes = Zeroizing::new(HEXLOWER_PERMISSIVE.decode(text.trim().as_bytes()).map_err(|_| InviteError)?);
        bytes.as_slice().try_into().map(Self::new).map_err(|_| InviteError)
    }
}

impl<const N: usize> PartialEq for Secret<N> {
    /// Compares hashes, so the time taken tells nothing about the secrets.
    fn eq(&self, other: &Self) -> bool {
        self.hash() == other.hash()
    }
}

impl<const N: usize> fmt::Debug for Secret<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(<redacted>)")
    }
}

impl Frame {
    /// The frame's bytes.
    pub fn encode(&self) -> Bytes {
        let join = |parts: &[&[u8]]| Bytes::from(parts.concat());
        match self {
            Self::Challenge { version, nonce } => join(&[&[CHALLENGE, *version], nonce]),
            Self::Login { version, host, signature, origin, invite } => {
                let origin = origin.as_str().as_bytes();
                let origin_len = u8::try_from(origin.len()).expect("origins are short");
                let invite = invite.as_ref().map_or(&[][..], |invite| invite.0.as_slice());
                join(&[&[LOGIN, *version], host, signature, &[origin_len], origin, invite])
            }
            Self::Welcome => Bytes::from_static(&[WELCOME]),
            Self::Tickets(hashes) => join(&[&[TICKETS], hashes.as_flattened()]),
            Self::Claim(nameplate) => join(&[&[CLAIM], nameplate]),
            Self::Claimed { nameplate, granted } => join(&[&[CLAIMED], nameplate, &[u8::from(*granted)]]),
            Self::Release(nameplate) => join(&[&[RELEASE], nameplate]),
            Self::Dial { version, target: Target::Host(host, ticket), first } => {
                join(&[&[DIAL_HOST, *version], host, ticket.0.as_slice(), first])
            }
            Self::Dial { version, target: Target::Nameplate(nameplate), first } => {
                join(&[&[DIAL_NAMEPLATE, *version], nameplate, first])
            }
            Self::Open { channel, caller } => match caller {
                Caller::Device => join(&[&[OPEN], &channel.to_be_bytes(), &[0]]),
                Caller::Stranger => join(&[&[OPEN], &channel.to_be_bytes(), &[1]]),
                Caller::Pairing(nameplate) => join(&[&[OPEN], &channel.to_be_bytes(), &[2], nameplate]),
            },
            Self::Data { .. } => self.with_parts(|parts| join(&parts)),
            Self::Credit { channel, amount } => join(&[&[CREDIT], &channel.to_be_bytes(), &amount.to_be_bytes()]),
            Self::Close { channel } => join(&[&[CLOSE], &channel.to_be_bytes()]),
            Self::Refused(refusal) => {
                let number = REFUSALS.iter().position(|known| known.same_kind(refusal)).map_or(0, |index| index + 1);
                let mut bytes = vec![REFUSED, u8::try_from(number).expect("there are few refusals")];
                if let Refusal::Offline { seconds: Some(seconds) } = refusal {
                    bytes.put_u32(*seconds);
                }
                bytes.into()
            }
            Self::Ping => Bytes::from_static(&[PING]),
            Self::Pong => Bytes::from_static(&[PONG]),
            Self::Post { version, host, ticket, letter } => {
                join(&[&[POST, *version], host, ticket.0.as_slice(), letter])
            }
            Self::Posted => Bytes::from_static(&[POSTED]),
            Self::Collect { round } => join(&[&[COLLECT], &round.to_be_bytes()]),
            Self::Letter(letter) => join(&[&[LETTER], letter]),
            Self::Collected { round } => join(&[&[COLLECTED], &round.to_be_bytes()]),
        }
    }

    /// Its bytes in two parts, of which the second is a channel's data as it is.
    pub(crate) fn with_parts<T>(&self, take: impl FnOnce([&[u8]; 2]) -> T) -> T {
        let Self::Data { channel, bytes } = self else { return take([&self.encode(), &[]]) };
        let [a, b, c, d] = channel.to_be_bytes();
        take([&[DATA, a, b, c, d], bytes])
    }

    /// Reads a frame. Unknown kinds, short fields and trailing bytes are all refused.
    pub fn decode(mut bytes: Bytes) -> Result<Self, Error> {
        Self::read(&mut bytes).filter(|_| bytes.is_empty()).ok_or(Error::Violation("a malformed frame"))
    }

    fn read(bytes: &mut Bytes) -> Option<Self> {
        let byte = |bytes: &mut Bytes| bytes.try_get_u8().ok();
        let number = |bytes: &mut Bytes| bytes.try_get_u32().ok();
        let rest = |bytes: &mut Bytes, limit: usize| (bytes.len() <= limit).then(|| std::mem::take(bytes));
        Some(match byte(bytes)? {
            CHALLENGE => Self::Challenge { version: byte(bytes)?, nonce: array(bytes)? },
            LOGIN => {
                let version = byte(bytes)?;
                let host = array(bytes)?;
                let signature = array(bytes)?;
                let origin_len = usize::from(byte(bytes)?);
                let origin = str::from_utf8(bytes.get(..origin_len)?).ok()?.parse().ok()?;
                bytes.advance(origin_len);
                let invite = array(bytes).as_ref().map(Secret::new);
                Self::Login { version, host, signature, origin, invite }
            }
            WELCOME => Self::Welcome,
            TICKETS => Self::Tickets(std::iter::from_fn(|| array(bytes)).take(MAX_TICKETS).collect()),
            CLAIM => Self::Claim(array(bytes)?),
            CLAIMED => Self::Claimed { nameplate: array(bytes)?, granted: byte(bytes)? == 1 },
            RELEASE => Self::Release(array(bytes)?),
            DIAL_HOST => Self::Dial {
                version: byte(bytes)?,
                target: Target::Host(array(bytes)?, Secret::new(&array(bytes)?)),
                first: rest(bytes, MAX_FIRST)?,
            },
            DIAL_NAMEPLATE => Self::Dial {
                version: byte(bytes)?,
                target: Target::Nameplate(array(bytes)?),
                first: rest(bytes, MAX_FIRST)?,
            },
            OPEN => Self::Open {
                channel: number(bytes)?,
                caller: match byte(bytes)? {
                    0 => Caller::Device,
                    1 => Caller::Stranger,
                    2 => Caller::Pairing(array(bytes)?),
                    _ => return None,
                },
            },
            DATA => Self::Data { channel: number(bytes)?, bytes: rest(bytes, MAX_DATA)? },
            CREDIT => Self::Credit { channel: number(bytes)?, amount: number(bytes)? },
            CLOSE => Self::Close { channel: number(bytes)? },
            REFUSED => Self::Refused(match usize::from(byte(bytes)?).checked_sub(1).and_then(|i| REFUSALS.get(i)) {
                Some(Refusal::Offline { .. }) => Refusal::Offline { seconds: number(bytes) },
                Some(known) => *known,
                None => {
                    bytes.clear();
                    Refusal::Unknown
                }
            }),
            PING => Self::Ping,
            PONG => Self::Pong,
            POST => Self::Post {
                version: byte(bytes)?,
                host: array(bytes)?,
                ticket: Secret::new(&array(bytes)?),
                letter: rest(bytes, MAX_LETTER)?,
            },
            POSTED => Self::Posted,
            COLLECT => Self::Collect { round: number(bytes)? },
            LETTER => Self::Letter(rest(bytes, MAX_LETTER)?),
            COLLECTED => Self::Collected { round: number(bytes)? },
            _ => return None,
        })
    }
}

impl Refusal {
    fn same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

fn array<const N: usize>(bytes: &mut Bytes) -> Option<[u8; N]> {
    let array = *bytes.first_chunk()?;
    bytes.advance(N);
    Some(array)
}

const CHALLENGE: u8 = 1;
const LOGIN: u8 = 2;
const WELCOME: u8 = 3;
const TICKETS: u8 = 4;
const CLAIM: u8 = 5;
const CLAIMED: u8 = 6;
const RELEASE: u8 = 7;
const DIAL_HOST: u8 = 8;
const DIAL_NAMEPLATE: u8 = 9;
const OPEN: u8 = 10;
const DATA: u8 = 11;
const CREDIT: u8 = 12;
const CLOSE: u8 = 13;
const REFUSED: u8 = 14;
const PING: u8 = 15;
const PONG: u8 = 16;
const POST: u8 = 17;
const POSTED: u8 = 18;
const COLLECT: u8 = 19;
const LETTER: u8 = 20;
const COLLECTED: u8 = 21;

/// Numbered from one on the wire, so new ones go at the end.
const REFUSALS: [Refusal; 10] = [
    Refusal::Version,
    Refusal::Busy,
    Refusal::Signature,
    Refusal::NotAdmitted,
    Refusal::Invite,
    Refusal::Origin,
    Refusal::Replaced,
    Refusal::NoSuchCode,
    Refusal::Offline { seconds: None },
    Refusal::NoSlot,
];

#[cfg(test)]
mod tests;
