//! The widths and the reach of "Allow always", through the hook, the native client and `wicket policy`.

use serde_json::{Value, json};

use crate::support::hooks::{asks, bash, behavior, hook};
use crate::support::process::{Running, text};
use crate::support::world::World;

const ANY_TEST: &str = "Bash(npm test *) except (risky forms)";

async fn verdict(world: &World, folder: &str, command: &str) -> Value {
    world.host_in(world.folder(folder), &["policy", "check", "--command", command]).one().await["verdict"].take()
}

async fn own_rules(world: &World) -> Vec<Value> {
    let mut rules = world.host(&["policy"]).ok().await;
    rules.retain(|rule| !rule["project"].is_null());
    rules
}

#[tokio::test]
async fn a_chosen_width_holds_in_its_project_alone_and_answers_the_prompts_that_wait_there() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let first = asks(&world, "npm test -- cart");
    let prompt = world.phone("a", &["prompts", "--wait"]).one().await;
    let rules = [0, 1].map(|at| &prompt["offers"][at]["rules"]);
    assert_eq!(json!(rules), json!([["Bash(npm test -- cart)"], [ANY_TEST]]));
    let second = asks(&world, "npm test -- checkout");
    let _elsewhere = hook(&world, "permission-request-bash", bash(&world, "blog", "npm test -- cart"));
    world.until_status("prompts", 3).await;

    let id = text(&prompt["id"]);
    world.phone("a", &["answer", id, "always", "--offer", "9"]).fails_with(&["does not offer"]).await;
    world.phone("a", &["answer", id, "allow", "--for-run"]).fails_with(&["`always`"]).await;
    world.phone("a", &["answer", id, "always", "--offer", "2"]).ok().await;
    assert_eq!([behavior(first).await, behavior(second).await], ["allow", "allow"]);
    assert_eq!(world.phone("a", &["prompts"]).one().await["folder"], world.folder("blog"));
    let released = world.host(&["audit", "--by", "policy"]).one().await;
    assert_eq!(json!([released["what"], released["rules"]]), json!(["npm test -- checkout", [ANY_TEST]]));

    let project = world.folder("project");
    assert_eq!(own_rules(&world).await[0]["project"], project);
    world.host(&["policy", "remove", ANY_TEST]).fails_with(&["--project"]).await;
    world.host(&["policy", "remove", ANY_TEST, "--project", &project]).one().await;
    assert_eq!(verdict(&world, "project", "npm test").await, "ask");
}

#[tokio::test]
async fn a_runs_rules_outlast_the_daemon_and_can_be_removed_while_it_is_stopped() {
    let mut world = World::new().await;
    world.pair("lost", &[]).await;
    for command in ["npm test", "cargo build"] {
        let asker = asks(&world, command);
        world.phone("lost", &["answer", &world.prompt_on("lost").await, "always", "--for-run"]).ok().await;
        assert_eq!(behavior(asker).await, "allow");
    }
    assert_eq!(verdict(&world, "project", "npm test").await, "ask");
    world.kill_daemon().await;
    world.up().await;
    assert_eq!(behavior(asks(&world, "npm test -- cart")).await, "allow");

    world.kill_daemon().await;
    let run = own_rules(&world).await[0]["run"].take();
    world.host(&["policy", "remove", "Bash(npm test *)", "--run", &text(&run)[..8]]).one().await;
    let said = Running::start(&mut world.plain("host", &["revoke", "lost", "--remove-rules"])).finish().await.stdout;
    let rules = said.split_once("It added these rules").unwrap().1;
    assert!(
        rules.contains("Bash(cargo build *)") && rules.contains("for the run") && !rules.contains("Bash(npm"),
        "{said}"
    );
    world.up().await;
    assert_eq!(own_rules(&world).await, [Value::Null; 0]);
}

#[tokio::test]
async fn the_desk_adds_a_rule_to_a_project_by_any_of_its_names() {
    let world = World::new().await;
    let shop = world.folder("my shop");
    std::os::unix::fs::symlink(&shop, world.path("link")).unwrap();
    let added =
        world.host_in(world.path(""), &["policy", "add", "deny", "Bash(ls *)", "--project", "link/"]).one().await;
    assert_eq!(added["project"], shop);
    assert_eq!([verdict(&world, "my shop", "ls").await, verdict(&world, "blog", "ls").await], ["deny", "allow"]);
    world.host(&["policy", "add", "allow", "Bash(make)", "--project", "missing"]).fails_with(&["not a folder"]).await;
    // A fleet's name must not reach the denials of its projects.
    world.host(&["policy", "remove", "Bash(ls *)", "--fleet", "default"]).fails_with(&["no rule"]).await;

    std::fs::remove_dir(&shop).unwrap();
    world.host(&["policy", "remove", "Bash(ls *)", "--project", &format!("{shop}/")]).one().await;
}
