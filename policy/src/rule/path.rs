//! The patterns of `Read` and `Edit` rules.

use std::path::{Path, PathBuf};

use crate::glob::{Glob, expand_braces};
use crate::paths::{resolve, tidy};
use crate::policy::Anchors;

/// The folders that patterns start from, each as given and with symlinks resolved.
pub(crate) struct Roots {
    user_home: Vec<PathBuf>,
    wicket_home: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    base: Base,
    segments: Segments,
    /// Whether it ignores case, as macOS does.
    fold: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Base {
    Root,
    Project,
    /// The project for a path inside it, so that the folders above it match nothing. Otherwise the root.
    Anywhere,
}

/// `None` stands for `**`.
#[derive(Debug, Clone)]
pub(crate) struct Segments(Vec<Option<Glob>>);

/// How a path relates to a pattern.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Fit {
    pub(crate) is_match: bool,
    /// It matches, or a folder above it does.
    pub(crate) is_covered: bool,
    /// The pattern spells out this folder on its way to something below.
    pub(crate) is_on_the_way: bool,
    /// Something below may match.
    pub(crate) may_hold: bool,
    /// Even something with no hidden component.
    pub(crate) may_hold_visible: bool,
}

impl Roots {
    pub(crate) fn new(anchors: &Anchors) -> Self {
        let spellings = |path: &PathBuf| {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            let mut all = vec![tidy(&path)];
            all.extend(resolve(&path).map(|(real, _)| real));
            all.dedup();
            all
        };
        Self {
            user_home: anchors.user_home.iter().flat_map(spellings).collect(),
            wicket_home: spellings(&anchors.wicket_home),
        }
    }

    pub(crate) fn none() -> Self {
        Self { user_home: Vec::new(), wicket_home: Vec::new() }
    }

    /// For checking a rule's syntax alone.
    pub(crate) fn any() -> Self {
        Self { user_home: vec!["/".into()], wicket_home: vec!["/".into()] }
    }
}

impl PathPattern {
    /// Where the text is ambiguous, `wide` gives every reading of it.
    pub(crate) fn parse(text: &str, wide: bool, roots: &Roots) -> Result<Vec<Self>, String> {
        let mut patterns = Vec::new();
        for text in expand_braces(text).ok_or("it has too many alternatives in braces")? {
            let (first, rest) = text.split_once('/').unwrap_or((&text, ""));
            let mut add = |base, start: &Path, pattern: &str| {
                let segments = Segments::parse(start, pattern).ok_or("a path may not hold `..`, or be that deep")?;
                patterns.push(Self { base, segments, fold: wide });
                Ok::<_, String>(())
            };
            let mut add_below = |starts: &[PathBuf], pattern: &str| {
                starts.iter().try_for_each(|start| {
                    add(Base::Root, start, pattern)?;
                    // `~/.aws` may be a symlink, and what it leads to is as secret.
                    match wide.then(|| behind_links(start, pattern)).flatten() {
                        Some((real, rest)) => add(Base::Root, &real, &rest),
                        None => Ok(()),
                    }
                })
            };
            let here = Path::new("");
            match first {
                "~" | "$HOME" if roots.user_home.is_empty() => {
                    // With the home unknown, any folder may be it.
                    if wide {
                        add(Base::Root, here, &format!("**/{rest}"))?;
                    }
                }
                "~" | "$HOME" => add_below(&roots.user_home, rest)?,
                "$WICKET_HOME" => add_below(&roots.wicket_home, rest)?,
                _ if text.starts_with(['~', '$', '!']) => {
                    return Err("a path may start with `~/` or `$WICKET_HOME/`, but no other `~`, `$` or `!`".into());
                }
                "" if rest.starts_with('/') => add_below(&["/".into()], rest)?,
                "" => {
                    if wide {
                        add_below(&["/".into()], rest)?;
                    }
                    add(Base::Project, here, rest)?;
                }
                _ if first == "**" || first != "." && rest.is_empty() => {
                    add(if wide { Base::Anywhere } else { Base::Project }, here, &format!("**/{text}"))?;
                }
                _ => add(Base::Project, here, &text)?,
            }
        }
        Ok(patterns)
    }

    pub(crate) fn fit(&self, path: &str, project: &str) -> Fit {
        match (self.base, below(path, project)) {
            (Base::Root, _) | (Base::Anywhere, None) => self.segments.follow(path, self.fold),
            (_, Some(rest)) => self.segments.follow(rest, self.fold),
            (Base::Project, None) => {
                let above = below(project, path).is_some();
                Fit { is_on_the_way: above, may_hold: above, may_hold_visible: above, ..Fit::default() }
            }
        }
    }
}

impl Segments {
    pub(crate) fn parse(start: &Path, pattern: &str) -> Option<Self> {
        let mut segments: Vec<_> = names(&start.to_string_lossy()).map(|name| Some(Glob::literal(name))).collect();
        for name in names(pattern).filter(|name| *name != ".") {
            match name {
                ".." => return None,
                "**" if segments.last() == Some(&None) => {}
                "**" => segments.push(None),
                _ => segments.push(Some(Glob::parse(name))),
            }
        }
        (segments.len() <= MAX_SEGMENTS).then_some(Self(segments))
    }

    /// Runs the pattern as an automaton: bit `n` is set while the first `n` segments match.
    pub(crate) fn follow(&self, path: &str, fold: bool) -> Fit {
        let live = |states: u64| self.0.iter().enumerate().filter(move |(at, _)| states >> at & 1 == 1);
        let close =
            |states: u64| live(states).fold(states, |all, (at, glob)| all | u64::from(glob.is_none()) << (at + 1));
        let end = 1 << self.0.len();
        let mut states = close(1);
        let (mut is_covered, mut is_on_the_way) = (states & end != 0, self.0.first() != Some(&None));
        for name in names(path) {
            let (mut stayed, mut moved) = (0, 0);
            for (at, glob) in live(states) {
                match glob {
                    None => stayed |= 1 << at,
                    Some(glob) => moved |= u64::from(glob.matches(name, fold)) << (at + 1),
                }
            }
            states = close(stayed | moved);
            is_covered |= states & end != 0;
            is_on_the_way = moved != 0;
            if states == 0 {
                return Fit { is_covered, ..Fit::default() };
            }
        }
        let visible = |at: usize| !self.0[at..].iter().flatten().any(Glob::starts_with_dot);
        Fit {
            is_match: states & end != 0,
            is_covered,
            is_on_the_way,
            may_hold: true,
            may_hold_visible: live(states).any(|(at, _)| visible(at)),
        }
    }
}

/// The rest of `path`, if it is `folder` or inside it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !name.is_empty())
}

/// Where the part of a pattern before its first wildcard really is, if elsewhere, and the rest of the pattern.
fn behind_links(start: &Path, pattern: &str) -> Option<(PathBuf, String)> {
    let fixed: Vec<_> = names(pattern).map_while(|name| Glob::parse(name).as_literal()).collect();
    let spelled = start.join(fixed.join("/"));
    let (real, _) = resolve(&spelled)?;
    (real != spelled).then(|| (real, names(pattern).skip(fixed.len()).collect::<Vec<_>>().join("/")))
}

/// One bit each in a `u64`, and one for the end.
const MAX_SEGMENTS: usize = 63;
