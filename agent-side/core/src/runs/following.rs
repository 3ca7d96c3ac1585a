//! A run's follower, and what the host takes from the conversation that it sends.

use std::time::Duration;

use wicket_api::follow::{Delivery, FollowerId, LogEvent, Order, RunStatus};
use wicket_pairing::activity::RunState;
use wicket_pairing::conversation::Item;
use wicket_pairing::steering::{Arrival, Steering};
use wicket_pairing::time::Timestamp;

use super::messages::HAS_EXITED;
use super::{Origin, Run};
use crate::env::Env;
use crate::output::Output;

#[derive(Default)]
pub(super) struct Following {
    follower: Option<FollowerId>,
    told: Option<RunStatus>,
    missed_since: Option<Timestamp>,
    /// When a hook last left its prompt unanswered, as it does at the moment that its agent is killed.
    pub(super) cut_off_at: Option<Timestamp>,
    /// The thread that spoke last comes last.
    words: Vec<LastWords>,
}

struct LastWords {
    subagent: Option<String>,
    id: String,
    text: String,
}

impl Run {
    pub(crate) fn follower(&self) -> Option<FollowerId> {
        self.following.follower
    }

    /// Whether its follower speaks to the agent as the user does, so that no hook need carry a message or hold a prompt.
    pub(crate) fn has_connected_follower(&self) -> bool {
        self.follower().is_some() && self.steering.as_user
    }

    pub(crate) fn set_follower(&mut self, follower: Option<FollowerId>) {
        let words = std::mem::take(&mut self.following.words);
        self.following = Following { follower, words, ..Following::default() };
    }

    pub(crate) fn steering(&self) -> Steering {
        self.steering
    }

    /// Once the agent has said that the run is over, only its next report makes it reachable again.
    pub(crate) fn set_steering(&mut self, env: &mut Env, steering: Steering) {
        if self.steering.arrives == Arrival::Never {
            return;
        }
        if steering.arrives != Arrival::Never {
            self.steering = steering;
            return;
        }
        // An agent that a person closes says so first, so this one has crashed or was killed.
        let was_just_cut_off = self.following.cut_off_at.is_some_and(|at| env.now.wall.since(at) < EXIT_NOTICED_WITHIN);
        let was_in_turn = self.info.state != RunState::Finished || was_just_cut_off;
        let has_crashed = was_in_turn && !self.info.stopping;
        self.end(env);
        if has_crashed {
            self.info.updated_at = env.now.wall;
            self.end_turn(CRASHED);
            self.await_instruction(Some(CRASHED.into()));
        }
    }

    /// Forgets how the follower delivered messages, once it has stayed away. Returns whether that is news.
    pub(crate) fn miss_follower(&mut self, now: Timestamp) -> bool {
        if self.follower().is_some() || self.steering.arrives == Arrival::Never || self.steering == Steering::default()
        {
            return false;
        }
        let is_gone = now.since(*self.following.missed_since.get_or_insert(now)) >= FOLLOWER_GRACE;
        if is_gone {
            self.steering = Steering::default();
        }
        is_gone
    }

    /// Tells the follower how the run stands, if that has changed.
    pub(crate) fn update_follower(&mut self, env: &mut Env, has_prompt: bool) {
        let status = RunStatus {
            is_in_turn: self.info.state != RunState::Finished,
            is_waiting: has_prompt || self.waits_at_desk,
            has_messages: self.next_message().is_some(),
            has_ended: self.steering.arrives == Arrival::Never,
        };
        if self.follower().is_some() && self.following.told.replace(status) != Some(status) {
            env.output(Output::Follower(self.id(), Order::Status(status)));
        }
    }

    /// Notes the agent's words, and leaves out what does not belong in the log. Returns whether a message has arrived.
    pub(crate) fn take_events(&mut self, events: &mut Vec<LogEvent>) -> bool {
        let mut has_delivered = false;
        events.retain_mut(|LogEvent { subagent, item, .. }| match item {
            // Only the host can say what a device has sent.
            Item::Message { .. } | Item::Unknown => false,
            Item::Request { text } => {
                self.following.words.retain(|words| words.subagent != *subagent);
                let echoed = if subagent.is_none() { self.messages.take_echo(text) } else { None };
                let Some(message) = echoed else { return true };
                // The message takes the request's place, and so stands before the answer to it.
                let Some(delivered) = self.settle(message, Delivery::Delivered) else { return false };
                (*item, has_delivered) = (delivered, true);
                true
            }
            Item::Words { id, text, replaces } => {
                self.following.add_words(subagent, id, text, *replaces);
                true
            }
            _ => true,
        });
        has_delivered
    }

    /// The end of what the agent has said last in the thread of a prompt.
    pub(crate) fn last_words(&self, origin: &Origin) -> Option<&str> {
        let words = self.following.words.iter().find(|words| words.subagent == origin.subagent)?;
        Some(words.text.trim()).filter(|text| !text.is_empty())
    }

    /// The agent has exited. A script's last words are still news, and those of a terminal that was closed are not.
    pub(super) fn end(&mut self, env: &mut Env) {
        self.rules.clear();
        self.has_background = false;
        if let Some(sandbox) = &mut self.info.sandbox {
            sandbox.ports.clear();
        }
        self.end_wait_at_desk();
        if !self.is_scripted {
            self.dismiss();
        }
        self.end_turn("");
        self.steering = Steering { arrives: Arrival::Never, ..Steering::default() };
        self.fail_queued(env, |_| Some(HAS_EXITED));
    }
}

impl Following {
    pub(super) fn forget_words(&mut self) {
        self.words.clear();
    }

    fn add_words(&mut self, subagent: &Option<String>, id: &str, piece: &str, replaces: bool) {
        let earlier = self.words.extract_if(.., |words| words.subagent == *subagent).next();
        let mut text = earlier.filter(|words| words.id == id && !replaces).map(|words| words.text).unwrap_or_default();
        text.push_str(piece);
        if text.len() > MAX_WORDS {
            text = format!("…{}", &text[text.ceil_char_boundary(text.len() - MAX_WORDS + '…'.len_utf8())..]);
        }
        if self.words.len() >= MAX_THREADS {
            self.words.remove(0);
        }
        self.words.push(LastWords { subagent: subagent.clone(), id: id.into(), text });
    }
}

const CRASHED: &str = "The turn ended with an error. The agent exited in the middle of it.";
/// In bytes: what fits below an action on a phone.
const MAX_WORDS: usize = 1000;
const MAX_THREADS: usize = 8;
/// A follower comes back by itself after a restart of the daemon.
const FOLLOWER_GRACE: Duration = Duration::from_secs(5);
/// Codex's follower waits half a minute for its daemon to come back.
const EXIT_NOTICED_WITHIN: Duration = Duration::from_secs(45);
