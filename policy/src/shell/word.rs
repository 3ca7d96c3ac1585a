//! Expands a word as far as can be done without running anything.

use std::collections::BTreeSet;

use super::placeholders::{self, Extracted, MARK, Placeholder};
use super::{Shell, parse, variables};
use crate::analysis::{Action, Command, Part};
use crate::glob::{Glob, MAX_CLASS, escape, expand_braces};
use crate::programs::{Arg, Value};
use crate::repository;

impl Shell<'_, '_> {
    /// The arguments that a word becomes. Substitutions in it are analysed on the way.
    pub(super) fn expand(&mut self, word: &str) -> Vec<Arg> {
        let (pattern, value) = self.pattern(word);
        let unknown = |pattern: &str| Arg { text: unescape(pattern), value: Value::Words };
        let affordable = self.spend(pattern.len() * pattern.matches(',').count().min(BRACE_COST));
        let Some(patterns) = affordable.then(|| expand_braces(&pattern)).flatten() else {
            self.push(Part::unread(&self.source_of(word), "its braces expand to too many words"));
            return vec![unknown(&pattern)];
        };
        let mut args = Vec::new();
        for alternative in patterns.iter().filter(|alternative| !alternative.is_empty() || pattern.is_empty()) {
            match self.tilde(alternative) {
                Some(pattern) if value != Value::Known => args.push(Arg { text: unescape(&pattern), value }),
                Some(pattern) if Glob::parse(&pattern).as_literal().is_some() && !has_unsupported_glob(&pattern) => {
                    args.push(Arg::known(&unescape(&pattern)));
                }
                Some(pattern) => {
                    let found = self.glob(&pattern);
                    self.globbed.extend(found.iter().flatten().cloned());
                    args.extend(found.iter().flatten().map(|text| Arg::known(text)));
                    if found.is_none() {
                        self.push(Part::unread(&self.source_of(word), "it matches too many files to check"));
                    }
                    self.guess_recursive_glob(&pattern);
                    let is_known =
                        found.is_some_and(|found| found.len() <= MAX_MATCHES) && !has_unsupported_glob(&pattern);
                    args.extend((!is_known).then(|| unknown(&pattern)));
                }
                None => args.push(unknown(alternative)),
            }
        }
        if self.spend(args.iter().map(|arg| arg.text.len()).sum()) { args } else { vec![unknown("")] }
    }

    /// The values that a word gives a loop's variable, as far as they are cheap to find.
    pub(super) fn expand_for_loop(&mut self, word: &str) -> Vec<Arg> {
        let (pattern, value) = self.pattern(word);
        let mut find = || {
            let mut texts = Vec::new();
            for alternative in expand_braces(&pattern).filter(|_| !has_unsupported_glob(&pattern))? {
                texts.append(&mut self.glob(&self.tilde(&alternative)?)?);
            }
            Some(texts.into_iter().map(|text| Arg { text, value }).collect())
        };
        find().unwrap_or_else(|| vec![Arg { text: unescape(&pattern), value: Value::Words }])
    }

    /// A word that is neither split nor globbed, such as an assignment.
    pub(super) fn expand_whole(&mut self, word: &str) -> Arg {
        let (pattern, value) = self.pattern(word);
        Arg { text: unescape(&pattern), value: value.min(Value::Word) }
    }

    /// Analyses the substitutions in a here-document, or inside `${…}`.
    pub(super) fn expand_text(&mut self, text: &str) {
        self.nested(text, |shell| match placeholders::text(text) {
            Some(extracted) => shell.with_placeholders(extracted, text, |_, _| {}),
            None => {
                shell.push(Part::unread(text, parse::MALFORMED));
                shell.read_as_bare_words(text);
            }
        });
    }

    /// Runs `walk` on a text with placeholders, then analyses the lifts that it did not come to.
    pub(super) fn with_placeholders(&mut self, extracted: Extracted, source: &str, walk: impl FnOnce(&mut Self, &str)) {
        if extracted.ambiguous {
            self.unclear(source, "it has arithmetic, or a form that shells read in different ways");
        }
        let (placeholders, sources) =
            extracted.placeholders.into_iter().map(|(placeholder, source)| (Some(placeholder), source)).unzip();
        let outer =
            (std::mem::replace(&mut self.placeholders, placeholders), std::mem::replace(&mut self.sources, sources));
        walk(self, &extracted.text);
        for index in 0..self.placeholders.len() {
            self.resolve(index);
        }
        (self.placeholders, self.sources) = outer;
    }

    /// A word as it was written.
    pub(super) fn source_of(&self, word: &str) -> String {
        let source = |number: &str| self.sources.get(number.parse::<usize>().ok()?).map(String::as_str);
        word.split(MARK)
            .enumerate()
            .map(|(at, piece)| if at % 2 == 1 { source(piece).unwrap_or("") } else { piece })
            .collect()
    }

