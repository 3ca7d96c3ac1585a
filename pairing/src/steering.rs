//! Messages from a device to a run.

use serde::{Deserialize, Serialize};

/// The most messages of one run whose state a device is told.
pub const MAX_MESSAGES_SHOWN: usize = 8;

public_bytes! {
    /// Drawn by the sender, so that sending a message again delivers it no second time.
    MessageId, 16
}

public_bytes! {
    /// Names an image that the host has stored for a run.
    ImageId, 16
}

/// How a message would reach a run's agent now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Steering {
    /// When it arrives.
    pub arrives: Arrival,
    /// Whether the model takes it as the user's own words. If not, it is told that a program passed them on.
    pub as_user: bool,
    /// Whether an image can go with it.
    pub takes_images: bool,
}

/// When a message reaches the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    /// Within a turn, at its next step. After a turn, it starts the next.
    AnyTime,
    /// When the turn is over, and then it starts the next. It also wakes a run that has finished.
    BetweenTurns,
    /// After the next tool call, or when the turn ends. It does not wake a run that has finished.
    NextCall,
    /// The agent has exited.
    Never,
    /// When the turn ends. It does not wake a run that has finished.
    #[default]
    #[serde(other)]
    TurnEnd,
}

/// How far a message has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MessageState {
    /// The agent has it.
    Delivered,
    /// It will not be delivered, or nothing shows that it was.
    Failed {
        /// Why, as a sentence.
        reason: String,
    },
    /// The host has it, and the agent does not yet.
    #[serde(other)]
    Queued,
}

/// A message without its words, which only a device that may read the conversation is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MessageStatus {
    /// Its id.
    pub id: MessageId,
    /// How far it has come.
    pub state: MessageState,
}

impl Arrival {
    /// Whether a message starts a turn in a run that has finished.
    pub fn wakes(self) -> bool {
        matches!(self, Self::AnyTime | Self::BetweenTurns)
    }
}
