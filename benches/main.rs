//! Measures the release binary on loopback, and prints each figure beside its target.
//!
//! Machines drift, so times are compared only within one run, with the two sides taking turns.
#![expect(clippy::unwrap_used, reason = "in a benchmark, a panic is the report")]

#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/forger.rs"]
mod forger;
mod ledger;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/process.rs"]
mod process;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/world.rs"]
mod world;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wicket_pairing::message::FromHost;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::Connection;

use world::{WICKET, World};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    ask().await;
    ledger::run().await;
}

async fn ask() {
    let world = World::new().await;
    world.pair("phone", &[]).await;
    let phone = world.connect("phone").await;
    let daemon = world.daemon.as_ref().unwrap().pid();
    let idle = resident_megabytes(daemon);

    let mut ask = Command::new(WICKET);
    ask.args(["ask", "--command", "cargo test", "--home"]).arg(world.path("host"));
    let [version, ask] = tokio::select! {
        never = allow_everything(phone) => match never {},
        times = tokio::task::spawn_blocking(move || in_turns([Command::new(WICKET).arg("--version"), &mut ask])) => times.unwrap(),
    };
    let idle_after = resident_megabytes(daemon);

    for (name, times) in [("wicket --version", &version), ("wicket ask", &ask)] {
        let [low, median, high] = [10, 50, 90].map(|percent| percentile(times, percent));
        println!("{name:<24} {median:.2} ms (median of {ROUNDS}; p10 {low:.2}, p90 {high:.2})");
    }
    let ratio = percentile(&ask, 50) / percentile(&version, 50);
    println!("{:<24} {ratio:.2} (target: at most 3; {})", "ask / --version", verdict(ratio <= 3.0));
    let met = verdict(idle.max(idle_after) < 25.0);
    println!(
        "{:<24} {idle:.1} MB, and {idle_after:.1} MB after those asks (target: under 25; {met})",
        "idle daemon, resident"
    );
}

async fn allow_everything(mut phone: Connection) -> std::convert::Infallible {
    loop {
        if let FromHost::Prompt { text } = phone.next().await.unwrap() {
            phone.answer(text.parse().unwrap().id, Answer::new(Decision::Allow)).await.unwrap();
        }
    }
}

/// Each command's times from start to exit, sorted.
fn in_turns<const N: usize>(mut commands: [&mut Command; N]) -> [Vec<Duration>; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..WARM_UP + ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let began = Instant::now();
            assert!(command.env_clear().stdout(Stdio::null()).status().unwrap().success());
            times.extend((round >= WARM_UP).then(|| began.elapsed()));
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    times
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn percentile(sorted: &[Duration], percent: usize) -> f64 {
    sorted[sorted.len() * percent / 100].as_secs_f64() * 1000.0
}

fn resident_megabytes(pid: u32) -> f64 {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

const WARM_UP: usize = 50;
const ROUNDS: usize = 1000;
