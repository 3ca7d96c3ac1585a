//! A tool call that belongs to no one agent: how it is shown, and how it is judged.

pub(crate) mod crossing;
pub(crate) mod edit;
pub(crate) mod input;
mod look_alikes;
pub(crate) mod patch;
pub(crate) mod paths;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use serde_json::Value;
use sha2::{Digest, Sha256};
use wicket_pairing::prompt::{Action, Detail, Question, Request};
use wicket_pairing::text;
use wicket_policy::{Analysis, Call, CallContext, analyse};

use wicket_api::Home;
use wicket_api::ask::AnalysedCall;

use self::edit::{fragment_diff, unified_diff};
use crate::git::push;

pub(crate) struct ToolCall {
    /// The agent's id for the call, or for its question about it.
    pub(crate) id: Option<String>,
    /// The tool, by the name that rules use.
    name: String,
    input: Value,
    tool_action: ToolAction,
    /// The fields of the input that the action does not account for, and whatever else the agent says.
    details: Vec<Detail>,
    /// The fields of the input that may change what the call does, and that no rule sees.
    unjudged_fields: Vec<String>,
    /// What the call does besides its main action.
    side_effects: Vec<Call>,
    /// What a rule such as `Skill(deploy)` names.
    subject: Option<String>,
    has_concern: bool,
    is_asked_for_by_user: bool,
    is_unsandboxed: bool,
    /// Whether it is an MCP tool, although its name does not say so.
    is_mcp: bool,
}

/// What a call does. Paths may be relative.
pub(crate) enum ToolAction {
    Shell(String),
    /// A command for a shell that is not like bash, such as PowerShell.
    ForeignShell(String),
    Read(PathBuf),
    /// Lists the names that match a glob.
    List {
        path: PathBuf,
        pattern: String,
    },
    Search {
        path: PathBuf,
        glob: Option<String>,
    },
    Write {
        path: PathBuf,
        content: String,
    },
    Replace {
        path: PathBuf,
        old: String,
        new: String,
        everywhere: bool,
    },
    /// In the `*** Begin Patch` format.
    Patch(String),
    /// Changes to these files that cannot be shown as a diff.
    ChangeFiles {
        writes: Vec<PathBuf>,
        deletes: Vec<PathBuf>,
    },
    Fetch(String),
    Questions(Vec<Question>),
    Plan(String),
    /// A known tool that opens nothing that its input names, such as a to-do list.
    NameOnly,
    /// Any text in the input may be a path or an address.
    Other,
}

impl ToolAction {
    fn is_for_person(&self) -> bool {
        matches!(self, Self::Questions(_) | Self::Plan(_))
    }

    /// The fields that several agents give such a tool. An adapter adds its own with [`ToolCall::with_harmless`].
    fn harmless_fields(&self) -> &'static [&'static str] {
        match self {
            Self::Shell(_) | Self::ForeignShell(_) => &["timeout", "run_in_background"],
            Self::Fetch(_) => &["timeout", "prompt", "format"],
            _ => &[],
        }
    }

    fn is_shown_as_input(&self) -> bool {
        matches!(
            self,
            Self::Read(_)
                | Self::List { .. }
                | Self::Search { .. }
                | Self::ChangeFiles { .. }
                | Self::NameOnly
                | Self::Other
        )
    }
}

impl ToolCall {
    /// `known` is the action and the fields that it accounts for. Without it, the call is shown as its whole input.
    pub(crate) fn new(id: Option<String>, name: &str, input: &Value, known: Option<(ToolAction, &[&str])>) -> Self {
        let (tool_action, covered) = known.unwrap_or((ToolAction::Other, &[]));
        let others = input.as_object().into_iter().flatten().filter(|(key, _)| !covered.contains(&key.as_str()));
        let others: Vec<_> = others.filter(|_| !tool_action.is_shown_as_input()).collect();
        // Any other field may change what the call does, as `dangerouslyDisableSandbox` would.
        let unjudged = others.iter().filter(|(_, value)| **value != false && !tool_action.is_for_person());
        let unjudged_fields = unjudged.map(|(key, _)| (*key).clone()).collect();
        let call = Self {
            id,
            name: name.into(),
            input: input.clone(),
            tool_action,
            details: others.into_iter().map(|(key, value)| Detail::new(key, value.to_string())).collect(),
            unjudged_fields,
            side_effects: Vec::new(),
            subject: None,
            has_concern: false,
            is_asked_for_by_user: false,
            is_unsandboxed: false,
            is_mcp: false,
        };
        let harmless = call.tool_action.harmless_fields();
        call.with_harmless(harmless)
    }

