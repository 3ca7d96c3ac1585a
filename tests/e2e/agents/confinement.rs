//! An agent that holds only its fleet's socket, set up as the manual says.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use wicket_pairing::message::MAX_PENDING;

use crate::support::hooks::{bash, behavior, blocked, expect_no_decision, held_back, hook, payload};
use crate::support::process::{Running, soon, text, until};
use crate::support::prompts::{flood, until_prompts};
use crate::support::world::{WICKET, World};

/// The ids of an unprivileged user and group that every Linux has.
const NOBODY: u32 = 65534;

async fn world_with_confined_fleet() -> World {
    let world = World::new().await;
    world.host(&["fleet", "add", "sandbox"]).ok().await;
    world.host(&["fleet", "confine", "sandbox", "../ask"]).ok().await;
    world.pair("phone", &["default", "sandbox"]).await;
    world
}

/// `confined` starts wicket, with these arguments, as the agent would.
async fn it_can_ask_and_do_nothing_else(mut world: World, confined: impl Fn(&World, &[&str]) -> Command) {
    let [ask_dir, home, phone] = ["ask", "host", "phone"].map(|name| world.folder(name));
    for restart in [true, false] {
        let input = payload("permission-request-bash", bash(&world, "project", "touch x")).to_string();
        let asker = Running::with_input(&mut confined(&world, &["hook", "claude", "--home", &ask_dir]), input.into());
        let prompt = world.phone("phone", &["prompts", "--wait"]).one().await;
        assert_eq!(prompt["fleet"], "sandbox");

        let id = text(&prompt["id"]);
        for (args, code) in [
            (&["ask", "--fleet", "default", "--command", "ls", "--home", &ask_dir][..], 3),
            (&["ask", "--command", "ls", "--home", &home], 3),
            (&["pair", "--home", &ask_dir], 1),
            (&["pair", "--home", &home], 1),
            (&["policy", "add", "allow", "Bash", "--home", &home], 1),
            (&["phone", "answer", id, "allow", "--home", &phone], 1),
        ] {
            let finished = Running::start(&mut confined(&world, args)).finish().await;
            assert!(finished.code == Some(code) && finished.stderr.starts_with("wicket: "), "{args:?}: {finished:?}");
        }
        assert_eq!(world.host(&["status"]).one().await["prompts"], 1);
        world.phone("phone", &["answer", id, "allow"]).ok().await;
        assert_eq!(behavior(asker).await, "allow");
        if restart {
            world.kill_daemon().await;
            world.up().await;
        }
    }
}

#[tokio::test]
async fn in_bubblewrap() {
    let sandboxed = |world: &World, args: &[&str]| {
        let mut command = world.program("bwrap");
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc"]);
        command.args(["--tmpfs", &world.folder("host"), "--tmpfs", &world.folder("phone"), WICKET]).args(args);
        command
    };
    it_can_ask_and_do_nothing_else(world_with_confined_fleet().await, sandboxed).await;
}

#[tokio::test]
async fn as_a_second_user() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can act as a second user");
    }
    let world = world_with_confined_fleet().await;
    fs::copy(WICKET, world.path("wicket")).unwrap();
    fs::set_permissions(world.path(""), Permissions::from_mode(0o755)).unwrap();
    let as_user = |id: u32, world: &World, args: &[&str]| {
        let mut command = world.program(world.path("wicket").to_str().unwrap());
        command.uid(id).gid(id).args(args);
        command
    };
    std::os::unix::fs::chown(world.path("ask"), None, Some(NOBODY)).unwrap();
    fs::set_permissions(world.path("ask"), Permissions::from_mode(0o750)).unwrap();
    let third_user =
        Running::start(&mut as_user(NOBODY - 1, &world, &["ask", "--command", "ls", "--home", &world.folder("ask")]));
    assert!(third_user.finish().await.stderr.contains("Permission denied"));
    it_can_ask_and_do_nothing_else(world, |world, args| as_user(NOBODY, world, args)).await;
}

#[tokio::test]
async fn the_socket_takes_no_admin_request_and_cannot_touch_a_run_elsewhere() {
    let world = world_with_confined_fleet().await;
    let elsewhere = hook(&world, "permission-request-bash", json!({}));
    let prompt = world.phone("phone", &["prompts", "--wait"]).one().await;
    let end = payload("session-end", json!({})).to_string();
    expect_no_decision(Running::with_input(&mut world.plain("ask", &["hook", "claude"]), end.into())).await;
    let mut stream = tokio::net::UnixStream::connect(world.path("ask/ask.sock")).await.unwrap();
    stream.write_all(b"{\"Query\":{\"Agents\":{\"Away\":true}}}\n").await.unwrap();
    soon(stream.read_to_end(&mut Vec::new())).await.unwrap();
    assert_eq!(world.host(&["status"]).one().await["away"], false);
    world.phone("phone", &["answer", text(&prompt["id"]), "allow"]).ok().await;
    assert_eq!(behavior(elsewhere).await, "allow");

    world.host(&["fleet", "confine", "sandbox", "--off"]).ok().await;
    assert!(!world.path("ask/ask.sock").exists() && !world.path("ask/rules.json").exists());
}

