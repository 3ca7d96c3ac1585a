//! `wicket board` in a real terminal, at 80 by 24.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use wicket_api::ask::RunEvent;
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::Action;

use crate::support::follower::{Follower, words};
use crate::support::process::{Running, text, until};
use crate::support::relay::sockets;
use crate::support::terminal::{Terminal, board};
use crate::support::world::World;

/// The answer keys are shown once they work.
const READY: &str = "a allow";

fn hook(world: &World, event: &str, mut payload: Value) -> Running {
    let common = json!({
        "hook_event_name": event, "session_id": "run", "cwd": world.folder("project"), "permission_mode": "default",
    });
    payload.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    Running::with_input(&mut world.plain("host", &["hook", "claude"]), payload.to_string().into())
}

fn request(world: &World, tool: &str, input: Value) -> Running {
    hook(world, "PermissionRequest", json!({"tool_name": tool, "tool_input": input}))
}

fn fetch(world: &World) -> Running {
    request(world, "WebFetch", json!({"url": "https://example.com/guide"}))
}

async fn decision(hook: Running) -> Value {
    hook.one().await["hookSpecificOutput"]["decision"].take()
}

fn policy(world: &World) -> String {
    fs::read_to_string(world.path("host/policy.toml")).unwrap()
}

#[tokio::test]
async fn the_board_has_no_network_socket() {
    let world = World::new().await;
    let board = Terminal::running(&world, 80, 24, r#"sh -c 'echo $$ >pid; exec "$WICKET" board'"#);
    board.showing("q quit").await;
    let _asker = fetch(&world);
    board.showing(READY).await;
    let pid = fs::read_to_string(world.path("project/pid")).unwrap().trim().parse().unwrap();
    assert_eq!(sockets(pid, &["tcp", "tcp6", "udp", "udp6", "udplite", "raw", "raw6"]), [""; 0]);
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|it| it.ok()?.path().read_link().ok());
    assert!(open.into_iter().any(|file| file.to_string_lossy().starts_with("socket:")), "this is the board's process");
}

#[tokio::test]
async fn a_diff_is_coloured_and_can_be_allowed_denied_or_stopped() {
    let world = World::new().await;
    let (board, path) = (board(&world).await, world.path("project/notes.txt"));
    fs::write(&path, "one\n\ttwo\n").unwrap();
    let edit = || request(&world, "Edit", json!({"file_path": path, "old_string": "two", "new_string": "三"}));

    let asker = edit();
    board.shows(&["wicket on laptop", "connected · at the desk", "│ -    two", "│ +    三", READY]).await;
    let colours = board.tmux(&["capture-pane", "-p", "-e"]);
    for (text, colour) in [("-    two", "38;5;1m"), ("+    三", "38;5;2m")] {
        assert!(colours.lines().any(|line| line.contains(text) && line.contains(colour)), "{colours:?}");
    }
    board.press("a", "Allowed: Edit").await;
    assert_eq!(decision(asker).await["behavior"], "allow");

    board.showing("No prompt waits").await;
    let asker = edit();
    board.showing(READY).await;
    board.press("f", "Feedback for the agent").await;
    board.press("q", "q█").await;
    board.paste("uite\nwrong", true, "wrong█").await;
    board.press("Enter", "No prompt waits").await;
    let denied = decision(asker).await;
    assert!(denied["behavior"] == "deny" && text(&denied["message"]).contains("quite\nwrong"), "{denied}");

    let asker = edit();
    board.showing(READY).await;
    board.press("f", "Feedback for the agent").await;
    let longest = format!("{}DO NOT PUSH", "x".repeat(wicket_pairing::prompt::MAX_FEEDBACK - 11));
    board.paste(&format!("{longest}!"), true, "Too long to send").await;
    board.tmux(&["send-keys", "Enter"]);
    board.press("BSpace", "Feedback for the agent").await;
    board.press("Enter", "No prompt waits").await;
    assert!(text(&decision(asker).await["message"]).contains(&longest));

    let asker = edit();
    board.showing(READY).await;
    board.press("s", "Denied and stopped").await;
    assert_eq!(decision(asker).await["interrupt"], true);
}

