//! Whether opencode, started in the current folder, would ask before it runs a command.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use super::rules::matches;
use crate::install::status::HookStatus;

/// `folder` has the user's own settings.
pub(super) fn setup_problem(folder: &Path) -> Option<HookStatus> {
    let texts = files(folder).into_iter().filter_map(|file| fs::read_to_string(file).ok());
    let (mut general, mut of_agent) = (json!({}), json!({}));
    for config in texts.chain(env::var("OPENCODE_CONFIG_CONTENT")).map(|text| parse(&text)) {
        merge_permission(&mut general, &config["permission"]);
        merge_permission(&mut of_agent, &config["agent"][DEFAULT_AGENT]["permission"]);
    }
    merge_permission(&mut general, &parse(&env::var("OPENCODE_PERMISSION").unwrap_or_default()));
    let action = action_for_commands(&of_agent).or_else(|| action_for_commands(&general));
    let advice = format!(
        "opencode runs commands without asking, so they do not reach your phone. Set \"permission\": {{\"bash\": \
         \"ask\", \"edit\": \"ask\"}} in {}, or run `wicket connect opencode --guard`.",
        folder.join(NAMES[0]).display()
    );
    (!matches!(action, Some("ask" | "deny"))).then_some(HookStatus::Unfinished(advice))
}

/// In the order in which opencode merges them.
fn files(own_folder: &Path) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let to_root = here.ancestors().position(|folder| folder.join(".git").exists()).map_or(usize::MAX, |at| at + 1);
    let project: Vec<_> = here.ancestors().take(to_root).collect();
    let hidden =
        project.iter().map(PathBuf::from).chain(wicket_api::user_home()).map(|folder| folder.join(".opencode"));
    let in_folder = |folder: &Path| NAMES.map(|name| folder.join(name));

    let mut files = vec![own_folder.join("config.json")];
    files.extend(in_folder(own_folder));
    files.extend(env::var_os("OPENCODE_CONFIG").map(PathBuf::from));
    files.extend(project.iter().rev().flat_map(|folder| in_folder(folder)));
    files.extend(hidden.chain(env::var_os("OPENCODE_CONFIG_DIR").map(PathBuf::from)).flat_map(|it| in_folder(&it)));
    files
}

fn parse(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}

pub(super) fn merge_permission(merged: &mut Value, permission: &Value) {
    match permission {
        Value::String(action) => merged["*"] = json!(action),
        Value::Object(_) => merge(merged, permission),
        _ => {}
    }
}

/// A key that is already there keeps its place, which matters because the last rule that matches decides.
fn merge(merged: &mut Value, later: &Value) {
    match later.as_object().filter(|_| merged.is_object()) {
        Some(fields) => fields.iter().for_each(|(key, value)| merge(&mut merged[key], value)),
        None => *merged = later.clone(),
    }
}

/// What happens to a command that no pattern names.
fn action_for_commands(permission: &Value) -> Option<&str> {
    let mut rules = permission.as_object()?.iter().rev().filter(|(tool, _)| matches(tool, "bash"));
    rules.find_map(|(_, rule)| rule.as_str().or(rule["*"].as_str()))
}

pub(super) const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const DEFAULT_AGENT: &str = "build";
