//! Changing the rules, and looking back on what a device did.

mod always;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};
use wicket_api::admin::{Checked, HeldRule, RulePlace, SampleCall};
use wicket_api::secrets::{mask, masked_start};
use wicket_api::{Error, FleetName};
use wicket_pairing::activity::{
    AddedRule, Aftermath, MAX_RECORDS, MAX_RULES_SHOWN, RecordKind, RuleId, RunId, ShownRule,
};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::message::FromHost;
use wicket_pairing::right::Right;
use wicket_pairing::text::visible_line;
use wicket_policy::{ListedRule, Section, Verdict};

use super::Host;
use crate::audit::{Decider, Event, MAX_WHAT, fitting_one_message};
use crate::fleets::Fleets;
use crate::rules::RuleScope;
use crate::runs::{Run, project_name};

impl Host {
    /// Every rule: those in the file, and then those of runs.
    pub fn rules(&mut self) -> Result<Vec<HeldRule>, Error> {
        let in_file = self.rules.list()?.into_iter().map(|listed| held(&self.fleets, listed));
        Ok(in_file.chain(self.runs.rules()).collect())
    }

    /// What would become of a call in `fleet` or, with none named, in the fleet of `project`.
    pub fn check(&mut self, call: &SampleCall, fleet: Option<&FleetName>, project: &str) -> Result<Checked, Error> {
        let fleet = fleet.map_or_else(|| self.fleets.of_project(project), |name| self.fleets.find(name))?;
        let scope = self.rule_scope(&fleet, project, None);
        self.rules.check(call, scope.as_scope())
    }

    /// Adds those of the rules that are not there yet.
    pub fn add_rules(&mut self, place: &RulePlace, verdict: Verdict, rules: &[String]) -> Result<(), Error> {
        let section = match place {
            RulePlace::All => Section::All,
            RulePlace::Fleet(name) => {
                self.fleets.find(&FleetName::existing(name)?)?;
                Section::Fleet(name)
            }
            RulePlace::Project(folder) => Section::Project(folder),
        };
        self.add_rules_for(&Decider::Desk, section, verdict, rules)
    }

    /// Removes a rule from whichever lists hold it in this place. An allow also leaves the projects and runs within a
    /// fleet or a project that is named.
    pub fn remove_rule(&mut self, place: &RulePlace, rule: &str) -> Result<Vec<HeldRule>, Error> {
        self.remove_named_rule(rule, |held| match place {
            RulePlace::All => held.fleet.is_none() && held.project.is_none(),
            RulePlace::Fleet(name) => {
                held.fleet.as_ref() == Some(name) && (held.project.is_none() || held.verdict == Verdict::Allow)
            }
            RulePlace::Project(folder) => held.project.as_ref() == Some(folder),
        })
    }

    /// Removes a rule of the one run with rules whose id starts with `run`.
    pub fn remove_run_rule(&mut self, run: &str, rule: &str) -> Result<Vec<HeldRule>, Error> {
        let mut ids: Vec<_> = self.runs.rules().filter_map(|held| held.run).collect();
        ids.dedup();
        ids.retain(|id| !run.is_empty() && id.to_string().starts_with(run));
        self.remove_named_rule(rule, |held| held.run.is_some_and(|id| ids == [id]))
    }

    /// Rules for what people have allowed again and again, each with how often.
    pub fn suggestions(&mut self) -> Result<Vec<(AddedRule, usize)>, Error> {
        let fleets: Vec<_> = self.fleets.all().collect();
        let mut offered = Vec::new();
        for record in self.audit.allowed_by_people(&self.ledger, &fleets) {
            // A record has only its project's name, so the folder is known for as long as its run is.
            let run = record.run.and_then(|id| self.runs.get(id));
            let fleet = record.fleet.as_deref().and_then(|name| self.fleets.with_name(name));
            let project = run.zip(fleet).and_then(|(run, fleet)| self.rule_scope(&fleet, run.project(), None).project);
            let place = |rule| AddedRule { fleet: record.fleet.clone(), project: project.clone(), run: None, rule };
            offered.extend(record.rules.iter().cloned().map(place));
        }
        self.rules.suggest(offered)
    }

    /// What a device answered here lately, and the rules that it added. Those are first removed if `remove_rules`.
    pub fn aftermath(&mut self, id_or_name: &str, remove_rules: bool) -> Result<Aftermath, Error> {
        let (_, device) = self.device_view().find(id_or_name)?;
        self.aftermath_in(&device.id, |_| true, remove_rules.then_some(&Decider::Desk))
    }

