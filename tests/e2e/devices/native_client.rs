//! What the native client takes from a host, and what it tells its user.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::mpsc;
use wicket_pairing::channel::Purpose;
use wicket_pairing::message::MAX_DEVICE_MESSAGE;
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_phone::KnownHost;
use wicket_transport::{Channel, Messages, Uplink, UplinkEvent};

use crate::support::forger::Forger;
use crate::support::hooks::asks;
use crate::support::process::{Running, text, until};
use crate::support::proxy::world_behind_proxy;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

/// Given what a phone has just said, and all that it said before, gives the replies. With none, the channel is cut.
type Script = Box<dyn Fn(&Value, &[Value]) -> Option<Vec<Value>> + Send + Sync>;

/// Stands in for the world's daemon. Returns all that the phone tells it, as that comes.
async fn mock_host(world: &mut World, known: &KnownHost, script: Script) -> Arc<Mutex<Vec<Value>>> {
    let keys = Forger::hijack(world).await.keys;
    let uplink = Uplink::connect(&keys, &known.card.routes[0], None, None).await.unwrap();
    uplink.orders().set_callers(&keys, &[known.key.public()], &[]);
    let (sender, mut dials) = mpsc::channel(16);
    tokio::spawn(uplink.run(move |arrival| {
        if let UplinkEvent::Dial(pipe) = arrival {
            let _ = sender.try_send(pipe);
        }
    }));
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (kept, script) = (heard.clone(), Arc::new(script));
    tokio::spawn(async move {
        while let Some(pipe) = dials.recv().await {
            let (keys, heard, script) = (keys.clone(), kept.clone(), script.clone());
            tokio::spawn(async move {
                let mut messages = Messages::new(Channel::accept(keys.noise(), pipe).await.ok()?.0, MAX_DEVICE_MESSAGE);
                while let Ok(said) = messages.receive::<Value>().await {
                    let replies = script(&said, &heard.lock().unwrap());
                    heard.lock().unwrap().push(said);
                    messages.send_all(replies?).await.ok()?;
                }
                Some(())
            });
        }
    });
    until(async || Channel::dial(&known.key, &known.card, Purpose::Control).await.is_ok()).await;
    heard
}

fn forget_roles(world: &World, phone: &str) {
    let path = world.path(phone).join("phone.json");
    let mut stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for host in stored["hosts"].as_array_mut().unwrap() {
        host.as_object_mut().unwrap().remove("role").unwrap();
    }
    fs::write(path, stored.to_string()).unwrap();
}

async fn pair_elsewhere(own: &World, phone: &str, host: &World, args: &[&str], change: fn(&str) -> String) -> Running {
    let mut desk = host.host(&[&["pair"], args].concat());
    let pairing = own.phone(phone, &["pair", &change(text(&desk.next().await["link"]))]);
    desk.ok().await;
    pairing
}

#[tokio::test]
async fn a_host_where_the_device_is_a_guest_gets_no_prompt_in_and_hears_of_no_revocation() {
    let (own, (mut other, proxy)) = (World::new().await, world_behind_proxy("other").await);
    own.pair("a", &[]).await;
    // A typed code does not say that it is a guest's.
    pair_elsewhere(&own, "a", &other, &["--guest", "Me"], |link| link.replace("&for=guest", "")).await.ok().await;
    let _asker = own.ask("make");
    let id = own.prompt_on("a").await;
    let owners_state = RawChannel::open(&RawChannel::stolen(&own, "a", "laptop")).await.1;
    let known = RawChannel::stolen(&own, "a", "other");
    let mut state = RawChannel::open(&known).await.1;
    state[0]["guest"].take();
    state.insert(1, owners_state.into_iter().find(|said| said["kind"] == "prompt").unwrap());
    state.insert(1, json!({"kind": "ties", "linked": [RawChannel::host_of(&own, "a").card.id], "unlinked": []}));
    let heard = mock_host(&mut other, &known, Box::new(move |_, _| Some(state.clone()))).await;
    proxy.lock().unwrap().swallowed = Some(0);

    for lost in ["lost", "lost-with-released-storage"] {
        own.pair(lost, &[]).await;
        let status = own.phone("a", &["status"]).finish().await;
        assert!(status.lines()[1]["connected"] == true && status.stderr.contains("a guest's"), "{status:?}");
        assert_eq!(own.phone("a", &["prompts"]).one().await["host"], "laptop");
        assert_eq!(own.phone("a", &["revoke", lost]).one().await["state"], "confirmed");
        for command in ["runs", "history", "back", "devices"] {
            own.phone("a", &[command]).ok().await;
        }
        forget_roles(&own, "a");
    }
    own.phone("a", &["answer", &id, "deny", "--feedback", "Private"]).ok().await;
    assert_eq!(*heard.lock().unwrap(), [json!({"kind": "hello"}), json!({"kind": "hello"})]);
    assert_eq!(proxy.lock().unwrap().swallowed, Some(0));
}

