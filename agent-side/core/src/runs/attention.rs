//! What a run needs a person for while no hook is asking: a dialog at the desk, or its next instruction. The host raises
//! a prompt of its own for that, called a notice.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wicket_api::secrets::masked_start;
use wicket_pairing::activity::RunState;
use wicket_pairing::prompt::{Action, PromptId};
use wicket_pairing::time::Timestamp;

use super::Run;
use super::run::MAX_TEXT;

#[derive(Hash, Serialize, Deserialize)]
pub(super) struct Attention {
    need: Need,
    since: Timestamp,
}

#[derive(Hash, Serialize, Deserialize)]
enum Need {
    Desk(String),
    Instruction {
        /// All that the agent said last. It is not masked, and so not stored.
        #[serde(skip)]
        message: Option<String>,
    },
}

impl Run {
    /// The prompt of the run's notice, while one is shown.
    pub(crate) fn notice(&self) -> Option<PromptId> {
        self.notice
    }

    pub(crate) fn set_notice(&mut self, notice: Option<PromptId>) {
        self.notice = notice;
    }

    /// Its own dialog is up with no prompt beside it.
    pub(crate) fn wait_at_desk(&mut self, reason: &str) {
        // A run with no dialog refuses the call and goes on.
        if self.is_scripted {
            return;
        }
        let reason = masked_start(reason, MAX_TEXT);
        let is_known = matches!(&self.attention, Some(Attention { need: Need::Desk(known), .. }) if *known == reason);
        if !is_known {
            self.attention = Some(Attention { need: Need::Desk(reason), since: self.info.updated_at });
        }
        self.waits_at_desk = true;
    }

    /// Its follower is about to ask beside the dialog. A notice is due only if that fails.
    pub(super) fn await_follower(&mut self) {
        if let Some(Attention { need: Need::Desk(_), since }) = &mut self.attention {
            *since = self.info.updated_at + FOLLOWER_DELAY;
        }
    }

    pub(crate) fn end_wait_at_desk(&mut self) {
        self.waits_at_desk = false;
        self.attention.take_if(|attention| matches!(attention.need, Need::Desk(_)));
    }

    /// Its turn is over. Without `message`, only the start of that is known so far.
    pub(crate) fn await_instruction(&mut self, message: Option<String>) {
        // The hook that reports a turn's end can be overtaken by the next turn.
        if self.info.state == RunState::Finished {
            self.attention = Some(Attention { need: Need::Instruction { message }, since: self.info.updated_at });
        }
    }

    /// A person has seen what the run needs, or it needs that no longer.
    pub(crate) fn dismiss(&mut self) {
        self.attention = None;
    }

    /// The notice that the run should have now, and since when.
    pub(crate) fn wanted_notice(&self, now: Timestamp, is_away: bool) -> Option<(Action, Timestamp)> {
        let Attention { need, since } = self.attention.as_ref().filter(|_| self.is_recent(now))?;
        let age = now.since(*since);
        // A clock that was set back must not hold a notice up.
        let awaits_follower = now < *since && since.since(now) <= FOLLOWER_DELAY;
        let action = match need {
            Need::Desk(reason) => ((is_away && !awaits_follower) || age >= DESK_DELAY)
                .then(|| Action::AtDesk { reason: reason.clone() })?,
            Need::Instruction { message } => {
                let is_complete = message.is_some() || age >= MESSAGE_DELAY;
                let is_news = self.notice.is_some() || age < NEWS_TIME;
                if !is_away || !is_complete || !is_news || self.messages.is_any_open() {
                    return None;
                }
                let message = message.as_ref().unwrap_or(&self.info.message).clone();
                Action::Finished { message, no_reply: !self.steering.arrives.wakes() }
            }
        };
        Some((action, *since))
    }

    pub(super) fn end_wait_for_instruction(&mut self) {
        self.following.cut_off_at = None;
        self.attention.take_if(|attention| matches!(attention.need, Need::Instruction { .. }));
    }

    pub(crate) fn may_need_notice(&self) -> bool {
        self.attention.is_some() || self.notice.is_some()
    }
}

/// An owner at the desk answers most dialogs sooner.
const DESK_DELAY: Duration = Duration::from_secs(10);
/// A follower asks within milliseconds, unless it must first find out what a push would send.
const FOLLOWER_DELAY: Duration = Duration::from_secs(3);
/// The hook that reports a turn's end sends the whole message next, if it sends it at all.
const MESSAGE_DELAY: Duration = Duration::from_secs(2);
/// An owner who leaves is told of the turns that have finished within this time.
const NEWS_TIME: Duration = Duration::from_secs(60 * 60);
