//! The run channels that are open, and what each may do.

use wicket_pairing::activity::RunId;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetRef, Ledger};
use wicket_pairing::right::Right;
use wicket_pairing::time::Timestamp;

use crate::env::Env;
use crate::output::{ChannelId, Output};

/// Oldest first.
#[derive(Default)]
pub(crate) struct RunChannels(Vec<RunChannel>);

struct RunChannel {
    id: ChannelId,
    device: NoiseKey,
    run: RunId,
    /// The run's fleet when the channel opened. If the run moves, the channel closes.
    fleet: FleetRef,
}

/// What a device may do on a run's channel now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunAccess {
    /// The run.
    pub run: RunId,
    /// Whether it may be sent the log and the changes.
    pub may_read: bool,
    /// Whether it may leave an image.
    pub may_send: bool,
}

impl RunChannels {
    /// A device that has too many loses its oldest, which is most likely a socket that died unnoticed.
    pub(crate) fn open(
        &mut self,
        env: &mut Env,
        ledger: &Ledger,
        device: NoiseKey,
        run: RunId,
        fleet: &FleetRef,
    ) -> Option<ChannelId> {
        let channel = RunChannel { id: ChannelId(env.next_id()), device, run, fleet: fleet.clone() };
        channel.access(ledger, Some(fleet), env.now.wall)?;
        let own = self.0.iter().rev().filter(|channel| channel.device == device).map(|channel| channel.id);
        let surplus: Vec<_> = own.skip(MAX_PER_DEVICE - 1).collect();
        self.close_if(env, |channel| surplus.contains(&channel.id));
        Some(self.0.push_mut(channel).id)
    }

    pub(crate) fn forget(&mut self, id: ChannelId) {
        self.0.retain(|channel| channel.id != id);
    }

    pub(crate) fn close_all(&mut self, env: &mut Env) {
        self.close_if(env, |_| true);
    }

    /// Closes the channels that may no longer do anything.
    pub(crate) fn close_outdated<'a>(
        &mut self,
        env: &mut Env,
        ledger: &Ledger,
        fleet_of: impl Fn(RunId) -> Option<&'a FleetRef>,
    ) {
        let now = env.now.wall;
        self.close_if(env, |channel| channel.access(ledger, fleet_of(channel.run), now).is_none());
    }

    pub(crate) fn access<'a>(
        &self,
        id: ChannelId,
        ledger: &Ledger,
        fleet_of: impl Fn(RunId) -> Option<&'a FleetRef>,
        now: Timestamp,
    ) -> Option<RunAccess> {
        let channel = self.0.iter().find(|channel| channel.id == id)?;
        channel.access(ledger, fleet_of(channel.run), now)
    }

    fn close_if(&mut self, env: &mut Env, must_close: impl Fn(&RunChannel) -> bool) {
        for channel in self.0.extract_if(.., |channel| must_close(channel)) {
            env.output(Output::Close(channel.id, None));
        }
    }
}

impl RunChannel {
    fn access(&self, ledger: &Ledger, current_fleet: Option<&FleetRef>, now: Timestamp) -> Option<RunAccess> {
        if current_fleet != Some(&self.fleet) {
            return None;
        }
        let may_read = ledger.may(&self.device, Right::Read, &self.fleet, now);
        let may_send = ledger.may(&self.device, Right::Send, &self.fleet, now);
        (may_read || may_send).then_some(RunAccess { run: self.run, may_read, may_send })
    }
}

/// A few tabs and scripts.
const MAX_PER_DEVICE: usize = 8;
