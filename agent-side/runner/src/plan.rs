//! Works out a launch's sandbox from the project, its settings, the rules and the agent's profile.

use std::fs;
use std::path::{Path, PathBuf};

use wicket_agents::{ConfinedLaunch, Connection, Profile};
use wicket_api::policy::offline;
use wicket_api::sandbox::{ProjectSettings, SandboxSettings};
use wicket_api::terminal::TERMINAL_VARIABLE;
use wicket_api::{Home, project_of, user_home};
use wicket_policy::Scope;
use wicket_sandbox::find_program;
use wicket_sandbox::proxy::Secret;
use wicket_sandbox::{Folders, Mount, Project, Spec};
use zeroize::Zeroizing;

use crate::crossing::{Places, WRITABLE_VARIABLE, write_shims};
use crate::folders::{LaunchFolder, ProjectFolder};
use crate::network::Network;
use crate::{Error, Options, Program, shells};

/// What is known of a launch before anything starts.
pub(crate) struct Plan {
    pub(crate) launch_folder: LaunchFolder,
    pub(crate) settings: ProjectSettings,
    pub(crate) profile: Profile,
    pub(crate) seed: Zeroizing<[u8; 32]>,
    /// The runner's sockets, as it sees them and as the sandbox does.
    pub(crate) shared: Home,
    pub(crate) shared_inside: Home,
    wicket: PathBuf,
    project: Project,
    folders: Folders,
    _project_folder: ProjectFolder,
}

impl Plan {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        let Options { home, cwd, launch, .. } = options;
        if home.is_in_sandbox() {
            return Err(Error::Nested);
        }
        let user_home = user_home().ok_or(Error::NoUserHome)?;
        let project = Project::find(cwd, &user_home, home.path())?;
        let name = project.main.to_string_lossy();
        let settings = SandboxSettings::load(home)?.of(&name);
        for path in settings.read.iter().chain(&settings.write).filter_map(|path| path.canonicalize().ok()) {
            check_shared_path(home, &path)?;
        }
        home.create()?;
        let (project_folder, launch_folder) = (ProjectFolder::open(home, &name)?, LaunchFolder::make(home, *launch)?);
        let folders = Folders {
            user_home,
            wicket_home: home.path().into(),
            state: project_folder.path().into(),
            tmp: launch_folder.tmp(),
        };
        let mut plan = Self {
            settings,
            profile: Profile::default(),
            seed: project_folder.seed()?,
            shared: Home::locate(Some(&launch_folder.shared()))?,
            shared_inside: Home::locate(Some(&launch_folder.shared_inside()))?,
            wicket: std::env::current_exe()?.canonicalize()?,
            launch_folder,
            project,
            folders,
            _project_folder: project_folder,
        };
        plan.profile = plan.profile_of(options)?;
        Ok(plan)
    }

    /// The sandbox, and the places that its crossings may use.
    pub(crate) fn spec(&self, options: &Options, network: &Network) -> Result<(Spec, Places), Error> {
        let Options { home, cwd, .. } = options;
        let Self { settings, profile, launch_folder, wicket, .. } = self;
        let outside = std::env::vars_os().collect();
        let mut spec = Spec::new(profile.command.clone(), cwd.clone(), self.folders.clone(), wicket.clone(), outside);
        spec.readable.extend(settings.read.iter().cloned());
        spec.writable.extend(settings.write.iter().cloned());

        let project = project_of(cwd);
        let fleet = offline::fleet_of(home, &project);
        let policy = offline::rules_for_launch(home)?.narrowed_to(Scope::new(&fleet, &project));
        spec.add_project(&self.project, &policy)?;
        if spec.writable.iter().any(|folder| launch_folder.path().starts_with(folder)) {
            return Err(Error::WritableTemporaryFolder(launch_folder.path().with_file_name("")));
        }
        offline::write_copy(home, &policy, &fleet, &self.shared.ask_socket())?;

        let shared = Mount { source: launch_folder.shared(), at: launch_folder.shared_inside(), writable: false };
        let of_profile = profile.mounts.iter().map(|mount| Mount {
            source: mount.source.clone(),
            at: mount.target.clone(),
            writable: mount.is_writable,
        });
        spec.mounts.extend([shared].into_iter().chain(of_profile));
        spec.listen = network.ports();
        self.add_environment(&mut spec, network)?;

        let repositories = spec.read_only.iter().filter(|path| path.ends_with("config"));
        let places = Places {
            wicket: wicket.clone(),
            began_in: cwd.clone(),
            writable: spec.writable.clone(),
            repositories: repositories.filter_map(|path| Some(path.parent()?.into())).collect(),
            private: launch_folder.private(),
            shared: launch_folder.shared(),
        };
        Ok((spec, places))
    }

    fn add_environment(&self, spec: &mut Spec, network: &Network) -> Result<(), Error> {
        let (shared, inside) = (self.shared.path(), self.shared_inside.path());
        write_shims(&shared.join(SHIMS), &self.wicket, &self.shared_inside, &spec.writable)
            .map_err(Error::at(shared))?;
        fs::write(shared.join(CA_BUNDLE), network.proxy().ca_bundle()).map_err(Error::at(shared))?;

        let named = self.settings.env.iter().filter_map(|name| Some((name.clone(), std::env::var_os(name)?)));
        let of_profile = self.profile.environment.iter().map(|(name, value)| (name.clone(), value.into()));
        let of_proxy = network.proxy().environment(network.port(), &inside.join(CA_BUNDLE));
        let variables = named.chain(of_profile).chain(of_proxy);
        spec.environment.extend(variables.map(|(name, value)| (name.into(), value)));

        spec.environment.extend(NO_UPDATE_CHECKS.map(|(name, value)| (name.into(), value.into())));
        let writable = serde_json::json!(spec.writable.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>());
        let own = [
            ("WICKET_HOME", inside.into()),
            (WRITABLE_VARIABLE, writable.to_string().into()),
            (TERMINAL_VARIABLE, inside.join(TYPING_SOCKET).into()),
        ];
        spec.environment.extend(own.map(|(name, value)| (name.into(), value)));
        shells::put_first_on_path(spec, &inside.join(SHIMS), shared, inside).map_err(Error::at(shared))
    }

    fn profile_of(&self, options: &Options) -> Result<Profile, Error> {
        let (adapter, arguments) = match &options.program {
            Program::Agent { adapter, arguments } => (adapter, arguments),
            Program::Other(command) => return Ok(Profile { command: command.clone(), ..Profile::default() }),
        };
        let name = adapter.traits().id;
        find_program(name, |_| false).ok_or(Error::NoAgent(name))?;
        // A key that has no stand-in is refused when the proxy is set up, and nothing starts before that.
        let stand_in = |key: &str| Secret::stand_in_for(key, &self.seed).unwrap_or_default();
        Ok(adapter.confine(&ConfinedLaunch {
            connection: Connection { program: &self.wicket, home: Some(&self.shared_inside), guard: None },
            user_home: &self.folders.user_home,
            private_home: &self.folders.private_home(),
            staging: &self.launch_folder.staging(),
            project: &self.project.root,
            cwd: &options.cwd,
            arguments,
            task: options.task.as_deref(),
            model: options.model.as_deref(),
            resume: options.resume.as_deref(),
            is_detached: options.is_detached,
            instructions: INSTRUCTIONS,
            stand_in: &stand_in,
            variable: &|name| std::env::var(name).ok(),
        })?)
    }
}

