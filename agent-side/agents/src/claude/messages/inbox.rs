//! Claude Code's socket for messages from other sessions. The model is told that its user did not type them.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::claude::config::Config;

pub(super) struct Inbox {
    socket: String,
    token: String,
    /// Whether its settings take messages in every mode.
    takes_all: bool,
    has_skipped_prompts: bool,
    would_ask: bool,
}

impl Inbox {
    /// `None` if Claude Code has none, or its settings keep messages out. `record` describes its process.
    pub(super) fn of(record: &Value, config: &Config) -> Option<Self> {
        let choices: Vec<_> = config.settings.iter().filter_map(|it| it["crossSessionInbound"].as_str()).collect();
        if choices.contains(&"hold") || choices.contains(&"refuse") {
            return None;
        }
        // A run that another one has started can inherit that one's variables.
        let socket =
            std::env::var("CLAUDE_CODE_MESSAGING_SOCKET").ok().filter(|it| record["messagingSocketPath"] == *it)?;
        let token = std::env::var("CLAUDE_CODE_MESSAGING_TOKEN").ok()?;
        Some(Self {
            socket,
            token,
            takes_all: choices.contains(&"accept"),
            has_skipped_prompts: false,
            would_ask: false,
        })
    }

    /// While it skips its prompts, Claude Code asks at the desk before it takes a message.
    pub(super) fn would_ask(&self) -> bool {
        self.would_ask
    }

    pub(super) fn note_mode(&mut self, mode: &str) {
        let skips_prompts = mode == "bypassPermissions";
        self.has_skipped_prompts |= skips_prompts;
        self.would_ask = !self.takes_all && (skips_prompts || (mode == "plan" && self.has_skipped_prompts));
    }

    /// Fails only if nothing was sent. Whether the words arrived shows in the transcript.
    pub(super) fn send(&self, words: &str) -> io::Result<()> {
        let mut connection = UnixStream::connect(&self.socket)?;
        connection.set_write_timeout(Some(WRITE_TIMEOUT))?;
        let auth = json!({ "type": "auth", "token": self.token });
        let message = json!({ "type": "user", "message": { "role": "user", "content": words } });
        let _ = connection.write_all(format!("{auth}\n{message}\n").as_bytes());
        Ok(())
    }
}

const WRITE_TIMEOUT: Duration = Duration::from_secs(2);
