//! What the first process adds to bubblewrap's work, and the probes that only Linux has.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sched::{CloneFlags, unshare};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::DumpableBehavior;
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::remount::{Remounter, ensure, is_in_force};
use super::{seccomp, sockets};
use crate::control::{Protection, Start};
use crate::probes::{Failure, check};

pub(crate) struct Confinement {
    remounter: Remounter,
}

impl Confinement {
    /// Leaves the calling thread as restricted as the program will be. It has to be the only thread. `None` if the
    /// mounts that were left to it are refused.
    pub(crate) fn complete(start: &Start) -> io::Result<Option<Self>> {
        // The program has the same user, and could otherwise open this process's memory and socket through /proc.
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        // Bubblewrap's mounts belong to a user namespace above this one. In a copy, more can be added, and none of
        // them can be removed. Some AppArmor profiles refuse this, and the remounter then stops the sandbox instead.
        let _ = unshare(CloneFlags::CLONE_NEWNS);
        if start.has_mounts_left && !start.protected.iter().all(ensure) {
            return Ok(None);
        }
        let remounter = Remounter::start(start.protected.clone())?;

        // Capabilities and filters belong to a thread, so the remounter's keeps what it has.
        for capability in [CapabilitySet::SYS_ADMIN, CapabilitySet::SETPCAP] {
            // Where this is refused, `no_new_privs` still keeps the program from gaining it.
            let _ = thread::remove_capability_from_bounding_set(capability);
        }
        let none = CapabilitySet::empty();
        thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        seccomp::apply().map_err(io::Error::other)?;
        Ok(Some(Self { remounter }))
    }

    pub(crate) fn probe(&self, start: &Start) -> Result<(), Failure> {
        check("processes", std::process::id() == 1, "processes outside can be seen")?;
        let has_none = thread::capabilities(None).is_ok_and(|sets| sets.permitted.is_empty());
        check("privileges", has_none, "the program would have capabilities")?;
        check("privileges", thread::no_new_privs() == Ok(true), "the program could gain privileges")?;
        let is_read_only = statvfs("/proc/sys/kernel").is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY));
        check("privileges", is_read_only, "the kernel's settings are not read-only")?;
        // The kernel's own answer for no family is another error.
        let socket = rustix::net::socket(AddressFamily::UNSPEC, SocketType::STREAM, None);
        check("system calls", socket.err() == Some(Errno::PERM), "the filter is not in force")?;
        for protected in &start.protected {
            let path = Path::new(&protected.path);
            let is_mounted = is_in_force(protected) == Some(true);
            let holds = match protected.protection {
                Protection::Hidden => is_mounted,
                // Another sandbox of the project could have swapped a link in while bubblewrap was mounting.
                Protection::ReadOnly { inode } => {
                    is_mounted && path.symlink_metadata().is_ok_and(|it| it.ino() == inode)
                }
                Protection::PinnedLink => true,
            };
            check("protected paths", holds, &format!("{} changed during the launch", path.display()))?;
        }
        Ok(())
    }

    pub(crate) fn listening_ports(&self) -> io::Result<Vec<u16>> {
        sockets::listening_ports()
    }

    pub(crate) fn protect(&self, hidden: Vec<OsString>) -> io::Result<()> {
        self.remounter.protect(hidden)
    }
}
