//! Approvals on a slow link, while a download fills it and while other phones have stopped reading.

use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use tokio::time::{sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::Connection;

use crate::gauge::{resident_megabytes, seconds};
use crate::growth::next_prompt;
use crate::peers::{connect, serve};
use crate::report::{Target, figure, judge, percentile};
use crate::transfers::{http_server, open_app};
use crate::world::World;
use crate::{crowd, sized};

/// Which way a caller's link goes, by what its first request asks for.
const LINKS: [(&str, &[u8]); 2] = [("the host's link", b"GET /v1/host"), ("the phone's link", b"GET /v1/dial")];

pub(crate) async fn run() {
    for (index, (link, slow)) in LINKS.into_iter().enumerate() {
        let mut world = World::empty();
        crowd::serve(&mut world, &[]).await;
        let front = shape(world.relay_url.strip_prefix("http://").unwrap().parse().unwrap(), slow);
        world.init(&format!("http://{front}")).await;
        world.up().await;
        world.pair("phone", &[]).await;
        let (app, mut phone) = (Arc::new(open_app(&world, http_server()).await), world.connect("phone").await);

        let (mut idle, mut busy, mut rates) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..sized(2, 1) {
            idle.extend(approvals(&world, &mut phone).await);
            let (app, received, began) = (app.clone(), Arc::new(AtomicUsize::new(0)), Instant::now());
            let counting = received.clone();
            let _download = AbortOnDropHandle::new(tokio::spawn(async move {
                let (_, mut stream) = app.get(ENDLESS).await.unwrap();
                while let Some(piece) = stream.reader.piece().await.unwrap() {
                    counting.fetch_add(piece.len(), Relaxed);
                }
            }));
            busy.extend(approvals(&world, &mut phone).await);
            rates.push(received.load(Relaxed) as f64 * 8e-6 / began.elapsed().as_secs_f64());
            drop(_download);
            // What it had under way is not the idle link's.
            sleep(sized(2, 0) * Duration::from_secs(1)).await;
        }
        let measure = format!("approval on {link}, p99");
        let [idle, busy] = [("idle", idle), ("during a download", busy)]
            .map(|(name, times)| figure(&measure, name, "ms", &[percentile(&times, 99)]));
        figure(&format!("that download on {link}"), "of 10", "Mb/s", &rates);
        judge(&measure, "the idle one", busy / idle, Target::AtMost(2.0));
        if index == 0 {
            with_stalled_phones(&world, &mut phone, idle).await;
        }
    }
}

/// Each is frozen in the middle of a download.
async fn with_stalled_phones(world: &World, phone: &mut Connection, idle: f64) {
    let names: Vec<_> = (0..sized(100, 2)).map(|number| format!("stalled-{number}")).collect();
    for some in names.chunks(10) {
        join_all(some.iter().map(|name| world.pair(name, &[]))).await;
    }
    let memory = || [&world.daemon, &world.relay].map(|it| resident_megabytes(it.as_ref().unwrap().pid()));
    let (before, mut stalled) = (memory(), Vec::new());
    for some in names.chunks(5) {
        let stall = async |name: &String| {
            let mut get = world.plain(name, &["phone", "get", "zeros", ENDLESS]);
            let mut phone = get.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
            phone.stdout.as_mut().unwrap().read_u8().await.unwrap();
            kill_process(Pid::from_raw(phone.id().unwrap().cast_signed()).unwrap(), Signal::STOP).unwrap();
            phone
        };
        stalled.extend(join_all(some.iter().map(stall)).await);
    }
    sleep(sized(3, 0) * Duration::from_secs(1)).await;
    let (first, times) = (memory(), [approvals(world, phone).await, approvals(world, phone).await].concat());
    let measure = "approval beside 100 stalled phones, p99";
    judge(
        measure,
        "the idle one",
        figure(measure, "wicket", "ms", &[percentile(&times, 99)]) / idle,
        Target::AtMost(1.2),
    );
    for (index, name) in ["the daemon", "the relay"].into_iter().enumerate() {
        figure(
            "memory for each stalled phone",
            name,
            "kB",
            &[(first[index] - before[index]) * 1e3 / names.len() as f64],
        );
        figure("its growth during those approvals", name, "MB", &[memory()[index] - first[index]]);
    }
}

/// The times from an answer to its receipt, in ms.
async fn approvals(world: &World, phone: &mut Connection) -> Vec<f64> {
    let mut times = Vec::new();
    for _ in 0..sized(100, 2) {
        let asker = world.ask("cargo test");
        let id = next_prompt(phone).await;
        let answer =
            async { assert_eq!(phone.answer(id, Answer::new(Decision::Allow)).await.unwrap(), Receipt::Accepted) };
        times.push(seconds(answer).await * 1e3);
        asker.ok().await;
    }
    times
}

/// A proxy to the relay. The connections that begin with `slow` share one link, whose queue has no end, as in the
/// worst of routers. It is not the kernel's, since not every kernel has netem.
fn shape(relay: SocketAddr, slow: &'static [u8]) -> SocketAddr {
    let free_at = [(); 2].map(|()| Arc::new(Mutex::new(Instant::now())));
    serve(move |mut caller| {
        let [up, down] = free_at.clone();
        async move {
            let (mut relay, mut start) = (connect(relay).await, vec![0; slow.len()]);
            if caller.peek(&mut start).await.is_err() || start != slow {
                return drop(tokio::io::copy_bidirectional(&mut caller, &mut relay).await);
            }
            let ((from_caller, to_caller), (from_relay, to_relay)) = (caller.into_split(), relay.into_split());
            tokio::join!(carry(from_caller, to_relay, &up), carry(from_relay, to_caller, &down));
        }
    })
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, free_at: &Mutex<Instant>) {
    let (queue, mut queued) = mpsc::channel(1 << 20);
    let take = async move {
        let mut packet = [0; PACKET];
        while let Ok(length @ 1..) = from.read(&mut packet).await {
            let mut free_at = free_at.lock().unwrap();
            *free_at = Instant::now().max(*free_at) + Duration::from_secs_f64(length as f64 * 8.0 / BITS_A_SECOND);
            if queue.try_send((*free_at + ONE_WAY, packet[..length].to_vec())).is_err() {
                return;
            }
        }
    };
    let give = async move {
        while let Some((due, packet)) = queued.recv().await {
            sleep_until(due.into()).await;
            if to.write_all(&packet).await.is_err() {
                return;
            }
        }
    };
    tokio::join!(take, give);
}

const BITS_A_SECOND: f64 = 10e6;
const ONE_WAY: Duration = Duration::from_millis(25);
const PACKET: usize = 1448;
const ENDLESS: &str = "/100000000000";
