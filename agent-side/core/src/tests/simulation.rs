//! Three real hosts with their phones and agents, on fake clocks, disks that fill up, and a network that delays, loses
//! and cuts. Only the driver, the relay and the people are imitated.

mod agents;
mod checks;
mod network;
mod phones;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use wicket_pairing::keys::NoiseKey;

use self::agents::Agent;
use self::network::{Relay, Sync};
use self::phones::{Phone, Shown};
use super::support::{DAY, Node, rng};
use crate::{ChannelId, Output};

#[test]
fn no_partition_restart_full_disk_or_clock_jump_breaks_a_promise_and_all_catch_up_afterwards() {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let seeds = number("WICKET_SEED").map_or(0..number("WICKET_SEEDS").unwrap_or(40), |seed| seed..seed + 1);
    let mut seen = BTreeMap::<_, u64>::new();
    for seed in seeds.clone() {
        for (_, _, what) in &Simulation::run(seed).trace {
            *seen.entry(*what).or_default() += 1;
        }
    }
    println!("{seen:#?}");
    let missing: Vec<_> = RARE_EVENTS.iter().filter(|what| !seen.contains_key(*what)).collect();
    assert!(seeds.count() < 40 || missing.is_empty(), "no seed got as far as {missing:?}");
}

#[test]
fn a_seed_replays_exactly() {
    let outcome = |seed| {
        let run = Simulation::run(seed);
        let ledger = |site: &Site| site.node.disk.contents().entries.iter().map(|entry| entry.id()).collect::<Vec<_>>();
        (run.trace.clone(), run.sites.iter().map(ledger).collect::<Vec<_>>())
    };
    let first = outcome(7);
    assert!(first == outcome(7) && first != outcome(8));
}

struct Simulation {
    seed: u64,
    rng: StdRng,
    /// The true time, which no host can read.
    elapsed: Duration,
    queue: BTreeMap<(Duration, usize), Action>,
    queued: usize,
    sites: Vec<Site>,
    phones: Vec<Phone>,
    relay: Relay,
    syncs: BTreeMap<usize, Sync>,
    is_stormy: bool,
    /// Whether hosts get through to each other, and whether their letters do. One is enough.
    can_sync: bool,
    can_mail: bool,
    /// Revocations that a host has said it has stored.
    acknowledged: BTreeSet<NoiseKey>,
    trace: Vec<(Duration, usize, &'static str)>,
}

type Action = Box<dyn FnOnce(&mut Simulation)>;

/// A host, and what its driver and its owner know.
struct Site {
    node: Node,
    /// The true time at which its clocks were last moved on.
    clocks_at: Duration,
    /// Counts the daemon's restarts.
    life: u32,
    is_cut_off: bool,
    /// Counts its connections. What was on its way on one is lost with it.
    connection: u32,
    is_connected: bool,
    /// When the last thing that is on its way from the relay arrives. Nothing overtakes it.
    last_arrival: Duration,
    /// The round of mail that it has yet to be given, and when it asked for that on its monotonic clock.
    awaited_mail: Option<(u32, Duration)>,
    code: Option<Shown>,
    /// The phone at the other end of each.
    channels: BTreeMap<ChannelId, usize>,
    /// One in each fleet.
    agents: [Agent; 2],
    /// The devices of which it has stored that it will never admit them again.
    shut_out: BTreeSet<NoiseKey>,
    /// How many entries its disk held at the last check.
    entries_checked: usize,
}

impl Simulation {
    fn run(seed: u64) -> Self {
        let mut rng = rng(seed);
        let (can_sync, can_mail) = [(true, true), (true, false), (false, true)][rng.random_range(0..3)];
        let mut run = Self {
            seed,
            sites: linked_hosts(&mut rng).into_iter().map(Site::new).collect(),
            rng,
            elapsed: Duration::ZERO,
            queue: BTreeMap::new(),
            queued: 0,
            phones: Vec::new(),
            relay: Relay::default(),
            syncs: BTreeMap::new(),
            is_stormy: true,
            can_sync,
            can_mail,
            acknowledged: BTreeSet::new(),
            trace: Vec::new(),
        };
        for host in 0..HOSTS {
            run.disconnect(host);
            run.tick(host);
        }
        run.chance();
        run.until(STORM);

        run.is_stormy = false;
        for site in &mut run.sites {
            site.is_cut_off = false;
            site.node.disk.contents().is_full = false;
        }
        run.until(STORM + CALM);
        run.check_revocations_are_confirmed();
        // Each host is given all its mail again. What a phone's letter starts then needs time to spread.
        (0..HOSTS).for_each(|host| run.disconnect(host));
        run.until(STORM + CALM + CALM / 2);
        run.check_the_end();
        run
    }

    fn until(&mut self, end: Duration) {
        while let Some(next) = self.queue.first_entry().filter(|next| next.key().0 < end) {
            let ((now, _), action) = next.remove_entry();
            self.elapsed = now;
            action(self);
        }
    }

    fn at(&mut self, due: Duration, action: impl FnOnce(&mut Self) + 'static) {
        self.queued += 1;
        self.queue.insert((due, self.queued), Box::new(action));
    }

    fn after(&mut self, milliseconds: Range<u64>, action: impl FnOnce(&mut Self) + 'static) {
        let due = self.elapsed + Duration::from_millis(self.rng.random_range(milliseconds));
        self.at(due, action);
    }

