//! Decides whether an agent's call is allowed, asked about or denied.
//!
//! [`analyse`] runs beside the agent: it looks at the file system and knows no rules. [`Policy::judge`] runs in the
//! daemon: it knows the rules and touches no path. `docs/policy.md` is the manual.

mod always;
mod analysis;
mod call;
mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod glob;
mod judge;
mod paths;
mod policy;
mod programs;
mod rule;
mod shell;
#[cfg(test)]
mod tests;
mod tree;

pub use analysis::{Analysis, Risk};
pub use call::{Call, Scene, analyse};
pub use file::{PolicyError, add_rules, remove_rule};
pub use judge::{JudgedPart, Judgement};
pub use policy::{Anchors, DEFAULTS, Listed, Policy, Verdict};
