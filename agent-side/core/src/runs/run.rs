//! One run, and what its reports and its prompts' endings do to it.

use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_api::ask::{AskMode, RunEvent, Source, Thread};
use wicket_api::run_files::fingerprint;
use wicket_api::secrets::masked_start;
use wicket_pairing::activity::{RunId, RunInfo, RunState};
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::prompt::{Action, Answer, Decision, Outcome, Prompt, PromptContext, PromptId};
use wicket_pairing::sandbox::{LaunchId, SandboxInfo};
use wicket_pairing::steering::{Arrival, Steering};
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

use super::attention::Attention;
use super::calls::Calls;
use super::following::Following;
use super::messages::{Messages, WAS_STOPPED};
use super::rules::RunRule;
use super::{Origin, SHOWN_FOR, agent_name, branch_name, project_name};
use crate::env::Env;
use crate::fleets::{AskSocket, Fleets};
use crate::output::{LogChange, Output};

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    /// Part of its identity, so that a confined agent cannot speak for a run elsewhere, whatever it guesses.
    socket: AskSocket,
    /// The agent's own id for it.
    pub(super) name: String,
    /// Fixed when the run is first heard of, so that changing folder does not change its fleet.
    project: String,
    /// The launch that it was last heard from, if it is in wicket's sandbox.
    #[serde(default)]
    launch: Option<LaunchId>,
    /// The fleet whose holders may see what it has done so far.
    fleet: FleetRef,
    /// It is `stopping` until a person gives it a new instruction.
    pub(super) info: RunInfo,
    #[serde(skip)]
    pub(super) calls: Calls,
    /// Whether its own dialog is up with no prompt beside it.
    pub(super) waits_at_desk: bool,
    #[serde(default)]
    pub(super) attention: Option<Attention>,
    #[serde(default)]
    pub(super) notice: Option<PromptId>,
    #[serde(default)]
    pub(super) is_scripted: bool,
    #[serde(default)]
    pub(super) steering: Steering,
    #[serde(default)]
    pub(super) messages: Messages,
    #[serde(default)]
    pub(super) turns_ended: u64,
    #[serde(skip)]
    pub(super) following: Following,
    /// Whether a command or a subagent goes on after its turn, and will wake it.
    pub(super) has_background: bool,
    /// Fingerprints of the requests that it has scheduled for itself, which arrive as if a person had typed them.
    pub(super) scheduled: Vec<String>,
    pub(super) has_read_private: bool,
    pub(super) has_read_untrusted: bool,
    #[serde(default)]
    pub(super) rules: Vec<RunRule>,
    /// The [`Self::summary`] of what its file says.
    #[serde(skip)]
    pub(super) saved: Option<u64>,
}

impl Run {
    pub(super) fn new(env: &mut Env, socket: &AskSocket, source: &Source, thread: &Thread, fleet: FleetRef) -> Self {
        let info = RunInfo {
            id: RunId(env.random_bytes()),
            fleet: fleet.name.clone(),
            agent: agent_name(source),
            folder: text::start(&source.folder, MAX_TEXT),
            state: RunState::Working,
            stopping: false,
            request: String::new(),
            calls: Vec::new(),
            message: String::new(),
            updated_at: env.now.wall,
            project: String::new(),
            branch: None,
            steering: None,
            messages: Vec::new(),
            sandbox: socket.is_sandbox().then(SandboxInfo::default),
        };
        Self {
            socket: socket.clone(),
            name: thread.run.clone(),
            project: source.project.clone(),
            launch: None,
            fleet,
            info,
            calls: Calls::default(),
            waits_at_desk: false,
            attention: None,
            notice: None,
            is_scripted: false,
            steering: Steering::default(),
            messages: Messages::default(),
            turns_ended: 0,
            following: Following::default(),
            has_background: false,
            scheduled: Vec::new(),
            has_read_private: false,
            has_read_untrusted: false,
            rules: Vec::new(),
            saved: None,
        }
    }

    pub(crate) fn id(&self) -> RunId {
        self.info.id
    }

    pub(crate) fn agent(&self) -> &str {
        &self.info.agent
    }

    pub(crate) fn folder(&self) -> &str {
        &self.info.folder
    }

    pub(crate) fn socket(&self) -> &AskSocket {
        &self.socket
    }

    pub(crate) fn launch(&self) -> Option<LaunchId> {
        self.launch
    }

    /// The agent's own id for it.
    pub(crate) fn session(&self) -> &str {
        &self.name
    }

    pub(crate) fn updated_at(&self) -> Timestamp {
        self.info.updated_at
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.steering.arrives == Arrival::Never
    }

    pub(crate) fn request(&self) -> &str {
        &self.info.request
    }

    /// Its fleet when it was last heard from.
    pub(crate) fn fleet(&self) -> &FleetRef {
        &self.fleet
    }

    /// Its fleet, unless that has since been removed or has lost the run's project. Nobody may then see the run.
    pub(crate) fn current_fleet(&self, fleets: &Fleets) -> Option<&FleetRef> {
        let current = fleets.of_caller(&self.socket, &self.project).ok()?;
        (current == self.fleet).then_some(&self.fleet)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.info.stopping
    }

