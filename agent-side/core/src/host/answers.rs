//! How a prompt ends: by an answer from a device or the board, or without one.

use std::sync::Arc;

use wicket_api::ask::{AskMode, Resolution};
use wicket_pairing::activity::{RecordKind, RunId};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::message::{FromHost, Receipt};
use wicket_pairing::passkey::PasskeyProof;
use wicket_pairing::prompt::{Answer, Decision, Outcome, Prompt, PromptDigest, PromptId, RejectReason};

use super::Host;
use crate::audit::{Decider, Event};
use crate::output::Output;
use crate::presence::Sign;
use crate::prompts::{AnswerHash, Asker, SavedPrompt};
use crate::runs::Origin;

impl Host {
    /// Answers a prompt from the desk, as a phone would.
    pub fn answer_at_desk(&mut self, id: PromptId, digest: PromptDigest, answer: Answer) -> Receipt {
        // First, since coming back could hand this very prompt to the agent's dialog.
        let receipt = self.take_answer(id, None, digest, answer);
        self.note_sign(Sign::DeskUsed);
        receipt
    }

    /// Ends a prompt without an answer, unless it has already ended.
    pub fn withdraw(&mut self, id: PromptId, outcome: Outcome) {
        self.end_prompt(id, &Decider::Nobody(outcome), None);
    }

    /// A device that does not hold the prompt's fleet is not told whether the prompt exists.
    pub(super) fn answer_from_device(
        &mut self,
        device: NoiseKey,
        id: PromptId,
        digest: PromptDigest,
        answer: Answer,
        passkey: Option<&PasskeyProof>,
    ) -> Receipt {
        let Some(fleet) = self.prompts.fleet_of(id) else { return Receipt::Unknown };
        if !self.ledger.holds(&device, fleet, self.env.now.wall) {
            return Receipt::Unknown;
        }
        let Some(proof) = self.ledger.authorize(device, id, fleet, self.env.now.wall) else {
            return Receipt::Rejected { reason: RejectReason::NotOffered };
        };
        if let Some(pending) = self.prompts.get(id)
            && !self.ledger.passkey_terms(&device, &fleet.id()).allow_answer(pending.prompt(), &answer, passkey)
        {
            self.env.log_refusal("an answer", "it needs a passkey");
            return Receipt::Rejected { reason: RejectReason::Passkey };
        }
        self.take_answer(proof.prompt(), Some(proof.device()), digest, answer)
    }

    /// Whether a device or a board can answer in the fleet.
    pub(super) fn is_attended(&self, fleet: &FleetRef) -> bool {
        self.fleets.exists(fleet) && (self.open_boards > 0 || self.ledger.can_be_answered(fleet, self.env.now.wall))
    }

    /// Lets agents fall back to their own dialogs where nobody is left to answer.
    pub(super) fn end_unattended_prompts(&mut self) {
        for id in self.prompts.asked_by(|asker| asker.mode != AskMode::Notice && !self.is_attended(&asker.fleet)) {
            self.withdraw(id, Outcome::NoDevice);
        }
        self.update_notices();
    }

    /// Tells the phones where a call ran although one of them denied it. It had been allowed at the desk, of which an
    /// agent may give no sign until the call ends.
    pub(super) fn correct_denial(&mut self, has_run: impl Fn(&Origin) -> bool) {
        let Some((prompt, fleet)) = self.prompts.correct_denial(has_run) else { return };
        let correction = Arc::new(FromHost::Ended { prompt, outcome: Outcome::Desk });
        self.channels.broadcast(&mut self.env, &self.ledger, &fleet, &correction);
        let what = "The call that was just denied had been allowed there first, and ran.";
        self.record(Event::new(RecordKind::Allow, what, &Decider::Desk).in_fleet(&fleet));
    }

    /// Ends a prompt, unless it has already ended. Any answer has been checked.
    pub(super) fn end_prompt(&mut self, id: PromptId, by: &Decider, answer: Option<Answer>) {
        self.resolve_prompt(id, by, answer.clone(), answer, None);
    }

    /// Ends a prompt that these rules have come to allow while it waited.
    pub(super) fn end_prompt_by_rule(&mut self, id: PromptId, rules: Vec<String>) {
        let allow = Answer::new(Decision::Allow);
        self.resolve_prompt(id, &Decider::Policy, Some(allow.clone()), Some(allow), Some(rules));
    }

    /// Ends the prompt of a hook that holds a finished turn, because a message has come for its run.
    pub(super) fn release_turn(&mut self, id: PromptId, by: &Decider, reply: Answer) {
        self.resolve_prompt(id, by, Some(Answer::new(Decision::Allow)), Some(reply), None);
    }

