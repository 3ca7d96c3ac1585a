//! What hosts have begun to store since version 0.1.0. `store` makes each thing, and the checks expect it back whole.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;
use wicket_api::Home;
use wicket_api::ask::RunEvent;
use wicket_api::follow::{Delivery, FollowRequest, Message, Order};
use wicket_api::start::StartFiles;
use wicket_pairing::conversation::{Changes, Commit, Item};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use super::Then;
use crate::support::apps::{get, send};
use crate::support::follower::{Follower, words};
use crate::support::hooks::{bash, behavior, blocked, hook};
use crate::support::probe::COMMAND;
use crate::support::process::{Running, text, until};
use crate::support::world::World;

/// Before the daemon's first start. The next record closes a log file that is this old, and so begins the archive.
pub(super) async fn store_old_record(world: &World) {
    let mut command = world.command("host", &["policy", "add", "deny", "Bash(halt *)"]);
    Running::start(world.on_fake_clock_at(&mut command, false, -40 * 24 * 60 * 60)).ok().await;
}

pub(super) async fn store(world: &World) {
    make_fixed_folders();
    world.host(&["fleet", "add", "blog", BLOG]).ok().await;
    world.pair("steering", &["blog"]).await;
    world.pair("reader", &["laptop/default", "vm/default"]).await;
    world.host(&["devices", "rights", "steering", "all,start"]).ok().await;
    world.host(&["devices", "rights", "reader", "read"]).ok().await;
    store_project(world).await;
    store_apps(world).await;
    store_runs(world).await;
    store_publication(world).await;
    assert!(world.path("host/audit/archive").is_dir());
}

/// While the daemon runs, and before the linked host has started.
pub(super) async fn check(world: &World, then: Then) {
    make_fixed_folders();
    let reader = world.host(&["devices", "rights", "reader"]).one().await;
    assert_eq!(reader["rights"], json!({"default": ["read"], "vm/default": ["read"]}));
    assert_eq!(reader["rights_pending"], json!(["vm/default"]));
    check_runs(world, then).await;
    check_project(world, then).await;
    check_apps(world).await;
    check_rollbacks(world, then).await;

    let status = then.run(world, "publisher", &["status"]).one().await;
    let problem = text(&status["web_app_problem"]);
    assert!(problem.contains("has been changed: app.js") && problem.contains("`wicket web publish`"), "{problem}");
}

/// While the daemon of the restored home runs.
pub(super) async fn check_restored(world: &World, then: Then) {
    then.run(world, "restored", &["confirm", "own"]).ok().await;
    check_apps(world).await;
    let sandbox = then.run(world, "restored", &["sandbox", "--project", BLOG]).one().await;
    assert_eq!(sandbox["hosts"], json!(["docs.example"]));
    let steering = then.run(world, "restored", &["confirm", "steering"]).one().await;
    assert_eq!(steering["rights"], json!({"blog": ["answer", "read", "send", "start"]}));
}

pub(super) async fn open_project(world: &World, key: &str) {
    let mut open = world.command("host", &["project", "open", "--agent", "claude"]);
    Running::start(in_blog(&mut open).env("ANTHROPIC_API_KEY", key)).ok().await;
}

async fn store_project(world: &World) {
    open_project(world, STORED_KEY).await;
    for args in [
        &["sandbox", "allow-host", "docs.example"][..],
        &["policy", "add", "deny", "Bash(make clean)", "--project", BLOG],
    ] {
        Running::start(in_blog(&mut world.command("host", args))).ok().await;
    }
    assert_eq!(in_sandbox(world, "echo kept >~/note").await, "");
    let mut connect = world.command("host", &["connect", "claude"]);
    Running::start(in_blog(&mut connect).env("CLAUDE_CONFIG_DIR", MOVED_SETTINGS)).ok().await;
}

async fn check_project(world: &World, then: Then) {
    let offered = then.run(world, "steering", &["phone", "projects"]).one().await;
    assert_eq!(json!([offered["folder"], offered["agents"][0], offered["may_start"]]), json!([BLOG, "claude", true]));
    let home = Home::locate(Some(&world.path("host"))).unwrap();
    assert_eq!(StartFiles::of(&home).environment(Path::new(BLOG)).unwrap()["ANTHROPIC_API_KEY"], STORED_KEY);

    let run = |args: &[&str]| Running::start(in_blog(&mut then.command(world, "host", args)));
    assert_eq!(run(&["sandbox"]).one().await["hosts"], json!(["docs.example"]));
    assert_eq!(in_sandbox(world, "cat ~/note").await, "kept\n");
    let login = format!("{MOVED_SETTINGS}/.credentials.json");
    for (flag, subject, verdict) in
        [("--command", "make clean", "deny"), ("--command", "npm test", "allow"), ("--read", &login, "deny")]
    {
        assert_eq!(run(&["policy", "check", flag, subject]).one().await["verdict"], verdict, "{subject}");
    }
}

