//! What travels inside pairing and control channels: JSON, each message after its length.
//!
//! Unknown kinds and fields are ignored, so that old and new versions talk.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Signed;
use crate::prompt::{Answer, Misfit, Outcome, PromptDigest, PromptId, PromptText};
use crate::time::Timestamp;

/// The largest message from a host. A prompt's text is escaped twice, which can grow it sevenfold.
pub const MAX_HOST_MESSAGE: usize = 1024 * 1024;
/// The largest message from a device: many times an answer with full feedback.
pub const MAX_DEVICE_MESSAGE: usize = 128 * 1024;
/// The most prompts that wait on one host.
pub const MAX_PENDING: usize = 1024;
/// How often a device pings its host. Only an encrypted reply shows that a relay is not lying.
pub const HEARTBEAT: Duration = Duration::from_secs(25);

/// The payload of the third pairing message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Introduction {
    /// What the device wants to be called.
    pub name: String,
}

/// From the host, while pairing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PairFromHost {
    /// The hosts in the grant. The device stores them and says so.
    Cards {
        /// The pairing host's own comes first.
        cards: Vec<Signed>,
    },
    /// The grant is signed and flushed.
    Paired {
        /// The device's name, as the host stored it.
        name: String,
        /// The fleets that the code covered.
        fleets: Vec<String>,
    },
    /// The code was right, but does not pair this device.
    Refused {
        /// Why.
        reason: PairRefusal,
    },
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// From the device, while pairing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PairFromDevice {
    /// The cards and the device's key are safely stored.
    Stored,
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// Why a right code paired nobody.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum PairRefusal {
    /// Another device was first.
    Spent,
    /// The key is revoked. The code is unspent, and the device tries again with a new key.
    Revoked,
    /// The code ended before the device finished.
    Expired,
    /// The host could not store the grant, or gave a reason of a later version.
    #[serde(other)]
    Failed,
}

/// From the device, on a control channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromDevice {
    /// The first message, which shows that the handshake was no replay.
    Hello,
    /// Answers a prompt. Sending it again is harmless.
    Answer {
        /// The prompt.
        prompt: PromptId,
        /// The digest of what was shown.
        digest: PromptDigest,
        /// What the person said.
        answer: Answer,
    },
    /// Asks for a pong.
    Ping,
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// From the host, on a control channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromHost {
    /// Starts the full state. Its prompts follow.
    Welcome(Welcome),
    /// A prompt waits.
    Prompt {
        /// Its exact text.
        text: PromptText,
    },
    /// The full state is complete. Changes follow.
    Current,
    /// A prompt no longer waits. A second one for the same prompt corrects the first.
    Ended {
        /// The prompt.
        prompt: PromptId,
        /// Why.
        outcome: Outcome,
    },
    /// What became of an answer.
    Receipt {
        /// The prompt that it named.
        prompt: PromptId,
        /// The result.
        receipt: Receipt,
    },
    /// The device is not admitted. The channel closes.
    Refused {
        /// Why.
        reason: Refusal,
    },
    /// Answers a ping.
    Pong,
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// Who a device is to a host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Welcome {
    /// The host's current card.
    pub card: Signed,
    /// The device's id.
    pub device: String,
    /// The device's name.
    pub name: String,
    /// The fleets that it holds here.
    pub fleets: Vec<String>,
    /// When its last grant ends.
    pub expires_at: Timestamp,
    /// The host's clock. Ages and countdowns use it, since a phone's may be hours off.
    pub now: Timestamp,
}

/// What became of an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Receipt {
    /// This answer is the one that counts.
    Accepted,
    /// The prompt had already ended in another way.
    Late {
        /// How.
        outcome: Outcome,
    },
    /// The answer does not fit, and the prompt still waits.
    Misfit {
        /// Why.
        reason: Misfit,
    },
    /// The device's fleets hold no such prompt. Whether another fleet does is not told.
    #[serde(other)]
    Unknown,
}

/// Why a device is not admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// Its key is dead. Only this makes a phone wipe anything.
    Revoked,
    /// Its grants have ended.
    Expired,
    /// The host has no grant for it, or gave a reason of a later version.
    #[serde(other)]
    Unknown,
}
