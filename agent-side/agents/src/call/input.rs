//! Reads the fields of a call, for the agents whose tools take much the same ones.

use std::path::PathBuf;

use serde_json::Value;
use wicket_policy::Call;

use super::paths::unsplit_glob;
use super::{ToolAction, ToolCall};
use crate::json::text;

/// One call of a tool, as the hook was given it.
pub(crate) struct Input<'a> {
    pub(crate) id: Option<String>,
    pub(crate) tool: &'a str,
    pub(crate) fields: &'a Value,
}

impl Input<'_> {
    /// `covered` are the fields that the action accounts for.
    pub(crate) fn call(&self, tool_action: ToolAction, covered: &[&str]) -> ToolCall {
        ToolCall::new(self.id.clone(), self.tool, self.fields, Some((tool_action, covered)))
    }

    /// A call that is shown as its whole input. Text in any field but those `declared` may be a further path.
    pub(crate) fn whole(&self, tool_action: ToolAction, declared: &[&str]) -> ToolCall {
        self.call(tool_action, &[]).with_texts_outside(declared)
    }

    pub(crate) fn other(&self) -> ToolCall {
        self.call(ToolAction::Other, &[])
    }

    /// A known tool with an input that it does not declare, which the agent may yet make sense of.
    pub(crate) fn with_unexpected_input(&self) -> ToolCall {
        self.other()
            .with_side_effect(Call::Unread { why: format!("its input is not what {} usually takes", self.tool) })
    }

    /// Lets rules such as `Agent(explore)` match the call by Claude Code's name for its tool.
    pub(crate) fn with_common_name(&self, call: ToolCall, name: &str, subject_field: &str) -> ToolCall {
        call.with_side_effect(Call::Tool { name: name.into(), subject: self.text(subject_field), texts: Vec::new() })
    }

    pub(crate) fn search(&self) -> Option<ToolCall> {
        let of_type = FILE_TYPES.iter().find(|(name, _)| self.fields["type"] == *name).map(|(_, glob)| (*glob).into());
        let tool_action = ToolAction::Search { path: self.folder("path")?, glob: self.optional("glob")?.or(of_type) };
        Some(self.whole(tool_action, &["pattern", "path", "glob", "type", "output_mode"]))
    }

    /// A search by a tool that hands its glob to ripgrep in one piece.
    pub(crate) fn ripgrep(&self) -> Option<ToolCall> {
        let glob = unsplit_glob(self.optional("glob")?.as_deref());
        Some(self.whole(ToolAction::Search { path: self.folder("path")?, glob }, &["pattern", "path", "glob"]))
    }

    /// A listing of the names that match `pattern`, below the folder in `folder_field`.
    pub(crate) fn list(&self, folder_field: &str) -> Option<ToolCall> {
        let tool_action = ToolAction::List { path: self.folder(folder_field)?, pattern: self.text("pattern")? };
        Some(self.whole(tool_action, &[folder_field, "pattern"]))
    }

    pub(crate) fn write(&self) -> Option<ToolCall> {
        let Some(content) = self.text("content") else { return self.touch("file_path") };
        Some(self.call(ToolAction::Write { path: self.path("file_path")?, content }, &["file_path", "content"]))
    }

    /// `switch` is the field that has every occurrence replaced.
    pub(crate) fn replace(&self, switch: &str) -> Option<ToolCall> {
        let everywhere = self.fields.get(switch).map_or(Some(false), Value::as_bool);
        let (Some(old), Some(new), Some(everywhere)) = (self.text("old_string"), self.text("new_string"), everywhere)
        else {
            return self.touch("file_path");
        };
        let tool_action = ToolAction::Replace { path: self.path("file_path")?, old, new, everywhere };
        Some(self.call(tool_action, &["file_path", "old_string", "new_string", switch]))
    }

    pub(crate) fn touch(&self, field: &str) -> Option<ToolCall> {
        Some(self.call(ToolAction::ChangeFiles { writes: vec![self.path(field)?], deletes: Vec::new() }, &[]))
    }

    pub(crate) fn text(&self, field: &str) -> Option<String> {
        text(&self.fields[field])
    }

    pub(crate) fn path(&self, field: &str) -> Option<PathBuf> {
        self.fields[field].as_str().map(trimmed)
    }

    /// A path that defaults to the current folder.
    pub(crate) fn folder(&self, field: &str) -> Option<PathBuf> {
        Some(self.optional(field)?.map_or_else(|| ".".into(), |path| trimmed(&path)))
    }

    /// None if the field holds something other than text. An empty text counts as a missing one.
    pub(crate) fn optional(&self, field: &str) -> Option<Option<String>> {
        match &self.fields[field] {
            Value::Null if self.fields.is_object() => Some(None),
            Value::String(text) => Some(Some(text.clone()).filter(|text| !text.is_empty())),
            _ => None,
        }
    }
}

/// The agent trims a path after the hook has seen it.
pub(crate) fn trimmed(path: &str) -> PathBuf {
    path.trim_matches(is_space).into()
}

/// What JavaScript's `trim` removes.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// The description is the model's own summary, which a prompt never shows.
pub(crate) const COMMAND_FIELDS: [&str; 2] = ["command", "description"];
/// The files that ripgrep searches for the commonest types. Any other type counts as all files.
const FILE_TYPES: [(&str, &str); 6] = [
    ("go", "*.go"),
    ("java", "*.java *.jsp *.jspx *.properties"),
    ("js", "*.js *.jsx *.cjs *.mjs *.vue"),
    ("py", "*.py *.pyi"),
    ("rust", "*.rs"),
    ("ts", "*.ts *.tsx *.cts *.mts"),
];