async fn store_apps(world: &World) {
    world.deploy("counter", &[("index.html", "1")]).ok().await;
    assert_eq!(count(world, "queue:1").await, "1");
    world.deploy("counter", &[("index.html", "2")]).ok().await;
    assert_eq!(count(world, "queue:2").await, "2");

    world.set_secret("probe", "TOKEN", "a sample").ok().await;
    let with_secret = format!("secrets = ['TOKEN']\n{COMMAND}");
    for (app, version, manifest) in
        [("removed", "1", COMMAND), ("probe", "1", &with_secret), ("probe", "2", &with_secret)]
    {
        world.deploy_probe(app, version, manifest).ok().await;
        world.probe(app, &format!("/write?path=$WICKET_DATA/note&text={app}-{version}")).await.unwrap();
    }
    world.host(&["app", "remove", "removed"]).ok().await;
}

/// A backup holds all of this too.
async fn check_apps(world: &World) {
    assert_eq!(world.page("own", "counter", "/").await, "2");
    // The phone never heard that this change was applied, and sends it again.
    assert_eq!(count(world, "queue:2").await, "2");
    for (target, body) in [("/", "2"), (READ_NOTE, "probe-2"), ("/env?name=TOKEN", "a sample")] {
        assert_eq!(world.probe("probe", target).await.unwrap(), body);
    }
}

async fn check_rollbacks(world: &World, then: Then) {
    for app in ["counter", "probe"] {
        then.run(world, "host", &["app", "rollback", app, "--data", "--yes"]).ok().await;
        assert_eq!(world.page("own", app, "/").await, "1");
    }
    assert_eq!(world.page("own", "counter", COUNT).await, "1");
    assert_eq!(world.probe("probe", READ_NOTE).await.unwrap(), "probe-1");

    let folder = world.write_probe("removed", "2", COMMAND);
    then.run(world, "host", &["app", "deploy", "removed", &folder, "--yes"]).ok().await;
    assert_eq!(world.probe("removed", READ_NOTE).await.unwrap(), "removed-1");
}

