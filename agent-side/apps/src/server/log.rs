//! What a server prints, and what wicket did to it. The values of its secrets never get into the file.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use wicket_api::apps::with_printed;
use wicket_pairing::text::prefix;

use crate::secrets::{MAX_VALUE, Secrets};

/// One line of a log's file, as JSON.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// Seconds since 1970.
    pub at: u64,
    /// Whether wicket wrote it. A server cannot set this.
    pub is_note: bool,
    /// It may hold any character.
    pub text: String,
}

/// The log of one start. Clones share it.
#[derive(Clone)]
pub(super) struct Log(Arc<Shared>);

struct Shared {
    path: PathBuf,
    /// Each spelling of a secret that a server is likely to print, longest first.
    hidden: Vec<String>,
    /// The last lines that the server printed. Its lock also keeps writers apart.
    latest: Mutex<VecDeque<String>>,
}

/// All lines that are kept, oldest first, and the position from which to read on.
pub fn read(path: &Path) -> (Vec<Line>, usize) {
    let (mut lines, mut position) = (read_on(&older(path), &mut 0), 0);
    lines.extend(read_on(path, &mut position));
    (lines, position)
}

/// The whole lines after `position`. A file that has become shorter is a new one.
pub fn read_on(path: &Path, position: &mut usize) -> Vec<Line> {
    let bytes = fs::read(path).unwrap_or_default();
    let start = if *position > bytes.len() { 0 } else { *position };
    *position = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1).max(start);
    bytes[start..*position].split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The two files of a log.
pub fn files(path: &Path) -> [PathBuf; 2] {
    [older(path), path.into()]
}

impl Log {
    pub(super) fn new(path: PathBuf, secrets: &Secrets) -> Self {
        let spellings = |value: &String| {
            let as_json = serde_json::Value::from(value.as_str()).to_string().trim_matches('"').to_owned();
            let in_url = utf8_percent_encode(value, IN_URL).to_string();
            // A value of several lines is printed a line at a time.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_HIDDEN_LINE).map(String::from);
            lines.chain([value.clone(), as_json, in_url]).collect::<Vec<_>>()
        };
        let mut hidden: Vec<_> = secrets.values().flat_map(spellings).filter(|it| !it.is_empty()).collect();
        hidden.sort_by_key(|it| std::cmp::Reverse(it.len()));
        hidden.dedup();
        Self(Arc::new(Shared { path, hidden, latest: Mutex::default() }))
    }

    pub(super) fn note(&self, sentence: &str) {
        let _turn = self.latest();
        self.append(true, self.masked(sentence));
    }

    /// Notes the sentence, and returns it with the last that the server printed.
    pub(super) fn explain(&self, sentence: &str) -> String {
        self.note(sentence);
        with_printed(&self.masked(sentence), self.latest().iter())
    }

    /// Returns when the server has closed its output.
    pub(super) fn copy_from(&self, output: impl Read) {
        let (mut output, mut bytes, mut has_advised) = (BufReader::new(output), Vec::new(), false);
        while output.by_ref().take(MAX_READ).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
            let is_cut = bytes.len() as u64 == MAX_READ && !bytes.ends_with(b"\n");
            let mut text = self.masked(String::from_utf8_lossy(&bytes).trim_end());
            if is_cut {
                // The cut may have gone through a secret, whose start was then not recognised.
                text.truncate(prefix(&text, text.len().saturating_sub(3 * MAX_VALUE)).len());
                let _ = output.skip_until(b'\n');
            }
            text.truncate(prefix(&text, MAX_LINE).len());
            let mut latest = self.latest();
            latest.push_back(prefix(&text, MAX_LATEST_LINE).into());
            if latest.len() > MAX_LATEST {
                latest.pop_front();
            }
            let wants_to_write = !has_advised && READ_ONLY_SIGNS.iter().any(|sign| text.contains(sign));
            self.append(false, text);
            if wants_to_write {
                has_advised = true;
                latest.push_back(format!("(wicket: {READ_ONLY_ADVICE})"));
                self.append(true, READ_ONLY_ADVICE.into());
            }
            bytes.clear();
        }
    }

    fn masked(&self, text: &str) -> String {
        self.0.hidden.iter().fold(text.into(), |text: String, hidden| text.replace(hidden, "[secret]"))
    }

    /// A full disk must not stop the server.
    fn append(&self, is_note: bool, text: String) {
        let at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let _ = append(&self.0.path, &Line { at, is_note, text });
    }

    fn latest(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn append(path: &Path, line: &Line) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if found.len() >= MAX_FILE => fs::rename(path, older(path))?,
        Ok(_) => {}
        Err(_) => fs::create_dir_all(path.parent().unwrap_or(path))?,
    }
    let mut json = serde_json::to_vec(line)?;
    json.push(b'\n');
    File::options().append(true).create(true).open(path)?.write_all(&json)
}

fn older(path: &Path) -> PathBuf {
    path.with_extension("older")
}

/// What Node, Python and SQLite say.
const READ_ONLY_SIGNS: [&str; 4] =
    ["EROFS", "Read-only file system", "readonly database", "unable to open database file"];
const READ_ONLY_ADVICE: &str =
    "An app's own files are read-only. Name those that its server changes in app.toml, as in data = [\"db.json\"].";
const IN_URL: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A shorter line of a secret, such as a brace, tells nothing.
const MIN_HIDDEN_LINE: usize = 8;
const MAX_FILE: u64 = 1024 * 1024;
const MAX_LINE: usize = 8 * 1024;
/// A line that is kept, and the longest spelling of a secret after it.
const MAX_READ: u64 = (MAX_LINE + 3 * MAX_VALUE) as u64;
/// Enough for the end of a stack trace.
const MAX_LATEST: usize = 12;
const MAX_LATEST_LINE: usize = 300;

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(secret: &str, printed: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.log");
        Log::new(path.clone(), &[("KEY".into(), secret.into())].into()).copy_from(printed.as_bytes());
        read(&path).0.into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn a_secret_is_hidden_in_its_usual_spellings() {
        assert_eq!(
            logged("a/b\"c", "a/b\"c a%2Fb%22c\r\n{\"k\":\"a/b\\\"c\"}"),
            ["[secret] [secret]", "{\"k\":\"[secret]\"}"]
        );
        assert_eq!(logged("first line\nsecond line", "key: first line\nsecond line\n"), ["key: [secret]", "[secret]"]);
    }

    #[test]
    fn a_long_line_is_cut_and_shows_no_part_of_a_secret() {
        let secret = "s".repeat(99) + "t";
        let lines = logged(&secret, &format!("{}\n{}\nnext\n", secret.repeat(1000), "x".repeat(100_000)));
        assert!(!lines[0].contains("ss"));
        assert_eq!(lines[1..], ["x".repeat(MAX_LINE), "next".into()]);
    }

    #[test]
    fn a_write_to_the_apps_own_files_gets_advice_once() {
        assert_eq!(
            logged("unused", "Error: EROFS\nError: EROFS\n"),
            ["Error: EROFS", READ_ONLY_ADVICE, "Error: EROFS"]
        );
    }

    #[test]
    fn the_oldest_lines_go_when_the_log_is_full() {
        let printed: String = (0..1000).map(|number| format!("{number:04}{}\n", "x".repeat(4000))).collect();
        let lines = logged("unused", &printed);
        assert!((250..=520).contains(&lines.len()) && lines.last().unwrap().starts_with("0999"));
    }
}
