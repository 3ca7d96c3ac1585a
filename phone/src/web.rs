//! The built web app, embedded so that installing wicket needs no Node.

/// One file of the app.
#[derive(Debug, Clone, Copy)]
pub struct File {
    /// Its name.
    pub name: &'static str,
    /// Its media type.
    pub content_type: &'static str,
    /// Its content.
    pub bytes: &'static [u8],
}

macro_rules! file {
    ($name:literal, $content_type:literal) => {
        File { name: $name, content_type: $content_type, bytes: include_bytes!(concat!("../web/dist/", $name)) }
    };
}

/// Every file of the app.
pub const FILES: [File; 6] = [
    file!("index.html", "text/html; charset=utf-8"),
    file!("app.js", "text/javascript; charset=utf-8"),
    file!("app.css", "text/css; charset=utf-8"),
    file!("icon.svg", "image/svg+xml"),
    file!("licenses.txt", "text/plain; charset=utf-8"),
    file!("_headers", "text/plain; charset=utf-8"),
];

/// The headers that go with every file. They are read from `_headers`, which some static hosts obey too.
pub fn headers() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../web/dist/_headers").lines().filter_map(|line| line.trim().split_once(": "))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn every_built_file_is_embedded() {
        let built = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/web/dist")).unwrap();
        let built: BTreeSet<_> = built.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        assert_eq!(built, super::FILES.iter().map(|file| file.name.to_owned()).collect());
    }
}
