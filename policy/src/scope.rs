//! Which rules apply to a call, and where in the file a rule stands.

use std::path::Path;

use crate::policy::{Entry, ListedRule, Policy, Verdict};

/// Whose rules apply to a call, besides those for everyone.
#[derive(Debug, Clone, Copy)]
pub struct Scope<'a> {
    /// The fleet's name.
    pub fleet: &'a str,
    /// The project's absolute path. For a worktree, it is that of its repository.
    pub project: &'a str,
    /// Allow rules that hold for this run only. One that cannot be read allows nothing.
    pub run_rules: &'a [String],
}

/// A part of the policy file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section<'a> {
    /// The lists at the top, which apply to every call.
    All,
    /// `[fleet.NAME]`.
    Fleet(&'a str),
    /// `[project."PATH"]`.
    Project(&'a str),
}

impl<'a> Scope<'a> {
    /// For a run that has no rules of its own.
    pub const fn new(fleet: &'a str, project: &'a str) -> Self {
        Self { fleet, project, run_rules: &[] }
    }

    pub(crate) fn includes(&self, entry: &Entry) -> bool {
        let project = Path::new(self.project);
        match entry.listed.section() {
            Section::All => true,
            Section::Fleet(name) => name == self.fleet,
            // What was allowed for a run that began in the home must not spread to every project there.
            Section::Project(path) if entry.listed.verdict == Verdict::Allow => project == Path::new(path),
            Section::Project(path) => {
                project.starts_with(path) || entry.real_project.as_ref().is_some_and(|real| project.starts_with(real))
            }
        }
    }
}

impl Policy {
    /// A copy without the rules of other fleets and other projects.
    #[must_use]
    pub fn narrowed_to(&self, scope: Scope) -> Self {
        let mut narrowed = self.clone();
        narrowed.entries.retain(|entry| scope.includes(entry));
        narrowed
    }
}

impl<'a> Section<'a> {
    /// The section of this fleet, or the one for all.
    pub fn of_fleet(fleet: Option<&'a str>) -> Self {
        fleet.map_or(Self::All, Self::Fleet)
    }

    /// The table that holds it, and its key there.
    pub(crate) fn keys(self) -> Option<(&'static str, &'a str)> {
        match self {
            Self::All => None,
            Self::Fleet(name) => Some(("fleet", name)),
            Self::Project(path) => Some(("project", path)),
        }
    }
}

impl ListedRule {
    /// Where it stands.
    pub fn section(&self) -> Section<'_> {
        self.project.as_deref().map_or(Section::of_fleet(self.fleet.as_deref()), Section::Project)
    }
}
