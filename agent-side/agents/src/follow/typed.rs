//! A message's text as it is typed, and as it is recognised afterwards.

use wicket_api::terminal::{PASTE_END, PASTE_START};
use wicket_pairing::text;

pub(crate) const NOTHING_TO_TYPE: &str = "It has no characters that can be typed.";
pub(crate) const NOT_SUBMITTED: &str =
    "It was typed at the computer but not sent, because the input box showed something else. It may still be there.";

/// Keeps an agent from acting on typed words itself: as a command, a shell line, or a mention of a file. The model reads
/// each added backslash as Markdown's escape.
pub(crate) struct Escapes {
    /// What replaces an `@` that begins a word.
    mention: &'static str,
}

impl Escapes {
    pub(crate) const COMMON: Self = Self { mention: "\\@" };
    /// Codex attaches only a file that was chosen from its list.
    pub(crate) const CODEX: Self = Self { mention: "@" };
    /// They attach the file even with a backslash before the sign.
    pub(crate) const COPILOT_AND_GROK: Self = Self { mention: "@\\" };

    pub(crate) fn apply(&self, words: &str) -> String {
        let words = printable(words);
        let is_command = words.starts_with(|it: char| COMMAND_CHARACTERS.contains(it));
        let is_exit = EXIT_WORDS.contains(&&*words.to_lowercase());
        let mut text = String::from(if is_command || is_exit { "\\" } else { "" });
        for character in words.chars() {
            let starts_word = !text.ends_with(|it: char| it.is_ascii_alphanumeric());
            if starts_word && character == '@' {
                text.push_str(self.mention);
            } else {
                text.push(character);
            }
        }
        text
    }

    pub(crate) fn paste(&self, words: &str) -> String {
        as_paste(&self.apply(words))
    }
}

/// The space at the end closes any list of completions.
pub(crate) fn as_paste(text: &str) -> String {
    format!("{PASTE_START}{text} {PASTE_END}")
}

/// The words without hidden characters, and with no control character but line feeds.
pub(crate) fn printable(words: &str) -> String {
    let words = words.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n").replace('\t', "    ");
    text::replace_hidden(&words, |_, _| {}).replace(|it: char| it.is_control() && it != '\n', "").trim().into()
}

/// What is left of a text on any screen. Terminals differ in how they keep other characters.
pub(crate) fn ascii(text: &str) -> String {
    text.chars().filter(char::is_ascii_graphic).collect()
}

/// What is left of a text however an agent tidies it.
pub(crate) fn letters(text: &str) -> String {
    text.chars().filter(|it| it.is_alphanumeric() || it.is_ascii_graphic()).collect()
}

const COMMAND_CHARACTERS: &str = "!/#&$?！／＃＆";
const EXIT_WORDS: [&str; 3] = ["exit", "quit", ":q"];
