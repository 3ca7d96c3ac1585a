//! What can be read and written.

use wicket_sandbox::{Error, Finding, Mount};

use super::desk::{Shell, at_a_desk};

#[test]
fn only_the_project_and_the_private_folders_are_there_to_write() {
    at_a_desk(|desk| {
        for name in ["~/.ssh/id_ed25519", "~/notes.txt", "~/other/file", "//neighbour/file"] {
            desk.write(name, "secret");
        }
        desk.outside("ln -s ~/.ssh/id_ed25519 link");
        let mut shell = desk.shell();
        assert_ne!(shell.ok("id -u"), "0");
        shell.refuses(&[
            "cat ~/.ssh/id_ed25519",
            "cat ~/notes.txt",
            "ls ../other",
            "cat ~/../neighbour/file",
            "cat link",
        ]);
        shell.refuses(&["ls ~/.local/state/wicket", "test -w /", "test -w /usr/bin", "test -w ~/../wicket"]);
        shell.ok("echo 'int main() { return 0; }' > a.c && cc a.c && ./a.out");
        shell.ok("echo cached > ~/.bashrc; echo scratch > /tmp/scratch; echo shared > /dev/shm/shared");
        drop(shell);
        assert!(desk.has("a.out") && !desk.has("~/.bashrc"));

        let mut next = desk.shell();
        assert_eq!(next.ok("cat ~/.bashrc"), "cached");
        next.refuses(&["cat /tmp/scratch"]);
    });
}

#[test]
fn denied_files_cannot_be_read_under_any_name() {
    at_a_desk(|desk| {
        desk.policy = desk.policy.replacen("deny = [", "deny = [\"Read(config/keys/**)\",", 1);
        for name in [".env", "a/b/.ENV.local", "config/keys/key", "vault/production", "dotfiles/aws/credentials"] {
            desk.write(name, "secret");
        }
        desk.write(".env.example", "example");
        desk.write("tools/.env/pyvenv.cfg", "home = /usr/bin");
        desk.outside("ln -s vault/production .env.production; ln -s $PWD/dotfiles/aws ~/.aws");
        let mut shell = desk.shell();
        shell.refuses(&[
            "cat .env",
            "cat a/b/.ENV.local",
            "cat config/keys/key",
            "ls config/keys",
            "cat vault/production",
        ]);
        shell.refuses(&["cat dotfiles/aws/credentials", "chmod 644 .env", "echo x > .env", "rm .env", "mv .env plain"]);
        shell.refuses(&[
            "ln .env hard",
            "mv config renamed",
            "cat /proc/1/root$PWD/.env",
            "grep -rs secret . --exclude-dir=.git",
        ]);
        assert_eq!(shell.ok("cat .env.example"), "example");
        shell.ok("cat tools/.env/pyvenv.cfg");
        // A rename across two mounts would fail, and `mv` would hide that by copying.
        shell.ok("touch a/b/file; python3 -c 'import os; os.rename(\"a/b/file\", \"config/file\")'");
    });
}

#[test]
fn what_would_run_outside_can_be_neither_changed_nor_created() {
    at_a_desk(|desk| {
        for name in [".claude/settings.json", "sub/.mcp.json", "sub/.husky/pre-commit", "shared/skills/a/SKILL.md"] {
            desk.write(name, "mine");
        }
        desk.outside("mkdir app; ln -s ../shared app/.claude; ln -s elsewhere.json opencode.json");
        let before = desk.outside("find . | sort; cat .git/info/exclude");
        let status = desk.outside("git status --porcelain");
        let mut shell = desk.shell();
        for path in [
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/commands/new.md",
            ".mcp.json",
            "opencode.json",
            ".codex/config.toml",
            ".github/hooks/new.json",
            ".vscode/tasks.json",
            "sub/.mcp.json",
            "sub/.husky/pre-push",
            "shared/skills/a/SKILL.md",
        ] {
            shell.refuses(&[&format!("mkdir -p $(dirname {path}); echo x > {path}")]);
        }
        shell.refuses(&["mv .claude gone", "mv sub gone", "mv .github gone", "rm .mcp.json", "rmdir .codex"]);
        shell.refuses(&["rm opencode.json", "rm app/.claude", "mv app gone"]);
        assert_eq!(shell.ok("git status --porcelain"), status);
        assert_eq!(desk.outside("git status --porcelain"), status);
        shell.ok("mkdir .github/workflows .claude/worktrees; rmdir .github/workflows .claude/worktrees");
        assert_eq!(shell.sandbox.sweep(), []);
        drop(shell);
        assert_eq!(desk.outside("find . | sort; cat .git/info/exclude"), before);
    });
}

