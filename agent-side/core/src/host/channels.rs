//! Opening and closing a device's control channel.

use std::sync::Arc;

use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::{FromHost, Refusal};
use wicket_pairing::right::Right;

use super::Host;
use crate::apps::Tiles;
use crate::channels::{self, ViaSource, View};
use crate::devices::note_seen;
use crate::output::ChannelId;

impl Host {
    /// Admits a device whose handshake is confirmed. Returns its channel, and the messages with the full current state,
    /// which go out ahead of the channel's queue.
    ///
    /// If it fails without a refusal, the device should simply try again.
    pub fn open_channel(
        &mut self,
        device: NoiseKey,
        via: ViaSource,
    ) -> Result<(ChannelId, Vec<Arc<FromHost>>), Option<Refusal>> {
        let card = self.card().filter(|_| self.is_caught_up()).ok_or(None)?.signed().clone();
        self.record_expiries();
        self.renew_guest(&device);
        let now = self.env.now.wall;
        let view = View::of(&self.ledger, &self.fleets, &device, now)?;
        let tiles = self.apps.tiles(&self.ledger, &device, now);

        let mut state: Vec<_> = view.greeting(card, &device, now).into_iter().map(Arc::new).collect();
        for pending in self.prompts.pending() {
            if self.ledger.holds(&device, &pending.asker().fleet, now) {
                state.push(pending.announcement());
            }
            if self.ledger.may(&device, Right::Read, &pending.asker().fleet, now) {
                state.extend(self.words_for(pending).map(Arc::new));
            }
        }
        state.extend(tiles.changes_since(&Tiles::default()).into_iter().map(Arc::new));
        state.push(Arc::new(FromHost::Current));
        state.retain(|message| view.may_hear(message));

        let is_first_visit = self.device_view().last_seen(&device).is_none();
        if is_first_visit {
            self.sync_with_all();
        }
        let channel = self.channels.open(&mut self.env, device, via, view);
        self.channels.watch_tiles(channel, tiles);
        note_seen(&mut self.env, &device, now);
        self.env.signal_boards();
        Ok((channel, state))
    }

    /// Takes the next message out of a channel's queue.
    pub fn next_message(&mut self, channel: ChannelId) -> Option<Arc<FromHost>> {
        self.channels.next_message(channel)
    }

    /// A control channel has ended, for whatever reason.
    pub fn note_channel_closed(&mut self, channel: ChannelId, device: &NoiseKey) {
        let now = self.env.now.wall;
        self.channels.forget(channel);
        note_seen(&mut self.env, device, now);
        self.env.signal_boards();
    }

    /// The last messages for a device that is refused.
    pub fn farewell(&self, device: &NoiseKey, reason: Refusal) -> Vec<FromHost> {
        channels::farewell(&self.ledger, device, reason, self.env.now.wall)
    }
}
