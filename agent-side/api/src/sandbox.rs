//! The home's `sandbox.toml`: what each project's sandbox gets beyond the usual. It never comes from a project folder.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{Array, DocumentMut, InlineTable, Table};

use crate::config::parse_toml;
use crate::home::replace_file;
use crate::{Error, Home};

/// The whole file.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// By the path of the project's main worktree, or of its folder if it is no repository.
    pub project: BTreeMap<String, ProjectSettings>,
}

/// What one project's sandbox gets.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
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

    /// Writes the values in which `settings` differ from this project's. The rest of the file stays as it was typed.
    pub fn save(&self, home: &Home, project: &str, settings: &ProjectSettings) -> Result<(), Error> {
        let path = home.sandbox_file();
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(Error::at(&path))?,
        };
        let mut document: DocumentMut = text.parse().map_err(std::io::Error::other).map_err(Error::at(&path))?;
        let mut without_heading = Table::new();
        without_heading.set_implicit(true);
        let projects = document.entry("project").or_insert(without_heading.into());

        let mut names = projects.as_table_like().into_iter().flat_map(|table| table.iter()).map(|(name, _)| name);
        let is_this_project = |name: &&str| absolute(Path::new(name)).is_ok_and(|path| path == Path::new(project));
        let name = names.find(is_this_project).unwrap_or(project).to_owned();
        drop(names);
        let empty = if projects.is_inline_table() { toml_edit::value(InlineTable::new()) } else { toml_edit::table() };
        let table = projects[&name].or_insert(empty);

        let before = self.of(project);
        if settings.registries != before.registries {
            table["registries"] = toml_edit::value(settings.registries);
        }
        for ((key, values), (_, old)) in settings.lists().into_iter().zip(before.lists()) {
            if values != old {
                table[key] = toml_edit::value(Array::from_iter(values));
            }
        }
        replace_file(&path, document.to_string().as_bytes())
    }

    /// Those of one project.
    pub fn of(&self, project: &str) -> ProjectSettings {
        self.project.get(project).cloned().unwrap_or_default()
    }

    fn checked(self) -> Result<Self, String> {
        let mut checked = Self::default();
        for (project, settings) in self.project {
            let project = absolute(Path::new(&project))?.to_string_lossy().into_owned();
            let read = settings.read.iter().map(|path| absolute(path)).collect::<Result<_, _>>()?;
            let write = settings.write.iter().map(|path| absolute(path)).collect::<Result<_, _>>()?;
            if checked.project.insert(project.clone(), ProjectSettings { read, write, ..settings }).is_some() {
                return Err(format!("{project} is there twice"));
            }
        }
        Ok(checked)
    }
}

impl ProjectSettings {
    fn lists(&self) -> [(&'static str, Vec<String>); 4] {
        let texts = |paths: &[PathBuf]| paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        [
            ("hosts", self.hosts.clone()),
            ("read", texts(&self.read)),
            ("write", texts(&self.write)),
            ("env", self.env.clone()),
        ]
    }
}

/// Spells out `~`, and drops the slash with which a shell completes a folder's name.
fn absolute(path: &Path) -> Result<PathBuf, String> {
    let in_home = path.strip_prefix("~").ok().zip(crate::user_home()).map(|(rest, home)| home.join(rest));
    let path: PathBuf = in_home.as_deref().unwrap_or(path).components().collect();
    if path.is_absolute() { Ok(path) } else { Err(format!("{} must start with / or ~/", path.display())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_saved_however_the_tables_are_written() {
        let folder = tempfile::TempDir::new().unwrap();
        let home = Home::locate(Some(folder.path())).unwrap();
        let other = "'/blog' = { registries = true }";
        for text in [format!("project = {{ {other} }}"), format!("project.{other}"), format!("[project]\n{other}")] {
            std::fs::write(home.sandbox_file(), &text).unwrap();
            let settings = ProjectSettings { env: vec!["FOO".into()], ..ProjectSettings::default() };
            SandboxSettings::load(&home).unwrap().save(&home, "/shop", &settings).unwrap();
            let saved = SandboxSettings::load(&home).unwrap();
            assert!(saved.of("/shop") == settings && saved.of("/blog").registries, "{text}");
        }
    }
}
