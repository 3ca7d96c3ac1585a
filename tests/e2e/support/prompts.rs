//! Making prompts, and waiting for them on a phone.

use std::path::Path;

use serde_json::{Value, json};
use wicket_api::Home;
use wicket_api::ask::{Ask, AskMode, Source, ask};
use wicket_pairing::message::FromHost;
use wicket_pairing::prompt::{Action, Outcome, Request};
use wicket_phone::Connection;

use super::process::{Running, soon};

pub(crate) async fn until_prompts(connection: &mut Connection, count: usize) {
    while connection.prompts().len() != count {
        soon(connection.next()).await.unwrap();
    }
}

pub(crate) async fn next_ending(connection: &mut Connection) -> Outcome {
    loop {
        if let FromHost::Ended { outcome, .. } = soon(connection.next()).await.unwrap() {
            return outcome;
        }
    }
}

pub(crate) async fn outcome(asker: Running) -> Value {
    let finished = asker.finish().await;
    let line = &finished.lines()[0];
    json!([finished.code, line["answer"], line["feedback"], line["by"]])
}

/// Asks from threads of this process, since a thousand processes would be slow.
pub(crate) fn flood(home: &Path, count: usize, command: &str) {
    let home = Home::locate(Some(home)).unwrap();
    let request = Request::new(Action::Command { command: command.into() });
    let source =
        Source { agent: "flood".into(), folder: "/".into(), project: "/".into(), thread: None, ..Source::default() };
    let prompt = Ask { source, fleet: None, request, timeout: None, mode: AskMode::Script, call: None };
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: limit.maximum, ..limit },
    )
    .unwrap();
    for _ in 0..count {
        let (home, prompt) = (home.clone(), prompt.clone());
        std::thread::spawn(move || ask(&home, prompt, None));
    }
}