    /// `is_turn_held` says that a hook holds its finished turn, and would pass a message on.
    pub(crate) fn describe(&self, has_prompt: bool, is_turn_held: bool) -> RunInfo {
        let arrives = if is_turn_held { Arrival::BetweenTurns } else { self.steering.arrives };
        RunInfo {
            fleet: self.fleet.name.clone(),
            state: if self.waits_at_desk || has_prompt { RunState::Waiting } else { self.state() },
            project: project_name(&self.project),
            steering: Some(Steering { arrives, ..self.steering }),
            messages: self.messages.statuses(),
            ..self.info.clone()
        }
    }

    pub(crate) fn context(&self, subagent: Option<String>) -> PromptContext {
        let (project, branch) = (project_name(&self.project), self.info.branch.clone());
        PromptContext { project, branch, run: Some(self.id()), subagent, request: self.info.request.clone() }
    }

    /// Returns false if it was stopped already.
    pub(crate) fn stop(&mut self, env: &mut Env) -> bool {
        // Delivering one would end the Stop.
        self.fail_queued(env, |_| Some(WAS_STOPPED));
        !std::mem::replace(&mut self.info.stopping, true)
    }

    /// Whether the event is a request that a person has typed at the desk.
    pub(crate) fn is_typed(&self, thread: &Thread, event: &RunEvent) -> bool {
        let RunEvent::TurnBegan(request) = event else { return false };
        let is_interactive = thread.subagent.is_none() && !self.is_scripted;
        is_interactive && !self.has_scheduled(request) && !self.was_sent(request)
    }

    /// Takes a report. A call that is about to run is noted later, once it has been judged.
    pub(crate) fn apply(&mut self, env: &mut Env, thread: &Thread, event: &RunEvent) -> Result<(), Error> {
        let is_main = thread.subagent.is_none();
        match event {
            RunEvent::WaitsAtDesk => self.wait_at_desk("It asked for permission in its own dialog."),
            RunEvent::Blocked(reason) => self.wait_at_desk(reason),
            RunEvent::Background { .. } | RunEvent::Sandbox(_) => {}
            _ => self.end_wait_at_desk(),
        }
        let is_at_work = matches!(
            event,
            RunEvent::TurnBegan(_) | RunEvent::TurnResumed | RunEvent::CallBegan { .. } | RunEvent::CallRan(_)
        );
        if is_at_work && self.steering.arrives == Arrival::Never {
            // The run has been resumed, or its follower was wrong to think that the agent had gone.
            self.steering = Steering::default();
        }
        // What still runs in the background shows again at its next call, or when the main turn ends.
        match event {
            RunEvent::TurnBegan(request) if is_main && !self.has_scheduled(request) => {
                self.has_background = false;
                self.begin_turn(request);
            }
            RunEvent::TurnBegan(_) | RunEvent::TurnResumed if is_main => {
                self.has_background = false;
                self.resume_turn();
            }
            RunEvent::TurnEnded(message) if is_main => {
                self.end_turn(message);
                // A turn that ends without a word was cancelled by a person.
                if !message.trim().is_empty() {
                    self.await_instruction(None);
                }
            }
            RunEvent::TurnEnded(_) => self.has_background = false,
            RunEvent::RunEnded => self.end(env),
            RunEvent::Sandbox(info) if self.socket.is_sandbox() => self.info.sandbox = Some(info.clone().bounded()),
            RunEvent::CallSeen(call) => self.begin_call(thread, call)?,
            RunEvent::CallMissed { reads_private, reads_untrusted } => {
                self.has_read_private |= reads_private;
                self.has_read_untrusted |= reads_untrusted;
                self.resume_turn();
            }
            RunEvent::Background { is_running, scheduled } => {
                self.has_background = is_running.unwrap_or(self.has_background);
                for request in scheduled {
                    self.schedule(request);
                }
            }
            _ => {}
        }
        let id = self.id();
        self.calls.forget(|origin| origin.is_ended_by(id, thread, event));
        Ok(())
    }

    /// Brings the run in line with how a prompt of its own was taken.
    pub(crate) fn follow_submission(&mut self, mode: AskMode, action: Action, is_unanswered: bool) {
        match (mode, action) {
            (AskMode::Finished, Action::Finished { message, .. }) if is_unanswered => {
                self.await_instruction(Some(message))
            }
            // Its own prompt says so, or it has been given its next instruction.
            (AskMode::Finished, _) => self.dismiss(),
            (AskMode::BesideDialog | AskMode::BeforeDialog, action) if is_unanswered => self.ask_at_desk(&action),
            (AskMode::BeforeFollower, action) if is_unanswered => {
                self.ask_at_desk(&action);
                self.await_follower();
            }
            (AskMode::Boundary, _) => {}
            _ => self.end_wait_at_desk(),
        }
    }

