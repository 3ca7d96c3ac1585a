//! `web`.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::json;
use wicket_phone::web::FILES;

use crate::output::Output;

pub(super) fn export(dir: &Path, out: Output) -> Result<()> {
    let write = || {
        fs::create_dir_all(dir)?;
        FILES.iter().try_for_each(|file| fs::write(dir.join(file.name), file.bytes))
    };
    write().map_err(|error| anyhow!("Cannot write to {}: {error}. Choose another folder.", dir.display()))?;
    let json = json!({ "dir": dir.to_string_lossy(), "files": FILES.map(|file| file.name) });
    out.tell(json, format!("Wrote the web app to {}.", dir.display()));
    out.say("Serve it over HTTPS on an origin of its own, with the headers in `_headers`.\nThen run `wicket init --web-url URL`.");
    Ok(())
}
