//! What is kept of a waiting prompt's call, so that a new rule can answer it. It stays in memory.

use wicket_policy::Analysis;

use crate::rules::CallFacts;

pub(crate) struct WaitingCall {
    pub(crate) analysis: Analysis,
    pub(crate) facts: CallFacts,
    pub(crate) project: String,
}

impl WaitingCall {
    /// None for a call that only a person may answer, or that is too large to keep.
    pub(crate) fn new(analysis: Analysis, facts: CallFacts, project: String) -> Option<Self> {
        let is_small = || serde_json::to_vec(&analysis).is_ok_and(|json| json.len() + project.len() <= MAX_SIZE);
        (facts.may_become_rule() && is_small()).then_some(Self { analysis, facts, project })
    }
}

/// Bytes of JSON. For a full list of prompts that is as much again as their text may take.
const MAX_SIZE: usize = 32 * 1024;
