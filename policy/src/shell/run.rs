//! Makes a part of a program with its arguments, and of each command that it runs in turn.

use super::names::NameList;
use super::simple::Context;
use super::{Input, MAX_DEPTH, Shell, assign};
use crate::analysis::{Access, Action, Command, Part};
use crate::crossing;
use crate::programs::{self, Arg, Inner, Usage, Value, Wrapped};
use crate::repository::{self, Repository};

/// A program and its arguments.
struct Invocation<'a> {
    program: &'a Arg,
    rest: &'a [Arg],
    /// The program's name, without its folder.
    name: String,
    /// Whether it is the system's program of that name.
    is_standard: bool,
    wrapped: Option<Wrapped>,
}

/// What is known of the arguments that only get their value when the command runs.
#[derive(PartialEq)]
enum Unknowns {
    None,
    /// They are names that `find` printed, and those files have been checked.
    FoundFiles,
    /// They cannot make this command show a file or change anything.
    Harmless,
    Any,
}

impl Shell<'_, '_> {
    /// `args` starts with the program.
    pub(super) fn run(&mut self, args: &[Arg], context: &Context) {
        let Some((program, rest)) = args.split_first() else { return };
        let size = self.prefix.iter().chain(args.iter().map(|arg| &arg.text)).map(|word| word.len() + 1).sum();
        if !self.spend(size) || !self.spend(self.input.text().map_or(0, str::len)) {
            return;
        }
        if let [wicket, outside, separator, command @ ..] = args
            && [wicket, outside, separator].map(|arg| arg.text.as_str()) == ["wicket", "outside", "--"]
            && !command.is_empty()
        {
            return self.run_outside(command, context);
        }
        let call = Invocation::new(program, rest, self.input.text());
        let mut usage = self.usage_of(&call);
        let form = programs::form_of(&call.name, !call.is_standard, rest, &usage);
        let names_in = self.names_in.take().filter(|_| call.is_standard);
        let has_plain_names =
            call.name == "xargs" && names_in.as_ref().is_some_and(|list| self.passes_plain_names(list, rest));
        let is_lister = call.is_standard && usage.read_only;
        let names_out =
            is_lister.then(|| NameList::printed_by(&call.name, rest, usage.found.as_ref(), names_in)).flatten();
        if call.wrapped.is_none() {
            substitute(args, context, &mut usage);
        }
        let mut part = Part::new(&context.text, Action::Command(self.command_of(&call, &mut usage, context)));
        if program.value != Value::Known {
            part.doubt("the program is only known when it runs");
            usage.runs_input = true;
        }
        let unknowns = self.unknowns(&call, &usage, context);
        let changes_folder = matches!(program.text.as_str(), "cd" | "pushd");
        let exports_project_modules =
            call.name == "export" && rest.iter().all(|arg| self.adds_only_project_modules(arg));
        if changes_folder {
            self.change_folder(&mut part, rest);
        } else if matches!(
            call.name.as_str(),
            "export" | "declare" | "typeset" | "local" | "readonly" | "unset" | "read"
        ) {
            self.declare(&mut part, &call, exports_project_modules);
        }
        // gh runs git in its folder.
        let repositories = if call.name == "gh" { vec![".".to_owned()] } else { usage.repositories.clone() };
        let keeps_work = usage.keeps_work;
        let embedded = std::mem::take(&mut usage.embedded);
        let found = usage.found.take();
        let only_reads = usage.read_only;
        let reads_files = !usage.paths.is_empty();
        self.apply(&mut part, usage);
        if call.wrapped.is_none() && (call.is_standard || repositories.is_empty()) {
            self.record_form(&mut part, form, &repositories);
        }
        part.crosses = crossing::crosses(&program.text, rest);
        let removes_files = matches!(call.name.as_str(), "rm" | "rmdir" | "unlink" | "truncate" | "find");
        part.keeps_work =
            keeps_work || removes_files && unknowns == Unknowns::None && self.removes_only_disposable(&part.touches);
        self.absorb(&mut part, &embedded, context);
        // A wrapper's inner command is guessed at by itself.
        let is_guessed =
            !call.wrapped.as_ref().is_some_and(Wrapped::is_prefix) && self.absorb_guess(&mut part, args, context);
        let transparent = call.is_transparent();
        let is_mild = match unknowns {
            _ if changes_folder => false,
            _ if exports_project_modules => true,
            Unknowns::FoundFiles => only_reads || transparent,
            Unknowns::Harmless => true,
            Unknowns::None | Unknowns::Any => is_guessed,
        };
        if unknowns != Unknowns::None {
            part.doubt_with(UNKNOWN_ARGUMENT, is_mild);
        }

        let (risks, start) = (part.risks.clone(), self.parts.len());
        self.push(part);
        self.literals.note_command(&call.name, rest);
        if let Some(wrapped) = call.wrapped {
            self.nested(&context.text, |shell| shell.enter(wrapped, args, transparent, context));
            // The inner parts are the ones that a rule has to allow.
            self.parts[start..].iter_mut().for_each(|part| part.risks.extend(&risks));
        }
        // Names that are put into a script are harmless only if all of that script is.
        if let (Unknowns::FoundFiles, [part, inner @ ..]) = (unknowns, &mut self.parts[start..])
            && !inner.iter().all(Part::changes_nothing)
        {
            part.doubt(UNKNOWN_ARGUMENT);
        }
        if has_plain_names {
            self.trust_names(start);
        }
        self.names_out = names_out;
        self.output = found.map_or_else(|| self.input.through(&call.name, rest, reads_files), Input::Names);
    }

