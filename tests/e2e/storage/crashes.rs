//! The daemon, the relay or the command is killed at work. What was acknowledged must stand, and nothing half done.

mod runs_and_apps;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::process::{Finished, Running, setting, soon, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

struct Run {
    world: World,
    rng: StdRng,
    /// How long each kind of work takes when it is left alone.
    usual: BTreeMap<&'static str, Duration>,
    /// How often each kind was acknowledged in spite of the kill, and how often not.
    counts: BTreeMap<&'static str, [u32; 2]>,
    active: Vec<String>,
    revoked: Vec<String>,
    page: String,
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_and_no_revoked_device_returns() {
    let mut run = Run::new(setting("WICKET_SEED", 0)).await;
    // The first of each kind only takes its time.
    for round in 0..setting("WICKET_CRASHES", 24) + 4 {
        let name = format!("p{round}");
        match round % 4 {
            0 => run.pair(&name).await,
            1 => run.answer(&name).await,
            2 => run.revoke(&name).await,
            _ => run.deploy(&name).await,
        }
        run.check_devices().await;
    }
    for phone in &run.revoked {
        assert_eq!(RawChannel::verdict(&RawChannel::host_of(&run.world, phone)).await, "revoked");
    }
    assert_eq!(run.world.host(&["audit", "verify"]).one().await["intact"], true);
    println!("acknowledged, and not: {:?}", run.counts);
}

impl Run {
    async fn new(seed: u64) -> Self {
        let (world, rng) = (World::new().await, StdRng::seed_from_u64(seed));
        world.pair("own", &[]).await;
        let (usual, counts, active, revoked, page) = Default::default();
        Self { world, rng, usual, counts, active, revoked, page }
    }

    async fn pair(&mut self, name: &str) {
        let (desk, offer) = self.world.offer(&[]).await;
        let phone = self.world.phone(name, &["pair", text(&offer["link"]), "--name", name]);
        let is_paired = self.crash_during("pairing", phone).await.code == Some(0);
        let desk_named_it = desk.stop(Signal::KILL).await.stdout.contains(name);
        if is_paired || desk_named_it || self.states().await.contains_key(name) {
            // A grant that the phone has no key for would be a place that nobody can use.
            assert_eq!(RawChannel::verdict(&RawChannel::host_of(&self.world, name)).await, json!(["default"]));
            self.active.push(name.into());
        }
    }

    async fn answer(&mut self, name: &str) {
        let (asker, is_allow) = (self.world.ask(name), self.rng.random());
        let (id, decision) = (self.world.prompt_on("own").await, if is_allow { "allow" } else { "deny" });
        let is_accepted =
            self.crash_during("answering", self.world.phone("own", &["answer", &id, decision])).await.code == Some(0);
        if !self.world.phone("own", &["prompts"]).ok().await.is_empty() {
            assert!(!is_accepted, "an answered prompt waits again");
            self.world.phone("own", &["answer", &id, decision]).ok().await;
        }
        let heard = asker.finish().await.lines()[0]["answer"].take();
        let recorded = self.world.host(&["audit", "--search", name, "--kind", "allow", "--kind", "deny"]).ok().await;
        let recorded: Vec<_> = recorded.iter().filter(|it| it["what"] == name).map(|it| text(&it["kind"])).collect();
        // An agent that hears nothing falls back to its own dialog.
        assert!(heard == decision || heard == "none", "{heard}");
        assert!(recorded == [decision] || recorded.is_empty() && !is_accepted && heard == "none", "{recorded:?}");
    }

    async fn revoke(&mut self, name: &str) {
        if self.active.is_empty() {
            self.world.pair(name, &[]).await;
            self.active.push(name.into());
        }
        let lost = self.active.remove(0);
        let revoke = match self.rng.random() {
            true => self.world.host(&["revoke", &lost]),
            false => self.world.phone("own", &["revoke", &lost]),
        };
        let is_confirmed = self.crash_during("revoking", revoke).await.stdout.contains("confirmed");
        let verdict = RawChannel::verdict(&RawChannel::host_of(&self.world, &lost)).await;
        assert!(verdict == "revoked" || !is_confirmed, "{verdict}");
        self.world.host(&["revoke", &lost]).ok().await;
        self.revoked.push(lost);
    }

