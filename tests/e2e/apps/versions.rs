//! What a new version must pass, going back to the last one, and agents' proposals.

use std::fs;

use serde_json::{Value, json};
use wicket_pairing::channel::Purpose;
use wicket_phone::Phone;

use crate::support::apps::{get, send};
use crate::support::probe::{COMMAND, with_phone};
use crate::support::process::{Running, soon, text};
use crate::support::raw_channel::RawChannel;
use crate::support::terminal::Terminal;
use crate::support::world::{WICKET, World};

const NOTES: &str = "/read?path=notes.db";

fn propose(world: &World, app: &str) -> Running {
    world.host(&["ask", "--deploy", app, "--from", &world.folder(&format!("apps/{app}"))])
}

/// Unlike `fails_with`, it takes a message of several lines.
async fn fails(command: Running, code: i32, words: &[&str]) {
    let finished = command.finish().await;
    assert!(finished.code == Some(code) && words.iter().all(|it| finished.stderr.contains(it)), "{finished:?}");
}

async fn prompt(world: &World) -> Value {
    world.prompt_on("own").await;
    world.phone("own", &["prompts"]).one().await
}

#[tokio::test]
async fn only_what_pages_need_is_served_and_the_owner_sees_that_first() {
    let world = with_phone().await;
    let files = [
        ("index.html", "<script src='app.js'></script>"),
        ("app.js", "fetch('menu.json')"),
        ("menu.json", "[]"),
        ("blog.html", "the blog"),
        ("blog/first.html", "an article"),
        ("server.js", "require('http'); 'db.json'"),
        ("db.json", "{}"),
    ];
    assert_eq!(world.deploy("site", &files).one().await["left_out"], json!(["db.json", "server.js"]));
    let app = world.open("own", "site").await;
    for (path, status) in [("/menu.json", 200), ("/server.js", 404), ("/db.json", 404)] {
        assert_eq!(get(&app, path).await.head.status, status, "{path}");
    }
    for (path, page) in [("/blog", "the blog"), ("/blog/", "the blog"), ("/blog/first", "an article")] {
        assert_eq!(get(&app, path).await.body, page, "{path}");
    }
    let listing = get(&app, "/.wicket/files").await.body;
    assert!(listing.contains(r#"{"path":"/menu.json","size":2}"#) && !listing.contains("db.json"), "{listing}");

    fs::write(world.path("apps/site/app.js"), "fetch('db.json')").unwrap();
    let terminal =
        Terminal::running(&world, 120, 40, &format!("$WICKET app deploy site {}", world.folder("apps/site")));
    let screen = terminal.showing("Deploy it?").await;
    assert!(
        screen.contains("can fetch 5 files. These are new:\n  db.json\nThese are left out:")
            && screen.contains("  server.js"),
        "{screen}"
    );
    terminal.press("Enter", "Nothing was deployed").await;
    world.pair_guest("guest", "Grandma").await;
    world.host(&["app", "share", "site", "Grandma"]).ok().await;
    fails(world.host(&["app", "deploy", "site", &world.folder("apps/site")]), 1, &["db.json", "add --yes"]).await;
    assert_eq!(get(&app, "/db.json").await.head.status, 404);
    world.deploy("site", &[("app.toml", "private = ['db.jsno']")]).fails_with(&["`private` names"]).await;
    world.deploy("site", &[("app.toml", "private = ['db.json', 'blog']")]).ok().await;
    for path in ["db.json", "blog/first.html"] {
        world.phone("guest", &["get", "site", path]).fails_with(&["404"]).await;
    }
}

#[tokio::test]
async fn a_folder_that_would_not_open_or_is_unchanged_replaces_nothing() {
    let world = with_phone().await;
    world.deploy("list", &[("index.html", "good")]).ok().await;
    let app = world.open("own", "list").await;
    assert_eq!(world.deploy("list", &[]).one().await["unchanged"], true);
    world.deploy("list", &[("index.html", "<script src='gone.js'>")]).fails_with(&["stays as it was", "gone.js"]).await;
    fs::remove_file(world.path("apps/list/index.html")).unwrap();
    world.deploy("list", &[]).fails_with(&["stays as it was", "no index.html"]).await;
    world.host(&["app", "deploy", "list", "--upstream", "localhost:1"]).fails_with(&["Nothing listens at"]).await;
    // A new version would have closed this channel.
    assert_eq!(get(&app, "/").await.body, "good");
    world.host(&["app", "rollback", "list", "--yes"]).fails_with(&["no earlier version"]).await;
    let refused = world.host(&["app", "deploy", "list", "--upstream", "https://localhost:1"]).finish().await;
    assert!(refused.stderr.contains("speaks plain HTTP"), "{refused:?}");
}

#[tokio::test]
async fn a_server_that_does_not_answer_leaves_the_old_one_and_its_data() {
    let world = with_phone().await;
    world.write_probe("probe", "1", COMMAND);
    world.deploy("probe", &[("notes.db", "from the folder")]).ok().await;
    assert_eq!(world.probe("probe", NOTES).await.unwrap(), "from the folder");
    world.probe("probe", "/write?path=notes.db&text=precious").await.unwrap();
    for (first, words) in [
        ("Path('notes.db').write_text('ruined'); import missing", "No module named 'missing'"),
        ("Path('notes.db').unlink(); del ACTIONS['/']", "answered GET / with 500"),
    ] {
        fails(world.deploy("probe", &[("version.txt", "2"), ("first.py", first)]), 1, &["stays as it was", words])
            .await;
        assert_eq!(world.probe("probe", "/").await.unwrap(), "1");
        assert_eq!(world.probe("probe", NOTES).await.unwrap(), "precious");
    }
    world.deploy_probe("probe", "2", "[server]\ncommand = ['absent']").fails_with(&["neither in the folder nor"]).await;
    assert_eq!(fs::read_dir(world.path("host/apps/staging")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_rollback_returns_a_server_with_or_without_its_data_and_can_be_undone() {
    let world = with_phone().await;
    let state = async || [world.probe("probe", "/").await.unwrap(), world.probe("probe", NOTES).await.unwrap()];
    world.deploy_probe("probe", "1", COMMAND).ok().await;
    world.probe("probe", "/write?path=notes.db&text=old").await.unwrap();
    world.deploy_probe("probe", "2", COMMAND).ok().await;
    world.probe("probe", "/write?path=notes.db&text=new").await.unwrap();
    fails(world.host(&["app", "rollback", "probe"]), 1, &["no terminal", "--yes"]).await;

    let terminal = Terminal::running(&world, 160, 40, "$WICKET app rollback probe");
    terminal.showing("Roll it back?").await;
    terminal.tmux(&["send-keys", "y", "Enter"]);
    terminal.showing("Also return its data").await;
    terminal.tmux(&["send-keys", "y", "Enter"]);
    terminal.showing("until the next deployment: `wicket app rollback probe --data`").await;
    assert_eq!(state().await, ["1", "old"]);
    world.host(&["app", "rollback", "probe", "--data", "--yes"]).ok().await;
    assert_eq!(state().await, ["2", "new"]);
    world.host(&["app", "rollback", "probe", "--yes"]).ok().await;
    assert_eq!(state().await, ["1", "new"]);

    // The server's data outlasts versions that have none.
    fs::remove_file(world.path("apps/probe/app.toml")).unwrap();
    fails(world.host(&["app", "deploy", "probe", &world.folder("apps/probe")]), 1, &["this version has none"]).await;
    for page in ["closed", "still closed"] {
        world.deploy("probe", &[("index.html", page)]).ok().await;
    }
    world.deploy_probe("probe", "3", COMMAND).ok().await;
    assert_eq!(state().await, ["3", "new"]);
}

#[tokio::test]
async fn no_deployment_hides_a_servers_data_or_deletes_what_a_rollback_has_undone() {
    let world = with_phone().await;
    world.deploy_probe("probe", "1", COMMAND).ok().await;
    world.probe("probe", "/write?path=db.json&text=live").await.unwrap();
    world.deploy("probe", &[("db.json", "from a test run")]).fails_with(&["would hide", r#"data = ["db.json"]"#]).await;
    world.deploy_probe("probe", "2", &format!("{COMMAND}data = ['db.json']")).ok().await;
    assert_eq!(world.probe("probe", "/read?path=db.json").await.unwrap(), "live");

    world.probe("probe", "/write?path=db.json&text=precious").await.unwrap();
    world.host(&["app", "rollback", "probe", "--data", "--yes"]).ok().await;
    world.deploy("probe", &[("version.txt", "3")]).ok().await;
    let undone = fs::read_dir(world.path("host/apps/undone/probe")).unwrap().flatten().next().unwrap().path();
    assert_eq!(fs::read_to_string(undone.join("app/db.json")).unwrap(), "precious");
    assert_eq!(world.probe("probe", "/read?path=db.json").await.unwrap(), "live");
}

#[tokio::test]
async fn a_rollback_returns_shared_data_and_lets_no_change_count_twice() {
    let mut world = with_phone().await;
    let count = async |world: &World, id: &str| {
        let (app, url) = (world.open("own", "list").await, "/.wicket/data/count");
        assert_eq!(send(&app, "POST", url, &[("change-id", id)], r#"{"increment":1}"#).await.head.status, 204);
        get(&app, url).await.body
    };
    world.deploy("list", &[("index.html", "1")]).ok().await;
    assert_eq!([count(&world, "a:1").await, count(&world, "a:1").await], ["1", "1"]);
    world.deploy("list", &[("index.html", "2")]).ok().await;
    assert_eq!([count(&world, "a:2").await, count(&world, "a:3").await], ["2", "3"]);
    world.kill_daemon().await;
    world.host(&["app", "rollback", "list", "--data", "--yes"]).ok().await;
    world.up().await;
    assert_eq!([world.page("own", "list", "/").await, count(&world, "a:3").await], ["1", "1"]);
    world.host(&["app", "rollback", "list", "--data", "--yes"]).ok().await;
    assert_eq!([world.page("own", "list", "/").await, count(&world, "b:1").await], ["2", "4"]);
}

#[tokio::test]
async fn a_proposal_shows_what_changes_and_its_preview_gets_nothing_of_the_real_app() {
    let world = with_phone().await;
    world.pair_guest("guest", "Grandma").await;
    world.set_secret("probe", "API_KEY", "the value").ok().await;
    let photos = world.folder("user/Photos");
    fs::write(world.path("user/Photos/cat"), "a cat").unwrap();
    world.deploy_probe("probe", "1\n", &format!("secrets = ['API_KEY']\n{COMMAND}")).ok().await;
    world.probe("probe", "/write?path=notes.db&text=precious").await.unwrap();
    fails(propose(&world, "probe"), 3, &["same as the deployed version"]).await;

    world.write_probe("probe", "2\n", &format!("secrets = ['API_KEY']\n{COMMAND}read = ['{photos}']"));
    // Larger than one piece.
    fs::write(world.path("apps/probe/large.bin"), vec![0; 3 << 20]).unwrap();
    let proposing = propose(&world, "probe");
    let prompt = prompt(&world).await;
    let (id, shown) = (text(&prompt["id"]), prompt.to_string());
    for expected in [r"-1\n+2\n", &format!("reads: {photos}"), "Newly asks for", "3145728 bytes", "changes_system"] {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    // What the agent does to the folder from here on changes nothing.
    fs::write(world.path("apps/probe/version.txt"), "swapped").unwrap();

    let preview = format!("proposal/{id}");
    assert_eq!(world.probe(&preview, "/").await.unwrap(), "2\n");
    assert_eq!(world.probe(&preview, "/env?name=API_KEY").await.unwrap(), "preview");
    for target in [NOTES, &format!("/read?path={photos}/cat")] {
        assert!(world.probe(&preview, target).await.unwrap_err().contains("FileNotFound"));
    }
    let may_open = async |phone: &str| {
        soon(Phone::at(&world.path(phone)).open_app(&RawChannel::host_of(&world, phone), &preview, Purpose::AppV2))
            .await
            .is_ok()
    };
    assert!(!may_open("guest").await);
    assert_eq!(world.probe("probe", "/").await.unwrap(), "1\n");

    world.phone("own", &["answer", id, "allow"]).ok().await;
    assert_eq!(proposing.one().await["answer"], "allow");
    assert!(!may_open("own").await);
    assert_eq!(
        [world.probe("probe", "/").await.unwrap(), world.probe("probe", NOTES).await.unwrap()],
        ["2\n", "precious"]
    );
    let records = world.host(&["audit"]).ok().await;
    assert!(
        records.iter().any(|it| it["by"] == "own" && text(&it["what"]).starts_with("probe, deployed")),
        "{records:?}"
    );
}

#[tokio::test]
async fn a_proposal_that_is_denied_fails_or_is_overtaken_deploys_nothing() {
    let world = with_phone().await;
    world.deploy_probe("probe", "1", COMMAND).ok().await;
    let answer = async |decision: &str| {
        world.phone("own", &["answer", &world.prompt_on("own").await, decision]).ok().await;
    };
    world.write_probe("probe", "2", COMMAND);
    let denied = propose(&world, "probe");
    answer("deny").await;
    assert_eq!(denied.finish().await.code, Some(1));

    fs::write(world.path("apps/probe/first.py"), "import missing").unwrap();
    let failing = propose(&world, "probe");
    answer("allow").await;
    fails(failing, 3, &["No module named 'missing'"]).await;
    assert_eq!(world.probe("probe", "/").await.unwrap(), "1");

    fs::remove_file(world.path("apps/probe/first.py")).unwrap();
    let overtaken = propose(&world, "probe");
    world.prompt_on("own").await;
    world.deploy_probe("probe", "3", COMMAND).ok().await;
    answer("allow").await;
    fails(overtaken, 3, &["deployed again meanwhile"]).await;
    assert_eq!(world.probe("probe", "/").await.unwrap(), "3");

    std::os::unix::fs::symlink(world.path("host/keys.json"), world.path("apps/probe/keys.json")).unwrap();
    fails(propose(&world, "probe"), 3, &["apps/probe/keys.json", "leads out of the folder"]).await;
    assert_eq!(fs::read_dir(world.path("host/apps/staging")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_confined_agent_can_propose_a_new_app_but_not_deploy_it() {
    let world = with_phone().await;
    world.host(&["app", "new", "chores"]).ok().await;
    world.host(&["app", "new", "chores"]).fails_with(&["left as it is"]).await;
    let instructions = fs::read_to_string(world.path("project/chores/AGENTS.md")).unwrap();
    let command = instructions.lines().find(|line| line.starts_with("wicket ")).unwrap();
    let verdict =
        async |command: &str| world.host(&["policy", "check", "--command", command]).one().await["verdict"].take();
    assert_ne!(verdict(command).await, "deny");
    assert_eq!(verdict("wicket app deploy chores .").await, "deny");

    world.folder("user");
    let script = format!("cd chores; wicket app deploy chores . --yes || {command}");
    let confined =
        Running::start(world.program(WICKET).args(["--home", &world.folder("host"), "run", "--", "sh", "-c", &script]));
    let id = world.prompt_on("own").await;
    assert!(world.apps_on("own").await.is_empty());
    world.phone("own", &["answer", &id, "allow"]).ok().await;
    let finished = confined.finish().await;
    assert!(finished.code == Some(0) && finished.stdout.contains("chores is deployed"), "{finished:?}");
    assert_eq!(world.listed("chores").await["title"], "Chores");
    assert!(world.page("own", "chores", "/").await.contains("<form"));
    world.phone("own", &["get", "chores", "AGENTS.md"]).fails_with(&["404"]).await;
}
