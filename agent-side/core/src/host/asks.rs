//! A new prompt: a rule answers it, the phones and the board are asked, or nobody is.

use std::sync::Arc;
use std::time::Duration;

use wicket_api::ask::{AnalysedCall, Ask, AskMode, Resolution};
use wicket_api::{Error, FleetName, policy};
use wicket_pairing::activity::RecordKind;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::prompt::{Action, Answer, Decision, Detail, Flag, Outcome, Prompt, PromptContext, PromptId};
use wicket_pairing::time::Timestamp;
use wicket_policy::Judgement;

use super::Host;
use super::desk::is_only_while_away;
use crate::audit::{Decider, Event};
use crate::fleets::AskSocket;
use crate::prompts::{Asker, WaitingCall};
use crate::rules::{CallFacts, CallVerdict};
use crate::runs::{Approval, Origin, Run, agent_name, context_of_script, subagent_name};

/// What has become of a prompt at first.
#[derive(Debug)]
pub enum Submitted {
    /// It is over without anyone being asked.
    Settled(Resolution),
    /// It waits. [`crate::Output::Resolve`] will say how it ends.
    Waiting {
        /// Its id.
        id: PromptId,
        /// Its fleet.
        fleet: FleetName,
        /// When this has passed, the driver should withdraw it.
        time_left: Option<Duration>,
    },
}

/// What the host knows of a prompt besides what its asker says.
struct Context {
    fleet: FleetRef,
    origin: Option<Origin>,
    shown: PromptContext,
    is_stopped: bool,
    may_leak: bool,
    approval: Option<Arc<Approval>>,
    /// The id and the time that it had before a restart.
    earlier: Option<(PromptId, Timestamp)>,
}

impl Host {
    /// Takes a prompt. `resumes` is the id that an earlier daemon gave it.
    pub fn submit(&mut self, socket: &AskSocket, ask: Ask, resumes: Option<PromptId>) -> Result<Submitted, Error> {
        if matches!(ask.request.action, Action::Deploy { .. }) {
            return Err(Error::Payload("only the host describes a deployment".into()));
        }
        self.take_prompt(socket, ask, resumes)
    }

    /// Takes the prompt for a deployment, which the driver has worded from the files that it holds. No rule answers it.
    pub fn propose(&mut self, socket: &AskSocket, ask: Ask) -> Result<Submitted, Error> {
        self.take_prompt(socket, Ask { mode: AskMode::Script, call: None, ..ask }, None)
    }

    fn take_prompt(&mut self, socket: &AskSocket, mut ask: Ask, resumes: Option<PromptId>) -> Result<Submitted, Error> {
        if ask.mode == AskMode::Notice {
            return Err(Error::Payload("only the host raises notices".into()));
        }
        if let Some((fleet, outcome)) = resumes.and_then(|id| self.prompts.missed_ending(id, socket)) {
            if !matches!(outcome, Outcome::Answered { .. }) {
                return Ok(unanswered(&fleet, outcome));
            }
            // The daemon stopped between recording the answer and passing it on, so the prompt is asked again.
            let lost = Event::new(RecordKind::Unanswered, &ask.request.action.gist(), &Decider::lost_in_restart());
            self.record(lost.in_fleet(&fleet).of_agent(&agent_name(&ask.source)));
        }
        let context = self.context_of(socket, &ask, resumes)?;
        if ask.mode == AskMode::BeforeFollower {
            let run = context.origin.as_ref().and_then(|origin| self.runs.get(origin.run));
            if !run.is_some_and(Run::has_connected_follower) {
                ask.mode = AskMode::BeforeDialog;
            }
        }
        let (run, earlier, mode) = (context.origin.as_ref().map(|origin| origin.run), context.earlier, ask.mode);
        let action = ask.request.clone().bounded().action;
        let submitted = self.route(socket, ask, context)?;

        if let Some((id, _)) = earlier {
            if let Submitted::Settled(resolution) = &submitted {
                self.withdraw(id, resolution.outcome.clone());
            }
            // The daemon waits for its earlier prompts before it connects.
            self.env.signal_change();
        }
        if let Some(id) = run {
            let is_unanswered = matches!(submitted, Submitted::Settled(Resolution { answer: None, .. }));
            if let Some(run) = self.runs.get_mut(id) {
                run.follow_submission(mode, action, is_unanswered);
            }
            self.announce_run(id);
        }
        Ok(submitted)
    }