    /// Names this tool's fields that are shown, but change nothing that a rule is about.
    pub(crate) fn with_harmless(mut self, fields: &[&str]) -> Self {
        self.unjudged_fields.retain(|field| !fields.contains(&field.as_str()));
        self
    }

    /// Adds something that is shown, and has no bearing on the verdict.
    pub(crate) fn with_detail(mut self, label: &str, text: String) -> Self {
        self.details.push(Detail::new(label, text));
        self
    }

    /// Adds something that no rule knows of, so that only a person may allow the call.
    pub(crate) fn needing_approval(self, label: &str, text: String) -> Self {
        Self { has_concern: true, ..self.with_detail(label, text) }
    }

    /// Marks a prompt that the user's own settings call for, so that no rule may allow it. `text` says which.
    pub(crate) fn asked_for_by_user(self, text: String) -> Self {
        Self { is_asked_for_by_user: true, ..self.with_detail("Asked because", text) }
    }

    /// Adds something else that the call does, which is judged together with the action.
    pub(crate) fn with_side_effect(mut self, call: Call) -> Self {
        self.side_effects.push(call);
        self
    }

    /// Treats each text in a field other than these as a possible path or address, as for an unknown tool.
    pub(crate) fn with_texts_outside(self, declared: &[&str]) -> Self {
        let fields = self.input.as_object().into_iter().flatten();
        let undeclared = fields.filter(|(key, _)| !declared.contains(&key.as_str()));
        let values: Value = undeclared.map(|(_, value)| value.clone()).collect();
        if texts_of(&values) == (Vec::new(), true) {
            return self;
        }
        let call = self.as_unknown_tool(&values);
        self.with_side_effect(call)
    }

    /// Gives a tool the subject that a rule such as `Skill(deploy)` names.
    pub(crate) fn with_subject(self, subject: String) -> Self {
        Self { subject: Some(subject), ..self }
    }

    /// Marks a command that would run outside the agent's own sandbox.
    pub(crate) fn unsandboxed(self) -> Self {
        Self { is_unsandboxed: true, ..self }
    }

    pub(crate) fn of_mcp_server(self) -> Self {
        Self { is_mcp: true, ..self }
    }

    /// Whether it is a question or a plan.
    pub(crate) fn is_for_person(&self) -> bool {
        self.tool_action.is_for_person()
    }

    /// The request as a person is asked it, with what a `git push` in it would push. Only such a call runs git.
    pub(crate) fn prompt(&self, home: &Home, cwd: &Path, analysis: &Analysis) -> Request {
        let mut request = self.request(cwd);
        // First, since a prompt keeps only so many details.
        request.details.splice(..0, look_alikes::warning(&request.action));
        if let ToolAction::Shell(command) | ToolAction::ForeignShell(command) = &self.tool_action {
            let has_doubt = self.has_concern && self.details.iter().any(|it| DOUBT_LABELS.contains(&it.label.as_str()));
            let is_understood = matches!(self.tool_action, ToolAction::Shell(_)) && !has_doubt;
            request
                .details
                .extend(push::preview(home, command, analysis, is_understood).map(|it| Detail::new("Would push", it)));
        }
        request
    }

