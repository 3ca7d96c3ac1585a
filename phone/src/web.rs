//! The built web app, embedded so that installing wicket needs no Node.

mod pool;

pub use pool::{Pool, PoolError};

/// One built file, with a pool's origins in it.
#[derive(Debug, Clone)]
pub struct Filled {
    /// Its name.
    pub name: &'static str,
    /// Its media type.
    pub content_type: &'static str,
    /// Its content.
    pub text: String,
}

/// Where an export puts the boot files.
pub const APPS_FOLDER: &str = "apps";

macro_rules! built {
    ($pool:expr, $folder:literal, $($name:literal),*) => {
        vec![$(fill($pool, $name, include_str!(concat!("../web/dist/", $folder, $name)))),*]
    };
}

/// Every file of the web app.
pub fn files(pool: &Pool) -> Vec<Filled> {
    built!(pool, "", "index.html", "app.js", "app.css", "icon.svg", "licenses.txt", "_headers")
}

/// All that the origins of mini apps serve.
pub fn boot_files(pool: &Pool) -> Vec<Filled> {
    built!(
        pool,
        "apps/",
        "wicket-boot.html",
        "wicket-boot.js",
        "wicket-worker.js",
        "wicket-shim.js",
        "404.html",
        "_headers"
    )
}

/// The headers that go with each of these files. They are read from `_headers`, which some static hosts obey too.
pub fn headers_in(files: &[Filled]) -> Vec<(String, String)> {
    let lines = files.iter().filter(|file| file.name == "_headers").flat_map(|file| file.text.lines()).map(str::trim);
    let headers = lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    headers.map(|(name, value)| (name.into(), value.into())).collect()
}

fn fill(pool: &Pool, name: &'static str, text: &str) -> Filled {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Filled { name, content_type, text: pool.fill(text) }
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
            assert!(embedded.iter().all(|file| !file.text.contains("__WICKET_")));
        }
    }
}
