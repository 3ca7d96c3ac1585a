//! What each agent implements: translating its events and wicket's replies, and installing its hooks.

pub(crate) mod status;

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_pairing::prompt::Answer;

use crate::call::ToolCall;
use crate::call::paths::normalise;
use crate::confined::{ConfinedLaunch, Profile};
use crate::follow::Conversation;
use crate::follow::spawn::{self, Start};
use crate::import::AgentRule;
use crate::install::Connection;
use crate::install::settings::Change;
use crate::install::status::{HookStatus, InstalledHook};
use crate::transcript::TurnWatcher;
use wicket_api::ask::{RunEvent, Thread};
use wicket_api::follow::Message;
use wicket_api::{Error, Home};
use wicket_platform::process::{Process, command_line};

/// One agent's hooks.
pub trait Adapter: Sync {
    /// What is fixed about it.
    fn traits(&self) -> Traits;

    /// Whether a hook's allow answers the agent's own prompt. If not, only guard mode and the sandbox ask the phone.
    fn can_grant(&self) -> bool {
        true
    }

    /// Whether `wicket run` can start it. If not, [`Self::confine`] says why.
    fn can_confine(&self) -> bool {
        true
    }

    /// How long a person may take to answer, if the agent soon stops waiting for a hook whatever its settings say.
    fn answer_limit(&self) -> Option<Duration> {
        None
    }

    /// Whether its settings file may hold comments.
    fn allows_comments(&self) -> bool {
        false
    }

    /// Whether it asks the hook before it consults its own rules, so that an allow would override their denials.
    fn asks_before_own_rules(&self) -> bool {
        false
    }

    /// Whether the run that called this hook can ask at the desk.
    fn has_dialog(&self) -> bool {
        true
    }

    /// What a hook's input says, beside its event, of the work that goes on between turns.
    fn background(&self, _payload: &Value) -> Option<RunEvent> {
        None
    }

    /// Whether a program started the run that called this hook, so that nobody types into it.
    fn is_scripted(&self, _payload: &Value) -> bool {
        !self.has_dialog()
    }

    /// Whether a hook with this input should start a follower, if the run has none.
    fn starts_follower(&self, _payload: &Value) -> bool {
        false
    }

    /// The agent's side of a follower. `cursor` is what the run's last follower gave to its feed.
    fn open_conversation(&self, _start: &Start, _cursor: Option<&str>) -> Option<Box<dyn Conversation>> {
        None
    }

    /// The work of `wicket hook AGENT --follow`.
    fn follow(&self, home: Home) -> std::io::Result<()> {
        spawn::run(home, |start, cursor| self.open_conversation(start, cursor))
    }

    /// Whether a follower that is connected to the agent can ask about this hook's prompt, beside the agent's dialog.
    fn follower_can_ask(&self, _payload: &Value) -> bool {
        false
    }

    /// What the hook prints to give the model a message, if this event can carry one and the follower does not deliver it.
    fn message_carrier(&self, _payload: &Value) -> Option<MessageCarrier> {
        None
    }

    /// Holds the agent for a moment while its follower delivers a message, if this event is the time for that.
    fn wait_for_follower(&self, _payload: &Value) {}

    /// Keeps the hook of a finished turn waiting in the background until a message should wake the run, where the agent
    /// allows that. It gives up when the other end of `cancel_fd` closes.
    fn await_message(&self, _payload: &Value, _cancel_fd: BorrowedFd<'_>) -> Option<MessageCarrier> {
        None
    }

    /// How a person comes to be asked about a call that must not run unasked.
    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::ByAgent
    }

    /// Whether it skips a hook whose text has changed, until the user trusts that hook again.
    fn distrusts_changed_hooks(&self) -> bool {
        false
    }

    /// What would keep its prompts from the phone although its hooks are in `file`, whose text is `settings`.
    fn setup_problem(&self, _file: &Path, _settings: &str, _hook: &InstalledHook) -> Option<HookStatus> {
        None
    }

    /// The rules in the user's settings for it, and in those of the project in this folder.
    fn own_rules(&self, _project: &Path) -> Result<Vec<AgentRule>, Error> {
        Ok(Vec::new())
    }

    /// The file that its hooks go in.
    fn settings_file(&self) -> Result<PathBuf, Error>;

    /// Puts the hooks in the agent's settings or, with `Connection::Off`, takes them out.
    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error>;

    /// How it is started in wicket's sandbox, with the hooks in place. The user's own files are only read.
    fn confine(&self, launch: &ConfinedLaunch<'_>) -> Result<Profile, Error>;

    /// The environment variables that [`Self::confine`] reads, with those that the user's settings name. Some hold keys.
    fn variables(&self) -> Vec<String>;

    /// What a hook's input says. `event` is from the command line, for agents whose input does not name it.
    fn parse_event(&self, payload: &Value, event: Option<&str>) -> Option<HookEvent>;

    /// What the hook that was given `payload` prints for this reply.
    fn print(&self, payload: &Value, reply: Reply) -> Printed;
}

