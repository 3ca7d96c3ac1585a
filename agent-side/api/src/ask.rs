//! The `ask` socket, which can only submit and withdraw its caller's prompts, and have its calls judged.

mod pending_ask;

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use wicket_pairing::prompt::{Answer, Decision, Outcome, PromptId, Request};
use wicket_pairing::sandbox::{LaunchId, SandboxInfo};
use wicket_pairing::time::Timestamp;
use wicket_platform::hang_up::has_hung_up;
use wicket_policy::{Analysis, CallContext, analyse};

pub use self::pending_ask::PendingAsk;
pub use self::pending_ask::ask;
use crate::apps::Proposal;
use crate::follow::FollowRequest;
use crate::policy::offline::{self, RuleSource};
use crate::run_files::{RunFiles, name_in_sandbox};
use crate::secrets::mask;
use crate::socket::Call;
use crate::{Error, FleetName, Home};

/// A prompt as its asker submits it. Closing the connection withdraws it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    /// Who asks.
    pub source: Source,
    /// A fleet to ask in, in place of the project's.
    pub fleet: Option<FleetName>,
    /// What it asks for.
    pub request: Request,
    /// How long it waits.
    pub timeout: Option<Duration>,
    /// What else is asking the owner, and so whether the phones should.
    pub mode: AskMode,
    /// The tool call that the prompt is about. A script's command has one too, for its warnings alone.
    pub call: Option<AnalysedCall>,
}

/// Who is asking or reporting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// Its name, as phones show it.
    pub agent: String,
    /// The folder that it is working in.
    pub folder: String,
    /// The folder that decides the fleet, from [`crate::project_of`].
    pub project: String,
    /// Its place in a run, unless it is a script.
    pub thread: Option<Thread>,
    /// The git branch of its folder, from [`crate::project::branch_of`].
    pub branch: Option<String>,
    /// What the agent calls the subagent in `thread`.
    pub subagent_name: Option<String>,
    /// Whether a program started the run, so that it has no dialog and nobody types into it.
    pub is_scripted: bool,
    /// Whether a rule's allow only hands this prompt to the agent's own dialog, so that no new rule should end it.
    pub ignores_rule_allows: bool,
    /// Set by the runner, together with `project`, on all that comes out of its sandbox.
    pub launch: Option<LaunchId>,
}

/// How a prompt comes to be asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum AskMode {
    /// A script asks outright, so policy has no say.
    Script,
    /// The agent shows its own dialog meanwhile.
    BesideDialog,
    /// The agent holds its dialog back, so this is asked only while the owner is away.
    BeforeDialog,
    /// The same, unless the run's follower is connected to the agent. Then only a rule answers this, and the follower
    /// asks beside the dialog.
    BeforeFollower,
    /// The hook holds the call, as in guard mode, and nothing else will ask.
    Guard,
    /// The runner holds a connection or a command that would leave its sandbox. That can outlast a call and a turn.
    Boundary,
    /// A turn has finished. This too is asked only while the owner is away.
    Finished,
    /// The host has raised it by itself, and no hook waits for it. A caller cannot ask in this mode.
    Notice,
}

/// One line of work in one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// The agent's id for the run. Only the run knows it, so it is what lets a caller withdraw a prompt.
    pub run: String,
    /// The subagent, unless this is the main conversation.
    pub subagent: Option<String>,
}

/// A tool call, as the daemon judges it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnalysedCall {
    /// The agent's id for the call, or for its question about it.
    pub id: Option<String>,
    /// A hash of the tool and its input, by which a call is recognised where the agent gives no id.
    pub print: String,
    /// The start of what it does.
    pub what: String,
    /// What it touches. The caller works this out, since the daemon opens no path that a caller names.
    pub analysis: Analysis,
    /// Whether it holds something that no rule has seen. Guard mode asks about that.
    pub is_unclear: bool,
    /// Whether no rule may allow it: it is unclear, a question or a plan.
    pub needs_person: bool,
    /// Whether it holds hidden characters.
    pub has_hidden: bool,
}

