//! Tokens that are known by their shape alone.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Detector, detectors};
use regex_lite::{Captures, Regex};

use super::{CUT, looks_random};

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = find_words(text);
    // What looks like an escape may also be a token's first letter, so the text is searched both ways.
    if text.contains(['\\', '%', '\x1b']) {
        found.extend(find_words(&blank_escapes(text)));
    }
    found
}

fn find_words(text: &str) -> Vec<Range<usize>> {
    let mut matches = Vec::new();
    for detector in DETECTORS {
        detector.detect(text, &mut matches);
    }
    let mut found: Vec<_> = matches.iter().map(|it| it.start..it.end).collect();
    found.retain(|token| !is_hyphenated_name(&text[token.clone()]));

    let mut start = 0;
    for piece in text.split_inclusive(|it| !is_token_character(it)) {
        let word = piece.trim_end_matches(|it| it == '.' || !is_token_character(it));
        let is_cut = piece.ends_with(CUT);
        let has_prefix = |prefixes: &str| {
            let mut bodies = prefixes.split(' ').filter_map(|prefix| word.strip_prefix(prefix));
            bodies.any(|body| if is_cut { !body.is_empty() } else { is_token_body(body) })
        };
        if (is_cut || word.len() > MIN_BODY) && (has_prefix(PREFIXES) || is_cut && has_prefix(WEAK_PREFIXES)) {
            found.push(start..start + word.len());
        }
        start += piece.len();
    }
    found
}

/// Replaces `\n`, `%20` and a terminal's colour codes with as many spaces. A token after one would seem to continue a word.
fn blank_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\[nrt]|%[0-9A-F]{2}|\x1b\[[0-9;]*m").expect("the pattern is valid"));
    ESCAPE.replace_all(text, |found: &Captures<'_>| " ".repeat(found[0].len()))
}

fn is_token_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// Names such as `npm_config_registry` share a token's prefix, but have no long random part.
fn is_token_body(body: &str) -> bool {
    let has_both_cases = |part: &str| part != part.to_lowercase() && part != part.to_uppercase();
    let is_random = |part: &str| part.len() >= MIN_BODY / 2 && (looks_random(part) || has_both_cases(part));
    body.len() >= MIN_BODY && body.split(['_', '-', '.']).any(is_random)
}

/// Such as `sk-learn-model-comparison`.
fn is_hyphenated_name(token: &str) -> bool {
    token.matches('-').count() > 2 && token.chars().all(|it| it.is_ascii_lowercase() || it == '-')
}

const DETECTORS: [&dyn Detector; 9] = [
    &detectors::AwsAccessKey,
    &detectors::DiscordToken,
    &detectors::GitHubToken,
    &detectors::GoogleApiKey,
    &detectors::Jwt,
    &detectors::OpenAiKey,
    &detectors::SlackToken,
    &detectors::StripeKey,
    &detectors::TelegramToken,
];
/// Those that the library lacks, and its own again, since it does not know a token that was cut short.
const PREFIXES: &str = "AGE-SECRET-KEY- ATATT GOCSPX- SG. dapi dckr_pat_ doo_v1_ dop_v1_ dp.pt. dp.st. figd_ gldt- \
    glpat- glptt- glrt- glsa_ gsk_ hf_ hvb. hvs. lin_api_ nfp_ npm_ ntn_ pplx- pypi- r8_ rubygems_ sbp_ shpat_ shpss_ \
    sntrys_ sntryu_ sq0atp- sq0csp- tskey- whsec_ xai- xapp- ya29. \
    AIza gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ rk_live_ sk- sk_live_ sk_test_ xoxb- xoxp-";
/// These say too little, unless the rest of the token may have been cut off.
const WEAK_PREFIXES: &str = "AKIA ASIA eyJ";
/// No service's tokens are shorter, after their prefix.
const MIN_BODY: usize = 16;
