//! The control channels that are open, and what each is told.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use wicket_pairing::Signed;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::message::{FromHost, MAX_PENDING, Refusal, Welcome};

use super::State;
use crate::now;

#[derive(Default)]
pub(super) struct Channels {
    /// Oldest first.
    open: Vec<Open>,
    last_id: u64,
}

struct Open {
    id: u64,
    device: NoiseKey,
    /// The fleets that its welcome named.
    fleets: Vec<String>,
    changes: mpsc::Sender<Arc<FromHost>>,
    refusal: oneshot::Sender<Refusal>,
}

/// A channel task's end of its place in the state.
pub(crate) struct Subscription {
    pub(crate) id: u64,
    /// The full current state.
    pub(crate) snapshot: Vec<Arc<FromHost>>,
    /// Every change since.
    pub(crate) changes: mpsc::Receiver<Arc<FromHost>>,
    /// Resolves when the channel must close at once: with a refusal to pass on, or without one if the
    /// device should simply connect again.
    pub(crate) closed: oneshot::Receiver<Refusal>,
}

impl Channels {
    pub(super) fn is_online(&self, device: &NoiseKey) -> bool {
        self.open.iter().any(|open| open.device == *device)
    }
}

impl State {
    /// Admits a device whose handshake is confirmed.
    pub(crate) fn subscribe(&mut self, device: NoiseKey, card: &Signed) -> Result<Subscription, Refusal> {
        let expires_at = self.admit(&device)?;
        let (now, fleets) = (now().wall, self.fleets_held_by(&device));
        let name = self.ledger.latest_grant(&device).ok_or(Refusal::Unknown)?.name.clone();
        let welcome =
            Welcome { card: card.clone(), device: device.device_id(), name, fleets: fleets.clone(), expires_at, now };
        let mut snapshot = vec![Arc::new(FromHost::Welcome(welcome))];
        snapshot.extend(self.prompts.announcements(|fleet| self.ledger.holds(&device, fleet, now)));
        snapshot.push(Arc::new(FromHost::Current));

        let Channels { open, last_id } = &mut self.channels;
        let own: Vec<_> = (0..open.len()).filter(|index| open[*index].device == device).collect();
        if own.len() >= MAX_CHANNELS_PER_DEVICE {
            open.remove(own[0]);
        }
        *last_id += 1;
        let (id, (sender, changes), (refusal, closed)) = (*last_id, mpsc::channel(MAX_QUEUED), oneshot::channel());
        open.push(Open { id, device, fleets, changes: sender, refusal });
        self.note_seen(&device);
        Ok(Subscription { id, snapshot, changes, closed })
    }

    pub(crate) fn unsubscribe(&mut self, id: u64, device: &NoiseKey) {
        self.channels.open.retain(|open| open.id != id);
        self.note_seen(device);
    }

    /// The check that every request passes. Once it has seen a grant's time pass, that is stored.
    pub(crate) fn admit(&mut self, device: &NoiseKey) -> Result<wicket_pairing::time::Timestamp, Refusal> {
        let admitted = self.ledger.admit(device, now().wall);
        if admitted == Err(Refusal::Expired) {
            self.tidy();
        }
        admitted
    }

    /// Tells the fleet's holders. A channel with a full queue is closed, not left with a gap.
    pub(super) fn broadcast(&mut self, fleet: &FleetRef, message: &Arc<FromHost>) {
        let now = now().wall;
        self.channels.open.retain(|open| {
            let overflows =
                self.ledger.holds(&open.device, fleet, now) && open.changes.try_send(message.clone()).is_err();
            if overflows {
                tracing::warn!("closed a channel of the device {}, which is not reading", open.device.device_id());
            }
            !overflows
        });
    }

    /// Cuts off devices that are no longer admitted, and makes those whose fleets changed start afresh.
    pub(super) fn close_outdated_channels(&mut self) {
        for open in std::mem::take(&mut self.channels.open) {
            match self.ledger.admit(&open.device, now().wall) {
                Err(refusal) => _ = open.refusal.send(refusal),
                Ok(_) if open.fleets != self.fleets_held_by(&open.device) => {}
                Ok(_) => self.channels.open.push(open),
            }
        }
    }
}

/// A few tabs and scripts. The oldest gives way, since it is most likely a socket that died unnoticed.
const MAX_CHANNELS_PER_DEVICE: usize = 8;
/// Room for every prompt to come and go.
const MAX_QUEUED: usize = 2 * MAX_PENDING;
