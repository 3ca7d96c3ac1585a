//! Reads the `prefix_rule(…)` calls in Codex's rule files, without running the Starlark that they are written in.

/// The first words of a command, each with its alternatives. An empty prefix matches every command.
pub(super) type Prefix = Vec<Vec<String>>;

/// One `prefix_rule(…)`.
#[derive(Default)]
pub(super) struct PrefixRule {
    /// Its pattern, as far as that is written out.
    pub(super) prefix: Prefix,
    /// Whether that is all of the pattern.
    pub(super) is_whole: bool,
    /// None if it is computed.
    pub(super) decision: Option<String>,
}

#[derive(PartialEq)]
enum Token<'a> {
    /// A string without escapes.
    Text(&'a str),
    Name(&'a str),
    Symbol(char),
}

/// The prefix of each rule that may decide `prompt`. A computed pattern counts as far as it is written out.
pub(super) fn prompt_prefixes(source: &str) -> Vec<Prefix> {
    let may_prompt = |rule: &PrefixRule| !matches!(rule.decision.as_deref(), Some("allow" | "forbidden"));
    prefix_rules(source).into_iter().filter(may_prompt).map(|rule| rule.prefix).collect()
}

pub(super) fn prefix_rules(source: &str) -> Vec<PrefixRule> {
    let tokens = tokens(source);
    let starts = (0..tokens.len()).filter(|at| tokens[*at] == Token::Name("prefix_rule"));
    starts.map(|at| prefix_rule(&tokens[at + 1..])).collect()
}

/// `tokens` are those after the function's name.
fn prefix_rule(tokens: &[Token<'_>]) -> PrefixRule {
    let [Token::Symbol('('), inside @ ..] = tokens else { return PrefixRule::default() };
    let (mut pattern, mut decision) = (None, None);
    for (position, argument) in items(inside).into_iter().enumerate() {
        match argument {
            [Token::Name("pattern"), Token::Symbol('='), value @ ..] => pattern = Some(value),
            [Token::Name("decision"), Token::Symbol('='), value @ ..] => decision = Some(value),
            [Token::Name(_), Token::Symbol('='), ..] => {}
            [Token::Symbol('*'), ..] => return PrefixRule::default(),
            value if position == 0 => pattern = Some(value),
            value if position == 1 => decision = Some(value),
            _ => {}
        }
    }
    let decision = match decision {
        // Without a decision, a rule allows.
        None => Some("allow".to_owned()),
        Some([Token::Text(text)]) => Some((*text).to_owned()),
        Some(_) => None,
    };
    let words = pattern.and_then(list);
    let prefix: Prefix = words.iter().flatten().map_while(|word| choices(word)).collect();
    PrefixRule { is_whole: words.is_some_and(|words| words.len() == prefix.len()), prefix, decision }
}

fn choices(word: &[Token<'_>]) -> Option<Vec<String>> {
    let text = |tokens: &[Token<'_>]| if let [Token::Text(text)] = tokens { Some((*text).to_owned()) } else { None };
    list(word).unwrap_or_else(|| vec![word]).into_iter().map(text).collect()
}

/// The items of a list, if the tokens are one list and nothing more.
fn list<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<Vec<&'t [Token<'a>]>> {
    let [Token::Symbol('['), inside @ ..] = tokens else { return None };
    let items = items(inside);
    let item_tokens: usize = items.iter().map(|item| item.len()).sum();
    let is_whole = inside.len() <= item_tokens + items.len() + 1;
    is_whole.then_some(items)
}

/// What stands between the commas, up to the bracket that closes one which is already open.
fn items<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Symbol('(' | '[' | '{') => depth += 1,
            Token::Symbol(')' | ']' | '}') if depth > 0 => depth -= 1,
            Token::Symbol(symbol @ (',' | ')' | ']' | '}')) if depth == 0 => {
                items.extend(Some(&tokens[start..at]).filter(|item| !item.is_empty()));
                start = at + 1;
                if *symbol != ',' {
                    break;
                }
            }
            _ => {}
        }
    }
    items
}

fn tokens(source: &str) -> Vec<Token<'_>> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            '"' | '\'' => {
                let (token, length) = string(rest);
                (Some(token), length)
            }
            _ if is_in_name(first) => {
                let length = rest.find(|c| !is_in_name(c)).unwrap_or(rest.len());
                (Some(Token::Name(&rest[..length])), length)
            }
            _ => (Some(Token::Symbol(first)), first.len_utf8()),
        };
        tokens.extend(token);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The string at the start of `source`, and its length. One with escapes is a mere symbol, so it counts as computed.
fn string(source: &str) -> (Token<'_>, usize) {
    let is_triple = source.starts_with("\"\"\"") || source.starts_with("'''");
    let (quote, body) = source.split_at(if is_triple { 3 } else { 1 });
    let mut characters = body.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if body[at..].starts_with(quote) {
            let token = if body[..at].contains('\\') { Token::Symbol('\\') } else { Token::Text(&body[..at]) };
            return (token, at + 2 * quote.len());
        }
    }
    (Token::Symbol('\\'), source.len())
}
