//! Types messages into Codex or Copilot between turns, in the terminal of `wicket run`.
//!
//! Enter would answer a dialog that has just opened, and no check can rule that out for the moment after it. Each agent
//! also has a key that queues a message, which no dialog takes, and which sends at once between turns. In a turn that key
//! would keep a correction until the end, so there the hooks carry messages.

mod composer;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use wicket_api::follow::{Delivery, Message, RunStatus};
use wicket_pairing::steering::{Arrival, MessageId, Steering};

pub(crate) use self::composer::Composer;
use super::Feed;
use super::latest::Latest;
use super::spawn::Start;
use super::terminal::RunnerTerminal;
use super::typed::{NOT_SUBMITTED, NOTHING_TO_TYPE, as_paste, letters};

pub(crate) struct Typist {
    terminal: RunnerTerminal,
    composer: Composer,
    is_in_turn: bool,
    looked_at: Instant,
    /// Since when nothing could be typed, between turns.
    taken_since: Option<Instant>,
    /// How many requests the conversation has had.
    requests: u64,
    /// The count of keystrokes when the terminal was last known to show this conversation, and not another.
    shown_at: u64,
    flight: Option<Flight>,
}

/// A message that has been pasted, until the transcript shows it.
struct Flight {
    id: MessageId,
    text: String,
    keystrokes: u64,
    is_submitted: bool,
    since: Instant,
}

impl Typist {
    /// `None` unless the agent's terminal is the runner's.
    pub(crate) fn new(start: &Start, composer: Composer) -> Option<Self> {
        let terminal = RunnerTerminal::of(&start.agent).filter(|_| !start.source.is_scripted)?;
        Some(Self {
            shown_at: terminal.keystrokes(),
            terminal,
            composer,
            is_in_turn: true,
            looked_at: Instant::now(),
            taken_since: None,
            requests: 0,
            flight: None,
        })
    }

    /// Call it once the transcript has been read to its end.
    pub(crate) fn poll(&mut self, feed: &mut Feed) {
        let (status, latest) = (feed.status(), feed.latest());
        self.is_in_turn = status.is_in_turn;
        let has_new_request = std::mem::replace(&mut self.requests, latest.requests) != latest.requests;
        if has_new_request && self.terminal.screen().is_some() {
            self.shown_at = self.terminal.keystrokes();
        }
        if let Some(mut flight) = self.flight.take() {
            let is_recorded =
                has_new_request && flight.is_submitted && letters(&latest.request) == letters(&flight.text);
            match if is_recorded { Some(Delivery::Delivered) } else { self.advance(&mut flight, status) } {
                Some(delivery) => feed.settle(flight.id, delivery),
                None => self.flight = Some(flight),
            }
        } else if status.is_in_turn {
            self.taken_since = None;
        } else if self.looked_at.elapsed() >= if status.has_messages { EAGER_LOOK_INTERVAL } else { LOOK_INTERVAL } {
            self.look(latest);
        }
    }

    /// `by_hooks` is how a message arrives without typing.
    pub(crate) fn steering(&self, by_hooks: Steering) -> Steering {
        if self.taken_since.is_some_and(|since| self.looked_at.duration_since(since) >= TAKEN_TIME) {
            return by_hooks;
        }
        // While it is the user's own, no hook takes a message, so none can overtake the one in flight.
        Steering { arrives: Arrival::AnyTime, as_user: !self.is_in_turn || self.flight.is_some(), takes_images: false }
    }

    pub(crate) fn is_ready(&mut self, feed: &Feed) -> bool {
        let is_at_rest = !feed.status().is_in_turn && !feed.status().is_waiting;
        is_at_rest && self.flight.is_none() && self.taken_since.is_none() && self.look(feed.latest())
    }

    pub(crate) fn deliver(&mut self, message: &Message, feed: &mut Feed) {
        match self.paste(message) {
            Ok(flight) => self.flight = Some(flight),
            Err(delivery) => feed.settle(message.id, delivery),
        }
    }

    fn paste(&self, message: &Message) -> Result<Flight, Delivery> {
        let text = self.composer.escaped(&message.text);
        if message.image.is_some() {
            return Err(Delivery::Failed("An image cannot be typed for this agent. Send the words alone.".into()));
        }
        if text.is_empty() {
            return Err(Delivery::Failed(NOTHING_TO_TYPE.into()));
        }
        if self.terminal.write(&as_paste(&text)) == Some(false) {
            return Err(Delivery::Returned);
        }
        let keystrokes = self.terminal.keystrokes();
        Ok(Flight { id: message.id, text, keystrokes, is_submitted: false, since: Instant::now() })
    }

    /// Submits what was pasted once the box shows it. Returns a failure once there is no more hope.
    fn advance(&self, flight: &mut Flight, status: RunStatus) -> Option<Delivery> {
        if !flight.is_submitted
            && let Some(screen) = self.terminal.screen()
            && self.terminal.keystrokes() == flight.keystrokes
            && self.composer.holds(&screen, &flight.text)
            && self.terminal.write(self.composer.submit_key()) != Some(false)
        {
            (flight.is_submitted, flight.since) = (true, Instant::now());
        }
        // A turn that began just before it keeps it in the agent's queue.
        if flight.is_submitted && status.is_in_turn {
            flight.since = Instant::now();
        }
        let reason = if flight.is_submitted { UNCONFIRMED } else { NOT_SUBMITTED };
        (flight.since.elapsed() >= CONFIRM_TIME).then(|| Delivery::Failed(reason.into()))
    }

    /// Returns whether the input box is empty, and belongs to this conversation.
    ///
    /// Neither agent tells when a person switches to another. So after any key, this one's last words must be in sight.
    fn look(&mut self, latest: &Latest) -> bool {
        self.looked_at = Instant::now();
        let is_free = self.terminal.screen().is_some_and(|screen| {
            let is_shown = self.terminal.keystrokes() == self.shown_at || latest.is_on(&screen);
            is_shown && self.composer.is_empty(&screen)
        });
        self.taken_since = if is_free { None } else { self.taken_since.or(Some(self.looked_at)) };
        is_free
    }
}

const UNCONFIRMED: &str = "The agent has not recorded it. Read the conversation before you send it again.";
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
const EAGER_LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// A draft or another view that lasts this long may have been left for good, so the phone is told that nothing wakes the run.
const TAKEN_TIME: Duration = Duration::from_secs(5);
/// The agents record their input at once, so this is for an overloaded machine.
const CONFIRM_TIME: Duration = Duration::from_secs(30);
