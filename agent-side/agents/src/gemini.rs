//! Gemini CLI. It calls the hook before its own rules, and the hook can deny a call but not answer a prompt.

mod confined;
mod tools;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_api::ask::RunEvent;

use crate::adapter::{Adapter, Event, ForcedPrompt, HookEvent, Printed, Reply, Traits, caller_has_option};
use crate::claude::{hook_event, with_stop};
use crate::confined::{ConfinedLaunch, Profile};
use crate::install::settings::{Change, Dialect, Wait};
use crate::install::status::{HookStatus, InstalledHook};
use crate::install::{Connection, settings_folder};
use crate::json::text;

pub(crate) struct Gemini;

impl Adapter for Gemini {
    fn traits(&self) -> Traits {
        let advice = "Your phone cannot answer Gemini CLI's own prompts, because it lets a hook deny a call but not allow one.\n\
                      With guard mode on, start it with --yolo, or it will ask again at the computer.\n\
                      In a folder that you have not trusted, Gemini CLI runs no hooks, so wicket sees nothing there.";
        Traits { id: "gemini", name: "Gemini CLI", hides_dialog: true, reply_wait: None, advice }
    }

    fn can_grant(&self) -> bool {
        false
    }

    fn allows_comments(&self) -> bool {
        true
    }

    fn is_scripted(&self, _: &Value) -> bool {
        caller_has_option(&["-p", "--prompt"])
    }

    /// A hook can make it ask, but that would also turn a denial by its own rules into a question.
    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::Held
    }

    fn setup_problem(&self, _: &Path, settings: &str, _: &InstalledHook) -> Option<HookStatus> {
        let switches = serde_json::from_str::<Value>(settings).ok()?.get_mut("hooksConfig")?.take();
        let is_off = switches["enabled"] == false || switches["disabled"].to_string().contains(" hook gemini ");
        let advice = "Gemini CLI's settings turn wicket's hooks off. Remove \"hooksConfig\" from them.";
        is_off.then(|| HookStatus::Blocked(advice.into()))
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder(PARENT_VARIABLE, "")?.join(SETTINGS))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        Dialect::Gemini.set_hooks(self.settings_file()?, "gemini", connection, &EVENTS, None)
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        let began_in = PathBuf::from(payload["cwd"].as_str()?);
        let words = |key: &str| text(&payload[key]).unwrap_or_default();
        let event = match payload["hook_event_name"].as_str()? {
            // Nothing says whether its prompts are skipped.
            "BeforeTool" => Event::BeforeCall { call: tools::call(payload, &began_in)?, unattended: true },
            // No hook has a call's id. The call has run, so no dialog is open for it.
            "AfterTool" => Event::Report(RunEvent::Unblocked),
            "Notification" if payload["notification_type"] == "ToolPermission" => Event::Report(RunEvent::WaitsAtDesk),
            "Notification" => Event::ForFollower(Value::Null),
            "BeforeAgent" => Event::Report(RunEvent::TurnBegan(words("prompt"))),
            "AfterAgent" => Event::Report(RunEvent::TurnEnded(words("prompt_response"))),
            "SessionEnd" => Event::Report(RunEvent::RunEnded),
            _ => return None,
        };
        let folder = payload["tool_input"]["dir_path"].as_str().filter(|_| payload["tool_name"] == tools::SHELL);
        Some(hook_event(payload, event).in_folder(began_in, folder))
    }

    fn print(&self, _: &Value, reply: Reply) -> Printed {
        let deny = |reason: String| json!({ "decision": "deny", "reason": reason });
        match reply {
            Reply::Block { reason, stop } => Printed::json(with_stop(deny(reason), stop)),
            Reply::MustAsk { reason } => Printed::json(deny(reason)),
            Reply::Answer(_) | Reply::Continue(_) => Printed::default(),
        }
    }
}

/// It names the folder that holds `.gemini`.
const PARENT_VARIABLE: &str = "GEMINI_CLI_HOME";
const SETTINGS: &str = ".gemini/settings.json";

const EVENTS: [(&str, Wait); 6] = [
    ("BeforeTool", Wait::WhileHolding),
    ("AfterTool", Wait::Briefly),
    ("BeforeAgent", Wait::Briefly),
    ("AfterAgent", Wait::Briefly),
    ("Notification", Wait::Briefly),
    ("SessionEnd", Wait::AtExit),
];
