//! Runs across a restart, and the marks by which hooks see a Stop without the daemon.

use std::io;
use std::path::Path;

use wicket_api::run_files::{MISSED, RUN, file_name, name_in_sandbox};
use wicket_pairing::activity::RunId;

use super::{Run, Runs};
use crate::env::Env;
use crate::fleets::{AskSocket, Fleets};

impl Runs {
    pub(crate) fn load(env: &Env, fleets: &Fleets) -> Self {
        let mut runs: Vec<Run> = env.run_store.all(RUN);
        runs.sort_by_key(|run| run.info.updated_at);
        for run in &mut runs {
            run.restore_stop(env, fleets);
        }
        Self { all: runs.into() }
    }

    /// Writes a run's file if more has changed than its list of calls.
    pub(crate) fn save_if_changed(&mut self, env: &mut Env, fleets: &Fleets, id: RunId) {
        if let Some(run) = self.get_mut(id).filter(|run| run.saved != Some(run.summary())) {
            run.save(env, fleets);
        }
    }

    pub(crate) fn save_all(&mut self, env: &mut Env, fleets: &Fleets) {
        for run in &mut self.all {
            run.save(env, fleets);
        }
    }
}

impl Run {
    /// On a full disk the mark, which needs no space, may be all that was kept of a Stop.
    pub(super) fn restore_stop(&mut self, env: &Env, fleets: &Fleets) {
        let is_marked =
            self.mark_place(fleets).is_some_and(|socket| env.run_store.is_stopped(socket, &self.name_in_files()));
        self.info.stopping |= is_marked;
    }

    pub(super) fn remove_files(&self, env: &mut Env, fleets: &Fleets) {
        let name = self.file_name();
        let removed = env.run_store.remove(&name, RUN).and(env.run_store.remove(&name, MISSED));
        let unmarked = self.set_mark(env, fleets, false);
        log_failure(env, removed.and(unmarked));
    }

    pub(super) fn save(&mut self, env: &mut Env, fleets: &Fleets) {
        let marked = self.set_mark(env, fleets, self.info.stopping);
        let saved = marked.and(env.run_store.put(&self.file_name(), RUN, self));
        self.saved = saved.is_ok().then(|| self.summary());
        log_failure(env, saved);
    }

    fn set_mark(&self, env: &mut Env, fleets: &Fleets, is_stopped: bool) -> io::Result<()> {
        match self.mark_place(fleets) {
            Some(socket) if is_stopped => env.run_store.begin_stop(socket, &self.name_in_files(), &self.scheduled),
            Some(socket) => env.run_store.end_stop(socket, &self.name_in_files()),
            None => Ok(()),
        }
    }

    /// Where its hooks look for the mark: beside a socket, or with none in the home. None if its socket is gone.
    fn mark_place<'a>(&self, fleets: &'a Fleets) -> Option<Option<&'a Path>> {
        match self.socket() {
            AskSocket::Home | AskSocket::Sandbox(_) => Some(None),
            AskSocket::Confined(fleet) => fleets.socket_of(fleet).map(Some),
        }
    }

    fn name_in_files(&self) -> String {
        match self.socket() {
            AskSocket::Sandbox(project) => name_in_sandbox(project, &self.name),
            AskSocket::Home | AskSocket::Confined(_) => self.name.clone(),
        }
    }

    fn file_name(&self) -> String {
        match self.socket() {
            AskSocket::Home | AskSocket::Sandbox(_) => file_name(&self.name_in_files()),
            AskSocket::Confined(fleet) => format!("{}-{}", file_name(fleet.as_str()), file_name(&self.name)),
        }
    }
}

/// All of it still holds in memory, so a full disk must not fail the call.
fn log_failure(env: &mut Env, result: io::Result<()>) {
    if let Err(error) = result {
        env.log_refusal("a run's file", error);
    }
}
