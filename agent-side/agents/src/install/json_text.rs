//! Edits the text of JSON settings, so that every byte outside wicket's own hooks stays as it is.

use std::collections::BTreeSet;
use std::ops::Range;

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, parse_to_ast};
use serde_json::{Value, json};

use super::entries::{Dialect, Hook};

/// Takes comments, but none of the other liberties that would make an agent ignore the file.
pub(crate) fn parse_with_comments(text: &str) -> Result<Value, String> {
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_extended_string_escapes: false,
        allow_non_finite_numbers: false,
    };
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &options).map_err(|error| error.to_string())
}

/// Returns the new text, or none if the old one is already right.
pub(super) fn edit(
    text: &str,
    dialect: Dialect,
    wanted: &[Hook],
    switch: Option<&str>,
    is_ours: &impl Fn(&str) -> bool,
) -> Result<Option<String>, String> {
    let (mark, body) = text.strip_prefix('\u{feff}').map_or(("", text), |body| ("\u{feff}", body));
    let body = if body.trim().is_empty() { "{}\n" } else { body };
    let settings = match dialect {
        // The parser below would take comments too, but the agent might then ignore the whole file.
        Dialect::Claude => serde_json::from_str(body).map_err(|error| error.to_string()),
        Dialect::Gemini => parse_with_comments(body),
    };
    let settings: Value = settings.map_err(|error| format!("it is not valid JSON: {error}"))?;
    let mut new = body.to_owned();
    if let Some(switch) = switch.filter(|_| wanted.is_empty() && settings[ADDED_SWITCH].is_string()) {
        remove_setting(&mut new, ADDED_SWITCH)?;
        if settings[switch] == true {
            remove_setting(&mut new, switch)?;
        }
    }
    if !is_in_place(&settings, wanted, is_ours) {
        while let Some(range) = next_removal(&new, &root(&new)?, is_ours) {
            new.replace_range(range, "");
        }
        for hook in wanted {
            let (range, addition) = addition(&new, hook)?;
            new.replace_range(range, &addition);
        }
    }
    if let Some(switch) = switch.filter(|switch| !wanted.is_empty() && settings.get(switch).is_none()) {
        add_setting(&mut new, switch, &json!(true))?;
        if settings.get(ADDED_SWITCH).is_none() {
            add_setting(&mut new, ADDED_SWITCH, &json!(switch))?;
        }
    }
    Ok((new != body).then(|| format!("{mark}{new}")))
}

fn add_setting(text: &mut String, key: &str, value: &Value) -> Result<(), String> {
    let root = root(text)?;
    let (range, addition) = appended(text, &root, &root.properties, Some(key), value);
    text.replace_range(range, &addition);
    Ok(())
}

fn remove_setting(text: &mut String, key: &str) -> Result<(), String> {
    let root = root(text)?;
    if let Some(range) = root.get(key).map(|it| with_separator(&root.properties, it).unwrap_or(inside(&root))) {
        text.replace_range(range, "");
    }
    Ok(())
}

fn root(text: &str) -> Result<Object<'_>, String> {
    let parsed = parse_to_ast(text, &Default::default(), &Default::default()).map_err(|error| error.to_string())?;
    let Some(Node::Object(root)) = parsed.value else { return Err("it does not hold a JSON object".into()) };
    // Readers disagree on which of two such keys counts.
    for object in [Some(&root), root.get_object("hooks")].into_iter().flatten() {
        let mut names = BTreeSet::new();
        if let Some(twice) =
            object.properties.iter().map(|property| property.name.as_str()).find(|name| !names.insert(*name))
        {
            return Err(format!("it has \"{twice}\" twice"));
        }
    }
    Ok(root)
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
    let is_present =
        |wanted: &Hook| present.iter().any(|(event, hook)| *event == wanted.event && *hook == wanted.entry);
    present.len() == wanted.len() && wanted.iter().all(is_present)
}

/// The text of one of our hooks or, where it is alone there, of its group, its event or the whole table.
fn next_removal(text: &str, root: &Object<'_>, is_ours: &impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let is_our_hook = |hook: &Node<'_>| {
        hook.as_object().and_then(|hook| hook.get_string("command")).is_some_and(|command| is_ours(&command.value))
    };
    let table = root.get("hooks")?;
    let events = root.get_object("hooks")?;
    events.properties.iter().find_map(|event| {
        let groups = &event.value.as_array()?.elements;
        groups.iter().find_map(|group| {
            let hooks = &group.as_object()?.get_array("hooks")?.elements;
            let removal = with_separator(hooks, hooks.iter().find(|hook| is_our_hook(hook))?)
                .or_else(|| with_separator(groups, group))
                .or_else(|| with_separator(&events.properties, event))
                .or_else(|| with_separator(&root.properties, table));
            let has_comment = has_comment(&text[inside(root).start..table.start()])
                || has_comment(&text[table.end()..inside(root).end]);
            Some(removal.unwrap_or(if has_comment { table.start()..table.end() } else { inside(root) }))
        })
    })
}

/// An item and the comma that joins it to a neighbour, unless it has none.
fn with_separator<T: Ranged>(items: &[T], item: &T) -> Option<Range<usize>> {
    let before = items.iter().rfind(|other| other.start() < item.start());
    let after = items.iter().find(|other| other.start() > item.start());
    before.map(|before| before.end()..item.end()).or_else(|| Some(item.start()..after?.start()))
}

