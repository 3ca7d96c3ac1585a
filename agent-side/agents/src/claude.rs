//! Claude Code. Its own dialog stays up while the hook waits, and the first answer wins.

mod asked;
mod config;
mod confined;
mod conversation;
mod definitions;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod grok;
pub(crate) mod import;
mod markdown;
mod messages;
mod must_ask;
mod requests;
mod session;
mod skills;
mod tools;

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_pairing::prompt::{Answer, Decision};

use self::config::Run;
use self::conversation::ClaudeConversation;
use self::tools::{ASK_USER_QUESTION, EXIT_PLAN_MODE};
use crate::adapter::{Adapter, Event, HookEvent, MessageCarrier, Printed, Reply, Traits};
use crate::call::input::Input;
use crate::call::{ToolAction, ToolCall};
use crate::confined::{ConfinedLaunch, Profile};
use crate::follow::Conversation;
use crate::follow::spawn::Start;
use crate::import::AgentRule;
use crate::install::Connection;
use crate::install::settings::{self, Change, Wait};
use crate::install::status::{HookStatus, InstalledHook, installed_hooks};
use crate::json::text;
use crate::transcript;
use wicket_api::Error;
use wicket_api::ask::{RunEvent, Thread};

pub(crate) struct Claude;

impl Adapter for Claude {
    fn traits(&self) -> Traits {
        let advice = "From Claude Code's next start, its prompts also go to your phone. The first answer wins.\n\
                      No hook sees the commands that a skill embeds as !`command`, so \"disableSkillShellExecution\" is\n\
                      now true, unless you had set it. Set it to false to let them run.";
        let name = if grok::is_caller() { "Grok" } else { "Claude Code" };
        Traits { id: "claude", name, hides_dialog: false, reply_wait: None, advice }
    }

    fn has_dialog(&self) -> bool {
        !is_scripted()
    }

    fn background(&self, payload: &Value) -> Option<RunEvent> {
        let schedules =
            payload["hook_event_name"] == "PreToolUse" && SCHEDULING_TOOLS.iter().any(|it| payload["tool_name"] == *it);
        let jobs =
            payload["session_crons"].as_array().into_iter().flatten().chain(schedules.then(|| &payload["tool_input"]));
        let scheduled: Vec<_> = jobs.filter_map(|job| job["prompt"].as_str().map(requests::unwrapped)).collect();
        let is_running =
            payload["background_tasks"].as_array().map(|tasks| tasks.iter().any(|task| task["status"] == "running"));
        (is_running.is_some() || !scheduled.is_empty()).then_some(RunEvent::Background { is_running, scheduled })
    }

    /// Grok runs these hooks too, and has another kind of transcript.
    fn starts_follower(&self, payload: &Value) -> bool {
        let Run { transcript: Some(transcript), user_folder, .. } = Run::of_hook(payload) else { return false };
        // A run writes its transcript, and the first one makes the folder of projects, only after its first hook.
        let will_exist =
            user_folder.is_some_and(|folder| transcript.starts_with(folder.join("projects")) && folder.is_dir());
        (will_exist || transcript.is_file()) && !grok::is_grok_payload(payload)
    }

    fn open_conversation(&self, start: &Start, cursor: Option<&str>) -> Option<Box<dyn Conversation>> {
        Some(Box::new(ClaudeConversation::open(start, cursor)?))
    }

    fn message_carrier(&self, payload: &Value) -> Option<MessageCarrier> {
        if grok::is_grok_payload(payload) { None } else { messages::carrier(payload) }
    }

    fn wait_for_follower(&self, payload: &Value) {
        messages::wait_at_boundary(payload);
    }

    fn await_message(&self, payload: &Value, cancel_fd: BorrowedFd<'_>) -> Option<MessageCarrier> {
        messages::await_message(payload, cancel_fd)
    }

    fn setup_problem(&self, _: &Path, settings: &str, hook: &InstalledHook) -> Option<HookStatus> {
        let settings: Value = serde_json::from_str(settings.trim_start_matches('\u{feff}')).ok()?;
        let has_hook =
            |event: &str| !installed_hooks(&format!("{{\"in\": {}}}", settings["hooks"][event]), "claude").is_empty();
        if EVENTS.iter().all(|(event, _)| has_hook(event)) {
            return None;
        }
        let guard = hook.guard.map(|deadline| format!(" --guard --deadline {}s", deadline.as_secs().max(1)));
        Some(HookStatus::Unfinished(format!(
            "Claude Code lacks some of wicket's hooks, such as the one that streams its words. Run `wicket connect claude{}`.",
            guard.unwrap_or_default()
        )))
    }

