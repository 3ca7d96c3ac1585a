//! A run's reports and prompts, from a hook or the ACP proxy to the daemon.

pub(crate) mod screen;

use std::cell::Cell;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::Duration;

use wicket_pairing::prompt::{Action, Answer, Decision, Request};
use wicket_pairing::text;

use crate::call::ToolCall;
use crate::transcript;

use wicket_api::ask::{
    self, AnalysedCall, Ask, AskMode, PendingAsk, Report, Resolution, Ruling, RunEvent, Source, Thread,
};
use wicket_api::follow::{self, Delivery, FollowRequest, Message};
use wicket_api::project::branch_of;
use wicket_api::run_files::RunFiles;
use wicket_api::{Error, Home, policy, project_of};

/// How long a hook may take to prepare a prompt. Checking and comparing large files can take a while.
pub(crate) const PROMPT_TIME_LIMIT: Duration = Duration::from_secs(30);
/// Time to wait out a restart of the daemon, and then for its first reply.
pub(crate) const RESTART_TIME_LIMIT: Duration = Duration::from_secs(16);

/// Sends one run's reports and prompts to the daemon.
pub(crate) struct HookClient<'a> {
    pub(crate) home: &'a Home,
    pub(crate) source: Source,
    pub(crate) call_context: wicket_policy::CallContext,
    /// How many bytes of the agent's message were left out when it was read.
    pub(crate) cut: u64,
    /// Whether a person at the desk can answer the agent's prompts.
    pub(crate) has_dialog: bool,
    /// Tells the hook's watchdog how long the next step may take. A wait for a person has no limit.
    pub(crate) on_time_limit: Option<&'a dyn Fn(Option<Duration>)>,
    /// Starts a follower. It is called at most once, when the daemon says that the run has none.
    pub(crate) on_unfollowed: Cell<Option<StartFollower<'a>>>,
    /// Whether a message was queued at the last report.
    pub(crate) has_messages: Cell<bool>,
    /// Whether the follower would then deliver it as the user's own words.
    pub(crate) is_for_follower: Cell<bool>,
}

type StartFollower<'a> = &'a dyn Fn(&Source);

impl<'a> HookClient<'a> {
    pub(crate) fn new(home: &'a Home, agent: &str, thread: Thread, cwd: &Path, began_in: &Path) -> Self {
        let agent = text::start(agent, MAX_REPORTED_TEXT);
        let folder = text::start(&cwd.to_string_lossy(), MAX_REPORTED_TEXT);
        let (project, branch) = (project_of(began_in), branch_of(cwd));
        let source = Source { agent, folder, project, thread: Some(thread), branch, ..Source::default() };
        Self {
            home,
            source,
            call_context: policy::offline::call_context(home, cwd, began_in),
            cut: 0,
            has_dialog: true,
            on_time_limit: None,
            on_unfollowed: Cell::new(None),
            has_messages: Cell::new(false),
            is_for_follower: Cell::new(false),
        }
    }

    pub(crate) fn report(&self, event: RunEvent) -> Result<Ruling, Error> {
        let event = match event {
            RunEvent::TurnBegan(request) if is_automatic(&request) => RunEvent::TurnResumed,
            RunEvent::Background { is_running, scheduled } => {
                let scheduled =
                    scheduled.iter().take(MAX_SCHEDULED).map(|it| text::start(it, MAX_REPORTED_TEXT)).collect();
                RunEvent::Background { is_running, scheduled }
            }
            RunEvent::TurnBegan(request) => RunEvent::TurnBegan(text::start(&request, MAX_REPORTED_TEXT)),
            RunEvent::TurnEnded(message) => RunEvent::TurnEnded(text::start(&message, MAX_REPORTED_TEXT)),
            RunEvent::Blocked(reason) => RunEvent::Blocked(text::start(&reason, MAX_REPORTED_TEXT)),
            RunEvent::BatchEnded(calls) => RunEvent::BatchEnded(calls.into_iter().take(MAX_BATCH).collect()),
            event => event,
        };
        let request = if let RunEvent::TurnBegan(request) = &event { Some(request.clone()) } else { None };
        let reported = ask::report(self.home, Report { source: self.source.clone(), event });
        let main_thread = self.source.thread.as_ref().filter(|thread| thread.subagent.is_none());
        if let (Err(Error::NotRunning), Some(request), Some(thread)) = (&reported, request, main_thread) {
            // With no daemon to do it, a person's instruction must still end a Stop.
            let _ = RunFiles::of(self.home.path()).end_stop_unless_scheduled(&thread.run, &request);
        }
        let reported = reported?;
        self.has_messages.set(reported.has_messages);
        self.is_for_follower.set(reported.is_for_follower);
        if reported.needs_follower
            && let Some(start_follower) = self.on_unfollowed.take()
        {
            start_follower(&self.source);
        }
        Ok(reported.ruling)
    }

    /// Passes an event to the run's follower, if it has one.
    pub(crate) fn pass(&self, event: serde_json::Value) -> Result<bool, Error> {
        follow::request(self.home, &self.source, FollowRequest::Pass(event))
    }

    /// Takes a queued message, and returns what `carry` makes of it. The message counts as delivered unless that fails.
    pub(crate) fn carry_message<T>(&self, carry: impl FnOnce(&Message) -> Result<T, String>) -> Option<T> {
        let message: Message =
            follow::request::<Option<_>>(self.home, &self.source, FollowRequest::TakeMessage).ok()??;
        let carried = carry(&message);
        let delivery = carried.as_ref().map_or_else(|reason| Delivery::Failed(reason.clone()), |_| Delivery::Delivered);
        let _ = follow::request::<()>(self.home, &self.source, FollowRequest::Settle(message.id, delivery));
        carried.ok()
    }

