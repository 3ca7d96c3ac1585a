//! Three hosts, their phones and a relay, on a fake clock and a network that delays, loses and cuts.
//!
//! Codes, handshakes, letters, syncs and ledgers are the real ones, a message at a time. What drives them stands in for
//! the daemon.

mod nodes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand::RngExt;

use self::nodes::{Message, Node, Phone, Relay};
use super::star::{DAY, Star};
use crate::keys::NoiseKey;
use crate::ledger::{Entry, Progress, Removal, Suspension};
use crate::message::Refusal;

#[test]
fn no_partition_restart_or_clock_jump_breaks_a_promise_and_all_catch_up_afterwards() {
    let (seeds, mut seen) = (super::seeds(40), BTreeMap::<_, u64>::new());
    for seed in seeds.clone() {
        Simulation::run(seed).trace.iter().for_each(|(_, _, what)| *seen.entry(*what).or_default() += 1);
    }
    println!("{seen:#?}");
    let rare =
        ["paired", "code expired", "code spent", "wrong code", "write failed", "lapsed", "phone obeyed", "synced"];
    assert!(seeds.count() == 1 || rare.iter().all(|what| seen.contains_key(what)), "{seen:?}");
}

#[test]
fn a_seed_replays_exactly() {
    let outcome = |seed| {
        let run = Simulation::run(seed);
        (run.trace.clone(), run.star.hosts.iter().map(|host| host.disk.clone()).collect::<Vec<_>>())
    };
    assert!(outcome(7) == outcome(7) && outcome(7) != outcome(8));
}

struct Simulation {
    seed: u64,
    star: Star,
    /// The true time, which no host can read.
    elapsed: Duration,
    queue: BTreeMap<(Duration, usize), Event>,
    queued: usize,
    nodes: [Node; HOSTS],
    phones: Vec<Phone>,
    relay: Relay,
    is_stormy: bool,
    /// Whether hosts get through to each other, and whether the relay keeps mail. One is enough.
    ways: (bool, bool),
    /// Revocations that a host has said it has stored.
    acknowledged: BTreeSet<NoiseKey>,
    /// What each host has stored that it will never admit again.
    shut_out: BTreeSet<(usize, NoiseKey)>,
    trace: Vec<(Duration, usize, &'static str)>,
}

enum Event {
    /// A person or the weather does something.
    Chance,
    Tick(usize),
    /// It reaches a host, unless one of the ends has restarted since.
    Arrive {
        host: usize,
        lives: Vec<(usize, u32)>,
        message: Box<Message>,
    },
}

impl Simulation {
    fn run(seed: u64) -> Self {
        let mut star = Star::new(seed, HOSTS);
        (1..HOSTS).for_each(|host| _ = star.link(host, &["a"]));
        star.settle();
        let ways = [(true, true), (true, false), (false, true)][star.rng.random_range(0..3)];
        let (elapsed, queue, nodes, phones, relay, acknowledged, shut_out, trace) = Default::default();
        let (queued, is_stormy) = (0, true);
        let mut run = Self {
            seed,
            star,
            elapsed,
            queue,
            queued,
            nodes,
            phones,
            relay,
            is_stormy,
            ways,
            acknowledged,
            shut_out,
            trace,
        };
        run.after(0..1, Event::Chance);
        (0..HOSTS).for_each(|host| run.after(0..TICK, Event::Tick(host)));
        run.until(STORM);
        run.is_stormy = false;
        run.nodes.iter_mut().for_each(|node| (node.is_cut_off, node.is_full) = (false, false));
        run.until(STORM + CALM);
        run.check_the_end();
        run
    }

    fn until(&mut self, end: Duration) {
        while let Some(next) = self.queue.first_entry().filter(|next| next.key().0 < end) {
            let ((now, _), event) = next.remove_entry();
            self.elapsed = now;
            match event {
                Event::Chance if self.is_stormy => {
                    self.chance();
                    self.after(0..20_000, Event::Chance);
                }
                Event::Chance => {}
                Event::Tick(host) => {
                    self.tick(host);
                    self.after(TICK..2 * TICK, Event::Tick(host));
                }
                Event::Arrive { host, lives, message } => {
                    if lives.iter().all(|(end, life)| self.nodes[*end].life == *life && !self.nodes[*end].is_cut_off) {
                        self.hear(host, *message);
                    }
                }
            }
            self.check();
        }
    }

