//! Codex. Its hooks have Claude Code's shape, but it shows no dialog while one runs. So where a run is in Codex's own
//! daemon, the hook leaves the asking to the follower, which is a client of that daemon beside the terminal.

mod asker;
mod confined;
mod conversation;
mod dialogs;
mod folder;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod import;
mod messages;
mod records;
mod request;
mod rollouts;
mod rules;
mod scripted;
mod server;
mod socket;
mod starlark;
mod streams;
mod transcript;
mod trust;
mod version;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use wicket_policy::Call;

pub use version::CodexVersion;

use crate::adapter::{Adapter, Event, ForcedPrompt, HookEvent, MessageCarrier, Printed, Reply, Traits};
use crate::call::{ToolAction, ToolCall, patch};
use crate::claude::{behavior, block, decide, parse_shared_event};
use crate::confined::{ConfinedLaunch, Profile};
use crate::follow::Conversation;
use crate::follow::spawn::Start;
use crate::import::AgentRule;
use crate::install::settings::{self, Change, Wait};
use crate::install::status::{HookStatus, InstalledHook};
use crate::install::{Connection, settings_folder};
use crate::json::text;
use crate::transcript::{TurnWatcher, WATCH_EVENT};
use conversation::CodexConversation;
use transcript::Turn;
use wicket_api::Error;
use wicket_api::terminal::TERMINAL_VARIABLE;
use wicket_platform::process::Process;

pub(crate) struct Codex;

impl Adapter for Codex {
    fn traits(&self) -> Traits {
        let advice = "One step is left: start Codex, type /hooks, and trust wicket's. Until then it skips them silently.\n\
                      A plain `codex` asks at the computer and on the phone at once, and takes your messages as your own words.\n\
                      Without its background server, as with `--no-daemon` or `codex exec`, its prompts go to the phone\n\
                      only while you are away, and a message arrives after its next tool call.";
        Traits { id: "codex", name: "Codex", hides_dialog: true, reply_wait: Some(REPLY_WAIT), advice }
    }

    fn is_scripted(&self, payload: &Value) -> bool {
        scripted::is_caller(payload)
    }

    /// A subagent's hook names the subagent's rollout, and a run with `--ephemeral` has none.
    fn starts_follower(&self, payload: &Value) -> bool {
        let rollout = payload["transcript_path"].as_str().map(Path::new);
        payload["agent_id"].is_null() && rollout.and_then(rollouts::sessions_folder).is_some()
    }

    fn open_conversation(&self, start: &Start, cursor: Option<&str>) -> Option<Box<dyn Conversation>> {
        Some(Box::new(CodexConversation::open(start, cursor)?))
    }

    /// The daemon's requests for other tools do not say enough for a prompt. The terminal leaves a subagent's dialog
    /// on the screen after another client has answered, so the hook holds that one back while the owner is away.
    fn follower_can_ask(&self, payload: &Value) -> bool {
        let is_known_tool = payload["tool_name"] == "Bash" || payload["tool_name"] == "apply_patch";
        // A follower that types speaks as the user too, but only one that has joined the daemon can answer a dialog.
        let may_type = std::env::var_os(TERMINAL_VARIABLE).is_some();
        let is_in_daemon = || Process::caller().is_some_and(|agent| conversation::is_server(&agent));
        is_known_tool && payload["agent_id"].is_null() && (!may_type || is_in_daemon())
    }

