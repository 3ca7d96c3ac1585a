//! A request of Codex's daemon as a tool call, and a person's answer as the result of that request.
//!
//! The call is made from the request itself, so what a person sees is what an accept lets run. It is put in the form of
//! a hook's input, so that it gets the hook's checks.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use wicket_pairing::prompt::{Answer, Decision};

use super::transcript::Turn;
use super::{tool_action, with_reason};
use crate::call::{self, ToolCall};
use crate::json::text;

/// A request that a phone can answer.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) call_id: String,
    /// The folder in which the call takes effect, if the request names one.
    pub(super) folder: Option<PathBuf>,
    pub(super) turn: String,
    tool: &'static str,
    input: Value,
}

impl Request {
    /// `changes` are those of the item that the request is about, if that is a patch.
    pub(super) fn parse(method: &str, params: &Value, changes: Option<&Value>) -> Option<Self> {
        let (tool, mut input) = match method {
            "item/commandExecution/requestApproval" => ("Bash", command_input(params)?),
            "item/fileChange/requestApproval" => ("apply_patch", json!({ "command": patch_text(changes?)? })),
            "item/tool/requestUserInput" => (QUESTION_TOOL, question_input(params)?),
            _ => return None,
        };
        // A further field may widen what an accept allows. It is shown, and then no rule can allow the call.
        let fields = params.as_object()?.iter().filter(|(name, value)| !is_understood(name, value));
        input.as_object_mut()?.extend(fields.map(|(name, value)| (name.clone(), value.clone())));
        Some(Self {
            call_id: text(&params["approvalId"]).or_else(|| text(&params["itemId"]))?,
            folder: text(&params["cwd"]).map(PathBuf::from),
            turn: text(&params["turnId"])?,
            tool,
            input,
        })
    }

    /// The call, and the folder in which it takes effect. It reads the thread's rollout and Codex's rules.
    pub(super) fn tool_call(&self, rollout: Option<&Path>, session: &Path) -> (ToolCall, PathBuf) {
        let id = Some(self.call_id.clone());
        if self.tool == QUESTION_TOOL {
            let questions = call::questions(&self.input, "multiple").map(|action| (action, &["questions"][..]));
            return (ToolCall::new(id, self.tool, &self.input, questions), session.into());
        }
        let rollout = rollout.and_then(Path::to_str);
        let payload = json!({ "tool_name": self.tool, "tool_input": self.input, "turn_id": self.turn, "transcript_path": rollout });
        let turn = Turn::read(&payload);
        let call = ToolCall::new(id, self.tool, &self.input, tool_action(self.tool, &self.input));
        let folder = self.folder.as_deref().or(turn.as_ref().map(|turn| turn.cwd.as_path())).unwrap_or(session);
        (with_reason(call, &payload, turn.as_ref(), session), folder.into())
    }

    pub(super) fn is_question(&self) -> bool {
        self.tool == QUESTION_TOOL
    }

    /// An allow holds for this one call. Codex's wider decisions are never given.
    pub(super) fn result(&self, answer: &Answer) -> Value {
        if self.is_question() {
            let ids = self.input["questions"].as_array().into_iter().flatten().filter_map(|it| text(&it["id"]));
            let choices = answer.choices.iter().filter(|_| answer.decision == Decision::Allow);
            let answers: Map<_, _> = ids.zip(choices.map(|choice| json!({ "answers": [choice] }))).collect();
            return json!({ "answers": answers });
        }
        let decision = match answer.decision {
            Decision::Allow => "accept",
            Decision::Deny if answer.stop => "cancel",
            Decision::Deny => "decline",
        };
        json!({ "decision": decision })
    }
}

/// What the desk is asked, if this request waits for a person. Others are for a program, such as a tool of the terminal's.
pub(super) fn reason_to_wait(method: &str, params: &Value) -> Option<String> {
    match method {
        "mcpServer/elicitation/request" => {
            let server = params["serverName"].as_str().unwrap_or("an MCP server");
            let message = params["message"].as_str().or(params["title"].as_str()).unwrap_or_default();
            Some(format!("It has a question for {server} in its own dialog. {message}").trim_end().into())
        }
        "item/tool/requestUserInput" => Some("It asked a question in its own dialog.".into()),
        _ if method.ends_with("Approval") => Some("It asked for permission in its own dialog.".into()),
        _ => None,
    }
}

