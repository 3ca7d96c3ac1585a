//! What the fuzzer runs. Git itself is not started, since the folder is no repository.

use std::path::{Component, Path};

use wicket_api::Home;
use wicket_policy::{Call, analyse};

use super::history::{parse_checkout, parse_commit, parse_tip, parse_totals};
use super::is_hash;
use super::push::plan::parse_refs;
use super::push::preview;
use super::settings::Settings;
use super::work_tree::{Differences, parse_blobs, parse_converted};
use crate::fuzz::PLANTED;

/// What any of git's commands prints. Returns whether a parser found something in it.
pub(crate) fn output(bytes: &[u8]) -> bool {
    settings(bytes) | files(bytes) | history(&String::from_utf8_lossy(bytes))
}

/// A command. Returns whether it pushes.
pub(crate) fn push(command: &str) -> bool {
    let home = Home::locate(Some(Path::new("/nonexistent"))).expect("the path is short");
    let folder = Path::new("/fuzz/shop");
    let analysis = analyse(&Call::Shell { command: command.into() }, &wicket_api::call_context_of(folder, folder));
    preview(&home, command, &analysis, true).is_some()
}

fn settings(bytes: &[u8]) -> bool {
    let settings = Settings::parse(bytes, "include");
    for line in settings.for_stand_in().lines().filter(|line| !["[core]", "[extensions]"].contains(line)) {
        let value = line.split_once(" = ").map(|(_, value)| value).unwrap_or_default();
        assert!(["1", "true", "false", "input", "sha256", "reftable"].contains(&value), "{line} is the repository's");
    }
    settings.names().next().is_some()
}

fn files(bytes: &[u8]) -> bool {
    let mut found = Differences::parse(bytes);
    for line in bytes.split(|byte| *byte == 0) {
        found.add_listed(line, Path::new("/fuzz/shop"), Path::new("/fuzz/shop/stand-in"));
    }
    let converted = parse_converted(bytes, true);
    let paths: Vec<_> = found.files.keys().chain(found.submodules.keys()).chain(&converted).collect();
    for path in &paths {
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        assert!(is_inside, "{path:?} is outside the work tree");
    }
    let blobs = parse_blobs(bytes).unwrap_or_default();
    assert!(blobs.values().map(Vec::len).sum::<usize>() <= bytes.len());
    !paths.is_empty() || !blobs.is_empty()
}

fn history(text: &str) -> bool {
    let commits: Vec<_> = text.lines().filter_map(parse_commit).collect();
    for commit in &commits {
        assert!(is_hash(&commit.id) && !commit.subject.contains(PLANTED), "{commit:?} would be shown");
    }
    let has_tip = text.lines().any(|line| parse_tip(line).is_some() || parse_checkout(line).is_some());
    let (_, branch) = parse_refs(&text.lines().map(String::from).collect::<Vec<_>>());
    let has_totals = parse_totals(text).added > 0;
    !commits.is_empty() || has_tip || branch.is_some() || has_totals
}
