//! Finds every part of a shell command.

mod assign;
mod brackets;
mod form;
mod input;
mod literals;
mod names;
mod parse;
mod placeholders;
mod redirect;
mod run;
mod simple;
mod unparsed;
mod variables;
mod word;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brush_parser::ast::{self, AndOr, BinaryPredicate as Binary, Command, CompoundCommand, ExtendedTestExpr as Test};

use self::input::Input;
use self::literals::Literals;
use self::names::NameList;
use self::placeholders::Placeholder;
use self::variables::Variables;
use crate::analysis::{DataFlow, Part};
use crate::paths::Disk;
use crate::programs::{Arg, Found};

pub(crate) fn analyse(command: &str, disk: &mut Disk, cwd: &Path) -> (Vec<Part>, DataFlow) {
    let (start, rest) = command.split_at(command.floor_char_boundary(MAX_CHECKED_COMMAND));
    let mut shell = Shell::new(disk, cwd, start.len());
    if command.len() > MAX_COMMAND {
        shell.unclear(command, "it is too long");
    }
    if start.contains(|c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c)) {
        shell.unclear(command, "it holds a control character or an unusual space");
    }
    shell.script(start);
    let why = if shell.is_exhausted() { Some("it expands to too much") } else { shell.gave_up };
    let Shell { mut parts, flow, used_literals, .. } = shell;
    assign::excuse_among_readers(&mut parts, &used_literals);
    if why.is_none() && rest.is_empty() {
        let is_unread = parts.iter().any(|part| part.is_unread);
        return (parts, if is_unread { DataFlow::ALL } else { flow });
    }
    parts.push(Part::unread(command, why.unwrap_or("it is too long")));
    // The end of a very long command is most often what runs after a here-document.
    let end = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(MAX_COMMAND))..];
    for text in [end, if why.is_some() { start } else { "" }] {
        parts.append(&mut scan_unparsed(text, disk, cwd));
    }
    (parts, DataFlow::ALL)
}

/// The parts that can be made out in a text without parsing it. They are good only for finding a denial or a risk.
pub(crate) fn scan_unparsed(text: &str, disk: &mut Disk, cwd: &Path) -> Vec<Part> {
    let mut shell = Shell::new(disk, cwd, text.len());
    shell.read_as_bare_words(text);
    if shell.is_exhausted() || shell.gave_up.is_some() {
        shell.parts.push(Part::unread(text, "it expands to too much"));
    }
    shell.parts
}

/// A walk through a command, in the order in which a shell would run it.
struct Shell<'a, 'context> {
    disk: &'a mut Disk<'context>,
    parts: Vec<Part>,
    flow: DataFlow,
    /// Every folder that the shell may be in, since a `cd` can fail or be skipped.
    cwds: Vec<PathBuf>,
    /// Those of the current script. Each is taken when it is analysed.
    placeholders: Vec<Option<Placeholder>>,
    sources: Vec<String>,
    /// The words in front of the current command that an allow rule must name, such as `sudo`.
    prefix: Vec<String>,
    /// What the globs of the current command have matched.
    globbed: Vec<String>,
    depth: usize,
    /// Bytes of nested scripts and expanded words that may still be analysed.
    budget: Option<usize>,
    /// Why some of the command was passed over.
    gave_up: Option<&'static str>,
    /// That of the current command.
    input: Input,
    /// What the last command printed.
    output: Input,
    /// What the last pipeline printed.
    printed: Input,
    /// The source of each substitution in the current command, and what it prints.
    substitutions: Vec<(String, Input)>,
    values: Variables,
    literals: Literals,
    /// The variables whose certain value has been put into a word.
    used_literals: BTreeSet<String>,
    /// How often the loops around the current command are walked.
    turns: usize,
    /// The list that the current command is given by a pipe, and the one that the last command printed.
    names_in: Option<NameList>,
    names_out: Option<NameList>,
    /// The commands that have been read roughly, each with the folders that it may run in.
    skimmed: BTreeSet<(String, Vec<PathBuf>)>,
    /// How many unknown variables have been expanded.
    variables: usize,
    /// How many of those the script has not set itself.
    environment_variables: usize,
    /// How many times `cd` has run outside a subshell.
    moves: usize,
    downloaded: bool,
}

