//! What a host stores because a phone has asked: a started run, a push subscription and a passkey.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wicket_pairing::ledger::RemovalId;

use super::since_first_release::{BLOG, STORED_KEY, open_project};
use super::{Then, assert_holds};
use crate::support::authenticator::{Authenticator, challenge, encode};
use crate::support::process::{text, until};
use crate::support::raw_channel::{RawChannel, allow_for};
use crate::support::world::World;

/// The phone's name, and its folder in the archive.
pub(super) const PHONE: &str = "equipped";

pub(super) async fn store(world: &World) {
    // No agent starts with the space in the key that the archives hold.
    open_project(world, "a-sample").await;
    world.pair(PHONE, &["blog", "shop"]).await;
    world.host(&["devices", "rights", PHONE, "all,start"]).ok().await;
    let project = world.phone(PHONE, &["projects"]).one().await["id"].take();
    let target = json!({"kind": "new", "project": project, "agent": "claude"});
    let start = json!({"kind": "start", "id": RemovalId([7; 16]), "target": target, "task": "Mend the feed"});
    // A repeated request only asks what has become of the first.
    let state = async || last_said(world, start.clone(), "started").await["state"].take();
    until(async || state().await["kind"] != "starting").await;
    assert_eq!(state().await["kind"], "running", "{}", state().await);
    fs::write(Path::new(BLOG).join("end"), "").unwrap();
    until(async || world.host(&["project"]).one().await["running"] == json!([])).await;
    let starts = starts(world).await;
    assert_eq!(starts[0]["state"]["kind"], "ended");
    open_project(world, STORED_KEY).await;

    let key = Authenticator::new_key();
    let credential = Authenticator::with_key(&key).credential();
    // The host sends nothing to a service that it does not know.
    let subscription = json!({
        "endpoint": "https://push.invalid/one", "p256dh": credential["key"], "auth": encode([2; 16]), "vapid": encode([3; 32]),
        "web_url": "https://app.example/", "shows_command": true, "muted": ["blog"], "delay": 30,
    });
    last_said(world, json!({"kind": "subscribe", "subscription": subscription}), "push").await;
    last_said(world, json!({"kind": "enrol", "credential": credential, "requirement": "all"}), "passkeys").await;
    fs::write(world.path(PHONE).join("passkey"), key).unwrap();
    fs::write(world.path(PHONE).join("starts.json"), starts.to_string()).unwrap();
}

pub(super) async fn check(world: &World, then: Then) {
    let read = |name: &str| fs::read(world.path(PHONE).join(name)).unwrap();
    assert_holds(&starts(world).await, &serde_json::from_slice(&read("starts.json")).unwrap());
    let project = then.run(world, PHONE, &["phone", "projects"]).one().await;
    assert_eq!(project["resumable"][0]["request"], "Mend the feed");

    let notified = then.run(world, "host", &["notify"]).ok().await;
    assert!(json!(notified).to_string().contains("https://push.invalid"), "{notified:?}");

    // That fleet has a notice waiting, which is not the prompt to answer.
    then.run(world, "host", &["revoke", PHONE, "--fleet", "blog"]).ok().await;
    let asker = world.host(&["ask", "--command", "make", "--fleet", "shop"]);
    let (host, passkey) = (RawChannel::host_of(world, PHONE), Authenticator::with_key(&read("passkey")));
    let allow = allow_for(world, PHONE).await;
    assert_eq!(text(&last_said(world, allow.clone(), "receipt").await["receipt"]["reason"]), "passkey");
    last_said(world, passkey.vouch(&challenge(&host, &Value::Null, &allow), &allow), "receipt").await;
    assert_eq!(asker.finish().await.code, Some(0));
}

/// What has become of each start that the phone has asked for.
async fn starts(world: &World) -> Value {
    last_said(world, json!({"kind": "projects"}), "projects").await["starts"].take()
}

/// Sends a message on a new channel, and returns the host's reply of this kind.
async fn last_said(world: &World, message: Value, kind: &str) -> Value {
    let (mut channel, _) = RawChannel::open(&RawChannel::host_of(world, PHONE)).await;
    channel.send(message).await;
    channel.read_to(kind).await.pop().unwrap()
}
