//! Whether an agent is here, and whether it would ask this host.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::json;

use super::{Adapter, Connection};
use crate::{Error, Home};

/// How an agent stands with a host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Its program is not on the `PATH`, and its settings have no hook of wicket's.
    Absent,
    /// It has no hook of wicket's.
    Unconnected,
    /// Its hooks run another binary, or ask another home.
    Elsewhere,
    /// Its settings turn all hooks off.
    Disabled,
    /// Its hooks run this binary, with this home.
    Connected,
}

/// It only reads the agent's settings, and never runs the agent.
pub fn standing(adapter: &dyn Adapter, program: &Path, home: &Home) -> Result<Standing, Error> {
    let (id, path) = (adapter.traits().id, adapter.settings_file()?);
    let text = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => String::from_utf8_lossy(&read.map_err(Error::at(&path))?).into_owned(),
    };
    // Each agent has the hook in JSON, as a shell's command or as a list of arguments, which more may follow.
    let connection = Connection { program, home: Some(home), guard: None };
    let spellings = [json!(connection.command(id, false, &[])?), json!(connection.argv(id, false)?)];
    let is_ours = spellings.map(|it| it.to_string()).iter().any(|whole| {
        text.contains(whole) || whole.strip_suffix('"').is_some_and(|start| text.contains(&format!("{start} ")))
    });
    let folders = std::env::var_os("PATH").unwrap_or_default();
    Ok(match is_ours {
        true if super::settings::disables_hooks(&text) => Standing::Disabled,
        true => Standing::Connected,
        _ if [format!(" hook {id} "), format!(r#""hook","{id}""#)].iter().any(|it| text.contains(it)) => {
            Standing::Elsewhere
        }
        _ if std::env::split_paths(&folders).any(|folder| folder.join(id).is_file()) => Standing::Unconnected,
        _ => Standing::Absent,
    })
}