    /// Removes quotes, and leaves a backslash before whatever they kept from being special.
    fn pattern(&mut self, word: &str) -> (String, Value) {
        let mut pattern = String::new();
        let mut value = Value::Known;
        let mut quote = None;
        let mut chars = word.chars().peekable();
        while let Some(c) = chars.next() {
            match (c, quote) {
                (MARK, _) => {
                    let number: String = chars.by_ref().take_while(|c| *c != MARK).collect();
                    let index = number.parse().unwrap_or(usize::MAX);
                    let is_number = matches!(self.placeholders.get(index), Some(Some(Placeholder::Number)));
                    let text = self.resolve(index).filter(|(text, splits)| {
                        quote.is_some() || !splits || !text.contains([' ', '\t', '\n', '*', '?', '[', '(', '\\'])
                    });
                    let source = self.sources.get(index).map_or("", String::as_str);
                    if text.is_none() {
                        let whole = is_number || quote.is_some() && source != "$@";
                        value = value.max(if whole { Value::Word } else { Value::Words });
                    }
                    text.as_ref().map_or(source, |(text, _)| text).chars().for_each(|c| protect(&mut pattern, c));
                }
                ('\'' | '"', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                ('\\', None) => protect(&mut pattern, chars.next().unwrap_or(c)),
                ('\\', Some('"')) => protect(&mut pattern, chars.next_if(|c| "$`\"\\".contains(*c)).unwrap_or(c)),
                (_, Some(_)) => protect(&mut pattern, c),
                (_, None) => pattern.push(c),
            }
        }
        // An unquoted wildcard beside an unknown piece can match any number of files.
        if value == Value::Word && Glob::parse(&pattern).as_literal().is_none() {
            value = Value::Words;
        }
        (pattern, value)
    }

    /// Analyses a placeholder. If its value is known, returns that and whether it is split outside quotes.
    fn resolve(&mut self, index: usize) -> Option<(String, bool)> {
        match self.placeholders.get_mut(index)?.take()? {
            Placeholder::Literal(text) => return Some((text, false)),
            Placeholder::Number => {}
            Placeholder::Variable(name) => match (name.as_str(), self.cwds.as_slice()) {
                ("HOME", _) => return Some((self.disk.home.as_ref()?.to_str()?.to_owned(), true)),
                ("PWD", [cwd]) => return Some((cwd.to_str()?.to_owned(), true)),
                _ if let Some(value) = self.literals.get(&name) => {
                    let value = value.to_owned();
                    self.used_literals.insert(name);
                    return Some((value, true));
                }
                _ => self.note_variable(&name),
            },
            Placeholder::Script(script) => {
                self.subshell(|shell| shell.script(&script));
                let printed = std::mem::take(&mut self.printed);
                self.substitutions.push((self.sources.get(index)?.clone(), printed));
                return self.folder_printed_by(&script).map(|folder| (folder, true));
            }
            Placeholder::Opaque(inside) => {
                let mut part = Part::new(self.sources.get(index)?, Action::Command(Command::default()));
                let read = variables::only_reads(&inside);
                part.doubt_with("this expansion can assign or run code", read.is_some());
                self.push(part);
                self.note_variable(read.unwrap_or_default());
                self.expand_text(&inside);
            }
            Placeholder::Document { body, expands } => {
                if expands {
                    self.expand_text(&body);
                }
                return Some((body, false));
            }
        }
        None
    }

    /// What a script prints that only names the current folder or the top of its work tree, if that is certain.
    fn folder_printed_by(&self, script: &str) -> Option<String> {
        let folders: BTreeSet<_> = match script.trim() {
            "pwd" => self.cwds.iter().cloned().collect(),
            // An earlier command could make or move a repository. This also checks which one git uses.
            "git rev-parse --show-toplevel" if self.parts.iter().all(Part::changes_nothing) => {
                self.cwds.iter().map(|cwd| repository::work_tree(cwd)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(folders.first().filter(|_| folders.len() == 1)?.to_str()?.to_owned())
    }

    fn note_variable(&mut self, name: &str) {
        self.flow.private = true;
        self.variables += 1;
        self.environment_variables += usize::from(!self.values.is_set(name));
    }

    /// `None` for another user's home, and for zsh's `=program`.
    fn tilde(&self, pattern: &str) -> Option<String> {
        match pattern.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Some(escape(self.disk.home.as_ref()?.to_str()?) + rest)
            }
            Some(_) => None,
            None if pattern.strip_prefix('=').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) => None,
            None => Some(pattern.to_owned()),
        }
    }

    fn guess_recursive_glob(&mut self, pattern: &str) {
        if pattern.contains("**/") && !has_unsupported_glob(&pattern.replacen("**/", "*/", 1)) {
            let found: Option<Vec<_>> =
                self.cwds.iter().map(|cwd| self.disk.expand_recursively(cwd, pattern)).collect();
            if let Some(found) = found {
                self.values.set_glob(unescape(pattern), found.concat());
            }
        }
    }

    fn glob(&mut self, pattern: &str) -> Option<Vec<String>> {
        let mut all = Vec::new();
        for cwd in &self.cwds {
            let mut found = self.disk.expand(cwd, pattern)?;
            if found.is_empty() {
                found.push(unescape(pattern));
            }
            let known: BTreeSet<_> = all.iter().collect();
            found.retain(|text| !known.contains(text));
            all.append(&mut found);
        }
        Some(all)
    }
}

/// Whether it has `**`, a named or overlong class, or a sequence such as `{a..z}`.
fn has_unsupported_glob(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    let bare: String =
        std::iter::from_fn(|| chars.next().map(|c| if c == '\\' { chars.next().map_or('_', |_| '_') } else { c }))
            .collect();
    let mut braced = bare.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    let class = bare.split_once('[').map_or("", |(_, class)| class);
    bare.contains("**")
        || class.len() > MAX_CLASS
        || ["[:", "[=", "[."].iter().any(|named| class.contains(named))
        || braced.any(|(inside, _)| inside.contains(".."))
        // bash lets a `}` before the first comma stand for itself.
        || bare.split_once('{').and_then(|(_, rest)| rest.split_once(',')).is_some_and(|(_, rest)| rest.contains('}'))
}

fn protect(pattern: &mut String, c: char) {
    if "\\*?[]{},~=!^-".contains(c) {
        pattern.push('\\');
    }
    pattern.push(c);
}

fn unescape(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })).collect()
}

/// No rule allows a glob with more: half the paths that fit in an analysis.
const MAX_MATCHES: usize = 1000;
/// Copies of a word that are charged before its braces are expanded.
const BRACE_COST: usize = 4;