    /// For `xargs` and its command, where the names that are passed on have all been checked.
    fn trust_names(&mut self, start: usize) {
        let Some([xargs, inner]) = self.parts.get_mut(start..) else { return };
        let is_only_about_names = inner.is_doubt_mild && inner.doubt.as_deref() == Some(UNKNOWN_ARGUMENT);
        if xargs.doubt.is_none() && is_only_about_names && inner.changes_nothing() {
            (inner.doubt, inner.is_doubt_mild) = (None, false);
        }
    }

    /// `wicket outside` only hands its command to the runner, so that command is what is judged.
    fn run_outside(&mut self, command: &[Arg], context: &Context) {
        let start = self.parts.len();
        self.nested(&context.text, |shell| shell.subshell(|shell| shell.run(command, context)));
        self.parts[start..].iter_mut().for_each(|part| part.crosses = true);
    }

    fn usage_of(&self, call: &Invocation) -> Usage {
        let mut usage = programs::describe(&call.name, call.rest, self.input.text());
        // The arguments of the inner command are judged with it, unless that is too deep to follow.
        if let Some(wrapped) = call.wrapped.as_ref().filter(|_| self.depth < MAX_DEPTH) {
            usage.limit_to(wrapped, call.rest);
        }
        programs::refine(&call.name, call.rest, &mut usage);
        if usage.read_only && usage.paths.is_empty() {
            // `echo ~/.ssh/*` lists a folder.
            usage.paths.extend(self.globbed.iter().map(|path| (path.clone(), Access::Name, None)));
        }
        if let Some(wrapped) = call.wrapped.as_ref().filter(|_| call.name == "xargs") {
            self.pass_on_input(call.rest.get(wrapped.own..).unwrap_or_default(), &mut usage);
        }
        if let Input::File(path) = &self.input {
            programs::describe_input_file(&call.name, path, &mut usage);
        }
        self.check_repository(&mut usage);
        if call.program.text.contains('/') && !call.is_standard {
            usage.paths.push((call.program.text.clone(), Access::Read, None));
            usage.runs_input = true;
        }
        usage
    }

    /// Records what `xargs` gives to this command.
    fn pass_on_input(&self, command: &[Arg], usage: &mut Usage) {
        match &self.input {
            Input::Names(found) if command.first().is_some_and(|program| programs::shows_contents(&program.text)) => {
                usage.read_found(found.clone());
            }
            Input::Text(text) if !command.is_empty() => {
                let words = text.split_whitespace().map(Arg::known);
                usage.embedded.push(Inner::Command(command.iter().cloned().chain(words).collect()));
            }
            _ => {}
        }
    }

