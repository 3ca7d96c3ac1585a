//! What a device may see and answer.

use serde_json::{Value, json};
use wicket_pairing::channel::Purpose;
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::message::MAX_DEVICE_MESSAGE;
use wicket_pairing::prompt::PromptDigest;
use wicket_phone::{Error, KnownHost};

use crate::support::follower::{Follower, words};
use crate::support::process::{Running, soon, text};
use crate::support::prompts::until_prompts;
use crate::support::raw_channel::{RawChannel, allow_for};
use crate::support::world::World;

fn kinds(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| text(&message["kind"])).collect()
}

#[tokio::test]
async fn a_device_sees_and_answers_only_its_own_fleets_whatever_it_sends() {
    let world = World::new().await;
    world.host(&["fleet", "add", "payroll", &world.folder("payroll")]).ok().await;
    world.pair("insider", &["payroll"]).await;
    world.pair("outsider", &["default"]).await;
    let outsider = RawChannel::host_of(&world, "outsider");
    let mut early = RawChannel::dial(&outsider, Purpose::Control).await;
    early.send(json!({"kind": "hello", "fleets": ["payroll"]})).await;
    let mut heard = early.read_to("current").await;

    let asker = world.host_in(world.folder("payroll"), &["ask", "--command", "pay everyone"]);
    let mut allow = allow_for(&world, "insider").await;
    allow["fleet"] = json!("default");
    let mut late = RawChannel::dial(&outsider, Purpose::Control).await;
    for message in [json!({"kind": "grant", "fleets": ["payroll"]}), json!({"kind": "pair"}), allow.clone()] {
        late.send(message).await;
    }
    heard.extend(late.read_to("receipt").await);
    assert_eq!(world.host(&["status"]).one().await["prompts"], 1);

    world.phone("insider", &["answer", text(&allow["prompt"]), "deny"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(1));
    early.send(allow).await;
    heard.extend(early.read_to("receipt").await);
    assert_eq!(kinds(&heard), ["welcome", "current", "welcome", "current", "receipt", "receipt"]);
    assert_eq!([&heard[4]["receipt"], &heard[5]["receipt"]], [&json!({"kind": "unknown"}); 2]);
    assert!(!json!(heard).to_string().contains("payroll"));
}

#[tokio::test]
async fn rights_are_set_at_the_desk_and_apply_at_once() {
    let mut world = World::new().await;
    world.host(&["fleet", "add", "work", &world.folder("work")]).ok().await;
    world.pair("a", &["default", "work"]).await;
    let all = json!(["answer", "read", "send"]);
    assert_eq!(world.host(&["devices"]).one().await["rights"], json!({"default": all, "work": all}));
    let mut run = Follower::start(&world, "project");
    run.append([words("1", "Hello")]);
    let id = text(&world.host(&["runs"]).one().await["id"]).to_owned();
    let set = |rights: &[&str]| world.host(&[&["devices", "rights", "a", "--fleet", "default"], rights].concat());

    let mut reader = world.phone("a", &["log", &id, "--follow"]);
    assert_eq!(reader.next().await["text"], "Hello");
    assert_eq!(set(&["answer"]).one().await["rights"], json!({"default": ["answer"], "work": all}));
    assert_eq!(reader.finish().await.code, Some(1));
    assert_eq!(world.phone("a", &["send", &id, "Go on"]).finish().await.code, Some(1));

    // With its only device unable to answer, the fleet is unattended.
    let asker = world.ask("ls");
    world.prompt_on("a").await;
    set(&["read,send"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(3));
    assert_eq!(world.phone("a", &["log", &id]).ok().await[0]["text"], "Hello");

    world.host(&["devices", "rights", "a", "read"]).ok().await;
    world.pair("b", &["default"]).await;
    let asker = world.ask("ls");
    let allow = allow_for(&world, "a").await;
    let (mut channel, _) = RawChannel::open(&RawChannel::host_of(&world, "a")).await;
    for request in [json!({"kind": "away", "away": true}), json!({"kind": "stop", "run": id}), allow] {
        channel.send(request).await;
    }
    assert_eq!(channel.read_to("receipt").await.last().unwrap()["receipt"]["kind"], "misfit");
    assert_eq!(world.host(&["status"]).one().await["away"], false);
    assert_eq!(world.host(&["runs"]).one().await["stopping"], false);
    world.phone("b", &["answer", &world.prompt_on("b").await, "deny"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(1));

    let log = json!(world.host(&["audit"]).ok().await).to_string();
    for record in ["taken in default: read, send", "taken in default: answer", "given in default: read, send"] {
        assert!(log.contains(record), "{record}: {log}");
    }
    set(&["none", "read"]).fails_with(&["`none` cannot go with"]).await;
    world.host(&["devices", "rights", "b", "all", "--fleet", "work"]).fails_with(&["b does not hold work"]).await;
    world.pair_guest("guest", "Grandma").await;
    world.host(&["devices", "rights", "guest", "read"]).fails_with(&["a guest's device"]).await;

    world.kill_daemon().await;
    world.host(&["devices", "rights", "a", "none"]).ok().await;
    let table = Running::start(&mut world.plain("host", &["devices", "--all"])).finish().await.stdout;
    assert!(table.contains("default, work   none") && table.contains("answer,read,send"), "{table}");
    world.up().await;
    world.pair("a", &["work"]).await;
    assert_eq!(world.host(&["devices", "rights", "a"]).one().await["rights"], json!({"default": [], "work": all}));
}

#[tokio::test]
async fn strangers_other_purposes_and_malformed_answers_allow_nothing() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let asker = world.ask("ls");
    let (allow, host) = (allow_for(&world, "a").await, RawChannel::host_of(&world, "a"));
    let reply_to = async |host: &KnownHost, purpose, message: Value| {
        let mut channel = RawChannel::dial(host, purpose).await;
        let _ = channel.0.send(&message).await;
        channel.read_to("receipt").await
    };
    let changed = |field: &str, value: Value| {
        let mut message = allow.clone();
        message[field] = value;
        message
    };

    let stranger = KnownHost { key: NoiseSecret::generate(&mut rand::rng()), ..host.clone() };
    RawChannel::is_unknown(&world, &stranger, allow.clone()).await;
    for purpose in [Purpose::App, Purpose::AppV2, Purpose::Sync] {
        assert!(reply_to(&host, purpose, allow.clone()).await.iter().all(|said| said["entries"] == json!([])));
    }
    let other_text = reply_to(&host, Purpose::Control, changed("digest", json!(PromptDigest([7; 32])))).await;
    assert_eq!(other_text.last().unwrap()["receipt"], json!({"kind": "misfit", "reason": "digest"}));
    let padded_to = |size: usize| changed("pad", json!("x".repeat(size - changed("pad", json!("")).to_string().len())));
    for malformed in [
        changed("answer", json!({"decision": "yes"})),
        changed("answer", json!({})),
        json!("allow"),
        padded_to(MAX_DEVICE_MESSAGE + 1),
    ] {
        assert!(!kinds(&reply_to(&host, Purpose::Control, malformed).await).contains(&"receipt"));
    }
    assert_eq!(world.host(&["status"]).one().await["prompts"], 1);

    reply_to(&host, Purpose::Control, padded_to(MAX_DEVICE_MESSAGE)).await;
    assert_eq!(asker.finish().await.code, Some(0));
}

#[tokio::test]
async fn the_ask_socket_does_nothing_else() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let world = World::new().await;
    world.pair("a", &[]).await;
    for (socket, devices_left) in [("ask.sock", 1), ("admin.sock", 0)] {
        let mut stream = tokio::net::UnixStream::connect(world.path("host").join(socket)).await.unwrap();
        let target = json!({"Device": {"device": "a", "fleets": []}});
        let request = json!({"Query": {"Remove": {"target": target, "id": "A".repeat(22), "returns": null}}});
        stream.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        soon(stream.read_to_end(&mut Vec::new())).await.unwrap();
        assert_eq!(world.host(&["devices"]).ok().await.len(), devices_left);
    }
}

#[tokio::test]
async fn the_deepest_folder_decides_the_fleet_and_a_worktree_counts_as_its_repository() {
    let world = World::new().await;
    let git = async |args: &[&str]| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let finished =
            Running::start(world.program("git").args(identity).args(args).current_dir(world.folder("work/app")))
                .finish()
                .await;
        assert_eq!(finished.code, Some(0), "{finished:?}");
    };
    git(&["init"]).await;
    git(&["commit", "--allow-empty", "-m", "first"]).await;
    git(&["worktree", "add", "../../elsewhere"]).await;
    world.folder("impostor");
    std::fs::copy(world.path("elsewhere/.git"), world.path("impostor/.git")).unwrap();
    world.folder("work/app/forger/own");
    for (file, content) in [(".git", "gitdir: own"), ("own/commondir", "/"), ("own/gitdir", "../.git")] {
        std::fs::write(world.path("work/app/forger").join(file), content).unwrap();
    }
    std::os::unix::fs::symlink(world.path("work"), world.path("alias")).unwrap();
    world.host(&["fleet", "add", "work", "../alias"]).ok().await;
    world.host(&["fleet", "add", "app", &world.folder("work/app")]).ok().await;

    for (folder, fleet) in [
        ("work/other", "work"),
        ("work/app/src", "app"),
        ("work/application", "work"),
        ("elsewhere/src", "app"),
        ("impostor", "default"),
        ("work/app/forger", "app"),
        ("workshop", "default"),
    ] {
        assert_eq!(world.host_in(world.folder(folder), &["pair"]).next().await["fleets"], json!([fleet]), "{folder}");
    }
}

