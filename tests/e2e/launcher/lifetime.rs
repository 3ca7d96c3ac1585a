//! Starting, refusing to start, and ending.

use std::fs::File;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use wicket_sandbox::{Error, Mount, Signal, launch};

use super::desk::{Shell, at_a_desk};

#[test]
fn the_end_of_the_program_ends_all_that_it_started() {
    at_a_desk(|desk| {
        type End = fn(&mut Shell);
        let ends: [(End, i32); 3] = [
            (|shell| shell.send("exit 7"), 7),
            (|shell| shell.sandbox.signal(Signal::TERM).unwrap(), 143),
            (|shell| shell.sandbox.kill(), 137),
        ];
        for (end, code) in ends {
            // Launched from a thread that ends at once, which must not end the sandbox.
            let mut shell = std::thread::scope(|scope| scope.spawn(|| desk.shell()).join().unwrap());
            shell.ok("exec 9> lock; flock 9; setsid sleep 1000 &");
            let lock = File::open(desk.path("lock")).unwrap();
            assert!(lock.try_lock().is_err());
            end(&mut shell);
            assert_eq!(shell.sandbox.wait().unwrap(), code);
            lock.try_lock().unwrap();
        }
    });
}

#[test]
fn placeholders_stay_until_the_last_launch_ends_and_keep_what_the_user_wrote() {
    at_a_desk(|desk| {
        let (first, mut second) = (desk.shell(), desk.shell());
        desk.write("opencode.json", "mine");
        assert_eq!(first.sandbox.sweep(), []);
        drop(first);
        second.refuses(&["echo x > .mcp.json"]);
        drop(second);
        assert_eq!(desk.outside("ls -A"), ".git\nREADME.md\nopencode.json");
    });
}

#[test]
fn the_next_launch_cleans_up_after_a_crash() {
    at_a_desk(|desk| {
        let mut shell = desk.shell();
        shell.ok("mkdir sub; echo planted > sub/.mcp.json");
        // A crash leaves the files as they are, and releases the locks. A copy of the records has no locks.
        desk.outside("cd ~/.local/state/wicket/sandboxes; cp -a 1 copy; mv 1 locked; mv copy 1");
        shell.sandbox.kill();
        shell.sandbox.wait().unwrap();
        std::mem::forget(shell);
        assert!(desk.has(".mcp.json"));

        let next = desk.shell();
        assert!(!desk.has("sub/.mcp.json"));
        assert_eq!(next.sandbox.sweep().len(), 1);
        drop(next);
        assert_eq!(desk.outside("ls -A"), ".git\nREADME.md\nsub");
    });
}

#[test]
fn a_failed_probe_keeps_the_program_from_starting() {
    at_a_desk(|desk| {
        // The launch's canaries are in the computer's /tmp, which this mistaken spec hands in.
        let mut spec = desk.spec_in(&desk.project, &["touch", "started"]).unwrap();
        spec.mounts.push(Mount { source: "/tmp".into(), at: "/tmp".into(), writable: false });
        let refusal = launch(spec).err();
        assert!(matches!(&refusal, Some(Error::Probe { name, .. }) if name == "files outside"), "{refusal:?}");
        assert_eq!(desk.outside("ls -A"), ".git\nREADME.md");
    });
}

#[test]
fn no_program_from_the_project_runs_outside_and_a_missing_one_is_named() {
    at_a_desk(|desk| {
        for name in ["bin/bwrap", "bin/git"] {
            desk.write(name, "#!/bin/sh\n: > ~/escaped");
        }
        desk.environment.insert("PATH".into(), format!("{}:/usr/bin", desk.path("bin").display()).into());
        desk.shell().ok("true");
        assert!(!desk.has("~/escaped"));
        let refusal = launch(desk.spec_in(&desk.project, &["no-such-agent"]).unwrap()).err().unwrap();
        assert!(refusal.to_string().starts_with("`no-such-agent` was not found"), "{refusal}");
    });
}

#[test]
fn without_user_namespaces_nothing_starts() {
    at_a_desk(|desk| {
        refuse_on_this_thread(libc::SYS_clone, libc::CLONE_NEWUSER);
        let refusal = launch(desk.spec_in(&desk.project, &["touch", "started"]).unwrap()).err();
        assert!(matches!(refusal, Some(Error::NoUserNamespaces { .. })), "{refusal:?}");
        assert!(!desk.has("started"));
    });
}

#[test]
fn where_only_bubblewrap_may_mount_a_replaced_file_stops_the_sandbox() {
    at_a_desk(|desk| {
        // As an AppArmor profile does that gives bubblewrap's children no capabilities.
        refuse_on_this_thread(libc::SYS_unshare, libc::CLONE_NEWNS);
        desk.write(".env", "old");
        desk.outside("git worktree add -q ~/second; git worktree add -q ~/third; ln -s README.md .mcp.json");
        let mut shell = desk.shell();
        shell.refuses(&["cat .env", "echo x > .git/config", "echo x > ~/third/.mcp.json", "echo x > .mcp.json"]);
        shell.ok("rm .mcp.json; echo planted > .mcp.json");
        desk.outside("git config user.name Bo");
        assert_eq!(shell.sandbox.sweep().len(), 1);
        assert!(!desk.has(".mcp.json"));
        shell.ok("true");

        desk.outside("echo new > draft; mv draft .env");
        assert!(shell.sandbox.wait().unwrap_err().to_string().contains(".env was replaced"));
    });
}

/// Makes a system call fail when its first argument has this flag, here and in all that this thread starts.
fn refuse_on_this_thread(call: i64, flag: i32) {
    let flag = flag.unsigned_abs().into();
    let has_flag = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
    let rules = [(call, vec![SeccompRule::new(vec![has_flag]).unwrap()])].into();
    let (refusal, architecture) =
        (SeccompAction::Errno(libc::EPERM.unsigned_abs()), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}
