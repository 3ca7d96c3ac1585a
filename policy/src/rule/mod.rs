//! One rule: its syntax, and what it matches.

pub(crate) mod command;
pub(crate) mod path;

use self::command::{CommandPattern, Line};
use self::path::{PathPattern, Roots};
use crate::call::is_host;
use crate::glob::Glob;
use crate::policy::Verdict;
use crate::programs;

#[derive(Debug, Clone)]
pub(crate) enum Rule {
    Bash(Patterns<CommandPattern>),
    /// The first words of a command that is allowed in its read-only forms.
    Inspect(Vec<String>),
    Read(Patterns<PathPattern>),
    Edit(Patterns<PathPattern>),
    Fetch(Patterns<Glob>),
    /// Any of these names.
    Tool(Vec<Glob>),
}

#[derive(Debug, Clone)]
pub(crate) struct Patterns<T> {
    pub(crate) any: Vec<T>,
    except: Vec<T>,
}

impl Rule {
    /// The error is a clause that says what is wrong.
    pub(crate) fn parse(text: &str, verdict: Verdict, roots: &Roots) -> Result<Self, String> {
        if text.len() > MAX_RULE || text.contains(char::is_control) {
            return Err(format!("a rule is one line of at most {MAX_RULE} bytes"));
        }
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
        let paths = || {
            let parse = |text: &str, wide| PathPattern::parse(text, wide, roots);
            // A file name excepts that name wherever the rule reaches.
            let except = |text: &str| parse(text, !wide || !text.contains('/'));
            Patterns::parse(pattern.unwrap_or("//**"), &exceptions, |text| parse(text, wide), except)
        };
        match tool {
            "Bash" => {
                let parse = |text: &str| CommandPattern::parse(text, wide).map(|pattern| vec![pattern]);
                Patterns::parse(pattern.unwrap_or("*"), &exceptions, parse, parse).map(Self::Bash)
            }
            "Read" => paths().map(Self::Read),
            "Edit" | "Write" => paths().map(Self::Edit),
            "WebFetch" => Patterns::parse(pattern.unwrap_or("domain:*"), &exceptions, domain, domain).map(Self::Fetch),
            "Inspect" => {
                let words: Vec<_> = pattern.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
                match words.first() {
                    _ if wide || !exceptions.is_empty() => Err("`Inspect` only allows, and has no exceptions".into()),
                    _ if text.contains('*') => Err("`Inspect` takes no wildcard".into()),
                    Some(program) if programs::has_read_only_forms(program) => Ok(Self::Inspect(words)),
                    _ => Err("wicket does not know this program's read-only forms; use a `Bash` rule".into()),
                }
            }
            _ if pattern.is_some() => Err("only Bash, Inspect, Read, Edit, Write and WebFetch take a pattern".into()),
            _ if ["Bash", "Read", "Edit", "Write", "WebFetch"].iter().any(|name| name.eq_ignore_ascii_case(tool)) => {
                Err("a tool's name is case-sensitive".into())
            }
            _ if !is_tool_name(tool.strip_suffix('*').filter(|_| tool.starts_with("mcp__")).unwrap_or(tool)) => {
                Err("it is not a tool's name".into())
            }
            _ => {
                let server = tool.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__"));
                let names = [Some(Glob::parse(tool)), server.then(|| Glob::parse(&format!("{tool}__*")))];
                Ok(Self::Tool(names.into_iter().flatten().collect()))
            }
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
        Ok(Self { any: parse(pattern)?, except: except.into_iter().flatten().collect() })
    }

    fn test(&self, test: impl Fn(&T) -> bool) -> bool {
        self.any.iter().any(&test) && !self.except.iter().any(test)
    }
}

impl Patterns<CommandPattern> {
    pub(crate) fn matches(&self, line: &Line, wide: bool) -> bool {
        line.spellings(wide).iter().any(|text| self.test(|pattern| pattern.matches(text)))
    }
}

impl Patterns<PathPattern> {
    pub(crate) fn covers(&self, path: &str, project: &str) -> bool {
        self.test(|pattern| pattern.fit(path, project).is_covered)
    }
}

impl Patterns<Glob> {
    pub(crate) fn matches(&self, host: &str) -> bool {
        self.test(|glob| glob.matches(host, true))
    }
}

pub(crate) fn is_tool_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

fn domain(text: &str) -> Result<Vec<Glob>, String> {
    let host = text.strip_prefix("domain:").map(|host| host.trim_end_matches('.'));
    let host = host.filter(|host| *host == "*" || is_host(host.strip_prefix("*.").unwrap_or(host)));
    Ok(vec![Glob::parse(host.ok_or("write it as `domain:docs.rs` or `domain:*.docs.rs`")?)])
}

/// Bytes. Bounds the cost of one match.
const MAX_RULE: usize = 2048;
