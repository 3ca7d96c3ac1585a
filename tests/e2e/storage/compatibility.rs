//! What each release stored and said, which every later one must open and speak. See `CONTRIBUTING.md`.

mod from_phone;
mod since_first_release;

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use futures_util::{SinkExt, StreamExt};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_tungstenite::tungstenite::Message;
use wicket_pairing::channel::{Dialling, Purpose};
use wicket_pairing::mail::Letter;
use wicket_relay::frame::{Frame, Refusal, Secret, Target};

use crate::support::backup::back_up;
use crate::support::inspect::files_in;
use crate::support::process::{Running, soon, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

/// Grants and invites end, so an archive's programs run on the day that it was made.
#[derive(Clone, Copy)]
struct Then {
    seconds_ahead: i128,
}

impl Then {
    fn command(self, world: &World, home: &str, args: &[&str]) -> Command {
        let mut command = world.command(home, args);
        // The files' times are of that day already.
        world.on_fake_clock_at(&mut command, false, self.seconds_ahead).env("NO_FAKE_STAT", "1");
        command.env("HOME", since_first_release::USER);
        command
    }

    fn run(self, world: &World, home: &str, args: &[&str]) -> Running {
        Running::start(&mut self.command(world, home, args))
    }
}

#[tokio::test]
async fn what_each_release_stored_opens_whole_and_what_it_said_gets_the_same_replies() {
    let mut archives = files_in(&folder());
    // The browser's archives are in a folder below.
    archives.retain(|archive| archive.parent() == Some(&folder()));
    assert!(archives.len() >= 3);
    for archive in archives {
        check_archive(&archive).await;
    }
}

async fn check_archive(archive: &Path) {
    let is_first_release = archive.ends_with("0.1.0.tar.gz");
    let mut world = at_fixed_address();
    let _fixed_folder = RemovedAfterwards(since_first_release::FIXED);
    Running::start(world.program("tar").arg("-xf").arg(archive).arg("-C").arg(world.path(""))).ok().await;
    let recorded: Value = serde_json::from_slice(&fs::read(world.path("then.json")).unwrap()).unwrap();
    let now = wicket_daemon::now().wall.seconds();
    let then = Then { seconds_ahead: i128::from(recorded["at"].as_u64().unwrap()) - i128::from(now) };
    let (data, listen) = (world.folder("relay"), &ADDRESS["http://".len()..]);
    let relay = then.run(&world, "none", &["relay", "serve", "--data", &data, "--listen", listen]);
    world.relay.insert(relay).next().await;
    for case in recorded["commands"].as_array().unwrap() {
        let args: Vec<_> = case["args"].as_array().unwrap().iter().map(text).collect();
        assert_holds(&json!(own_lines(then.run(&world, "host", &args)).await), &case["lines"]);
    }

    world.start_daemon(&mut then.command(&world, "host", &["up"])).await;
    for (phone, verdict) in
        [("own", json!(["default", "shop"])), ("lost", json!("revoked")), ("mailed", json!("revoked"))]
    {
        assert_eq!(RawChannel::verdict(&RawChannel::host_of(&world, phone)).await, verdict, "{phone}");
    }
    let usual_rights = json!(["answer", "read", "send"]);
    let granted = if is_first_release { json!(["answer"]) } else { usual_rights.clone() };
    let rights = json!({"default": granted, "shop": granted});
    assert_eq!(world.host(&["devices", "rights", "own"]).one().await["rights"], rights);
    assert_holds(&converse(&world).await, &recorded["transcript"]);
    assert_eq!(world.page("guest", "list", "/").await, "page");
    assert_eq!(world.page("guest", "list", "/.wicket/data/items").await, r#"["milk"]"#);
    let asker = world.ask("make");
    world.phone("own", &["answer", &world.prompt_on("own").await, "allow"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(0));
    if !is_first_release && !archive.ends_with("0.1.0+1.tar.gz") {
        from_phone::check(&world, then).await;
    }
    if !is_first_release {
        since_first_release::check(&world, then).await;
    }

    let vm = then.run(&world, "vm", &["up"]);
    until(async || world.host(&["status"]).one().await["pending"] == json!([])).await;
    let has_no_pending_rights = |device: &Value| device["rights_pending"] == json!([]);
    until(async || world.host(&["devices"]).ok().await.iter().all(has_no_pending_rights)).await;
    vm.stop(Signal::KILL).await;
    then.run(&world, "invited", &["init", "--relay", ADDRESS, "--invite", text(&recorded["invite"])]).ok().await;
    assert_eq!(world.host(&["renew", "own"]).one().await["rights"], rights);
    assert_eq!(world.host(&["devices", "rights", "own", "all"]).one().await["rights"]["shop"], usual_rights);
    world.kill_daemon().await;

    let restored = then.run(&world, "restored", &["restore", "backup.age", "--identity", "key"]).one().await;
    assert_eq!(restored["host"], "laptop");
    assert_eq!(then.run(&world, "restored", &["devices", "rights", "own"]).one().await["rights"], rights);
    if !is_first_release {
        let mut daemon = then.run(&world, "restored", &["up"]);
        daemon.next().await;
        until(async || then.run(&world, "restored", &["status"]).one().await["synced"] == true).await;
        since_first_release::check_restored(&world, then).await;
        daemon.stop(Signal::KILL).await;
    }
    world.relay.take().unwrap().stop(Signal::KILL).await;
}

#[tokio::test]
async fn a_later_protocol_is_refused_as_such_and_changes_nothing() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let known = RawChannel::host_of(&world, "a");
    let (host, ticket) =
        (known.card.id.0, Secret::new(known.key.ticket(&known.card.noise_key, &world.relay_url).unwrap().expose()));
    let (origin, letter) = (world.relay_url.parse().unwrap(), Letter::Revoke { devices: vec![known.key.public()] });
    let mut sealed = letter.seal(&known.key, &known.card.noise_key, &mut rand::rng()).unwrap();
    for (path, frame) in [
        ("dial", Frame::Dial { version: 2, target: Target::Host(host, ticket.clone()), first: "".into() }),
        ("dial", Frame::Post { version: 2, host, ticket: ticket.clone(), letter: sealed.clone().into() }),
        ("host", Frame::Login { version: 2, host, signature: [0; 64], origin, invite: None }),
    ] {
        assert_eq!(last_reply(&world, path, frame).await, Frame::Refused(Refusal::Version));
    }

    let (_, mut first) =
        Dialling::start(&known.key, &known.card.noise_key, Purpose::Control, &mut rand::rng()).unwrap();
    (first[0], sealed[0]) = (2, 2);
    let dial = Frame::Dial { version: 1, target: Target::Host(host, ticket.clone()), first: first.into() };
    assert_eq!(last_reply(&world, "dial", dial).await, Frame::Close { channel: 0 });
    let post = Frame::Post { version: 1, host, ticket, letter: sealed.into() };
    assert_eq!(last_reply(&world, "dial", post).await, Frame::Posted);
    assert_eq!(RawChannel::verdict(&known).await, json!(["default"]));
    assert!(world.daemon.unwrap().stop(Signal::TERM).await.stderr.contains("another version of the protocol"));
}

#[tokio::test]
async fn the_native_client_can_only_deny_a_prompt_of_a_later_kind() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let folder = world.folder("project");
    let source = json!({"agent": "Agent", "folder": folder, "project": folder});
    let request = json!({"action": {"kind": "later"}, "details": [], "cut": 0});
    let mut asker = UnixStream::connect(world.path("host/ask.sock")).unwrap();
    writeln!(asker, "{}", json!({"Ask": {"source": source, "request": request, "mode": "BesideDialog"}})).unwrap();

    let prompt = world.prompt_on("a").await;
    world.phone("a", &["answer", &prompt, "allow"]).fails_with(&["cannot show", "Update wicket"]).await;
    world.phone("a", &["answer", &prompt, "deny"]).ok().await;
}

#[tokio::test]
#[ignore = "it adds this version's archive, once for each release that changes a format"]
async fn freeze_this_version() {
    let mut world = at_fixed_address();
    let _fixed_folder = RemovedAfterwards(since_first_release::FIXED);
    world.start_relay().await;
    world.init(ADDRESS).await;
    since_first_release::store_old_record(&world).await;
    world.up().await;
    let in_home = |world: &World, home: &str, args: &[&str]| Running::start(&mut world.command(home, args));
    world.host(&["fleet", "add", "shop", "/srv"]).ok().await;
    in_home(&world, "vm", &["init", "--name", "vm", "--relay", ADDRESS, "--invite", &world.invite().await]).ok().await;
    let mut desk = world.host(&["link"]);
    in_home(&world, "vm", &["link", "join", text(&desk.next().await["link"]), "--fleet", "default"]).ok().await;
    desk.ok().await;
    for phone in ["own", "lost", "mailed"] {
        world.pair(phone, &["laptop/default", "shop"]).await;
    }
    world.pair_guest("guest", "Grandma").await;
    world.deploy("list", &[("index.html", "page"), ("app.toml", "title = 'List'")]).ok().await;
    world.store_data("own", "list", "items", r#"["milk"]"#).await;
    let asker = world.ask("cargo test");
    world.phone("own", &["answer", &world.prompt_on("own").await, "deny", "--feedback", "Later"]).ok().await;
    asker.finish().await;
    since_first_release::store(&world).await;
    from_phone::store(&world).await;
    for change in [
        &["app", "share", "list", "Grandma"][..],
        &["policy", "add", "deny", "Bash(shutdown *)"],
        &["passkey", "require", "all", "--device", "mailed"],
        &["notify", "add", "--webhook", "http://127.0.0.1:1/hook"],
        &["recovery"],
        &["away"],
        &["revoke", "lost"],
    ] {
        world.host(change).ok().await;
    }
    back_up(&world).await;
    let (transcript, [own, mailed]) =
        (converse(&world).await, ["own", "mailed"].map(|phone| RawChannel::host_of(&world, phone)));
    world.daemon.take().unwrap().stop(Signal::TERM).await;
    let letter = Letter::Revoke { devices: vec![mailed.key.public()] };
    wicket_transport::post(&own.key, &own.card, &letter).await.unwrap();

    let mut commands = Vec::new();
    for args in [
        "devices --all",
        "fleet list",
        "link list",
        "app list",
        "people",
        "passkey",
        "notify",
        "policy",
        "audit",
        "audit verify",
        "runs",
        "project",
        "app logs probe",
    ] {
        let args: Vec<_> = args.split(' ').collect();
        commands.push(json!({"lines": own_lines(world.host(&args)).await, "args": args}));
    }
    let (invite, at) = (world.invite().await, wicket_daemon::now().wall.seconds() + 1);
    let then = json!({"at": at, "invite": invite, "commands": commands, "transcript": transcript});
    fs::write(world.path("then.json"), format!("{then:#}")).unwrap();
    world.relay.take().unwrap().stop(Signal::TERM).await;
    let mut tar = world.program("tar");
    tar.arg("-czf").arg(new_archive()).args(["--owner=0", "--group=0", "--numeric-owner", "-C"]).arg(world.path(""));
    let parts = "then.json host vm publisher relay own lost mailed guest steering reader equipped project";
    Running::start(tar.args(parts.split(' '))).ok().await;
}

/// `VERSION.tar.gz`. An archive is never made again, so formats that come before the next version number get `+1`, `+2`…
fn new_archive() -> PathBuf {
    let version = env!("CARGO_PKG_VERSION");
    let names = std::iter::once(version.to_owned()).chain((1..=99).map(|count| format!("{version}+{count}")));
    names.map(|name| folder().join(format!("{name}.tar.gz"))).find(|path| !path.exists()).unwrap()
}

/// A command's lines, without the default rules, which a later release may change.
async fn own_lines(command: Running) -> Vec<Value> {
    let mut lines = command.ok().await;
    lines.retain(|line| line["added_by"] != "wicket");
    lines
}

/// What a phone says on a control channel, each with the replies, less what changes by itself.
async fn converse(world: &World) -> Value {
    let (mut channel, mut transcript) =
        (RawChannel::dial(&RawChannel::host_of(world, "own"), Purpose::Control).await, Vec::new());
    let unknown = json!({"prompt": "00010203-0405-4607-8809-0a0b0c0d0e0f", "digest": "A".repeat(43), "answer": {"decision": "allow"}});
    for (kind, mut sent, last) in [
        ("hello", json!({}), "current"),
        ("ping", json!({}), "pong"),
        ("runs", json!({}), "runs"),
        ("answer", unknown, "receipt"),
        ("subscribe", json!({"subscription": null}), "push"),
    ] {
        sent["kind"] = json!(kind);
        channel.send(sent.clone()).await;
        let mut heard = channel.read_to(last).await;
        heard.iter_mut().for_each(|message| _ = message.as_object_mut().unwrap().remove("now"));
        transcript.push(json!({"sent": sent, "heard": heard}));
    }
    transcript.into()
}

/// A later version may add fields, and change none.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_holds(&now[name], then))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

async fn last_reply(world: &World, path: &str, frame: Frame) -> Frame {
    let url = format!("{}/v1/{path}", world.relay_url.replace("http", "ws"));
    let (mut socket, mut last) = (tokio_tungstenite::connect_async(url).await.unwrap().0, None);
    socket.send(Message::Binary(frame.encode())).await.unwrap();
    while let Some(Ok(Message::Binary(bytes))) = soon(socket.next()).await {
        last = Some(Frame::decode(bytes).unwrap());
    }
    last.unwrap()
}

struct RemovedAfterwards(&'static str);

impl Drop for RemovedAfterwards {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0);
    }
}

fn at_fixed_address() -> World {
    let mut world = World::empty();
    world.relay_url = ADDRESS.into();
    world
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

/// Cards and tickets name the relay, so it cannot move. Nothing else uses this address of loopback.
const ADDRESS: &str = "http://127.87.0.1:7466";