    /// The same within the fleets, and the sections of the policy file, whose names `is_shown` picks.
    pub(super) fn aftermath_in(
        &mut self,
        device_id: &str,
        is_shown: impl Fn(&str) -> bool,
        remover: Option<&Decider>,
    ) -> Result<Aftermath, Error> {
        let is_its = |rule: &HeldRule| {
            rule.added_by.as_deref() == Some(device_id) && rule.fleet.as_deref().is_some_and(&is_shown)
        };
        if let Some(by) = remover {
            self.remove_rules_for(by, &is_its)?;
        }
        // A broken file allows nothing, and must not hide what the device answered.
        let rules = self.rules().unwrap_or_else(|_| self.runs.rules().collect());
        let rules =
            rules.into_iter().filter(is_its).take(MAX_RECORDS).map(|HeldRule { fleet, project, run, rule, .. }| {
                AddedRule { fleet, project: project.as_deref().map(shown_folder), run, rule: mask(&rule).into() }
            });
        let rules = rules.collect();
        let fleets: Vec<_> = self.fleets.all().filter(|fleet| is_shown(&fleet.name)).collect();
        Ok(Aftermath { answered: self.audit.history(&self.ledger, &fleets, Some(device_id)), rules })
    }

    /// The rules that hold in a device's fleets, after removing the one with the id `remove` if the device may.
    pub(super) fn rules_for_device(&mut self, device: NoiseKey, remove: Option<RuleId>) -> FromHost {
        let now = self.env.now.wall;
        let held = self.fleets_held_by(&device);
        let answers_in: Vec<_> =
            held.iter().filter(|fleet| self.ledger.may(&device, Right::Answer, fleet, now)).collect();
        let answers_everywhere = answers_in.len() == self.fleets.all().count();
        let may_remove = |rule: &HeldRule| {
            let answers_there = match &rule.fleet {
                Some(name) => answers_in.iter().any(|fleet| fleet.name == *name),
                None => answers_everywhere,
            };
            rule.verdict == Verdict::Allow && answers_there
        };
        let removed = remove.map(|id| {
            self.remove_rules_for(&self.person(Some(device)), &|rule| may_remove(rule) && rule_id(rule) == id)
        });
        let listed = self.rules();
        // The error itself could quote another fleet's rule.
        let problem = match (&listed, removed) {
            (Err(_), _) => {
                Some("The rules cannot be read, so none of them allows anything. See `wicket policy` on the computer.")
            }
            (_, Some(Err(_))) => Some("The rule could not be removed. See `wicket policy` on the computer."),
            _ => None,
        };

        let mut rules = listed.unwrap_or_default();
        rules.retain(|rule| rule.fleet.as_ref().is_none_or(|name| held.iter().any(|fleet| fleet.name == *name)));
        rules.sort_by_key(|rule| {
            (rule.added_by.as_deref() == Some(DEFAULTS_AUTHOR), rule.run.is_none(), Reverse(rule.line))
        });
        let names: BTreeMap<_, _> =
            self.ledger.devices().filter_map(|key| Some((key.device_id(), self.ledger.name(&key)?))).collect();
        let author = |id: &String| masked_start(names.get(id).copied().unwrap_or(id), MAX_SHOWN_AUTHOR);
        let shown = rules.iter().map(|rule| ShownRule {
            id: rule_id(rule),
            fleet: rule.fleet.clone(),
            project: rule.project.as_deref().map(shown_folder),
            run: rule.run,
            verdict: rule.verdict.as_str().into(),
            rule: masked_start(&rule.rule, MAX_WHAT),
            added_by: rule.added_by.as_ref().map(author),
            may_remove: may_remove(rule),
        });
        let shown = fitting_one_message(shown.take(MAX_RULES_SHOWN));
        let more = u32::try_from(rules.len() - shown.len()).unwrap_or(u32::MAX);
        FromHost::Rules { rules: shown, more, problem: problem.map(String::from) }
    }

    /// The rules that apply to a call in `fleet` from a caller that names `project`.
    ///
    /// A confined fleet's caller can name any folder. So a project's rules count, and can be added to, only if the
    /// project is in the call's fleet.
    pub(super) fn rule_scope(&self, fleet: &FleetRef, project: &str, run: Option<&Run>) -> RuleScope {
        let project = self.fleets.has_project(fleet, project).then(|| project.to_owned());
        let run_rules = run.filter(|run| run.fleet() == fleet).map(Run::rules).unwrap_or_default();
        RuleScope { fleet: fleet.name.clone(), project, run_rules }
    }

