//! Agents' runs: the fleet that each began in, what it is doing, and which tool call each prompt is about.

mod approval;
mod attention;
mod calls;
mod channels;
mod dev_servers;
mod files;
mod following;
mod messages;
mod rules;
mod run;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_api::ask::{RunEvent, Source, Thread};
use wicket_pairing::activity::{MAX_RUNS_SHOWN, RunId, RunInfo};
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::prompt::PromptContext;
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

pub(crate) use self::approval::Approval;
pub use self::channels::RunAccess;
pub(crate) use self::channels::RunChannels;
pub use self::dev_servers::DevServerGrant;
pub(crate) use self::dev_servers::{DevServers, Rights};
pub use self::messages::Draft;
pub(crate) use self::run::Run;
use crate::env::Env;
use crate::fleets::{AskSocket, Fleets};
use crate::output::{LogChange, Output};

#[derive(Default)]
pub(crate) struct Runs {
    /// The run heard from last comes last.
    all: VecDeque<Run>,
}

/// Where in a run a call or a prompt came from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) run: RunId,
    subagent: Option<String>,
    call: Option<String>,
}

pub(crate) fn agent_name(source: &Source) -> String {
    text::name(&source.agent).unwrap_or_else(|| "An agent".into())
}

/// The name of the subagent that a caller speaks for, unless it speaks for the main conversation.
pub(crate) fn subagent_name(source: &Source) -> Option<String> {
    source.thread.as_ref()?.subagent.as_ref()?;
    Some(source.subagent_name.as_deref().and_then(text::name).unwrap_or_else(|| "A subagent".into()))
}

pub(crate) fn context_of_script(source: &Source) -> PromptContext {
    let (project, branch) = (project_name(&source.project), branch_name(source));
    PromptContext { project, branch, run: None, subagent: None, request: String::new() }
}

pub(crate) fn project_name(project: &str) -> String {
    text::start(project.rsplit('/').find(|name| !name.is_empty()).unwrap_or(project), MAX_LABEL)
}

fn branch_name(source: &Source) -> Option<String> {
    source.branch.as_deref().map(|branch| text::start(branch, MAX_LABEL))
}

impl Runs {
    /// The caller's run, which is made if it is new, and counts as just heard from.
    pub(crate) fn touch(
        &mut self,
        env: &mut Env,
        fleets: &Fleets,
        socket: &AskSocket,
        source: &Source,
        thread: &Thread,
    ) -> Result<&mut Run, Error> {
        require_short([&thread.run].into_iter().chain(&thread.subagent), MAX_ID)?;
        require_short([&source.project], MAX_PROJECT)?;
        let position = self.all.iter().rposition(|run| run.is(socket, &thread.run));
        let fleet = fleets.of_caller(socket, position.map_or(&source.project, |at| self.all[at].project()))?;
        let mut run = match position.and_then(|at| self.all.remove(at)) {
            Some(known) => known,
            None => {
                self.make_room(env, fleets, socket);
                let mut new = Run::new(env, socket, source, thread, fleet.clone());
                new.restore_stop(env, fleets);
                new
            }
        };
        run.touch(env, fleet, source);
        Ok(self.all.push_back_mut(run))
    }

    pub(crate) fn get(&self, id: RunId) -> Option<&Run> {
        self.all.iter().rfind(|run| run.id() == id)
    }

    pub(crate) fn get_mut(&mut self, id: RunId) -> Option<&mut Run> {
        self.all.iter_mut().rfind(|run| run.id() == id)
    }

    /// The caller's run, if it is known.
    pub(crate) fn of_caller(&mut self, socket: &AskSocket, source: &Source) -> Option<&mut Run> {
        let name = &source.thread.as_ref()?.run;
        self.all.iter_mut().rfind(|run| run.is(socket, name))
    }

