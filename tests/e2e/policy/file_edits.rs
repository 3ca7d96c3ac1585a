//! Changes to `policy.toml` by wicket and by hand.

use std::fs;

use serde_json::json;

use crate::support::inspect::finding;
use crate::support::process::{Running, text};
use crate::support::world::World;

#[tokio::test]
async fn a_rule_that_is_saved_by_hand_during_an_edit_is_kept() {
    let world = World::new().await;
    let (file, spare) = (world.path("host/policy.toml"), world.path("host/by-hand"));
    for round in 0..12 {
        let (own, added) = (format!("Bash(by-hand-{round})"), format!("Bash(added-{round})"));
        let command = world.host(&["policy", "add", "deny", &added]);
        let before = fs::read_to_string(&file).unwrap();
        // The daemon has read the file once its new version appears beside it.
        let is_editing = || {
            let mut names = fs::read_dir(world.path("host")).unwrap().map(|entry| entry.unwrap().file_name());
            names
                .any(|name| ["policy.conflict", ".policy.toml"].iter().any(|it| name.to_string_lossy().starts_with(it)))
        };
        while !is_editing() && fs::read_to_string(&file).unwrap() == before && !before.contains(&added) {}
        let saved = fs::read_to_string(&file).unwrap().replacen("\ndeny = [", &format!("\ndeny = ['{own}',"), 1);
        fs::write(&spare, saved).unwrap();
        fs::rename(&spare, &file).unwrap();
        let finished = command.finish().await;
        assert!(fs::read_to_string(&file).unwrap().contains(&own), "round {round}: {finished:?}");
    }
}

#[tokio::test]
async fn all_of_a_devices_rules_go_and_each_is_recorded() {
    let world = World::new().await;
    let (id, file) = (world.pair("lost", &[]).await, world.path("host/policy.toml"));
    let kept = fs::read_to_string(&file).unwrap() + "\n[fleet.default]\nallow = [\n  'Bash(own)',\n";
    let added: String = (0..600).map(|number| format!("  'Bash(tool-{number})', # added by {id}\n")).collect();
    fs::write(&file, format!("{kept}{added}]\n")).unwrap();
    world.host(&["revoke", "lost", "--remove-rules"]).ok().await;
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{kept}]\n"));
    let records = world.host(&["audit"]).ok().await;
    assert_eq!(records.iter().filter(|record| text(&record["what"]).contains("tool-")).count(), 600);
}

#[tokio::test]
async fn revoking_by_name_points_to_the_rules_of_an_earlier_device_of_that_name() {
    let world = World::new().await;
    let (first, file) = (world.pair("lost", &[]).await, world.path("host/policy.toml"));
    let rule = format!("\n[fleet.default]\nallow = [\n  'Bash(make)', # added by {first}\n]\n");
    fs::write(&file, fs::read_to_string(&file).unwrap() + &rule).unwrap();
    world.host(&["revoke", "lost"]).ok().await;
    fs::remove_dir_all(world.path("lost")).unwrap();
    let second = world.pair("lost", &[]).await;

    let advice = format!("wicket revoke {first} --remove-rules");
    let said = world.typed(&["revoke", "lost", "--remove-rules"]).await.stdout;
    assert!(said.contains(&second) && said.contains(&advice), "{said}");
    world.host(&["revoke", &first, "--remove-rules"]).ok().await;
    assert!(!world.typed(&["revoke", "lost"]).await.stdout.contains(&advice));
}

#[tokio::test]
async fn rules_for_a_fleet_that_does_not_exist_are_shown_as_off() {
    let world = World::new().await;
    world.host(&["fleet", "add", "shop"]).ok().await;
    world.host(&["policy", "add", "deny", "Bash(make deploy)", "--fleet", "shop"]).ok().await;
    let off = async || world.host(&["policy"]).ok().await.iter().filter(|rule| rule["applies"] != true).count();
    assert_eq!(off().await, 0);

    world.host(&["fleet", "remove", "shop"]).ok().await;
    assert_eq!(off().await, 1);
    let listed = Running::start(&mut world.plain("host", &["policy"])).finish().await;
    assert!(listed.stdout.contains("deny (OFF)") && listed.stderr.contains("wicket fleet add shop"), "{listed:?}");
    assert_eq!(world.host(&["status"]).one().await["missing_fleets"], json!(["shop"]));
    assert!(finding(&world, "policy").await.starts_with("warning: The policy's rules for \"shop\" do not apply"));
}
