//! Starting runs from a device, telling devices how that stands, and ending what they have started.

use std::collections::BTreeSet;
use std::time::Duration;

use wicket_api::Error;
use wicket_api::ask::{RunEvent, Source};
use wicket_api::start::{Detached, OpenedProject, ProjectInfo, StartOrder};
use wicket_pairing::activity::{MAX_RUNS_SHOWN, RecordKind, RunId};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::right::Right;
use wicket_pairing::sandbox::LaunchId;
use wicket_pairing::start::{AgentChoice, ListedProject, Projects, ResumableRun, StartId, StartState, StartTarget};
use wicket_pairing::text;

use super::{Host, log_error};
use crate::audit::{Decider, Event};
use crate::fleets::AskSocket;
use crate::output::{Output, RunnerOrder};
use crate::runs::{Run, project_name};
use crate::starts::{Launch, check_model, check_task, is_session_id};

impl Host {
    /// The opened projects, by path.
    pub fn projects(&self) -> Result<Vec<ProjectInfo>, Error> {
        self.starts.projects().iter().map(|project| self.describe_project(project)).collect()
    }

    /// Lets the devices that have the right start runs in a project.
    pub fn open_project(&mut self, project: OpenedProject) -> Result<ProjectInfo, Error> {
        let info = self.describe_project(&project)?;
        let agents: Vec<_> = project.agents.iter().map(|agent| agent.id.as_str()).collect();
        let what = format!("{}, opened for {}", project.folder, agents.join(", "));
        self.starts.open(&mut self.env, project)?;
        self.record(Event::new(RecordKind::Project, &what, &Decider::Desk));
        self.update_projects();
        Ok(info)
    }

    /// Returns the project as it was. The runs that were started in it go on.
    pub fn close_project(&mut self, folder: &str) -> Result<ProjectInfo, Error> {
        let project = self.starts.project_at(folder).ok_or_else(|| Error::NotOpened(text::visible_line(folder)))?;
        let info = self.describe_project(project)?;
        let stored = self.starts.close(&mut self.env, folder);
        self.record(Event::new(RecordKind::Project, &format!("{folder}, closed"), &Decider::Desk));
        self.update_projects();
        stored.map(|()| info)
    }

    /// Ends the agent of a run that a device has started.
    pub fn end_run(&mut self, run: RunId) -> Result<(), Error> {
        self.end_run_for(&Decider::Desk, run)
    }

    /// The driver has carried out [`RunnerOrder::Spawn`]. Returns whether the runner may be given its order.
    pub fn note_spawned(&mut self, id: LaunchId, process: Detached) -> bool {
        let may_go_on = self.starts.live_mut(id).is_some_and(|launch| launch.note_spawned(&mut self.env, process));
        self.update_projects();
        may_go_on
    }

    /// The runners whose exit the driver must watch for.
    pub fn runners(&self) -> Vec<(LaunchId, Detached)> {
        self.starts.live().filter_map(|launch| Some((launch.id(), launch.process()?.clone()))).collect()
    }

    /// A runner has exited, or could not be spawned. `failure` says why, if that is known.
    pub fn note_runner_exit(&mut self, id: LaunchId, failure: Option<&str>) {
        let Some(launch) = self.starts.live_mut(id) else { return };
        launch.note_exit(&mut self.env, failure.unwrap_or(EXITED_EARLY));
        self.end_runs_of(id);
    }

    /// The launches, at the desk too, that hold a run whose agent is not known to have exited.
    pub fn launches_with_runs(&self) -> BTreeSet<LaunchId> {
        self.runs.newest_first().filter(|run| !run.has_exited()).filter_map(Run::launch).collect()
    }

    /// The launch's sandbox has gone. Its followers were inside, and cannot say so.
    pub fn end_runs_of(&mut self, id: LaunchId) {
        for run in self.runs_of_launch(id) {
            self.note_agent_exit(run);
        }
        self.update_projects();
    }

    /// Takes a request that the device may make, and returns how it stands.
    pub(super) fn start_for_device(
        &mut self,
        device: NoiseKey,
        id: StartId,
        target: StartTarget,
        task: &str,
    ) -> StartState {
        if let Some(known) = self.starts.of_start(&device, id) {
            return known.status().state.clone();
        }
        match self.launch(device, id, target, task) {
            Ok(()) => StartState::Starting,
            Err(reason) => StartState::Failed { reason: reason.into() },
        }
    }

    /// The fleet in which the target would run.
    pub(super) fn fleet_of_target(&self, target: &StartTarget) -> Option<FleetRef> {
        match target {
            StartTarget::New { project, .. } => self.fleets.of_project(&self.starts.project(*project)?.folder).ok(),
            StartTarget::Resume { run } => self.runs.fleet_of(*run, &self.fleets).cloned(),
        }
    }

    pub(super) fn end_run_for(&mut self, by: &Decider, run: RunId) -> Result<(), Error> {
        let launch = self.runs.get(run).ok_or(Error::NoSuchRun)?.launch();
        let launch = launch.filter(|id| self.starts.live().any(|live| live.id() == *id)).ok_or(Error::NotStarted)?;
        self.end_launch(by, launch);
        Ok(())
    }