    /// Whether the owner has stopped the run, by the mark that the daemon leaves for hooks.
    pub(crate) fn is_stopped(&self) -> bool {
        self.source.thread.as_ref().is_some_and(|thread| RunFiles::of(self.home.path()).is_stopped(&thread.run))
    }

    /// Only for a hook whose agent waits long enough for a person.
    pub(crate) fn ask(&self, call: &ToolCall, analysed: AnalysedCall, mode: AskMode, timeout: Option<Duration>) -> Ask {
        self.set_time_limit(Some(PROMPT_TIME_LIMIT));
        let mut request = call.prompt(self.home, &self.call_context.cwd, &analysed.analysis);
        self.set_time_limit(Some(STEP_TIME_LIMIT));
        request.cut += self.cut;
        Ask { source: self.source.clone(), fleet: None, request, timeout, mode, call: Some(analysed) }
    }

    /// Submits a prompt and waits for its end. It is withdrawn if the other end of `cancel_fd` closes.
    pub(crate) fn submit(&self, ask: Ask, cancel_fd: Option<BorrowedFd<'_>>) -> Result<Resolution, Error> {
        let time_limit = ask.timeout.map(|timeout| timeout + STEP_TIME_LIMIT);
        self.set_time_limit(Some(RESTART_TIME_LIMIT));
        let mut pending_ask = PendingAsk::begin(self.home, ask)?;
        pending_ask.blocks_asker |= !self.has_dialog;
        self.set_time_limit(time_limit);
        let resolution = pending_ask.finish(cancel_fd);
        self.set_time_limit(Some(STEP_TIME_LIMIT));
        resolution
    }

    /// Reports the end of a turn, and returns the next request if the owner is away and gives one.
    pub(crate) fn finish(
        &self,
        message: String,
        timeout: Option<Duration>,
        cancel_fd: Option<BorrowedFd<'_>>,
    ) -> Result<Option<String>, Error> {
        let answer = self.end_turn(message, false, timeout, cancel_fd)?.answer;
        Ok(answer.filter(|answer| answer.decision == Decision::Allow).and_then(|answer| answer.feedback))
    }

    /// Reports a turn that an error has ended, from a hook that cannot give the agent another request.
    pub(crate) fn report_failed_turn(
        &self,
        error: &str,
        timeout: Option<Duration>,
        cancel_fd: BorrowedFd<'_>,
    ) -> Result<(), Error> {
        self.end_turn(transcript::failure_message(error), true, timeout, Some(cancel_fd)).map(drop)
    }

    fn end_turn(
        &self,
        message: String,
        no_reply: bool,
        timeout: Option<Duration>,
        cancel_fd: Option<BorrowedFd<'_>>,
    ) -> Result<Resolution, Error> {
        match self.report(RunEvent::TurnEnded(message.clone())) {
            // The prompt waits out a restart, and waits longer for a busy daemon.
            Ok(_) | Err(Error::NotRunning | Error::Stopped | Error::NotAnswering) => {}
            Err(error) => return Err(error),
        }
        let request = Request { cut: self.cut, ..Request::new(Action::Finished { message, no_reply }) };
        let source = self.source.clone();
        self.submit(Ask { source, fleet: None, request, timeout, mode: AskMode::Finished, call: None }, cancel_fd)
    }

    pub(crate) fn set_time_limit(&self, limit: Option<Duration>) {
        if let Some(on_time_limit) = self.on_time_limit {
            on_time_limit(limit);
        }
    }
}

/// Agents pass the news of a task or of another agent to their hooks as if the user had typed it, inside a tag.
fn is_automatic(request: &str) -> bool {
    let tag = request.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| ["notification", "-message", "reminder"].iter().any(|end| tag.ends_with(end)))
}

/// Gives a denial words for the model, if the person wrote none.
pub(crate) fn with_reason(mut answer: Answer) -> Answer {
    let said = answer.feedback.take().filter(|feedback| !feedback.trim().is_empty());
    answer.feedback = match (answer.decision, answer.stop, said) {
        (Decision::Deny, true, said) => Some(format!("{STOPPED} {}", said.unwrap_or_default()).trim_end().into()),
        (Decision::Deny, false, None) => Some("The user denied this through wicket.".into()),
        (_, _, said) => said,
    };
    answer
}

/// What the model is told of a denial.
pub fn denial_reason(denial: Answer) -> String {
    with_reason(denial).feedback.unwrap_or_default()
}

pub(crate) fn denial(reason: String) -> Answer {
    Answer { feedback: Some(reason), ..Answer::new(Decision::Deny) }
}

const STOPPED: &str = "The user stopped this run. Make no further tool calls, and end your turn.";
/// More than a run's listing shows of a request, a message or a folder.
const MAX_REPORTED_TEXT: usize = 4096;
/// As many as the daemon remembers.
const MAX_SCHEDULED: usize = 64;
/// Far more calls than the daemon remembers of one run.
const MAX_BATCH: usize = 1024;
/// Longer than the hook's own wait for a daemon that hangs.
const STEP_TIME_LIMIT: Duration = Duration::from_secs(7);
