//! The owner's commands about runs and their conversations.

use serde::{Deserialize, Serialize};
use wicket_api::{Error, Home};
use wicket_pairing::activity::{RunId, RunInfo};
use wicket_pairing::conversation::FromRun;
use wicket_pairing::sandbox::LaunchId;

use super::{EncodedReply, Query, Returns, query};
use crate::driver::{Driver, Step};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RunQuery {
    List(Returns<Vec<RunInfo>>),
    After(RunId, Option<u64>, Returns<FromRun>),
    Before(RunId, u64, Returns<FromRun>),
    Launch(RunId, Returns<Option<LaunchId>>),
    End(RunId, Returns<()>),
}

/// The latest runs, the one heard from last coming last.
pub fn runs(home: &Home) -> Result<Vec<RunInfo>, Error> {
    query(home, |returns| Query::Runs(RunQuery::List(returns)))
}

/// The entries of a run's log after `cursor`, as [`FromRun::Later`]. With no cursor, or one that leads nowhere, it is
/// [`FromRun::Latest`].
pub fn log_after(home: &Home, run: RunId, cursor: Option<u64>) -> Result<FromRun, Error> {
    query(home, |returns| Query::Runs(RunQuery::After(run, cursor, returns)))
}

/// The page of a run's log before an entry, as [`FromRun::Earlier`].
pub fn log_before(home: &Home, run: RunId, before: u64) -> Result<FromRun, Error> {
    query(home, |returns| Query::Runs(RunQuery::Before(run, before, returns)))
}

/// The launch that a run was last heard from, if it is confined.
pub fn launch_of(home: &Home, run: RunId) -> Result<Option<LaunchId>, Error> {
    query(home, |returns| Query::Runs(RunQuery::Launch(run, returns)))
}

/// Stops a run that a device has started, and ends its agent.
pub fn end_run(home: &Home, run: RunId) -> Result<(), Error> {
    query(home, |returns| Query::Runs(RunQuery::End(run, returns)))
}

/// A step that knows the runs. A command that runs without a daemon has not read their files.
pub(super) fn with_runs(driver: &Driver) -> Step<'_> {
    let mut step = driver.step();
    if !step.is_daemon() {
        step.load_runs();
    }
    step
}

pub(super) fn serve(driver: &Driver, query: RunQuery) -> Result<EncodedReply, Error> {
    let mut step = with_runs(driver);
    match query {
        RunQuery::List(returns) => returns.with(step.runs()),
        RunQuery::Launch(run, returns) => returns.with(step.launch_of(run)),
        RunQuery::End(run, returns) => returns.with(step.end_run(run)?),
        RunQuery::After(run, ..) | RunQuery::Before(run, ..) if !step.knows_run(run) => Err(Error::NoSuchRun),
        RunQuery::After(run, cursor, returns) => returns.with(step.conversations().log(run).after(cursor)),
        RunQuery::Before(run, before, returns) => returns.with(step.conversations().log(run).before(before)),
    }
}
