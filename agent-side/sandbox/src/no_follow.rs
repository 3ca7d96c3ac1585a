//! File operations in folders that a confined program can write. It may turn any name there into a link at any
//! moment, so each path is opened one name at a time, and no link is followed.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

/// A name in a folder that is held open.
pub(crate) struct Entry<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

impl<'a> Entry<'a> {
    /// `path` is absolute, with no link above its last name.
    pub(crate) fn at(path: &'a Path) -> io::Result<Self> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Err(Errno::INVAL.into()) };
        let mut folder = fs::open("/", FOLDER, Mode::empty())?;
        for component in parent.components().filter(|it| *it != Component::RootDir) {
            folder = fs::openat(&folder, component.as_os_str(), FOLDER, Mode::empty())?;
        }
        Ok(Self { folder, name })
    }

    /// Makes the folders from `top` down to the entry, in place of whatever else has their names.
    pub(crate) fn make_way(top: &Path, path: &'a Path) -> io::Result<Self> {
        let folders: Vec<_> = path.ancestors().skip(1).take_while(|it| it.starts_with(top) && *it != top).collect();
        for folder in folders.into_iter().rev() {
            Entry::at(folder)?.make(FileType::Directory)?;
        }
        Self::at(path)
    }

    pub(crate) fn stat(&self) -> io::Result<Stat> {
        Ok(fs::statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub(crate) fn kind(&self) -> Option<FileType> {
        self.stat().ok().map(|stat| FileType::from_raw_mode(stat.st_mode))
    }

    /// Leaves a folder or a regular file here. A folder that is in the way is renamed, since it may hold work.
    pub(crate) fn make(&self, kind: FileType) -> io::Result<()> {
        match self.kind() {
            Some(found) if found == kind => return Ok(()),
            Some(FileType::Directory) => drop(self.rename_aside()?),
            Some(_) => self.remove()?,
            None => {}
        }
        match self.create((kind != FileType::Directory).then_some(&[])) {
            // Another launch of the project does the same.
            Err(_) if self.kind() == Some(kind) => Ok(()),
            result => result,
        }
    }

    /// Creates a file with these bytes, or else a folder. Fails if the name is taken.
    pub(crate) fn create(&self, bytes: Option<&[u8]>) -> io::Result<()> {
        match bytes {
            Some(bytes) => self.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?.write_all(bytes),
            None => Ok(fs::mkdirat(&self.folder, self.name, Mode::from_raw_mode(0o755))?),
        }
    }

    /// Leaves a link to `target` here.
    pub(crate) fn link_to(&self, target: &Path) -> io::Result<()> {
        let leads_there = || {
            let found = fs::readlinkat(&self.folder, self.name, Vec::new());
            found.is_ok_and(|found| found.as_bytes() == target.as_os_str().as_encoded_bytes())
        };
        if leads_there() {
            return Ok(());
        }
        if self.kind().is_some() && self.remove().is_err() {
            self.rename_aside()?;
        }
        fs::symlinkat(target, &self.folder, self.name)
            .or_else(|error| if leads_there() { Ok(()) } else { Err(error.into()) })
    }

    /// The bytes of a regular file of at most [`MAX_FILE`].
    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(OFlags::RDONLY)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }

    /// Writes in place, so that a mount on the file stays.
    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.open(OFlags::WRONLY | OFlags::CREATE)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    }

    /// Gives this name a file of its own, with the same bytes, permissions and time. Other names keep the old file.
    pub(crate) fn replace_with_copy(&self) -> io::Result<()> {
        let mut original = self.open(OFlags::RDONLY)?;
        let found = original.metadata()?;
        let name = aside_name(self.name);
        let draft = Entry { folder: self.folder.try_clone()?, name: name.as_ref() };
        let mut copy = draft.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let mut replace = || {
            copy.set_permissions(Permissions::from_mode(found.mode() & 0o777))?;
            io::copy(&mut original, &mut copy)?;
            copy.set_modified(found.modified()?)?;
            Ok(fs::renameat(&self.folder, draft.name, &self.folder, self.name)?)
        };
        replace().inspect_err(|_| drop(draft.remove()))
    }

    /// Removes a file, a link or an empty folder.
    pub(crate) fn remove(&self) -> io::Result<()> {
        let flags = if self.kind() == Some(FileType::Directory) { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        Ok(fs::unlinkat(&self.folder, self.name, flags)?)
    }

    /// Gives it a name that no tool looks for, and returns that name.
    pub(crate) fn rename_aside(&self) -> io::Result<String> {
        let aside = aside_name(self.name);
        let rename = || fs::renameat(&self.folder, self.name, &self.folder, &aside);
        match rename() {
            Err(Errno::ACCESS) => {
                // A program must not keep its file in place by taking the folder's write permission away.
                self.unlock_folder()?;
                rename()?;
            }
            result => result?,
        }
        Ok(aside)
    }

    /// Gives the user every permission on the entry's folder, which must be one that can be entered.
    pub(crate) fn unlock_folder(&self) -> io::Result<()> {
        let mode = Mode::from_raw_mode(fs::fstat(&self.folder)?.st_mode) | Mode::RWXU;
        Ok(fs::chmodat(&self.folder, ".", mode, AtFlags::empty())?)
    }

    /// Opening a pipe must not wait, and only a regular file is returned.
    fn open(&self, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(fs::openat(&self.folder, self.name, flags, Mode::from_raw_mode(0o644))?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
    }
}

/// The bytes of a small regular file.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    Entry::at(path)?.read()
}

/// It differs from the name at both ends, since rules such as `opencode.json*` and `*.yml` leave one end open.
pub(crate) fn aside_name(name: &OsStr) -> String {
    let stem: String = name.to_string_lossy().chars().take(MAX_STEM).collect();
    let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
    format!("{ASIDE_PREFIX}{time:x}-{stem}{ASIDE_SUFFIX}")
}

pub(crate) fn is_set_aside(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(ASIDE_PREFIX) && name.ends_with(ASIDE_SUFFIX)
}

const ASIDE_PREFIX: &str = "wicket-blocked-";
const ASIDE_SUFFIX: &str = ".off";
/// Bytes: a git configuration with thousands of branches.
const MAX_FILE: u64 = 1024 * 1024;
/// Characters, so that the longer name still fits in 255 bytes.
const MAX_STEM: usize = 48;
const FOLDER: OFlags = SEARCH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;
