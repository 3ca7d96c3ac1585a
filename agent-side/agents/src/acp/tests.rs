//! A session's events as its log. The updates have the shapes that opencode 1.19.5 sends, or that the protocol gives.

use serde_json::{Value, json};
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::Action;

use super::events::{Event, MAX_EVENT, MAX_SIZE, Queue};
use super::log::Log;
use crate::follow::Feed;

fn logged(log: &mut Log, events: Vec<Event>) -> Vec<Item> {
    let (mut feed, mut events) = (Feed::detached(), events.into_iter());
    while !log.write(|| events.next(), &mut feed) {
        std::thread::yield_now();
    }
    feed.take_pending().into_iter().map(|event| event.item).collect()
}

fn new_log() -> Log {
    Log::new("/p".into(), None)
}

/// The requests and the texts, with the pieces of each text joined.
fn said(items: &[Item]) -> Vec<String> {
    let (mut said, mut last) = (Vec::<String>::new(), None);
    for item in items {
        match item {
            Item::Words { id, text, .. } if last.replace(id) == Some(id) => *said.last_mut().unwrap() += text,
            Item::Words { text, .. } | Item::Request { text } => said.push(text.clone()),
            _ => {}
        }
    }
    said
}

fn chunk(role: &str, text: &str) -> Event {
    Event::Update(json!({"sessionUpdate": format!("{role}_message_chunk"), "content": {"type": "text", "text": text}}))
}

fn prompt(text: &str) -> Event {
    Event::Prompt { request: Some(text.into()), sent: text.into() }
}

fn call(kind: &str, mut fields: Value) -> Event {
    (fields["sessionUpdate"], fields["toolCallId"]) = (json!(kind), json!("c"));
    Event::Update(fields)
}

fn replay(turns: &[(&str, &str)]) -> Vec<Event> {
    let turns = turns.iter().flat_map(|(request, words)| [chunk("user", request), chunk("agent", words)]);
    [Event::Loading].into_iter().chain(turns).chain([Event::Loaded]).collect()
}

#[test]
fn a_replay_adds_only_the_turns_that_the_log_lacks() {
    let mut log = new_log();
    let turns = [("Go on", "One"), ("Go on", "Two"), ("Elsewhere", "Three")];
    assert_eq!(said(&logged(&mut log, replay(&turns[..2]))), ["Go on", "One", "Go on", "Two"]);
    assert_eq!(said(&logged(&mut log, replay(&turns))), ["Elsewhere", "Three"]);

    // The agent responds before it replays, and repeats the next prompt.
    let mut events = replay(&turns);
    events.rotate_right(1);
    events.swap(0, 1);
    events.extend([prompt("Live"), chunk("user", "Live"), chunk("agent", "Four\n")]);
    assert_eq!(said(&logged(&mut log, events)), ["Live", "Four\n"]);
    // With no trace of the last request, any of it may be in the log.
    assert_eq!(logged(&mut log, replay(&turns)), []);
}

#[test]
fn a_call_keeps_its_diff_and_its_terminal_when_an_update_replaces_its_content() {
    let diff = json!([{"type": "diff", "path": "a", "oldText": "one", "newText": "1"}]);
    let done = json!({"status": "completed", "content": [{"type": "content", "content": {"text": "Done"}}]});
    let terminal = json!([{"type": "terminal", "terminalId": "t"}]);
    let output = |data| json!({"_meta": {"terminal_output": {"terminal_id": "t", "data": data}}});
    let exit = json!({"status": "completed", "_meta": {"terminal_exit": {"terminal_id": "t", "exit_code": 1}}});
    let items = logged(
        &mut new_log(),
        vec![
            call("tool_call", json!({"kind": "edit", "rawInput": {}})),
            call("tool_call_update", json!({"content": diff})),
            call("tool_call_update", done.clone()),
            call("tool_call_update", done),
            call("tool_call", json!({"kind": "execute", "rawInput": {"cwd": "/p"}, "content": terminal})),
            call("tool_call_update", json!({"status": "in_progress", "rawInput": {"command": "make"}})),
            call("tool_call_update", output("No ")),
            call("tool_call_update", output("rule")),
            call("tool_call_update", exit),
        ],
    );
    let edit = Action::Edit { path: "/p/a".into(), creates: false, diff: "@@\n-one\n+1\n".into() };
    let began = |tool: &str, action| Item::Call { id: "c".into(), tool: tool.into(), action, cut: 0 };
    let ended = |output: &str, exit_code: Option<i32>| Item::Result {
        call: "c".into(),
        output: output.into(),
        exit_code,
        failed: exit_code.is_some(),
        cut: 0,
    };
    let command = Action::Command { command: "make".into() };
    assert_eq!(items, [began("edit", edit), ended("Done", None), began("execute", command), ended("No rule", Some(1))]);
}

#[test]
fn plans_tokens_and_failures_are_logged_and_what_cannot_be_read_is_marked() {
    let entries = json!([{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]);
    let usage = json!({"inputTokens": 1, "cachedReadTokens": 10, "outputTokens": u64::MAX});
    let ended = |reason| Event::TurnEnded(json!({"result": {"stopReason": reason, "usage": usage}}));
    let mut events = vec![Event::Update(json!({"sessionUpdate": "plan", "entries": entries}))];
    events.extend([ended("end_turn"), ended("refusal")]);
    let odd = [json!(null), json!([1]), json!({"sessionUpdate": "later"}), json!({"sessionUpdate": "tool_call"})];
    events.extend(odd.map(Event::Update));
    events.push(call("tool_call", json!({"kind": 1, "status": [], "content": 2, "rawInput": "text", "_meta": 3})));
    events.push(Event::Update(json!({"sessionUpdate": "agent_thought_chunk", "content": {"text": "Hmm "}})));

    let items = logged(&mut new_log(), events);
    let [Item::Call { action, .. }, _, _, Item::Usage(sum), Item::Notice { text }, marks @ ..] = &items[..] else {
        panic!("{items:?}")
    };
    assert_eq!(*action, Action::Plan { plan: "- [x] Read\n- [ ] Fix (in progress)".into() });
    assert!((sum.input, sum.output) == (22, u64::MAX) && text.contains("refusal"), "{items:?}");
    // One mark stands for the three unknown updates.
    assert!(marks.len() == 2 && marks.iter().all(|item| matches!(item, Item::Skipped { .. })), "{marks:?}");
}

#[test]
fn a_full_queue_keeps_its_latest_events_and_the_start_of_a_replay() {
    let mut queue = Queue::default();
    queue.push(Event::Loading, 0);
    for number in 0..100 {
        queue.push(prompt(&number.to_string()), MAX_SIZE / 3);
    }
    queue.push(prompt("huge"), MAX_EVENT + 1);
    let name = |event| match event {
        Event::Prompt { sent, .. } => sent,
        Event::Skipped(_) => "mark".into(),
        _ => "loading".into(),
    };
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| queue.pop()).map(name)), ["loading", "mark", "98", "99", "mark"]);
}
