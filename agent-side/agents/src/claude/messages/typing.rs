//! The keys that put a message in Claude Code's input box, as nothing but words.
//!
//! The words are pasted, so none of them is a key. Line breaks are U+2028, which Claude Code turns into line feeds and a
//! shell does not. The message is sent with a chord that confirms no dialog and runs no command.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use wicket_api::terminal::{PASTE_END, PASTE_START};

use super::input_box::InputBox;
use crate::claude::config::read_json;
use crate::follow::typed::{ascii, printable};

/// A message as it is typed.
pub(crate) struct Draft {
    text: String,
    photo: Option<String>,
}

/// Whether the submit keys surely mean that to the Claude Code which `record` describes.
pub(super) fn has_submit_keys(record: &Value, user_folder: &Path) -> bool {
    let numbers = record["version"].as_str().unwrap_or_default().split(['.', '-']).take(3);
    let version: Option<Vec<u32>> = numbers.map(|number| number.parse().ok()).collect();
    let is_recent = version.is_some_and(|version| version[..] >= FIRST_VERSION[..]);
    let bindings = read_json(&user_folder.join("keybindings.json"));
    is_recent && bindings.map_or_else(|error| error.kind() == ErrorKind::NotFound, |file| keeps_submit_keys(&file))
}

/// Whether the user's `keybindings.json` leaves the submit keys as they are.
pub(super) fn keeps_submit_keys(file: &Value) -> bool {
    let Some(blocks) = file["bindings"].as_array() else { return false };
    let mut bindings = blocks.iter().filter_map(|block| block["bindings"].as_object()).flatten();
    bindings.all(|(keys, action)| {
        let keys = keys.to_lowercase().replace("control", "ctrl");
        match keys.split_whitespace().collect::<Vec<_>>()[..] {
            ["ctrl+x", "ctrl+s"] => action == "chat:sendNow",
            ["ctrl+x" | "ctrl+s"] => !action.as_str().is_some_and(|it| CONFIRMING.iter().any(|end| it.ends_with(end))),
            _ => true,
        }
    })
}

impl Draft {
    /// `None` if nothing is left to type.
    pub(crate) fn new(words: &str, photo: Option<&Path>) -> Option<Self> {
        let text = escaped(&printable(words));
        let photo = photo.map(|path| path.to_string_lossy().replace(char::is_control, ""));
        (!text.is_empty() || photo.is_some()).then_some(Self { text, photo })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn has_photo(&self) -> bool {
        self.photo.is_some()
    }

    /// The space at the end closes any list of completions, and keeps a backslash from continuing the line.
    pub(crate) fn keys(&self) -> String {
        let mut keys = String::from(PASTE_START);
        let (mut length, mut breaks, mut previous) = (0, 0, ' ');
        for character in self.text.chars().chain((!self.text.is_empty()).then_some(' ')) {
            // A long or tall paste is marked as not the user's own words, and one that ends in an image's name attaches it.
            let is_long = length >= if character.is_whitespace() { MAX_PASTE } else { MAX_PASTE / 2 };
            let is_tall = breaks >= MAX_PASTE_BREAKS && (character == '\n' || !character.is_whitespace());
            if is_long || is_tall || (previous == '.' && character.is_ascii_alphabetic()) {
                keys.extend([PASTE_END, PASTE_START]);
                (length, breaks) = (0, 0);
            }
            breaks += usize::from(character == '\n');
            keys.push(if character == '\n' { LINE_BREAK } else { character });
            (length, previous) = (length + 1, character);
        }
        if let Some(photo) = &self.photo {
            keys.extend(if self.text.is_empty() { vec![&**photo] } else { vec![PASTE_END, PASTE_START, photo] });
        }
        keys + PASTE_END
    }

    /// Whether the box shows this draft, with its image, and nothing that was typed at the desk.
    pub(super) fn is_all_of(&self, input_box: &InputBox) -> bool {
        let InputBox::Holds { text, is_scrolled } = input_box else { return false };
        let (shown, own) = (ascii(text), ascii(&self.text));
        let words = match self.photo {
            Some(_) => {
                shown.strip_suffix(']').and_then(|it| it.trim_end_matches(char::is_numeric).strip_suffix("[Image#"))
            }
            None => Some(shown.as_str()),
        };
        words.is_some_and(|words| if *is_scrolled { own.ends_with(words) } else { own == words })
    }
}

/// Puts a backslash before whatever Claude Code would act on itself: a command, a mention of a file, or a keyword. The
/// model reads that as Markdown's escape.
fn escaped(words: &str) -> String {
    let mut text = String::from(if EXIT_WORDS.contains(&words.to_lowercase().as_str()) { "\\" } else { "" });
    let mut has_begun = false;
    for (at, character) in words.char_indices() {
        let starts_word = !text.ends_with(|it: char| it.is_ascii_alphanumeric());
        let starts_with = |word: &&str| words[at..].get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let is_command = !has_begun && MODE_CHARACTERS.contains(character);
        if is_command || (starts_word && (MENTION_CHARACTERS.contains(character) || KEYWORDS.iter().any(starts_with))) {
            text.push('\\');
        }
        has_begun |= is_command || character.is_alphanumeric() || character.is_ascii_graphic();
        text.push(character);
    }
    text
}

/// The release in which the submit keys were tried against dialogs.
const FIRST_VERSION: [u32; 3] = [2, 1, 358];
const LINE_BREAK: char = '\u{2028}';
/// Characters. Claude Code folds a paste of over 800 UTF-16 units. A paste begins with a word where it can.
const MAX_PASTE: usize = 400;
const MAX_PASTE_BREAKS: usize = 2;
const MODE_CHARACTERS: &str = "!/#&！／＃＆";
const MENTION_CHARACTERS: &str = "@＠";
/// Each starts a mode or a remote run.
const KEYWORDS: [&str; 3] = ["ultraplan", "ultracode", "ultrareview"];
const EXIT_WORDS: [&str; 6] = ["exit", "quit", ":q", ":q!", ":wq", ":wq!"];
/// How the names of the actions end that answer a dialog.
const CONFIRMING: [&str; 5] = [":yes", ":no", ":accept", ":cancel", ":submit"];
