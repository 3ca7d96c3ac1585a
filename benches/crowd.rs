//! Ten thousand hosts on one relay, and on a cluster: what they cost, a flood of strangers, and a restart.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use rustix::process::Signal;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use wicket_pairing::card::Route;
use wicket_pairing::keys::{HostKeys, NoiseSecret};
use wicket_phone::Phone;
use wicket_relay::frame::{self, Frame, Refusal, Secret, VERSION};
use wicket_transport::{Backoff, Uplink};

use crate::gauge::{cpu_seconds, main_thread_seconds, resident_megabytes, seconds};
use crate::peers::{free_address, iroh, tool, until_listening};
use crate::process::{Running, text};
use crate::report::{Target, compare, figure, judge};
use crate::world::{WICKET, World};
use crate::{frames, sized};

/// They run the daemon's connecting code, with three tickets each.
#[derive(Default)]
struct Hosts {
    online: Arc<AtomicUsize>,
    tasks: JoinSet<()>,
}

pub(crate) async fn run() {
    let (mut world, mut hosts, [few, many]) = (World::empty(), Hosts::default(), sized([1000, 10_000], [2, 20]));
    serve(&mut world, &[]).await;
    world = with_host(world).await;
    let (relay, url) = (world.relay.as_ref().unwrap().pid(), world.relay_url.clone());
    let (empty, mut costs) = (resident_megabytes(relay), Vec::new());
    for count in [few, many] {
        hosts.grow(&url, count).await;
        let (name, memory) = (format!("{count} hosts"), resident_megabytes(relay));
        let (round_trip, idle) = (frames::across(&url, &url).await, idle_cpu(relay).await);
        figure("relay's memory", &name, "MB", &[memory]);
        let measures = [
            ("relay's memory for each host", "kB"),
            ("relay's idle CPU for each host", "µs/s"),
            ("relay round trip", "µs"),
        ];
        let values = [(memory - empty) * 1e3 / count as f64, idle * 1e6 / count as f64, round_trip];
        costs.push(
            [0, 1, 2].map(|index| {
                (measures[index].0, figure(measures[index].0, &name, measures[index].1, &[values[index]]))
            }),
        );
    }
    for ((measure, before), (_, after)) in costs[0].into_iter().zip(costs[1]) {
        judge(measure, "a tenth of the hosts", after / before, Target::AtMost(1.2));
    }

    flood(&world).await;
    assert_eq!(hosts.online.load(Relaxed), many);
    for (name, signal) in
        [("all hosts back after SIGKILL", Signal::KILL), ("all hosts back after SIGTERM", Signal::TERM)]
    {
        let restart = async {
            world.relay.take().unwrap().stop(signal).await;
            hosts.until(0).await;
            serve(&mut world, &[]).await;
            hosts.until(many).await;
        };
        judge(&format!("{name}, in s"), "", seconds(restart).await, Target::AtMost(30.0));
    }
    hosts.tasks.shutdown().await;
    let sides = [("wicket", vec![costs[1][0].1]), ("iroh-relay", vec![iroh_kilobytes(&world, many).await])];
    compare("memory for each idle host", "kB", &sides, 0, Target::AtMost(0.5));
}