/// Whether the agent that called this hook was started with one of these options.
pub(crate) fn caller_has_option(names: &[&str]) -> bool {
    let words = Process::caller().and_then(|agent| command_line(agent.pid())).unwrap_or_default();
    words.iter().filter_map(|word| word.split('=').next()).any(|name| names.contains(&name))
}

/// Given a hook's input and a message, returns what the hook prints, or why the message fails.
pub type MessageCarrier = fn(&Value, &Message) -> Result<Printed, String>;

/// What is fixed about an agent.
pub struct Traits {
    /// Its name on the command line.
    pub id: &'static str,
    /// Its name for people.
    pub name: &'static str,
    /// Whether it holds its dialog back while a hook runs.
    pub hides_dialog: bool,
    /// How long a finished turn waits for a reply, where the agent cannot go on meanwhile.
    pub reply_wait: Option<Duration>,
    /// What the user must still do, or know, after `connect`.
    pub advice: &'static str,
}

/// How a person is asked about a call that the agent would run unasked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForcedPrompt {
    /// The adapter is given [`Reply::MustAsk`].
    ByAgent,
    /// The agent cannot be made to ask, and waits for a hook without limit. The hook holds the call for the phones.
    Held,
    /// The same, where the hook's command line shows that the agent's timeout is long. Elsewhere the call is refused.
    HeldIfTimeoutIsLong,
}

/// What an agent's hook says, in wicket's words.
pub struct HookEvent {
    pub(crate) thread: Thread,
    pub(crate) cwd: PathBuf,
    /// Where the run began, if the agent says so apart from `cwd`.
    pub(crate) began_in: Option<PathBuf>,
    pub(crate) event: Event,
}

impl HookEvent {
    /// For an agent that stays in `began_in`, and whose shell tool may name another `folder` for one command.
    pub(crate) fn in_folder(self, began_in: PathBuf, folder: Option<&str>) -> Self {
        Self { cwd: normalise(&began_in.join(folder.unwrap_or_default())), began_in: Some(began_in), ..self }
    }
}

pub(crate) enum Event {
    /// A call is about to run. `unattended` says that the agent may not ask about it.
    BeforeCall { call: ToolCall, unattended: bool },
    /// The agent asks about a call.
    PermissionRequest(ToolCall),
    /// The turn has finished with this message, and could be given another request.
    Finished(String),
    /// The turn may fail without a further hook.
    MayFail(TurnWatcher),
    /// Anything that needs no reply.
    Report(RunEvent),
    /// Something that only the run's follower needs, such as a piece of what the agent says.
    ForFollower(Value),
}

/// What wicket says to an agent.
pub enum Reply {
    /// The call that was about to run must not.
    Block {
        /// For the model.
        reason: String,
        /// Whether the turn should end too.
        stop: bool,
    },
    /// The call that was about to run may do so only if a person agrees. An agent that cannot be made to ask about
    /// it must refuse it.
    MustAsk {
        /// For the person, or else for the model.
        reason: String,
    },
    /// The answer to what the agent asked. A denial always has feedback.
    Answer(Answer),
    /// The next request, after a finished turn.
    Continue(String),
}

/// What a hook prints. Nothing at all leaves the call to the agent.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    /// JSON for standard output.
    pub json: Option<Value>,
    /// Text for standard error, with which the hook exits with 2.
    pub alarm: Option<String>,
}

impl Printed {
    pub(crate) fn json(json: Value) -> Self {
        Self { json: Some(json), alarm: None }
    }
}