    pub(crate) fn request(&self, cwd: &Path) -> Request {
        let whole = || Request::new(Action::Tool { name: self.name.clone(), input: format!("{:#}", self.input) });
        let mut request = match &self.tool_action {
            ToolAction::Shell(command) | ToolAction::ForeignShell(command) => {
                Request::new(Action::Command { command: command.clone() })
            }
            ToolAction::Write { path, content } => edit::write(&cwd.join(path), content),
            ToolAction::Replace { path, old, new, everywhere } => edit::replace(&cwd.join(path), old, new, *everywhere),
            ToolAction::Patch(text) => patch::parse(text).map_or_else(whole, |files| edit::patch(cwd, files)),
            ToolAction::Fetch(url) => Request::new(Action::Fetch { url: url.clone() }),
            ToolAction::Questions(questions) => Request::new(Action::Questions { questions: questions.clone() }),
            ToolAction::Plan(plan) => Request::new(Action::Plan { plan: plan.clone() }),
            ToolAction::Read(_)
            | ToolAction::List { .. }
            | ToolAction::Search { .. }
            | ToolAction::ChangeFiles { .. }
            | ToolAction::NameOnly
            | ToolAction::Other => whole(),
        };
        request.details.extend(self.details.iter().cloned());
        request
    }

    /// The action for a run's log. The call may have run long ago, so no file is read for it.
    pub(crate) fn logged_action(&self, cwd: &Path) -> Action {
        let shown = |path: &Path| cwd.join(path).to_string_lossy().into_owned();
        match &self.tool_action {
            ToolAction::Write { path, content } => {
                Action::Edit { path: shown(path), creates: true, diff: unified_diff("", content) }
            }
            ToolAction::Replace { path, old, new, .. } => {
                let diff = fragment_diff(old, new);
                Action::Edit { path: shown(path), creates: false, diff }
            }
            ToolAction::Patch(text) if let Some(files) = patch::parse(text) => Action::Patch { files },
            _ => self.request(cwd).action,
        }
    }

    pub(crate) fn analysed(&self, call_context: &CallContext) -> AnalysedCall {
        let shown = |path: &Path| call_context.cwd.join(path).to_string_lossy().into_owned();
        let edit = |path: &PathBuf| Call::Edit { writes: vec![path.clone()], deletes: Vec::new() };
        let gist = || self.request(&call_context.cwd).action.gist();
        let (call, what, written) = match &self.tool_action {
            ToolAction::Shell(command) if self.is_unsandboxed => {
                (Call::Unsandboxed { command: command.clone() }, command.clone(), "")
            }
            ToolAction::ForeignShell(command) => (Call::ForeignShell { command: command.clone() }, command.clone(), ""),
            ToolAction::List { path, pattern } => {
                let call = Call::List { path: path.clone(), pattern: pattern.clone() };
                (call, format!("List {}", shown(&path.join(pattern))), "")
            }
            ToolAction::Shell(command) => (Call::Shell { command: command.clone() }, command.clone(), ""),
            ToolAction::Read(path) => (Call::Read { path: path.clone() }, format!("Read {}", shown(path)), ""),
            ToolAction::Search { path, glob } => {
                (Call::Search { path: path.clone(), glob: glob.clone() }, format!("Search {}", shown(path)), "")
            }
            ToolAction::Write { path, content: new } | ToolAction::Replace { path, new, .. } => {
                let verb = if call_context.cwd.join(path).exists() { "Edit" } else { "Create" };
                (edit(path), format!("{verb} {}", shown(path)), new.as_str())
            }
            ToolAction::Patch(text) => {
                let (writes, deletes) = patch::paths(text);
                let paths: Vec<_> = writes.iter().chain(&deletes).map(|path| shown(path)).collect();
                (Call::Edit { writes, deletes }, format!("Patch {}", paths.join(", ")), text.as_str())
            }
            ToolAction::ChangeFiles { writes, deletes } => {
                (Call::Edit { writes: writes.clone(), deletes: deletes.clone() }, gist(), "")
            }
            ToolAction::Fetch(url) => (Call::Fetch { url: url.clone() }, format!("Fetch {url}"), ""),
            ToolAction::Questions(_) | ToolAction::Plan(_) | ToolAction::NameOnly => {
                (self.as_tool(Vec::new()), gist(), "")
            }
            ToolAction::Other => (self.as_unknown_tool(&self.input), gist(), ""),
        };
        let call =
            if self.side_effects.is_empty() { call } else { Call::All([&[call], &self.side_effects[..]].concat()) };
        let is_hidden = |text: &str| text.split("\r\n").any(text::has_hidden);
        let is_garbled = matches!(&self.tool_action, ToolAction::Patch(text) if patch::parse(text).is_none());
        let is_unclear = self.has_concern || !self.unjudged_fields.is_empty() || is_garbled;
        let analysis = analyse(&call, call_context).made_by(&self.name);
        AnalysedCall {
            id: self.id.clone(),
            print: self.fingerprint(),
            has_hidden: text::has_hidden(&what) || is_hidden(written),
            what: text::start(&what, MAX_WHAT),
            analysis: if self.is_mcp { analysis.with_every_flow() } else { analysis },
            is_unclear,
            needs_person: is_unclear || self.is_asked_for_by_user || self.tool_action.is_for_person(),
        }
    }

