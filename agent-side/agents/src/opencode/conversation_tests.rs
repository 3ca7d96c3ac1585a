//! A follower with the test in the plugin's place. The events have the shapes that opencode 1.19.5 sends.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use wicket_api::follow::LogEvent;
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::Action;

use super::conversation::{Session, Start};
use super::plugin_pipes::{MAX_LINE, PluginPipes};
use crate::follow::{Conversation, Feed};

/// What a follower logs. `plugin` runs beside it, and is given its requests and a way to send it lines.
fn follow(
    cursor: Option<&str>,
    plugin: impl FnOnce(&mut dyn FnMut() -> Value, &dyn Fn(&dyn std::fmt::Display)) + Send,
) -> Vec<LogEvent> {
    let (near, far) = UnixStream::pair().unwrap();
    let pipes = PluginPipes::new(OwnedFd::from(near.try_clone().unwrap()).into(), Box::new(near));
    let start = Start { session: "main".into(), directory: "/p".into(), is_scripted: false };
    let (mut session, mut feed) = (Session::new(start, pipes, cursor), Feed::detached());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut requests = BufReader::new(&far).lines();
            let send = |line: &dyn std::fmt::Display| (&far).write_all(format!("{line}\n").as_bytes()).unwrap();
            plugin(&mut || serde_json::from_str(&requests.next().unwrap().unwrap()).unwrap(), &send);
        });
        while session.poll(&mut feed) {
            std::thread::yield_now();
        }
    });
    feed.take_pending()
}

fn page(request: &Value, messages: Value, next: Option<&str>) -> Value {
    json!({"type": "response", "id": request["id"], "ok": true, "next": next, "data": messages})
}

fn request(session: &str, at: u64, text: &str) -> Value {
    let (id, message) = (format!("prt{at}"), format!("msg{at}"));
    let part = json!({"id": id, "messageID": message, "sessionID": session, "type": "text", "text": text});
    let reminder = json!({"id": "prt", "type": "text", "text": "<system-reminder>", "synthetic": true});
    json!({"info": {"id": message, "sessionID": session, "role": "user", "time": {"created": at}}, "parts": [part, reminder]})
}

fn answer(at: u64, completed: u64, part: Value) -> Value {
    let tokens = json!({"input": 1, "output": 2, "reasoning": 1, "cache": {"read": 10, "write": 0}});
    let time = json!({"created": at, "completed": completed});
    let info =
        json!({"id": format!("msg{at}"), "sessionID": "main", "role": "assistant", "time": time, "tokens": tokens});
    json!({"info": info, "parts": [part]})
}

fn tool(name: &str, state: Value) -> Value {
    json!({"id": name, "sessionID": "main", "type": "tool", "tool": name, "callID": name, "state": state})
}

fn words(text: &str, end: Option<u64>) -> Value {
    json!({"id": "words", "sessionID": "main", "type": "text", "text": text, "time": {"start": 1, "end": end}})
}

fn event(kind: &str, field: &str, value: Value) -> Value {
    json!({"type": kind, "properties": {"sessionID": "main", field: value}})
}

fn part(part: Value) -> Value {
    event("message.part.updated", "part", part)
}

fn delta(id: &str, text: &str) -> Value {
    json!({"type": "message.part.delta", "properties": {"sessionID": "main", "partID": id, "field": "text", "delta": text}})
}

fn outline(events: &[LogEvent]) -> Vec<String> {
    let line = |LogEvent { subagent, item, .. }: &LogEvent| {
        let what = match item {
            Item::Request { text } | Item::Words { text, .. } | Item::Notice { text } => text.clone(),
            Item::Call { action: Action::Edit { diff, .. }, .. } => diff.clone(),
            Item::Call { tool, .. } => tool.clone(),
            Item::Result { output, .. } => format!("= {output}"),
            Item::Subagent { id, name } => format!("{id} is {name}"),
            Item::Usage(usage) => format!("{}+{}", usage.input, usage.output),
            _ => "mark".into(),
        };
        subagent.iter().map(|id| format!("{id}: ")).collect::<String>() + &what
    };
    events.iter().map(line).collect()
}