#[tokio::test]
async fn always_can_take_a_wider_offer_for_one_run() {
    let world = World::new().await;
    let (board, asker) = (board(&world).await, request(&world, "Bash", json!({"command": "npm test -- cart"})));
    board.showing("A allow always").await;
    board.press("A", "r only for this run").await;
    board.shows(&["│ Bash(npm test -- cart)", "│ Bash(npm test *)"]).await;
    board.tmux(&["send-keys", "Down"]);
    board.press("r", "Allowed for this run").await;
    assert_eq!(decision(asker).await["behavior"], "allow");
    assert_eq!(decision(request(&world, "Bash", json!({"command": "npm test"}))).await["behavior"], "allow");
    assert!(!policy(&world).contains("[project"));
}

#[tokio::test]
async fn always_shows_its_rule_first_and_a_cut_prompt_takes_one_more_step() {
    let world = World::new().await;
    let (board, asker) = (board(&world).await, fetch(&world));
    board.showing("A allow always").await;
    board.press("A", "add these rules to the project").await;
    board.showing("│ WebFetch(domain:example.com)").await;
    assert!(!policy(&world).contains("domain:example.com"));
    board.press("y", "No prompt waits").await;
    assert!(decision(asker).await["behavior"] == "allow" && policy(&world).contains("domain:example.com"));

    let input = json!({"file_path": world.path("project/big"), "content": "123456789\n".repeat(50_000)});
    let asker = request(&world, "Write", input);
    board.shows(&["! Cut: ", READY]).await;
    board.press("End", "The rest is cut").await;
    board.press("a", "U allow it unseen").await;
    assert_eq!(world.host(&["status"]).one().await["prompts"], 1);
    board.press("U", "Allowed: Create").await;
    assert_eq!(decision(asker).await["behavior"], "allow");
}

