//! Changing a device's rights in the fleets of linked hosts.

use serde_json::{Value, json};
use wicket_pairing::ledger::Entry;

use crate::support::forger::Forger;
use crate::support::process::{Running, until};
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

fn rights(world: &World, args: &[&str]) -> Running {
    world.host(&[&["devices", "rights", "a"], args].concat())
}

/// What the server itself tells the phone that it may do in its first fleet.
async fn on_server(desk: &World) -> Value {
    let server = RawChannel::stolen(desk, "a", "server");
    let mut told = Value::Null;
    // A host that begins to catch up closes its channels without a word.
    until(async || {
        let (_, heard) = RawChannel::open(&server).await;
        told = heard.into_iter().find(|said| said["kind"] == "welcome").unwrap_or_default();
        !told.is_null()
    })
    .await;
    told["rights"][0]["rights"].take()
}

#[tokio::test]
async fn a_change_is_pending_until_the_fleets_host_has_it_and_that_host_has_the_last_word() {
    let (mut desk, mut server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    desk.pair("a", &["default", "server/api"]).await;
    server.kill_daemon().await;
    let changed = rights(&desk, &["read"]).one().await;
    assert_eq!(changed["rights"], json!({"default": ["read"], "server/api": ["read"]}));
    assert_eq!(changed["rights_pending"], json!(["server/api"]));
    let listed = Running::start(&mut desk.plain("host", &["devices"])).finish().await;
    assert!(listed.stderr.contains("The change in server/api is pending"), "{listed:?}");

    server.up().await;
    until(async || rights(&desk, &[]).one().await["rights_pending"] == json!([])).await;
    assert_eq!(on_server(&desk).await, json!(["read"]));
    assert!(json!(server.host(&["audit"]).ok().await).to_string().contains("rights taken in api: answer, send"));

    // The server's own fleet is changed although the desk's cannot be.
    rights(&server, &["answer"]).fails_with(&["laptop/default are unchanged", "Run this on laptop"]).await;
    assert_eq!(on_server(&desk).await, json!(["answer"]));
    until(async || rights(&desk, &[]).one().await["rights"]["server/api"] == json!(["answer"])).await;
    rights(&desk, &["all"]).fails_with(&["server has the last word on read and send"]).await;
    assert_eq!(rights(&desk, &[]).one().await["rights"]["default"], json!(["answer", "read", "send"]));

    let (mut forger, phone) = (Forger::hijack(&mut desk).await, RawChannel::stolen(&desk, "a", "server"));
    forger.sync(&phone.card, &[]).await;
    let mut grant: Value = serde_json::from_str(&forger.grant(phone.key.public(), "a", "api").body).unwrap();
    grant["rights"] = json!(["answer", "read", "send"]);
    let change = json!({
        "kind": "rights", "device": grant["device"], "fleet": grant["fleets"][0], "rights": grant["rights"],
        "given": true, "serial": u64::MAX,
    });
    // An entry that the server cannot read holds up no other.
    let unknown = forger.sign(&json!({"kind": "later"}));
    let forged = [unknown, forger.sign(&grant), forger.sign(&change)];
    forger.sync(&phone.card, &forged).await;
    let change = json!(Entry::open(forged[2].clone()).unwrap().id());
    let last: Value = serde_json::from_str(&forger.log.last().unwrap().signed().body).unwrap();
    assert_eq!((&last["kind"], &last["change"]), (&json!("rights_stored"), &change));
    assert_eq!(on_server(&desk).await, json!(["answer"]));
}
