//! Reads `policy.toml`, and changes it without disturbing the rest of its text.

use std::fmt;
use std::ops::Range;

use toml_edit::{Array, Document, Item, TableLike};

use crate::analysis::clip;
use crate::paths::resolve;
use crate::policy::{Entry, ListedRule, Verdict};
use crate::rule::Rule;
use crate::rule::path::Roots;
use crate::scope::Section;

/// Why a policy file is refused, or cannot be changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyError {
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for PolicyError {}

/// Adds those of `rules` that the list lacks, each with a comment that says who added it.
pub fn add_rules(
    text: &str,
    section: Section,
    verdict: Verdict,
    rules: &[String],
    by: &str,
) -> Result<String, PolicyError> {
    let refuse = |cause| Err(PolicyError { line: None, cause });
    if by.is_empty() || by.contains(|c: char| c.is_control() || c.is_whitespace()) {
        return refuse(format!("{by:?} is not a device's id"));
    }
    if matches!(section, Section::Project(path) if !is_project_path(path)) {
        return refuse(PROJECT_SHAPE.into());
    }
    let present = check(text)?;
    let newline = newline_of(text);
    let mut lines = String::new();
    for (index, rule) in rules.iter().enumerate() {
        if let Err(cause) = Rule::parse(rule, verdict, &Roots::any()) {
            return refuse(format!("{:?} is not a rule: {cause}", clip(rule)));
        }
        let same = |old: &ListedRule| old.section() == section && old.verdict == verdict && old.rule == *rule;
        if !present.iter().any(|entry| same(&entry.listed)) && !rules[..index].contains(rule) {
            lines += &format!("  {}, {ADDED_BY}{by}{newline}", quoted(rule));
        }
    }
    let mut edited = text.to_owned();
    if lines.is_empty() {
        return Ok(edited);
    }
    let file = File::open(text)?;
    let table = section.keys().map_or(Some(file.document.as_item()), |(kind, name)| file.document.get(kind)?.get(name));
    let list = format!("{} = [{newline}{lines}]{newline}", verdict.as_str());
    match (table.and_then(|table| table.get(verdict.as_str())?.as_array()), table, section.keys()) {
        (Some(array), ..) => file.append(array, &lines, newline, &mut edited),
        (None, _, None) => edited.insert_str(start_of(text), &list),
        (None, Some(table), _) => {
            let header = table.span().unwrap_or_default();
            edited
                .insert_str(header.end + file.rest_of_line(header.end).len(), &format!("{newline}{}", list.trim_end()));
        }
        (None, None, Some((kind, name))) => {
            let bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            edited +=
                &format!("{newline}[{kind}.{}]{newline}{list}", if bare { name.to_owned() } else { quoted(name) });
        }
    }
    let after = check(&edited).unwrap_or_default();
    let in_list = |entry: &&Entry| entry.listed.section() == section && entry.listed.verdict == verdict;
    if !rules.iter().all(|rule| after.iter().filter(in_list).any(|entry| entry.listed.rule == *rule)) {
        return refuse(
            "the rules cannot be added; give each fleet and project a header of its own, or remove some".into(),
        );
    }
    Ok(edited)
}