impl<'a, 'context> Shell<'a, 'context> {
    fn new(disk: &'a mut Disk<'context>, cwd: &Path, length: usize) -> Self {
        Self {
            disk,
            parts: Vec::new(),
            flow: DataFlow::default(),
            cwds: vec![cwd.to_owned()],
            placeholders: Vec::new(),
            sources: Vec::new(),
            prefix: Vec::new(),
            globbed: Vec::new(),
            depth: 0,
            budget: Some(MAX_EXPANSION + MAX_READINGS * length),
            gave_up: None,
            input: Input::None,
            output: Input::Unknown,
            printed: Input::Unknown,
            substitutions: Vec::new(),
            values: Variables::default(),
            literals: Literals::default(),
            used_literals: BTreeSet::new(),
            turns: 1,
            names_in: None,
            names_out: None,
            skimmed: BTreeSet::new(),
            variables: 0,
            environment_variables: 0,
            moves: 0,
            downloaded: false,
        }
    }

    fn script(&mut self, source: &str) {
        self.nested(source, |shell| match placeholders::script(source) {
            Ok(extracted) => shell.with_placeholders(extracted, source, |shell, text| match parse::parse(text) {
                Ok(program) => program.complete_commands.iter().for_each(|list| shell.list(list)),
                Err(why) => {
                    shell.push(Part::unread(source, why));
                    shell.read_without_parsing(text);
                }
            }),
            Err(whole_lines) => {
                shell.push(Part::unread(source, parse::MALFORMED));
                let (lines, rest) = source.split_at(whole_lines);
                if let Ok(extracted) = placeholders::script(lines) {
                    shell.with_placeholders(extracted, lines, Self::read_without_parsing);
                }
                shell.read_lines(rest);
            }
        });
    }

