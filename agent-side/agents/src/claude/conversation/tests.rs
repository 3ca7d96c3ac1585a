//! Each line has the shape that the real Claude Code wrote.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use wicket_api::ask::RunEvent;
use wicket_api::follow::LogEvent;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use super::*;
use crate::adapter::{Adapter, Event};
use crate::claude::Claude;
use crate::claude::requests::PREFACE;

struct Follower {
    folder: tempfile::TempDir,
    transcripts: Transcripts,
    feed: Feed,
}

impl Follower {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let transcripts = Transcripts::new(folder.path().join("project/run.jsonl"), None);
        Self { folder, transcripts, feed: Feed::detached() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("project").join(name)
    }

    fn replace(&mut self) {
        self.transcripts = Transcripts::new(self.path("run.jsonl"), self.transcripts.cursor().as_deref());
        self.feed = Feed::detached();
    }

    fn events(&mut self, lines: &[Value]) -> Vec<LogEvent> {
        append(&self.path("run.jsonl"), lines);
        assert!(self.transcripts.read(&mut self.feed));
        self.feed.take_pending()
    }

    fn items(&mut self, lines: &[Value]) -> Vec<Item> {
        self.events(lines).into_iter().map(|event| event.item).collect()
    }

    fn hear(&mut self, id: &str, index: u64, delta: &str, is_final: bool) -> Vec<Item> {
        let payload = json!({ "message_id": id, "index": index, "delta": delta, "final": is_final });
        self.transcripts.take_piece(&piece_of(&payload));
        self.items(&[])
    }
}

fn append(path: &Path, lines: &[Value]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
    for line in lines {
        writeln!(file, "{line}").unwrap();
    }
}

fn user(text: &str) -> Value {
    json!({ "type": "user", "uuid": "u", "message": { "content": text } })
}

fn with(mut line: Value, field: &str, value: Value) -> Value {
    line[field] = value;
    line
}

fn assistant(block: Value) -> Value {
    json!({ "type": "assistant", "uuid": "a", "message": { "id": "m", "content": [block] } })
}

fn says(text: &str) -> Value {
    assistant(json!({ "type": "text", "text": text }))
}

fn result(content: &str, is_error: bool, details: Value) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": "c", "content": content, "is_error": is_error });
    json!({ "type": "user", "message": { "content": [block] }, "toolUseResult": details })
}

fn request(text: &str) -> Item {
    Item::Request { text: text.into() }
}

fn notice(text: &str) -> Item {
    Item::Notice { text: text.into() }
}

fn words(id: &str, text: &str, replaces: bool) -> Item {
    Item::Words { id: id.into(), text: text.into(), replaces }
}

#[test]
fn only_what_a_person_typed_is_a_request() {
    let from = |kind: &str, text: &str| with(user(text), "origin", json!({ "kind": kind }));
    let queued = json!({ "type": "queued_command", "prompt": "and this", "origin": { "kind": "human" } });
    let rewake =
        format!("<task-notification><summary>Stop</summary></task-notification>\n<system-reminder>{PREFACE}hi");
    for (line, expected) in [
        (from("human", "<my-button> is broken"), Some(request("<my-button> is broken"))),
        (user("<ide_opened_file>a.rs</ide_opened_file>\nfix it"), Some(request("fix it"))),
        (user("see <pasted_content id=\"1\">log</pasted_content id=\"1\">"), Some(request("see log"))),
        (json!({ "type": "attachment", "attachment": queued }), Some(request("and this"))),
        (
            user("<command-message>r</command-message><command-name>/r</command-name><command-args>12</command-args>"),
            Some(request("/r 12")),
        ),
        (
            user("<command-name>/clear</command-name><command-args></command-args>"),
            Some(notice("/clear was run at the computer.")),
        ),
        (user("<task-notification><summary>Built</summary></task-notification>"), Some(notice("Built"))),
        (from("peer", "Another Claude session sent a message"), Some(notice("Another session sent it a message."))),
        (user("[Request interrupted by user for tool use]"), Some(notice("The turn was interrupted."))),
        (with(says("API Error: 400"), "isApiErrorMessage", json!(true)), Some(notice("API Error: 400"))),
        (json!({ "type": "system", "subtype": "compact_boundary" }), Some(notice("The conversation was compacted."))),
        (from("peer", &format!("Another Claude session sent a message:\n{PREFACE}hi")), None),
        (from("task-notification", &rewake), None),
        (with(user("A skill's text"), "isMeta", json!(true)), None),
        (with(user("This session is being continued"), "isCompactSummary", json!(true)), None),
        (user("<local-command-stdout>Kept</local-command-stdout>"), None),
        (user("<system-reminder>Hook context</system-reminder>"), None),
        (json!({ "type": "attachment", "attachment": { "type": "hook_additional_context" } }), None),
        (json!({ "type": "api-request-blob", "message": { "role": "user", "content": "go" } }), None),
    ] {
        assert_eq!(Follower::new().items(std::slice::from_ref(&line)), Vec::from_iter(expected), "{line}");
    }
}

