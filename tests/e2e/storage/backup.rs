//! Backing a host up, and restoring it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use age::secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::support::backup::{back_up, lose_home, restore};
use crate::support::process::Running;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

#[tokio::test]
async fn an_old_backup_brings_back_no_device_until_the_owner_confirms_it() {
    let mut world = World::new().await;
    world.host(&["fleet", "add", "work", &world.folder("project")]).ok().await;
    for phone in ["kept", "lost"] {
        world.pair(phone, &[]).await;
    }
    let [kept, lost] = ["kept", "lost"].map(|phone| RawChannel::host_of(&world, phone));
    fs::write(world.path("project/words"), "\u{feff}correct horse battery\r\n").unwrap();
    world.host(&["policy", "add", "deny", "Bash(shutdown *)"]).ok().await;
    world.host(&["sandbox", "allow-env", "DATABASE_URL"]).ok().await;
    world.host(&["backup", "backup.age", "--passphrase-file", "words"]).ok().await;
    let file = world.path("project/backup.age");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(fs::read(file).unwrap().starts_with(b"age-encryption.org/v1\n-> scrypt "));
    world.host(&["revoke", "lost"]).ok().await;
    lose_home(&mut world).await;

    let restore = |words: &str| {
        Running::with_input(
            &mut world.command("host", &["restore", "backup.age", "--passphrase-file", "-"]),
            words.into(),
        )
    };
    restore("incorrect horse").fails_with(&["Nothing was restored", "does not open it"]).await;
    assert!(!world.path("host").exists());
    assert_eq!(restore("correct horse battery").one().await["suspended"].as_array().unwrap().len(), 2);
    world.up().await;
    assert_eq!([RawChannel::verdict(&kept).await, RawChannel::verdict(&lost).await], ["suspended", "suspended"]);
    assert_eq!(world.ask("ls").finish().await.code, Some(3));
    world.host(&["renew", "lost"]).fails_with(&["holds no fleet"]).await;

    assert_eq!(world.host(&["policy", "check", "--command", "shutdown now"]).one().await["verdict"], "deny");
    assert_eq!(world.host(&["sandbox"]).one().await["env"], json!(["DATABASE_URL"]));

    world.host(&["confirm", "kept"]).ok().await;
    world.kill_daemon().await;
    world.up().await;
    assert_eq!(
        [RawChannel::verdict(&kept).await, RawChannel::verdict(&lost).await],
        [json!(["work"]), json!("suspended")]
    );
    let asker = world.ask("ls");
    world.phone("kept", &["answer", &world.prompt_on("kept").await, "allow"]).ok().await;
    assert_eq!(asker.finish().await.code, Some(0));
}

