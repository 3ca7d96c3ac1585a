//! The rules that "Allow always" adds.

use crate::analysis::{Action, Analysis, Part, Risk, Surroundings, Touch};
use crate::glob::escape;
use crate::judge::Outcome;
use crate::policy::{Policy, Verdict};
use crate::rule::Rule;
use crate::rule::command::quote;
use crate::rule::host::WEB_PORTS;
use crate::rule::path::{Roots, below};
use crate::rule::tool::{is_mcp_server, is_tool_name};
use crate::scope::Scope;

impl Policy {
    /// The narrow rules after which this call is allowed in this scope.
    ///
    /// `None` where it is allowed already, a deny or ask rule applies, it is not understood, or no narrow rule exists.
    pub fn always(&self, analysis: &Analysis, scope: Scope) -> Option<Vec<String>> {
        let exact = analysis.risks().iter().any(|risk| *risk != Risk::LeavesSandbox);
        let mut rules = Vec::new();
        let policy = self.with_allows(scope.run_rules);
        for finding in policy.findings(analysis, scope)? {
            match finding.outcome {
                Outcome::Allowed => {}
                Outcome::Held | Outcome::MaybeDenied | Outcome::Denied => return None,
                Outcome::Unmatched | Outcome::Risky => {
                    let rule = rule_for(finding.part(), &analysis.surroundings, exact)
                        .filter(|rule| !rule.contains(EXCEPT))?;
                    if !rules.contains(&rule) {
                        rules.push(rule);
                    }
                }
            }
        }
        let allows = || policy.with_allows(&rules).judge(analysis, scope).verdict == Verdict::Allow;
        (fits_a_prompt(&rules) && allows()).then_some(rules)
    }
}

/// Whether a person can read them all before tapping.
pub(crate) fn fits_a_prompt(rules: &[String]) -> bool {
    (1..=MAX_RULES).contains(&rules.len()) && rules.iter().all(|rule| rule.chars().count() <= MAX_RULE)
}

/// The rule for this part and no other.
pub(crate) fn exact_rule(part: &Part, analysis: &Analysis) -> Option<String> {
    rule_for(part, &analysis.surroundings, true).filter(|rule| !rule.contains(EXCEPT))
}

fn rule_for(part: &Part, surroundings: &Surroundings, exact: bool) -> Option<String> {
    match &part.action {
        Action::Command(command) => {
            let is_personal = part.touches.iter().any(|touch| touch.is_personal);
            let stem = stem(&command.words).filter(|_| !exact && !is_personal && !command.read_only);
            let tool = if part.leaves_sandbox() { "Unsandboxed" } else { "Bash" };
            let words: Vec<_> = stem.unwrap_or(&command.words).iter().map(|word| quote(word)).collect();
            Some(format!("{tool}({}{})", words.join(" "), if stem.is_some() { " *" } else { "" }))
        }
        Action::Files => path_rule(part.touches.first()?, surroundings),
        Action::Fetch => {
            part.hosts.first().filter(|host| !host.contains('*')).map(|host| format!("WebFetch(domain:{host})"))
        }
        Action::Connect { port } if WEB_PORTS.contains(port) => Some(format!("Network({})", part.hosts.first()?)),
        Action::Connect { port } => Some(format!("Network({}:{port})", part.hosts.first()?)),
        Action::Tool { name, subject } => {
            // These names would be read as rules for far more than this tool.
            let is_plain = matches!(Rule::parse(name, Verdict::Allow, &Roots::none()), Ok(Rule::Tool(_)));
            if !is_tool_name(name) || !is_plain || is_mcp_server(name) {
                return None;
            }
            match subject {
                Some(subject) => (!subject.contains('*')).then(|| format!("{name}({subject})")),
                None => Some(name.clone()),
            }
        }
    }
}

fn path_rule(touch: &Touch, surroundings: &Surroundings) -> Option<String> {
    let tool = if touch.access.only_reads() { "Read" } else { "Edit" };
    match surroundings.in_project(&touch.path) {
        Some(rest) => Some(format!("{tool}(./{})", escape(rest))),
        // A rule covers all that is below its path, and a folder this high holds too much.
        None if below(&surroundings.project, &touch.path).is_some() => None,
        None => Some(format!("{tool}(/{})", escape(&touch.path))),
    }
}

/// The first words of a routine command, whose further arguments may vary.
fn stem(words: &[String]) -> Option<&[String]> {
    let texts: Vec<&str> = words.iter().map(String::as_str).collect();
    let length = match texts.as_slice() {
        ["npm" | "pnpm" | "yarn" | "bun", "run", script, ..] if !script.starts_with('-') => 3,
        ["python" | "python3", "-m", "pytest" | "unittest" | "mypy", ..]
        | ["gh", "pr" | "issue" | "run", "view" | "list" | "diff" | "checks" | "status", ..] => 3,
        ["npm" | "pnpm" | "yarn" | "bun" | "deno" | "dotnet" | "swift" | "mix", "test", ..]
        | ["cargo", "build" | "check" | "test" | "clippy" | "fmt" | "doc" | "bench" | "nextest" | "tree", ..]
        | ["go", "build" | "test" | "vet" | "fmt", ..]
        | ["ruff", "check" | "format", ..]
        | ["git", "add" | "commit", ..] => 2,
        ["pytest" | "tsc" | "eslint" | "jest" | "vitest" | "mypy" | "rspec", ..] => 1,
        _ => return None,
    };
    words.get(..length)
}

/// In a command or a path, this would be read as the start of the rule's exceptions.
const EXCEPT: &str = ") except (";
/// As many as a person reads before tapping.
const MAX_RULES: usize = 5;
/// Characters, for the same reason.
const MAX_RULE: usize = 300;
