//! Fleets: named groups of project folders. `default` takes the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};
use wicket_api::admin::FleetInfo;
use wicket_api::ask::Source;
use wicket_api::project::fleet_of;
use wicket_api::{Error, FleetName};
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{Epoch, FleetRef, Ledger};
use wicket_pairing::text::visible_line;
use wicket_pairing::time::Timestamp;

use crate::env::Env;
use crate::storage::Table;

/// This host's fleets.
pub(crate) struct Fleets {
    host: HostId,
    by_name: BTreeMap<FleetName, Fleet>,
    /// The confined fleets whose sockets the driver has opened.
    listening: BTreeSet<FleetName>,
}

/// A fleet as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fleet {
    name: FleetName,
    epoch: Epoch,
    folders: Vec<String>,
    /// Its own ask socket, if it is confined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    socket: Option<PathBuf>,
}

/// The socket through which an agent or a script came.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AskSocket {
    /// The home's own. The caller's project decides the fleet.
    Home,
    /// That of a confined fleet, which serves no other.
    Confined(FleetName),
    /// That of a launch in this project, whose runner passes each request on through the home's socket. A project's
    /// launches count as one, since they share their files.
    Sandbox(String),
}

impl AskSocket {
    /// The socket through which a request first came, given the one on which the daemon got it.
    #[must_use]
    pub fn behind(&self, source: &Source) -> Self {
        match (self, source.launch) {
            (Self::Home, Some(_)) => Self::Sandbox(source.project.clone()),
            _ => self.clone(),
        }
    }

    pub(crate) fn is_sandbox(&self) -> bool {
        matches!(self, Self::Sandbox(_))
    }
}

/// `fleets` with the folders that the host had last, for a store that is new or older than those. Without them, a
/// fleet's denials would stop applying. A fleet that only `last_folders` names is held by no device.
pub fn with_folders(
    mut fleets: Vec<Fleet>,
    last_folders: BTreeMap<String, Vec<String>>,
    rng: &mut impl CryptoRng,
) -> Vec<Fleet> {
    for (name, folders) in last_folders {
        let Ok(name) = FleetName::new(&name) else { continue };
        for fleet in &mut fleets {
            fleet.folders.retain(|folder| !folders.contains(folder));
        }
        match fleets.iter_mut().find(|fleet| fleet.name == name) {
            Some(fleet) => fleet.folders.extend(folders),
            None => fleets.push(Fleet { folders, ..Fleet::new(name, rng) }),
        }
    }
    fleets
}

impl Fleet {
    fn new(name: FleetName, rng: &mut impl CryptoRng) -> Self {
        Self { name, epoch: Epoch::generate(rng), folders: Vec::new(), socket: None }
    }

    /// Its name, which is also its key in the store.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }
}

impl Fleets {
    pub(crate) fn load(env: &mut Env, host: HostId) -> Result<Self, Error> {
        let stored = env.store.all::<Fleet>(Table::Fleets)?;
        let by_name = stored.into_iter().map(|fleet| (fleet.name.clone(), fleet)).collect();
        let mut fleets = Self { host, by_name, listening: BTreeSet::new() };
        if !fleets.by_name.contains_key(&FleetName::default()) {
            fleets.add(env, &FleetName::default(), Vec::new())?;
        }
        Ok(fleets)
    }

    pub(crate) fn find(&self, name: &FleetName) -> Result<FleetRef, Error> {
        self.stored_fleet(name).map(|fleet| self.reference(fleet))
    }

    /// The fleet that has this name now, for a name from a file.
    pub(crate) fn with_name(&self, name: &str) -> Option<FleetRef> {
        self.by_name.get(name).map(|fleet| self.reference(fleet))
    }

    /// The fleet with the deepest folder that holds the project.
    pub(crate) fn of_project(&self, project: &str) -> Result<FleetRef, Error> {
        let name = fleet_of(project, self.by_name.values().map(|fleet| (fleet.name(), &fleet.folders)));
        self.find(&FleetName::existing(name)?)
    }

    /// Whether a folder that a caller names is plainly one of the fleet's projects.
    pub(crate) fn has_project(&self, fleet: &FleetRef, project: &str) -> bool {
        let is_plain = project.starts_with('/') && project.split('/').all(|name| name != "..");
        is_plain && self.of_project(project).is_ok_and(|own| own == *fleet)
    }

    /// The fleet of a caller. A confined one's socket decides it, whatever project the caller claims.
    pub(crate) fn of_caller(&self, socket: &AskSocket, project: &str) -> Result<FleetRef, Error> {
        match socket {
            AskSocket::Home => self.of_project(project),
            AskSocket::Sandbox(project) => self.of_project(project),
            AskSocket::Confined(name) => self.find(name),
        }
    }

