//! What the commands about mini apps and people return.

use serde::{Deserialize, Serialize};
use wicket_pairing::app::Access;
use wicket_pairing::keys::HostId;

use super::DeviceInfo;
use crate::apps::Deployment;

/// A mini app.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AppInfo {
    /// `NAME` here, `HOST/NAME` elsewhere.
    pub label: String,
    /// None for another host's app.
    pub deployment: Option<Deployment>,
    /// The version that a rollback would return to.
    pub previous: Option<Deployment>,
    /// How its server stands, if wicket runs one.
    pub server: Option<ServerState>,
    /// The last form that a view-only guest could not send, since the daemon started.
    pub refused_form: Option<RefusedForm>,
    /// The address that opens it on a phone that has it.
    pub link: Option<String>,
    /// Whether its snapshot is gone, as after a restore on another computer.
    pub lacks_files: bool,
    /// Whether it is a joined host's, and the desk may hand it out.
    pub is_offered: bool,
    /// Who has it.
    pub shares: Vec<ShareInfo>,
}

/// How an app's server stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ServerState {
    /// The next request starts it.
    Stopped,
    /// It listens.
    Running,
    /// It has failed, as this says, and has not started since. Further lines are what it printed.
    Down(String),
}

/// A form that a view-only guest could not send.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RefusedForm {
    /// The guest's name.
    pub person: String,
    /// Where it was sent.
    pub path: String,
}

/// A guest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PersonInfo {
    /// Their id.
    pub id: String,
    /// Their name.
    pub name: String,
    /// Their devices that are not revoked, oldest first.
    pub devices: Vec<DeviceInfo>,
    /// What they have.
    pub shares: Vec<ShareInfo>,
}

/// One app that one guest has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShareInfo {
    /// The app's label.
    pub app: String,
    /// The guest's name.
    pub person: String,
    /// What they may do with it.
    pub access: Access,
}

/// A sharing or an unsharing that is on this host's disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shared {
    /// The app's label.
    pub app: String,
    /// Its host.
    pub host: HostId,
    /// That host's name.
    pub host_name: String,
    /// The guest's name.
    pub person: String,
    /// What they had until now.
    pub before: Option<Access>,
    /// Whether any of their devices is paired so that it can reach the app.
    pub is_reachable: bool,
    /// Whether the app's host has yet to say that it has this.
    pub is_pending: bool,
}
