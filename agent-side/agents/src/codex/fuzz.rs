//! What the fuzzer runs.

use std::path::Path;

use serde_json::Value;
use wicket_pairing::prompt::{Answer, Decision};

use super::records::{self, Calls};
use super::request::{Request, reason_to_wait};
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

/// A file of rules. Returns whether it has any.
pub(crate) fn rules(source: &str) -> bool {
    let rules = prefix_rules(source);
    let computed = rules.iter().filter(|rule| rule.decision.is_none()).count();
    assert!(prompt_prefixes(source).len() >= computed, "a rule that may prompt is left out");
    !rules.is_empty()
}
