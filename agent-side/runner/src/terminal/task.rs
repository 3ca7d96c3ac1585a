//! Types a started run's task into its agent's input box.
//!
//! Agents draw their boxes differently, and drop what they get before they are ready. So a rare letter serves as a probe:
//! an agent that shows the letter has an input box, and has read all that came before. A menu or a dialog shows no letter,
//! and so never gets the task or the Enter. The start then fails at its time limit.

use std::thread;
use std::time::Duration;

use wicket_api::terminal::{PASTE_END, PASTE_START};

use super::session::{Session, State};
use super::typing::takes_pastes;

/// Returns once the task is submitted, or with `None` once the program has exited.
pub(super) fn enter(session: &Session, pastes: &str) -> Option<()> {
    let mut probes = PROBES.rev().filter(|letter| !pastes.contains(*letter));
    let (first, last) = (probes.next()?, probes.next()?);
    let input_box = InputBox { session };

    input_box.wait(Duration::MAX, |state| takes_pastes(session, state))?;
    while count(&session.lock(), first) == 0 {
        input_box.send(&first.to_string())?;
        input_box.wait(PROBE_INTERVAL, |state| count(state, first) > 0)?;
    }
    loop {
        let shown = count(&session.lock(), first);
        if shown == 0 {
            break;
        }
        input_box.send(BACKSPACE)?;
        input_box.wait(PROBE_INTERVAL, |state| count(state, first) < shown)?;
    }

    input_box.send(pastes)?;
    thread::sleep(PAUSE);
    input_box.send(&format!("{PASTE_START}{last}{PASTE_END}"))?;
    input_box.wait(Duration::MAX, |state| count(state, last) > 0)?;
    input_box.send(BACKSPACE)?;
    input_box.wait(Duration::MAX, |state| count(state, last) == 0)?;
    thread::sleep(PAUSE);
    // Only once, since a second Enter could answer the run's first prompt.
    input_box.send(ENTER)
}

struct InputBox<'a> {
    session: &'a Session,
}

impl InputBox<'_> {
    fn send(&self, keys: &str) -> Option<()> {
        self.session.input.send(keys.into()).ok()
    }

    /// Waits until the condition is met or the time is over. `None` if the program has exited.
    fn wait(&self, timeout: Duration, is_met: impl Fn(&State) -> bool) -> Option<()> {
        let state = self.session.wait_until(timeout, |state| state.is_finished || is_met(state));
        (!state.is_finished).then_some(())
    }
}

fn count(state: &State, letter: char) -> usize {
    state.screen.text().matches(letter).count()
}

/// Canadian syllabics, which are one column wide and are no key of any dialog. The last are the rarest, and
/// those in the task are not used.
const PROBES: std::ops::RangeInclusive<char> = '\u{1401}'..='\u{166c}';
const PROBE_INTERVAL: Duration = Duration::from_millis(500);
/// Agents take keys that follow a paste or each other sooner for a part of the paste. Qwen Code waits longest, 500 ms.
const PAUSE: Duration = Duration::from_millis(600);
const BACKSPACE: &str = "\x7f";
const ENTER: &str = "\r";
