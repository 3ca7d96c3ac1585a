//! The control channels that are open, and the queue of messages for each.

mod view;
mod watches;

use std::collections::VecDeque;
use std::sync::Arc;

use wicket_pairing::channel::Via;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetRef, Ledger};
use wicket_pairing::message::{FromHost, MAX_PENDING, Refusal};

pub(crate) use self::view::{View, farewell};
use self::watches::Watches;
use crate::env::Env;
use crate::fleets::Fleets;
use crate::output::{ChannelId, Output};

/// Says how a channel is carried, which can change while it is open.
pub type ViaSource = Box<dyn Fn() -> Via + Send>;

#[derive(Default)]
pub(crate) struct Channels {
    /// Oldest first.
    open: Vec<Channel>,
}

struct Channel {
    id: ChannelId,
    device: NoiseKey,
    via: ViaSource,
    view: View,
    watches: Watches,
    queue: VecDeque<Arc<FromHost>>,
}

impl Channels {
    /// A device that has too many loses its oldest, which is most likely a socket that died unnoticed.
    pub(crate) fn open(&mut self, env: &mut Env, device: NoiseKey, via: ViaSource, view: View) -> ChannelId {
        let own: Vec<_> = self.open.iter().filter(|channel| channel.device == device).map(|it| it.id).collect();
        if own.len() >= MAX_CHANNELS_PER_DEVICE {
            self.keep_if(env, |_, channel| channel.id != own[0]);
        }
        let id = ChannelId(env.next_id());
        self.open.push(Channel { id, device, via, view, watches: Watches::default(), queue: VecDeque::new() });
        id
    }

    /// For a channel that has ended by itself.
    pub(crate) fn forget(&mut self, id: ChannelId) {
        self.open.retain(|channel| channel.id != id);
    }

    pub(crate) fn close_all(&mut self, env: &mut Env) {
        self.keep_if(env, |_, _| false);
    }

    /// Cuts off devices that are no longer admitted, and makes those whose view has changed connect again.
    pub(crate) fn close_outdated(&mut self, env: &mut Env, ledger: &Ledger, fleets: &Fleets) {
        self.open.retain(|channel| {
            let refusal: Option<Refusal> = match View::of(ledger, fleets, &channel.device, env.now.wall) {
                Ok(view) if view == channel.view => return true,
                Ok(_) => None,
                Err(refusal) => Some(refusal),
            };
            env.output(Output::Close(channel.id, refusal));
            false
        });
    }

    /// None once the channel is closing.
    pub(crate) fn device(&self, id: ChannelId) -> Option<NoiseKey> {
        self.open.iter().find(|channel| channel.id == id).map(|channel| channel.device)
    }

    pub(crate) fn online_devices(&self) -> Vec<NoiseKey> {
        self.open.iter().map(|channel| channel.device).collect()
    }

    pub(crate) fn is_online(&self, device: &NoiseKey) -> bool {
        self.open.iter().any(|channel| channel.device == *device)
    }

    /// How the device's newest channel is carried.
    pub(crate) fn via(&self, device: &NoiseKey) -> Option<Via> {
        self.open.iter().rfind(|channel| channel.device == *device).map(|channel| (channel.via)())
    }

    pub(crate) fn next_message(&mut self, id: ChannelId) -> Option<Arc<FromHost>> {
        self.get(id)?.queue.pop_front()
    }

    /// Unlike a reply, this comes after what is already queued.
    pub(crate) fn send(&mut self, env: &mut Env, id: ChannelId, message: FromHost) {
        let message = Arc::new(message);
        self.keep_if(env, |env, channel| channel.id != id || channel.send(env, &message));
    }

    pub(crate) fn send_to_device(&mut self, env: &mut Env, device: &NoiseKey, message: FromHost) {
        let message = Arc::new(message);
        self.keep_if(env, |env, channel| channel.device != *device || channel.send(env, &message));
    }

    /// Tells the fleet's holders.
    pub(crate) fn broadcast(&mut self, env: &mut Env, ledger: &Ledger, fleet: &FleetRef, message: &Arc<FromHost>) {
        self.keep_if(env, |env, channel| {
            let holds_fleet = ledger.holds(&channel.device, fleet, env.now.wall);
            !holds_fleet || channel.send(env, message)
        });
    }

    /// For news that a slow phone can do without, so that it keeps its channel for the prompts.
    pub(crate) fn offer(&mut self, env: &mut Env, is_for: impl Fn(&NoiseKey) -> bool, message: &Arc<FromHost>) {
        self.keep_if(env, |env, channel| {
            let is_told = channel.keeps_up() && is_for(&channel.device);
            !is_told || channel.send(env, message)
        });
    }

    fn get(&mut self, id: ChannelId) -> Option<&mut Channel> {
        self.open.iter_mut().find(|channel| channel.id == id)
    }

    /// Closes each channel for which `may_stay` returns false. Its device connects again, and gets the full state.
    fn keep_if(&mut self, env: &mut Env, mut may_stay: impl FnMut(&mut Env, &mut Channel) -> bool) {
        self.open.retain_mut(|channel| {
            let stays = may_stay(env, channel);
            if !stays {
                env.output(Output::Close(channel.id, None));
            }
            stays
        });
    }
}

impl Channel {
    /// Returns whether the channel may stay. One with a full queue is closed, not left with a gap.
    fn send(&mut self, env: &mut Env, message: &Arc<FromHost>) -> bool {
        if !self.view.may_hear(message) {
            return true;
        }
        if self.queue.len() >= MAX_QUEUED {
            tracing::warn!("closed a channel of the device {}, which is not reading", self.device.device_id());
            return false;
        }
        if self.queue.is_empty() {
            env.output(Output::Flush(self.id));
        }
        self.queue.push_back(message.clone());
        true
    }

    /// For messages that can be large. Returns whether the channel may stay.
    fn send_large(&mut self, env: &mut Env, message: &Arc<FromHost>) -> bool {
        self.keeps_up() && self.send(env, message)
    }

    fn keeps_up(&self) -> bool {
        self.queue.len() < MAX_BACKLOG
    }
}

/// A few tabs and scripts.
const MAX_CHANNELS_PER_DEVICE: usize = 8;
/// Room for every prompt to come and go.
const MAX_QUEUED: usize = 2 * MAX_PENDING;
/// Lists of devices are large, so a channel with this many messages waiting is closed rather than given another.
const MAX_BACKLOG: usize = 32;