    fn add_rules_for(
        &mut self,
        by: &Decider,
        section: Section,
        verdict: Verdict,
        rules: &[String],
    ) -> Result<(), Error> {
        let added = self.rules.add(section, verdict, rules, by.id())?;
        self.copy_confined_rules();
        let (fleet, project) = match section {
            Section::All => (None, None),
            Section::Fleet(name) => (Some(name.to_owned()), None),
            Section::Project(folder) => (Some(self.fleets.of_project(folder)?.name), Some(folder)),
        };
        for rule in added {
            let event = about_project(Event::new(RecordKind::RuleAdded, &describe(verdict, &rule), by), project, None);
            self.record(event.in_section(&self.fleets, fleet.as_deref()));
        }
        Ok(())
    }

    /// Removes each allow rule that a device has added. Whoever uses the recovery link has lost a phone, and has no way
    /// to remove what a thief may have allowed with it.
    pub(super) fn remove_rules_of_devices(&mut self, by: &Decider) -> Result<(), Error> {
        let devices: BTreeSet<_> = self.ledger.devices().map(|key| key.device_id()).collect();
        let is_from_device = |rule: &HeldRule| rule.added_by.as_ref().is_some_and(|author| devices.contains(author));
        self.remove_rules_for(by, &|rule| rule.verdict == Verdict::Allow && is_from_device(rule)).map(drop)
    }

    /// Returns the rules that it removed. Those of runs go even if the file cannot be changed.
    pub(super) fn remove_rules_for(
        &mut self,
        by: &Decider,
        pick: &dyn Fn(&HeldRule) -> bool,
    ) -> Result<Vec<HeldRule>, Error> {
        let (mut removed, saved) = self.runs.remove_rules(&mut self.env, &self.fleets, pick);
        let from_file = self.rules.remove(&|listed| pick(&held(&self.fleets, listed.clone())));
        removed.extend(from_file.iter().flatten().map(|listed| held(&self.fleets, listed.clone())));
        self.copy_confined_rules();
        for rule in &removed {
            let scope = if rule.run.is_some() { ", for one run" } else { "" };
            let event = Event::new(RecordKind::RuleRemoved, &(describe(rule.verdict, &rule.rule) + scope), by);
            let event = about_project(event, rule.project.as_deref(), rule.run);
            self.record(event.in_section(&self.fleets, rule.fleet.as_deref()));
        }
        from_file.and(saved).map(|()| removed)
    }

    fn remove_named_rule(&mut self, rule: &str, is_there: impl Fn(&HeldRule) -> bool) -> Result<Vec<HeldRule>, Error> {
        let removed = self.remove_rules_for(&Decider::Desk, &|held| held.rule == rule && is_there(held))?;
        if removed.is_empty() { Err(Error::NoSuchRule(visible_line(rule))) } else { Ok(removed) }
    }
}

/// A project's rule belongs to the fleet that the project is in now, which decides who may see and remove it.
fn held(fleets: &Fleets, listed: ListedRule) -> HeldRule {
    let ListedRule { fleet, project, verdict, rule, line, added_by } = listed;
    let fleet_of_project = project.as_deref().and_then(|project| fleets.of_project(project).ok());
    HeldRule { fleet: fleet_of_project.map(|it| it.name).or(fleet), project, run: None, verdict, rule, line, added_by }
}

fn about_project(event: Event, folder: Option<&str>, run: Option<RunId>) -> Event {
    match folder {
        Some(folder) => event.in_project(&project_name(folder), run),
        None => event,
    }
}

fn shown_folder(folder: &str) -> String {
    masked_start(folder, MAX_SHOWN_FOLDER)
}

fn describe(verdict: Verdict, rule: &str) -> String {
    format!("{} {rule}", verdict.as_str())
}

fn rule_id(rule: &HeldRule) -> RuleId {
    let hash =
        Sha256::digest(serde_json::json!([rule.fleet, rule.project, rule.run, rule.verdict, rule.rule]).to_string());
    RuleId(std::array::from_fn(|at| hash[at]))
}

/// Who the policy file names as having added a default.
const DEFAULTS_AUTHOR: &str = "wicket";
const MAX_SHOWN_AUTHOR: usize = 256;
const MAX_SHOWN_FOLDER: usize = 256;
