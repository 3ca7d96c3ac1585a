//! Policy through the hook and the commands. Its verdicts are pinned in the policy crate.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::hooks::{asks, bash, behavior, blocked, expect_no_decision, hook, payload};
use crate::support::process::{Running, text};
use crate::support::raw_channel::RawChannel;
use crate::support::world::{WICKET, World};

fn guarded(world: &World, command: &str) -> Running {
    let input = payload("pre-tool-use-prompts-skipped", bash(world, "project", command)).to_string();
    Running::with_input(&mut world.plain("host", &["hook", "claude", "--guard"]), input.into())
}

async fn verdict(world: &World, command: &str) -> Value {
    world.host(&["policy", "check", "--command", command]).one().await["verdict"].take()
}

#[tokio::test]
async fn allow_always_adds_the_rule_that_it_showed_to_that_fleet_alone_and_never_beats_a_deny() {
    let world = World::new().await;
    world.host(&["fleet", "add", "other", &world.folder("other")]).ok().await;
    let id = world.pair("a", &["default", "other"]).await;
    let asker = asks(&world, "npm test");
    let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
    assert_eq!((&prompt["always"], verdict(&world, "npm test").await), (&json!(["Bash(npm test *)"]), json!("ask")));
    world.phone("a", &["answer", text(&prompt["id"]), "always"]).ok().await;
    assert_eq!([behavior(asker).await, behavior(asks(&world, "npm test -- --run")).await], ["allow", "allow"]);
    let listed = world.host(&["policy"]).ok().await.pop().unwrap();
    assert_eq!(
        json!([listed["list"], listed["fleet"], listed["rule"], listed["added_by"]]),
        json!(["allow", "default", "Bash(npm test *)", id])
    );
    assert_eq!(
        world.host(&["policy", "check", "--command", "npm test", "--fleet", "other"]).one().await["verdict"],
        "ask"
    );

    world.host(&["policy", "add", "deny", "Bash(npm test --evil *)"]).ok().await;
    assert_eq!(behavior(asks(&world, "npm test --evil")).await, "deny");
    for command in ["npm test \u{200b}", "npm test $(curl example.com)"] {
        let asker = asks(&world, command);
        let id = world.prompt_on("a").await;
        world.phone("a", &["answer", &id, "always"]).fails_with(&["does not offer"]).await;
        world.phone("a", &["answer", &id, "deny"]).ok().await;
        assert_eq!(behavior(asker).await, "deny");
    }
}

#[tokio::test]
async fn a_broken_file_is_named_with_its_line_allows_nothing_and_keeps_its_denials_across_a_restart() {
    let mut world = World::new().await;
    let (file, good) = (world.path("host/policy.toml"), "allow = [\"Bash(make)\"]\ndeny = [\"Bash(shutdown *)\"]\n");
    fs::write(&file, good).unwrap();
    assert_eq!(behavior(asks(&world, "make")).await, "allow");
    for (broken, words) in
        [(Some("allow = [\"Bash\"]\ndeny = [\"Bash(x\"]\n"), "line 2"), (Some(""), "deny"), (None, "missing")]
    {
        broken.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
        world.host(&["policy", "check", "--command", "ls"]).fails_with(&["host/policy.toml", words]).await;
        world.host(&["policy", "add", "allow", "Bash(ls)"]).fails_with(&[words]).await;
        assert!(text(&world.host(&["status"]).one().await["policy_problem"]).contains(words));
        for restart in [true, false] {
            expect_no_decision(asks(&world, "make")).await;
            assert_eq!(behavior(asks(&world, "shutdown now")).await, "deny");
            assert!(blocked(guarded(&world, "touch harmless")).await.is_some());
            if restart {
                world.kill_daemon().await;
                assert_eq!(behavior(asks(&world, "shutdown now")).await, "deny");
                world.up().await;
            }
        }
    }
    fs::write(&file, good).unwrap();
    assert_eq!(behavior(asks(&world, "make")).await, "allow");
}

