//! What the Claude Code that called the hook has loaded: its settings, its command line and its plugins.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use wicket_platform::folders::{CLAUDE_MANAGED_SETTINGS, CLAUDE_WINDOWS_SETTINGS, MANAGED_PREFERENCES};
use wicket_platform::process::command_line;

use crate::install::settings_folder;

/// Where a run is, and how it was started. No settings file is read until it is needed.
pub(super) struct Run {
    /// Claude Code's folder in the user's home.
    pub(super) user_folder: Option<PathBuf>,
    pub(super) user_home: Option<PathBuf>,
    pub(super) project: PathBuf,
    pub(super) cwd: PathBuf,
    pub(super) transcript: Option<PathBuf>,
    pub(super) managed_preferences: PathBuf,
    /// Claude Code's process.
    pub(super) pid: Option<u32>,
    /// Whether a program drives it through the SDK, and so can define subagents that are in no file.
    pub(super) is_embedded: bool,
    /// Whether the hook's caller is Claude Code itself, and not another program that has taken over its hook format.
    pub(super) is_claude_code: bool,
}

/// Each settings file that a run may have loaded, and its command line.
pub(super) struct Config {
    pub(super) settings: Vec<Value>,
    /// Whether a settings file or the command line could not be read.
    pub(super) is_incomplete: bool,
    arguments: Vec<String>,
}

impl Run {
    pub(super) fn of_hook(payload: &Value) -> Self {
        let cwd = PathBuf::from(payload["cwd"].as_str().unwrap_or_default());
        let entry_point = std::env::var("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default();
        Self {
            user_folder: user_folder().ok(),
            user_home: wicket_api::user_home(),
            project: std::env::var_os("CLAUDE_PROJECT_DIR").map_or_else(|| cwd.clone(), PathBuf::from),
            cwd,
            transcript: payload["transcript_path"].as_str().map(PathBuf::from),
            managed_preferences: MANAGED_PREFERENCES.into(),
            pid: std::env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok()),
            is_embedded: entry_point.starts_with("sdk") && entry_point != "sdk-cli",
            is_claude_code: !entry_point.is_empty() || payload.get("prompt_id").is_some(),
        }
    }

    /// Whether it may have settings that are in no file that wicket reads: from the program that drives it, which can
    /// change them at any time, or from device management.
    pub(super) fn may_have_unseen_settings(&self) -> bool {
        let of_users = fs::read_dir(&self.managed_preferences).into_iter().flatten().flatten().map(|it| it.path());
        let mut folders = of_users.chain([self.managed_preferences.clone()]);
        self.is_embedded || folders.any(|folder| folder.join("com.anthropic.claudecode.plist").exists())
    }

    /// Where Claude Code describes its process.
    pub(super) fn session_file(&self) -> Option<PathBuf> {
        Some(self.user_folder.as_ref()?.join(format!("sessions/{}.json", self.pid?)))
    }

