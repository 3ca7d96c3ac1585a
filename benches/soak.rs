//! Half an hour of phones, hosts and strangers that come and go. Nothing may pile up in the daemon or the relay.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use wicket_pairing::channel::Purpose;
use wicket_pairing::keys::HostKeys;
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::Phone;
use wicket_relay::client::dial;
use wicket_relay::frame::{Secret, Target};

use crate::gauge::own_megabytes;
use crate::report::{Target as Bound, figure, judge};
use crate::world::World;
use crate::{crowd, peers, sized, transfers};

pub(crate) async fn run() {
    let (world, span) = (crowd::with_phone().await, sized(Duration::from_secs(60), Duration::ZERO));
    drop(transfers::open_app(&world, transfers::http_server()).await);
    let hosts = [(); 20].map(|()| Arc::new(HostKeys::generate(&mut rand::rng())));
    let (mut pace, mut rounds, mut samples) = (interval(PACE), 0, Vec::new());
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for _ in 0..sized(30, 3) {
        let end = Instant::now() + span;
        loop {
            pace.tick().await;
            churn(&world, &hosts[rounds % hosts.len()]).await;
            rounds += 1;
            if Instant::now() >= end {
                break;
            }
        }
        pace.tick().await;
        samples.push(sample(&world));
    }
    figure("rounds, of five connections each", "wicket", "", &[rounds as f64]);
    // The first third is for filling what is bounded, such as the receipts of ended prompts.
    let (middle, last) = samples[samples.len() / 3..].split_at(samples.len() / 3);
    for (index, (measure, unit, _)) in last[0].iter().enumerate() {
        let [before, after] = [("minutes 11 to 20", middle), ("minutes 21 to 30", last)].map(|(name, samples)| {
            figure(measure, name, unit, &samples.iter().map(|sample| sample[index].2).collect::<Vec<_>>())
        });
        judge(measure, "ten minutes before", after / before, Bound::AtMost(1.1));
    }
}

/// Each connection ends without a farewell, and some in the middle of their work.
async fn churn(world: &World, host: &Arc<HostKeys>) {
    let (asker, mut connection) = (world.ask("cargo publish"), world.connect("phone").await);
    while connection.prompts().is_empty() {
        connection.next().await.unwrap();
    }
    let id = connection.prompts()[0].prompt.id;
    assert_eq!(connection.answer(id, Answer::new(Decision::Allow)).await.unwrap(), Receipt::Accepted);
    asker.ok().await;

    let app = Phone::at(&world.path("phone")).open_app(connection.host(), "zeros", Purpose::AppV2).await.unwrap();
    app.get("/1000000").await.unwrap().1.reader.piece().await.unwrap();
    let stranger = Target::Host(connection.host().card.id.0, Secret::new(&rand::random()));
    drop(dial(&world.relay_url.parse().unwrap(), stranger, "rubbish".into()).await);
    let mut halting = peers::connect(world.relay_url["http://".len()..].parse().unwrap()).await;
    halting.write_all(b"GET /v1/dial HTTP/1.1\r\n").await.unwrap();
    let _ = timeout(PACE / 2, crowd::host(host.clone(), world.relay_url.clone(), Arc::default())).await;
}

fn sample(world: &World) -> [(&'static str, &'static str, f64); 6] {
    let [daemon, relay] = [&world.daemon, &world.relay].map(|it| it.as_ref().unwrap().pid());
    let descriptors = |pid: u32| fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as f64;
    [
        ("daemon's own memory", "MB", own_megabytes(daemon)),
        ("daemon's descriptors", "", descriptors(daemon)),
        ("daemon's store", "kB", kilobytes(&world.path("host/store"))),
        ("relay's own memory", "MB", own_megabytes(relay)),
        ("relay's descriptors", "", descriptors(relay)),
        ("relay's data", "kB", kilobytes(&world.path("relay"))),
    ]
}

fn kilobytes(path: &Path) -> f64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| kilobytes(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0.0, |file| file.size() as f64 / 1e3),
    }
}

const PACE: Duration = Duration::from_millis(200);
