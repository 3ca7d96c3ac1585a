//! The servers that confined runs have started: who may open one, the channels that are open, and their cookies.

use std::time::Duration;

use wicket_pairing::activity::RunId;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::Ledger;
use wicket_pairing::right::Right;
use wicket_pairing::sandbox::{DevServer, LaunchId};
use wicket_pairing::time::Now;

use super::Runs;
use crate::apps::Jar;
use crate::env::Env;
use crate::fleets::Fleets;
use crate::output::{ChannelId, Output};

/// Each list has its oldest first.
#[derive(Default)]
pub(crate) struct DevServers {
    channels: Vec<(ChannelId, DevServerGrant)>,
    /// Never stored, since they are of no use once the launch has ended.
    jars: Vec<(DevServerGrant, Jar)>,
    unlocks: Vec<Unlock>,
}

/// Proof that a device may use one port of one launch now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DevServerGrant {
    device: NoiseKey,
    server: DevServer,
    launch: LaunchId,
}

/// A device's passkey, given for a run's servers.
struct Unlock {
    device: NoiseKey,
    run: RunId,
    at: Now,
}

/// What a grant is checked against.
#[derive(Clone, Copy)]
pub(crate) struct Rights<'a> {
    pub(crate) ledger: &'a Ledger,
    pub(crate) fleets: &'a Fleets,
    pub(crate) runs: &'a Runs,
    pub(crate) now: Now,
}

impl DevServers {
    /// A device that has too many channels loses its oldest, which is most likely a socket that died unnoticed.
    pub(crate) fn open(
        &mut self,
        env: &mut Env,
        rights: Rights<'_>,
        device: NoiseKey,
        server: DevServer,
        needs_passkey: bool,
    ) -> Option<ChannelId> {
        let grant = rights.grant(device, server)?;
        if needs_passkey && !self.is_unlocked(device, server.run, rights.now) {
            return None;
        }
        let own = self.channels.iter().rev().filter(|(_, grant)| grant.device == device).map(|(id, _)| *id);
        let surplus: Vec<_> = own.skip(MAX_CHANNELS_PER_DEVICE - 1).collect();
        self.close_if(env, |id, _| surplus.contains(&id));
        Some(self.channels.push_mut((ChannelId(env.next_id()), grant)).0)
    }

    /// Only for a request that has passed the passkey check.
    pub(crate) fn unlock(&mut self, device: NoiseKey, run: RunId, now: Now) {
        self.unlocks.retain(|unlock| unlock.device != device || unlock.run != run);
        if self.unlocks.len() >= MAX_KEPT {
            self.unlocks.remove(0);
        }
        self.unlocks.push(Unlock { device, run, at: now });
    }

    /// Checks one request against the ledger and the run as they are now.
    pub(crate) fn authorize(&self, rights: Rights<'_>, channel: ChannelId) -> Option<DevServerGrant> {
        let (_, grant) = self.channels.iter().find(|(id, _)| *id == channel)?;
        rights.still_give(grant).then_some(*grant)
    }

    pub(crate) fn jar(&mut self, grant: &DevServerGrant) -> &mut Jar {
        let known = self.jars.iter().position(|(owner, _)| owner == grant);
        let entry = known.map_or_else(|| (*grant, Jar::default()), |index| self.jars.remove(index));
        if self.jars.len() >= MAX_KEPT {
            self.jars.remove(0);
        }
        &mut self.jars.push_mut(entry).1
    }

    pub(crate) fn forget(&mut self, channel: ChannelId) {
        self.channels.retain(|(id, _)| *id != channel);
    }

    pub(crate) fn close_all(&mut self, env: &mut Env) {
        self.close_if(env, |_, _| true);
    }

    pub(crate) fn close_outdated(&mut self, env: &mut Env, rights: Rights<'_>) {
        self.close_if(env, |_, grant| !rights.still_give(grant));
    }

    fn is_unlocked(&self, device: NoiseKey, run: RunId, now: Now) -> bool {
        let unlock = self.unlocks.iter().find(|unlock| unlock.device == device && unlock.run == run);
        unlock.is_some_and(|unlock| now.since(unlock.at) < UNLOCK_LIFETIME)
    }

    fn close_if(&mut self, env: &mut Env, must_close: impl Fn(ChannelId, &DevServerGrant) -> bool) {
        for (id, _) in self.channels.extract_if(.., |(id, grant)| must_close(*id, grant)) {
            env.output(Output::Close(id, None));
        }
    }
}

impl Rights<'_> {
    /// A dev server may hand out any file of the project, and may run what it is sent. So it takes both rights. The
    /// ledger gives no guest a fleet.
    fn grant(self, device: NoiseKey, server: DevServer) -> Option<DevServerGrant> {
        let run = self.runs.get(server.run)?;
        let fleet = run.current_fleet(self.fleets)?;
        let launch = run.launch()?;
        let is_listed = run.info.sandbox.as_ref()?.ports.contains(&server.port);
        let may_read = self.ledger.may(&device, Right::Read, fleet, self.now.wall);
        let may_send = self.ledger.may(&device, Right::Send, fleet, self.now.wall);
        (is_listed && may_read && may_send).then_some(DevServerGrant { device, server, launch })
    }

    fn still_give(self, earlier: &DevServerGrant) -> bool {
        self.grant(earlier.device, earlier.server) == Some(*earlier)
    }
}

impl DevServerGrant {
    /// The launch whose runner reaches the server.
    pub fn launch(&self) -> LaunchId {
        self.launch
    }

    /// The server's port in that launch's sandbox.
    pub fn port(&self) -> u16 {
        self.server.port
    }
}

/// A few tabs.
const MAX_CHANNELS_PER_DEVICE: usize = 4;
/// Cookie jars, and unlocks. Losing one only costs a sign-in.
const MAX_KEPT: usize = 32;
/// A phone opens a new channel each time that it wakes, and should not need its passkey for each.
const UNLOCK_LIFETIME: Duration = Duration::from_secs(60 * 60);
