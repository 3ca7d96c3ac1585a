//! `app.toml`: what an app asks for. Agents write it, so it grants nothing until the owner has seen it.

use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use serde::Deserialize;
use toml::Spanned;
use wicket_api::Error;
use wicket_api::apps::{DEFAULT_MEMORY, Manifest, Server};
use wicket_pairing::app::{Icon, MAX_ICON, MAX_NETWORK};
use wicket_pairing::text::{self, MAX_EMOJI, MAX_NAME, visible_line};
use wicket_relay_common::Origin;

use super::secrets;
use super::snapshot::{MANIFEST, is_dotfile, open_file};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    title: Option<Spanned<String>>,
    icon: Option<Spanned<String>>,
    #[serde(default)]
    network: List,
    #[serde(default)]
    public: List,
    #[serde(default)]
    private: List,
    #[serde(default)]
    login: List,
    #[serde(default)]
    secrets: List,
    server: Option<WrittenServer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenServer {
    command: Spanned<toml::Value>,
    #[serde(default)]
    data: List,
    #[serde(default)]
    read: List,
    #[serde(default)]
    write: List,
    memory: Option<Spanned<u32>>,
    idle: Option<Spanned<u32>>,
}

type List = Vec<Spanned<String>>;

/// What is wrong, and where in the text.
type Mistake = (Option<Range<usize>>, String);

/// The file of the app in this folder, if it has one.
pub(super) fn own_file(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(MANIFEST)).filter(|path| path.symlink_metadata().is_ok())
}

/// Neither the file nor its icon may be a link that leads out of the file's folder.
pub(super) fn read(path: &Path) -> Result<Manifest, Error> {
    let refuse = |cause: String| Error::Manifest { path: path.into(), cause };
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let folder = Dir::open_ambient_dir(folder, cap_std::ambient_authority());
    let folder = folder.map_err(|error| refuse(error.to_string()))?;
    let bytes = read_at_most(&folder, path.file_name().unwrap_or_default().as_ref(), MAX_FILE).map_err(refuse)?;
    let text = str::from_utf8(&bytes).map_err(|_| refuse("it is not saved as UTF-8".into()))?;
    parse(text, &folder).map_err(|(span, cause)| {
        let line = span.and_then(|span| text.get(..span.start)).map(|before| before.matches('\n').count() + 1);
        refuse(format!("{}{}", line.map(|line| format!("line {line}: ")).unwrap_or_default(), visible_line(&cause)))
    })
}

fn parse(text: &str, folder: &Dir) -> Result<Manifest, Mistake> {
    let written: Written = toml::from_str(text).map_err(|error| {
        let line = error.span().and_then(|span| text.get(span.start..)?.lines().next()).unwrap_or_default();
        (error.span(), explained(error.message().trim_end(), line))
    })?;
    match (&written.server, written.secrets.first(), written.public.first().or(written.private.first())) {
        (None, Some(secret), _) => {
            return Err((Some(secret.span()), "`secrets` needs a `[server]`, since no page may hold one".into()));
        }
        (Some(_), _, Some(public)) => {
            return Err((
                Some(public.span()),
                "`public` and `private` have no use with a `[server]`, which answers every request".into(),
            ));
        }
        _ => {}
    }
    Ok(Manifest {
        title: written.title.map(|text| checked(text, "title", title)).transpose()?,
        icon: written.icon.map(|text| checked(text, "icon", |text| icon(text, folder))).transpose()?,
        network: list(written.network, "network", MAX_NETWORK, outside_origin)?,
        public: list(written.public, "public", MAX_LISTED, inner_path)?,
        private: list(written.private, "private", MAX_LISTED, inner_path)?,
        login: list(written.login, "login", MAX_LISTED, login_path)?,
        secrets: list(written.secrets, "secrets", MAX_LISTED, |name| {
            secrets::check_name(name).map_err(|cause| format!("has one that {cause}"))
        })?,
        server: written.server.map(server).transpose()?,
    })
}

