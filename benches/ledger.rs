//! Whether a host slows down as its ledger grows, and what a sync sends.

use std::time::{Duration, Instant};

use serde_json::json;
use wicket_pairing::Signed;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::{FromHost, Receipt};
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::{KnownHost, Phone};

use crate::forger::Forger;
use crate::world::World;
use crate::{ROUNDS, WARM_UP, percentile, resident_megabytes, verdict};

/// A running desk with one phone, and a linked host that the benchmark speaks for.
struct Desk {
    world: World,
    phone: Phone,
    host: KnownHost,
    linked: Forger,
}

pub(crate) async fn run() {
    let mut desks = [Desk::with_entries(SMALL).await, Desk::with_entries(LARGE).await];
    let (mut handshakes, mut answers) = ([const { Vec::new() }; 2], [const { Vec::new() }; 2]);
    for round in 0..WARM_UP + ROUNDS {
        // Each goes first half of the time.
        for index in [round % 2, 1 - round % 2] {
            let (handshake, answer) = desks[index].time_one_prompt().await;
            if round >= WARM_UP {
                handshakes[index].push(handshake);
                answers[index].push(answer);
            }
        }
    }
    for (name, mut times) in [("handshake", handshakes), ("answer", answers)] {
        times.iter_mut().for_each(|times| times.sort());
        let [small, large] = times.map(|times| percentile(&times, 50));
        println!(
            "{name:<24} {small:.3} ms with {SMALL} entries, {large:.3} ms with {LARGE}: {:.2} (target: at most 1.2; {})",
            large / small,
            verdict(large / small <= 1.2)
        );
    }
    for desk in &mut desks {
        let held = desk.linked.log.len();
        desk.world.host(&["rename", "phone", "renamed"]).ok().await;
        let (entries, bytes) = desk.linked.sync(&desk.host.card, &[]).await;
        println!(
            "{:<24} {entries} entry sent in {bytes} bytes, among {held} (target: 1; {})",
            "sync of one change",
            verdict(entries == 1)
        );
    }
    let large = resident_megabytes(desks[1].world.daemon.as_ref().unwrap().pid());
    println!("{:<24} {large:.1} MB with {LARGE} entries", "daemon, resident");
}

impl Desk {
    /// The entries are grants to as many devices, of which most are then revoked on both hosts.
    async fn with_entries(count: usize) -> Self {
        let (world, mut other) = (World::new().await, World::named("vm").await);
        world.link(&other, &["sandbox"]).await;
        world.pair("phone", &[]).await;
        let (phone, mut linked) = (Phone::at(&world.path("phone")), Forger::hijack(&mut other).await);
        let host = phone.hosts().unwrap().remove(0);
        linked.sync(&host.card, &[]).await;

        let (mut entries, mut room) = (Vec::<Signed>::new(), count - linked.log.len());
        while room > 0 {
            let device = NoiseKey(rand::random());
            entries.push(linked.grant(device, "Old phone", "sandbox"));
            room -= 1;
            if room >= 2 && entries.len() % 5 != 0 {
                entries.push(linked.sign(&json!({"kind": "revocation", "device": device})));
                room -= 2;
            }
        }
        linked.sync(&host.card, &entries).await;
        assert_eq!(linked.log.len(), count);
        Self { world, phone, host, linked }
    }

    /// From the dial to the end of the host's state, and from an answer to its receipt.
    async fn time_one_prompt(&self) -> (Duration, Duration) {
        let began = Instant::now();
        let mut connection = self.phone.connect(&self.host).await.unwrap();
        let handshake = began.elapsed();
        let asker = self.world.ask("cargo test");
        let FromHost::Prompt { text } = connection.next().await.unwrap() else { panic!("no prompt came") };
        let (id, began) = (text.parse().unwrap().id, Instant::now());
        assert_eq!(connection.answer(id, Answer::new(Decision::Allow)).await.unwrap(), Receipt::Accepted);
        let answer = began.elapsed();
        asker.ok().await;
        (handshake, answer)
    }
}

const SMALL: usize = 10;
const LARGE: usize = 10_000;
