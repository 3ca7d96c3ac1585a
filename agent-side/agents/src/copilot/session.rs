//! What a hook can find out about the session that called it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_api::ask::Thread;
use wicket_platform::process::{Process, command_line};

use crate::install::settings_folder;
use crate::json::text;
use crate::transcript::Tail;

/// A subagent has a session id of its own, and names only its parent. One whose parent is a subagent too cannot be
/// traced to its run, and counts as a run by itself.
pub(super) fn thread(payload: &Value) -> Option<Thread> {
    let session = text(&payload["sessionId"])?;
    Some(match text(&payload["parentAgentId"]).filter(|parent| *parent != session && is_recorded(parent)) {
        Some(run) => Thread { run, subagent: Some(session) },
        None => Thread { run: session, subagent: None },
    })
}

pub(super) fn transcript(session: &str) -> Option<PathBuf> {
    Some(folder(session)?.join("events.jsonl"))
}

/// Whether Copilot keeps a folder for the session. It keeps none for a subagent.
pub(super) fn is_recorded(session: &str) -> bool {
    folder(session).is_some_and(|folder| folder.is_dir())
}

/// Whether Copilot was given its one request on the command line.
pub(super) fn is_scripted() -> bool {
    // A hook in the background has lost its parent, and only this variable still leads to Copilot.
    let loader = || std::env::var("COPILOT_LOADER_PID").ok()?.parse().ok();
    let caller = || Process::caller().map(|agent| agent.pid());
    let has_prompt = |pid: Option<u32>| pid.and_then(command_line).is_some_and(|words| has_prompt_option(&words));
    std::env::var_os("COPILOT_CLI").is_some() && (has_prompt(caller()) || has_prompt(loader()))
}

pub(super) fn has_prompt_option(words: &[String]) -> bool {
    let is_prompt = |word: &str| word == "--prompt" || word.starts_with("--prompt=") || word == "-p" || word == "-sp";
    // Where the quoting is lost, the words of `-i`'s request could be taken for options.
    words.iter().take_while(|word| *word != "-i" && *word != "--interactive").any(|word| is_prompt(word))
}

/// What the agent said last in the turn whose end the hook is called for. Copilot writes its transcript a moment late,
/// so this waits for the record of the hook's own start.
pub(super) fn last_message(session: &str, payload: &Value) -> Option<String> {
    let (transcript, until) = (transcript(session)?, Instant::now() + WRITE_DELAY);
    while is_recorded(session) && Instant::now() < until {
        // After a quick first turn, the file does not exist yet.
        let tail = Tail::read(&transcript, MAX_TAIL);
        if let Some(message) = tail.and_then(|tail| find_last_message(payload, tail.newest_first())) {
            return Some(message);
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
    None
}

/// `None` until the hook's start is among the records.
pub(super) fn find_last_message(payload: &Value, newest_first: impl Iterator<Item = Value>) -> Option<String> {
    let mut own = newest_first.filter(|record| record["agentId"].is_null());
    own.find(|record| {
        let data = &record["data"];
        data["hookType"] == "agentStop" && data["input"]["timestamp"] == payload["timestamp"]
    })?;
    let said = |record: Value| match record["type"].as_str()? {
        "assistant.message" => text(&record["data"]["content"]),
        "session.task_complete" => text(&record["data"]["summary"]),
        _ => None,
    };
    let mut turn = own.take_while(|record| record["type"] != "user.message").filter_map(said);
    Some(turn.find(|words| !words.trim().is_empty()).unwrap_or_default())
}

fn folder(session: &str) -> Option<PathBuf> {
    let is_one_name = Path::new(session).file_name().is_some_and(|name| name == session);
    Some(settings_folder("COPILOT_HOME", ".copilot").ok()?.join("session-state").join(session)).filter(|_| is_one_name)
}

/// The delay is about a tenth of a second on an idle machine.
const WRITE_DELAY: Duration = Duration::from_secs(3);
const CHECK_INTERVAL: Duration = Duration::from_millis(25);
/// Bytes: more than a model writes in one reply.
const MAX_TAIL: u64 = 1024 * 1024;