/// The parser's message, with the fix for the usual slips. `rest` is the line from where the parser stopped.
fn explained(message: &str, rest: &str) -> String {
    let unknown = message.strip_prefix("unknown field `").and_then(|rest| rest.split('`').next());
    match unknown {
        // In TOML, every key below a table's heading belongs to that table.
        Some(key) if TOP_KEYS.contains(&key) => format!("`{key}` belongs above `[server]`"),
        Some(key) if SERVER_KEYS.contains(&key) => format!("`{key}` belongs below a line `[server]`"),
        Some("port") => "there is no `port`: wicket finds the one on which the server listens".into(),
        _ if message.contains("struct WrittenServer") => "write the heading as `[server]`, with single brackets".into(),
        _ if message.ends_with("expected a sequence") => format!("this is a list, so write [{rest}]"),
        _ if message.ends_with("expected u32") => {
            "give a plain number: MiB for `memory`, and seconds for `idle`".into()
        }
        _ if rest.starts_with(['“', '‘', '„']) => "use straight quotes, as in \"Notes\"".into(),
        _ => message.into(),
    }
}

fn server(written: WrittenServer) -> Result<Server, Mistake> {
    let span = written.command.span();
    let words = written.command.into_inner().try_into::<Vec<String>>().ok();
    let is_usable = |words: &Vec<String>| {
        words.first().is_some_and(|program| !program.is_empty() && !program.contains(' ') || words.len() > 1)
            && !words.iter().any(|word| word.contains('\0'))
    };
    let example = "`command` is the program and each argument apart, as in [\"python3\", \"server.py\"]";
    let top_name = |text: &str| {
        let path = inner_path(text).ok().filter(|path| path != "." && !path.contains('/'));
        path.ok_or_else(|| format!("cannot hold \"{text}\": name a file or folder at the top of the app"))
    };
    Ok(Server {
        command: words.filter(is_usable).ok_or((Some(span), example.into()))?,
        data: list(written.data, "data", MAX_LISTED, top_name)?,
        read: list(written.read, "read", MAX_LISTED, |text| Ok(PathBuf::from(text)))?,
        write: list(written.write, "write", MAX_LISTED, |text| Ok(PathBuf::from(text)))?,
        memory: number(written.memory, "`memory`, in MiB,", MEMORY)?.unwrap_or(DEFAULT_MEMORY),
        idle: number(written.idle, "`idle`, in seconds,", IDLE)?.unwrap_or(DEFAULT_IDLE),
        programs: Vec::new(),
    })
}

