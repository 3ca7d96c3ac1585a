//! The runner's own dealings with the daemon: which run the launch speaks for, and asking before anything leaves the sandbox.

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use wicket_api::ask::{self, AnalysedCall, Ask, AskMode, AskStatus, PendingAsk, Report, RunEvent, Source, Thread};
use wicket_api::project::branch_of;
use wicket_api::{Error, Home};
use wicket_pairing::prompt::{Decision, Outcome, Request};
use wicket_pairing::sandbox::LaunchId;

/// Asks the owner's rules, phones and board on behalf of one launch.
pub(crate) struct Gate {
    home: Home,
    /// Its `thread` is the run that was last heard from, if any was.
    source: Mutex<Source>,
    /// What waits for a person now, the oldest first.
    waiting: Mutex<Vec<String>>,
    on_waiting: OnWaiting,
    has_work_begun: AtomicBool,
}

/// The terminal says that this waits for a person, until it is dropped.
pub(crate) struct WaitingNotice<'a> {
    gate: &'a Gate,
    gist: String,
}

/// Told what waits for a person, whenever that changes.
pub(crate) type OnWaiting = Box<dyn Fn(&[String]) + Send + Sync>;

impl Gate {
    pub(crate) fn new(home: Home, launch: LaunchId, agent: &str, cwd: &Path, on_waiting: OnWaiting) -> Self {
        let source = Source {
            agent: agent.into(),
            folder: cwd.to_string_lossy().into_owned(),
            project: wicket_api::project_of(cwd),
            branch: branch_of(cwd),
            launch: Some(launch),
            ..Source::default()
        };
        Self { home, source: Mutex::new(source), waiting: Mutex::default(), on_waiting, has_work_begun: false.into() }
    }

    pub(crate) fn home(&self) -> &Home {
        &self.home
    }

    pub(crate) fn source(&self) -> Source {
        lock(&self.source).clone()
    }

    /// Replaces what a caller inside could claim in order to be judged by other rules, or to speak for a run elsewhere.
    pub(crate) fn stamp(&self, claimed: &mut Source) {
        let own = lock(&self.source);
        claimed.project.clone_from(&own.project);
        claimed.launch = own.launch;
    }

    /// Makes a run inside the one to which the runner's own prompts and reports belong.
    pub(crate) fn speak_for(&self, heard: &Source) {
        let Some(Thread { run, subagent: None }) = &heard.thread else { return };
        let mut own = lock(&self.source);
        own.thread = Some(Thread { run: run.clone(), subagent: None });
        own.branch.clone_from(&heard.branch);
        own.is_scripted = heard.is_scripted;
    }

    /// A program without hooks can change its branch without the runner hearing of it.
    pub(crate) fn note_branch(&self, branch: Option<&str>) {
        lock(&self.source).branch = branch.map(String::from);
    }

    pub(crate) fn begin_work(&self) {
        self.has_work_begun.store(true, Ordering::Relaxed);
    }

    /// Whether the agent has made a tool call.
    pub(crate) fn has_work_begun(&self) -> bool {
        self.has_work_begun.load(Ordering::Relaxed)
    }

    /// Returns whether the daemon took it. Before a run is known, nothing is reported.
    pub(crate) fn report(&self, event: RunEvent) -> bool {
        let source = self.source();
        source.thread.is_some() && ask::report(&self.home, Report { source, event }).is_ok()
    }

    /// Waits until a rule or a person has decided. The error is a sentence for the model.
    pub(crate) fn ask(
        &self,
        folder: Option<&Path>,
        request: Request,
        call: AnalysedCall,
        cancel_fd: Option<BorrowedFd<'_>>,
    ) -> Result<(), String> {
        let (gist, mut source) = (request.action.gist(), self.source());
        if let Some(folder) = folder {
            source.folder = folder.to_string_lossy().into_owned();
        }
        let ask = Ask { source, fleet: None, request, timeout: None, mode: AskMode::Boundary, call: Some(call) };
        let mut pending = PendingAsk::begin(&self.home, ask).map_err(unreachable)?;
        let is_waiting = matches!(pending.status, AskStatus::Waiting { .. });
        // With a caller to watch, it can outwait an upgrade of the daemon however long that takes.
        pending.blocks_asker = cancel_fd.is_none();
        let _notice = is_waiting.then(|| self.show_waiting(gist));
        let resolution = pending.finish(cancel_fd).map_err(unreachable)?;
        match resolution.answer {
            Some(answer) if answer.decision == Decision::Allow => Ok(()),
            Some(answer) => Err(wicket_agents::denial_reason(answer)),
            None if resolution.outcome == Outcome::NoDevice => Err(NOBODY_TO_ASK.into()),
            None => Err("This needs the user's approval, and nobody answered.".into()),
        }
    }

    pub(crate) fn show_waiting(&self, gist: String) -> WaitingNotice<'_> {
        self.change_waiting(|waiting| waiting.push(gist.clone()));
        WaitingNotice { gate: self, gist }
    }

    fn change_waiting(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut waiting = lock(&self.waiting);
        change(&mut waiting);
        (self.on_waiting)(&waiting);
    }
}

impl Drop for WaitingNotice<'_> {
    fn drop(&mut self) {
        self.gate.change_waiting(|waiting| {
            if let Some(index) = waiting.iter().position(|gist| *gist == self.gist) {
                waiting.remove(index);
            }
        });
    }
}

/// None of the runner's locks guards a change that a panic could leave half made.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unreachable(error: Error) -> String {
    format!("This needs the user's approval, and wicket could not ask for it. Tell the user: {error}")
}

const NOBODY_TO_ASK: &str = "This needs the user's approval, and nobody can be asked. Tell the user to pair a phone with \
                             `wicket pair`, or to keep `wicket board` open.";
