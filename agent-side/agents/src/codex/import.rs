//! The prefix rules in the user's own Codex folder.
//!
//! Codex runs what they allow outside its sandbox. They become `Bash` rules all the same, because an `Unsandboxed` rule
//! would also let every agent's command leave wicket's sandbox.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use wicket_api::Error;
use wicket_policy::Verdict;

use super::starlark::{self, Prefix, PrefixRule};
use crate::import::{AgentRule, combine, read_settings, unreadable};

pub(crate) fn rules(user_folder: &Path) -> Result<Vec<AgentRule>, Error> {
    let folder = user_folder.join("rules");
    let mut files: Vec<_> = match fs::read_dir(&folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(unreadable(&folder, error)),
    };
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    let mut rules = Vec::new();
    for file in files {
        rules.extend(starlark::prefix_rules(&read_settings(&file)?).into_iter().flat_map(convert));
    }
    Ok(combine(rules, Vec::new()))
}

fn convert(PrefixRule { prefix, is_whole, decision }: PrefixRule) -> Vec<AgentRule> {
    let verdict = match decision.as_deref() {
        Some("allow") => Some(Verdict::Allow),
        Some("prompt") => Some(Verdict::Ask),
        Some("forbidden") => Some(Verdict::Deny),
        _ => None,
    };
    let why = match (verdict, commands(&prefix)) {
        (Some(verdict), Some(commands)) if is_whole && !prefix.is_empty() => {
            return commands.into_iter().map(|command| AgentRule::new(verdict, format!("Bash({command}*)"))).collect();
        }
        (_, None) => "it has too many alternatives",
        _ => "it is computed, or has an escape that wicket does not read",
    };
    let words: Vec<_> = prefix.iter().map(|choices| choices.join("|")).chain((!is_whole).then(|| "…".into())).collect();
    vec![AgentRule::left_out(verdict.unwrap_or(Verdict::Ask), format!("prefix_rule({})", words.join(" ")), why)]
}

/// Each way to pick among the alternatives, with a space after each word. None if there are too many.
fn commands(prefix: &Prefix) -> Option<Vec<String>> {
    let mut commands = vec![String::new()];
    for choices in prefix {
        if commands.len() * choices.len() > MAX_COMMANDS {
            return None;
        }
        let extend =
            |start: &String| choices.iter().map(|word| format!("{start}{} ", literal(word))).collect::<Vec<_>>();
        commands = commands.iter().flat_map(extend).collect();
    }
    Some(commands)
}

/// A pattern that matches this word alone.
fn literal(word: &str) -> String {
    let mut escaped = String::new();
    for character in word.chars() {
        if "\\*'\"".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    let needs_quotes = word.is_empty() || word.contains([' ', '|', '&', ';', '<', '>', '(', ')']);
    if needs_quotes { format!("'{escaped}'") } else { escaped }
}

/// Rules made from one of Codex's.
const MAX_COMMANDS: usize = 64;
