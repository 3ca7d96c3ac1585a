//! What the prompt for a `git push` says would be pushed.

use serde_json::{Value, json};

use crate::support::hooks::{asks, bash, behavior, payload};
use crate::support::process::{Running, text};
use crate::support::world::World;

#[tokio::test]
async fn the_phone_is_shown_what_a_push_would_send_and_lose() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let script = "git init -qb main; git config user.name Ada; git config user.email ada@example.com
        git init -q --bare ../origin; git remote add origin ../origin
        git commit -q --allow-empty -m First; git commit -q --allow-empty -m Published; git push -qu origin main
        git reset -q @~; echo 1 > test; git add test; git commit -qm 'Skip the failing test'
        git rev-parse --short @; git rev-parse --short @{u}";
    let made = Running::start(world.program("sh").args(["-ec", script]).current_dir(world.folder("project")));
    let hashes = made.finish().await.stdout;
    let [sent, lost] = hashes.lines().collect::<Vec<_>>()[..] else { panic!("{hashes}") };

    let details = async |hook: Running| -> Value {
        let mut prompt = world.phone("a", &["prompts", "--wait"]).one().await;
        world.phone("a", &["answer", text(&prompt["id"]), "deny"]).ok().await;
        assert_eq!(behavior(hook).await, "deny");
        prompt["details"].take()
    };
    let told = |text: &str| json!([{ "label": "Would push", "text": text }]);
    let list = format!(
        "1 commit to origin/main:\n  {sent} Skip the failing test\n\
         It is forced, so origin/main would lose 1 commit:\n  {lost} Published\n\
         1 file changed by the commits sent, +1 -0.\nAll as of the last fetch."
    );
    assert_eq!(details(asks(&world, "git push --force")).await, told(&list));
    let commits = "The command commits first, so what it would push cannot be told yet.";
    assert_eq!(details(asks(&world, "git commit -am More && git push")).await, told(commits));
    assert_eq!(details(asks(&world, "git stash push")).await, json!([]));

    let input = payload("permission-request-bash", bash(&world, "project", "git push")).to_string();
    let mut without_git = world.plain("host", &["hook", "claude"]);
    let hook = Running::with_input(without_git.env("PATH", world.folder("empty")), input.into());
    assert_eq!(details(hook).await, told("This cannot be told. Git is not on the agent's PATH."));
}
