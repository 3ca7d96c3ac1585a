//! Which of a folder's files are meant to be served. A project's folder also holds its server's code, its database and
//! its notes, and everyone who has the app could fetch whatever is in the snapshot.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, mem};

use percent_encoding::percent_decode_str;
use regex_lite::Regex;
use walkdir::WalkDir;

/// A folder's files by their relative paths, sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Listing {
    /// Everyone who has the app can fetch these.
    pub public: Vec<String>,
    /// These are not in the snapshot.
    pub left_out: Vec<String>,
}

/// What the public files mention.
#[derive(Default)]
struct Mentions {
    names: HashSet<String>,
    /// Folders at the end of a text from which a script makes a path, as in `"locales/" + language`.
    folders: HashSet<String>,
}

/// Whether the file's type makes it a page, a style, a script, a picture, a font, sound or video.
pub fn is_page_part(path: &str) -> bool {
    has_type(path, SHOWN) || has_type(path, SCRIPTS)
}

/// Deletes from `staged` each file that is not public. `named` and `private` are the files and folders that `app.toml`
/// makes public, and keeps from being so.
pub(crate) fn keep_public(staged: &Path, named: &[String], private: &[String]) -> io::Result<Listing> {
    let mut undecided = Vec::new();
    for entry in WalkDir::new(staged) {
        let entry = entry?;
        let path = entry.path().strip_prefix(staged).ok().and_then(Path::to_str);
        undecided.extend(path.filter(|_| entry.file_type().is_file()).map(String::from));
    }
    let is_in = |list: &[String], path: &str| list.iter().any(|it| it == "." || Path::new(path).starts_with(it));
    let (mut mentions, mut listing) = (Mentions::default(), Listing::default());
    listing.left_out.extend(undecided.extract_if(.., |path| is_in(private, path)));
    let mut found: Vec<_> = undecided.extract_if(.., |path| is_in(named, path) || is_public_by_itself(path)).collect();
    while !found.is_empty() {
        for path in mem::take(&mut found) {
            let text = if has_type(&path, MAY_MENTION) { start_of(&staged.join(&path))? } else { String::new() };
            if has_type(&path, SCRIPTS) && !is_in(named, &path) && is_server_code(&text) {
                listing.left_out.push(path);
            } else {
                mentions.read(&text);
                listing.public.push(path);
            }
        }
        found.extend(undecided.extract_if(.., |path| mentions.cover(path)));
    }
    listing.left_out.extend(undecided);
    for path in &listing.left_out {
        fs::remove_file(staged.join(path))?;
    }
    for entry in WalkDir::new(staged).min_depth(1).contents_first(true).into_iter().flatten() {
        // Only an empty folder goes. A request for it would tell that it exists.
        let _ = fs::remove_dir(entry.path());
    }
    listing.public.sort();
    listing.left_out.sort();
    Ok(listing)
}

fn is_public_by_itself(path: &str) -> bool {
    // Bundlers put such a name together from its parts, so no file holds it whole.
    let is_bundled = has_type(path, SCRIPTS) && BUNDLED_NAME.is_match(path);
    !is_in_package(path) && (has_type(path, SHOWN) || is_bundled)
}

fn is_in_package(path: &str) -> bool {
    path.split('/').any(|part| PACKAGE_FOLDERS.contains(&part))
}

fn is_server_code(script: &str) -> bool {
    script.lines().any(|line| line.len() <= MAX_WRITTEN_LINE && SERVER_CODE.is_match(line))
}

/// The lines of a page or a script without its comments, as far as they can be told without parsing it.
fn without_comments(text: &str) -> impl Iterator<Item = String> {
    let mut closing = None;
    text.lines().map(move |mut line| {
        // A bundle's one long line has no comments, but may hold anything in its strings.
        if line.len() > MAX_WRITTEN_LINE || line.starts_with("//# sourceMappingURL=") {
            return line.into();
        }
        let mut code = String::new();
        loop {
            if let Some(end) = closing {
                let Some((_, rest)) = line.split_once(end) else { return code };
                (closing, line) = (None, rest);
            }
            let is_apart = |at: usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
            let opened = |(start, end): (&'static str, Option<&'static str>)| {
                let at = line.match_indices(start).map(|(at, _)| at).find(|at| start == "<!--" || is_apart(*at))?;
                Some((at, start, end))
            };
            let Some((at, start, end)) = COMMENTS.into_iter().filter_map(opened).min() else { return code + line };
            code += &line[..at];
            let Some(end) = end else { return code };
            (closing, line) = (Some(end), &line[at + start.len()..]);
        }
    })
}

impl Mentions {
    /// Takes only what stands where a URL can, so that a sentence such as "see server.js" makes nothing public.
    fn read(&mut self, text: &str) {
        let text = without_comments(text).collect::<Vec<_>>().join("\n");
        for token in text.split(DELIMITERS).filter(|token| token.len() <= MAX_URL && !token.contains("/.wicket/")) {
            let url = percent_decode_str(token.trim_end_matches('$')).decode_utf8_lossy();
            let name = url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            if name.contains('.') {
                self.names.insert(name.into());
            }
            if url.contains('/') {
                self.folders.insert(name.into());
            }
        }
    }