/// The script of a command that Codex gives to one of the system's shells, or else the whole command.
pub(super) fn script(words: &[String]) -> Option<String> {
    if let [shell, flag, script] = words
        && let Some((folder, name)) = shell.rsplit_once('/')
        && SHELL_FOLDERS.contains(&folder)
        && SHELLS.contains(&name)
        && (flag == "-lc" || flag == "-c")
    {
        return Some(script.clone());
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

fn command_input(params: &Value) -> Option<Value> {
    let is_command = params["kind"].is_null() || params["kind"] == "command";
    let can_accept = params["availableDecisions"].as_array().is_none_or(|offered| offered.contains(&json!("accept")));
    if !is_command || !can_accept {
        return None;
    }
    let command = || script(&shlex::split(params["command"].as_str()?)?).filter(|command| !command.is_empty());
    let network = &params["networkApprovalContext"];
    if network.is_null() {
        let has_folder = Path::new(params["cwd"].as_str()?).is_absolute();
        return has_folder.then_some(json!({ "command": command()?, "description": params["reason"] }));
    }
    let access = format!("network-access {}://{}", network["protocol"].as_str()?, network["host"].as_str()?);
    let command = if params["command"].is_null() { access.clone() } else { command()? };
    Some(json!({ "command": command, "description": access }))
}

/// The changes in the `*** Begin Patch` format, with absolute paths.
fn patch_text(changes: &Value) -> Option<String> {
    let mut patch = String::from("*** Begin Patch\n");
    for change in changes.as_array().filter(|changes| !changes.is_empty())? {
        let (path, diff) = (plain_path(&change["path"])?, change["diff"].as_str()?);
        match change["kind"]["type"].as_str()? {
            "add" => {
                patch += &format!("*** Add File: {path}\n");
                patch.extend(diff.split_terminator('\n').map(|line| format!("+{line}\n")));
            }
            "delete" => patch += &format!("*** Delete File: {path}\n"),
            "update" => {
                patch += &format!("*** Update File: {path}\n");
                let mut diff = diff;
                if !change["kind"]["move_path"].is_null() {
                    let target = plain_path(&change["kind"]["move_path"])?;
                    patch += &format!("*** Move to: {target}\n");
                    diff = diff.strip_suffix(&format!("\n\nMoved to: {target}")).unwrap_or(diff);
                }
                let lines = diff.split_terminator('\n').filter(|line| *line != "\\ No newline at end of file");
                patch.extend(lines.map(|line| format!("{line}\n")));
            }
            _ => return None,
        }
    }
    Some(patch + "*** End Patch")
}

/// A path that a patch's header gives back unchanged.
fn plain_path(path: &Value) -> Option<&str> {
    path.as_str().filter(|path| path.starts_with('/') && path.trim() == *path && !path.contains(char::is_control))
}

/// An answer is recorded in the audit log, so a question for a secret stays at the desk.
fn question_input(params: &Value) -> Option<Value> {
    let questions = params["questions"].as_array().filter(|questions| !questions.is_empty())?;
    let is_fit = |question: &Value| question["id"].is_string() && question["isSecret"] != true;
    let input = json!({ "questions": questions });
    (questions.iter().all(is_fit) && call::questions(&input, "multiple").is_some()).then_some(input)
}

fn is_understood(name: &str, value: &Value) -> bool {
    value.is_null() || KNOWN_FIELDS.contains(&name) || (name == "environmentId" && value == "local")
}

const QUESTION_TOOL: &str = "request_user_input";
/// The proposed amendments apply only to decisions that are never given here.
const KNOWN_FIELDS: [&str; 17] = [
    "approvalId",
    "autoResolutionMs",
    "availableDecisions",
    "command",
    "commandActions",
    "cwd",
    "isBlocking",
    "itemId",
    "kind",
    "networkApprovalContext",
    "proposedExecpolicyAmendment",
    "proposedNetworkPolicyAmendments",
    "questions",
    "reason",
    "startedAtMs",
    "threadId",
    "turnId",
];
const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];
/// The model can name the shell, and a program of that name elsewhere may be its own.
const SHELL_FOLDERS: [&str; 5] =
    ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"];
