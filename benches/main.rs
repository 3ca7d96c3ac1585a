//! Measures the release binary on loopback, and prints each figure beside its target.
//!
//! Machines drift, so times are compared only within one run, with the two sides taking turns.
#![expect(clippy::unwrap_used, reason = "in a benchmark, a panic is the report")]

mod apps;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/forger.rs"]
mod forger;
mod iroh;
mod ledger;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/process.rs"]
mod process;
mod relay;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/world.rs"]
mod world;

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use serde_json::json;
use wicket_agent_side::policy::DEFAULTS;
use wicket_pairing::message::FromHost;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::Connection;

use world::{WICKET, World};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // cargo passes `--bench` too.
    let named: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(_, LocalBoxFuture<()>); _] = [
        ("ask", Box::pin(ask())),
        ("hook", Box::pin(hook())),
        ("ledger", Box::pin(ledger::run())),
        ("apps", Box::pin(apps::run())),
        ("relay", Box::pin(relay::run())),
        ("iroh", Box::pin(iroh::run())),
    ];
    for (name, part) in parts {
        if named.is_empty() || named.iter().any(|given| given == name) {
            part.await;
        }
    }
}

async fn ask() {
    let world = World::new().await;
    world.pair("phone", &[]).await;
    let phone = world.connect("phone").await;
    let daemon = world.daemon.as_ref().unwrap().pid();
    let idle = resident_megabytes(daemon);

    let mut ask = Command::new(WICKET);
    ask.env_clear().args(["ask", "--command", "cargo test", "--home"]).arg(world.path("host"));
    let [version, ask] = tokio::select! {
        never = allow_everything(phone) => match never {},
        times = tokio::task::spawn_blocking(move || in_turns([(&mut version(), None), (&mut ask, None)])) => times.unwrap(),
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

/// Calls that policy decides alone, with 1,000 rules of all kinds beside the defaults.
async fn hook() {
    let world = World::new().await;
    let rules = |rule: fn(usize) -> String, count| json!((0..count).map(rule).collect::<Vec<_>>());
    let allow = rules(|n| [format!("Bash(task-{n} run *)"), format!("Edit(module-{n}/**)")][n % 2].clone(), 600);
    let ask = rules(|n| format!("WebFetch(domain:host-{n}.example)"), 100);
    let deny = rules(
        |n| {
            [format!("Bash(tool-{n} *)"), format!("Read(**/secret-{n}*)"), format!("Read(~/vault-{n}/**)")][n % 3]
                .clone()
        },
        300,
    );
    let policy = format!("{DEFAULTS}\n[fleet.default]\nallow = {allow}\nask = {ask}\ndeny = {deny}\n");
    std::fs::write(world.path("host/policy.toml"), policy).unwrap();
    std::fs::write(world.path("project/README.md"), "").unwrap();

    let call = |name: &str, event: &str, command: &str, expected: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": "run", "cwd": world.path("project"), "permission_mode": "default",
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        std::fs::write(world.path(name), payload.to_string()).unwrap();
        let mut hook = Command::new(WICKET);
        hook.env_clear().env("HOME", world.path("user")).args(["hook", "claude", "--home"]).arg(world.path("host"));
        let printed = hook.stdin(File::open(world.path(name)).unwrap()).output().unwrap().stdout;
        assert!(String::from_utf8(printed).unwrap().contains(expected));
        (hook, world.path(name))
    };
    let (mut allow, allowed) =
        call("allow", "PermissionRequest", "git status && task-598 run --all | head README.md", "allow");
    let (mut deny, denied) = call("deny", "PreToolUse", "cat ~/vault-299/key", "deny");
    let [version, allow, deny] =
        in_turns([(&mut version(), None), (&mut allow, Some(&allowed)), (&mut deny, Some(&denied))]);
    for (name, times) in [("hook, allowed by rule", allow), ("hook, denied by rule", deny)] {
        let (time, base) = (percentile(&times, 50), percentile(&version, 50));
        let met = verdict(time / base <= 2.0);
        println!(
            "{name:<24} {time:.2} ms beside {base:.2} ms for --version: {:.2} (target: at most 2; {met})",
            time / base
        );
    }
}

fn version() -> Command {
    let mut command = Command::new(WICKET);
    command.env_clear().arg("--version");
    command
}

async fn allow_everything(mut phone: Connection) -> std::convert::Infallible {
    loop {
        if let FromHost::Prompt { text } = phone.next().await.unwrap() {
            phone.answer(text.parse().unwrap().id, Answer::new(Decision::Allow)).await.unwrap();
        }
    }
}

/// Each command's times from start to exit, sorted. Each may have a file for its input.
fn in_turns<const N: usize>(mut commands: [(&mut Command, Option<&Path>); N]) -> [Vec<Duration>; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..WARM_UP + ROUNDS {
        for ((command, input), times) in commands.iter_mut().zip(&mut times) {
            command.stdin(input.map_or(Stdio::null(), |path| File::open(path).unwrap().into()));
            let began = Instant::now();
            assert!(command.stdout(Stdio::null()).status().unwrap().success());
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
