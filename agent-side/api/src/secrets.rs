//! Masks secrets in text that is kept. A live prompt is never masked: the owner must see what they allow.
//!
//! Only the secret itself is replaced, so that the record still shows what was run.

mod named;
mod patterns;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use wicket_pairing::text;

/// The text with each secret replaced by `[masked]`. Mask first and cut afterwards: half a secret is harder to find.
///
/// Only the first `MAX_SEARCHED` bytes are searched, so the rest is cut off.
pub fn mask(text: &str) -> Cow<'_, str> {
    if text.len() > MAX_SEARCHED {
        return Cow::Owned(mask(&text::start(text, MAX_SEARCHED)).into_owned());
    }
    let secrets = find(text);
    if secrets.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(replace(text, secrets)) }
}

/// The same for a text of any length. It takes time, so the daemon leaves long texts to its callers.
pub fn mask_all(text: &str) -> String {
    let in_pieces =
        pieces(text).flat_map(|(at, piece)| find(piece).into_iter().map(move |it| at + it.start..at + it.end));
    replace(text, in_pieces.chain(private_keys(text)).collect())
}

/// Whether the text ends inside a private key, whose further lines could not be told for secrets by themselves.
pub fn ends_in_private_key(text: &str) -> bool {
    text.rfind("-----BEGIN ").is_some_and(|at| text[at..].contains("PRIVATE KEY") && !text[at..].contains("-----END "))
}

/// At most `bytes` of the masked text.
pub fn masked_start(text: &str, bytes: usize) -> String {
    text::start(&mask(text), bytes)
}

/// Whether there is a secret anywhere in the text.
pub fn holds_secret(text: &str) -> bool {
    pieces(text).any(|(_, piece)| !find(piece).is_empty())
}

/// Pieces that overlap by half, each with where it starts.
fn pieces(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = (0..text.len().saturating_sub(MAX_SEARCHED / 2).max(1)).step_by(MAX_SEARCHED / 2);
    starts.map(|start| {
        let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(start + MAX_SEARCHED));
        (start, &text[start..end])
    })
}

/// A key can be longer than a piece, and tools print it with line numbers or a diff's signs. So this finds each long run
/// of base64 between a key's first and last line.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(at) = text[searched..].find("PRIVATE KEY") {
        let start = searched + at + "PRIVATE KEY".len();
        let is_first_line = text[searched..start].rsplit("-----").next().is_some_and(|it| it.starts_with("BEGIN "));
        searched = start;
        if !is_first_line {
            continue;
        }
        searched = text[start..].find("-----END ").map_or(text.len(), |end| start + end);
        let mut at = start;
        for run in text.as_bytes()[start..searched].split(|it| !it.is_ascii_alphanumeric() && !b"+/=".contains(it)) {
            found.extend((run.len() >= MIN_KEY_LINE).then_some(at..at + run.len()));
            at += run.len() + 1;
        }
    }
    found
}

fn replace(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for Range { start, end } in secrets {
        if start >= copied {
            masked.push_str(&text[copied..start]);
            masked.push_str(MASK);
        }
        copied = copied.max(end);
    }
    masked.push_str(&text[copied..]);
    masked
}

fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = [tokens::find(text), patterns::find(text), named::find(text)].concat();
    // A text can be masked again, when it is shown.
    secrets.retain(|secret| !is_mask(&text[secret.clone()]));
    secrets
}

fn is_mask(value: &str) -> bool {
    MASK.starts_with(value.trim_end_matches(CUT))
}

/// Whether the value only says where a secret is: a variable, a command's output, a template or a rule's wildcard.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        let has_one_case = name == name.to_uppercase() || name == name.to_lowercase();
        has_one_case && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    let runs_command = value.contains("$(") || value.contains('`');
    let is_template = ["${", "{{", "<"].iter().any(|start| value.starts_with(start));
    runs_command || is_template || value.strip_prefix('$').is_some_and(is_variable) || value.chars().all(|it| it == '*')
}

/// Whether the value is more like a generated string than like a word, a number or a file's name.
fn looks_random(value: &str) -> bool {
    let count = |is_kind: fn(&u8) -> bool| value.bytes().filter(is_kind).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    if value.contains(['/', '.']) {
        return value.len() >= MIN_RANDOM_WITH_SLASH && digits > 0 && capitals >= value.len() / 5;
    }
    value.len() >= MIN_RANDOM && digits > 0 && count(u8::is_ascii_alphabetic) > 0
}

/// Twice the longest text that is kept. Some searches take quadratic time on text that was made for that.
const MAX_SEARCHED: usize = 2000;
const MASK: &str = "[masked]";
/// What ends a text that was cut to length.
const CUT: char = '…';
const MIN_KEY_LINE: usize = 16;
const MIN_RANDOM: usize = 8;
/// Base64 has slashes, as paths do, but also many capitals.
const MIN_RANDOM_WITH_SLASH: usize = 24;

#[cfg(test)]
mod tests;
