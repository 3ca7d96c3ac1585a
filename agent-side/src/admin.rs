//! The `admin` socket, which is the owner's alone. All but pairing also works with the daemon stopped.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wicket_pairing::time::Timestamp;

use crate::local::{Call, Waited};
use crate::state::State;
use crate::{Config, Error, Home};

/// How a host is doing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    /// Whether its daemon runs.
    pub running: bool,
    /// Whether that is logged in at the relay.
    pub connected: bool,
    /// Why the last try to connect failed.
    pub problem: Option<String>,
    /// The configuration in use.
    pub config: Config,
    /// Its fleets.
    pub fleets: Vec<FleetInfo>,
    /// How many devices are paired.
    pub devices: usize,
    /// How many prompts wait.
    pub prompts: usize,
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
}

/// A device.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Whose it is.
    pub person: String,
    /// The fleets that it holds.
    pub fleets: Vec<String>,
    /// Whether it is admitted.
    pub standing: Standing,
    /// Whether it has a channel open.
    pub online: bool,
    /// When it first paired.
    pub paired_at: Timestamp,
    /// When it last had a channel open.
    pub last_seen: Option<Timestamp>,
    /// When its last grant ends.
    pub expires_at: Timestamp,
}

/// Whether a device is admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is.
    Active,
    /// Its grants have ended.
    Expired,
    /// Its key is dead.
    Revoked,
}

/// A revocation that is on the disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revoked {
    /// The device.
    pub device: DeviceInfo,
    /// This host's name.
    pub host: String,
    /// The fleets that it was ever granted here.
    pub fleets: Vec<String>,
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
    Paired {
        /// The device.
        device: DeviceInfo,
        /// The words that its screen shows too.
        check_words: String,
        /// The ids of other admitted devices of the same name.
        namesakes: Vec<String>,
    },
}

/// A live code. Dropping this before a device has paired cancels the code.
pub struct Pairing(Call);

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Query(Query),
    Pair { fleets: Vec<String>, project: String },
}

/// A request with one reply, which needs no relay.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Query {
    Status,
    Devices,
    Revoke(String),
    Fleets,
    AddFleet { name: String, folders: Vec<String> },
    RemoveFleet(String),
}

/// How the host is doing.
pub fn status(home: &Home) -> Result<Status, Error> {
    query(home, Query::Status)
}

/// Every device that ever paired, oldest first.
pub fn devices(home: &Home) -> Result<Vec<DeviceInfo>, Error> {
    query(home, Query::Devices)
}

/// Revokes a device, named by id or by name. It returns once that is on the disk and its channels are cut.
pub fn revoke(home: &Home, device: &str) -> Result<Revoked, Error> {
    query(home, Query::Revoke(device.into()))
}

/// Every fleet.
pub fn fleets(home: &Home) -> Result<Vec<FleetInfo>, Error> {
    query(home, Query::Fleets)
}

/// Makes a fleet, or adds folders to one. The folders come from [`crate::project_of`].
pub fn add_fleet(home: &Home, name: &str, folders: Vec<String>) -> Result<FleetInfo, Error> {
    query(home, Query::AddFleet { name: name.into(), folders })
}

/// Removes a fleet and returns it as it was. No device holds a later fleet of the same name.
pub fn remove_fleet(home: &Home, name: &str) -> Result<FleetInfo, Error> {
    query(home, Query::RemoveFleet(name.into()))
}

impl Pairing {
    /// Makes a code for `fleets` or, with none named, for the fleet of `project`.
    pub fn start(home: &Home, fleets: Vec<String>, project: String) -> Result<(Self, Offered), Error> {
        home.require_initialised()?;
        let mut call = Call::start(&home.admin_socket(), &Request::Pair { fleets, project }, PATIENCE)?;
        let offered = call.reply()?;
        Ok((Self(call), offered))
    }

    /// The next event, if one comes within `wait`.
    pub fn next(&mut self, wait: Duration) -> Result<Option<PairEvent>, Error> {
        let ready = self.0.wait(Some(Instant::now() + wait), None)? == Waited::Ready;
        ready.then(|| self.0.reply()).transpose()
    }
}

fn query<T: DeserializeOwned>(home: &Home, query: Query) -> Result<T, Error> {
    home.require_initialised()?;
    let began = Instant::now();
    // A daemon that is starting or stopping holds the lock and does not listen, so both are tried in turn.
    while began.elapsed() < PATIENCE {
        let call = Call::start(&home.admin_socket(), &Request::Query(query.clone()), PATIENCE);
        match call.and_then(|mut call| call.reply()) {
            Err(Error::NotRunning) => {}
            // A dying daemon may still accept. Doing any query twice does no more than doing it once.
            Err(Error::Stopped) => {}
            replied => return replied,
        }
        if let Some(lock) = home.try_lock()? {
            let reply = State::open(home, lock)?.query(query, || Config::load(home))?;
            return serde_json::from_value(reply).map_err(|_| Error::OtherVersion);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err(Error::NotAnswering)
}

/// Longer than the daemon waits for its relay before it makes a code.
const PATIENCE: Duration = Duration::from_secs(30);
