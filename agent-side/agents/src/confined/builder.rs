//! The steps that every agent's profile is made of.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wicket_api::Error;

use super::model_requests::model_requests;
use super::private_home::PrivateHome;
use super::user_files::{linked_entries, read_text, resolve_outside};
use super::{ConfinedLaunch, LoginField, LoginMirror, Mount, Profile, Secret};
use crate::follow::typed::{Escapes, printable};

/// A profile in the making. Each `target` is a path below the home.
pub(crate) struct ProfileBuilder<'a> {
    pub(crate) launch: &'a ConfinedLaunch<'a>,
    pub(crate) private_home: PrivateHome,
    profile: Profile,
    /// The read-only folders that are made in the staging folder.
    staged_folders: Vec<Mount>,
}

impl<'a> ProfileBuilder<'a> {
    pub(crate) fn new(launch: &'a ConfinedLaunch<'a>, program: &str) -> Result<Self, Error> {
        for (what, name) in [("model", launch.model), ("session", launch.resume)] {
            if let Some(name) = name.filter(|name| !is_plain_name(name)) {
                return Err(Error::CannotConfine(format!("{name:?} is not the name of a {what}. Give another.")));
            }
        }
        let profile = Profile { command: vec![program.into()], ..Profile::default() };
        Ok(Self { launch, private_home: PrivateHome::open(launch.private_home)?, profile, staged_folders: Vec::new() })
    }

    pub(crate) fn finish(self) -> Profile {
        self.profile
    }

    /// Ends with the command line that Gemini CLI and its fork, Qwen Code, both take.
    pub(crate) fn finish_with_gemini_options(mut self, may_skip_prompts: bool) -> Profile {
        let launch = self.launch;
        if may_skip_prompts && !self.has_user_option(&["--approval-mode", "--yolo", "-y"]) {
            self.arguments(["--approval-mode=yolo"]);
        }
        self.option("--model", launch.model);
        self.option("--resume", launch.resume);
        self.type_task(|words| Escapes::COMMON.paste(words));
        self.arguments(launch.arguments);
        self.finish()
    }

    pub(crate) fn arguments(&mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) {
        self.profile.command.extend(arguments.into_iter().map(Into::into));
    }

    /// Adds `--name=value` as one word, so that the value cannot be read as another option.
    pub(crate) fn option(&mut self, name: &str, value: Option<&str>) {
        self.arguments(value.map(|value| format!("{name}={value}")));
    }

    /// Whether the user's own arguments have one of these options.
    pub(crate) fn has_user_option(&self, names: &[&str]) -> bool {
        let words = self.launch.arguments.iter().filter_map(|word| word.to_str()).take_while(|word| *word != "--");
        words.filter_map(|word| word.split('=').next()).any(|name| names.contains(&name))
    }

    /// Has the task typed into the agent's input box. `pastes` turns its words into the pastes that this agent reads as
    /// plain text.
    pub(crate) fn type_task(&mut self, pastes: impl FnOnce(&str) -> String) {
        let words = self.launch.task.map(printable).filter(|words| !words.is_empty());
        self.profile.task_pastes = words.as_deref().map(pastes);
    }