    /// `answer` is what the person said, and `for_asker` is what the asker is told. `by_rules` are the rules that
    /// answer in a person's place.
    fn resolve_prompt(
        &mut self,
        id: PromptId,
        by: &Decider,
        answer: Option<Answer>,
        for_asker: Option<Answer>,
        by_rules: Option<Vec<String>>,
    ) {
        let Some((saved, prompt)) = self.prompts.take(id) else { return };
        let outcome = by.outcome(answer.as_ref().map_or(Decision::Deny, |answer| answer.decision));
        let Some(prompt) = prompt else { return self.end_expected(saved, by, outcome) };
        let Asker { fleet, origin, mode, .. } = saved.asker().clone();

        // Recorded first, so that nothing runs which the log does not know of.
        if let Some(mut event) = ending_event(&prompt, mode, by, answer.as_ref()) {
            if let Some(rules) = &by_rules {
                event = event.with_rules(rules);
            }
            let event = event.with_feedback(answer.as_ref().and_then(|answer| answer.feedback.as_deref()));
            self.record(event.in_fleet(&fleet).of_agent(&prompt.agent).in_context(prompt.context.as_ref()));
        }
        if let Some(origin) = &origin
            && let Some(run) = self.runs.get_mut(origin.run)
            && mode != AskMode::Notice
        {
            // A rule's allow must not be kept as a person's approval of the call.
            if by_rules.is_none() {
                run.follow_ending(origin, &prompt, mode, &outcome, answer.as_ref(), self.env.now.wall);
            }
            self.announce_run(origin.run);
        }
        let winner = answer.as_ref().map(|answer| AnswerHash::of(by.id(), answer));
        self.prompts.finish(&mut self.env, saved, outcome.clone(), winner);
        let resolution = Resolution {
            fleet: (&fleet).into(),
            outcome: outcome.clone(),
            answer: for_asker,
            is_by_rule: by_rules.is_some(),
        };
        self.env.output(Output::Resolve(id, resolution));
        self.channels.broadcast(
            &mut self.env,
            &self.ledger,
            &fleet,
            &Arc::new(FromHost::Ended { prompt: id, outcome }),
        );
        self.env.signal_boards();
    }

    /// Ends a prompt from before the restart, whose asker has not come back.
    pub(super) fn end_expected(&mut self, saved: SavedPrompt, by: &Decider, outcome: Outcome) {
        if saved.asker().mode != AskMode::Finished {
            let event = Event::new(RecordKind::Unanswered, saved.gist(), by);
            self.record(event.in_fleet(&saved.asker().fleet).of_agent(saved.agent()));
        }
        self.prompts.finish(&mut self.env, saved, outcome, None);
        self.env.signal_change();
    }

    /// A device's user or, with no device, the owner at the desk.
    pub(super) fn person(&self, device: Option<NoiseKey>) -> Decider {
        device.map_or(Decider::Desk, |device| Decider::device(&self.ledger, &device))
    }

    fn take_answer(&mut self, id: PromptId, device: Option<NoiseKey>, digest: PromptDigest, answer: Answer) -> Receipt {
        let by = &self.person(device);
        let hash = AnswerHash::of(by.id(), &answer);
        // The asker's timer stands still while the computer sleeps, and the phone's countdown does not.
        let deadline = self.prompts.get(id).and_then(|pending| pending.prompt().deadline);
        if deadline.is_some_and(|deadline| self.env.now.wall >= deadline) {
            self.withdraw(id, Outcome::TimedOut);
        }
        let Some(pending) = self.prompts.get(id) else { return self.prompts.receipt(id, hash) };
        if let Err(reason) = pending.check_answer(digest, &answer) {
            return Receipt::Rejected { reason };
        }
        let Asker { origin, mode, .. } = pending.asker().clone();
        if let (AskMode::Finished | AskMode::Notice, Some(origin)) = (mode, &origin) {
            return self.answer_finished_turn(id, origin.run, mode, device, answer);
        }
        let new_rules = match self.add_chosen_rules(id, by, &answer) {
            Ok(rules) => rules,
            Err(error) => {
                tracing::error!("{error}");
                return Receipt::Rejected { reason: RejectReason::RuleNotAdded };
            }
        };
        let stops_run = answer.stop;
        self.end_prompt(id, by, Some(answer));
        if !new_rules.is_empty() {
            self.release_prompts(&new_rules);
        }
        if stops_run && let Some(origin) = origin {
            // It fails only if the run has been forgotten.
            let _ = self.stop_run_for(by, origin.run);
        }
        self.prompts.receipt(id, hash)
    }

    /// A reply is a message to the run. A hook that holds the turn is given it at once. A notice can only be dismissed
    /// or replied to, so it comes here too.
    fn answer_finished_turn(
        &mut self,
        id: PromptId,
        run: RunId,
        mode: AskMode,
        device: Option<NoiseKey>,
        answer: Answer,
    ) -> Receipt {
        let by = &self.person(device);
        let hash = AnswerHash::of(by.id(), &answer);
        let reply = answer.feedback.as_deref().filter(|_| answer.decision == Decision::Allow);
        if reply.is_some_and(|reply| self.queue_reply(run, device, reply).is_err()) {
            return Receipt::Rejected { reason: RejectReason::NotOffered };
        }
        let for_asker = match reply {
            Some(_) if mode == AskMode::Finished => self.reply_from_queue(run),
            Some(_) => None,
            None => Some(answer.clone()),
        };
        // A run that was replied to still awaits an instruction until the reply is delivered.
        self.note_notice_answered(run, reply.is_none());
        self.resolve_prompt(id, by, Some(answer), for_asker, None);
        self.announce_run(run);
        self.prompts.receipt(id, hash)
    }
}

/// A reply to a finished turn is recorded as a message, and a finished turn that gets none leaves no record.
fn ending_event(prompt: &Prompt, mode: AskMode, by: &Decider, answer: Option<&Answer>) -> Option<Event> {
    let gist = prompt.request.action.gist();
    Some(match (mode, answer) {
        (AskMode::Finished | AskMode::Notice, _) => return None,
        (_, None) => Event::new(RecordKind::Unanswered, &gist, by),
        (_, Some(Answer { decision: Decision::Deny, .. })) => Event::new(RecordKind::Deny, &gist, by),
        (_, Some(answer @ Answer { decision: Decision::Allow, choices, .. })) => {
            let what = if choices.is_empty() { gist } else { format!("{gist} → {}", choices.join("; ")) };
            Event::new(RecordKind::Allow, &what, by).with_rules(prompt.rules_for(answer).unwrap_or(&prompt.always))
        }
    })
}
