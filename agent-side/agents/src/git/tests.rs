//! A scratch repository for tests.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use wicket_api::Home;

/// A folder `work` inside a temporary one, which is also the home of the commands that are run.
pub(crate) struct Scratch {
    pub(crate) root: PathBuf,
    pub(crate) work: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scratch {
    pub(crate) fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("work")).unwrap();
        fs::create_dir(root.join("wicket")).unwrap();
        let settings = "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n\
                        [protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        fs::write(root.join(".gitconfig"), settings).unwrap();
        Self { work: root.join("work"), root, _folder: folder }
    }

    /// With `a.txt` and `b.txt` in its first commit.
    pub(crate) fn repository() -> Self {
        let scratch = Self::empty();
        scratch.sh("git init -q; seq 10 > a.txt; echo b > b.txt; git add .; git commit -qm First");
        scratch
    }

    /// wicket's home, which has the default rules.
    pub(crate) fn home(&self) -> Home {
        Home::locate(Some(&self.root.join("wicket"))).unwrap()
    }

    /// Runs a script in `work`, and returns what it prints.
    pub(crate) fn sh(&self, script: &str) -> String {
        let output = self.try_sh(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    pub(crate) fn try_sh(&self, script: &str) -> Output {
        let mut command = Command::new("sh");
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.root);
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.work).args(["-ec", script]).output().unwrap()
    }

    /// Makes `~/mark`, a program that only notes that it has run.
    pub(crate) fn add_marker(&self) {
        let program = self.root.join("mark");
        fs::write(&program, format!("#!/bin/sh\n: > '{}/marked'\nexit 1\n", self.root.display())).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Whether `~/mark` has run since this was last asked.
    pub(crate) fn take_mark(&self) -> bool {
        fs::remove_file(self.root.join("marked")).is_ok()
    }
}
