//! The words, assignments and paths of a simple command.

use std::path::{Path, PathBuf};

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item};

use super::{Input, Shell, assign, merge, redirect, variables};
use crate::analysis::{Access, Action, Command, Part, Risk};
use crate::paths::{is_stream, normalise, resolve};
use crate::programs::{Arg, Usage, Value};
use crate::tree::FileFilter;

/// What a command shares with those that it wraps.
pub(super) struct Context {
    pub(super) text: String,
    pub(super) shows_variables: bool,
    /// Whether it uses a variable that the script has not set.
    pub(super) uses_environment: bool,
    /// The source of each of its substitutions, and what that prints.
    pub(super) substitutions: Vec<(String, Input)>,
}

impl Context {
    pub(super) fn new(text: String) -> Self {
        Self { text, shows_variables: false, uses_environment: false, substitutions: Vec::new() }
    }
}

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, simple: &ast::SimpleCommand) {
        let name = simple.word_or_name.clone().map(Item::Word);
        let items = simple.prefix.iter().flat_map(|prefix| &prefix.0).chain(&name);
        let mut assignments = Vec::new();
        let mut args = Vec::new();
        let mut written = Vec::new();
        // Its substitutions have pipes of their own.
        let names_in = self.names_in.take();
        let mut assigned = Vec::new();
        let mut is_redirected = false;
        let globbed = std::mem::take(&mut self.globbed);
        let variables = self.variables;
        let mut input = Input::None;
        let mut named = false;
        let environment_variables = self.environment_variables;
        let mut overwritten = Vec::new();
        let outer_substitutions = std::mem::take(&mut self.substitutions);
        for item in items.chain(simple.suffix.iter().flat_map(|suffix| &suffix.0)) {
            match item {
                Item::IoRedirect(redirect) => {
                    let first = self.parts.len();
                    is_redirected |= !redirect::hides_errors(redirect);
                    input = input.and(self.redirect(redirect));
                    overwritten.extend(redirect::overwrites(redirect).then_some(first..self.parts.len()));
                }
                Item::ProcessSubstitution(kind, subshell) => {
                    input = input.and(self.process(kind, subshell));
                    written.push("<(…)".to_owned());
                    args.push(Arg::known("/dev/stdin"));
                }
                Item::AssignmentWord(assignment, word) if !named => {
                    written.push(self.source_of(&word.value));
                    if matches!(assignment.value, ast::AssignmentValue::Array(_)) {
                        self.unclear(&self.source_of(&word.value), "an array's subscripts can run code");
                    }
                    assignments.push(self.expand_whole(&word.value));
                    self.literals.forget(&word.value);
                    assigned.extend(matches!(assignment.value, ast::AssignmentValue::Scalar(_)).then_some(&word.value));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    if !named && word.value.starts_with('{') {
                        self.unclear(&self.source_of(&word.value), "zsh reads it as a group of commands");
                    }
                    named = true;
                    written.push(self.source_of(&word.value));
                    args.append(&mut self.expand(&word.value));
                }
            }
        }
        if redirect::prints_nothing(&args) {
            for at in overwritten.into_iter().flatten() {
                self.parts[at].risks.insert(Risk::Deletes);
                self.parts[at].keeps_work = self.removes_only_disposable(&self.parts[at].touches);
            }
        }
        let context = Context {
            text: written.join(" "),
            shows_variables: self.variables != variables,
            uses_environment: self.environment_variables != environment_variables,
            substitutions: std::mem::replace(&mut self.substitutions, outer_substitutions),
        };
        let outer = self.prefix.len();
        self.assign(&assignments, args.is_empty());
        if let ([word], [assignment], false) = (assigned.as_slice(), assignments.as_slice(), named || is_redirected) {
            self.assign_literal(word, assignment);
        }
        if is_redirected && written.iter().any(|word| word.starts_with('{') && word.ends_with('}')) {
            // `{name}> file` sets a variable.
            self.literals.forget_all();
        }
        (self.names_in, self.names_out) = (names_in.filter(|_| !is_redirected), None);
        if args.first().is_some_and(|program| program.text == "exec") {
            // Its redirects hold for the rest of the script.
            self.input = std::mem::take(&mut self.input).and(input.clone());
        }
        if !args.is_empty() {
            self.with_input(input, |shell| shell.run(&args, &context));
        } else if self.prefix.len() > outer {
            let command = Command { words: self.prefix.clone(), program_at: self.prefix.len(), ..Command::default() };
            self.push(Part::new(&context.text, Action::Command(command)));
        }
        self.prefix.truncate(outer);
        self.globbed = globbed;
        self.names_out.take_if(|_| is_redirected);
    }

    pub(super) fn remember(&mut self, assignment: &Arg) {
        match assignment.text.split_once('=') {
            Some((name, _)) if name.ends_with('+') => self.values.set_unknown(name.trim_end_matches('+')),
            Some((name, text)) if let Some(path) = variables::temporary_file(text) => {
                self.values.set(name, &[Arg::known(&path)]);
            }
            Some((name, text)) => {
                let in_home = text.strip_prefix("~/").zip(self.disk.home.as_ref()).map(|(rest, home)| home.join(rest));
                let text = in_home.map_or_else(|| text.to_owned(), |path| path.to_string_lossy().into_owned());
                self.values.set(name, &[Arg { text, value: assignment.value }]);
            }
            None => self.values.set_unknown(&assignment.text),
        }
    }

    /// Records a path as it is seen from each folder that the shell may be in.
    pub(super) fn touch(&mut self, part: &mut Part, path: &str, access: Access, file_filter: Option<&FileFilter>) {
        let count = if path.starts_with('/') { 1 } else { self.cwds.len() };
        for cwd in self.cwds.iter().take(count) {
            self.disk.touch(part, &cwd.join(path), access, file_filter);
        }
    }

    pub(super) fn apply(&mut self, part: &mut Part, mut usage: Usage) {
        let exists = |path: &&String| self.cwds.iter().any(|cwd| cwd.join(path).symlink_metadata().is_ok());
        let present: Vec<_> = usage.paths_if_present.iter().filter(exists).cloned().collect();
        usage.paths.extend(present.into_iter().map(|path| (path, Access::Unknown, None)));
        let shown = usage.paths.iter().map(|(path, access, file_filter)| (path, *access, file_filter.as_ref(), false));
        let unshown = usage.unshown.iter().map(|(path, access)| (path, *access, None, true));
        for (path, access, file_filter, is_unshown) in
            shown.chain(unshown).filter(|(path, ..)| !is_stream(path) && *path != "-")
        {
            let first = part.touches.len();
            self.touch(part, path, access, file_filter);
            // Many programs expand a `~` that the shell has left.
            if let (Some(rest), Some(home)) = (path.strip_prefix("~/"), &self.disk.home) {
                self.disk.touch(part, &home.join(rest), access, file_filter);
            }
            part.touches[first..].iter_mut().for_each(|touch| touch.is_unshown = is_unshown);
        }
        part.risks.extend(usage.risks);
        part.risks.extend(usage.on_disk.risks(&self.cwds));
        part.risks.extend((usage.runs_input && self.downloaded).then_some(Risk::RunsDownloadedCode));
        part.hosts = usage.hosts;
        if let Some(doubt) = usage.doubt {
            part.doubt(doubt);
        }
        self.downloaded |= usage.downloads;
        self.flow.add(usage.flow);
    }

    /// Adds to the prefix each assignment that a rule has to name.
    pub(super) fn assign(&mut self, assignments: &[Arg], alone: bool) {
        for assignment in assignments {
            let (name, value) = assignment.text.split_once('=').unwrap_or_default();
            let name = name.trim_end_matches('+');
            self.remember(assignment);
            let known = assignment.value == Value::Known;
            if alone && assign::is_local(name)
                || known && (assign::is_size(&assignment.text) || assign::only_avoids_waiting(&assignment.text))
                || known && assign::is_harmless(name) && !value.starts_with(['/', ':', '.'])
            {
                continue;
            }
            let mut part =
                Part::new(&assignment.text, Action::Command(Command { wrapper: true, ..Command::default() }));
            if assign::is_dangerous(name) {
                part.doubt_with(assign::DANGEROUS, self.adds_only_project_modules(assignment));
            } else if !known {
                part.doubt_with("a variable's value is only known when it runs", alone);
            }
            let mut usage = Usage::default();
            usage.mention(value);
            usage.use_keys_of_ssh_command(value);
            if assign::names_credentials(name) {
                usage.unshown.extend(usage.paths.drain(..).map(|(path, ..)| (path, Access::Read)));
            }
            self.apply(&mut part, usage);
            self.push(part);
            self.prefix.push(assignment.text.clone());
        }
    }

    /// Whether the assignment adds only the project's own folders to a list such as `PYTHONPATH`. Guard mode already
    /// lets a command run the project's code. No rule allows it, since a rule may name a program that would not.
    pub(super) fn adds_only_project_modules(&self, assignment: &Arg) -> bool {
        let Some((name, folders)) = assignment.text.split_once('=') else { return false };
        let is_in_project = |path: PathBuf| resolve(&path).is_some_and(|(real, _)| self.disk.is_in_project(&real));
        let is_own_folder = |folder: &str| {
            let is_earlier_value = folder == format!("${name}") || folder == format!("${{{name}}}");
            let is_literal = !folder.contains(['$', '`', '~']);
            is_earlier_value || (is_literal && self.cwds.iter().all(|cwd| is_in_project(cwd.join(folder))))
        };
        assign::is_module_path(name) && folders.split(':').all(is_own_folder)
    }

    pub(super) fn change_folder(&mut self, part: &mut Part, args: &[Arg]) {
        let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
        let target = match (texts.as_slice(), &self.disk.home) {
            ([], Some(home)) => home.clone(),
            ([target] | ["--" | "-L" | "-P", target], _) if !target.starts_with(['-', '+']) => PathBuf::from(target),
            _ => return part.doubt("the folder that it changes to is not known"),
        };
        let real = |path: &Path| resolve(path).map(|(real, _)| real);
        let mut folders = Vec::new();
        for path in self.cwds.iter().map(|cwd| cwd.join(&target)) {
            // The shell takes `..` by the text first, and by the disk if that fails or with `-P`.
            let (logical, physical) = (normalise(&path), real(&path));
            let differs = texts.first() == Some(&"-P") || real(&logical) != physical;
            merge(&mut folders, &[logical]);
            merge(&mut folders, physical.filter(|_| differs).as_slice());
        }
        folders.iter().for_each(|folder| self.disk.touch(part, folder, Access::List, None));
        self.cwds = Vec::new();
        self.moves += 1;
        self.may_be_in(&folders);
    }
}
