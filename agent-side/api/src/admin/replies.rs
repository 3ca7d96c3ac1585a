//! What the owner's commands return.

use serde::{Deserialize, Serialize};
use wicket_pairing::activity::RunInfo;
use wicket_pairing::card::Route;
use wicket_pairing::channel::Via;
use wicket_pairing::keys::HostId;
use wicket_pairing::ledger::{DeviceStatus, EXPIRY_WARNING, FleetReport, LinkStatus, Removal};
use wicket_pairing::prompt::PromptText;
use wicket_pairing::right::Right;
use wicket_pairing::time::Timestamp;
use wicket_policy::{Judgement, Offer, Verdict};

use super::{AppInfo, PersonInfo};
use crate::config::Config;
use crate::error::DaemonError;

/// How a host is doing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    /// Whether its daemon runs.
    pub running: bool,
    /// Whether that is connected on any route.
    pub connected: bool,
    /// Whether it has since read its mail, and synced with the linked hosts that it can reach.
    pub synced: bool,
    /// Why the last try to connect failed.
    pub problem: Option<String>,
    /// How each route stands, while the daemon runs.
    pub routes: Vec<RouteInfo>,
    /// The configuration in use.
    pub config: Config,
    /// Whether the owner is away from the desk.
    pub away: bool,
    /// Why its policy cannot be read.
    pub policy_problem: Option<String>,
    /// The fleets that its policy has rules for, but that do not exist.
    pub missing_fleets: Vec<String>,
    /// Why a revocation is not saved, or could not be.
    pub store_problem: Option<String>,
    /// Where each damaged store that was rebuilt is kept.
    pub damaged_stores: Vec<String>,
    /// Its fleets.
    pub fleets: Vec<FleetInfo>,
    /// How many devices are paired.
    pub devices: usize,
    /// How many prompts wait.
    pub prompts: usize,
    /// It and the hosts linked with it, if there are any.
    pub links: Vec<HostInfo>,
    /// The removals that some host has not confirmed.
    pub pending: Vec<Pending>,
    /// The devices whose access ends within a week.
    pub expiring: Vec<DeviceInfo>,
    /// The devices that wait for the owner's word after a restore.
    pub suspended: Vec<DeviceInfo>,
    /// Who is notified.
    pub notifying: super::Notifying,
    /// The recovery link, if one was made.
    pub recovery: Option<RecoveryInfo>,
}

/// A fleet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FleetInfo {
    /// Its name.
    pub name: String,
    /// Its project folders.
    pub folders: Vec<String>,
    /// The ids of the devices that hold it.
    pub devices: Vec<String>,
    /// Its own ask socket, if it is confined.
    pub socket: Option<std::path::PathBuf>,
}

/// A device.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// `owner`, or a guest's name.
    pub person: String,
    /// The fleets that it holds: `NAME` here, `HOST/NAME` elsewhere.
    pub fleets: Vec<String>,
    /// What it may do in each of them. A phone's list of devices does not say.
    pub rights: Option<Vec<RightsInfo>>,
    /// Whether it is admitted.
    pub status: DeviceStatus,
    /// Whether it has a channel open to this host.
    pub online: bool,
    /// How its newest channel is carried.
    pub via: Option<Via>,
    /// When it first paired.
    pub paired_at: Timestamp,
    /// When it last had a channel open.
    pub last_seen: Option<Timestamp>,
    /// When the first of its fleets ends.
    pub expires_at: Timestamp,
}

/// What a device may do in one fleet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RightsInfo {
    /// `NAME` here, `HOST/NAME` elsewhere.
    pub fleet: String,
    /// Its rights there.
    pub rights: Vec<Right>,
    /// Whether they include a change that the fleet's host has not confirmed.
    pub is_pending: bool,
}

/// A device's rights in the fleets that a command named.
#[derive(Debug, Serialize, Deserialize)]
pub struct RightsReport {
    /// The device, as it is now.
    pub device: DeviceInfo,
    /// Its rights in those fleets.
    pub fleets: Vec<RightsInfo>,
    /// Why some are not as the command asked.
    pub refusals: Vec<DaemonError>,
}

/// This host or a linked one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HostInfo {
    /// Its short id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its relay.
    pub relay: String,
    /// Whether it is this host.
    pub is_own: bool,
    /// Whether it is the desk.
    pub is_desk: bool,
    /// How it stands with this host.
    pub link_status: LinkStatus,
    /// Whether the desk has lost the right to hand out its fleets.
    pub disowned: bool,
    /// Its fleets.
    pub fleets: Vec<String>,
    /// Those that the desk may hand out.
    pub offered: Vec<String>,
    /// The apps that the desk may hand out.
    pub offered_apps: Vec<String>,
    /// Whether the last sync with it worked. None before the first has ended.
    pub reached: Option<bool>,
    /// Why not.
    pub problem: Option<String>,
    /// Whether it has yet to be given something, or to confirm it.
    pub behind: bool,
}

/// A host that lacks a change, and whose relay has no letter with it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unmailed {
    /// Whether nothing is wrong but that. It then hears from a host that is online at the same time.
    pub lacks_mailbox: bool,
    /// The host.
    pub host: HostId,
    /// Its name.
    pub name: String,
    /// Why.
    pub problem: String,
}

/// A change that is on the disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Changed<T> {
    /// What was changed, as it is now.
    pub what: T,
    /// The hosts that could not be told.
    pub unmailed: Vec<Unmailed>,
}

