//! What a guest, a device that is no longer admitted, and the relay can learn: nothing.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use wicket_pairing::Violation;
use wicket_pairing::channel::{Purpose, Unconfirmed};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{RemovalId, SyncMessage};
use wicket_pairing::mail::Letter;
use wicket_pairing::message::FromDevice;
use wicket_phone::KnownHost;
use wicket_transport::Channel;
use wicket_transport::app::send_first;

use crate::support::apps::{get, send};
use crate::support::authenticator::Authenticator;
use crate::support::process::{Running, soon, until};
use crate::support::proxy::world_behind_proxy;
use crate::support::raw_channel::{RawChannel, allow_for};
use crate::support::world::World;

const PURPOSES: [Purpose; 5] = [Purpose::Control, Purpose::App, Purpose::Sync, Purpose::Run, Purpose::AppV2];

/// The kind of reply that a guest gets, if any. A new kind of message does not compile until it has a line here.
fn reply_to_a_guest(message: &FromDevice) -> Option<&'static str> {
    match message {
        FromDevice::Ping => Some("pong"),
        FromDevice::Subscribe { .. } => Some("push"),
        FromDevice::Hello
        | FromDevice::Answer { .. }
        | FromDevice::Devices
        | FromDevice::Revoke { .. }
        | FromDevice::Rename { .. }
        | FromDevice::SignOut { .. }
        | FromDevice::Runs
        | FromDevice::Stop { .. }
        | FromDevice::UnlockServers { .. }
        | FromDevice::Send { .. }
        | FromDevice::Projects
        | FromDevice::Start { .. }
        | FromDevice::End { .. }
        | FromDevice::InUse
        | FromDevice::Away { .. }
        | FromDevice::History
        | FromDevice::HistoryPage { .. }
        | FromDevice::Rules
        | FromDevice::RemoveRule { .. }
        | FromDevice::Aftermath { .. }
        | FromDevice::Passkeys
        | FromDevice::Enrol { .. }
        | FromDevice::Vouched { .. }
        | FromDevice::AppSettings { .. }
        | FromDevice::ShareApp { .. }
        | FromDevice::RollBackApp { .. }
        | FromDevice::TestPush
        | FromDevice::Seen { .. }
        | FromDevice::Unknown => None,
    }
}

/// One of every kind, each of which would take effect if the owner's phone sent it.
fn every_message(allow: Value, run: &Value, victim: NoiseKey) -> Vec<FromDevice> {
    let passkey = Authenticator::new();
    let messages = json!([
        {"kind": "hello"}, {"kind": "ping"}, allow, {"kind": "devices"}, {"kind": "revoke", "device": victim},
        {"kind": "rename", "device": victim, "name": "Renamed"}, {"kind": "sign_out", "id": RemovalId([1; 16])},
        {"kind": "runs"}, {"kind": "stop", "run": run}, {"kind": "away", "away": true}, {"kind": "history"},
        {"kind": "aftermath", "device": victim, "remove_rules": true}, {"kind": "unknown"},
        {"kind": "passkeys"}, {"kind": "enrol", "credential": passkey.credential(), "requirement": "all"},
        passkey.vouch(&[0; 32], &json!({"kind": "devices"})), {"kind": "subscribe", "subscription": null},
        {"kind": "send", "run": run, "id": RemovalId([1; 16]), "text": "Go on"}, {"kind": "in_use"},
        {"kind": "history_page", "query": {}}, {"kind": "rules"}, {"kind": "remove_rule", "rule": RemovalId([1; 16])},
        {"kind": "app_settings", "app": "list"}, {"kind": "share_app", "app": "list", "person": "Grandma", "access": null},
        {"kind": "roll_back_app", "app": "list", "version": "", "with_data": true},
        {"kind": "projects"}, {"kind": "end", "run": run},
        {"kind": "start", "id": RemovalId([1; 16]), "target": {"kind": "resume", "run": run}, "task": "Go on"},
        {"kind": "unlock_servers", "run": run}, {"kind": "test_push"}, {"kind": "seen", "prompt": allow["prompt"]},
    ]);
    // The generated types are the one list of the kinds that the compiler keeps complete.
    let generated = include_str!("../../../phone/web/src/generated/protocol.ts");
    let declared = generated.split("export type ").find(|it| it.starts_with("FromDevice ")).unwrap();
    let kinds: BTreeSet<_> = declared.split("\"kind\": \"").skip(1).map(|rest| rest.split('"').next()).collect();
    assert_eq!(messages.as_array().unwrap().iter().map(|it| it["kind"].as_str()).collect::<BTreeSet<_>>(), kinds);
    serde_json::from_str(&messages.to_string()).unwrap()
}

