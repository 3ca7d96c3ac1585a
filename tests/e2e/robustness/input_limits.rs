//! Input at and just past the documented limits that no other test reaches, with the programs' memory capped.

mod runs_and_apps;

use std::fs;
use std::os::unix::fs::DirBuilderExt;

use futures_util::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use wicket_api::Home;
use wicket_api::ask::{Ask, AskMode, Report, RunEvent, Source, Thread, ask, report};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::link::Link;
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Action, Answer, Decision, Request};
use wicket_phone::Phone;

use crate::support::hooks::{behavior, payload};
use crate::support::process::{Running, soon, text, until};
use crate::support::prompts::until_prompts;
use crate::support::raw_channel::RawChannel;
use crate::support::world::{WICKET, World};

const KIB: usize = 1024;
const MIB: usize = KIB * KIB;

async fn capped() -> World {
    let world = World::new().await;
    for server in [&world.daemon, &world.relay].into_iter().flatten() {
        let cap = Some(256 * MIB as u64);
        prlimit(Pid::from_raw(server.pid().try_into().unwrap()), Resource::Data, Rlimit { current: cap, maximum: cap })
            .unwrap();
    }
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    world
}

fn capped_hook(world: &World, input: String) -> Running {
    let mut command = world.program("prlimit");
    command.args([&format!("--data={}", 512 * MIB), WICKET, "hook", "claude", "--home"]).arg(world.path("host"));
    Running::with_input(&mut command, input.into())
}

fn source(run: Option<usize>) -> Source {
    let thread = run.map(|run| Thread { run: run.to_string(), subagent: None });
    Source { agent: "agent".into(), folder: "/".into(), project: "/".into(), thread, ..Source::default() }
}

fn home(world: &World) -> Home {
    Home::locate(Some(&world.path("host"))).unwrap()
}

/// The first line of the reply, or nothing if the other end just closes.
async fn reply(mut stream: impl AsyncReadExt + AsyncWriteExt + Unpin, request: &str) -> String {
    let (_, mut line) = (stream.write_all(request.as_bytes()).await, String::new());
    let _ = soon(BufReader::new(stream).read_line(&mut line)).await;
    line
}

#[tokio::test]
async fn a_hooks_input_and_the_file_of_a_diff() {
    let world = capped().await;
    world.pair("a", &[]).await;
    let denied =
        payload("permission-request-bash", json!({"tool_input": {"command": "cat ~/.ssh/id_ed25519"}})).to_string();
    let padded = |size: usize| " ".repeat(size - denied.len()) + &denied;
    assert_eq!(behavior(capped_hook(&world, padded(64 * MIB))).await, "deny");
    assert_eq!(behavior(capped_hook(&world, padded(64 * MIB + 1))).await, "deny");

    let file = world.path("project/large");
    for (size, is_read) in [(16 * MIB, true), (16 * MIB + 1, false)] {
        fs::write(&file, format!("before\nold\n\n\n\n{}", "x".repeat(size - 14))).unwrap();
        let input = json!({"file_path": file, "old_string": "old", "new_string": "new"});
        let hook = capped_hook(&world, payload("permission-request-edit", json!({"tool_input": input})).to_string());
        let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
        assert_eq!(text(&prompt["action"]["diff"]).contains(" before\n"), is_read, "{prompt}");
        world.phone("a", &["answer", text(&prompt["id"]), "deny"]).ok().await;
        assert_eq!(behavior(hook).await, "deny");
    }
}

#[tokio::test]
async fn a_local_request_and_the_callers_on_each_socket() {
    let world = capped().await;
    world.host(&["fleet", "add", "boxed"]).ok().await;
    fs::DirBuilder::new().mode(0o750).create(world.path("box")).unwrap();
    world.host(&["fleet", "confine", "boxed", &world.folder("box")]).ok().await;
    let connect = async |socket: &str| UnixStream::connect(world.path(socket)).await.unwrap();
    for (size, is_read) in [(2 * MIB, true), (2 * MIB + 1, false)] {
        assert_eq!(
            reply(connect("host/ask.sock").await, &format!("{}\n", "x".repeat(size))).await.contains("Err"),
            is_read
        );
    }
    for (socket, most) in [("host/ask.sock", 1152), ("box/ask.sock", 96)] {
        let mut held = Vec::new();
        for _ in 0..most {
            held.push(connect(socket).await);
        }
        assert_eq!(reply(connect(socket).await, "x\n").await, "");
        assert!(reply(held.pop().unwrap(), "x\n").await.contains("Err"));
    }
}

