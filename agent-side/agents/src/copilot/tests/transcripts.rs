//! With records in the shape that Copilot CLI 1.0.102 writes.

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wicket_api::ask::RunEvent;
use wicket_api::follow::RunStatus;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use crate::copilot::conversation::CopilotConversation;
use crate::copilot::session::{find_last_message, has_prompt_option};
use crate::copilot::waits::Waits;
use crate::follow::{Conversation, Feed};

fn record(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": "record", "timestamp": "1970-01-01T00:00:02.000Z"})
}

fn of_subagent(mut record: Value) -> Value {
    record["agentId"] = json!("helper");
    record
}

fn entries(lines: &[String], cursor: Option<&str>) -> Vec<Item> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    writeln!(file, "{}", lines.join("\n")).unwrap();
    let mut feed = Feed::detached();
    CopilotConversation::new(file.path().into(), "/p".as_ref(), Default::default(), None, cursor).poll(&mut feed);
    feed.take_pending().into_iter().map(|event| event.item).collect()
}

#[test]
fn only_the_conversation_is_logged_and_what_is_not_understood_is_marked() {
    let stop = json!({"hookType": "agentStop", "output": {"decision": "block", "reason": "From the phone"}});
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";
    let records = [
        record("session.start", json!({})),
        record("user.message", json!({"content": "Go", "transformedContent": "<time/>Go"})),
        record("user.message", json!({"content": "<skill>", "source": "skill-pdf"})),
        record("assistant.message", json!({"messageId": "m", "content": ""})),
        record("tool.execution_start", json!({"toolCallId": "c", "toolName": "apply_patch", "arguments": patch})),
        record("tool.execution_complete", json!({"toolCallId": "c", "success": false, "error": {"message": "No"}})),
        record("system.notification", json!({"content": "<system_notification>\nDone\n</system_notification>"})),
        record("hook.end", stop),
        record("user.message", json!({"content": "From the phone"})),
        record("session.later", json!({})),
        record("assistant.message", json!({"content": ["another shape"]})),
        json!([]),
    ];
    let lines: Vec<_> = records.iter().map(Value::to_string).chain(["{".into()]).collect();
    let entries = entries(&lines, None);
    let [request, Item::Call { action: Action::Patch { files }, .. }, result, notice, marks @ ..] = &entries[..] else {
        panic!("{entries:?}")
    };
    assert_eq!((request, notice), (&Item::Request { text: "Go".into() }, &Item::Notice { text: "Done".into() }));
    assert_eq!(files[0].diff, "+x\n");
    assert_eq!(*result, Item::Result { call: "c".into(), output: "No".into(), exit_code: None, failed: true, cut: 0 });
    assert!(marks.len() == 4 && marks.iter().all(|mark| matches!(mark, Item::Skipped { .. })), "{marks:?}");
}

#[test]
fn a_later_follower_goes_on_counting_from_the_cursor() {
    let line = record("session.usage_record", json!({"usage": {"inputTokens": 5, "outputTokens": 2}})).to_string();
    let cursor = json!({"offset": line.len() + 1, "usage": {"input": 5, "output": 2}}).to_string();
    assert_eq!(entries(&[line.clone(), line], Some(&cursor)), [Item::Usage(Usage { input: 10, output: 4 })]);
}

#[test]
fn the_host_is_told_when_it_is_wrong_about_a_dialog() {
    let (mut waits, mut now) = (Waits::new(Timestamp(1000)), Instant::now());
    let mut news = |records: &[Value], is_waiting: bool| {
        let status = RunStatus { is_in_turn: true, is_waiting, ..RunStatus::default() };
        for record in records {
            waits.note(record, now);
            assert_eq!(waits.news(status, now), None, "a later record may be on its way");
        }
        now += Duration::from_secs(1);
        waits.news(status, now)
    };
    let left_to_copilot = record("hook.end", json!({"hookType": "permissionRequest"}));
    let asked = |id: &str| record("permission.requested", json!({"requestId": id, "permissionRequest": {"url": id}}));
    let answered = |id: &str| record("permission.completed", json!({"requestId": id}));
    let blocked = |id: &str| Some(RunEvent::Blocked(format!("It asked for permission in its own dialog: {id}")));

    assert_eq!(news(std::slice::from_ref(&left_to_copilot), true), Some(RunEvent::Unblocked));
    assert_eq!(news(&[], true), None);
    assert_eq!(news(&[left_to_copilot.clone(), asked("a")], true), None);
    assert_eq!(news(&[left_to_copilot, of_subagent(asked("b"))], true), blocked("a"));
    assert_eq!(news(&[], false), blocked("a"));
    assert_eq!(news(&[answered("a")], true), blocked("b"));
    assert_eq!(news(&[answered("b")], true), Some(RunEvent::Unblocked));

    let by_hook = record("permission.requested", json!({"requestId": "c", "resolvedByHook": true}));
    assert_eq!(news(&[by_hook], false), None);
    assert_eq!(news(&[asked("d"), record("session.resume", json!({}))], false), None);
    let abort = record("abort", json!({}));
    assert_eq!(news(&[asked("e"), abort.clone()], true), Some(RunEvent::TurnEnded(String::new())));
    assert_eq!(news(&[abort, record("user.message", json!({}))], false), None);
}

#[test]
fn the_last_message_is_that_of_the_hooks_own_turn() {
    let said = |words: &str| record("assistant.message", json!({"content": words}));
    let stop = |at: u64| record("hook.start", json!({"hookType": "agentStop", "input": {"timestamp": at}}));
    let request = record("user.message", json!({}));
    let records = [
        said("One"),
        stop(1),
        request.clone(),
        said("Two"),
        of_subagent(said("Aside")),
        said(""),
        stop(2),
        request,
        stop(3),
    ];
    let found = |at: u64| find_last_message(&json!({"timestamp": at}), records.iter().rev().cloned());
    assert_eq!([found(2), found(3), found(4)], [Some("Two".into()), Some(String::new()), None]);
}

#[test]
fn only_a_request_on_the_command_line_makes_a_script() {
    for (line, is_scripted) in [("-p go", true), ("--yolo --prompt=go", true), ("-i use mkdir -p", false), ("", false)]
    {
        assert_eq!(has_prompt_option(&line.split(' ').map(String::from).collect::<Vec<_>>()), is_scripted, "{line}");
    }
}
