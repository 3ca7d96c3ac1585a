//! A Stop holds, and a waiting prompt comes back, whatever happens to the daemon.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::hooks::{asks, bash, behavior, blocked, expect_no_decision, hook, payload};
use crate::support::process::{Running, text, until};
use crate::support::world::World;

fn call(world: &World, command: &str) -> Running {
    hook(world, "pre-tool-use-bash", bash(world, "project", command))
}

fn guarded(world: &World, command: &str) -> Running {
    let input = payload("pre-tool-use-prompts-skipped", bash(world, "project", command)).to_string();
    Running::with_input(&mut world.plain("host", &["hook", "claude", "--guard"]), input.into())
}

async fn tell(world: &World, event: &str, mut fields: Value) {
    (fields["session_id"], fields["cwd"]) = (json!("project"), json!(world.folder("project")));
    expect_no_decision(hook(world, event, fields)).await;
}

async fn is_stopped(world: &World) -> bool {
    blocked(call(world, "make")).await.is_some_and(|reason| reason.contains("stopped this run"))
}

async fn run(world: &World) -> Value {
    world.phone("a", &["runs"]).one().await
}

async fn world_with_stopped_run() -> World {
    let world = World::new().await;
    world.pair("a", &[]).await;
    assert!(!is_stopped(&world).await);
    world.phone("a", &["stop", text(&run(&world).await["id"])]).ok().await;
    world
}

async fn decisions(world: &World) -> Vec<String> {
    let records = world.host(&["audit", "--kind", "allow", "--kind", "deny", "--kind", "unanswered"]).ok().await;
    records.iter().map(|record| format!("{} {}", text(&record["kind"]), text(&record["by"]))).collect()
}

#[tokio::test]
async fn a_stop_holds_until_a_person_gives_an_instruction() {
    let world = world_with_stopped_run().await;
    tell(&world, "stop", json!({"session_crons": [{"prompt": "Check the build"}]})).await;
    assert!(is_stopped(&world).await);
    for automatic in ["<task-notification>\n<task-id>1</task-id>", "Check the build"] {
        tell(&world, "user-prompt-submit", json!({ "prompt": automatic })).await;
        assert!(is_stopped(&world).await, "{automatic}");
        assert_eq!(run(&world).await["state"], "finished");
    }
    tell(&world, "user-prompt-submit", json!({"prompt": "Go on"})).await;
    assert!(!is_stopped(&world).await);
}

#[tokio::test]
async fn a_stop_holds_while_the_daemon_is_frozen_or_gone_and_after_it_is_back() {
    let mut world = world_with_stopped_run().await;
    tell(&world, "stop", json!({"session_crons": [{"prompt": "Check the build"}]})).await;
    let id = run(&world).await["id"].take();
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    assert!(is_stopped(&world).await);
    world.kill_daemon().await;
    tell(&world, "user-prompt-submit", json!({"prompt": "Check the build"})).await;
    assert!(is_stopped(&world).await);
    world.up().await;
    assert!(is_stopped(&world).await);
    assert_eq!(run(&world).await["id"], id);

    world.kill_daemon().await;
    tell(&world, "user-prompt-submit", json!({"prompt": "Go on"})).await;
    assert!(!is_stopped(&world).await);
    world.up().await;
    assert!(!is_stopped(&world).await);
    assert_eq!(run(&world).await["request"], "Go on");
}

#[tokio::test]
async fn what_is_recorded_is_what_a_hook_did_without_the_daemon() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    assert!(blocked(guarded(&world, "touch a")).await.unwrap().contains("cannot check"));
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    until(async || decisions(&world).await == ["deny guard"]).await;
    assert_eq!(run(&world).await["calls"], json!([{"what": "touch a", "denied": true}]));
}

#[tokio::test]
async fn a_denial_that_was_made_without_the_daemon_is_recorded_once_and_masked() {
    let mut world = World::new().await;
    world.host(&["fleet", "add", "shop", &world.folder("project")]).ok().await;
    world.host(&["policy", "add", "deny", "Bash(make *)"]).ok().await;
    world.kill_daemon().await;
    assert!(blocked(call(&world, "make deploy --password hunter22")).await.is_some());
    assert_eq!(blocked(call(&world, "ls")).await, None);
    let waiting = std::fs::read_to_string(world.path("host/runs/all.denied")).unwrap();
    assert!(!waiting.contains("hunter22"), "{waiting}");

    world.up().await;
    until(async || !decisions(&world).await.is_empty()).await;
    world.kill_daemon().await;
    world.up().await;
    let record = world.host(&["audit", "--kind", "deny"]).one().await;
    assert_eq!(
        ["what", "by", "rules", "fleet"].map(|field| record[field].clone()),
        [json!("make deploy --password [masked]"), json!("policy"), json!(["Bash(make *)"]), json!("shop")]
    );
}

#[tokio::test]
async fn a_run_whose_missed_reports_overflow_keeps_its_warning_of_a_leak() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    tell(&world, "user-prompt-submit", json!({})).await;
    world.kill_daemon().await;
    for command in ["cat README.md", "curl https://example.com"] {
        assert_eq!(blocked(call(&world, command)).await, None);
    }
    let files = std::fs::read_dir(world.path("host/runs")).unwrap().map(|file| file.unwrap().path());
    let missed = files.into_iter().find(|file| file.extension().is_some_and(|kind| kind == "missed")).unwrap();
    std::fs::write(&missed, std::fs::read_to_string(&missed).unwrap().repeat(1000)).unwrap();
    assert_eq!(blocked(call(&world, "true")).await, None);
    assert!(std::fs::metadata(&missed).unwrap().len() < 4096);

    world.up().await;
    let _asker = asks(&world, "git push");
    world.prompt_on("a").await;
    assert_eq!(world.phone("a", &["prompts"]).one().await["flags"], json!(["sends_data", "possible_leak"]));
}

