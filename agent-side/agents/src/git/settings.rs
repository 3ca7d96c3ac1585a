//! Git's settings, read as data. `git config` only lists them, and acts on none.

use std::env;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use wicket_platform::folders::user_home;

use super::{Error, Repository, process};

/// The system's, the user's and the repository's settings. The repository's includes are not followed.
#[derive(Default)]
pub(super) struct Settings {
    /// In git's order, so the last of a name counts.
    entries: Vec<Setting>,
    /// Includes that git may follow, and that were not followed here.
    unfollowed: Vec<PathBuf>,
}

struct Setting {
    /// With its section and its key in lower case.
    name: String,
    value: String,
}

impl Settings {
    /// Before the stand-in is filled, so that git finds no repository.
    pub(super) fn read(repository: &Repository) -> Result<Self, Error> {
        let mut command = repository.bare_command();
        command.envs(env::vars_os().filter(|(name, _)| locates_settings(name))).args(LIST).arg("--includes");
        // Git has followed the user's plain includes. The conditional ones depend on the repository.
        let mut settings = Self::parse(&process::output(&mut command, &[], repository.deadline)?, "includeif.");
        settings.append(Self::of_file(repository, &repository.location.common.join("config"))?);
        if settings.is_on("extensions.worktreeconfig") == Some(true) {
            settings.append(Self::of_file(repository, &repository.location.own.join("config.worktree"))?);
        }
        Ok(settings)
    }

    /// Whether an include that was not followed may have a setting in one of these sections.
    pub(super) fn may_lack(&self, repository: &Repository, sections: &[&str]) -> Result<bool, Error> {
        for file in &self.unfollowed {
            let included = Self::of_file(repository, file)?;
            let has_section = |section: &&str| included.names().any(|name| name.split('.').next() == Some(section));
            if !included.unfollowed.is_empty() || sections.iter().any(has_section) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    pub(super) fn all(&self, name: &str) -> Vec<&str> {
        self.entries.iter().filter(|entry| entry.name == name).map(|entry| entry.value.as_str()).collect()
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).pop()
    }

    pub(super) fn is_on(&self, name: &str) -> Option<bool> {
        let value = self.get(name)?;
        Some(!["false", "no", "off", "0", ""].iter().any(|off| value.eq_ignore_ascii_case(off)))
    }

    pub(super) fn uses_sha256(&self) -> bool {
        self.get("extensions.objectformat") == Some("sha256")
    }

    /// The user's own list of files to ignore.
    pub(super) fn excludes_file(&self) -> Option<PathBuf> {
        let Some(named) = self.get("core.excludesfile") else {
            let folder = env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
            return Some(folder.or_else(|| Some(user_home()?.join(".config")))?.join("git/ignore"));
        };
        expand_home(named)
    }

    /// The stand-in's whole configuration. No text of the repository's is in it.
    pub(super) fn for_stand_in(&self) -> String {
        let mut text = String::from("[core]\nrepositoryformatversion = 1\n");
        for key in ["filemode", "symlinks", "ignorecase", "precomposeunicode", "trustctime"] {
            if let Some(is_on) = self.is_on(&format!("core.{key}")) {
                let _ = writeln!(text, "{key} = {is_on}");
            }
        }
        if self.is_on("core.autocrlf") == Some(true) {
            text += "autocrlf = input\n";
        }
        text += "[extensions]\n";
        if self.uses_sha256() {
            text += "objectformat = sha256\n";
        }
        if self.get("extensions.refstorage") == Some("reftable") {
            text += "refstorage = reftable\n";
        }
        text
    }

    fn of_file(repository: &Repository, file: &Path) -> Result<Self, Error> {
        if !file.exists() {
            return Ok(Self::default());
        }
        let mut command = repository.bare_command();
        command.envs(super::ISOLATION).args(LIST).args(["--no-includes", "--file"]).arg(file);
        Ok(Self::parse(&process::output(&mut command, &[], repository.deadline)?, "include"))
    }

    /// `unfollowed` is how the names of the includes begin that git has left out of the listing.
    pub(super) fn parse(listed: &[u8], unfollowed: &str) -> Self {
        let (listed, mut settings) = (String::from_utf8_lossy(listed), Self::default());
        let mut fields = listed.split('\0');
        while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
            // A name without a value is a switch that is on.
            let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if name.starts_with(unfollowed) && name.ends_with(".path") {
                let folder = Path::new(origin.trim_start_matches("file:")).parent();
                settings.unfollowed.extend(folder.zip(expand_home(value)).map(|(folder, file)| folder.join(file)));
            }
            settings.entries.push(Setting { name: name.into(), value: value.into() });
        }
        settings
    }

    fn append(&mut self, mut later: Self) {
        self.entries.append(&mut later.entries);
        self.unfollowed.append(&mut later.unfollowed);
    }
}

fn expand_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(rest) => Some(user_home()?.join(rest)),
        None => Some(path.into()),
    }
}

fn locates_settings(variable: &OsString) -> bool {
    variable.to_str().is_some_and(|name| name == "HOME" || name == "XDG_CONFIG_HOME" || name.starts_with("GIT_CONFIG_"))
}

const LIST: [&str; 4] = ["config", "--list", "-z", "--show-origin"];
