//! Pairing a device with a code.

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::link::Link;
use wicket_pairing::message::{Introduction, MAX_HOST_MESSAGE, PairFromDevice, PairFromHost, PairRefusal};
use wicket_pairing::pair::{Joiner, Joining};
use wicket_transport::{Channel, Messages, send_first_pairing_message};

use crate::support::process::{Running, soon, text, until};
use crate::support::world::World;

fn with_wrong_secret(offer: &Value) -> String {
    let code = text(&offer["code"]).replace('-', "");
    text(&offer["link"]).replace(&code, &format!("{}{}", &code[..11], if code.ends_with('0') { '1' } else { '0' }))
}

/// Pairs by hand, up to the host's first encrypted message.
async fn approach(offer: &Value, key: &NoiseSecret) -> (Messages, PairFromHost) {
    let link = Link::parse(text(&offer["link"])).unwrap();
    let (joining, first) = Joining::start(&link.code, Joiner::Device, key, &mut rand::rng()).unwrap();
    let (mut pipe, reply) = send_first_pairing_message(&link, first).await.unwrap();
    let (session, third) = joining.finish(&reply, &Introduction::named("By hand")).unwrap();
    pipe.send(third).await.unwrap();
    let mut messages = Messages::new(Channel::new(pipe, session, Vec::new()), MAX_HOST_MESSAGE);
    let first = messages.receive().await.unwrap();
    (messages, first)
}

#[tokio::test]
async fn both_sides_name_the_same_device_and_words() {
    let world = World::new().await;
    let (desk, offer) = world.offer(&[]).await;
    let sloppy = text(&offer["code"]).to_lowercase().replace('0', "o").replace('1', "l");
    let words: Vec<_> = sloppy.split('-').collect();
    let how = if world.over_iroh {
        vec![text(&offer["link"])]
    } else {
        [&["--relay", &world.relay_url], &words[..]].concat()
    };
    let phone = world.phone("a", &[&["pair", "--name", "Pixel"], &how[..]].concat()).one().await;
    let desk = desk.one().await;
    for field in ["device", "name", "check_words", "fleets"] {
        assert_eq!(phone[field], desk[field], "{field}");
    }
    let device = world.host(&["devices"]).one().await;
    assert_eq!(
        json!([device["id"], device["name"], device["person"], device["fleets"]]),
        json!([desk["device"], "Pixel", "owner", ["default"]])
    );
    assert_eq!(device["expires_at"].as_u64().unwrap() - device["paired_at"].as_u64().unwrap(), 90 * 86_400);
}

#[tokio::test]
async fn a_code_pairs_exactly_one_of_twenty_racing_devices() {
    let world = World::new().await;
    let (desk, offer) = world.offer(&[]).await;
    // Stopped, so that all twenty are at the relay before the first is answered. The desk must not give up meanwhile.
    desk.signal(Signal::STOP);
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    let racers: Vec<_> =
        (0..20).map(|number| world.phone(&format!("p{number}"), &["pair", text(&offer["link"])])).collect();
    until(async || (0..20).all(|number| world.path(&format!("p{number}/phone.json")).exists())).await;
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    desk.signal(Signal::CONT);

    let (winners, losers): (Vec<_>, Vec<_>) =
        join_all(racers.into_iter().map(Running::finish)).await.into_iter().partition(|racer| racer.code == Some(0));
    assert_eq!(winners.len(), 1);
    assert!(losers.iter().all(|loser| loser.stderr.contains("already used by another device")), "{losers:?}");
    assert_eq!(world.host(&["devices"]).one().await["id"], winners[0].lines()[0]["device"]);
    assert_eq!(desk.one().await["device"], winners[0].lines()[0]["device"]);
}

#[tokio::test]
async fn a_code_is_dead_at_five_minutes() {
    let mut world = World::new().await;
    world.up_on_fake_clock(false).await;
    let ((_desk, timely), (late_desk, late), (_other_desk, unfinished)) =
        (world.offer(&[]).await, world.offer(&[]).await, world.offer(&[]).await);
    let (mut half_paired, _) = approach(&unfinished, &NoiseSecret::generate(&mut rand::rng())).await;
    world.wake_at(280).await;
    world.phone("a", &["pair", text(&timely["link"])]).ok().await;

    world.wake_at(300).await;
    let finished = half_paired.send(&PairFromDevice::Stored).await.and(half_paired.receive().await);
    // No connection over iroh outlasts a sleep.
    let refused = if world.over_iroh { None } else { Some(PairFromHost::Refused { reason: PairRefusal::Expired }) };
    assert_eq!(finished.ok(), refused);
    world.phone("b", &["pair", text(&late["link"])]).fails_with(&["expired", "wicket pair"]).await;
    late_desk.fails_with(&["expired", "wicket pair"]).await;
    world.wake_at(0).await;
    world.phone("b", &["pair", text(&late["link"])]).fails_with(&["expired"]).await;
    assert_eq!(world.host(&["devices"]).ok().await.len(), 1);
}

#[tokio::test]
async fn ten_wrong_tries_cancel_a_code_and_nine_do_not() {
    let world = World::new().await;
    for (wrong_tries, pairs) in [(10, false), (9, true)] {
        let (desk, offer) = world.offer(&[]).await;
        for _ in 0..wrong_tries {
            world.phone("a", &["pair", &with_wrong_secret(&offer)]).fails_with(&["did not accept this code"]).await;
        }
        let phone = world.phone("a", &["pair", text(&offer["link"])]).finish().await;
        let desk = desk.finish().await;
        assert_eq!((phone.code == Some(0), desk.code == Some(0)), (pairs, pairs));
        assert_eq!(desk.stderr.contains("cancelled after ten wrong tries"), !pairs);
        assert_eq!(world.host(&["devices"]).ok().await.len(), usize::from(pairs));
    }
}

