//! What travels inside pairing and control channels: JSON, each message after its length.
//!
//! Unknown kinds and fields are ignored, so that old and new versions talk.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Signed;
use crate::activity::{Aftermath, HistoryQuery, Record, RuleId, RunId, RunInfo, ShownRule};
use crate::app::{Access, AppSettings, ListedApp};
use crate::keys::{HostId, NoiseKey};
use crate::ledger::{DeviceStatus, FleetReport, LinkId, RemovalId};
use crate::passkey::{Assertion, Credential, PasskeyTerms, Requirement};
use crate::prompt::{Answer, Outcome, PromptDigest, PromptId, PromptText, RejectReason};
use crate::push::{PushState, Subscription};
use crate::right::FleetRights;
use crate::start::{Projects, StartId, StartStatus, StartTarget};
use crate::steering::{ImageId, MessageId, MessageState};
use crate::time::Timestamp;

/// The largest message from a host. A prompt's text is escaped twice, which can grow it sevenfold.
pub const MAX_HOST_MESSAGE: usize = 1024 * 1024;
/// The largest message from a device: many times an answer with full feedback.
pub const MAX_DEVICE_MESSAGE: usize = 128 * 1024;
/// The most prompts that wait on one host.
pub const MAX_PENDING: usize = 1024;
/// The most devices that a phone is told of, and the most fleets of each. Together they fit one message.
pub const MAX_LISTED: (usize, usize) = (256, 16);
/// The most lines in a report to a phone.
pub const MAX_REPORTED: usize = 1024;
/// The most revocations whose progress one channel is kept informed of.
pub const MAX_WATCHED: usize = 16;
/// The most hosts in either list of a device's ties.
pub const MAX_TIES: usize = 64;
/// How often a device pings its host. Only an encrypted reply shows that a relay is not lying.
pub const HEARTBEAT: Duration = Duration::from_secs(25);

/// The payload of the third pairing message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Introduction {
    /// What the device wants to be called.
    pub name: String,
    /// That nobody chose the name. A device that the host knows then keeps the one that it has.
    #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
    pub is_default: bool,
}