#[tokio::test]
async fn a_new_fleet_of_an_old_name_inherits_no_device() {
    let world = World::new().await;
    world.host(&["fleet", "add", "work"]).ok().await;
    world.pair("a", &["work"]).await;
    let asker = world.host(&["ask", "--fleet", "work", "--command", "ls"]);
    let id = world.prompt_on("a").await;
    let (desk, _) = world.offer(&["work", "default"]).await;
    world.host(&["fleet", "remove", "work"]).ok().await;
    desk.fails_with(&["cancelled", "work was"]).await;
    assert_eq!(asker.finish().await.code, Some(3));
    world.phone("a", &["answer", &id, "allow"]).fails_with(&["signed out"]).await;

    let added = Running::start(&mut world.plain("host", &["fleet", "add", "work"])).finish().await;
    assert!(added.stderr.contains("No device holds the fleet work"), "{added:?}");
    assert_eq!(world.host(&["devices"]).one().await["fleets"], json!([]));
}

#[tokio::test]
async fn a_device_that_loses_one_of_its_fleets_starts_afresh() {
    let world = World::new().await;
    world.host(&["fleet", "add", "work"]).ok().await;
    world.pair("a", &["default", "work"]).await;
    let phone = RawChannel::host_of(&world, "a");
    let (mut open, _) = RawChannel::open(&phone).await;
    world.host(&["fleet", "remove", "work"]).ok().await;
    assert_eq!(open.read_to("the end").await, [Value::Null; 0]);
    assert_eq!(RawChannel::verdict(&phone).await, json!(["default"]));
}

