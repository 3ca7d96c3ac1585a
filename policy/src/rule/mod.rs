//! One rule: its syntax, and what it matches.

pub(crate) mod command;
pub(crate) mod host;
pub(crate) mod path;
pub(crate) mod tool;

use self::command::{CommandPattern, Line};
use self::host::HostPattern;
use self::path::{PathPattern, Roots};
use self::tool::ToolPattern;
use crate::analysis::Access;
use crate::call::is_host;
use crate::fold::{PathName, plain};
use crate::glob::Glob;
use crate::policy::Verdict;
use crate::programs;

#[derive(Debug, Clone)]
pub(crate) enum Rule {
    Bash(Patterns<CommandPattern>),
    /// A command that leaves the agent's own sandbox.
    Unsandboxed(Patterns<CommandPattern>),
    /// The first words of a command that is allowed in its read-only forms.
    Inspect(Vec<String>),
    Read(Patterns<PathPattern>),
    Edit(Patterns<PathPattern>),
    /// Reading and writing scratch files in the temporary folder.
    Scratch,
    Fetch(Patterns<Glob>),
    Network(Patterns<HostPattern>),
    Tool(ToolPattern),
}

#[derive(Debug, Clone)]
pub(crate) struct Patterns<T> {
    pub(crate) any: Vec<T>,
    except: Vec<T>,
    /// Whether it leaves out every command that is not a routine form of its kind.
    pub(crate) excepts_risky_forms: bool,
}

impl Rule {
    /// The error is a clause that says what is wrong.
    pub(crate) fn parse(text: &str, verdict: Verdict, roots: &Roots) -> Result<Self, String> {
        if text.len() > MAX_RULE || text.contains(char::is_control) {
            return Err(format!("a rule is one line of at most {MAX_RULE} bytes"));
        }
        // A rule that was pasted from a page means what it looks like. An allow for a path stays exact, because a
        // file's name may really hold such characters.
        let names_file = verdict == Verdict::Allow && ["Read(", "Edit("].iter().any(|start| text.starts_with(start));
        let tidied = if names_file { text.to_owned() } else { plain(text) };
        Self::read(tidied.trim(), verdict, roots).or_else(|_| Self::read(text, verdict, roots))
    }

    /// The patterns of a deny or ask rule, if it applies to this kind of access.
    pub(crate) fn restricting(&self, access: Access) -> Option<&Patterns<PathPattern>> {
        match self {
            Self::Read(patterns) => Some(patterns),
            Self::Edit(patterns) if !access.only_reads() => Some(patterns),
            _ => None,
        }
    }

    /// The patterns that keep paths from being used: those of a deny or ask rule, or an allow rule's exceptions.
    pub(crate) fn protected_paths(&self, verdict: Verdict) -> &[PathPattern] {
        match self {
            Self::Read(patterns) | Self::Edit(patterns) if verdict == Verdict::Allow => &patterns.except,
            Self::Read(patterns) | Self::Edit(patterns) => &patterns.any,
            _ => &[],
        }
    }

