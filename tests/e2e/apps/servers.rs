//! The servers that wicket runs for apps.

use std::fs;
use std::os::unix::fs::symlink;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::support::apps::{get, send};
use crate::support::backup::{back_up, lose_home, restore};
use crate::support::probe::{COMMAND, with_phone};
use crate::support::process::{text, until};

/// A server on loopback that answers every connection. Returns its URL.
async fn outside_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut open = Vec::new();
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\noutside").await;
            open.push(stream);
        }
    });
    url
}

#[tokio::test]
async fn a_server_reaches_its_own_files_and_what_was_granted_and_nothing_else() {
    let world = with_phone().await;
    let (named, unnamed) = (outside_server().await, outside_server().await);
    let [photos, inbox] = ["user/Photos", "user/Inbox"].map(|name| world.folder(name));
    fs::write(world.path("user/diary"), "private").unwrap();
    fs::write(world.path("user/Photos/cat"), "a cat").unwrap();
    world.deploy_probe("other", "1", COMMAND).ok().await;
    world.probe("other", "/write?path=$WICKET_DATA/theirs&text=private").await.unwrap();
    let states = fs::read_dir(world.path("host/apps/state")).unwrap();
    let theirs = states.flatten().next().unwrap().path().join("data/theirs");
    assert_eq!(fs::read_to_string(&theirs).unwrap(), "private");
    world.write_probe(
        "probe",
        "1",
        &format!("network = ['{named}']\n{COMMAND}read = ['~/Photos']\nwrite = ['{inbox}']"),
    );
    world.deploy("probe", &[(".env", "private"), ("lib/a.py", "")]).ok().await;

    for path in [world.path("user/diary"), world.path("host/keys.json"), theirs, world.path("apps/probe/server.py")] {
        let read = world.probe("probe", &format!("/read?path={}", path.display())).await;
        assert!(read.as_ref().is_err_and(|error| error.contains("FileNotFound")), "{path:?}: {read:?}");
    }
    for (target, failure) in [
        ("/read?path=.env".into(), "FileNotFound"),
        ("/read?path=$WICKET_DATA/theirs".into(), "FileNotFound"),
        ("/write?path=server.py&text=x".into(), "Read-only"),
        ("/write?path=lib/new.py&text=x".into(), "Read-only"),
        (format!("/write?path={photos}/cat&text=x"), "Read-only"),
        (format!("/unix?path={}", world.path("host/admin.sock").display()), "FileNotFound"),
        (format!("/fetch?url={unnamed}"), "Connection refused"),
        ("/fetch?url=http://unnamed.invalid/".into(), "403"),
        ("/env?name=DBUS_SYSTEM_BUS_ADDRESS".into(), "KeyError"),
    ] {
        let refused = world.probe("probe", &target).await;
        assert!(refused.as_ref().is_err_and(|error| error.contains(failure)), "{target}: {refused:?}");
    }
    assert!(world.app_log("probe").await.contains("Refused a connection to unnamed.invalid:80"));
    assert!(world.probe("other", &format!("/fetch?url={named}")).await.unwrap_err().contains("Connection refused"));
    assert_eq!(world.probe("probe", &format!("/fetch?url={named}")).await.unwrap(), "outside");
    assert_eq!(world.probe("probe", &format!("/read?path={photos}/cat")).await.unwrap(), "a cat");
    world.probe("probe", &format!("/write?path={inbox}/new&text=sent")).await.unwrap();
    assert_eq!(fs::read_to_string(world.path("user/Inbox/new")).unwrap(), "sent");
    assert!(world.probe("probe", "/server.py").await.unwrap_err().contains("KeyError"), "wicket serves no file");
}

#[tokio::test]
async fn no_link_widens_what_a_server_reaches() {
    let world = with_phone().await;
    let (shared, private) = (world.folder("user/Shared"), world.folder("user/Private"));
    for (folder, words) in
        [("~", "it is your home"), (&world.folder("host/apps"), "wicket's home"), ("x", "with / or ~/")]
    {
        world.deploy_probe("probe", "1", &format!("{COMMAND}read = ['{folder}']")).fails_with(&["`read`", words]).await;
    }
    world.deploy_probe("probe", "1", &format!("{COMMAND}read = ['{shared}']")).ok().await;

    // The next version has a file where the server has left a link.
    world.probe("probe", &format!("/link?path=later.txt&to={private}/planted")).await.unwrap();
    world.deploy("probe", &[("later.txt", "its own")]).ok().await;
    assert_eq!(world.probe("probe", "/read?path=later.txt").await.unwrap(), "its own");
    assert_eq!(fs::read_dir(&private).unwrap().count(), 0);

    let socket = world.path("host/admin.sock");
    world.probe("probe", &format!("/link?path=/tmp/server.sock&to={}", socket.display())).await.unwrap();
    assert_eq!(world.probe("probe", "/").await.unwrap(), "1");

    fs::remove_dir(&shared).unwrap();
    symlink(&private, &shared).unwrap();
    world.set_secret("probe", "RESTART", "x").ok().await;
    assert!(world.probe("probe", "/").await.unwrap_err().contains("not running"));
    assert!(text(&world.listed("probe").await["problems"][0]).contains("has become a link"));
}