fn every_letter(victim: NoiseKey) -> [Letter; 3] {
    let letters = [
        Letter::Entries { entries: Vec::new(), through: None, receipt: None },
        Letter::Revoke { devices: vec![victim] },
        Letter::SignOut { id: RemovalId([2; 16]) },
    ];
    // A new kind does not compile until it is sent above.
    let (Letter::Entries { .. } | Letter::Revoke { .. } | Letter::SignOut { .. }) = letters[0];
    letters
}

/// Every byte that the host says on an app channel that it does not open.
async fn refusal_to_open(host: &KnownHost, purpose: Purpose, app: &str) -> String {
    let (mut channel, mut said) = (Channel::dial(&host.key, &host.card, purpose).await.unwrap(), Vec::new());
    send_first(&mut channel, &json!({"app": app})).await.unwrap();
    let _ = soon(channel.read_to_end(&mut said)).await;
    String::from_utf8(said.split_off(4)).unwrap()
}

/// All that a device hears when it says everything on a channel of this purpose.
async fn probe(host: &KnownHost, purpose: Purpose, messages: &[FromDevice], refusal: Option<&str>) -> Vec<Value> {
    let mut channel = RawChannel::dial(host, purpose).await;
    match purpose {
        Purpose::Control => {
            // The answer to the last message shows that all before it were dealt with.
            let _ = channel.0.send_all(messages.iter().chain([&FromDevice::Ping])).await;
            let (mut heard, mut expected) = (Vec::new(), vec!["welcome", "apps", "current"]);
            expected.extend(messages.iter().chain([&FromDevice::Ping]).filter_map(reply_to_a_guest));
            for _ in expected.iter().filter(|kind| **kind == "pong") {
                heard.extend(channel.read_to("pong").await);
            }
            match refusal {
                Some(reason) => assert_eq!(heard, [json!({"kind": "refused", "reason": reason})]),
                None => assert_eq!(heard.iter().map(|said| &said["kind"]).collect::<Vec<_>>(), expected),
            }
            heard
        }
        Purpose::Run => {
            let run = messages.iter().find_map(|it| if let FromDevice::Stop { run } = it { Some(run) } else { None });
            let _ = channel.0.send_all([json!({"kind": "open", "run": run}), json!({"kind": "follow"})]).await;
            let expected = refusal.map_or(json!({"kind": "no_run"}), |it| json!({"kind": "refused", "reason": it}));
            let heard = channel.read_to("latest").await;
            assert_eq!(heard, [expected]);
            heard
        }
        Purpose::App | Purpose::AppV2 => {
            let expected =
                refusal.map_or(json!({"kind": "no_app"}), |reason| json!({"kind": "refused", "reason": reason}));
            for app in ["budget-app", "missing", "../budget-app", ""].into_iter().chain(refusal.map(|_| "list")) {
                assert_eq!(refusal_to_open(host, purpose, app).await, expected.to_string(), "{app}");
            }
            let _ = channel.0.send_all(messages).await;
            assert_eq!(channel.read_to("the end").await, [Value::Null; 0]);
            Vec::new()
        }
        Purpose::Sync => {
            let _ = channel
                .0
                .send_all([SyncMessage::Compare { ranges: Vec::new() }, SyncMessage::Done { seen: Vec::new() }])
                .await;
            let heard = channel.read_to("the end").await;
            assert!(heard.iter().all(|said| *said == json!({"kind": "entries", "entries": []})), "{heard:?}");
            heard
        }
    }
}

#[test]
fn the_purposes_above_are_all_that_a_host_takes() {
    let key = wicket_pairing::keys::NoiseSecret::generate(&mut rand::rng());
    let is_taken =
        |byte: &u8| Unconfirmed::accept(&key, &[1, *byte], &mut rand::rng()).err() != Some(Violation::Unsupported);
    assert_eq!((0..=u8::MAX).filter(is_taken).collect::<Vec<_>>(), PURPOSES.map(|purpose| purpose as u8));
}

