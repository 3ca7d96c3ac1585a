//! Against payloads that Claude Code really sent.

use super::*;

fn payload(name: &str) -> Payload {
    let path = format!("{}/../tests/agents/payloads/claude/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn decision(payload: &Payload, answer: Answer) -> Value {
    payload.reply(answer)["hookSpecificOutput"]["decision"].take()
}

#[test]
fn a_command_is_shown_without_the_models_summary_but_with_its_switches() {
    let mut bash = payload("permission-request-bash");
    assert_eq!(bash.request().unwrap(), Request::new(Action::Command { command: "touch ran.txt".into() }));
    bash.tool_input["dangerouslyDisableSandbox"] = json!(true);
    assert_eq!(bash.request().unwrap().details, [Detail::new("dangerouslyDisableSandbox", "true")]);
}

#[test]
fn an_allow_passes_on_no_suggestion_and_a_deny_its_feedback() {
    let bash = payload("permission-request-bash");
    assert_eq!(decision(&bash, Answer::new(Decision::Allow)), json!({"behavior": "allow"}));
    let deny = Answer { feedback: Some("Test \"first\"".into()), ..Answer::new(Decision::Deny) };
    assert_eq!(decision(&bash, deny), json!({"behavior": "deny", "message": "Test \"first\""}));
}

#[test]
fn other_tools_and_unexpected_shapes_are_shown_whole() {
    let mut odd = payload("permission-request-edit");
    odd.tool_input["replace_all"] = json!("true");
    for payload in [payload("permission-request-mcp"), payload("permission-request-web-fetch"), odd] {
        let Action::Tool { name, input } = payload.request().unwrap().action else { panic!() };
        assert_eq!((name, serde_json::from_str::<Value>(&input).unwrap()), (payload.tool_name, payload.tool_input));
    }
}

#[test]
fn a_new_file_is_a_diff() {
    let (path, diff) = ("/home/dev/project/notes.txt".into(), "@@ -0,0 +1,2 @@\n+one\n+two\n".into());
    assert_eq!(
        payload("permission-request-write").request().unwrap().action,
        Action::Edit { path, creates: true, diff }
    );
}

#[test]
fn a_question_shows_its_options_and_returns_the_choice() {
    let asked = payload("permission-request-ask-user-question");
    let Action::Questions { questions } = asked.request().unwrap().action else { panic!() };
    assert_eq!(questions[0].options[1], Detail::new("Postgres", "A separate server"));
    let input =
        &decision(&asked, Answer { choices: vec!["Postgres".into()], ..Answer::new(Decision::Allow) })["updatedInput"];
    assert_eq!(input["answers"], json!({"Which database should we use?": "Postgres"}));
    assert_eq!(input["questions"], asked.tool_input["questions"]);
}

#[test]
fn a_plan_is_shown_and_returned_unchanged() {
    for (name, plan) in [
        ("permission-request-exit-plan-mode", "# Plan\n\n1. Add the table.\n2. Test it.\n"),
        ("permission-request-exit-plan-mode-no-plan", ""),
    ] {
        let planned = payload(name);
        assert_eq!(planned.request().unwrap(), Request::new(Action::Plan { plan: plan.into() }));
        assert_eq!(decision(&planned, Answer::new(Decision::Allow))["updatedInput"], planned.tool_input);
    }
}

#[test]
fn events_name_their_calls() {
    let ran = |id: &str| Some(RunEvent::CallRan(id.into()));
    let began = RunEvent::CallBegan("call_1".into(), payload("permission-request-bash").print());
    for (name, event) in [
        ("pre-tool-use-bash", Some(began)),
        ("post-tool-use-bash", ran("call_1")),
        ("post-tool-use-failure", ran("call_2")),
        ("post-tool-batch-rejected-at-desk", Some(RunEvent::BatchEnded(vec!["call_1".into()]))),
        ("stop", Some(RunEvent::TurnEnded)),
        ("session-end", Some(RunEvent::RunEnded)),
        ("notification-permission-prompt", None),
    ] {
        assert_eq!(payload(name).event(), event, "{name}");
    }
}

#[test]
fn only_our_own_commands_are_recognised() {
    let program = Path::new("/opt/wicket-1");
    for ours in ["wicket hook claude", "'/a b/wicket' hook claude --home /h", "/opt/wicket-1 hook claude"] {
        assert!(is_ours(ours, program), "{ours}");
    }
    for theirs in ["other hook claude", "wicket ask --question ok", "echo wicket hook claude", "'"] {
        assert!(!is_ours(theirs, program), "{theirs}");
    }
}