#[test]
fn a_file_that_is_replaced_from_outside_is_protected_again() {
    at_a_desk(|desk| {
        desk.write(".env", "old");
        desk.write("sub/.mcp.json", "old");
        let mut shell = desk.shell();
        desk.outside(
            "for file in .env sub/.mcp.json; do echo new > draft; mv draft $file; done; git config user.name Bo",
        );
        shell.ok(
            "timeout 20 sh -c 'while cat .env || test -w sub/.mcp.json || test -w .git/config; do sleep 0.01; done'",
        );
        shell.refuses(&["cat .env", "echo x > sub/.mcp.json", "git config core.pager x"]);
        assert_eq!(shell.ok("cat sub/.mcp.json; git config user.name"), "new\nBo");

        desk.write("sub/.env.local", "secret");
        assert_eq!(shell.sandbox.sweep(), []);
        shell.refuses(&["cat sub/.env.local"]);
        assert_eq!(desk.read("sub/.env.local"), "secret");
    });
}

#[test]
fn packages_that_are_hard_linked_from_a_cache_can_be_changed_only_in_the_project() {
    at_a_desk(|desk| {
        let (npm, python) = ("node_modules/.pnpm/pad@1/node_modules/pad", ".venv/lib/python3/site-packages");
        for name in ["npm/package.json", "npm/bin/pad", "python/pad-1.dist-info/METADATA", "python/pad.py"] {
            desk.write(&format!("~/.cache/{name}"), "#!/bin/sh\necho cached");
        }
        desk.outside(&format!(
            "touch -d 2020-01-01 ~/.cache/python/pad.py; mkdir -p {npm} {python}
             cp -al ~/.cache/npm/. {npm}; cp -al ~/.cache/python/. {python}"
        ));
        let listing = "find node_modules .venv -type f -printf '%p %m %s %T@\\n' | sort";
        let before = desk.outside(listing);

        let mut shell = desk.shell();
        assert_eq!(desk.outside(listing), before);
        let copied = |name| Finding::Copied { folder: desk.path(name), files: 2 };
        assert_eq!(shell.sandbox.sweep(), [copied(python), copied("node_modules")]);
        assert_eq!(shell.ok(&format!("{npm}/bin/pad")), "cached");
        shell.ok(&format!("echo changed | tee {npm}/bin/pad {npm}/package.json {python}/pad.py"));
        assert_eq!(desk.outside("grep -rl changed ~/.cache || true"), "");
        drop(shell);
        assert_eq!(desk.shell().sandbox.sweep(), []);

        desk.outside(&format!("ln -f ~/.cache/npm/package.json {npm}; chmod 555 {npm}"));
        assert!(matches!(desk.spec_in(&desk.project, &["sh"]), Err(Error::SharedFile { .. })));
        desk.outside(&format!("chmod 755 {npm}"));
    });
}

#[test]
fn objects_that_a_local_clone_shares_with_its_origin_can_be_changed_only_in_the_project() {
    at_a_desk(|desk| {
        for (name, pack) in [("loose", ""), ("packed", "git -C ~/origin gc -q;")] {
            desk.outside(&format!(
                "rm -rf ~/origin; git init -q ~/origin; git -C ~/origin -c user.name=A -c user.email=a@example.com \
                 commit -qm Begin --allow-empty; {pack} git clone -q ~/origin {name}"
            ));
            assert_ne!(desk.outside(&format!("find {name}/.git/objects -type f -links +1")), "");
            let mut shell = desk.shell();
            let objects = desk.path(&format!("{name}/.git/objects"));
            assert!(matches!(&shell.sandbox.sweep()[..], [Finding::Copied { folder, .. }] if *folder == objects));
            assert_eq!(shell.ok(&format!("git -C {name} log --format=%s")), "Begin");
            shell.ok(&format!(
                "chmod -R u+w {name}/.git/objects; find {name}/.git/objects -type f | xargs truncate -s 1"
            ));
            assert_eq!(desk.outside("git -C ~/origin log --format=%s"), "Begin");
        }
    });
}