#[tokio::test]
async fn every_message_and_purpose_from_a_guest_an_expired_and_a_revoked_device_does_and_reveals_nothing() {
    let (mut world, server) = (World::new().await, World::named("linked-server").await);
    world.up_on_fake_clock(false).await;
    for app in ["list", "budget-app"] {
        world.deploy(app, &[("index.html", "page")]).ok().await;
    }
    world.pair("expired", &[]).await;
    world.pair_guest("expired-guest", "Grandma").await;
    world.wake_at(91 * 86_400).await;
    until(async || world.phone("expired", &["apps"]).finish().await.stderr.contains("expired")).await;
    world.link(&server, &["billing-fleet"]).await;
    world.host(&["fleet", "add", "secret-fleet", &world.folder("project")]).ok().await;
    for phone in ["owners-pixel", "revoked"] {
        world.pair(phone, &[]).await;
    }
    for (phone, person) in [("guest", "Grandma"), ("revoked-guest", "Grandma"), ("uncles-phone", "Uncle")] {
        world.pair_guest(phone, person).await;
    }
    world.host(&["app", "share", "list", "Grandma", "--interact"]).ok().await;
    world.host(&["app", "share", "budget-app", "Uncle"]).ok().await;
    let phones = ["guest", "expired", "expired-guest", "revoked", "revoked-guest"];
    let devices =
        phones.map(|phone| (RawChannel::host_of(&world, phone), phone.split('-').next().filter(|it| *it != "guest")));
    let (mut listening, _) = RawChannel::open(&devices[0].0).await;
    for phone in ["revoked", "revoked-guest"] {
        world.host(&["revoke", phone]).ok().await;
    }

    let payload = json!({
        "hook_event_name": "PermissionRequest", "session_id": "run", "cwd": world.folder("project"),
        "tool_name": "Bash", "tool_input": {"command": "make secret-command"},
    });
    let _hook = Running::with_input(&mut world.plain("host", &["hook", "claude"]), payload.to_string().into());
    let allow = allow_for(&world, "owners-pixel").await;
    let runs = async || world.phone("owners-pixel", &["runs"]).one().await;
    let victim = RawChannel::host_of(&world, "owners-pixel").key.public();
    let messages = every_message(allow, &runs().await["id"], victim);
    let state = async || {
        let devices = world.host(&["devices"]).ok().await.into_iter().map(|it| json!([it["name"], it["state"]]));
        let status = world.host(&["status"]).one().await;
        json!([devices.collect::<Vec<_>>(), status["away"], status["prompts"], runs().await["stopping"]])
    };
    let before = state().await;

    let mut heard = Vec::new();
    for (host, refusal) in &devices {
        for letter in every_letter(victim) {
            let posted = wicket_transport::post(&host.key, &host.card, &letter).await;
            // The clock has only just jumped, so the expiries may yet prove wrong, and those devices keep their tickets.
            assert_eq!(posted.is_ok(), *refusal != Some("revoked") && world.has_mail(), "{posted:?}");
        }
        for purpose in PURPOSES {
            heard.extend(probe(host, purpose, &messages, *refusal).await);
        }
    }
    assert_eq!(state().await, before);
    assert_eq!([&before[1], &before[2], &before[3]], [&json!(false), &json!(1), &json!(false)]);
    let (heard, server_id) = (json!(heard).to_string(), server.host(&["link", "list"]).ok().await[1]["id"].to_string());
    for secret in
        ["secret-", "billing", "linked-server", "budget", "Uncle", "pixel", "default", &victim.to_string(), &server_id]
    {
        assert!(!heard.contains(secret), "{secret} in {heard}");
    }

    // All that has happened since it connected, and these too, reach a guest's open channel as nothing.
    for command in [&["away"][..], &["app", "unshare", "budget-app", "Uncle"], &["app", "remove", "budget-app"]] {
        world.host(command).ok().await;
    }
    listening.send(json!({"kind": "ping"})).await;
    assert_eq!(listening.read_to("pong").await, [json!({"kind": "pong"})]);
}

#[tokio::test]
async fn the_relays_recording_log_and_disk_hold_no_app_name_path_or_content() {
    let (mut world, shared) = world_behind_proxy("laptop").await;
    let files = [("app.toml", "title = 'planted-title'"), ("planted-path.html", "planted-content")];
    world.deploy("planted-app", &files).ok().await;
    world.pair_guest("phone", "planted-person").await;
    world.host(&["app", "share", "planted-app", "planted-person", "--interact"]).ok().await;
    assert_eq!(world.apps_on("phone").await, ["planted-app"]);
    let before = shared.lock().unwrap().recording.len();
    let app = world.open("phone", "planted-app").await;
    assert_eq!(get(&app, "/planted-path.html?planted-query").await.body, "planted-content");
    let stored =
        send(&app, "PUT", "/.wicket/data/planted-key", &[("x-a", "planted-header")], "\"planted-upload\"").await;
    assert_eq!(stored.head.status, 204);

    let log = world.kill_relay().await;
    let disk = Running::start(world.program("sh").args(["-c", "find ../relay -type f -print -exec cat -v {} +"]))
        .finish()
        .await
        .stdout;
    let recording = shared.lock().unwrap().recording.clone();
    assert!(recording.len() > before + 8 && disk.contains("hosts/"));
    for seen in [String::from_utf8_lossy(&recording.concat()).into_owned(), log, disk] {
        assert!(!seen.contains("planted") && !seen.contains(".wicket"));
    }
}