#[test]
fn the_past_is_logged_in_order_from_the_cursor_on_and_events_do_not_repeat_it() {
    let task = json!({
        "status": "completed", "input": {"subagent_type": "explore", "description": "Look"},
        "metadata": {"sessionId": "child"}, "time": {"start": 31, "end": 39},
        "output": "<task id=\"child\">\n<task_result>\nFound\n</task_result>\n</task>",
    });
    let events = follow(Some(r#"{"at": 20, "usage": {"input": 100, "output": 100}}"#), |next, send| {
        let (last, newest) = (request("main", 50, "Last"), next());
        send(&event("message.updated", "info", last["info"].clone()));
        send(&part(last["parts"][0].clone()));
        for line in
            [part(words("", None)), delta("words", "Some wo"), delta("reasoning", "Hmm "), delta("words", "rds")]
        {
            send(&line);
        }
        send(&page(&newest, json!([answer(30, 40, tool("task", task)), last]), Some("older")));
        let child = next_of(next, "/session/child/message");
        send(&page(&child, json!([request("child", 32, "Search")]), None));
        let earlier = next_of(next, "/session/main/message");
        assert_eq!(earlier["query"]["before"], "older");
        send(&page(&earlier, json!([request("main", 20, "Logged"), request("main", 21, "First")]), Some("oldest")));
        send(&part(words("Some words", Some(60))));
    });
    let expected =
        ["First", "task", "child is explore: Look", "child: Search", "= Found", "111+103", "Last", "Some ", "words"];
    assert_eq!(outline(&events), expected);
}

fn next_of(next: &mut dyn FnMut() -> Value, url: &str) -> Value {
    let request = next();
    assert_eq!(request["url"], url);
    request
}

#[test]
fn an_edit_gets_its_real_diff_once_it_is_made_and_an_error_is_told_once() {
    let (running, over) = (json!({"start": 1}), json!({"start": 1, "end": 2}));
    let input = json!({"filePath": "a", "oldString": "b", "newString": "2"});
    let metadata = json!({"diff": "Index: /p/a\n--- /p/a\n+++ /p/a\n@@ -1,2 +1,2 @@\n a\n-b\n+2\n"});
    let error = json!({"name": "APIError", "data": {"message": "Bad Request"}});
    let events = follow(None, |next, send| {
        send(&page(&next(), json!([]), None));
        for state in [
            json!({"status": "pending", "input": {}}),
            json!({"status": "running", "input": input, "time": running}),
            json!({"status": "running", "input": input, "time": running, "metadata": metadata}),
            json!({"status": "completed", "input": input, "time": over, "metadata": metadata, "output": "Done"}),
        ] {
            send(&part(tool("edit", state)));
        }
        send(&event("session.error", "error", error.clone()));
        send(&event("message.updated", "info", json!({"id": "m", "time": {"completed": 3}, "error": error})));
    });
    let (asked, made) = ("@@\n-b\n+2\n", "@@ -1,2 +1,2 @@\n a\n-b\n+2\n");
    assert_eq!(outline(&events), [asked, made, "= Done", "The turn ended with an error. Bad Request"]);
}

#[test]
fn what_is_malformed_huge_or_unknown_gets_a_mark_and_the_rest_is_read() {
    let events = follow(None, |next, send| {
        send(&json!({"type": "response", "id": next()["id"], "ok": false}));
        send(&part(json!({"id": "new", "type": "hologram"})));
        send(&"{not JSON");
        send(&"x".repeat(MAX_LINE));
        send(&part(tool("bash", json!("no state"))));
        for ignored in [json!(null), json!([]), event("message.later", "info", json!(1))] {
            send(&ignored);
        }
        send(&part(words("<b>Still</b> here", Some(1))));
    });
    assert_eq!(outline(&events), ["mark", "mark", "mark", "mark", "mark", "<b>Still</b> here"]);
}
