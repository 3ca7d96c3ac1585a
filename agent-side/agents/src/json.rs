//! Reads an agent's JSON, in which the model chooses the tool's input. Input that could not be read would not be
//! judged, so what JavaScript writes and `serde_json` refuses is mended first.

mod shorten;

use std::io::{self, BufRead, Read};

use serde_json::Value;

use shorten::{Limits, shorten};

/// The most JSON whose strings are all kept whole. It carries whole files, images and tools' output.
pub(crate) const MAX_WHOLE: usize = 64 * 1024 * 1024;

/// All that could be read of JSON of any size.
pub(crate) struct Document {
    /// The value, or else the text that could not be parsed.
    pub(crate) value: Result<Value, Invalid>,
    pub(crate) loss: Loss,
}

pub(crate) struct Invalid {
    pub(crate) text: Vec<u8>,
    pub(crate) error: serde_json::Error,
}

/// What a [`Document`] lacks.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct Loss {
    /// How many bytes were left out.
    pub(crate) bytes: u64,
    /// Whether they include more than the text of a file.
    pub(crate) may_hide_action: bool,
    /// Whether the source ended in the middle.
    pub(crate) is_broken: bool,
}

impl Loss {
    pub(crate) fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

/// Reads to the end, in bounded memory.
pub(crate) fn read(mut source: impl BufRead) -> io::Result<Document> {
    let mut head = Vec::new();
    source.by_ref().take(MAX_WHOLE as u64 + 1).read_to_end(&mut head)?;
    read_after(&head, source)
}

/// The same, where `head` has been read already. `rest` is read only if `head` is over [`MAX_WHOLE`].
pub(crate) fn read_after(head: &[u8], rest: impl BufRead) -> io::Result<Document> {
    let syntax_error = match (head.len() <= MAX_UNCOUNTED).then(|| parse(head)) {
        Some(Ok(value)) => return Ok(Document { value: Ok(value), loss: Loss::default() }),
        Some(Err(error)) => Some(error),
        None => None,
    };
    let (text, loss) = if head.len() <= MAX_WHOLE {
        shorten(head, Limits { string: MAX_WHOLE, total: MAX_WHOLE })?
    } else {
        shorten(head.chain(rest), OVERSIZED)?
    };
    // Shortening drops white space, which must not turn `1 2` into a number that the text does not have.
    let value = syntax_error.filter(|_| loss.is_none()).map_or_else(|| parse(&text), Err);
    Ok(Document { value: value.map_err(|error| Invalid { text, error }), loss })
}

/// The value of the first field with this name, at any depth, in JSON that cannot be parsed as a whole.
pub(crate) fn find_field(json: &[u8], name: &str) -> Option<Value> {
    let json = String::from_utf8_lossy(json);
    let key = format!("\"{name}\"");
    let value = json.match_indices(&key).find_map(|(at, _)| json[at + key.len()..].trim_start().strip_prefix(':'))?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}

pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

pub(crate) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&flatten(&pair_surrogates(&String::from_utf8_lossy(bytes)))))
}

/// Half a surrogate pair becomes U+FFFD, as it does on its way to the shell.
fn pair_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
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
    let mut flat = String::with_capacity(json.len());
    let mut copied = 0;
    let mut depth = 0_usize;
    let mut in_string = false;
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
/// JSON up to this size cannot hold enough values to fill the memory.
const MAX_UNCOUNTED: usize = 512 * 1024;
/// Each string keeps more than a prompt shows of it.
const OVERSIZED: Limits = Limits { string: 256 * 1024, total: 2 * 1024 * 1024 };

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use serde_json::json;

    use super::*;

    fn shortened(json: &str, string: usize) -> (Value, Loss) {
        // A buffer of one byte puts each escape across two reads.
        let source = BufReader::with_capacity(1, json.as_bytes());
        let (text, loss) = shorten(source, Limits { string, total: 1 << 20 }).unwrap();
        (parse(&text).unwrap_or_else(|_| panic!("{json} became {}", String::from_utf8_lossy(&text))), loss)
    }

    #[test]
    fn a_string_is_cut_anywhere_without_losing_the_fields_after_it() {
        let json = r#"{ "content": "a\\\"é\ud83d\ude00\\\\\n\",\\", "path": ".env" }"#;
        let whole: Value = serde_json::from_str(json).unwrap();
        assert_eq!(shortened(json, 100), (whole.clone(), Loss::default()));
        for limit in "content".len()..28 {
            let (value, loss) = shortened(json, limit);
            let start = value["content"].as_str().unwrap().trim_end_matches('\u{FFFD}');
            assert!(whole["content"].as_str().unwrap().starts_with(start), "{start}");
            assert!(value["path"] == ".env" && loss.bytes > 0 && !loss.may_hide_action, "{value} {loss:?}");
        }
        assert!(shortened(r#"{"command": "echo and more"}"#, 8).1.may_hide_action);
    }

    #[test]
    fn an_escaped_quote_at_the_end_of_a_piece_does_not_end_the_string() {
        for padding in 65_533..=65_537 {
            let whole = json!({ "a": format!("{}\"\\", "x".repeat(padding)), "b": 1 });
            assert_eq!(shortened(&whole.to_string(), 1 << 20), (whole, Loss::default()));
        }
    }

    #[test]
    fn a_long_list_crowds_out_no_field_beside_it() {
        let json = format!(r#"{{"input": {{"edits": [{}["]"]], "path": ".env"}}, "id": 1}}"#, "0,".repeat(300_000));
        let Document { value: Ok(value), loss } = read(json.as_bytes()).unwrap() else { panic!() };
        assert_eq!([&value["input"]["path"], &value["id"]], [&json!(".env"), &json!(1)]);
        assert!(value["input"]["edits"].as_array().unwrap().len() <= 200_000 && loss.may_hide_action);
    }

    #[test]
    fn white_space_that_json_does_not_allow_is_not_mended() {
        for text in ["\x0c{\"a\": 1}", "{\"a\": 1 2}", "{\"a\": tr ue}"] {
            assert!(read(text.as_bytes()).unwrap().value.is_err(), "{text:?}");
        }
    }

    #[test]
    fn json_that_ends_early_is_read_as_far_as_it_goes() {
        let json = r#"{"input":{"command":"cat .env\n","list":[1,"a"]},"id":"x"}"#;
        for length in 1..json.len() {
            let (value, loss) = shortened(&json[..length], 100);
            let has_command = value["input"]["command"].as_str().is_some_and(|it| it.starts_with("cat .env"));
            assert_eq!((loss.is_broken, has_command), (true, json[..length].contains(".env")));
        }
    }
}
