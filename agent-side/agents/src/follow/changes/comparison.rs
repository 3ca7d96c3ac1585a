//! Finds the files that differ from the baseline, and reads those that may be shown.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::baseline::Baseline;
use super::renames::Outline;
use super::rules::Rules;
use super::version::{Room, Version};
use super::work_trees::WorkTrees;
use crate::git::Error;

#[derive(Default)]
pub(super) struct Comparison {
    pub(super) files: Vec<Difference>,
    /// How many files were not looked at.
    pub(super) more: usize,
    pub(super) hidden: usize,
}

pub(super) struct Difference {
    pub(super) path: PathBuf,
    pub(super) moves_to: Option<PathBuf>,
    pub(super) old: Option<Version>,
    pub(super) new: Option<Version>,
}

/// In the order in which they get room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Edited,
    Created,
    Deleted,
}

pub(super) fn compare(
    baseline: &Baseline,
    work_trees: &WorkTrees,
    rules: &Rules,
    deadline: Instant,
) -> Result<Comparison, Error> {
    let changed = changed_paths(baseline, work_trees, deadline)?;
    let mut comparison = Comparison::default();
    let (mut shown, mut hidden) = (Vec::new(), Vec::new());
    for batch in changed.chunks(JUDGED_TOGETHER) {
        in_time(deadline)?;
        // Every deleted file is judged, since a denied one may have been moved to a name that is shown.
        if shown.len() >= MAX_FILES && batch.iter().all(|(change, _)| *change != Change::Deleted) {
            comparison.more += batch.len();
            continue;
        }
        let has_hidden = rules.hide_any(&batch.iter().map(|(_, path)| *path).collect::<Vec<_>>());
        for (change, path) in batch {
            if has_hidden && rules.hide_any(&[path]) {
                hidden.push((*change, *path));
            } else if shown.len() < MAX_FILES {
                shown.push(*path);
            } else {
                comparison.more += 1;
            }
        }
    }

    // The deleted ones come first, since it matters what they held.
    hidden.sort_by_key(|(change, _)| Reverse(*change));
    let hidden = read(&hidden.iter().map(|(_, path)| *path).collect::<Vec<_>>(), baseline, work_trees)?;
    comparison.files = read(&shown, baseline, work_trees)?;
    comparison.hidden = hidden.len();
    hide_moved_files(&mut comparison, &hidden, deadline)?;
    join_renames(&mut comparison.files, deadline);
    Ok(comparison)
}

/// Some of them may turn out to be the same once they are read.
fn changed_paths<'a>(
    baseline: &'a Baseline,
    work_trees: &'a WorkTrees,
    deadline: Instant,
) -> Result<Vec<(Change, &'a Path)>, Error> {
    let mut changed = Vec::new();
    for path in baseline.files.keys().chain(work_trees.files.keys()).collect::<BTreeSet<_>>() {
        in_time(deadline)?;
        let noted = baseline.files.get(path).map(Option::as_ref);
        let needs_content = noted.flatten().is_some_and(Version::was_read);
        let new = work_trees.on_disk(path, &mut Room::new(u64::MAX, usize::from(needs_content)));
        if noted.is_some_and(|old| is_same(old, new.as_ref())) {
            continue;
        }
        let was_committed = work_trees.files.get(path).is_some_and(Option::is_some);
        match (noted.map_or(was_committed, |old| old.is_some()), new.is_some()) {
            (true, true) => changed.push((Change::Edited, path.as_path())),
            (false, true) => changed.push((Change::Created, path)),
            (true, false) => changed.push((Change::Deleted, path)),
            (false, false) => {}
        }
    }
    // Files near the top come first, so that a folder of thousands does not crowd them out.
    changed.sort_by_cached_key(|(change, path)| (*change, path.components().count()));
    Ok(changed)
}

