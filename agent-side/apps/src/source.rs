//! Checks the folder or the server that an app is deployed from.

use std::os::unix::fs::FileTypeExt;

use wicket_api::apps::Source;
use wicket_api::{Error, Home};

/// The source with the links in its path resolved, unless it would expose the home.
pub(super) fn checked(source: Source, home: &Home) -> Result<Source, Error> {
    let home = home.path().canonicalize().map_err(Error::at(home.path()))?;
    match source {
        Source::Folder(path) | Source::Server(path) => {
            let refuse = |cause: &str| Error::Deploy { path: path.clone(), cause: cause.into() };
            let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
            let folder = folder.ok_or_else(|| refuse("it is not a folder. Give the one with the app's index.html"))?;
            if home.starts_with(&folder) || folder.starts_with(&home) {
                return Err(refuse(
                    "it overlaps wicket's home, which holds this computer's keys. Give the app's own folder",
                ));
            }
            Ok(Source::Folder(folder))
        }
        Source::Socket(path) => {
            let refuse = |cause: &str| Error::Deploy { path: path.clone(), cause: cause.into() };
            let absolute = std::path::absolute(&path).map_err(Error::at(&path))?;
            // The server may not have started yet.
            let in_its_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
            let socket = absolute.canonicalize().ok().or_else(in_its_folder);
            let socket = socket.ok_or_else(|| refuse("its folder does not exist. Start the app's server first"))?;
            if socket.starts_with(&home) {
                Err(refuse("it is in wicket's home. Give the socket of the app's own server"))
            } else if socket.to_str().is_none() {
                Err(Error::PathNotText(socket))
            } else if socket.metadata().is_ok_and(|found| !found.file_type().is_socket()) {
                Err(refuse("it is not a Unix socket. Give the one that the app's server listens on"))
            } else if socket.as_os_str().len() > wicket_platform::folders::MAX_SOCKET_PATH {
                Err(refuse("its path is too long for a Unix socket. Choose a shorter one"))
            } else {
                Ok(Source::Socket(socket))
            }
        }
        upstream @ Source::Upstream(_) => Ok(upstream),
    }
}
