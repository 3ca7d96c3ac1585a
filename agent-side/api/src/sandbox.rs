//! The home's `sandbox.toml`: what each project's sandbox gets beyond the usual. It never comes from a project folder.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::parse_toml;
use crate::home::replace_file;
use crate::{Error, Home};

/// The whole file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// By the path of the project's main worktree, or of its folder if it is no repository.
    pub project: BTreeMap<String, ProjectSettings>,
}

/// What one project's sandbox gets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    /// Whether it reaches the usual package registries unasked.
    pub registries: bool,
    /// Further hosts that it reaches unasked. Only these may be on loopback or a private network.
    pub hosts: Vec<String>,
    /// Further files and folders that it can read.
    pub read: Vec<PathBuf>,
    /// Further files and folders that it can write.
    pub write: Vec<PathBuf>,
    /// Further environment variables that it is given.
    pub env: Vec<String>,
}

impl SandboxSettings {
    /// Reads the file. A missing one gives no project anything.
    pub fn load(home: &Home) -> Result<Self, Error> {
        let path = home.sandbox_file();
        let parsed = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => parse_toml(&bytes).and_then(Self::checked),
        };
        parsed.map_err(|cause| Error::SandboxSettings { path, cause })
    }

    /// Replaces the file.
    pub fn save(mut self, home: &Home) -> Result<(), Error> {
        self.project.retain(|_, settings| *settings != ProjectSettings::default());
        let path = home.sandbox_file();
        let text = toml::to_string(&self).map_err(std::io::Error::other).map_err(Error::at(&path))?;
        replace_file(&path, text.as_bytes())
    }

    /// Those of one project.
    pub fn of(&self, project: &str) -> ProjectSettings {
        self.project.get(project).cloned().unwrap_or_default()
    }

    /// Spells out `~`, and drops the slash with which a shell completes a folder's name.
    fn checked(self) -> Result<Self, String> {
        let absolute = |path: &PathBuf| {
            let in_home = path.strip_prefix("~").ok().zip(crate::user_home()).map(|(rest, home)| home.join(rest));
            let path: PathBuf = in_home.as_ref().unwrap_or(path).components().collect();
            if path.is_absolute() { Ok(path) } else { Err(format!("{} must start with / or ~/", path.display())) }
        };
        let mut checked = Self::default();
        for (project, settings) in self.project {
            let project = absolute(&project.into())?.to_string_lossy().into_owned();
            let read = settings.read.iter().map(absolute).collect::<Result<_, _>>()?;
            let write = settings.write.iter().map(absolute).collect::<Result<_, _>>()?;
            if checked.project.insert(project.clone(), ProjectSettings { read, write, ..settings }).is_some() {
                return Err(format!("{project} is there twice"));
            }
        }
        Ok(checked)
    }
}
