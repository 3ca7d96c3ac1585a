//! Which files differ from a commit, and what the commit has for them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::stand_in::copy;
use super::{Error, Location, Repository, is_hash, process};

/// What git tracks at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) hash: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Kind {
    #[serde(rename = "f")]
    File,
    #[serde(rename = "x")]
    Executable,
    #[serde(rename = "l")]
    Link,
    /// A submodule, or any other repository inside this one.
    #[serde(rename = "r")]
    Repository,
}

/// A work tree against a commit. Each path starts at the top, and stays below it.
#[derive(Default)]
pub(crate) struct Differences {
    /// The files that may differ, with what the commit has. Untracked files are among them, and ignored ones are not.
    pub(crate) files: BTreeMap<PathBuf, Option<Entry>>,
    /// The submodules that the commit has too, each with its commit there.
    pub(crate) submodules: BTreeMap<PathBuf, String>,
}

impl Repository {
    /// Compares with `commit`, or with nothing at all. It can be called once.
    pub(crate) fn differences(&self, commit: Option<&str>) -> Result<Differences, Error> {
        self.copy_index()?;
        // Without this, a file that was only touched would count.
        self.run(&["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"])?;
        let empty = if self.settings.uses_sha256() { EMPTY_TREE_SHA256 } else { EMPTY_TREE };
        let base = commit.filter(|it| is_hash(it)).unwrap_or(empty);
        // To see whether a submodule's files have changed, git would run in it, with the submodule's own settings.
        let compared =
            self.run(&["diff-index", "--raw", "-z", "--no-abbrev", "--ignore-submodules=dirty", base, "--"])?;

        let mut found = Differences::parse(&compared);
        for line in self.list_files()?.split(|byte| *byte == 0) {
            found.add_listed(line, &self.location.top, self.stand_in.path());
        }
        Ok(found)
    }

    /// The repository whose top is at this path of the work tree.
    pub(crate) fn inner(&self, path: &Path) -> Result<Self, Error> {
        let top = self.location.top.join(path);
        let is_real = top.canonicalize().is_ok_and(|real| real == top);
        if !is_real || Location::at(&top).is_none() {
            return Err(Error::NoRepository);
        }
        Self::open(&self.home, &top, self.deadline)
    }

    /// The contents of those blobs that are there, if `has_room` for their size.
    pub(crate) fn blobs(
        &self,
        hashes: &[&str],
        mut has_room: impl FnMut(u64) -> bool,
    ) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        let input: String = hashes.iter().filter(|it| is_hash(it)).map(|hash| format!("{hash}\n")).collect();
        if input.is_empty() {
            return Ok(BTreeMap::new());
        }
        let sizes = self.run_with_input(&["cat-file", "--batch-check"], input.as_bytes())?;
        let sizes = String::from_utf8_lossy(&sizes);
        let wanted = sizes.lines().filter_map(blob_header).filter(|(_, size)| has_room(*size as u64));
        let input: String = wanted.map(|(hash, _)| format!("{hash}\n")).collect();
        parse_blobs(&self.run_with_input(&["cat-file", "--batch"], input.as_bytes())?)
    }

    /// Those of the files whose Windows line ends git stores as plain ones.
    pub(crate) fn with_converted_line_ends(&self, paths: &[&Path]) -> Result<BTreeSet<PathBuf>, Error> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let input: Vec<u8> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let printed = self.run_with_input(&["check-attr", "-z", "--stdin", "text", "eol"], &input)?;
        Ok(parse_converted(&printed, self.settings.is_on("core.autocrlf") == Some(true)))
    }

    /// Whether the file system keeps the bit that makes a file executable.
    pub(crate) fn trusts_modes(&self) -> bool {
        self.settings.is_on("core.filemode").unwrap_or(true)
    }

    fn copy_index(&self) -> Result<(), Error> {
        // A split index keeps most of its entries in one of the shared files.
        let names = fs::read_dir(&self.location.own)?.flatten().map(|entry| entry.file_name());
        let shared = names.filter(|name| name.as_bytes().starts_with(b"sharedindex.")).take(MAX_SHARED_INDEXES);
        for name in shared.chain(["index".into()]) {
            match copy(&self.location.own.join(&name), &self.git_dir.join(&name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => copied?,
            }
        }
        Ok(())
    }

    /// Each entry of the index with a letter for its flags, and each untracked file.
    fn list_files(&self) -> Result<Vec<u8>, Error> {
        let mut command = self.command();
        if let Some(file) = self.settings.excludes_file().filter(|file| self.location.top.join(file).is_file()) {
            command.arg("-c").arg([OsStr::new("core.excludesfile"), file.as_os_str()].join(OsStr::new("=")));
        }
        command.args(["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"]);
        process::output(&mut command, &[], self.deadline)
    }
}