    fn own_rules(&self, project: &Path) -> Result<Vec<AgentRule>, Error> {
        import::rules(&config::user_folder()?, project)
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(config::user_folder()?.join("settings.json"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        // A skill's commands are judged when the Skill tool is called. But a scheduled prompt runs a skill with no call.
        settings::set_hooks_and_switch(self.settings_file()?, "claude", connection, &EVENTS, Some(NO_SKILL_COMMANDS))
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        // `cwd` follows the agent's `cd`, and this stays where the run began.
        let began_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let run = Run::of_hook(payload);
        let parsed = if let Some(event) = own_event(payload, &run) {
            hook_event(payload, event)
        } else if grok::is_grok_payload(payload) {
            grok::parse_event(payload, &run)?
        } else {
            parse_claude_event(payload, |id, tool, fields| tools::tool_call(&Input { id, tool, fields }, &run))?
        };
        // With `-p` it would not exit while a finished turn waits for a reply.
        let event = match parsed.event {
            Event::Finished(message) if is_scripted() => Event::Report(RunEvent::TurnEnded(message)),
            Event::PermissionRequest(call) if call.is_for_person() => Event::PermissionRequest(call),
            Event::PermissionRequest(call) => Event::PermissionRequest(match asked::reason(payload, &run) {
                Some(reason) => call.asked_for_by_user(reason),
                None => call,
            }),
            Event::Report(RunEvent::TurnBegan(prompt)) if requests::is_passed_on(&prompt) => {
                Event::Report(RunEvent::TurnResumed)
            }
            Event::Report(RunEvent::TurnBegan(prompt)) => {
                Event::Report(RunEvent::TurnBegan(requests::unwrapped(&prompt)))
            }
            event => event,
        };
        Some(HookEvent { began_in, event, ..parsed })
    }

    /// `permission_suggestions` are never echoed: even for one command they can change the whole run's mode.
    fn print(&self, payload: &Value, reply: Reply) -> Printed {
        let mut input = payload["tool_input"].clone();
        let decision = match reply {
            Reply::Continue(request) => {
                return Printed { json: None, alarm: Some(format!("{}{request}", requests::PREFACE)) };
            }
            Reply::Block { reason, stop } => return Printed::json(with_stop(block(&reason), stop)),
            Reply::MustAsk { reason } if grok::is_grok_payload(payload) => return grok::refuse(&reason),
            Reply::MustAsk { reason } => return Printed::json(must_ask::reply(payload, &reason)),
            Reply::Answer(Answer { decision: Decision::Deny, feedback, stop: true, .. }) => {
                json!({ "behavior": "deny", "message": feedback, "interrupt": true })
            }
            // For these two, an allow without the input leaves the dialog open.
            Reply::Answer(Answer { decision: Decision::Allow, choices, .. })
                if payload["tool_name"] == ASK_USER_QUESTION =>
            {
                let asked = input["questions"].as_array().into_iter().flatten().filter_map(|it| text(&it["question"]));
                let answers: Value = asked.zip(choices).collect();
                if let Some(fields) = input.as_object_mut() {
                    fields.insert("answers".into(), answers);
                }
                json!({ "behavior": "allow", "updatedInput": input })
            }
            Reply::Answer(Answer { decision: Decision::Allow, .. }) if payload["tool_name"] == EXIT_PLAN_MODE => {
                json!({ "behavior": "allow", "updatedInput": input })
            }
            Reply::Answer(answer) => behavior(answer),
        };
        Printed::json(decide(decision))
    }
}

/// The action of a tool with this name and input, and the fields that it accounts for.
pub(crate) type Tools = fn(&str, &Value) -> Option<(ToolAction, &'static [&'static str])>;

/// Reads the hook format that Codex has taken over too.
pub(crate) fn parse_shared_event(payload: &Value, tools: Tools) -> Option<HookEvent> {
    parse_claude_event(payload, |id, name, input| ToolCall::new(id, name, input, tools(name, input)))
}

/// `tool_call` makes a call from its id, its tool and its input.
pub(crate) fn parse_claude_event(
    payload: &Value,
    tool_call: impl Fn(Option<String>, &str, &Value) -> ToolCall,
) -> Option<HookEvent> {
    let id = || text(&payload["tool_use_id"]);
    let words = |key: &str| text(&payload[key]).unwrap_or_default();
    let call = || {
        let name = payload["tool_name"].as_str()?;
        let input = payload.get("tool_input")?;
        Some(tool_call(id(), name, input))
    };
    let event = match payload["hook_event_name"].as_str()? {
        "PreToolUse" => Event::BeforeCall { call: call()?, unattended: !is_attended(payload) },
        "PermissionRequest" => Event::PermissionRequest(call()?),
        "Stop" => Event::Finished(words("last_assistant_message")),
        "StopFailure" => {
            let error = text(&payload["last_assistant_message"]).unwrap_or_else(|| words("error"));
            let cause = if payload["error"] == "rate_limit" { "It has hit a rate limit. " } else { "" };
            Event::Finished(transcript::failure_message(&format!("{cause}{error}")))
        }
        "UserPromptSubmit" => Event::Report(RunEvent::TurnBegan(words("prompt"))),
        "PostToolUse" | "PostToolUseFailure" => Event::Report(RunEvent::CallRan(id()?)),
        "PostToolBatch" => {
            let calls = payload["tool_calls"].as_array().into_iter().flatten();
            Event::Report(RunEvent::BatchEnded(calls.filter_map(|call| text(&call["tool_use_id"])).collect()))
        }
        "Interrupt" => Event::Report(RunEvent::TurnEnded(String::new())),
        "SessionEnd" => Event::Report(RunEvent::RunEnded),
        _ => return None,
    };
    Some(hook_event(payload, event))
}

/// The events that only Claude Code has.
fn own_event(payload: &Value, run: &Run) -> Option<Event> {
    let nothing = || Event::ForFollower(Value::Null);
    Some(match payload["hook_event_name"].as_str()? {
        // A subagent's words come from its transcript.
        "MessageDisplay" if payload["agent_id"].is_string() => nothing(),
        "MessageDisplay" => Event::ForFollower(conversation::piece_of(payload)),
        "Notification" => session::notification_event(payload, run).map_or_else(nothing, Event::Report),
        "Elicitation" => {
            let [server, question] =
                ["mcp_server_name", "message"].map(|key| payload[key].as_str().unwrap_or_default());
            Event::Report(RunEvent::Blocked(format!("The MCP server {server} asks in the terminal: {question}")))
        }
        "ElicitationResult" => Event::Report(RunEvent::Unblocked),
        _ => return None,
    })
}

pub(crate) fn hook_event(payload: &Value, event: Event) -> HookEvent {
    let words = |key: &str| text(&payload[key]).unwrap_or_default();
    let thread = Thread { run: words("session_id"), subagent: text(&payload["agent_id"]) };
    HookEvent { thread, cwd: words("cwd").into(), began_in: None, event }
}

fn is_attended(payload: &Value) -> bool {
    payload["permission_mode"].as_str().is_some_and(|mode| ATTENDED_MODES.contains(&mode))
}

/// Whether it runs with `-p`, or through the SDK.
fn is_scripted() -> bool {
    std::env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|entry| entry.starts_with("sdk"))
}

