//! Adds wicket's hooks to an agent's JSON settings and takes them out, leaving all other text as it is.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde_json::Value;

use crate::Error;
use crate::home::replace_file;

/// What editing a settings file did.
#[derive(Debug)]
pub struct Change {
    /// The file.
    pub path: PathBuf,
    /// Whether it had to be written.
    pub changed: bool,
}

/// One hook: its event, its shell command, and the seconds that the agent waits for it.
pub(super) struct Hook {
    pub(super) event: &'static str,
    pub(super) command: String,
    pub(super) timeout: u32,
}

/// Makes `wanted` the only hooks in the file whose command `is_ours`.
pub(super) fn set_hooks(path: PathBuf, wanted: &[Hook], is_ours: impl Fn(&str) -> bool) -> Result<Change, Error> {
    // Dotfile managers leave a link here, which must stay one.
    let target = follow_links(&path).map_err(Error::at(&path))?;
    let old = match fs::read(&target) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(Error::at(&path))?,
    };
    let edited =
        str::from_utf8(&old).map_err(|_| "it is not saved as UTF-8".into()).and_then(|old| edit(old, wanted, &is_ours));
    let Some(new) = edited.map_err(|cause| Error::Settings { path: path.clone(), cause })? else {
        return Ok(Change { path, changed: false });
    };
    if let Some(folder) = target.parent() {
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
    }
    replace_file(&target, new.as_bytes())?;
    Ok(Change { path, changed: true })
}

fn follow_links(path: &Path) -> std::io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(path.into()),
        resolved => resolved,
    }
}

/// Returns the new text, or none if the old one is already right.
fn edit(text: &str, wanted: &[Hook], is_ours: &impl Fn(&str) -> bool) -> Result<Option<String>, String> {
    let (mark, body) = text.strip_prefix('\u{feff}').map_or(("", text), |body| ("\u{feff}", body));
    let body = if body.trim().is_empty() { "{}\n" } else { body };
    // The editor below would take comments too, but the agent might then ignore the whole file.
    let settings: Value = serde_json::from_str(body).map_err(|error| format!("it is not valid JSON: {error}"))?;
    if is_in_place(&settings, wanted, is_ours) {
        return Ok(None);
    }
    let tree = CstRootNode::parse(body, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let root = tree.object_value().ok_or("it does not hold a JSON object")?;
    if root.properties().iter().filter(|property| property.decoded_name().as_deref() == Some("hooks")).count() > 1 {
        return Err("it has \"hooks\" twice".into());
    }
    remove_ours(&root, is_ours);
    for Hook { event, command, timeout } in wanted {
        let events = root.object_value_or_create("hooks").ok_or("its \"hooks\" is not an object")?;
        let groups =
            events.array_value_or_create(event).ok_or_else(|| format!("its hooks for {event} are not a list"))?;
        let (command, timeout) = (command.as_str(), *timeout);
        groups.append(json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }));
    }
    if root.properties().is_empty() {
        tree.set_value(json!({}));
    }
    Ok(Some(format!("{mark}{tree}")))
}

fn is_in_place(settings: &Value, wanted: &[Hook], is_ours: &impl Fn(&str) -> bool) -> bool {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut present = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for hook in items(groups).iter().flat_map(|group| items(&group["hooks"])) {
            if hook["command"].as_str().is_some_and(is_ours) {
                present.push((event, hook));
            }
        }
    }
    let is_present = |wanted: &Hook| {
        (present.iter()).any(|(event, hook)| {
            *event == wanted.event && hook["command"] == wanted.command && hook["timeout"] == wanted.timeout
        })
    };
    present.len() == wanted.len() && wanted.iter().all(is_present)
}

/// Also removes each group, event and table that this leaves empty.
fn remove_ours(root: &CstObject, is_ours: &impl Fn(&str) -> bool) {
    let Some(events) = root.object_value("hooks") else { return };
    let is_our_hook = |hook: &CstNode| {
        let command =
            hook.as_object().and_then(|hook| hook.get("command")?.value()?.as_string_lit()?.decoded_value().ok());
        command.is_some_and(|command| is_ours(&command))
    };
    let empties_group = |group: &CstNode| {
        let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
        hooks.is_some_and(|hooks| remove_where(hooks.elements(), is_our_hook, CstNode::remove))
    };
    let emptied = remove_where(
        events.properties(),
        |event| {
            event.array_value().is_some_and(|groups| remove_where(groups.elements(), empties_group, CstNode::remove))
        },
        |event| event.remove(),
    );
    if let Some(table) = root.get("hooks").filter(|_| emptied) {
        table.remove();
    }
}

/// Returns whether there were items, and none is left.
fn remove_where<T>(items: Vec<T>, matches: impl Fn(&T) -> bool, remove: impl Fn(T)) -> bool {
    let count = items.len();
    let removed = items.into_iter().filter(matches).map(remove).count();
    count > 0 && removed == count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str, command: Option<&str>) -> Result<Option<String>, String> {
        let hooks = ["Stop", "PermissionRequest"]
            .into_iter()
            .filter_map(|event| Some(Hook { event, command: command?.into(), timeout: 5 }));
        edit(text, &hooks.collect::<Vec<_>>(), &|command| command.starts_with("ours"))
    }

    const USERS: &str = "{\n\t\"z\": 1.50,\n\t\"big\": 123456789012345678901234567890,\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"say \\u00e9\"}]}\n\t\t],\n\t\t\"Empty\": []\n\t},\n\t\"a\": []\n}\n";

    #[test]
    fn adding_twice_changes_nothing_and_removing_restores_every_byte() {
        let windows = format!("\u{feff}{}", USERS.replace('\n', "\r\n"));
        for original in [USERS, &windows, "{\n  \"model\": \"opus\"\n}", "{}\n"] {
            let added = set(original, Some("ours \"1\"")).unwrap().unwrap();
            let parsed: Value = serde_json::from_str(added.trim_start_matches('\u{feff}')).unwrap();
            assert_eq!(parsed["hooks"]["PermissionRequest"][0]["hooks"][0]["command"], "ours \"1\"");
            assert_eq!(set(&added, Some("ours \"1\"")), Ok(None));
            assert_eq!(set(&added, None).unwrap().unwrap(), original);
            assert_eq!(set(original, None), Ok(None));
        }
    }

    #[test]
    fn an_older_command_is_replaced() {
        let older = set(USERS, Some("ours 1")).unwrap().unwrap();
        assert_eq!(set(&older, Some("ours 2")), set(USERS, Some("ours 2")));
    }

    #[test]
    fn a_hook_that_shares_our_group_stays() {
        let shared = r#"{"hooks":{"Stop":[{"hooks":[{"command":"ours"},{"command":"theirs"}]}]}}"#;
        assert_eq!(set(shared, None).unwrap().unwrap(), r#"{"hooks":{"Stop":[{"hooks":[{"command":"theirs"}]}]}}"#);
    }

    #[test]
    fn files_of_another_shape_are_refused() {
        for (text, cause) in [
            ("{\n\"a\": 1,\n}", "line 3"),
            ("[]", "not hold a JSON object"),
            (r#"{"hooks": []}"#, "is not an object"),
            (r#"{"hooks": {"Stop": {}}}"#, "Stop are not a list"),
            (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        ] {
            let error = set(text, Some("ours")).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
