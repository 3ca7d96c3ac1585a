//! With requests in the shape that the daemon of Codex 0.177.3 sends.

use std::path::Path;

use serde_json::{Value, json};
use wicket_api::Home;
use wicket_api::policy::offline;
use wicket_pairing::prompt::{self, Action, Answer, Decision};

use crate::codex::request::{Request, reason_to_wait};

const COMMAND: &str = "item/commandExecution/requestApproval";
const PATCH: &str = "item/fileChange/requestApproval";
const QUESTION: &str = "item/tool/requestUserInput";

fn params(more: Value) -> Value {
    let mut params = json!({ "threadId": "run", "turnId": "turn", "itemId": "call", "reason": null });
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

fn command(more: Value) -> Option<Request> {
    let mut fields = json!({ "kind": "command", "environmentId": "local", "command": "/bin/bash -lc ls", "cwd": "/w" });
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Request::parse(COMMAND, &params(fields), None)
}

/// What a person would see, and whether no rule may allow it.
fn shown(request: &Request) -> (prompt::Request, bool) {
    let session = tempfile::tempdir().unwrap();
    let (call, folder) = request.tool_call(None, session.path());
    let context =
        offline::call_context(&Home::locate(Some(Path::new("/nonexistent"))).unwrap(), &folder, session.path());
    (call.request(&folder), call.analysed(&context).needs_person)
}

#[test]
fn only_a_system_shell_is_left_out_of_a_command() {
    let of = |line: &str| shown(&command(json!({ "command": line })).unwrap()).0.action;
    let is = |command: &str| Action::Command { command: command.into() };
    assert_eq!(of("/bin/bash -lc \"echo 'a b' \"'^ !\n'\"\\\\y\""), is("echo 'a b' ^ !\n\\y"));
    for whole in ["/w/bash -lc ls", "bash -lc ls", "/bin/bash -lc ls more", "/usr/bin/python3 -c ls"] {
        assert_eq!(of(whole), is(whole));
    }
}

#[test]
fn whatever_widens_a_request_is_shown_and_needs_a_person() {
    assert!(!shown(&command(json!({ "additionalPermissions": null })).unwrap()).1);
    for (more, label, words) in [
        (json!({ "additionalPermissions": { "network": { "enabled": true } } }), "additionalPermissions", "network"),
        (json!({ "environmentId": "cloud" }), "environmentId", "cloud"),
        (json!({ "laterField": 7 }), "laterField", "7"),
        (json!({ "networkApprovalContext": { "host": "a.invalid", "protocol": "https" } }), "Network", "a.invalid"),
    ] {
        let (request, needs_person) = shown(&command(more).unwrap());
        assert!(needs_person, "{label}");
        assert!(request.details.iter().any(|it| it.label == label && it.text.contains(words)), "{request:?}");
    }
}

#[test]
fn a_request_that_cannot_be_shown_exactly_stays_at_the_desk() {
    for more in [
        json!({ "kind": "writeStdin" }),
        json!({ "command": null }),
        json!({ "command": ["ls"] }),
        json!({ "command": "echo 'open" }),
        json!({ "cwd": "relative" }),
        json!({ "availableDecisions": ["acceptForSession", "cancel"] }),
        json!({ "networkApprovalContext": { "hosts": [] } }),
    ] {
        assert!(command(more.clone()).is_none(), "{more}");
    }
    let change = |path: &str, kind: &str| json!([{ "path": path, "kind": { "type": kind }, "diff": "x\n" }]);
    let patch = |changes: Option<Value>| Request::parse(PATCH, &params(json!({})), changes.as_ref());
    assert!(patch(Some(change("/a", "add"))).is_some());
    for changes in [json!([]), change("a", "add"), change("/a\n+b", "add"), change("/a ", "add"), change("/a", "link")]
    {
        assert!(patch(Some(changes.clone())).is_none(), "{changes}");
    }
    assert!(patch(None).is_none());
    let secret = params(json!({ "questions": [{ "id": "q", "question": "Password?", "isSecret": true }] }));
    assert!(Request::parse(QUESTION, &secret, None).is_none());
    assert!(reason_to_wait(QUESTION, &secret).is_some());
    assert_eq!(reason_to_wait("item/tool/call", &secret), None);
}

#[test]
fn a_patch_is_shown_as_codex_will_apply_it() {
    let moved = "@@ -1 +1 @@\n-x\n+y\n\\ No newline at end of file\n\n\nMoved to: /none/new";
    let changes = json!([
        { "path": "/none/added", "kind": { "type": "add" }, "diff": "*** Delete File: /b\n" },
        { "path": "/none/old", "kind": { "type": "update", "move_path": "/none/new" }, "diff": moved },
        { "path": "/none/gone", "kind": { "type": "delete" }, "diff": "d\n" },
    ]);
    let (request, _) = shown(&Request::parse(PATCH, &params(json!({})), Some(&changes)).unwrap());
    let Action::Patch { files } = request.action else { panic!("{request:?}") };
    let facts = files.iter().map(|it| (it.path.as_str(), it.moves_to.as_deref(), it.deletes, it.diff.as_str()));
    let expected = [
        ("/none/added", None, false, "+*** Delete File: /b\n"),
        ("/none/old", Some("/none/new"), false, "@@ -1 +1 @@\n-x\n+y\n"),
        ("/none/gone", None, true, ""),
    ];
    assert_eq!(Vec::from_iter(facts), expected);
}

#[test]
fn an_allow_is_for_one_call_and_a_denied_question_gets_no_choice() {
    let answer = |decision| Answer { always: true, choices: vec!["A".into()], ..Answer::new(decision) };
    assert_eq!(command(json!({})).unwrap().result(&answer(Decision::Allow)), json!({ "decision": "accept" }));
    let question = params(json!({ "questions": [{ "id": "q", "question": "Which?" }] }));
    let question = Request::parse(QUESTION, &question, None).unwrap();
    assert_eq!(question.result(&answer(Decision::Deny)), json!({ "answers": {} }));
}
