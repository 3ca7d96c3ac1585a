//! What a large download from a mini app costs the daemon and the relay in memory.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use wicket_pairing::app::MAX_STREAMS;
use wicket_phone::Phone;

use crate::verdict;
use crate::world::World;

pub(crate) async fn run() {
    let world = World::new().await;
    world.pair("phone", &[]).await;
    let folder = world.folder("films");
    File::create(world.path("films/film")).unwrap().set_len(SIZE).unwrap();
    world.host(&["app", "deploy", "films", &folder]).ok().await;
    let download = || {
        let mut get = world.plain("phone", &["phone", "get", "films", "/film"]);
        get.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    };

    let (began, mut phone) = (Instant::now(), download());
    assert_eq!(discard(phone.stdout.take().unwrap()).await, SIZE);
    println!("{:<24} {:.0} MB/s", "1 GB download", SIZE as f64 / 1e6 / began.elapsed().as_secs_f64());
    report(&world, "  peak, resident");

    let mut phone = download();
    let mut body = phone.stdout.take().unwrap();
    let first = discard((&mut body).take(SIZE / 10)).await;
    tokio::time::sleep(STALL).await;
    assert_eq!(first + discard(body).await, SIZE);
    report(&world, "  with a stalled phone");

    let (app, mut unread) = (Phone::at(&world.path("phone")).find_app("films").await.unwrap(), Vec::new());
    for _ in 0..MAX_STREAMS {
        let (head, stream) = app.get("/film").await.unwrap();
        assert_eq!(head.status, 200);
        unread.push(stream);
    }
    tokio::time::sleep(STALL).await;
    report(&world, &format!("  with {MAX_STREAMS} unread"));
}

async fn discard(mut body: impl AsyncRead + Unpin) -> u64 {
    tokio::io::copy(&mut body, &mut tokio::io::sink()).await.unwrap()
}

fn report(world: &World, name: &str) {
    let [daemon, relay] = [&world.daemon, &world.relay].map(|it| peak_megabytes(it.as_ref().unwrap().pid()));
    let met = verdict(daemon.max(relay) < 50.0);
    println!("{name:<24} daemon {daemon:.1} MB, relay {relay:.1} MB (target: each under 50; {met})");
}

/// The kernel's own high-water mark, which misses no moment.
fn peak_megabytes(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

const SIZE: u64 = 1_000_000_000;
/// Long enough for the rest of the file to pile up, if anything took it.
const STALL: Duration = Duration::from_secs(10);
