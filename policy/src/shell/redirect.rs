//! Makes a part of each redirect that opens a file.

use brush_parser::ast::{self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::{Input, Shell, parse};
use crate::analysis::{Access, Action, DataFlow, Part, Risk};
use crate::paths::is_stream;
use crate::programs::{Arg, Value, name_of};

impl Shell<'_, '_> {
    /// Returns the input that they give.
    pub(super) fn redirects(&mut self, redirects: Option<&ast::RedirectList>) -> Input {
        redirects
            .iter()
            .flat_map(|list| &list.0)
            .fold(Input::None, |input, redirect| input.and(self.redirect(redirect)))
    }

    /// Returns the input that it gives.
    pub(super) fn redirect(&mut self, redirect: &IoRedirect) -> Input {
        let (kind, target) = match redirect {
            IoRedirect::HereString(_, word) => return Input::Text(self.expand_whole(&word.value).text),
            IoRedirect::HereDocument(..) => {
                self.push(Part::unread("<<", parse::MALFORMED));
                return Input::Unknown;
            }
            IoRedirect::OutputAndError(word, _) => {
                self.open(&word.value, Access::Write);
                return Input::None;
            }
            IoRedirect::File(_, kind, target) => (kind, target),
        };
        let only_reads = matches!(kind, Kind::Read | Kind::DuplicateInput);
        match target {
            Target::Fd(_) => {}
            Target::ProcessSubstitution(kind, subshell) => return self.process(kind, subshell),
            Target::Duplicate(word) if word.value == "-" || parse::is_number(&word.value) => {}
            Target::Filename(word) if word.value == "/dev/null" => return Input::None,
            Target::Filename(word) if only_reads => {
                self.open(&word.value, Access::Read);
                return Input::File(word.value.trim_matches(['"', '\'']).to_owned());
            }
            Target::Filename(word) | Target::Duplicate(word) => {
                self.open(&word.value, if only_reads { Access::Read } else { Access::Write });
            }
        }
        if only_reads || matches!(kind, Kind::ReadAndWrite) { Input::Unknown } else { Input::None }
    }

    /// Returns the input that it gives the command in which it stands.
    pub(super) fn process(&mut self, kind: &ast::ProcessSubstitutionKind, subshell: &ast::SubshellCommand) -> Input {
        let is_written_to = matches!(kind, ast::ProcessSubstitutionKind::Write);
        self.with_input(if is_written_to { Input::Unknown } else { Input::None }, |shell| {
            shell.nested("", |shell| shell.subshell(|shell| shell.list(&subshell.list)));
        });
        if is_written_to { Input::None } else { Input::Unknown }
    }

    pub(super) fn open(&mut self, word: &str, access: Access) {
        let text = format!("{} {}", if access == Access::Read { '<' } else { '>' }, self.source_of(word));
        for target in self.expand(word).iter().filter(|target| !is_stream(&target.text)) {
            let mut part = Part::new(&text, Action::Files);
            self.flow.private |= access == Access::Read;
            let guess = self.values.guess(std::slice::from_ref(target));
            if target.value != Value::Known {
                let is_file = |arg: &Arg| !arg.text.starts_with("/dev/");
                let is_guessed =
                    guess.as_ref().is_some_and(|guess| guess.is_complete && guess.args.iter().all(is_file));
                part.doubt_with("the file is only known when it runs", is_guessed);
            }
            if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                part.doubt("it opens a network connection");
                part.risks.insert(Risk::SendsData);
                self.flow.add(DataFlow::FETCH);
            } else {
                self.touch(&mut part, &target.text, access, None);
            }
            for guess in guess.iter().flat_map(|guess| &guess.args) {
                self.touch(&mut part, &guess.text, access, None);
            }
            if !self.prefix.iter().all(|word| word.contains('=')) {
                part.doubt("it opens a file under a wrapper");
            }
            self.push(part);
        }
    }
}

/// Whether the command's output replaces what a file holds.
pub(super) fn overwrites(redirect: &IoRedirect) -> bool {
    matches!(
        redirect,
        IoRedirect::File(None | Some(1), Kind::Write | Kind::Clobber, Target::Filename(_))
            | IoRedirect::OutputAndError(_, false)
    )
}

/// Whether it is `2> /dev/null`.
pub(super) fn hides_errors(redirect: &IoRedirect) -> bool {
    matches!(redirect, IoRedirect::File(Some(2), Kind::Write, Target::Filename(word)) if word.value == "/dev/null")
}

/// Whether the command prints at most a newline, so that its redirect can only be meant to empty a file.
pub(super) fn prints_nothing(command: &[Arg]) -> bool {
    let Some((program, args)) = command.split_first() else { return true };
    let args: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    match name_of(&program.text).as_str() {
        ":" | "true" | "false" => true,
        "cat" => args == ["/dev/null"],
        "echo" => args.iter().all(|arg| matches!(*arg, "" | "-n" | "-e" | "-ne" | "-en")),
        "printf" => args.iter().all(|arg| matches!(*arg, "" | "%s" | "\\n")),
        _ => false,
    }
}
