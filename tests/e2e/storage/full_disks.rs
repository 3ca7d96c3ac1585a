//! Disks that are full.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::json;

use crate::support::hooks::{bash, blocked, hook};
use crate::support::inspect::{files_in, finding, states};
use crate::support::process::{Running, setting, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

/// Puts the folder of this name on a disk of 8 MB, which lasts as long as the process that is returned.
async fn small_disk(world: &World, name: &str) -> Running {
    let script = r#"mount -t tmpfs -o size=8m,mode=700 none "$0" && echo {} && exec sleep 600"#;
    let (mut unshare, point) = (world.program("unshare"), world.folder("disk"));
    let mut holder = Running::start(unshare.args(["--map-root-user", "--mount", "sh", "-c", script, &point]));
    holder.next().await;
    std::os::unix::fs::symlink(format!("/proc/{}/root{point}", holder.pid()), world.path(name)).unwrap();
    holder
}

fn fill(folder: &Path) -> PathBuf {
    let mut file = File::create(folder.join("filler")).unwrap();
    let error = std::iter::repeat_with(|| file.write_all(&[1; 4096])).find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::StorageFull);
    folder.join("filler")
}

/// Fills the disk but for so many blocks.
fn fill_leaving(folder: &Path, blocks: u64) -> PathBuf {
    let filler = fill(folder);
    let file = File::options().write(true).open(&filler).unwrap();
    file.set_len(file.metadata().unwrap().len() - blocks * 4096).unwrap();
    filler
}

/// Amounts of free blocks: each of the first few, and each around the 128 by which sled grows its log.
fn free_amounts() -> impl Iterator<Item = u64> {
    let more = setting("WICKET_CRASHES", 0);
    (0..10 + more).chain([64]).chain(124..136).chain([256]).collect::<std::collections::BTreeSet<_>>().into_iter()
}

/// Starts the daemon and, if it comes up, runs a command and stops it. Returns whether the command succeeded.
async fn try_on_daemon(world: &World, args: &[&str]) -> bool {
    let (daemon, socket) = (world.host(&["up"]), world.path("host/admin.sock"));
    let has_ended = || fs::read_to_string(format!("/proc/{}/stat", daemon.pid())).unwrap().contains(") Z ");
    until(async || socket.exists() || has_ended()).await;
    if !socket.exists() {
        let failed = daemon.finish().await;
        assert!(failed.code == Some(1) && failed.stderr.contains("No space left"), "{failed:?}");
        return false;
    }
    let finished = world.host(args).finish().await;
    assert!(finished.code == Some(0) || finished.stderr.contains("No space left"), "{finished:?}");
    assert_eq!(daemon.stop(Signal::TERM).await.code, Some(0));
    finished.code == Some(0)
}

#[tokio::test]
async fn a_full_home_acknowledges_nothing_still_shuts_a_device_out_and_recovers_once_there_is_room() {
    let world = World::empty();
    let _disk = small_disk(&world, "host").await;
    let mut world = world.start().await;
    for phone in ["own", "lost"] {
        world.pair(phone, &[]).await;
    }
    world.deploy("app", &[("index.html", "old")]).ok().await;
    world.host(&["devices", "rights", "own", "answer", "send"]).ok().await;
    assert!(finding(&world, "store").await.starts_with("ok"));
    let filler = fill(&world.path("host"));
    assert!(finding(&world, "store").await.starts_with("fault: The disk"));

    // Enough to use up whatever room is left in the store's last block.
    for _ in 0..40 {
        world.host(&["rename", "own", "other"]).fails_with(&["No space left"]).await;
    }
    world.host(&["revoke", "lost"]).fails_with(&["No space left"]).await;
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&world, "lost")).await, "revoked");
    assert!(finding(&world, "store").await.starts_with("fault: A revocation"));
    let rights =
        async |world: &World| world.host(&["devices", "rights", "own"]).one().await["rights"]["default"].take();
    // Asking again must not pass for having stored it.
    for _ in 0..2 {
        world.host(&["devices", "rights", "own", "answer", "read"]).fails_with(&["NOT stored", "No space left"]).await;
        assert_eq!(rights(&world).await, json!(["answer"]));
    }
    world.deploy("app", &[("index.html", "new")]).fails_with(&["No space left"]).await;
    let (_desk, offer) = world.offer(&[]).await;
    world.phone("new", &["pair", text(&offer["link"])]).fails_with(&["could not finish"]).await;

    fs::remove_file(filler).unwrap();
    assert_eq!(world.host(&["revoke", "lost"]).one().await["state"], "confirmed");
    assert!(finding(&world, "store").await.starts_with("ok"));
    world.kill_daemon().await;
    world.up().await;
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&world, "lost")).await, "revoked");
    assert_eq!(world.host(&["devices"]).one().await["name"], "own");
    assert_eq!(rights(&world).await, json!(["answer"]));
    assert_eq!(world.page("own", "app", "/").await, "old");
    assert_eq!(world.host(&["audit", "verify"]).one().await["intact"], true);
}

