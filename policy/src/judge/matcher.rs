//! Matches the deny and ask rules against a part, within a budget of work.

use std::cell::{Cell, OnceCell};
use std::path::Path;

use crate::analysis::{Access, Action, Part, Surroundings, Touch, Tree, clip};
use crate::fold::{PathName, fold, fold_path};
use crate::links::KnownAliases;
use crate::policy::Entry;
use crate::rule::command::Line;
use crate::rule::path::{PathMatch, PathPattern, below};
use crate::rule::{Patterns, Rule};

/// Compares parts with rules, for one call and within a bound on the work.
pub(crate) struct Matcher<'a> {
    pub(super) project: PathName,
    /// The project in the other worktrees of its repository.
    pub(super) worktrees: Vec<PathName>,
    found: &'a KnownAliases,
    /// Each link's name, and its target folded.
    links: Vec<(String, String)>,
    /// Folded.
    virtualenvs: Vec<String>,
    tool: Option<&'a str>,
    /// Bytes offered to patterns so far.
    work: Cell<usize>,
}

/// A part, with every spelling of its command and its paths.
pub(crate) struct PreparedPart<'a> {
    pub(super) part: &'a Part,
    pub(super) line: Line,
    /// Without the words that only pick a folder, if it has any.
    pub(super) plain_line: Option<Line>,
    pub(super) touches: Vec<PreparedPath<'a>>,
}

pub(super) struct PreparedPath<'a> {
    pub(super) touch: &'a Touch,
    /// The real path comes first.
    pub(super) names: Vec<PathName>,
    listing: OnceCell<Listing>,
}

/// The files of a tree.
struct Listing {
    /// Below each name of its folder.
    inside: Vec<PathName>,
    /// Under the names that links give them.
    elsewhere: Vec<PathName>,
}

