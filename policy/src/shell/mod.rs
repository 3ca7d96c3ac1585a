//! Finds every part of a shell command.

mod assign;
mod brackets;
mod lift;
mod parse;
mod redirect;
mod simple;
mod word;

use std::path::{Path, PathBuf};

use brush_parser::ast::{self, AndOr, BinaryPredicate as Binary, Command, CompoundCommand, ExtendedTestExpr as Test};

use self::lift::Lift;
use crate::analysis::{Flow, MAX_PARTS, Part};
use crate::paths::Disk;
use crate::programs::Arg;

pub(crate) fn analyse(command: &str, disk: &mut Disk, cwd: &Path) -> (Vec<Part>, Flow) {
    if command.len() > MAX_COMMAND {
        return (vec![Part::unclear(command, "it is too long")], Flow::ALL);
    }
    let mut shell = Shell {
        disk,
        parts: Vec::new(),
        flow: Flow::default(),
        cwds: vec![cwd.to_owned()],
        lifts: Vec::new(),
        sources: Vec::new(),
        prefix: Vec::new(),
        globbed: Vec::new(),
        depth: 0,
        spent: 0,
        variables: 0,
        moves: 0,
        downloaded: false,
    };
    if command.contains(|c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c)) {
        shell.unclear(command, "it holds a control character or an unusual space");
    }
    shell.script(command);
    if !shell.spend(0) {
        shell.parts.push(Part::unclear(command, "it expands to too much"));
    }
    (shell.parts, shell.flow)
}

/// A walk through a command, in the order in which a shell would run it.
struct Shell<'a> {
    disk: &'a mut Disk,
    parts: Vec<Part>,
    flow: Flow,
    /// Every folder that the shell may be in, since a `cd` can fail or be skipped.
    cwds: Vec<PathBuf>,
    /// Those of the current script. Each is taken when it is analysed.
    lifts: Vec<Option<Lift>>,
    sources: Vec<String>,
    /// The words in front of the current command that an allow rule must name, such as `sudo`.
    prefix: Vec<String>,
    /// What the globs of the current command have matched.
    globbed: Vec<String>,
    depth: usize,
    spent: usize,
    /// How many unknown variables have been expanded.
    variables: usize,
    /// How many times `cd` has run outside a subshell.
    moves: usize,
    downloaded: bool,
}

impl Shell<'_> {
    fn script(&mut self, source: &str) {
        self.nested(source, |shell| {
            let Some(lifted) = lift::script(source) else { return shell.unclear(source, parse::MALFORMED) };
            shell.with_lifts(lifted, source, |shell, text| match parse::parse(text) {
                Ok(program) => program.complete_commands.iter().for_each(|list| shell.list(list)),
                Err(why) => shell.unclear(source, why),
            });
        });
    }

    fn list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(chain, _) in &list.0 {
            // Only along `&&` is it certain that a `cd` has worked.
            let mut possible = self.cwds.clone();
            self.pipeline(&chain.first);
            let mut certain = true;
            for link in &chain.additional {
                merge(&mut possible, &self.cwds);
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
                certain &= matches!(link, AndOr::And(_));
                if !certain {
                    self.cwds.clone_from(&possible);
                }
                self.pipeline(pipeline);
            }
            self.may_be_in(&possible);
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) {
        for command in &pipeline.seq {
            let before = self.cwds.clone();
            self.command(command);
            if pipeline.bang || pipeline.seq.len() > 1 {
                self.may_be_in(&before);
            }
        }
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
        self.redirects(redirects);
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
                clause.values.iter().flatten().for_each(|word| drop(shell.expand_whole(&word.value)));
                shell.repeat(&[&clause.body.list]);
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                shell.repeat(&[&clause.0, &clause.1.list]);
            }
            CompoundCommand::CaseClause(clause) => {
                shell.expand_whole(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|word| drop(shell.expand_whole(&word.value)));
                    case.cmd.iter().for_each(|list| shell.list(list));
                }
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| shell.list(list));
            }
            CompoundCommand::Coprocess(coprocess) => {
                shell.unclear("coproc", "a coprocess sets variables");
                shell.subshell(|shell| shell.command(&coprocess.body));
            }
        });
    }

    fn repeat(&mut self, lists: &[&ast::CompoundList]) {
        let moves = self.moves;
        lists.iter().for_each(|list| self.list(list));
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
        walk(self);
        (self.cwds, self.moves) = outer;
    }

    /// All recursion passes through here.
    fn nested(&mut self, source: &str, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            self.unclear(source, "it is nested too deeply");
        } else if self.spend(source.len()) && self.parts.len() <= MAX_PARTS {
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

    /// Whether the call is still within [`MAX_SPENT`].
    fn spend(&mut self, bytes: usize) -> bool {
        self.spent += bytes;
        self.spent <= MAX_SPENT
    }

    fn unclear(&mut self, text: &str, why: &str) {
        self.push(Part::unclear(text, why));
    }

    /// One part past the bound is kept, so that the analysis knows that it is cut.
    fn push(&mut self, part: Part) {
        if self.parts.len() <= MAX_PARTS {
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

/// Bytes: room for a source file in a here-document.
const MAX_COMMAND: usize = 64 * 1024;
/// Scripts, compound commands and wrappers inside each other. People write about four.
const MAX_DEPTH: usize = 16;
/// Bytes of nested scripts and expanded words for each call.
const MAX_SPENT: usize = 16 * MAX_COMMAND;
/// Each `cd` that may fail doubles them, and each path is judged from each.
const MAX_FOLDERS: usize = 16;
