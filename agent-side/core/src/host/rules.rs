//! Changing the rules, and looking back on what a device did.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use wicket_api::admin::{Checked, SampleCall};
use wicket_api::secrets::{mask, masked_start};
use wicket_api::{Error, FleetName};
use wicket_pairing::activity::{AddedRule, Aftermath, MAX_RECORDS, MAX_RULES_SHOWN, RecordKind, RuleId, ShownRule};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::message::FromHost;
use wicket_pairing::right::Right;
use wicket_pairing::text::visible_line;
use wicket_policy::{ListedRule, Scope, Section, Verdict};

use super::Host;
use crate::audit::{Decider, Event, MAX_WHAT, fitting_one_message};

impl Host {
    /// Every rule.
    pub fn rules(&mut self) -> Result<Vec<ListedRule>, Error> {
        self.rules.list()
    }

    /// What would become of a call in `fleet` or, with none named, in the fleet of `project`.
    pub fn check(&mut self, call: &SampleCall, fleet: Option<&FleetName>, project: &str) -> Result<Checked, Error> {
        let fleet = fleet.map_or_else(|| self.fleets.of_project(project), |name| self.fleets.find(name))?;
        self.rules.check(call, Scope::new(&fleet.name, project))
    }

    /// Adds a rule for one fleet, or for all.
    pub fn add_rule(&mut self, fleet: Option<&FleetName>, verdict: Verdict, rule: String) -> Result<(), Error> {
        let fleet = fleet.map(|name| self.fleets.find(name)).transpose()?;
        self.add_rules_for(&Decider::Desk, fleet.as_ref(), verdict, &[rule])
    }

    /// Removes a rule from whichever lists hold it. `section` is a fleet's name in the file, which may be no fleet's now.
    pub fn remove_rule(&mut self, section: Option<&str>, rule: &str) -> Result<Vec<ListedRule>, Error> {
        let is_meant = |listed: &ListedRule| listed.section() == Section::of_fleet(section) && listed.rule == rule;
        let removed = self.remove_rules_for(&Decider::Desk, &is_meant)?;
        if removed.is_empty() { Err(Error::NoSuchRule(visible_line(rule))) } else { Ok(removed) }
    }

    /// Rules for what people have allowed again and again, each with how often.
    pub fn suggestions(&mut self) -> Result<Vec<(AddedRule, usize)>, Error> {
        let fleets: Vec<_> = self.fleets.all().collect();
        self.rules.suggest(self.audit.allowed_by_people(&self.ledger, &fleets))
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
        let is_its = |rule: &ListedRule| {
            rule.added_by.as_deref() == Some(device_id) && rule.fleet.as_deref().is_some_and(&is_shown)
        };
        if let Some(by) = remover {
            self.remove_rules_for(by, &is_its)?;
        }
        // A broken file allows nothing, and must not hide what the device answered.
        let rules = self.rules.list().unwrap_or_default().into_iter().filter(is_its).take(MAX_RECORDS);
        let rules = rules.map(|rule| AddedRule { fleet: rule.fleet, rule: mask(&rule.rule).into() }).collect();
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
        let may_remove = |rule: &ListedRule| {
            let answers_there = match &rule.fleet {
                Some(name) => answers_in.iter().any(|fleet| fleet.name == *name),
                None => answers_everywhere,
            };
            rule.verdict == Verdict::Allow && answers_there
        };
        let removed = remove.map(|id| {
            self.remove_rules_for(&self.person(Some(device)), &|rule| may_remove(rule) && rule_id(rule) == id)
        });
        let listed = self.rules.list();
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
        rules.sort_by_key(|rule| (rule.added_by.as_deref() == Some(DEFAULTS_AUTHOR), Reverse(rule.line)));
        let names: BTreeMap<_, _> =
            self.ledger.devices().filter_map(|key| Some((key.device_id(), self.ledger.name(&key)?))).collect();
        let author = |id: &String| masked_start(names.get(id).copied().unwrap_or(id), MAX_SHOWN_AUTHOR);
        let shown = rules.iter().map(|rule| ShownRule {
            id: rule_id(rule),
            fleet: rule.fleet.clone(),
            verdict: rule.verdict.as_str().into(),
            rule: masked_start(&rule.rule, MAX_WHAT),
            added_by: rule.added_by.as_ref().map(author),
            may_remove: may_remove(rule),
        });
        let shown = fitting_one_message(shown.take(MAX_RULES_SHOWN));
        let more = u32::try_from(rules.len() - shown.len()).unwrap_or(u32::MAX);
        FromHost::Rules { rules: shown, more, problem: problem.map(String::from) }
    }

    pub(super) fn add_rules_for(
        &mut self,
        by: &Decider,
        fleet: Option<&FleetRef>,
        verdict: Verdict,
        rules: &[String],
    ) -> Result<(), Error> {
        let added = self.rules.add(fleet, verdict, rules, by.id())?;
        self.copy_confined_rules();
        for rule in added {
            let event = Event::new(RecordKind::RuleAdded, &describe(verdict, &rule), by);
            self.record(event.in_section(&self.fleets, fleet.map(|fleet| fleet.name.as_str())));
        }
        Ok(())
    }

    /// Returns the rules that it removed.
    pub(super) fn remove_rules_for(
        &mut self,
        by: &Decider,
        pick: &dyn Fn(&ListedRule) -> bool,
    ) -> Result<Vec<ListedRule>, Error> {
        let removed = self.rules.remove(pick)?;
        self.copy_confined_rules();
        for rule in &removed {
            let event = Event::new(RecordKind::RuleRemoved, &describe(rule.verdict, &rule.rule), by);
            self.record(event.in_section(&self.fleets, rule.fleet.as_deref()));
        }
        Ok(removed)
    }
}

fn describe(verdict: Verdict, rule: &str) -> String {
    format!("{} {rule}", verdict.as_str())
}

fn rule_id(rule: &ListedRule) -> RuleId {
    let hash = Sha256::digest(serde_json::json!([rule.fleet, rule.verdict, rule.rule]).to_string());
    RuleId(std::array::from_fn(|at| hash[at]))
}

/// Who the policy file names as having added a default.
const DEFAULTS_AUTHOR: &str = "wicket";
const MAX_SHOWN_AUTHOR: usize = 256;
