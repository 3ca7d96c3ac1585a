//! Whether Codex would run wicket's hooks. Its `config.toml` has a hash of each hook that the user has trusted.

use std::path::{Path, PathBuf};
use std::{env, fs};

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::install::status::{HookStatus, InstalledHook};

/// What keeps the hooks in `file`, whose text is `settings`, from running.
pub(super) fn setup_problem(file: &Path, settings: &str) -> Option<HookStatus> {
    let config_file = file.with_file_name("config.toml");
    let Ok(config) = toml::from_str::<Value>(&fs::read_to_string(&config_file).unwrap_or_default()) else {
        return Some(HookStatus::Blocked(format!("Codex cannot start, since {} is not TOML.", config_file.display())));
    };
    let features = &config["features"];
    if features["hooks"].as_bool().or(features["codex_hooks"].as_bool()) == Some(false) {
        let file = config_file.display();
        return Some(HookStatus::Blocked(format!(
            "Codex runs no hooks. Set `hooks = true` under [features] in {file}."
        )));
    }
    let Ok(settings) = serde_json::from_str::<Value>(settings) else {
        return Some(HookStatus::Blocked(format!("Codex runs no hooks, since {} is not JSON.", file.display())));
    };
    let (file, mut is_trusted) = (as_codex_names(file), true);
    for (key, hash) in own_hooks(&settings) {
        let state = &config["hooks"]["state"][format!("{}:{key}", file.display())];
        if state["enabled"] == false {
            return Some(HookStatus::Blocked(TURNED_OFF.into()));
        }
        is_trusted &= state["trusted_hash"] == hash;
    }
    (!is_trusted).then(|| HookStatus::Unfinished(UNTRUSTED.into()))
}

/// Changes Codex's `states` of hooks for a copy of its hooks file, which is given by its path and its text. wicket's hooks
/// there become trusted, and each other hook keeps the state that it had in the original.
pub(super) fn trust_copy(states: &mut Value, original: (&Path, &Value), copy: (&Path, &str)) {
    let copied: Value = serde_json::from_str(copy.1).unwrap_or_default();
    let name = |file: &Path, key: &str| format!("{}:{key}", file.display());
    let others = |settings| hooks(settings).into_iter().filter(|(.., hook)| !is_own(hook)).map(|(key, ..)| key);
    let old_states = states.clone();
    if let Some(states) = states.as_object_mut() {
        states.retain(|key, _| !key.starts_with(&name(copy.0, "")));
    }
    for (old_key, new_key) in others(original.1).zip(others(&copied)) {
        if let Some(state) = old_states.get(name(&as_codex_names(original.0), &old_key)) {
            states[name(copy.0, &new_key)] = state.clone();
        }
    }
    for (key, hash) in own_hooks(&copied) {
        states[name(copy.0, &key)] = json!({ "trusted_hash": hash });
    }
}

/// Each hook of wicket's: its key after the file's name, and its hash.
fn own_hooks(settings: &Value) -> Vec<(String, String)> {
    let own = hooks(settings).into_iter().filter(|(.., hook)| is_own(hook));
    own.map(|(key, event, hook)| (key, hash(&event, hook))).collect()
}

/// Each hook, with its key after the file's name and its event.
fn hooks(settings: &Value) -> Vec<(String, String, Value)> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default().into_iter().enumerate();
    let mut events: Vec<_> = settings["hooks"].as_object().into_iter().flatten().collect();
    events.sort_by_key(|(event, _)| *event);
    let mut hooks = Vec::new();
    for (event, groups) in events {
        let event = snake_case(event);
        for (group_index, group) in list(groups) {
            for (index, hook) in list(&group["hooks"]) {
                hooks.push((format!("{event}:{group_index}:{index}"), event.clone(), hook));
            }
        }
    }
    hooks
}

fn is_own(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split);
    words.is_some_and(|words| InstalledHook::parse(&words, "codex").is_some())
}

/// As Codex works it out for a hook in the form that `connect` writes.
fn hash(event: &str, mut hook: Value) -> String {
    hook["async"] = json!(hook["async"] == true);
    let mut identity = json!({ "event_name": event, "hooks": [hook] });
    identity.sort_all_objects();
    format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(identity.to_string())))
}

/// Codex follows links in `CODEX_HOME`, but not in its default.
fn as_codex_names(file: &Path) -> PathBuf {
    let home = env::var_os("CODEX_HOME").and_then(|home| fs::canonicalize(home).ok());
    home.zip(file.file_name()).map_or_else(|| file.into(), |(home, name)| home.join(name))
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

const UNTRUSTED: &str = "Codex skips wicket's hooks until you trust them as they are now, so no prompt reaches your \
                         phone and no rule applies. Start Codex, type /hooks, and trust wicket's.";
const TURNED_OFF: &str = "A hook of wicket's is turned off in Codex. Start Codex, type /hooks, and turn it on.";
