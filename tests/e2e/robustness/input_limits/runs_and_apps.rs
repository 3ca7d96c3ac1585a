//! The limits of conversations, messages, starts, apps' servers and changes to an app's data.

use std::fs;

use data_encoding::BASE64URL_NOPAD;
use serde_json::{Value, json};
use wicket_api::follow::{self, Batch, Cursor, Delivery, FollowRequest, LogEvent, Message};
use wicket_pairing::channel::Purpose;
use wicket_pairing::conversation::{Changes, Item};
use wicket_pairing::steering::MessageId;

use super::{KIB, MIB, capped};
use crate::support::apps::send;
use crate::support::follower::Follower;
use crate::support::probe::COMMAND;
use crate::support::process::text;
use crate::support::prompts::until_prompts;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

async fn followed() -> (World, Follower, String) {
    let world = capped().await;
    world.pair("own", &[]).await;
    let follower = Follower::start(&world, "project");
    let run = text(&world.phone("own", &["runs"]).one().await["id"]).to_owned();
    (world, follower, run)
}

async fn run_channel(world: &World, run: &str) -> RawChannel {
    let mut channel = RawChannel::dial(&RawChannel::host_of(world, "own"), Purpose::Run).await;
    channel.send(json!({"kind": "open", "run": run})).await;
    assert!(is_open(&mut channel).await);
    channel
}

async fn is_open(channel: &mut RawChannel) -> bool {
    let _ = channel.0.send(&json!({"kind": "ping"})).await;
    !channel.read_to("pong").await.is_empty()
}

/// What `make` gives for a text so long that its JSON has this size.
fn of_size<T: serde::Serialize>(size: usize, make: impl Fn(String) -> T) -> T {
    make("x".repeat(size - serde_json::to_vec(&make(String::new())).unwrap().len()))
}

#[tokio::test]
async fn followers_and_what_one_sends_at_once() {
    let (world, follower, run) = followed().await;
    let is_taken = |request| follow::request::<bool>(&follower.home, &follower.source, request).is_ok_and(|it| it);
    for (past, is_within) in [(1, false), (0, true)] {
        let event = |text| vec![LogEvent { at: None, subagent: None, item: Item::Request { text } }];
        let batch = Batch { number: 1, events: of_size(256 * KIB + past, event), cursor: Cursor::default() };
        assert_eq!(is_taken(FollowRequest::Append(follower.id, batch)), is_within);
        let cursor = of_size(16 * KIB + past, |text| Cursor { conversation: Some(text), baseline: None });
        assert_eq!(
            is_taken(FollowRequest::Append(follower.id, Batch { number: 2, events: vec![], cursor })),
            is_within
        );
        let changes = of_size(768 * KIB + past, |text| Changes { problem: Some(text), ..Changes::default() });
        assert_eq!(is_taken(FollowRequest::SetChanges(follower.id, 1, changes)), is_within);
    }
    assert_eq!(world.phone("own", &["log", &run]).one().await["kind"], "request");

    let mut others: Vec<_> = (1..64).map(|number| Follower::start(&world, &format!("p{number}"))).collect();
    let mut last = Follower::unattached(&world, "last");
    assert_eq!(last.try_attach(), None);
    others.pop();
    last.reattach().await;
}

#[tokio::test]
async fn run_channels_of_a_device_and_the_images_of_a_run() {
    let (world, follower, run) = followed().await;
    let mut channels = Vec::new();
    for _ in 0..8 {
        channels.push(run_channel(&world, &run).await);
    }
    assert!(is_open(&mut channels[0]).await);
    let mut ninth = run_channel(&world, &run).await;
    assert_eq!([is_open(&mut channels[0]).await, is_open(&mut channels[1]).await], [false, true]);

    let mut leave = async |number: u8, size: usize| {
        let image = [b"\x89PNG".to_vec(), vec![number; size - 4]].concat();
        ninth.send(json!({"kind": "image", "data": BASE64URL_NOPAD.encode(&image)})).await;
        ninth.read_to("image").await.pop().unwrap()["image"].take()
    };
    assert_eq!(leave(0, MIB + 1).await, Value::Null);
    let mut images = Vec::new();
    // The large one takes long enough to give the first an earlier time than the others.
    for number in 0..8 {
        images.push(leave(number, if number == 1 { MIB } else { KIB }).await);
    }
    assert!(images.iter().all(Value::is_string));
    let (mut control, _) = RawChannel::open(&RawChannel::host_of(&world, "own")).await;
    let mut delivered_size = async |number: u8, image: &Value| {
        control
            .send(json!({"kind": "send", "run": run, "id": MessageId([number; 16]), "text": "", "image": image}))
            .await;
        control.read_to("sent").await;
        let message = follower.request::<Option<Message>>(FollowRequest::TakeMessage)?;
        Some(message.image.unwrap().base64.len())
    };
    assert_eq!(delivered_size(0, &images[0]).await, Some(KIB.div_ceil(3) * 4));
    leave(8, KIB).await;
    assert_eq!(delivered_size(1, &images[0]).await, None);
    assert_eq!(delivered_size(2, &images[2]).await, Some(KIB.div_ceil(3) * 4));
}

