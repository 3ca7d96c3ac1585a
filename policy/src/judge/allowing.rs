//! Which allow rule, if any, allows a part.

use super::matcher::{Matcher, PreparedPart, PreparedPath};
use crate::analysis::{Access, Action, Command};
use crate::fold::PathName;
use crate::policy::Entry;
use crate::rule::command::{CommandPattern, Line};
use crate::rule::path::{PathPattern, below};
use crate::rule::{Patterns, Rule};

pub(super) struct Allows<'a, 'e> {
    pub(super) matcher: &'a Matcher<'a>,
    pub(super) entries: &'a [&'e Entry],
}

impl<'e> Allows<'_, 'e> {
    pub(super) fn rule_for(&self, subject: &PreparedPart) -> Option<&'e Entry> {
        let mut entries = self.entries.iter().copied();
        match &subject.part.action {
            Action::Command(command) => entries.find(|entry| self.allows_command(entry, command, subject)),
            Action::Files => {
                let mut entries = subject.touches.iter().map(|it| self.rule_for_touch(it, it.touch.access));
                entries.try_fold(None, |_, entry| entry.map(Some))?
            }
            Action::Fetch => {
                let host = subject.part.hosts.first()?;
                entries.find(|entry| match &entry.rule {
                    Rule::Fetch(hosts) => self.matcher.charge(host.len()) && hosts.matches(host),
                    _ => false,
                })
            }
            Action::Connect { port } => {
                let host = subject.part.hosts.first()?;
                entries.find(|entry| match &entry.rule {
                    Rule::Network(hosts) => self.matcher.charge(host.len()) && hosts.matches(host, *port),
                    _ => false,
                })
            }
            Action::Tool { .. } if self.personal_file(subject).is_some() => None,
            Action::Tool { name, subject } => entries.find(|entry| match &entry.rule {
                Rule::Tool(tool) => self.matcher.charge(name.len()) && tool.matches(name, subject.as_deref(), false),
                _ => false,
            }),
        }
    }

    /// A hidden file in the user's home that the part uses, and that no path rule allows.
    pub(super) fn personal_file<'s>(&self, subject: &'s PreparedPart) -> Option<&'s str> {
        let is_allowed = |touched: &PreparedPath| {
            let access = if touched.touch.access.changes() { Access::Write } else { Access::Read };
            self.rule_for_touch(touched, access).is_some()
        };
        let touched = subject.touches.iter().find(|touched| touched.touch.is_personal && !is_allowed(touched))?;
        Some(&touched.touch.path)
    }

    fn allows_command(&self, entry: &Entry, command: &Command, subject: &PreparedPart) -> bool {
        match (&entry.rule, subject.part.leaves_sandbox()) {
            (Rule::Bash(patterns), false) | (Rule::Unsandboxed(patterns), true) => {
                // A rule that spells out the whole command says nothing about its input.
                let covers_input = !command.has_input || patterns.is_open_ended();
                // A wildcard was not written with the user's hidden files in mind.
                let covers_files = || !patterns.has_wildcard() || self.personal_file(subject).is_none();
                let matches = |line: &Line| patterns.matches(line, false, |cost| self.matcher.charge(cost));
                let is_named = matches(&subject.line) || subject.plain_line.as_ref().is_some_and(matches);
                covers_input && is_named && covers_files() && self.covers_form(patterns, command, subject)
            }
            (Rule::Inspect(words), false) => {
                command.read_only
                    && command.words.starts_with(words)
                    && subject.touches.iter().all(|touched| self.may_inspect(touched))
                    && self.personal_file(subject).is_none()
            }
            _ => false,
        }
    }

    fn covers_form(&self, patterns: &Patterns<CommandPattern>, command: &Command, subject: &PreparedPart) -> bool {
        if !patterns.excepts_risky_forms {
            return true;
        }
        // A rule for all of a program covers only its mild kinds, so `git push` needs a rule that names it.
        let names_whole_kind = || {
            let mut sibling = command.plain_words();
            let is_program_alone = command.stem <= command.program_at + 1;
            sibling.truncate(command.stem.saturating_sub(1));
            sibling.push(String::new());
            is_program_alone || !patterns.matches(&Line::new(&sibling, &[]), false, |cost| self.matcher.charge(cost))
        };
        subject.part.is_routine() && (command.is_mild || names_whole_kind())
    }

    fn may_inspect(&self, touched: &PreparedPath) -> bool {
        let is_readable = |names: &[PathName]| {
            let holds =
                |project: &PathName| names.first().is_some_and(|real| below(&real.exact, &project.exact).is_some());
            let is_in_project = self.projects().any(holds);
            is_in_project || self.rule_for_path(names, Access::Read, false).is_some()
        };
        let mut linked = touched.touch.tree.iter().flat_map(|tree| &tree.files).filter(|file| file.starts_with('/'));
        touched.touch.access.only_reads()
            && (is_readable(&touched.names) || self.rule_for_scratch(touched).is_some())
            && linked.all(|file| is_readable(&self.matcher.with_links(file)))
    }

    fn rule_for_touch(&self, touched: &PreparedPath, access: Access) -> Option<&'e Entry> {
        self.rule_for_path(&touched.names, access, touched.touch.is_personal).or_else(|| self.rule_for_scratch(touched))
    }

    fn rule_for_scratch(&self, touched: &PreparedPath) -> Option<&'e Entry> {
        let mut entries =
            self.entries.iter().copied().take_while(|_| touched.touch.is_scratch && self.matcher.charge(1));
        entries.find(|entry| matches!(entry.rule, Rule::Scratch))
    }

    /// The rule must match the real path, which is the first name, and have no exception for any name.
    fn rule_for_path(&self, names: &[PathName], access: Access, is_personal: bool) -> Option<&'e Entry> {
        let real = names.first()?;
        self.entries.iter().copied().find(|entry| {
            let patterns = match &entry.rule {
                Rule::Read(patterns) if access.only_reads() => patterns,
                Rule::Edit(patterns) if access.changes() => patterns,
                _ => return false,
            };
            // A run that begins in the home does not make the hidden files there a project's.
            let is_too_broad = is_personal && patterns.any.iter().any(PathPattern::is_whole_project);
            self.matcher.charge(real.exact.len())
                && !is_too_broad
                && self.projects().any(|project| patterns.covers(real, project))
                && !names.iter().any(|name| self.projects().any(|project| patterns.excepts(name, project)))
        })
    }

    fn projects(&self) -> impl Iterator<Item = &PathName> {
        [&self.matcher.project].into_iter().chain(&self.matcher.worktrees).filter(|_| self.matcher.charge(1))
    }
}
