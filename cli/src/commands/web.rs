//! `web`.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use wicket_phone::web::FILES;

use crate::output::Output;

pub(super) fn export(dir: &Path, out: Output) -> Result<()> {
    let is_earlier_export =
        fs::read_to_string(dir.join("index.html")).is_ok_and(|page| page.contains("<title>wicket</title>"));
    if let Some(file) = FILES.iter().find(|file| !is_earlier_export && dir.join(file.name).exists()) {
        bail!("{} already has its own {}. Export to an empty folder.", dir.display(), file.name);
    }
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