    fn message_carrier(&self, payload: &Value) -> Option<MessageCarrier> {
        (payload["hook_event_name"] == "PostToolUse").then_some(messages::carry)
    }

    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::HeldIfTimeoutIsLong
    }

    fn distrusts_changed_hooks(&self) -> bool {
        true
    }

    fn setup_problem(&self, file: &Path, settings: &str, _: &InstalledHook) -> Option<HookStatus> {
        trust::setup_problem(file, settings)
    }

    fn own_rules(&self, _: &Path) -> Result<Vec<AgentRule>, Error> {
        import::rules(&settings_folder("CODEX_HOME", ".codex")?)
    }

    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder("CODEX_HOME", ".codex")?.join("hooks.json"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        settings::set_hooks(self.settings_file()?, "codex", connection, &EVENTS)
    }

    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        confined::profile(launch)
    }

    fn variables(&self) -> Vec<String> {
        confined::variables()
    }

    fn parse_event(&self, payload: &Value, event: Option<&str>) -> Option<HookEvent> {
        // The hook runs in the session's folder. The model chooses each call's.
        let session = std::env::current_dir().ok()?;
        let mut parsed = parse_shared_event(payload, tool_action)?;
        parsed.event = match parsed.event {
            _ if event == Some(WATCH_EVENT) => {
                // A subagent's failure goes to the main conversation, which carries on.
                let time_limit =
                    if parsed.thread.subagent.is_none() { crate::install::HOOK_TIMEOUT } else { Duration::ZERO };
                let transcript = text(&payload["transcript_path"]).unwrap_or_default().into();
                Event::MayFail(TurnWatcher { transcript, time_limit, find_end: transcript::find_end })
            }
            Event::BeforeCall { call, unattended } => {
                let turn = Turn::read(payload);
                let call = locate(call, payload, turn.as_ref(), &mut parsed.cwd);
                // Codex calls its mode `default` even without a sandbox, or when a model reviews its prompts.
                let asks_person = !unattended && turn.as_ref().is_some_and(Turn::asks_person);
                Event::BeforeCall { call: with_patches(call, payload, turn.as_ref()), unattended: !asks_person }
            }
            Event::PermissionRequest(call) => {
                let turn = Turn::read(payload);
                let call = locate(call, payload, turn.as_ref(), &mut parsed.cwd);
                Event::PermissionRequest(with_reason(call, payload, turn.as_ref(), &session))
            }
            event => event,
        };
        Some(HookEvent { began_in: Some(session), ..parsed })
    }

    /// Any further field voids the reply, so a stop is only words, repeated at each later call.
    fn print(&self, _: &Value, reply: Reply) -> Printed {
        Printed::json(match reply {
            Reply::Block { reason, .. } | Reply::MustAsk { reason } => block(&reason),
            Reply::Answer(answer) => decide(behavior(answer)),
            Reply::Continue(request) => json!({ "decision": "block", "reason": request }),
        })
    }
}

/// The description is the model's own justification, which a prompt never shows.
fn tool_action(name: &str, input: &Value) -> Option<(ToolAction, &'static [&'static str])> {
    match name {
        "Bash" => Some((ToolAction::Shell(text(&input["command"])?), &["command", "description"])),
        // The prompt for a patch lacks the last line break that the call had.
        "apply_patch" => {
            Some((ToolAction::Patch(input["command"].as_str()?.trim().into()), &["command", "description"]))
        }
        "view_image" => Some((ToolAction::Read(text(&input["path"])?.into()), &[])),
        "update_plan" => Some((ToolAction::NameOnly, &[])),
        _ => None,
    }
}

/// Sets `cwd` to the folder in which the call takes effect. If that is in doubt, only a person may allow the call.
fn locate(call: ToolCall, payload: &Value, turn: Option<&Turn>, cwd: &mut PathBuf) -> ToolCall {
    let Some(folder) = folder::of_call(payload, turn) else {
        let minimum = CodexVersion::MINIMUM;
        let doubt =
            format!("This may happen in another folder than the one shown. Codex before {minimum} does not say.");
        return call.needing_approval("Folder", doubt);
    };
    *cwd = folder;
    call
}

/// Codex carries out a command such as `apply_patch <<EOF` itself, and not every version tells hooks of that patch.
fn with_patches(call: ToolCall, payload: &Value, turn: Option<&Turn>) -> ToolCall {
    if folder::is_untraceable_patch(payload, turn) {
        let why = "Codex would not name this patch's folder when it asks, so its paths must be absolute".into();
        return call.with_side_effect(Call::Unread { why });
    }
    let command = payload["tool_input"]["command"].as_str().filter(|_| payload["tool_name"] == "Bash");
    let Some((command, folder)) = command.and_then(|command| Some((command, folder::of_patch_command(command)?)))
    else {
        return call;
    };
    if folder::is_current(payload) {
        return call;
    }
    let (writes, deletes) = patch::paths(command);
    let [writes, deletes] = [writes, deletes].map(|paths| paths.iter().map(|path| folder.join(path)).collect());
    call.with_side_effect(Call::Edit { writes, deletes })
}