    fn context_of(&mut self, socket: &AskSocket, ask: &Ask, resumes: Option<PromptId>) -> Result<Context, Error> {
        let fleet = self.fleets.of_caller(socket, &ask.source.project)?;
        let shown = context_of_script(&ask.source);
        let mut context =
            Context { fleet, origin: None, shown, is_stopped: false, may_leak: false, approval: None, earlier: None };
        if let Some(thread) = &ask.source.thread {
            let run = self.runs.touch(&mut self.env, &self.fleets, socket, &ask.source, thread)?;
            context.fleet = run.fleet().clone();
            context.origin = Some(run.origin(thread, None));
            context.shown = run.context(subagent_name(&ask.source));
            context.is_stopped = run.is_stopped();
            if let (Some(call), AskMode::Boundary) = (&ask.call, ask.mode) {
                context.may_leak = run.may_leak(thread, call);
            } else if let Some(call) = &ask.call {
                if resumes.is_some() {
                    run.unlist_call(&call.what);
                }
                let known = run.call_of_prompt(thread, call)?;
                context.origin = Some(known.origin);
                context.may_leak = known.may_leak;
                context.approval = known.approval;
            }
        }
        if let Some(saved) = resumes.and_then(|id| self.prompts.expected(id, socket)) {
            context.origin = saved.asker().origin.clone();
            context.may_leak = saved.may_leak();
            context.earlier = Some((saved.id(), saved.asked_at()));
        }
        match (socket, &ask.fleet) {
            (AskSocket::Confined(own), Some(named)) if named != own => return Err(Error::OtherFleet(own.to_string())),
            (AskSocket::Sandbox(_), Some(_)) => return Err(Error::OtherFleet(context.fleet.name)),
            (_, Some(named)) => context.fleet = self.fleets.find(named)?,
            (_, None) => {}
        }
        Ok(context)
    }

    fn route(&mut self, socket: &AskSocket, ask: Ask, context: Context) -> Result<Submitted, Error> {
        let (mode, timeout) = (ask.mode, ask.timeout);
        if let Some(settled) = self.settle_finished_turn(&ask, &context) {
            return Ok(settled);
        }
        let run = context.origin.as_ref().and_then(|origin| self.runs.get(origin.run));
        let project = run.map_or(ask.source.project.as_str(), Run::project).to_owned();
        let scope = self.rule_scope(&context.fleet, &project, run);
        let may_be_released = !ask.source.ignores_rule_allows;
        let (mut prompt, call) = self.draft_prompt(ask, &context);
        let is_inside = socket.is_sandbox() && mode != AskMode::Boundary;
        // A script asks outright, so policy has no say.
        let judged = call.as_ref().filter(|_| mode != AskMode::Script).map(|call| {
            let mut facts = if is_inside {
                CallFacts::inside(call, context.is_stopped)
            } else {
                CallFacts {
                    is_sandboxed: socket.is_sandbox(),
                    ..CallFacts::of(call, context.is_stopped, context.may_leak)
                }
            };
            facts.is_unclear |= prompt.flags.contains(&Flag::HiddenCharacters);
            (call, facts, self.rules.judge(&call.analysis, scope.as_scope()))
        });
        if let Some((call, facts, judgement)) = &judged {
            if judgement.must_ask {
                // Such a call has no flag, and may look harmless.
                prompt.request.details.push(Detail::new("Why it is asked", judgement.reason.clone()));
                prompt.request = prompt.request.bounded();
            }
            if let Some(answer) = self.answer_by_rule(&prompt, call, *facts, judgement, &context) {
                let (fleet, outcome) = (FleetName::from(&context.fleet), Decider::Policy.outcome(answer.decision));
                return Ok(Submitted::Settled(Resolution { fleet, outcome, answer: Some(answer), is_by_rule: true }));
            }
        }
        if let Some(outcome) = self.reason_not_to_ask(&prompt, mode, &context.fleet) {
            return Ok(unanswered(&context.fleet, outcome));
        }

        if context.may_leak {
            prompt.flags.push(Flag::PossibleLeak);
        }
        let asker = Asker { socket: socket.clone(), fleet: context.fleet, origin: context.origin, mode };
        let facts = judged.map(|(_, facts, _)| facts).filter(|_| prompt.request.cut == 0);
        if let (Some(call), Some(facts)) = (&call, facts) {
            self.offer_rules(&mut prompt, &asker, call, facts, &scope);
        }
        if let (Some(call), Action::Command { .. }) = (&call, &prompt.request.action) {
            prompt.parts = policy::parts(&call.analysis);
        }
        let time_left = timeout.map(|timeout| timeout.saturating_sub(self.env.now.wall.since(prompt.asked_at)));
        let (id, fleet) = (prompt.id, FleetName::from(&asker.fleet));
        self.raise(prompt, asker)?;
        if may_be_released
            && let (Some(call), Some(facts)) = (call, facts)
            && let Some(call) = WaitingCall::new(call.analysis, facts, project)
        {
            self.prompts.keep_call(id, call);
        }
        Ok(Submitted::Waiting { id, fleet, time_left })
    }

    /// A finished turn is given a message that is queued for it. Its hook is held only if nothing else can wake the run.
    fn settle_finished_turn(&mut self, ask: &Ask, context: &Context) -> Option<Submitted> {
        let run = context.origin.as_ref().filter(|_| ask.mode == AskMode::Finished)?.run;
        let has_notice = self.runs.get(run)?.steering().arrives.wakes();
        let takes_reply = matches!(ask.request.action, Action::Finished { no_reply: false, .. });
        if !has_notice
            && takes_reply
            && let Some(reply) = self.reply_from_queue(run)
        {
            let (fleet, outcome) = (FleetName::from(&context.fleet), Decider::Desk.outcome(Decision::Allow));
            return Some(Submitted::Settled(Resolution { fleet, outcome, answer: Some(reply), is_by_rule: false }));
        }
        // A script must not be held up because a screen has locked.
        let holds_script_unasked = ask.source.is_scripted && !self.presence.is_switched_away();
        (has_notice || holds_script_unasked).then(|| unanswered(&context.fleet, Outcome::Back))
    }

