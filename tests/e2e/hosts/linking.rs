//! Linking, offering and unlinking.

use serde_json::{Value, json};

use crate::support::process::{Running, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

async fn names(world: &World) -> Vec<Value> {
    world.host(&["link", "list"]).ok().await.into_iter().map(|host| host["name"].clone()).collect()
}

#[tokio::test]
async fn a_host_joins_with_its_daemon_stopped_and_both_sides_show_the_same_words() {
    let (desk, mut server) = (World::new().await, World::named("server").await);
    server.host(&["fleet", "add", "api", &server.folder("project")]).ok().await;
    server.kill_daemon().await;
    let mut linking = desk.host(&["link"]);
    let link = text(&linking.next().await["link"]).to_owned();
    let join = || Running::with_input(&mut server.command("host", &["link", "join", "-"]), link.clone().into());
    let (joined, linked) = (join().one().await, linking.one().await);
    for field in ["device", "fleets", "check_words"] {
        assert_eq!(joined[field], linked[field]);
    }
    assert_eq!(linked["fleets"], json!(["api"]));
    join().fails_with(&["already joined", "wicket link remove"]).await;
    World::named("late").await.host(&["link", "join", &link]).fails_with(&["expired or was used"]).await;

    server.up().await;
    until(async || desk.host(&["link", "list"]).ok().await[1]["reached"] == true).await;
    let listed = desk.host(&["link", "list"]).ok().await;
    let facts = |host: &Value| json!([host["name"], host["desk"], host["offered"], host["reached"]]);
    assert_eq!(
        listed.iter().map(facts).collect::<Value>(),
        json!([["laptop", true, [], null], ["server", false, ["api"], true]])
    );
}

#[tokio::test]
async fn a_phones_code_links_no_host_and_a_hosts_code_pairs_no_phone() {
    let (desk, server) = (World::new().await, World::named("server").await);
    let (_pairing, for_phone) = desk.offer(&[]).await;
    let mut linking = desk.host(&["link"]);
    let for_host = linking.next().await;
    let (phones, hosts) = (text(&for_phone["link"]), text(&for_host["link"]));
    server.host(&["link", "join", phones]).fails_with(&["is for a phone", "wicket link"]).await;
    desk.phone("a", &["pair", hosts]).fails_with(&["another computer", "wicket pair"]).await;
    // The links only say whom they are for. The codes themselves must hold to it.
    server.host(&["link", "join", &format!("{phones}&for=host")]).fails_with(&["wicket link"]).await;
    desk.phone("a", &["pair", &hosts.replace("&for=host", "")]).fails_with(&["wicket pair"]).await;
    assert_eq!((names(&desk).await.len(), desk.host(&["devices"]).ok().await.len()), (0, 0));

    desk.phone("a", &["pair", phones]).ok().await;
    server.host(&["link", "join", hosts]).ok().await;
}

#[tokio::test]
async fn hosts_form_a_star() {
    let (desk, server, other) = (World::new().await, World::named("server").await, World::named("other").await);
    let mut linking = other.host(&["link"]);
    let offer = linking.next().await;
    other.host(&["link", "join", text(&offer["link"])]).fails_with(&["cannot join itself"]).await;
    server.host(&["link", "join", text(&offer["link"]), "--fleet", "typo"]).fails_with(&["no fleet named"]).await;
    server.host(&["link", "offer", "default"]).fails_with(&["has joined no desk"]).await;
    desk.link(&server, &[]).await;
    for command in ["link", "recovery"] {
        server.host(&[command]).fails_with(&["joined the desk laptop"]).await;
    }
    desk.host(&["link", "join", text(&offer["link"])]).fails_with(&["a desk joins no other"]).await;
    desk.host(&["link", "remove", "laptop"]).fails_with(&["A desk cannot leave"]).await;
    desk.host(&["link", "remove", "typo"]).fails_with(&["No linked computer", "wicket link list"]).await;
}

#[tokio::test]
async fn a_fleet_is_named_by_its_host_where_that_is_needed_and_a_host_by_its_id() {
    let (desk, one, two) = (World::new().await, World::named("vm").await, World::named("vm").await);
    desk.link(&one, &["api", "jobs"]).await;
    assert_eq!(desk.offer(&["api", "default", "laptop/default"]).await.1["fleets"], json!(["default", "vm/api"]));
    desk.link(&two, &["api"]).await;
    let id = text(&two.host(&["link", "list"]).ok().await.iter().find(|host| host["self"] == true).unwrap()["id"])
        .to_owned();
    desk.host(&["pair", "--fleet", "api"]).fails_with(&["Several computers have a fleet", &format!("{id}/api")]).await;
    desk.host(&["pair", "--fleet", "vm/jobs"]).fails_with(&["Several computers are named", &id]).await;
    assert_eq!(desk.offer(&[&format!("{id}/api")]).await.1["fleets"], json!([format!("{id}/api")]));
}

#[tokio::test]
async fn withdrawing_an_offer_ends_the_desks_grants_and_codes_for_good_and_leaves_the_hosts_own() {
    let (desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api", "jobs"]).await;
    desk.pair("desks", &["api", "jobs"]).await;
    server.pair("own", &["api"]).await;
    let (pairing, _) = desk.offer(&["api"]).await;
    server.host(&["link", "offer", "jobs"]).ok().await;
    pairing.fails_with(&["cancelled", "server/api"]).await;
    server.host(&["link", "offer", "api", "jobs"]).ok().await;
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&desk, "desks")).await, json!(["jobs"]));

    server.host(&["link", "remove", "server"]).ok().await;
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&desk, "desks")).await, "signed_out");
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&server, "own")).await, json!(["api"]));
    until(async || names(&desk).await.is_empty()).await;
}

