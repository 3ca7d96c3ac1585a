//! Listing, renaming, renewing and confirming devices, and setting their rights.

use wicket_api::admin::{DeviceInfo, PersonInfo, RightsReport, WantedRights};
use wicket_api::{Error, FleetLabel};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{DeviceStatus, FleetId, RightsRefusal};
use wicket_pairing::right::Right;
use wicket_pairing::text;

use super::Host;
use crate::audit::Decider;
use crate::names;

impl Host {
    /// Every device that ever paired, oldest first.
    pub fn devices(&self) -> Vec<DeviceInfo> {
        self.device_view().all()
    }

    /// Every guest, by name.
    pub fn people(&self) -> Vec<PersonInfo> {
        self.device_view().people()
    }

    /// Renames a device on every linked host.
    pub fn rename(&mut self, id_or_name: &str, name: &str) -> Result<DeviceInfo, Error> {
        let (key, before) = self.device_view().find(id_or_name)?;
        self.set_name(key, name)?;
        Ok(self.device_view().info(&key).unwrap_or(before))
    }

    /// Gives a device's grants a full lifetime from now.
    pub fn renew(&mut self, id_or_name: &str) -> Result<DeviceInfo, Error> {
        let (key, before) = self.device_view().find(id_or_name)?;
        let renewals = self.ledger.draft_renewals(&key, self.env.now.wall);
        if renewals.is_empty() {
            return Err(Error::NothingToRenew(before.name));
        }
        self.commit(renewals)?;
        Ok(self.device_view().info(&key).unwrap_or(before))
    }

    /// Admits a device that a restore has suspended.
    pub fn confirm_device(&mut self, id_or_name: &str) -> Result<DeviceInfo, Error> {
        let (key, before) = self.device_view().find(id_or_name)?;
        match before.status {
            DeviceStatus::Suspended => self.set_suspension(self.ledger.suspension().confirming_device(key))?,
            DeviceStatus::Active => {}
            _ => return Err(Error::NotSuspended(before.name)),
        }
        Ok(self.device_view().info(&key).unwrap_or(before))
    }

    /// Leaves a device with exactly these rights in the named fleets or, with none named, in all that it holds. A fleet
    /// in which this host cannot do that does not hold the others up: [`Self::rights_report`] says why it differs.
    pub fn set_rights(&mut self, id_or_name: &str, labels: &[FleetLabel], wanted: &WantedRights) -> Result<(), Error> {
        let (key, _, fleets) = self.find_held_fleets(id_or_name, labels)?;
        let (mut taking, mut giving) = (Vec::new(), Vec::new());
        for fleet in &fleets {
            if let Ok(draft) = self.ledger.draft_rights(key, fleet, &wanted.given, &wanted.among, self.env.now.wall) {
                taking.extend(draft.taking);
                giving.extend(draft.giving);
            }
        }
        self.commit(taking).map_err(|error| Error::RightsNotStored(Box::new(error)))?;
        self.commit(giving)
    }

    /// A device's rights in the named fleets or in all that it holds, and why any are not those that were `wanted`.
    pub fn rights_report(
        &self,
        id_or_name: &str,
        labels: &[FleetLabel],
        wanted: Option<&WantedRights>,
    ) -> Result<RightsReport, Error> {
        let (key, device, fleets) = self.find_held_fleets(id_or_name, labels)?;
        let refusals = fleets.iter().filter_map(|fleet| self.why_rights_differ(key, fleet, wanted?));
        Ok(RightsReport {
            device,
            refusals: refusals.map(Into::into).collect(),
            fleets: fleets.iter().map(|fleet| self.device_view().rights_in(&key, fleet)).collect(),
        })
    }

    pub(super) fn set_name(&mut self, device: NoiseKey, name: &str) -> Result<(), Error> {
        let name = text::name(name).ok_or(Error::EmptyDeviceName)?;
        if let Some(other) = self.ledger.namesakes(&name, &device).next() {
            let name = self.ledger.name(&other).unwrap_or_default().into();
            return Err(Error::DeviceNameTaken { name, id: other.device_id() });
        }
        if self.ledger.name(&device).is_none_or(|current| current == name) {
            return Ok(());
        }
        self.commit(vec![self.ledger.draft_name(device, name, self.env.now.wall)])
    }

    /// Keeps the grant of a guest who is using it from running out.
    pub(super) fn renew_guest(&mut self, device: &NoiseKey) {
        let Some(renewal) = self.ledger.draft_guest_renewal(device, self.env.now.wall) else { return };
        if let Err(error) = self.commit_for(&Decider::device(&self.ledger, device), vec![renewal]) {
            self.env.log_refusal("a guest's renewal", error);
        }
    }

    pub(super) fn update_device_lists(&mut self) {
        if self.channels.is_any_watching_devices() {
            let devices = self.device_view().listed();
            self.channels.update_devices(&mut self.env, devices);
        }
    }

    fn find_held_fleets(
        &self,
        id_or_name: &str,
        labels: &[FleetLabel],
    ) -> Result<(NoiseKey, DeviceInfo, Vec<FleetId>), Error> {
        let (key, info) = self.device_view().find(id_or_name)?;
        if !self.ledger.is_owners(&key) {
            return Err(Error::GuestHasNoRights(info.name));
        }
        let mut held = self.ledger.device(&key, self.env.now.wall).map(|device| device.fleets).unwrap_or_default();
        if held.is_empty() {
            return Err(Error::HoldsNoFleet(info.name));
        }
        let named = labels.iter().map(|label| self.find_fleet(label)).collect::<Result<Vec<_>, _>>()?;
        if let Some(other) = named.iter().find(|fleet| !held.contains(fleet)) {
            return Err(Error::FleetNotHeld { device: info.name, fleet: names::label(&self.ledger, other) });
        }
        held.retain(|fleet| named.is_empty() || named.contains(fleet));
        names::sort_fleets(&self.ledger, &mut held);
        Ok((key, info, held))
    }

    fn why_rights_differ(&self, device: NoiseKey, id: &FleetId, wanted: &WantedRights) -> Option<Error> {
        let held = self.ledger.rights_in(&device, id, self.env.now.wall).rights;
        let differs = |right: &Right| held.contains(right) != wanted.given.contains(right);
        let differing: Vec<_> = wanted.among.iter().copied().filter(differs).map(Right::name).collect();
        if differing.is_empty() {
            return None;
        }
        let (fleet, host) = (names::label(&self.ledger, id), names::host_label(&self.ledger, &id.host));
        Some(match self.ledger.draft_rights(device, id, &wanted.given, &wanted.among, self.env.now.wall) {
            Err(RightsRefusal::NotOffered) => Error::RightsNotOffered { fleet, host },
            Err(RightsRefusal::NotChecked) => Error::RightsNotChecked { fleet, host },
            Ok(_) => Error::RightsWithheld { rights: differing.join(" and "), fleet, host },
        })
    }
}
