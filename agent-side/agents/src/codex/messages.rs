//! Messages from phones to Codex: through its daemon as the user's own words, or else as a hook's context.

use std::time::{Duration, Instant};

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::steering::MessageId;

use super::server::{News, Server};
use crate::adapter::Printed;
use crate::follow::{Feed, image};

/// The messages that were given to Codex's daemon, and that its rollout does not show yet.
#[derive(Default)]
pub(super) struct Messages {
    sent: Vec<Sent>,
    /// A review or a compaction is a turn that takes no message.
    awaits_turn_end: bool,
    is_refused: bool,
}

struct Sent {
    id: MessageId,
    /// The number of its call, until the daemon has replied.
    call: Option<u64>,
    /// When its thread was last seen to be in a turn.
    active_at: Instant,
}

impl Messages {
    /// One call at a time keeps the messages in order.
    pub(super) fn is_ready(&self) -> bool {
        !self.awaits_turn_end && self.sent.iter().all(|sent| sent.call.is_none())
    }

    /// Whether the daemon has turned a message down because it speaks another protocol, or is about to exit.
    pub(super) fn take_refusal(&mut self) -> bool {
        std::mem::take(&mut self.is_refused)
    }

    /// `turn/start` adds to the turn if there is one. So unlike `turn/steer`, it cannot lose a race with the turn's end.
    pub(super) fn send(&mut self, message: Message, run: &str, server: &mut Server) {
        let words = (!message.text.trim().is_empty()).then(|| json!({ "type": "text", "text": message.text }));
        let image = message.image.map(
            |image| json!({ "type": "image", "url": format!("data:{};base64,{}", image.media_type, image.base64) }),
        );
        let input: Vec<_> = words.into_iter().chain(image).collect();
        let params = json!({ "threadId": run, "clientUserMessageId": client_id(message.id), "input": input });
        let call = Some(server.call("turn/start", params));
        self.sent.push(Sent { id: message.id, call, active_at: Instant::now() });
    }

    pub(super) fn take(&mut self, news: &News, run: &str, feed: &mut Feed) {
        match news {
            News::Idle(thread) if thread == run => self.awaits_turn_end = false,
            News::Reply(number, result) => {
                let Some(at) = self.sent.iter().position(|sent| sent.call == Some(*number)) else { return };
                match result {
                    Ok(_) => (self.sent[at].call, self.sent[at].active_at) = (None, Instant::now()),
                    Err(error) => feed.settle(self.sent.remove(at).id, self.delivery_after(error)),
                }
            }
            _ => {}
        }
    }

    /// The rollout shows a request with this client id, so the model has it.
    pub(super) fn confirm(&mut self, client: &str, feed: &mut Feed) {
        for sent in self.sent.extract_if(.., |sent| client_id(sent.id) == client) {
            feed.settle(sent.id, Delivery::Delivered);
        }
    }

    /// Fails the messages that no turn has taken. An interruption or another hook can drop one.
    pub(super) fn expire(&mut self, is_in_turn: bool, feed: &mut Feed) {
        for sent in self.sent.iter_mut().filter(|sent| is_in_turn || sent.call.is_some()) {
            sent.active_at = Instant::now();
        }
        for sent in self.sent.extract_if(.., |sent| sent.active_at.elapsed() >= ECHO_TIME) {
            feed.settle(sent.id, Delivery::Failed(NOT_SHOWN.into()));
        }
    }

    /// The connection has broken. A message may have arrived all the same, so none is sent again.
    pub(super) fn forget_calls(&mut self) {
        self.awaits_turn_end = false;
        for sent in &mut self.sent {
            sent.call = None;
        }
    }

    /// No turn will take a message any longer.
    pub(super) fn fail_all(&mut self, feed: &mut Feed) {
        for sent in self.sent.drain(..) {
            feed.settle(sent.id, Delivery::Failed(NOT_SHOWN.into()));
        }
    }

    fn delivery_after(&mut self, error: &Value) -> Delivery {
        let reason = error["message"].as_str().unwrap_or_default();
        let is_unknown = error["code"] == METHOD_NOT_FOUND || reason.starts_with("Invalid request");
        if is_unknown || error["data"]["reason"] == "serverShuttingDown" {
            self.is_refused = true;
        } else if error["data"]["codexErrorInfo"].get("activeTurnNotSteerable").is_some() {
            self.awaits_turn_end = true;
        } else {
            return Delivery::Failed(format!("Codex refused it: {reason}"));
        }
        Delivery::Returned
    }
}

/// What the hook after a call prints to give the model a message.
pub(super) fn carry(_: &Value, message: &Message) -> Result<Printed, String> {
    let mut context = format!("The user sent this from their phone, through wicket:\n\n{}", message.text);
    if let Some(attached) = &message.image {
        context += &format!("\n\nThe image that goes with it is at {}", image::save(attached)?.display());
    }
    Ok(Printed::json(json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": context } })))
}

fn client_id(id: MessageId) -> String {
    format!("wicket-{}", HEXLOWER.encode(&id.0))
}

const NOT_SHOWN: &str = "Nothing shows that Codex took it. Read the conversation before you send it again.";
/// How long a thread may be without a turn before a message that it has not taken counts as dropped.
const ECHO_TIME: Duration = Duration::from_secs(10);
const METHOD_NOT_FOUND: i64 = -32601;