#[tokio::test]
async fn a_server_starts_on_a_request_stops_when_idle_and_keeps_what_it_wrote() {
    let mut world = with_phone().await;
    world.deploy_probe("probe", "1", "[server]\ncommand = ['python3', 'server.py', 'socket']\nidle = 3").ok().await;
    assert_eq!((world.confined_processes(), text(&world.listed("probe").await["server"])), (0, "idle"));
    let places = ["$WICKET_DATA/a", "beside.txt", "$HOME/a"];
    for place in places {
        world.probe("probe", &format!("/write?path={place}&text=kept")).await.unwrap();
    }
    assert!(world.confined_processes() > 0);
    until(async || world.app_log("probe").await.contains("stopping\"\n\"wicket has stopped the server")).await;
    assert_eq!((world.confined_processes(), text(&world.listed("probe").await["server"])), (0, "idle"));

    world.deploy_probe("probe", "2", COMMAND).ok().await;
    assert_eq!(world.probe("probe", "/").await.unwrap(), "2");
    assert_eq!(world.listed("probe").await["server"], "running");
    world.kill_daemon().await;
    until(async || world.confined_processes() == 0).await;
    assert_eq!(world.host(&["app", "remove", "probe"]).one().await["data_kept"], true);
    world.deploy_probe("probe", "3", COMMAND).ok().await;
    world.up().await;
    for place in places {
        assert_eq!(world.probe("probe", &format!("/read?path={place}")).await.unwrap(), "kept");
    }
    world.host(&["app", "remove", "probe", "--data"]).ok().await;
    let left = |folder: &str| fs::read_dir(world.path("host/apps").join(folder)).unwrap().count();
    assert_eq!((world.confined_processes(), ["state", "kept", "snapshots", "logs"].map(left)), (0, [0; 4]));
}

#[tokio::test]
async fn a_server_that_fails_is_shown_as_down_and_comes_back_by_itself() {
    let world = with_phone().await;
    let flags = world.folder("user/flags");
    world.write_probe("probe", "1", &format!("{COMMAND}read = ['{flags}']"));
    world
        .deploy("probe", &[("first.py", &format!("assert not Path('{flags}/broken').exists(), 'no luck'"))])
        .ok()
        .await;
    assert_eq!(world.probe("probe", "/").await.unwrap(), "1");
    fs::write(world.path("user/flags/broken"), "").unwrap();
    world.probe("probe", "/exit").await.unwrap_err();

    until(async || world.app_log("probe").await.matches("did not start").count() >= 2).await;
    let log = world.host(&["app", "logs", "probe"]).ok().await;
    let time_of = |words: &str| log.iter().rfind(|line| text(&line["text"]).contains(words)).unwrap()["at"].as_u64();
    assert!(time_of("did not start").unwrap() - time_of("exited with code 7").unwrap() >= 3, "it waits 1 s, then 2 s");
    assert!(world.app_log("probe").await.contains("AssertionError: no luck"));
    assert_eq!(world.listed("probe").await["server"], "down");
    let checks = world.host(&["doctor"]).finish().await.lines();
    assert!(checks.iter().any(|check| check["check"] == "apps" && text(&check["detail"]).contains("probe is down")));
    let reply = get(&world.open("own", "probe").await, "/").await;
    reply.is_page(502, "not running");
    assert_eq!(reply.header("wicket-problem"), Some("down"));

    fs::remove_file(world.path("user/flags/broken")).unwrap();
    until(async || world.listed("probe").await["server"] == "running").await;
}

#[tokio::test]
async fn a_server_over_its_memory_or_its_processes_is_ended() {
    let world = with_phone().await;
    for (app, within, over, words) in [
        ("memory", "/memory?megabytes=8", "/memory?megabytes=80", "over 64 MiB of memory"),
        ("threads", "/threads?count=200", "/threads?count=60", "over 256 processes and threads"),
    ] {
        world.deploy_probe(app, "1", &format!("{COMMAND}memory = 64")).ok().await;
        world.probe(app, within).await.unwrap();
        assert_eq!(world.listed(app).await["server"], "running");
        let _ = world.probe(app, over).await;
        until(async || world.app_log(app).await.contains(words)).await;
    }
}

