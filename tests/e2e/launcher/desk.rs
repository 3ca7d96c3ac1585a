//! A user's home with a project in it, and shells inside and outside the sandbox.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write, pipe};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Gid, Uid};
use rustix::thread;
use tempfile::TempDir;
use wicket_policy::{DEFAULTS, Policy, RuleRoots};
use wicket_sandbox::{Environment, Error, Folders, Project, Sandbox, Spec, Stdio, launch};

use crate::support::world::WICKET;

pub(super) struct Desk {
    root: TempDir,
    pub(super) home: PathBuf,
    /// A repository with one commit.
    pub(super) project: PathBuf,
    pub(super) environment: Environment,
    pub(super) policy: String,
    /// As from `wicket sandbox allow-read`.
    pub(super) readable: Vec<PathBuf>,
}

/// A shell in a sandbox, which runs one script after another.
pub(super) struct Shell {
    pub(super) sandbox: Sandbox,
    input: PipeWriter,
    output: BufReader<PipeReader>,
}

/// Runs the test on a thread that is not root's. On Linux each thread has ids of its own, and hands them on.
pub(super) fn at_a_desk(test: impl FnOnce(&mut Desk) + Send) {
    let root = tempfile::tempdir().unwrap();
    // The build's folder may be closed to other users.
    let wicket = root.path().join("wicket");
    if fs::hard_link(WICKET, &wicket).is_err() {
        assert!(Command::new("cp").arg(WICKET).arg(&wicket).status().unwrap().success());
    }
    let is_root = rustix::process::geteuid().is_root();
    if is_root {
        std::os::unix::fs::chown(root.path(), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if is_root {
                thread::set_thread_groups(&[]).unwrap();
                thread::set_thread_gid(Gid::from_raw(NOBODY)).unwrap();
                thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
            }
            test(&mut Desk::new(root));
        });
    });
}

impl Desk {
    fn new(root: TempDir) -> Self {
        let home = root.path().canonicalize().unwrap().join("home");
        let environment = [("HOME".into(), home.clone().into()), ("PATH".into(), "/usr/bin:/bin".into())].into();
        let desk =
            Self { root, project: home.join("shop"), home, environment, policy: DEFAULTS.into(), readable: Vec::new() };
        desk.write("~/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n");
        desk.write("~/.local/state/wicket/key", "secret");
        desk.write("README.md", "# Shop\n");
        desk.outside("git init -q && git add -A && git commit -qm first");
        desk
    }

    /// A path in the project, in the home after `~/`, or beside the home after `//`.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        let in_home = name.strip_prefix("~/").map(|rest| self.home.join(rest));
        let beside = name.strip_prefix("//").map(|rest| self.home.with_file_name(rest));
        in_home.or(beside).unwrap_or_else(|| self.project.join(name))
    }

    /// A text that starts with `#!` becomes a program.
    pub(super) fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub(super) fn outside(&self, script: &str) -> String {
        let mut command = Command::new("/bin/sh");
        let output =
            command.args(["-ec", script]).env_clear().envs(&self.environment).current_dir(&self.project).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub(super) fn spec_in(&self, cwd: &Path, command: &[&str]) -> Result<Spec, Error> {
        let wicket_home = self.path("~/.local/state/wicket");
        let roots = RuleRoots { user_home: Some(self.home.clone()), wicket_home: wicket_home.clone() };
        let project = Project::find(cwd, &self.home, &wicket_home)?;
        let tmp = tempfile::tempdir_in(self.root.path()).unwrap().keep();
        let folders =
            Folders { user_home: self.home.clone(), state: wicket_home.join("sandboxes/1"), wicket_home, tmp };
        let command = command.iter().map(Into::into).collect();
        let mut spec = Spec::new(command, cwd.into(), folders, self.path("//wicket"), self.environment.clone());
        spec.readable.extend(self.readable.iter().cloned());
        spec.add_project(&project, &Policy::parse(self.policy.as_bytes(), &roots).unwrap())?;
        Ok(spec)
    }

    pub(super) fn spec(&self) -> Spec {
        self.spec_in(&self.project, &["sh"]).unwrap()
    }

    pub(super) fn shell(&self) -> Shell {
        Shell::start(self.spec())
    }
}

impl Shell {
    pub(super) fn start(mut spec: Spec) -> Self {
        let ((stdin, input), (output, stdout)) = (pipe().unwrap(), pipe().unwrap());
        spec.stdio = Stdio::Streams([stdin.into(), stdout.try_clone().unwrap().into(), stdout.into()]);
        let sandbox = launch(spec).unwrap_or_else(|error| panic!("{error}"));
        Self { sandbox, input, output: BufReader::new(output) }
    }

    /// The output of a script that has to succeed.
    #[track_caller]
    pub(super) fn ok(&mut self, script: &str) -> String {
        let (code, output) = self.run(script);
        assert_eq!(code, 0, "{script}: {output}");
        output
    }

    /// Each script has to fail, and not for want of a program or by its syntax.
    #[track_caller]
    pub(super) fn refuses(&mut self, scripts: &[&str]) {
        for script in scripts {
            let (code, output) = self.run(script);
            assert!(code != 0 && code != 127 && !output.contains("Syntax"), "{script}: {code}: {output}");
        }
    }

    pub(super) fn send(&mut self, line: &str) {
        writeln!(self.input, "{line}").unwrap();
    }

    fn run(&mut self, script: &str) -> (u8, String) {
        self.send(&format!("(set -e; {script}\n) </dev/null; printf '\\n{END}%s\\n' $?"));
        let mut output = String::new();
        for line in (&mut self.output).lines().map(Result::unwrap) {
            match line.strip_prefix(END) {
                Some(code) => return (code.parse().unwrap(), output.trim().to_owned()),
                None => output += &(line + "\n"),
            }
        }
        panic!("the shell ended with {:?} at {script}: {output}", self.sandbox.wait());
    }
}

/// The ids of an unprivileged user and group that every Linux has.
const NOBODY: u32 = 65534;
const END: &str = "exit code: ";
