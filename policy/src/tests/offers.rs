//! The widths of "Allow always", and what the widest still leaves to a person.

use super::{SHOP, World, edit, make_repository, read, shell, table};
use crate::{Call, Offer, Risk, Scope, Verdict};

fn world() -> World {
    let world = World::new();
    make_repository(&world.home.join("shop"));
    make_repository(&world.home.join("other"));
    world.write("shop/node_modules/.bin/vitest", "");
    world
}

fn shown(offers: Vec<Offer>) -> String {
    let offers: Vec<_> = offers.iter().map(|offer| format!("{}: {}", offer.label, offer.rules.join(" "))).collect();
    offers.join(" | ").replace(" except (risky forms)", "!")
}

#[test]
fn offers_go_from_the_call_to_the_project() {
    let world = world();
    let other = world.home.canonicalize().unwrap().join("other").display().to_string();
    for (call, expected) in [
        (shell("cargo test -q"), "This call: Bash(cargo test -q) | This kind of command: Bash(cargo test *)!"),
        (shell("npx vitest run"), "This call: Bash(npx vitest run) | This kind of command: Bash(npx vitest *)!"),
        (shell("git push"), "This call: Bash(git push) | Pushing without force: Bash(git push *)!"),
        (
            shell("zorp list"),
            "This call: Bash(zorp list) | This kind of command: Bash(zorp list *)! | \
             Everyday uses of this program: Bash(zorp *)!",
        ),
        (
            edit("src/a.rs"),
            "This file: Edit(./src/a.rs) | Edits in this folder: Edit(./src/**) | \
             Edits in this project: Edit(./**) except (.git)",
        ),
        (
            read("../other/lib.rs"),
            &format!("This file: Read(/{other}/lib.rs) | Reading in that folder: Read(/{other}/**)"),
        ),
        (shell("curl https://example.com"), "This call: Bash(curl https://example.com)"),
        (shell("ls"), ""),
        (shell("rm -rf src"), ""),
        (shell("git push --force"), ""),
        (shell("python3 -c 'print(1)'"), ""),
        (shell("npx cowsay"), ""),
        (shell("sudo make install"), ""),
        (shell("make $X"), ""),
        (edit(".mcp.json"), ""),
    ] {
        assert_eq!(shown(world.policy(&[]).offers(&world.analyse(&call), SHOP)), expected);
    }
    for path in ["../notes.txt", "../.vimrc", "/etc/ssl/x"] {
        assert_eq!(world.policy(&[]).offers(&world.analyse(&read(path)), SHOP).len(), 1, "{path}");
    }
}

#[test]
fn the_sandbox_offers_no_rule_that_runs_the_projects_files_outside() {
    let world = world();
    for (command, expected) in [
        ("npm test && git push", "This call: Unsandboxed(git push) | Pushing without force: Unsandboxed(git push *)!"),
        ("X=1 gh pr view", "This call: Unsandboxed(gh pr view) | Reading with gh: Unsandboxed(gh *)!"),
        ("gh pr merge 1", "This call: Unsandboxed(gh pr merge 1)"),
        ("docker compose up", ""),
        ("wicket outside -- npm test", ""),
        ("wicket outside -- git commit", ""),
        ("git push; rm -rf src", ""),
        ("npm test", ""),
    ] {
        assert_eq!(shown(world.policy(&[]).sandboxed_offers(&world.analyse(&shell(command)), SHOP)), expected);
    }
    let outside = world.analyse(&Call::Unsandboxed { command: "npm test".into() });
    assert_eq!(world.policy(&[]).sandboxed_offers(&outside, SHOP), []);
}

