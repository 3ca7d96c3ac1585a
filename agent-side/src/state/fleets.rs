//! Fleets: named groups of project folders. `default` takes the rest.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{Epoch, FleetRef};
use wicket_pairing::text::{is_fleet_name, visible_line};

use super::State;
use crate::admin::FleetInfo;
use crate::store::{Store, Table};
use crate::{Error, now};

pub(super) struct Fleets {
    host: HostId,
    by_name: BTreeMap<String, Fleet>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fleet {
    pub(crate) name: String,
    epoch: Epoch,
    folders: Vec<String>,
}

impl Fleets {
    pub(super) fn load(store: &Store, host: HostId) -> Result<Self, Error> {
        let stored = store.all::<Fleet>(Table::Fleets)?.into_iter().map(|fleet| (fleet.name.clone(), fleet));
        let mut fleets = Self { host, by_name: stored.collect() };
        if !fleets.by_name.contains_key(DEFAULT) {
            fleets.add(store, DEFAULT, Vec::new())?;
        }
        Ok(fleets)
    }

    pub(super) fn named(&self, name: &str) -> Result<FleetRef, Error> {
        self.find(name).map(|fleet| self.reference(fleet))
    }

    /// The fleet with the deepest folder that holds the project.
    pub(super) fn of_project(&self, project: &str) -> Result<FleetRef, Error> {
        let folders = self.by_name.values().flat_map(|fleet| fleet.folders.iter().map(move |folder| (folder, fleet)));
        let holding = folders.filter(|(folder, _)| Path::new(project).starts_with(folder));
        self.named(holding.max_by_key(|(folder, _)| folder.len()).map_or(DEFAULT, |(_, fleet)| &fleet.name))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = FleetRef> {
        self.by_name.values().map(|fleet| self.reference(fleet))
    }

    pub(super) fn stored(&self) -> Vec<Fleet> {
        self.by_name.values().cloned().collect()
    }

    fn add(&mut self, store: &Store, name: &str, folders: Vec<String>) -> Result<(), Error> {
        if !is_fleet_name(name) {
            return Err(Error::FleetName(visible_line(name)));
        }
        let new = || Fleet { name: name.into(), epoch: Epoch::generate(&mut rand::rng()), folders: Vec::new() };
        let mut fleet = self.by_name.get(name).cloned().unwrap_or_else(new);
        for folder in folders {
            if fleet.folders.contains(&folder) {
                continue;
            }
            if let Some(other) = self.by_name.values().find(|other| other.folders.contains(&folder)) {
                return Err(Error::FolderTaken { folder: visible_line(&folder), fleet: other.name.clone() });
            }
            fleet.folders.push(folder);
        }
        store.put(Table::Fleets, name, &fleet)?;
        self.by_name.insert(name.into(), fleet);
        Ok(())
    }

    fn find(&self, name: &str) -> Result<&Fleet, Error> {
        self.by_name.get(name).ok_or_else(|| Error::NoSuchFleet(visible_line(name)))
    }

    fn reference(&self, fleet: &Fleet) -> FleetRef {
        FleetRef { host: self.host, name: fleet.name.clone(), epoch: fleet.epoch }
    }
}

impl State {
    pub(crate) fn add_fleet(&mut self, name: &str, folders: Vec<String>) -> Result<FleetInfo, Error> {
        self.fleets.add(&self.store, name, folders)?;
        self.publish()?;
        Ok(self.fleet_info(self.fleets.find(name)?))
    }

    pub(crate) fn remove_fleet(&mut self, name: &str) -> Result<FleetInfo, Error> {
        if name == DEFAULT {
            return Err(Error::DefaultFleet);
        }
        let removed = self.fleet_info(self.fleets.find(name)?);
        self.store.remove(Table::Fleets, name)?;
        self.fleets.by_name.remove(name);
        let published = self.publish();
        self.enforce_rights();
        published.map(|()| removed)
    }

    pub(crate) fn fleet_list(&self) -> Vec<FleetInfo> {
        self.fleets.by_name.values().map(|fleet| self.fleet_info(fleet)).collect()
    }

    pub(super) fn fleets_held_by(&self, device: &NoiseKey) -> Vec<String> {
        let now = now().wall;
        self.fleets.all().filter(|fleet| self.ledger.holds(device, fleet, now)).map(|fleet| fleet.name).collect()
    }

    /// The devices that hold the fleet, if it still exists.
    pub(super) fn holders(&self, fleet: &FleetRef) -> impl Iterator<Item = NoiseKey> {
        let exists = self.fleets.named(&fleet.name).is_ok_and(|current| current == *fleet);
        self.ledger.holders(fleet, now().wall).filter(move |_| exists)
    }

    fn fleet_info(&self, fleet: &Fleet) -> FleetInfo {
        let reference = self.fleets.reference(fleet);
        let devices = self.holders(&reference).map(|device| device.device_id()).collect();
        FleetInfo { name: fleet.name.clone(), folders: fleet.folders.clone(), devices }
    }
}

const DEFAULT: &str = "default";
