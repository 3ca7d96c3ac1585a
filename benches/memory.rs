//! What a large download from a mini app costs the daemon and the relay in memory.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use wicket_pairing::app::MAX_STREAMS;
use wicket_phone::Phone;

use crate::gauge::peak_megabytes;
use crate::report::{Target, figure, judge};
use crate::world::World;
use crate::{crowd, sized};

pub(crate) async fn run() {
    // The stall is long enough for the rest of the file to pile up, if anything took it.
    let (size, stall) = sized((1_000_000_000, Duration::from_secs(10)), (1_000_000, Duration::ZERO));
    let world = crowd::with_phone().await;
    let folder = world.folder("films");
    File::create(world.path("films/film.mp4")).unwrap().set_len(size).unwrap();
    world.host(&["app", "deploy", "films", &folder]).ok().await;
    let download = || {
        let mut get = world.plain("phone", &["phone", "get", "films", "/film.mp4"]);
        get.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    };

    let (began, mut phone) = (Instant::now(), download());
    assert_eq!(discard(phone.stdout.take().unwrap()).await, size);
    figure("a file of 1 GB, into a pipe", "wicket", "MB/s", &[size as f64 / 1e6 / began.elapsed().as_secs_f64()]);
    report(&world, "peak memory");

    let mut phone = download();
    let mut body = phone.stdout.take().unwrap();
    let first = discard((&mut body).take(size / 10)).await;
    tokio::time::sleep(stall).await;
    assert_eq!(first + discard(body).await, size);
    report(&world, "peak memory, with a stall");

    let (app, mut unread) = (Phone::at(&world.path("phone")).find_app("films").await.unwrap(), Vec::new());
    for _ in 0..MAX_STREAMS {
        let (head, stream) = app.get("/film.mp4").await.unwrap();
        assert_eq!(head.status, 200);
        unread.push(stream);
    }
    tokio::time::sleep(stall).await;
    report(&world, &format!("peak memory, with {MAX_STREAMS} unread"));
}

async fn discard(mut body: impl AsyncRead + Unpin) -> u64 {
    tokio::io::copy(&mut body, &mut tokio::io::sink()).await.unwrap()
}

fn report(world: &World, name: &str) {
    let [daemon, relay] = [&world.daemon, &world.relay].map(|it| peak_megabytes(it.as_ref().unwrap().pid()));
    figure(name, "the relay", "MB", &[relay]);
    figure(name, "the daemon", "MB", &[daemon]);
    judge(&format!("{name}, in MB"), "", daemon.max(relay), Target::AtMost(50.0));
}
