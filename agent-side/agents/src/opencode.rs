//! opencode. A small plugin hands its events to the hook, and makes the requests that the hook prints. It also
//! starts a follower for each session that is in use, and does the same for that.

mod config;
mod confined;
mod conversation;
mod entries;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod history;
pub(crate) mod import;
mod log;
mod messages;
mod plugin_pipes;
mod rules;
mod tools;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_pairing::prompt::{Answer, Decision};

use crate::adapter::{Adapter, Event, ForcedPrompt, HookEvent, Printed, Reply, Traits};
use crate::call::ToolCall;
use crate::call::paths::normalise;
use crate::confined::{ConfinedLaunch, Profile};
use crate::import::AgentRule;
use crate::install::settings::{self, Change};
use crate::install::status::{HookStatus, InstalledHook};
use crate::install::{Connection, settings_folder};
use crate::json::text;
use tools::Folders;
use wicket_api::ask::{RunEvent, Thread};
use wicket_api::{Error, Home};

pub(crate) struct Opencode;

impl Adapter for Opencode {
    fn traits(&self) -> Traits {
        let advice = "From opencode's next start, its prompts also go to your phone. By default it asks about almost\n\
                      nothing: set \"permission\": {\"bash\": \"ask\", \"edit\": \"ask\"} in opencode.json, or add --guard.\n\
                      `opencode run` rejects every prompt by itself, so only guard mode reaches the phone there.";
        Traits { id: "opencode", name: "opencode", hides_dialog: false, reply_wait: None, advice }
    }

    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::Held
    }

    fn is_scripted(&self, payload: &Value) -> bool {
        payload["isScripted"] == true
    }

    fn follow(&self, home: Home) -> std::io::Result<()> {
        conversation::follow(home, self.traits().name)
    }

    fn setup_problem(&self, plugin: &Path, text: &str, hook: &InstalledHook) -> Option<HookStatus> {
        let problem = config::setup_problem(plugin.parent()?.parent()?).filter(|_| hook.guard.is_none());
        problem.or_else(|| (!text.contains(PLUGIN)).then(|| outdated(hook)))
    }

    fn own_rules(&self, project: &Path) -> Result<Vec<AgentRule>, Error> {
        import::rules(&settings_folder("XDG_CONFIG_HOME", ".config")?.join("opencode"), project)
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder("XDG_CONFIG_HOME", ".config")?.join("opencode/plugins/wicket.js"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        settings::set_file(self.settings_file()?, plugin(connection)?, MARK)
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        let about = &payload["properties"];
        let directory = PathBuf::from(payload["directory"].as_str()?);
        let tool = payload["call"]["tool"].as_str();
        let input = &payload["call"]["args"];
        let folders = Folders { directory: &directory, worktree: payload["worktree"].as_str().map(Path::new) };
        let call = |id: &str| Some(tools::call(text(&about[id]), tool?, input, &folders));
        let event = match payload["type"].as_str()? {
            // Nothing says whether it will ask.
            "tool.execute.before" => {
                Event::BeforeCall { call: tools::with_common_name(call("callID")?, tool?, input), unattended: true }
            }
            "permission.asked" => {
                let kind = about["permission"].as_str()?;
                let is_about_call = Some(kind) == tool || kind == "edit";
                Event::PermissionRequest(match call("id") {
                    Some(call) if is_about_call => match rules::reason_for_person(about, &payload["rules"]) {
                        Some(reason) => call.asked_for_by_user(reason),
                        None => call,
                    },
                    Some(call) => call.needing_approval(kind, about["patterns"].to_string()),
                    None => ToolCall::new(text(&about["id"]), kind, &about["metadata"], None)
                        .needing_approval("patterns", about["patterns"].to_string()),
                })
            }
            "question.asked" => {
                let input = json!({ "questions": about["questions"] });
                Event::PermissionRequest(tools::call(text(&about["id"]), "question", &input, &folders))
            }
            "session.idle" if payload["parent"].is_null() && payload["failed"] != true => {
                Event::Finished(text(&payload["text"]).unwrap_or_default())
            }
            "session.idle" if payload["parent"].is_null() && payload["error"].is_string() => {
                Event::Finished(crate::transcript::failure_message(payload["error"].as_str()?))
            }
            "session.idle" => Event::Report(RunEvent::TurnEnded(String::new())),
            "chat.message" if payload["isSynthetic"] == true => Event::Report(RunEvent::TurnResumed),
            "chat.message" => Event::Report(RunEvent::TurnBegan(text(&payload["text"])?)),
            "tool.execute.after" => Event::Report(RunEvent::CallRan(text(&about["callID"])?)),
            "permission.replied" | "question.replied" | "question.rejected" => {
                Event::Report(RunEvent::Answered(text(&about["requestID"])?))
            }
            "session.deleted" => Event::Report(RunEvent::RunEnded),
            _ => return None,
        };
        let session = text(&about["sessionID"])?;
        let parent = text(&payload["parent"]);
        let thread = Thread { subagent: parent.is_some().then(|| session.clone()), run: parent.unwrap_or(session) };
        // Other tools ignore this field, so there it would only mislead the judge.
        let workdir = input["workdir"].as_str().filter(|_| tool == Some("bash"));
        let cwd = workdir.map_or_else(|| directory.clone(), |folder| normalise(&directory.join(folder)));
        Some(HookEvent { thread, cwd, began_in: Some(directory), event })
    }

    /// "always" is never sent: for an edit, opencode would take it to cover every file.
    fn print(&self, payload: &Value, reply: Reply) -> Printed {
        let about = &payload["properties"];
        let [id, session] = [&about["id"], &about["sessionID"]].map(|id| id.as_str().unwrap_or_default());
        let post = |url: String, body: Value| json!({ "url": url, "body": body });
        let abort = |stop: bool| {
            stop.then(|| post(format!("/session/{}/abort", payload["parent"].as_str().unwrap_or(session)), json!({})))
        };
        let say = |text: &str| {
            messages::request(session, &payload["lastMessage"], vec![json!({ "type": "text", "text": text })])
        };
        let (first, stop) = match reply {
            Reply::Block { reason, stop } => {
                return Printed::json(json!({ "block": reason, "posts": Vec::from_iter(abort(stop)) }));
            }
            Reply::MustAsk { reason } => return Printed::json(json!({ "block": reason })),
            Reply::Continue(request) => (say(&request), false),
            Reply::Answer(Answer { decision, feedback, choices, stop, .. }) if payload["type"] == "question.asked" => {
                // A rejected question carries no words, so feedback is given as the answer to each.
                let count = about["questions"].as_array().map_or(0, Vec::len);
                let answers =
                    if decision == Decision::Allow { choices } else { vec![feedback.unwrap_or_default(); count] };
                let answers: Vec<_> = answers.into_iter().map(|answer| [answer]).collect();
                (post(format!("/question/{id}/reply"), json!({ "answers": answers })), stop)
            }
            Reply::Answer(Answer { decision, feedback, stop, .. }) => {
                let body = if decision == Decision::Allow {
                    json!({ "reply": "once" })
                } else {
                    json!({ "reply": "reject", "message": feedback })
                };
                (post(format!("/permission/{id}/reply"), body), stop)
            }
        };
        Printed::json(json!({ "posts": [abort(stop).unwrap_or(first)] }))
    }
}

/// The plugin's text, unless the hooks are to be taken out.
fn plugin(connection: &Connection<'_>) -> Result<Option<String>, Error> {
    connection.plugin("opencode", &Opencode.settings_file()?, MARK, PLUGIN)
}

/// Connecting again must keep guard mode.
fn outdated(hook: &InstalledHook) -> HookStatus {
    let guard = hook.guard.map(|deadline| format!(" --guard --deadline {}s", deadline.as_secs().max(1)));
    HookStatus::Unfinished(format!(
        "opencode's plugin is from another version of wicket. Its prompts reach your phone, but its conversations may \
         not. Run `wicket connect opencode{}`, and start opencode again.",
        guard.unwrap_or_default()
    ))
}

const MARK: &str = "// Written by `wicket connect opencode`, and removed by `wicket disconnect opencode`.";
const PLUGIN: &str = include_str!("opencode/plugin.js");

#[cfg(test)]
mod conversation_tests;
#[cfg(test)]
mod tests;