    fn cover(&self, path: &str) -> bool {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_in_mentioned = !folders.is_empty() && folders.split('/').any(|folder| self.folders.contains(folder));
        let sounds_private = PRIVATE_WORDS.iter().any(|word| name.to_lowercase().contains(word));
        let is_sensitive = is_in_package(folders) || sounds_private || has_type(path, NEVER_BY_FOLDER);
        self.names.contains(name) || is_in_mentioned && !is_sensitive
    }
}

fn has_type(path: &str, types: &str) -> bool {
    let extension = Path::new(path).extension().unwrap_or_default();
    types.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
}

fn start_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_READ).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

const SHOWN: &str = "html htm xhtml css webmanifest png jpg jpeg gif webp avif svg ico bmp woff woff2 ttf otf eot mp3 m4a \
    ogg oga opus wav flac mp4 m4v mov webm vtt";
const SCRIPTS: &str = "js mjs cjs wasm";
const MAY_MENTION: &str = "html htm xhtml css webmanifest svg js mjs cjs json";
/// Databases, keys, settings and servers' code. A page must name such a file itself.
const NEVER_BY_FOLDER: &str =
    "db sqlite sqlite3 db-wal db-shm db-journal sql pem key p12 env ini toml log bak py rb php sh";
const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "__pycache__"];
const DELIMITERS: [char; 14] = ['"', '\'', '`', '(', ')', '=', '?', '#', '<', '>', '{', '\\', '\n', '\r'];
const PRIVATE_WORDS: [&str; 3] = ["credential", "password", "secret"];
const COMMENTS: [(&str, Option<&str>); 3] = [("<!--", Some("-->")), ("/*", Some("*/")), ("//", None)];
/// Longer than a line that a person writes.
const MAX_WRITTEN_LINE: usize = 400;
const MAX_URL: usize = 1024;
/// Larger than any bundle that a phone would load.
const MAX_READ: u64 = 32 << 20;

static BUNDLED_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[/.-])[0-9a-f]{8,}\.[a-z.]+$"));
static SERVER_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(import |const |let |var )[^\n]{0,200}(from |require\()["'](node:\w+|https?|express|fastify|koa)["']"#)
});

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant, and the tests use it")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A path in `named` is public after a `+`, and private after a `-`.
    fn left_out(files: &[(&str, &str)], named: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            fs::write(folder.path().join(path), text).unwrap();
        }
        let list =
            |sign: char| named.iter().filter_map(|it| it.strip_prefix(sign)).map(String::from).collect::<Vec<_>>();
        let listing = keep_public(folder.path(), &list('+'), &list('-')).unwrap();
        for (path, _) in files {
            assert_eq!(folder.path().join(path).exists(), listing.public.contains(&path.to_string()), "{path}");
        }
        listing.left_out
    }

    #[test]
    fn a_server_and_its_data_are_left_out_even_if_a_comment_names_them() {
        let files = [
            ("index.html", "<script src=app.js></script>"),
            ("app.js", "// Talks to `server.js`, which keeps db.json\nfetch('/.wicket/data/' + key); x['data']"),
            ("server.js", "const http = require('http');\nread('db.json')"),
            ("db.json", "{}"),
            ("data/users.json", "[]"),
            ("node_modules/a/index.html", ""),
            ("notes.pdf", ""),
        ];
        let expected = ["data/users.json", "db.json", "node_modules/a/index.html", "notes.pdf", "server.js"];
        assert_eq!(left_out(&files, &[]), expected);
        assert_eq!(left_out(&files, &["+data", "+notes.pdf"]), ["db.json", "node_modules/a/index.html", "server.js"]);
        assert!(left_out(&files, &["+."]).is_empty());
        assert_eq!(left_out(&files, &["+.", "-data"]), ["data/users.json"]);
    }

    #[test]
    fn no_comment_and_no_date_in_a_name_makes_a_file_public() {
        let script =
            "a(); // fetch('a.json')\n/* was\n 'b.json' */ get('used.json', '*/*', 'https://x/y.json', 'data/' + a)";
        let files = [
            ("index.html", "<p><!-- href='notes.txt'\n'c.json' --><script src='app.js'></script>"),
            ("app.js", script),
            ("server-20240101.js", "const express = require('express');"),
            ("data/Credentials.json", ""),
        ];
        let others =
            ["a.json", "b.json", "c.json", "notes.txt", "used.json", "y.json", "data/de.json"].map(|it| (it, ""));
        let expected = ["a.json", "b.json", "c.json", "data/Credentials.json", "notes.txt", "server-20240101.js"];
        assert_eq!(left_out(&[&files[..], &others].concat(), &[]), expected);
    }

    #[test]
    fn what_pages_load_is_kept_however_its_name_is_made() {
        let files = [
            ("index.html", r#"<a href="docs/My%20File.pdf#page=2"></a><script src="/js/main.js?v=2"></script>"#),
            ("docs/My File.pdf", ""),
            ("js/main.js", "import './lib.js'; fetch(`locales/${language}.json`); base = './plugins';"),
            ("js/lib.js", "new URL(\"prices.csv\", base)\n//# sourceMappingURL=lib.js.map\r\n"),
            ("js/lib.js.map", ""),
            ("prices.csv", ""),
            ("locales/de.json", ""),
            ("locales/words.sqlite", ""),
            ("plugins/grid/grid.js", ""),
            ("412.9f86d081.chunk.js", ""),
            ("Photo.JPG", ""),
        ];
        assert_eq!(left_out(&files, &[]), ["locales/words.sqlite"]);
    }
}