#[test]
fn hooks_report_no_wrapper_as_a_request_and_only_real_waits_as_blocks() {
    let event = |payload: Value| match Claude.parse_event(&payload, None).unwrap().event {
        Event::Report(event) => Some(event),
        _ => None,
    };
    let submitted = |prompt: &str| event(json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt }));
    assert_eq!(submitted("<ide_selection>x</ide_selection> why?"), Some(RunEvent::TurnBegan("why?".into())));
    assert_eq!(submitted(&format!("{PREFACE}hi")), Some(RunEvent::TurnResumed));
    assert_eq!(submitted("<channel source=\"ci\">red</channel>"), Some(RunEvent::TurnResumed));

    let notified = |kind: &str| event(json!({ "hook_event_name": "Notification", "notification_type": kind }));
    assert_eq!((notified("idle_prompt"), notified("permission_prompt"), notified("later")), (None, None, None));
    assert!(matches!(notified("quota_auto_resume_stale"), Some(RunEvent::Blocked(_))));
    assert_eq!(notified("elicitation_complete"), Some(RunEvent::Unblocked));
}

#[test]
fn a_result_has_an_exit_code_only_where_that_is_known() {
    let ran = json!({ "stdout": "out", "stderr": "err", "interrupted": false });
    for (line, expected) in [
        (result("Exit code 3\nFAILED", true, json!("Error")), ("FAILED", Some(3), true)),
        (result("Exit code 3", false, json!({ "stdout": "Exit code 3" })), ("Exit code 3", Some(0), false)),
        (result("", false, ran.clone()), ("out\nerr", Some(0), false)),
        (
            result("", false, with(ran.clone(), "returnCodeInterpretation", json!("No matches"))),
            ("out\nerr", None, false),
        ),
        (result("", false, with(ran, "backgroundTaskId", json!("b"))), ("It goes on in the background.", None, false)),
        (result("<tool_use_error>No such file</tool_use_error>", true, Value::Null), ("No such file", None, true)),
        (result("1 text\n<system-reminder>x</system-reminder>", false, Value::Null), ("1 text", None, false)),
    ] {
        let [Item::Result { output, exit_code, failed, .. }] = &Follower::new().items(&[line])[..] else { panic!() };
        assert_eq!((output.as_str(), *exit_code, *failed), expected);
    }
}