/// Both versions of each file that really differs.
fn read(paths: &[&Path], baseline: &Baseline, work_trees: &WorkTrees) -> Result<Vec<Difference>, Error> {
    let room = || Room::new(MAX_READ_BYTES, MAX_FILES);
    let were_clean: Vec<_> = paths.iter().copied().filter(|path| !baseline.files.contains_key(*path)).collect();
    let mut committed = work_trees.committed(&were_clean, &mut room())?;
    let mut room = room();
    let difference = |path: &&Path| Difference {
        path: path.to_path_buf(),
        moves_to: None,
        old: baseline.files.get(*path).cloned().unwrap_or_else(|| committed.remove(*path)),
        new: work_trees.on_disk(path, &mut room),
    };
    let mut files: Vec<_> = paths.iter().map(difference).collect();

    let has_windows_ends = |version: &Option<Version>| text_of(version).is_some_and(|text| text.contains("\r\n"));
    let gain_them =
        files.iter().filter(|it| it.old.is_some() && !has_windows_ends(&it.old) && has_windows_ends(&it.new));
    let converted = work_trees.with_converted_line_ends(&gain_them.map(|it| it.path.as_path()).collect::<Vec<_>>())?;
    for file in files.iter_mut().filter(|file| converted.contains(&file.path)) {
        let stored = text_of(&file.new).map(|text| text.replace("\r\n", "\n").into_bytes());
        file.new = file.new.as_ref().map(|new| Version::new(new.kind, stored));
    }
    files.retain(|file| !is_same(file.old.as_ref(), file.new.as_ref()));
    Ok(files)
}

/// Keeps a denied file hidden under its new name too.
fn hide_moved_files(comparison: &mut Comparison, hidden: &[Difference], deadline: Instant) -> Result<(), Error> {
    let deleted: Vec<_> = hidden.iter().filter(|it| it.new.is_none()).filter_map(|it| it.old.as_ref()).collect();
    if deleted.is_empty() {
        return Ok(());
    }
    let outlines: Vec<_> = deleted.iter().map(|version| Outline::of(version)).collect();
    let mut is_found = vec![false; deleted.len()];
    let mut kept = Vec::new();
    for file in std::mem::take(&mut comparison.files) {
        in_time(deadline)?;
        let new = file.new.as_ref().map(Outline::of);
        match new.and_then(|new| outlines.iter().position(|old| old.is_found_in(&new))) {
            Some(at) => {
                // A renamed file counts once, and its old name is counted already.
                let is_renamed = file.old.is_none() && !is_found[at];
                comparison.hidden += usize::from(!is_renamed);
                is_found[at] = true;
            }
            None => kept.push(file),
        }
    }
    // If it is not known what a denied file held, any new file may be that one with a line changed.
    if deleted.iter().zip(is_found).any(|(version, is_found)| version.content.is_none() && !is_found) {
        for new in kept.iter_mut().filter(|file| file.old.is_none()).filter_map(|file| file.new.as_mut()) {
            new.content = None;
        }
    }
    comparison.files = kept;
    Ok(())
}

/// Makes one entry of a deleted file and the new one that is most like it. At the deadline, the rest stay apart.
fn join_renames(files: &mut Vec<Difference>, deadline: Instant) {
    let (mut deleted, mut created) = (Vec::new(), Vec::new());
    for (at, file) in files.iter().enumerate() {
        match (&file.old, &file.new) {
            (Some(old), None) => deleted.push((at, old)),
            (None, Some(new)) => created.push((at, new)),
            _ => {}
        }
    }
    if deleted.is_empty() {
        return;
    }
    let created: Vec<_> = created.into_iter().map(|(at, new)| (at, Outline::of(new))).collect();
    let mut pairs = Vec::new();
    for (from, old) in deleted.into_iter().take_while(|_| Instant::now() < deadline) {
        let old = Outline::of(old);
        pairs.extend(created.iter().filter_map(|(to, new)| Some((Reverse(old.likeness(new)?), from, *to))));
    }
    pairs.sort_unstable();
    for (_, from, to) in pairs {
        if files[from].new.is_none() && files[to].new.is_some() {
            files[from].moves_to = Some(files[to].path.clone());
            files[from].new = files[to].new.take();
        }
    }
    files.retain(|file| file.old.is_some() || file.new.is_some());
}

fn is_same(old: Option<&Version>, new: Option<&Version>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => old.kind == new.kind && old.has_content_of(new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

fn text_of(version: &Option<Version>) -> Option<&str> {
    str::from_utf8(version.as_ref()?.content.as_deref()?).ok()
}

fn in_time(deadline: Instant) -> Result<(), Error> {
    if Instant::now() < deadline { Ok(()) } else { Err(Error::TooSlow) }
}

/// More than anyone reads on a phone.
const MAX_FILES: usize = 500;
/// For the old versions, and again for the new ones. Files beyond it have no diff.
const MAX_READ_BYTES: u64 = 16 * 1024 * 1024;
/// Well within what one analysis holds, even if each path is as long as can be.
const JUDGED_TOGETHER: usize = 16;