#[tokio::test]
async fn questions_plans_and_finished_turns_have_answers_of_their_own() {
    let world = World::new().await;
    let board = board(&world).await;
    let options = json!([{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": ""}]);
    let question = |text, multiple| json!({"question": text, "options": options, "multiSelect": multiple});
    let questions = [question("First?", false), question("Test on?", true), question("Last?", false)];
    let asker = request(&world, "AskUserQuestion", json!({"questions": questions}));
    assert!(!board.showing("Enter answer").await.contains(READY));
    for (key, text) in [
        ("Enter", "Question 1 of 3"),
        ("Down", "> - Postgres"),
        ("Enter", "Question 2 of 3"),
        ("Space", "[x] SQLite"),
        ("Down", "> [ ] Postgres"),
        ("Space", "[x] Postgres"),
        ("Enter", "Question 3 of 3"),
        ("Down", "> - Postgres"),
        ("Down", "> Write an answer"),
        ("Enter", "Your answer"),
        ("x", "x█"),
        ("Enter", "No prompt waits"),
    ] {
        board.press(key, text).await;
    }
    let answers = json!({"First?": "Postgres", "Test on?": "SQLite, Postgres", "Last?": "x"});
    assert_eq!(decision(asker).await["updatedInput"]["answers"], answers);

    for (key, behavior) in [("a", "allow"), ("d", "deny")] {
        let asker = request(&world, "ExitPlanMode", json!({"plan": "1. Add the table."}));
        board.shows(&["│ 1. Add the table.", "a approve   d reject"]).await;
        board.press(key, "No prompt waits").await;
        assert_eq!(decision(asker).await["behavior"], behavior);
    }

    board.press("w", "connected · away").await;
    let finished = hook(&world, "Stop", json!({"last_assistant_message": "The table is in."}));
    board.shows(&["│ The table is in.", "r reply"]).await;
    board.press("r", "Next instruction").await;
    board.paste("Now test it", false, "Now test it█").await;
    board.press("Enter", "Replied to").await;
    assert!(finished.finish().await.stderr.contains("Now test it"));
}

#[tokio::test]
async fn long_and_disguised_commands_can_be_read_to_their_end() {
    let world = World::new().await;
    let board = board(&world).await;
    let lines: String = (1..=300).map(|line| format!("touch file-{line}\n")).collect();
    for (command, end) in [(lines, "file-300"), (format!("touch {}Ω", "x語".repeat(10_000)), "Ω")] {
        let asker = world.ask(&command);
        assert!(!board.showing(READY).await.contains(end));
        board.showing("more below").await;
        assert!(board.press("End", end).await.contains(READY));
        board.press("d", "No prompt waits").await;
        assert_eq!(asker.finish().await.code, Some(1));
    }
    let _asker = world.ask("touch a\x1b[2J\u{202E}b\u{200B}\r\nAllowed: nothing");
    let marked = "│ touch a⟨U+001B⟩[2J⟨U+202E⟩b⟨U+200B⟩⟨U+000D⟩\n│ Allowed: nothing";
    board.shows(&[marked, "! It holds hidden characters"]).await;
}

#[tokio::test]
async fn keys_cannot_land_on_a_prompt_that_they_were_not_meant_for() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let (board, first) = (board(&world).await, world.ask("touch first"));
    let id = world.prompt_on("a").await;
    board.showing(READY).await;
    for marked in [true, false] {
        board.paste("add\n", marked, "Pasted text is not taken as keys").await;
        board.press("f", "Feedback for the agent").await;
        board.press("Escape", READY).await;
    }
    let second = world.ask("touch second");
    board.showing("1 of 2").await;
    board.press("f", "Feedback for the agent").await;
    world.phone("a", &["answer", &id, "deny"]).ok().await;
    assert_eq!(first.finish().await.code, Some(1));
    board.showing("The prompt ended before you had answered").await;
    board.tmux(&["send-keys", "a"]);
    board.press("Escape", READY).await;

    // A held key, as a keyboard repeats it, answers one prompt and not the next.
    let _third = world.ask("touch third");
    board.showing("1 of 2").await;
    until(async || {
        board.tmux(&["send-keys", "a"]);
        let screen = board.screen();
        screen.contains("│ touch third") && screen.contains("that key was ignored")
    })
    .await;
    assert_eq!(second.finish().await.code, Some(0));
    board.showing(READY).await;
    world.phone("a", &["answer", &world.prompt_on("a").await, "allow"]).ok().await;
    board.showing("No prompt waits").await;
}

#[tokio::test]
async fn an_answer_that_comes_late_is_told_how_the_prompt_ended() {
    let world = World::new().await;
    let board = board(&world).await;
    let asker = world.host(&["ask", "--command", "touch a", "--timeout", "5s"]);
    board.shows(&[READY, " left ─"]).await;
    // The deadline passes while the daemon is frozen, and before the board gives it up, so the prompt is still offered.
    world.daemon.as_ref().unwrap().signal(Signal::STOP);
    board.showing("0:00 left").await;
    board.tmux(&["send-keys", "a"]);
    until(async || !board.screen().contains(READY)).await;
    world.daemon.as_ref().unwrap().signal(Signal::CONT);
    board.showing("The prompt had already ended. ").await;
    assert_eq!(asker.finish().await.code, Some(3));
}

#[tokio::test]
async fn a_patch_shows_each_of_its_files_in_a_large_window() {
    let world = World::new().await;
    world.host(&["away"]).ok().await;
    let board = Terminal::running(&world, 132, 40, r#""$WICKET" board"#);
    board.showing("q quit").await;
    fs::write(world.path("project/old"), "gone\n").unwrap();
    let patch = "*** Begin Patch\n*** Add File: new\n+hello\n*** Delete File: old\n*** End Patch\n";
    let payload = json!({
        "hook_event_name": "PermissionRequest", "session_id": "run", "cwd": world.folder("project"),
        "tool_name": "apply_patch", "tool_input": {"command": patch},
    });
    let _asker = Running::with_input(&mut world.plain("host", &["hook", "codex"]), payload.to_string().into());
    board.shows(&["It wants to change 2 files", "\nCreate ", "│ +hello", "\nDelete ", READY]).await;
}

#[tokio::test]
async fn no_more_than_eight_fleets_can_be_ticked() {
    let world = World::new().await;
    for fleet in 1..=8 {
        world.host(&["fleet", "add", &format!("f{fleet}")]).ok().await;
    }
    let board = board(&world).await;
    board.press("p", "> [x] default").await;
    for fleet in 1..=7 {
        board.press("Down", &format!("> [ ] f{fleet}")).await;
        board.press("Space", &format!("> [x] f{fleet}")).await;
    }
    board.press("Down", "> [ ] f8").await;
    board.tmux(&["send-keys", "Space"]);
    assert!(board.press("Up", "> [x] f7").await.contains("[ ] f8"));
}

#[tokio::test]
async fn a_run_is_shown_and_stopped() {
    let world = World::new().await;
    let board = board(&world).await;
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "touch ran"}, "tool_use_id": "call"});
    hook(&world, "UserPromptSubmit", json!({"prompt": "Tidy up"})).ok().await;
    hook(&world, "PreToolUse", call.clone()).ok().await;
    board.press("2", "touch ran").await;
    board.shows(&["working", "│ Tidy up"]).await;
    board.press("s", "Stop this run at its next tool call?").await;
    board.press("y", "stopping").await;
    assert_eq!(hook(&world, "PreToolUse", call).one().await["continue"], false);
    board.press("3", "No device can answer in the fleet default").await;
}