#[tokio::test]
async fn runs_that_are_shown_and_remembered() {
    let world = capped().await;
    world.pair("a", &[]).await;
    let tell =
        |run: usize, event: RunEvent| report(&home(&world), Report { source: source(Some(run)), event }).unwrap();
    let shown = async || world.phone("a", &["runs"]).ok().await;
    for (run, length) in [(0, 1000), (1, 1001)] {
        tell(run, RunEvent::TurnBegan("x".repeat(length)));
    }
    let first = shown().await;
    assert_eq!(
        [0, 1].map(|run| (text(&first[run]["request"]).len(), text(&first[run]["request"]).ends_with('…'))),
        [(1000, false), (1000, true)]
    );

    (2..513).for_each(|run| _ = tell(run, RunEvent::TurnBegan(String::new())));
    for run in [1, 0] {
        tell(run, RunEvent::CallRan(String::new()));
    }
    let last = shown().await;
    assert_eq!((last.len(), last[30]["id"] == first[1]["id"], last[31]["id"] == first[0]["id"]), (32, true, false));
}

#[tokio::test]
async fn ended_prompts_that_still_give_a_receipt() {
    let world = capped().await;
    world.pair("a", &[]).await;
    let (mut phone, mut ids, allow) = (world.connect("a").await, Vec::new(), Answer::new(Decision::Allow));
    let (home, request) = (home(&world), Request::new(Action::Confirm { question: "Go?".into() }));
    let prompt = Ask { source: source(None), fleet: None, request, timeout: None, mode: AskMode::Script, call: None };
    std::thread::spawn(move || (0..1025).for_each(|_| _ = ask(&home, prompt.clone(), None)));
    for _ in 0..1025 {
        until_prompts(&mut phone, 1).await;
        let waiting = phone.prompts()[0].clone();
        assert_eq!(phone.answer(waiting.prompt.id, allow.clone()).await.unwrap(), Receipt::Accepted);
        while phone.prompts().iter().any(|it| it.prompt.id == waiting.prompt.id) {
            soon(phone.next()).await.unwrap();
        }
        ids.push(waiting.prompt.id);
    }
    assert_eq!(phone.answer(ids[0], allow.clone()).await.unwrap(), Receipt::Unknown);
    assert_eq!(phone.answer(ids[1], allow).await.unwrap(), Receipt::Accepted);
}

#[tokio::test]
async fn devices_of_a_host() {
    let world = capped().await;
    for number in 0..224 {
        let (desk, offer) = world.offer(&[]).await;
        let (phone, link) = (Phone::at(&world.path(&format!("p{number}"))), Link::parse(text(&offer["link"])).unwrap());
        soon(phone.pair(&link, Some(&format!("p{number}")))).await.unwrap();
        desk.ok().await;
    }
    world.host(&["pair"]).fails_with(&["as many devices"]).await;
    assert_eq!(world.phone("p0", &["devices"]).ok().await.len(), 224);
    world.host(&["revoke", "p1"]).ok().await;
    world.pair("next", &[]).await;
}

#[tokio::test]
async fn revocations_that_one_channel_follows() {
    let (world, mut server) = (capped().await, World::named("server").await);
    world.link(&server, &["api"]).await;
    world.pair("a", &["default"]).await;
    server.kill_daemon().await;
    let (mut channel, _) = RawChannel::open(&RawChannel::host_of(&world, "a")).await;
    let keys: Vec<_> = (0..17).map(|number| json!(NoiseKey([number; 32]))).collect();
    for key in &keys {
        channel.send(json!({"kind": "revoke", "device": key})).await;
        channel.read_to("report").await;
    }
    server.up().await;
    let mut confirmed = Vec::new();
    while confirmed.last() != keys.last() {
        let report = channel.read_to("report").await.pop().unwrap();
        confirmed.extend((!report.to_string().contains("pending")).then(|| report["device"].clone()));
    }
    assert_eq!(confirmed, keys[1..]);
}