#[tokio::test]
async fn a_mistyped_code_is_explained_and_spends_nothing() {
    let world = World::new().await;
    let (_desk, offer) = world.offer(&[]).await;
    let code = text(&offer["code"]);
    let typed = |code: &str| world.phone("a", &["pair", code, "--relay", &world.relay_url]);
    typed(&code[..13]).fails_with(&["12 characters", "has 11"]).await;
    typed(&format!("U{}", &code[1..])).fails_with(&["Character 1"]).await;
    typed(&format!("{}{}", if code.starts_with('0') { '1' } else { '0' }, &code[1..])).fails_with(&["mistyped"]).await;
    typed(&format!("{}/", world.relay_url)).fails_with(&["after the #"]).await;
    world.phone("a", &["pair", code]).fails_with(&["--relay"]).await;
    Running::with_input(&mut world.command("a", &["phone", "pair", "-"]), text(&offer["link"]).into()).ok().await;
}

#[tokio::test]
async fn only_the_admin_socket_makes_a_code() {
    let world = World::new().await;
    let request = json!({"Code": {"Device": {"fleets": ["default"], "project": ""}}});
    for (socket, makes_code) in [("ask.sock", false), ("admin.sock", true)] {
        let mut stream = BufReader::new(UnixStream::connect(world.path("host").join(socket)).await.unwrap());
        stream.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let mut reply = String::new();
        soon(stream.read_line(&mut reply)).await.unwrap();
        assert_eq!(reply.contains("#c="), makes_code, "{socket}: {reply}");
    }
}

#[tokio::test]
async fn a_code_ends_with_its_desk() {
    let world = World::new().await;
    let (desk, offer) = world.offer(&[]).await;
    desk.stop(Signal::INT).await;
    world.host(&["status"]).ok().await;
    world.phone("a", &["pair", text(&offer["link"])]).fails_with(&["expired"]).await;
}

#[tokio::test]
async fn a_code_outlives_a_restart_of_the_relay() {
    let mut world = World::new().await;
    let (desk, offer) = world.offer(&[]).await;
    world.kill_relay().await;
    world.start_relay().await;
    world.until_status("connected", true).await;
    world.phone("a", &["pair", text(&offer["link"])]).ok().await;
    desk.ok().await;
}

#[tokio::test]
async fn nothing_is_granted_until_the_cards_are_stored_and_only_that_device_can_finish() {
    let world = World::new().await;
    let (desk, offer) = world.offer(&[]).await;
    let key = NoiseSecret::generate(&mut rand::rng());
    assert!(matches!(approach(&offer, &key).await.1, PairFromHost::Cards { .. }));
    assert_eq!(world.host(&["devices"]).ok().await.len(), 0);
    world.phone("other", &["pair", text(&offer["link"])]).fails_with(&["already used"]).await;

    // The second round is a device whose last message from the host was lost.
    for _ in 0..2 {
        let (mut messages, _) = approach(&offer, &key).await;
        messages.send(&PairFromDevice::Stored).await.unwrap();
        assert!(matches!(messages.receive().await, Ok(PairFromHost::Paired { .. })));
    }
    assert_eq!(desk.one().await["device"], key.public().device_id());
    assert_eq!(world.host(&["devices"]).ok().await.len(), 1);
}

#[tokio::test]
async fn a_code_covers_the_current_folders_fleet_or_up_to_eight_named_ones() {
    let world = World::new().await;
    let names = ["f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9"];
    for name in names {
        world.host(&["fleet", "add", name, &world.folder(name)]).ok().await;
    }
    assert_eq!(world.host_in(world.folder("f3/src"), &["pair"]).next().await["fleets"], json!(["f3"]));
    let nine: Vec<_> = ["pair"].into_iter().chain(names.iter().flat_map(|name| ["--fleet", name])).collect();
    world.host(&nine).fails_with(&["at most 8 fleets", "9 were named"]).await;
    world.host(&["pair", "--fleet", "typo"]).fails_with(&["no fleet named \"typo\""]).await;

    let first = world.pair("a", &names[..8]).await;
    assert_eq!(world.host(&["devices"]).one().await["fleets"], json!(names[..8]));
    assert_eq!(world.pair("a", &names[8..]).await, first, "a further code leaves it one device");
    assert_eq!(world.host(&["devices"]).one().await["fleets"], json!(names));
}

#[tokio::test]
async fn pairing_for_the_current_fleet_names_the_fleets_that_the_phone_lacks() {
    let (desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    let pair = async || {
        let mut pairing = Running::start(&mut desk.plain("host", &["pair"]));
        let link = loop {
            if let Some(link) = pairing.line().await.split_whitespace().find(|word| word.starts_with("http")) {
                break link.to_owned();
            }
        };
        desk.phone("a", &["pair", &link]).ok().await;
        pairing.finish().await.stdout
    };
    let said = pair().await;
    assert!(said.contains("no prompts from: server/api\nTo add those: `wicket pair --fleet server/api`"), "{said}");
    desk.pair("a", &["server/api"]).await;
    assert!(!pair().await.contains("no prompts from"));
}

#[tokio::test]
async fn used_codes_make_room_for_new_ones_and_waiting_ones_do_not() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let _waiting = join_all((0..wicket_transport::MAX_NAMEPLATES_PER_HOST).map(|_| world.offer(&[]))).await;
    world.host(&["pair"]).fails_with(&["Too many codes"]).await;
}
