//! Qwen Code. Its hooks have Claude Code's format, but it asks about a call before it announces it, shows no dialog while
//! a hook runs, and waits for no hook longer than a minute.

mod asked;
mod confined;
mod tools;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_api::ask::RunEvent;

use crate::adapter::{Adapter, Event, HookEvent, Printed, Reply, Traits, caller_has_option};
use crate::claude::{behavior, block, decide, hook_event, parse_claude_event, permission_decision, with_stop};
use crate::confined::{ConfinedLaunch, Profile};
use crate::install::settings::{Change, Dialect, Wait};
use crate::install::{Connection, settings_folder};
use crate::json::text;

pub(crate) struct Qwen;

impl Adapter for Qwen {
    fn traits(&self) -> Traits {
        let advice = "Qwen Code's prompts go to the phone after `wicket away`, and stay at the computer after `wicket back`.\n\
                      It waits only a minute for a hook, so you have 45 seconds to answer. After that, a prompt\n\
                      moves to the computer, and guard mode denies the call.";
        Traits { id: "qwen", name: "Qwen Code", hides_dialog: true, reply_wait: None, advice }
    }

    fn answer_limit(&self) -> Option<Duration> {
        Some(ANSWER_LIMIT)
    }

    fn allows_comments(&self) -> bool {
        true
    }

    fn is_scripted(&self, _: &Value) -> bool {
        caller_has_option(&["-p", "--prompt"])
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder(HOME_VARIABLE, FOLDER)?.join("settings.json"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        Dialect::Gemini.set_hooks(self.settings_file()?, "qwen", connection, &events(Wait::IfGuarding), None)
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        let began_in = PathBuf::from(payload["cwd"].as_str()?);
        let tool = payload["tool_name"].as_str().unwrap_or_default();
        let is_attended = payload["permission_mode"].as_str().is_some_and(|mode| ATTENDED_MODES.contains(&mode));
        let event = match payload["hook_event_name"].as_str()? {
            "Notification" if payload["notification_type"] == "permission_prompt" => {
                Event::Report(RunEvent::WaitsAtDesk)
            }
            "Notification" => Event::ForFollower(Value::Null),
            // This event also comes with each tool's result. Only a person's words have this field.
            "UserPromptSubmit" => {
                Event::Report(text(&payload["submitted_prompt"]).map_or(RunEvent::TurnResumed, RunEvent::TurnBegan))
            }
            "PermissionRequest" if DESK_TOOLS.contains(&tool) => Event::Report(RunEvent::WaitsAtDesk),
            _ => {
                match parse_claude_event(payload, |id, tool, fields| tools::call(id, tool, fields, &began_in))?.event {
                    Event::BeforeCall { call, .. } => Event::BeforeCall { call, unattended: !is_attended },
                    Event::PermissionRequest(call) => Event::PermissionRequest(
                        match asked::reason(is_attended, self.settings_file().ok(), &began_in) {
                            Some(reason) => call.asked_for_by_user(reason),
                            None => call,
                        },
                    ),
                    // It would not wait for a reply.
                    Event::Finished(message) => Event::Report(RunEvent::TurnEnded(message)),
                    event => event,
                }
            }
        };
        let folder = payload["tool_input"]["directory"].as_str().filter(|_| tools::SHELLS.contains(&tool));
        Some(hook_event(payload, event).in_folder(began_in, folder))
    }

    fn print(&self, _: &Value, reply: Reply) -> Printed {
        Printed::json(match reply {
            Reply::Block { reason, stop } => with_stop(block(&reason), stop),
            // Even with `--yolo` this opens a dialog. Where there is none, Qwen Code refuses the call.
            Reply::MustAsk { reason } => permission_decision("ask", &reason),
            Reply::Answer(answer) if answer.stop => {
                decide(json!({ "behavior": "deny", "message": answer.feedback, "interrupt": true }))
            }
            Reply::Answer(answer) => decide(behavior(answer)),
            Reply::Continue(_) => return Printed::default(),
        })
    }
}

/// `before_call` says whether a call that must be asked about waits for the phones, or opens a dialog.
fn events(before_call: Wait) -> [(&'static str, Wait); 9] {
    [
        ("PermissionRequest", Wait::ForAnswer),
        ("PreToolUse", before_call),
        ("PostToolUse", Wait::Briefly),
        ("PostToolUseFailure", Wait::Briefly),
        ("UserPromptSubmit", Wait::Briefly),
        ("Notification", Wait::Briefly),
        ("Stop", Wait::Briefly),
        ("StopFailure", Wait::Briefly),
        ("SessionEnd", Wait::AtExit),
    ]
}

const HOME_VARIABLE: &str = "QWEN_HOME";
const FOLDER: &str = ".qwen";
/// After 60 s Qwen Code runs the call, whatever timeout its settings give the hook. The rest is for the hook's own work.
const ANSWER_LIMIT: Duration = Duration::from_secs(45);
/// In any other mode, calls may run with nobody asked. Its events spell the mode for edits in two ways.
const ATTENDED_MODES: [&str; 3] = ["default", "auto_edit", "auto-edit"];
/// Their dialogs take an answer that a hook cannot give.
const DESK_TOOLS: [&str; 3] = ["ask_user_question", "exit_plan_mode", "propose_goal"];