    /// Takes note of a run that has just been heard from, in case a device has started its launch.
    pub(super) fn follow_launch(&mut self, id: RunId) {
        let Some(run) = self.runs.get(id).filter(|run| !run.has_exited()) else { return };
        let Some(launch) = run.launch().and_then(|launch| self.starts.live_mut(launch)) else { return };
        if launch.is_ending() && !run.is_stopped() {
            log_error(self.stop_run_for(&Decider::Other("its launch was ended".into()), id));
        } else if launch.note_run(&mut self.env, id) {
            self.update_projects();
        }
    }

    /// Whether the event is the task with which a device has started the caller's launch.
    pub(super) fn take_task(&mut self, source: &Source, event: &RunEvent) -> bool {
        let launch = source.launch.and_then(|launch| self.starts.live_mut(launch));
        matches!(event, RunEvent::TurnBegan(_)) && launch.is_some_and(|launch| launch.note_request(&mut self.env))
    }

    /// Ends the launches of devices that could no longer start them.
    pub(super) fn end_unauthorized_launches(&mut self) {
        let is_unauthorized = |launch: &&Launch| {
            let fleet = self.fleets.of_project(launch.project());
            !fleet.is_ok_and(|fleet| self.ledger.may(launch.device(), Right::Start, &fleet, self.env.now.wall))
        };
        let open = self.starts.live().filter(|launch| !launch.is_ending());
        let unauthorized: Vec<_> = open.filter(is_unauthorized).map(Launch::id).collect();
        if !unauthorized.is_empty() && !self.is_daemon() {
            self.load_runs();
        }
        for launch in unauthorized {
            self.end_launch(&Decider::Other("its device lost access".into()), launch);
        }
    }

    /// Does what time has made due in the launches.
    pub(super) fn tick_launches(&mut self) {
        self.end_unauthorized_launches();
        for id in self.starts.live().map(Launch::id).collect::<Vec<_>>() {
            let is_idle = self.is_idle(id);
            let Some(launch) = self.starts.live_mut(id) else { continue };
            launch.enforce_timeouts(&mut self.env);
            if is_idle && launch.running().is_some() {
                self.end_launch(&Decider::Other("idle".into()), id);
            }
        }
        self.update_projects();
    }

    pub(super) fn projects_for(&self, device: &NoiseKey) -> Projects {
        let held = self.fleets_held_by(device);
        let held_fleet_of = |folder: &str| self.fleets.of_project(folder).ok().filter(|fleet| held.contains(fleet));

        let mut projects = Vec::new();
        for project in self.starts.projects() {
            let Some(fleet) = held_fleet_of(&project.folder) else { continue };
            projects.push(ListedProject {
                id: project.id(),
                name: project_name(&project.folder),
                folder: text::start(&project.folder, MAX_FOLDER),
                fleet: fleet.name,
                agents: project.agents.clone(),
                is_repository: project.is_repository,
                resumable: Vec::new(),
            });
        }
        let is_held = |run: &&Run| run.current_fleet(&self.fleets).is_some_and(|fleet| held.contains(fleet));
        let resumable =
            self.runs.newest_first().filter(is_held).filter_map(|run| Some((run, self.resuming(run).ok()?)));
        for (run, (project, _)) in resumable.take(MAX_RUNS_SHOWN) {
            let id = project.id();
            if let Some(listed) = projects.iter_mut().find(|listed| listed.id == id) {
                let (agent, request) = (run.agent().into(), text::start(run.request(), MAX_REQUEST));
                listed.resumable.push(ResumableRun { id: run.id(), agent, request, updated_at: run.updated_at() });
            }
        }

        let is_shown = |launch: &&Launch| {
            let is_of_interest = launch.device() == device || launch.running().is_some();
            is_of_interest && held_fleet_of(launch.project()).is_some()
        };
        let starts = self.starts.launches().filter(is_shown).map(|launch| launch.status().clone()).collect();
        Projects { projects, starts }
    }

    fn update_projects(&mut self) {
        for (channel, device) in self.channels.watching_projects() {
            let projects = self.projects_for(&device);
            self.channels.update_projects(&mut self.env, channel, projects);
        }
    }

    fn launch(&mut self, device: NoiseKey, id: StartId, target: StartTarget, task: &str) -> Result<(), &'static str> {
        check_task(task)?;
        let fleet = self.fleet_of_target(&target).ok_or(NOT_OPENED)?;
        let launch = LaunchId(self.env.random_bytes());
        let order_for = |project: &OpenedProject, agent: &AgentChoice| StartOrder {
            launch,
            project: project.folder.clone().into(),
            agent: agent.id.clone(),
            model: None,
            worktree: false,
            task: task.trim().into(),
            resume: None,
            resume_in: None,
        };
        let (order, project, agent, resumes) = match target {
            StartTarget::New { project, agent, model, worktree } => {
                let project = self.starts.project(project).ok_or(NOT_OPENED)?;
                let agent = project.agents.iter().find(|known| known.id == agent).ok_or(AGENT_NOT_OPENED)?;
                check_model(model.as_deref())?;
                if worktree && !project.is_repository {
                    return Err("That project is not a git repository, so it can have no worktree.");
                }
                (StartOrder { model, worktree, ..order_for(project, agent) }, project, agent, None)
            }
            StartTarget::Resume { run } => {
                let run = self.runs.get(run).ok_or("The run is no longer known.")?;
                let (project, agent) = self.resuming(run)?;
                let (resume, resume_in) = (Some(run.session().into()), Some(run.folder().into()));
                (StartOrder { resume, resume_in, ..order_for(project, agent) }, project, agent, Some(run.id()))
            }
        };

