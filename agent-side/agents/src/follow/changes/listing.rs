//! Puts a comparison into the form that phones are sent: as diffs, masked, and cut to fit one message.

use std::time::Instant;

use serde::Serialize;
use wicket_api::secrets::mask_all;
use wicket_pairing::conversation::{ChangedFile, Changes, MAX_CHANGES};
use wicket_pairing::prompt::FileChange;
use wicket_pairing::text;

use super::comparison::{Comparison, Difference};
use super::version::Version;
use crate::call::edit::unified_diff;
use crate::git::history::Log;
use crate::git::work_tree::Kind;

/// Files that come after the deadline get no diff.
pub(super) fn list(comparison: Comparison, log: Log, deadline: Instant) -> Changes {
    let mut changes = Changes {
        more_commits: number(log.more),
        commits: log.commits,
        hidden_files: number(comparison.hidden),
        ..Changes::default()
    };
    // Each name gets its room before any diff does.
    let mut room = MAX_CHANGES.saturating_sub(json_size(&changes) + NUMBERS_SIZE);
    for file in &comparison.files {
        let entry = entry(file);
        let Some(left) = room.checked_sub(json_size(&entry) + NUMBERS_SIZE) else { break };
        room = left;
        changes.files.push(entry);
    }
    changes.more_files = number(comparison.more + comparison.files.len() - changes.files.len());
    for (entry, file) in changes.files.iter_mut().zip(&comparison.files) {
        if Instant::now() < deadline {
            add_diff(entry, file, &mut room);
        }
    }
    changes.files.sort_by(|one, other| one.change.path.cmp(&other.change.path));
    changes
}

/// It counts as cut until it has its diff.
fn entry(file: &Difference) -> ChangedFile {
    let is_binary = [&file.old, &file.new].into_iter().flatten().any(is_binary);
    let change = FileChange {
        path: file.path.to_string_lossy().into_owned(),
        creates: file.old.is_none(),
        deletes: file.new.is_none(),
        moves_to: file.moves_to.as_ref().map(|path| path.to_string_lossy().into_owned()),
        diff: String::new(),
    };
    ChangedFile { change, added: 0, removed: 0, is_binary, is_cut: !is_binary }
}

fn add_diff(entry: &mut ChangedFile, file: &Difference, room: &mut usize) {
    if entry.is_binary {
        return;
    }
    let is_same = file.old.as_ref().zip(file.new.as_ref()).is_some_and(|(old, new)| old.has_content_of(new));
    let texts = if is_same { Some(Default::default()) } else { text_of(&file.old).zip(text_of(&file.new)) };
    let Some((old, new)) = texts else { return };
    let mut diff = unified_diff(&old, &new);
    let count = |sign: char| number(diff.split('\n').filter(|line| line.starts_with(sign)).count());
    (entry.added, entry.removed) = (count('+'), count('-'));

    // A hunk from the middle of a private key has nothing that tells it for one.
    let mut is_whole = true;
    if [&old, &new].iter().any(|text| text.contains("PRIVATE KEY")) {
        if old.len() + new.len() > MAX_FILE_WITH_KEY {
            return;
        }
        let masked = unified_diff(&mask_all(&old), &mask_all(&new));
        is_whole = masked.split('\n').count() == diff.split('\n').count();
        diff = masked;
    }
    diff += note(file);

    let shown = whole_lines(&diff, MAX_DIFF.min(*room));
    let masked = mask_all(shown);
    let mut fitting = masked.as_str();
    while json_size(&fitting) > *room && !fitting.is_empty() {
        fitting = whole_lines(fitting, fitting.len() / 2);
    }
    *room = room.saturating_sub(json_size(&fitting));
    entry.is_cut = !is_whole || shown.len() < diff.len() || fitting.len() < masked.len();
    entry.change.diff = fitting.into();
}

/// What the lines cannot show, in the form of a diff's own remarks.
fn note(file: &Difference) -> &'static str {
    match [&file.old, &file.new].map(|version| version.as_ref().map(|version| version.kind)) {
        [_, Some(Kind::Link)] => "\\ A symbolic link\n",
        [Some(Kind::Link), _] => "\\ It was a symbolic link\n",
        [Some(Kind::File), Some(Kind::Executable)] => "\\ Now executable\n",
        [Some(Kind::Executable), Some(Kind::File)] => "\\ No longer executable\n",
        _ => "",
    }
}

/// `None` if the file is there, and its content is not known.
fn text_of(version: &Option<Version>) -> Option<String> {
    let Some(version) = version else { return Some(String::new()) };
    let text = String::from_utf8_lossy(version.content.as_deref()?);
    Some(if version.kind == Kind::Link { format!("{text}\n") } else { text.into_owned() })
}

fn is_binary(version: &Version) -> bool {
    version.content.as_ref().is_some_and(|content| content.contains(&0))
}

/// A line is never cut, since half a secret is harder to find.
fn whole_lines(diff: &str, bytes: usize) -> &str {
    let start = text::prefix(diff, bytes);
    &start[..start.rfind('\n').map_or(0, |end| end + 1)]
}

fn json_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(MAX_CHANGES, |json| json.len())
}

fn number(count: usize) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}

/// Bytes: about 1,500 lines, and a twelfth of the message.
const MAX_DIFF: usize = 64 * 1024;
/// Bytes of both versions. Such a file is masked whole, which is slow.
const MAX_FILE_WITH_KEY: usize = 256 * 1024;
/// Room for the counts that are filled in later.
const NUMBERS_SIZE: usize = 24;
