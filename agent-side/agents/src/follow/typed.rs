//! A message's text as it is typed, and as it is recognised afterwards.

use wicket_pairing::text;

pub(crate) const NOTHING_TO_TYPE: &str = "It has no characters that can be typed.";
pub(crate) const NOT_SUBMITTED: &str =
    "It was typed at the computer but not sent, because the input box showed something else. It may still be there.";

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
