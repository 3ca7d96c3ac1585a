//! Claude Code. Its own dialog stays up while the hook waits, and the first answer wins.

use std::io::Read;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wicket_pairing::prompt::{Action, Answer, Decision, Detail, Question, Request};

use super::edit;
use super::settings::{self, Change, Hook};
use crate::ask::{self, Ask, CallPrint, Report, RunEvent, Thread};
use crate::{Error, Home, project_of};

/// Adds the hooks to the user's settings, or brings them up to date. `program` is this binary.
pub fn connect(home: &Home, program: &Path) -> Result<Change, Error> {
    let path = settings_path()?;
    // The home is spelled out, because a project's settings can set the hook's environment.
    let words = [program.to_str(), Some("hook"), Some("claude"), Some("--home"), home.path().to_str()];
    let command = words.into_iter().collect::<Option<Vec<_>>>().and_then(|words| shlex::try_join(words).ok());
    let cause = "the path of wicket or of its home cannot be written in a command".into();
    let command = command.ok_or_else(|| Error::Settings { path: path.clone(), cause })?;
    let hooks = EVENTS.map(|(event, timeout)| Hook { event, command: command.clone(), timeout });
    settings::set_hooks(path, &hooks, |command| is_ours(command, program))
}

/// Takes the hooks out again.
pub fn disconnect(program: &Path) -> Result<Change, Error> {
    settings::set_hooks(settings_path()?, &[], |command| is_ours(command, program))
}

/// Handles one hook call, and returns what to print. Printing nothing leaves it to Claude Code's dialog.
///
/// `stdout` closing is the only sign that Claude Code was killed.
pub fn hook(home: &Home, input: impl Read, stdout: BorrowedFd<'_>) -> Result<Option<Value>, Error> {
    let mut bytes = Vec::new();
    input.take(MAX_PAYLOAD).read_to_end(&mut bytes).map_err(|error| Error::Payload(error.to_string()))?;
    let payload: Payload = serde_json::from_slice(&bytes).map_err(|error| Error::Payload(error.to_string()))?;
    // `cwd` follows the agent's `cd`, and this stays where the run began.
    let began_in = std::env::var_os("CLAUDE_PROJECT_DIR").map_or_else(|| payload.cwd.clone(), PathBuf::from);
    let project = project_of(&began_in);
    if payload.hook_event_name != PERMISSION_REQUEST {
        let report = payload.event().map(|event| Report { thread: payload.thread(), project, event });
        return report.map_or(Ok(()), |report| ask::report(home, report)).map(|()| None);
    }
    let ask = Ask {
        agent: "Claude Code".into(),
        folder: payload.cwd.to_string_lossy().into_owned(),
        project,
        fleet: None,
        request: payload.request()?,
        timeout: None,
        call: Some((payload.thread(), payload.print())),
    };
    Ok(ask::ask(home, ask, Some(stdout))?.answer.map(|answer| payload.reply(answer)))
}

/// Most fields are there only for some events.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    cwd: PathBuf,
    tool_name: String,
    tool_input: Value,
    tool_use_id: Option<String>,
    tool_calls: Vec<BatchedCall>,
}

#[derive(Deserialize)]
struct BatchedCall {
    tool_use_id: Option<String>,
}

impl Payload {
    fn thread(&self) -> Thread {
        Thread { run: self.session_id.clone(), subagent: self.agent_id.clone() }
    }

    fn print(&self) -> CallPrint {
        // Claude Code fills a plan's input in between its hooks.
        let mut input = if self.tool_name == EXIT_PLAN_MODE { Value::Null } else { self.tool_input.clone() };
        input.sort_all_objects();
        CallPrint { tool: self.tool_name.clone(), input: HEXLOWER.encode(&Sha256::digest(input.to_string())) }
    }

    fn event(&self) -> Option<RunEvent> {
        Some(match self.hook_event_name.as_str() {
            "PreToolUse" => RunEvent::CallBegan(self.tool_use_id.clone()?, self.print()),
            "PostToolUse" | "PostToolUseFailure" => RunEvent::CallRan(self.tool_use_id.clone()?),
            "PostToolBatch" => {
                RunEvent::BatchEnded(self.tool_calls.iter().filter_map(|call| call.tool_use_id.clone()).collect())
            }
            "Stop" => RunEvent::TurnEnded,
            "SessionEnd" => RunEvent::RunEnded,
            _ => return None,
        })
    }