    /// Brings the run in line with how one of its prompts ended.
    pub(crate) fn follow_ending(
        &mut self,
        origin: &Origin,
        prompt: &Prompt,
        mode: AskMode,
        outcome: &Outcome,
        answer: Option<&Answer>,
        now: Timestamp,
    ) {
        match (mode, answer) {
            (AskMode::Finished | AskMode::Boundary, _) => {}
            (_, None) if *outcome == Outcome::Desk => {}
            // An agent that is cancelled or killed may give no other sign.
            (_, None) if *outcome == Outcome::Cancelled && origin.is_main_thread() => {
                self.following.cut_off_at = (self.info.state != RunState::Finished).then_some(now);
                self.end_turn("");
            }
            (AskMode::Guard, None) => self.mark_denied(&prompt.request.action.gist()),
            (_, None) if *outcome == Outcome::Cancelled => self.end_wait_at_desk(),
            (_, None) => self.ask_at_desk(&prompt.request.action),
            (AskMode::Guard, Some(Answer { decision: Decision::Allow, .. })) => self.calls.approve(origin, prompt),
            (_, Some(Answer { decision: Decision::Allow, .. })) => {}
            (_, Some(Answer { decision: Decision::Deny, stop, .. })) => {
                self.mark_denied(&prompt.request.action.gist());
                // An agent that is stopped at a prompt may give no sign that its turn is over.
                if *stop && origin.is_main_thread() {
                    self.end_turn("");
                }
            }
        }
    }

    pub(crate) fn end_turn(&mut self, message: &str) {
        self.info.state = RunState::Finished;
        self.turns_ended += 1;
        if !message.trim().is_empty() {
            self.info.message = masked_start(message.trim(), MAX_TEXT);
        }
    }

    pub(super) fn is(&self, socket: &AskSocket, name: &str) -> bool {
        self.name == name && self.socket == *socket
    }

    pub(crate) fn project(&self) -> &str {
        &self.project
    }

    pub(super) fn is_recent(&self, now: Timestamp) -> bool {
        now.since(self.info.updated_at) < SHOWN_FOR
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.state() == RunState::Finished
    }

    pub(super) fn touch(&mut self, env: &mut Env, fleet: FleetRef, source: &Source) {
        if self.fleet != fleet {
            // What it did in its former fleet is not for the holders of this one.
            self.info.calls.clear();
            self.info.request.clear();
            self.info.message.clear();
            self.attention = None;
            self.messages = Messages::default();
            self.rules.clear();
            self.following.forget_words();
            env.output(Output::Log(self.id(), LogChange::Clear));
            self.fleet = fleet;
        }
        if source.thread.as_ref().is_some_and(|thread| thread.subagent.is_none()) {
            self.info.branch = branch_name(source);
        }
        self.is_scripted = source.is_scripted;
        self.launch = source.launch.filter(|_| self.socket.is_sandbox());
        self.info.updated_at = env.now.wall;
    }

    /// The run goes on without a person's word, so a Stop still holds.
    pub(super) fn resume_turn(&mut self) {
        if !self.info.stopping {
            self.info.state = RunState::Working;
            self.end_wait_for_instruction();
        }
    }

    /// A hash that changes whenever something happens to the run that must not be lost in a crash.
    pub(super) fn summary(&self) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

        let RunInfo { state, stopping, request, message, .. } = &self.info;
        let flags =
            [*stopping, self.waits_at_desk, self.has_background, self.has_read_private, self.has_read_untrusted];
        let facts =
            (*state == RunState::Finished, flags, request, message, &self.scheduled, &self.fleet.name, &self.rules);
        let steering = (&self.attention, self.notice, self.steering, &self.messages);
        BuildHasherDefault::<DefaultHasher>::default().hash_one((facts, steering, self.launch))
    }

    fn state(&self) -> RunState {
        if self.has_background && !self.info.stopping { RunState::Working } else { self.info.state }
    }

    /// A person has given a new instruction, which is the only thing that ends a Stop.
    fn begin_turn(&mut self, request: &str) {
        self.info.request = masked_start(request.trim(), MAX_TEXT);
        self.info.state = RunState::Working;
        self.info.stopping = false;
        self.info.message.clear();
        self.end_wait_for_instruction();
        self.following.forget_words();
    }

    fn ask_at_desk(&mut self, action: &Action) {
        self.wait_at_desk(&format!("It asked for permission in its own dialog: {}", action.gist()));
    }

    fn schedule(&mut self, request: &str) {
        if self.has_scheduled(request) {
            return;
        }
        if self.scheduled.len() >= MAX_SCHEDULED {
            self.scheduled.remove(0);
        }
        self.scheduled.push(fingerprint(request));
    }

    fn has_scheduled(&self, request: &str) -> bool {
        self.scheduled.contains(&fingerprint(request))
    }
}

/// Claude Code keeps at most 50.
const MAX_SCHEDULED: usize = 64;
/// With the limits on calls, this keeps a full list of runs within one message, however its text is escaped.
pub(super) const MAX_TEXT: usize = 1000;