#[tokio::test]
async fn a_secret_reaches_only_the_server_that_was_granted_it() {
    let world = with_phone().await;
    let manifest = format!("secrets = ['API_KEY']\n{COMMAND}");
    world.deploy_probe("probe", "1", &manifest).fails_with(&["`wicket app secret probe API_KEY`"]).await;
    world.set_secret("probe", "API_KEY", "\n").fails_with(&["is not empty"]).await;
    world.set_secret("probe", "PORT", "1").fails_with(&["sets itself"]).await;
    world.set_secret("probe", "API_KEY", "\u{feff}first-value\r\n").ok().await;
    world.set_secret("probe", "UNASKED", "unasked-value").ok().await;
    world.deploy_probe("probe", "1", &manifest).ok().await;
    assert_eq!(world.probe("probe", "/env?name=API_KEY").await.unwrap(), "first-value");
    world.probe("probe", "/env?name=UNASKED").await.unwrap_err();

    world.set_secret("probe", "API_KEY", "second\nline of the value\n").ok().await;
    assert_eq!(world.probe("probe", "/env?name=API_KEY").await.unwrap(), "second\nline of the value");
    world.set_secret("probe", "API_KEY", "third-value").ok().await;
    world.probe("probe", "/print?name=API_KEY").await.unwrap();
    until(async || world.app_log("probe").await.contains("the value is [secret]")).await;
    let failed = world.deploy("probe", &[("first.py", "raise Exception(os.environ['API_KEY'])")]).finish().await;
    assert!(failed.stderr.contains("Exception: [secret]") && !failed.stderr.contains("third-value"), "{failed:?}");
    let holders = world.program("grep").args(["-rl", "third-value"]).arg(world.path("host")).output().await.unwrap();
    assert_eq!(
        String::from_utf8_lossy(&holders.stdout).trim(),
        world.path("host/apps/secrets/probe.json").to_str().unwrap()
    );
}

#[tokio::test]
async fn a_backup_brings_back_each_apps_files_data_and_secrets() {
    let mut world = with_phone().await;
    world.deploy("list", &[("index.html", "the list")]).ok().await;
    world.set_secret("probe", "API_KEY", "the value").ok().await;
    world.deploy_probe("probe", "1", &format!("secrets = ['API_KEY']\n{COMMAND}")).ok().await;
    world.probe("probe", "/write?path=notes.db&text=kept").await.unwrap();
    world.probe("probe", &format!("/link?path=way&to={}", world.path("host/keys.json").display())).await.unwrap();
    back_up(&world).await;
    lose_home(&mut world).await;
    restore(&world).ok().await;
    world.host(&["confirm", "own"]).ok().await;
    world.up().await;

    assert_eq!(world.page("own", "list", "/").await, "the list");
    assert_eq!(world.probe("probe", "/read?path=notes.db").await.unwrap(), "kept");
    assert_eq!(world.probe("probe", "/env?name=API_KEY").await.unwrap(), "the value");
    assert!(world.probe("probe", "/read?path=way").await.unwrap_err().contains("FileNotFound"));
}

#[tokio::test]
async fn a_viewer_can_sign_in_only_where_that_was_granted_and_the_owner_hears_of_other_forms() {
    let world = with_phone().await;
    world.deploy_probe("probe", "1", COMMAND).ok().await;
    world.pair_guest("guest", "Grandma").await;
    world.host(&["app", "share", "probe", "Grandma"]).ok().await;
    let refused = send(&world.open("guest", "probe").await, "POST", "/login?next=/", &[], "").await;
    assert_eq!((refused.head.status, refused.header("wicket-problem")), (403, Some("view_only")));
    let problem = world.listed("probe").await["problems"][0].take();
    assert!(text(&problem).starts_with("Grandma may only view") && text(&problem).contains(r#"login = ["/login"]"#));

    world.deploy_probe("probe", "1", &format!("login = ['/login']\n{COMMAND}")).ok().await;
    let app = world.open("guest", "probe").await;
    assert_eq!(send(&app, "POST", "/login", &[], "").await.body, "signed in");
    assert_eq!(world.listed("probe").await["problems"], serde_json::json!([]));
    for (method, target) in [("PUT", "/login"), ("POST", "/login/x"), ("POST", "/write"), ("POST", "/.wicket/notify")] {
        assert_eq!(send(&app, method, target, &[], "").await.head.status, 403, "{method} {target}");
    }
}
