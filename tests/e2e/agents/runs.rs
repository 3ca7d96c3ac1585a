//! Runs, and where the owner is.

use serde_json::json;

use crate::support::hooks::{asks, bash, behavior, blocked, expect_no_decision, hook};
use crate::support::process::text;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

#[tokio::test]
async fn a_phone_sees_and_stops_only_the_runs_of_its_own_fleets() {
    let world = World::new().await;
    world.host(&["fleet", "add", "payroll", &world.folder("payroll")]).ok().await;
    world.pair("insider", &["payroll"]).await;
    world.pair("outsider", &["default"]).await;
    let (mut outsider, _) = RawChannel::open(&RawChannel::host_of(&world, "outsider")).await;
    outsider.send(json!({"kind": "runs"})).await;
    let mut heard = outsider.read_to("away").await;
    let call = || blocked(hook(&world, "pre-tool-use-bash", bash(&world, "payroll", "pay everyone")));
    assert_eq!(call().await, None);
    let run = world.phone("insider", &["runs"]).one().await;

    for request in [json!({"kind": "stop", "run": run["id"]}), json!({"kind": "runs"}), json!({"kind": "history"})] {
        outsider.send(request).await;
    }
    heard.extend(outsider.read_to("history").await);
    assert!(!json!(heard).to_string().contains("pay"), "{heard:?}");
    assert_eq!(call().await, None);
    world.phone("insider", &["stop", text(&run["id"])]).ok().await;
    assert!(call().await.unwrap().contains("stopped this run"));
    expect_no_decision(hook(&world, "user-prompt-submit", bash(&world, "payroll", ""))).await;
    assert_eq!(call().await, None);
}

#[tokio::test]
async fn a_finished_turn_is_silent_at_the_desk_and_being_away_outlasts_a_restart() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    expect_no_decision(hook(&world, "stop", json!({}))).await;
    world.phone("a", &["away"]).ok().await;
    world.kill_daemon().await;
    world.up().await;
    let finished = hook(&world, "stop", json!({}));
    let id = world.prompt_on("a").await;
    for answer in [&["allow"][..], &["stop"]] {
        world.phone("a", &[&["answer", &id], answer].concat()).fails_with(&["still waits"]).await;
    }
    world.host(&["back"]).ok().await;
    expect_no_decision(finished).await;
    world.phone("a", &["answer", &id, "allow", "--feedback", "Go on"]).fails_with(&["at the computer"]).await;
}

#[tokio::test]
async fn stopping_a_run_denies_all_that_it_is_asking_in_parallel() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let askers = ["touch a", "touch b", "touch c"].map(|command| asks(&world, command));
    world.until_status("prompts", 3).await;
    let first = &world.phone("a", &["prompts"]).ok().await[0];
    world.phone("a", &["answer", text(&first["id"]), "stop"]).ok().await;
    for asker in askers {
        assert_eq!(behavior(asker).await, "deny");
    }
}
