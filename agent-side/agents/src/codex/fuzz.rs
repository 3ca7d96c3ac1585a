//! What the fuzzer runs.

use std::os::unix::net::UnixStream;
use std::path::Path;

use serde_json::Value;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};
use wicket_pairing::prompt::{Answer, Decision};

use super::records::{self, Calls};
use super::request::{Request, reason_to_wait};
use super::server::{News, Server};
use super::socket::Socket;
use super::starlark::{prefix_rules, prompt_prefixes};
use crate::call::ToolCall;
use crate::follow::Feed;

/// The lines of a rollout.
pub(crate) fn transcript(lines: &[Value], feed: &mut Feed) {
    let mut calls = Calls::default();
    for record in lines {
        records::read(record, &mut calls, feed);
    }
}

/// A request of Codex's daemon.
pub(crate) fn request(message: &Value, cwd: &Path) -> Option<ToolCall> {
    let (method, params) = (message["method"].as_str()?, &message["params"]);
    let _reason = reason_to_wait(method, params);
    let request = Request::parse(method, params, message.get("changes"))?;
    assert_ne!(request.result(&Answer::new(Decision::Deny))["decision"], "accept");
    Some(request.tool_call(None, cwd).0)
}

/// What the daemon says on a connection for the run `run`. Returns whether there was any news.
pub(crate) fn daemon(messages: &[Value]) -> bool {
    let (near, far) = UnixStream::pair().expect("there are descriptors");
    far.set_nonblocking(true).expect("it is a socket");
    let mut server = Server::new(Socket::over(near).expect("it is a socket"), "run");
    let mut daemon = WebSocket::from_raw_socket(far, Role::Server, None);
    let mut has_news = false;
    for message in messages {
        let _ = daemon.send(Message::text(message.to_string()));
        for news in server.poll() {
            if let News::Request { thread, .. } = &news {
                assert!(server.thread(thread).is_some(), "another run's prompt is passed on");
            }
            has_news = true;
        }
        while let Ok(sent) = daemon.read() {
            let sent: Value = serde_json::from_slice(&sent.into_data()).expect("it is JSON");
            assert!(sent["method"].is_string(), "a request was answered, and nobody had decided it");
        }
    }
    has_news
}

/// A file of rules. Returns whether it has any.
pub(crate) fn rules(source: &str) -> bool {
    let rules = prefix_rules(source);
    let computed = rules.iter().filter(|rule| rule.decision.is_none()).count();
    assert!(prompt_prefixes(source).len() >= computed, "a rule that may prompt is left out");
    !rules.is_empty()
}