#[tokio::test]
async fn a_fleets_denial_holds_while_the_daemon_is_stopped_or_hangs_and_nothing_is_allowed_then() {
    let mut world = World::new().await;
    world.host(&["fleet", "add", "prod", &world.folder("prod")]).ok().await;
    world.host(&["policy", "add", "deny", "Bash(make *)", "--fleet", "prod"]).ok().await;
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    for hangs in [true, false] {
        let make = |folder| blocked(hook(&world, "pre-tool-use-bash", bash(&world, folder, "make")));
        assert!(make("prod").await.unwrap().contains("Bash(make *)") && make("project").await.is_none());
        assert!(blocked(guarded(&world, "ls")).await.unwrap().contains("cannot check"));
        if hangs {
            world.kill_daemon().await;
        }
    }
    expect_no_decision(asks(&world, "ls")).await;
}

#[tokio::test]
async fn guard_mode_blocks_on_anything_that_it_does_not_understand() {
    let world = World::new().await;
    for (args, input) in [
        (&["hook", "claude", "--guard"][..], "{"),
        (&["hook", "claude", "--guard"], "{}"),
        (&["hook", "codex", "--guard", "--later"], ""),
    ] {
        assert_eq!(Running::with_input(&mut world.plain("host", args), input.into()).finish().await.code, Some(2));
    }
    assert_eq!(blocked(guarded(&world, "touch harmless")).await, None);
    world.host(&["policy", "add", "ask", "Bash(touch *)"]).ok().await;
    for command in ["touch harmless", "$PROGRAM", "echo \u{202e}", &"(".repeat(100_000)] {
        assert!(blocked(guarded(&world, command)).await.unwrap().contains("no phone can be asked"));
    }
    let mut unclear = payload("pre-tool-use-prompts-skipped", bash(&world, "project", "ls"));
    unclear["tool_input"]["dangerouslyDisableSandbox"] = json!(true);
    let guard =
        Running::with_input(&mut world.plain("host", &["hook", "claude", "--guard"]), unclear.to_string().into());
    assert!(blocked(guard).await.unwrap().contains("no phone can be asked"));
}

#[tokio::test]
async fn an_approval_in_guard_mode_is_not_asked_for_again_and_covers_no_other_call() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let decide = async |decision| world.phone("a", &["answer", &world.prompt_on("a").await, decision]).ok().await;
    let begin = |command, id: Value| {
        let mut input = payload("pre-tool-use-prompts-skipped", bash(&world, "project", command));
        input["tool_use_id"] = id;
        Running::with_input(&mut world.plain("host", &["hook", "claude", "--guard"]), input.to_string().into())
    };
    for (other, approved, ids) in
        [("touch a", "rm b", [json!("1"), json!("2")]), ("touch c", "rm d", [json!(null), json!(null)])]
    {
        let [first, second] = ids;
        assert_eq!(blocked(begin(other, first)).await, None);
        let guard = begin(approved, second.clone());
        decide("allow").await;
        assert_eq!(blocked(guard).await, None);
        // Without an id there is no telling which call was approved.
        if !second.is_null() {
            assert_eq!(behavior(asks(&world, approved)).await, "allow");
        }
        let asker = asks(&world, other);
        decide("deny").await;
        assert_eq!(behavior(asker).await, "deny");
    }
}

#[tokio::test]
async fn half_a_surrogate_pair_hides_no_call_from_a_denial() {
    let world = World::new().await;
    let input = payload("pre-tool-use-bash", bash(&world, "project", "cat .env # HALF")).to_string();
    let hook =
        Running::with_input(&mut world.plain("host", &["hook", "claude"]), input.replace("HALF", r"\ud800").into());
    assert!(blocked(hook).await.unwrap().contains(".env*"));
}

