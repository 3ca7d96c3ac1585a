//! Which of the user's variables enter a sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// Variables by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// The variables that are known to hold no secret and to name no socket.
///
/// Those that move a cache, such as `CARGO_HOME`, `GOPATH` or `XDG_CACHE_HOME`, are left out, so that each tool falls
/// back to its usual folder in the private home.
pub fn allowed_environment(outside: &Environment) -> Environment {
    let is_allowed = |name: &str| ALLOWED.split(' ').any(|allowed| allowed == name);
    let allowed = outside.iter().filter(|(name, _)| name.to_str().is_some_and(is_allowed));
    allowed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// No prefix stands for a family: `LC_*` is a known way to carry anything through SSH.
const ALLOWED: &str = "PATH USER LOGNAME SHELL TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY \
    LC_NUMERIC LC_TIME LOCALE_ARCHIVE TERM TERMINFO_DIRS TERM_PROGRAM TERM_PROGRAM_VERSION COLORTERM COLORFGBG NO_COLOR \
    FORCE_COLOR CLICOLOR EDITOR VISUAL PAGER CI CC CXX PKG_CONFIG_PATH RUSTUP_TOOLCHAIN RUST_BACKTRACE NODE_ENV \
    PYENV_VERSION RBENV_VERSION VIRTUAL_ENV CONDA_PREFIX HOMEBREW_PREFIX HOMEBREW_CELLAR DEVELOPER_DIR SDKROOT";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_names_pass() {
        let names =
            "PATH TERM SSH_AUTH_SOCK TMUX DBUS_SESSION_BUS_ADDRESS DOCKER_HOST GH_TOKEN LC_TOKEN CARGO_HOME path";
        let outside = names.split(' ').map(|name| (name.into(), "value".into())).collect();
        assert_eq!(allowed_environment(&outside).into_keys().collect::<Vec<_>>(), ["PATH", "TERM"]);
    }
}
