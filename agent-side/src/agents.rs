//! Adapters for coding agents. Each only translates between its agent's hooks and wicket's own prompts.

pub mod claude;

mod edit;
mod settings;

pub use settings::Change;
