//! Listing and revoking devices.

use std::collections::BTreeSet;

use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{Entry, Person};
use wicket_pairing::message::Refusal;
use wicket_pairing::text::visible_line;

use super::State;
use crate::admin::{DeviceInfo, Revoked, Standing};
use crate::store::Table;
use crate::{Error, now};

impl State {
    pub(super) fn devices(&self) -> Vec<DeviceInfo> {
        let mut devices: Vec<_> = self.ledger.devices().filter_map(|device| self.device_info(&device)).collect();
        devices.sort_by_key(|device| device.paired_at);
        devices
    }

    pub(super) fn device_info(&self, device: &NoiseKey) -> Option<DeviceInfo> {
        let (latest, now) = (self.ledger.latest_grant(device)?, now().wall);
        let online = self.channels.is_online(device);
        let stored = || self.store.get(Table::LastSeen, &device.to_string()).ok().flatten();
        Some(DeviceInfo {
            id: device.device_id(),
            name: latest.name.clone(),
            person: match latest.person {
                Person::Owner => "owner".into(),
                Person::Guest(id) => id.to_string(),
            },
            fleets: self.fleets_held_by(device),
            standing: match self.ledger.admit(device, now) {
                Ok(_) => Standing::Active,
                Err(Refusal::Revoked) => Standing::Revoked,
                Err(Refusal::Expired | Refusal::Unknown) => Standing::Expired,
            },
            online,
            paired_at: self.ledger.grants(device).map(|grant| grant.issued_at).min()?,
            last_seen: online.then_some(now).or_else(stored),
            expires_at: latest.expires_at,
        })
    }

    pub(super) fn revoke(&mut self, id_or_name: &str) -> Result<Revoked, Error> {
        let unknown = || Error::NoSuchDevice(visible_line(id_or_name));
        let key = self.find_device(id_or_name)?.ok_or_else(unknown)?;
        // Stored again even if it is already held: an earlier try may have failed at the disk.
        let revocation = Entry::revocation(&self.keys, key);
        self.take_away(&revocation).map_err(|error| Error::RevocationNotStored(Box::new(error)))?;
        tracing::info!("revoked the device {}", key.device_id());
        let granted = self.ledger.grants(&key).flat_map(|grant| &grant.fleets).map(|fleet| fleet.name.clone());
        Ok(Revoked {
            device: self.device_info(&key).ok_or_else(unknown)?,
            host: self.stored_card()?.map(|card| card.name).unwrap_or_default(),
            fleets: granted.collect::<BTreeSet<_>>().into_iter().collect(),
        })
    }

    pub(super) fn note_seen(&self, device: &NoiseKey) {
        if let Err(error) = self.store.put_unflushed(Table::LastSeen, &device.to_string(), &now().wall) {
            tracing::warn!("{error}");
        }
    }

    /// The devices of this name, in any case, the last to pair first.
    pub(super) fn devices_named(&self, name: &str) -> Vec<NoiseKey> {
        let name = name.to_lowercase();
        let latest = self.ledger.devices().filter_map(|device| self.ledger.latest_grant(&device));
        let mut named: Vec<_> = latest.filter(|grant| grant.name.to_lowercase() == name).collect();
        named.sort_by_key(|grant| std::cmp::Reverse(grant.issued_at));
        named.into_iter().map(|grant| grant.device).collect()
    }

    /// An id comes before a name, since a device chooses its name and could choose another's id.
    fn find_device(&self, id_or_name: &str) -> Result<Option<NoiseKey>, Error> {
        let wanted = id_or_name.trim();
        if let Some(device) = self.ledger.devices().find(|device| device.device_id().eq_ignore_ascii_case(wanted)) {
            return Ok(Some(device));
        }
        let named = self.devices_named(wanted);
        let live: Vec<_> = named.iter().filter(|device| !self.ledger.is_revoked(device)).collect();
        if live.len() > 1 {
            let ids = live.into_iter().map(NoiseKey::device_id).collect();
            return Err(Error::AmbiguousDevice { name: visible_line(wanted), ids });
        }
        Ok(live.first().copied().or(named.first()).copied())
    }
}
