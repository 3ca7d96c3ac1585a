//! The project's lasting home. A confined agent can write it, also while this code runs, so no path may lead out of it
//! and nothing in it is trusted to be of the right kind.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use serde_json::{Value, json};
use wicket_api::Error;

pub(crate) struct PrivateHome {
    folder: Dir,
    path: PathBuf,
}

impl PrivateHome {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let folder = Dir::open_ambient_dir(path, ambient_authority()).map_err(Error::at(path))?;
        Ok(Self { folder, path: path.into() })
    }

    /// The JSON object in a file. Anything else there counts as an empty one.
    pub(crate) fn read_object(&self, path: &str) -> Value {
        let read = || {
            let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
            let file = self.folder.open_with(path, OpenOptions::new().read(true).custom_flags(flags)).ok()?;
            let mut text = String::new();
            file.take(MAX_FILE).read_to_string(&mut text).ok()?;
            jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok()
        };
        read().filter(Value::is_object).unwrap_or_else(|| json!({}))
    }

    /// Replaces a file at once, since another run of the project may be reading it.
    pub(crate) fn write(&self, path: &str, text: &str) -> Result<(), Error> {
        let write = || {
            self.clear_way(Path::new(path), false)?;
            let temporary = format!("{path}.{:016x}", rand::random::<u64>());
            self.create(Path::new(&temporary), text)?;
            self.folder.rename(&temporary, &self.folder, path)
        };
        write().map_err(Error::at(&self.path.join(path)))
    }

    pub(super) fn make_mount_point(&self, path: &Path, is_folder: bool) -> Result<(), Error> {
        // The file stays behind, and a later run that mounts nothing there must be able to parse it.
        let text = if path.extension().is_some_and(|it| it == "json" || it == "jsonc") { "{}\n" } else { "" };
        let made = self
            .clear_way(path, is_folder)
            .and_then(|()| if is_folder { self.folder.create_dir(path) } else { self.create(path, text) });
        unless_present(made).map_err(Error::at(&self.path.join(path)))
    }

    fn create(&self, path: &Path, text: &str) -> io::Result<()> {
        let mut file = self.folder.open_with(path, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
        file.write_all(text.as_bytes())
    }

    /// Makes real folders down to `path`, and removes anything of the wrong kind at it.
    fn clear_way(&self, path: &Path, is_folder: bool) -> io::Result<()> {
        if let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            self.clear_way(parent, true)?;
            unless_present(self.folder.create_dir(parent))?;
        }
        match self.folder.symlink_metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
            Ok(found) if found.is_dir() && is_folder => Ok(()),
            Ok(found) if found.is_file() && !is_folder => Ok(()),
            Ok(found) if found.is_dir() => self.folder.remove_dir_all(path),
            Ok(_) => self.folder.remove_file(path),
        }
    }
}

fn unless_present(made: io::Result<()>) -> io::Result<()> {
    made.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// An agent's state for one project is a few hundred kilobytes.
const MAX_FILE: u64 = 8 * 1024 * 1024;