    fn list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            let at_start = self.literals.clone();
            // Only along `&&` is it certain that a `cd` has worked.
            let mut possible = self.cwds.clone();
            self.pipeline(&chain.first);
            let mut certain = true;
            let after_first = self.literals.clone();
            for link in &chain.additional {
                merge(&mut possible, &self.cwds);
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
                certain &= matches!(link, AndOr::And(_));
                if !certain {
                    self.cwds.clone_from(&possible);
                    self.literals.keep_only_from(&after_first);
                }
                self.pipeline(pipeline);
            }
            self.may_be_in(&possible);
            let is_in_background = matches!(separator, ast::SeparatorOperator::Async);
            self.literals.keep_only_from(if is_in_background { &at_start } else { &after_first });
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) {
        let mut input = Input::None;
        let mut names = None;
        for command in &pipeline.seq {
            let (before, literals) = (self.cwds.clone(), self.literals.clone());
            let is_simple = matches!(command, Command::Simple(_));
            self.names_in = names.filter(|_| is_simple);
            self.with_input(input, |shell| shell.command(command));
            names = self.names_out.take().filter(|_| is_simple);
            self.names_in = None;
            if pipeline.seq.len() > 1 {
                self.literals.keep_only_from(&literals);
            }
            input = std::mem::replace(&mut self.output, Input::Unknown);
            if pipeline.bang || pipeline.seq.len() > 1 {
                self.may_be_in(&before);
            }
        }
        self.printed = input;
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound, redirects.as_ref()),
            Command::Function(function) => {
                self.unclear(&format!("{}()", function.fname.value), "a function can change what any command means");
                self.compound(&function.body.0, function.body.1.as_ref());
            }
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref());
                self.test(&test.expr);
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, redirects: Option<&ast::RedirectList>) {
        let input = self.redirects(redirects);
        // If a redirect fails, the commands are skipped.
        self.maybe(|shell| shell.with_input(input, |shell| shell.compound_body(compound)));
    }

    fn compound_body(&mut self, compound: &CompoundCommand) {
        self.nested("", |shell| match compound {
            CompoundCommand::BraceGroup(group) => shell.list(&group.list),
            CompoundCommand::Subshell(subshell) => shell.subshell(|shell| shell.list(&subshell.list)),
            CompoundCommand::Arithmetic(sum) => {
                shell.unclear(&shell.source_of(&sum.expr.value), "arithmetic can run code");
                // To sh, this is two subshells.
                shell.subshell(|shell| shell.script(&shell.source_of(&sum.expr.value)));
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                shell.unclear("for ((…))", "arithmetic can run code");
                shell.repeat(&[&clause.body.list]);
            }
            CompoundCommand::ForClause(clause) => {
                if !assign::is_local(&clause.variable_name) {
                    shell.unclear(&format!("for {}", clause.variable_name), assign::DANGEROUS);
                }
                let words = clause.values.iter().flatten();
                let values: Vec<_> = words.flat_map(|word| shell.expand_for_loop(&word.value)).collect();
                if clause.values.is_none() {
                    shell.values.set_unknown(&clause.variable_name);
                }
                shell.values.set(&clause.variable_name, &values);
                if !shell.unroll(&clause.variable_name, &values, &clause.body.list) {
                    shell.repeat(&[&clause.body.list]);
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                shell.repeat(&[&clause.0, &clause.1.list]);
            }
            CompoundCommand::CaseClause(clause) => {
                shell.expand_whole(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|word| drop(shell.expand_whole(&word.value)));
                    if let Some(list) = &case.cmd {
                        shell.maybe(|shell| shell.list(list));
                    }
                }
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(others)
                    .for_each(|list| shell.maybe(|shell| shell.list(list)));
            }
            CompoundCommand::Coprocess(coprocess) => {
                shell.unclear("coproc", "a coprocess sets variables");
                shell.subshell(|shell| shell.command(&coprocess.body));
            }
        });
    }

    fn repeat(&mut self, lists: &[&ast::CompoundList]) {
        let moves = self.moves;
        // One turn sees what the turn before it has set.
        self.literals.forget_all();
        lists.iter().for_each(|list| self.maybe(|shell| shell.list(list)));
        if self.moves != moves {
            self.unclear("cd", "a loop that changes folder can end up anywhere");
        }
    }

    /// Judges `[[ … ]]` as a `test` for each comparison.
    fn test(&mut self, test: &Test) {
        let mut open = vec![test];
        while let Some(test) = open.pop() {
            let words = match test {
                Test::And(left, right) | Test::Or(left, right) => {
                    open.extend([&**right, &**left]);
                    continue;
                }
                Test::Not(inner) | Test::Parenthesized(inner) => {
                    open.push(inner);
                    continue;
                }
                Test::UnaryTest(operator, word) => vec![Arg::known(&operator.to_string()), self.operand(word)],
                Test::BinaryTest(operator, left, right) => {
                    vec![self.operand(left), Arg::known(&operator.to_string()), self.operand(right)]
                }
            };
            let text = self.source_of(&format!("[[ {test} ]]"));
            let textual = |operator: &Binary| operator.to_string().starts_with(['=', '!']);
            if let Test::BinaryTest(operator, ..) = test
                && (matches!(operator, Binary::StringMatchesRegex)
                    || !textual(operator) && !words.iter().step_by(2).all(|word| parse::is_number(&word.text)))
            {
                self.unclear(&text, "this comparison can run code");
            }
            self.run(&[&[Arg::known("test")], words.as_slice()].concat(), &simple::Context::new(text));
        }
    }

    fn operand(&mut self, word: &ast::Word) -> Arg {
        self.expand(&word.value).pop().unwrap_or_else(|| Arg::known(""))
    }

    fn subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.cwds.clone(), self.moves);
        self.maybe(walk);
        (self.cwds, self.moves) = outer;
    }

    /// All recursion passes through here.
    fn nested(&mut self, source: &str, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            self.gave_up = Some("it is nested too deeply");
        } else if self.spend(source.len()) {
            self.depth += 1;
            walk(self);
            self.depth -= 1;
        }
    }

    fn may_be_in(&mut self, folders: &[PathBuf]) {
        merge(&mut self.cwds, folders);
        if self.cwds.len() > MAX_FOLDERS {
            self.cwds.truncate(MAX_FOLDERS);
            self.unclear("cd", "it changes folder too often to follow");
        }
    }

    /// Whether the call is still within its allowance.
    fn spend(&mut self, bytes: usize) -> bool {
        self.budget = self.budget.and_then(|left| left.checked_sub(bytes));
        !self.is_exhausted()
    }

    fn is_exhausted(&self) -> bool {
        self.budget.is_none() || self.parts.len() > MAX_CHECKED_PARTS
    }

    fn unclear(&mut self, text: &str, why: &str) {
        self.push(Part::unclear(text, why));
    }

    fn push(&mut self, part: Part) {
        if part.has_grave_doubt() {
            self.literals.switch_off();
        }
        if self.parts.len() <= MAX_CHECKED_PARTS {
            self.parts.push(part);
        }
    }
}

fn merge(folders: &mut Vec<PathBuf>, more: &[PathBuf]) {
    for folder in more {
        if !folders.contains(folder) {
            folders.push(folder.clone());
        }
    }
}

/// Bytes: room for a source file in a here-document. No rule allows more.
const MAX_COMMAND: usize = 64 * 1024;
/// So much of a command is still checked against the denials, and so many of its parts.
const MAX_CHECKED_COMMAND: usize = 1024 * 1024;
pub(crate) const MAX_CHECKED_PARTS: usize = 10_000;
/// Scripts, compound commands and wrappers inside each other. People write about four.
const MAX_DEPTH: usize = 16;
/// Bytes of nested scripts and expanded words for each call, beyond those of the command itself.
const MAX_EXPANSION: usize = 16 * MAX_COMMAND;
/// How often a command's own text is charged: as a script, roughly, as words, as a command and as input.
const MAX_READINGS: usize = 5;
/// Each `cd` that may fail doubles them, and each path is judged from each.
const MAX_FOLDERS: usize = 16;