    fn chance(&mut self) {
        let rng = &mut self.star.rng;
        let (host, kind, is_rare) = (rng.random_range(0..HOSTS), rng.random_range(0..20), rng.random_ratio(1, 3));
        let (jump, node) = (rng.random_range(-1.0..1.0), &mut self.nodes[host]);
        match kind {
            0..3 => self.show_code(host),
            3..8 => self.enter_code(host),
            8..10 => self.revoke_at(host),
            10..12 => self.revoke_by_mail(host),
            12..14 => node.is_cut_off = is_rare,
            14..16 => node.is_full = is_rare,
            16 => {
                (node.life, node.code, node.receipts) = (node.life + 1, None, BTreeMap::new());
                self.star.restart(host, Suspension::default());
                self.note(host, "restarted");
            }
            17 => {
                node.skew = jump * if is_rare { 200 * DAY } else { Duration::from_secs(600) }.as_secs_f64();
                self.note(host, "clock jumped");
            }
            18 if is_rare => self.relay.slots.clear(),
            _ => self.serve_old_letter(),
        }
    }

    fn after(&mut self, milliseconds: std::ops::Range<u64>, event: Event) {
        let due = self.elapsed + Duration::from_millis(self.star.rng.random_range(milliseconds));
        self.queued += 1;
        self.queue.insert((due, self.queued), event);
    }

    /// `from` is the host at the other end of the channel, if it is one.
    fn send(&mut self, from: Option<usize>, host: usize, message: Message) {
        let lives = from.into_iter().chain([host]).map(|end| (end, self.nodes[end].life)).collect();
        let delay = match self.star.rng.random_range(0..20) {
            0 if self.is_stormy => return,
            1 if self.is_stormy => 0..400_000,
            _ => 5..1500,
        };
        self.after(delay, Event::Arrive { host, lives, message: message.into() });
    }

    fn note(&mut self, host: usize, what: &'static str) {
        self.trace.push((self.elapsed, host, what));
    }

    fn check(&mut self) {
        for (host, phone) in (0..HOSTS).flat_map(|host| self.phones.iter().map(move |phone| (host, phone))) {
            let (ledger, device) = (self.star.ledger(host), phone.public);
            if ledger.admit(&device, self.now(host).wall).is_ok() {
                assert!(!self.shut_out.contains(&(host, device)), "host {host} has let a device back in");
                assert!(phone.covered.contains(&host), "host {host} admits a device that no code covered");
            }
        }
    }

    /// After each write, since only that can change a report.
    fn check_reports(&self, host: usize) {
        for removal in self.star.ledger(host).log().iter().filter_map(Entry::removal) {
            for row in self.star.ledger(host).report(std::slice::from_ref(removal), |_, _| false) {
                let named = (0..HOSTS).find(|named| self.star.id(*named) == row.host).unwrap();
                let on_disk = &self.star.ledger(named).log()[..self.star.hosts[named].disk.len()];
                let is_stored = on_disk.iter().any(|entry| entry.removal() == Some(removal));
                assert!(is_stored || row.state != Progress::Confirmed, "host {host} confirms falsely for {named}");
            }
        }
    }

    fn check_the_end(&self) {
        let revocations: Vec<_> =
            self.acknowledged.iter().map(|device| Removal::Revocation { device: *device }).collect();
        for host in 0..HOSTS {
            let rows = self.star.ledger(host).report(&revocations, |_, _| false);
            assert!(rows.iter().all(|row| row.state == Progress::Confirmed), "host {host} still waits: {rows:?}");
            for phone in self.phones.iter().filter(|phone| phone.covered.contains(&host)) {
                let verdict = self.star.ledger(host).admit(&phone.public, self.now(host).wall);
                assert_ne!(verdict, Err(Refusal::Unknown), "a grant never reached host {host}");
            }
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

const HOSTS: usize = 3;
/// In milliseconds.
const TICK: u64 = 20_000;
const STORM: Duration = Duration::from_secs(20 * 60);
const CALM: Duration = Duration::from_secs(10 * 60);
