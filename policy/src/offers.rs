//! The widths that "Allow always" offers.

use serde::{Deserialize, Serialize};

use crate::always::{exact_rule, fits_a_prompt};
use crate::analysis::{Action, Analysis, Command, Part, Risk, Touch};
use crate::glob::escape;
use crate::judge::{Finding, Outcome};
use crate::policy::{Policy, Verdict};
use crate::rule::RISKY_FORMS;
use crate::rule::command::quote;
use crate::rule::host::{ALL_REGISTRIES, REGISTRIES, WEB_PORTS};
use crate::rule::path::below;
use crate::scope::{Scope, Section};

/// Rules after which a call is no longer asked about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// What they allow, in a few plain words. It holds none of the agent's text.
    pub label: String,
    /// Allow rules.
    pub rules: Vec<String>,
}

/// Each takes in those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Width {
    Call,
    Kind,
    Folder,
    Project,
}

/// One rule, and what it allows if that is more than this call.
struct Grant {
    rule: String,
    label: Option<&'static str>,
}

impl Policy {
    /// The choices for a call that is asked about, narrowest first. There are none for a call that destroys something,
    /// or that no rule can allow.
    pub fn offers(&self, analysis: &Analysis, scope: Scope) -> Vec<Offer> {
        let policy = self.with_allows(scope.run_rules);
        let findings = policy.findings(analysis, scope).unwrap_or_default();
        let asked: Vec<_> = findings.iter().filter(|finding| finding.outcome != Outcome::Allowed).collect();
        policy.offers_for(&asked, analysis, |widened| widened.judge(analysis, scope).verdict)
    }

    /// The same in wicket's sandbox, for a crossing, a connection, or a call that holds crossings.
    pub fn sandboxed_offers(&self, analysis: &Analysis, scope: Scope) -> Vec<Offer> {
        let policy = self.with_allows(scope.run_rules);
        let crossings = analysis.crossings();
        let mut findings = policy.findings(analysis, scope).unwrap_or_default();
        findings.extend(crossings.iter().filter_map(|crossings| policy.findings(crossings, scope)).flatten());
        let asked: Vec<_> = findings.iter().filter(|finding| finding.inside() != Verdict::Allow).collect();
        if asked.iter().any(|finding| may_run_project_outside(finding.part())) {
            return Vec::new();
        }
        policy.offers_for(&asked, analysis, |widened| widened.judge(analysis, scope).sandboxed)
    }

    fn offers_for(&self, asked: &[&Finding], analysis: &Analysis, verdict: impl Fn(&Self) -> Verdict) -> Vec<Offer> {
        let may_offer = |finding: &&Finding| {
            matches!(finding.outcome, Outcome::Unmatched | Outcome::Risky) && !is_harmful(finding.part())
        };
        let mut offers: Vec<Offer> = Vec::new();
        if !asked.iter().all(may_offer) {
            return offers;
        }
        for width in [Width::Call, Width::Kind, Width::Folder, Width::Project] {
            let grants = asked.iter().map(|finding| self.grants(finding.part(), analysis, width));
            let Some(grants) = grants.collect::<Option<Vec<_>>>() else { continue };
            let offer = Offer::of(grants.into_iter().flatten(), asked);
            let is_new = offers.iter().all(|narrower| narrower.rules != offer.rules);
            if is_new && fits_a_prompt(&offer.rules) && verdict(&self.with_allows(&offer.rules)) == Verdict::Allow {
                offers.push(offer);
            }
        }
        offers
    }

    fn grants(&self, part: &Part, analysis: &Analysis, width: Width) -> Option<Vec<Grant>> {
        let exact = || Some(vec![Grant { rule: exact_rule(part, analysis)?, label: None }]);
        match &part.action {
            Action::Command(command) if width >= Width::Kind && part.is_routine() => {
                Some(vec![kind(part, command, width)?])
            }
            Action::Command(command) if width >= Width::Kind && command.read_only && !part.leaves_sandbox() => {
                self.reading(part, command, analysis, width).or_else(exact)
            }
            Action::Files if width >= Width::Folder => {
                self.folder(part.touches.first()?, analysis, width).map(|grant| vec![grant]).or_else(exact)
            }
            Action::Connect { port } if width >= Width::Kind && is_registry(part, *port) => {
                let rule = format!("Network({ALL_REGISTRIES})");
                Some(vec![Grant { rule, label: Some("the usual package registries") }])
            }
            _ => exact(),
        }
    }

    /// For a command that only reads: its program, and the places outside the project where it reads.
    fn reading(&self, part: &Part, command: &Command, analysis: &Analysis, width: Width) -> Option<Vec<Grant>> {
        let rule = format!("Inspect({})", command.words.first()?);
        let is_there =
            self.entries.iter().any(|entry| entry.listed.rule == rule && entry.listed.section() == Section::All);
        let program = (!is_there).then_some(Some(Grant { rule, label: Some("this kind of command") }));
        let outside = part.touches.iter().filter(|touch| analysis.surroundings.in_project(&touch.path).is_none());
        let places = outside.map(|touch| other_folder(touch, analysis).filter(|_| width >= Width::Folder));
        program.into_iter().chain(places).collect()
    }

