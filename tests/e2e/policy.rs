//! The policy, and the record of what was decided.

mod always;
mod audit_log;
mod file_edits;
mod importing;
mod secret_masking;
mod verdicts;
