//! One relay with ten thousand hosts, a flood of strangers, a paired phone, and a restart.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use wicket_pairing::card::Route;
use wicket_pairing::keys::HostKeys;
use wicket_phone::Phone;
use wicket_relay::frame::{Frame, Refusal, Secret, Target, VERSION};
use wicket_transport::{Backoff, Uplink};

use crate::process::{Running, text};
use crate::world::World;
use crate::{percentile, resident_megabytes, verdict};

/// Runs again in a network of its own. With the usual range of ports, the hosts would mostly be searching for one.
pub(crate) async fn run() {
    if std::env::var_os("WICKET_OWN_NETWORK").is_some() {
        return measure().await;
    }
    let script = "PATH=$PATH:/usr/sbin; ip link set lo up; cd /proc/sys/net/ipv4
        echo 1024 65535 >ip_local_port_range; echo 0 >tcp_max_tw_buckets; WICKET_OWN_NETWORK=1 exec \"$0\" relay";
    let mut again = std::process::Command::new("unshare");
    again.args(["--map-root-user", "--net", "sh", "-ec", script]).arg(std::env::current_exe().unwrap());
    assert!(again.status().unwrap().success());
}

async fn measure() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let mut world = World::empty();
    serve(&mut world).await;
    world.init(&world.relay_url).await;
    world.up().await;
    world.pair("phone", &[]).await;
    let (relay, online, mut hosts) =
        (world.relay.as_ref().unwrap().pid(), Arc::new(AtomicUsize::new(0)), JoinSet::new());
    let empty = resident_megabytes(relay);

    for started in 0..HOSTS {
        wait_until(|| online.load(Relaxed) + ADMISSIONS_AT_ONCE > started).await;
        hosts.spawn(host(world.relay_url.clone(), online.clone()));
    }
    wait_until(|| online.load(Relaxed) == HOSTS).await;
    let full = resident_megabytes(relay);
    println!(
        "{:<24} {full:.0} MB, {:.1} kB each",
        format!("relay with {HOSTS} hosts"),
        (full - empty) * 1000.0 / HOSTS as f64
    );

    let calm = answers(&world).await;
    let (counts, began) = ([AtomicUsize::new(0), AtomicUsize::new(0)], Instant::now());
    let target = Phone::at(&world.path("phone")).hosts().unwrap()[0].card.id.0;
    let flooded = tokio::select! {
        _ = join_all((0..STRANGERS).map(|number| stranger(&world.relay_url, number, target, &counts))) => unreachable!(),
        times = async { sleep(FLOOD).await; answers(&world).await } => times,
    };
    let [tries, refused] = counts.map(|count| count.into_inner() as f64);
    println!(
        "{:<24} {:.0} dials a second, {:.0}% refused as busy",
        "  a flood of strangers",
        tries / began.elapsed().as_secs_f64(),
        refused * 100.0 / tries
    );
    println!(
        "{:<24} {ROUNDS} of {ROUNDS}, median {flooded:.1} ms, {:.1} times the calm one; {} hosts online",
        "  answers meanwhile",
        flooded / calm,
        online.load(Relaxed)
    );

    for (name, signal) in [("  back after SIGKILL", Signal::KILL), ("  back after SIGTERM", Signal::TERM)] {
        let began = Instant::now();
        world.relay.take().unwrap().stop(signal).await;
        wait_until(|| online.load(Relaxed) == 0).await;
        serve(&mut world).await;
        wait_until(|| online.load(Relaxed) == HOSTS).await;
        let seconds = began.elapsed().as_secs_f64();
        println!("{name:<24} {seconds:.1} s (target: within 30; {})", verdict(seconds <= 30.0));
    }
}

/// The benchmark plays its proxy, and so the strangers' addresses.
async fn serve(world: &mut World) {
    let listen = world.relay_url.strip_prefix("http://").unwrap_or("127.0.0.1:0");
    let serve = [
        "relay",
        "serve",
        "--open",
        "--trusted-proxy",
        "127.0.0.1",
        "--listen",
        listen,
        "--data",
        &world.folder("relay"),
    ];
    let mut relay = Running::start(world.command("none", &serve).env("WICKET_LOG", "warn"));
    (world.relay_url, world.relay) = (text(&relay.next().await["url"]).into(), Some(relay));
}

/// It connects as the daemon does, and counts as online once it has read its mail.
async fn host(origin: String, online: Arc<AtomicUsize>) {
    let (keys, route, mut backoff) =
        (HostKeys::generate(&mut rand::rng()), Route::Relay { origin }, Backoff::default());
    loop {
        let mut lasted = Duration::ZERO;
        if let Ok(uplink) = Uplink::connect(&keys, &route, None, None).await {
            let (began, mut counted) = (Instant::now(), 0);
            uplink.orders().set_callers(&keys, &[], &[]);
            uplink.orders().collect(1);
            uplink.run(|_| _ = online.fetch_add(1 - std::mem::replace(&mut counted, 1), Relaxed)).await;
            online.fetch_sub(counted, Relaxed);
            lasted = began.elapsed();
        }
        sleep(backoff.after(lasted)).await;
    }
}

/// Dials the phone's host and guesses nameplates in turn, as fast as it is answered.
async fn stranger(relay: &str, number: u8, host: [u8; 32], [tries, refused]: &[AtomicUsize; 2]) {
    loop {
        let mut request = (relay.replace("http", "ws") + "/v1/dial").into_client_request().unwrap();
        request.headers_mut().insert("x-forwarded-for", format!("192.0.2.{number}").parse().unwrap());
        let target = match tries.fetch_add(1, Relaxed) % 2 {
            0 => Target::Host(host, Secret::new(&rand::random())),
            _ => Target::Nameplate(*b"NONE"),
        };
        let is_refused = match tokio_tungstenite::connect_async(request).await {
            Ok((mut socket, _)) => {
                let _ = socket
                    .send(Message::binary(Frame::Dial { version: VERSION, target, first: "x".into() }.encode()))
                    .await;
                let answer = socket.next().await.and_then(Result::ok).map(|message| Frame::decode(message.into_data()));
                matches!(answer, Some(Ok(Frame::Refused(Refusal::Busy))))
            }
            Err(error) => error.to_string().contains("429"),
        };
        refused.fetch_add(is_refused.into(), Relaxed);
    }
}

/// The median time from an ask to its exit, with the phone connecting anew to see it, and again to allow it.
async fn answers(world: &World) -> f64 {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let (began, asker) = (Instant::now(), world.ask("ls"));
        world.phone("phone", &["answer", &world.prompt_on("phone").await, "allow"]).ok().await;
        asker.ok().await;
        times.push(began.elapsed());
    }
    times.sort();
    percentile(&times, 50)
}

async fn wait_until(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(Duration::from_secs(180), waiting).await.expect("it never happened");
}

const HOSTS: usize = 10_000;
/// An admission waits for the disk.
const ADMISSIONS_AT_ONCE: usize = 64;
const STRANGERS: u8 = 50;
const FLOOD: Duration = Duration::from_secs(15);
const ROUNDS: usize = 100;
