//! A run's messages from devices. Each is handed out once: one whose fate is unknown fails, and is never tried again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wicket_api::follow::{Delivery, LogEvent};
use wicket_api::secrets::{mask_all, masked_start};
use wicket_pairing::activity::RunId;
use wicket_pairing::conversation::Item;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::right::Right;
use wicket_pairing::steering::{Arrival, ImageId, MAX_MESSAGES_SHOWN, MessageId, MessageState, MessageStatus};
use wicket_pairing::text::replace_hidden;
use wicket_pairing::time::Timestamp;

use super::Run;
use super::run::MAX_TEXT;
use crate::env::Env;
use crate::output::{LogChange, Output};

/// Oldest first.
#[derive(Default, Hash, Serialize, Deserialize)]
pub(super) struct Messages(Vec<Message>);

/// A message as it is sent.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Draft {
    /// Its id.
    pub id: MessageId,
    /// The words. They are masked once the message is settled.
    pub text: String,
    /// The image that goes with them.
    pub image: Option<ImageId>,
    /// The device and the right by which it sent this. Without them, it came from the desk.
    pub(crate) sender: Option<(NoiseKey, Right)>,
    pub(crate) by: String,
}

#[derive(Hash, Serialize, Deserialize)]
struct Message {
    draft: Draft,
    stage: Stage,
    /// When it was queued or taken.
    since: Timestamp,
    /// Whether the agent's own record of the conversation will show it as a request.
    awaits_echo: bool,
}

#[derive(Hash, PartialEq, Serialize, Deserialize)]
enum Stage {
    Queued,
    Taken { ended_stop: bool, turns_ended: u64 },
    Delivered,
    Failed(String),
}

impl Run {
    pub(crate) fn message_state(&self, id: MessageId) -> Option<MessageState> {
        self.messages.0.iter().find(|message| message.draft.id == id).map(Message::state)
    }

    /// Fails with the reason, for the sender.
    pub(crate) fn queue_message(&mut self, env: &mut Env, draft: Draft) -> Result<(), &'static str> {
        if draft.text.trim().is_empty() && draft.image.is_none() {
            return Err("The message is empty.");
        }
        if draft.text.len() > MAX_FEEDBACK {
            return Err("The message is too long. Send it in parts.");
        }
        if self.steering.arrives == Arrival::Never {
            return Err(HAS_EXITED);
        }
        if draft.image.is_some() && !self.steering.takes_images {
            return Err("This run cannot be sent an image. Send the words alone.");
        }
        if self.messages.open().count() >= MAX_OPEN {
            return Err("Too many messages are waiting for this run. Wait until it has taken them.");
        }
        let all = &mut self.messages.0;
        if all.len() >= MAX_REMEMBERED
            && let Some(oldest) = all.iter().position(|message| !message.is_open())
        {
            all.remove(oldest);
        }
        let message = Message { draft, stage: Stage::Queued, since: env.now.wall, awaits_echo: false };
        env.output(log(self.id(), message.entry()));
        self.messages.0.push(message);
        Ok(())
    }

    pub(crate) fn next_message(&self) -> Option<&Draft> {
        self.messages.0.iter().find(|message| message.stage == Stage::Queued).map(|message| &message.draft)
    }

    /// Hands out the oldest queued message. That ends a Stop, or the call that the message leads to could be denied.
    pub(crate) fn take_message(&mut self, now: Timestamp, awaits_echo: bool) -> Option<Draft> {
        let message = self.messages.0.iter_mut().find(|message| message.stage == Stage::Queued)?;
        let ended_stop = std::mem::take(&mut self.info.stopping);
        message.stage = Stage::Taken { ended_stop, turns_ended: self.turns_ended };
        (message.since, message.awaits_echo) = (now, awaits_echo);
        Some(message.draft.clone())
    }

    pub(crate) fn settle_message(&mut self, env: &mut Env, id: MessageId, delivery: Delivery) {
        if let Some(item) = self.settle(id, delivery) {
            env.output(log(self.id(), item));
        }
    }

    /// Returns the entry for the log, if the message has a new state.
    pub(super) fn settle(&mut self, id: MessageId, delivery: Delivery) -> Option<Item> {
        let message = self.messages.0.iter_mut().find(|message| message.draft.id == id)?;
        let taken = match (&message.stage, &delivery) {
            (Stage::Taken { ended_stop, turns_ended }, _) => Some((*ended_stop, *turns_ended)),
            (Stage::Queued, Delivery::Failed(_)) => None,
            (Stage::Failed(reason), Delivery::Delivered) if reason == UNCONFIRMED => None,
            _ => return None,
        };
        message.stage = match delivery {
            Delivery::Delivered => Stage::Delivered,
            Delivery::Failed(reason) => Stage::Failed(masked_start(&reason.replace(char::is_control, " "), MAX_REASON)),
            // Taking it again would end a Stop that came after it.
            Delivery::Returned if self.info.stopping => Stage::Failed(WAS_STOPPED.into()),
            Delivery::Returned => Stage::Queued,
        };
        if !message.is_open() {
            message.draft.text = mask_all(&message.draft.text);
        }
        let entry = (!message.is_open()).then(|| message.entry());
        let is_delivered = message.stage == Stage::Delivered;
        message.awaits_echo &= is_delivered;
        let text = masked_start(message.draft.text.trim(), MAX_TEXT);
        match taken {
            // The news of a delivery can come after the whole turn that it began.
            Some((_, turns_ended)) if is_delivered && turns_ended == self.turns_ended => {
                self.info.request = text;
                self.info.message.clear();
                self.resume_turn();
            }
            Some(_) if is_delivered => self.info.request = text,
            Some((ended_stop, _)) => self.info.stopping |= ended_stop,
            None => {}
        }
        entry
    }

    /// Fails each queued message for which `reason` gives one. Returns whether there was any.
    pub(crate) fn fail_queued(&mut self, env: &mut Env, reason: impl Fn(&Draft) -> Option<&'static str>) -> bool {
        self.fail_open(env, |message| reason(&message.draft).filter(|_| message.stage == Stage::Queued))
    }

    /// Returns whether any message has run out of time.
    pub(crate) fn expire_messages(&mut self, env: &mut Env) -> bool {
        let now = env.now.wall;
        self.fail_open(env, |message| match message.stage {
            Stage::Queued => (now.since(message.since) >= QUEUE_TIME).then_some(NOT_TAKEN),
            _ => (now.since(message.since) >= DELIVERY_TIME).then_some(UNCONFIRMED),
        })
    }

    /// Whether a request is one of the messages, which the agent has taken as typed by the user.
    pub(crate) fn was_sent(&self, request: &str) -> bool {
        let request = mask_all(request);
        let handed_out = self.messages.0.iter().filter(|message| message.stage != Stage::Queued);
        handed_out.rev().take(MAX_OPEN).any(|message| message.is_echoed_by(&request))
    }

    fn fail_open(&mut self, env: &mut Env, reason: impl Fn(&Message) -> Option<&'static str>) -> bool {
        let failed: Vec<_> = self.messages.open().filter_map(|it| Some((it.draft.id, reason(it)?))).collect();
        for (id, reason) in &failed {
            self.settle_message(env, *id, Delivery::Failed((*reason).into()));
        }
        !failed.is_empty()
    }
}