#[test]
fn an_edit_is_shown_as_it_was_whatever_the_file_holds_now() {
    let mut follower = Follower::new();
    let path = follower.path("notes");
    append(&path, &[json!("two is elsewhere today")]);
    let input = json!({ "file_path": path, "old_string": "two", "new_string": "2" });
    let hunk = json!({ "oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 2, "lines": [" one", "-two", "+2"] });
    let items = follower.items(&[
        assistant(json!({ "type": "tool_use", "id": "c", "name": "Edit", "input": input })),
        result("Updated", false, json!({ "filePath": path, "structuredPatch": [hunk] })),
    ]);
    let edit = |diff: &str| {
        let action = Action::Edit { path: path.display().to_string(), creates: false, diff: diff.into() };
        Item::Call { id: "c".into(), tool: "Edit".into(), action, cut: 0 }
    };
    assert_eq!(items[..2], [edit("@@\n-two\n+2\n"), edit("@@ -1,2 +1,2 @@\n one\n-two\n+2\n")]);
}

#[test]
fn each_kind_of_unreadable_line_gets_one_mark() {
    let mut follower = Follower::new();
    let odd =
        [json!({ "type": "later" }), user("go"), json!({ "type": "later" }), json!([1]), json!({ "type": "user" })];
    let is_mark: Vec<_> = follower.items(&odd).iter().map(|item| matches!(item, Item::Skipped { .. })).collect();
    assert_eq!(is_mark, [true, false, true, true]);
    let many: Vec<_> = (0..100).map(|number| json!({ "type": format!("kind {number}") })).collect();
    assert!(follower.items(&many).len() < 16);
}

#[test]
fn streamed_words_are_shown_in_order_after_their_request_and_once() {
    let mut follower = Follower::new();
    assert_eq!(follower.hear("s", 1, "two\n", false), []);
    follower.items(&[user("go")]);
    assert_eq!(follower.hear("s", 0, "one\n", false), [words("s", "one\ntwo\n", false)]);
    assert_eq!(follower.items(&[says("one\ntwo\nthree")]), [words("s", "three", false)]);
    assert_eq!(follower.hear("s", 2, "three", true), []);

    // The transcript is faster than the hook.
    assert_eq!(follower.items(&[user("more"), says("Late\nwords")])[1..], [words("a.0", "Late\nwords", true)]);
    assert_eq!([follower.hear("t", 0, "Late\n", false), follower.hear("t", 1, "words", true)], [[], []]);

    follower.transcripts.take_piece(&json!({ "message_id": "v", "index": 0, "delta": "Late\n" }));
    assert_eq!(follower.items(&[user("again")]), [request("again"), words("v", "Late\n", false)]);
    follower.replace();
    assert_eq!(follower.items(&[says("Late\nagain")]), [words("v", "Late\nagain", true)]);
}

#[test]
fn a_later_follower_repeats_nothing_and_counts_each_message_once() {
    let counted = |id: &str, output: u64| {
        let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": output });
        json!({ "type": "assistant", "message": { "id": id, "content": [{ "type": "thinking" }], "usage": usage } })
    };
    let mut follower = Follower::new();
    let subagent = follower.path("run/subagents/agent-a1.jsonl");
    append(&subagent, &[user("Look"), counted("sub", 100)]);
    append(&subagent.with_extension("meta.json"), &[json!({ "description": "Help" })]);
    let first = with(user("go"), "timestamp", json!("1970-01-01T00:00:01.500Z"));
    let events =
        follower.events(&[first, counted("m", 2), result("Done", false, json!({ "agentId": "a1" })), counted("m", 3)]);
    assert_eq!(events[0].at, Some(Timestamp(1500)));
    assert_eq!(events[1].item, Item::Subagent { id: "a1".into(), name: "Help".into() });
    assert_eq!((events[2].subagent.as_deref(), &events[2].item), (Some("a1"), &request("Look")));
    assert_eq!((&events[3].subagent, &events[4].item), (&None, &Item::Usage(Usage { input: 20, output: 103 })));

    follower.replace();
    append(&subagent, &[user("Look again")]);
    assert_eq!(
        follower.items(&[counted("m", 5)]),
        [request("Look again"), Item::Usage(Usage { input: 20, output: 105 })]
    );
}

#[test]
fn a_run_with_many_subagents_has_a_short_cursor_that_repeats_none() {
    let mut follower = Follower::new();
    for number in 0..200 {
        append(&follower.path(&format!("run/subagents/workflows/w/agent-{number:080}.jsonl")), &[user("Look")]);
    }
    assert_eq!(follower.items(&[]).len(), 400);
    assert!(follower.transcripts.cursor().unwrap().len() < 8 * 1024);
    follower.replace();
    assert_eq!(follower.items(&[]), []);
}
