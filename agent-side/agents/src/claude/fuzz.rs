//! What the fuzzer runs.

pub(crate) use super::conversation::fuzz::transcript;
use super::markdown::{self, Markdown};
pub(crate) use super::messages::fuzz::typing;

/// The file of a skill. Returns whether it would run anything.
pub(crate) fn skill(text: &str) -> bool {
    let file = Markdown(text.into());
    let _read = (file.may_be_misread(), markdown::mentions(text).count());
    let _filled = markdown::with_arguments(text, text.lines().last().unwrap_or_default(), &file.names("arguments"));
    let extended = format!("{text}\n!`planted`");
    assert!(markdown::embedded_commands(&extended).any(|command| command == "planted"), "a command is hidden");
    file.declared_commands().len() + markdown::embedded_commands(text).count() > 0
}
