//! What the fuzzer runs.

use super::Composer;
use crate::follow::screen::Screen;

/// Returns whether the screen shows an empty input box of Codex or Copilot.
pub(crate) fn typing(screen: &Screen, words: &str) -> bool {
    let is_empty = [Composer::Codex, Composer::Copilot].map(|composer| {
        let typed = composer.escaped(words);
        assert!(!typed.contains(|it: char| it.is_control() && it != '\n'), "a message would press a key");
        assert!(!typed.starts_with(['/', '!']), "a message would run a command");
        let _is_typed = composer.holds(screen, &typed);
        composer.is_empty(screen)
    });
    is_empty.contains(&true)
}
