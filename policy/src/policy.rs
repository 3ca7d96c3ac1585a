//! The compiled rules.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::file::{self, PolicyError};
use crate::rule::Rule;
use crate::rule::path::Roots;

/// The `policy.toml` of a new home.
pub const DEFAULTS: &str = include_str!("defaults.toml");

/// The rules of one `policy.toml`.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(crate) entries: Vec<Arc<Entry>>,
}

/// The folders that rules can name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Anchors {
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
pub struct Listed {
    /// `None` for all fleets.
    pub fleet: Option<String>,
    /// The list that it is in.
    pub verdict: Verdict,
    /// As written.
    pub rule: String,
    /// Counted from 1.
    pub line: usize,
    /// A device's id or `desk`, if wicket added it.
    pub added_by: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) listed: Listed,
    pub(crate) rule: Rule,
}

impl Policy {
    /// Reads a whole file, or none of it. Symlinks in the paths of deny and ask rules are resolved now.
    pub fn parse(bytes: &[u8], anchors: &Anchors) -> Result<Self, PolicyError> {
        let entries = file::compile(file::decode(bytes)?, &Roots::new(anchors))?;
        Ok(Self { entries: entries.into_iter().map(Arc::new).collect() })
    }

    /// The same policy with only its deny and ask rules. It allows nothing.
    #[must_use]
    pub fn without_allows(&self) -> Self {
        Self { entries: self.entries.iter().filter(|entry| entry.listed.verdict != Verdict::Allow).cloned().collect() }
    }

    /// Every rule, in the file's order.
    pub fn rules(&self) -> Vec<Listed> {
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
