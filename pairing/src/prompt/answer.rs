//! What a person says to a prompt, and how a prompt ends.

use serde::{Deserialize, Serialize};

use super::{Action, MAX_FEEDBACK, Prompt, Request};
use crate::encoding::is_false;

/// Yes or no. There is no default, so a message without one is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Go ahead.
    Allow,
    /// Do not.
    Deny,
}

/// What a person said.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Answer {
    /// Yes or no.
    pub decision: Decision,
    /// Words for the agent.
    #[serde(default)]
    pub feedback: Option<String>,
    /// For questions: the chosen text for each, in order.
    #[serde(default)]
    pub choices: Vec<String>,
    /// That the person knows that part of the prompt was cut.
    #[serde(default)]
    pub accepts_cut: bool,
    /// With an allow: also add the rules that the prompt showed.
    #[serde(default, skip_serializing_if = "is_false")]
    pub always: bool,
    /// With `always`: the index of the offer whose rules are added, in place of the prompt's `always`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<u8>,
    /// With `always`: the rules hold only in the prompt's run, until that ends.
    #[serde(default, skip_serializing_if = "is_false")]
    pub for_run: bool,
    /// With a deny: also stop the run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub stop: bool,
}

/// Why an answer does not fit its prompt. The prompt stays open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RejectReason {
    /// The digest is of something else.
    #[error("the answer is for other text than the prompt's")]
    Digest,
    /// A cut prompt was allowed as if it were whole.
    #[error("part of this prompt was cut, and the answer does not accept that")]
    Cut,
    /// The choices do not match the questions.
    #[error("the answer needs one choice for each question, and no others")]
    Choices,
    /// Feedback or a choice is over [`MAX_FEEDBACK`].
    #[error("feedback and choices are limited to {MAX_FEEDBACK} bytes each")]
    TooLong,
    /// "Always" or "stop" on a prompt that does not offer it.
    #[error("this prompt does not offer that answer")]
    NotOffered,
    /// The rules for "always" could not be added.
    #[error("the rule could not be added; see `wicket policy` on the computer")]
    RuleNotAdded,
    /// A reply to a finished turn has no text.
    #[error("a reply needs the next instruction as its feedback")]
    NoText,
    /// It takes a passkey, and none of the device's has vouched for it.
    #[error("this answer needs the device's passkey; see `wicket passkey` on the computer")]
    Passkey,
    /// The prompt or the reason belongs to a later version.
    #[error("this version of wicket cannot allow this prompt; update it")]
    #[serde(other)]
    Unknown,
}

/// How a prompt ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    /// A device, or the board, answered first.
    Answered {
        /// Its name.
        by: String,
        /// Its id, or `desk`.
        device: String,
        /// What it said.
        decision: Decision,
    },
    /// It was answered in the agent's own dialog.
    Desk,
    /// The turn was cancelled, or the agent is gone.
    Cancelled,
    /// The agent's deadline passed.
    TimedOut,
    /// No device holds its fleet.
    NoDevice,
    /// The owner is at the desk, where the agent asks instead.
    Back,
    /// The host had raised it by itself, and it no longer describes the run.
    Outdated,
    /// A reason of a later version.
    #[serde(other)]
    Unknown,
}

impl Answer {
    /// A bare yes or no.
    pub fn new(decision: Decision) -> Self {
        Self {
            decision,
            feedback: None,
            choices: Vec::new(),
            accepts_cut: false,
            always: false,
            offer: None,
            for_run: false,
            stop: false,
        }
    }

    /// Whether its feedback or a choice is over [`MAX_FEEDBACK`].
    pub fn is_too_long(&self) -> bool {
        self.feedback.iter().chain(&self.choices).any(|text| text.len() > MAX_FEEDBACK)
    }
}

impl Prompt {
    /// Whether the answer is one that this prompt offers and can take.
    pub fn fits(&self, answer: &Answer) -> Result<(), RejectReason> {
        let may_add_rules = answer.decision == Decision::Allow && self.rules_for(answer).is_some();
        let wants_rules = answer.always || answer.offer.is_some() || answer.for_run;
        let may_stop = answer.decision == Decision::Deny && self.can_stop;
        if (wants_rules && !may_add_rules) || (answer.stop && !may_stop) {
            return Err(RejectReason::NotOffered);
        }
        self.request.fits(answer)
    }

    /// The rules that the answer adds. None unless it is an "Allow always" that this prompt offers.
    pub fn rules_for(&self, answer: &Answer) -> Option<&[String]> {
        if !answer.always || (answer.for_run && !self.offers_run_rules()) {
            return None;
        }
        let rules = match answer.offer {
            Some(index) => &self.offers.get(usize::from(index))?.rules,
            None => &self.always,
        };
        (!rules.is_empty()).then_some(rules)
    }

    /// Whether rules can be added for its run alone. A host that sends no offers would add them for good.
    pub fn offers_run_rules(&self) -> bool {
        !self.offers.is_empty() && self.context.as_ref().is_some_and(|context| context.run.is_some())
    }
}

impl Request {
    /// Whether the answer is one that this request can take.
    pub fn fits(&self, answer: &Answer) -> Result<(), RejectReason> {
        if answer.is_too_long() {
            return Err(RejectReason::TooLong);
        }
        let questions = match (&self.action, answer.decision) {
            (_, Decision::Deny) => return Ok(()),
            (Action::Unknown, _) => return Err(RejectReason::Unknown),
            (Action::Finished { no_reply: true, .. } | Action::AtDesk { .. }, _) => {
                return Err(RejectReason::NotOffered);
            }
            (Action::Finished { .. }, _) if answer.feedback.as_ref().is_none_or(|text| text.trim().is_empty()) => {
                return Err(RejectReason::NoText);
            }
            (Action::Questions { questions }, _) => questions.len(),
            _ => 0,
        };
        if answer.choices.len() != questions || answer.choices.iter().any(|choice| choice.trim().is_empty()) {
            return Err(RejectReason::Choices);
        }
        // A reply allows nothing, so it may be given to a message that was cut.
        let needs_whole = !answer.accepts_cut && !matches!(self.action, Action::Finished { .. });
        if self.cut > 0 && needs_whole { Err(RejectReason::Cut) } else { Ok(()) }
    }
}