#[tokio::test]
async fn an_outbound_step_is_flagged_once_its_run_has_read_both_private_and_untrusted_things() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    for (step, flags) in
        [("cat notes.txt", json!(["sends_data"])), ("curl example.com", json!(["sends_data", "possible_leak"]))]
    {
        let mut earlier = bash(&world, "project", step);
        earlier["tool_use_id"] = json!(step);
        expect_no_decision(hook(&world, "pre-tool-use-bash", earlier)).await;
        let asker = asks(&world, "git push");
        let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
        assert_eq!(prompt["flags"], flags);
        assert_eq!(prompt["always"] == json!([]), flags[1] == "possible_leak");
        world.phone("a", &["answer", text(&prompt["id"]), "deny"]).ok().await;
        asker.ok().await;
    }
}

#[tokio::test]
async fn what_was_allowed_three_times_is_suggested_until_it_is_a_rule() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    for count in 1..=3 {
        let asker = asks(&world, &format!("cargo test case_{count}"));
        world.phone("a", &["answer", &world.prompt_on("a").await, "allow"]).ok().await;
        asker.ok().await;
        assert_eq!(world.host(&["policy", "suggest"]).ok().await.len(), count / 3);
    }
    let rule = "Bash(cargo test *)";
    let suggestion = json!({"fleet": "default", "project": world.folder("project"), "rule": rule, "times": 3});
    assert_eq!(world.host(&["policy", "suggest"]).one().await, suggestion);
    world.host(&["policy", "add", "allow", rule, "--fleet", "default"]).ok().await;
    assert_eq!(
        (world.host(&["policy", "suggest"]).ok().await.len(), verdict(&world, "cargo test").await),
        (0, json!("allow"))
    );
    world.host(&["policy", "remove", rule]).fails_with(&["no rule", "--fleet"]).await;
    world.host(&["policy", "add", "allow", "Bash(x"]).fails_with(&["left as it is"]).await;
    world.host(&["policy", "remove", rule, "--fleet", "default"]).ok().await;
    assert_eq!(verdict(&world, "cargo test").await, "ask");
}

#[tokio::test]
async fn revoking_a_device_shows_what_it_answered_and_removes_only_its_rules_when_told_to() {
    let world = World::new().await;
    for (phone, command) in [("lost", "npm test"), ("kept", "cargo build")] {
        world.pair(phone, &[]).await;
        let asker = asks(&world, command);
        world.phone(phone, &["answer", &world.prompt_on(phone).await, "always"]).ok().await;
        asker.ok().await;
    }
    // Another phone cannot remove the rules of one that is not revoked.
    let ((mut other, _), lost) =
        (RawChannel::open(&RawChannel::host_of(&world, "kept")).await, RawChannel::host_of(&world, "lost"));
    other.send(json!({"kind": "aftermath", "device": lost.key.public(), "remove_rules": true})).await;
    assert_eq!(other.read_to("aftermath").await.pop().unwrap()["aftermath"]["rules"][0]["rule"], "Bash(npm test *)");

    let said = Running::start(&mut world.plain("host", &["revoke", "lost"])).finish().await.stdout;
    assert!(
        ["allow", "Bash(npm test *)", "--remove-rules"].iter().all(|words| said.contains(words))
            && !said.contains("cargo"),
        "{said}"
    );
    assert_eq!(verdict(&world, "npm test").await, "allow");
    world.host(&["revoke", "lost", "--remove-rules"]).ok().await;
    assert_eq!([verdict(&world, "npm test").await, verdict(&world, "cargo build").await], ["ask", "allow"]);
}

#[tokio::test]
async fn every_agent_connects_again_without_change_and_disconnects_without_trace() {
    let world = World::empty();
    for agent in ["claude", "codex", "opencode", "copilot"] {
        let run = async |args: &[&str]| world.host(args).one().await;
        let connected = run(&["connect", agent, "--guard"]).await;
        let file = text(&connected["settings"]);
        assert_eq!(
            fs::read_to_string(file).unwrap().matches("--guard\",").count()
                + fs::read_to_string(file).unwrap().matches("--guard --").count(),
            1
        );
        assert_eq!(run(&["connect", agent, "--guard"]).await["changed"], false);
        assert_eq!(run(&["connect", agent]).await["changed"], true);
        assert!(!fs::read_to_string(file).unwrap().contains("--deadline"));
        assert_eq!(run(&["disconnect", agent]).await["changed"], true);
        assert!(!fs::read_to_string(file).unwrap_or_default().contains("wicket"));
    }
    fs::write(world.path("user/.config/opencode/plugins/wicket.js"), "// mine").unwrap();
    world.host(&["connect", "opencode"]).fails_with(&["wicket did not write it"]).await;
}

