//! Measures the release binary and its peers on loopback, and prints each figure beside its target.
//!
//! Machines drift, so figures are compared only within one run, in which the sides take turns. Without `--bench`, as
//! under `cargo test`, every part runs at a token size, which shows only that it still works.
#![expect(clippy::unwrap_used, reason = "in a benchmark, a panic is the report")]

mod app_servers;
mod browser;
mod channels;
mod chart;
mod commands;
mod conversations;
mod crowd;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/support/forger.rs"]
mod forger;
mod frames;
mod gauge;
mod growth;
mod ledger;
mod link;
mod memory;
mod peers;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/support/process.rs"]
mod process;
mod report;
mod sandbox;
mod slow_link;
mod soak;
mod transfers;
#[expect(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../tests/e2e/support/world.rs"]
mod world;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::Parser;
use futures_util::future::LocalBoxFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Parser)]
struct Args {
    /// The parts to run [default: all but the soak]
    parts: Vec<String>,
    /// Write every figure here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the ratios to the peers here, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure at full size
    #[arg(long)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let parts: [(_, LocalBoxFuture<()>); _] = [
        ("frames", Box::pin(frames::run())),
        ("channels", Box::pin(channels::run())),
        ("downloads", Box::pin(transfers::downloads())),
        ("requests", Box::pin(transfers::requests())),
        ("slow-link", Box::pin(slow_link::run())),
        ("crowd", Box::pin(crowd::run())),
        ("cluster", Box::pin(crowd::cluster())),
        ("growth", Box::pin(growth::run())),
        ("ask", Box::pin(commands::ask())),
        ("hook", Box::pin(commands::hook())),
        ("conversations", Box::pin(conversations::run())),
        ("app-servers", Box::pin(app_servers::run())),
        ("sandbox", Box::pin(sandbox::run())),
        ("ledger", Box::pin(ledger::run())),
        ("memory", Box::pin(memory::run())),
        ("browser", Box::pin(browser::run())),
        ("link", Box::pin(link::run())),
        ("soak", Box::pin(soak::run())),
    ];
    let names: Vec<_> = parts.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = ARGS.parts.iter().find(|given| !names.contains(&given.as_str())) {
        eprintln!("There is no part {unknown}. The parts are {}.", names.join(", "));
        std::process::exit(2);
    }
    enter_own_network();
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    for (name, part) in parts {
        if ARGS.parts.is_empty() && sized(name != "soak", true) || ARGS.parts.iter().any(|given| given == name) {
            report::begin(name);
            part.await;
        }
    }
    let report = report::finish();
    ARGS.json.iter().for_each(|path| std::fs::write(path, format!("{report:#}\n")).unwrap());
    ARGS.chart.iter().for_each(|path| std::fs::write(path, chart::draw(&report)).unwrap());
}

/// The one for a real run, or the one for a check.
fn sized<T>(full: T, token: T) -> T {
    if ARGS.bench { full } else { token }
}

/// Nothing can leave it. And with the usual range of ports, ten thousand hosts would mostly be searching for one.
fn enter_own_network() {
    if std::env::var_os("WICKET_OWN_NETWORK").is_none() {
        let script = "PATH=$PATH:/usr/sbin; ip link set lo up; ip address add 198.51.100.1/32 dev lo
            echo 1024 65535 >/proc/sys/net/ipv4/ip_local_port_range; echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets
            WICKET_OWN_NETWORK=1 exec \"$0\" \"$@\"";
        let mut again = std::process::Command::new("unshare");
        again.args(["--map-root-user", "--net", "sh", "-ec", script]).arg(std::env::current_exe().unwrap());
        panic!("cannot run unshare: {}", again.args(std::env::args().skip(1)).exec());
    }
}

static ARGS: LazyLock<Args> = LazyLock::new(Args::parse);
