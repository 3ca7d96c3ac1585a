//! The variables whose value is certain at this point of a script, and the loops that give one each value in turn.

use std::collections::BTreeMap;

use brush_parser::ast;

use super::placeholders::is_name_char;
use super::{Shell, assign, variables};
use crate::analysis::{Action, Part};
use crate::programs::{Arg, Value};

#[derive(Clone, Default)]
pub(super) struct Literals {
    /// Each value, with the number of the assignment that gave it.
    by_name: BTreeMap<String, (String, usize)>,
    assignments: usize,
    /// Whether something has run that can change how any later assignment works.
    is_off: bool,
}

impl Literals {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.by_name.get(name).filter(|_| !self.is_off).map(|(value, _)| value.as_str())
    }

    /// `word` starts with the variable's name.
    pub(super) fn forget(&mut self, word: &str) {
        self.by_name.remove(word.split(|c| !is_name_char(c)).next().unwrap_or(word));
    }

    pub(super) fn forget_all(&mut self) {
        self.by_name.clear();
    }

    pub(super) fn switch_off(&mut self) {
        self.is_off = true;
    }

    /// Forgets what has been set since `before`, by commands that may not have run, or not in this shell.
    pub(super) fn keep_only_from(&mut self, before: &Self) {
        self.by_name.retain(|name, value| before.by_name.get(name) == Some(value));
    }

    /// Takes account of a command that may set variables.
    pub(super) fn note_command(&mut self, name: &str, args: &[Arg]) {
        let is_plain = |arg: &Arg| arg.text.starts_with(is_name_char);
        if name == "export" && args.iter().all(is_plain) {
            args.iter().for_each(|arg| self.forget(&arg.text));
        } else if matches!(name, "read" | "unset") {
            self.forget_all();
        } else if SETTERS.split(' ').any(|setter| setter == name) {
            self.switch_off();
        }
    }

    fn set(&mut self, name: &str, value: String) {
        self.forget(name);
        let is_special = SPECIAL.split(' ').any(|special| special.eq_ignore_ascii_case(name));
        // An empty value would be no word at all outside quotes.
        if !is_special && !assign::is_dangerous(name) && (1..=MAX_VALUE).contains(&value.len()) {
            self.assignments += 1;
            if self.by_name.len() < MAX_VARIABLES {
                self.by_name.insert(name.to_owned(), (value, self.assignments));
            }
        }
    }
}

impl Shell<'_, '_> {
    /// For an assignment that is a command by itself. `word` is as it was written.
    pub(super) fn assign_literal(&mut self, word: &str, assignment: &Arg) {
        let Some((name, text)) = assignment.text.split_once('=') else { return };
        let is_in_home = word.split_once('=').is_some_and(|(_, written)| written.starts_with("~/"));
        let value = match (assignment.value, text.strip_prefix("~/").zip(self.disk.home.as_ref())) {
            (Value::Known, Some((rest, home))) if is_in_home => Some(format!("{}/{rest}", home.display())),
            (Value::Known, _) => Some(text.to_owned()),
            _ => variables::temporary_file(text),
        };
        // The shell expands a `~` after a colon too.
        if let Some(value) = value.filter(|value| !value.starts_with(['~', '=']) && !value.contains(":~")) {
            self.literals.set(name, value);
        }
    }

    /// Walks commands that may be skipped, or run in a copy of the shell.
    pub(super) fn maybe(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.literals.clone();
        walk(self);
        self.literals.keep_only_from(&before);
    }

    /// Walks a loop's body once for each value. Returns false, and leaves no part, if the values are too many or not
    /// all known.
    pub(super) fn unroll(&mut self, name: &str, values: &[Arg], body: &ast::CompoundList) -> bool {
        let turns = self.turns * values.len();
        if !(1..=MAX_TURNS).contains(&turns) || values.iter().any(|arg| arg.value != Value::Known) {
            return false;
        }
        let (start, moves, placeholders) = (self.parts.len(), self.moves, self.placeholders.clone());
        let outer = std::mem::replace(&mut self.turns, turns);
        let (cwds, touches) = (self.cwds.clone(), self.disk.touches);
        let mut fits = true;
        for value in values {
            self.placeholders.clone_from(&placeholders);
            self.maybe(|shell| {
                shell.literals.set(name, value.text.clone());
                shell.list(body);
            });
            self.merge_readers(start);
            let is_small = self.parts.len() - start <= MAX_LOOP_PARTS && self.disk.touches - touches <= MAX_LOOP_PATHS;
            fits = is_small && self.moves == moves && self.spend(placeholders.len());
            if !fits {
                break;
            }
        }
        self.turns = outer;
        if !fits {
            // The budget stays spent, or loops inside each other could be walked without end.
            self.parts.truncate(start);
            (self.placeholders, self.cwds, self.moves, self.disk.touches) = (placeholders, cwds, moves, touches);
        }
        fits
    }

    /// Makes one part of the turns of a command that only reads, as if it had been given all their arguments at once.
    fn merge_readers(&mut self, start: usize) {
        for part in self.parts.split_off(start) {
            let earlier = self.parts[start..].iter_mut().find(|earlier| is_another_turn(earlier, &part));
            match (earlier, &part.action) {
                (Some(earlier), _) if *earlier == part => {}
                (Some(earlier), Action::Command(command)) => {
                    if let Action::Command(own) = &mut earlier.action {
                        own.aliases.extend(own.aliases.is_empty().then(|| own.words.join(" ")));
                        let new: Vec<_> = command.words.iter().filter(|word| !own.words.contains(word)).collect();
                        own.words.extend(new.into_iter().cloned());
                    }
                    earlier.absorb(part);
                }
                _ => self.parts.push(part),
            }
        }
    }
}

fn is_another_turn(earlier: &Part, later: &Part) -> bool {
    let (Action::Command(first), Action::Command(second)) = (&earlier.action, &later.action) else {
        return earlier == later;
    };
    let only_read = first.read_only && second.read_only && earlier.doubt.is_none() && later.doubt.is_none();
    // A rule may name one of git's subcommands.
    let named = if first.words.first().is_some_and(|program| program == "git") { 2 } else { 1 };
    let is_same_program = first.words.get(..named) == second.words.get(..named) && first.skipped + second.skipped == 0;
    earlier == later || earlier.text == later.text && only_read && is_same_program
}

/// Builtins that set variables by name, give them attributes, or run text in this shell.
const SETTERS: &str = "export declare typeset local readonly integer float source . eval trap let mapfile readarray \
    getopts getln print vared wait zparseopts zformat zstyle zmodload autoload emulate private";
/// Bash or zsh gives these a value of its own, or does not take the one that is assigned.
const SPECIAL: &str = "_ argc argv dirstack egid epochrealtime epochseconds errno euid funcname gid groups histchars \
    history lineno match optarg options pipestatus ppid reply shellopts shlvl signals status tty ttyidle uid username";
/// Bytes: longer than the paths that people write.
const MAX_VALUE: usize = 512;
const MAX_VARIABLES: usize = 64;
/// For a loop and those around it together.
const MAX_TURNS: usize = 300;
/// A loop may fill a third of an analysis.
const MAX_LOOP_PARTS: usize = 64;
const MAX_LOOP_PATHS: usize = 600;
