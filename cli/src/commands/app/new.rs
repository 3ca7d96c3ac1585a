//! `app new`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::output::Output;

macro_rules! example {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../examples/shopping-list/", $name)))),*] };
}

pub(super) fn run(name: &str, out: Output) -> Result<()> {
    wicket_apps::check_app_name(name)?;
    let folder = Path::new(name);
    let is_free = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "There is something at ./{name} already, and it was left as it is. Choose another name.");
    let title = name[..1].to_uppercase() + &name[1..].replace(['-', '_'], " ");
    let own = [
        ("app.toml", format!("title = \"{title}\"\n")),
        ("AGENTS.md", include_str!("instructions.md").replace("APP_NAME", name)),
        // Claude Code reads only this file.
        ("CLAUDE.md", "@AGENTS.md\n".into()),
    ];
    let written =
        write_example(folder).and_then(|()| own.iter().try_for_each(|(file, text)| fs::write(folder.join(file), text)));
    written.with_context(|| format!("Cannot write ./{name}."))?;
    out.tell(json!({ "name": name, "folder": name }), format!("Wrote ./{name}, a shared list that works as it is."));
    out.say(format!("To put it on your phone: `wicket app deploy {name} {name}`."));
    out.say("To make it your own, start an agent in that folder and say what you want. AGENTS.md tells it how.");
    Ok(())
}

/// The shopping list.
pub(crate) fn write_example(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    example!("app.toml", "index.html", "app.js", "style.css")
        .iter()
        .try_for_each(|(file, text)| fs::write(folder.join(file), text))
}
