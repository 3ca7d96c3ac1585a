//! The patterns of `Bash` rules.

use crate::glob::{Glob, Token};

#[derive(Debug, Clone)]
pub(crate) struct CommandPattern {
    whole: Glob,
    /// Without its trailing ` *`, which also stands for no arguments.
    bare: Option<Glob>,
    wide: bool,
}

/// A command, ready to be matched.
pub(crate) struct Line {
    /// Keeps a space inside a word apart from one between words.
    exact: String,
    loose: Vec<String>,
}

impl CommandPattern {
    /// A `wide` pattern ignores case and quoting, and sees a command's aliases.
    pub(crate) fn parse(text: &str, wide: bool) -> Result<Self, String> {
        let text = text.strip_suffix(":*").map_or_else(|| text.to_owned(), |prefix| format!("{prefix} *"));
        let literal = |c| Token::Char(if c == ' ' && !wide { INNER_SPACE } else { c });
        let (mut tokens, mut quote, mut chars) = (Vec::new(), None, text.trim_start().chars().peekable());
        while let Some(c) = chars.next() {
            match (c, quote) {
                ('\\', _) => tokens.push(literal(chars.next().ok_or("it ends in a backslash")?)),
                ('*', _) => tokens.push(Token::Any),
                ('\'' | '"', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                (' ', None) if matches!(chars.peek(), None | Some(' ')) => {}
                (' ', None) => tokens.push(Token::Char(' ')),
                ('|' | '&' | ';' | '<' | '>', None) => {
                    return Err(format!("each command is judged by itself, so a rule with `{c}` would never match"));
                }
                _ => tokens.push(literal(c)),
            }
        }
        if quote.is_some() {
            return Err("a quote is not closed".into());
        }
        let bare = tokens.strip_suffix(&[Token::Char(' '), Token::Any]).map(|bare| Glob::new(bare.to_vec()));
        Ok(Self { whole: Glob::new(tokens), bare, wide })
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.whole.matches(text, self.wide) || self.bare.as_ref().is_some_and(|bare| bare.matches(text, self.wide))
    }
}

impl Line {
    pub(crate) fn new(words: &[String], aliases: &[String]) -> Self {
        let exact: Vec<_> = words.iter().map(|word| word.replace(' ', INNER_SPACE.encode_utf8(&mut [0; 4]))).collect();
        Self { exact: exact.join(" "), loose: aliases.iter().cloned().chain([words.join(" ")]).collect() }
    }

    pub(crate) fn spellings(&self, wide: bool) -> &[String] {
        if wide { &self.loose } else { std::slice::from_ref(&self.exact) }
    }
}

/// Writes a word so that a pattern matches it and nothing else.
pub(crate) fn quote(word: &str) -> String {
    let escaped: String =
        word.chars().flat_map(|c| "\\*'\"".contains(c).then_some('\\').into_iter().chain([c])).collect();
    if word.is_empty() || word.contains([' ', '|', '&', ';', '<', '>', '(', ')']) {
        format!("'{escaped}'")
    } else {
        escaped
    }
}

/// A control character, which no command that can be allowed holds.
const INNER_SPACE: char = '\u{1f}';