pub(super) struct RuleHit<'a> {
    pub(super) entry: &'a Entry,
    /// False if the rule only might apply, in which case a person decides.
    pub(super) is_match: bool,
    /// A clause that the rule's name completes.
    pub(super) clause: String,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(found: &'a KnownAliases, surroundings: &'a Surroundings) -> Self {
        let links = found.links.iter().chain(&surroundings.links);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let links = links.map(|link| (text(&link.name), fold_path(&text(&link.target))));
        // What is protected in the project is protected in its worktrees.
        let worktrees = surroundings.worktrees.iter().map(|folder| (surroundings.project.clone(), fold_path(folder)));
        Self {
            worktrees: surroundings.worktrees.iter().map(|folder| PathName::new(folder)).collect(),
            project: PathName::new(&surroundings.project),
            found,
            links: links.chain(worktrees).collect(),
            virtualenvs: surroundings.virtualenvs.iter().map(|folder| fold_path(folder)).collect(),
            tool: surroundings.tool.as_deref(),
            work: Cell::new(0),
        }
    }

    pub(crate) fn prepare(&self, part: &'a Part) -> PreparedPart<'a> {
        let line = match &part.action {
            Action::Command(command) => Line::new(&command.words, &command.aliases),
            _ => Line::new(&[], &[]),
        };
        let plain_line = match &part.action {
            Action::Command(command) if command.skipped > 0 => Some(Line::new(&command.plain_words(), &[])),
            _ => None,
        };
        let touched = |touch| PreparedPath { touch, names: self.names_of(touch), listing: OnceCell::new() };
        PreparedPart { part, line, plain_line, touches: part.touches.iter().map(touched).collect() }
    }

    /// The strongest objection of any of these rules.
    pub(super) fn first_hit<'e>(&self, entries: &[&'e Entry], subject: &PreparedPart) -> Option<RuleHit<'e>> {
        let matched = entries.iter().find_map(|entry| {
            let what = self.matched(entry, subject)?;
            Some(RuleHit { entry, is_match: true, clause: format!("{what} matches") })
        });
        matched.or_else(|| {
            entries.iter().find_map(|entry| {
                let clause = subject.touches.iter().find_map(|touched| self.approached(entry, touched))?;
                Some(RuleHit { entry, is_match: false, clause })
            })
        })
    }

    /// Whether any of these rules covers the path, under any of its names.
    pub(super) fn is_covered(&self, patterns: &[&Patterns<PathPattern>], path: &str) -> bool {
        let names = self.with_links(path);
        patterns.iter().any(|patterns| names.iter().any(|name| patterns.covers(name, &self.project)))
    }

    pub(super) fn link_targets(&self) -> impl Iterator<Item = &str> {
        self.links.iter().map(|(_, target)| target.as_str())
    }

    pub(super) fn add_virtualenv(&mut self, folder: &str) {
        self.virtualenvs.push(fold_path(folder));
    }

    /// The real path, and the names that links give it.
    pub(super) fn with_links(&self, path: &str) -> Vec<PathName> {
        let real = self.name(path);
        let linked = |(name, target): &(String, String)| Some(self.name(&join(name, below(&real.folded, target)?)));
        let others: Vec<_> = self.links.iter().filter(|_| self.charge(1)).filter_map(linked).collect();
        [real].into_iter().chain(others).collect()
    }

    /// Takes this many bytes from the budget. Once that is used up it returns false, and nothing matches.
    pub(super) fn charge(&self, bytes: usize) -> bool {
        self.work.set(self.work.get().saturating_add(bytes + 1));
        !self.is_over_budget()
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.work.get() > MAX_WORK
    }

    /// Each list has a budget of its own, so that no other list can keep a denial from being checked.
    pub(super) fn reset_budget(&self) {
        self.work.set(0);
    }

    fn name(&self, path: &str) -> PathName {
        let mut name = PathName::new(path);
        name.apart_from_virtualenv = self.virtualenvs.iter().find_map(|folder| {
            let rest = below(&name.folded, folder)?;
            let (before, after) = folder.rsplit_once("/.env")?;
            Some(join(&format!("{before}/.venv{after}"), rest))
        });
        name
    }

    fn names_of(&self, touch: &Touch) -> Vec<PathName> {
        let mut names = self.with_links(&touch.path);
        names.extend(touch.via.iter().map(|name| self.name(name)));
        let path = Path::new(&touch.path);
        for (ancestor, id) in path.ancestors().zip(&touch.ids) {
            let known = id.and_then(|id| self.found.names.get(&id)).filter(|known| *known != ancestor);
            if let (Some(known), Ok(rest)) = (known, path.strip_prefix(ancestor)) {
                names.push(self.name(&join(&known.to_string_lossy(), &rest.to_string_lossy())));
            }
        }
        names
    }

    /// What in the part the rule matches.
    fn matched(&self, entry: &Entry, subject: &PreparedPart) -> Option<String> {
        let part = subject.part;
        let is_match = match (&entry.rule, &part.action) {
            (Rule::Bash(patterns), Action::Command(_)) => {
                patterns.matches(&subject.line, true, |cost| self.charge(cost))
            }
            (Rule::Unsandboxed(patterns), Action::Command(_)) => {
                part.leaves_sandbox() && patterns.matches(&subject.line, true, |cost| self.charge(cost))
            }
            (Rule::Tool(pattern), Action::Tool { name, subject }) => {
                let cost = name.len() + subject.as_ref().map_or(0, String::len);
                self.charge(cost) && pattern.matches(name, subject.as_deref().map(fold).as_deref(), true)
            }
            (Rule::Tool(pattern), _) => self.tool.is_some_and(|tool| pattern.matches(tool, None, true)),
            (Rule::Fetch(patterns), _) => {
                let host = part.hosts.iter().find(|host| self.charge(host.len()) && patterns.matches(host));
                return host.map(|host| clip(host));
            }
            (Rule::Network(patterns), Action::Connect { port }) => {
                part.hosts.iter().any(|host| self.charge(host.len()) && patterns.matches(host, *port))
            }
            (Rule::Read(_) | Rule::Edit(_), _) => {
                // Only a rule against reading is softened for a use that shows nothing.
                let is_edit_rule = matches!(entry.rule, Rule::Edit(_));
                let mut plain = subject.touches.iter().filter(|touched| is_edit_rule || !touched.touch.is_unshown);
                return plain.find_map(|touched| self.covered_name(entry, touched));
            }
            _ => false,
        };
        is_match.then(|| "it".into())
    }

    fn covered_name(&self, entry: &Entry, touched: &PreparedPath) -> Option<String> {
        let patterns = entry.rule.restricting(touched.touch.access)?;
        // That a file exists is no secret, unless the folder that lists it is one.
        let is_secret = |name: &PathName| match (touched.touch.access, name.exact.rsplit_once('/')) {
            (Access::Name, Some((folder, _))) => self.covers(patterns, &self.name(folder)),
            _ => true,
        };
        let name = touched.names.iter().rev().find(|name| self.covers(patterns, name) && is_secret(name));
        name.map(|name| clip(&name.exact))
    }

    /// Says so if the rule matches a file that is used without being shown, or something below a folder that is used
    /// as a whole.
    fn approached(&self, entry: &Entry, touched: &PreparedPath) -> Option<String> {
        let touch = touched.touch;
        if let Some(name) = touch.is_unshown.then(|| self.covered_name(entry, touched)).flatten() {
            return Some(format!("it uses {name}, which matches"));
        }
        let patterns = entry.rule.restricting(touch.access)?;
        let folder = clip(&touch.path);
        let Some(tree) = &touch.tree else {
            let may_lose = touch.access == Access::Replace
                && self.any_fit(patterns, touched, |fit| fit.is_on_the_way, |fit| fit.is_on_the_way);
            return may_lose.then(|| format!("{folder} may hold what matches"));
        };
        let may_hold = self.any_fit(patterns, touched, |fit| fit.may_hold, |fit| fit.may_hold);
        let listing = touched.listing.get_or_init(|| self.listing(touched, tree));
        let mut files = listing.inside.iter().take_while(|_| may_hold).chain(&listing.elsewhere);
        if let Some(file) = files.find(|file| self.covers(patterns, file)) {
            return Some(format!("it would read {}, which matches", clip(&file.exact)));
        }
        let may_lack_visible =
            tree.lacks_visible && self.any_fit(patterns, touched, |fit| fit.may_hold_visible, |fit| fit.is_on_the_way);
        (tree.lacks_hidden && may_hold || may_lack_visible).then(|| format!("{folder} is too large to check against"))
    }

    /// Tests how the patterns fit each name of a folder, and each link that leads into it.
    fn any_fit(
        &self,
        patterns: &Patterns<PathPattern>,
        touched: &PreparedPath,
        of_folder: fn(PathMatch) -> bool,
        of_link: fn(PathMatch) -> bool,
    ) -> bool {
        let fits = |name: &PathName, test: fn(PathMatch) -> bool| {
            self.charge(name.exact.len()) && patterns.any.iter().any(|pattern| test(pattern.fit(name, &self.project)))
        };
        let leads_inside = |target| touched.names.first().is_some_and(|real| below(target, &real.folded).is_some());
        let mut links = self.links.iter().filter(|(_, target)| leads_inside(target)).map(|(name, _)| self.name(name));
        touched.names.iter().any(|name| fits(name, of_folder))
            || links.any(|name| self.covers(patterns, &name) || fits(&name, of_link))
    }

    fn listing(&self, touched: &PreparedPath, tree: &Tree) -> Listing {
        let mut listing = Listing { inside: Vec::new(), elsewhere: Vec::new() };
        for file in &tree.files {
            if file.starts_with('/') {
                listing.elsewhere.extend(self.with_links(file));
                continue;
            }
            let paths = touched.names.iter().map(|folder| join(&folder.exact, file));
            listing
                .inside
                .extend(paths.filter(|path| self.charge(path.len() * NAME_COST)).map(|path| self.name(&path)));
            if !self.links.is_empty() {
                listing.elsewhere.extend(self.with_links(&join(&touched.touch.path, file)).into_iter().skip(1));
            }
        }
        listing
    }

    fn covers(&self, patterns: &Patterns<PathPattern>, name: &PathName) -> bool {
        self.charge(name.exact.len()) && patterns.covers(name, &self.project)
    }
}

fn join(folder: &str, rest: &str) -> String {
    if rest.is_empty() { folder.to_owned() } else { format!("{}/{rest}", folder.trim_end_matches('/')) }
}

/// Bytes offered to one list's patterns for one call: the longest command against 1,000 rules that start alike, or a
/// full listing against 100.
const MAX_WORK: usize = 64 * 1024 * 1024;
/// A name that is kept is charged so many times, which bounds the memory too.
const NAME_COST: usize = 8;
