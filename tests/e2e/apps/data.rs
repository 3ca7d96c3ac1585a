//! A folder app's shared data.

use std::fs;

use futures_util::future::join_all;
use serde_json::json;
use wicket_phone::App;

use crate::support::apps::{follow, get, send};
use crate::support::backup::{back_up, lose_home, restore};
use crate::support::process::soon;
use crate::support::raw_channel::RawChannel;
use crate::support::world::World;

const ITEMS: &str = "/.wicket/data/items";

/// The app "list", open on the owner's phone and on that of a guest who may only look.
async fn list() -> (World, App, App) {
    let world = World::new().await;
    world.deploy("list", &[("index.html", "page")]).ok().await;
    world.pair("own", &[]).await;
    world.pair_guest("guest", "Grandma").await;
    world.host(&["app", "share", "list", "Grandma"]).ok().await;
    let (own, guest) = (world.open("own", "list").await, world.open("guest", "list").await);
    (world, own, guest)
}

async fn put(app: &App, target: &str, json: &str) -> u16 {
    send(app, "PUT", target, &[], json).await.head.status
}

async fn event(stream: &mut wicket_transport::app::Stream) -> String {
    let mut event = Vec::new();
    while !event.ends_with(b"\n\n") {
        event.extend(stream.reader.piece().await.unwrap().unwrap());
    }
    String::from_utf8(event).unwrap()
}

#[tokio::test]
async fn files_are_compressed_for_a_device_that_asks_and_shared_data_never() {
    let (world, text) = (World::new().await, "milk ".repeat(1000));
    world.deploy("list", &[("index.html", &text)]).ok().await;
    world.pair("own", &[]).await;
    let (app, json) = (world.open("own", "list").await, json!(text).to_string());
    assert_eq!(put(&app, ITEMS, &json).await, 204);
    let gzip = ("accept-encoding", "gzip");

    let packed = send(&app, "GET", "/", &[gzip], "").await;
    assert_eq!((packed.header("content-encoding"), packed.header("content-length")), (Some("gzip"), None));
    assert!(packed.body.len() < 500, "{packed:?}");
    assert_eq!(get(&app, "/").await.body, text);
    assert_eq!(send(&app, "GET", "/", &[gzip, ("range", "bytes=0-1999")], "").await.body, text[..2000]);
    assert_eq!(send(&app, "GET", ITEMS, &[gzip], "").await.body, json);
}

#[tokio::test]
async fn a_viewer_sees_each_change_live_and_makes_none() {
    let (world, own, guest) = list().await;
    let (mut one, mut all) = (follow(&guest, ITEMS).await, follow(&guest, "/.wicket/data").await);
    let mut events = async || [event(&mut one).await, event(&mut all).await];
    assert_eq!(soon(events()).await[0], "id: \ndata: null\n\n");

    let stored = send(&own, "PUT", ITEMS, &[], "[\r\n\"milk\\n\",\n\n12345678901234567890123]").await;
    let [one, all] = soon(events()).await;
    assert_eq!(one, format!("id: {}\ndata: [\"milk\\n\",12345678901234567890123]\n\n", stored.header("etag").unwrap()));
    assert!(all.contains("data: {\"items\":[\"milk"), "{all}");
    for method in ["PUT", "DELETE"] {
        send(&guest, method, ITEMS, &[], "[]").await.is_page(403, "not make changes");
    }
    assert_eq!(get(&guest, "/.wicket/me").await.body, json!({"person": "Grandma", "access": "view"}).to_string());

    world.deploy("other", &[]).ok().await;
    assert_eq!(world.page("own", "other", "/.wicket/data").await, "{}");
    assert_eq!(send(&own, "DELETE", ITEMS, &[], "").await.head.status, 204);
    assert_eq!(soon(events()).await[0], "id: \ndata: null\n\n");
    assert_eq!(get(&guest, ITEMS).await.head.status, 404);
}

#[tokio::test]
async fn writers_who_compare_and_set_lose_nothing() {
    let (_world, own, _) = list().await;
    let increment = async || {
        loop {
            let read = get(&own, ITEMS).await;
            let condition = read.header("etag").map_or(("if-none-match", "*"), |tag| ("if-match", tag));
            let next = read.body.parse().unwrap_or(0) + 1;
            match send(&own, "PUT", ITEMS, &[condition], &next.to_string()).await.head.status {
                204 => return,
                status => assert_eq!(status, 412),
            }
        }
    };
    soon(join_all((0..12).map(|_| increment()))).await;
    send(&own, "DELETE", ITEMS, &[("if-match", "\"stale\"")], "").await.is_page(412, "changed this first");
    assert_eq!(get(&own, ITEMS).await.body, "12");
}

