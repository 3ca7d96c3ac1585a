//! Disks that are full, and stores that are damaged.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::process::{Running, setting, text};
use crate::rights::ByHand;
use crate::world::World;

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

pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.retain(|path| path.is_file());
    files.sort();
    files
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
    let filler = fill(&world.path("host"));

    // Enough to use up whatever room is left in the store's last block.
    for _ in 0..40 {
        world.host(&["rename", "own", "other"]).fails_with(&["No space left"]).await;
    }
    world.host(&["revoke", "lost"]).fails_with(&["No space left"]).await;
    assert_eq!(ByHand::verdict(&ByHand::host_of(&world, "lost")).await, "revoked");
    world.deploy("app", &[("index.html", "new")]).fails_with(&["No space left"]).await;
    let (_desk, offer) = world.offer(&[]).await;
    world.phone("new", &["pair", text(&offer["link"])]).fails_with(&["could not finish"]).await;

    fs::remove_file(filler).unwrap();
    assert_eq!(world.host(&["revoke", "lost"]).one().await["state"], "confirmed");
    world.kill_daemon().await;
    world.up().await;
    assert_eq!(ByHand::verdict(&ByHand::host_of(&world, "lost")).await, "revoked");
    assert_eq!(world.host(&["devices"]).one().await["name"], "own");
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
    let refused = desk.host(&["revoke", "lost"]).finish().await;
    assert!(refused.code == Some(1) && refused.lines().iter().all(|row| row["mailed"] != true), "{refused:?}");

    fs::remove_file(filler).unwrap();
    assert!(desk.host(&["revoke", "lost"]).ok().await.iter().any(|row| row["mailed"] == true));
}

#[tokio::test]
async fn a_damaged_store_is_refused_or_whole_and_never_lets_a_revoked_device_back() {
    let mut world = World::new().await;
    for phone in ["own", "lost"] {
        world.pair(phone, &[]).await;
    }
    world.kill_daemon().await;
    world.up().await;
    world.host(&["revoke", "lost"]).ok().await;
    world.kill_daemon().await;
    let (store, mut rng) = (world.path("host/store"), StdRng::seed_from_u64(setting("WICKET_SEED", 0)));
    let intact: Vec<_> = files_in(&store).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();

    let mut outcomes = [0; 2];
    for _ in 0..2 * setting("WICKET_CRASHES", 24) {
        files_in(&store).into_iter().for_each(|path| fs::remove_file(path).unwrap());
        intact.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
        let (mut bytes, path) =
            intact.choose_weighted(&mut rng, |(_, path)| if path.ends_with("db") { 9 } else { 1 }).unwrap().clone();
        // Most of the log's file is still unused.
        let used: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();
        let (at, damage) = (*used.choose(&mut rng).unwrap(), rng.random_range(0..8));
        match damage {
            0..4 => bytes[at] ^= 1 << rng.random_range(0..8),
            4..6 => bytes.truncate(at),
            _ => bytes[at..].iter_mut().take(512).for_each(|byte| *byte = 0),
        }
        if damage == 7 { fs::remove_file(&path) } else { fs::write(&path, bytes) }.unwrap();

        let listed = world.host(&["devices", "--all"]).finish().await;
        let mut states: Vec<_> =
            listed.lines().iter().map(|device| json!([device["name"], device["state"]]).to_string()).collect();
        states.sort();
        let is_refused = listed.code == Some(1) && listed.stderr.contains("nobody is admitted") && states.is_empty();
        let is_whole = states == [r#"["lost","revoked"]"#, r#"["own","active"]"#];
        assert!(is_refused || is_whole, "damage {damage} at {at} of {path:?}: {listed:?}");
        outcomes[usize::from(is_refused)] += 1;
    }
    println!("whole, and refused: {outcomes:?}");
    assert!(outcomes[1] > 0);
}
