//! The private repository in which git and `gh` run outside the sandbox.
//!
//! The agent can write most of the project's git folder. Git would follow a link there to any file of the user's, and would
//! run the hooks and filters of a repository that the agent has made. So the command gets a new folder, with the project's
//! protected settings, the refs as text, and the objects only to read.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use wicket_sandbox::{leads_through, within};

use super::snapshot::{list_refs, output, read_shallow};
use super::{MAX_LINE, PrePush, Snapshot, Update};
use crate::callers::{read_line, write_line};

pub(super) struct StandIn<'a> {
    folder: TempDir,
    git: &'a Path,
    snapshot: &'a Snapshot,
    /// The project's settings, and those of the user's that apply only to it. Each name is in lower case but for its middle.
    settings: Vec<(String, String)>,
}

impl<'a> StandIn<'a> {
    /// `snapshot.common` must be a git folder whose settings the sandbox cannot write.
    pub(super) fn make(parent: &Path, git: &'a Path, snapshot: &'a Snapshot, may_fetch: bool) -> io::Result<Self> {
        let mut stand_in = Self { folder: TempDir::new_in(parent)?, git, snapshot, settings: Vec::new() };
        stand_in.settings = stand_in.read_settings()?;
        let (git_dir, objects) = (stand_in.git_dir(), snapshot.common.join("objects"));
        if objects.canonicalize()? != objects || objects.join("info/alternates").symlink_metadata().is_ok() {
            return Err(io::Error::other("the repository borrows objects from another one"));
        }
        fs::create_dir_all(git_dir.join("refs"))?;
        fs::create_dir(git_dir.join("hooks"))?;
        if may_fetch {
            fs::create_dir_all(git_dir.join("objects/info"))?;
            fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        } else {
            symlink(objects, git_dir.join("objects"))?;
        }
        stand_in.write_refs()?;
        fs::write(git_dir.join("config"), stand_in.config_text())?;
        Ok(stand_in)
    }

    pub(super) fn top(&self) -> &Path {
        self.folder.path()
    }

    /// Whether `remote`, or with none every remote that git could choose, is one of the user's, outside these folders.
    pub(super) fn is_users_remote(&self, remote: Option<&str>, writable: &[PathBuf]) -> bool {
        let urls = self.settings.iter().filter_map(|(name, url)| Some((remote_of_url_setting(name)?, url)));
        let urls: Vec<_> = urls.filter(|(name, _)| remote.is_none_or(|remote| remote == *name)).collect();
        let is_writable = |url: &str| local_path(url).is_some_and(|path| leads_through(path, within(writable)));
        !urls.is_empty() && !urls.iter().any(|(_, url)| is_writable(url))
    }

    /// Makes git's `pre-push` hook call [`relay_pre_push`], whose connection comes to the listener.
    pub(super) fn add_pre_push_hook(&self, wicket: &Path) -> io::Result<UnixListener> {
        let socket = self.top().join("hook");
        let listener = UnixListener::bind(&socket)?;
        listener.set_nonblocking(true)?;
        let command = shlex::try_join([&*wicket.to_string_lossy(), "outside", "--pre-push", &socket.to_string_lossy()]);
        let mut hook =
            File::options().write(true).create_new(true).mode(0o700).open(self.git_dir().join("hooks/pre-push"))?;
        writeln!(hook, "#!/bin/sh\nexec {} -- \"$@\"", command.map_err(io::Error::other)?)?;
        Ok(listener)
    }

    /// What the command has changed. Fetched objects are moved into `shared`, a folder beside the runner's sockets.
    pub(super) fn update(&self, shared: &Path) -> io::Result<Update> {
        let (git_dir, refs) = (self.git_dir(), list_refs(self.git())?);
        self.copy_upstreams()?;
        let mut objects = None;
        if !git_dir.join("objects").is_symlink() {
            fs::rename(git_dir.join("objects"), shared.join("objects"))?;
            objects = shared.file_name().map(|name| Path::new(name).join("objects"));
        }
        let fetch_head = fs::read_to_string(git_dir.join("FETCH_HEAD")).ok();
        Ok(Update { refs, shallow: read_shallow(&git_dir), fetch_head, objects })
    }

    /// Carries `--set-upstream` over to the project's settings, which the sandbox cannot write.
    fn copy_upstreams(&self) -> io::Result<()> {
        let now = parse_settings(&output(self.git().args(LIST).arg("--local"))?);
        let is_upstream =
            |name: &str| name.starts_with("branch.") && (name.ends_with(".remote") || name.ends_with(".merge"));
        let added = now.into_iter().map(|(_, setting)| setting);
        let added: Vec<_> = added.filter(|it| is_upstream(&it.0) && !self.settings.contains(it)).collect();
        if added.is_empty() {
            return Ok(());
        }
        let (real, copy) = (self.snapshot.common.join("config"), self.top().join("config"));
        fs::copy(&real, &copy)?;
        for (name, value) in added {
            output(self.git().args(["config", "--file"]).arg(&copy).args(["--replace-all", "--", &name, &value]))?;
        }
        // In place, since a new file under that name would not be read-only in the sandbox.
        let (text, mut file) = (fs::read(copy)?, File::options().write(true).open(real)?);
        file.write_all(&text)?;
        file.set_len(text.len() as u64)
    }