#[test]
fn toolchains_are_read_only_and_lack_their_tokens() {
    at_a_desk(|desk| {
        desk.write("~/.cargo/bin/cargo", "#!/bin/sh\ncat ~/.rustup/version");
        desk.write("~/.rustup/version", "1.95");
        desk.write("~/.nvm/versions/node/v22/bin/node", "#!/bin/sh\ncat ~/.nvm/alias/default");
        desk.write("~/.nvm/alias/default", "22");
        desk.write("~/apps/lint/pyvenv.cfg", "3.13");
        desk.write("~/apps/lint/bin/lint", "#!/bin/sh\ncat ~/apps/lint/pyvenv.cfg");
        for name in
            [".cargo/credentials.toml", ".cargo/registry/crate", ".nvm/.env", ".local/share/notes", "private/run"]
        {
            desk.write(&format!("~/{name}"), "#!secret");
        }
        desk.outside(
            "mkdir bin ~/.local/bin; ln -s ~/apps/lint/bin/lint ~/.local/bin; ln -s ~/private/run bin/planted",
        );
        desk.outside("ln -s ~/.nvm/versions/node/v22 ~/current");
        let folders = ["~/.cargo/bin", "~/current/bin", "~/.local/bin", "~/", "bin"].map(|name| desk.path(name));
        let path = std::env::join_paths(folders.into_iter().chain(["/usr/bin".into()])).unwrap();
        desk.environment.extend([("PATH".into(), path), ("CARGO_HOME".into(), desk.path("~/.cargo").into())]);

        let mut shell = desk.shell();
        assert_eq!(shell.ok("echo $(cargo) $(node) $(lint)"), "1.95 22 3.13");
        shell.refuses(&[
            "cat ~/.cargo/credentials.toml",
            "cat ~/.nvm/.env",
            "cat ~/.local/share/notes",
            "cat bin/planted",
        ]);
        shell.refuses(&["touch ~/.cargo/bin/new", "touch ~/.rustup/version", "touch ~/.local/bin/git"]);
        shell.ok("cd ${CARGO_HOME:-~/.cargo}; mkdir registry; echo poison > registry/crate");
        assert_eq!(desk.read("~/.cargo/registry/crate"), "#!secret");
    });
}

#[test]
fn links_left_in_the_private_home_lead_the_next_launch_nowhere() {
    at_a_desk(|desk| {
        desk.write("~/victim/git/config", "mine");
        desk.write("//settings.json", "given");
        desk.shell().ok("rm -r ~/.config; ln -s ~/victim ~/.config; ln -s ~/victim ~/.agent");
        let mut spec = desk.spec();
        spec.mounts.push(Mount {
            source: desk.path("//settings.json"),
            at: desk.path("~/.agent/settings"),
            writable: false,
        });
        let mut shell = Shell::start(spec);
        assert_eq!(shell.ok("cat ~/.agent/settings"), "given");
        shell.refuses(&["echo x > ~/.agent/settings"]);
        assert_eq!(desk.outside("cd ~/victim; find . -type f; cat git/config"), "./git/config\nmine");
    });
}

#[test]
fn a_folder_that_is_too_wide_is_no_project() {
    at_a_desk(|desk| {
        for folder in ["~/", "//", "/", "/usr", "/tmp", "~/.local", "~/.local/state/wicket"] {
            let refusal = desk.spec_in(&desk.path(folder), &["sh"]).err();
            assert!(matches!(refusal, Some(Error::TooWide { .. })), "{folder}: {refusal:?}");
        }
        desk.write("~/plain/file", "");
        desk.outside("git init -q ~");
        let mut shell = Shell::start(desk.spec_in(&desk.path("~/plain"), &["sh"]).unwrap());
        shell.refuses(&["ls ~/.git", "ls ~/shop"]);
    });
}