/// Something that happened in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Where it happened.
    pub source: Source,
    /// What happened.
    pub event: RunEvent,
}

/// What can happen in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RunEvent {
    /// The user has given this request.
    TurnBegan(String),
    /// A turn has begun that no person asked for, as when a task in the background ends.
    TurnResumed,
    /// What goes on apart from the run's turns.
    Background {
        /// Whether a command or a subagent is running, if the agent says.
        is_running: Option<bool>,
        /// Requests that the run will send to itself.
        scheduled: Vec<String>,
    },
    /// From the runner: the hosts and the ports of the run's sandbox, as they are now.
    Sandbox(SandboxInfo),
    /// A call was judged while the daemon was away.
    CallMissed {
        /// Whether it may have read private data.
        reads_private: bool,
        /// Whether it may have read untrusted content.
        reads_untrusted: bool,
    },
    /// A prompt could not be submitted, so only the agent's own dialog asks.
    WaitsAtDesk,
    /// The agent waits for something that no hook can answer. The text is a sentence that says what.
    Blocked(String),
    /// That wait is over. Any other event but `Background` and `Sandbox` says so too.
    Unblocked,
    /// A tool call is about to run, or to be asked about.
    CallBegan {
        /// The call.
        call: Box<AnalysedCall>,
        /// Whether guard mode is on for it.
        guarded: bool,
        /// Whether the hook has seen the mark of a stopped run, and so refuses the call if it gets no ruling.
        saw_stop: bool,
    },
    /// The agent has only mentioned a call, and cannot be kept from it.
    CallSeen(Box<AnalysedCall>),
    /// This call ran, so it was allowed.
    CallRan(String),
    /// The question with this id was answered in the agent's own dialog.
    Answered(String),
    /// These calls, which are all that the thread had in flight, ran or were refused.
    BatchEnded(Vec<String>),
    /// The thread's turn is over, with what the agent said last.
    TurnEnded(String),
    /// The whole run is over.
    RunEnded,
}

/// What the daemon says to a report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    /// What becomes of a call.
    pub ruling: Ruling,
    /// Whether the run has no follower, and one would be taken.
    pub needs_follower: bool,
    /// Whether a message is queued for the run, and a hook may carry it.
    pub has_messages: bool,
    /// Whether its follower will deliver that as the user's own words, so that no hook should carry it.
    pub is_for_follower: bool,
}

/// What becomes of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ruling {
    /// Nothing against it.
    Pass,
    /// A rule denies the call, for this reason.
    Deny(String),
    /// The owner has stopped the run.
    Stop,
    /// Guard mode has caught the call, which must now be asked about.
    Caught,
    /// Guard mode is off, but the call must not run unasked, for this reason.
    MustAsk(String),
}

/// What became of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    /// The fleet that it was asked in.
    pub fleet: FleetName,
    /// How it ended.
    pub outcome: Outcome,
    /// The answer, if a person or a rule gave one.
    pub answer: Option<Answer>,
    /// Whether a rule gave the answer, and no person.
    pub is_by_rule: bool,
}

/// A request on the `ask` socket.
#[derive(Serialize, Deserialize)]
pub enum Submission {
    /// A new prompt.
    Ask(Box<Ask>),
    /// A prompt that an earlier daemon had taken under this id.
    Resume(Box<Ask>, PromptId),
    /// News from a run.
    Report(Report),
    /// A request from a run's follower, or about its messages.
    Follow(Box<Source>, FollowRequest),
    /// A step in proposing a deployment.
    Propose(Box<Source>, Proposal),
}

/// The first reply to an [`Ask`].
#[derive(Serialize, Deserialize)]
pub enum AskStatus {
    /// It is over without anyone being asked.
    Settled(Resolution),
    /// It waits in this fleet. Its [`Resolution`] follows.
    Waiting {
        /// The fleet.
        fleet: FleetName,
        /// With this, the prompt can be resumed after a restart.
        id: PromptId,
    },
}

