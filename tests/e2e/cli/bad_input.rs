//! Mistaken arguments, folders and settings.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::process::{Running, text};
use crate::support::world::World;

#[tokio::test]
async fn an_unreachable_relay_or_a_refused_invite_loses_nothing() {
    let world = World::with_relay().await;
    let (relay, invite) = (&world.relay_url, world.invite().await);
    let init = |relay: &str, invite: &str| world.host(&["init", "--relay", relay, "--invite", invite]);
    world.host(&["init"]).fails_with(&["needs a relay", "--relay"]).await;
    init("http://127.0.0.1:1", &invite).fails_with(&["cannot be reached", "127.0.0.1:1", "Check"]).await;
    init(&relay["http://".len()..], &invite).fails_with(&["does not speak HTTPS", "http://"]).await;
    init(relay, &invite[1..]).fails_with(&["32 letters"]).await;
    init(relay, &"0".repeat(32)).fails_with(&["refused the invite", "wicket relay invite"]).await;
    world.host(&["init", "--relay", relay]).fails_with(&["admits computers by invite"]).await;
    for command in ["up", "pair", "status", "devices"] {
        world.host(&[command]).fails_with(&["not set up", "wicket init"]).await;
    }
    world.host(&["relay", "invite", "--data", "typo"]).fails_with(&["not a relay's data folder"]).await;

    init(relay, &invite).ok().await;
    let config = fs::read(world.path("host/config.toml")).unwrap();
    init("http://127.0.0.1:1", &invite).fails_with(&["cannot be reached"]).await;
    assert_eq!(fs::read(world.path("host/config.toml")).unwrap(), config);
    let mut second_host = world.command("second", &["init", "--relay", relay, "--invite", &invite]);
    Running::start(&mut second_host).fails_with(&["refused the invite", "already used"]).await;
}

#[tokio::test]
async fn a_daemon_without_its_relay_says_why() {
    let mut world = World::new().await;
    world.kill_relay().await;
    world.host(&["pair"]).fails_with(&["not connected", "cannot be reached"]).await;
    assert!(text(&world.host(&["status"]).one().await["problem"]).contains("cannot be reached"));
    world.kill_daemon().await;
    world.host(&["pair"]).fails_with(&["not running", "wicket up"]).await;
    let status = world.host(&["status"]).one().await;
    assert_eq!([&status["connected"], &status["running"]], [false, false]);
}

#[tokio::test]
async fn a_second_daemon_is_refused_and_leaves_the_first_working() {
    let mut world = World::new().await;
    world.host(&["up"]).fails_with(&["already running", "stop it first"]).await;
    world.host(&["init", "--name", "other"]).fails_with(&["Stop `wicket up`"]).await;
    world.pair("a", &[]).await;
    assert_eq!(world.daemon.take().unwrap().stop(Signal::TERM).await.code, Some(0));
    assert!(!world.path("host/admin.sock").exists());
}

#[tokio::test]
async fn a_home_works_up_to_the_longest_socket_path() {
    let mut world = World::new().await;
    world.kill_daemon().await;
    let longest = "h".repeat(107 - world.path("admin.sock").as_os_str().len() - 1);
    let too_long = format!("{longest}h");
    let run = |home: &str, args: &[&str]| Running::start(&mut world.command(home, args));
    run(&too_long, &["init", "--relay", &world.relay_url])
        .fails_with(&["too long", "at most 96 bytes", "--home"])
        .await;
    assert!(!world.path(&too_long).exists());
    fs::rename(world.path("host"), world.path(&too_long)).unwrap();
    run(&too_long, &["up"]).fails_with(&["too long"]).await;
    fs::rename(world.path(&too_long), world.path(&longest)).unwrap();
    assert_eq!(run(&longest, &["up"]).next().await["name"], "laptop");
}

#[tokio::test]
async fn an_unreadable_config_is_named_and_left_as_it_is() {
    let mut world = World::new().await;
    let id = world.pair("a", &[]).await;
    world.kill_daemon().await;
    let path = world.path("host/config.toml");
    for (content, words) in
        [(&b"name = \"a\"\nrelay = http://x\n"[..], "line 2"), (b"\xff\xfen\0", "UTF-8"), (b"", "missing field")]
    {
        fs::write(&path, content).unwrap();
        for command in ["up", "status", "init", "notify"] {
            world.host(&[command]).fails_with(&["config.toml", words, "Mend it"]).await;
        }
        assert_eq!(fs::read(&path).unwrap(), content);
    }
    fs::remove_file(&path).unwrap();
    world.host(&["init", "--relay", &world.relay_url, "--name", "renamed"]).ok().await;
    world.up().await;
    for _ in 0..2 {
        let status = world.phone("a", &["status"]).one().await;
        assert_eq!(json!([status["device"], status["connected"], status["host"]]), json!([id, true, "renamed"]));
    }
}

#[tokio::test]
async fn damaged_or_newer_key_files_are_refused_and_never_replaced() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    world.kill_daemon().await;
    for (file, home, args) in [("host/keys.json", "host", &["init"][..]), ("a/phone.json", "a", &["phone", "prompts"])]
    {
        let intact = fs::read_to_string(world.path(file)).unwrap();
        for (content, words) in
            [(intact[..60].to_owned(), "pair again"), (intact.replace("\"format\":1", "\"format\":2"), "newer wicket")]
        {
            fs::write(world.path(file), &content).unwrap();
            Running::start(&mut world.command(home, args)).fails_with(&[file, words]).await;
            assert_eq!(fs::read_to_string(world.path(file)).unwrap(), content);
        }
    }
}

#[tokio::test]
async fn the_home_and_its_keys_are_private() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    let mode = |path: &str| world.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["host", "a"].map(mode), [0o700; 2]);
    assert_eq!(["host/keys.json", "host/admin.sock", "host/ask.sock", "a/phone.json"].map(mode), [0o600; 4]);
    world.kill_daemon().await;
    fs::set_permissions(world.path("host"), Permissions::from_mode(0o755)).unwrap();
    world.host(&["up"]).fails_with(&["Other users", "chmod 700"]).await;
}

#[tokio::test]
async fn an_export_replaces_an_earlier_export_and_no_other_site() {
    let world = World::empty();
    for _ in 0..2 {
        world.host(&["web", "export", "app"]).ok().await;
    }
    fs::write(world.path("project/index.html"), "my site").unwrap();
    world.host(&["web", "export", "."]).fails_with(&["index.html", "empty folder"]).await;
    assert_eq!(fs::read_to_string(world.path("project/index.html")).unwrap(), "my site");
}

#[tokio::test]
async fn mistakes_with_fleets_change_nothing() {
    let world = World::new().await;
    let folder = world.folder("work");
    world.host(&["fleet", "add", "work", &folder]).ok().await;
    let before = world.host(&["fleet", "list"]).ok().await;
    for name in ["a/b", "", "two words", ".hidden", &"x".repeat(65)] {
        world.host(&["fleet", "add", name]).fails_with(&["cannot name a fleet"]).await;
    }
    world
        .host(&["fleet", "add", "other", &world.folder("free"), &folder])
        .fails_with(&["already belongs", "work"])
        .await;
    world.host(&["fleet", "add", "other", "missing"]).fails_with(&["not a folder"]).await;
    world.host(&["fleet", "remove", "default"]).fails_with(&["cannot be removed"]).await;
    world.host(&["fleet", "remove", "typo"]).fails_with(&["no fleet named"]).await;
    assert_eq!(world.host(&["fleet", "list"]).ok().await, before);
}