#[tokio::test]
async fn a_lost_vm_is_reported_as_unlinked_and_ends_its_own_grants_if_it_ever_returns() {
    let (desk, mut vm) = (World::new().await, World::named("vm").await);
    desk.link(&vm, &["sandbox"]).await;
    desk.pair("a", &["default", "sandbox"]).await;
    vm.pair("vms", &["sandbox"]).await;
    let stolen = [RawChannel::stolen(&desk, "a", "vm"), RawChannel::host_of(&vm, "vms")];
    vm.kill_daemon().await;
    let removed = desk.host(&["link", "remove", "vm"]).ok().await;
    assert!(removed.len() == 3 && removed.iter().all(|row| row["state"] == "unlinked"), "{removed:?}");
    assert_eq!(desk.phone("a", &["status"]).one().await["host"], "laptop");
    let states: Vec<_> = desk.host(&["revoke", "a"]).ok().await.into_iter().map(|row| row["state"].clone()).collect();
    assert_eq!(states, ["confirmed", "unlinked"]);
    assert_eq!(desk.host(&["status"]).one().await["pending"], json!([]));

    vm.up().await;
    for key in &stolen {
        assert_eq!(RawChannel::verdict(key).await, "signed_out");
    }
    desk.link(&vm, &["sandbox"]).await;
    assert_eq!(RawChannel::verdict(&stolen[0]).await, "revoked");
}

#[tokio::test]
async fn removing_a_lost_desk_ends_its_grants_everywhere_and_another_host_takes_its_place() {
    let (mut desk, server, mut vm) = (World::new().await, World::named("server").await, World::named("vm").await);
    desk.link(&server, &["api"]).await;
    desk.link(&vm, &["sandbox"]).await;
    desk.pair("a", &["default", "api", "sandbox"]).await;
    vm.pair("own", &["sandbox"]).await;
    let stolen = ["server", "vm"].map(|host| RawChannel::stolen(&desk, "a", host));
    desk.kill_daemon().await;
    vm.kill_daemon().await;
    let removed = server.host(&["link", "remove", "laptop"]).ok().await;
    assert!(removed.iter().any(|row| row["fleet"] == "sandbox" && row["state"] == "pending"), "{removed:?}");
    vm.up().await;
    for key in &stolen {
        assert_eq!(RawChannel::verdict(key).await, "signed_out");
    }
    assert!(desk.phone("a", &["status"]).ok().await.iter().all(|host| host["host"] != "laptop"));

    server.link(&vm, &["sandbox"]).await;
    assert_eq!(names(&vm).await, ["server", "vm"]);
    server.pair("new", &["api", "sandbox"]).await;
    for key in [RawChannel::stolen(&server, "new", "vm"), RawChannel::host_of(&vm, "own")] {
        assert_eq!(RawChannel::verdict(&key).await, json!(["sandbox"]));
    }
}
