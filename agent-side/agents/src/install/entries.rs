//! The entries that an agent's settings get for wicket's hooks: their commands and their timeouts.

use std::path::Path;

use serde_json::{Value, json};
use wicket_api::Error;

use super::{Connection, HOOK_TIMEOUT};
use crate::transcript::WATCH_EVENT;

/// How long an agent waits for a hook.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wait {
    Briefly,
    /// Within the little time that an agent gives while it ends.
    AtExit,
    ForAnswer,
    /// For an answer in guard mode, and otherwise briefly.
    IfGuarding,
    /// For an answer, also without guard mode: the hook holds a call that the agent cannot be made to ask about.
    WhileHolding,
    /// For an answer, but without holding the agent up. The hook wakes it by exiting with 2.
    InBackground,
    /// Not at all, for a hook that is over at once.
    Aside,
    /// Not at all: the hook watches the turn in the background.
    Never,
}

/// The two forms in which agents' settings list hooks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// Plain JSON, with timeouts in seconds.
    Claude,
    /// JSON with comments, and timeouts in milliseconds. Qwen Code has it too.
    Gemini,
}

/// One hook: its event, and its entry in the settings.
pub(super) struct Hook {
    pub(super) event: &'static str,
    pub(super) entry: Value,
}

impl Wait {
    pub(crate) fn seconds(self, connection: &Connection<'_>) -> u64 {
        match self {
            Self::AtExit => 3,
            Self::Briefly | Self::Aside => 10,
            Self::IfGuarding if connection.guard.is_none() => 10,
            Self::IfGuarding | Self::WhileHolding | Self::ForAnswer | Self::InBackground | Self::Never => {
                HOOK_TIMEOUT.as_secs()
            }
        }
    }
}

/// The entries for these events, or none if the hooks are to be taken out.
pub(super) fn hooks(
    dialect: Dialect,
    file: &Path,
    agent: &str,
    connection: &Connection<'_>,
    events: &[(&'static str, Wait)],
) -> Result<Vec<Hook>, Error> {
    let mut wanted = Vec::new();
    for (event, wait) in events {
        let screens_calls = matches!(wait, Wait::IfGuarding | Wait::WhileHolding);
        let more: &[&str] = match wait {
            // `--guard` already tells the hook that its timeout is long.
            Wait::WhileHolding if connection.guard.is_none() => &["--hold"],
            Wait::Never => &["--event", WATCH_EVENT],
            _ => &[],
        };
        let Some(command) = connection.command(agent, file, screens_calls, more)? else { break };
        let (command, timeout) = match dialect {
            Dialect::Claude => (command, wait.seconds(connection)),
            Dialect::Gemini if screens_calls => (command, wait.seconds(connection) * 1000),
            // Gemini CLI takes any other failure for a denial, which at a turn's end would start the model again.
            Dialect::Gemini => (format!("{command} || exit 1"), wait.seconds(connection) * 1000),
        };
        let mut entry = json!({ "type": "command", "command": command, "timeout": timeout });
        match wait {
            Wait::InBackground => entry["asyncRewake"] = json!(true),
            Wait::Aside | Wait::Never => entry["async"] = json!(true),
            _ => {}
        }
        wanted.push(Hook { event, entry });
    }
    Ok(wanted)
}
