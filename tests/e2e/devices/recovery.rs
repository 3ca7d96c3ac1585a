//! The recovery key. The browser tests cover its page.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};
use wicket_pairing::channel::Purpose;
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::ledger::RemovalId;
use wicket_pairing::mail::Letter;
use wicket_pairing::message::MAX_HOST_MESSAGE;
use wicket_phone::KnownHost;
use wicket_transport::{Channel, Messages, post};

use crate::support::backup::new_key;
use crate::support::process::{Running, until};
use crate::support::proxy::world_behind_proxy;
use crate::support::raw_channel::{RawChannel, allow_for};
use crate::support::world::World;

const SIGN_OUT: Letter = Letter::SignOut { id: RemovalId([1; 16]) };

#[tokio::test]
async fn an_answer_sent_to_a_frozen_host_after_the_links_use_counts_for_nothing() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let (key, phone, asker) = (new_key(&world).await, RawChannel::host_of(&world, "a"), world.ask("ls"));
    let (allow, (mut open, _)) = (allow_for(&world, "a").await, RawChannel::open(&phone).await);
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    post(&key, &phone.card, &SIGN_OUT).await.unwrap();
    open.send(allow).await;
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    assert_eq!(open.read_to("receipt").await, [json!({"kind": "refused", "reason": "revoked"})]);
    assert_eq!(asker.finish().await.code, Some(3));
}

#[tokio::test]
async fn after_a_sleep_even_an_answer_sent_before_the_links_use_counts_for_nothing() {
    let mut world = World::new().await;
    world.up_on_fake_clock(false).await;
    world.pair("a", &[]).await;
    let (key, phone, asker) = (new_key(&world).await, RawChannel::host_of(&world, "a"), world.ask("ls"));
    let (allow, (mut open, _)) = (allow_for(&world, "a").await, RawChannel::open(&phone).await);
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    open.send(allow).await;
    post(&key, &phone.card, &SIGN_OUT).await.unwrap();
    world.set_clock(3600);
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    assert_eq!(open.read_to("receipt").await, [Value::Null; 0]);
    assert_eq!((asker.finish().await.code, RawChannel::verdict(&phone).await), (Some(3), json!("revoked")));
}

