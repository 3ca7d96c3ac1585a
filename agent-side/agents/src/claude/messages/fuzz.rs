//! What the fuzzer runs.

use wicket_api::terminal::{PASTE_END, PASTE_START};

use super::input_box::InputBox;
use super::typing::Draft;
use crate::follow::screen::Screen;

/// Returns whether the screen shows the input box.
pub(crate) fn typing(screen: &Screen, words: &str) -> bool {
    let input_box = InputBox::on(screen);
    if let Some(draft) = Draft::new(words, None) {
        let pasted = draft.keys().replace(&format!("{PASTE_END}{PASTE_START}"), "");
        let inside = pasted.strip_prefix(PASTE_START).and_then(|rest| rest.strip_suffix(PASTE_END));
        assert!(inside.is_some_and(|text| !text.contains(char::is_control)), "a message would press a key");
        assert!(!draft.text().starts_with(['/', '!']), "a message would run a command");
        let _is_typed = input_box.as_ref().is_some_and(|input_box| draft.is_all_of(input_box));
    }
    input_box.is_some()
}