/// Removes the rules that `pick` chooses, each with its line if nothing else is on it. Returns the new text and those
/// rules.
pub fn remove_rules(text: &str, pick: impl Fn(&ListedRule) -> bool) -> Result<(String, Vec<ListedRule>), PolicyError> {
    let file = File::open(text)?;
    let picked: Vec<_> = file.rules()?.into_iter().filter(|(listed, _)| pick(listed)).collect();
    let mut edited = text.to_owned();
    // From the end, so that the others stay where they were found.
    for (listed, span) in picked.iter().rev() {
        if let Some(comma) = file.comma_after(span.end) {
            edited.remove(comma);
        }
        edited.replace_range(span.clone(), "");
        let start = edited[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = edited[start..].split_inclusive('\n').next().unwrap_or_default();
        if line.trim().is_empty() || listed.added_by.is_some() && line.trim().starts_with(ADDED_BY) {
            edited.replace_range(start..start + line.len(), "");
        }
    }
    File::open(&edited)?.rules()?;
    Ok((edited, picked.into_iter().map(|(listed, _)| listed).collect()))
}

pub(crate) fn decode(bytes: &[u8]) -> Result<&str, PolicyError> {
    str::from_utf8(bytes).map_err(|error| PolicyError {
        line: Some(bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count()),
        cause: "it is not UTF-8".into(),
    })
}

/// What a file says.
pub(crate) struct Contents {
    pub(crate) listed: Vec<ListedRule>,
    /// The edition of the defaults that it has been given.
    pub(crate) edition: usize,
}

pub(crate) fn read(text: &str) -> Result<Contents, PolicyError> {
    let file = File::open(text)?;
    Ok(Contents { listed: file.rules()?.into_iter().map(|(listed, _)| listed).collect(), edition: file.edition()? })
}

pub(crate) fn compile(rules: Vec<ListedRule>, roots: &Roots) -> Result<Vec<Entry>, PolicyError> {
    let entry = |listed: ListedRule| match Rule::parse(&listed.rule, listed.verdict, roots) {
        Ok(rule) => {
            let real_project = listed.project.as_ref().and_then(|path| resolve(path.as_ref())).map(|(real, _)| real);
            Ok(Entry { listed, rule, real_project })
        }
        Err(cause) => Err(PolicyError {
            line: Some(listed.line),
            cause: format!("{:?} is not a rule: {cause}", clip(&listed.rule)),
        }),
    };
    rules.into_iter().map(entry).collect()
}

/// Records which edition of the defaults the file has been given.
pub(crate) fn set_edition(text: &str, edition: usize) -> Result<String, PolicyError> {
    let mut edited = text.to_owned();
    match File::open(text)?.document.get(EDITION).and_then(Item::span) {
        Some(span) => edited.replace_range(span, &edition.to_string()),
        None => {
            let lines = [EDITION_COMMENT, &format!("{EDITION} = {edition}"), "", ""];
            edited.insert_str(start_of(text), &lines.join(newline_of(text)));
        }
    }
    Ok(edited)
}

fn check(text: &str) -> Result<Vec<Entry>, PolicyError> {
    compile(read(text)?.listed, &Roots::any())
}

fn is_project_path(path: &str) -> bool {
    path.starts_with('/') && !path.contains(char::is_control) && !path.split('/').any(|name| name == "..")
}

fn start_of(text: &str) -> usize {
    if text.starts_with(BOM) { BOM.len_utf8() } else { 0 }
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

struct File<'a> {
    text: &'a str,
    document: Document<&'a str>,
    newlines: Vec<usize>,
}

type Located = (ListedRule, Range<usize>);

impl<'a> File<'a> {
    fn open(text: &'a str) -> Result<Self, PolicyError> {
        if text.len() > MAX_FILE {
            return Err(PolicyError { line: None, cause: format!("it is larger than {MAX_FILE} bytes") });
        }
        let newlines: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        match Document::parse(text) {
            Ok(document) => Ok(Self { text, document, newlines }),
            Err(error) => Err(refusal(&newlines, error.span(), error.message().trim().to_owned())),
        }
    }

    fn rules(&self) -> Result<Vec<Located>, PolicyError> {
        let mut rules = Vec::new();
        self.read_table(self.document.as_table(), Section::All, &mut rules)?;
        // A file that is cut between two lists is still TOML, and would lose its denies.
        if !self.document.contains_key("deny") {
            let end = self.text.trim_end().len();
            let cause = "it has no `deny` list, so it may be cut short; write `deny = []` to deny nothing";
            return Err(refusal(&self.newlines, Some(end..end), cause.into()));
        }
        rules.sort_by_key(|(_, span)| span.start);
        Ok(rules)
    }

    /// The first release wrote no number.
    fn edition(&self) -> Result<usize, PolicyError> {
        let Some(item) = self.document.get(EDITION) else { return Ok(1) };
        let edition = item.as_integer().and_then(|number| usize::try_from(number).ok()).filter(|number| *number > 0);
        let cause = "`defaults` must be a number from 1 up; delete the line to get the newer default rules again";
        edition.ok_or_else(|| refusal(&self.newlines, item.span(), cause.into()))
    }

    fn read_table(&self, table: &dyn TableLike, section: Section, rules: &mut Vec<Located>) -> Result<(), PolicyError> {
        for (key, item) in table.iter() {
            let refuse = |cause| refusal(&self.newlines, table.key(key).and_then(|key| key.span()), cause);
            if key == EDITION && section == Section::All {
                continue;
            }
            if key == "fleet" && section == Section::All {
                let shape = || refuse("a fleet's lists go under `[fleet.NAME]`".into());
                for (name, item) in item.as_table_like().ok_or_else(shape)?.iter() {
                    self.read_table(Item::as_table_like(item).ok_or_else(shape)?, Section::Fleet(name), rules)?;
                }
                continue;
            }
            if key == "project" && section == Section::All {
                let shape = || refuse(PROJECT_SHAPE.into());
                for (path, item) in item.as_table_like().ok_or_else(shape)?.iter() {
                    let lists = Item::as_table_like(item).filter(|_| is_project_path(path)).ok_or_else(shape)?;
                    self.read_table(lists, Section::Project(path), rules)?;
                }
                continue;
            }
            let verdict = [Verdict::Allow, Verdict::Ask, Verdict::Deny].into_iter().find(|list| list.as_str() == key);
            let verdict = verdict
                .ok_or_else(|| refuse(format!("unknown key {:?}; the lists are allow, ask and deny", clip(key))))?;
            for value in item.as_array().ok_or_else(|| refuse(format!("`{key}` must be a list of rules")))? {
                let span = value.span().unwrap_or_default();
                let not_text = || refusal(&self.newlines, value.span(), "a rule must be in quotes".into());
                let comment = self.rest_of_line(span.end).trim_start_matches([' ', '\t', ',']);
                let listed = ListedRule {
                    fleet: if let Section::Fleet(name) = section { Some(name.to_owned()) } else { None },
                    project: if let Section::Project(path) = section { Some(path.to_owned()) } else { None },
                    verdict,
                    rule: value.as_str().ok_or_else(not_text)?.to_owned(),
                    line: line_of(&self.newlines, span.start),
                    added_by: comment
                        .strip_prefix(ADDED_BY)
                        .and_then(|by| by.split_whitespace().next())
                        .map(Into::into),
                };
                rules.push((listed, span));
            }
        }
        Ok(())
    }

    /// Puts `lines` before the closing bracket.
    fn append(&self, array: &Array, lines: &str, newline: &str, edited: &mut String) {
        let close = array.span().map_or(0, |span| span.end - 1);
        let end = self.text[..close].trim_end_matches([' ', '\t']).len();
        edited.insert_str(end, &format!("{}{lines}", if self.text[..end].ends_with('\n') { "" } else { newline }));
        let last = array.iter().last().and_then(|value| value.span());
        if let Some(last) = last.filter(|last| self.comma_after(last.end).is_none()) {
            edited.insert(last.end, ',');
        }
    }

    fn comma_after(&self, at: usize) -> Option<usize> {
        let mut rest = self.text[at..].trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n')?.1.trim_start();
        }
        rest.starts_with(',').then(|| self.text.len() - rest.len())
    }

    fn rest_of_line(&self, at: usize) -> &str {
        let end = self.newlines.get(line_of(&self.newlines, at) - 1).copied().unwrap_or(self.text.len());
        self.text[at..end].trim_end_matches('\r')
    }
}

fn refusal(newlines: &[usize], span: Option<Range<usize>>, cause: String) -> PolicyError {
    PolicyError { line: span.map(|span| line_of(newlines, span.start)), cause }
}

fn line_of(newlines: &[usize], at: usize) -> usize {
    newlines.partition_point(|newline| *newline < at) + 1
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

const PROJECT_SHAPE: &str = "a project's lists go under `[project.\"/its/absolute/path\"]`";
const EDITION: &str = "defaults";
const EDITION_COMMENT: &str =
    "# wicket adds the deny and ask rules of later editions of its defaults, and then raises this number.";
const ADDED_BY: &str = "# added by ";
const BOM: char = '\u{feff}';
/// Bytes: room for over 10,000 rules.
const MAX_FILE: usize = 1024 * 1024;