    fn read_settings(&self) -> io::Result<Vec<(String, String)>> {
        let common = &self.snapshot.common;
        let everywhere = parse_settings(&output(self.git().args(LIST))?);
        let everywhere: BTreeSet<_> = everywhere.into_iter().map(|(origin, _)| origin).collect();
        let here = parse_settings(&output(self.git().env("GIT_DIR", common).env("GIT_COMMON_DIR", common).args(LIST))?);
        let own = here.into_iter().filter(|(origin, _)| !everywhere.contains(origin)).map(|(_, setting)| setting);
        let is_kept = |name: &str| KEPT.contains(&name) || !LEFT_OUT.iter().any(|start| name.starts_with(start));
        let absolute = |(name, value): (String, String)| {
            let path = local_path(&value).filter(|path| path.is_relative() && remote_of_url_setting(&name).is_some());
            let top = common.parent().unwrap_or(common);
            (name, path.map(|path| top.join(path).to_string_lossy().into_owned()).unwrap_or(value))
        };
        Ok(own.filter(|(name, _)| is_kept(name)).map(absolute).collect())
    }

    fn config_text(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
        let hooks = self.git_dir().join("hooks");
        let hooks = [("core.hookspath", &*hooks.to_string_lossy())];
        let inherited = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut text = String::new();
        for (name, value) in inherited.chain(FIXED).chain(hooks) {
            let Some((section, key)) = name.rsplit_once('.') else { continue };
            let section =
                section.split_once('.').map_or(section.into(), |(first, rest)| format!("{first} {}", quoted(rest)));
            let _ = writeln!(text, "[{section}]\n{key} = {}", quoted(value));
        }
        text
    }

    fn write_refs(&self) -> io::Result<()> {
        let Snapshot { head, refs, shallow, .. } = self.snapshot;
        let is_object = |text: &String| matches!(text.len(), 40 | 64) && text.bytes().all(|it| it.is_ascii_hexdigit());
        let is_name = |text: &String| {
            text.starts_with("refs/") && !text.contains("..") && !text.contains(|it: char| it == ' ' || it.is_control())
        };
        let are_refs_sound = refs.iter().all(|(name, object)| is_name(name) && is_object(object));
        if !are_refs_sound || !(is_name(head) || is_object(head)) || !shallow.iter().all(is_object) {
            return Err(io::Error::other("the repository's refs are malformed"));
        }
        let git_dir = self.git_dir();
        fs::write(git_dir.join("HEAD"), format!("{}{head}\n", if is_name(head) { "ref: " } else { "" }))?;
        let packed: String = refs.iter().map(|(name, object)| format!("{object} {name}\n")).collect();
        fs::write(git_dir.join("packed-refs"), packed)?;
        if shallow.is_empty() { Ok(()) } else { fs::write(git_dir.join("shallow"), shallow.join("\n") + "\n") }
    }

    fn git_dir(&self) -> PathBuf {
        self.top().join(".git")
    }

    fn git(&self) -> Command {
        let mut git = Command::new(self.git);
        self.enter(&mut git);
        git
    }

    /// Makes a command work on this repository, whatever the runner's own environment names.
    pub(super) fn enter(&self, command: &mut Command) {
        command.current_dir(self.top()).env("GIT_DIR", self.git_dir());
        for name in ["GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
    }
}

/// The stand-in's `pre-push` hook. It has the runner run the project's own hook inside, and returns whether that passed.
pub fn relay_pre_push(socket: &Path, arguments: Vec<String>) -> io::Result<bool> {
    let input = io::read_to_string(io::stdin().take(MAX_LINE as u64))?;
    let stream = UnixStream::connect(socket)?;
    write_line(&stream, &PrePush { arguments, input })?;
    read_line(&mut BufReader::new(&stream), MAX_LINE)
}

/// Each setting of a listing, after the file that it came from.
fn parse_settings(listed: &str) -> Vec<(String, (String, String))> {
    let fields: Vec<_> = listed.split('\0').collect();
    let setting = |pair: &[&str]| {
        // A name without a value is a switch that is on.
        let (name, value) = pair[1].split_once('\n').unwrap_or((pair[1], "true"));
        (pair[0].into(), (name.into(), value.into()))
    };
    fields.chunks_exact(2).map(setting).collect()
}

fn remote_of_url_setting(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("remote.")?;
    rest.strip_suffix(".url").or_else(|| rest.strip_suffix(".pushurl"))
}

/// The folder that a remote's address names, unless it is on another computer.
fn local_path(url: &str) -> Option<&Path> {
    let is_remote = url.split('/').next().is_some_and(|start| start.contains(':'));
    url.strip_prefix("file://").or((!is_remote && !url.starts_with('~')).then_some(url)).map(Path::new)
}

const LIST: [&str; 5] = ["config", "--list", "-z", "--show-origin", "--includes"];
/// Settings about the real repository's own files.
const LEFT_OUT: [&str; 5] = ["core.", "extensions.", "include.", "includeif.", "hook."];
const KEPT: [&str; 4] = ["core.sshcommand", "core.askpass", "extensions.objectformat", "extensions.partialclone"];
const FIXED: [(&str, &str); 7] = [
    ("core.repositoryformatversion", "1"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("fetch.writecommitgraph", "false"),
    ("fetch.recursesubmodules", "false"),
    ("push.recursesubmodules", "no"),
];