    fn read(text: &str, verdict: Verdict, roots: &Roots) -> Result<Self, String> {
        let (tool, inside) = match text.split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or("it must end with `)`")?)),
            None => (text, None),
        };
        let (pattern, exceptions) = match inside.and_then(|inside| inside.split_once(") except (")) {
            Some((pattern, exceptions)) => (Some(pattern), exceptions.split(", ").collect()),
            None => (inside, Vec::new()),
        };
        if pattern.iter().chain(&exceptions).any(|pattern| pattern.trim().is_empty()) {
            return Err("a pattern is empty".into());
        }
        let wide = verdict != Verdict::Allow;
        // In a deny or ask rule, a space around a path is far more likely a slip than part of a name.
        let pattern = pattern.map(|pattern| if wide && tool != "Bash" { pattern.trim() } else { pattern });
        let commands = || {
            let parse = |text: &str| CommandPattern::parse(text, wide);
            let patterns = Patterns::parse(pattern.unwrap_or("*"), &exceptions, parse, parse)?;
            Ok(Patterns { excepts_risky_forms: !wide && exceptions.contains(&RISKY_FORMS), ..patterns })
        };
        let paths = || {
            let parse = |text: &str, wide| PathPattern::parse(text, wide, roots);
            // A file name excepts that name wherever the rule reaches.
            let except = |text: &str| parse(text, !wide || !text.contains('/'));
            Patterns::parse(pattern.unwrap_or("//**"), &exceptions, |text| parse(text, wide), except)
        };
        match tool {
            "Bash" => commands().map(Self::Bash),
            "Unsandboxed" => commands().map(Self::Unsandboxed),
            "Read" => paths().map(Self::Read),
            "Edit" | "Write" => paths().map(Self::Edit),
            "Grep" | "Glob" | "LS" | "NotebookRead" if pattern.is_some() => paths().map(Self::Read),
            "MultiEdit" | "NotebookEdit" if pattern.is_some() => paths().map(Self::Edit),
            "WebFetch" => Patterns::parse(pattern.unwrap_or("domain:*"), &exceptions, domain, domain).map(Self::Fetch),
            "Network" => {
                let (parse, except) =
                    (|text: &str| HostPattern::parse(text, wide), |text: &str| HostPattern::parse(text, !wide));
                Patterns::parse(pattern.unwrap_or("*"), &exceptions, parse, except).map(Self::Network)
            }
            "Scratch" if !wide && pattern.is_none() => Ok(Self::Scratch),
            "Scratch" => Err("`Scratch` only allows, and takes no pattern".into()),
            "Inspect" => {
                let words: Vec<_> = pattern.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
                match words.first() {
                    _ if wide || !exceptions.is_empty() => Err("`Inspect` only allows, and has no exceptions".into()),
                    _ if text.contains('*') => Err("`Inspect` takes no wildcard".into()),
                    Some(program) if programs::has_read_only_forms(program) => Ok(Self::Inspect(words)),
                    _ => Err("wicket does not know this program's read-only forms; use a `Bash` rule".into()),
                }
            }
            _ if ["Bash", "Read", "Edit", "Write", "WebFetch"].iter().any(|name| name.eq_ignore_ascii_case(tool)) => {
                Err("a tool's name is case-sensitive".into())
            }
            _ if !exceptions.is_empty() => Err("only rules for commands, paths and hosts have exceptions".into()),
            _ => ToolPattern::parse(tool, pattern, wide).map(Self::Tool),
        }
    }
}

impl<T> Patterns<T> {
    fn parse(
        pattern: &str,
        exceptions: &[&str],
        parse: impl Fn(&str) -> Result<Vec<T>, String>,
        parse_exception: impl Fn(&str) -> Result<Vec<T>, String>,
    ) -> Result<Self, String> {
        let except = exceptions.iter().map(|text| parse_exception(text)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { any: parse(pattern)?, except: except.into_iter().flatten().collect(), excepts_risky_forms: false })
    }

    fn test(&self, test: impl Fn(&T) -> bool) -> bool {
        self.any.iter().any(&test) && !self.except.iter().any(test)
    }
}

impl Patterns<CommandPattern> {
    /// `charge` is asked before any work that grows with the command's length.
    pub(crate) fn matches(&self, line: &Line, wide: bool, charge: impl Fn(usize) -> bool) -> bool {
        line.spellings(wide).iter().any(|text| {
            let cost = if self.any.iter().any(|pattern| pattern.may_match(text)) { text.len() } else { 0 };
            charge(cost) && self.test(|pattern| pattern.matches(text))
        })
    }

    /// Whether it ends in `*`, and so takes whatever else the command is given.
    pub(crate) fn is_open_ended(&self) -> bool {
        self.any.iter().all(CommandPattern::is_open_ended)
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.any.iter().any(CommandPattern::has_wildcard)
    }
}

impl Patterns<PathPattern> {
    pub(crate) fn covers(&self, path: &PathName, project: &PathName) -> bool {
        self.test(|pattern| pattern.fit(path, project).is_covered)
    }

    pub(crate) fn excepts(&self, path: &PathName, project: &PathName) -> bool {
        self.except.iter().any(|pattern| pattern.fit(path, project).is_covered)
    }
}

impl Patterns<Glob> {
    pub(crate) fn matches(&self, host: &str) -> bool {
        self.test(|glob| glob.matches(host, true))
    }
}

impl Patterns<HostPattern> {
    pub(crate) fn matches(&self, host: &str, port: u16) -> bool {
        self.test(|pattern| pattern.matches(host, port))
    }
}

fn domain(text: &str) -> Result<Vec<Glob>, String> {
    let host = text.strip_prefix("domain:").or((text == "*").then_some(text));
    let host = host.map(|host| host.trim().trim_end_matches('.'));
    let host = host.filter(|host| *host == "*" || is_host(host.strip_prefix("*.").unwrap_or(host)));
    Ok(vec![Glob::parse(host.ok_or("write it as `domain:docs.rs` or `domain:*.docs.rs`")?)])
}

/// The exception that stands for every form of a command which has a risk or runs other code.
pub(crate) const RISKY_FORMS: &str = "risky forms";
/// Bytes. Bounds the cost of one match.
const MAX_RULE: usize = 2048;
