//! The owner's commands about the projects in which devices can start runs.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wicket_api::start::{OpenedProject, ProjectInfo, StartFiles};
use wicket_api::{Error, Home};

use super::{EncodedReply, Query, Returns, query};
use crate::driver::Driver;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ProjectQuery {
    List(Returns<Vec<ProjectInfo>>),
    Open(OpenedProject, Returns<ProjectInfo>),
    Close(String, Returns<ProjectInfo>),
}

/// The opened projects, by path.
pub fn projects(home: &Home) -> Result<Vec<ProjectInfo>, Error> {
    query(home, |returns| Query::Projects(ProjectQuery::List(returns)))
}

/// Opens a project, or replaces what it is open for. Its runners get exactly these variables.
pub fn open_project(
    home: &Home,
    project: OpenedProject,
    environment: &BTreeMap<String, String>,
) -> Result<ProjectInfo, Error> {
    let was_open = projects(home)?.iter().any(|info| info.opened.folder == project.folder);
    let (files, folder) = (StartFiles::of(home), Path::new(&project.folder).to_owned());
    files.store_environment(&folder, environment)?;
    let opened = query(home, |returns| Query::Projects(ProjectQuery::Open(project, returns)));
    if opened.is_err() && !was_open {
        files.remove_environment(&folder)?;
    }
    opened
}

/// Closes a project, and removes its variables.
pub fn close_project(home: &Home, folder: &str) -> Result<ProjectInfo, Error> {
    // First, so that they also go where a rebuilt store has forgotten the project.
    let removed = StartFiles::of(home).remove_environment(Path::new(folder));
    let closed = query(home, |returns| Query::Projects(ProjectQuery::Close(folder.into(), returns)));
    removed.and(closed)
}

pub(super) fn serve(driver: &Driver, query: ProjectQuery) -> Result<EncodedReply, Error> {
    let mut step = driver.step();
    if !step.is_daemon() {
        step.load_runs();
    }
    step.report_runner_exits();
    match query {
        ProjectQuery::List(returns) => returns.with(step.projects()?),
        ProjectQuery::Open(project, returns) => returns.with(step.open_project(project)?),
        ProjectQuery::Close(folder, returns) => returns.with(step.close_project(&folder)?),
    }
}