/// Adds what a prompt really asks for, which its input does not say.
fn with_reason(call: ToolCall, payload: &Value, turn: Option<&Turn>, session: &Path) -> ToolCall {
    let input = &payload["tool_input"];
    let has_sandbox = !turn.is_some_and(Turn::has_no_sandbox);
    let rule_folders = || rules::folders(turn.map_or(session, |turn| &turn.cwd));
    let (call, asking_file) = match payload["tool_name"].as_str().unwrap_or_default() {
        "Bash" => {
            let asking_file =
                rules::file_asking_about_command(&rule_folders(), input["command"].as_str().unwrap_or_default());
            (with_access(call, input, turn, has_sandbox), asking_file)
        }
        // A patch changes only the files that it names, so rules for those files may allow it.
        "apply_patch" if has_sandbox => (call.with_detail("Sandbox", PATCH_LEAVES_SANDBOX.into()), None),
        "apply_patch" => (call, None),
        name if name.starts_with("mcp__") => (call, rules::file_asking_about_mcp_tool(&rule_folders(), name)),
        "write_stdin" => {
            let typed = Call::Unsandboxed { command: text(&input["chars"]).unwrap_or_default() };
            (call.with_side_effect(typed).needing_approval("Sandbox", INPUT_LEAVES_SANDBOX.into()), None)
        }
        // Such as `request_permissions`, which widens the sandbox for later calls.
        _ => (call.needing_approval("Sandbox", "Codex asks for more than its sandbox allows.".into()), None),
    };
    match asking_file {
        Some(file) => call.asked_for_by_user(format!("Your Codex settings ask about this, in {}.", file.display())),
        None => call,
    }
}

/// A prompt about a command asks to leave the sandbox, or to reach the host that its description names.
///
/// The model writes the description of any other prompt. So a host there can deny a call, but never helps to allow it.
fn with_access(call: ToolCall, input: &Value, turn: Option<&Turn>, has_sandbox: bool) -> ToolCall {
    let mut named = [&input["description"], &input["command"]].into_iter();
    let target = named.find_map(|text| text.as_str()?.strip_prefix("network-access ")?.split_whitespace().next());
    let mut call = if has_sandbox { call.unsandboxed() } else { call };
    if let Some(target) = target {
        let url = if target.contains("://") { target.into() } else { format!("https://{target}") };
        call = call
            .with_side_effect(Call::Fetch { url })
            .needing_approval("Network", format!("It asks to reach {target}"));
    }
    let is_only_about_host = target.is_some() && turn.is_some_and(|turn| is_described_by_codex(input, turn));
    if has_sandbox && !is_only_about_host { call.with_detail("Sandbox", COMMAND_LEAVES_SANDBOX.into()) } else { call }
}

/// Whether the transcript shows that the model did not write this prompt's description.
fn is_described_by_codex(input: &Value, turn: &Turn) -> bool {
    let is_recorded = turn.open_calls.iter().any(|call| call.command().is_some_and(|it| input["command"] == it));
    let has_justification = turn.open_calls.iter().any(|call| !call.arguments["justification"].is_null());
    is_recorded && !has_justification && !turn.has_scripts && input["description"].is_string()
}

const COMMAND_LEAVES_SANDBOX: &str = "It asks to run outside Codex's sandbox, with all your files and the network.";
const PATCH_LEAVES_SANDBOX: &str = "It asks to change these files outside Codex's sandbox.";
const INPUT_LEAVES_SANDBOX: &str = "It asks to type this into a program that may run outside Codex's sandbox.";

/// `codex exec` does not end while a finished turn waits.
const REPLY_WAIT: Duration = Duration::from_secs(60 * 60);

const EVENTS: [(&str, Wait); 8] = [
    ("PermissionRequest", Wait::ForAnswer),
    ("PreToolUse", Wait::WhileHolding),
    ("PostToolUse", Wait::Briefly),
    ("UserPromptSubmit", Wait::Briefly),
    ("UserPromptSubmit", Wait::Never),
    ("Stop", Wait::ForAnswer),
    ("Interrupt", Wait::AtExit),
    ("SessionEnd", Wait::AtExit),
];

#[cfg(test)]
mod tests;