    /// Whether it is a current fleet, and not an earlier one of the same name.
    pub(crate) fn exists(&self, fleet: &FleetRef) -> bool {
        self.with_name(&fleet.name).as_ref() == Some(fleet)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = FleetRef> {
        self.by_name.values().map(|fleet| self.reference(fleet))
    }

    pub(crate) fn held_by(&self, ledger: &Ledger, device: &NoiseKey, now: Timestamp) -> Vec<FleetRef> {
        self.all().filter(|fleet| ledger.holds(device, fleet, now)).collect()
    }

    pub(crate) fn folders(&self) -> BTreeMap<&str, &[String]> {
        self.by_name.values().map(|fleet| (fleet.name(), fleet.folders.as_slice())).collect()
    }

    pub(crate) fn stored(&self) -> Vec<Fleet> {
        self.by_name.values().cloned().collect()
    }

    pub(crate) fn info(&self, ledger: &Ledger, name: &FleetName, now: Timestamp) -> Result<FleetInfo, Error> {
        self.stored_fleet(name).map(|fleet| self.describe(ledger, fleet, now))
    }

    pub(crate) fn list(&self, ledger: &Ledger, now: Timestamp) -> Vec<FleetInfo> {
        self.by_name.values().map(|fleet| self.describe(ledger, fleet, now)).collect()
    }

    /// Makes a fleet, or adds folders to one.
    pub(crate) fn add(&mut self, env: &mut Env, name: &FleetName, folders: Vec<String>) -> Result<(), Error> {
        let mut fleet = self.by_name.get(name).cloned().unwrap_or_else(|| Fleet::new(name.clone(), &mut env.rng));
        for folder in folders {
            if fleet.folders.contains(&folder) {
                continue;
            }
            if let Some(other) = self.by_name.values().find(|other| other.folders.contains(&folder)) {
                return Err(Error::FolderTaken { folder: visible_line(&folder), fleet: other.name.to_string() });
            }
            fleet.folders.push(folder);
        }
        self.put(env, fleet)
    }

    pub(crate) fn remove(&mut self, env: &mut Env, name: &FleetName) -> Result<(), Error> {
        env.store.remove(Table::Fleets, name.as_str())?;
        self.by_name.remove(name);
        Ok(())
    }

    /// The socket of each confined fleet.
    pub(crate) fn sockets(&self) -> impl Iterator<Item = (&FleetName, &Path)> {
        self.by_name.values().filter_map(|fleet| Some((&fleet.name, fleet.socket.as_deref()?)))
    }

    pub(crate) fn socket_of(&self, name: &FleetName) -> Option<&Path> {
        self.by_name.get(name)?.socket.as_deref()
    }

    /// Returns the socket that the fleet no longer has.
    pub(crate) fn set_socket(
        &mut self,
        env: &mut Env,
        name: &FleetName,
        socket: Option<PathBuf>,
    ) -> Result<Option<PathBuf>, Error> {
        let mut fleet = self.stored_fleet(name)?.clone();
        if let Some(socket) = &socket
            && self.sockets().any(|(other, path)| other != name && path == socket)
        {
            return Err(Error::SocketFolder { folder: socket.with_file_name(""), cause: "it holds another fleet's" });
        }
        let former = std::mem::replace(&mut fleet.socket, socket).filter(|old| Some(old) != fleet.socket.as_ref());
        self.put(env, fleet)?;
        Ok(former)
    }

    pub(crate) fn set_listening(&mut self, fleets: BTreeSet<FleetName>) {
        self.listening = fleets;
    }

    pub(crate) fn is_listening(&self, name: &str) -> bool {
        self.listening.contains(name)
    }

    fn put(&mut self, env: &mut Env, fleet: Fleet) -> Result<(), Error> {
        env.store.put(Table::Fleets, fleet.name(), &fleet)?;
        self.by_name.insert(fleet.name.clone(), fleet);
        Ok(())
    }

    fn stored_fleet(&self, name: &FleetName) -> Result<&Fleet, Error> {
        self.by_name.get(name).ok_or_else(|| Error::NoSuchFleet(name.to_string()))
    }

    fn reference(&self, fleet: &Fleet) -> FleetRef {
        FleetRef { host: self.host, name: fleet.name.to_string(), epoch: fleet.epoch }
    }

    fn describe(&self, ledger: &Ledger, fleet: &Fleet, now: Timestamp) -> FleetInfo {
        FleetInfo {
            name: fleet.name.to_string(),
            folders: fleet.folders.clone(),
            devices: ledger.holders(&self.reference(fleet), now).map(|device| device.device_id()).collect(),
            socket: fleet.socket.clone(),
        }
    }
}