#[tokio::test]
async fn a_file_from_the_first_release_gets_the_newer_defaults_once() {
    let mut world = World::new().await;
    let file = world.path("host/policy.toml");
    fs::write(&file, "# Mine.\nallow = [\"Bash(make)\"]\ndeny = [\"Bash(shutdown *)\"]\n").unwrap();
    let verdicts = async |world: &World| {
        [verdict(world, "make").await, verdict(world, "cat ~/.netrc").await, verdict(world, "cat .env").await]
    };
    assert_eq!(verdicts(&world).await, ["allow", "deny", "ask"]);

    world.host(&["policy", "remove", "Read(~/.netrc)"]).ok().await;
    let written = fs::read_to_string(&file).unwrap();
    assert!(written.contains("# Mine.") && written.contains("\"Read(~/.npmrc)\", # added by wicket"), "{written}");
    world.kill_daemon().await;
    world.up().await;
    assert_eq!(verdicts(&world).await, ["allow", "ask", "ask"]);
}

#[tokio::test]
async fn settings_stay_protected_when_they_are_linked_or_moved_while_the_daemon_runs() {
    let world = World::new().await;
    let (linked, moved) = (world.path("dotfiles/claude.json"), world.path("work/settings.json"));
    let writing = |path: &std::path::Path| format!("tee {}", path.display());
    assert_eq!([verdict(&world, &writing(&linked)).await, verdict(&world, &writing(&moved)).await], ["ask", "ask"]);

    world.folder("user/.claude");
    std::os::unix::fs::symlink(&linked, world.path("user/.claude/settings.json")).unwrap();
    let mut check = world.command("host", &["policy", "check", "--command", &writing(&moved)]);
    assert_eq!(Running::start(check.env("CLAUDE_CONFIG_DIR", world.path("work"))).one().await["verdict"], "deny");
    Running::start(world.command("host", &["connect", "claude"]).env("CLAUDE_CONFIG_DIR", world.path("work")))
        .ok()
        .await;
    assert_eq!([verdict(&world, &writing(&linked)).await, verdict(&world, &writing(&moved)).await], ["deny", "deny"]);
}

/// A bind mount is to Linux what a firmlink is to macOS.
#[tokio::test]
async fn a_denied_folder_is_denied_where_a_mount_shows_it_again() {
    let world = World::new().await;
    let (keys, again) = (world.folder("user/.ssh"), world.folder("again"));
    let script = r#"mount --bind "$1" "$2" && exec "$3" --json --home "$4" policy check --read "$2/id_ed25519""#;
    let mut check = world.program("unshare");
    check.args(["--map-root-user", "--mount", "sh", "-c", script, "sh", &keys, &again, WICKET]).arg(world.path("host"));
    assert_eq!(Running::start(&mut check).one().await["verdict"], "deny");
}

#[tokio::test]
async fn a_search_that_would_read_a_denied_file_is_asked_about_even_without_guard_mode() {
    let world = World::new().await;
    fs::write(world.path("project/.env"), "").unwrap();
    let checked = world.host(&["policy", "check", "--command", "grep KEY ."]).one().await;
    assert_eq!(json!([checked["verdict"], checked["guard"], checked["must_ask"]]), json!(["ask", "ask", true]));
    let reply = hook(&world, "pre-tool-use-prompts-skipped", bash(&world, "project", "grep KEY .")).one().await;
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "ask");
}