impl Introduction {
    /// With a name that somebody chose.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_default: false }
    }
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
        /// The grant names no fleet of the pairing host, so its card is not one to keep.
        #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
        others_only: bool,
    },
    /// The grant is signed and flushed.
    Paired {
        /// The device's name, as the host stored it.
        name: String,
        /// The fleets that the code covered.
        fleets: Vec<String>,
        /// The guest whose device it is, unless it is the owner's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        guest: Option<String>,
    },
    /// To a joining host: it is on the roster.
    Linked {
        /// The link that its consent must name.
        link: LinkId,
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

/// From the device or the joining host, while pairing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PairFromDevice {
    /// The cards and the device's key are safely stored; or a joining host has stored the link, and synced.
    Stored,
    /// From a joining host.
    Join {
        /// Its card.
        card: Signed,
    },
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
    /// Asks for the list of devices, now and whenever it changes.
    Devices,
    /// Revokes a device everywhere, and asks how that stands. Sending it again is harmless.
    Revoke {
        /// Its key, which may be the sender's own.
        device: NoiseKey,
    },
    /// Renames a device.
    Rename {
        /// Its key.
        device: NoiseKey,
        /// Its new name.
        name: String,
    },
    /// All that the recovery key can say. It takes effect once for each id, and is answered with a report.
    SignOut {
        /// The same as in its letter.
        id: RemovalId,
    },
    /// Asks for the runs of its fleets and for where the owner is, now and whenever either changes.
    Runs,
    /// Stops a run at its next tool call.
    Stop {
        /// The run.
        run: RunId,
    },
    /// Gives the passkey for a run's dev servers, which the device may then open for an hour. It gets no reply.
    UnlockServers {
        /// The run.
        run: RunId,
    },
    /// Sends a run a message. Sending it again with the same id only asks how it stands.
    Send {
        /// The run.
        run: RunId,
        /// Drawn by the device.
        id: MessageId,
        /// The words.
        text: String,
        /// An image that was left on the run's channel.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        image: Option<ImageId>,
    },
    /// Asks for the opened projects of its fleets and how starts stand, now and whenever either changes.
    Projects,
    /// Starts or resumes a run in wicket's sandbox. Sending it again with the same id only asks how it stands.
    Start {
        /// Drawn by the device.
        id: StartId,
        /// What to start.
        target: StartTarget,
        /// The agent's first request.
        task: String,
    },
    /// Stops a run that a device has started, and ends its agent.
    End {
        /// The run.
        run: RunId,
    },
    /// A person has this device in their hand, and so is probably not at the desk.
    InUse,
    /// Says where the owner is.
    Away {
        /// Whether away from the desk.
        away: bool,
    },
    /// Asks for the latest decisions in its fleets.
    History,
    /// Asks for one page of those decisions.
    HistoryPage {
        /// Which.
        query: HistoryQuery,
    },
    /// Asks for the rules of its fleets.
    Rules,
    /// Removes a rule, and asks for the rules. The rule is gone if they lack it.
    RemoveRule {
        /// The rule.
        rule: RuleId,
    },
    /// Asks what a device did in its fleets.
    Aftermath {
        /// That device.
        device: NoiseKey,
        /// First remove the rules that it added there. This works only once it is revoked.
        remove_rules: bool,
    },
    /// Asks who has an app, and what it can be rolled back to.
    AppSettings {
        /// Its name.
        app: String,
    },
    /// Shares an app with a guest or unshares it, and asks for its settings.
    ShareApp {
        /// Its name.
        app: String,
        /// The guest's id.
        person: String,
        /// None unshares it.
        access: Option<Access>,
    },
    /// Returns an app to its previous version. Its settings follow when that is done, or has failed.
    RollBackApp {
        /// Its name.
        app: String,
        /// The version to leave, so that sending this again changes nothing.
        version: String,
        /// Whether its data returns too.
        with_data: bool,
    },
    /// Asks what takes a passkey, now and whenever that changes.
    Passkeys,
    /// Sets a passkey up. This works once, shortly after pairing or after the desk has allowed it.
    Enrol {
        /// The passkey.
        credential: Credential,
        /// The least that is to take it.
        requirement: Requirement,
    },
    /// Another message, for which a passkey vouches.
    Vouched {
        /// Its exact text.
        request: String,
        /// Its challenge covers that text.
        assertion: Assertion,
    },
    /// Says how to notify this device, and asks how that stands.
    Subscribe {
        /// None turns notifications off.
        subscription: Option<Subscription>,
    },
    /// Asks for a test notification.
    TestPush,
    /// The person has looked at the prompts up to this one, so this device need not be notified of them.
    Seen {
        /// The newest.
        prompt: PromptId,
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
    /// Comes first, unless both lists are empty.
    Ties {
        /// The device's other hosts whose word about this one it may take.
        linked: Vec<HostId>,
        /// Its hosts that have been unlinked, and that it should forget.
        unlinked: Vec<HostId>,
    },
    /// The devices of this host and the linked ones. Revoked ones are left out.
    Devices {
        /// Those that hold a fleet come first.
        devices: Vec<ListedDevice>,
    },
    /// How a revocation or a sign-out stands.
    Report {
        /// The revoked key, or none for a sign-out.
        device: Option<NoiseKey>,
        /// It always has a line for this host.
        fleets: Vec<FleetReport>,
    },
    /// The latest runs of the device's fleets.
    Runs {
        /// The one heard from last comes last.
        runs: Vec<RunInfo>,
    },
    /// A run is new, or has changed.
    Run {
        /// As it is now.
        run: RunInfo,
    },
    /// Answers `Send`. Later states come with the run.
    Sent {
        /// The message.
        id: MessageId,
        /// How it stands.
        state: MessageState,
    },
    /// The opened projects, and how starts stand.
    Projects(Projects),
    /// Answers `Start`. Later states come with the projects.
    Started(StartStatus),
    /// What the agent said last before a prompt, for a device that may read its conversation. A second one for the same
    /// prompt takes the first one's place.
    Words {
        /// The prompt.
        prompt: PromptId,
        /// The end of the model's own words, which may be wrong.
        words: String,
    },
    /// Where the owner is. It follows `Runs`, and each change.
    Away {
        /// Whether away from the desk.
        away: bool,
    },
    /// The latest decisions in the device's fleets.
    History {
        /// Newest first.
        records: Vec<Record>,
    },
    /// A page of those decisions.
    HistoryPage {
        /// What was asked.
        query: HistoryQuery,
        /// Newest first.
        records: Vec<Record>,
        /// The `before` of the next page, unless this is the last.
        earlier: Option<u64>,
    },
    /// The rules that hold in the device's fleets.
    Rules {
        /// Those that people added come first, the latest first.
        rules: Vec<ShownRule>,
        /// How many further ones there was no room for.
        more: u32,
        /// Why the rules cannot be read, or why one was not removed.
        problem: Option<String>,
    },
    /// What a device did in this one's fleets.
    Aftermath {
        /// That device.
        device: NoiseKey,
        /// What it did.
        aftermath: Aftermath,
    },
    /// The apps that the device may open. The full state leaves this out if there are none.
    Apps {
        /// By name.
        apps: Vec<ListedApp>,
    },
    /// Answers each of the three requests about an app.
    AppSettings(AppSettings),
    /// To a guest: the other hosts whose apps this one has shared with them. The full state leaves this out if
    /// there are none.
    Hosts {
        /// Their cards.
        cards: Vec<Signed>,
    },
    /// What takes a passkey.
    Passkeys(PasskeyTerms),
    /// How notifying the device stands. It answers a subscription, and follows a test and each change.
    Push {
        /// The state.
        state: PushState,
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

impl FromDevice {
    /// Whether a guest's device may send this. There is no catch-all, so a new kind has to be decided on.
    pub fn is_for_guests(&self, sender: &NoiseKey) -> bool {
        match self {
            Self::Hello | Self::Ping | Self::Subscribe { .. } => true,
            Self::Revoke { device } => device == sender,
            Self::Answer { .. }
            | Self::Devices
            | Self::Rename { .. }
            | Self::SignOut { .. }
            | Self::Runs
            | Self::Stop { .. }
            | Self::UnlockServers { .. }
            | Self::Send { .. }
            | Self::Projects
            | Self::Start { .. }
            | Self::End { .. }
            | Self::InUse
            | Self::Away { .. }
            | Self::History
            | Self::HistoryPage { .. }
            | Self::Rules
            | Self::RemoveRule { .. }
            | Self::Aftermath { .. }
            | Self::Passkeys
            | Self::Enrol { .. }
            | Self::Vouched { .. }
            | Self::AppSettings { .. }
            | Self::ShareApp { .. }
            | Self::RollBackApp { .. }
            | Self::TestPush
            | Self::Seen { .. }
            | Self::Unknown => false,
        }
    }

    /// Whether it takes a passkey wherever anything does. For an answer, that depends on its prompt.
    pub fn takes_passkey(&self) -> bool {
        match self {
            // A new name could get the wrong phone revoked.
            Self::Away { .. } | Self::InUse | Self::Rename { .. } => true,
            // As a reply does.
            Self::Send { .. } | Self::Start { .. } => true,
            // A dev server may run what it is sent.
            Self::UnlockServers { .. } => true,
            // Sharing gives a right, and an earlier version may ask for more than the current one.
            Self::ShareApp { access, .. } => access.is_some(),
            Self::RollBackApp { .. } => true,
            // These only look, take rights away, or concern the device's own notifications.
            Self::Hello
            | Self::Ping
            | Self::Devices
            | Self::AppSettings { .. }
            | Self::Runs
            | Self::History
            | Self::HistoryPage { .. }
            | Self::Rules
            | Self::RemoveRule { .. }
            | Self::Passkeys
            | Self::Revoke { .. }
            | Self::SignOut { .. }
            | Self::Stop { .. }
            | Self::Projects
            | Self::End { .. }
            | Self::Aftermath { .. }
            | Self::Subscribe { .. }
            | Self::TestPush
            | Self::Seen { .. }
            | Self::Unknown => false,
            // Each has a check of its own.
            Self::Answer { .. } | Self::Enrol { .. } | Self::Vouched { .. } => false,
        }
    }
}

impl FromHost {
    /// Whether a guest's device may be sent this. There is no catch-all here either.
    pub fn is_for_guests(&self) -> bool {
        match self {
            Self::Welcome(_)
            | Self::Apps { .. }
            | Self::Hosts { .. }
            | Self::Current
            | Self::Pong
            | Self::Push { .. }
            | Self::Refused { .. } => true,
            Self::Prompt { .. }
            | Self::Ended { .. }
            | Self::Receipt { .. }
            | Self::Ties { .. }
            | Self::Devices { .. }
            | Self::Report { .. }
            | Self::Runs { .. }
            | Self::Run { .. }
            | Self::Sent { .. }
            | Self::Projects(_)
            | Self::Started(_)
            | Self::Words { .. }
            | Self::Away { .. }
            | Self::History { .. }
            | Self::HistoryPage { .. }
            | Self::Rules { .. }
            | Self::Aftermath { .. }
            | Self::Passkeys(_)
            | Self::AppSettings(_)
            | Self::Unknown => false,
        }
    }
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
    /// What it may do in each. A host that leaves this out lets it answer, and knows no other right.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rights: Vec<FleetRights>,
    /// The guest whose device it is, unless it is the owner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<String>,
    /// When the first of those ends, or a guest's grant does.
    pub expires_at: Timestamp,
    /// The host's clock. Ages and countdowns use it, since a phone's may be hours off.
    pub now: Timestamp,
}

/// A device, as the owner's phones see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListedDevice {
    /// Its key.
    pub key: NoiseKey,
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// `owner`, or a guest's name.
    pub person: String,
    /// Whether it is admitted.
    #[serde(rename = "standing")]
    pub status: DeviceStatus,
    /// Its fleets, each as `HOST/NAME`.
    pub fleets: Vec<String>,
    /// Whether it has the right `start` in any of them.
    #[serde(default, skip_serializing_if = "crate::encoding::is_false")]
    pub may_start: bool,
    /// When it first paired.
    pub paired_at: Timestamp,
    /// When it last had a channel open.
    pub last_seen: Option<Timestamp>,
    /// When the first of its fleets ends.
    pub expires_at: Timestamp,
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
    #[serde(rename = "misfit")]
    Rejected {
        /// Why.
        reason: RejectReason,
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
    /// Its key has been revoked. Only this makes a phone wipe anything.
    Revoked,
    /// Its grants have ended.
    Expired,
    /// Its fleets here were rotated, removed or taken from it.
    SignedOut,
    /// The host was restored from a backup, and the owner has not confirmed the device.
    Suspended,
    /// The host has no grant for it, or gave a reason of a later version.
    #[serde(other)]
    Unknown,
}