    /// One of the user's variables, unless it is empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        (self.launch.variable)(name).filter(|value| !value.is_empty())
    }

    /// The user's folder that `variable` names, or else `below_home`.
    pub(crate) fn user_folder(&self, variable: &str, below_home: &str) -> PathBuf {
        self.variable(variable).map_or_else(|| self.inside(below_home), |named| self.launch.cwd.join(named))
    }

    /// The full path of a target.
    pub(crate) fn inside(&self, target: &str) -> PathBuf {
        self.launch.user_home.join(target)
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.profile.environment.insert(name.into(), value.into());
    }

    /// Gives the agent those of these variables that the user has set.
    pub(crate) fn pass_on(&mut self, names: &[&str]) {
        for name in names {
            if let Some(value) = self.variable(name) {
                self.set(name, value);
            }
        }
    }

    pub(crate) fn allow_host(&mut self, url: &str) -> Result<(), Error> {
        let parsed = url::Url::parse(url).ok().filter(|it| ["http", "https"].contains(&it.scheme()) && it.has_host());
        if parsed.is_none() {
            let cause = format!("{url:?} is not an http or https address. Mend the agent's base URL.");
            return Err(Error::CannotConfine(cause));
        }
        if !self.profile.hosts.iter().any(|known| known == url) {
            self.profile.hosts.push(url.into());
        }
        Ok(())
    }

    pub(crate) fn has_hosts(&self) -> bool {
        !self.profile.hosts.is_empty()
    }

    pub(crate) fn refuse_hosts(&mut self, names: &[&str]) {
        self.profile.unneeded_hosts.extend(names.iter().map(|name| (*name).into()));
    }

    pub(crate) fn refuse_hosts_at_start(&mut self, names: &[&str]) {
        self.profile.unneeded_at_start.extend(names.iter().map(|name| (*name).into()));
    }

    /// Keeps a key outside, allows the hosts that it is for, and returns its stand-in.
    pub(crate) fn stand_in(&mut self, key: &str, urls: &[&str]) -> Result<String, Error> {
        let known = self.profile.secrets.iter().find(|secret| *secret.value == key);
        let stand_in = known.map_or_else(|| (self.launch.stand_in)(key), |secret| secret.stand_in.clone());
        for url in urls {
            self.allow_host(url)?;
            if !self.profile.secrets.iter().any(|secret| secret.stand_in == stand_in && secret.url == *url) {
                let (value, requests) = (key.to_owned().into(), model_requests(url));
                self.profile.secrets.push(Secret { value, stand_in: stand_in.clone(), url: (*url).into(), requests });
            }
        }
        Ok(stand_in)
    }

    /// Sets a variable to the stand-in for the key that the user has in it, if any.
    pub(crate) fn stand_in_variable(&mut self, name: &str, urls: &[&str]) -> Result<(), Error> {
        let Some(key) = self.variable(name) else { return Ok(()) };
        let stand_in = self.stand_in(&key, urls)?;
        self.set(name, stand_in);
        Ok(())
    }

    /// Runs the user's command that prints a key. It runs in the home, so that it names no file of the project.
    pub(crate) fn key_from_command(&self, setting: &str, command: &str) -> Result<String, Error> {
        let mut shell = Command::new("/bin/sh");
        let output = shell.args(["-c", command]).current_dir(self.launch.user_home).stdin(Stdio::null()).output();
        let printed = output.ok().filter(|output| output.status.success()).map(|output| output.stdout);
        let key = printed.and_then(|bytes| Some(String::from_utf8(bytes).ok()?.trim().to_owned()));
        key.filter(|key| !key.is_empty())
            .ok_or_else(|| Error::CannotConfine(format!("The command in {setting} gave no key. Run it to see why.")))
    }

    pub(crate) fn note_login(&mut self, sentence: &str) {
        self.profile.logins_inside.push(sentence.into());
    }

    /// Puts a read-only file with this text at `target`.
    pub(crate) fn stage(&mut self, target: &str, text: &str) -> Result<(), Error> {
        let inside = self.inside(target);
        if let Some(path) = self.in_staged_folder(&inside) {
            return write_private(&path, text).map_err(Error::at(&path));
        }
        let source = self.staged_path(target);
        write_private(&source, text).map_err(Error::at(&source))?;
        self.mount(source, inside, false)
    }

    /// Puts the user's own instructions from `file` at `target`, followed by what the model is told about the sandbox.
    pub(crate) fn stage_instructions(&mut self, file: &Path, target: &str) -> Result<(), Error> {
        let instructions = format!("{}\n\n{}", read_text(file)?, self.launch.instructions);
        self.stage(target, instructions.trim())
    }

    /// Puts a read-only folder at `target`. It holds only what is later staged or shared below it.
    pub(crate) fn stage_folder(&mut self, target: &str) -> Result<(), Error> {
        let (source, target) = (self.staged_path(target), self.inside(target));
        fs::create_dir_all(&source).map_err(Error::at(&source))?;
        self.mount(source.clone(), target.clone(), false)?;
        self.staged_folders.push(Mount { source, target, is_writable: false });
        Ok(())
    }

    fn staged_path(&self, target: &str) -> PathBuf {
        self.launch.staging.join(target.trim_start_matches('.').replace('/', "-"))
    }

    fn in_staged_folder(&self, inside: &Path) -> Option<PathBuf> {
        self.staged_folders
            .iter()
            .find_map(|folder| Some(folder.source.join(inside.strip_prefix(&folder.target).ok()?)))
    }

    /// Shows those of the named entries of the user's `folder` that exist, read-only, in the folder `target`.
    pub(crate) fn share(&mut self, folder: &Path, target: &str, names: &[&str]) -> Result<(), Error> {
        names.iter().try_for_each(|name| self.share_at(&folder.join(name), self.inside(target).join(name)))
    }

    /// The same for each entry whose name is wanted.
    pub(crate) fn share_entries(
        &mut self,
        folder: &Path,
        target: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| is_wanted(name)).try_for_each(|name| self.share(folder, target, &[&name]))
    }

    /// The same for one entry. Entries in it that are links, as dotfile managers and skill installers make, work too.
    pub(crate) fn share_at(&mut self, path: &Path, inside: PathBuf) -> Result<(), Error> {
        let Some(source) = self.resolve(path) else { return Ok(()) };
        let links = linked_entries(&source, &inside);
        self.mount(source, inside, false)?;
        for (link, destination) in links {
            let is_shown = self.profile.mounts.iter().any(|mount| destination.starts_with(&mount.target));
            let is_hidden = destination.starts_with(self.launch.user_home) && !is_shown;
            if let Some(source) = self.resolve(&link).filter(|_| is_hidden) {
                self.mount(source, destination, false)?;
            }
        }
        Ok(())
    }

    /// Lets the agent read and refresh a login that is in the user's `file`, and nothing else there.
    pub(crate) fn mirror_login(&mut self, file: &Path, field: LoginField, target: &str) -> Result<(), Error> {
        let source = self.staged_path(target);
        write_private(&source, "").map_err(Error::at(&source))?;
        let inside = fs::File::options().read(true).write(true).open(&source).map_err(Error::at(&source))?;
        let outside = file.canonicalize().map_err(Error::at(file))?;
        self.profile.login_mirror = Some(LoginMirror::start(field, outside, inside)?);
        self.mount(source, self.inside(target), true)
    }

    /// The real path of something of the user's, unless showing it would show the whole home or cover the project.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let ConfinedLaunch { project, cwd, user_home, .. } = self.launch;
        let source = resolve_outside(path, &[project, cwd])?;
        [project, user_home].iter().all(|folder| !folder.starts_with(&source)).then_some(source)
    }

    fn mount(&mut self, source: PathBuf, target: PathBuf, is_writable: bool) -> Result<(), Error> {
        if let Some(path) = self.in_staged_folder(&target) {
            let made = if source.is_dir() { fs::create_dir_all(&path) } else { write_private(&path, "") };
            made.map_err(Error::at(&path))?;
        } else if let Ok(below_home) = target.strip_prefix(self.launch.user_home) {
            self.private_home.make_mount_point(below_home, source.is_dir())?;
        }
        self.profile.mounts.push(Mount { source, target, is_writable });
        Ok(())
    }
}

fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))
}

fn is_plain_name(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.:/@[]+~".contains(it);
    name.len() <= MAX_NAME && name.starts_with(|it: char| it.is_ascii_alphanumeric()) && name.chars().all(is_plain)
}

/// The longest names of models are cloud providers' resource names, of about 100 bytes.
const MAX_NAME: usize = 256;
