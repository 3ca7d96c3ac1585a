//! Bubblewrap's command line, and what its failures mean.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::mounts::Layout;
use crate::error::Error;
use crate::init::INIT_COMMAND;
use crate::launch::Launcher;
use crate::programs::find_trusted;
use crate::spec::{Spec, real};

pub(crate) fn launcher(spec: &Spec, scratch: &Path, may_leave_mounts: bool) -> Result<Launcher, Error> {
    let bubblewrap = find_trusted("bwrap", &spec.outside, &spec.writable_sources()).ok_or(Error::NoBubblewrap)?;
    let layout = Layout::plan(spec)?;
    let protected = layout.protected();
    let has_mounts_left = may_leave_mounts && protected.len() > MANY_MOUNTS;
    let mut command = Command::new(bubblewrap);
    command.args(OPTIONS.split(' ')).args(layout.arguments(scratch, has_mounts_left)?);
    command.arg("--").arg(real(&spec.wicket)).arg(INIT_COMMAND);
    Ok(Launcher { command, protected, has_mounts_left })
}

/// Whether this system can start a sandbox. Only a launch proves that one holds.
pub fn check_system() -> Result<(), Error> {
    let outside = std::env::vars_os().collect();
    let bubblewrap = find_trusted("bwrap", &outside, &[]).ok_or(Error::NoBubblewrap)?;
    let mut command = Command::new(&bubblewrap);
    command.args(OPTIONS.split(' ')).args(["--ro-bind", "/", "/", "--proc", "/proc", "--", "/bin/sh", "-c", ":"]);
    let output = command.output().map_err(Error::file("start", &bubblewrap))?;
    if output.status.success() {
        return Ok(());
    }
    Err(explain(&bubblewrap, String::from_utf8_lossy(&output.stderr).trim()))
}

/// The error for what bubblewrap said before it gave up.
pub(crate) fn explain(bubblewrap: &Path, said: &str) -> Error {
    explain_with(bubblewrap, said, |name| {
        fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).unwrap_or_default()
    })
}

fn explain_with(bubblewrap: &Path, said: &str, setting: impl Fn(&str) -> String) -> Error {
    let said = said.to_owned();
    if said.contains("Unknown option") {
        return Error::OldBubblewrap { path: bubblewrap.to_owned(), said };
    }
    if !NAMESPACE_FAILURES.iter().any(|words| said.contains(words)) {
        return Error::Setup(said);
    }
    let fix = if setting("kernel.apparmor_restrict_unprivileged_userns").trim() == "1" {
        format!(
            "AppArmor restricts them, as on Ubuntu 24.04. Allow them for bubblewrap alone:\n  \
             echo 'abi <abi/4.0>, profile bwrap {} flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/bwrap\n  \
             sudo apparmor_parser --replace /etc/apparmor.d/bwrap",
            bubblewrap.display()
        )
    } else if setting("kernel.unprivileged_userns_clone").trim() == "0" {
        "Turn them on: sudo sysctl kernel.unprivileged_userns_clone=1".into()
    } else if setting("user.max_user_namespaces").trim() == "0" {
        "Turn them on: sudo sysctl user.max_user_namespaces=15000".into()
    } else {
        "A container or another sandbox around wicket may forbid them. Run wicket outside it, or let it create user \
         namespaces and mount /proc."
            .into()
    };
    Error::NoUserNamespaces { said, fix }
}

/// The two capabilities count only in the sandbox's own namespaces. One thread of the first process keeps them, to
/// mount again on files that are replaced from outside. The program gets none.
const OPTIONS: &str = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session --as-pid-1 \
    --cap-drop ALL --cap-add CAP_SYS_ADMIN --cap-add CAP_SETPCAP --chdir /";
/// Bubblewrap reads the whole table of mounts for each one that it adds: 100 take it 30 ms, and 800 over a second. Past
/// this many, which a second worktree brings, the first process adds the read-only ones.
const MANY_MOUNTS: usize = 48;
const NAMESPACE_FAILURES: [&str; 6] = ["namespace", "uid map", "RTM_NEWADDR", "mount proc", "make / slave", "setuid"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_names_its_fix() {
        let refused = "bwrap: No permissions to create new namespace";
        for (said, name, value, fix) in [
            ("bwrap: Unknown option --disable-userns", "", "", "0.8 or later"),
            ("bwrap: setting up uid map: Permission denied", "apparmor", "1\n", "profile bwrap /usr/bin/bwrap"),
            ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor", "1\n", "apparmor_parser"),
            (refused, "userns_clone", "0\n", "unprivileged_userns_clone=1"),
            (refused, "max_user", "0\n", "max_user_namespaces=15000"),
            (refused, "apparmor", "0\n", "container"),
            ("bwrap: Can't find source path /x", "apparmor", "1\n", "could not be set up: bwrap: Can't find"),
        ] {
            let setting = |asked: &str| if asked.contains(name) { value.to_owned() } else { String::new() };
            let message = explain_with("/usr/bin/bwrap".as_ref(), said, setting).to_string();
            assert!(message.contains(fix), "{message}");
        }
    }
}
