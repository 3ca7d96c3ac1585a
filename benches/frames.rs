//! Small frames through a relay, with nothing above it. Both ends of each pair run on the benchmark's thread.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, oneshot};
use wicket_pairing::keys::HostKeys;
use wicket_relay::MuxStream;
use wicket_relay::client::{self, Event, Login};
use wicket_relay::frame::{self, Secret};

use crate::crowd::with_distant_relay;
use crate::gauge::{as_task, cpu_seconds, in_turns, seconds, side};
use crate::peers::iroh::{self, Raw};
use crate::peers::{connect, released_binary, tunnels};
use crate::report::{Target, compare, judge, percentile};
use crate::sized;
use crate::world::WICKET;

enum Pair {
    Wicket([MuxStream; 2]),
    Iroh(Box<[Raw; 2]>),
    Tcp([TcpStream; 2]),
}

pub(crate) async fn run() {
    let world = with_distant_relay(WICKET).await;
    let irohs = [iroh::Relay::start(&world, None).await, iroh::Relay::start(&world, Some(1)).await];
    let mut relays = vec![("wicket", world.relay.as_ref().unwrap().pid(), Vec::new())];
    relays.extend(
        ["iroh-relay", "iroh-relay, one thread"]
            .iter()
            .zip(&irohs)
            .map(|(name, it)| (*name, it.running.pid(), Vec::new())),
    );
    for _ in 0..PAIRS {
        relays[0].2.push(Pair::wicket(&world.relay_url, &world.relay_url).await.shared());
        for (relay, iroh) in relays[1..].iter_mut().zip(&irohs) {
            relay.2.push(Pair::Iroh(Box::new([iroh.raw().await, iroh.raw().await])).shared());
        }
    }

    let forwarded = Pair::tcp().await.shared();
    // At a token size, today's build stands in for the released one.
    let old_world = with_distant_relay(released_binary().await.as_deref().unwrap_or(WICKET)).await;
    let released = Pair::wicket(&old_world.relay_url, &old_world.relay_url).await.shared();
    let no_peers = [("a bare TCP forwarder", &forwarded), (RELEASED, &released)];
    let firsts = relays.iter().map(|(name, _, pairs)| (*name, &pairs[0])).chain(no_peers);
    let turns =
        in_turns(sized(30, 1), firsts.map(|(name, pair)| side(name, || round_trips(pair.clone()))).collect()).await;
    for percent in [50, 99] {
        let of_each = |turns: &[Vec<f64>]| turns.iter().map(|times| percentile(times, percent)).collect();
        let sides: Vec<_> = turns.iter().map(|(name, turns)| (*name, of_each(turns))).collect();
        let measure = format!("relay round trip, p{percent}");
        compare(&measure, "µs", &sides, no_peers.len(), Target::AtMost(0.8));
        let [today, before] = [0, sides.len() - 1].map(|index| percentile(&sides[index].1, 50));
        judge(&measure, RELEASED, today / before, Target::AtMost(1.0));
    }

    for (measure, burst) in [("frames per CPU second, one by one", 1), ("frames per CPU second, eight at once", 8)] {
        let sides =
            relays.iter().map(|(name, pid, pairs)| side(name, move || frames_per_cpu_second(*pid, pairs, burst)));
        compare(measure, "k", &in_turns(sized(9, 1), sides.collect()).await, 0, Target::AtLeast(1.5));
    }
}

/// The median round trip in µs between a caller at one relay or node and a host at another.
pub(crate) async fn across(callers: &str, hosts: &str) -> f64 {
    percentile(&round_trips(Pair::wicket(callers, hosts).await.shared()).await, 50)
}

async fn round_trips(pair: Arc<Mutex<Pair>>) -> Vec<f64> {
    as_task(async move {
        let (mut pair, mut times) = (pair.lock().await, Vec::new());
        for _ in 0..sized(1000, 10) {
            times.push(seconds(pair.there_and_back(1)).await * 1e6);
        }
        times
    })
    .await
}

async fn frames_per_cpu_second(relay: u32, pairs: &[Arc<Mutex<Pair>>], burst: usize) -> f64 {
    let (before, rounds) = (cpu_seconds(relay), sized(400, 2));
    let keep_busy = async |pair: &Arc<Mutex<Pair>>| {
        let mut pair = pair.lock().await;
        for _ in 0..rounds {
            pair.there_and_back(burst).await;
        }
    };
    join_all(pairs.iter().map(keep_busy)).await;
    (2 * burst * rounds * pairs.len()) as f64 / 1e3 / (cpu_seconds(relay) - before)
}

impl Pair {
    fn shared(self) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(self))
    }

    async fn wicket(callers: &str, hosts: &str) -> Self {
        let (keys, ticket) = (HostKeys::generate(&mut rand::rng()), Secret::new(&rand::random()));
        let login = Login { origin: hosts.parse().unwrap(), shortcut: None, host: keys.id().0, invite: None };
        let host = login.run(|nonce, origin| keys.sign_login(nonce, origin).0).await.unwrap();
        host.orders().set_tickets(vec![ticket.hash()]);
        host.orders().collect(1);
        let ((online, is_online), (arrive, arrived)) = (oneshot::channel(), oneshot::channel());
        let (mut online, mut arrive) = (Some(online), Some(arrive));
        tokio::spawn(host.run(move |event| match event {
            Event::Channel(_, lane) => _ = arrive.take().unwrap().send(lane),
            _ => _ = online.take().unwrap().send(()),
        }));
        is_online.await.unwrap();
        let caller = client::dial(&callers.parse().unwrap(), frame::Target::Host(keys.id().0, ticket), FRAME).await;
        let mut host = arrived.await.unwrap();
        host.next().await;
        Self::Wicket([caller.unwrap(), host])
    }

    async fn tcp() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let caller = connect(tunnels::forwarder(listener.local_addr().unwrap())).await;
        let (host, _) = listener.accept().await.unwrap();
        host.set_nodelay(true).unwrap();
        Self::Tcp([caller, host])
    }

    async fn there_and_back(&mut self, burst: usize) {
        for [from, to] in [[0, 1], [1, 0]] {
            match self {
                Self::Wicket(ends) => {
                    for _ in 0..burst {
                        ends[from].feed(FRAME).await.unwrap();
                    }
                    for _ in 0..burst {
                        assert_eq!(ends[to].next().await, Some(Ok(FRAME)));
                    }
                }
                Self::Iroh(ends) => {
                    let id = ends[to].id;
                    for _ in 0..burst {
                        ends[from].feed(id, FRAME).await;
                    }
                    ends[from].client.flush().await.unwrap();
                    for _ in 0..burst {
                        assert_eq!(ends[to].receive().await, FRAME);
                    }
                }
                Self::Tcp(ends) => {
                    ends[from].write_all(&FRAME).await.unwrap();
                    ends[to].read_exact(&mut [0; SIZE]).await.unwrap();
                }
            }
        }
    }
}

const RELEASED: &str = "the released build";
const SIZE: usize = 100;
const FRAME: Bytes = Bytes::from_static(&[7; SIZE]);
const PAIRS: usize = 32;
