//! Reads an agent's JSON, in which the model chooses the tool's input. Input that could not be read would not be
//! judged, so what JavaScript writes and `serde_json` refuses is mended first.

use serde_json::Value;

pub(super) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&flatten(&pair_surrogates(&String::from_utf8_lossy(bytes)))))
}

/// Half a surrogate pair becomes U+FFFD, as it does on its way to the shell.
fn pair_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let (length, is_half) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended += if is_half { "\u{FFFD}" } else { &rest[..length] };
        rest = &rest[length..];
    }
    mended + rest
}

/// What is nested deeper than [`MAX_DEPTH`] becomes a string that holds its text.
fn flatten(json: &str) -> String {
    let (mut flat, mut copied, mut depth, mut in_string) = (String::with_capacity(json.len()), 0, 0_usize, false);
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'[' | b'{', false) => {
                if depth == MAX_DEPTH {
                    flat += &json[std::mem::replace(&mut copied, at)..at];
                }
                depth += 1;
            }
            (b']' | b'}', false) => {
                depth = depth.saturating_sub(1);
                if depth == MAX_DEPTH {
                    flat += &Value::from(&json[std::mem::replace(&mut copied, at + 1)..=at]).to_string();
                }
            }
            _ => {}
        }
    }
    flat + &json[copied..]
}

/// Below the 128 at which `serde_json` gives up.
const MAX_DEPTH: usize = 100;