    /// A tool that is not known, or whose input has another shape than expected, is shown as its whole input.
    fn request(&self) -> Result<Request, Error> {
        if self.tool_name.is_empty() || !self.tool_input.is_object() {
            return Err(Error::Payload("it names no tool and input".into()));
        }
        let Some((mut request, covered)) = self.known_request() else {
            return Ok(Request::new(Action::Tool {
                name: self.tool_name.clone(),
                input: format!("{:#}", self.tool_input),
            }));
        };
        // Any other field may change what the call does, as `dangerouslyDisableSandbox` would.
        let others =
            self.tool_input.as_object().into_iter().flatten().filter(|(key, _)| !covered.contains(&key.as_str()));
        request.details.extend(others.map(|(key, value)| Detail::new(key, value.to_string())));
        Ok(request)
    }

    /// Returns the request and the fields that it accounts for.
    fn known_request(&self) -> Option<(Request, &'static [&'static str])> {
        let input = &self.tool_input;
        let text = |key: &str| input[key].as_str();
        let file = || Some(self.cwd.join(text("file_path")?));
        Some(match self.tool_name.as_str() {
            // The description is the model's own summary, which a prompt never shows.
            "Bash" => (Request::new(Action::Command { command: text("command")?.into() }), &["command", "description"]),
            "Write" => (edit::write(&file()?, text("content")?), &["file_path", "content"]),
            "Edit" => {
                let everywhere = input.get("replace_all").map_or(Some(false), Value::as_bool)?;
                let request = edit::replace(&file()?, text("old_string")?, text("new_string")?, everywhere);
                (request, &["file_path", "old_string", "new_string", "replace_all"])
            }
            ASK_USER_QUESTION => (Request::new(Action::Questions { questions: self.questions()? }), &["questions"]),
            EXIT_PLAN_MODE => {
                let plan = input.get("plan").map_or(Some(""), Value::as_str)?;
                (Request::new(Action::Plan { plan: plan.into() }), &["plan", "planFilePath"])
            }
            _ => return None,
        })
    }

    fn questions(&self) -> Option<Vec<Question>> {
        let option = |option: &Value| {
            Some(Detail::new(option["label"].as_str()?, option["description"].as_str().unwrap_or_default()))
        };
        let question = |question: &Value| {
            Some(Question {
                text: question["question"].as_str()?.into(),
                options: question["options"].as_array()?.iter().map(option).collect::<Option<_>>()?,
                multiple: question["multiSelect"] == true,
            })
        };
        self.tool_input["questions"].as_array()?.iter().map(question).collect()
    }

    /// `permission_suggestions` are never echoed: even for one command they can change the whole run's mode.
    fn reply(&self, answer: Answer) -> Value {
        let mut input = self.tool_input.clone();
        let decision = match (answer.decision, self.tool_name.as_str()) {
            (Decision::Deny, _) => {
                let feedback = answer.feedback.filter(|feedback| !feedback.trim().is_empty());
                json!({ "behavior": "deny", "message": feedback.as_deref().unwrap_or("The user denied this from their phone.") })
            }
            // For these two, an allow without the input leaves the dialog open.
            (Decision::Allow, ASK_USER_QUESTION) => {
                let questions = self.questions().into_iter().flatten().map(|question| question.text);
                input["answers"] = questions.zip(answer.choices).collect();
                json!({ "behavior": "allow", "updatedInput": input })
            }
            (Decision::Allow, EXIT_PLAN_MODE) => json!({ "behavior": "allow", "updatedInput": input }),
            (Decision::Allow, _) => json!({ "behavior": "allow" }),
        };
        json!({ "hookSpecificOutput": { "hookEventName": PERMISSION_REQUEST, "decision": decision } })
    }
}

fn settings_path() -> Result<PathBuf, Error> {
    let from_env = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = from_env("CLAUDE_CONFIG_DIR").or_else(|| Some(from_env("HOME")?.join(".claude")));
    Ok(folder.ok_or(Error::NoSettings)?.join("settings.json"))
}

/// Whether the command runs this hook, from wherever wicket was installed at the time.
fn is_ours(command: &str, program: &Path) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let [first, hook, agent, ..] = words.as_slice() else { return false };
    let name = Path::new(first).file_name();
    (name == Some("wicket".as_ref()) || name == program.file_name()) && hook == "hook" && agent == "claude"
}

const PERMISSION_REQUEST: &str = "PermissionRequest";
const ASK_USER_QUESTION: &str = "AskUserQuestion";
const EXIT_PLAN_MODE: &str = "ExitPlanMode";

/// The prompt waits a day. The other events only tell when it was answered at the desk.
const EVENTS: [(&str, u32); 7] = [
    (PERMISSION_REQUEST, 86_400),
    ("PreToolUse", 10),
    ("PostToolUse", 10),
    ("PostToolUseFailure", 10),
    ("PostToolBatch", 10),
    ("Stop", 10),
    ("SessionEnd", 10),
];

/// Payloads carry whole files and tools' whole output.
const MAX_PAYLOAD: u64 = 64 * 1024 * 1024;

#[cfg(test)]
mod tests;
