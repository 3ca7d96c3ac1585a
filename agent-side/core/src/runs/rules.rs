//! The allow rules that people have added for one run. They are kept in the run's file, and go when the run ends.

use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_api::admin::HeldRule;
use wicket_policy::Verdict;

use super::{Run, Runs};
use crate::env::Env;
use crate::fleets::Fleets;

#[derive(Hash, Serialize, Deserialize)]
pub(super) struct RunRule {
    rule: String,
    added_by: String,
}

impl Run {
    /// Oldest first.
    pub(crate) fn rules(&self) -> Vec<String> {
        self.rules.iter().map(|it| it.rule.clone()).collect()
    }

    /// Returns those that were not there yet. Past the limit the oldest go, and their calls are asked about again.
    pub(crate) fn add_rules(&mut self, rules: &[String], by: &str) -> Vec<String> {
        let held = self.rules();
        let new: Vec<_> = rules.iter().filter(|rule| !held.contains(rule)).cloned().collect();
        self.rules.extend(new.iter().map(|rule| RunRule { rule: rule.clone(), added_by: by.into() }));
        self.rules.drain(..self.rules.len().saturating_sub(MAX_RUN_RULES));
        new
    }

    fn held_rules(&self) -> impl Iterator<Item = HeldRule> {
        self.rules.iter().map(|RunRule { rule, added_by }| HeldRule {
            fleet: Some(self.fleet().name.clone()),
            project: Some(self.project().into()),
            run: Some(self.id()),
            verdict: Verdict::Allow,
            rule: rule.clone(),
            line: 0,
            added_by: Some(added_by.clone()),
        })
    }
}

impl Runs {
    pub(crate) fn rules(&self) -> impl Iterator<Item = HeldRule> {
        self.all.iter().flat_map(Run::held_rules)
    }

    /// Returns the rules that it removed. They are gone even if it also returns that this could not be saved.
    pub(crate) fn remove_rules(
        &mut self,
        env: &mut Env,
        fleets: &Fleets,
        pick: &dyn Fn(&HeldRule) -> bool,
    ) -> (Vec<HeldRule>, Result<(), Error>) {
        let (mut removed, mut result) = (Vec::new(), Ok(()));
        for run in &mut self.all {
            let picked: Vec<_> = run.held_rules().filter(pick).collect();
            if picked.is_empty() {
                continue;
            }
            run.rules.retain(|kept| picked.iter().all(|gone| gone.rule != kept.rule));
            removed.extend(picked);
            run.save(env, fleets);
            if run.saved.is_none() {
                result = Err(Error::RunRuleNotSaved);
            }
        }
        (removed, result)
    }
}

/// Each is compiled for every call of its run.
const MAX_RUN_RULES: usize = 100;