#[tokio::test]
async fn only_a_pairing_for_the_owner_makes_a_guests_device_the_owners() {
    let world = World::new().await;
    let as_guest = pair_elsewhere(&world, "a", &world, &[], |link| format!("{link}&for=guest")).await;
    as_guest.fails_with(&["is for a guest"]).await;
    let _asker = world.ask("make");
    world.until_status("prompts", 1).await;
    world.phone("a", &["prompts"]).fails_with(&["a guest's", "pair again"]).await;
    world.phone("a", &["prompts", "--wait"]).fails_with(&["a guest's", "pair again"]).await;
    world.pair("a", &[]).await;
    assert_eq!(world.phone("a", &["prompts"]).one().await["command"], "make");
}

#[tokio::test]
async fn a_sign_out_that_waits_in_the_mail_is_reported_as_pending() {
    let (mut world, _proxy) = world_behind_proxy("laptop").await;
    for phone in ["early", "late"] {
        world.pair(phone, &[]).await;
    }
    assert_eq!(world.phone("early", &["sign-out"]).one().await, json!({"signed_out": true, "pending": []}));
    let known = RawChannel::host_of(&world, "late");
    world.until_status("synced", true).await;
    world.kill_daemon().await;
    assert_eq!(world.phone("late", &["sign-out"]).one().await, json!({"signed_out": false, "pending": ["laptop"]}));
    world.up().await;
    assert_eq!(RawChannel::verdict(&known).await, "revoked");
}

#[tokio::test]
async fn a_device_that_was_signed_out_lists_no_fleets_and_promises_no_revocation() {
    let mut world = World::new().await;
    for phone in ["gone", "other", "a"] {
        world.pair(phone, &[]).await;
    }
    world.phone("a", &["revoke", "gone"]).ok().await;
    world.host(&["revoke", "--all"]).ok().await;
    world.phone("a", &["devices"]).fails_with(&["was signed out"]).await;
    for device in ["other", "gone"] {
        let refused = world.phone("a", &["revoke", device]).finish().await;
        assert!(refused.code == Some(1) && refused.stderr.contains("was signed out"), "{refused:?}");
        assert!(!refused.stdout.contains(r#""mailed":true"#), "{refused:?}");
    }
    world.kill_daemon().await;
    let offline = world.phone("a", &["devices"]).finish().await;
    assert_eq!((offline.code, offline.stdout.as_str()), (Some(1), ""));
}

#[tokio::test]
async fn an_answer_or_a_stop_whose_connection_is_cut_is_sent_again_and_never_reported_as_more_than_is_known() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    let _asker = asks(&world, "touch a");
    let (id, known) = (world.prompt_on("a").await, RawChannel::host_of(&world, "a"));
    let (mut channel, state) = RawChannel::open(&known).await;
    channel.send(json!({"kind": "runs"})).await;
    let runs = channel.read_to("runs").await.pop().unwrap();
    let mut stopping = runs["runs"][0].clone();
    stopping["stopping"] = json!(true);
    let run = text(&stopping["id"]).to_owned();
    let script = move |said: &Value, before: &[Value]| {
        let tries = before.iter().filter(|earlier| *earlier == said).count();
        Some(match (text(&said["kind"]), tries) {
            ("hello", _) => state.clone(),
            ("runs", _) => vec![runs.clone()],
            ("stop", 1) => vec![json!({"kind": "run", "run": stopping})],
            ("stop", 3) => vec![json!({"kind": "refused", "reason": "suspended"})],
            ("answer", 1) => vec![json!({"kind": "receipt", "prompt": said["prompt"], "receipt": {"kind": "unknown"}})],
            _ => return None,
        })
    };
    mock_host(&mut world, &known, Box::new(script)).await;
    assert_eq!(world.phone("a", &["stop", &run]).one().await["stopping"], true);
    world.phone("a", &["stop", &run]).fails_with(&["may still be working"]).await;
    world.phone("a", &["answer", &id, "allow"]).fails_with(&["may or may not have counted"]).await;
}

#[tokio::test]
async fn words_over_the_limit_are_refused_whole_and_so_is_going_away_without_the_passkey() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let asker = world.ask("make");
    let id = world.prompt_on("a").await;
    // Escaped, the second is more than a message can hold.
    for words in ["x".repeat(MAX_FEEDBACK + 1), "\"".repeat(MAX_DEVICE_MESSAGE - 2)] {
        world.phone("a", &["answer", &id, "deny", "--feedback", &words]).fails_with(&["Nothing was sent"]).await;
    }
    let words = format!("{}DO NOT PUSH", "x".repeat(MAX_FEEDBACK - 11));
    world.phone("a", &["answer", &id, "deny", "--feedback", &words]).ok().await;
    assert_eq!(asker.finish().await.lines()[0]["feedback"], words);

    world.host(&["passkey", "require", "flagged"]).ok().await;
    world.phone("a", &["away"]).fails_with(&["did not switch", "passkey"]).await;
}
