//! With rollouts in the shape that Codex 0.177.3 writes.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use crate::codex::rollouts::{Rollouts, sessions_folder};
use crate::follow::Feed;

fn rollout(home: &TempDir, day: &str, thread: &str) -> PathBuf {
    let folder = home.path().join("sessions/2027/01").join(day);
    fs::create_dir_all(&folder).unwrap();
    folder.join(format!("rollout-2027-{thread}.jsonl"))
}

fn append(path: &Path, records: &[Value]) {
    let mut file = fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
    for record in records {
        writeln!(file, "{record}").unwrap();
    }
}

fn record(kind: &str, payload: Value) -> Value {
    json!({ "timestamp": "1970-01-01T00:00:01.500Z", "type": kind, "payload": payload })
}

fn item(item: Value) -> Value {
    record("event_msg", json!({ "type": "item_completed", "item": item }))
}

fn call(id: &str, command: &str) -> Value {
    let arguments = json!({ "cmd": command }).to_string();
    record(
        "response_item",
        json!({ "type": "function_call", "name": "exec_command", "call_id": id, "arguments": arguments }),
    )
}

fn output(id: &str, output: &str) -> Value {
    record("response_item", json!({ "type": "function_call_output", "call_id": id, "output": output }))
}

fn ran(id: &str, output: &str, code: i32) -> Value {
    let status = if code == 0 { "completed" } else { "failed" };
    item(json!({
        "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", "make"],
        "status": status, "aggregated_output": output, "exit_code": code,
    }))
}

fn tokens(input: u64) -> Value {
    let total = json!({ "input_tokens": input, "output_tokens": 1 });
    record("event_msg", json!({ "type": "token_count", "info": { "total_token_usage": total } }))
}

fn make(id: &str) -> Item {
    Item::Call {
        id: id.into(),
        tool: "exec_command".into(),
        action: Action::Command { command: "make".into() },
        cut: 0,
    }
}

fn result(call: &str, output: &str, exit_code: Option<i32>, failed: bool) -> Item {
    Item::Result { call: call.into(), output: output.into(), exit_code, failed, cut: 0 }
}

fn items(records: &[Value]) -> Vec<Item> {
    let (home, mut feed) = (tempfile::tempdir().unwrap(), Feed::detached());
    let path = rollout(&home, "01", "main");
    append(&path, records);
    Rollouts::new(path, None).read(&mut feed);
    feed.take_pending().into_iter().map(|event| event.item).collect()
}

#[test]
fn each_call_has_one_result_whichever_of_its_records_come() {
    let exited = "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 3\nOutput:\nFAIL\nOutput:\n";
    let running = "Chunk ID: 1\nWall time: 0 seconds\nProcess running with session ID 7\nOutput:\na\n";
    let refused = "Command blocked by PreToolUse hook: No";
    let records = [
        vec![call("both", "make"), ran("both", "FAIL\n", 3), output("both", exited)],
        vec![call("reversed", "make"), output("reversed", exited), ran("reversed", "FAIL\n", 3)],
        vec![call("slow", "make"), output("slow", running), ran("slow", "a\nb\n", 0)],
        vec![ran("of a script", "", 0)],
        vec![call("refused", "make"), output("refused", refused)],
    ];
    let expected = [
        [make("both"), result("both", "FAIL\n", Some(3), true)],
        [make("reversed"), result("reversed", "FAIL\nOutput:\n", Some(3), true)],
        [make("slow"), result("slow", "a\nb\n", Some(0), false)],
        [make("of a script"), result("of a script", "", Some(0), false)],
        [make("refused"), result("refused", refused, None, true)],
    ];
    assert_eq!(items(&records.concat()), expected.concat());
}

#[test]
fn bookkeeping_is_left_out_and_anything_strange_is_marked() {
    let context = json!([{ "type": "input_text", "text": "<environment_context>" }]);
    let silent = [
        record("turn_context", json!({})),
        record("response_item", json!({ "type": "message", "role": "user", "content": context })),
        record("event_msg", json!({ "type": "token_count", "info": null })),
        record("event_msg", json!({ "type": "task_complete" })),
        item(json!({ "type": "HookPrompt", "id": "a" })),
    ];
    assert_eq!(items(&silent), []);
    for strange in [
        json!(7),
        record("later_record", json!({})),
        record("event_msg", json!({ "type": "later_event" })),
        item(json!({ "type": "LaterItem", "id": "a" })),
        item(json!({ "type": "AgentMessage", "id": "a", "content": 7 })),
        item(json!({ "type": "FileChange", "id": "a", "changes": { "/a": { "type": "link" } } })),
    ] {
        let read = items(&[strange.clone(), call("next", "make")]);
        assert!(matches!(read[..], [Item::Skipped { .. }, Item::Call { .. }]), "{strange}: {read:?}");
    }
}

#[test]
fn a_thread_of_an_earlier_codex_and_its_error_are_read() {
    let read = items(&[
        record("event_msg", json!({ "type": "user_message", "message": "Go" })),
        record("event_msg", json!({ "type": "agent_message", "message": "<b>Gone</b>" })),
        record("event_msg", json!({ "type": "task_complete", "error": { "message": "Limit" } })),
    ]);
    let [Item::Request { text: asked }, Item::Words { text: said, .. }, Item::Notice { text: news }] = &read[..] else {
        panic!("{read:?}")
    };
    assert_eq!([asked, said, news], ["Go", "<b>Gone</b>", "The turn ended with an error. Limit"]);
}

#[test]
fn a_subagent_of_a_later_day_is_read_without_its_copy_of_the_parent() {
    let (home, mut feed) = (tempfile::tempdir().unwrap(), Feed::detached());
    let (main, child) = (rollout(&home, "01", "main"), rollout(&home, "02", "child"));
    let spawned = json!([{ "thread_id": "child", "agent_nickname": "Volta" }]);
    let spawn =
        item(json!({ "type": "CollabAgentToolCall", "id": "a", "tool": "spawn_agent", "receiver_agents": spawned }));
    append(&main, &[tokens(10), spawn]);
    let meta = record("session_meta", json!({ "subagent_history_start_ordinal": 2 }));
    let mut records = [meta, call("copied", "make"), call("own", "make"), tokens(5)];
    for (ordinal, record) in records.iter_mut().enumerate() {
        record["ordinal"] = json!(ordinal);
    }
    append(&child, &records);
    Rollouts::new(main, None).read(&mut feed);

    let events = feed.take_pending();
    assert!(events.iter().all(|event| event.at == Some(Timestamp(1500))));
    let expected = [
        (None, Item::Usage(Usage { input: 10, output: 1 })),
        (None, Item::Subagent { id: "child".into(), name: "Volta".into() }),
        (Some("child".into()), make("own")),
        (None, Item::Usage(Usage { input: 15, output: 2 })),
    ];
    assert_eq!(Vec::from_iter(events.into_iter().map(|event| (event.subagent, event.item))), expected);
}

#[test]
fn only_a_real_sessions_folder_counts() {
    let home = tempfile::tempdir().unwrap();
    assert_eq!(sessions_folder(&rollout(&home, "01", "main")), Some(home.path().join("sessions").as_path()));
    assert_eq!(sessions_folder(Path::new("/nonexistent/sessions/2027/01/01/rollout.jsonl")), None);
    assert_eq!(sessions_folder(&home.path().join("sessions/transcript")), None);
}
