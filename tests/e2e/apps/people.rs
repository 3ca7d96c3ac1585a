//! Guests, their devices and their shares, on one host and on linked ones.

use serde_json::{Value, json};
use wicket_pairing::message::FromHost;
use wicket_phone::Phone;

use crate::support::process::{soon, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::terminal::{Terminal, board};
use crate::support::world::World;

const DAY: u64 = 86_400;

#[tokio::test]
async fn a_share_reaches_each_of_a_persons_open_phones_at_once_and_nobody_else() {
    let world = World::new().await;
    world.deploy("list", &[("index.html", "page")]).ok().await;
    for (phone, person) in [("phone", "Grandma"), ("tablet", " grandma"), ("other", "Uncle")] {
        world.pair_guest(phone, person).await;
    }
    let mut open = [world.connect("phone").await, world.connect("tablet").await];
    for (command, expected) in [
        (&["share", "list", "Grandma"][..], json!(["view"])),
        (&["unshare", "list", "Grandma"], json!([])),
        (&["share", "list", "Grandma", "--interact"], json!(["interact"])),
    ] {
        assert_eq!(world.host(&[&["app"], command].concat()).one().await["state"], "confirmed");
        for phone in &mut open {
            let Ok(FromHost::Apps { apps }) = soon(phone.next()).await else { panic!() };
            assert_eq!(json!(apps.iter().map(|app| app.access).collect::<Vec<_>>()), expected);
        }
    }
    assert_eq!(world.apps_on("other").await, [Value::Null; 0]);

    let people = world.host(&["people"]).ok().await;
    let summary = |person: &Value| json!([person["name"], person["devices"].as_array().unwrap().len(), person["apps"]]);
    let expected = [json!(["Grandma", 2, [{"name": "list", "access": "interact"}]]), json!(["Uncle", 1, []])];
    assert_eq!(people.iter().map(summary).collect::<Vec<_>>(), expected);
    assert_eq!(world.host(&["devices"]).ok().await[0]["person"], "Grandma");
    assert_eq!(world.host(&["audit", "--kind", "app"]).ok().await.len(), 4);

    for (args, words) in [
        (&["app", "share", "list", "Nobody"][..], "pair --guest"),
        (&["app", "share", "list", "owner"], "no guest"),
        (&["app", "unshare", "lost", "Uncle"], "app list"),
        (&["people", "remove", "Nobody"], "wicket people"),
        (&["pair", "--guest", "Owner"], "cannot be \"owner\""),
        (&["pair", "--guest", "\u{202e} "], "visible"),
    ] {
        world.host(args).fails_with(&[words]).await;
    }
    world.phone("other", &["sign-out"]).ok().await;
    assert_eq!(world.host(&["people"]).ok().await[1]["devices"], json!([]));
}

#[tokio::test]
async fn the_desk_shares_an_offered_app_and_removes_the_person_from_a_host_that_is_off() {
    let (desk, mut server) = (World::new().await, World::named("server").await);
    desk.pair_guest("phone", "Grandma").await;
    desk.link(&server, &["api"]).await;
    for app in ["photos", "private"] {
        server.deploy(app, &[("index.html", app)]).ok().await;
    }
    assert_eq!(server.host(&["link", "offer", "--app", "photos"]).one().await["offered"], json!(["api"]));
    desk.host(&["app", "share", "server/private", "Grandma"]).fails_with(&["link offer --app"]).await;
    let hosts = || Phone::at(&desk.path("phone")).hosts().unwrap().len();
    assert_eq!((desk.apps_on("phone").await.len(), hosts()), (0, 1));

    assert_eq!(desk.host(&["app", "share", "photos", "Grandma"]).one().await["state"], "confirmed");
    assert_eq!(desk.page("phone", "server/photos", "/").await, "photos");
    desk.host(&["app", "unshare", "photos", "Grandma"]).ok().await;
    assert_eq!((desk.apps_on("phone").await.len(), hosts()), (0, 1));

    desk.host(&["app", "share", "photos", "Grandma"]).ok().await;
    assert_eq!(desk.apps_on("phone").await, ["photos"]);
    let kept = RawChannel::stolen(&desk, "phone", "server");
    server.pair_guest("tablet", "Grandma").await;
    server.kill_daemon().await;
    assert_eq!(desk.host(&["app", "unshare", "photos", "Grandma"]).one().await["state"], "pending");
    let mut waiting = desk.host(&["pair", "--guest", "Grandma"]);
    waiting.next().await;
    let report = desk.host(&["people", "remove", "Grandma"]).ok().await;
    assert_eq!(
        report.iter().map(|row| [&row["host"], &row["state"]]).collect::<Vec<_>>(),
        [["laptop", "confirmed"], ["server", "pending"]]
    );
    waiting.fails_with(&["cancelled", "Grandma"]).await;

    server.up().await;
    assert_eq!(RawChannel::verdict(&kept).await, "revoked");
    server.phone("tablet", &["apps"]).fails_with(&["revoked"]).await;
    desk.phone("phone", &["apps"]).finish().await;
    assert!(Phone::at(&desk.path("phone")).hosts().is_err());
    assert!(server.host(&["people"]).ok().await.is_empty());
    desk.until_status("pending", json!([])).await;
}

#[tokio::test]
async fn the_grant_of_a_guest_who_keeps_coming_never_ends() {
    let mut world = World::new().await;
    world.up_on_fake_clock(false).await;
    world.pair("own", &[]).await;
    for phone in ["used", "unused"] {
        world.pair_guest(phone, "Grandma").await;
    }
    for day in [80, 160, 240] {
        world.wake_at(day * DAY).await;
        until(async || world.phone("used", &["apps"]).finish().await.code == Some(0)).await;
    }
    world.phone("unused", &["apps"]).fails_with(&["expired"]).await;
    world.phone("own", &["apps"]).fails_with(&["expired"]).await;
    world.host(&["renew", "unused"]).ok().await;
    world.phone("unused", &["apps"]).ok().await;
}

#[tokio::test]
async fn at_a_terminal_the_code_is_made_only_once_the_app_is_installed() {
    let world = World::new().await;
    // An endpoint's id makes the QR larger.
    let terminal =
        Terminal::running(&world, 80, if world.over_iroh { 28 } else { 24 }, r#""$WICKET" pair --guest Grandma"#);
    assert!(!terminal.showing("Press Enter").await.contains("#c="));
    let own = format!("{}/#for=guest", world.relay_url);
    assert_eq!(terminal.scan(true), if world.over_iroh { "https://app.example/#for=guest&r=none" } else { &own });
    terminal.tmux(&["send-keys", "Enter"]);
    assert!(terminal.showing("Expires in").await.contains("It is for the guest"));
    let paired = world.phone("a", &["pair", &terminal.scan(true)]).one().await;
    assert!(terminal.showing("app share").await.contains(text(&paired["check_words"])));
    assert_eq!([&paired["guest"], &paired["fleets"]], [&json!("Grandma"), &json!([])]);
}

#[tokio::test]
async fn the_board_shares_an_app_and_removes_a_person() {
    let world = World::new().await;
    let board = board(&world).await;
    board.press("5", "No app is deployed").await;
    world.deploy("list", &[("app.toml", "title = 'Shopping'\nnetwork = ['api.example']")]).ok().await;
    world.pair_guest("tablet", "Grandma").await;
    board.shows(&["Apps 1  People 1", "Title      Shopping", "https://api.example", "only you", "s share"]).await;
    board.press("s", "Who has list?").await;
    board.press("Space", "[view only] Grandma").await;
    board.press("Enter", "For        Grandma (view only)").await;
    assert_eq!(world.apps_on("tablet").await, ["list"]);

    board.press("6", "Apps       list (view only)").await;
    board.press("r", "Remove Grandma?").await;
    board.press("y", "Done on every linked computer").await;
    world.phone("tablet", &["apps"]).fails_with(&["revoked"]).await;
}

#[tokio::test]
async fn a_phone_of_the_owners_becomes_a_guests_only_once_it_is_revoked() {
    let world = World::new().await;
    let device = world.pair("phone", &[]).await;
    let mut desk = world.host(&["pair", "--guest", "Kid"]);
    let phone = world.phone("phone", &["pair", text(&desk.next().await["link"])]);
    desk.fails_with(&[&format!("wicket revoke {device}")]).await;
    assert_eq!((phone.finish().await.code, world.host(&["people"]).ok().await), (Some(1), vec![]));

    world.host(&["revoke", &device]).ok().await;
    assert_ne!(world.pair_guest("phone", "Kid").await, device);
    assert_eq!(world.phone("phone", &["status"]).one().await["guest"], "Kid");
}