/// Removals that are on this host's disk, and how far they have come.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemovalProgress {
    /// For asking again.
    pub removals: Vec<Removal>,
    /// How they stand on each fleet.
    pub fleets: Vec<FleetReport>,
    /// The hosts that could not be told.
    pub unmailed: Vec<Unmailed>,
}

/// A revocation or a rotation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Removed {
    /// The device, if one was named.
    pub device: Option<DeviceInfo>,
    /// How far it has come.
    pub spread: RemovalProgress,
}

/// An unlinking.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unlinked {
    /// The host, as it was.
    pub host: HostInfo,
    /// How far the end of its grants has come.
    pub spread: RemovalProgress,
}

/// A removal that some host has not confirmed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The removal.
    pub removal: Removal,
    /// The device, if it names one.
    pub device: Option<DeviceInfo>,
    /// The fleets on which it is pending.
    pub fleets: Vec<FleetReport>,
}

/// Which hosts the recovery link reaches, by name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecoveryInfo {
    /// These take its word.
    pub ready: Vec<String>,
    /// These have not been online since it was made.
    pub unaware: Vec<String>,
    /// These were linked after it was made, or have no usable relay, and hear of its use only from the others.
    pub left_out: Vec<String>,
    /// These have no mailbox, so the link reaches them only while they are online.
    pub online_only: Vec<String>,
}

/// A new recovery link, which does not work yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecoveryLink {
    /// The link, with its secret.
    pub link: String,
    /// What puts it in force.
    pub key: RecoveryKey,
}

/// The public half of a recovery link.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecoveryKey {
    /// The key.
    pub public: wicket_pairing::keys::NoiseKey,
    /// The hosts that the link names.
    pub hosts: Vec<HostId>,
}

/// A link, as the host that joined sees it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Joined {
    /// The desk.
    pub desk: HostInfo,
    /// This host.
    pub own: HostInfo,
    /// The words that the desk shows too.
    pub check_words: String,
    /// Whether its relay takes the desk's letters.
    pub takes_mail: bool,
}

/// All that the board shows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BoardView {
    /// How the host is doing. It counts all prompts.
    pub status: Status,
    /// The oldest prompts, oldest first.
    pub prompts: Vec<PromptText>,
    /// The latest runs, the one heard from last coming last.
    pub runs: Vec<RunInfo>,
    /// Every device that ever paired, oldest first.
    pub devices: Vec<DeviceInfo>,
    /// The mini apps.
    pub apps: Vec<AppInfo>,
    /// The guests.
    pub people: Vec<PersonInfo>,
    /// The fleets that a code made here can cover.
    pub pairable: Vec<Pairable>,
}

/// A fleet that a code can cover.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pairable {
    /// `NAME` or `HOST/NAME`.
    pub label: String,
    /// Whether it is the fleet of the folder that the board was started in.
    pub is_current: bool,
}

/// What policy makes of a call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checked {
    /// The fleet that it was judged in.
    pub fleet: String,
    /// The verdict, and why.
    pub judgement: Judgement,
    /// What guard mode does with it.
    pub guard: Verdict,
    /// The rules that "Allow always" would add.
    pub always: Vec<String>,
    /// The widths that "Allow always" would offer, narrowest first.
    pub offers: Vec<Offer>,
    /// Those that it would offer in wicket's sandbox.
    pub sandboxed_offers: Vec<Offer>,
}

/// A live code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offered {
    /// The code.
    pub code: String,
    /// The link that holds it.
    pub link: String,
    /// When it ends.
    pub expires_at: Timestamp,
    /// The fleets that it covers.
    pub fleets: Vec<String>,
    /// The guest that it is for.
    pub guest: Option<String>,
    /// The configuration in use.
    pub config: Config,
}

/// What happens to a live code. All but a wrong try are its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum PairEvent {
    /// Someone tried another code under this nameplate.
    WrongTry {
        /// How many more it survives.
        tries_left: u32,
    },
    /// Its time ran out.
    Expired,
    /// A device paired.
    Paired(Paired),
    /// A host joined.
    Linked(Linked),
}

/// A finished pairing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Paired {
    /// The device.
    pub device: DeviceInfo,
    /// The words that its screen shows too.
    pub check_words: String,
    /// The ids of other unrevoked devices of the same name.
    pub namesakes: Vec<String>,
    /// The hosts that could not be told.
    pub unmailed: Vec<Unmailed>,
    /// Whether the owner has a way to sign it out from afar.
    pub has_recovery_link: bool,
}

/// A link, as the desk sees it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Linked {
    /// The host that joined.
    pub host: HostInfo,
    /// The words that it shows too.
    pub check_words: String,
    /// Whether it said that it has stored the link.
    pub finished: bool,
    /// Whether there is a recovery link, which does not name this host.
    pub has_recovery_link: bool,
}

impl DeviceInfo {
    /// Whether some of its access ends within a week.
    pub fn ends_soon(&self, now: Timestamp) -> bool {
        self.status == DeviceStatus::Active && self.expires_at.since(now) <= EXPIRY_WARNING
    }
}

/// One of a running daemon's routes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RouteInfo {
    /// The route.
    pub route: Route,
    /// Whether the host can be dialled by it.
    pub connected: bool,
    /// Why not.
    pub problem: Option<String>,
}