/// Sorted, so that another order is no reason to ask the owner again.
fn list<T: Ord>(
    written: List,
    key: &str,
    most: usize,
    check: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Mistake> {
    if let Some(excess) = written.get(most) {
        return Err((Some(excess.span()), format!("`{key}` lists at most {most}")));
    }
    let mut items = written.into_iter().map(|item| checked(item, key, &check)).collect::<Result<Vec<_>, _>>()?;
    items.sort();
    items.dedup();
    Ok(items)
}

fn number(written: Option<Spanned<u32>>, what: &str, range: RangeInclusive<u32>) -> Result<Option<u32>, Mistake> {
    match written {
        Some(number) if !range.contains(number.get_ref()) => {
            Err((Some(number.span()), format!("{what} is from {} to {}", range.start(), range.end())))
        }
        number => Ok(number.map(Spanned::into_inner)),
    }
}

/// A path in the app, without `./` or a slash at either end. The app's whole folder is `.`.
fn inner_path(text: &str) -> Result<String, String> {
    let parts: Vec<_> = text.split('/').filter(|part| !["", "."].contains(part)).collect();
    let leads_up = Path::new(text).components().any(|part| part == Component::ParentDir);
    if leads_up || text.is_empty() || text.contains('*') {
        return Err(format!("cannot hold \"{text}\": name a file or folder in the app, with no wildcard"));
    }
    Ok(if parts.is_empty() { ".".into() } else { parts.join("/") })
}

fn login_path(text: &str) -> Result<String, String> {
    let is_plain = text.starts_with('/') && !text.starts_with("/.wicket/") && !text.contains(['?', '*', ' ']);
    is_plain
        .then(|| text.into())
        .ok_or_else(|| format!("cannot hold \"{text}\": give a form's path, such as \"/login\""))
}

fn checked<T>(value: Spanned<String>, key: &str, check: impl Fn(&str) -> Result<T, String>) -> Result<T, Mistake> {
    check(value.get_ref().trim()).map_err(|cause| (Some(value.span()), format!("`{key}` {cause}")))
}

fn title(text: &str) -> Result<String, String> {
    let title = text::name(text).filter(|_| text.chars().count() <= MAX_NAME);
    title.ok_or_else(|| format!("needs from 1 to {MAX_NAME} visible characters"))
}

fn icon(text: &str, folder: &Dir) -> Result<Icon, String> {
    let extension = Path::new(text).extension().map(|extension| extension.to_string_lossy().to_lowercase());
    let media_type = match extension.as_deref() {
        Some("png") => "png",
        Some("jpg" | "jpeg") => "jpeg",
        Some("webp") => "webp",
        Some("svg") => "svg+xml",
        _ => {
            // A stray joiner or selector is dropped, so that an emoji of a later Unicode does not refuse the app.
            let shown = text::replace_hidden(text, |shown, it| shown.extend((!STRAY.contains(&it)).then_some(it)));
            let is_plain = !text::has_hidden(&shown) && !shown.contains(char::is_control);
            let is_short = (1..=if shown.is_ascii() { 2 } else { MAX_EMOJI }).contains(&shown.chars().count());
            let icon = (is_short && is_plain).then_some(Icon::Text { text: shown });
            return icon
                .ok_or_else(|| "must be an emoji, up to two letters, or a .png, .jpg, .webp or .svg file".into());
        }
    };
    let image = folder.canonicalize(text.trim_start_matches('/')).map_err(|error| error.to_string()).and_then(|path| {
        if path.iter().any(is_dotfile) {
            return Err("it is a dotfile, or a link to one".into());
        }
        read_at_most(folder, &path, MAX_ICON)
    });
    let image = image.map_err(|cause| format!("names a file that cannot be used: {cause}"))?;
    Ok(Icon::Image { url: format!("data:image/{media_type};base64,{}", data_encoding::BASE64.encode(&image)) })
}

fn outside_origin(text: &str) -> Result<String, String> {
    let origin = text.parse().ok().filter(Origin::is_plain).filter(Origin::is_secure);
    origin.map(String::from).ok_or_else(|| {
        format!("cannot hold \"{text}\": give an HTTPS host such as \"api.example.com\", with no path or wildcard")
    })
}

fn read_at_most(folder: &Dir, path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let file = open_file(folder, path).map_err(|error| error.to_string())?;
    file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > limit { Err(format!("it is larger than {} KiB", limit / 1024)) } else { Ok(bytes) }
}

const MAX_FILE: usize = 64 * 1024;
const TOP_KEYS: [&str; 7] = ["title", "icon", "network", "public", "private", "login", "secrets"];
const SERVER_KEYS: [&str; 6] = ["command", "data", "read", "write", "memory", "idle"];
const MAX_LISTED: usize = 32;
const MEMORY: RangeInclusive<u32> = 16..=65_536;
const IDLE: RangeInclusive<u32> = 1..=86_400;
const DEFAULT_IDLE: u32 = 600;
const STRAY: [char; 2] = ['\u{200d}', '\u{fe0f}'];

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Manifest, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(MANIFEST), text).unwrap();
        std::fs::write(folder.path().join("fits.png"), vec![0; MAX_ICON]).unwrap();
        std::fs::write(folder.path().join("large.png"), vec![0; MAX_ICON + 1]).unwrap();
        std::fs::write(folder.path().join(".env"), "secret").unwrap();
        std::os::unix::fs::symlink(".env", folder.path().join("link.png")).unwrap();
        super::read(&folder.path().join(MANIFEST)).map_err(|error| error.to_string())
    }

    #[test]
    fn what_is_asked_for_is_read_in_one_spelling() {
        let text = "\u{feff}title = ' Shopping  list '\r\nicon = '❤️'\r\nnetwork = ['B.example', 'https://a.example:8443/', 'b.example']";
        let (title, icon) = (Some("Shopping list".into()), Some(Icon::Text { text: "❤️".into() }));
        let network = vec!["https://a.example:8443".into(), "https://b.example".into()];
        assert_eq!(read(text), Ok(Manifest { title, icon, network, ..Manifest::default() }));
        let family = "👨\u{200d}👩\u{200d}👧";
        let wales = "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";
        let joined = read(&format!("title = '{family} list\u{200d}'\nicon = '{wales}'")).unwrap();
        assert_eq!(joined.title, Some(format!("{family} list")));
        assert_eq!(joined.icon, Some(Icon::Text { text: wales.into() }));
        assert_eq!(read("icon = '🚀\u{fe0f}'").unwrap().icon, Some(Icon::Text { text: "🚀".into() }));
        let icon = read("icon = 'fits.png'").unwrap().icon;
        assert!(matches!(icon, Some(Icon::Image { url }) if url.starts_with("data:image/png;base64,AAAA")));
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        let hosts = |count: usize| format!("network = [{}]", "\n'a.example',".repeat(count));
        assert!(read(&hosts(MAX_NETWORK)).is_ok());
        for (text, expected) in [
            ("title = 'a'\nhosts = []", "line 2: unknown field `hosts`"),
            ("\ntitle = 7", "line 2: invalid type"),
            ("title = '\u{202e}'", "line 1: `title` needs"),
            ("\n\nicon = 'cart'", "line 3: `icon` must be"),
            ("icon = '🏴\u{e0067}\u{e007f}'", "`icon` must be"),
            ("icon = 'large.png'", "larger than 16 KiB"),
            ("icon = 'link.png'", "it is a dotfile"),
            ("icon = '../fits.png'", "line 1: `icon` names a file"),
            ("network = [\n'*.example.com']", "line 2: `network` cannot hold"),
            ("network = [\"a.example;script-src\"]", "`network` cannot hold"),
            ("network = ['http://a.example']", "`network` cannot hold"),
            ("network = ['a.example/path']", "`network` cannot hold"),
            ("[server]\ncommand = 'python3 server.py'", "line 2: `command` is the program and each argument apart"),
            ("[server]\ncommand = ['python3 server.py']", "line 2: `command` is the program"),
            ("[server]\ncommand = []", "line 2: `command` is the program"),
            ("[server]\ncommand = ['a']\nsecrets = ['A']", "line 3: `secrets` belongs above `[server]`"),
            ("[server]\ncommand = ['a']\nmemory = 1", "line 3: `memory`, in MiB, is from 16"),
            ("[server]\ncommand = ['a']\ndata = ['a/b']", "`data` cannot hold"),
            ("secrets = ['A']", "line 1: `secrets` needs a `[server]`"),
            ("secrets = ['PORT']\n[server]\ncommand = ['a']", "which wicket sets itself"),
            ("secrets = ['A=b']\n[server]\ncommand = ['a']", "use letters, digits and underscores"),
            ("command = ['a']", "`command` belongs below a line `[server]`"),
            ("[[server]]\ncommand = ['a']", "with single brackets"),
            ("[server]\ncommand = ['a']\nport = 8000", "there is no `port`"),
            ("[server]\ncommand = ['a']\nmemory = '1GB'", "give a plain number"),
            ("network = 'a.example'", "write ['a.example']"),
            ("title = “Notes”", "use straight quotes"),
            ("public = ['../x']", "`public` cannot hold"),
            ("login = ['/.wicket/data/a']", "`login` cannot hold"),
            (&hosts(MAX_NETWORK + 1), "line 18: `network` lists at most 16"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains("app.toml") && error.contains(expected), "{error}");
        }
    }
}
