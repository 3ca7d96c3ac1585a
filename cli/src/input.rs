//! Reading secrets and consent, so that neither has to be on a command line.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zeroize::Zeroizing;

/// The argument itself or, for `-`, a line from standard input.
pub(crate) fn argument_or_stdin(given: &str) -> Result<String> {
    if given != "-" {
        return Ok(given.into());
    }
    Ok(first_line(std::io::stdin()).context("Cannot read the link from standard input.")?.to_string())
}

/// A passphrase from a file's first line, or else from the terminal. A new one is asked for twice.
pub(crate) fn passphrase(file: Option<&Path>, is_new: bool) -> Result<Zeroizing<String>> {
    let passphrase = match file {
        Some(path) if path == "-" => first_line(std::io::stdin()).context("Cannot read the passphrase as UTF-8.")?,
        Some(path) => (File::open(path).and_then(first_line)).map_err(|error| {
            anyhow::anyhow!("Cannot read a passphrase from {}: {error}. It must be UTF-8 text.", path.display())
        })?,
        None => ask_hidden("Passphrase: ")?,
    };
    ensure!(!passphrase.contains('\0'), "That passphrase is not plain text. Save its file as UTF-8.");
    let is_long = passphrase.chars().count() >= MIN_PASSPHRASE;
    ensure!(
        is_long || !is_new,
        "A backup holds this computer's keys. Use a passphrase of at least {MIN_PASSPHRASE} characters."
    );
    ensure!(!is_new || file.is_some() || ask_hidden("Once more: ")? == passphrase, "The two differ. Run this again.");
    Ok(passphrase)
}

/// A value typed at the terminal unseen, or else all of standard input without the line break at its end.
pub(crate) fn secret(name: &str, most: usize) -> Result<Zeroizing<String>> {
    if is_terminal() {
        return ask_hidden(&format!("Value of {name} (not shown): "));
    }
    let mut text = Zeroizing::new(String::new());
    // With room for a byte order mark and a line break, so that what is too long is still too long without them.
    let read = std::io::stdin().take(most as u64 + 8).read_to_string(&mut text);
    read.context("Cannot read the value as UTF-8.")?;
    Ok(Zeroizing::new(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into()))
}

pub(crate) fn is_terminal() -> bool {
    std::io::stdin().is_terminal()
}

/// A yes or no from the person at the terminal, if there is one.
pub(crate) fn asks_person(question: &str) -> Result<Option<bool>> {
    if !is_terminal() {
        return Ok(None);
    }
    write!(std::io::stderr(), "{} [y/N] ", wicket_pairing::text::visible(question))?;
    Ok(Some(matches!(first_line(std::io::stdin())?.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// One line in answer, from a terminal or not.
pub(crate) fn answer(question: &str) -> Result<Zeroizing<String>> {
    write!(std::io::stderr(), "{} ", wicket_pairing::text::visible(question))?;
    // Reads through stdin's shared buffer, so that later answers from a pipe are not lost.
    let mut line = Zeroizing::new(String::new());
    let length = std::io::stdin().lock().take(MAX_LINE).read_line(&mut line).context("Cannot read that as UTF-8.")?;
    ensure!(length > 0, "The input has ended. Run this again at a terminal.");
    ensure!((length as u64) < MAX_LINE, "That line is too long. Run this again.");
    Ok(Zeroizing::new(line.trim().into()))
}

/// A yes or no, where Enter alone is yes.
pub(crate) fn agrees(question: &str) -> Result<bool> {
    yes_or_no(&format!("{question} [Y/n]"), true)
}

/// A yes or no that must be typed, for a check that pressing Enter out of habit must not pass.
pub(crate) fn confirms(question: &str) -> Result<bool> {
    yes_or_no(&format!("{question} [type y or n]"), false)
}

fn yes_or_no(question: &str, enter_is_yes: bool) -> Result<bool> {
    loop {
        match answer(question)?.to_lowercase().as_str() {
            "" if enter_is_yes => return Ok(true),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

fn ask_hidden(prompt: &str) -> Result<Zeroizing<String>> {
    let typed = rpassword::prompt_password(prompt).map(Zeroizing::new);
    typed.context("There is no terminal to ask for a passphrase. Give --passphrase-file FILE.")
}

/// Without the line's end, or the byte order mark that Windows editors add.
fn first_line(source: impl Read) -> std::io::Result<Zeroizing<String>> {
    let mut line = Zeroizing::new(String::new());
    if BufReader::new(source.take(MAX_LINE)).read_line(&mut line)? as u64 == MAX_LINE {
        return Err(std::io::Error::other("its first line is too long"));
    }
    Ok(Zeroizing::new(line.trim_start_matches('\u{feff}').split(['\r', '\n']).next().unwrap_or_default().into()))
}

const MAX_LINE: u64 = 4096;
const MIN_PASSPHRASE: usize = 12;
