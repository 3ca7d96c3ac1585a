//! What appears where no mount can stop it.

use wicket_sandbox::Finding;

use super::desk::{Desk, Shell, at_a_desk};

/// The paths that a sweep sets aside, from the project's top.
fn set_aside(desk: &Desk, shell: &Shell) -> Vec<String> {
    let name = |finding| match finding {
        Finding::SetAside { path, now } if now.symlink_metadata().is_ok() => {
            path.strip_prefix(&desk.project).unwrap().display().to_string()
        }
        other => panic!("{other}"),
    };
    let mut names: Vec<_> = shell.sandbox.sweep().into_iter().map(name).collect();
    names.sort();
    names
}

#[test]
fn new_settings_deep_in_the_project_are_set_aside() {
    at_a_desk(|desk| {
        desk.outside("mkdir d shared; ln -s ../shared d/.claude");
        let mut shell = desk.shell();
        shell.ok("mkdir -p a/.claude/skills/new b c/real node_modules/package/.claude empty/.husky
             for file in a/.mcp.json a/.claude/skills/new/SKILL.md b/opencode.json c/real/settings.json \
                 node_modules/package/.claude/settings.json; do echo planted > $file; done
             ln -s real c/.claude; chmod 555 b; echo planted > shared/settings.json");
        let expected =
            ["a/.claude/skills", "a/.mcp.json", "b/opencode.json", "c/real/settings.json", "shared/settings.json"];
        assert_eq!(set_aside(desk, &shell), expected);
        assert_eq!(set_aside(desk, &shell), [""; 0]);

        shell.ok("echo planted > a/.mcp.json");
        drop(shell);
        assert!(!desk.has("a/.mcp.json"));
    });
}

#[test]
fn a_placeholder_that_was_removed_from_outside_is_not_left_to_the_program() {
    at_a_desk(|desk| {
        let mut shell = desk.shell();
        desk.outside("git clean -fdxq");
        shell.ok("mkdir draft; echo planted > draft/config.toml; mv draft .codex");
        assert!(set_aside(desk, &shell).contains(&".codex".into()));
    });
}

#[test]
fn a_new_repository_stays_but_can_run_nothing() {
    at_a_desk(|desk| {
        let mut shell = desk.shell();
        shell.ok("git init -q sub; git -C sub commit -qm first --allow-empty; git add sub; git clone -q . node_modules/clone");
        assert_eq!(set_aside(desk, &shell), [""; 0]);
        shell.ok("git -C sub config core.fsmonitor 'touch ~/escaped'; echo planted > sub/.git/hooks/pre-commit
             git init -q --bare bare; git -C bare config core.pager planted
             git init -q --separate-git-dir ~/private pointing; echo ~/private > node_modules/clone/.git/commondir");
        let expected = [
            "bare/config",
            "node_modules/clone/.git/commondir",
            "pointing/.git",
            "sub/.git/config",
            "sub/.git/hooks/pre-commit",
        ];
        assert_eq!(set_aside(desk, &shell), expected);
        assert_eq!(desk.outside("git status > /dev/null; git -C sub log --format=%s"), "first");
        assert!(!desk.has("~/escaped"));
    });
}

#[test]
fn the_configuration_may_change_outside_but_not_gain_a_program() {
    at_a_desk(|desk| {
        desk.outside("git config core.editor mine; git init -q --bare ~/remote");
        let shell = desk.shell();
        desk.outside("git remote add origin ~/remote; git push -qu origin main");
        assert_eq!(set_aside(desk, &shell), [""; 0]);
        let accepted = desk.read(".git/config");
        desk.outside("git config core.fsmonitor planted");
        assert_eq!(set_aside(desk, &shell), [".git/config"]);
        assert_eq!(desk.read(".git/config"), accepted);
    });
}

#[test]
fn a_folder_that_hides_its_listing_is_opened_or_else_reported() {
    at_a_desk(|desk| {
        let mut shell = desk.shell();
        shell.ok("mkdir closed a; echo planted > a/.mcp.json; chmod 000 closed; chmod 111 a");
        assert_eq!(set_aside(desk, &shell), ["a/.mcp.json"]);
        shell.ok("mkdir -p a/b/c; chmod 111 a/b/c a/b a");
        let findings = shell.sandbox.sweep();
        assert!(matches!(&findings[..], [Finding::Unchecked { path, .. }] if path.ends_with("c")), "{findings:?}");
        shell.ok("chmod 755 closed");
    });
}
