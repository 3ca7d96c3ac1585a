//! What a relay's operator sees and does.

use futures_util::StreamExt;
use rustix::process::Signal;
use serde_json::{Value, json};
use wicket_relay::client::dial;
use wicket_relay::frame::Target;

use crate::support::process::{Running, soon, text, until};
use crate::support::relay::{get, log_in, metric, online};
use crate::support::world::World;

#[tokio::test]
async fn a_removed_host_is_cut_off_and_only_an_invite_brings_it_back() {
    let mut world = World::empty();
    world.serve(1024, &["--open"]).await;
    let invite = world.operator(&["invite", "--name", "Ana's"]).one().await;
    world.host(&["init", "--relay", &world.relay_url, "--invite", text(&invite["invite"])]).ok().await;
    world.up().await;
    world.pair("a", &[]).await;
    let listed = async |world: &World| {
        let host = world.operator(&["hosts"]).one().await;
        json!([host["name"], host["online"], host["tickets"]])
    };
    until(async || listed(&world).await == json!(["Ana's", true, 1])).await;

    world.operator(&["remove", "Bo's"]).fails_with(&["No computer", "wicket relay hosts"]).await;
    world.operator(&["remove", "Ana's"]).ok().await;
    until(async || world.host(&["status"]).one().await["problem"].to_string().contains("invite")).await;
    world.phone("a", &["prompts"]).fails_with(&["offline"]).await;
    world.kill_daemon().await;
    world.host(&["init"]).fails_with(&["by invite"]).await;
    assert_eq!(world.operator(&["hosts"]).ok().await, [Value::Null; 0]);

    world.host(&["init", "--invite", &world.invite().await]).ok().await;
    world.up().await;
    until(async || listed(&world).await == json!([null, true, 1])).await;
    world.phone("a", &["prompts"]).ok().await;
    world.kill_relay().await;
    assert_eq!(listed(&world).await, json!([null, false, 1]));
}

#[tokio::test]
async fn an_invite_names_the_relay_or_says_what_to_fill_in() {
    for (flags, expected) in [
        (&[][..], ", with this relay's address in place of URL:\n  wicket init --relay URL --invite "),
        (&["--public-url", "relay.example.com"], " days:\n  wicket init --relay https://relay.example.com --invite "),
    ] {
        let mut world = World::empty();
        world.serve(1024, flags).await;
        let mut invite = world.plain("none", &["relay", "invite", "--data", &world.folder("relay")]);
        let said = Running::start(&mut invite).finish().await.stdout;
        assert!(said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn a_withdrawn_invite_admits_nobody() {
    let world = World::with_relay().await;
    let first = world.operator(&["invite", "--name", "twin"]).one().await;
    let id = world.operator(&["invites"]).one().await["id"].take();
    world.operator(&["invite", "--name", "twin"]).ok().await;
    world.operator(&["invite", "--name", " "]).fails_with(&["empty"]).await;
    world.operator(&["withdraw", "twin"]).fails_with(&["Several"]).await;
    world.operator(&["withdraw", text(&id)]).ok().await;
    assert_ne!(world.operator(&["invites"]).one().await["id"], id);
    let init = world.host(&["init", "--relay", &world.relay_url, "--invite", text(&first["invite"])]);
    init.fails_with(&["refused the invite"]).await;
}

#[tokio::test]
async fn metrics_count_what_happens_and_logs_are_json_with_no_secret() {
    let mut world = World::empty();
    let metrics = world.serve(1024, &[]).await;
    let invite = world.invite().await;
    world.host(&["init", "--relay", &world.relay_url]).fails_with(&["invite"]).await;
    world.host(&["init", "--relay", &world.relay_url, "--invite", &invite]).ok().await;
    world.up().await;
    let (_desk, offer) = world.offer(&[]).await;
    world.phone("a", &["pair", text(&offer["link"])]).ok().await;
    for name in ["hosts_online", r#"channels_total{caller="pairing"}"#, r#"refusals_total{reason="not-admitted"}"#] {
        assert_eq!(metric(&metrics, name).await, 1, "{name}");
    }
    assert!(metric(&metrics, "bytes_total").await > 100);
    assert_eq!(get(&format!("{}/metrics", world.relay_url)).await.0, 404);

    let [health, ready] = ["health", "ready"].map(|check| format!("{}/v1/{check}", world.relay_url));
    assert_eq!(get(&ready).await.0, 200);
    std::fs::rename(world.path("relay"), world.path("gone")).unwrap();
    assert_eq!((get(&health).await.0, get(&ready).await), (200, (503, "the data folder cannot be read\n".into())));

    let log = world.kill_relay().await;
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "a host is admitted" && line["host"].is_string()), "{log}");
    assert!(!log.contains(&invite) && !log.contains(&text(&offer["code"]).replace('-', "")), "{log}");
}

#[tokio::test]
async fn a_relay_that_is_told_to_stop_lets_a_pairing_finish_and_takes_nobody_new() {
    let mut world = World::empty();
    world.serve(1024, &[]).await;
    let keys = wicket_pairing::keys::HostKeys::generate(&mut rand::rng());
    let (host, mut arrivals) = online(log_in(&world, &keys).await).await;
    let origin = world.relay_url.parse().unwrap();
    let mut phone = dial(&origin, Target::Nameplate(*b"TEST"), "first".into()).await.unwrap();
    let Some(wicket_transport::UplinkEvent::Pairing(_, mut pipe)) = soon(arrivals.recv()).await else { panic!() };

    let relay = world.relay.take().unwrap();
    relay.signal(Signal::TERM);
    until(async || get(&format!("{origin}/v1/ready")).await == (503, "draining\n".into())).await;
    let newcomer = dial(&origin, Target::Nameplate(*b"TEST"), "late".into()).await;
    assert!(newcomer.err().unwrap().to_string().contains("503"));
    futures_util::SinkExt::send(&mut phone, "second".into()).await.unwrap();
    for word in ["first", "second"] {
        assert_eq!(soon(pipe.receive()).await.unwrap(), word.as_bytes());
    }
    drop(pipe);
    assert_eq!(soon(phone.next()).await, None);

    let finished = relay.finish().await;
    assert_eq!((finished.code, finished.stderr.contains(r#""still_open":0"#)), (Some(0), true), "{finished:?}");
    soon(host).await.unwrap();
    let listed = world.operator(&["hosts"]).one().await;
    assert_eq!(json!([listed["online"], listed["offline_since"]]), json!([false, null]));
}
