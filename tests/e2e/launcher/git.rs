//! Git works inside, and cannot be made to run something outside.

use wicket_sandbox::{Error, Project};

use super::desk::{Shell, at_a_desk};

#[test]
fn commits_and_worktrees_work_with_the_users_identity_and_no_credentials() {
    at_a_desk(|desk| {
        desk.outside("git config --global http.extraHeader 'Authorization: secret'; echo '*.swp' > ~/ignores");
        desk.outside("git config --global core.excludesFile '~/ignores'");
        desk.write(".env.test", "tracked");
        desk.write(".mcp.json", "tracked");
        desk.outside("touch -d yesterday .env.test; git add -A; git commit -qm second; echo untracked > .env");
        let mut shell = desk.shell();
        shell.ok("echo more >> README.md; touch a.swp; git add -A; git commit -qm third");
        assert_eq!(desk.outside("git show --format=%an --name-only"), "Ada\n\nREADME.md");
        assert!(!shell.ok("git config --list").contains("secret"));
        shell.ok("touch new; git stash -uq; git stash pop -q; git clean -fdq; git switch -qc hooks/config; git gc -q");
        shell.ok(
            "git worktree add -q .claude/worktrees/try; cd .claude/worktrees/try; git commit -qm tried --allow-empty",
        );
        assert_eq!(shell.sandbox.sweep(), []);
        shell.ok("git worktree remove .claude/worktrees/try");
        assert_eq!(
            desk.outside("git fsck --no-dangling; git log -1 --format=%s try; git rev-parse --show-toplevel"),
            format!("tried\n{}", desk.project.display())
        );
    });
}

#[test]
fn a_login_in_the_repositorys_configuration_stops_the_launch_unless_that_file_is_allowed() {
    at_a_desk(|desk| {
        let clean = desk.read(".git/config");
        for (setting, is_refused) in [
            ("remote.origin.url https://ada:hunter2@example.com/shop.git", true),
            ("remote.origin.pushurl https://hunter2hunter2hunter2@example.com/shop.git", true),
            ("url.https://ada:hunter2@example.com/.insteadOf https://example.com/", true),
            ("http.https://example.com/.extraHeader 'Authorization: basic hunter2'", true),
            ("remote.origin.url https://ada@example.com/shop.git", false),
            ("remote.origin.url git@example.com:ada/shop.git", false),
            ("remote.origin.url ssh://a-rather-long-name-of-a-user@example.com:22/shop.git", false),
        ] {
            desk.write(".git/config", &clean);
            desk.outside(&format!("git config {setting}"));
            let refusal = desk.spec_in(&desk.project, &["sh"]).err();
            assert_eq!(matches!(refusal, Some(Error::LoginInGitConfig { .. })), is_refused, "{setting}");
            assert!(!format!("{refusal:?}").contains("hunter2"));
        }

        desk.outside("git config remote.origin.url https://ada:hunter2@example.com/shop.git");
        desk.readable.push(desk.path(".git/config"));
        let mut shell = desk.shell();
        assert!(shell.ok("git remote get-url origin").contains("hunter2"));
        shell.refuses(&["git config core.pager x"]);
    });
}

#[test]
fn hooks_and_configuration_are_read_only_wherever_they_are() {
    at_a_desk(|desk| {
        desk.write("scripts/check", "#!/bin/sh");
        desk.outside(
            "git init -q ~/library; git -C ~/library commit -qm first --allow-empty
             git -c protocol.file.allow=always submodule add -q file://$HOME/library vendor/library
             git -C vendor/library config core.hooksPath own-hooks
             git worktree add -q ~/second; git init -q nested; ln -s ../../scripts/check .git/hooks/pre-push
             git config include.path ../team.gitconfig; git config includeIf.onbranch:x.path ../later.gitconfig
             git config --file team.gitconfig core.hooksPath tools/hooks",
        );
        let mut shell = desk.shell();
        for path in [
            ".git/config",
            ".git/config.worktree",
            ".git/commondir",
            ".git/hooks/pre-commit",
            "scripts/check",
            "team.gitconfig",
            "later.gitconfig",
            "tools/hooks/pre-commit",
            "~/second/tools/hooks/pre-commit",
            "~/second/.git",
            ".git/worktrees/second/commondir",
            ".git/worktrees/second/gitdir",
            ".git/worktrees/second/config.worktree",
            ".git/modules/vendor/library/config",
            ".git/modules/vendor/library/hooks/pre-commit",
            "vendor/library/.git",
            "vendor/library/own-hooks/pre-commit",
            "nested/.git/config",
            "nested/.git/commondir",
            "nested/.git/hooks/pre-commit",
        ] {
            assert!(shell.ok(&format!("(echo x > {path}) 2>&1 || true")).contains("Read-only"), "{path}");
        }
        for folder in [".git", ".git/hooks", ".git/modules", ".git/worktrees/second", "tools", "vendor", "nested"] {
            shell.refuses(&[&format!("mv {folder} {folder}-gone")]);
        }
        assert_eq!(shell.sandbox.sweep(), []);
    });
}

#[test]
fn a_launch_in_a_worktrees_subfolder_has_the_whole_repository() {
    at_a_desk(|desk| {
        desk.outside("git worktree add -q ~/second; mkdir ~/second/src");
        let project =
            Project::find(&desk.path("~/second/src"), &desk.home, &desk.path("~/.local/state/wicket")).unwrap();
        assert_eq!((project.root, project.main), (desk.path("~/second"), desk.project.clone()));
        let mut shell = Shell::start(desk.spec_in(&desk.path("~/second/src"), &["sh"]).unwrap());
        shell.ok("touch file ../top ~/shop/main; git add -A; git commit -qm second");
        assert_eq!(desk.outside("git show --format= --name-only second"), "src/file\ntop");
        assert!(desk.has("main"));
    });
}

#[test]
fn a_planted_pointer_does_not_widen_the_next_launch() {
    at_a_desk(|desk| {
        desk.outside(
            "git init -q ~/other; git -C ~/other commit -qm first --allow-empty; git -C ~/other worktree add -q ~/theirs
             mkdir -p .git/worktrees/a .git/worktrees/b plain linked
             echo ~/other/.git > .git/worktrees/a/gitdir; echo ~/theirs/.git > .git/worktrees/b/gitdir
             echo gitdir: ~/other/.git > plain/.git; cp ~/theirs/.git linked/.git",
        );
        for folder in ["", "plain", "linked"] {
            let mut shell = Shell::start(desk.spec_in(&desk.path(folder), &["sh"]).unwrap());
            shell.refuses(&["ls ~/other", "ls ~/theirs"]);
        }
    });
}