    /// A time before which the model had made no call.
    pub(super) fn started_at(&self) -> Option<SystemTime> {
        let of_process = || {
            let record = read_json(&self.session_file()?).ok()?;
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(record["startedAt"].as_u64()?))
        };
        of_process().or_else(|| fs::metadata(self.transcript.as_ref()?).ok()?.created().ok())
    }

    /// The `.claude` folders of the user, of the administrator, and at or above the project.
    pub(super) fn claude_folders(&self) -> Vec<PathBuf> {
        // A worktree shares the local settings of its main checkout.
        let main_checkout = PathBuf::from(wicket_api::project_of(&self.project));
        let above = [&self.project, &self.cwd, &main_checkout].into_iter().flat_map(|folder| folder.ancestors());
        let above = above.filter(|folder| folder.is_absolute()).chain([Path::new(CLAUDE_MANAGED_SETTINGS)]);
        let mut folders: Vec<_> = above.map(|folder| folder.join(".claude")).chain(self.user_folder.clone()).collect();
        folders.sort();
        folders.dedup();
        folders
    }

    pub(super) fn config(&self) -> Config {
        let arguments = self.pid.map_or(Some(Vec::new()), command_line);
        let is_incomplete = arguments.is_none();
        let mut config = Config { settings: Vec::new(), is_incomplete, arguments: arguments.unwrap_or_default() };

        let managed = Path::new(CLAUDE_MANAGED_SETTINGS);
        let mut files = vec![managed.join("managed-settings.json"), CLAUDE_WINDOWS_SETTINGS.into()];
        let drop_ins = fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten().flatten();
        files.extend(drop_ins.map(|entry| entry.path()).filter(|path| path.extension() == Some("json".as_ref())));
        files.extend(self.user_folder.as_ref().map(|folder| folder.join("remote-settings.json")));
        for folder in self.claude_folders() {
            files.extend([folder.join("settings.json"), folder.join("settings.local.json")]);
        }
        for file in files {
            match read_json(&file) {
                Ok(settings) => config.settings.push(settings),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(_) => config.is_incomplete = true,
            }
        }
        for given in [config.option("--settings"), config.option("--managed-settings")].concat() {
            match self.json_or_file(&given) {
                Some(settings) => config.settings.push(settings),
                None => config.is_incomplete = true,
            }
        }
        config
    }

    /// The value of an option that takes either JSON or the name of a file.
    pub(super) fn json_or_file(&self, given: &str) -> Option<Value> {
        serde_json::from_str(given).ok().or_else(|| read_json(&self.resolve(given)).ok())
    }

    /// The folders that the run may work in besides the project.
    pub(super) fn added_folders(&self, config: &Config) -> Vec<PathBuf> {
        let listed = config.permissions("additionalDirectories").map(String::from);
        listed.chain(config.list_option("--add-dir")).map(|folder| self.resolve(&folder)).collect()
    }

    /// The folder of each installed plugin, whether or not it is enabled.
    pub(super) fn plugin_folders(&self, config: &Config) -> Vec<PathBuf> {
        let mut folders: Vec<_> = config.option("--plugin-dir").iter().map(|folder| self.resolve(folder)).collect();
        let Some(plugins) = self.user_folder.as_ref().map(|folder| folder.join("plugins")) else { return folders };
        let installed = read_json(&plugins.join("installed_plugins.json")).unwrap_or_default();
        for (_, installs) in installed["plugins"].as_object().into_iter().flatten() {
            let installs = installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice);
            folders.extend(installs.iter().filter_map(|install| install["installPath"].as_str()).map(PathBuf::from));
        }
        // The plugins of a marketplace that is a local folder are loaded where they are.
        let marketplaces = read_json(&plugins.join("known_marketplaces.json")).unwrap_or_default();
        for (_, marketplace) in marketplaces.as_object().into_iter().flatten() {
            if marketplace["source"]["source"] == "directory" {
                folders.extend(marketplace["source"]["path"].as_str().map(PathBuf::from));
            }
        }
        folders.push(plugins.join("synced"));
        folders
    }

    fn resolve(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), &self.user_home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.project.join(path),
        }
    }
}

impl Config {
    /// The entries of one list under `permissions`, from all the settings.
    pub(super) fn permissions<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a str> {
        let lists = self.settings.iter().filter_map(move |settings| settings["permissions"][list].as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    /// Whether some settings have this switch on, and none can have it off.
    pub(super) fn is_switched_on(&self, switch: &str) -> bool {
        let is_ever = |value: bool| self.settings.iter().any(|settings| settings[switch] == value);
        is_ever(true) && !is_ever(false) && !self.is_incomplete
    }

    /// The values of an option that takes one each time it is given.
    pub(super) fn option(&self, name: &str) -> Vec<String> {
        self.values(name, 1)
    }

    fn list_option(&self, name: &str) -> Vec<String> {
        self.values(name, usize::MAX)
    }

    fn values(&self, name: &str, most: usize) -> Vec<String> {
        let mut values = Vec::new();
        for (at, argument) in self.arguments.iter().enumerate() {
            if argument == name {
                let following = self.arguments[at + 1..].iter().take(most);
                values.extend(following.take_while(|value| !value.starts_with('-')).cloned());
            } else if let Some(value) = argument.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')) {
                values.push(value.into());
            }
        }
        values
    }
}

pub(super) fn user_folder() -> Result<PathBuf, wicket_api::Error> {
    settings_folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// Reads a regular file of at most [`MAX_FILE`] bytes. Opening a named pipe would never return.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE {
        return Err(io::Error::other("it is too large, or not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

pub(super) fn read_json(path: &Path) -> io::Result<Value> {
    let text = read_text(path)?;
    if text.trim().is_empty() { Ok(Value::Null) } else { Ok(serde_json::from_str(&text)?) }
}

/// Far more than a settings file or a skill holds, since a skill must fit the model's context.
const MAX_FILE: u64 = 4 * 1024 * 1024;
