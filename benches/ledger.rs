//! Whether a host slows down as its ledger grows, and what a sync sends.

use std::time::Instant;

use serde_json::json;
use wicket_pairing::Signed;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::{FromHost, Receipt};
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::{KnownHost, Phone};

use crate::forger::Forger;
use crate::gauge::{in_turns, resident_megabytes, side};
use crate::report::{Target, figure, judge};
use crate::sized;
use crate::world::World;

/// A running desk with one phone, and a linked host that the benchmark speaks for.
struct Desk {
    world: World,
    phone: Phone,
    host: KnownHost,
    linked: Forger,
}

pub(crate) async fn run() {
    let mut desks = [Desk::with_entries(10).await, Desk::with_entries(sized(10_000, 20)).await];
    let names = ["10 entries", "10000 entries"];
    let sides = names.into_iter().zip(&desks).map(|(name, desk)| side(name, || desk.time_one_prompt())).collect();
    let turns = in_turns(sized(1000, 1), sides).await;
    for (index, measure) in ["handshake", "answer"].into_iter().enumerate() {
        let of = |turns: &[[f64; 2]]| Vec::from_iter(turns.iter().map(|times| times[index] * 1e3));
        let [small, large] = [0, 1].map(|desk| figure(measure, names[desk], "ms", &of(&turns[desk].1)));
        judge(measure, names[0], large / small, Target::AtMost(1.2));
    }
    for (name, desk) in names.into_iter().zip(&mut desks) {
        desk.world.host(&["rename", "phone", "renamed"]).ok().await;
        let (entries, bytes) = desk.linked.sync(&desk.host.card, &[]).await;
        figure("a sync of one change", name, "kB", &[bytes as f64 / 1e3]);
        judge(&format!("entries that it sends, of {name}"), "", entries as f64, Target::AtMost(1.0));
        figure("daemon's memory", name, "MB", &[resident_megabytes(desk.world.daemon.as_ref().unwrap().pid())]);
    }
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
    async fn time_one_prompt(&self) -> [f64; 2] {
        let began = Instant::now();
        let mut connection = self.phone.connect(&self.host).await.unwrap();
        let handshake = began.elapsed();
        let asker = self.world.ask("cargo test");
        let FromHost::Prompt { text } = connection.next().await.unwrap() else { panic!("no prompt came") };
        let (id, began) = (text.parse().unwrap().id, Instant::now());
        assert_eq!(connection.answer(id, Answer::new(Decision::Allow)).await.unwrap(), Receipt::Accepted);
        let answer = began.elapsed();
        asker.ok().await;
        [handshake, answer].map(|time| time.as_secs_f64())
    }
}