/// Two nodes and one NATS. All hosts are on the first node.
pub(crate) async fn cluster() {
    let (mut worlds, address, count) = ([World::empty(), World::empty()], free_address(), sized(10_000, 20));
    let mut nats = tool(&worlds[0], "nats-server");
    nats.args(["--jetstream", "--store_dir", &worlds[0].folder("nats"), "--addr", "127.0.0.1"]);
    let (nats, flags) =
        (Running::start(nats.args(["--port", &address.port().to_string()])), ["--nats", &format!("nats://{address}")]);
    until_listening(address).await;
    for world in &mut worlds {
        serve(world, &flags).await;
    }
    let (urls, mut hosts) = (worlds.each_ref().map(|world| world.relay_url.clone()), Hosts::default());
    let pids = |worlds: &[World; 2]| [("a node", worlds[0].relay.as_ref().unwrap().pid()), ("NATS", nats.pid())];
    let empty = pids(&worlds).map(|(_, pid)| resident_megabytes(pid));
    hosts.grow(&urls[0], count).await;
    for ((name, pid), empty) in pids(&worlds).into_iter().zip(empty) {
        figure("memory for each host", name, "kB", &[(resident_megabytes(pid) - empty) * 1e3 / count as f64]);
    }
    figure("relay round trip", "on one node", "µs", &[frames::across(&urls[0], &urls[0]).await]);
    figure("relay round trip", "across nodes", "µs", &[frames::across(&urls[1], &urls[0]).await]);

    let began = Instant::now();
    worlds[0].relay.take().unwrap().stop(Signal::KILL).await;
    hosts.until(0).await;
    serve(&mut worlds[0], &flags).await;
    let before = pids(&worlds).map(|(_, pid)| cpu_seconds(pid));
    hosts.until(count).await;
    judge("all hosts back after SIGKILL, in s", "", began.elapsed().as_secs_f64(), Target::AtMost(30.0));
    for ((name, pid), before) in pids(&worlds).into_iter().zip(before) {
        figure("CPU for each login, with its mail", name, "µs", &[(cpu_seconds(pid) - before) * 1e6 / count as f64]);
    }
}

/// An open relay that logs little. The benchmark may play its proxy, and so any address.
pub(crate) async fn serve(world: &mut World, flags: &[&str]) {
    serve_build(world, WICKET, flags).await;
}

async fn serve_build(world: &mut World, binary: &str, flags: &[&str]) {
    let (listen, data) = (world.relay_url.strip_prefix("http://").unwrap_or("127.0.0.1:0"), world.folder("relay"));
    let serve = ["relay", "serve", "--open", "--trusted-proxy", "127.0.0.1", "--listen", listen, "--data", &data];
    let mut relay =
        Running::start(world.program(binary).args(serve).arg("--json").args(flags).env("WICKET_LOG", "warn"));
    (world.relay_url, world.relay) = (text(&relay.next().await["url"]).into(), Some(relay));
}

/// A relay that takes its callers for another machine's, and so counts their every frame towards limits that are too
/// high to reach.
pub(crate) async fn with_distant_relay(binary: &str) -> World {
    let mut world = World::empty();
    world.relay_url = "http://198.51.100.1:0".into();
    let limits = [
        "address-connections",
        "address-channels",
        "address-lookups",
        "address-bandwidth",
        "host-channels",
        "host-lookups",
        "host-bandwidth",
        "host-orders",
    ];
    let flags = limits.map(|limit| format!("--limit={limit}=1000000"));
    serve_build(&mut world, binary, &flags.each_ref().map(String::as_str)).await;
    world
}

/// That relay, a daemon, and a paired phone named "phone".
pub(crate) async fn with_phone() -> World {
    with_host(with_distant_relay(WICKET).await).await
}

async fn with_host(mut world: World) -> World {
    world.init(&world.relay_url).await;
    world.up().await;
    world.pair("phone", &[]).await;
    world
}

impl Hosts {
    async fn grow(&mut self, relay: &str, count: usize) {
        for started in self.tasks.len()..count {
            self.until_online(|online| online + ADMISSIONS_AT_ONCE > started).await;
            self.tasks.spawn(host(HostKeys::generate(&mut rand::rng()).into(), relay.into(), self.online.clone()));
        }
        self.until(count).await;
    }

    async fn until(&self, count: usize) {
        self.until_online(|online| online == count).await;
    }

