//! Applies the rules to an analysis, which may come from anyone.

mod allowing;
mod inside;
mod matcher;
pub(crate) mod prefilter;

use serde::{Deserialize, Serialize};

use self::allowing::Allows;
use self::matcher::{Matcher, PreparedPart, RuleHit};
use crate::analysis::{Action, Analysis, Part, Risk, clip};
use crate::policy::{Entry, Policy, Verdict};
use crate::scope::Scope;

/// What the policy says of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    /// The verdict of its strictest part.
    pub verdict: Verdict,
    /// Whether there is a specific reason to ask: an `ask` rule, something not understood, or a risk that no rule
    /// allows. It is false for a call that merely matches no rule.
    pub caught: bool,
    /// Whether it is asked about even where the agent would run it unasked and guard mode is off: a deny rule may
    /// apply to it, or could not be checked. Where nobody can be asked, it must be refused.
    pub must_ask: bool,
    /// The verdict where the call is made in wicket's sandbox. A command in it that has to leave the sandbox counts as
    /// allowed, because it is asked about when it is reached: as [`Call::Unsandboxed`](crate::Call::Unsandboxed), for
    /// which this is the verdict too.
    pub inside: Verdict,
    /// The strictest of `inside` and the verdicts that those commands will get.
    pub sandboxed: Verdict,
    /// The rules that decided it, as written.
    pub rules: Vec<String>,
    /// One or two sentences. For a deny, they are meant for the model.
    pub reason: String,
    /// Each command, redirect or file.
    pub parts: Vec<JudgedPart>,
}

/// What the policy says of one part of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JudgedPart {
    /// The part, shortened. It is the agent's text, and may hold any character.
    pub text: String,
    /// What happens to it.
    pub verdict: Verdict,
    /// The rule that decided it.
    pub rule: Option<String>,
    /// A clause that says why.
    pub why: String,
}

/// From the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Allowed,
    Unmatched,
    /// Unmatched, and with a risk.
    Risky,
    /// It must be approved, whatever the allow rules say.
    Held,
    /// It must be approved, because a deny rule may apply to it or could not be checked.
    MaybeDenied,
    Denied,
}

pub(crate) struct Finding<'a> {
    pub(crate) outcome: Outcome,
    part: &'a Part,
    entry: Option<&'a Entry>,
    why: String,
    /// Whether an ask rule applies, or the rules could not all be checked.
    is_restricted: bool,
}

impl Policy {
    /// Judges a call by the rules of its scope.
    pub fn judge(&self, analysis: &Analysis, scope: Scope) -> Judgement {
        let policy = self.with_allows(scope.run_rules);
        let Some(findings) = policy.findings(analysis, scope) else {
            return Judgement::asking(true, "The call is too large to judge.");
        };
        let Some(worst) = findings.iter().rev().max_by_key(|finding| finding.outcome) else {
            return Judgement::asking(false, "No rule allows the call.");
        };
        let verdict = worst.outcome.verdict();
        let mut rules = Vec::new();
        let deciding = findings.iter().filter(|finding| finding.outcome.verdict() == verdict);
        for entry in deciding.filter_map(|finding| finding.entry) {
            if !rules.contains(&entry.listed.rule) {
                rules.push(entry.listed.rule.clone());
            }
        }
        let text = clip(&worst.part.text);
        let why = &worst.why;
        let reason = match verdict {
            Verdict::Allow => format!("Allowed by {}.", clip(&rules.join(", "))),
            Verdict::Ask => format!("`{text}` needs approval: {why}."),
            Verdict::Deny => format!(
                "The user's wicket policy denies `{text}`: {why}. Do not try to work around this; if the task needs \
                 it, tell the user."
            ),
        };
        let caught = matches!(worst.outcome, Outcome::Risky | Outcome::Held | Outcome::MaybeDenied);
        let must_ask = worst.outcome == Outcome::MaybeDenied;
        let strictest = |findings: &[Finding]| findings.iter().map(Finding::inside).max().unwrap_or(Verdict::Allow);
        let inside = strictest(&findings);
        let crossings = analysis.crossings().map_or(Verdict::Allow, |crossings| {
            policy.findings(&crossings, scope).map_or(Verdict::Ask, |findings| strictest(&findings))
        });
        Judgement {
            verdict,
            inside,
            sandboxed: inside.max(crossings),
            caught,
            must_ask,
            rules,
            reason,
            parts: findings.into_iter().map(JudgedPart::from).collect(),
        }
    }

    /// `None` if the analysis is larger than [`analyse`](crate::analyse) makes them.
    pub(crate) fn findings<'a>(&'a self, analysis: &'a Analysis, scope: Scope) -> Option<Vec<Finding<'a>>> {
        if !analysis.is_bounded() {
            return None;
        }
        let list = |verdict| {
            let entries = self.entries.iter().map(AsRef::as_ref).filter(|entry| scope.includes(entry));
            entries.filter(|entry| entry.listed.verdict == verdict).collect::<Vec<_>>()
        };
        let matcher = Matcher::new(&self.found, &analysis.surroundings);
        let subjects: Vec<_> = analysis.parts.iter().map(|part| matcher.prepare(part)).collect();
        let mut findings: Vec<Option<Finding>> = subjects.iter().map(|_| None).collect();
        // Smallest first, so that only the largest parts go unchecked if the matching budget runs out.
        let mut order: Vec<_> = (0..subjects.len()).collect();
        order.sort_by_cached_key(|at| analysis.parts[*at].json_size());

        for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
            let entries = list(verdict);
            for &at in &order {
                if let Some(finding) = &mut findings[at] {
                    // The sandbox lets through what only comes near a denial, so the ask rules still count for it.
                    if verdict == Verdict::Ask && finding.outcome == Outcome::MaybeDenied {
                        finding.is_restricted |=
                            check_restrictions(&matcher, verdict, &entries, &subjects[at]).is_some();
                    }
                    continue;
                }
                findings[at] = match verdict {
                    Verdict::Deny | Verdict::Ask => check_restrictions(&matcher, verdict, &entries, &subjects[at]),
                    Verdict::Allow => check_allow_list(&matcher, &entries, &subjects[at]),
                };
            }
            matcher.reset_budget();
        }
        Some(findings.into_iter().flatten().collect())
    }
}