#[tokio::test]
async fn a_folder_that_others_could_abuse_gets_no_socket() {
    let world = world_with_confined_fleet().await;
    for (mode, words) in [(0o770, "others can write"), (0o755, "every user can enter")] {
        fs::set_permissions(world.folder("open"), Permissions::from_mode(mode)).unwrap();
        world.host(&["fleet", "confine", "default", "../open"]).fails_with(&[words]).await;
    }
    for (folder, words) in [("../host/ask", "wicket's home"), ("..", "wicket's home"), ("../ask", "another fleet's")] {
        world.host(&["fleet", "confine", "default", folder]).fails_with(&[words]).await;
    }
    world.host(&["fleet", "confine", "default", &format!("../{}", "x".repeat(100))]).fails_with(&["too long"]).await;
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(world.folder("theirs"), Some(NOBODY), None).unwrap();
        world.host(&["fleet", "confine", "default", "../theirs"]).fails_with(&["not a folder of your own"]).await;
    }
    world.host(&["fleet", "confine", "default", "../second-ask"]).ok().await;
}

#[tokio::test]
async fn a_flood_of_prompts_takes_only_its_share_of_the_room() {
    let world = world_with_confined_fleet().await;
    let mut phone = world.connect("phone").await;
    flood(&world.path("ask"), MAX_PENDING / 16, "ls");
    until_prompts(&mut phone, MAX_PENDING / 16).await;
    let one_more = Running::start(&mut world.plain("ask", &["ask", "--command", "ls"])).finish().await;
    assert!(one_more.stderr.contains("Too many prompts"), "{one_more:?}");
    let _elsewhere = world.ask("ls");
    until_prompts(&mut phone, MAX_PENDING / 16 + 1).await;
}

#[tokio::test]
async fn a_flood_of_denials_fills_only_its_share_of_the_audit_log_and_is_still_denied() {
    let world = world_with_confined_fleet().await;
    // Each of these takes six bytes in a record.
    let command = format!("cat .env # {}", "\u{1}".repeat(1000));
    let input = payload("pre-tool-use-bash", bash(&world, "project", &command)).to_string();
    for _ in 0..400 {
        let hook = Running::with_input(&mut world.plain("ask", &["hook", "claude"]), input.clone().into());
        assert!(blocked(hook).await.is_some());
    }
    let records = world.host(&["audit", "--fleet", "sandbox"]).ok().await;
    // A run across midnight gets two days' shares.
    assert!(records.len() < 350 && records.iter().any(|it| text(&it["what"]).contains("only people's answers")));
}

#[tokio::test]
async fn the_fleets_denials_hold_while_the_daemon_is_frozen_or_stopped() {
    let mut world = world_with_confined_fleet().await;
    for (rule, fleet) in [("Bash(make *)", "sandbox"), ("Bash(ls *)", "default")] {
        world.host(&["policy", "add", "deny", rule, "--fleet", fleet]).ok().await;
    }
    world.host(&["policy", "add", "deny", "Bash(private *)", "--project", &world.folder("elsewhere")]).ok().await;
    let (file, copy) = (world.path("host/policy.toml"), world.path("ask/rules.json"));
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("Bash(make *)", "Bash(cmake *)")).unwrap();
    until(async || fs::read_to_string(&copy).unwrap().contains("cmake")).await;
    assert!(!fs::read_to_string(&copy).unwrap().contains("elsewhere"), "it names another fleet's project");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o444);

    let call = |world: &World, command: &str| {
        let input = payload("pre-tool-use-prompts-skipped", bash(world, "project", command)).to_string();
        // As for a second user, `~` in a rule is not this home.
        let mut hook = world.plain("ask", &["hook", "claude"]);
        Running::with_input(hook.env("HOME", world.path("second")), input.into())
    };
    let key = format!("cat {}", world.path("user/.ssh/id_ed25519").display());
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    for is_frozen in [true, false] {
        let calls = ["cmake .", &key, "ls", "make"].map(|command| blocked(call(&world, command)));
        let denied: Vec<_> = join_all(calls).await.into_iter().map(|it| it.map(|why| why.contains("denies"))).collect();
        assert_eq!(denied, [Some(true), Some(true), None, None]);
        if is_frozen {
            world.kill_daemon().await;
        }
    }

    // A command that opens the store by itself keeps the copy current too.
    world.host(&["policy", "add", "deny", "Bash(make *)"]).ok().await;
    world.host(&["policy", "remove", "Read(~/.ssh/**)"]).ok().await;
    assert!(blocked(call(&world, "make")).await.is_some());
    assert_eq!(blocked(call(&world, &key)).await, None);

    fs::remove_file(&copy).unwrap();
    assert!(held_back(call(&world, "ls")).await.contains("could not check"));
}