impl Differences {
    /// Reads what `diff-index --raw -z` prints.
    pub(super) fn parse(compared: &[u8]) -> Self {
        let mut found = Self::default();
        let mut fields = compared.split(|byte| *byte == 0);
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            let header = String::from_utf8_lossy(header);
            let parts: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            if let ([mode, _, hash, ..], Some(path)) = (&parts[..], path_inside(path)) {
                found.files.insert(path, entry(mode, hash));
            }
        }
        found
    }

    /// Takes a line of `ls-files`.
    pub(super) fn add_listed(&mut self, line: &[u8], top: &Path, stand_in: &Path) {
        if let Some(untracked) = line.strip_prefix(b"? ") {
            // The repository may be the user's whole home.
            let is_stand_in = |path: &PathBuf| top.join(path).starts_with(stand_in);
            if let Some(path) = path_inside(untracked).filter(|path| !is_stand_in(path)) {
                self.files.entry(path).or_default();
            }
            return;
        }
        if line.starts_with(b"H 100") {
            return;
        }
        let Some(tab) = line.iter().position(|byte| *byte == b'\t') else { return };
        let header = String::from_utf8_lossy(&line[..tab]);
        let parts: Vec<_> = header.split(' ').collect();
        let ([flag, mode, hash, _], Some(path)) = (&parts[..], path_inside(&line[tab + 1..])) else { return };
        let committed = self.files.get(&path).cloned().unwrap_or_else(|| entry(mode, hash));
        if let Some(Entry { kind: Kind::Repository, hash }) = committed {
            self.submodules.insert(path, hash);
        } else if flag.eq_ignore_ascii_case("S") && top.join(&path).symlink_metadata().is_err() {
            // A sparse checkout leaves the file out.
            self.files.remove(&path);
        } else if *flag != "H" {
            // The index tells git not to look at this file, so git has not compared it.
            self.files.insert(path, committed);
        }
    }
}

/// What `cat-file --batch` prints.
pub(super) fn parse_blobs(printed: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, Error> {
    let (mut blobs, mut rest) = (BTreeMap::new(), printed);
    while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
        let header = String::from_utf8_lossy(&rest[..end]);
        let (hash, size) = blob_header(&header).ok_or(Error::Unreadable)?;
        let (content, after) = rest[end + 1..].split_at_checked(size).ok_or(Error::Unreadable)?;
        blobs.insert(hash.to_owned(), content.to_vec());
        rest = after.get(1..).unwrap_or_default();
    }
    Ok(blobs)
}

/// What `check-attr -z` prints for `text` and `eol`. `by_default` is for the files that have neither.
pub(super) fn parse_converted(printed: &[u8], by_default: bool) -> BTreeSet<PathBuf> {
    let fields: Vec<_> = printed.split(|byte| *byte == 0).collect();
    let converted = fields.chunks_exact(6).filter(|file| match (file[2], file[5]) {
        (b"unset", _) => false,
        (b"unspecified", b"unspecified") => by_default,
        _ => true,
    });
    converted.filter_map(|file| path_inside(file[0])).collect()
}

fn entry(mode: &str, hash: &str) -> Option<Entry> {
    let kind = match mode {
        "000000" => return None,
        "100755" => Kind::Executable,
        "120000" => Kind::Link,
        "160000" => Kind::Repository,
        _ => Kind::File,
    };
    Some(Entry { kind, hash: hash.into() })
}

fn blob_header(line: &str) -> Option<(&str, usize)> {
    let (hash, size) = line.split_once(" blob ")?;
    Some((hash, size.parse().ok()?))
}

/// An index or a tree that was made by hand can hold any path.
fn path_inside(bytes: &[u8]) -> Option<PathBuf> {
    let path = Path::new(OsStr::from_bytes(bytes));
    let is_plain = path.components().all(|it| matches!(it, Component::Normal(name) if name != ".git"));
    (is_plain && !bytes.is_empty()).then(|| path.components().collect())
}

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";
/// Git keeps those of the last two weeks.
const MAX_SHARED_INDEXES: usize = 16;
