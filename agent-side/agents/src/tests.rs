//! Against payloads that the agents really sent.

mod more_agents;

use std::path::Path;

use serde_json::{Value, json};
use wicket_pairing::prompt::{Action, Answer, Decision, Detail, Request};

use super::*;
use crate::adapter::Event;
use wicket_api::ask::{AnalysedCall, RunEvent};

fn payload(agent: &str, name: &str) -> Value {
    let path = format!("{}/../../tests/agents/payloads/{agent}/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn adapter(id: &str) -> &'static dyn Adapter {
    ADAPTERS.into_iter().find(|adapter| adapter.traits().id == id).unwrap()
}

/// How the call in a payload is shown and judged.
fn call(agent: &str, payload: &Value, event: Option<&str>) -> (Request, AnalysedCall) {
    let HookEvent { cwd, event: Event::PermissionRequest(call) | Event::BeforeCall { call, .. }, .. } =
        adapter(agent).parse_event(payload, event).unwrap()
    else {
        panic!()
    };
    (call.request(&cwd), call.analysed(&wicket_api::call_context_of(&cwd, &cwd)))
}

fn claude(name: &str) -> Request {
    call("claude", &payload("claude", name), None).0
}

fn printed(agent: &str, payload: &Value, answer: Answer) -> Value {
    adapter(agent).print(payload, Reply::Answer(answer)).json.unwrap()
}

fn decision(payload: &Value, answer: Answer) -> Value {
    printed("claude", payload, answer)["hookSpecificOutput"]["decision"].take()
}

fn touch() -> Request {
    Request::new(Action::Command { command: "touch ran.txt".into() })
}

fn deny() -> Answer {
    Answer { feedback: Some("Test \"first\"".into()), ..Answer::new(Decision::Deny) }
}

#[test]
fn a_command_is_shown_without_the_models_summary_and_a_switch_that_no_rule_sees_takes_a_person() {
    let mut bash = payload("claude", "permission-request-bash");
    assert_eq!(claude("permission-request-bash"), touch());
    for (key, value, needs_person) in [("timeout", json!(5), false), ("dangerouslyDisableSandbox", json!(true), true)] {
        bash["tool_input"][key] = value.clone();
        let (request, analysed) = call("claude", &bash, None);
        assert_eq!(
            (request.details.last(), analysed.needs_person),
            (Some(&Detail::new(key, value.to_string())), needs_person)
        );
    }
}

#[test]
fn an_allow_passes_on_no_suggestion_and_a_deny_its_feedback() {
    for (agent, name) in [("claude", "permission-request-bash"), ("codex", "permission-request-shell")] {
        let decide = |answer| printed(agent, &payload(agent, name), answer)["hookSpecificOutput"]["decision"].take();
        assert_eq!(decide(Answer { always: true, ..Answer::new(Decision::Allow) }), json!({"behavior": "allow"}));
        assert_eq!(decide(deny()), json!({"behavior": "deny", "message": "Test \"first\""}));
    }
}

#[test]
fn other_tools_and_unexpected_shapes_are_shown_whole() {
    let mut odd = payload("claude", "permission-request-edit");
    odd["tool_input"]["replace_all"] = json!("true");
    for payload in [payload("claude", "permission-request-mcp"), odd] {
        let Action::Tool { name, input } = call("claude", &payload, None).0.action else { panic!() };
        assert_eq!(
            json!([name, serde_json::from_str::<Value>(&input).unwrap()]),
            json!([payload["tool_name"], payload["tool_input"]])
        );
    }
}

#[test]
fn a_new_file_is_a_diff_and_a_fetch_its_address() {
    let (path, diff) = ("/home/dev/project/notes.txt".into(), "@@ -0,0 +1,2 @@\n+one\n+two\n".into());
    let created = Action::Edit { path, creates: true, diff };
    assert_eq!(claude("permission-request-write").action, created);
    assert_eq!(
        claude("permission-request-web-fetch").action,
        Action::Fetch { url: "https://example.com/guide".into() }
    );

    let acp = &payload("acp", "request-permission-edit")["params"];
    assert_eq!(
        acp::calls::tool_call(&acp["toolCall"], &acp["options"], Path::new("/")).request(Path::new("/")),
        Request::new(created)
    );
}

#[test]
fn a_question_shows_its_options_and_returns_the_choice() {
    let asked = payload("claude", "permission-request-ask-user-question");
    let Action::Questions { questions } = call("claude", &asked, None).0.action else { panic!() };
    assert_eq!(questions[0].options[1], Detail::new("Postgres", "A separate server"));
    let input =
        &decision(&asked, Answer { choices: vec!["Postgres".into()], ..Answer::new(Decision::Allow) })["updatedInput"];
    assert_eq!(input["answers"], json!({"Which database should we use?": "Postgres"}));
    assert_eq!(input["questions"], asked["tool_input"]["questions"]);

    let mut malformed = asked;
    malformed["tool_input"] = json!([]);
    assert_eq!(decision(&malformed, Answer::new(Decision::Allow))["updatedInput"], json!([]));
}

#[test]
fn a_plan_is_shown_and_returned_unchanged() {
    for (name, plan) in [
        ("permission-request-exit-plan-mode", "# Plan\n\n1. Add the table.\n2. Test it.\n"),
        ("permission-request-exit-plan-mode-no-plan", ""),
    ] {
        let planned = payload("claude", name);
        assert_eq!(claude(name), Request::new(Action::Plan { plan: plan.into() }));
        assert_eq!(decision(&planned, Answer::new(Decision::Allow))["updatedInput"], planned["tool_input"]);
    }
}

#[test]
fn events_name_their_calls() {
    for (agent, began, asked) in [
        ("claude", "pre-tool-use-bash", "permission-request-bash"),
        ("codex", "pre-tool-use-shell", "permission-request-shell"),
    ] {
        let [began, asked] = [began, asked].map(|name| call(agent, &payload(agent, name), None).1);
        assert_eq!((began.id.as_deref(), began.print), (Some("call_1"), asked.print));
    }
    let ran = |id: &str| RunEvent::CallRan(id.into());
    for (agent, name, expected) in [
        ("claude", "post-tool-use-bash", ran("call_1")),
        ("claude", "post-tool-use-failure", ran("call_2")),
        ("claude", "post-tool-batch-rejected-at-desk", RunEvent::BatchEnded(vec!["call_1".into()])),
        ("claude", "user-prompt-submit", RunEvent::TurnBegan("go".into())),
        ("claude", "session-end", RunEvent::RunEnded),
        ("codex", "post-tool-use-shell", ran("call_1")),
        ("codex", "interrupt", RunEvent::TurnEnded(String::new())),
        ("codex", "session-end", RunEvent::RunEnded),
    ] {
        let Event::Report(event) = adapter(agent).parse_event(&payload(agent, name), None).unwrap().event else {
            panic!("{name}")
        };
        assert_eq!(event, expected, "{name}");
    }
    // That dialog is on the phone as a prompt, so it is reported as no block.
    let notified = adapter("claude").parse_event(&payload("claude", "notification-permission-prompt"), None);
    assert!(matches!(notified.unwrap().event, Event::ForFollower(Value::Null)));
    assert!(adapter("claude").parse_event(&json!({ "hook_event_name": "Later" }), None).is_none());
}

#[test]
fn guard_mode_covers_every_mode_but_those_known_to_ask() {
    for (mode, expected) in [
        (json!("default"), false),
        (json!("bypassPermissions"), true),
        (json!("auto"), true),
        (json!("plan"), true),
        (json!(null), true),
    ] {
        let mut began = payload("claude", "pre-tool-use-bash");
        began["permission_mode"] = mode;
        assert!(
            matches!(adapter("claude").parse_event(&began, None).unwrap().event, Event::BeforeCall { unattended, .. } if unattended == expected)
        );
    }
}

#[test]
fn an_opencode_permission_beyond_its_call_takes_a_person_and_always_is_never_sent() {
    let mut asked = payload("opencode", "permission-asked-bash");
    (asked["directory"], asked["call"]) = (json!("/p"), json!({"tool": "bash", "args": {"command": "touch ran.txt"}}));
    asked["rules"] = json!([{"permission": "bash", "pattern": "*", "action": "ask"}]);
    assert_eq!(call("opencode", &asked, None).0, touch());
    let reply = printed("opencode", &asked, Answer { always: true, ..Answer::new(Decision::Allow) });
    assert_eq!(reply["posts"][0]["body"], json!({"reply": "once"}));
    asked["properties"]["permission"] = json!("external_directory");
    assert!(call("opencode", &asked, None).1.needs_person);
}

#[test]
fn an_acp_option_is_chosen_by_its_kind_and_several_ways_to_allow_are_a_question() {
    let mut asked = payload("acp", "request-permission-execute")["params"].take();
    asked["options"].as_array_mut().unwrap().reverse();
    let chosen = |options: &Value, answer: Answer| acp::calls::outcome(options, &answer)["outcome"]["optionId"].take();
    assert_eq!(
        acp::calls::tool_call(&asked["toolCall"], &asked["options"], Path::new("/")).request(Path::new("/")),
        touch()
    );
    assert_eq!(
        [chosen(&asked["options"], Answer::new(Decision::Allow)), chosen(&asked["options"], deny())],
        ["once", "reject"]
    );

    asked["options"][1]["kind"] = json!("allow_once");
    let action =
        acp::calls::tool_call(&asked["toolCall"], &asked["options"], Path::new("/")).request(Path::new("/")).action;
    assert!(matches!(action, Action::Questions { questions } if questions[0].options.len() == 2));
    let choose = |choice: &str| {
        chosen(&asked["options"], Answer { choices: vec![choice.into()], ..Answer::new(Decision::Allow) })
    };
    assert_eq!([choose("Always allow"), choose("Neither")], ["always", "reject"]);
}

#[test]
fn copilot_takes_its_arguments_as_text_or_as_an_object_and_gets_a_flat_reply() {
    for arguments in [json!({"command": "touch ran.txt"}), json!(r#"{"command":"touch ran.txt"}"#)] {
        let asked = json!({"sessionId": "run", "cwd": "/p", "toolName": "bash", "toolArgs": arguments});
        assert_eq!(call("copilot", &asked, Some("permissionRequest")).0, touch());
        assert_eq!(printed("copilot", &asked, deny()), json!({"behavior": "deny", "message": "Test \"first\""}));
    }
}

#[test]
fn an_mcp_tool_of_opencodes_counts_towards_a_leak() {
    for (tool, is_outbound) in [("db_query", true), ("todowrite", false), ("plan_exit", false)] {
        let (about, named) = (json!({"sessionID": "s", "callID": "c"}), json!({"tool": tool, "args": {}}));
        let began = json!({"type": "tool.execute.before", "directory": "/p", "properties": about, "call": named});
        assert_eq!(call("opencode", &began, None).1.analysis.is_outbound(), is_outbound, "{tool}");
    }
}

#[test]
fn only_our_own_commands_are_recognised() {
    let connection = Connection { program: Path::new("/opt/wicket-1"), home: None, guard: None };
    for ours in ["wicket hook claude", "'/a b/wicket' hook claude --home /h || exit 2", "/opt/wicket-1 hook claude"] {
        assert!(connection.is_ours("claude", ours), "{ours}");
    }
    for theirs in ["other hook claude", "wicket ask --question ok", "echo wicket hook claude", "wicket hook codex", "'"]
    {
        assert!(!connection.is_ours("claude", theirs), "{theirs}");
    }
}

#[test]
fn only_a_command_runs_in_the_folder_that_its_input_names() {
    for (tool, folder) in [("bash", "/p/src"), ("read", "/p")] {
        let call = json!({"tool": tool, "args": {"command": "ls", "filePath": "../x", "workdir": "src"}});
        let about = json!({"sessionID": "s", "callID": "c"});
        let began = json!({"type": "tool.execute.before", "directory": "/p", "properties": about, "call": call});
        assert_eq!(adapter("opencode").parse_event(&began, None).unwrap().cwd, Path::new(folder));
    }
}

#[test]
fn json_that_only_javascript_takes_is_read_and_loses_nothing() {
    let read = |json: &str| super::json::parse(json.as_bytes()).unwrap();
    let halves = read(r#""\ud800 \udc00\ud83d\ude00 \\ud800 \ud800\ud800é""#);
    assert_eq!(halves, "\u{FFFD} \u{FFFD}😀 \\ud800 \u{FFFD}\u{FFFD}é");
    let deep = read(&format!(r#"{{"a": {}"]\"needle"{}, "b": 1}}"#, "[".repeat(50_000), "]".repeat(50_000)));
    assert!(deep["b"] == 1 && deep["a"].to_string().contains("needle"));
    for broken in ["[\"\\", "[\"\\é", "]]", &"[".repeat(500)] {
        assert!(super::json::parse(broken.as_bytes()).is_err());
    }
}