    /// The prompt without what only a person needs, and the call that it is about.
    fn draft_prompt(&mut self, ask: Ask, context: &Context) -> (Prompt, Option<AnalysedCall>) {
        let (id, asked_at) =
            context.earlier.unwrap_or_else(|| (PromptId::generate(&mut self.env.rng), self.env.now.wall));
        let request = ask.request.bounded();
        let mut flags = request.flags();
        flags.extend(ask.call.iter().flat_map(|call| policy::flags(&call.analysis)));
        flags.extend(matches!(request.action, Action::Deploy { .. }).then_some(Flag::ChangesSystem));
        let folder = &ask.source.folder;
        let prompt = Prompt {
            id,
            fleet: context.fleet.name.clone(),
            agent: agent_name(&ask.source),
            folder: folder[..folder.floor_char_boundary(MAX_FOLDER)].to_owned(),
            asked_at,
            deadline: ask.timeout.map(|timeout| asked_at + timeout),
            request,
            flags,
            always: Vec::new(),
            offers: Vec::new(),
            rule_project: None,
            can_stop: context.origin.is_some() && ask.mode != AskMode::Finished,
            parts: Vec::new(),
            context: Some(context.shown.clone()),
        };
        (prompt, ask.call)
    }

    fn answer_by_rule(
        &mut self,
        prompt: &Prompt,
        call: &AnalysedCall,
        facts: CallFacts,
        judgement: &Judgement,
        context: &Context,
    ) -> Option<Answer> {
        let is_approved =
            context.approval.as_ref().is_some_and(|approval| approval.covers(call, &prompt.request, &prompt.flags));
        let (kind, answer) = match CallVerdict::of(judgement, facts) {
            CallVerdict::Stopped => return Some(Answer { stop: true, ..Answer::new(Decision::Deny) }),
            CallVerdict::Denied => {
                if let Some(run) = context.origin.as_ref().and_then(|origin| self.runs.get_mut(origin.run)) {
                    run.mark_denied(&call.what);
                }
                (RecordKind::Deny, Answer { feedback: Some(judgement.reason.clone()), ..Answer::new(Decision::Deny) })
            }
            // The person's own answer is in the log already.
            _ if is_approved => return Some(Answer::new(Decision::Allow)),
            CallVerdict::Allowed => (RecordKind::Allow, Answer::new(Decision::Allow)),
            CallVerdict::MustAsk | CallVerdict::Caught | CallVerdict::Unmatched => return None,
        };
        let event = Event::new(kind, &call.what, &Decider::Policy).in_fleet(&context.fleet).of_agent(&prompt.agent);
        self.record(event.with_rules(&judgement.rules).in_context(prompt.context.as_ref()));
        Some(answer)
    }

    fn reason_not_to_ask(&mut self, prompt: &Prompt, mode: AskMode, fleet: &FleetRef) -> Option<Outcome> {
        let is_left_to_follower = mode == AskMode::BeforeFollower;
        let is_left_to_desk = !self.is_away() && is_only_while_away(mode);
        if is_left_to_follower || is_left_to_desk {
            return Some(Outcome::Back);
        }
        if self.is_attended(fleet) {
            return None;
        }
        tracing::warn!("no device holds the fleet {0}; pair one with `wicket pair --fleet {0}`", fleet.name);
        // In any other mode, the agent's own dialog or the script deals with it.
        if mode.is_held() {
            let event =
                Event::new(RecordKind::Unanswered, &prompt.request.action.gist(), &Decider::Nobody(Outcome::NoDevice));
            self.record(event.in_fleet(fleet).of_agent(&prompt.agent).in_context(prompt.context.as_ref()));
        }
        Some(Outcome::NoDevice)
    }

    pub(super) fn raise(&mut self, prompt: Prompt, asker: Asker) -> Result<(), Error> {
        let (id, fleet) = (prompt.id, asker.fleet.clone());
        let announcement = self.prompts.raise(&mut self.env, prompt, asker)?;
        self.channels.broadcast(&mut self.env, &self.ledger, &fleet, &announcement);
        self.send_words(id);
        // Only the task that notifies cares about a new prompt, and waking every task costs a prompt time.
        if self.notifications.has_recipients() {
            self.env.signal_change();
        } else {
            self.env.signal_boards();
        }
        Ok(())
    }
}

fn unanswered(fleet: &FleetRef, outcome: Outcome) -> Submitted {
    Submitted::Settled(Resolution::unanswered(fleet.into(), outcome))
}

/// The longest path that Linux has.
const MAX_FOLDER: usize = 4096;
