//! An agent's own rules in wicket's syntax, and which of them wicket will not take over.

mod arbitrary_code;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use wicket_api::Error;
use wicket_api::secrets::holds_secret;
use wicket_policy::{Section, Verdict};

/// One rule from an agent's settings.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentRule {
    /// The list that it belongs in.
    pub verdict: Verdict,
    /// As wicket writes it or, if wicket cannot, as the agent does. It may hold a secret if it is left out.
    pub rule: String,
    /// Whether it comes from the project's settings, and not from the user's.
    pub is_for_project: bool,
    /// A clause that says why it is not imported.
    pub left_out: Option<String>,
}

impl AgentRule {
    /// A rule in wicket's syntax. It is left out if it is malformed or unsafe to apply to every agent.
    pub(crate) fn new(verdict: Verdict, rule: String) -> Self {
        let left_out = objection(verdict, &rule);
        Self { verdict, rule, is_for_project: false, left_out }
    }

    pub(crate) fn left_out(verdict: Verdict, rule: String, why: &str) -> Self {
        Self { verdict, rule, is_for_project: false, left_out: Some(why.into()) }
    }
}

/// The user's rules, and then those that only the project has. Each comes once.
pub(crate) fn combine(of_user: Vec<AgentRule>, of_project: Vec<AgentRule>) -> Vec<AgentRule> {
    let of_project = of_project.into_iter().map(|rule| AgentRule { is_for_project: true, ..rule });
    let mut seen = std::collections::BTreeSet::new();
    of_user.into_iter().chain(of_project).filter(|rule| seen.insert((rule.verdict, rule.rule.clone()))).collect()
}

/// A settings file's text, which is empty if there is no such file.
///
/// Any other failure ends the import, since allows must not be taken over without the denials that narrow them.
pub(crate) fn read_settings(file: &Path) -> Result<String, Error> {
    let text = match fs::metadata(file) {
        Ok(found) if found.is_file() && found.len() <= MAX_FILE => fs::read_to_string(file),
        Ok(_) => return Err(unreadable(file, "it is too large, or not a regular file")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(String::new()),
        Err(error) => Err(error),
    };
    let text = text.map_err(|error| unreadable(file, error))?;
    if text.contains('\0') {
        return Err(unreadable(file, "it is not UTF-8 text"));
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub(crate) fn unreadable(file: &Path, cause: impl ToString) -> Error {
    Error::AgentRules { path: file.into(), cause: cause.to_string() }
}

fn objection(verdict: Verdict, rule: &str) -> Option<String> {
    if holds_secret(rule) {
        return Some("it holds a secret".into());
    }
    if let Err(error) = wicket_policy::add_rules("deny = []\n", Section::All, verdict, &[rule.into()], "desk") {
        let cause = error.cause.rsplit_once("is not a rule: ").map_or(error.cause.as_str(), |(_, cause)| cause);
        return Some(format!("wicket cannot express it: {cause}"));
    }
    // The rule means what it looks like, also with spaces around it or inside its brackets.
    let (tool, rest) = rule.trim().split_once('(').unwrap_or((rule.trim(), "*)"));
    let pattern = rest.split_once(") except (").map_or(rest.strip_suffix(')').unwrap_or(rest), |(pattern, _)| pattern);
    let pattern = pattern.trim();
    let is_command = ["Bash", "Unsandboxed"].contains(&tool);
    let is_edit = ["Edit", "Write", "MultiEdit", "NotebookEdit"].contains(&tool);
    let is_blanket = ["*", "**", ":*", "//**"].contains(&pattern);
    let why = match verdict {
        Verdict::Allow if is_command && arbitrary_code::is_allowed_by(pattern) => "it allows arbitrary code",
        Verdict::Allow if is_edit && EVERYWHERE.contains(&pattern) => "it allows edits to files that run later",
        Verdict::Ask if is_blanket => "it would cancel the allow rules, and wicket asks about the rest anyway",
        Verdict::Deny if is_blanket && (is_command || is_edit || tool == "Read") => {
            "it would take this tool away from every agent"
        }
        _ => return None,
    };
    Some(why.into())
}

/// Patterns that reach the shell's start-up files. A tool's bare name counts as `*`.
const EVERYWHERE: [&str; 7] = ["*", "//", "//*", "//**", "~", "~/*", "~/**"];
/// Room for some 40,000 rules.
const MAX_FILE: u64 = 4 * 1024 * 1024;
