//! Characters that hide, move or disguise text, and how they are shown instead.

use std::fmt::Write;

/// The longest name of a device, a host or a fleet, in characters.
pub const MAX_NAME: usize = 64;
/// What stands for the owner where a guest's name would.
pub const OWNER: &str = "owner";

/// Whether a reader would miss this character, or a terminal or a text layout would obey it.
pub fn is_hidden(character: char) -> bool {
    HIDDEN.iter().any(|(first, last)| (*first..=*last).contains(&u32::from(character)))
}

/// The text with each hidden character replaced by a mark such as `⟨U+202E⟩`. Line feeds and tabs stay.
pub fn visible(text: &str) -> String {
    mark(text, is_hidden)
}

/// As [`visible`], and line feeds and tabs are marked too, so that the text cannot start a line of its own.
pub fn visible_line(text: &str) -> String {
    mark(text, |character| is_hidden(character) || character.is_control())
}

/// A name that is safe to show anywhere, or `None` if nothing is left of it.
pub fn name(text: &str) -> Option<String> {
    let words = text.split_whitespace().map(|word| word.replace(is_hidden, ""));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let name: String = joined.chars().take(MAX_NAME).collect();
    Some(name.trim_end().to_owned()).filter(|name| !name.is_empty())
}

/// At most `bytes` of the text, with an ellipsis if that is not all of it.
pub fn start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub(3))])
    }
}

/// Whether the text can name a fleet. Such a name needs no quoting, and has no slash to confuse with `HOST/NAME`.
pub fn is_fleet_name(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.len() <= MAX_NAME
        && text.chars().all(is_plain)
}

/// Whether the text can name a mini app. Its data is a file of that name, and some disks ignore case.
pub fn is_app_name(text: &str) -> bool {
    is_fleet_name(text) && !text.contains(|character: char| character.is_ascii_uppercase())
}

/// As [`name`], for a guest. An app is told the name, so it cannot be [`OWNER`].
pub fn guest_name(text: &str) -> Option<String> {
    name(text).filter(|name| !name.eq_ignore_ascii_case(OWNER))
}

fn mark(text: &str, needs_mark: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_mark(character) {
            let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Controls other than tab and line feed, spaces other than U+0020, separators, Unicode's
/// default-ignorable code points (which include the bidi and zero-width ones), and blank glyphs.
pub(crate) const HIDDEN: &[(u32, u32)] = &[
    (0x0000, 0x0008),
    (0x000B, 0x001F),
    (0x007F, 0x00A0),
    (0x00AD, 0x00AD),
    (0x034F, 0x034F),
    (0x061C, 0x061C),
    (0x115F, 0x1160),
    (0x1680, 0x1680),
    (0x17B4, 0x17B5),
    (0x180B, 0x180F),
    (0x2000, 0x200F),
    (0x2028, 0x202F),
    (0x205F, 0x206F),
    (0x2800, 0x2800),
    (0x3000, 0x3000),
    (0x3164, 0x3164),
    (0xFE00, 0xFE0F),
    (0xFEFF, 0xFEFF),
    (0xFFA0, 0xFFA0),
    (0xFFF0, 0xFFFC),
    (0x1BCA0, 0x1BCA3),
    (0x1D173, 0x1D17A),
    (0xE0000, 0xE0FFF),
];
