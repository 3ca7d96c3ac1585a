//! The same for a model's key, an app's secret, an app's data, and tokens in a task and in a message.

use std::fs;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use wicket_api::follow::{Delivery, FollowRequest, Message};

use super::Watch;
use crate::support::apps::send;
use crate::support::follower::{Follower, words};
use crate::support::inspect::{files_in, reveals};
use crate::support::probe::COMMAND;
use crate::support::process::{Running, soon, text, until};
use crate::support::proxy::world_behind_proxy;
use crate::support::starts::API_KEY;
use crate::support::world::World;

#[tokio::test]
async fn no_key_token_or_apps_secret_reaches_a_log_an_error_an_argument_or_the_relay() {
    let ((mut world, relay), mut watch) = (world_behind_proxy("laptop").await, Watch::default());
    world.kill_daemon().await;
    world.start_daemon(world.command("host", &["up"]).env("WICKET_LOG", "trace")).await;
    world.pair("own", &[]).await;
    let with_input = |world: &World, home: &str, args: &[&str], input: &str| {
        Running::with_input(&mut world.command(home, args), input.into())
    };

    let mut follower = Follower::start(&world, "other");
    let run = text(&world.phone("own", &["runs"]).one().await["id"]).to_owned();
    follower.append([words("w", "private words")]);
    let message = format!("Use token={}", watch.plant("planted-in-a-message"));
    let send_message = |text: &str| with_input(&world, "own", &["phone", "send", &run, "-", "--wait", "1m"], text);
    watch.observe(send_message(&message.repeat(200)), 1).await;
    let sender = send_message(&message);
    let mut taken: Option<Message> = None;
    until(async || {
        taken = follower.request(FollowRequest::TakeMessage);
        taken.is_some()
    })
    .await;
    let taken = taken.unwrap();
    assert_eq!(taken.text, message);
    follower.request::<()>(FollowRequest::Settle(taken.id, Delivery::Failed(format!("It refused: {message}"))));
    watch.observe(sender, 1).await;
    watch.observe(world.phone("own", &["log", &run]), 0).await;

    let secret = watch.plant("planted-secret-of-an-app");
    watch.observe(world.set_secret("probe", "API_KEY", &format!("{secret}\0")), 1).await;
    watch.observe(world.set_secret("probe", "API_KEY", secret), 0).await;
    watch.observe(world.deploy_probe("probe", "1", &format!("secrets = ['API_KEY']\n{COMMAND}")), 0).await;
    assert_eq!(world.probe("probe", "/env?name=API_KEY").await.unwrap(), secret);
    world.probe("probe", "/print?name=API_KEY").await.unwrap();
    world.probe("probe", &format!("/missing?key={}", watch.plant("planted-in-a-query"))).await.unwrap_err();
    until(async || world.app_log("probe").await.contains("the value is")).await;

    world.deploy("list", &[("index.html", "page")]).ok().await;
    let (app, item) = (world.open("own", "list").await, watch.plant("planted-in-a-change"));
    for (number, (operation, status)) in [("add", 204), ("merge", 400), ("increment", 400)].into_iter().enumerate() {
        let (id, body) = (format!("queue:{number}"), format!(r#"{{"{operation}": "{item}"}}"#));
        let reply = send(&app, "POST", "/.wicket/data/items", &[("change-id", &id)], &body).await;
        assert_eq!(reply.head.status, status);
        watch.seen += &reply.body;
    }

    let (api_url, api) = careless_api().await;
    world.allow_starts("own", &api_url).await;
    watch.plant(API_KEY);
    watch.observe(with_input(&world, "own", &["phone", "start", "-"], "Call the API"), 0).await;
    assert_eq!(soon(api).await.unwrap(), API_KEY);
    watch.seen += &fs::read_to_string(world.path("project/seen")).unwrap();
    let task = format!("Use token={}", watch.plant("planted-in-a-task"));
    watch.observe(with_input(&world, "own", &["phone", "start", "-"], &task), 0).await;
    note_family(&mut watch, world.daemon.as_ref().unwrap().pid());
    for args in [&["runs"][..], &["project"], &["audit"], &["app", "list"], &["app", "logs", "probe"], &["doctor"]] {
        for mut command in [world.command("host", args), world.plain("host", args)] {
            watch.seen += &format!("{:?}", Running::start(&mut command).finish().await);
        }
    }
    world.end_started_agents().await;

    // A parser's own complaint would quote what it could not read.
    for file in [files_in(&world.path("host/starts")), files_in(&world.path("host/apps/secrets"))].concat() {
        fs::write(file, format!(r#"{{"format": "{API_KEY} {secret}""#)).unwrap();
    }
    watch.observe(world.phone("own", &["start", "Go"]), 1).await;
    watch.observe(world.set_secret("probe", "OTHER", "x"), 1).await;
    for server in [world.daemon.take().unwrap(), world.relay.take().unwrap()] {
        watch.stop_and_observe(server).await;
    }
    watch.note_files(&world, &["relay", "host/audit", "host/conversations", "host/runs", "host/apps/logs"]);
    watch.check(&["--detached", "bwrap", "server.py", "your key is", "the value is [secret]", "token=[masked]"]);

    let recording = relay.lock().unwrap().recording.concat();
    let ordinary = ["private words", "Call the API", "/.wicket/data"].map(|text| text.as_bytes().to_vec());
    for text in watch.secrets.iter().chain(&ordinary) {
        assert!(!reveals(&recording, text), "the relay saw {}", String::from_utf8_lossy(text));
    }
}

/// An API on loopback that echoes the key of one request, and returns that key.
async fn careless_api() -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = async move {
        let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
        while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await.unwrap() > 0 {}
        let key = head.to_lowercase().lines().find_map(|line| line.strip_prefix("x-api-key: ")).unwrap().to_owned();
        let reply = format!("HTTP/1.1 200 OK\r\nx-echo: {key}\r\nconnection: close\r\n\r\nyour key is {key}");
        stream.write_all(reply.as_bytes()).await.unwrap();
        key
    };
    (url, tokio::spawn(serve))
}

/// The arguments of a process, and of all that descend from it.
fn note_family(watch: &mut Watch, pid: u32) {
    watch.seen += &fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        for child in fs::read_to_string(thread.path().join("children")).unwrap_or_default().split_whitespace() {
            note_family(watch, child.parse().unwrap());
        }
    }
}
