//! The `permission` in opencode's settings. There the last rule that matches decides, and in wicket the strictest.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_policy::Verdict;

use super::config::{NAMES, merge_permission};
use super::rules::matches;
use crate::import::{AgentRule, combine, read_settings, unreadable};

struct Rule<'a> {
    tool: &'a str,
    pattern: &'a str,
    verdict: Verdict,
}

pub(crate) fn rules(user_folder: &Path, project: &Path) -> Result<Vec<AgentRule>, Error> {
    let in_folder = |folder: &Path| NAMES.map(|name| folder.join(name));
    let mut permission = json!({});
    let user_files = [user_folder.join("config.json")].into_iter().chain(in_folder(user_folder));
    let of_user = add_files(&mut permission, user_files)?;
    let project_files = in_folder(project).into_iter().chain(in_folder(&project.join(".opencode")));
    Ok(combine(of_user, add_files(&mut permission, project_files)?))
}

/// Merges the files into `permission`, and returns all the rules that it then has.
fn add_files(permission: &mut Value, files: impl Iterator<Item = PathBuf>) -> Result<Vec<AgentRule>, Error> {
    for file in files {
        let config: Value = jsonc_parser::parse_to_serde_value(&read_settings(&file)?, &Default::default())
            .map_err(|error| unreadable(&file, error))?;
        merge_permission(permission, &config["permission"]);
        flatten(permission).map_err(|cause| unreadable(&file, cause))?;
    }
    let rules = flatten(permission).unwrap_or_default();
    Ok(rules.iter().enumerate().map(|(at, rule)| convert(rule, &rules[at + 1..])).collect())
}

fn flatten(permission: &Value) -> Result<Vec<Rule<'_>>, String> {
    let mut rules = Vec::new();
    for (tool, setting) in permission.as_object().into_iter().flatten() {
        let actions = match setting.as_object() {
            Some(patterns) => patterns.iter().map(|(pattern, action)| (pattern.as_str(), action)).collect(),
            None => vec![("*", setting)],
        };
        for (pattern, action) in actions {
            let verdict = serde_json::from_value(action.clone())
                .map_err(|_| format!("the permission for {tool:?} must be \"allow\", \"ask\" or \"deny\""))?;
            rules.push(Rule { tool, pattern, verdict });
        }
    }
    if rules.len() > MAX_RULES { Err(format!("it has more than {MAX_RULES} rules")) } else { Ok(rules) }
}

fn convert(rule: &Rule<'_>, later: &[Rule<'_>]) -> AgentRule {
    let left_out = |why| AgentRule::left_out(rule.verdict, format!("{}: {}", rule.tool, rule.pattern), why);
    let differing: Vec<_> =
        later.iter().filter(|it| it.verdict != rule.verdict && matches(it.tool, rule.tool)).collect();
    if differing.iter().any(|it| matches(it.pattern, rule.pattern)) {
        return left_out("a later rule overrides it");
    }
    let (name, pattern): (_, fn(&str, Verdict) -> Option<String>) = match rule.tool {
        "bash" => ("Bash", command_pattern),
        "read" => ("Read", path_pattern),
        "edit" => ("Edit", path_pattern),
        "webfetch" if rule.pattern == "*" => return AgentRule::new(rule.verdict, "WebFetch".into()),
        _ => return left_out("wicket has no such rule"),
    };
    let Some(own) = pattern(rule.pattern, rule.verdict) else { return left_out("wicket cannot express its pattern") };
    // An exception that cannot be written is dropped, which only makes the rule stricter.
    let milder = differing.iter().filter(|it| it.verdict < rule.verdict && matches(rule.pattern, it.pattern));
    let exceptions = milder.filter_map(|it| pattern(it.pattern, Verdict::Allow)).filter(|it| !it.contains(", "));
    let exceptions: Vec<_> = exceptions.collect();
    let except = if exceptions.is_empty() { String::new() } else { format!(" except ({})", exceptions.join(", ")) };
    AgentRule::new(rule.verdict, format!("{name}({own}){except}"))
}

/// wicket has no wildcard for one character of a command, so only a rule that may grow wider can have one.
fn command_pattern(pattern: &str, verdict: Verdict) -> Option<String> {
    (verdict != Verdict::Allow || !pattern.contains('?')).then(|| pattern.replace('?', "*"))
}

/// opencode's `*` also matches `/`, and its relative paths start at the project.
fn path_pattern(pattern: &str, _: Verdict) -> Option<String> {
    if pattern.contains(['[', '{', '\\']) {
        return None;
    }
    if pattern == "*" {
        return Some("**".into());
    }
    let (root, rest) = match pattern.split_once('/') {
        Some(("~" | "$HOME", rest)) => ("~/", rest),
        Some(("", rest)) => ("//", rest),
        Some((".", rest)) => ("./", rest),
        _ if pattern.starts_with('*') => ("", pattern),
        _ => ("./", pattern),
    };
    let widen = |name: &str| match name.trim_start_matches('*') {
        "" if !name.is_empty() => "**".to_owned(),
        end if name.starts_with('*') => format!("**/*{end}"),
        _ => name.to_owned(),
    };
    Some(format!("{root}{}", rest.split('/').map(widen).collect::<Vec<_>>().join("/")).replace("**/**/", "**/"))
}

/// Each rule is compared with all the later ones.
const MAX_RULES: usize = 2000;