    fn folder(&self, touch: &Touch, analysis: &Analysis, width: Width) -> Option<Grant> {
        let Some(rest) = analysis.surroundings.in_project(&touch.path) else { return other_folder(touch, analysis) };
        // A run that begins in the home has no project to speak of.
        let holds_home =
            self.user_home.as_ref().is_some_and(|home| below(home, &analysis.surroundings.project).is_some());
        if touch.access.only_reads() || touch.is_personal {
            return None;
        }
        match rest.rsplit_once('/') {
            _ if width == Width::Project && !holds_home => {
                Some(Grant { rule: "Edit(./**) except (.git)".into(), label: Some("edits in this project") })
            }
            Some((folder, _)) if !folder.split('/').any(|name| name == ".git") && !folder.contains(')') => {
                Some(Grant { rule: format!("Edit(./{}/**)", escape(folder)), label: Some("edits in this folder") })
            }
            _ => None,
        }
    }
}

impl Offer {
    fn of(grants: impl Iterator<Item = Grant>, asked: &[&Finding]) -> Self {
        let (mut rules, mut labels) = (Vec::new(), Vec::new());
        for Grant { rule, label } in grants {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
            labels.extend(label.filter(|label| !labels.contains(label)));
        }
        if labels.is_empty() {
            labels.push(match asked.first().map(|finding| &finding.part().action) {
                Some(Action::Connect { .. } | Action::Fetch) => "this host",
                Some(Action::Tool { .. }) => "this tool",
                Some(Action::Files) if rules.len() == 1 => "this file",
                _ => "this call",
            });
        }
        let mut label = labels.join(", and ");
        label[..1].make_ascii_uppercase();
        Self { label, rules }
    }
}

fn is_registry(connection: &Part, port: u16) -> bool {
    WEB_PORTS.contains(&port) && connection.hosts.iter().any(|host| REGISTRIES.contains(&host.as_str()))
}

fn other_folder(touch: &Touch, analysis: &Analysis) -> Option<Grant> {
    if touch.is_scratch {
        return Some(Grant { rule: "Scratch".into(), label: Some("scratch files in the temporary folder") });
    }
    let mut folders = analysis.surroundings.other_folders.iter().filter(|folder| !folder.contains(')'));
    let folder = folders.find(|folder| below(&touch.path, folder).is_some())?;
    let rule = format!("Read(/{}/**)", escape(folder));
    (touch.access.only_reads() && !touch.is_personal).then_some(Grant { rule, label: Some("reading in that folder") })
}

fn kind(part: &Part, command: &Command, width: Width) -> Option<Grant> {
    let words = command.plain_words();
    let is_family = width == Width::Project && command.family > 0;
    let stem = words.get(..if is_family { command.family } else { command.stem })?;
    let label = match stem {
        [.., verb] if is_family && verb == "run" => "tasks that build or check",
        _ if is_family => "everyday uses of this program",
        [.., program] if program == "gh" => "reading with gh",
        [.., program, verb] if program == "git" && verb == "push" => "pushing without force",
        [.., program, verb, _] if program == "gh" && verb == "api" => "commenting on GitHub",
        _ => "this kind of command",
    };
    let tool = if part.leaves_sandbox() { "Unsandboxed" } else { "Bash" };
    let stem: Vec<_> = stem.iter().map(|word| with_any_numbers(&quote(word))).collect();
    Some(Grant { rule: format!("{tool}({} *) except ({RISKY_FORMS})", stem.join(" ")), label: Some(label) })
}

/// In an address of GitHub's API, the numbers of a pull request and its comments change from call to call.
fn with_any_numbers(word: &str) -> String {
    if !word.trim_start_matches('/').starts_with("repos/") {
        return word.to_owned();
    }
    let mut segments: Vec<_> = word.split('/').collect();
    for at in 1..segments.len() {
        if ["pulls", "issues", "comments"].contains(&segments[at - 1]) && segments[at].parse::<u64>().is_ok() {
            segments[at] = "*";
        }
    }
    segments.join("/")
}

/// Whether a person should see it each time.
fn is_harmful(part: &Part) -> bool {
    let words = if let Action::Command(command) = &part.action { command.words.as_slice() } else { &[] };
    let installs_what_project_lists = matches!(words, [_, verb, options @ ..]
        if ["install", "ci", "sync"].contains(&verb.as_str()) && options.iter().all(|it| it == "--frozen-lockfile"));
    matches!(part.action, Action::Command(Command { runs_code: true, .. }))
        || part.risks.iter().any(|risk| match risk {
            // An edit that removes a tracked file loses no more than one that empties it.
            Risk::Deletes => !part.is_recoverable,
            Risk::RewritesHistory | Risk::UsesPrivilege | Risk::ChangesSystem | Risk::ShowsSecret => true,
            Risk::RunsDownloadedCode => !installs_what_project_lists,
            Risk::SendsData | Risk::WritesOutsideProject | Risk::LeavesSandbox => false,
        })
}

/// The agent edits the project unasked, so a rule that runs the project's files outside would end its confinement.
fn may_run_project_outside(part: &Part) -> bool {
    let Action::Command(command) = &part.action else { return part.leaves_sandbox() };
    let program = command.words.first().map_or("", String::as_str);
    let is_client = part.crosses && (matches!(program, "git" | "gh") || part.is_routine());
    part.leaves_sandbox() && !(is_client && crate::crossing::needs_outside(&command.words))
}
