//! Finding and describing devices and guests. The ledger holds their rights, and this adds when each was last seen.

mod passkeys;

use std::cmp::Reverse;

use wicket_api::Error;
use wicket_api::admin::{DeviceInfo, PersonInfo, RightsInfo};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{DeviceRights, DeviceStatus, FleetId, Guest, Ledger};
use wicket_pairing::message::{ListedDevice, MAX_LISTED};
use wicket_pairing::right::Right;
use wicket_pairing::text::{self, visible_line};
use wicket_pairing::time::Timestamp;

pub(crate) use self::passkeys::{Enrolments, fleet_terms, passkeys};
use crate::apps::shares_with;
use crate::channels::Channels;
use crate::env::Env;
use crate::names;
use crate::storage::Table;

/// A read-only view of the devices.
pub(crate) struct Devices<'a> {
    env: &'a Env,
    ledger: &'a Ledger,
    channels: &'a Channels,
}

/// The devices that may connect. The owner's come first.
pub(crate) fn admitted(ledger: &Ledger, now: Timestamp) -> impl Iterator<Item = NoiseKey> {
    ledger.admitted(now).into_iter().chain(ledger.admitted_guests(now))
}

pub(crate) fn note_seen(env: &mut Env, device: &NoiseKey, at: Timestamp) {
    if let Err(error) = env.store.put_unflushed(Table::LastSeen, &device.to_string(), &at) {
        tracing::warn!("{error}");
    }
}

impl<'a> Devices<'a> {
    pub(crate) fn new(env: &'a Env, ledger: &'a Ledger, channels: &'a Channels) -> Self {
        Self { env, ledger, channels }
    }

    /// Every device that ever paired, oldest first.
    pub(crate) fn all(&self) -> Vec<DeviceInfo> {
        self.oldest_first(self.ledger.devices())
    }

    pub(crate) fn info(&self, key: &NoiseKey) -> Option<DeviceInfo> {
        let mut device = self.ledger.device(key, self.env.now.wall)?;
        names::sort_fleets(self.ledger, &mut device.fleets);
        Some(DeviceInfo {
            id: key.device_id(),
            name: self.ledger.label(key)?,
            person: names::person_label(self.ledger, device.person),
            fleets: names::labels(self.ledger, &device.fleets),
            rights: Some(device.fleets.iter().map(|fleet| self.rights_in(key, fleet)).collect()),
            status: device.status,
            online: self.channels.is_online(key),
            via: self.channels.via(key),
            paired_at: device.paired_at,
            last_seen: self.last_seen(key),
            expires_at: device.expires_at,
        })
    }

    pub(crate) fn rights_in(&self, key: &NoiseKey, fleet: &FleetId) -> RightsInfo {
        let DeviceRights { rights, is_pending } = self.ledger.rights_in(key, fleet, self.env.now.wall);
        RightsInfo { fleet: names::label(self.ledger, fleet), rights, is_pending }
    }

    /// The list for phones. Those admitted here come first, so that a linked host cannot bury one under its own.
    pub(crate) fn listed(&self) -> Vec<ListedDevice> {
        let (ledger, now) = (self.ledger, self.env.now.wall);
        let (most_devices, most_fleets) = MAX_LISTED;
        let unrevoked = ledger.devices().filter(|key| !ledger.is_revoked(key));
        let mut devices: Vec<_> = unrevoked.filter_map(|key| Some((key, ledger.device(&key, now)?))).collect();
        devices.sort_by_cached_key(|(key, device)| {
            let holds_fleet_here = ledger.admit(key, now).is_ok();
            let is_admitted = ledger.admission(key, now).is_ok();
            Reverse((holds_fleet_here, is_admitted, !device.fleets.is_empty(), device.paired_at))
        });
        let listed = devices.into_iter().take(most_devices).map(|(key, device)| ListedDevice {
            key,
            id: key.device_id(),
            name: ledger.label(&key).unwrap_or(device.name),
            person: names::person_label(ledger, device.person),
            status: device.status,
            fleets: device.fleets.iter().take(most_fleets).map(|fleet| names::full_label(ledger, fleet)).collect(),
            may_start: device.fleets.iter().any(|it| ledger.rights_in(&key, it, now).rights.contains(&Right::Start)),
            paired_at: device.paired_at,
            last_seen: self.last_seen(&key),
            expires_at: device.expires_at,
        });
        listed.collect()
    }

    /// An id comes before a name, since a device chooses its name and could choose another's id.
    pub(crate) fn find(&self, id_or_name: &str) -> Result<(NoiseKey, DeviceInfo), Error> {
        let wanted = id_or_name.trim();
        let by_id: Vec<_> = self.ledger.devices().filter(|key| key.device_id().eq_ignore_ascii_case(wanted)).collect();
        let keys = if by_id.is_empty() { self.named(wanted) } else { by_id };
        let mut found: Vec<_> = keys.into_iter().filter_map(|key| Some((key, self.info(&key)?))).collect();
        found.sort_by_key(|(_, info)| (info.status != DeviceStatus::Revoked, info.paired_at));
        let unrevoked = found.iter().filter(|(_, info)| info.status != DeviceStatus::Revoked);
        let ids: Vec<_> = unrevoked.map(|(_, info)| info.id.clone()).collect();
        if ids.len() > 1 {
            return Err(Error::AmbiguousDevice { name: visible_line(wanted), ids });
        }
        found.pop().ok_or_else(|| Error::NoSuchDevice(visible_line(id_or_name)))
    }

    /// When the device last had a channel open, here or on a linked host.
    pub(crate) fn last_seen(&self, device: &NoiseKey) -> Option<Timestamp> {
        if self.channels.is_online(device) {
            return Some(self.env.now.wall);
        }
        self.env.store.get(Table::LastSeen, &device.to_string()).ok().flatten()
    }

    /// Those of these devices that have been seen, each with when.
    pub(crate) fn sightings(&self, devices: impl Iterator<Item = NoiseKey>) -> Vec<(NoiseKey, Timestamp)> {
        devices.filter_map(|device| Some((device, self.last_seen(&device)?))).collect()
    }

    /// Every guest, by name.
    pub(crate) fn people(&self) -> Vec<PersonInfo> {
        let mut people: Vec<_> = self.ledger.guests().map(|guest| self.person(guest)).collect();
        people.sort_by_key(|person| person.name.to_lowercase());
        people
    }

    fn person(&self, guest: Guest) -> PersonInfo {
        let unrevoked = self.ledger.devices_of(&guest.id).into_iter().filter(|device| !self.ledger.is_revoked(device));
        let devices = self.oldest_first(unrevoked);
        let shares = shares_with(self.ledger, &guest).into_iter().map(|(_, share)| share).collect();
        PersonInfo { id: guest.id.to_string(), name: guest.name, devices, shares }
    }

    fn oldest_first(&self, keys: impl Iterator<Item = NoiseKey>) -> Vec<DeviceInfo> {
        let mut devices: Vec<_> = keys.filter_map(|key| self.info(&key)).collect();
        devices.sort_by_key(|device| device.paired_at);
        devices
    }

    /// The devices that are listed under this name, and those that could be taken for one of this name.
    fn named(&self, name: &str) -> Vec<NoiseKey> {
        let is_named = |device: &NoiseKey| {
            let is_listed_so = self.ledger.label(device).is_some_and(|label| text::is_same_name(&label, name));
            let looks_so = || self.ledger.name(device).is_some_and(|own| text::look_alike(own, name));
            is_listed_so || (self.ledger.has_namesake(device) && looks_so())
        };
        self.ledger.devices().filter(is_named).collect()
    }
}
