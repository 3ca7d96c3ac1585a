//! Where rules hold.

use wicket_daemon::admin::HeldRule;
use wicket_pairing::activity::AddedRule;
use wicket_pairing::prompt::Prompt;
use wicket_pairing::text::visible_line;

/// "Bash(make *)  in /home/ada/shop", on one line.
pub(crate) fn added(AddedRule { fleet, project, run, rule }: &AddedRule) -> String {
    let place = project.as_deref().or(fleet.as_deref()).unwrap_or("all fleets");
    let run = run.map(|run| format!(", for the run {run}")).unwrap_or_default();
    visible_line(&format!("{rule}  in {place}{run}"))
}

/// The project or the run that a rule is for, if it does not hold in a whole fleet.
pub(crate) fn narrower_place(rule: &HeldRule) -> Option<String> {
    let project = visible_line(rule.project.as_ref()?);
    Some(rule.run.map_or_else(|| format!("the project {project}"), |run| format!("the run {run}, in {project}")))
}

/// Where the rules would hold that a prompt offers to add for good.
pub(crate) fn place_of_offers(prompt: &Prompt) -> String {
    match &prompt.rule_project {
        Some(project) => format!("the project {project}"),
        None => format!("the fleet {}", prompt.fleet),
    }
}