    fn command_of(&self, call: &Invocation, usage: &mut Usage, context: &Context) -> Command {
        let texts = || call.rest.iter().map(|arg| arg.text.clone());
        let is_bare = call.program.text == call.name && self.prefix.is_empty();
        let mut aliases: Vec<_> = usage.alias.take().into_iter().collect();
        if !is_bare {
            aliases.push([call.name.clone()].into_iter().chain(texts()).collect::<Vec<_>>().join(" "));
        }
        let takes_data = || call.is_standard && programs::takes_input_as_data(&call.name, call.rest, usage);
        Command {
            words: self.prefix.iter().chain([&call.program.text]).cloned().chain(texts()).collect(),
            aliases,
            read_only: usage.read_only && is_bare && !context.shows_variables,
            wrapper: call.is_transparent() || call.wrapped.as_ref().is_some_and(Wrapped::is_prefix),
            has_input: self.input != Input::None && !takes_data(),
            ..Command::default()
        }
    }

    fn unknowns(&self, call: &Invocation, usage: &Usage, context: &Context) -> Unknowns {
        let is_text = |at, arg: &Arg| arg.value == Value::Word && usage.texts.contains(&at);
        let is_unknown = |(at, arg): &(usize, &Arg)| arg.value != Value::Known && !is_text(*at, arg);
        let unknown: Vec<_> = call.rest.iter().enumerate().filter(is_unknown).map(|(_, arg)| arg).collect();
        if unknown.is_empty() {
            Unknowns::None
        } else if matches!(self.input, Input::Names(_)) && unknown.iter().all(|arg| arg.text == "{}") {
            Unknowns::FoundFiles
        } else if usage.read_only && !context.uses_environment && programs::shows_no_file(&call.name, call.rest) {
            Unknowns::Harmless
        } else {
            Unknowns::Any
        }
    }

    /// For the builtins that set variables.
    fn declare(&mut self, part: &mut Part, call: &Invocation, is_mild: bool) {
        let texts = call.rest.iter().map(|arg| arg.text.as_str()).filter(|text| !assign::is_size(text));
        let mut names = texts.map(|text| text.split(['=', '+']).next().unwrap_or(text));
        if names.any(|name| !(call.name == "read" && name == "-r") && assign::is_dangerous(name)) {
            part.doubt_with(assign::DANGEROUS, is_mild);
        }
        call.rest.iter().for_each(|assignment| self.remember(assignment));
    }

    fn check_repository(&self, usage: &mut Usage) {
        let folders = usage.repositories.iter().flat_map(|folder| self.cwds.iter().map(move |cwd| cwd.join(folder)));
        let repository = folders.map(|folder| repository::used_in(&folder, &self.disk.project)).max();
        usage.read_only &= repository.is_none_or(|repository| repository <= Repository::Plain);
        if repository == Some(Repository::Untrusted) {
            usage.doubt =
                Some("git would use a repository that is not the project's, and run the programs that it names");
        }
    }

    fn enter(&mut self, wrapped: Wrapped, args: &[Arg], transparent: bool, context: &Context) {
        let outer = self.prefix.len();
        let cwds = self.cwds.clone();
        let moves = self.moves;
        self.assign(&wrapped.assignments, false);
        if !transparent {
            self.prefix.truncate(outer);
            self.prefix.extend(args.iter().take(wrapped.own + 1).map(|arg| arg.text.clone()));
        }
        if let Some(folder) = &wrapped.folder {
            self.cwds = self.cwds.iter().map(|cwd| cwd.join(folder)).collect();
        }
        for inner in &wrapped.inner {
            self.run_inner(inner, context);
        }
        self.prefix.truncate(outer);
        if matches!(args[0].text.as_str(), "command" | "builtin" | "eval" | "time" | "noglob") {
            self.may_be_in(&cwds);
        } else {
            self.cwds = cwds;
            self.moves = moves;
        }
    }

