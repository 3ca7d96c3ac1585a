//! Tells a prompt that the user asked for, with an `ask` rule or a hook, from one of Claude Code's own.
//!
//! A request gives no reason. But Claude Code suggests a way to stop asking whenever there is one, so a request without
//! `permission_suggestions` was asked for. That sign is wrong in two ways, and the settings decide those cases:
//!
//! - A fetch, or one part of a compound command, can match an `ask` rule and still come with suggestions.
//! - Claude Code suggests nothing for some ordinary compound commands, such as `cd app && git status`.
//!
//! They also decide for another program that uses this hook format, since it may never suggest anything.

use serde_json::Value;

use super::config::{Config, Run, read_json};
use super::definitions;

/// Why this `PermissionRequest` is for a person, unless it is an ordinary one.
pub(super) fn reason(payload: &Value, run: &Run) -> Option<String> {
    let tool = payload["tool_name"].as_str()?;
    let input = &payload["tool_input"];
    let suggestions = payload["permission_suggestions"].as_array();
    let has_suggestion = suggestions.is_some_and(|suggestions| !suggestions.is_empty());
    let command = input["command"].as_str().filter(|_| SHELL_TOOLS.contains(&tool));
    let is_compound = command.is_some_and(|command| command.contains(OPERATORS));
    let skips_prompts = payload["permission_mode"] == "bypassPermissions" || payload["permission_mode"] == "dontAsk";

    let config = run.config();
    let is_plain_command_without_rule = command.is_some() && !is_compound && has_suggestion;
    let matching_rule = config.permissions("ask").find(|rule| may_match(rule, tool, input));
    if let Some(rule) = matching_rule.filter(|_| !is_plain_command_without_rule) {
        return Some(format!("Claude Code's settings have the ask rule {rule}"));
    }
    if skips_prompts {
        return Some("Claude Code asks about this although its prompts are skipped".into());
    }
    let may_have_path_rule = || command.is_none() && config.permissions("ask").any(|rule| !rule.starts_with("Bash"));
    let settings_decide = is_compound || !run.is_claude_code && !config.is_incomplete && !may_have_path_rule();
    let is_ordinary_without_suggestions = || settings_decide && !has_other_hook(run, &config, tool);
    if suggestions.is_none() && !is_ordinary_without_suggestions() {
        return Some("an ask rule, a hook or a safety check of Claude Code's calls for it".into());
    }
    let needs_settings = is_compound || tool == "WebFetch";
    (needs_settings && (config.is_incomplete || run.may_have_unseen_settings()))
        .then(|| "some of Claude Code's settings cannot be read, and may have an ask rule for it".into())
}

/// Errs towards a match. Rules about paths are left to the missing suggestions, which are reliable for them.
fn may_match(rule: &str, tool: &str, input: &Value) -> bool {
    let (name, content) = rule.trim().split_once('(').unwrap_or((rule.trim(), "*)"));
    let content = content.strip_suffix(')').unwrap_or(content).trim();
    let is_same_tool = is_glob_match(name, tool);
    let is_its_server = name.starts_with("mcp__") && tool.starts_with(&format!("{name}__"));
    let is_run_by_bash = name == "Bash" && tool == "Monitor" && input["command"].is_string();
    if !(is_same_tool || is_its_server || is_run_by_bash) {
        return false;
    }
    if content.is_empty() || content == "*" {
        return true;
    }
    let field = content.split_once(':').and_then(|(field, wanted)| Some((input.get(field.trim())?, wanted.trim())));
    if let Some((value, wanted)) = field {
        return is_glob_match(wanted, &value.as_str().map_or_else(|| value.to_string(), String::from));
    }
    match (input["command"].as_str(), input["url"].as_str()) {
        (Some(command), _) => holds_command(command, content),
        (_, Some(url)) => content.strip_prefix("domain:").is_none_or(|domain| is_in_domain(url, domain)),
        _ => false,
    }
}

/// Whether the pattern fits from the start of any word, whatever follows it.
fn holds_command(command: &str, pattern: &str) -> bool {
    let words = |text: &str| {
        let bare = text.replace("\\\n", "").replace(['"', '\'', '\\'], "").replace(OPERATORS, " ");
        bare.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let start = pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")).unwrap_or(pattern);
    is_glob_match(&format!("* {} *", words(start)), &format!(" {} ", words(command)))
}

fn is_in_domain(url: &str, domain: &str) -> bool {
    let normalise_name = |host: &str| host.trim().trim_end_matches('.').to_lowercase();
    let host = url::Url::parse(url).ok().and_then(|url| url.host_str().map(normalise_name));
    host.is_none_or(|host| is_glob_match(&normalise_name(domain), &host))
}

/// Only `*` is special.
fn is_glob_match(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// Whether a `PreToolUse` hook other than wicket's may have seen the call.
fn has_other_hook(run: &Run, config: &Config, tool: &str) -> bool {
    let in_plugin = |folder: &std::path::PathBuf| {
        let hooks = read_json(&folder.join("hooks/hooks.json")).unwrap_or_default();
        let manifest = read_json(&folder.join(".claude-plugin/plugin.json")).unwrap_or_default();
        let is_marketplace = folder.join(".claude-plugin/marketplace.json").exists();
        lists_other_hook(&hooks, tool) || !manifest["hooks"].is_null() || (is_marketplace && manifest.is_null())
    };
    config.settings.iter().any(|settings| lists_other_hook(settings, tool))
        || run.plugin_folders(config).iter().any(in_plugin)
        || definitions::any_declares(run, config, "PreToolUse")
}

fn lists_other_hook(settings: &Value, tool: &str) -> bool {
    let covers_tool = |group: &&Value| {
        let matcher = group["matcher"].as_str().unwrap_or_default();
        let is_list_of_names = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_|, ".contains(c));
        matcher.is_empty() || !is_list_of_names || matcher.contains(tool)
    };
    let is_ours = |hook: &Value| {
        let words = shlex::split(hook["command"].as_str().unwrap_or_default()).unwrap_or_default();
        matches!(words.as_slice(), [_, hook, agent, ..] if hook == "hook" && agent == "claude")
    };
    let groups = settings["hooks"]["PreToolUse"].as_array().into_iter().flatten().filter(covers_tool);
    groups.filter_map(|group| group["hooks"].as_array()).flatten().any(|hook| !is_ours(hook))
}

const SHELL_TOOLS: [&str; 3] = ["Bash", "Monitor", "PowerShell"];
/// What joins, nests or redirects commands.
const OPERATORS: [char; 9] = [';', '&', '|', '(', ')', '<', '>', '`', '\n'];
