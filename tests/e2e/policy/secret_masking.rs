//! A live prompt shows a secret as it is. Nothing that is kept does.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::hooks::{asks, behavior};
use crate::support::inspect::files_in;
use crate::support::process::text;
use crate::support::world::World;

const SECRET: &str = "Zq8vN3xT1mK7";

#[tokio::test]
async fn a_secret_is_shown_in_its_prompt_and_is_in_no_record_rule_or_log() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    for (command, offers_rule) in [
        ("curl -H 'Authorization: Bearer §' https://example.com", false),
        ("deploy --password §", false),
        ("printf § | gh auth login --with-token", false),
        ("report --target §", true),
    ] {
        let command = command.replace('§', if offers_rule { "staging" } else { SECRET });
        let checked = world.host(&["policy", "check", "--command", &command]).one().await;
        let asker = asks(&world, &command);
        let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
        assert!(prompt.to_string().contains(&command), "{prompt}");
        assert_eq!([prompt["always"] != json!([]), checked["always"] != json!([])], [offers_rule; 2], "{command}");
        if !offers_rule {
            world.phone("a", &["answer", text(&prompt["id"]), "always"]).fails_with(&["does not offer"]).await;
        }
        world.phone("a", &["answer", text(&prompt["id"]), "deny", "--feedback", &command]).ok().await;
        assert_eq!(behavior(asker).await, "deny");
    }
    let policy = fs::read_to_string(world.path("host/policy.toml")).unwrap();

    // The owner's own rule is theirs to keep, but its records and errors are masked.
    let rule = format!("Bash(publish --token {SECRET})");
    world.host(&["policy", "add", "deny", &rule, "--fleet", "default"]).ok().await;
    assert_eq!(behavior(asks(&world, &format!("publish --token {SECRET}"))).await, "deny");
    fs::write(world.path("host/policy.toml"), format!("deny = ['Bash(publish --token {SECRET} ']")).unwrap();
    world.host(&["status"]).one().await;

    let history = json!(world.phone("a", &["history"]).ok().await).to_string();
    let log = world.daemon.take().unwrap().stop(Signal::TERM).await.stderr;
    let audit: String = files_in(&world.path("host/audit")).iter().map(|it| fs::read_to_string(it).unwrap()).collect();
    for kept in [&history, &log, &audit] {
        assert!(kept.contains("--token [masked]") && !kept.contains(SECRET), "{kept}");
    }
    assert!(!policy.contains(SECRET));
}

#[tokio::test]
async fn a_record_that_was_stored_in_clear_is_masked_when_it_is_shown() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    world.kill_daemon().await;
    let (command, file) = (format!("deploy --token {SECRET}"), world.path("host/audit/000000000001.jsonl"));
    let mut lines = fs::read_to_string(&file).unwrap();
    for seq in 2..5 {
        let line = json!({
            "seq": seq, "prev": "", "at": wicket_daemon::now().wall, "kind": "allow", "what": command,
            "fleet": "default", "agent": "Codex", "by": "desk", "device": null, "rules": [format!("Bash({command})")],
        });
        lines += &format!("{line}\n");
    }
    fs::write(file, lines).unwrap();
    world.up().await;
    for shown in [world.phone("a", &["history"]), world.host(&["audit"])] {
        let shown = json!(shown.ok().await).to_string();
        assert!(shown.contains("deploy --token [masked]") && !shown.contains(SECRET), "{shown}");
    }
    assert!(world.host(&["policy", "suggest"]).ok().await.is_empty());
}