/// Tells the daemon what happened in a run.
pub fn report(home: &Home, report: Report) -> Result<Reported, Error> {
    // The less a hook can do without the daemon's answer, the longer it waits for one.
    let timeout = match report.event {
        // The runner answers in a stopped daemon's place, and nothing else can.
        RunEvent::CallBegan { .. } if home.is_in_sandbox() => TIMEOUT_WITHOUT_RULES,
        RunEvent::CallBegan { guarded: true, .. } => GUARD_TIMEOUT,
        RunEvent::CallBegan { .. } => match offline::source(home) {
            RuleSource::PolicyFile | RuleSource::Defaults => REPORT_TIMEOUT,
            RuleSource::FleetCopy => TIMEOUT_WITH_COPY,
            RuleSource::Missing => TIMEOUT_WITHOUT_RULES,
        },
        _ => REPORT_TIMEOUT,
    };
    // Guard mode denies what it cannot check, so it waits out a restart. Other hooks can do without the daemon.
    let is_guarded = matches!(report.event, RunEvent::CallBegan { guarded: true, .. });
    let until = Instant::now() + if is_guarded { RESTART_TIME } else { Duration::ZERO };
    let submission = Submission::Report(report);
    let reported = while_absent(Some(until), None, || Call::start(&home.ask_socket(), &submission, timeout)?.reply());
    let is_missed = !is_guarded && reported.as_ref().is_err_and(Error::is_daemon_absent);
    if is_missed && let Submission::Report(report) = submission {
        note_missed(home, report);
    }
    reported
}

/// A call that was denied while no daemon ran. It waits on the disk for the audit log, so it holds no secret.
#[derive(Debug, Serialize, Deserialize)]
pub struct MissedDenial {
    /// When it was denied.
    pub at: Timestamp,
    /// The agent's name.
    pub agent: String,
    /// The folder that decides the fleet.
    pub project: String,
    /// The start of what the call does.
    pub what: String,
    /// The rules that denied it, or `None` if guard mode did, because it could not check the call.
    pub rules: Option<Vec<String>>,
}

/// Leaves a denial for the audit log, unless the daemon was only slow: that one still reads the call, and records it.
pub fn note_denial(home: &Home, source: &Source, call: &AnalysedCall, rules: Option<&[String]>, cause: &Error) {
    if !cause.is_daemon_absent() {
        return;
    }
    let denial = MissedDenial {
        at: SystemTime::now().into(),
        agent: source.agent.clone(),
        project: source.project.clone(),
        what: mask(&call.what).into_owned(),
        rules: rules.map(|rules| rules.iter().map(|rule| mask(rule).into_owned()).collect()),
    };
    // A confined hook cannot write there.
    let _ = RunFiles::of(home.path()).note_denial(&denial);
}

/// Leaves a report for the daemon's next start. It is kept on the disk, so it holds no secret.
fn note_missed(home: &Home, Report { source, event }: Report) {
    let event = match event {
        RunEvent::CallBegan { call, .. } | RunEvent::CallSeen(call) => RunEvent::CallMissed {
            reads_private: call.analysis.reads_private(),
            reads_untrusted: call.analysis.reads_untrusted(),
        },
        RunEvent::TurnBegan(request) => RunEvent::TurnBegan(mask(&request).into_owned()),
        RunEvent::Blocked(reason) => RunEvent::Blocked(mask(&reason).into_owned()),
        RunEvent::TurnEnded(message) => RunEvent::TurnEnded(mask(&message).into_owned()),
        RunEvent::Background { is_running, scheduled } => {
            RunEvent::Background { is_running, scheduled: scheduled.iter().map(|it| mask(it).into_owned()).collect() }
        }
        event => event,
    };
    let Some(run) = source.name_in_files() else { return };
    // Any of the reports that are dropped could have been the reason for the warning "possible leak".
    let worst = RunEvent::CallMissed { reads_private: true, reads_untrusted: true };
    let for_dropped = Report { source: source.clone(), event: worst };
    // A confined hook cannot write there.
    let _ = RunFiles::of(home.path()).note_missed(&run, &Report { source, event }, &for_dropped);
}

