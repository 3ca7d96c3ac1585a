//! Tool calls and their results, as a transcript has them. No file is read, since it may have changed since.

use serde_json::Value;
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::Action;

use crate::call::edit::{fragment_diff, unified_diff};
use crate::call::{ToolAction, questions};
use crate::claude::requests::{inside, without_blocks};
use crate::claude::tools::{ASK_USER_QUESTION, EXIT_PLAN_MODE};
use crate::json::text;

/// The entry for a `tool_use` block.
pub(super) fn call(block: &Value) -> Option<Item> {
    let (tool, input) = (text(&block["name"])?, &block["input"]);
    let whole = || Action::Tool { name: tool.clone(), input: format!("{input:#}") };
    let action = known_action(&tool, input).unwrap_or_else(whole);
    Some(Item::Call { id: text(&block["id"])?, tool, action, cut: 0 })
}

/// An edit's entry once more, now that its result says where in the file it is and whether the file is new.
pub(super) fn finished_edit(id: &str, details: &Value) -> Option<Item> {
    let (path, hunks) = (text(&details["filePath"])?, details["structuredPatch"].as_array()?);
    let creates = details["type"] == "create";
    let mut diff = if creates { unified_diff("", details["content"].as_str()?) } else { String::new() };
    for hunk in hunks.iter().filter(|_| !creates) {
        let [old, old_lines, new, new_lines] =
            ["oldStart", "oldLines", "newStart", "newLines"].map(|it| hunk[it].as_u64());
        diff += &format!("@@ -{},{} +{},{} @@\n", old?, old_lines?, new?, new_lines?);
        for line in hunk["lines"].as_array()? {
            diff += &format!("{}\n", line.as_str()?);
        }
    }
    let tool = match () {
        () if details["type"].is_string() => "Write",
        () if details["edits"].is_array() => "MultiEdit",
        () => "Edit",
    };
    let action = (!diff.is_empty() || creates).then_some(Action::Edit { path, creates, diff })?;
    Some(Item::Call { id: id.into(), tool: tool.into(), action, cut: 0 })
}

/// The entry for a `tool_result` block. `details` is what the transcript keeps beside it.
pub(super) fn result(call: &str, block: &Value, details: &Value) -> Item {
    let failed = block["is_error"] == true;
    let told = without_blocks(&text_of(&block["content"]), "system-reminder");
    let told = inside(&told, "tool_use_error").filter(|_| failed).unwrap_or(told.trim_end());
    let (first_line, rest) = told.split_once('\n').unwrap_or((told, ""));
    let failure_code = first_line.strip_prefix("Exit code ").and_then(|code| code.parse().ok()).filter(|_| failed);
    let (output, exit_code) = match (failure_code, details["stdout"].as_str()) {
        (Some(code), _) => (rest.into(), Some(code)),
        _ if details["status"] == "async_launched" || details["backgroundTaskId"].is_string() => {
            ("It goes on in the background.".into(), None)
        }
        (None, Some(stdout)) if !failed && details["isImage"] != true => {
            let stderr = details["stderr"].as_str().unwrap_or_default();
            // Claude Code takes some other codes for a success too, such as the 1 of a `grep` that finds nothing.
            let is_zero = details["interrupted"] != true && details["returnCodeInterpretation"].is_null();
            (format!("{stdout}\n{stderr}").trim_matches('\n').into(), is_zero.then_some(0))
        }
        _ if details["agentId"].is_string() && details["content"].is_array() => (text_of(&details["content"]), None),
        _ => (told.into(), None),
    };
    Item::Result { call: call.into(), output, exit_code, failed, cut: 0 }
}

/// The words of a message's content, which is a text or a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten();
    let words = blocks.filter_map(|block| block["text"].as_str().or((block["type"] == "image").then_some("[Image]")));
    text(content).unwrap_or_else(|| words.collect::<Vec<_>>().join("\n"))
}

fn known_action(tool: &str, input: &Value) -> Option<Action> {
    let edit = |diff| Some(Action::Edit { path: text(&input["file_path"])?, creates: false, diff });
    let replacement = |edit: &Value| Some(fragment_diff(edit["old_string"].as_str()?, edit["new_string"].as_str()?));
    match tool {
        "Bash" | "PowerShell" | "Monitor" => Some(Action::Command { command: text(&input["command"])? }),
        "Write" => edit(unified_diff("", input["content"].as_str()?)),
        "Edit" => edit(replacement(input)?),
        "MultiEdit" => edit(input["edits"].as_array()?.iter().map(replacement).collect::<Option<_>>()?),
        "WebFetch" => Some(Action::Fetch { url: text(&input["url"])? }),
        EXIT_PLAN_MODE => Some(Action::Plan { plan: text(&input["plan"])? }),
        ASK_USER_QUESTION => match questions(input, "multiSelect")? {
            ToolAction::Questions(questions) => Some(Action::Questions { questions }),
            _ => None,
        },
        _ => None,
    }
}