    /// Makes one step of a host, as its driver would, and checks what has come of it.
    fn step<T>(&mut self, host: usize, work: impl FnOnce(&mut crate::Host) -> T) -> T {
        let site = &mut self.sites[host];
        site.node.pass(self.elapsed - std::mem::replace(&mut site.clocks_at, self.elapsed));
        let result = work(site.node.step());
        let mut has_changed = false;
        for output in site.node.outputs() {
            match output {
                Output::Flush(channel) => self.after(5..500, move |run| run.read_channel(host, channel)),
                Output::Close(channel, _) => drop(self.sites[host].channels.remove(&channel)),
                Output::Resolve(prompt, resolution) => self.resolve(host, prompt, &resolution),
                Output::Uplink(_, order) => self.give_order(host, order),
                Output::Changed => has_changed = true,
                Output::Code(..)
                | Output::Runner(_)
                | Output::Follower(..)
                | Output::Log(..)
                | Output::RollBack(_)
                | Output::BoardChanged => {}
            }
        }
        self.check_host(host);
        if has_changed {
            self.after(0..5, move |run| run.start_jobs(host));
        }
        result
    }

    fn tick(&mut self, host: usize) {
        let pause = self.step(host, crate::Host::tick);
        let site = &self.sites[host];
        if site.node.host.is_connection_stale(&site.node.route()) {
            self.note(host, "stale connection");
            self.disconnect(host);
        }
        self.start_jobs(host);
        self.at(self.elapsed + pause, move |run| run.tick(host));
    }

    /// A person or the weather does something.
    fn chance(&mut self) {
        if !self.is_stormy {
            return;
        }
        let (host, is_rare) = (self.rng.random_range(0..HOSTS), self.rng.random_ratio(1, 3));
        match self.rng.random_range(0..60) {
            0..4 => {
                self.show_code(host);
                self.after(0..10_000, move |run| run.enter_code(host));
            }
            4..7 => self.enter_code(host),
            7..21 => self.connect_phone(host),
            21..37 => self.make_call(host),
            37..40 => self.give_instruction(host),
            40 => self.revoke_at_desk(host),
            41..43 => self.revoke_by_mail(host),
            43..47 => self.sites[host].is_cut_off = is_rare,
            47..51 => self.sites[host].node.disk.contents().is_full = is_rare,
            51..53 => self.restart(host),
            53 => self.disconnect(host),
            54 => self.sleep(host, is_rare),
            55 => self.set_clock(host, is_rare),
            56 if is_rare => self.relay.lose_letters(),
            _ => self.replay_old_letter(),
        }
        self.after(0..2500, Self::chance);
    }

    fn restart(&mut self, host: usize) {
        self.step(host, |_| ());
        self.cut_connection(host);
        let site = &mut self.sites[host];
        site.life += 1;
        site.code = None;
        // The owner frees some space if the daemon will not start without.
        if site.node.restart().is_err() {
            site.node.disk.contents().is_full = false;
            site.node.restart().unwrap();
        }
        self.note(host, "restarted");
        self.resume_agents(host);
        self.step(host, crate::Host::finish_resuming);
        self.disconnect(host);
    }

    /// The connection may or may not survive, and the host cannot tell.
    fn sleep(&mut self, host: usize, is_long: bool) {
        self.step(host, |_| ());
        let time = if is_long { 100 * DAY } else { Duration::from_secs(600) }.mul_f64(self.rng.random_range(0.1..1.0));
        self.sites[host].node.sleep(time);
        self.sites[host].connection += u32::from(self.rng.random::<bool>());
        self.note(host, "slept");
        self.step(host, |_| ());
    }

    fn set_clock(&mut self, host: usize, is_far: bool) {
        let jump = if is_far { 200 * DAY } else { Duration::from_secs(600) }.mul_f64(self.rng.random_range(0.1..1.0));
        let site = &mut self.sites[host];
        let wall = &mut site.node.clocks.now.wall;
        *wall = if self.rng.random() { *wall + jump } else { *wall - jump };
        if let Some(code) = &mut site.code {
            code.has_clock_jumped = true;
        }
        self.note(host, "clock jumped");
    }

    fn note(&mut self, host: usize, what: &'static str) {
        self.trace.push((self.elapsed, host, what));
    }
}

impl Site {
    fn new(node: Node) -> Self {
        Self {
            node,
            clocks_at: Duration::ZERO,
            life: 0,
            is_cut_off: false,
            connection: 0,
            is_connected: false,
            last_arrival: Duration::ZERO,
            awaited_mail: None,
            code: None,
            channels: BTreeMap::new(),
            agents: Default::default(),
            shut_out: BTreeSet::new(),
            entries_checked: 0,
        }
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.trace.iter().for_each(|(time, host, what)| println!("{time:>10.1?} host {host}: {what}"));
            println!("To replay this, set WICKET_SEED={}", self.seed);
        }
    }
}

/// The desk, and then the hosts that have joined it. Each knows all the others.
fn linked_hosts(rng: &mut StdRng) -> Vec<Node> {
    let mut nodes: Vec<_> = (0..HOSTS).map(|host| Node::new(&format!("host-{host}"), rng.random())).collect();
    let (desk, others) = nodes.split_first_mut().unwrap();
    desk.connect();
    others.iter_mut().for_each(|other| desk.link(other));
    others.iter_mut().for_each(|other| desk.sync(other).unwrap());
    nodes
}

const HOSTS: usize = 3;
const DESK: usize = 0;
const FLEETS: [&str; 2] = ["a", "b"];
const STORM: Duration = Duration::from_secs(8 * 60);
/// Time for a few of the longest pauses between tries.
const CALM: Duration = Duration::from_secs(4 * 60);
/// A run of the usual seeds that lacks one of these has not tested what it should.
const RARE_EVENTS: [&str; 16] = [
    "paired",
    "code spent",
    "code refused",
    "write failed",
    "lapsed",
    "synced",
    "sync failed",
    "letter held",
    "phone obeyed",
    "kept out during a catch-up",
    "stale connection",
    "allowed",
    "late answer",
    "prompt resumed",
    "stopped",
    "call stopped after a restart",
];
