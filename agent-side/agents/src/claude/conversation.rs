//! Claude Code's side of a follower.

mod calls;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod records;
mod streams;
mod transcripts;

use serde_json::{Value, json};
use wicket_api::follow::Message;
use wicket_pairing::conversation::MAX_ENTRY_TEXT;
use wicket_pairing::steering::Steering;
use wicket_pairing::text;

use self::transcripts::Transcripts;
use super::config::Run;
use super::messages::Messenger;
use super::session::Session;
use crate::follow::spawn::Start;
use crate::follow::{Conversation, Feed};

pub(super) struct ClaudeConversation {
    transcripts: Transcripts,
    session: Session,
    messenger: Messenger,
    is_caught_up: bool,
}

/// What a follower needs of a `MessageDisplay` hook's input.
pub(super) fn piece_of(payload: &Value) -> Value {
    let delta = text::prefix(payload["delta"].as_str().unwrap_or_default(), MAX_ENTRY_TEXT);
    json!({ "message_id": payload["message_id"], "index": payload["index"], "final": payload["final"], "delta": delta })
}

impl ClaudeConversation {
    pub(super) fn open(start: &Start, cursor: Option<&str>) -> Option<Self> {
        let run = Run { pid: Some(start.agent.pid()), ..Run::of_hook(&start.payload) };
        let name = &start.source.thread.as_ref()?.run;
        let session = Session::new(run.session_file()?, name, start.agent.clone());
        let transcripts = Transcripts::new(run.transcript.clone()?, cursor);
        let messenger = Messenger::new(start, &run);
        Some(Self { transcripts, session, messenger, is_caught_up: false })
    }
}

impl Conversation for ClaudeConversation {
    fn poll(&mut self, feed: &mut Feed) -> bool {
        self.session.note_end(feed.status());
        self.is_caught_up = self.transcripts.read(feed);
        if let Some(event) = self.session.poll(feed.status()) {
            feed.report(event);
        }
        self.messenger.poll(self.transcripts.take_inputs(), self.session.activity(), feed);
        true
    }

    fn steering(&self) -> Steering {
        self.messenger.steering()
    }

    /// An earlier request with the same words must not pass for the message's confirmation.
    fn is_ready(&mut self, feed: &Feed) -> bool {
        self.is_caught_up && self.messenger.is_ready(self.session.activity(), feed.status())
    }

    fn deliver(&mut self, message: Message, feed: &mut Feed) {
        self.messenger.deliver(&message, feed);
    }

    fn take_event(&mut self, event: Value, feed: &mut Feed) {
        // The request that these words answer may have been written since the last poll.
        self.is_caught_up = self.transcripts.read(feed);
        self.transcripts.take_piece(&event);
    }
}

#[cfg(test)]
mod tests;
