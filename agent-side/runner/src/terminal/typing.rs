//! Serves the socket of [`wicket_api::terminal`], whose callers are confined and not trusted.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};
use wicket_api::socket::{Rejection, Reply};
use wicket_api::terminal::{PASTE_END, PASTE_START, SUBMIT_KEYS, Snapshot, TerminalRequest};

use super::modes::BRACKETED_PASTE;
use super::session::{Session, State};

/// Answers one request. Callers are served in turn, so one that dawdles holds up only its own sandbox's messages.
pub(super) fn serve(session: &Session, mut caller: &UnixStream) -> io::Result<()> {
    caller.set_read_timeout(Some(TIMEOUT))?;
    caller.set_write_timeout(Some(TIMEOUT))?;
    let mut line = Vec::new();
    BufReader::new(caller.take(MAX_REQUEST)).read_until(b'\n', &mut line)?;
    let reply: Reply<Value> = match serde_json::from_slice(&line) {
        Ok(TerminalRequest::Look) => Ok(json!(look(session))),
        Ok(TerminalRequest::Type { keys, keystrokes }) => Ok(json!(type_keys(session, keys, keystrokes))),
        Err(_) => Err(Rejection::NotUnderstood),
    };
    caller.write_all(format!("{}\n", json!(reply)).as_bytes())
}

fn look(session: &Session) -> Snapshot {
    let state = session.lock();
    Snapshot {
        device: session.pty.device,
        takes_pastes: takes_pastes(session, &state),
        keystrokes: state.keystrokes,
        rows: state.screen.marked_rows(),
        cursor: state.screen.cursor(),
    }
}

/// The lock is held until the keys are queued, so a person's key is either counted before them or arrives after them.
fn type_keys(session: &Session, keys: String, keystrokes: u64) -> bool {
    let is_allowed = SUBMIT_KEYS.contains(&keys.as_str()) || is_only_pastes(&keys);
    let state = session.lock();
    let is_undisturbed = state.keystrokes == keystrokes;
    is_allowed && is_undisturbed && takes_pastes(session, &state) && session.input.try_send(keys.into()).is_ok()
}

pub(super) fn takes_pastes(session: &Session, state: &State) -> bool {
    session.pty.is_raw() && state.filter.modes().is_set(BRACKETED_PASTE)
}

fn is_only_pastes(keys: &str) -> bool {
    keys.split_inclusive(PASTE_END).all(|paste| {
        let text = paste.strip_prefix(PASTE_START).and_then(|rest| rest.strip_suffix(PASTE_END));
        text.is_some_and(|text| text.chars().all(|it| it == '\n' || !it.is_control()))
    })
}

/// Bytes. The longest message fits, even if it is cut into a paste for every other character.
const MAX_REQUEST: u64 = 512 * 1024;
const TIMEOUT: Duration = Duration::from_secs(2);
