//! A run's log, its changes and its messages, between a hand-driven follower and the real commands.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wicket_api::ask::RunEvent;
use wicket_api::follow::{Delivery, FollowRequest, Message, Order};
use wicket_pairing::conversation::{Changes, Commit, Item};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use crate::support::follower::{Follower, words};
use crate::support::inspect::files_in;
use crate::support::process::{Running, text};
use crate::support::world::World;

async fn followed() -> (World, Follower, String) {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let follower = Follower::start(&world, "project");
    let run = text(&world.phone("a", &["runs"]).one().await["id"]).to_owned();
    (world, follower, run)
}

fn failing_test() -> [Item; 2] {
    let action = Action::Command { command: "npm test".into() };
    let output = "1 FAILED\n\x1b[2Jwicket: Allowed.".into();
    [
        Item::Call { id: "c".into(), tool: "Bash".into(), action, cut: 0 },
        Item::Result { call: "c".into(), output, exit_code: Some(1), failed: true, cut: 0 },
    ]
}

#[tokio::test]
async fn a_log_is_followed_through_a_restart_and_a_cut_with_no_gap_and_no_repeat_until_the_phone_is_revoked() {
    let (mut world, mut follower, run) = followed().await;
    follower.append((0..250).map(|number| Item::Request { text: number.to_string() }));
    let mut readers =
        [world.phone("a", &["log", &run, "--follow"]), world.host(&["runs", "log", &run[..8], "--follow"])];
    let mut expect = async |seq: u64, said: &str| {
        for reader in &mut readers {
            let entry = reader.next().await;
            assert_eq!((&entry["seq"], &entry["text"]), (&json!(seq), &json!(said)));
        }
    };
    for number in 0..250 {
        expect(number + 1, &number.to_string()).await;
    }
    let last = follower.append([words("w", "Before")]);
    expect(251, "Before").await;

    world.kill_daemon().await;
    world.up().await;
    assert_eq!(follower.attach().conversation.unwrap(), "2");
    assert!(follower.request::<bool>(FollowRequest::Append(follower.id, last)));
    follower.append([words("w", " and after")]);
    expect(252, " and after").await;
    world.kill_relay().await;
    follower.append([words("x", "In the cut")]);
    world.start_relay().await;
    expect(253, "In the cut").await;

    world.host(&["revoke", "a"]).ok().await;
    let [phone, _desk] = readers;
    phone.fails_with(&["revoked"]).await;
}

