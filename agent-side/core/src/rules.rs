//! The owner's rules: judging a call by them, and changing them.

mod offers;
mod sample;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;

use wicket_api::Error;
use wicket_api::secrets::holds_secret;
use wicket_pairing::activity::AddedRule;
use wicket_policy::{Analysis, Judgement, ListedRule, Scope, Section, Verdict};

pub(crate) use self::offers::{CallPlace, Offered};
pub(crate) use self::verdict::{CallFacts, CallVerdict};
use crate::env::Env;
use crate::fleets::Fleets;
use crate::storage::PolicyFile;

pub(crate) struct Rules {
    file: Box<dyn PolicyFile>,
}

/// Decides which rules apply to a call, besides those for all fleets.
pub(crate) struct RuleScope {
    pub(crate) fleet: String,
    pub(crate) project: Option<String>,
    pub(crate) run_rules: Vec<String>,
}

impl RuleScope {
    pub(crate) fn as_scope(&self) -> Scope<'_> {
        Scope { fleet: &self.fleet, project: self.project.as_deref().unwrap_or_default(), run_rules: &self.run_rules }
    }
}

impl Rules {
    pub(crate) fn new(file: Box<dyn PolicyFile>) -> Self {
        Self { file }
    }

    pub(crate) fn judge(&mut self, analysis: &Analysis, scope: Scope) -> Judgement {
        self.file.refresh();
        if analysis.names_paths() {
            self.file.resolve_links();
        }
        // While the file is broken nobody knows what it asks about. So no rule allows anything, not even a run's, and
        // guard mode and the sandbox ask about everything.
        let is_broken = self.file.problem().is_some();
        let scope = if is_broken { Scope { run_rules: &[], ..scope } } else { scope };
        let mut judgement = self.file.policy().judge(analysis, scope);
        if is_broken {
            judgement.caught = true;
            judgement.inside = judgement.inside.max(Verdict::Ask);
            judgement.sandboxed = judgement.sandboxed.max(Verdict::Ask);
        }
        judgement
    }

    pub(crate) fn require_readable(&mut self) -> Result<(), Error> {
        self.file.refresh();
        self.file.problem().map_or(Ok(()), Err)
    }

    pub(crate) fn list(&mut self) -> Result<Vec<ListedRule>, Error> {
        self.require_readable()?;
        Ok(self.file.policy().rules())
    }

    /// Returns the rules that were not there yet.
    pub(crate) fn add(
        &mut self,
        section: Section,
        verdict: Verdict,
        rules: &[String],
        by: &str,
    ) -> Result<Vec<String>, Error> {
        let mut held = self.list()?;
        held.retain(|listed| listed.section() == section && listed.verdict == verdict);
        let new: Vec<_> =
            rules.iter().filter(|rule| !held.iter().any(|listed| listed.rule == **rule)).cloned().collect();
        if !new.is_empty() {
            self.file.add(section, verdict, &new, by)?;
        }
        Ok(new)
    }

    /// Returns the rules that it removed.
    pub(crate) fn remove(&mut self, pick: &dyn Fn(&ListedRule) -> bool) -> Result<Vec<ListedRule>, Error> {
        if self.list()?.iter().any(pick) { self.file.remove(pick) } else { Ok(Vec::new()) }
    }

    /// Of the rules that were offered for calls which people allowed, those that came again and again, the most
    /// frequent first.
    pub(crate) fn suggest(&mut self, offered: Vec<AddedRule>) -> Result<Vec<(AddedRule, usize)>, Error> {
        let held = self.list()?;
        let mut counts = BTreeMap::<_, usize>::new();
        for AddedRule { fleet, project, rule, .. } in offered {
            *counts.entry((fleet, project, rule)).or_default() += 1;
        }
        let mut suggestions = Vec::new();
        for ((fleet, project, rule), count) in counts {
            let applies = |it: &ListedRule| {
                (it.fleet.is_none() || it.fleet == fleet) && (it.project.is_none() || it.project == project)
            };
            let is_held = || held.iter().any(|it| it.rule == rule && applies(it));
            if count >= MIN_REPEATS && !holds_secret(&rule) && !is_held() {
                suggestions.push((AddedRule { fleet, project, run: None, rule }, count));
            }
        }
        suggestions.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        Ok(suggestions)
    }

    /// The names that the policy has rules under, but that are no fleet's.
    pub(crate) fn missing_fleets(&self, fleets: &Fleets) -> Vec<String> {
        let missing = self.file.policy().fleets().filter(|name| fleets.with_name(name).is_none());
        let mut names: Vec<_> = missing.map(String::from).collect();
        names.sort();
        names.dedup();
        names
    }

    /// A confined hook cannot read the policy file, and needs the denials while the daemon is slow or stopped.
    pub(crate) fn copy_for_confined(&mut self, env: &mut Env, fleets: &Fleets) {
        for (fleet, socket) in fleets.sockets() {
            self.file.refresh();
            if let Err(error) = self.file.write_copy(fleet.as_str(), socket) {
                // Without a copy the hook fails closed. With an old one it would miss a new denial.
                self.file.remove_copy(socket);
                env.log_refusal("a copy of a confined fleet's rules", error);
            }
        }
    }

    pub(crate) fn remove_copy(&mut self, socket: &Path) {
        self.file.remove_copy(socket);
    }

    /// Hooks cannot open the store, and need the folders to apply a fleet's denials while the daemon is stopped.
    pub(crate) fn copy_folders(&mut self, fleets: &Fleets) -> Result<(), Error> {
        self.file.write_folders(&fleets.folders())
    }
}

const MIN_REPEATS: usize = 3;
