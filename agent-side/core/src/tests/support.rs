//! What the tests share.

mod bench;
mod disk;
mod node;
mod runs;

use std::path::Path;

use data_encoding::BASE64URL_NOPAD;
use p256::ecdsa::SigningKey;
use rand::SeedableRng;
use rand::rngs::StdRng;
use wicket_api::ask::{AnalysedCall, Ask, AskMode, Report, RunEvent, Source, Thread};
use wicket_pairing::message::FromHost;
use wicket_pairing::passkey::P256Key;
use wicket_pairing::prompt::{Action, Request};
use wicket_pairing::push::Subscription;
use wicket_policy::{Call, CallContext, analyse};

pub(super) use self::bench::{Bench, Device};
pub(super) use self::node::Node;
pub(super) use self::runs::AS_USER;

pub(super) const DAY: std::time::Duration = std::time::Duration::from_secs(24 * 60 * 60);

pub(crate) fn rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// A call of a tool. Every test host allows `Look`, asks about `Deploy` and denies `Destroy`.
pub(crate) fn call(tool: &str) -> AnalysedCall {
    let project = Path::new("/nonexistent");
    AnalysedCall {
        id: None,
        print: tool.into(),
        what: tool.into(),
        analysis: analyse(&Call::tool(tool), &CallContext::new(project, project, None)),
        is_unclear: false,
        needs_person: false,
        has_hidden: false,
    }
}

/// The one run in a fleet. The fleet `a` has the folder `/a`, and `b` has `/b`.
pub(super) fn source(fleet: &str) -> Source {
    let thread = Some(Thread { run: format!("run in {fleet}"), subagent: None });
    Source {
        agent: "Agent".into(),
        folder: format!("/{fleet}"),
        project: format!("/{fleet}"),
        thread,
        ..Source::default()
    }
}

pub(super) fn report(fleet: &str, event: RunEvent) -> Report {
    Report { source: source(fleet), event }
}

/// A call that guard mode holds.
pub(super) fn ask(fleet: &str, tool: &str) -> Ask {
    let request = Request::new(Action::Tool { name: tool.into(), input: "{}".into() });
    Ask { source: source(fleet), fleet: None, request, timeout: None, mode: AskMode::Guard, call: Some(call(tool)) }
}

/// The messages' kinds, as the wire names them.
pub(super) fn kinds(messages: &[FromHost]) -> Vec<String> {
    messages.iter().map(|message| serde_json::json!(message)["kind"].as_str().unwrap().to_owned()).collect()
}

pub(crate) fn subscription(endpoint: &str) -> Subscription {
    let point = SigningKey::from_slice(&[1; 32]).unwrap().verifying_key().to_encoded_point(false);
    Subscription {
        apps: Vec::new(),
        endpoint: endpoint.to_owned().into(),
        p256dh: P256Key(point.as_bytes().try_into().unwrap()),
        auth: BASE64URL_NOPAD.encode(&[2; 16]).into(),
        vapid: BASE64URL_NOPAD.encode(&[3; 32]).into(),
        web_url: "https://app.example.com/".into(),
        shows_command: false,
        muted: Vec::new(),
        delay: 0,
    }
}
