//! The files that oh-my-pi's `edit` changes. A setting, or the model, decides which format its input has.

use std::path::Path;

use super::paths::{existing, plain};
use crate::call::input::Input;
use crate::call::{ToolAction, ToolCall, patch};

/// None unless the format and every path are certain. oh-my-pi mends a malformed edit in ways that can change its file.
pub(super) fn call(input: &Input<'_>, cwd: &Path) -> Option<ToolCall> {
    // With fields of two formats, there is no telling which of them counts.
    let formats = ["input", "_input", "old_string", "edits"].iter().filter(|field| input.fields.get(field).is_some());
    if formats.count() != 1 {
        return None;
    }
    if let Some(text) = input.optional("input")? {
        // oh-my-pi adds `path` and `paths` for extensions. It does not use them itself.
        let tool_action = line_edits(&text, cwd).or_else(|| patch(text, cwd))?;
        return Some(input.call(tool_action, &["input", "path", "paths"]));
    }
    let path = existing(&input.text("path")?, cwd)?;
    let everywhere = input.fields["replace_all"] == true;
    let (old, new) = (input.text("old_string")?, input.text("new_string")?);
    let covered = ["path", "old_string", "new_string", "replace_all"];
    Some(input.call(ToolAction::Replace { path, old, new, everywhere }, &covered))
}

/// The default format: a header `[PATH#TAG]` for each file, and then operations on its numbered lines.
fn line_edits(text: &str, cwd: &Path) -> Option<ToolAction> {
    let (mut writes, mut deletes) = (Vec::new(), Vec::new());
    let mut file = None;
    for line in text.lines().filter(|line| !["", "*** Begin Patch", "*** End Patch"].contains(line)) {
        if let Some(header) = line.strip_prefix('[') {
            let (path, tag) = header.strip_suffix(']')?.split_once('#')?;
            let is_tag = tag.len() == 4 && tag.bytes().all(|byte| byte.is_ascii_hexdigit());
            let path = existing(path, cwd).filter(|_| is_tag && !path.starts_with('*'))?;
            writes.push(path.clone());
            file = Some(path);
            continue;
        }
        let file = file.as_ref()?;
        if line == "REM" {
            deletes.push(file.clone());
        } else if let Some(target) = line.strip_prefix("MV ") {
            deletes.push(file.clone());
            writes.push(plain(target).filter(|_| !target.starts_with('*'))?);
        } else if !["+", "PUT ", "CUT "].iter().any(|start| line.starts_with(start)) {
            return None;
        }
    }
    (!writes.is_empty()).then_some(ToolAction::ChangeFiles { writes, deletes })
}

/// Codex's format, which oh-my-pi gives to some models.
fn patch(text: String, cwd: &Path) -> Option<ToolAction> {
    let is_as_written = |path: &str| plain(path).is_some() && !path.contains("..");
    let are_certain = patch::parse(&text)?.iter().all(|file| {
        let is_found = file.creates || existing(&file.path, cwd).is_some();
        is_found && is_as_written(&file.path) && file.moves_to.as_deref().is_none_or(is_as_written)
    });
    are_certain.then_some(ToolAction::Patch(text))
}
