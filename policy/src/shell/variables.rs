//! The values that a script gives its own variables. They are only guesses, so they can get a call denied or keep guard
//! mode from asking, but never let a rule allow it.

use std::collections::BTreeMap;

use super::placeholders::is_name_char;
use crate::programs::{Arg, Value};

#[derive(Default)]
pub(super) struct Variables {
    by_name: BTreeMap<String, Values>,
    /// What each glob with `**` matches in a shell that takes it for any number of folders.
    by_glob: BTreeMap<String, Vec<String>>,
}

#[derive(Default)]
struct Values {
    texts: Vec<String>,
    /// Whether it may have another value too.
    is_open: bool,
}

/// Arguments, with each unknown one replaced by all that it may be.
pub(super) struct Guess {
    pub(super) args: Vec<Arg>,
    /// Whether they can be nothing else.
    pub(super) is_complete: bool,
}

impl Variables {
    pub(super) fn is_set(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn set(&mut self, name: &str, args: &[Arg]) {
        let guess = self.guess(args).unwrap_or_else(|| Guess { args: args.to_vec(), is_complete: true });
        let is_usable = |arg: &&Arg| arg.value == Value::Known && arg.text.len() <= MAX_VALUE;
        let values = self.by_name.entry(name.to_owned()).or_default();
        let before = values.texts.len();
        values.texts.extend(guess.args.iter().filter(is_usable).take(MAX_VALUES - before).map(|arg| arg.text.clone()));
        values.is_open |= !guess.is_complete || values.texts.len() - before < guess.args.len();
    }

    pub(super) fn set_unknown(&mut self, name: &str) {
        self.by_name.entry(name.to_owned()).or_default().is_open = true;
    }

    pub(super) fn set_glob(&mut self, glob: String, matches: Vec<String>) {
        self.by_glob.insert(glob, matches);
    }

    /// `None` if no unknown argument can be guessed at.
    pub(super) fn guess(&self, args: &[Arg]) -> Option<Guess> {
        let mut all = Guess { args: Vec::new(), is_complete: true };
        let mut has_guessed = false;
        for arg in args {
            match (arg.value != Value::Known && all.args.len() <= MAX_VALUES).then(|| self.values_of(arg)).flatten() {
                Some(mut guess) => {
                    all.args.append(&mut guess.args);
                    all.is_complete &= guess.is_complete;
                    has_guessed = true;
                }
                None => {
                    all.args.push(arg.clone());
                    all.is_complete &= arg.value == Value::Known;
                }
            }
        }
        has_guessed.then_some(all)
    }

    fn values_of(&self, arg: &Arg) -> Option<Guess> {
        if let Some(matches) = self.by_glob.get(&arg.text) {
            return Some(Guess { args: matches.iter().map(|text| Arg::known(text)).collect(), is_complete: true });
        }
        let (start, rest) = arg.text.split_once('$').filter(|_| arg.text.len() <= MAX_VALUE)?;
        let mut texts = vec![start.to_owned()];
        let mut is_complete = !arg.text.contains('`');
        for piece in rest.split('$') {
            let (name, after) = match piece.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => piece.split_at(piece.find(|c| !is_name_char(c)).unwrap_or(piece.len())),
            };
            let values = self.by_name.get(name).filter(|values| !values.texts.is_empty())?;
            let count = texts.len() * values.texts.len();
            let joined =
                texts.iter().flat_map(|start| values.texts.iter().map(move |it| format!("{start}{it}{after}")));
            texts = joined.take(MAX_VALUES).filter(|text| text.len() <= MAX_VALUE).collect();
            is_complete &= !values.is_open && texts.len() == count;
        }
        let is_split = arg.value == Value::Words;
        is_complete &= !is_split || !texts.iter().any(|text| text.contains(['*', '?', '[']));
        let words = texts.iter().flat_map(|text| text.split(|c: char| is_split && c.is_whitespace()));
        Some(Guess { args: words.map(Arg::known).collect(), is_complete })
    }
}

/// The variable in the inside of `${…}`, if the expansion only takes a piece of it or supplies a plain default.
pub(super) fn only_reads(inside: &str) -> Option<&str> {
    let inside = inside.strip_prefix('#').unwrap_or(inside);
    let (name, operation) = inside.split_at(inside.find(|c| !is_name_char(c)).unwrap_or(inside.len()));
    let is_slice = operation.chars().all(|c| c.is_ascii_digit() || c == ':');
    let is_textual = [":-", "#", "%", "/"].iter().any(|start| operation.starts_with(start));
    (!name.is_empty() && (is_slice || is_textual && !operation.contains(['$', '`', '(']))).then_some(name)
}

/// A name like the one that `$(mktemp …)` makes, if that is directly in the temporary folder.
pub(super) fn temporary_file(value: &str) -> Option<String> {
    let (arguments, suffix) = value.strip_prefix("$(mktemp")?.split_once(')')?;
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let words: Vec<_> = arguments.split_whitespace().map(|word| word.trim_matches('"')).collect();
    let is_temporary = |word: &&str| match word.strip_prefix("/tmp/") {
        Some(template) => is_name(template) && template.contains("XXX"),
        None => matches!(*word, "-d" | "-t") || words.contains(&"-t") && !word.starts_with('-') && is_name(word),
    };
    let is_plain = (arguments.is_empty() || arguments.starts_with(' ')) && words.iter().all(is_temporary);
    (is_plain && is_name(suffix)).then(|| format!("/tmp/tmp.XXXXXXXXXX{suffix}"))
}

/// For one variable or one command.
const MAX_VALUES: usize = 200;
/// Bytes: longer than the paths that people write.
const MAX_VALUE: usize = 512;
