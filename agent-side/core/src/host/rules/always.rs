//! "Allow always": what a prompt offers, where the chosen rules go, and the other prompts that they answer.

use wicket_api::Error;
use wicket_api::ask::{AnalysedCall, AskMode};
use wicket_pairing::activity::RecordKind;
use wicket_pairing::prompt::{Action, Answer, Offer, Prompt, PromptId};
use wicket_policy::{Section, Verdict};

use super::describe;
use crate::audit::{Decider, Event};
use crate::host::Host;
use crate::prompts::{Asker, Pending};
use crate::rules::{CallFacts, CallPlace, CallVerdict, Offered, RuleScope};

impl Host {
    /// Fills in what a prompt offers for a call that has just been judged.
    pub(in crate::host) fn offer_rules(
        &self,
        prompt: &mut Prompt,
        asker: &Asker,
        call: &AnalysedCall,
        facts: CallFacts,
        scope: &RuleScope,
    ) {
        let command = if let Action::Command { command } = &prompt.request.action { Some(command) } else { None };
        let place = match (asker.socket.is_sandbox(), asker.mode) {
            (false, _) => CallPlace::Unconfined,
            (true, AskMode::Boundary) => CallPlace::AtBoundary,
            (true, _) => CallPlace::InSandbox,
        };
        let Offered { offers, usual } =
            self.rules.offer(&call.analysis, scope.as_scope(), facts, command.map(String::as_str), place);
        prompt.rule_project = scope.project.clone().filter(|_| !offers.is_empty());
        prompt.offers = offers.into_iter().map(|offer| Offer { label: offer.label, rules: offer.rules }).collect();
        prompt.always = usual;
    }

    /// Adds the rules that an answer to this waiting prompt chose, and returns them. The answer fits the prompt.
    pub(in crate::host) fn add_chosen_rules(
        &mut self,
        id: PromptId,
        by: &Decider,
        answer: &Answer,
    ) -> Result<Vec<String>, Error> {
        let Some(pending) = self.prompts.get(id) else { return Ok(Vec::new()) };
        let (prompt, Asker { fleet, origin, .. }) = (pending.prompt(), pending.asker().clone());
        let Some(rules) = prompt.rules_for(answer).map(<[String]>::to_vec) else { return Ok(Vec::new()) };
        let (project, context) = (prompt.rule_project.clone(), prompt.context.clone());

        // The project may have moved to another fleet while the prompt waited, where the person has no say.
        if project.as_ref().is_some_and(|project| !self.fleets.has_project(&fleet, project)) {
            return Err(Error::ProjectMoved);
        }
        if !answer.for_run {
            let section = project.as_deref().map_or(Section::Fleet(&fleet.name), Section::Project);
            self.add_rules_for(by, section, Verdict::Allow, &rules)?;
            return Ok(rules);
        }
        let run = origin.and_then(|origin| self.runs.get_mut(origin.run)).ok_or(Error::NoSuchRun)?;
        if *run.fleet() != fleet {
            return Err(Error::ProjectMoved);
        }
        for rule in run.add_rules(&rules, by.id()) {
            let what = format!("{}, for one run", describe(Verdict::Allow, &rule));
            self.record(Event::new(RecordKind::RuleAdded, &what, by).in_fleet(&fleet).in_context(context.as_ref()));
        }
        Ok(rules)
    }

    /// Answers each waiting prompt that the policy now allows with the help of one of these rules.
    pub(in crate::host) fn release_prompts(&mut self, new_rules: &[String]) {
        let waiting: Vec<_> = self.prompts.pending().iter().map(|pending| pending.prompt().id).collect();
        for id in waiting {
            let Some(rules) = self.rules_allowing(id) else { continue };
            if rules.iter().any(|rule| new_rules.contains(rule)) {
                self.end_prompt_by_rule(id, rules);
            }
        }
    }

    /// The rules that would allow a waiting prompt's call if it were asked about now.
    fn rules_allowing(&mut self, id: PromptId) -> Option<Vec<String>> {
        let pending = self.prompts.get(id).filter(|pending| self.may_still_be_allowed(pending))?;
        let (call, asker) = (pending.call()?, pending.asker());
        let run = asker.origin.as_ref().and_then(|origin| self.runs.get(origin.run));
        let scope = self.rule_scope(&asker.fleet, &call.project, run);
        let facts = CallFacts { is_stopped: run.is_some_and(|run| run.is_stopped()), ..call.facts };
        let judgement = self.rules.judge(&call.analysis, scope.as_scope());
        (CallVerdict::of(&judgement, facts) == CallVerdict::Allowed).then_some(judgement.rules)
    }

    fn may_still_be_allowed(&self, pending: &Pending) -> bool {
        let is_overdue = pending.prompt().deadline.is_some_and(|deadline| self.env.now.wall >= deadline);
        !is_overdue && self.fleets.exists(&pending.asker().fleet)
    }
}
