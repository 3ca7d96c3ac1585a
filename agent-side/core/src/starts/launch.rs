//! One start: who asked for it, its runner, and what came of it. It is stored, since the runner outlives the daemon.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wicket_api::run_files::{LAUNCH, file_name};
use wicket_api::secrets::masked_start;
use wicket_api::start::{Detached, StartOrder};
use wicket_pairing::activity::RunId;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::sandbox::LaunchId;
use wicket_pairing::start::{StartId, StartState, StartStatus};
use wicket_pairing::time::Timestamp;

use crate::env::Env;
use crate::output::{Output, RunnerOrder};

#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    id: LaunchId,
    status: StartStatus,
    device: NoiseKey,
    project: String,
    resumes: Option<RunId>,
    started_at: Timestamp,
    runner: Runner,
    /// Whether the agent has yet to report the task as its first request.
    awaits_task: bool,
    /// On the monotonic clock, since when it has been starting or ending. A restart of the daemon gives it more time.
    #[serde(skip)]
    waiting_since: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
enum Runner {
    Ordered,
    Running(Detached),
    Ending(Detached),
    Exited,
}

impl Launch {
    pub(crate) fn new(
        start: StartId,
        device: NoiseKey,
        order: &StartOrder,
        resumes: Option<RunId>,
        now: Timestamp,
    ) -> Self {
        Self {
            id: order.launch,
            status: StartStatus { id: start, state: StartState::Starting },
            device,
            project: order.project.to_string_lossy().into_owned(),
            resumes,
            started_at: now,
            runner: Runner::Ordered,
            awaits_task: true,
            waiting_since: None,
        }
    }

    /// Oldest first.
    pub(super) fn load_all(env: &Env) -> Vec<Self> {
        let mut launches: Vec<Self> = env.run_store.all(LAUNCH);
        launches.sort_by_key(|launch| launch.started_at);
        // A runner is given its order only once it is stored, so these have started nothing.
        for launch in launches.iter_mut().filter(|launch| matches!(launch.runner, Runner::Ordered)) {
            launch.runner = Runner::Exited;
            launch.conclude("wicket was restarted on the computer before the agent began. Try again.");
        }
        launches
    }

    pub(crate) fn id(&self) -> LaunchId {
        self.id
    }

    pub(crate) fn status(&self) -> &StartStatus {
        &self.status
    }

    pub(crate) fn device(&self) -> &NoiseKey {
        &self.device
    }

    pub(crate) fn project(&self) -> &str {
        &self.project
    }

    pub(crate) fn resumes(&self) -> Option<RunId> {
        self.resumes
    }

    /// Its first run, until it ends.
    pub(crate) fn running(&self) -> Option<RunId> {
        if let StartState::Running { run } = self.status.state { Some(run) } else { None }
    }

    pub(crate) fn process(&self) -> Option<&Detached> {
        match &self.runner {
            Runner::Running(process) | Runner::Ending(process) => Some(process),
            Runner::Ordered | Runner::Exited => None,
        }
    }

    pub(crate) fn is_ending(&self) -> bool {
        matches!(self.runner, Runner::Ending(_))
    }

    pub(super) fn is_live(&self) -> bool {
        !matches!(self.runner, Runner::Exited)
    }

    /// A clock that was set back must not make it young for ever.
    pub(super) fn age(&self, now: Timestamp) -> Duration {
        now.since(self.started_at).max(self.started_at.since(now))
    }

    /// Returns whether the runner may go on. One that is not stored could not be ended after a restart.
    pub(crate) fn note_spawned(&mut self, env: &mut Env, process: Detached) -> bool {
        self.runner = Runner::Running(process);
        let is_stored = self.save(env);
        if !is_stored {
            self.note_exit(env, NOT_STORED);
        }
        is_stored
    }

    /// Returns whether this is its first run.
    pub(crate) fn note_run(&mut self, env: &mut Env, run: RunId) -> bool {
        let is_first = self.status.state == StartState::Starting;
        if is_first {
            self.status.state = StartState::Running { run };
            self.save(env);
        }
        is_first
    }

    /// Returns whether a request that the agent reports is the task, and so was not typed at the desk.
    pub(crate) fn note_request(&mut self, env: &mut Env) -> bool {
        let is_task = std::mem::take(&mut self.awaits_task);
        if is_task {
            self.save(env);
        }
        is_task
    }

    /// Asks the runner to end. `reason` is what the device is told if no run has come of it.
    pub(crate) fn end(&mut self, env: &mut Env, reason: &str) {
        let Runner::Running(process) = &self.runner else { return };
        env.output(Output::Runner(RunnerOrder::Terminate(process.clone())));
        self.runner = Runner::Ending(process.clone());
        self.waiting_since = Some(env.now.monotonic);
        self.conclude(reason);
        self.save(env);
    }

    /// `reason` is what the device is told if no run has come of it.
    pub(crate) fn note_exit(&mut self, env: &mut Env, reason: &str) {
        self.runner = Runner::Exited;
        self.conclude(reason);
        self.save(env);
    }

    /// Ends an agent that stays silent, and kills a runner that does not end.
    pub(crate) fn enforce_timeouts(&mut self, env: &mut Env) {
        let waited = env.now.monotonic.saturating_sub(*self.waiting_since.get_or_insert(env.now.monotonic));
        match &self.runner {
            Runner::Ending(process) if waited >= END_TIMEOUT => {
                env.output(Output::Runner(RunnerOrder::Kill(process.clone())));
                self.waiting_since = Some(env.now.monotonic);
            }
            Runner::Running(_) if self.status.state == StartState::Starting && waited >= START_TIMEOUT => {
                self.end(env, SILENT);
            }
            _ => {}
        }
    }

    /// Returns whether that worked.
    pub(super) fn save(&self, env: &mut Env) -> bool {
        let saved = env.run_store.put(&self.file_name(), LAUNCH, self);
        saved.inspect_err(|error| env.log_refusal("a launch's file", error)).is_ok()
    }

    pub(super) fn remove_file(&self, env: &mut Env) {
        if let Err(error) = env.run_store.remove(&self.file_name(), LAUNCH) {
            env.log_refusal("a launch's file", error);
        }
    }

    fn conclude(&mut self, reason: &str) {
        match self.status.state {
            StartState::Starting => self.status.state = StartState::Failed { reason: masked_start(reason, MAX_REASON) },
            StartState::Running { run } => self.status.state = StartState::Ended { run },
            StartState::Ended { .. } | StartState::Failed { .. } => {}
        }
    }

    fn file_name(&self) -> String {
        file_name(&self.id.to_string())
    }
}

pub(super) const NOT_STORED: &str = "The computer could not write to its disk. Check its free space.";
const SILENT: &str = "The agent did not begin within two minutes, and was ended. It may be waiting for a login: start it \
                      once at the computer with `wicket run`.";
/// Enough to check a large repository out.
const START_TIMEOUT: Duration = Duration::from_mins(2);
const END_TIMEOUT: Duration = Duration::from_secs(10);
/// In bytes.
const MAX_REASON: usize = 1000;
