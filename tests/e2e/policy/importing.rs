//! Taking over an agent's own rules at `wicket connect`.

use std::fs;

use serde_json::{Value, json};

use crate::support::process::Running;
use crate::support::terminal::Terminal;
use crate::support::world::World;

async fn with_settings() -> World {
    let world = World::new().await;
    let user = json!({"permissions": {"allow": ["Bash(make:*)", "Bash(python *)"], "deny": ["Bash(make deploy *)"]}});
    fs::write(format!("{}/settings.json", world.folder("user/.claude")), user.to_string()).unwrap();
    let local = json!({"permissions": {"allow": ["Bash(just test)"]}});
    fs::write(format!("{}/settings.local.json", world.folder("shop/.claude")), local.to_string()).unwrap();
    world
}

fn connect(world: &World, more: &[&str]) -> Running {
    let mut command = world.command("host", &[&["connect", "claude"], more].concat());
    Running::start(command.env("HOME", world.path("user")).current_dir(world.path("shop")))
}

async fn verdicts(world: &World, folder: &str) -> Value {
    let mut verdicts = Vec::new();
    for command in ["make all", "make deploy", "python x.py", "just test"] {
        let checked = world.host_in(world.folder(folder), &["policy", "check", "--command", command]);
        verdicts.push(checked.one().await["verdict"].take());
    }
    verdicts.into()
}

#[tokio::test]
async fn a_script_imports_rules_only_with_the_flag_and_never_an_allow_of_arbitrary_code() {
    let world = with_settings().await;
    connect(&world, &[]).one().await;
    assert_eq!(verdicts(&world, "shop").await, json!(["ask", "ask", "ask", "ask"]));

    let left_out = json!({
        "list": "allow", "rule": "Bash(python *)", "project": null, "imported": false, "reason": "it allows arbitrary code",
    });
    let lines = connect(&world, &["--import-rules"]).ok().await;
    assert_eq!((lines.len(), &lines[2]), (5, &left_out));
    assert_eq!(verdicts(&world, "shop").await, json!(["allow", "deny", "ask", "allow"]));
    assert_eq!(verdicts(&world, "blog").await, json!(["allow", "deny", "ask", "ask"]));
    assert_eq!(connect(&world, &["--import-rules"]).ok().await[1..], [left_out]);
}

#[tokio::test]
async fn a_terminal_is_shown_the_rules_and_asked_first() {
    let world = with_settings().await;
    let connect = r#"env -i HOME="$HOME" "$WICKET" connect claude --home ../host"#;
    let terminal = Terminal::running(&world, 100, 60, &format!("cd ../shop; {connect}; {connect}"));
    terminal.shows(&["deny   Bash(make deploy *)", "Bash(just test)", "it allows arbitrary code", "[y/N]"]).await;
    terminal.press("Enter", "hooks are already in").await;
    assert_eq!(verdicts(&world, "shop").await[0], "ask");
    terminal.tmux(&["send-keys", "y"]);
    terminal.press("Enter", "Imported 3 rules").await;
    assert_eq!(verdicts(&world, "shop").await[0], "allow");
}