        let event = Event::new(RecordKind::Start, &order.task, &Decider::device(&self.ledger, &device));
        let event = event.in_fleet(&fleet).of_agent(&agent.name).in_project(&project_name(&project.folder), resumes);
        let launch = Launch::new(id, device, &order, resumes, self.env.now.wall);
        self.starts.add(&mut self.env, launch)?;
        self.record(event);
        self.env.output(Output::Runner(RunnerOrder::Spawn(Box::new(order))));
        Ok(())
    }

    /// The project and the agent with which a run can be resumed, or else the reason why it cannot.
    fn resuming(&self, run: &Run) -> Result<(&OpenedProject, &AgentChoice), &'static str> {
        let AskSocket::Sandbox(folder) = run.socket() else {
            return Err("Only a run in wicket's sandbox can be resumed from a phone.");
        };
        if !run.has_exited() {
            return Err("That run's agent has not exited. Send it a message.");
        }
        // The right is checked in the run's fleet now, and in the project's for as long as the launch lives.
        let is_in_runs_fleet =
            |project: &&OpenedProject| self.fleets.of_project(&project.folder).is_ok_and(|it| it == *run.fleet());
        let project = self.starts.project_around(folder).filter(is_in_runs_fleet).ok_or(NOT_OPENED)?;
        let agent = project.agents.iter().find(|agent| agent.name == run.agent()).ok_or(AGENT_NOT_OPENED)?;
        if !is_session_id(run.session()) {
            return Err("That run has no conversation that its agent could resume.");
        }
        // Two agents would write to one transcript.
        if self.starts.live().any(|launch| launch.resumes() == Some(run.id())) {
            return Err("That run has been resumed already.");
        }
        Ok((project, agent))
    }

    /// The Stop denies whatever the agent tries before it has ended.
    fn end_launch(&mut self, by: &Decider, id: LaunchId) {
        for run in self.runs.ids(|run| run.launch() == Some(id) && !run.has_exited()) {
            log_error(self.stop_run_for(by, run));
        }
        if let Some(launch) = self.starts.live_mut(id) {
            launch.end(&mut self.env, "It was ended before the agent began.");
        }
        self.update_projects();
    }

    fn is_idle(&self, launch: LaunchId) -> bool {
        self.runs.newest_first().filter(|run| run.launch() == Some(launch)).all(|run| {
            let limit = if run.is_finished() { FINISHED_TIMEOUT } else { SILENT_TIMEOUT };
            self.env.now.wall.since(run.updated_at()) >= limit
        })
    }

    fn runs_of_launch(&self, launch: LaunchId) -> Vec<RunId> {
        self.runs.ids(|run| run.launch() == Some(launch))
    }

    fn describe_project(&self, project: &OpenedProject) -> Result<ProjectInfo, Error> {
        let (fleet, now) = (self.fleets.of_project(&project.folder)?, self.env.now.wall);
        let (mut devices, mut devices_without_right) = (Vec::new(), Vec::new());
        for device in self.ledger.holders(&fleet, now) {
            let may_start = self.ledger.may(&device, Right::Start, &fleet, now);
            let names = if may_start { &mut devices } else { &mut devices_without_right };
            names.push(self.ledger.label(&device).unwrap_or_else(|| device.device_id()));
        }
        let here = self.starts.live().filter(|launch| launch.project() == project.folder);
        let running = here.filter_map(Launch::running).collect();
        Ok(ProjectInfo { opened: project.clone(), fleet: fleet.name, devices, devices_without_right, running })
    }
}

const NOT_OPENED: &str =
    "That project is not open for starting runs. Run `wicket project open` in it, on the computer.";
const AGENT_NOT_OPENED: &str = "That project is not open for this agent. See `wicket project` on the computer.";
const EXITED_EARLY: &str = "The agent exited before it began. To see why, start it at the computer with `wicket run`.";
/// A finished run loses nothing by being ended, since it can be resumed.
const FINISHED_TIMEOUT: Duration = Duration::from_hours(4);
/// After this long a run is no longer listed, and so no phone could end it.
const SILENT_TIMEOUT: Duration = Duration::from_hours(24);
/// In bytes. With [`MAX_REQUEST`], it keeps a full list within one message.
const MAX_FOLDER: usize = 500;
const MAX_REQUEST: usize = 200;
