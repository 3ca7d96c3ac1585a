//! Output that cannot be written.

use std::fs::File;
use std::process::Stdio;

use serde_json::json;
use tokio::process::Command;
use wicket_pairing::channel::Purpose;
use wicket_pairing::ledger::RemovalId;
use wicket_phone::KnownHost;

use crate::support::backup::new_key;
use crate::support::process::soon;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

/// The exit code, and what it says on standard error.
async fn run_into(target: Stdio, mut command: Command) -> (Option<i32>, String) {
    let child = command.stdin(Stdio::null()).stdout(target).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let output = soon(child.wait_with_output()).await.unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn full() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

fn read_only() -> Stdio {
    File::open("/dev/zero").unwrap().into()
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[tokio::test]
async fn no_command_succeeds_with_its_output_lost_and_a_closed_pipe_is_no_loss() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    for args in [&["devices"][..], &["status", "--json"], &["audit"], &["completions", "bash"], &["--help"]] {
        let (code, said) = run_into(full(), world.plain("host", args)).await;
        assert!(code == Some(1) && said.matches("No space left").count() == 1, "{args:?}: {code:?} {said}");
        assert_eq!(run_into(closed_pipe(), world.plain("host", args)).await, (Some(0), String::new()), "{args:?}");
    }
    assert_eq!(run_into(read_only(), world.plain("host", &["devices"])).await.0, Some(1));
    for command in ["pair", "link"] {
        let (code, said) = run_into(full(), world.plain("host", &[command])).await;
        assert!(code == Some(1) && said.contains("is cancelled"), "{said}");
    }
    let invite = world.plain("host", &["relay", "invite", "--data", &world.folder("relay")]);
    assert_eq!(run_into(closed_pipe(), invite).await.0, Some(1));

    let allow = async { world.phone("a", &["answer", &world.prompt_on("a").await, "allow"]).ok().await };
    let ((code, _), _) = tokio::join!(run_into(full(), world.plain("host", &["ask", "--command", "ls"])), allow);
    assert_eq!(code, Some(3));
}

#[tokio::test]
async fn a_recovery_link_that_nobody_got_leaves_the_earlier_one_working() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let (key, phone) = (new_key(&world).await, RawChannel::host_of(&world, "a"));
    for target in [full, read_only, closed_pipe, Stdio::null] {
        for command in [world.plain("host", &["recovery"]), world.command("host", &["recovery"])] {
            let (code, said) = run_into(target(), command).await;
            assert!(code == Some(1) && said.contains("earlier one still works"), "{code:?} {said}");
        }
    }
    let link = KnownHost { key, ..phone.clone() };
    let mut channel = RawChannel::dial(&link, Purpose::Control).await;
    channel.send(json!({"kind": "sign_out", "id": RemovalId([1; 16])})).await;
    channel.read_to("report").await;
    assert_eq!(RawChannel::verdict(&phone).await, "revoked");
}
