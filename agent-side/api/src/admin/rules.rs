//! Rules, and where they hold.

use serde::{Deserialize, Serialize};
use wicket_pairing::activity::RunId;
use wicket_policy::Verdict;

/// Where the owner adds or removes a rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RulePlace {
    /// Every fleet.
    All,
    /// The fleet with this name. For a removal, it may be no fleet's name any longer.
    Fleet(String),
    /// The project with this folder, from [`crate::project_of`].
    Project(String),
}

/// A rule in the policy file or in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldRule {
    /// The fleet that it is for, or that its project or its run is in. None for all fleets.
    pub fleet: Option<String>,
    /// The folder of the one project that it is for, or of its run's.
    pub project: Option<String>,
    /// The one run that it is for.
    pub run: Option<RunId>,
    /// Its list.
    pub verdict: Verdict,
    /// As written.
    pub rule: String,
    /// Its line in the policy file, counted from 1, or 0 if it is not written there.
    pub line: usize,
    /// A device's id, `desk` or `wicket`, unless a person typed it into the file.
    pub added_by: Option<String>,
}