#[tokio::test]
async fn a_full_relay_claims_no_letter_and_still_carries_answers() {
    let world = World::empty();
    let _disk = small_disk(&world, "relay").await;
    let (mut world, desk) = (world.start().await, World::named("desk").await);
    desk.link(&world, &["shop"]).await;
    desk.pair("lost", &["laptop/shop"]).await;
    world.pair("own", &["default"]).await;
    let filler = fill(&world.path("relay"));

    let asker = world.ask("ls");
    world.phone("own", &["answer", &world.prompt_on("own").await, "allow"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(0));
    world.kill_daemon().await;
    // A file that the relay was replacing while the disk was being filled frees its old block afterwards.
    let takes_more = || File::options().append(true).open(&filler).unwrap().write_all(&[1; 4096]).is_ok();
    let is_draft = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_replacing = || files_in(&world.path("relay")).iter().any(is_draft);
    until(async || !takes_more() && !is_replacing() && !takes_more()).await;
    let refused = desk.host(&["revoke", "lost"]).finish().await;
    assert!(refused.code == Some(1) && refused.lines().iter().all(|row| row["mailed"] != true), "{refused:?}");

    fs::remove_file(filler).unwrap();
    assert!(desk.host(&["revoke", "lost"]).ok().await.iter().any(|row| row["mailed"] == true));
}

#[tokio::test]
async fn a_start_and_a_stop_with_any_amount_of_free_space_lose_nothing() {
    let world = World::empty();
    let _disk = small_disk(&world, "host").await;
    let mut world = world.start().await;
    for phone in ["own", "lost"] {
        world.pair(phone, &[]).await;
    }
    world.host(&["revoke", "lost"]).ok().await;
    world.daemon.take().unwrap().stop(Signal::TERM).await;
    let mut outcomes = [0; 2];
    for blocks in free_amounts() {
        let (filler, fleet) = (fill_leaving(&world.path("host"), blocks), format!("f{blocks}"));
        let was_added = try_on_daemon(&world, &["fleet", "add", &fleet]).await;
        fs::remove_file(filler).unwrap();
        let status = world.host(&["status"]).one().await;
        assert!(!was_added || status["fleets"].as_array().unwrap().iter().any(|it| it["name"] == fleet), "{blocks}");
        assert_eq!(status["damaged_stores"], serde_json::json!([]), "{blocks}");
        assert_eq!(states(&world).await, ["lost revoked", "own active"], "{blocks}");
        outcomes[usize::from(was_added)] += 1;
    }
    assert!(!outcomes.contains(&0), "{outcomes:?}");
}

#[tokio::test]
async fn a_first_start_or_a_rebuild_with_any_amount_of_free_space_can_be_repeated() {
    let mut world = World::with_relay().await;
    let _disk = small_disk(&world, "host").await;
    world.init(&world.relay_url).await;
    let set_up = files_in(&world.path("host"));
    let clear = |world: &World, is_cleared: &dyn Fn(&PathBuf) -> bool| {
        for path in fs::read_dir(world.path("host")).unwrap().map(|entry| entry.unwrap().path()).filter(is_cleared) {
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
        }
    };
    for blocks in free_amounts() {
        clear(&world, &|path| !set_up.contains(path));
        let filler = fill_leaving(&world.path("host"), blocks);
        try_on_daemon(&world, &["status"]).await;
        fs::remove_file(filler).unwrap();
        assert_eq!(world.host(&["fleet", "list"]).one().await["name"], "default", "{blocks}");
    }

    world.up().await;
    world.pair("own", &[]).await;
    world.daemon.take().unwrap().stop(Signal::TERM).await;
    for blocks in free_amounts().step_by(2) {
        clear(&world, &|path| path.to_string_lossy().contains("store.damaged"));
        fs::write(world.path("host/store/db"), "rubbish").unwrap();
        let filler = fill_leaving(&world.path("host"), blocks);
        try_on_daemon(&world, &["status"]).await;
        fs::remove_file(filler).unwrap();
        assert_eq!(states(&world).await, ["own active"], "{blocks}");
    }
}

#[tokio::test]
async fn a_home_that_the_first_release_left_with_an_unfinished_snapshot_opens_whole() {
    let mut world = World::new().await;
    world.pair("own", &[]).await;
    world.kill_daemon().await;
    fs::remove_file(world.path("host/store.journal")).unwrap();
    fs::write(world.path("host/store/snap.0000000000FFFFFF.generating"), "").unwrap();
    assert_eq!(states(&world).await, ["own active"]);
}

#[tokio::test]
async fn a_stop_that_was_confirmed_on_a_full_disk_outlasts_a_restart() {
    let world = World::empty();
    let _disk = small_disk(&world, "host").await;
    let mut world = world.start().await;
    world.pair("a", &[]).await;
    let call = async |world: &World| blocked(hook(world, "pre-tool-use-bash", bash(world, "project", "make"))).await;
    assert_eq!(call(&world).await, None);
    let run = world.phone("a", &["runs"]).one().await;
    let filler = fill(&world.path("host"));
    world.phone("a", &["stop", text(&run["id"])]).ok().await;
    world.kill_daemon().await;
    fs::remove_file(filler).unwrap();
    world.up().await;
    assert!(call(&world).await.unwrap().contains("stopped this run"));
}
