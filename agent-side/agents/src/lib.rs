//! All that runs with a coding agent's rights: its hooks, their installation, and the ACP proxy.
//!
//! Each module imports only from the rows below its own:
//!
//! | modules                                   | job                                                        |
//! | ----------------------------------------- | ---------------------------------------------------------- |
//! | `omp`                                     | the [`Adapter`] of oh-my-pi, which reuses `pi`'s events    |
//! | `gemini`, `grok`, `pi`, `qwen`            | one [`Adapter`] each, with no conversation to follow       |
//! | `claude`, `codex`, `copilot`, `opencode`  | one [`Adapter`] each. The others reuse `claude`'s format   |
//! | `hooks`, [`acp`]                          | the two programs that an agent talks to                    |
//! | `adapter`                                 | the trait, and the events and replies of every agent       |
//! | `confined`                                | what an agent needs to run in wicket's sandbox             |
//! | `install`                                 | editing and reading an agent's settings                    |
//! | `import`                                  | an agent's own rules, as wicket would take them over       |
//! | `follow`                                  | a run's follower: its conversation, changes and messages   |
//! | `client`                                  | reports and prompts to the daemon                          |
//! | `call`, `json`, `transcript`              | a tool call in one form for all agents, and reading input  |
//! | `git`                                     | reads a repository, and runs no program that it names      |

pub mod acp;
#[cfg(any(test, fuzzing))]
pub mod fuzz;

mod adapter;
mod call;
mod claude;
mod client;
mod codex;
mod confined;
mod copilot;
mod follow;
mod gemini;
mod git;
mod grok;
mod hooks;
mod import;
mod install;
mod json;
mod omp;
mod opencode;
mod pi;
mod qwen;
mod transcript;

pub use adapter::status::hook_status;
pub use adapter::{Adapter, ForcedPrompt, HookEvent, MessageCarrier, Printed, Reply, Traits};
pub use call::crossing::crossing_prompt;
pub use client::denial_reason;
pub use client::screen::HOLD_DEADLINE;
pub use codex::CodexVersion;
pub use confined::{ConfinedLaunch, LoginMirror, Mount, Profile, Secret};
pub use follow::spawn::Start;
pub use follow::{Conversation, Feed};
pub use hooks::watchdog::HookResult;
pub use hooks::{Options, hook, hook_worker};
pub use import::AgentRule;
pub use install::settings::Change;
pub use install::status::{HookStatus, InstalledHook, has_hooks};
pub use install::{Connection, HOOK_TIMEOUT};

/// Every agent that has hooks.
pub const ADAPTERS: [&dyn Adapter; 9] = [
    &claude::Claude,
    &codex::Codex,
    &opencode::Opencode,
    &copilot::Copilot,
    &grok::Grok,
    &gemini::Gemini,
    &qwen::Qwen,
    &pi::Pi,
    &omp::Omp,
];

/// The agents that `wicket run` can start.
pub fn confinable() -> impl Iterator<Item = &'static dyn Adapter> {
    ADAPTERS.into_iter().filter(|adapter| adapter.can_confine())
}

#[cfg(test)]
mod tests;