/// Adds one to the counter as a phone's queued change does, and returns the count.
async fn count(world: &World, change: &str) -> String {
    let app = world.open("own", "counter").await;
    assert_eq!(send(&app, "POST", COUNT, &[("change-id", change)], r#"{"increment":1}"#).await.head.status, 204);
    get(&app, COUNT).await.body
}

/// One run has a rule of its own, one is stopped, and one has a conversation and a finished turn.
async fn store_runs(world: &World) {
    for (run, command, answer) in [
        ("ruled", "npm test", &["always"][..]),
        ("ruled", "cargo build", &["always", "--for-run"]),
        ("stopped", "make", &["stop"]),
    ] {
        let asker = hook(world, "permission-request-bash", call(world, run, command));
        world.phone("steering", &[&["answer", &world.prompt_on("steering").await], answer].concat()).ok().await;
        asker.ok().await;
    }

    let mut follower = Follower::start(world, BLOG);
    let run = followed_run(&world.phone("steering", &["runs"]).ok().await);
    let action = Action::Command { command: "npm test".into() };
    follower.append([
        words("w", "I will test."),
        Item::Call { id: "c".into(), tool: "Bash".into(), action, cut: 0 },
        Item::Result { call: "c".into(), output: "1 failed".into(), exit_code: Some(1), failed: true, cut: 0 },
    ]);
    fs::write(world.path("shot.png"), b"\x89PNG picture").unwrap();
    let sender = world.phone("steering", &["send", &run, "See this", "--image", "../shot.png", "--wait", "1m"]);
    follower.order(|order| matches!(order, Order::Status(status) if status.has_messages).then_some(()));
    let message = follower.request::<Option<Message>>(FollowRequest::TakeMessage).unwrap();
    follower.request::<()>(FollowRequest::Settle(message.id, Delivery::Delivered));
    sender.ok().await;

    let reader = world.phone("steering", &["changes", &run]);
    let order = follower.order(|order| if let Order::ReadChanges(order) = order { Some(order) } else { None });
    let commits = vec![Commit { id: "abc1234".into(), subject: "Mend it".into(), at: Timestamp(1) }];
    let changes = Changes { commits, ..Changes::default() };
    assert!(follower.request::<bool>(FollowRequest::SetChanges(follower.id, order, changes)));
    reader.ok().await;
    world.host(&["away"]).ok().await;
    follower.report(RunEvent::TurnEnded("Done.".into()));
    world.prompt_on("steering").await;
}

async fn check_runs(world: &World, then: Then) {
    let phone = |args: &[&str]| then.run(world, "steering", &[&["phone"], args].concat());
    let run = followed_run(&phone(&["runs"]).ok().await);
    let log = phone(&["log", &run]).ok().await;
    let said = json!([
        {"kind": "words", "text": "I will test."},
        {"kind": "call", "action": {"command": "npm test"}},
        {"kind": "result", "output": "1 failed", "exit_code": 1},
        {"kind": "message", "text": "See this", "by": "steering", "state": {"kind": "delivered"}},
    ]);
    super::assert_holds(&json!(log[..4]), &said);
    assert_eq!(phone(&["changes", &run]).one().await["commits"][0]["subject"], "Mend it");
    assert_eq!(phone(&["prompts"]).one().await["action"]["message"], "Done.");

    assert_eq!(behavior(hook(world, "permission-request-bash", call(world, "ruled", "cargo build"))).await, "allow");
    let refusal = blocked(hook(world, "pre-tool-use-bash", call(world, "stopped", "make"))).await;
    assert!(refusal.unwrap().contains("stopped this run"));
}

fn followed_run(runs: &[Value]) -> String {
    text(&runs.iter().find(|run| run["agent"] == "Agent").unwrap()["id"]).into()
}

fn call(world: &World, run: &str, command: &str) -> Value {
    let mut call = bash(world, BLOG, command);
    call["session_id"] = json!(run);
    call
}

/// A host of its own publishes the web app, and then finds that a file was changed.
async fn store_publication(world: &World) {
    let publisher = |args: &[&str]| Running::start(&mut world.command("publisher", args));
    publisher(&["init", "--name", "publisher", "--relay", super::ADDRESS, "--invite", &world.invite().await])
        .ok()
        .await;
    let (site, repository) = (world.folder("site"), format!("{FIXED}/pages.git"));
    publisher(&["web", "export", &site]).ok().await;
    Running::start(world.program("git").args(["init", "--quiet", "--bare", &repository])).ok().await;
    let serve = ["-m", "http.server", "7467", "--bind", "127.87.0.1", "--directory", &site];
    let _server = Running::start(world.program("python3").args(serve));
    until(async || tokio::net::TcpStream::connect("127.87.0.1:7467").await.is_ok()).await;
    publisher(&["web", "publish", "--git", &repository, "--url", "http://127.87.0.1:7467"]).ok().await;
    fs::write(world.path("site/app.js"), "changed").unwrap();
    publisher(&["doctor"]).finish().await;
}

/// Runs a script in the project's sandbox, and returns what it printed.
async fn in_sandbox(world: &World, script: &str) -> String {
    let mut command = world.command("host", &["run"]);
    let finished = Running::start(in_blog(command.args(["--", "sh", "-c", script]))).finish().await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
    finished.stdout
}

/// As from a shell in the project, with a stand-in for the agent on its PATH.
fn in_blog(command: &mut Command) -> &mut Command {
    command.current_dir(BLOG).env("HOME", USER).env("PATH", format!("{FIXED}/bin:/usr/bin:/bin"))
}

fn make_fixed_folders() {
    for name in ["blog", "bin", "user", "settings"] {
        fs::create_dir_all(Path::new(FIXED).join(name)).unwrap();
    }
    let agent = Path::new(FIXED).join("bin/claude");
    fs::write(&agent, include_str!("../../../agents/stub-claude.py")).unwrap();
    fs::set_permissions(agent, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Rules, projects and sandboxes name their folders, so those cannot move.
pub(super) const FIXED: &str = "/tmp/wicket-stored";
pub(super) const USER: &str = "/tmp/wicket-stored/user";
pub(super) const BLOG: &str = "/tmp/wicket-stored/blog";
pub(super) const STORED_KEY: &str = "a sample";
const MOVED_SETTINGS: &str = "/tmp/wicket-stored/settings";
const COUNT: &str = "/.wicket/data/count";
const READ_NOTE: &str = "/read?path=$WICKET_DATA/note";
