//! Runs that devices start: the projects that the owner has opened for that, and the launch of each start.

mod launch;
mod request;

use std::path::Path;
use std::time::Duration;

use wicket_api::Error;
use wicket_api::start::OpenedProject;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::sandbox::LaunchId;
use wicket_pairing::start::{MAX_PROJECTS, MAX_STARTS, ProjectId, StartId};

pub(crate) use self::launch::Launch;
pub(crate) use self::request::{check_model, check_task, is_session_id};
use crate::env::Env;
use crate::storage::{PROJECTS, Table};

pub(crate) struct Starts {
    /// By path.
    projects: Vec<OpenedProject>,
    /// Oldest first.
    launches: Vec<Launch>,
}

impl Starts {
    pub(crate) fn load(env: &Env) -> Result<Self, Error> {
        Ok(Self {
            projects: env.store.get(Table::Host, PROJECTS)?.unwrap_or_default(),
            launches: Launch::load_all(env),
        })
    }

    pub(crate) fn projects(&self) -> &[OpenedProject] {
        &self.projects
    }

    pub(crate) fn project(&self, id: ProjectId) -> Option<&OpenedProject> {
        self.projects.iter().find(|project| project.id() == id)
    }

    pub(crate) fn project_at(&self, folder: &str) -> Option<&OpenedProject> {
        self.projects.iter().find(|project| project.folder == folder)
    }

    /// The innermost opened project that holds the folder.
    pub(crate) fn project_around(&self, folder: &str) -> Option<&OpenedProject> {
        self.projects.iter().rfind(|project| Path::new(folder).starts_with(&project.folder))
    }

    /// Opens a project, or replaces what it is open for.
    pub(crate) fn open(&mut self, env: &mut Env, project: OpenedProject) -> Result<(), Error> {
        let mut projects = self.projects.clone();
        projects.retain(|other| other.folder != project.folder);
        if projects.len() >= MAX_PROJECTS {
            return Err(Error::TooManyProjects);
        }
        projects.push(project);
        projects.sort_by(|one, other| one.folder.cmp(&other.folder));
        env.store.put(Table::Host, PROJECTS, &projects)?;
        self.projects = projects;
        Ok(())
    }

    /// The project is closed even if that cannot be stored.
    pub(crate) fn close(&mut self, env: &mut Env, folder: &str) -> Result<(), Error> {
        self.projects.retain(|project| project.folder != folder);
        env.store.put(Table::Host, PROJECTS, &self.projects)
    }

    pub(crate) fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.launches.iter()
    }

    /// The launches whose runners are not known to have exited.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Launch> {
        self.launches.iter().filter(|launch| launch.is_live())
    }

    pub(crate) fn live_mut(&mut self, id: LaunchId) -> Option<&mut Launch> {
        self.launches.iter_mut().find(|launch| launch.id() == id && launch.is_live())
    }

    pub(crate) fn of_start(&self, device: &NoiseKey, start: StartId) -> Option<&Launch> {
        self.launches.iter().find(|launch| launch.device() == device && launch.status().id == start)
    }

    /// Stores a launch before its runner exists, so that no crash can start it twice. Fails with the reason, for the device.
    pub(crate) fn add(&mut self, env: &mut Env, launch: Launch) -> Result<(), &'static str> {
        if self.live().count() >= MAX_LIVE {
            return Err("Too many runs that were started from a phone are still open. End one of them first.");
        }
        if self.launches.len() >= MAX_STARTS {
            let may_go = |old: &Launch| !old.is_live() && old.age(env.now.wall) >= REMEMBERED_FOR;
            let oldest = self.launches.iter().position(may_go);
            let oldest = oldest.ok_or("Too many runs were started in the last hour. Try again later.")?;
            self.launches.remove(oldest).remove_file(env);
        }
        if !launch.save(env) {
            return Err(launch::NOT_STORED);
        }
        self.launches.push(launch);
        Ok(())
    }
}

/// Each is an agent of some hundred megabytes.
const MAX_LIVE: usize = 8;
/// At the least. A request that is repeated within this time is recognised.
const REMEMBERED_FOR: Duration = Duration::from_hours(1);
