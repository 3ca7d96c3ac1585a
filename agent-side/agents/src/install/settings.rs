//! Reads and writes the files that hold an agent's hooks.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_api::home::replace_file;

use super::Connection;
pub(crate) use super::entries::{Dialect, Wait};
use super::entries::{Hook, hooks};
use super::json_text::edit;
pub(crate) use super::json_text::parse_with_comments;

/// What editing a settings file did.
#[derive(Debug)]
pub struct Change {
    /// The file.
    pub path: PathBuf,
    /// Whether it had to be written.
    pub changed: bool,
    /// Whether the file has `disableAllHooks`, under which the agent runs none.
    pub hooks_disabled: bool,
}

/// Writes or removes a file that is wholly wicket's. One of that name without `mark` in it is the user's own.
pub(crate) fn set_file(path: PathBuf, wanted: Option<String>, mark: &str) -> Result<Change, Error> {
    let old = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(String::from_utf8_lossy(&read.map_err(Error::at(&path))?).into_owned()),
    };
    if old.as_ref().is_some_and(|old| !old.contains(mark)) {
        return Err(Error::Settings { path, cause: "wicket did not write it".into() });
    }
    match &wanted {
        _ if wanted == old => {}
        Some(text) => {
            let change = || format!("Give the file this text:\n\n{}", text.trim_end());
            Error::unless_read_only(&path, change, || write(&path, text))?;
        }
        None => {
            let remove = || fs::remove_file(&path).map_err(Error::at(&path));
            Error::unless_read_only(&path, || "Remove the file.".into(), remove)?;
        }
    }
    Ok(Change { path, changed: wanted != old, hooks_disabled: false })
}

/// Makes these the agent's only hooks of wicket's in the file.
pub(crate) fn set_hooks(
    path: PathBuf,
    agent: &str,
    connection: &Connection<'_>,
    events: &[(&'static str, Wait)],
) -> Result<Change, Error> {
    set_hooks_and_switch(path, agent, connection, events, None)
}

/// Also sets `switch` to true for as long as the hooks are there, unless the user has given it a value.
pub(crate) fn set_hooks_and_switch(
    path: PathBuf,
    agent: &str,
    connection: &Connection<'_>,
    events: &[(&'static str, Wait)],
    switch: Option<&str>,
) -> Result<Change, Error> {
    Dialect::Claude.set_hooks(path, agent, connection, events, switch)
}

impl Dialect {
    /// [`set_hooks_and_switch`] for settings in this form.
    pub(crate) fn set_hooks(
        self,
        path: PathBuf,
        agent: &str,
        connection: &Connection<'_>,
        events: &[(&'static str, Wait)],
        switch: Option<&str>,
    ) -> Result<Change, Error> {
        let wanted = hooks(self, &path, agent, connection, events)?;
        let is_ours = |command: &str| connection.is_ours(agent, command);
        // Dotfile managers leave a link here, which must stay one.
        let target = follow_links(&path).map_err(Error::at(&path))?;
        let old = match fs::read(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(Error::at(&path))?,
        };
        let edited = str::from_utf8(&old)
            .map_err(|_| "it is not saved as UTF-8".into())
            .and_then(|old| edit(old, self, &wanted, switch, &is_ours));
        let hooks_disabled = disables_hooks(&String::from_utf8_lossy(&old));
        let Some(new) = edited.map_err(|cause| Error::Settings { path: path.clone(), cause })? else {
            return Ok(Change { path, changed: false, hooks_disabled });
        };
        Error::unless_read_only(&path, || change_by_hand(agent, &wanted, switch), || write(&target, &new))?;
        Ok(Change { path, changed: true, hooks_disabled })
    }

    /// [`with_hooks`] for settings in this form.
    pub(crate) fn with_hooks(
        self,
        path: &Path,
        settings: &Value,
        agent: &str,
        connection: &Connection<'_>,
        events: &[(&'static str, Wait)],
    ) -> Result<String, Error> {
        let text = format!("{settings:#}\n");
        let wanted = hooks(self, path, agent, connection, events)?;
        let edited = edit(&text, self, &wanted, None, &|command| connection.is_ours(agent, command));
        Ok(edited.map_err(|cause| Error::Settings { path: path.into(), cause })?.unwrap_or(text))
    }
}

/// The text of `settings`, which are from `path`, with these as the agent's only hooks of wicket's. No file is changed.
pub(crate) fn with_hooks(
    path: &Path,
    settings: &Value,
    agent: &str,
    connection: &Connection<'_>,
    events: &[(&'static str, Wait)],
) -> Result<String, Error> {
    Dialect::Claude.with_hooks(path, settings, agent, connection, events)
}

/// What a user must do to settings that wicket cannot write.
fn change_by_hand(agent: &str, wanted: &[Hook], switch: Option<&str>) -> String {
    if wanted.is_empty() {
        return format!("Remove each hook whose command runs `wicket hook {agent}`.");
    }
    let mut settings = json!({ "hooks": {} });
    for Hook { event, entry } in wanted {
        let mut groups = settings["hooks"][event].as_array().cloned().unwrap_or_default();
        groups.push(json!({ "hooks": [entry] }));
        settings["hooks"][event] = groups.into();
    }
    if let Some(switch) = switch {
        settings[switch] = json!(true);
    }
    format!("Add these settings, in place of any earlier hooks of wicket's:\n\n{settings:#}")
}

pub(crate) fn disables_hooks(settings: &str) -> bool {
    parse_with_comments(settings).is_ok_and(|it| it["disableAllHooks"] == true)
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
    }
    replace_file(path, text.as_bytes())
}

fn follow_links(path: &Path) -> std::io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(path.into()),
        resolved => resolved,
    }
}