#[tokio::test]
async fn a_restored_host_hears_no_link_until_it_is_confirmed_and_then_learns_what_was_revoked_since() {
    let (mut desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    for phone in ["kept", "lost"] {
        desk.pair(phone, &["default", "api"]).await;
    }
    let lost = RawChannel::stolen(&desk, "lost", "laptop");
    back_up(&desk).await;
    desk.host(&["revoke", "lost"]).ok().await;
    lose_home(&mut desk).await;
    assert_eq!(restore(&desk).one().await["links"][1]["state"], "suspended");
    desk.up().await;
    assert_eq!(server.host(&["link", "list"]).ok().await[0]["reached"], false);
    assert_eq!(RawChannel::verdict(&lost).await, "suspended");

    assert_eq!(desk.host(&["link", "confirm", "server"]).one().await["reached"], true);
    desk.host(&["confirm", "lost"]).fails_with(&["not suspended"]).await;
    assert_eq!(RawChannel::verdict(&lost).await, "revoked");
    desk.host(&["confirm", "kept"]).ok().await;
    desk.phone("kept", &["prompts"]).ok().await;
    desk.pair("new", &["api"]).await;
    desk.phone("new", &["prompts"]).ok().await;
}

#[tokio::test]
async fn restoring_over_a_store_keeps_its_revocations_and_mends_one_that_is_damaged() {
    let mut world = World::new().await;
    world.pair("lost", &[]).await;
    let lost = RawChannel::host_of(&world, "lost");
    back_up(&world).await;
    world.host(&["revoke", "lost"]).ok().await;
    restore(&world).fails_with(&["daemon is running"]).await;
    let damages = [(&[][..], "revoked"), (&["store/db"], "revoked"), (&["store/db", "store.journal"], "suspended")];
    for (damaged, verdict) in damages {
        world.kill_daemon().await;
        damaged.iter().for_each(|name| fs::write(world.path("host").join(name), "rubbish").unwrap());
        assert!(fs::exists(restore(&world).one().await["old_store"].as_str().unwrap()).unwrap());
        world.up().await;
        assert_eq!(RawChannel::verdict(&lost).await, verdict);
    }
}

#[tokio::test]
async fn a_backup_that_is_damaged_foreign_or_newer_changes_nothing() {
    let (mut world, mut other) = (World::new().await, World::named("other").await);
    world.pair("a", &[]).await;
    let identity = back_up(&world).await;
    world.kill_daemon().await;
    let (file, recipient) = (world.path("project/backup.age"), identity.to_public());
    let intact = fs::read(&file).unwrap();
    let plain = String::from_utf8(age::decrypt(&identity, &intact).unwrap()).unwrap();
    let fields: Vec<_> = serde_json::from_str::<Value>(&plain).unwrap().as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["format", "made_at", "keys", "config", "policy", "fleets", "entries", "last_seen"]);
    let sealed = |text: &str| age::encrypt(&recipient, text.as_bytes()).unwrap();
    for (bytes, words) in [
        (Vec::new(), "not a file that `wicket backup` wrote"),
        (sealed("a shopping list"), "not a file that `wicket backup` wrote"),
        (intact[..intact.len() - 1].to_vec(), "damaged or cut short"),
        (sealed(&plain.replace("\\\"a\\\"", "\\\"b\\\"")), "damaged or cut short"),
        (sealed(&plain.replace("\"format\":1", "\"format\":2")), "newer wicket"),
    ] {
        fs::write(&file, bytes).unwrap();
        restore(&world).fails_with(&["backup.age", words]).await;
    }
    fs::write(&file, &intact).unwrap();
    world.host(&["restore", "backup.age"]).fails_with(&["--identity"]).await;
    world.host(&["restore", "backup.age", "--identity", "backup.age"]).fails_with(&["no private key"]).await;
    world.host(&["backup", "backup.age", "--recipient", "age1typo"]).fails_with(&["already exists", "--force"]).await;
    world.host(&["backup", "backup.age", "--force", "--recipient", "age1typo"]).fails_with(&["age-keygen"]).await;
    world.host(&["backup", "new.age", "--passphrase-file", "-"]).fails_with(&["at least 12"]).await;
    assert_eq!((fs::read(&file).unwrap(), &world.host(&["devices"]).one().await["state"]), (intact, &json!("active")));

    other.kill_daemon().await;
    let mut command = other.command("host", &["restore", "backup.age", "--identity", "key"]);
    Running::start(command.current_dir(world.path("project"))).fails_with(&["other keys"]).await;
}

#[tokio::test]
async fn the_frozen_backup_restores_whole() {
    let world = World::empty();
    let vector = |name: &str| format!("{}/tests/vectors/{name}", env!("CARGO_MANIFEST_DIR"));
    let (identity, plain) = (age::pq::Identity::generate(), fs::read(vector("backup-v1.json")).unwrap());
    fs::write(world.path("project/key"), identity.to_string().expose_secret()).unwrap();
    fs::write(world.path("project/backup.age"), age::encrypt(&identity.to_public(), &plain).unwrap()).unwrap();
    assert_eq!(restore(&world).one().await["links"][1]["name"], "server");

    fs::remove_file(world.path("project/backup.age")).unwrap();
    let identity = back_up(&world).await;
    let again = age::decrypt(&identity, &fs::read(world.path("project/backup.age")).unwrap()).unwrap();
    let [frozen, mut again] = [plain, again].map(|json| serde_json::from_slice::<Value>(&json).unwrap());
    assert_eq!(again.as_object_mut().unwrap().remove("policy").unwrap(), wicket_daemon::policy::DEFAULTS);
    again["made_at"] = frozen["made_at"].clone();
    assert_eq!(again, frozen);
}
