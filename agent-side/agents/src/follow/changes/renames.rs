//! Tells which new file is an old one under another name.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::version::Version;

/// A version, prepared for many comparisons.
pub(super) struct Outline<'a> {
    version: &'a Version,
    /// For the hash of each line, how many bytes such lines make up.
    lines: HashMap<u64, usize>,
    size: usize,
}

impl<'a> Outline<'a> {
    pub(super) fn of(version: &'a Version) -> Self {
        let mut lines = HashMap::new();
        for line in version.content.as_deref().unwrap_or_default().split(|byte| *byte == b'\n') {
            let (line, mut hasher) = (line.trim_ascii(), DefaultHasher::new());
            line.hash(&mut hasher);
            *lines.entry(hasher.finish()).or_default() += line.len();
        }
        Self { version, size: lines.values().sum(), lines }
    }

    /// How alike the two are, in per cent, if that is enough to call one a renaming of the other.
    pub(super) fn likeness(&self, other: &Self) -> Option<usize> {
        // Empty files are all alike.
        if self.version.content.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        if self.version.has_content_of(other.version) {
            return Some(IDENTICAL);
        }
        let share = (self.shared_with(other) * 100).checked_div(self.size.max(other.size))?;
        (share >= MIN_SHARE).then_some(share)
    }

    /// Whether much of this is in the other, whatever else that holds.
    pub(super) fn is_found_in(&self, other: &Self) -> bool {
        let share = (self.shared_with(other) * 100).checked_div(self.size);
        self.likeness(other).is_some() || share.is_some_and(|share| share >= MIN_SHARE)
    }

    fn shared_with(&self, other: &Self) -> usize {
        let (few, many) = if self.lines.len() <= other.lines.len() { (self, other) } else { (other, self) };
        few.lines.iter().filter_map(|(line, bytes)| Some(*many.lines.get(line)?.min(bytes))).sum()
    }
}

/// Per cent, as in git.
const MIN_SHARE: usize = 50;
/// Above any share, since files with the same lines can still differ.
const IDENTICAL: usize = 101;
