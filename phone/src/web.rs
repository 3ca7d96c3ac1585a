//! The built web app, embedded so that installing wicket needs no Node.

mod genuine;
mod pool;

use std::borrow::Cow;

pub use genuine::{app_origins, build, build_of, is_genuine, is_page};
pub use pool::{Pool, PoolError};

/// One built file, with a pool's origins in it.
#[derive(Debug, Clone)]
pub struct WebFile {
    /// Its name.
    pub name: &'static str,
    /// Its media type.
    pub content_type: &'static str,
    /// Its content.
    pub bytes: Cow<'static, [u8]>,
}

impl WebFile {
    /// Whether a static host serves it under its name. The others are instructions for the host.
    pub fn is_served(&self) -> bool {
        !["_headers", "404.html"].contains(&self.name)
    }
}

/// The name of the web app's page.
pub const PAGE: &str = "index.html";

/// Where an export puts the boot files.
pub const APPS_FOLDER: &str = "apps";

/// A file's name, and its content with holes for a pool's origins.
type Built = (&'static str, &'static [u8]);

macro_rules! built {
    ($folder:literal, $($name:literal),*) => {
        vec![$(($name, include_bytes!(concat!("../web/dist/", $folder, $name)))),*]
    };
}

/// Every file of the web app.
pub fn files(pool: &Pool) -> Vec<WebFile> {
    unfilled_files().into_iter().map(|file| fill(pool, file)).collect()
}

/// All that the origins of mini apps serve.
pub fn boot_files(pool: &Pool) -> Vec<WebFile> {
    unfilled_boot_files().into_iter().map(|file| fill(pool, file)).collect()
}

fn unfilled_files() -> Vec<Built> {
    built!(
        "",
        "index.html",
        "app.js",
        "app.css",
        "worker.js",
        "mini-apps.js",
        "scanner.js",
        "screens.js",
        "iroh.js",
        "iroh.wasm",
        "iroh-licenses.txt",
        "icon.svg",
        "icon-192.png",
        "icon-512.png",
        "manifest.json",
        "manifest-guest.json",
        "licenses.txt",
        "_headers"
    )
}

fn unfilled_boot_files() -> Vec<Built> {
    built!(
        "apps/",
        "wicket-boot.html",
        "wicket-boot.js",
        "wicket-worker.js",
        "wicket-shim.js",
        "wicket-wipe.txt",
        "404.html",
        "_headers"
    )
}

/// The headers under one rule of these files' `_headers`, which some static hosts obey too: `/*`, or one file's path.
pub fn headers_in(files: &[WebFile], rule: &str) -> Vec<(String, String)> {
    let text = files.iter().find(|file| file.name == "_headers").and_then(|file| str::from_utf8(&file.bytes).ok());
    let lines = text
        .unwrap_or_default()
        .lines()
        .skip_while(|line| *line != rule)
        .skip(1)
        .take_while(|line| !line.starts_with('/'))
        .map(str::trim);
    let headers = lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    headers.map(|(name, value)| (name.into(), value.into())).collect()
}

fn fill(pool: &Pool, (name, bytes): Built) -> WebFile {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("json") => "application/json",
        Some("wasm") => "application/wasm",
        _ => "text/plain; charset=utf-8",
    };
    let bytes = str::from_utf8(bytes).map_or_else(|_| bytes.into(), |text| pool.fill(text).into_bytes().into());
    WebFile { name, content_type, bytes }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_built_file_is_embedded_and_filled_in() {
        for (folder, embedded) in [("", files(&Pool::default())), (APPS_FOLDER, boot_files(&Pool::default()))] {
            let built = std::fs::read_dir(format!("{}/web/dist/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let built = built.map(|entry| entry.unwrap().file_name().into_string().unwrap());
            let built: BTreeSet<_> = built.filter(|name| name != APPS_FOLDER).collect();
            assert_eq!(built, embedded.iter().map(|file| file.name.to_owned()).collect());
            assert!(embedded.iter().all(|file| !String::from_utf8_lossy(&file.bytes).contains("__WICKET_")));
        }
    }
}
