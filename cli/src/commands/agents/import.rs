//! Takes over an agent's own rules when it is connected.

use anyhow::Result;
use serde_json::json;
use wicket_agents::{Adapter, AgentRule};
use wicket_api::secrets::mask;
use wicket_api::{Home, project_of};
use wicket_daemon::admin::{self, HeldRule, RulePlace};
use wicket_daemon::policy::Verdict;
use wicket_pairing::text::visible_line;

use crate::output::{self, Output};
use crate::process::current_folder;
use crate::{format, input};

/// The agent's rules that wicket does not have yet.
struct Import {
    agent: &'static str,
    project: String,
    rules: Vec<AgentRule>,
}

/// For `--import-rules`.
pub(super) fn run(home: &Home, adapter: &dyn Adapter, out: Output) -> Result<()> {
    let import = Import::find(home, adapter)?;
    import.show(out);
    import.apply(home, out)
}

/// Asks the person at the terminal, if there is one and there is something to import. The agent stays connected
/// whatever happens here.
pub(crate) fn offer(home: &Home, adapter: &dyn Adapter, out: Output) {
    if out.json || !input::is_terminal() || home.require_initialised().is_err() {
        return;
    }
    let offered = Import::find(home, adapter).and_then(|import| {
        if import.new_rules().next().is_none() {
            return Ok(());
        }
        import.show(out);
        if input::asks_person("Import them? They will apply to every agent.")? == Some(true) {
            return import.apply(home, out);
        }
        out.say(format!("Later: `wicket connect {} --import-rules`.", adapter.traits().id));
        Ok(())
    });
    offered.unwrap_or_else(output::print_error);
}

impl Import {
    fn find(home: &Home, adapter: &dyn Adapter) -> Result<Self> {
        let folder = current_folder()?;
        let (mut rules, project) = (adapter.own_rules(&folder)?, project_of(&folder));
        let held = admin::rules(home)?;
        let covers = |held: &HeldRule, found: &AgentRule| {
            let is_for_all = held.fleet.is_none();
            let is_for_project = held.run.is_none() && held.project.as_ref() == Some(&project);
            let is_same = held.verdict == found.verdict && held.rule == found.rule;
            is_same && (is_for_all || (found.is_for_project && is_for_project))
        };
        rules.retain(|found| !held.iter().any(|held| covers(held, found)));
        Ok(Self { agent: adapter.traits().name, project, rules })
    }

    fn new_rules(&self) -> impl Iterator<Item = &AgentRule> {
        self.rules.iter().filter(|found| found.left_out.is_none())
    }

    fn show(&self, out: Output) {
        for (is_for_project, place) in [(false, "every project"), (true, self.project.as_str())] {
            let mut rules = self.new_rules().filter(|found| found.is_for_project == is_for_project).peekable();
            if rules.peek().is_some() {
                out.say(format!("\nRules of {} for {}:", self.agent, visible_line(place)));
            }
            for found in rules {
                out.say(line(found));
            }
        }
        let mut left_out = self.rules.iter().filter_map(|found| Some((found, found.left_out.as_ref()?))).peekable();
        if left_out.peek().is_some() {
            out.say(format!("\nLeft out, so that they still apply only to {}:", self.agent));
        }
        for (found, why) in left_out {
            out.say(format!("{}\n         {}", line(found), visible_line(why)));
        }
        out.say("");
    }

    fn apply(&self, home: &Home, out: Output) -> Result<()> {
        // Strictest first, so that a failure leaves no allow without the denials that narrow it.
        for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
            for (is_for_project, place) in [(false, RulePlace::All), (true, RulePlace::Project(self.project.clone()))] {
                let is_here = |found: &&AgentRule| found.verdict == verdict && found.is_for_project == is_for_project;
                let rules: Vec<_> = self.new_rules().filter(is_here).map(|found| found.rule.clone()).collect();
                if !rules.is_empty() {
                    admin::add_rules(home, place, verdict, rules)?;
                }
            }
        }
        for AgentRule { verdict, rule, is_for_project, left_out } in &self.rules {
            let project = is_for_project.then_some(&self.project);
            out.data(json!({
                "list": verdict, "rule": mask(rule), "project": project, "imported": left_out.is_none(), "reason": left_out,
            }));
        }
        out.say(match self.new_rules().count() {
            0 => format!("{} has no further rules to import.", self.agent),
            count => format!("Imported {}. `wicket policy` lists and removes them.", format::count(count, "rule")),
        });
        Ok(())
    }
}

fn line(found: &AgentRule) -> String {
    format!("  {:<5}  {}", found.verdict.as_str(), visible_line(&mask(&found.rule)))
}