/// What the deny list or the ask list says of a part, if anything.
fn check_restrictions<'a>(
    matcher: &Matcher,
    list: Verdict,
    entries: &[&'a Entry],
    subject: &PreparedPart<'a>,
) -> Option<Finding<'a>> {
    let part = subject.part;
    let is_deny_list = list == Verdict::Deny;
    let found = |outcome, entry, why| {
        Some(Finding { outcome, part, entry, why, is_restricted: !is_deny_list || matcher.is_over_budget() })
    };
    let needs_approval = if is_deny_list { Outcome::MaybeDenied } else { Outcome::Held };
    if let Some(RuleHit { entry, is_match, clause }) = matcher.first_hit(entries, subject) {
        let outcome = if is_deny_list && is_match { Outcome::Denied } else { needs_approval };
        found(outcome, Some(entry), format!("{clause} {}", describe_rule(entry)))
    } else if is_deny_list && part.is_unread {
        found(needs_approval, None, clip(part.doubt.as_deref().unwrap_or(TOO_LARGE)))
    } else if matcher.is_over_budget() {
        found(needs_approval, None, TOO_LARGE.into())
    } else {
        None
    }
}

/// What the allow list says of a part. `None` only for a wrapper, whose inner command is a part of its own.
fn check_allow_list<'a>(matcher: &Matcher, entries: &[&'a Entry], subject: &PreparedPart<'a>) -> Option<Finding<'a>> {
    let part = subject.part;
    let found = |outcome, entry, why| Some(Finding { outcome, part, entry, why, is_restricted: false });
    let allows = Allows { matcher, entries };
    if let Some(doubt) = &part.doubt {
        let is_mild = part.is_doubt_mild && part.risks.is_empty() && allows.personal_file(subject).is_none();
        return found(if is_mild { Outcome::Unmatched } else { Outcome::Held }, None, clip(doubt));
    }
    let command = if let Action::Command(command) = &part.action { Some(command) } else { None };
    if let Some(objection) = command.and_then(|command| command.objection.as_ref()).filter(|_| part.leaves_sandbox()) {
        return found(Outcome::Held, None, clip(objection));
    }
    let entry = allows.rule_for(subject);
    let personal_file = allows.personal_file(subject);
    if matcher.is_over_budget() {
        found(Outcome::Held, None, TOO_LARGE.into())
    } else if command.is_some_and(|command| command.wrapper) && personal_file.is_none() {
        None
    } else if let Some(entry) = entry {
        found(Outcome::Allowed, Some(entry), format!("it matches {}", describe_rule(entry)))
    } else if let Some(path) = personal_file {
        found(Outcome::Risky, None, format!("{} is a hidden file in the home, and no rule allows it", clip(path)))
    } else if part.leaves_sandbox() {
        found(Outcome::Risky, None, "no rule allows it outside the sandbox".into())
    } else if part.risks.iter().any(|risk| *risk != Risk::Deletes || !part.is_recoverable) {
        found(Outcome::Risky, None, "it is risky, and no rule allows it".into())
    } else if command.is_some_and(|command| command.has_input) {
        found(Outcome::Unmatched, None, "no rule allows it with input".into())
    } else {
        found(Outcome::Unmatched, None, "no rule allows it".into())
    }
}

fn describe_rule(entry: &Entry) -> String {
    format!("the {} rule `{}`", entry.listed.verdict.as_str(), entry.listed.rule)
}

impl Outcome {
    fn verdict(self) -> Verdict {
        match self {
            Self::Allowed => Verdict::Allow,
            Self::Unmatched | Self::Risky | Self::Held | Self::MaybeDenied => Verdict::Ask,
            Self::Denied => Verdict::Deny,
        }
    }
}

impl<'a> Finding<'a> {
    pub(crate) fn part(&self) -> &'a Part {
        self.part
    }
}

impl Judgement {
    fn asking(caught: bool, reason: &str) -> Self {
        Self {
            verdict: Verdict::Ask,
            inside: Verdict::Ask,
            sandboxed: Verdict::Ask,
            caught,
            must_ask: caught,
            rules: Vec::new(),
            reason: reason.to_owned(),
            parts: Vec::new(),
        }
    }
}

impl From<Finding<'_>> for JudgedPart {
    fn from(finding: Finding<'_>) -> Self {
        let rule = finding.entry.map(|entry| entry.listed.rule.clone());
        Self { text: clip(&finding.part.text), verdict: finding.outcome.verdict(), rule, why: finding.why }
    }
}

const TOO_LARGE: &str = "it is too large to judge";