pub(crate) fn block(reason: &str) -> Value {
    permission_decision("deny", reason)
}

/// The reply to a call, made to end the turn too if `stop` is set.
pub(crate) fn with_stop(mut reply: Value, stop: bool) -> Value {
    if stop {
        (reply["continue"], reply["stopReason"]) = (json!(false), json!("Stopped through wicket."));
    }
    reply
}

pub(crate) fn permission_decision(decision: &str, reason: &str) -> Value {
    let output =
        json!({ "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": output })
}

pub(crate) fn behavior(answer: Answer) -> Value {
    match answer.decision {
        Decision::Allow => json!({ "behavior": "allow" }),
        Decision::Deny => json!({ "behavior": "deny", "message": answer.feedback }),
    }
}

pub(crate) fn decide(decision: Value) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
}

/// The setting that keeps skills from running the commands in their text.
const NO_SKILL_COMMANDS: &str = "disableSkillShellExecution";
const SCHEDULING_TOOLS: [&str; 2] = ["CronCreate", "ScheduleWakeup"];
/// In any other mode, a later one included, calls may run with nobody asked.
/// `plan` is not one: a run whose prompts are skipped can enter it.
const ATTENDED_MODES: [&str; 3] = ["default", "manual", "acceptEdits"];

const EVENTS: [(&str, Wait); 13] = [
    ("PermissionRequest", Wait::ForAnswer),
    ("PreToolUse", Wait::IfGuarding),
    ("PostToolUse", Wait::Briefly),
    ("PostToolUseFailure", Wait::Briefly),
    ("PostToolBatch", Wait::Briefly),
    ("UserPromptSubmit", Wait::Briefly),
    ("Stop", Wait::InBackground),
    ("StopFailure", Wait::InBackground),
    ("SessionEnd", Wait::Briefly),
    ("MessageDisplay", Wait::Aside),
    ("Notification", Wait::Briefly),
    ("Elicitation", Wait::Briefly),
    ("ElicitationResult", Wait::Briefly),
];

#[cfg(test)]
mod tests;
