//! Copying an app's folder into the home, where no later edit reaches it.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use wicket_api::Error;
use wicket_api::apps::Manifest;

/// Who will read the snapshot.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The daemon, for phones.
    Pages,
    /// Only the app's server, in its sandbox.
    Server,
}

struct Copy<'a> {
    folder: &'a Path,
    /// Every read goes through this, so a file that is swapped for a link meanwhile still cannot lead out.
    root: Dir,
    purpose: Purpose,
    entries: usize,
    bytes: u64,
    unreachable: Option<PathBuf>,
}

/// `folder` must be canonical. Returns the first file whose name is not UTF-8.
pub(super) fn take(folder: &Path, to: &Path, purpose: Purpose) -> Result<Option<PathBuf>, Error> {
    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority()).map_err(Error::at(folder))?;
    let mut copy = Copy { folder, root, purpose, entries: 0, bytes: 0, unreachable: None };
    copy.folder(".".as_ref(), to, 0)?;
    Ok(copy.unreachable.filter(|_| purpose == Purpose::Pages))
}

impl Purpose {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        if manifest.server.is_some() { Self::Server } else { Self::Pages }
    }

    /// Dotfiles hold keys and history. A server needs those among its packages and its build, but never a `.env`.
    pub(crate) fn leaves_out(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_needed = self == Self::Server && path.iter().any(|part| SERVERS_FOLDERS.iter().any(|it| part == *it));
        let holds_keys = name == ".git" || name.as_encoded_bytes().starts_with(b".env");
        is_dotfile(name) && (holds_keys || !is_needed)
    }
}

/// Opens an ordinary file beneath `folder`, without waiting if it turns out to be a pipe.
pub(super) fn open_file(folder: &Dir, path: &Path) -> io::Result<File> {
    let file =
        folder.open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()))?;
    if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(io::Error::other("it is not an ordinary file")) }
}

impl Copy<'_> {
    fn folder(&mut self, from: &Path, to: &Path, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(self.refuse(from, format!("it is over {MAX_DEPTH} folders deep. Look for a link that loops")));
        }
        for entry in self.root.read_dir(from).map_err(|error| self.unreadable(from, error))? {
            let entry = entry.map_err(|error| self.unreadable(from, error))?;
            let (name, path) = (entry.file_name(), from.join(entry.file_name()));
            if self.purpose.leaves_out(&path) || depth == 0 && name == MANIFEST {
                continue;
            }
            if name.to_str().is_none() {
                self.unreachable.get_or_insert_with(|| path.clone());
            }
            self.entries += 1;
            let most = if self.purpose == Purpose::Server { MAX_SERVER_ENTRIES } else { MAX_ENTRIES };
            if self.entries > most {
                return Err(self.refuse(".".as_ref(), format!("it holds over {most} files. Give only the built app")));
            }
            let is_link = entry.file_type().map_err(|error| self.unreadable(&path, error))?.is_symlink();
            // Packages are full of links, and in the sandbox they lead only to what it holds. At the top, each entry
            // is mounted from outside, where a link could lead anywhere.
            if is_link && self.purpose == Purpose::Server && depth > 0 {
                let target = self.root.read_link_contents(&path).map_err(|error| self.unreadable(&path, error))?;
                symlink(target, to.join(name)).map_err(Error::at(to))?;
                continue;
            }
            let (path, to) = (if is_link { self.follow(&path)? } else { path }, to.join(name));
            if self.root.is_dir(&path) {
                fs::create_dir(&to).map_err(Error::at(&to))?;
                self.folder(&path, &to, depth + 1)?;
            } else {
                self.file(&path, &to)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        let file = open_file(&self.root, from).map_err(|error| self.unreadable(from, error))?;
        let (found, room) = (file.metadata().map_err(|error| self.unreadable(from, error))?, MAX_BYTES - self.bytes);
        let (size, purpose) = (found.len(), self.purpose);
        // The file's size is checked first, to avoid a useless copy. The copy's size is checked too, since a file can grow.
        let copy = || -> io::Result<u64> {
            let mut copy = File::create_new(to)?;
            let copied = io::copy(&mut file.take(room + 1), &mut copy)?;
            if purpose == Purpose::Server {
                copy.set_permissions(Permissions::from_mode(found.permissions().mode() & 0o755 | 0o600))?;
                // Python's compiled files count only while their sources keep their times.
                copy.set_modified(found.modified()?)?;
            }
            Ok(copied)
        };
        self.bytes += if size > room { room + 1 } else { copy().map_err(Error::at(to))? };
        if self.bytes > MAX_BYTES {
            let cause = format!("it holds over {} GiB. Serve it with --upstream instead", MAX_BYTES >> 30);
            return Err(self.refuse(".".as_ref(), cause));
        }
        Ok(())
    }

    /// Where a link leads, from the root.
    fn follow(&self, link: &Path) -> Result<PathBuf, Error> {
        let refuse =
            |problem: &str| self.refuse(link, format!("it is a link {problem}. Copy what it needs, or remove it"));
        let target = self.folder.join(link).canonicalize().map_err(|_| refuse("that leads nowhere"))?;
        let inside = target.strip_prefix(self.folder).map_err(|_| refuse("that leads out of the folder"))?;
        if inside.iter().any(is_dotfile) {
            return Err(refuse("to a dotfile, and those are left out"));
        }
        Ok(Path::new(".").join(inside))
    }

    fn unreadable(&self, path: &Path, error: io::Error) -> Error {
        self.refuse(path, format!("{error}. Mend that, or remove it"))
    }

    fn refuse(&self, path: &Path, cause: String) -> Error {
        Error::Deploy { path: self.folder.join(path).components().collect(), cause }
    }
}

pub(super) fn is_dotfile(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub(crate) const MANIFEST: &str = "app.toml";
const MAX_ENTRIES: usize = 20_000;
pub(crate) const MAX_SERVER_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;
const MAX_DEPTH: usize = 32;
const SERVERS_FOLDERS: [&str; 7] =
    ["node_modules", "site-packages", ".venv", ".next", ".output", ".nuxt", ".svelte-kit"];