#[tokio::test]
async fn a_sign_out_removes_the_allow_rules_that_devices_added_on_every_host_and_no_others() {
    let (desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    let id = desk.pair("a", &["default", "api"]).await;
    let own = "\n[fleet.default]\ndeny = [\n  'Bash(never)', # added by ID\n]\nallow = [\n  'Bash(own)',\n";
    let policy = |world: &World| fs::read_to_string(world.path("host/policy.toml")).unwrap();
    let kept = [&desk, &server].map(|world| {
        let kept = policy(world) + &own.replace("ID", &id);
        fs::write(world.path("host/policy.toml"), format!("{kept}  'Bash(git push *)', # added by {id}\n]\n")).unwrap();
        kept + "]\n"
    });

    // Only the desk is told, so the server hears of it by sync.
    let key = new_key(&desk).await;
    let mut channel =
        RawChannel::dial(&KnownHost { key, ..RawChannel::stolen(&desk, "a", "laptop") }, Purpose::Control).await;
    channel.send(json!({"kind": "sign_out", "id": RemovalId([2; 16])})).await;
    until(async || [&desk, &server].map(policy) == kept).await;
    let removals = ["audit", "--by", "recovery link", "--search", "git push"];
    until(async || server.host(&removals).ok().await.len() == 1).await;
}

#[tokio::test]
async fn the_key_can_do_nothing_but_sign_out_and_a_new_link_ends_it_on_every_host() {
    let (desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    desk.pair("a", &["default", "api"]).await;
    let (old, asker) = (new_key(&desk).await, desk.ask("ls"));
    let (allow, phones) =
        (allow_for(&desk, "a").await, ["laptop", "server"].map(|host| RawChannel::stolen(&desk, "a", host)));
    let with = |key: &NoiseSecret, host: usize| KnownHost { key: key.clone(), ..phones[host].clone() };
    let sign_out = json!({"kind": "sign_out", "id": RemovalId([2; 16])});
    let posted = post(&old, &phones[0].card, &Letter::Revoke { devices: vec![phones[0].key.public()] }).await;
    assert_eq!(posted.is_ok(), desk.has_mail());

    let new = new_key(&desk).await;
    for (host, phone) in phones.iter().enumerate() {
        assert!(post(&old, &phone.card, &SIGN_OUT).await.is_err());
        let mut channel = RawChannel::dial(&with(&old, host), Purpose::Control).await;
        channel.send(sign_out.clone()).await;
        assert_eq!(channel.read_to("report").await, [json!({"kind": "refused", "reason": "unknown"})]);
        assert!(RawChannel::verdict(phone).await.is_array());
    }

    // A thief cannot disarm the link by revoking its key.
    let (mut thief, _) = RawChannel::open(&phones[0]).await;
    thief.send(json!({"kind": "revoke", "device": new.public()})).await;
    thief.read_to("report").await;
    let mut channel = RawChannel::dial(&with(&new, 0), Purpose::Control).await;
    for message in [json!({"kind": "hello"}), json!({"kind": "devices"}), allow, sign_out] {
        channel.send(message).await;
    }
    let heard = channel.read_to("none").await;
    assert!(heard.len() == 1 && heard[0]["kind"] == "report", "{heard:?}");
    assert_eq!(asker.finish().await.code, Some(3));
    until(async || RawChannel::verdict(&phones[1]).await == "revoked").await;
}

#[tokio::test]
async fn pairing_suggests_a_link_until_there_is_one_and_status_says_which_hosts_it_cannot_reach() {
    let (desk, mut server, vm) = (World::new().await, World::named("server").await, World::named("vm").await);
    for (phone, suggests) in [("a", true), ("b", false)] {
        let mut pairing = Running::start(&mut desk.plain("host", &["pair"]));
        pairing.line().await;
        desk.phone(phone, &["pair", pairing.line().await.trim()]).ok().await;
        assert_eq!(pairing.finish().await.stdout.contains("wicket recovery"), suggests);
        new_key(&desk).await;
    }
    desk.link(&server, &[]).await;
    server.kill_daemon().await;
    new_key(&desk).await;
    desk.link(&vm, &[]).await;
    let online_only = if desk.has_mail() { vec![] } else { vec!["laptop", "server", "vm"] };
    desk.until_status(
        "recovery",
        json!({"ready": ["laptop"], "unaware": ["server"], "left_out": ["vm"], "online_only": online_only}),
    )
    .await;
    server.up().await;
    desk.until_status(
        "recovery",
        json!({"ready": ["laptop", "server"], "unaware": [], "left_out": ["vm"], "online_only": online_only}),
    )
    .await;
}

#[tokio::test]
async fn a_host_that_learns_of_the_link_with_its_daemon_stopped_takes_its_letter() {
    let (desk, mut server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    desk.pair("a", &["api"]).await;
    server.kill_daemon().await;
    let (key, phone) = (new_key(&desk).await, RawChannel::host_of(&desk, "a"));
    assert!(post(&key, &phone.card, &SIGN_OUT).await.is_err());
    server.host(&["link", "list"]).ok().await;
    post(&key, &phone.card, &SIGN_OUT).await.unwrap();
    server.up().await;
    assert_eq!(RawChannel::verdict(&phone).await, "revoked");
}

#[tokio::test]
async fn a_connection_that_died_in_a_sleep_is_replaced_and_the_mail_read_before_anyone_is_admitted() {
    let (mut world, proxy) = world_behind_proxy("laptop").await;
    world.up_on_fake_clock(false).await;
    world.pair("a", &[]).await;
    let (key, phone) = (new_key(&world).await, RawChannel::host_of(&world, "a"));
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    proxy.lock().unwrap().loses_mail_of_open_connections += 1;
    post(&key, &phone.card, &SIGN_OUT).await.unwrap();
    world.set_clock(3600);
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    let first_word = async || {
        let channel = Channel::dial(&phone.key, &phone.card, Purpose::Control).await.ok()?;
        let mut channel = RawChannel(Messages::new(channel, MAX_HOST_MESSAGE));
        channel.0.send(&json!({"kind": "hello"})).await.ok()?;
        channel.read_to("welcome").await.pop()
    };
    until(async || first_word().await.inspect(|word| assert_eq!(word["reason"], "revoked")).is_some()).await;
}
