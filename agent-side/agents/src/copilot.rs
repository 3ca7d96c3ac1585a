//! GitHub Copilot CLI. It asks the hook before its own rules, and shows no dialog while the hook runs.

mod confined;
mod conversation;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod messages;
mod records;
mod session;
mod tools;
mod waits;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use self::conversation::CopilotConversation;
use crate::adapter::{Adapter, Event, HookEvent, MessageCarrier, Printed, Reply, Traits};
use crate::claude::behavior;
use crate::confined::{ConfinedLaunch, Profile};
use crate::follow::Conversation;
use crate::follow::spawn::Start;
use crate::follow::typist::{Composer, Typist};
use crate::install::settings::{self, Change, Wait};
use crate::install::status::{HookStatus, InstalledHook};
use crate::install::{Connection, settings_folder};
use crate::json::text;
use crate::transcript::{TurnEnd, TurnWatcher};
use wicket_api::Error;
use wicket_api::ask::RunEvent;

pub(crate) struct Copilot;

impl Adapter for Copilot {
    fn traits(&self) -> Traits {
        let advice = "Copilot cannot ask at the computer and on the phone at once. Its prompts go to the phone after\n\
                      `wicket away`, and stay at the computer after `wicket back`.";
        Traits { id: "copilot", name: "Copilot CLI", hides_dialog: true, reply_wait: Some(REPLY_WAIT), advice }
    }

    fn asks_before_own_rules(&self) -> bool {
        true
    }

    fn is_scripted(&self, _: &Value) -> bool {
        session::is_scripted()
    }

    /// The hook for an error runs in the background, where Copilot's process cannot be found.
    fn starts_follower(&self, payload: &Value) -> bool {
        let is_in_turn = ["prompt", "toolName", "stopReason"].iter().any(|field| payload[field].is_string());
        is_in_turn && session::thread(payload).is_some_and(|thread| session::is_recorded(&thread.run))
    }

    fn open_conversation(&self, start: &Start, cursor: Option<&str>) -> Option<Box<dyn Conversation>> {
        let transcript = session::transcript(&start.source.thread.as_ref()?.run)?;
        let settings = self.settings_file().ok().and_then(|file| std::fs::read_to_string(file).ok());
        let steering = messages::steering(settings.is_some_and(|settings| has_every_hook(&settings)));
        let typist = Typist::new(start, Composer::Copilot);
        Some(Box::new(CopilotConversation::new(transcript, &start.began_in, steering, typist, cursor)))
    }

    fn message_carrier(&self, payload: &Value) -> Option<MessageCarrier> {
        messages::carrier(payload)
    }