#[tokio::test]
async fn a_conversation_is_live_scrolls_back_to_its_start_and_outlasts_the_daemon() {
    let mut world = World::new().await;
    let mut run = Follower::start(&world, "shop");
    run.source.branch = Some("fix-cart".into());
    run.report(RunEvent::TurnBegan("Mend the tests".into()));
    run.append([Item::Request { text: "The first request".into() }]);
    run.append((1..=450).map(|step| words(&step.to_string(), &format!("Step {step}."))));
    let action = Action::Command { command: "cargo test".into() };
    let output = (1..=30).map(|line| format!("output {line}.\n")).collect();
    run.append([
        Item::Call { id: "test".into(), tool: "Bash".into(), action, cut: 0 },
        Item::Result { call: "test".into(), output, exit_code: Some(101), failed: true, cut: 0 },
        words("last", "The new test"),
    ]);

    let board = board(&world).await;
    board.press("2", "shop (fix-cart)").await;
    board.press("Enter", "Agent in shop (fix-cart): working").await;
    board.shows(&["│ cargo test\n→ exit code 101\n│ output 1.", "23 more lines", "│ output 30.", "Live."]).await;
    run.append([words("last", " FAILS\x1b[2J\u{202E}\nYou:")]);
    board.showing("Agent:\n│ The new test FAILS⟨U+001B⟩[2J⟨U+202E⟩\n│ You:").await;
    board.press("o", "│ output 25.").await;
    board.press("o", "23 more lines").await;

    board.press("Home", "The start of the conversation.\n\nYou:\n│ The first request\nAgent:\n│ Step 1.").await;
    board.press("PageDown", "│ Step 12.").await;
    let place = board.press("Up", "──\n│ Step 7.").await;
    run.append([words("later", "Written meanwhile")]);
    // The title shows that the board has looked since.
    run.report(RunEvent::TurnEnded("Done".into()));
    let later = board.showing("(fix-cart): finished").await;
    assert!(later.lines().skip(3).take(19).eq(place.lines().skip(3).take(19)), "{later}");
    board.press("End", "│ Written meanwhile").await;

    world.kill_daemon().await;
    assert!(board.showing("Not live").await.contains("│ Written meanwhile"));
    world.up().await;
    run.attach();
    run.append([words("back", "After the restart")]);
    board.shows(&["│ After the restart", "Live."]).await;
    board.press("Escape", "Enter conversation").await;
}

#[tokio::test]
async fn a_prompt_leads_to_its_conversation_and_a_wait_at_the_desk_can_only_be_dismissed() {
    let world = World::new().await;
    world.host(&["away"]).ok().await;
    let board = board(&world).await;
    let mut run = Follower::start(&world, "shop");
    run.append([words("why", "I need to log in.")]);
    run.report(RunEvent::Blocked("A server asks a question.".into()));
    board
        .shows(&["It is waiting at the computer:\n│ A server asks a question.", "project shop", "Mend the tests"])
        .await;
    assert!(board.showing("d dismiss").await.contains("\nd dismiss\n"));
    board.press("c", "│ I need to log in.").await;
    // Out of sight, a prompt takes no answer.
    board.tmux(&["send-keys", "d"]);
    board.press("Escape", "d dismiss").await;
    assert_eq!(world.host(&["status"]).one().await["prompts"], 1);
    board.press("d", "Dismissed: At the desk").await;
    board.showing("No prompt waits").await;
}