    fn as_tool(&self, texts: Vec<String>) -> Call {
        Call::Tool { name: self.name.clone(), subject: self.subject.clone(), texts }
    }

    fn as_unknown_tool(&self, input: &Value) -> Call {
        let (texts, is_whole) = texts_of(input);
        if is_whole {
            return self.as_tool(texts);
        }
        Call::All(vec![self.as_tool(texts), Call::Unread { why: "its input holds too much text to check".into() }])
    }

    /// Agents add to an input between their hooks, so only what cannot change counts.
    fn fingerprint(&self) -> String {
        let input = match &self.tool_action {
            ToolAction::Shell(text) | ToolAction::Patch(text) => text.clone(),
            ToolAction::Plan(_) => String::new(),
            _ => {
                let mut input = self.input.clone();
                input.sort_all_objects();
                input.to_string()
            }
        };
        HEXLOWER.encode(&Sha256::digest(format!("{}\n{input}", self.name)))
    }
}

/// The distinct strings and keys of an input, as far as the limits allow, and whether those are all.
fn texts_of(input: &Value) -> (Vec<String>, bool) {
    let mut texts = BTreeSet::new();
    let mut bytes = 0;
    let mut is_whole = true;
    let mut keep = |text: &str| {
        if text.is_empty() || texts.contains(text) {
            return;
        }
        if texts.len() < MAX_TEXTS && bytes + text.len() <= MAX_TEXT_BYTES {
            bytes += text.len();
            texts.insert(text.to_owned());
        } else {
            is_whole = false;
        }
    };
    // Breadth first, so that a long list cannot crowd out the fields beside it.
    let mut queue = VecDeque::from([input]);
    while let Some(value) = queue.pop_front() {
        match value {
            Value::String(text) => keep(text),
            Value::Array(items) => queue.extend(items),
            Value::Object(fields) => {
                fields.keys().for_each(|key| keep(key));
                queue.extend(fields.values());
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    (texts.into_iter().collect(), is_whole)
}

/// Questions in the shape that several agents share. `multiple` is the key that allows several choices.
pub(crate) fn questions(input: &Value, multiple: &str) -> Option<ToolAction> {
    let option = |option: &Value| {
        Some(Detail::new(option["label"].as_str()?, option["description"].as_str().unwrap_or_default()))
    };
    let question = |question: &Value| {
        Some(Question {
            text: question["question"].as_str()?.into(),
            options: question["options"].as_array().into_iter().flatten().map(option).collect::<Option<_>>()?,
            multiple: question[multiple] == true,
        })
    };
    input["questions"].as_array()?.iter().map(question).collect::<Option<_>>().map(ToolAction::Questions)
}

/// The labels under which a call says that its folder, its variables or its own text are in doubt.
const DOUBT_LABELS: [&str; 2] = ["Folder", "Note"];
/// Each text may cost a look at the disk. A model writes far fewer in one call.
const MAX_TEXTS: usize = 10_000;
/// Several times what a model can write in one reply.
const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;
/// More than the audit log keeps.
const MAX_WHAT: usize = 2000;