/// Where a hook goes, and its text there, with whichever of the levels around it are missing.
fn addition(text: &str, Hook { event, entry }: &Hook) -> Result<(Range<usize>, String), String> {
    let root = root(text)?;
    let group = json!({ "hooks": [entry] });
    let Some(table) = root.get("hooks") else {
        let table = json!({ *event: [group] });
        if text[inside(&root)].trim().is_empty() {
            return Ok((root.start()..root.end(), format!("{:#}", json!({ "hooks": table }))));
        }
        return Ok(appended(text, &root, &root.properties, Some("hooks"), &table));
    };
    let events = table.value.as_object().ok_or("its \"hooks\" is not an object")?;
    let Some(listed) = events.get(event) else {
        return Ok(appended(text, events, &events.properties, Some(event), &json!([group])));
    };
    let groups = listed.value.as_array().ok_or_else(|| format!("its hooks for {event} are not a list"))?;
    Ok(appended(text, groups, &groups.elements, None, &group))
}

/// A further item, laid out like the last one. Removing it with its separator restores every byte.
fn appended(
    text: &str,
    container: &impl Ranged,
    items: &[impl Ranged],
    key: Option<&str>,
    value: &Value,
) -> (Range<usize>, String) {
    let key = key.map(|key| format!("\"{key}\": ")).unwrap_or_default();
    let Some(last) = items.last() else {
        let inside = inside(container);
        let end = if has_comment(&text[inside.clone()]) { inside.start } else { inside.end };
        return (inside.start..end, format!("{key}{value}"));
    };
    let space = &text[text[..last.start()].trim_end().len()..last.start()];
    let value = match space.rfind('\n') {
        Some(at) => format!("{value:#}").replace('\n', &space[at - usize::from(space[..at].ends_with('\r'))..]),
        None => value.to_string(),
    };
    (last.end()..last.end(), format!(",{space}{key}{value}"))
}

/// Whether the text between a container's items holds one.
fn has_comment(between: &str) -> bool {
    between.contains('/')
}

fn inside(container: &impl Ranged) -> Range<usize> {
    container.start() + 1..container.end() - 1
}

/// The setting that names a switch which `connect` added, so that `disconnect` removes none of the user's own.
const ADDED_SWITCH: &str = "addedByWicket";

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str, command: Option<&str>) -> Result<Option<String>, String> {
        let hooks = ["Stop", "PermissionRequest"]
            .into_iter()
            .filter_map(|event| Some(Hook { event, entry: json!({"command": command?}) }));
        edit(text, Dialect::Claude, &hooks.collect::<Vec<_>>(), Some("careful"), &|command| command.starts_with("ours"))
    }

    const USERS: &str = "{\n\t\"z\": 1.50,\n\t\"big\": 123456789012345678901234567890,\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"say \\u00e9\"}]}\n\t\t],\n\t\t\"Empty\": []\n\t},\n\t\"a\": []\n}\n";

    #[test]
    fn adding_twice_changes_nothing_and_removing_restores_every_byte() {
        let windows = format!("\u{feff}{}", USERS.replace('\n', "\r\n"));
        for original in
            [USERS, &windows, "{\n  \"model\": \"opus\"\n}", "{}\n", r#"{"é":1,"hooks":{"Stop":[{"hooks":[]}]}}"#]
        {
            let added = set(original, Some("ours \"1\"")).unwrap().unwrap();
            let parsed: Value = serde_json::from_str(added.trim_start_matches('\u{feff}')).unwrap();
            assert_eq!(parsed["hooks"]["PermissionRequest"][0]["hooks"][0]["command"], "ours \"1\"");
            assert_eq!(set(&added, Some("ours \"1\"")), Ok(None));
            assert_eq!(set(&added, None).unwrap().unwrap(), original);
            assert_eq!(set(original, None), Ok(None));
        }
    }

    #[test]
    fn a_switch_is_added_with_the_hooks_and_the_users_own_value_stays() {
        let switch = |text: &str| serde_json::from_str::<Value>(text).unwrap()["careful"].take();
        let added = set("{}", Some("ours")).unwrap().unwrap();
        assert_eq!(switch(&added), true);

        let turned_off = added.replace("true", "false");
        assert_eq!(set(&turned_off, Some("ours")), Ok(None));
        assert_eq!(switch(&set(&turned_off, None).unwrap().unwrap()), false);

        for own in [r#"{"careful": true}"#, r#"{"careful": false}"#] {
            let connected = set(own, Some("ours")).unwrap().unwrap();
            assert_eq!(switch(&connected), switch(own));
            assert_eq!(set(&connected, None).unwrap().unwrap(), own);
        }
    }

    #[test]
    fn comments_stay_where_the_agent_allows_them() {
        let hooks = [Hook { event: "BeforeTool", entry: json!({"command": "ours"}) }];
        let set = |text: &str, hooks| edit(text, Dialect::Gemini, hooks, None, &|command| command == "ours");
        for original in ["// Mine\n{\n  /* a */ \"a\": 1 // one\n}\n", "{\n  // \"a\": 1\n}\n"] {
            let added = set(original, &hooks).unwrap().unwrap();
            assert_eq!(parse_with_comments(&added).unwrap()["hooks"]["BeforeTool"][0]["hooks"][0]["command"], "ours");
            assert_eq!(set(&added, &[]).unwrap().unwrap(), original);
            assert!(self::set(original, Some("ours")).is_err());
        }
        assert!(set("{\"a\": 1,}", &hooks).is_err());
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
