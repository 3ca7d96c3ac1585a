//! Entries and letters that are forged, malformed, oversized, replayed or beyond their signer's rights.

use rustix::process::Signal;
use serde_json::json;
use wicket_pairing::Signed;
use wicket_pairing::keys::{HostKeys, NoiseSecret};
use wicket_pairing::ledger::{MAX_SYNC_MESSAGE, RemovalId, SyncMessage};
use wicket_pairing::mail::Letter;
use wicket_phone::KnownHost;
use wicket_relay::frame::Secret;
use wicket_transport::post;

use crate::support::forger::Forger;
use crate::support::process::soon;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

fn thief_at(host: &KnownHost) -> KnownHost {
    KnownHost { key: NoiseSecret::generate(&mut rand::rng()), ..host.clone() }
}

async fn log_of(world: &mut World) -> String {
    world.daemon.take().unwrap().stop(Signal::TERM).await.stderr
}

#[tokio::test]
async fn a_hijacked_vm_pairs_nobody_with_the_desk_and_what_it_makes_up_is_logged_and_changes_nothing() {
    let (mut desk, mut vm) = (World::new().await, World::named("vm").await);
    desk.host(&["fleet", "add", "payroll"]).ok().await;
    desk.link(&vm, &["sandbox"]).await;
    desk.pair("a", &["payroll"]).await;
    vm.host(&["pair", "--fleet", "laptop/payroll"]).fails_with(&["Only the desk"]).await;
    let (mut forger, phone) = (Forger::hijack(&mut vm).await, RawChannel::host_of(&desk, "a"));
    forger.sync(&phone.card, &[]).await;

    let (thief, revocation) = (thief_at(&phone), json!({"kind": "revocation", "device": phone.key.public()}));
    let bad = [
        (forger.grant(thief.key.public(), "Thief", "payroll"), "beyond its signer's rights"),
        (
            forger.sign(&json!({"kind": "recovery", "key": thief.key.public(), "hosts": [], "serial": 1})),
            "beyond its signer's rights",
        ),
        (Signed { signer: phone.card.id, ..forger.sign(&revocation) }, "signature is not valid"),
        (
            Signed { signer: HostKeys::generate(&mut rand::rng()).id(), ..forger.sign(&revocation) },
            "signature is not valid",
        ),
        (forger.sign(&json!({"kind": "revocation", "device": 7})), "wrong shape"),
        (
            forger.sign(&json!({"kind": "revocation", "device": phone.key.public(), "pad": "x".repeat(8192)})),
            "wrong shape",
        ),
    ];
    let entries: Vec<_> = bad.iter().map(|(entry, _)| entry.clone()).collect();
    let replayed: Vec<_> = forger.log.iter().map(|entry| entry.signed().clone()).collect();
    forger.post(&phone.card, entries.clone()).await.unwrap();
    assert_eq!(forger.sync(&phone.card, &[entries, replayed].concat()).await.0, 0);
    let mut oversized = forger.dial(&phone.card).await;
    let _ = oversized
        .send(&json!({"kind": "entries", "entries": [forger.sign(&revocation)], "pad": "x".repeat(MAX_SYNC_MESSAGE)}))
        .await;
    assert!(soon(oversized.receive::<SyncMessage>()).await.is_err());

    assert_eq!(
        (RawChannel::verdict(&thief).await, RawChannel::verdict(&phone).await),
        (json!("unknown"), json!(["payroll"]))
    );
    let log = log_of(&mut desk).await;
    for (_, why) in bad {
        let count = log.lines().filter(|line| line.contains("refused an entry") && line.contains(why)).count();
        assert_eq!(count, 4, "{why}: two such entries, each by mail and by sync\n{log}");
    }
    assert!(log.contains("refused a sync with"), "{log}");
}

#[tokio::test]
async fn a_hijacked_desk_can_grant_the_offered_fleet_and_no_other_and_nothing_once_it_is_removed() {
    let (mut desk, mut server) = (World::new().await, World::named("server").await);
    server.host(&["fleet", "add", "secret"]).ok().await;
    desk.link(&server, &["api"]).await;
    desk.host(&["pair", "--fleet", "server/secret"]).fails_with(&["not offered", "wicket link offer"]).await;
    server.pair("a", &["secret"]).await;
    let (mut forger, phone) = (Forger::hijack(&mut desk).await, RawChannel::host_of(&server, "a"));
    forger.sync(&phone.card, &[]).await;
    let thief = thief_at(&phone);
    let grants = ["api", "secret"].map(|fleet| forger.grant(thief.key.public(), "Thief", fleet));
    forger.sync(&phone.card, &grants).await;
    assert_eq!(RawChannel::verdict(&thief).await, json!(["api"]));

    server.host(&["link", "remove", "laptop"]).ok().await;
    assert_eq!(RawChannel::verdict(&thief).await, "signed_out");
    let late = vec![forger.sign(&json!({"kind": "revocation", "device": phone.key.public()}))];
    assert!(forger.post(&phone.card, late.clone()).await.is_err());
    let mut sync = forger.dial(&phone.card).await;
    sync.send(&SyncMessage::Entries { entries: late }).await.unwrap();
    while soon(sync.receive::<SyncMessage>()).await.is_ok() {}
    assert_eq!(RawChannel::verdict(&phone).await, json!(["secret"]));
    assert!(log_of(&mut server).await.contains("refused a sync: it comes from a host that is not linked"));
}

#[tokio::test]
async fn a_phones_slot_serves_for_revocations_only_and_a_flood_of_rubbish_fills_no_log() {
    let mut world = World::new().await;
    world.pair("a", &[]).await;
    let KnownHost { card, key, .. } = RawChannel::host_of(&world, "a");
    for letter in
        [Letter::SignOut { id: RemovalId([1; 16]) }, Letter::Entries { entries: vec![], through: None, receipt: None }]
    {
        post(&key, &card, &letter).await.unwrap();
    }
    // A relay can put any sender's letter into any slot.
    let stranger = NoiseSecret::generate(&mut rand::rng());
    let strangers =
        Letter::Revoke { devices: vec![key.public()] }.seal(&stranger, &card.noise_key, &mut rand::rng()).unwrap();
    let (origin, ticket) = (world.relay_url.parse().unwrap(), key.ticket(&card.noise_key, &world.relay_url).unwrap());
    for sealed in [strangers].into_iter().chain(vec![vec![1; 200]; 100]) {
        wicket_relay::client::post(&origin, card.id.0, Secret::new(ticket.expose()), sealed.into()).await.unwrap();
    }
    world.phone("a", &["prompts"]).ok().await;
    let log = log_of(&mut world).await;
    let count = |words| log.matches(words).count();
    assert_eq!([count("may not ask for that"), count("not linked"), count("refused a letter")], [2, 1, 60], "{log}");
}

#[tokio::test]
async fn a_card_without_a_usable_relay_is_left_out_of_the_recovery_link() {
    let (desk, mut vm) = (World::new().await, World::named("vm").await);
    desk.link(&vm, &[]).await;
    desk.pair("a", &[]).await;
    let mut forger = Forger::hijack(&mut vm).await;
    let card = wicket_pairing::card::Card::sign(&forger.keys, "vm", Vec::new(), u64::MAX);
    forger.sync(&RawChannel::host_of(&desk, "a").card, &[forger.sign(&json!({"kind": "card", "card": card}))]).await;
    let made = desk.host(&["recovery"]).one().await;
    assert_eq!((made["link"].as_str().unwrap().matches("h=").count(), &made["hosts"]), (1, &json!(["laptop"])));
}
