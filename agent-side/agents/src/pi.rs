//! pi, which has no prompts of its own. A small extension hands its events to the hook in Claude Code's format.

mod confined;
mod tools;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_api::ask::RunEvent;

use crate::adapter::{Adapter, Event, ForcedPrompt, HookEvent, Printed, Reply, Traits};
use crate::call::ToolCall;
use crate::claude::parse_claude_event;
use crate::confined::{ConfinedLaunch, Profile};
use crate::install::settings::{self, Change};
use crate::install::{Connection, settings_folder};

pub(crate) struct Pi;

impl Adapter for Pi {
    fn traits(&self) -> Traits {
        let advice =
            "pi has no prompts of its own: it runs every call that wicket does not stop. Restart it, or type /reload.";
        Traits { id: "pi", name: "pi", hides_dialog: true, reply_wait: None, advice }
    }

    fn can_grant(&self) -> bool {
        false
    }

    fn is_scripted(&self, payload: &Value) -> bool {
        payload["is_scripted"] == true
    }

    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::Held
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder(HOME_VARIABLE, FOLDER)?.join("extensions/wicket.js"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        let file = self.settings_file()?;
        let extension = extension(connection, &file)?;
        settings::set_file(file, extension, MARK)
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        let cwd = Path::new(payload["cwd"].as_str()?);
        parse_event(payload, |id, tool, fields| tools::call(id, tool, fields, cwd))
    }

    fn print(&self, _: &Value, reply: Reply) -> Printed {
        match reply {
            Reply::Block { reason, stop } => Printed::json(json!({ "block": reason, "stop": stop })),
            Reply::MustAsk { reason } => Printed::json(json!({ "block": reason })),
            Reply::Answer(_) | Reply::Continue(_) => Printed::default(),
        }
    }
}

/// An event from the extension, with a call as `tool_call` reads it.
pub(crate) fn parse_event(
    payload: &Value,
    tool_call: impl Fn(Option<String>, &str, &Value) -> ToolCall,
) -> Option<HookEvent> {
    let parsed = parse_claude_event(payload, tool_call)?;
    let event = match parsed.event {
        Event::Finished(message) => Event::Report(RunEvent::TurnEnded(message)),
        Event::Report(RunEvent::TurnBegan(_)) if payload["source"] == "extension" => {
            Event::Report(RunEvent::TurnResumed)
        }
        event => event,
    };
    Some(HookEvent { event, ..parsed })
}

/// The extension's text, unless the hooks are to be taken out.
fn extension(connection: &Connection<'_>, file: &Path) -> Result<Option<String>, Error> {
    connection.plugin("pi", file, MARK, include_str!("pi/extension.js"))
}

pub(crate) const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";
const FOLDER: &str = ".pi/agent";
const MARK: &str = "// Written by `wicket connect pi`, and removed by `wicket disconnect pi`.";