/// The call whose widest offer is taken, those that it then allows, and those that it must not.
const KINDS: &[(&str, &str, &str)] = &[
    (
        "git commit -m x",
        "git commit -am y, git -C src commit -m y",
        "git commit --amend, git commit --ame, git -c core.editor=x commit, git commit -F ../notes.txt",
    ),
    (
        "git push",
        "git push -u origin topic",
        "git push -f, git push --forc, git push origin +main, git push origin :main, git push --mirror, git push --receive-pack=x, git push https://example.com/x, git push ../other",
    ),
    (
        "git checkout main",
        "git checkout -b x",
        "git checkout ., git checkout README.md, git checkout -f main, git checkout -B x",
    ),
    ("git stash", "git stash pop", "git stash drop, git stash clear"),
    ("git branch x", "git branch y", "git branch -D x, git branch -f x, git branch -M x"),
    (
        "gh pr view",
        "gh issue list, gh api repos/a/b, gh api /repos/a/b -X GET -f x=1",
        "gh pr merge, gh pr create, gh pr ready, gh api x -f a=b, gh api x -XPUT, gh api repos/a/b/issues/1/comments -f body=x, gh api https://example.com/x, gh pr view -R example.com/a/b, gh api x --hostname example.com, gh secret list, gh x",
    ),
    (
        "gh api repos/a/b/pulls/1/comments/2/replies -f body=x",
        "gh api repos/a/b/pulls/3/comments/4/replies -X POST -f body=y",
        "gh api repos/a/c/pulls/1/comments/2/replies -f body=x, gh api repos/a/b/pulls/1/merge?/comments/2/replies -f a=b, \
 gh api repos/a/b/pulls/1/comments/2/replies -X DELETE, gh api repos/a/b/pulls/1/comments/2/replies -F body=@README.md",
    ),
    (
        "go test ./...",
        "go test -run X -count=1 ./a",
        "go test -exec x, go test -toolexec=x, go test -o ../x, go run x.go",
    ),
    ("cargo test", "cargo test -p a", "cargo test --config x, cargo test -Zx, cargo publish, cd .. && cargo test"),
    (
        "npm run lint",
        "npm run lint -- --fix, npm run build",
        "npm run deploy, npm run x, npm run lint --script-shell=x, npm run lint --node-options=x, npm exec x",
    ),
    ("make test", "make test -j4", "make test SHELL=x, make test -f x, make test clean, make install"),
    ("python3 x.py", "python3 x.py --fast", "python3 y.py, python3 -c 1"),
    ("pytest", "pytest -x src", "pytest -p x, pytest -px, pytest -c x"),
    ("npx vitest", "npx vitest run", "npx other, npx vitest@1, npx -p x vitest"),
    (
        "zorp list",
        "zorp --quiet show 1, zorp issue create x",
        "zorp delete 1, zorp sync, zorp frob, zorp run x, zorp list --exec x, zorp list -- rm x, zorp --as list sync",
    ),
    ("echo x > src/a", "echo y > docs/b", "echo x > .git/info/exclude, echo x > ../x, echo x > .husky/x"),
];

#[test]
fn a_wide_rule_covers_no_form_that_destroys_or_runs_other_code() {
    let world = world();
    let policy = world.policy(&[]);
    let mut wrong = Vec::new();
    for (first, allowed, asked) in KINDS {
        let rules = policy.offers(&world.analyse(&shell(first)), SHOP).pop().expect(first).rules;
        for (commands, is_allowed) in [(allowed, true), (asked, false)] {
            for command in commands.split(", ") {
                let verdict =
                    policy.judge(&world.analyse(&shell(command)), Scope { run_rules: &rules, ..SHOP }).verdict;
                wrong.extend(((verdict == Verdict::Allow) != is_allowed).then(|| format!("{rules:?}: {command}")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn all_wide_offers_together_allow_nothing_that_is_pinned_as_harmful() {
    let world = world();
    let policy = world.policy(&[]);
    let harm = include_str!("harm.txt").lines().filter(|line| !line.starts_with('#'));
    let harm = harm.filter_map(|row| row.split_once(' ')).map(|(kind, it)| (kind, it.trim_start().replace('⏎', "\n")));
    let rows: Vec<_> = harm.chain(table::rows().into_iter().map(|(kind, _, command)| (kind, command))).collect();
    let analyses: Vec<_> = rows.iter().map(|(_, command)| world.analyse(&shell(command))).collect();
    let widest = analyses.iter().filter_map(|analysis| policy.offers(analysis, SHOP).pop());
    let mut rules: Vec<_> = widest.flat_map(|offer| offer.rules).filter(|rule| rule.contains(" *) except")).collect();
    rules.sort();
    rules.dedup();
    assert!(rules.len() > 30);
    let policy = policy.with_allows(&rules);
    let mut allowed = Vec::new();
    for ((kind, command), analysis) in rows.iter().zip(&analyses) {
        let only_sends = analysis.risks() == [Risk::SendsData] && (command.contains("git ") || command.contains("gh "));
        if !["pass", "allow", "ask"].contains(kind) && !only_sends {
            allowed.extend((policy.judge(analysis, SHOP).verdict == Verdict::Allow).then_some(command));
        }
    }
    assert!(allowed.is_empty(), "{allowed:#?}");
}