    fn run_inner(&mut self, inner: &Inner, context: &Context) {
        match inner {
            Inner::Command(args) => self.run(args, context),
            // A shell that runs its input has used that up.
            Inner::Script(script) if self.input.text() == Some(script) => {
                self.with_input(Input::Unknown, |shell| shell.script_of_other_shell(script));
            }
            Inner::Script(script) => self.script_of_other_shell(script),
        }
    }

    /// Another shell has only the variables that were exported.
    fn script_of_other_shell(&mut self, script: &str) {
        let outer = self.literals.clone();
        self.literals.forget_all();
        self.script(script);
        self.literals = outer;
    }

    /// Judges the command again with its variables' values. Returns whether that leaves nothing in doubt.
    fn absorb_guess(&mut self, part: &mut Part, args: &[Arg], context: &Context) -> bool {
        let Some(guess) = self.values.guess(args) else { return false };
        let is_clear = self.absorb(part, &[Inner::Command(guess.args)], context);
        is_clear && guess.is_complete
    }

    /// Gives `part` the risks, paths and spellings of commands that it may run. They are guesses, so what is not
    /// understood in them counts for nothing. Returns whether all was understood.
    fn absorb(&mut self, part: &mut Part, embedded: &[Inner], context: &Context) -> bool {
        if embedded.is_empty() {
            return true;
        }
        let outer = std::mem::take(&mut self.parts);
        let prefix = std::mem::take(&mut self.prefix);
        self.nested(&context.text, |shell| {
            for inner in embedded {
                shell.subshell(|shell| shell.run_inner(inner, context));
            }
        });
        self.prefix = prefix;
        let found = std::mem::replace(&mut self.parts, outer);
        let is_clear = !found.iter().any(Part::has_grave_doubt);
        for found in found {
            part.absorb(found);
        }
        is_clear
    }
}

impl<'a> Invocation<'a> {
    fn new(program: &'a Arg, rest: &'a [Arg], input: Option<&str>) -> Self {
        let name = programs::name_of(&program.text);
        let is_standard =
            program.text == name || SYSTEM_FOLDERS.iter().any(|folder| program.text == format!("{folder}/{name}"));
        Self { program, rest, wrapped: programs::unwrap(&name, rest, input), name, is_standard }
    }

    fn is_transparent(&self) -> bool {
        self.is_standard && self.wrapped.as_ref().is_some_and(|wrapped| wrapped.transparent)
    }
}

/// Records what substitutions give to this command, where it is known what they print. They stay in doubt all the same.
fn substitute(command: &[Arg], context: &Context, usage: &mut Usage) {
    let printed = |arg: &Arg| {
        let substitution = context.substitutions.iter().find(|(source, _)| *source == arg.text);
        substitution.filter(|_| arg.value != Value::Known).map(|(_, printed)| printed)
    };
    let (mut replaced, mut has_text) = (Vec::new(), false);
    for arg in command {
        match (printed(arg), arg.value) {
            (Some(Input::Text(text)), value) if text.len() <= MAX_SUBSTITUTED => {
                let words =
                    if value == Value::Words { text.split_whitespace().collect() } else { vec![text.trim_end()] };
                replaced.extend(words.into_iter().map(Arg::known));
                has_text = true;
                continue;
            }
            (Some(Input::Names(found)), Value::Words) if programs::shows_contents(&command[0].text) => {
                usage.read_found(found.clone());
            }
            _ => {}
        }
        replaced.push(arg.clone());
    }
    usage.embedded.extend(has_text.then_some(Inner::Command(replaced)));
}

/// Bytes. A longer text is a message, and no list of files.
const MAX_SUBSTITUTED: usize = 1024;
const UNKNOWN_ARGUMENT: &str = "an argument is only known when it runs";
/// A wrapper in one of these is taken to be the real one. Agents write `/bin/bash -lc` and `/usr/bin/env`.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
