//! Whole commands, from start to exit, beside `wicket --version`.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;
use wicket_daemon::policy::DEFAULTS;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_phone::Connection;

use crate::gauge::{own_megabytes, resident_megabytes};
use crate::growth::next_prompt;
use crate::report::{Target, figure, judge};
use crate::world::{WICKET, World};
use crate::{crowd, sized};

pub(crate) async fn ask() {
    let world = crowd::with_phone().await;
    let phone = world.connect("phone").await;
    let daemon = world.daemon.as_ref().unwrap().pid();
    let idle = resident_megabytes(daemon);

    let mut ask = Command::new(WICKET);
    ask.env_clear().args(["ask", "--command", "cargo test", "--home"]).arg(world.path("host"));
    let [version, ask] = tokio::select! {
        never = allow_everything(phone) => match never {},
        times = tokio::task::spawn_blocking(move || in_turns([(&mut version(), None), (&mut ask, None)])) => times.unwrap(),
    };
    let idle_after = resident_megabytes(daemon);

    let [version, ask] = [("wicket --version", version), ("wicket ask", ask)]
        .map(|(name, times)| figure("a command", name, "ms", &times));
    judge("wicket ask", "wicket --version", ask / version, Target::AtMost(3.0));
    judge("idle daemon's memory, in MB", "", idle.max(idle_after), Target::AtMost(25.0));
    figure("of that, not its code", "the daemon", "MB", &[own_megabytes(daemon)]);
}

/// Calls that policy decides alone, with 1,000 rules of all kinds beside the defaults.
pub(crate) async fn hook() {
    let world = World::new().await;
    let rules = |rule: fn(usize) -> String, count| json!((0..count).map(rule).collect::<Vec<_>>());
    let allow = rules(|n| [format!("Bash(task-{n} run *)"), format!("Edit(module-{n}/**)")][n % 2].clone(), 600);
    let ask = rules(|n| format!("WebFetch(domain:host-{n}.example)"), 100);
    let deny = rules(
        |n| {
            [format!("Bash(tool-{n} *)"), format!("Read(**/secret-{n}*)"), format!("Read(~/vault-{n}/**)")][n % 3]
                .clone()
        },
        300,
    );
    let policy = format!("{DEFAULTS}\n[fleet.default]\nallow = {allow}\nask = {ask}\ndeny = {deny}\n");
    std::fs::write(world.path("host/policy.toml"), policy).unwrap();
    std::fs::write(world.path("project/README.md"), "").unwrap();

    let call = |name: &str, event: &str, command: &str, expected: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": "run", "cwd": world.path("project"), "permission_mode": "default",
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        std::fs::write(world.path(name), payload.to_string()).unwrap();
        let mut hook = Command::new(WICKET);
        hook.env_clear().env("HOME", world.path("user")).args(["hook", "claude", "--home"]).arg(world.path("host"));
        let printed = hook.stdin(File::open(world.path(name)).unwrap()).output().unwrap().stdout;
        assert!(String::from_utf8(printed).unwrap().contains(expected));
        (hook, world.path(name))
    };
    let (mut allow, allowed) =
        call("allow", "PermissionRequest", "git status && task-598 run --all | head README.md", "allow");
    let (mut deny, denied) = call("deny", "PreToolUse", "cat ~/vault-299/key", "deny");
    let [version, allow, deny] =
        in_turns([(&mut version(), None), (&mut allow, Some(&allowed)), (&mut deny, Some(&denied))]);
    let version = figure("a command", "wicket --version", "ms", &version);
    for (name, times) in [("hook, allowed by rule", allow), ("hook, denied by rule", deny)] {
        judge(name, "wicket --version", figure("a command", name, "ms", &times) / version, Target::AtMost(2.0));
    }
}

pub(crate) fn version() -> Command {
    let mut command = Command::new(WICKET);
    command.env_clear().arg("--version");
    command
}

async fn allow_everything(mut phone: Connection) -> std::convert::Infallible {
    loop {
        let id = next_prompt(&mut phone).await;
        phone.answer(id, Answer::new(Decision::Allow)).await.unwrap();
    }
}

/// Each command's times in ms. Each may have a file for its input.
pub(crate) fn in_turns<const N: usize>(mut commands: [(&mut Command, Option<&Path>); N]) -> [Vec<f64>; N] {
    let mut times = [const { Vec::new() }; N];
    let (warm_up, rounds) = sized((50, 1000), (0, 2));
    for round in 0..warm_up + rounds {
        for ((command, input), times) in commands.iter_mut().zip(&mut times) {
            command.stdin(input.map_or(Stdio::null(), |path| File::open(path).unwrap().into()));
            let began = Instant::now();
            assert!(command.stdout(Stdio::null()).status().unwrap().success());
            times.extend((round >= warm_up).then(|| began.elapsed().as_secs_f64() * 1e3));
        }
    }
    times
}
