//! Deploying and removing mini apps.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;
use wicket_pairing::app::MAX_APPS;
use wicket_pairing::message::FromHost;

use crate::support::app_server::Server;
use crate::support::apps::{get, send};
use crate::support::probe::with_phone;
use crate::support::process::{Running, soon};
use crate::support::terminal::Terminal;

#[tokio::test]
async fn a_snapshot_outlives_its_folder_and_leaves_out_dotfiles() {
    let mut world = with_phone().await;
    let files = [
        ("index.html", "first"),
        (".env", "secret"),
        (".git/config", "secret"),
        ("js/.key", "secret"),
        ("js/a.css", "a"),
    ];
    symlink(world.path("apps/list/js"), format!("{}/linked", world.folder("apps/list"))).unwrap();
    world.deploy("list", &[&files[..], &[("app.toml", "title = 'List'")]].concat()).ok().await;
    fs::write(world.path("apps/list/index.html"), "second").unwrap();
    fs::remove_file(world.path("apps/list/js/a.css")).unwrap();
    world.kill_daemon().await;
    world.up().await;

    assert_eq!([world.page("own", "list", "/").await, world.page("own", "list", "linked/a.css").await], ["first", "a"]);
    for path in [".env", ".git/config", "js/.key", "linked/.key", "app.toml", "missing.js"] {
        world.phone("own", &["get", "list", path]).fails_with(&["404"]).await;
    }

    let mut phone = world.connect("own").await;
    let before = phone.apps()[0].clone();
    world.deploy("list", &[]).ok().await;
    assert!(
        matches!(soon(phone.next()).await, Ok(FromHost::Apps { apps }) if apps[0].id == before.id && apps[0].version != before.version)
    );
    assert_eq!(world.page("own", "list", "/").await, "second");
    let kept = |folder: &str| fs::read_dir(world.path("host/apps").join(folder)).unwrap().count();
    assert_eq!([kept("snapshots"), kept("staging")], [2, 0]);
    world.host(&["app", "remove", "list"]).ok().await;
    assert_eq!((kept("snapshots"), world.apps_on("own").await), (0, vec![]));
}

#[tokio::test]
async fn a_folder_is_served_with_routes_ranges_and_conditions() {
    let world = with_phone().await;
    world
        .deploy(
            "site",
            &[
                ("index.html", "start"),
                ("app.toml", "public = ['a b']"),
                ("a b/é.mjs", "0123456789"),
                ("docs/index.html", "docs"),
            ],
        )
        .ok()
        .await;
    let (app, script) = (world.open("own", "site").await, "/a%20b/%C3%A9.mjs");
    let whole = get(&app, script).await;
    assert!(whole.header("content-type").unwrap().contains("javascript") && whole.body == "0123456789", "{whole:?}");
    let part = send(&app, "GET", script, &[("range", "bytes=2-4")], "").await;
    assert_eq!(
        (part.head.status, part.header("content-range"), part.body.as_str()),
        (206, Some("bytes 2-4/10"), "234")
    );
    assert_eq!(
        send(&app, "GET", script, &[("if-none-match", whole.header("etag").unwrap())], "").await.head.status,
        304
    );
    let only_head = send(&app, "HEAD", script, &[], "").await;
    assert_eq!((only_head.header("content-length"), only_head.body.as_str()), (Some("10"), ""));

    assert_eq!(send(&app, "GET", "/items/7?tab=a", &[("accept", "text/html,*/*")], "").await.body, "start");
    get(&app, "/items/7.js").await.is_page(404, "no such page");
    get(&app, "//docs").await.is_page(404, "no such page");
    send(&app, "POST", "/", &[], "a=1").await.is_page(405, "cannot do that");
    assert_eq!(world.page("own", "site", "docs").await, "docs");
}

#[tokio::test]
async fn what_cannot_be_deployed_is_named_and_the_previous_deployment_stays() {
    let world = with_phone().await;
    world.deploy("list", &[("index.html", "good")]).ok().await;
    fs::write(world.path("apps/list/index.html"), "bad").unwrap();
    fs::write(world.path("apps/list/.env"), "secret").unwrap();
    let (odd, manifest) = (world.path("apps/list/odd.png"), world.path("apps/list/app.toml"));
    for (target, words) in [
        (world.path("host/keys.json"), "leads out of the folder"),
        ("..".into(), "leads out of the folder"),
        (".env".into(), "dotfile"),
        ("missing".into(), "leads nowhere"),
        (".".into(), "loops"),
    ] {
        symlink(target, &odd).unwrap();
        world.deploy("list", &[]).fails_with(&["Nothing was deployed", words]).await;
        fs::remove_file(&odd).unwrap();
    }
    rustix::fs::mkfifoat(rustix::fs::CWD, &odd, rustix::fs::Mode::RUSR).unwrap();
    world.deploy("list", &[]).fails_with(&["odd.png", "not an ordinary file"]).await;
    fs::remove_file(&odd).unwrap();
    symlink(world.path("host/keys.json"), &odd).unwrap();
    world.deploy("list", &[("app.toml", "icon = 'odd.png'")]).fails_with(&["app.toml", "line 1", "`icon`"]).await;
    fs::remove_file(&odd).unwrap();
    world.deploy("list", &[("app.toml", "title = 'a'\n\nnetwork = 7")]).fails_with(&["app.toml", "line 3"]).await;
    fs::remove_file(manifest).unwrap();

    let (home, above) = (world.folder("host"), world.folder("."));
    for (args, words) in [
        (&["Big List", "."][..], "cannot name an app"),
        (&["list", "missing"], "not a folder"),
        (&["list", &home], "overlaps wicket's home"),
        (&["list", &above], "overlaps wicket's home"),
        (&["list", "--socket", &format!("{home}/admin.sock")], "in wicket's home"),
    ] {
        world.host(&[&["app", "deploy"], args].concat()).fails_with(&[words]).await;
    }
    let remote = world.host(&["app", "deploy", "list", "--upstream", "http://192.0.2.1:3000"]).finish().await;
    assert!(remote.code == Some(2) && remote.stderr.contains("must be on this computer"), "{remote:?}");
    assert_eq!(world.page("own", "list", "/").await, "good");
    assert_eq!(fs::read_dir(world.path("host/apps/staging")).unwrap().count(), 0);
}