#[tokio::test]
async fn linked_hosts() {
    let world = capped().await;
    for number in 1..16 {
        let (name, invite) = (format!("h{number}"), world.invite().await);
        let run = |args: &[&str]| Running::start(&mut world.command(&name, args)).ok();
        run(&["init", "--name", &name, "--relay", &world.relay_url, "--invite", &invite]).await;
        let mut desk = world.host(&["link"]);
        run(&["link", "join", text(&desk.next().await["link"])]).await;
        desk.ok().await;
    }
    world.host(&["link"]).fails_with(&["At most 16 computers"]).await;
    assert_eq!(world.host(&["link", "list"]).ok().await.len(), 16);
}

#[tokio::test]
async fn notifiers_and_their_delay() {
    let world = capped().await;
    let add = |number: usize, delay: &str| {
        world.host(&["notify", "add", "--webhook", &format!("http://127.0.0.1:1/{number}"), "--delay", delay])
    };
    assert_ne!(add(0, "601").finish().await.code, Some(0));
    for number in 0..8 {
        add(number, "600").ok().await;
    }
    add(8, "0").fails_with(&["at most 8"]).await;
    assert_eq!(world.host(&["notify"]).ok().await.len(), 8);
}

#[tokio::test]
async fn a_snapshots_depth_files_and_size_and_its_manifest() {
    let world = capped().await;
    world.deploy("deep", &[(&("d/".repeat(32) + "file"), "")]).ok().await;
    world.deploy("deep", &[(&("d/".repeat(33) + "file"), "")]).fails_with(&["32 folders deep"]).await;
    world.deploy("wordy", &[("app.toml", &"#".repeat(64 * KIB))]).ok().await;
    world.deploy("wordy", &[("app.toml", &"#".repeat(64 * KIB + 1))]).fails_with(&["app.toml", "64"]).await;
    let names: Vec<_> = (0..20_000).map(|number| number.to_string()).collect();
    world.deploy("many", &names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>()).ok().await;
    world.deploy("many", &[("more", "")]).fails_with(&["20000 files"]).await;
    fs::File::create(world.path("apps/wordy/film")).unwrap().set_len((4 << 30) + 1).unwrap();
    world.deploy("wordy", &[("app.toml", "")]).fails_with(&["over 4 GiB"]).await;
    assert_eq!(
        world.host(&["app", "list"]).ok().await.iter().map(|app| &app["name"]).collect::<Vec<&Value>>(),
        ["deep", "many", "wordy"]
    );
}

#[tokio::test]
async fn a_relays_request_heads_polls_and_watchers_of_its_metrics() {
    let world = capped().await;
    let connect = async |url: &str| TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    let head = |size: usize| format!("GET /v1/health HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(size - 32));
    assert!(reply(connect(&world.relay_url).await, &head(16 * KIB)).await.contains(" 200 "));
    assert!(!reply(connect(&world.relay_url).await, &head(16 * KIB + 1)).await.contains(" 200 "));
    // A token, the kind that sends, an offset, and the bytes.
    let poll = |size: usize| {
        format!("POST /v1/poll HTTP/1.1\r\ncontent-length: {}\r\n\r\n{}", 41 + size, "\x01".repeat(41 + size))
    };
    assert!(reply(connect(&world.relay_url).await, &poll(128 * KIB)).await.contains(" 410 "));
    assert!(reply(connect(&world.relay_url).await, &poll(128 * KIB + 1)).await.contains(" 400 "));

    let mut watched = World::empty();
    let (metrics, request) = (watched.serve(1024, &[]).await, "GET /metrics HTTP/1.1\r\n\r\n");
    let mut held = join_all((0..16).map(|_| connect(&metrics))).await;
    assert!(reply(connect(&metrics).await, request).await.contains(" 429 "));
    assert!(reply(held.pop().unwrap(), request).await.contains(" 200 "));
    until(async || reply(connect(&metrics).await, request).await.contains(" 200 ")).await;
}
