//! Whether an agent is installed, and whether its hooks would ask this host.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use super::Adapter;
use crate::install::settings::{disables_hooks, parse_with_comments};
use crate::install::status::{HookStatus, InstalledHook, installed_hooks};
use wicket_api::{Error, Home};

/// Only reads the agent's settings, and never runs the agent. `program` is the path that `connect` would store.
pub fn hook_status(adapter: &dyn Adapter, program: &Path, home: &Home) -> Result<HookStatus, Error> {
    let (id, path) = (adapter.traits().id, adapter.settings_file()?);
    let text = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => String::from_utf8_lossy(&read.map_err(Error::at(&path))?).into_owned(),
    };
    let text = match parse_with_comments(&text) {
        Ok(settings) if adapter.allows_comments() => settings.to_string(),
        _ => text,
    };
    let mut hooks = installed_hooks(&text, id);
    // Only one of them has guard mode's options, which connecting again must keep.
    hooks.sort_by_key(|hook| hook.guard.is_none());

    let is_missing =
        |hook: &&InstalledHook| hook.program.is_absolute() && matches!(hook.program.try_exists(), Ok(false));
    if let Some(hook) = hooks.iter().find(is_missing) {
        return Ok(HookStatus::Broken(hook.clone()));
    }
    let real_path = program.canonicalize().map_err(Error::at(program))?;
    let is_ours = |hook: &&InstalledHook| {
        hook.home.as_deref() == Some(home.path()) && hook.program.canonicalize().is_ok_and(|path| path == real_path)
    };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    Ok(match hooks.iter().find(is_ours) {
        Some(_) if disables_hooks(&text) => HookStatus::Disabled,
        Some(hook) => match adapter.setup_problem(&path, &text, hook) {
            Some(setup_problem) => setup_problem,
            None if hook.program == real_path && program != real_path => HookStatus::Versioned(hook.clone()),
            None if hook.guard.is_none() && !adapter.can_grant() => HookStatus::Unfinished(only_denials(adapter)),
            None => HookStatus::Connected,
        },
        None if !hooks.is_empty() => HookStatus::Elsewhere,
        None if std::env::split_paths(&folders).any(|folder| folder.join(id).is_file()) => HookStatus::Unconnected,
        None => HookStatus::Absent,
    })
}

fn only_denials(adapter: &dyn Adapter) -> String {
    let (id, name) = (adapter.traits().id, adapter.traits().name);
    let in_sandbox =
        if adapter.can_confine() { format!(", or start it with `wicket run {id}`") } else { String::new() };
    format!(
        "{name} obeys wicket's denials, but your phone cannot answer its prompts. To approve risky calls there, run \
         `wicket connect {id} --guard`{in_sandbox}."
    )
}