/// Tries again while no daemon runs, until that time or until the other end of `cancel_fd` closes.
fn while_absent<T>(
    until: Option<Instant>,
    cancel_fd: Option<BorrowedFd<'_>>,
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    loop {
        let result = attempt();
        let is_absent = result.as_ref().is_err_and(Error::is_daemon_absent);
        if !is_absent || until.is_some_and(|until| Instant::now() >= until) || cancel_fd.is_some_and(has_hung_up) {
            return result;
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
}

impl Submission {
    /// Who sends it.
    pub fn source(&self) -> &Source {
        match self {
            Self::Ask(ask) | Self::Resume(ask, _) => &ask.source,
            Self::Report(report) => &report.source,
            Self::Follow(source, _) | Self::Propose(source, _) => source,
        }
    }

    /// The same, for the runner to correct.
    pub fn source_mut(&mut self) -> &mut Source {
        match self {
            Self::Ask(ask) | Self::Resume(ask, _) => &mut ask.source,
            Self::Report(report) => &mut report.source,
            Self::Follow(source, _) | Self::Propose(source, _) => source,
        }
    }
}

impl AskMode {
    /// Whether wicket holds the action, so that it is refused unless a rule or a person allows it through wicket.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Guard | Self::Boundary)
    }
}

impl Source {
    /// The name under which [`RunFiles`] keeps its run, unless it is a script.
    pub fn name_in_files(&self) -> Option<String> {
        let run = &self.thread.as_ref()?.run;
        Some(if self.launch.is_some() { name_in_sandbox(&self.project, run) } else { run.clone() })
    }
}

impl Resolution {
    /// For a prompt that ended without an answer.
    pub fn unanswered(fleet: FleetName, outcome: Outcome) -> Self {
        Self { fleet, outcome, answer: None, is_by_rule: false }
    }

    /// Whether a rule allowed the call, and no person.
    pub fn is_allow_by_rule(&self) -> bool {
        self.is_by_rule && self.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Allow)
    }
}

impl AnalysedCall {
    /// A script's command.
    pub fn command(command: &str, call_context: &CallContext) -> Self {
        let call = wicket_policy::Call::Shell { command: command.into() };
        Self { is_unclear: true, needs_person: true, ..Self::of(&call, String::new(), call_context) }
    }

    /// A call that no agent's tool has made, and that holds nothing besides what the rules see.
    pub fn of(call: &wicket_policy::Call, what: String, call_context: &CallContext) -> Self {
        let analysis = analyse(call, call_context);
        Self {
            id: None,
            print: String::new(),
            what,
            analysis,
            is_unclear: false,
            needs_person: false,
            has_hidden: false,
        }
    }
}

/// A service manager starts the daemon again after 3 s.
const RESTART_TIME: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long a daemon has to take a prompt.
const SUBMIT_TIMEOUT: Duration = Duration::from_secs(3);
/// Guard mode denies a call that gets no reply, so it outwaits a daemon that a burst of calls has put behind.
const GUARD_TIMEOUT: Duration = Duration::from_secs(10);
/// Agents wait for reports around every tool call, so a hung daemon must cost them little.
const REPORT_TIMEOUT: Duration = Duration::from_millis(500);
/// A confined fleet's copy of the rules can lag behind an edit, so a slow daemon is worth waiting for.
const TIMEOUT_WITH_COPY: Duration = Duration::from_secs(2);
/// Nearly all the time that a hook has.
const TIMEOUT_WITHOUT_RULES: Duration = Duration::from_secs(6);
