//! What crosses the `ask` socket for a run's follower: the process that reads the run's conversation, runs git and delivers
//! messages, all with the agent's rights. The daemon does none of that itself.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_pairing::conversation::{Changes, Item};
use wicket_pairing::steering::{MessageId, Steering};
use wicket_pairing::time::Timestamp;

use crate::ask::{Source, Submission};
use crate::socket::Call;
use crate::{Error, Home};

/// The most JSON of one batch's events, in bytes. It holds the largest entry, however its text is escaped.
pub const MAX_BATCH: usize = 256 * 1024;
/// The longest cursor, in bytes.
pub const MAX_CURSOR: usize = 16 * 1024;
/// The longest id of a call, a text or a subagent in a log, in bytes.
pub const MAX_LOG_ID: usize = 256;

/// A request about a run that the daemon knows.
#[derive(Serialize, Deserialize)]
pub enum FollowRequest {
    /// Becomes the run's one follower. The reply is [`Attachment`], and then an [`Order`] on each line.
    Attach(FollowerId, Steering),
    /// Adds to the log. The reply says whether the sender is still the run's follower.
    Append(FollowerId, Batch),
    /// Says how a message would reach the agent from now on.
    SetSteering(FollowerId, Steering),
    /// Gives the run's changes, with the number of the order that asked for them, or 0.
    SetChanges(FollowerId, u64, Changes),
    /// Takes the oldest queued message, if there is one. Nobody else is given it, and the taker must settle it.
    TakeMessage,
    /// Says what became of a message that was taken.
    Settle(MessageId, Delivery),
    /// From a hook: passes an event to the follower, as [`Order::Event`].
    Pass(Value),
}

/// Drawn by each follower.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FollowerId(pub u64);

/// The first reply to [`FollowRequest::Attach`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Attachment {
    /// The sender is the follower. The cursor is that of the last batch in the log.
    Attached(Cursor),
    /// The run has another follower.
    Taken,
    /// The daemon does not know the run yet, or has too many followers.
    NotNow,
}

/// Where a later follower of the run should go on. The daemon stores it with the entries, and does not read it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// How far the conversation has been read.
    pub conversation: Option<String>,
    /// What the repository was like when the run began.
    pub baseline: Option<String>,
}

/// Events that are stored all together or not at all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    /// Counts the follower's batches, so that one which is sent again is stored once.
    pub number: u64,
    /// In order.
    pub events: Vec<LogEvent>,
    /// The cursor after them.
    pub cursor: Cursor,
}

/// An entry before it has its number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogEvent {
    /// When it happened, unless that is now.
    pub at: Option<Timestamp>,
    /// The subagent's id, as in [`crate::ask::Thread`].
    pub subagent: Option<String>,
    /// What happened.
    pub item: Item,
}

/// From the daemon to a follower.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// How the run stands. It comes first, and again at each change.
    Status(RunStatus),
    /// Read the changes, and send them with this number.
    ReadChanges(u64),
    /// What a hook has passed on.
    Event(Value),
}

/// What the daemon knows of a run from its hooks and its prompts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunStatus {
    /// Whether its main conversation is in the middle of a turn.
    pub is_in_turn: bool,
    /// Whether a prompt or a dialog of its own waits for a person.
    pub is_waiting: bool,
    /// Whether a message is queued for it.
    pub has_messages: bool,
    /// Whether the agent has said that the run is over.
    pub has_ended: bool,
}

/// A message for an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Its id.
    pub id: MessageId,
    /// The person's words. They can be empty if there is an image.
    pub text: String,
    /// The image that goes with them.
    pub image: Option<Image>,
}

/// An image from a device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/jpeg`.
    pub media_type: String,
    /// The file, in padded base64.
    pub base64: String,
}

/// What became of a message that was taken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    /// The agent has it.
    Delivered,
    /// It will not be tried again. The reason is a sentence for the sender.
    Failed(String),
    /// Nothing of it reached the agent, so it is queued again.
    Returned,
}

/// Sends a request, and leaves its replies to be read.
pub fn start(home: &Home, source: &Source, request: FollowRequest) -> Result<Call, Error> {
    Call::start(&home.ask_socket(), &Submission::Follow(Box::new(source.clone()), request), TIMEOUT)
}

/// Sends a request that has one reply.
pub fn request<T: DeserializeOwned>(home: &Home, source: &Source, request: FollowRequest) -> Result<T, Error> {
    start(home, source, request)?.reply()
}

/// Hooks make these requests too, and have 7 s in all.
const TIMEOUT: Duration = Duration::from_secs(2);
