//! The user's git configuration, as git itself reads it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::environment::Environment;
use crate::error::Error;
use crate::no_follow;
use crate::programs::{leads_through, within};
use crate::spec::{Placeholder, real};

#[derive(Default)]
pub(super) struct GitConfig(Vec<Entry>);

struct Entry {
    /// Whether it is the system's or the user's, and not the repository's.
    is_global: bool,
    file: PathBuf,
    name: String,
    value: String,
}

impl GitConfig {
    /// Listing a configuration runs none of the programs that it names. Without git there is none.
    pub(super) fn read(git: Option<&Path>, git_folder: &Path, outside: &Environment) -> Result<Self, Error> {
        let Some(git) = git else { return Ok(Self::default()) };
        let mut command = Command::new(git);
        command.env_clear().envs(outside.iter().filter(|(name, _)| LOCATING.iter().any(|it| it == name)));
        command.env("GIT_DIR", git_folder).current_dir("/").stdin(Stdio::null());
        let output = command.args(["config", "--list", "--null", "--show-scope", "--show-origin"]).output();
        let output = output.map_err(Error::file("run", git))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Setup(format!("git cannot read its configuration: {}", said.trim())));
        }
        let fields: Vec<_> = output.stdout.split(|byte| *byte == 0).collect();
        let entries = fields.as_chunks().0.iter().map(|[scope, origin, setting]| {
            let setting = String::from_utf8_lossy(setting);
            let (name, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            Entry {
                is_global: matches!(*scope, b"global" | b"system"),
                file: OsStr::from_bytes(origin.strip_prefix(b"file:").unwrap_or_default()).into(),
                name: name.to_owned(),
                value: value.to_owned(),
            }
        });
        Ok(Self(entries.collect()))
    }

    /// Each file that it comes from or may include, and its folder of hooks in each of these worktrees.
    pub(super) fn placeholders(&self, worktrees: &[PathBuf], home: &Path) -> Vec<Placeholder> {
        let mut placeholders = Vec::new();
        for entry in &self.0 {
            let named = expand(&entry.value, home);
            placeholders.push(Placeholder { path: entry.file.clone(), text: Some("") });
            if entry.name.starts_with("include") && entry.name.ends_with(".path") {
                placeholders.push(Placeholder { path: entry.file.with_file_name(named), text: Some("") });
            } else if entry.name == "core.hookspath" && !entry.value.is_empty() {
                placeholders.extend(worktrees.iter().map(|top| Placeholder { path: top.join(&named), text: None }));
            }
        }
        placeholders.dedup_by(|a, b| a.path == b.path);
        placeholders.retain(|placeholder| placeholder.path.is_absolute());
        placeholders
    }

    /// The user's identity and habits, with no credential, key or helper.
    pub(super) fn for_sandbox(&self, has_hidden_files: bool) -> String {
        let mut text = String::from("# wicket writes this at each launch. Other settings go in ~/.gitconfig.\n");
        for entry in self.0.iter().filter(|it| it.is_global && COPIED.split(' ').any(|name| name == it.name)) {
            let Some((section, key)) = entry.name.rsplit_once('.') else { continue };
            let value = entry.value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            text += &format!("[{section}]\n\t{key} = \"{value}\"\n");
        }
        if has_hidden_files {
            // A mask has the size and the time of the file that it hides, and nothing else of it.
            text += "[core]\n\tcheckStat = minimal\n\ttrustCtime = false\n";
        }
        text
    }

    /// The text of the user's own list of ignored files, unless a sandbox could have made that a link to a secret.
    pub(super) fn global_ignores(&self, home: &Path, outside: &Environment, writable: &[PathBuf]) -> Vec<u8> {
        let named = self.0.iter().rfind(|entry| entry.is_global && entry.name == "core.excludesfile");
        let folder = outside.get(OsStr::new("XDG_CONFIG_HOME")).map_or_else(|| home.join(".config"), PathBuf::from);
        let file = named.map_or_else(|| folder.join("git/ignore"), |entry| expand(&entry.value, home));
        let is_trusted =
            file.is_absolute() && !file.parent().is_some_and(|folder| leads_through(folder, within(writable)));
        if is_trusted { no_follow::read(&real(&file)).unwrap_or_default() } else { Vec::new() }
    }
}

/// The line of an ignore file that matches this path from a worktree's top, and nothing else.
pub(super) fn ignore_pattern(path: &Path) -> Option<String> {
    let text = path.to_str().filter(|text| !text.is_empty() && !text.contains(char::is_control))?;
    let escaped = text.chars().flat_map(|it| "\\*?[ ".contains(it).then_some('\\').into_iter().chain([it]));
    Some(std::iter::once('/').chain(escaped).collect())
}

fn expand(path: &str, home: &Path) -> PathBuf {
    path.strip_prefix("~/").map_or_else(|| path.into(), |rest| home.join(rest))
}

/// The variables by which git finds its configuration.
const LOCATING: [&str; 5] =
    ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
const COPIED: &str = "user.name user.email author.name author.email committer.name committer.email init.defaultbranch \
    core.autocrlf core.eol pull.ff pull.rebase push.default merge.conflictstyle rebase.autosquash rebase.autostash \
    filter.lfs.clean filter.lfs.smudge filter.lfs.process filter.lfs.required";
