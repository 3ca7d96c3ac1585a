//! Rules for one project or one run, and a repository's worktrees.

use super::{World, edit, make_repository, make_worktree, read, shell};
use crate::Verdict::{Allow, Ask, Deny};
use crate::{DEFAULTS, Policy, Scope, Section, add_rules, remove_rules};

#[test]
fn a_projects_allows_hold_there_alone_and_its_denials_below_it_too() {
    let world = World::new();
    let section = Section::Project("/work/a \"b\"");
    let text = add_rules(DEFAULTS, section, Allow, &["Bash(make)".into()], "desk").unwrap();
    let text = add_rules(&text, section, Deny, &["Bash(ls *)".into()], "desk").unwrap();
    let policy = world.parse(&text);
    for (project, expected) in [
        ("/work/a \"b\"", [Allow, Deny]),
        ("/work/a \"b\"/sub", [Ask, Deny]),
        ("/work/a \"b\"2", [Ask, Allow]),
        ("", [Ask, Allow]),
    ] {
        let verdict = |command| policy.judge(&world.analyse(&shell(command)), Scope::new("shop", project)).verdict;
        assert_eq!(["make", "ls"].map(verdict), expected, "{project}");
    }
    let (rest, removed) = remove_rules(&text, |rule| rule.section() == section).unwrap();
    assert_eq!((removed.len(), world.parse(&rest).rules().len()), (2, world.parse(DEFAULTS).rules().len()));

    assert!(add_rules(DEFAULTS, Section::Project("shop"), Allow, &["Bash(make)".into()], "desk").is_err());
    let relative = Policy::parse(b"deny = []\n[project.shop]\ndeny = ['Bash']", &world.rule_roots);
    assert!(relative.unwrap_err().cause.contains("absolute"));
}

#[test]
fn a_runs_rules_allow_but_lift_no_denial() {
    let world = World::new();
    let run_rules = ["Bash(".to_owned(), "Bash(make *)".to_owned()];
    let scope = Scope { run_rules: &run_rules, ..Scope::new("shop", "/shop") };
    let verdict = |command| world.policy(&[]).judge(&world.analyse(&shell(command)), scope).verdict;
    assert_eq!(["make x", "make .env", "cmake"].map(verdict), [Allow, Deny, Ask]);
}

#[test]
fn a_worktree_is_the_project_if_the_repository_lists_it() {
    let mut world = World::new();
    let shop = world.home.join("shop");
    make_repository(&shop);
    make_worktree(&shop, &world.home.join("topic"));
    make_worktree(&shop, &shop.join("trees/inner"));
    // One folder claims to be a worktree, and the repository lists another that does not agree.
    world.write("claims/.git", &format!("gitdir: {}/.git/worktrees/topic", shop.display()));
    world.write("shop/.git/worktrees/other/gitdir", &format!("{}/other/.git", world.home.display()));
    let policy = world.policy(&[(Allow, "Edit(./src/**)"), (Allow, "Bash(git commit *)"), (Deny, "Read(./keys/**)")]);
    let cases = [
        ("allow", read("../topic/README.md")),
        ("allow", edit("../topic/src/a.rs")),
        ("allow", edit("trees/inner/src/a.rs")),
        ("allow", shell("cd ../topic && git status && git -C ../topic commit -m x")),
        ("ask", edit("../topic/README.md")),
        ("deny", read("../topic/keys/a")),
        ("deny", read("trees/inner/keys/a")),
        ("ask", read("../claims/a")),
        ("catch", edit("../claims/src/a.rs")),
        ("catch", edit("../other/src/a.rs")),
        ("catch", shell("git -C ../other commit -m x")),
    ];
    world.expect(&policy, cases);

    (world.call_context.cwd, world.call_context.project) = (world.home.join("topic"), world.home.join("topic"));
    world.expect(&policy, [("allow", edit("../shop/src/a.rs")), ("deny", read("../shop/keys/a"))]);
    (world.call_context.cwd, world.call_context.project) = (world.home.join("claims"), world.home.join("claims"));
    world.expect(&policy, [("catch", edit("../shop/src/a.rs"))]);
}