    /// See [`Run::current_fleet`].
    pub(crate) fn fleet_of(&self, id: RunId, fleets: &Fleets) -> Option<&FleetRef> {
        self.get(id)?.current_fleet(fleets)
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &Run> {
        self.all.iter().rev()
    }

    pub(crate) fn ids(&self, pick: impl Fn(&Run) -> bool) -> Vec<RunId> {
        self.all.iter().filter(|run| pick(run)).map(Run::id).collect()
    }

    /// Ends what has run out of time, and returns the runs that this has changed.
    pub(crate) fn expire(&mut self, env: &mut Env) -> Vec<RunId> {
        let mut changed = Vec::new();
        for run in &mut self.all {
            let has_lost_follower = run.miss_follower(env.now.wall);
            if run.expire_messages(env) || has_lost_follower {
                changed.push(run.id());
            }
        }
        changed
    }

    pub(crate) fn has_room_for_follower(&self, socket: &AskSocket) -> bool {
        let limit = if *socket == AskSocket::Home { MAX_FOLLOWERS } else { MAX_CONFINED_FOLLOWERS };
        self.all.iter().filter(|run| run.follower().is_some() && run.socket() == socket).count() < limit
    }

    /// The run that was heard from last comes last.
    pub(crate) fn with_logs(&self, now: Timestamp) -> Vec<(RunId, AskSocket)> {
        let is_kept = |run: &&Run| run.follower().is_some() || now.since(run.info.updated_at) < LOG_KEPT_FOR;
        self.all.iter().filter(is_kept).map(|run| (run.id(), run.socket().clone())).collect()
    }

    /// The latest runs in the fleets that `holds` picks, the one heard from last coming last.
    pub(crate) fn list(
        &self,
        fleets: &Fleets,
        now: Timestamp,
        holds: impl Fn(&FleetRef) -> bool,
        describe: impl Fn(&Run) -> RunInfo,
    ) -> Vec<RunInfo> {
        let is_shown = |run: &&Run| run.is_recent(now) && run.current_fleet(fleets).is_some_and(&holds);
        let newest_first = self.all.iter().rev().filter(is_shown).take(MAX_RUNS_SHOWN);
        let mut runs: Vec<_> = newest_first.map(describe).collect();
        runs.reverse();
        runs
    }

    pub(crate) fn is_any_working(&self, now: Timestamp) -> bool {
        self.all.iter().any(|run| run.is_recent(now) && !run.is_finished())
    }

    pub(crate) fn is_any_recent(&self, now: Timestamp) -> bool {
        self.all.iter().any(|run| run.is_recent(now))
    }

    /// Each socket has its own share, so that a confined agent cannot push out the others' runs. A run that is stopped or
    /// has a notice goes last.
    fn make_room(&mut self, env: &mut Env, fleets: &Fleets, socket: &AskSocket) {
        let own: Vec<_> = (0..self.all.len()).filter(|at| self.all[*at].socket() == socket).collect();
        if own.len() < MAX_RUNS {
            return;
        }
        let oldest =
            own.iter().find(|at| !self.all[**at].is_stopped() && self.all[**at].notice().is_none()).unwrap_or(&own[0]);
        if let Some(forgotten) = self.all.remove(*oldest) {
            forgotten.remove_files(env, fleets);
            env.output(Output::Log(forgotten.id(), LogChange::Remove));
        }
    }
}

impl Origin {
    pub(crate) fn is_main_thread(&self) -> bool {
        self.subagent.is_none()
    }

    /// Whether an event in a thread of a run shows that the call or the prompt from here is over.
    pub(crate) fn is_ended_by(&self, run: RunId, thread: &Thread, event: &RunEvent) -> bool {
        if self.run != run {
            return false;
        }
        let is_same_thread = self.subagent == thread.subagent;
        match event {
            RunEvent::CallRan(call) | RunEvent::Answered(call) => self.call.as_ref() == Some(call),
            RunEvent::BatchEnded(calls) => self.call.as_ref().map_or(is_same_thread, |call| calls.contains(call)),
            // A subagent in the background outlives the main conversation's turn.
            RunEvent::TurnEnded(_) => is_same_thread,
            RunEvent::RunEnded => true,
            _ => false,
        }
    }
}

fn require_short<'a>(texts: impl IntoIterator<Item = &'a String>, limit: usize) -> Result<(), Error> {
    let fits = texts.into_iter().all(|text| text.len() <= limit);
    if fits { Ok(()) } else { Err(Error::Payload(format!("an id or a path is over {limit} bytes"))) }
}

/// Per socket. Runs that ended without a word are forgotten once this many newer ones are known.
const MAX_RUNS: usize = 512;
const MAX_ID: usize = 256;
const MAX_PROJECT: usize = 4096;
const SHOWN_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const LOG_KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A project's name or a branch, in bytes.
const MAX_LABEL: usize = 100;
/// Each keeps a connection open, of which a socket has only so many.
const MAX_FOLLOWERS: usize = 64;
const MAX_CONFINED_FOLLOWERS: usize = 16;
