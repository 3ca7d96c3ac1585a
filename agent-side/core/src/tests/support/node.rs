//! One host with its disk and its clocks, and the exchanges with it that take no time.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use wicket_api::admin::CodeFor;
use wicket_api::config::Config;
use wicket_api::{Error, FleetName};
use wicket_pairing::card::Route;
use wicket_pairing::code::Code;
use wicket_pairing::keys::{HostKeys, NoiseKey, NoiseSecret};
use wicket_pairing::message::Introduction;
use wicket_pairing::pair::{Joiner, Joining, Reservation};
use wicket_pairing::time::{Now, Timestamp};

use super::disk::Disk;
use super::rng;
use crate::peers::{Exchange, SyncError, SyncStep};
use crate::{Connection, Host, Order, Output, Reading};

pub(crate) struct Node {
    pub(crate) host: Host,
    pub(crate) keys: Arc<HostKeys>,
    pub(crate) disk: Disk,
    pub(crate) config: Config,
    pub(crate) clocks: Reading,
    pub(crate) rng: StdRng,
}

impl Node {
    /// A host with the fleets `a` and `b`. It is not connected yet.
    pub(crate) fn new(name: &str, seed: u64) -> Self {
        let mut rng = rng(seed);
        let (keys, disk) = (Arc::new(HostKeys::generate(&mut rng)), Disk::default());
        let config: Config =
            serde_json::from_value(serde_json::json!({"name": name, "relay": "relay.example"})).unwrap();
        let now = Now { wall: Timestamp(1_800_000_000_000), monotonic: Duration::ZERO };
        let clocks = Reading { now, uptime: Duration::ZERO };
        let mut host = open(&keys, &config, &disk, &mut rng, clocks).unwrap();
        for fleet in ["a", "b"] {
            host.add_fleet(&FleetName::new(fleet).unwrap(), vec![format!("/{fleet}")]).unwrap();
        }
        Self { host, keys, disk, config, clocks, rng }
    }

    /// The same host, started anew on an image of its disk. It is not connected yet.
    pub(crate) fn start_copy(&self) -> Self {
        let (keys, disk, config, clocks) = (self.keys.clone(), self.disk.image(), self.config.clone(), self.clocks);
        let mut rng = rng(0);
        let host = open(&keys, &config, &disk, &mut rng, clocks).unwrap();
        Self { host, keys, disk, config, clocks, rng }
    }

    pub(crate) fn route(&self) -> Route {
        self.config.routes().remove(0)
    }

    pub(crate) fn key(&self) -> NoiseKey {
        self.keys.noise().public()
    }

    /// Moves the clocks on. The host does not notice until its next step.
    pub(crate) fn pass(&mut self, time: Duration) {
        self.clocks.now.monotonic += time;
        self.sleep(time);
    }

    /// As [`Self::pass`], but the monotonic clock stands still.
    pub(crate) fn sleep(&mut self, time: Duration) {
        self.clocks.now.wall = self.clocks.now.wall + time;
        self.clocks.uptime += time;
    }

    /// Begins a step.
    pub(crate) fn step(&mut self) -> &mut Host {
        self.host.set_time(self.clocks);
        &mut self.host
    }

    /// Kills the daemon and starts it again. That fails if it has something to store and the disk is full.
    pub(crate) fn restart(&mut self) -> Result<(), Error> {
        self.disk.crash();
        self.host = open(&self.keys, &self.config, &self.disk, &mut self.rng, self.clocks)?;
        self.host.set_connection(&self.route(), Connection::Trying(None));
        self.host.resume();
        Ok(())
    }

    pub(crate) fn outputs(&mut self) -> Vec<Output> {
        std::iter::from_fn(|| self.host.poll_output()).collect()
    }

    /// Connects anew, and returns the round of mail that the host asks for.
    pub(crate) fn dial_relay(&mut self) -> u32 {
        let route = self.route();
        self.step().set_connection(&route, Connection::Trying(None));
        self.outputs();
        self.host.set_connection(&route, Connection::Up);
        let round = |output| if let Output::Uplink(_, Order::Collect(round)) = output { Some(round) } else { None };
        self.outputs().into_iter().find_map(round).unwrap()
    }

    /// Connects anew, and catches up with an empty mailbox and linked hosts that are offline.
    pub(crate) fn connect(&mut self) {
        let (round, route) = (self.dial_relay(), self.route());
        self.host.note_collected(&route, round);
        self.fail_jobs();
        assert!(self.host.is_caught_up());
    }

    pub(crate) fn fail_jobs(&mut self) {
        for job in self.host.due_peer_jobs().0 {
            self.host.finish_peer_job(&job, Some("It is offline.".into()));
        }
    }

    /// Runs a joiner's side of the handshake with the right code.
    pub(crate) fn reserve(&mut self, code: &Code, joiner: Joiner, key: &NoiseSecret, name: &str) -> Reservation {
        let (joining, first) = Joining::start(code, joiner, key, &mut self.rng).unwrap();
        let (attempt, reply) = self.host.greet(code.nameplate(), &first).unwrap();
        let (_, third) = joining.finish(&reply, &Introduction::named(name)).unwrap();
        self.host.test_guess(code.nameplate(), attempt, &third).unwrap().0.verdict.unwrap()
    }

    /// Links `other` to this desk, which may then hand out both of its fleets.
    pub(crate) fn link(&mut self, other: &mut Self) {
        let code = self.step().offer(&CodeFor::Host).unwrap().code;
        let proof = self.reserve(&code, Joiner::Host, other.keys.noise(), &other.config.name);
        let (link, _) = self.host.link(&code, proof, other.host.card().unwrap().clone()).unwrap();
        let fleets = ["a", "b"].map(|name| FleetName::new(name).unwrap());
        other.step().join(link, self.host.card().unwrap().clone(), &fleets).unwrap();
        other.sync(self).unwrap();
    }

    /// Dials `other`, and runs the sync to its end.
    pub(crate) fn sync(&mut self, other: &mut Self) -> Result<(), SyncError> {
        let mut dialled = self.step().begin_sync(other.host.card().unwrap());
        let mut accepted = match other.step().accept_sync(self.key()) {
            Ok(accepted) => accepted,
            Err(parting) => {
                self.host.poll_sync(&mut dialled)?;
                return self.host.receive_sync(&mut dialled, parting);
            }
        };
        loop {
            let is_done = send_all((self, &mut dialled), (other, &mut accepted))?;
            if send_all((other, &mut accepted), (self, &mut dialled))? && is_done {
                return Ok(());
            }
        }
    }
}

/// Returns whether the sender's side is done.
fn send_all(from: (&mut Node, &mut Exchange), to: (&mut Node, &mut Exchange)) -> Result<bool, SyncError> {
    loop {
        match from.0.host.poll_sync(from.1)? {
            SyncStep::Send(message) => to.0.host.receive_sync(to.1, message)?,
            SyncStep::Receive => return Ok(false),
            SyncStep::Done => return Ok(true),
        }
    }
}

fn open(
    keys: &Arc<HostKeys>,
    config: &Config,
    disk: &Disk,
    seeds: &mut StdRng,
    clocks: Reading,
) -> Result<Host, Error> {
    Host::open(keys.clone(), Some(config.clone()), disk.storage(), Box::new(rng(seeds.random())), clocks)
}
