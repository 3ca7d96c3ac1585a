//! What a control channel's first and last messages say about its device.

use wicket_pairing::Signed;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{Admission, FleetRef, Ledger};
use wicket_pairing::message::{FromHost, MAX_TIES, Refusal, Welcome};
use wicket_pairing::right::{FleetRights, Right};
use wicket_pairing::time::Timestamp;

use crate::fleets::Fleets;

/// What a device is told about itself. When any of it changes, its channels start afresh.
#[derive(Clone, PartialEq)]
pub(crate) struct View {
    name: String,
    rights: Vec<FleetRights>,
    guest: Option<String>,
    expires_at: Timestamp,
    ties: Ties,
}

#[derive(Clone, PartialEq)]
struct Ties {
    linked: Vec<HostId>,
    unlinked: Vec<HostId>,
}

/// All that a refused device is told. One that is only signed out still learns which hosts to forget.
pub(crate) fn farewell(ledger: &Ledger, device: &NoiseKey, reason: Refusal, now: Timestamp) -> Vec<FromHost> {
    let ties = if reason == Refusal::Revoked { None } else { Ties::of(ledger, device, now).message() };
    ties.into_iter().chain([FromHost::Refused { reason }]).collect()
}

impl View {
    /// Fails unless the device is admitted.
    pub(crate) fn of(ledger: &Ledger, fleets: &Fleets, device: &NoiseKey, now: Timestamp) -> Result<Self, Refusal> {
        let Admission { guest, expires_at } = ledger.admission(device, now)?;
        let rights_in = |fleet: FleetRef| {
            let rights = Right::ALL.into_iter().filter(|right| ledger.may(device, *right, &fleet, now)).collect();
            FleetRights { fleet: fleet.name, rights }
        };
        Ok(Self {
            name: ledger.name(device).unwrap_or_default().into(),
            rights: fleets.held_by(ledger, device, now).into_iter().map(rights_in).collect(),
            guest: guest.map(|guest| guest.name),
            expires_at,
            ties: Ties::of(ledger, device, now),
        })
    }

    /// A channel's first messages.
    pub(crate) fn greeting(&self, card: Signed, device: &NoiseKey, now: Timestamp) -> Vec<FromHost> {
        let Self { name, rights, guest, expires_at, ties } = self.clone();
        let fleets = rights.iter().map(|held| held.fleet.clone()).collect();
        let welcome = Welcome { card, device: device.device_id(), name, fleets, rights, guest, expires_at, now };
        ties.message().into_iter().chain([FromHost::Welcome(welcome)]).collect()
    }

    /// The last line of defence for a guest's channel, whatever a feature tries to send on it.
    pub(crate) fn may_hear(&self, message: &FromHost) -> bool {
        self.guest.is_none() || message.is_for_guests()
    }
}

impl Ties {
    fn of(ledger: &Ledger, device: &NoiseKey, now: Timestamp) -> Self {
        Self {
            linked: ledger.hosts_tied_to(device, now).into_iter().collect(),
            unlinked: ledger.hosts_lost_to(device, now).into_iter().take(MAX_TIES).collect(),
        }
    }

    fn message(self) -> Option<FromHost> {
        let Self { linked, unlinked } = self;
        (!linked.is_empty() || !unlinked.is_empty()).then_some(FromHost::Ties { linked, unlinked })
    }
}
