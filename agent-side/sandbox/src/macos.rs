//! The sandbox on macOS: a profile for `sandbox-exec`. UNTESTED: it has never run on a Mac. The probes decide whether a
//! launch goes ahead.
#![cfg_attr(target_os = "linux", expect(dead_code, reason = "on Linux only the profile's text is tested"))]

mod profile;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, test_kill_process};

use crate::control::Start;
use crate::error::Error;
use crate::init::INIT_COMMAND;
use crate::launch::Launcher;
use crate::no_follow::Entry;
use crate::probes::{Failure, check};
use crate::spec::{Spec, Stdio, real};

/// The profile holds all of the confinement, by path, so the first process has nothing to add or to keep up.
pub(crate) struct Confinement;

pub(crate) fn launcher(spec: &Spec, scratch: &Path, _may_leave_mounts: bool) -> Result<Launcher, Error> {
    link_into_private_home(spec)?;
    let terminal = match &spec.stdio {
        Stdio::Terminal(terminal) => Some(rustix::termios::ttyname(terminal, Vec::new()).map_err(io::Error::from)?),
        _ => None,
    };
    let terminal = terminal.map(|name| PathBuf::from(name.to_string_lossy().into_owned()));
    let file = scratch.join("profile.sb");
    std::fs::write(&file, profile::text(spec, terminal.as_deref())?).map_err(Error::file("write", &file))?;
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-f").arg(file).arg(real(&spec.wicket)).arg(INIT_COMMAND);
    Ok(Launcher { command, protected: Vec::new(), has_mounts_left: false })
}

pub(crate) fn explain(_sandbox_exec: &Path, said: &str) -> Error {
    Error::Setup(format!("{said}\nThe sandbox is untested on macOS. Please report this."))
}

/// The profile allows no socket in a shared folder, so none needs hiding.
pub(crate) fn sockets_outside(_: Vec<PathBuf>) -> Vec<PathBuf> {
    Vec::new()
}

/// macOS has no private mounts. `HOME` names the private home, and links there lead to what would be mounted.
fn link_into_private_home(spec: &Spec) -> Result<(), Error> {
    let home = real(&spec.folders.private_home());
    let readable = spec.readable.iter().filter(|path| path.exists()).map(|path| (path, path));
    let mut links: Vec<_> = readable.chain(spec.mounts.iter().map(|mount| (&mount.at, &mount.source))).collect();
    links.sort();
    links.dedup_by(|inner, outer| inner.0.starts_with(outer.0) && inner.0 == inner.1);
    for (at, source) in links {
        match at.strip_prefix(&spec.folders.user_home) {
            // It is in the private home already, or is named by its own path.
            _ if at == source && real(at).starts_with(real(&spec.folders.wicket_home)) => {}
            Ok(rest) => {
                let path = home.join(rest);
                Entry::make_way(&home, &path)
                    .and_then(|it| it.link_to(source))
                    .map_err(Error::file("create", &path))?;
            }
            Err(_) if at == source => {}
            Err(_) => return Err(Error::Setup(format!("macOS cannot show {} at another path", source.display()))),
        }
    }
    Ok(())
}

impl Confinement {
    pub(crate) fn complete(_start: &Start) -> io::Result<Option<Self>> {
        Ok(Some(Self))
    }

    pub(crate) fn probe(&self, start: &Start) -> Result<(), Failure> {
        let launcher = i32::try_from(start.canaries.launcher).ok().and_then(Pid::from_raw);
        let is_out_of_reach = launcher.is_some_and(|launcher| test_kill_process(launcher).is_err());
        check("processes", is_out_of_reach, "a process outside can be sent signals")
    }

    pub(crate) fn listening_ports(&self) -> io::Result<Vec<u16>> {
        Ok(Vec::new())
    }

    /// A profile cannot change, so a denied file that appears later stays readable until the next launch.
    pub(crate) fn protect(&self, _hidden: Vec<OsString>) -> io::Result<()> {
        Ok(())
    }
}
