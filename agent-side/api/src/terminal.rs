//! What crosses the socket through which a follower in a sandbox types a phone's message into the runner's terminal.
//!
//! Every process in the sandbox can reach it. So it takes only pastes and the keys in [`SUBMIT_KEYS`], none of which
//! answers a dialog, and it never reaches the user's own terminal.

use serde::{Deserialize, Serialize};

/// The variable that holds the socket's path inside the sandbox.
pub const TERMINAL_VARIABLE: &str = "WICKET_TERMINAL";
/// Starts a bracketed paste.
pub const PASTE_START: &str = "\x1b[200~";
/// Ends it.
pub const PASTE_END: &str = "\x1b[201~";
/// Ctrl+X Ctrl+S, which is "send now".
pub const CLAUDE_SUBMIT: &str = "\x18\x13";
/// Tab, which sends, or queues in a turn.
pub const CODEX_SUBMIT: &str = "\t";
/// Ctrl+Q, which does the same.
pub const COPILOT_SUBMIT: &str = "\x11";
/// The keys that can be typed outside a paste.
pub const SUBMIT_KEYS: [&str; 3] = [CLAUDE_SUBMIT, CODEX_SUBMIT, COPILOT_SUBMIT];

/// A request has one reply.
#[derive(Serialize, Deserialize)]
pub enum TerminalRequest {
    /// The reply is a [`Snapshot`].
    Look,
    /// Writes all of the keys to the program's input, or none. The reply says which.
    Type {
        /// Bracketed pastes without control characters but line feeds, or one of [`SUBMIT_KEYS`].
        keys: String,
        /// As in the snapshot that showed where they would go. Nothing is typed if a person has typed since.
        keystrokes: u64,
    },
}

/// The terminal at one moment.
#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// The pty's file system and device number, by which a process knows it for its own.
    pub device: (u64, u64),
    /// Whether the program reads single keys, and tells pasted text from them.
    pub takes_pastes: bool,
    /// Goes up whenever a person types or clicks.
    pub keystrokes: u64,
    /// Each row ends with a line feed. Escape sequences mark dim and inverse text.
    pub rows: String,
    /// Its column and its row.
    pub cursor: (usize, usize),
}