impl Messages {
    pub(super) fn statuses(&self) -> Vec<MessageStatus> {
        let latest = &self.0[self.0.len().saturating_sub(MAX_MESSAGES_SHOWN)..];
        latest.iter().map(|message| MessageStatus { id: message.draft.id, state: message.state() }).collect()
    }

    pub(super) fn is_any_open(&self) -> bool {
        self.open().next().is_some()
    }

    /// The message that this request of the agent's is, if any. Each is found once.
    pub(super) fn take_echo(&mut self, request: &str) -> Option<MessageId> {
        let echoed = self.0.iter_mut().find(|message| message.awaits_echo && message.is_echoed_by(request))?;
        echoed.awaits_echo = false;
        Some(echoed.draft.id)
    }

    fn open(&self) -> impl Iterator<Item = &Message> {
        self.0.iter().filter(|message| message.is_open())
    }
}

impl Message {
    fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Queued | Stage::Taken { .. })
    }

    fn state(&self) -> MessageState {
        match &self.stage {
            Stage::Queued | Stage::Taken { .. } => MessageState::Queued,
            Stage::Delivered => MessageState::Delivered,
            Stage::Failed(reason) => MessageState::Failed { reason: reason.clone() },
        }
    }

    /// Agents change white space, and add an image's path or a mark for it. A follower that types the words escapes some
    /// signs, and drops hidden characters.
    fn is_echoed_by(&self, masked_request: &str) -> bool {
        let squeeze =
            |text: &str| replace_hidden(text, |_, _| {}).replace(|it: char| it.is_whitespace() || it == '\\', "");
        let (own, request) = (squeeze(&mask_all(&self.draft.text)), squeeze(masked_request));
        if self.draft.image.is_some() { request.contains(&own) } else { request == own }
    }

    fn entry(&self) -> Item {
        let Draft { id, text, image, by, .. } = &self.draft;
        let (text, by, has_image) = (mask_all(text), by.clone(), image.is_some());
        Item::Message { id: *id, text, by, has_image, state: self.state() }
    }
}

fn log(run: RunId, item: Item) -> Output {
    Output::Log(run, LogChange::Append(LogEvent { at: None, subagent: None, item }))
}

pub(super) const HAS_EXITED: &str = "The agent has exited. Resume the run at the computer.";
pub(super) const WAS_STOPPED: &str = "The run was stopped before it took the message.";
const NOT_TAKEN: &str = "The agent did not take it within an hour.";
const UNCONFIRMED: &str = "Nothing shows that it arrived. Read the conversation before you send it again.";
/// Messages that are queued or on their way.
const MAX_OPEN: usize = 8;
/// A device repeats only messages whose state it has not been told, which are its latest.
const MAX_REMEMBERED: usize = 64;
/// With the number of messages shown, this keeps a full list of runs within one message.
const MAX_REASON: usize = 160;
/// After this, the words were probably written for a situation that is over.
const QUEUE_TIME: Duration = Duration::from_secs(60 * 60);
/// An agent may hold a message back until a long command has ended. A later confirmation still counts.
const DELIVERY_TIME: Duration = Duration::from_secs(15 * 60);