    async fn deploy(&mut self, name: &str) {
        let deploy = self.world.deploy("app", &[("index.html", name), ("deep/other.html", name)]);
        let is_deployed = self.crash_during("deploying", deploy).await.code == Some(0);
        let page = self.world.page("own", "app", "/").await;
        assert!(page == name || page == self.page && !is_deployed, "{page} after {name}");
        assert_eq!(self.world.page("own", "app", "/deep/other.html").await, page);
        self.page = page;
    }

    /// Kills some of the three, at a random point of the time that such work takes, and starts the servers again.
    async fn crash_during(&mut self, kind: &'static str, work: Running) -> Finished {
        let Some(usual) = self.usual.get(kind) else {
            let (began, finished) = (Instant::now(), work.finish().await);
            assert_eq!(finished.code, Some(0), "{finished:?}");
            self.usual.insert(kind, began.elapsed());
            return finished;
        };
        tokio::time::sleep(usual.mul_f64(self.rng.random_range(0.1..1.2))).await;
        // A deployment is the command's own work, and outlives the daemon.
        if self.rng.random_ratio(if kind.starts_with("deploying") { 3 } else { 1 }, 4) {
            work.signal(Signal::KILL);
        }
        self.crash_servers().await;
        let finished = work.finish().await;
        self.recover(kind, finished.code == Some(0)).await;
        finished
    }

    /// The same for work that the test does itself, and that returns whether it was acknowledged.
    async fn crash_beside(&mut self, kind: &'static str, work: impl Future<Output = bool>) -> bool {
        let Some(usual) = self.usual.get(kind) else {
            let began = Instant::now();
            assert!(work.await);
            self.usual.insert(kind, began.elapsed());
            return true;
        };
        let delay = usual.mul_f64(self.rng.random_range(0.0..1.2));
        let crash = async {
            tokio::time::sleep(delay).await;
            self.crash_servers().await;
        };
        let (is_acknowledged, ()) = tokio::join!(soon(work), crash);
        self.recover(kind, is_acknowledged).await;
        is_acknowledged
    }

    async fn crash_servers(&mut self) {
        let (kills_daemon, kills_relay) =
            [(true, false), (true, false), (false, true), (true, true)][self.rng.random_range(0..4)];
        let victims = [self.world.daemon.take_if(|_| kills_daemon), self.world.relay.take_if(|_| kills_relay)];
        victims.iter().flatten().for_each(|victim| victim.signal(Signal::KILL));
        for victim in victims.into_iter().flatten() {
            let log = victim.finish().await.stderr;
            assert!(!log.contains("panicked") && !log.contains("ERROR"), "{log}");
        }
        if kills_relay {
            self.world.start_relay().await;
        }
        if kills_daemon {
            self.world.up().await;
        }
    }

    async fn recover(&mut self, kind: &'static str, was_acknowledged: bool) {
        // Only a phone that gets through shows that the daemon has noticed the new relay.
        until(async || self.world.phone("own", &["prompts"]).finish().await.code == Some(0)).await;
        self.counts.entry(kind).or_default()[usize::from(!was_acknowledged)] += 1;
    }

    async fn check_devices(&self) {
        let named =
            |names: &[String], state: &str| names.iter().map(|name| (name.clone(), json!(state))).collect::<Vec<_>>();
        let expected =
            [named(&["own".into()], "active"), named(&self.active, "active"), named(&self.revoked, "revoked")];
        assert_eq!(self.states().await, BTreeMap::from_iter(expected.concat()));
    }

    async fn states(&self) -> BTreeMap<String, Value> {
        let devices = self.world.host(&["devices", "--all"]).ok().await;
        devices.iter().map(|device| (text(&device["name"]).into(), device["state"].clone())).collect()
    }
}
