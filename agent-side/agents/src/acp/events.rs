//! What the proxy tells a session's follower, and the queue between them. The proxy never waits for it.

use std::collections::VecDeque;

use serde_json::Value;
use wicket_api::follow::Delivery;
use wicket_pairing::steering::MessageId;

pub(super) enum Event {
    /// The agent has been sent a request.
    Prompt {
        /// What the log should show, unless the host has logged it.
        request: Option<String>,
        /// The first text in it, by which a replay of it is recognised.
        sent: String,
    },
    /// The `update` of a `session/update`.
    Update(Value),
    /// The editor's response about a terminal that it runs for the agent.
    Terminal {
        id: String,
        result: Value,
    },
    /// The agent's response to a prompt.
    TurnEnded(Value),
    /// The editor has asked for the session's past to be replayed.
    Loading,
    Loaded,
    Settled(MessageId, String, Delivery),
    /// Something is missing here, for this reason.
    Skipped(&'static str),
}

/// When it is full, its oldest events make room, and one mark takes their place.
#[derive(Default)]
pub(super) struct Queue {
    events: VecDeque<(Event, usize)>,
    size: usize,
    /// What must not be dropped of the events that have made room.
    kept: VecDeque<Event>,
}

impl Queue {
    /// `size` is the length of the line that the event came in.
    pub(super) fn push(&mut self, event: Event, size: usize) {
        let (event, size) = if size > MAX_EVENT { (Event::Skipped(TOO_LONG), 0) } else { (event, size) };
        self.events.push_back((event, size + OVERHEAD));
        self.size += size + OVERHEAD;
        while self.size > MAX_SIZE
            && let Some((oldest, size)) = self.events.pop_front()
        {
            self.size -= size;
            self.keep_trace_of(oldest);
        }
    }

    pub(super) fn pop(&mut self) -> Option<Event> {
        self.kept.pop_front().or_else(|| {
            let (event, size) = self.events.pop_front()?;
            self.size -= size;
            Some(event)
        })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Event> {
        self.kept.iter().chain(self.events.iter().map(|(event, _)| event))
    }

    /// A replay whose start was forgotten would be logged a second time.
    fn keep_trace_of(&mut self, dropped: Event) {
        let trace = match dropped {
            Event::Loading | Event::Loaded | Event::Settled(..) => dropped,
            _ if matches!(self.kept.back(), Some(Event::Skipped(_))) => return,
            _ => Event::Skipped(OVERFLOWED),
        };
        if self.kept.len() >= MAX_KEPT {
            self.kept.pop_front();
        }
        self.kept.push_back(trace);
    }
}

const TOO_LONG: &str = "A message from the agent is too long to show.";
const OVERFLOWED: &str = "Part of the conversation is left out, since too much of it came at once.";
/// Bytes that wait for a follower, or that are kept of a replay: hours of an agent's work.
pub(super) const MAX_SIZE: usize = 8 * 1024 * 1024;
/// Both versions of a large file fit.
pub(super) const MAX_EVENT: usize = 4 * 1024 * 1024;
/// What a parsed event takes beyond its text.
const OVERHEAD: usize = 256;
const MAX_KEPT: usize = 32;