#[tokio::test]
async fn the_store_takes_json_up_to_its_limits_and_loses_nothing_past_them() {
    let (world, own, _) = list().await;
    for (key, json, status) in
        [("a", "{broken", 400), ("a", "1 2", 400), ("a/b", "1", 400), (&"k".repeat(65), "1", 400), ("", "1", 400)]
    {
        assert_eq!(put(&own, &format!("/.wicket/data/{key}"), json).await, status, "{key} {json}");
    }
    let string = |bytes: usize| json!("x".repeat(bytes - "items\"\"".len())).to_string();
    assert_eq!(put(&own, ITEMS, &string(1 << 20)).await, 204);
    for (target, json) in [(ITEMS, string((1 << 20) + 1)), (ITEMS, string(3 << 20)), ("/.wicket/data/b", "1".into())] {
        send(&own, "PUT", target, &[], &json).await.is_page(413, "storage is full");
    }
    assert_eq!(get(&own, ITEMS).await.body, string(1 << 20));

    let keys: serde_json::Map<_, _> = (1..1024).map(|key| (key.to_string(), json!(0))).collect();
    fs::write(world.path("host/apps/data/keys.json"), json!({"format": 1, "values": keys}).to_string()).unwrap();
    world.deploy("keys", &[]).ok().await;
    let app = world.open("own", "keys").await;
    assert_eq!([put(&app, ITEMS, "1").await, put(&app, "/.wicket/data/b", "1").await], [204, 413]);
}

#[tokio::test]
async fn data_outlives_a_kill_a_deployment_and_a_removal_until_it_is_deleted() {
    let (mut world, own, _) = list().await;
    assert_eq!(put(&own, ITEMS, "[1]").await, 204);
    world.kill_daemon().await;
    world.up().await;
    world.deploy("list", &[]).ok().await;
    assert_eq!(world.page("guest", "list", ITEMS).await, "[1]");

    assert_eq!(world.host(&["app", "remove", "list"]).one().await["data_kept"], true);
    world.deploy("list", &[]).ok().await;
    assert_eq!((world.page("own", "list", ITEMS).await.as_str(), world.apps_on("guest").await), ("[1]", vec![]));
    for command in [&["app", "remove", "list"][..], &["app", "remove", "list", "--data"]] {
        world.host(command).ok().await;
    }
    world.host(&["app", "remove", "../keys", "--data"]).fails_with(&["no app"]).await;
    world.deploy("list", &[]).ok().await;
    assert_eq!(world.page("own", "list", "/.wicket/data").await, "{}");
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_never_written_over() {
    let (world, own, _) = list().await;
    let file = format!("{}/list.json", world.folder("host/apps/data"));
    for content in ["{\"format\": 1, \"values\": {\"items\": [", "{\"format\": 2, \"values\": {}}"] {
        fs::write(&file, content).unwrap();
        send(&own, "PUT", ITEMS, &[], "[]").await.is_page(500, "storage is not working");
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
}

#[tokio::test]
async fn a_backup_holds_data_and_shares_and_its_guests_wait_for_the_owners_word() {
    let (mut world, own, _) = list().await;
    assert_eq!(put(&own, ITEMS, "[1]").await, 204);
    back_up(&world).await;
    lose_home(&mut world).await;
    restore(&world).ok().await;
    world.up().await;
    assert_eq!(RawChannel::verdict(&RawChannel::host_of(&world, "guest")).await, "suspended");
    world.host(&["confirm", "guest"]).ok().await;

    // As after restoring a backup that had no room for the files.
    fs::remove_dir_all(world.path("host/apps/snapshots")).unwrap();
    assert_eq!(world.host(&["app", "list"]).one().await["missing"], true);
    get(&world.open("guest", "list").await, "/").await.is_page(503, "set up again");
    world.deploy("list", &[]).ok().await;
    assert_eq!([world.page("guest", "list", "/").await, world.page("guest", "list", ITEMS).await], ["page", "[1]"]);
}

#[tokio::test]
async fn restoring_over_a_readable_home_keeps_its_later_deployments() {
    let (mut world, ..) = list().await;
    back_up(&world).await;
    world.deploy("list", &[("index.html", "later")]).ok().await;
    world.kill_daemon().await;
    restore(&world).ok().await;
    world.up().await;
    world.host(&["confirm", "guest"]).ok().await;
    assert_eq!(world.page("guest", "list", "/").await, "later");
}
