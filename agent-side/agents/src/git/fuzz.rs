//! What the fuzzer runs. Git itself is not started, since the folder is no repository.

use std::path::{Component, Path};

use wicket_api::Home;
use wicket_policy::{Call, analyse};

use super::push::preview;
use super::settings::Settings;
use super::work_tree::path_inside;

/// The settings and the paths that git lists. Returns whether there is a setting.
pub(crate) fn output(bytes: &[u8]) -> bool {
    for path in bytes.split(|byte| *byte == 0).filter_map(path_inside) {
        assert!(path.components().all(|part| matches!(part, Component::Normal(_))) && !path.starts_with(".git"));
    }
    let settings = Settings::parse(bytes, "include");
    for line in settings.for_stand_in().lines().filter(|line| !["[core]", "[extensions]"].contains(line)) {
        let value = line.split_once(" = ").map(|(_, value)| value).unwrap_or_default();
        assert!(["1", "true", "false", "input", "sha256", "reftable"].contains(&value), "{line} is the repository's");
    }
    settings.names().next().is_some()
}

/// A command. Returns whether it pushes.
pub(crate) fn push(command: &str) -> bool {
    let home = Home::locate(Some(Path::new("/nonexistent"))).expect("the path is short");
    let folder = Path::new("/fuzz/shop");
    let analysis = analyse(&Call::Shell { command: command.into() }, &wicket_api::call_context_of(folder, folder));
    preview(&home, command, &analysis, true).is_some()
}