#[tokio::test]
async fn a_messages_text_and_the_ids_that_a_run_remembers() {
    let (world, follower, run) = followed().await;
    let (mut control, _) = RawChannel::open(&RawChannel::host_of(&world, "own")).await;
    let mut delivered = async |number: u8, text: &str| {
        control.send(json!({"kind": "send", "run": run, "id": MessageId([number; 16]), "text": text})).await;
        control.read_to("sent").await;
        let message = follower.request::<Option<Message>>(FollowRequest::TakeMessage)?;
        follower.request::<()>(FollowRequest::Settle(message.id, Delivery::Delivered));
        Some(message.text)
    };
    // JSON needs six bytes for each of these.
    let longest = "\x01".repeat(4 * KIB);
    assert_eq!(delivered(0, &format!("{longest}x")).await, None);
    assert_eq!(delivered(0, &longest).await, Some(longest));
    for number in 1..64 {
        assert!(delivered(number, "Go").await.is_some());
    }
    assert_eq!(delivered(0, "Again").await, None);
    assert!(delivered(64, "Go").await.is_some());
    assert_eq!([delivered(1, "Again").await, delivered(0, "Again").await], [None, Some("Again".into())]);
}

#[tokio::test]
async fn a_task_a_models_name_and_opened_projects() {
    let world = World::new().await;
    world.pair("own", &[]).await;
    world.allow_starts("own", &world.relay_url).await;
    let (task, model) = (format!("Go {}", "\"".repeat(4 * KIB - 3)), "m".repeat(100));
    world.phone("own", &["start", &format!("{task}x")]).fails_with(&["4096 bytes"]).await;
    world.phone("own", &["start", "Go", "--model", &format!("{model}m")]).fails_with(&["model's name"]).await;
    world.phone("own", &["start", &task, "--model", &model]).ok().await;
    world.end_started_agents().await;
    assert_eq!(world.started_tasks(), [task]);

    for number in 1..64 {
        world.open_project(&format!("p{number}"), &world.relay_url).ok().await;
    }
    world.open_project("one-more", &world.relay_url).fails_with(&["64"]).await;
    assert_eq!(world.phone("own", &["projects"]).ok().await.len(), 64);
    assert_eq!(fs::read_dir(world.path("host/starts")).unwrap().count(), 64, "a refused project's key is kept");
}

#[tokio::test]
async fn a_servers_secret_lists_and_top_folder() {
    let world = World::new().await;
    world.pair("own", &[]).await;
    world.set_secret("probe", "LONG", &"x".repeat(16 * KIB + 1)).fails_with(&["16 KiB"]).await;
    world.set_secret("probe", "LONG", &"x".repeat(16 * KIB)).ok().await;
    let manifest = |hosts: usize, logins: usize| {
        let network: Vec<_> = (1..=hosts).map(|number| format!("api{number}.test")).collect();
        let login: Vec<_> = (0..logins).map(|number| format!("/{number}")).collect();
        format!("secrets = ['LONG']\nnetwork = {network:?}\nlogin = {login:?}\n{COMMAND}")
    };
    world.deploy_probe("probe", "1", &manifest(17, 32)).fails_with(&["`network` lists at most 16"]).await;
    world.deploy_probe("probe", "1", &manifest(16, 33)).fails_with(&["`login` lists at most 32"]).await;

    let folder = world.write_probe("probe", "1", &manifest(16, 32));
    // The manifest is not part of the snapshot.
    for number in fs::read_dir(&folder).unwrap().count() - 1..256 {
        fs::write(format!("{folder}/{number}.txt"), "").unwrap();
    }
    world.deploy("probe", &[]).ok().await;
    world.deploy("probe", &[("more.txt", "")]).fails_with(&["at most 256"]).await;
    assert_eq!(world.probe("probe", "/env?name=LONG").await.unwrap().len(), 16 * KIB);
}

#[tokio::test]
async fn waiting_proposals() {
    let world = capped().await;
    world.pair("own", &[]).await;
    let propose = |app: &str| {
        let folder = world.folder(&format!("apps/{app}"));
        fs::write(format!("{folder}/index.html"), "page").unwrap();
        world.host(&["ask", "--deploy", app, "--from", &folder])
    };
    let (mut phone, mut waiting) = (world.connect("own").await, Vec::new());
    for count in 1..=4 {
        waiting.push(propose(&format!("app{count}")));
        until_prompts(&mut phone, count).await;
    }
    let refused = propose("app5").finish().await;
    assert!(refused.code == Some(3) && refused.stderr.contains("4 proposals are waiting"), "{refused:?}");
}

#[tokio::test]
async fn operations_in_one_change_and_the_name_of_its_queue() {
    let world = capped().await;
    world.pair("own", &[]).await;
    world.deploy("list", &[("index.html", "page")]).ok().await;
    let app = world.open("own", "list").await;
    for (operations, name, status) in [(257, 64, 400), (256, 65, 400), (256, 64, 204)] {
        let (id, body) = (format!("{}:1", "q".repeat(name)), json!(vec![json!({"increment": 1}); operations]));
        let reply = send(&app, "POST", "/.wicket/data/count", &[("change-id", &id)], &body.to_string()).await;
        assert_eq!(reply.head.status, status, "{operations} {name}");
    }
    assert_eq!(world.page("own", "list", "/.wicket/data/count").await, "256");
}
