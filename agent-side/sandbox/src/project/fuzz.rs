//! What the fuzzer runs.

use super::git_settings::{Setting, parse};

/// Returns whether it has settings, and all of them count as harmless.
pub(crate) fn git_settings(text: &str) -> bool {
    for planted in ["[core]\n\tfsmonitor = program", "[core] fsmonitor = program", "[alias]\nname = !program"] {
        let extended = format!("{text}\n{planted}\n");
        assert!(!parse(&extended).iter().all(Setting::is_harmless), "a program hides in {extended:?}");
    }
    text.starts_with('[') && parse(text).iter().all(Setting::is_harmless)
}