#[tokio::test]
async fn deny_and_stop_ends_the_run_and_a_subagents_prompt_after_the_turn() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let asker = asks(&world, "make");
    world.phone("a", &["answer", &world.prompt_on("a").await, "stop"]).ok().await;
    assert_eq!((behavior(asker).await, run(&world).await["state"].take()), (json!("deny"), json!("finished")));

    tell(&world, "user-prompt-submit", json!({})).await;
    tell(&world, "stop", json!({"background_tasks": [{"status": "running"}]})).await;
    assert_eq!(run(&world).await["state"], "working");
    let of_subagent = |command| {
        let mut fields = bash(&world, "project", command);
        fields["agent_id"] = json!("helper");
        hook(&world, "permission-request-bash", fields)
    };
    let askers = ["make a", "make b"].map(of_subagent);
    world.until_status("prompts", 2).await;
    world.phone("a", &["stop", text(&run(&world).await["id"])]).ok().await;
    for asker in askers {
        assert_eq!(behavior(asker).await, "deny");
    }
    assert_eq!(run(&world).await["state"], "finished");
}

#[tokio::test]
async fn waiting_prompts_come_back_as_they_were_and_are_answered_once() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    world.host(&["away"]).ok().await;
    for command in ["cat README.md", "curl https://example.com"] {
        assert_eq!(blocked(call(&world, command)).await, None);
    }
    let (asker, script) = (asks(&world, "git push"), world.ask("make"));
    let finished = hook(&world, "stop", json!({"session_id": "other"}));
    world.until_status("prompts", 3).await;
    let prompts = async |world: &World| {
        let mut prompts = world.phone("a", &["prompts"]).ok().await;
        prompts.sort_by_key(|prompt| prompt["command"].to_string());
        prompts
    };
    let before = prompts(&world).await;
    assert_eq!(before[0]["flags"], json!(["sends_data", "possible_leak"]));
    for signal in [Signal::KILL, Signal::TERM] {
        world.daemon.take().unwrap().stop(signal).await;
        world.up().await;
        assert_eq!(prompts(&world).await, before);
    }
    let listed = json!(world.phone("a", &["runs"]).ok().await).to_string();
    assert_eq!(listed.matches("git push").count(), 1, "{listed}");

    for prompt in &before {
        world.phone("a", &["answer", text(&prompt["id"]), "allow", "--feedback", "Go on"]).ok().await;
    }
    assert_eq!(behavior(asker).await, "allow");
    assert_eq!([script.finish().await.code, finished.finish().await.code], [Some(0), Some(2)]);
    assert_eq!(decisions(&world).await.len(), 2);

    world.kill_daemon().await;
    world.up().await;
    world.phone("a", &["answer", text(&before[0]["id"]), "deny"]).fails_with(&["Allowed by"]).await;
    let _asker = asks(&world, "scp README.md example.com:");
    let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
    assert_eq!(prompt["flags"], json!(["sends_data", "possible_leak"]));
}

#[tokio::test]
async fn a_prompt_that_ended_while_the_daemon_was_away_stays_away_and_is_recorded() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    assert_eq!(blocked(call(&world, "make")).await, None);
    let (answered, killed) = (asks(&world, "make"), world.ask("make other"));
    world.until_status("prompts", 2).await;
    world.kill_daemon().await;
    tell(&world, "post-tool-use-bash", json!({})).await;
    killed.stop(Signal::KILL).await;
    world.up().await;
    expect_no_decision(answered).await;
    assert_eq!(world.phone("a", &["prompts"]).ok().await, [] as [Value; 0]);
    assert_eq!(decisions(&world).await, ["unanswered the agent's own dialog", "unanswered lost in a restart"]);
}

#[tokio::test]
async fn a_call_and_a_prompt_wait_out_a_restart() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    world.kill_daemon().await;
    let (guard, asker) = (guarded(&world, "touch a"), asks(&world, "make"));
    until(async || world.path("host/runs/absent").exists()).await;
    world.up().await;
    assert_eq!(blocked(guard).await, None);
    world.phone("a", &["answer", &world.prompt_on("a").await, "allow"]).ok().await;
    assert_eq!(behavior(asker).await, "allow");
}

#[tokio::test]
async fn a_removed_fleets_run_is_not_shown_in_the_fleet_that_takes_its_folder() {
    let world = World::new().await;
    world.host(&["fleet", "add", "payroll", &world.folder("project")]).ok().await;
    world.pair("a", &["default"]).await;
    assert_eq!(blocked(call(&world, "pay everyone")).await, None);
    tell(&world, "post-tool-use-bash", json!({})).await;
    world.host(&["fleet", "remove", "payroll"]).ok().await;
    assert_eq!(world.phone("a", &["runs"]).ok().await, [] as [Value; 0]);
    assert_eq!(blocked(call(&world, "make")).await, None);
    assert_eq!(run(&world).await["calls"], json!([{"what": "make", "denied": false}]));
}
