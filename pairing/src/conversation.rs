//! A run's conversation and its changes, and the channel that carries them.

use serde::{Deserialize, Serialize};

use crate::activity::RunId;
use crate::encoding::is_false;
use crate::message::Refusal;
use crate::prompt::{Action, FileChange};
use crate::steering::{ImageId, MessageId, MessageState};
use crate::time::Timestamp;

/// The most text of one entry, in bytes. The rest is cut, and marked as cut.
pub const MAX_ENTRY_TEXT: usize = 32 * 1024;
/// The most entries in one message: several screens.
pub const MAX_PAGE: usize = 100;
/// The most JSON of a run's changes, in bytes, which keeps them within one message.
pub const MAX_CHANGES: usize = 768 * 1024;
/// The largest image that goes with a message, in bytes. Models take no more detail than fits in this.
pub const MAX_IMAGE: usize = 1024 * 1024;
/// The largest message from a device on a run's channel: an image in base64, and its field names.
pub const MAX_TO_RUN: usize = MAX_IMAGE / 3 * 4 + 1024;

/// One entry of a run's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LogEntry {
    /// Its number. The first is 1, and there are no gaps.
    pub seq: u64,
    /// When it happened.
    pub at: Timestamp,
    /// The id of the subagent that it belongs to, unless it is of the main conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub item: Item,
}

/// What can happen in a conversation. Secrets in it are masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Item {
    /// What the user asked in the agent itself.
    Request {
        /// The words.
        text: String,
    },
    /// What a device sent. A later entry with the same id gives its new state, and takes this one's place.
    Message {
        /// Its id.
        id: MessageId,
        /// The words.
        text: String,
        /// The name of the device, or `desk`.
        by: String,
        /// Whether an image went with it.
        has_image: bool,
        /// How far it has come.
        state: MessageState,
    },
    /// A piece of what the agent says, in Markdown. The pieces with one id make one text.
    Words {
        /// The id of the text.
        id: String,
        /// The piece.
        text: String,
        /// Whether this takes the place of the earlier pieces.
        #[serde(default, skip_serializing_if = "is_false")]
        replaces: bool,
    },
    /// A tool call. A later entry with the same id knows more of it, and takes this one's place.
    Call {
        /// The agent's id for it.
        id: String,
        /// The agent's name for the tool.
        tool: String,
        /// What it does. An edit has its diff.
        action: Action,
        /// How many bytes of text are left out.
        cut: u64,
    },
    /// How a call ended.
    Result {
        /// The call's id.
        call: String,
        /// What it printed or returned. A long output keeps its start and its end.
        output: String,
        /// A command's exit code, where the agent gives it.
        exit_code: Option<i32>,
        /// Whether it failed or was refused.
        failed: bool,
        /// How many bytes are left out of the middle.
        cut: u64,
    },
    /// A subagent has begun. Its entries name its id.
    Subagent {
        /// Its id.
        id: String,
        /// Its kind or its task, in a few words.
        name: String,
    },
    /// The tokens that the run has used up to here.
    Usage(Usage),
    /// News from the agent's program and not from the model, such as an error or an interruption.
    Notice {
        /// The news.
        text: String,
    },
    /// Something could not be read, and is missing here.
    Skipped {
        /// Why.
        reason: String,
    },
    /// An entry of a later version.
    #[serde(other)]
    Unknown,
}

/// Tokens, summed over all of a run's requests to its model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    /// Sent to the model, those read from its cache included.
    pub input: u64,
    /// Written by the model.
    pub output: u64,
}

/// What has changed in a run's repository since the run began.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Changes {
    /// By path. It covers changes that are committed and those that are not.
    pub files: Vec<ChangedFile>,
    /// Newest first.
    pub commits: Vec<Commit>,
    /// How many further files have changed, for which there was no room.
    pub more_files: u32,
    /// The same for commits.
    pub more_commits: u32,
    /// How many changed files are hidden because the policy denies reading them.
    pub hidden_files: u32,
    /// Why the changes cannot be told, such as that the folder is in no repository. The lists are then empty.
    pub problem: Option<String>,
}

/// One file of a run's changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangedFile {
    /// Its path in the repository, and its diff.
    #[serde(flatten)]
    pub change: FileChange,
    /// Lines added.
    pub added: u32,
    /// Lines removed.
    pub removed: u32,
    /// Whether it is no text, and so has no diff.
    pub is_binary: bool,
    /// Whether some or all of its diff is left out.
    pub is_cut: bool,
}

/// A commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Commit {
    /// Its short hash.
    pub id: String,
    /// The first line of its message.
    pub subject: String,
    /// When it was made.
    pub at: Timestamp,
}

/// From the device, on a run's channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToRun {
    /// The first message, which fixes the run. It gets no reply unless it is refused.
    Open {
        /// The run.
        run: RunId,
    },
    /// Asks for the log, now and as it grows.
    Follow {
        /// The last entry that the device has. With none, it is sent the latest page.
        after: Option<u64>,
    },
    /// Asks for the page before an entry.
    Earlier {
        /// The first entry that the device has.
        before: u64,
    },
    /// Asks for the run's changes.
    Changes,
    /// Leaves an image for a message to name.
    Image {
        /// A JPEG, PNG, GIF or WebP file, in unpadded base64url.
        data: String,
    },
    /// Asks for a pong.
    Ping,
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// From the host, on a run's channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromRun {
    /// The end of the log. It takes the place of all that the device has, which could not be continued.
    Latest {
        /// Oldest first.
        entries: Vec<LogEntry>,
        /// Whether entries before these are kept. If not, and the first is not 1, retention has dropped them.
        has_earlier: bool,
        /// The tokens used so far, if the agent tells.
        usage: Option<Usage>,
    },
    /// The entries that come next. The first reply to a cursor may be empty.
    Later {
        /// Oldest first.
        entries: Vec<LogEntry>,
        /// Whether further ones follow at once.
        has_later: bool,
    },
    /// The page that was asked for.
    Earlier {
        /// Oldest first.
        entries: Vec<LogEntry>,
        /// Whether entries before these are kept.
        has_earlier: bool,
    },
    /// The run's changes.
    Changes {
        /// What has changed.
        changes: Changes,
        /// When that was read from the repository.
        at: Timestamp,
        /// Whether it was read for this request. Once the agent has exited, only the last reading is left.
        is_current: bool,
    },
    /// Answers an image.
    Image {
        /// Its id, or none if it is too large, is no image, or could not be stored.
        image: Option<ImageId>,
    },
    /// Answers a ping.
    Pong,
    /// There is no such run, or the device lacks the right for what it asked. The channel closes.
    NoRun,
    /// The device is not admitted. The channel closes.
    Refused {
        /// Why.
        reason: Refusal,
    },
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}
