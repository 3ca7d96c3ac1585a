//! The operating system commands (OSC) that a confined program may send.
//!
//! All others are dropped. Among them are reading the clipboard, file transfer, the shell's working folder and marks,
//! fonts and profiles.

use data_encoding::BASE64;
use wicket_pairing::text;

use super::modes::Setting;

/// An allowed command. A body is what stands between the introducer and the terminator.
pub(super) enum Osc {
    Draw(String),
    Query(String),
    /// `None` puts the terminal's own value back.
    Setting(Setting, Option<String>),
    Copy(String),
}

pub(super) fn check(params: &[&[u8]]) -> Option<Osc> {
    let params: Vec<&str> = params.iter().map(|param| str::from_utf8(param).ok()).collect::<Option<_>>()?;
    let body = || params.join(";");
    Some(match params[..] {
        ["0" | "2", ref title @ ..] => Osc::Setting(Setting::Title, Some(line(title))),
        ["4", index, "?"] if index.parse::<u8>().is_ok() => Osc::Query(body()),
        ["10" | "11" | "12", "?"] => Osc::Query(body()),
        ["10", value] if is_colour(value) => Osc::Setting(Setting::Foreground, Some(value.into())),
        ["11", value] if is_colour(value) => Osc::Setting(Setting::Background, Some(value.into())),
        ["12", value] if is_colour(value) => Osc::Setting(Setting::CursorColour, Some(value.into())),
        ["110"] | ["110", ""] => Osc::Setting(Setting::Foreground, None),
        ["111"] | ["111", ""] => Osc::Setting(Setting::Background, None),
        ["112"] | ["112", ""] => Osc::Setting(Setting::CursorColour, None),
        ["8", id, ref address @ ..] => Osc::Draw(link(id, &address.join(";")).unwrap_or_else(|| "8;;".into())),
        ["9", "4", "0", ..] => Osc::Setting(Setting::Progress, None),
        ["9", "4", state @ ("1" | "2" | "3" | "4"), ref percent @ ..] => {
            let percent = percent.first().and_then(|it| it.parse::<u8>().ok()).unwrap_or(0);
            Osc::Setting(Setting::Progress, Some(format!("{state};{percent}")))
        }
        // After a number, some terminals take a command, such as one that starts a program. The label rules that out.
        ["9", ref words @ ..] => Osc::Draw(format!("9;{}", labelled(words))),
        ["777", "notify", title, ref words @ ..] => {
            Osc::Draw(format!("777;notify;{};{}", labelled(&[title]), line(words)))
        }
        ["52", _, encoded] => Osc::Copy(clipboard_text(encoded)?),
        _ => return None,
    })
}

/// Only web addresses, since a click on another kind can open a file or an app outside the sandbox.
fn link(id: &str, address: &str) -> Option<String> {
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    let is_plain = address.len() <= MAX_ADDRESS && address.bytes().all(|byte| byte.is_ascii_graphic());
    let is_id = id.len() <= MAX_TEXT && id.strip_prefix("id=").is_some_and(|name| is_word(name, "-_"));
    (is_web && is_plain).then(|| format!("8;{};{address}", if is_id { id } else { "" }))
}

fn is_colour(value: &str) -> bool {
    (1..=MAX_COLOUR).contains(&value.len()) && is_word(value, "#:/")
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn line(parts: &[&str]) -> String {
    let printable = text::replace_hidden(&parts.join(";"), |_, _| {}).replace(char::is_control, "");
    text::prefix(&printable, MAX_TEXT).into()
}

/// A notification says where it comes from. Output is filtered twice, and is labelled once.
fn labelled(parts: &[&str]) -> String {
    let words = line(parts);
    format!("{LABEL}{}", words.strip_prefix(LABEL).unwrap_or(&words))
}

/// Without control characters, one of which could end a bracketed paste early.
fn clipboard_text(encoded: &str) -> Option<String> {
    let text = String::from_utf8(BASE64.decode(encoded.as_bytes()).ok()?).ok()?;
    Some(text.replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "")).filter(|text| !text.is_empty())
}

const LABEL: &str = "wicket run: ";
/// Bytes of a title or a notification.
const MAX_TEXT: usize = 256;
/// What terminals take.
const MAX_ADDRESS: usize = 2083;
const MAX_COLOUR: usize = 32;