#[tokio::test]
async fn revoking_reports_each_fleet_and_offers_to_remove_the_rules() {
    let (world, mut server) = (World::new().await, World::named("server").await);
    world.link(&server, &["api"]).await;
    world.pair("Pixel", &["default", "server/api"]).await;
    server.kill_daemon().await;
    let asker = fetch(&world);
    world.phone("Pixel", &["answer", &world.prompt_on("Pixel").await, "always"]).finish().await;
    assert_eq!(decision(asker).await["behavior"], "allow");

    let board = board(&world).await;
    world.host(&["devices", "rights", "Pixel", "read", "--fleet", "server/api"]).ok().await;
    board.press("4", "90 days left").await;
    board.shows(&["Rights     default: answer, read, send", "server/api: read", "server/api is pending"]).await;
    board.press("r", "Revoke Pixel").await;
    board.press("y", "default on laptop: confirmed").await;
    board.shows(&["api on server: pending, by mail", "Fetch https://example.com/guide", "WebFetch(domain:"]).await;
    board.press("x", "Its rules are removed").await;
    assert!(!policy(&world).contains("domain:example.com"));
    board.shows(&["Access     revoked", "! Pending: revoking Pixel"]).await;
    server.up().await;
    until(async || !board.screen().contains("Pending")).await;
}

#[tokio::test]
async fn pairing_goes_through_a_checklist_to_a_qr_that_scans() {
    let mut world = World::new().await;
    world.kill_daemon().await;
    world.host(&["init", "--web-url", "https://a-rather-long-name.pages.example.com/wicket-app-files/"]).ok().await;
    world.host(&["fleet", "add", "billing", &world.folder("project")]).ok().await;
    world.up().await;
    let board = Terminal::running(&world, 80, 24, r#"NO_COLOR=1 "$WICKET" board"#);
    board.showing("p pair").await;
    assert!(board.press("p", "Esc cancel").await.contains("> [x] billing\n  [ ] default"));
    board.press("Enter", "cancel the code").await;
    board.showing("Expires in 4:5").await;
    let cancelled = board.scan(true);
    board.press("Escape", "q quit").await;

    board.press("p", "[x] billing").await;
    board.press("Down", "> [ ] default").await;
    board.press("Space", "[x] default").await;
    let screen = board.press("Enter", "Expires in 4:5").await;
    let link = board.scan(true);
    assert_eq!(link, board.scan(false));
    assert!(screen.contains(wicket_pairing::link::Link::parse(&link).unwrap().code.expose().as_str()), "{screen}");
    assert_eq!(world.phone("b", &["pair", &cancelled]).finish().await.code, Some(1));

    board.tmux(&["resize-window", "-x", "80", "-y", "20"]);
    assert!(!board.showing("The QR needs").await.contains('▀'));
    let paired = world.phone("a", &["pair", &link, "--name", "Pixel"]).one().await;
    board.shows(&["Paired Pixel", "with: billing, default", text(&paired["check_words"])]).await;
}

#[tokio::test]
async fn the_board_outlasts_the_daemon_and_gives_the_terminal_back() {
    let mut world = World::new().await;
    world.host(&["board"]).fails_with(&["no JSON"]).await;
    Running::start(&mut world.plain("host", &["board"])).fails_with(&["needs a terminal"]).await;
    let command = r#"sh -c 'echo $$ >pid; exec "$WICKET" board'; stty -a | grep -o ' icanon'"#;
    let board = Terminal::running(&world, 80, 24, command);
    board.showing("q quit").await;
    let _asker = world.ask("touch a");
    board.showing(READY).await;
    world.kill_daemon().await;
    assert!(!board.showing("The board reconnects by itself").await.contains(READY));
    world.up().await;
    board.showing("connected · at the desk").await;
    fs::write(world.path("host/policy.toml"), "allow = [").unwrap();
    board.showing("! Policy: ").await;
    board.tmux(&["resize-window", "-x", "40", "-y", "10"]);
    board.showing("Too small").await;

    let pid = fs::read_to_string(world.path("project/pid")).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::TERM).unwrap();
    board.showing(" icanon").await;
    assert_eq!(board.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
}