    async fn until_online(&self, holds: impl Fn(usize) -> bool) {
        let waiting = async {
            while !holds(self.online.load(Relaxed)) {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(Duration::from_secs(180), waiting).await.expect("it never happened");
    }
}

/// It counts as online once it has read its mail.
pub(crate) async fn host(keys: Arc<HostKeys>, origin: String, online: Arc<AtomicUsize>) {
    let (route, mut backoff) = (Route::Relay { origin }, Backoff::default());
    let callers = [(); 3].map(|()| NoiseSecret::generate(&mut rand::rng()).public());
    loop {
        let mut lasted = Duration::ZERO;
        if let Ok(uplink) = Uplink::connect(&keys, &route, None, None).await {
            let (began, mut counted) = (Instant::now(), 0);
            uplink.orders().set_callers(&keys, &callers, &[]);
            uplink.orders().collect(1);
            uplink.run(|_| _ = online.fetch_add(1 - std::mem::replace(&mut counted, 1), Relaxed)).await;
            online.fetch_sub(counted, Relaxed);
            lasted = began.elapsed();
        }
        sleep(backoff.after(lasted)).await;
    }
}

/// Its share of a core, over one round of pings. Its other threads do only file work, and come and go.
async fn idle_cpu(relay: u32) -> f64 {
    sleep(sized(2, 0) * Duration::from_secs(1)).await;
    let (before, span) =
        (main_thread_seconds(relay), sized(wicket_relay::limits::KEEPALIVE, Duration::from_millis(10)));
    sleep(span).await;
    (main_thread_seconds(relay) - before) / span.as_secs_f64()
}

async fn iroh_kilobytes(world: &World, count: usize) -> f64 {
    let (relay, mut clients) = (iroh::Relay::start(world, Some(1)).await, JoinSet::new());
    let empty = resident_megabytes(relay.running.pid());
    for _ in 0..count {
        let mut raw = relay.raw().await;
        clients.spawn(async move { raw.receive().await });
    }
    let full = resident_megabytes(relay.running.pid());
    clients.shutdown().await;
    (full - empty) * 1e3 / count as f64
}

async fn flood(world: &World) {
    let (calm, counts, began) = (answers(world).await, [AtomicUsize::new(0), AtomicUsize::new(0)], Instant::now());
    let target = Phone::at(&world.path("phone")).hosts().unwrap()[0].card.id.0;
    let flooded = tokio::select! {
        _ = join_all((0..sized(50, 2)).map(|number| stranger(&world.relay_url, number, target, &counts))) => unreachable!(),
        times = async { sleep(sized(10, 0) * Duration::from_secs(1)).await; answers(world).await } => times,
    };
    let [tries, refused] = counts.map(|count| count.into_inner() as f64);
    figure("a flood of strangers", "dials", "/s", &[tries / began.elapsed().as_secs_f64()]);
    figure("a flood of strangers", "refused as busy", "%", &[refused * 100.0 / tries]);
    figure("an approval that connects twice", "calm", "ms", &calm);
    figure("an approval that connects twice", "during the flood", "ms", &flooded);
}

/// Dials the phone's host and guesses nameplates in turn, as fast as it is answered.
async fn stranger(relay: &str, number: u8, host: [u8; 32], [tries, refused]: &[AtomicUsize; 2]) {
    loop {
        let mut request = (relay.replace("http", "ws") + "/v1/dial").into_client_request().unwrap();
        request.headers_mut().insert("x-forwarded-for", format!("192.0.2.{number}").parse().unwrap());
        let target = match tries.fetch_add(1, Relaxed) % 2 {
            0 => frame::Target::Host(host, Secret::new(&rand::random())),
            _ => frame::Target::Nameplate(*b"NONE"),
        };
        let is_refused = match tokio_tungstenite::connect_async(request).await {
            Ok((mut socket, _)) => {
                let dial = Frame::Dial { version: VERSION, target, first: "x".into() };
                let _ = socket.send(Message::binary(dial.encode())).await;
                let answer = socket.next().await.and_then(Result::ok).map(|message| Frame::decode(message.into_data()));
                matches!(answer, Some(Ok(Frame::Refused(Refusal::Busy))))
            }
            Err(error) => error.to_string().contains("429"),
        };
        refused.fetch_add(is_refused.into(), Relaxed);
    }
}

/// The times in ms from an ask to its exit, with the phone connecting anew to see it, and again to allow it.
async fn answers(world: &World) -> Vec<f64> {
    let mut times = Vec::new();
    for _ in 0..sized(100, 1) {
        let approve = async {
            let asker = world.ask("ls");
            world.phone("phone", &["answer", &world.prompt_on("phone").await, "allow"]).ok().await;
            asker.ok().await;
        };
        times.push(seconds(approve).await * 1e3);
    }
    times
}

/// An admission waits for the disk.
const ADMISSIONS_AT_ONCE: usize = 64;
