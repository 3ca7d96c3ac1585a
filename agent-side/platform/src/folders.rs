//! Where the system keeps things.

use std::path::PathBuf;

/// The OS user's own folder, unless `HOME` is missing or relative.
pub fn user_home() -> Option<PathBuf> {
    absolute_path_in("HOME")
}

/// The folder in which the user's programs keep their state.
pub fn state_folder() -> Option<PathBuf> {
    let below_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    absolute_path_in("XDG_STATE_HOME").or_else(|| Some(user_home()?.join(below_home)))
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Where an administrator puts Claude Code's managed settings.
pub const CLAUDE_MANAGED_SETTINGS: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
/// The file of the same settings on the Windows side of WSL, which Claude Code may inherit.
pub const CLAUDE_WINDOWS_SETTINGS: &str = "/mnt/c/Program Files/ClaudeCode/managed-settings.json";
/// Where macOS keeps what device management has set: for all users in this folder, and for each in a folder below it.
pub const MANAGED_PREFERENCES: &str = "/Library/Managed Preferences";
/// The longest path of a Unix socket: the size of `sun_path`, less its closing zero.
pub const MAX_SOCKET_PATH: usize = if cfg!(target_os = "linux") { 107 } else { 103 };