#[tokio::test]
async fn a_sleep_closes_every_channel_since_a_revocation_may_be_waiting() {
    let mut world = World::new().await;
    world.up_on_fake_clock(false).await;
    world.pair("a", &[]).await;
    let (mut open, _) = RawChannel::open(&RawChannel::host_of(&world, "a")).await;
    world.set_clock(3600);
    let _ = open.0.send(&json!({"kind": "ping"})).await;
    assert_eq!(open.read_to("pong").await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_grant_ends_after_ninety_days_on_an_open_channel_too_and_stays_ended() {
    let mut world = World::new().await;
    world.up_on_fake_clock(true).await;
    world.pair("a", &[]).await;
    let asker = world.ask("ls");
    let allow = allow_for(&world, "a").await;
    // The last jump is long enough to count as a sleep. It is too short for the connection to time out, which would
    // race with the reason on its way to the phone.
    world.wake_at(90 * 86_400 - 40).await;
    let (mut open, heard) = RawChannel::open(&RawChannel::host_of(&world, "a")).await;
    assert_eq!(heard.last().unwrap()["kind"], "current");

    world.set_clock(90 * 86_400);
    let _ = open.0.send(&allow).await;
    let heard = open.read_to("receipt").await;
    // No connection over iroh outlasts a sleep, so the reason may be lost with it.
    assert!(
        heard == [json!({"kind": "refused", "reason": "expired"})] || world.over_iroh && heard.is_empty(),
        "{heard:?}"
    );
    assert_eq!(asker.finish().await.code, Some(3));
    world.kill_daemon().await;
    world.up().await;
    world.phone("a", &["prompts"]).fails_with(&["expired", "wicket renew"]).await;
    assert_eq!(world.host(&["devices"]).one().await["state"], "expired");
}

#[tokio::test]
async fn a_ninth_channel_of_one_device_replaces_its_oldest() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let mut channels = Vec::new();
    for _ in 0..9 {
        channels.push(world.connect("a").await);
    }
    assert!(matches!(soon(channels[0].next()).await, Err(Error::Transport(_))));
    let _asker = world.ask("ls");
    until_prompts(&mut channels[1], 1).await;
}
