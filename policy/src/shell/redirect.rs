//! Makes a part of each redirect that opens a file.

use brush_parser::ast::{self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::{Shell, parse};
use crate::analysis::{Access, Action, Flow, Part, Risk};
use crate::paths::is_stream;
use crate::programs::Value;

impl Shell<'_> {
    pub(super) fn redirects(&mut self, redirects: Option<&ast::RedirectList>) {
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| drop(self.redirect(redirect)));
    }

    /// Returns the text of a here-document or here-string.
    pub(super) fn redirect(&mut self, redirect: &IoRedirect) -> Option<String> {
        match redirect {
            IoRedirect::HereString(_, word) => return Some(self.expand_whole(&word.value).text),
            IoRedirect::HereDocument(..) => self.unclear("<<", parse::MALFORMED),
            IoRedirect::OutputAndError(word, _) => self.open(word, Access::Write),
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => self.process(subshell),
            IoRedirect::File(_, _, Target::Duplicate(word)) if word.value == "-" || parse::is_number(&word.value) => {}
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                self.open(
                    word,
                    if matches!(kind, Kind::Read | Kind::DuplicateInput) { Access::Read } else { Access::Write },
                );
            }
        }
        None
    }

    pub(super) fn process(&mut self, subshell: &ast::SubshellCommand) {
        self.nested("", |shell| shell.subshell(|shell| shell.list(&subshell.list)));
    }

    fn open(&mut self, word: &ast::Word, access: Access) {
        let text = format!("{} {}", if access == Access::Read { '<' } else { '>' }, self.source_of(&word.value));
        for target in self.expand(&word.value).iter().filter(|target| !is_stream(&target.text)) {
            let mut part = Part::new(&text, Action::Files);
            self.flow.private |= access == Access::Read;
            if target.value != Value::Known {
                part.doubt("the file is only known when it runs");
            }
            if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                part.doubt("it opens a network connection");
                part.risks.insert(Risk::SendsData);
                self.flow.add(Flow::FETCH);
            } else {
                self.touch(&mut part, &target.text, access, None);
            }
            if !self.prefix.iter().all(|word| word.contains('=')) {
                part.doubt("it opens a file under a wrapper");
            }
            self.push(part);
        }
    }
}
