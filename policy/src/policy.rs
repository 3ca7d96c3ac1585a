//! The compiled rules.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::defaults;
use crate::file::{self, PolicyError};
use crate::links::{KnownAliases, Link, LinkScanner};
use crate::paths::resolve;
use crate::rule::Rule;
use crate::rule::path::Roots;

/// The rules of one `policy.toml`.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(crate) entries: Vec<Arc<Entry>>,
    /// What was at the protected paths when they were last looked at.
    pub(crate) found: KnownAliases,
    moved: Vec<Link>,
    /// With symlinks resolved.
    pub(crate) user_home: Option<String>,
}

/// The folders that rules can name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleRoots {
    /// What `~` stands for.
    pub user_home: Option<PathBuf>,
    /// What `$WICKET_HOME` stands for.
    pub wicket_home: PathBuf,
}

/// What happens to a call. Greater is stricter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It runs.
    Allow,
    /// A person decides.
    Ask,
    /// It does not run.
    Deny,
}

/// A rule as it stands in the file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedRule {
    /// `None` for all fleets.
    pub fleet: Option<String>,
    /// The path of the one project that it is for. Such a rule has no fleet.
    #[serde(default)]
    pub project: Option<String>,
    /// The list that it is in.
    pub verdict: Verdict,
    /// As written.
    pub rule: String,
    /// Counted from 1. It is 0 for a newer default that is not yet written in the file.
    pub line: usize,
    /// A device's id, `desk` or `wicket`, unless a person typed it into the file.
    pub added_by: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) listed: ListedRule,
    pub(crate) rule: Rule,
    /// Its project's path, with symlinks resolved.
    pub(crate) real_project: Option<PathBuf>,
}

impl Policy {
    /// Reads a whole file, or none of it. A file from an earlier release gets the deny and ask defaults added since.
    pub fn parse(bytes: &[u8], rule_roots: &RuleRoots) -> Result<Self, PolicyError> {
        let mut rules = file::read(file::decode(bytes)?)?;
        rules.listed.append(&mut defaults::missing_from(&rules)?);
        let entries = file::compile(rules.listed, &Roots::new(rule_roots))?;
        let entries = entries.into_iter().map(Arc::new).collect();
        let user_home = rule_roots.user_home.as_deref().and_then(resolve);
        let user_home = user_home.map(|(real, _)| real.to_string_lossy().into_owned());
        let mut policy = Self { entries, found: KnownAliases::default(), moved: Vec::new(), user_home };
        policy.look_for_links();
        Ok(policy)
    }

    /// Gives the rules for each link's name to its target too, from the next look for links.
    pub fn set_moved(&mut self, moved: Vec<Link>) {
        self.moved = moved;
    }

    /// Looks at the paths that the rules protect, for the other names that those files have now.
    pub fn look_for_links(&mut self) {
        let mut scanner = LinkScanner::default();
        for entry in &self.entries {
            entry
                .rule
                .protected_paths(entry.listed.verdict)
                .iter()
                .for_each(|pattern| pattern.scan_links(&mut scanner));
        }
        self.moved.iter().for_each(|link| scanner.add_moved(link));
        self.found = scanner.finish();
    }

    /// The same policy with only its deny and ask rules. It allows nothing.
    #[must_use]
    pub fn without_allows(&self) -> Self {
        let mut policy = self.clone();
        policy.entries.retain(|entry| entry.listed.verdict != Verdict::Allow);
        policy
    }

    /// The same policy with these allow rules too, apart from any that cannot be read.
    pub(crate) fn with_allows(&self, rules: &[String]) -> Cow<'_, Self> {
        let mut policy = Cow::Borrowed(self);
        for text in rules {
            let Ok(rule) = Rule::parse(text, Verdict::Allow, &Roots::none()) else { continue };
            let listed = ListedRule {
                fleet: None,
                project: None,
                verdict: Verdict::Allow,
                rule: text.clone(),
                line: 0,
                added_by: None,
            };
            policy.to_mut().entries.push(Arc::new(Entry { listed, rule, real_project: None }));
        }
        policy
    }

    /// The fleet of each rule that has one.
    pub fn fleets(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| entry.listed.fleet.as_deref())
    }

    /// Every rule, in the file's order.
    pub fn rules(&self) -> Vec<ListedRule> {
        self.entries.iter().map(|entry| entry.listed.clone()).collect()
    }
}

impl Verdict {
    /// The key of its list in the file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}
