//! The `permissions` in Claude Code's settings. Their syntax is wicket's already.

use std::path::Path;

use serde::Deserialize;
use wicket_api::Error;
use wicket_policy::Verdict;

use crate::import::{AgentRule, combine, read_settings, unreadable};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

pub(crate) fn rules(user_folder: &Path, project: &Path) -> Result<Vec<AgentRule>, Error> {
    let mut of_user = rules_in(&user_folder.join("settings.json"))?;
    for found in of_user.iter_mut().filter(|found| found.verdict == Verdict::Allow && is_below_settings(&found.rule)) {
        found.left_out =
            Some("its path starts at Claude Code's own folder, and wicket's would start at the project".into());
    }
    let mut of_project = rules_in(&project.join(".claude/settings.json"))?;
    of_project.extend(rules_in(&project.join(".claude/settings.local.json"))?);
    Ok(combine(of_user, of_project))
}

fn rules_in(file: &Path) -> Result<Vec<AgentRule>, Error> {
    let text = read_settings(file)?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let settings: Settings = serde_json::from_str(&text).map_err(|error| unreadable(file, error))?;
    let Permissions { allow, ask, deny } = settings.permissions;
    let lists = [(Verdict::Allow, allow), (Verdict::Ask, ask), (Verdict::Deny, deny)];
    let convert = |(verdict, list): (_, Vec<String>)| list.into_iter().map(move |rule| AgentRule::new(verdict, rule));
    Ok(lists.into_iter().flat_map(convert).collect())
}

/// A path with one leading slash is relative to where the settings are.
fn is_below_settings(rule: &str) -> bool {
    rule.split_once("(/").is_some_and(|(tool, rest)| tool != "Bash" && !tool.contains('(') && !rest.starts_with('/'))
}
