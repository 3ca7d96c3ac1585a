//! What the fuzzer runs.

use serde_json::Value;

use super::delegation;
use super::events::Event;
use super::lines::{Line, each_line};
use super::log::Log;
use crate::call::ToolCall;
use crate::follow::Feed;
use crate::json;

/// A session's updates, and the responses about its terminals and its turns.
pub(crate) fn transcript(records: &[Value], feed: &mut Feed) {
    let mut events = records.iter().cloned().map(|record| match record.as_str() {
        Some("loading") => Event::Loading,
        Some(text) => Event::Prompt { request: Some(text.into()), sent: text.into() },
        None if record["result"].is_object() => Event::TurnEnded(record),
        None if record["exitStatus"].is_object() => Event::Terminal { id: "t".into(), result: record },
        None => Event::Update(record),
    });
    Log::new("/fuzz/shop".into(), None).write(|| events.next(), feed);
}

/// An agent's output. Returns what it asks the editor to do.
pub(crate) fn output(bytes: &[u8]) -> Vec<ToolCall> {
    let mut calls = Vec::new();
    each_line(bytes, |line| match line {
        Line::Message(message) => {
            if let Some(passed_on) = message.line.filter(|_| message.loss.is_none()) {
                assert!(!passed_on.trim_ascii().iter().any(|byte| b"\r\n".contains(byte)), "one line would be two");
                let read = json::parse(&passed_on).expect("what is passed on is JSON");
                for field in ["/method", "/params/command", "/params/path"] {
                    let [passed, judged] = [&read, &message.value].map(|it| it.pointer(field).and_then(Value::as_str));
                    assert_eq!(passed, judged, "the editor would get something else than was judged");
                }
            }
            let method = message.value["method"].as_str().unwrap_or_default();
            calls.extend(delegation::parse(method, &message.value["params"]).ok().flatten().map(|it| it.call));
        }
        Line::PlainText(text) => assert!(!text.contains(&b'{'), "a request would pass as text"),
        Line::Invalid { .. } => {}
    });
    calls
}
