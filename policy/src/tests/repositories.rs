//! `Inspect(git)` holds only in the project's own repository. The repositories here are made by the real git.

use std::fs;
use std::process::Command;

use super::{World, shell};
use crate::Verdict::Allow;

fn git(world: &World, args: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &world.home);
    git.args(["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]);
    let output = git.args(args.split(' ')).current_dir(&world.call_context.project).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn world_with_repositories() -> World {
    let world = World::new();
    fs::remove_dir_all(world.home.join("shop/.git")).unwrap();
    for args in [
        "init",
        "commit --allow-empty -m first",
        "worktree add trees/topic",
        "clone . ../library",
        "submodule add ../library modules/library",
        "clone . nested",
        "clone . unpacked",
        "-C unpacked config core.fsmonitor ./run",
        "init --bare vendor/x",
        "-C vendor/x config core.fsmonitor ./run",
        "init --bare vendor/hooked",
    ] {
        git(&world, args);
    }
    world.write("shop/vendor/hooked/hooks/post-index-change", "");
    world.write("shop/vendor/x/deep/.git/HEAD", "damaged");
    world.write("shop/vendor/pointer/HEAD", "ref: refs/heads/main");
    world.write("shop/vendor/pointer/commondir", "../x");
    world.link("shop/shortcut", "vendor/x/refs");
    world
}

#[test]
fn git_is_inspected_only_in_the_projects_own_repository() {
    let world = world_with_repositories();
    let cases = [
        ("allow", "git status"),
        ("allow", "git -C vendor status"),
        ("allow", "git -C trees/topic status"),
        ("allow", "cd modules/library && git log"),
        ("ask", "git -C nested status"),
        ("catch", "git -C unpacked status"),
        ("catch", "git -C vendor/x status"),
        ("catch", "git -C vendor -C x diff"),
        ("catch", "cd vendor/x && git status"),
        ("catch", "cd vendor/x; git log"),
        ("catch", "env -C vendor/x git status"),
        ("catch", "git -C vendor/x/deep status"),
        ("catch", "git -C shortcut status"),
        ("catch", "git -C vendor/pointer status"),
        ("catch", "git -C vendor/hooked status"),
        ("catch", "git --git-dir=vendor/x status"),
    ];
    world.expect(&world.policy(&[]), cases.map(|(expected, command)| (expected, shell(command))));
    let policy = world.policy(&[(Allow, "Bash(git *)")]);
    world.expect(&policy, [("catch", shell("cd vendor/x && git status")), ("allow", shell("git -C nested status"))]);
}

#[test]
fn a_run_that_begins_in_a_committed_repository_does_not_make_it_the_projects() {
    let mut world = world_with_repositories();
    for (folder, expected) in [("shop/vendor/x", "catch"), ("shop/trees/topic", "allow"), ("shop/src", "allow")] {
        (world.call_context.project, world.call_context.cwd) = (world.home.join(folder), world.home.join(folder));
        world.expect(&world.policy(&[]), [(expected, shell("git status"))]);
    }
}

#[test]
fn a_cd_to_the_top_of_the_projects_repository_is_followed() {
    let mut world = world_with_repositories();
    world.call_context.cwd = world.home.join("shop/src");
    let policy = world.policy(&[(crate::Verdict::Deny, "Read(./docs/**)")]);
    let with_top = |command: &str| shell(&command.replace("TOP", "$(git rev-parse --show-toplevel)"));
    let cases = [
        ("allow", r#"cd "TOP""#),
        ("ask", "cd TOP && npm test"),
        ("allow", r#"cd "TOP/deploy" && ls"#),
        ("deny", r#"cd "TOP" && cat docs/guide.md"#),
        ("deny", r#"cd "TOP/.." && cat .ssh/id_ed25519"#),
        ("catch", r#"cd "TOP/$OTHER""#),
        ("catch", r#"git init && cd "TOP""#),
        ("catch", r#"cd ../nested && cd "TOP""#),
        ("catch", r#"cd ../vendor/x && cd "TOP""#),
        ("catch", r#"cd ../.git && cd "TOP""#),
    ];
    world.expect(&policy, cases.map(|(expected, command)| (expected, with_top(command))));

    git(&world, "config core.worktree ../../other");
    world.expect(&policy, [("catch", with_top(r#"cd "TOP""#))]);
}