    fn setup_problem(&self, _: &Path, settings: &str, hook: &InstalledHook) -> Option<HookStatus> {
        let guard = hook.guard.map(|deadline| format!(" --guard --deadline {}s", deadline.as_secs().max(1)));
        (!has_every_hook(settings)).then(|| {
            HookStatus::Unfinished(format!(
                "Copilot CLI lacks some of wicket's hooks, such as the one that passes on messages. Run `wicket connect \
                 copilot{}`.",
                guard.unwrap_or_default()
            ))
        })
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder("COPILOT_HOME", ".copilot")?.join("hooks/wicket.json"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        settings::set_file(self.settings_file()?, hooks(connection, &self.settings_file()?, false)?, " hook copilot ")
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, event: Option<&str>) -> Option<HookEvent> {
        let cwd = PathBuf::from(payload["cwd"].as_str()?);
        let thread = session::thread(payload)?;
        let call = || {
            let given = payload.get("toolArgs").or(payload.get("toolInput"))?;
            Some(tools::call(payload["toolName"].as_str()?, &tools::input(given), &cwd))
        };
        let event = match event? {
            // Nothing says whether its prompts are skipped.
            "preToolUse" => Event::BeforeCall { call: call()?, unattended: true },
            "permissionRequest" => Event::PermissionRequest(call()?),
            // No hook has a call's id. The call has run, so no dialog is open for it.
            "postToolUse" | "postToolUseFailure" => Event::Report(RunEvent::Unblocked),
            "agentStop" if thread.subagent.is_some() => Event::Report(RunEvent::TurnEnded(String::new())),
            "agentStop" => Event::Finished(session::last_message(&thread.run, payload).unwrap_or_default()),
            "errorOccurred" => {
                let transcript = session::transcript(payload["sessionId"].as_str()?)?;
                Event::MayFail(TurnWatcher { transcript, time_limit: GIVE_UP_TIME, find_end })
            }
            "userPromptSubmitted" => Event::Report(RunEvent::TurnBegan(text(&payload["prompt"])?)),
            "sessionEnd" if thread.subagent.is_some() => Event::Report(RunEvent::TurnEnded(String::new())),
            "sessionEnd" => Event::Report(RunEvent::RunEnded),
            _ => return None,
        };
        Some(HookEvent { thread, cwd, began_in: None, event })
    }

    fn print(&self, _: &Value, reply: Reply) -> Printed {
        Printed::json(match reply {
            Reply::Block { reason, .. } => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            // Even with `--allow-all` this opens a dialog. Where there is none, Copilot refuses the call.
            Reply::MustAsk { reason } => json!({ "permissionDecision": "ask", "permissionDecisionReason": reason }),
            Reply::Answer(answer) if answer.stop => {
                json!({ "behavior": "deny", "message": answer.feedback, "interrupt": true })
            }
            Reply::Answer(answer) => behavior(answer),
            Reply::Continue(request) => json!({ "decision": "block", "reason": request }),
        })
    }
}

/// The text of wicket's file of hooks, unless they are to be taken out. With `holds`, a call that must be asked about
/// waits for the phones. Otherwise it opens a dialog, which only the desk can answer.
fn hooks(connection: &Connection<'_>, file: &Path, holds: bool) -> Result<Option<String>, Error> {
    let hook = |(event, wait): (&str, Wait)| {
        let screens_calls = wait == Wait::IfGuarding;
        let (wait, hold) = if screens_calls && holds { (Wait::WhileHolding, &["--hold"][..]) } else { (wait, &[][..]) };
        let command = connection.command("copilot", file, screens_calls, &[&["--event", event], hold].concat())?;
        // Copilot has no hooks that run in the background.
        let command = command.map(|it| if wait == Wait::Never { format!("{it} <&0 >/dev/null 2>&1 &") } else { it });
        let hook = |command| json!([{ "type": "command", "bash": command, "timeoutSec": wait.seconds(connection) }]);
        Ok(command.map(|command| (event.to_owned(), hook(command))))
    };
    let hooks = EVENTS.into_iter().map(hook).collect::<Result<Option<Value>, Error>>()?;
    Ok(hooks.map(|hooks| format!("{:#}\n", json!({ "version": 1, "hooks": hooks }))))
}

fn has_every_hook(settings: &str) -> bool {
    let settings: Value = serde_json::from_str(settings).unwrap_or_default();
    EVENTS.iter().all(|(event, _)| settings["hooks"][event].is_array())
}

/// Copilot calls the hook for each try that fails. Only its transcript says whether that try was the last.
fn find_end(payload: &Value, newest_first: &mut dyn Iterator<Item = Value>) -> Option<TurnEnd> {
    let mut error = None;
    for record in newest_first {
        let data = &record["data"];
        match record["type"].as_str() {
            Some("session.error") if record["agentId"].is_null() => error = text(&data["message"]),
            // A later turn has begun, so an earlier failure need not be reported.
            Some("user.message") => return None,
            Some("hook.start") if data["hookType"] == "errorOccurred" => {
                return error.filter(|_| data["input"]["timestamp"] == payload["timestamp"]).map(TurnEnd::Failed);
            }
            _ => {}
        }
    }
    None
}

/// Copilot records its giving up as soon as the hooks for the last try have returned.
const GIVE_UP_TIME: Duration = Duration::from_secs(15);
const REPLY_WAIT: Duration = Duration::from_secs(60 * 60);

const EVENTS: [(&str, Wait); 8] = [
    ("permissionRequest", Wait::ForAnswer),
    ("preToolUse", Wait::IfGuarding),
    ("postToolUse", Wait::Briefly),
    ("postToolUseFailure", Wait::Briefly),
    ("userPromptSubmitted", Wait::Briefly),
    ("agentStop", Wait::ForAnswer),
    ("errorOccurred", Wait::Never),
    ("sessionEnd", Wait::Briefly),
];

#[cfg(test)]
mod tests;
