//! What the deny and ask rules say of plain paths, quickly enough to ask about every file of a project.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::fold::{PathName, fold};
use crate::glob::{Glob, Token};
use crate::policy::{Policy, Verdict};
use crate::rule::path::PathPattern;
use crate::rule::{Patterns, Rule};

/// What a sandbox must do with a path. Greater is stricter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restriction {
    /// An `Edit` rule denies it, or asks about it.
    ReadOnly,
    /// A `Read` rule denies it.
    Hidden,
}

/// The rules that can match in one folder or below it.
pub struct PathRules<'a> {
    project: PathName,
    candidates: Vec<Candidate<'a>>,
    /// For each ASCII character, the candidates that can match a name which starts with it.
    by_initial: Vec<Vec<usize>>,
}

struct Candidate<'a> {
    rule: &'a Patterns<PathPattern>,
    pattern: &'a PathPattern,
    last_name: Glob,
    /// What `last_name` has before its first wildcard.
    start: String,
    restriction: Restriction,
}

impl Policy {
    /// The rules for `folder` and what is below it, in a run whose project is `project`. Those of every section count, so
    /// call it on what [`Self::narrowed_to`] returns.
    pub fn path_rules(&self, project: &Path, folder: &Path) -> PathRules<'_> {
        let (project, folder) = (path_name(project), path_name(folder));
        let mut candidates = Vec::new();
        for entry in &self.entries {
            let (rule, restriction) = match (&entry.rule, entry.listed.verdict) {
                (Rule::Read(rule), Verdict::Deny) => (rule, Restriction::Hidden),
                (Rule::Edit(rule), Verdict::Deny | Verdict::Ask) => (rule, Restriction::ReadOnly),
                _ => continue,
            };
            for pattern in &rule.any {
                let fit = pattern.fit(&folder, &project);
                // Whoever asks about every edit means to allow some, so the project has to stay writable.
                let asks_about_all = entry.listed.verdict == Verdict::Ask && pattern.fit(&project, &project).is_covered;
                if (fit.may_hold || fit.is_covered) && !asks_about_all {
                    let last_name = pattern.last_name();
                    let literal = |token: &Token| if let Token::Char(it) = token { Some(*it) } else { None };
                    let start = last_name.tokens().iter().map_while(literal).collect();
                    candidates.push(Candidate { rule, pattern, last_name, start, restriction });
                }
            }
        }
        let starting_with = |initial: u8| {
            let may_start =
                |at: &usize| candidates[*at].start.bytes().next().is_none_or(|it| it.eq_ignore_ascii_case(&initial));
            (0..candidates.len()).filter(may_start).collect()
        };
        let by_initial = (0..128).map(starting_with).collect();
        PathRules { project, candidates, by_initial }
    }

    /// The real paths behind the links in the user's home that the rules restrict.
    pub fn restricted_link_targets(&self, project: &Path) -> Vec<(PathBuf, Restriction)> {
        let rules = self.path_rules(project, Path::new("/"));
        self.found.links.iter().filter_map(|link| Some((link.target.clone(), rules.of_path(&link.name)?))).collect()
    }
}

impl PathRules<'_> {
    /// What holds for the path, or for a folder above it.
    pub fn of_path(&self, path: &Path) -> Option<Restriction> {
        self.strictest(self.candidates.iter(), path)
    }

    /// What holds for an entry of a folder and not already for that folder. Most names cost one or two comparisons.
    pub fn of_entry(&self, folder: &Path, name: &OsStr) -> Option<Restriction> {
        let text = name.to_string_lossy();
        let Some(initial) = text.bytes().next().filter(|_| text.is_ascii()) else {
            let folded = fold(&text);
            let named = self.candidates.iter().filter(|it| it.last_name.matches(&folded, true));
            return self.strictest(named, &folder.join(name));
        };
        let listed = self.by_initial[usize::from(initial)].iter().map(|at| &self.candidates[*at]);
        let has_start =
            |it: &&Candidate| text.get(..it.start.len()).is_some_and(|start| start.eq_ignore_ascii_case(&it.start));
        let mut named = listed.filter(has_start).filter(|it| it.last_name.matches(&text, true)).peekable();
        named.peek()?;
        self.strictest(named, &folder.join(name))
    }

    /// Whether a rule spells out this folder on its way to something below.
    pub fn lead_through(&self, folder: &Path) -> bool {
        let folder = path_name(folder);
        self.candidates.iter().any(|it| it.pattern.fit(&folder, &self.project).is_on_the_way)
    }

    fn strictest<'c>(&self, candidates: impl Iterator<Item = &'c Candidate<'c>>, path: &Path) -> Option<Restriction> {
        let path = path_name(path);
        let covering = candidates.filter(|it| it.pattern.fit(&path, &self.project).is_covered);
        covering.filter(|it| !it.rule.excepts(&path, &self.project)).map(|it| it.restriction).max()
    }
}

fn path_name(path: &Path) -> PathName {
    PathName::new(&path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{RuleRoots, Scope};

    #[test]
    fn the_quick_answer_for_an_entry_is_that_for_its_path() {
        let text = r#"
            ask = ["Edit(**/{.husky,tool*}/**)", "Edit(./**)", "Read(asked)"]
            deny = ["Read(**/.env*) except (.env.example)", "Read(*.pem)", "Edit(ci/é?)", "Read(~/.ssh/**)"]
            fleet.other.deny = ["Read(others)"]
            project."/nowhere/tools/shop".deny = ["Read(own)"]
            project."/nowhere/blog".deny = ["Read(blogs)"]
        "#;
        let roots = RuleRoots { user_home: Some("/nowhere".into()), wicket_home: "/nowhere/wicket".into() };
        let scope = Scope::new("default", "/nowhere/tools/shop");
        let policy = Policy::parse(text.as_bytes(), &roots).unwrap().narrowed_to(scope);
        let project = Path::new("/nowhere/tools/shop");
        let rules = policy.path_rules(project, project);
        let (hidden, read_only) = (Some(Restriction::Hidden), Some(Restriction::ReadOnly));
        for (name, expected) in [
            ("a/.ENV.local", hidden),
            ("a/.e\u{200b}nv", hidden),
            ("key.pem", hidden),
            ("a/Toolbox", read_only),
            ("ci/E\u{301}x", read_only),
            ("own", hidden),
            ("blogs", None),
            (".env.example", None),
            ("a/éx", None),
            (".ssh", None),
            ("asked", None),
            ("others", None),
        ] {
            let path = project.join(name);
            let quick = rules.of_entry(path.parent().unwrap(), path.file_name().unwrap());
            assert_eq!((quick, rules.of_path(&path)), (expected, expected), "{name}");
        }
    }
}
