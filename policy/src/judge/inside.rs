//! The verdict on a call in wicket's sandbox. There the operating system hides the denied files, the home and the
//! network, so a call need not be understood to be let through.

use super::{Finding, Outcome};
use crate::analysis::{Action, Analysis, Command, Part, Risk};
use crate::policy::Verdict;
use crate::programs;

impl Finding<'_> {
    pub(crate) fn inside(&self) -> Verdict {
        let part = self.part;
        let leaves = part.leaves_sandbox() || matches!(part.action, Action::Connect { .. });
        match self.outcome {
            Outcome::Denied => Verdict::Deny,
            Outcome::Allowed => Verdict::Allow,
            _ if self.is_restricted || part.is_unread => Verdict::Ask,
            Outcome::Unmatched | Outcome::Risky if leaves && only_fetches(part) => Verdict::Allow,
            _ if leaves => Verdict::Ask,
            // The shim asks when the command is reached.
            _ if part.crosses => Verdict::Allow,
            _ if loses_work(part) || is_harmful_tool(part) => Verdict::Ask,
            _ => Verdict::Allow,
        }
    }
}

impl Analysis {
    /// The parts that would leave the sandbox, as they are asked about then. `None` if there are none.
    pub(crate) fn crossings(&self) -> Option<Self> {
        let parts: Vec<_> =
            self.parts.iter().filter(|part| part.crosses && !part.leaves_sandbox()).map(crossing).collect();
        (!parts.is_empty()).then(|| Self { surroundings: self.surroundings.clone(), parts, flow: self.flow })
    }
}

/// A shim passes on only its own words, without the assignments and wrappers before them.
fn crossing(part: &Part) -> Part {
    let mut part = part.clone();
    part.risks.insert(Risk::LeavesSandbox);
    if let Action::Command(command) = &mut part.action {
        let before = std::mem::take(&mut command.program_at).min(command.words.len());
        command.words.drain(..before);
        command.stem = command.stem.saturating_sub(before);
    }
    part
}

fn only_fetches(part: &Part) -> bool {
    let is_plain = part.doubt.is_none() && part.risks.iter().all(|risk| *risk == Risk::LeavesSandbox);
    is_plain && matches!(part.action, Action::Command(Command { only_fetches: true, program_at: 0, .. }))
}

fn loses_work(part: &Part) -> bool {
    part.risks.contains(&Risk::RewritesHistory) || part.risks.contains(&Risk::Deletes) && !part.keeps_work
}

/// An MCP server may act on a system that the sandbox does not hold.
fn is_harmful_tool(part: &Part) -> bool {
    let Action::Tool { name, .. } = &part.action else { return false };
    let tool = name.strip_prefix("mcp__").map(|rest| rest.split_once("__").map_or(rest, |(_, tool)| tool));
    tool.is_some_and(|tool| !part.risks.is_empty() || programs::names_harm(tool))
}