/// The path by which the settings know the project that holds a folder.
pub fn project_name(home: &Home, folder: &Path) -> Result<String, Error> {
    let project = Project::find(folder, &user_home().ok_or(Error::NoUserHome)?, home.path())?;
    Ok(project.main.to_string_lossy().into_owned())
}

/// Refuses to share what would undo the sandbox. `path` is canonical.
pub fn check_shared_path(home: &Home, path: &Path) -> Result<(), Error> {
    let holds =
        |folder: Option<PathBuf>| folder.and_then(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(path));
    let reason = if holds(user_home()) {
        "it is your home or holds it"
    } else if home.path().canonicalize().is_ok_and(|home| path.starts_with(home)) {
        "it is in wicket's home"
    } else if holds(Some(std::env::temp_dir())) || SOCKET_FOLDERS.iter().any(|it| holds(Some(it.into()))) {
        "other programs keep their sockets there"
    } else {
        return Ok(());
    };
    Err(Error::TooWide { path: path.into(), reason })
}

/// The socket through which the follower types a message.
pub(crate) const TYPING_SOCKET: &str = "terminal.sock";
const SHIMS: &str = "bin";
/// Each would be a prompt for a host in the middle of a command that needs none.
const NO_UPDATE_CHECKS: [(&str, &str); 3] =
    [("npm_config_update_notifier", "false"), ("NO_UPDATE_NOTIFIER", "1"), ("PIP_DISABLE_PIP_VERSION_CHECK", "1")];
const CA_BUNDLE: &str = "ca.pem";
const SOCKET_FOLDERS: [&str; 5] = ["/tmp", "/run", "/run/user", "/proc", "/dev"];
const INSTRUCTIONS: &str = "You run in wicket's sandbox. You can write the project and /tmp. The user's home and secret \
    files are hidden, and git's configuration and hooks are read-only, so ignore git's errors about its config file \
    when you create, rename or delete a branch. `git push -u` sets an upstream. The network goes through a proxy that asks the \
    user about each new host, so a connection may wait. `git push`, `git fetch`, `git pull`, `gh`, `docker` and `ssh` run \
    outside the sandbox once the user allows them, so type them as usual and wait for them. For any other command that \
    needs the user's logins or files, run `wicket outside -- PROGRAM ARGUMENTS`. Do not try to get round the sandbox.";