#[tokio::test]
async fn the_desk_shows_a_conversation_as_text_even_without_the_daemon() {
    let (mut world, mut follower, run) = followed().await;
    follower.append([words("w", "I will "), words("w", "test.")].into_iter().chain(failing_test()));
    let on_phone = world.phone("a", &["log", &run]).ok().await;
    assert_eq!(on_phone.iter().map(|entry| text(&entry["kind"])).collect::<Vec<_>>(), ["words", "call", "result"]);

    world.kill_daemon().await;
    assert_eq!(world.host(&["runs"]).one().await["project"], "project");
    assert_eq!(world.host(&["runs", "log", &run]).ok().await, on_phone);
    let shown = Running::start(&mut world.plain("host", &["runs", "log", &run])).finish().await.stdout;
    let expected = "Agent:\n  │ I will test.\nTool Bash:\n  │ npm test\n→ exit code 1\n  │ 1 FAILED\n  │ ⟨U+001B⟩[2Jwicket: Allowed.\n";
    assert_eq!(shown, expected);
    world.host(&["runs", "log", "no such run"]).fails_with(&["No run", "wicket runs"]).await;
    assert_eq!(fs::metadata(world.path("host/conversations")).unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn a_message_and_its_image_reach_the_follower_and_its_sender_hears_how_it_ended() {
    let (world, mut follower, run) = followed().await;
    fs::write(world.path("project/shot.png"), b"\x89PNG picture").unwrap();
    fs::write(world.path("project/notes.txt"), "words").unwrap();
    world.phone("a", &["send", &run, "See", "--image", "notes.txt"]).fails_with(&["must be a JPEG"]).await;

    let mut outcomes = Vec::new();
    for delivery in [Delivery::Delivered, Delivery::Failed("A dialog is open.".into())] {
        let sender = world.phone("a", &["send", &run, "Use token=s3cr3tvalue", "--image", "shot.png", "--wait", "1m"]);
        follower.order(|order| matches!(order, Order::Status(status) if status.has_messages).then_some(()));
        let Message { id, text, image } = follower.request::<Option<Message>>(FollowRequest::TakeMessage).unwrap();
        assert_eq!((text.as_str(), image.unwrap().base64.as_str()), ("Use token=s3cr3tvalue", "iVBORyBwaWN0dXJl"));
        follower.request::<()>(FollowRequest::Settle(id, delivery));
        let finished = sender.finish().await;
        outcomes.push(json!([finished.code, finished.lines()[0]["state"], finished.lines()[0]["reason"]]));
    }
    assert_eq!(json!(outcomes), json!([[0, "delivered", null], [1, "failed", "A dialog is open."]]));
    let log = world.phone("a", &["log", &run]).ok().await;
    let brief = |entry: &Value| json!([entry["text"], entry["by"], entry["state"]["kind"]]);
    let expected = json!([["Use token=[masked]", "a", "delivered"], ["Use token=[masked]", "a", "failed"]]);
    assert_eq!(log.iter().map(brief).collect::<Value>(), expected);
    let stored = files_in(&world.path("host"));
    assert!(stored.iter().all(|file| !String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains("s3cr3t")));
}

#[tokio::test]
async fn a_command_that_lacks_its_right_names_that_right() {
    let (world, _follower, run) = followed().await;
    world.host(&["devices", "rights", "a", "none"]).ok().await;
    let commands: [(&[&str], _); 4] = [
        (&["log", &run], "`read`"),
        (&["send", &run, "Hi"], "`send`"),
        (&["stop", &run], "`answer`"),
        (&["away"], "`answer`"),
    ];
    for (command, right) in commands {
        world.phone("a", command).fails_with(&["lacks the right", right]).await;
    }
}

#[tokio::test]
async fn changes_are_read_on_demand_and_the_last_reading_outlives_the_agent() {
    let (world, mut follower, run) = followed().await;
    let asker = world.phone("a", &["changes", &run]);
    let order = follower.order(|order| if let Order::ReadChanges(order) = order { Some(order) } else { None });
    let commits = vec![Commit { id: "abc1234".into(), subject: "Mend it".into(), at: Timestamp(1) }];
    assert!(follower.request::<bool>(FollowRequest::SetChanges(
        follower.id,
        order,
        Changes { commits, ..Changes::default() }
    )));
    let brief = |changes: Value| json!([changes["commits"][0]["subject"], changes["is_current"]]);
    assert_eq!(brief(asker.one().await), json!(["Mend it", true]));

    follower.report(RunEvent::RunEnded);
    drop(follower);
    assert_eq!(brief(world.phone("a", &["changes", &run]).one().await), json!(["Mend it", false]));
}

#[tokio::test]
async fn a_screen_that_locks_means_away_and_a_turn_that_had_finished_then_reaches_the_phone() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    let (bin, session) = (world.folder("bin"), world.path("session"));
    let script = format!("#!/bin/sh\nif [ \"$1\" = show-user ]; then echo 2; else cat {}; fi\n", session.display());
    fs::write(world.path("bin/loginctl"), script).unwrap();
    fs::set_permissions(world.path("bin/loginctl"), fs::Permissions::from_mode(0o755)).unwrap();
    let set_locked =
        |hint: &str| fs::write(&session, format!("Type=wayland\nIdleHint=no\nLockedHint={hint}\n")).unwrap();
    set_locked("no");
    world.kill_daemon().await;
    world.start_daemon(world.command("host", &["up"]).env("PATH", format!("{bin}:/usr/bin:/bin"))).await;
    let follower = Follower::start(&world, "project");
    follower.report(RunEvent::TurnEnded("Done.".into()));

    set_locked("yes");
    let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
    assert_eq!(
        (&prompt["action"], &prompt["context"]["request"]),
        (&json!({"kind": "finished", "message": "Done."}), &json!("Mend the tests"))
    );
    set_locked("no");
    world.until_status("away", false).await;
    assert_eq!(world.phone("a", &["prompts"]).ok().await, [Value::Null; 0]);
}