#[tokio::test]
async fn what_a_manifest_asks_for_is_granted_only_by_the_owners_word() {
    let world = with_phone().await;
    let folder = world.folder("project/list");
    let ask_for =
        |hosts: &str| fs::write(format!("{folder}/app.toml"), format!("title = 'List'\nnetwork = [{hosts}]")).unwrap();
    let unattended =
        async || Running::start(&mut world.plain("host", &["app", "deploy", "list", "list"])).finish().await;
    ask_for("'api.example'");
    let refused = unattended().await;
    assert!(
        refused.code == Some(1) && refused.stderr.contains("https://api.example") && refused.stderr.contains("--yes"),
        "{refused:?}"
    );
    for (key, outcome, deployed) in [("n", "Nothing was deployed", 0), ("y", "Deployed list", 1)] {
        let terminal = Terminal::running(&world, 80, 24, r#""$WICKET" app deploy list list"#);
        assert!(terminal.showing("Deploy it? [y/N]").await.contains("network  https://api.example"));
        terminal.tmux(&["send-keys", key, "Enter"]);
        terminal.showing(outcome).await;
        assert_eq!(world.apps_on("own").await.len(), deployed);
    }
    assert_eq!(unattended().await.code, Some(0));
    ask_for("'api.example', 'more.example'");
    assert_eq!(unattended().await.code, Some(1));
    assert_eq!(world.phone("own", &["apps"]).one().await["network"], json!(["https://api.example"]));
}

#[tokio::test]
async fn a_server_on_a_socket_is_deployed_even_while_the_daemon_is_stopped() {
    let mut world = with_phone().await;
    world.kill_daemon().await;
    fs::write(world.path("project/about.toml"), "title = 'Budget'").unwrap();
    world.host(&["app", "deploy", "budget", "--socket", "app.sock", "--manifest", "about.toml", "--yes"]).ok().await;
    world.up().await;
    world.phone("own", &["get", "budget", "/"]).fails_with(&["502"]).await;
    Server::on_socket(tokio::net::UnixListener::bind(world.path("project/app.sock")).unwrap());
    assert!(world.page("own", "budget", "/a?x:+y").await.contains("host: localhost\r\n"));
    let listed = world.host(&["app", "list"]).one().await;
    assert_eq!([&listed["title"], &listed["kind"]], ["Budget", "socket"]);

    fs::rename(world.path("project/app.sock"), world.path("project/private.sock")).unwrap();
    std::os::unix::fs::symlink("private.sock", world.path("project/app.sock")).unwrap();
    world.phone("own", &["get", "budget", "/"]).fails_with(&["502"]).await;
}

#[tokio::test]
async fn a_host_holds_its_most_apps_with_the_largest_icons_and_no_more() {
    let world = with_phone().await;
    let icon = "x".repeat(wicket_pairing::app::MAX_ICON);
    let network = json!((0..16).map(|host| format!("{}{host}.example", "a.".repeat(110))).collect::<Vec<_>>());
    let manifest = format!("title = '{}'\nicon = 'icon.svg'\nnetwork = {network}", "🛒".repeat(64));
    let deploy = |app: usize| world.deploy(&format!("app{app}"), &[("app.toml", &manifest), ("icon.svg", &icon)]);
    for app in (0..MAX_APPS).chain([0]) {
        deploy(app).ok().await;
    }
    deploy(MAX_APPS).fails_with(&["at most 32", "app remove"]).await;
    assert_eq!(world.apps_on("own").await.len(), MAX_APPS);
    assert_eq!(world.open("own", "app0").await.listed.network.len(), 16);
}

#[tokio::test]
async fn a_path_that_is_not_utf8_is_deployed_or_refused_and_never_hangs() {
    let world = with_phone().await;
    let folder = world.path("project").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("index.html"), "menu").unwrap();
    let deploy =
        |args: &[&OsStr]| Running::start(world.command("host", &["app", "deploy", "menu", "--yes"]).args(args));
    deploy(&["--socket".as_ref(), folder.join("app.sock").as_ref()]).fails_with(&["not UTF-8"]).await;
    deploy(&[folder.as_ref()]).ok().await;
    assert_eq!(world.page("own", "menu", "/").await, "menu");
}
