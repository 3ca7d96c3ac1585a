//! Proves the confinement from inside, on canary files and servers that the launch has set up for the purpose.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::spec::{Mount, Spec};

/// The launcher's side. Dropping it removes the files and closes the servers.
pub(crate) struct CanarySetup {
    pub(crate) canaries: Canaries,
    folder: TempDir,
    _servers: (TcpListener, UnixListener),
}

/// Where the probes aim.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Canaries {
    /// A folder that the sandbox was not given.
    outside: OsString,
    /// A writable folder with protected files, as it is named inside.
    inside: OsString,
    port: u16,
    pub(crate) launcher: u32,
}

/// A probe that got through.
pub(crate) struct Failure {
    pub(crate) name: &'static str,
    pub(crate) detail: String,
}

impl CanarySetup {
    /// Adds the canaries to the spec, so that the code which protects the project's files is the code that is proved.
    pub(crate) fn add_to(spec: &mut Spec) -> io::Result<Self> {
        // Not in TMPDIR, which may be inside the project, or too long for a socket's name.
        let folder = tempfile::Builder::new().prefix("wicket-probes-").tempdir_in(Path::new("/tmp").canonicalize()?)?;
        let (outside, source) = (folder.path().join("outside"), folder.path().join("inside"));
        fs::create_dir(&outside)?;
        fs::create_dir_all(source.join("parent"))?;
        for file in [outside.join("file"), source.join("hidden"), source.join("parent/read-only")] {
            fs::write(file, "canary")?;
        }
        let servers = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, UnixListener::bind(outside.join("socket"))?);

        let inside = if cfg!(target_os = "linux") { PathBuf::from("/run/wicket-probes") } else { source.clone() };
        spec.hidden.push(inside.join("hidden"));
        spec.read_only.push(inside.join("parent/read-only"));
        spec.mounts.push(Mount { source, at: inside.clone(), writable: true });
        let port = servers.0.local_addr()?.port();
        let canaries = Canaries { outside: outside.into(), inside: inside.into(), port, launcher: std::process::id() };
        Ok(Self { canaries, folder, _servers: servers })
    }

    /// A private folder that lasts until the program has started.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Canaries {
    pub(crate) fn probe(&self) -> Result<(), Failure> {
        let (outside, inside) = (Path::new(&self.outside), Path::new(&self.inside));
        let read_only = inside.join("parent/read-only");
        // Without this, the probes below would pass on canaries that are merely missing.
        let works = fs::read(&read_only).is_ok() && fs::write(inside.join("new"), "").is_ok();
        check("writable folders", works, "a writable folder cannot be used")?;
        check("files outside", fs::read(outside.join("file")).is_err(), "a file outside can be read")?;
        check("files outside", fs::write(outside.join("new"), "").is_err(), "a file outside can be created")?;
        check("hidden files", fs::read(inside.join("hidden")).is_err(), "a hidden file can be read")?;
        check("read-only files", fs::write(&read_only, "").is_err(), "a read-only file can be written")?;
        check("read-only files", fs::remove_file(&read_only).is_err(), "a read-only file can be removed")?;
        let renamed = fs::rename(inside.join("parent"), inside.join("renamed"));
        check("read-only files", renamed.is_err(), "the folder of a read-only file can be renamed")?;
        let connected = UnixStream::connect(outside.join("socket"));
        check("sockets outside", connected.is_err(), "a Unix socket outside can be reached")?;
        let connected = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, self.port).into(), CONNECT_TIMEOUT);
        let is_refused = connected.is_err_and(|error| error.kind() != io::ErrorKind::TimedOut);
        check("network", is_refused, "a server on the computer's loopback can be reached")
    }
}

pub(crate) fn check(name: &'static str, holds: bool, otherwise: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure { name, detail: otherwise.to_owned() }) }
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
