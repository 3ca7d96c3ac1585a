//! The verdicts in wicket's sandbox, on what leaves it, and on its connections.

use super::{SHOP, World, make_repository, make_worktree, shell, tool};
use crate::Verdict::{Allow, Ask, Deny};
use crate::crossing::needs_outside;
use crate::{Call, Policy};

fn world() -> World {
    let world = World::new();
    let shop = world.home.join("shop");
    make_repository(&shop);
    make_repository(&world.home.join("other"));
    make_worktree(&shop, &world.home.join("shop-topic"));
    make_worktree(&shop, &shop.join("target/trees/one"));
    world.write("shop/.gitignore", ".env\n/target/\n*.log\n");
    world
}

#[test]
fn the_defaults_give_the_pinned_verdicts() {
    let world = world();
    let (defaults, lax) = (world.policy(&[]), world.policy(&[(Allow, "Unsandboxed")]));
    let rows = include_str!("sandbox.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut wrong = Vec::new();
    for (expected, command) in rows.map(|row| row.split_once(' ').unwrap()) {
        let call = shell(command.trim_start());
        let judgement = world.judge(&defaults, &call);
        let got = match (judgement.inside, judgement.sandboxed) {
            (Allow, Ask) if world.judge(&lax, &call).sandboxed == Allow => "cross",
            (Allow, Ask) => "never",
            (_, sandboxed) => sandboxed.as_str(),
        };
        if got != expected {
            wrong.push(format!("{command}: {got}, not {expected}. {}", judgement.reason));
        }
        // The real crossing must get the verdict that was foretold.
        let words: Vec<_> = command.split_whitespace().map(String::from).collect();
        if needs_outside(&words) && !command.contains([';', '&']) {
            let outside = Call::Unsandboxed { command: command.into() };
            assert_eq!(world.judge(&defaults, &outside).inside, judgement.sandboxed, "{command}");
            assert_eq!(world.judge(&lax, &outside).inside == Ask, expected == "never", "{command}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_fetch_crosses_unasked_only_from_wickets_sandbox_and_to_a_remote_that_is_there() {
    let world = world();
    let fetch = Call::Unsandboxed { command: "git fetch origin".into() };
    let judgement = world.judge(&world.policy(&[]), &fetch);
    assert_eq!((judgement.verdict, judgement.inside), (Ask, Allow));
    assert_eq!(world.judge(&world.policy(&[(Ask, "Unsandboxed")]), &fetch).inside, Ask);
    assert_eq!(world.judge(&world.policy(&[(Deny, "Unsandboxed")]), &shell("git fetch")).sandboxed, Deny);
    for command in ["sh -c 'git pull'", "env git pull", "/usr/bin/git pull"] {
        assert_eq!(world.judge(&world.policy(&[]), &Call::Unsandboxed { command: command.into() }).inside, Ask);
    }
    world.write("shop/.git/config", "");
    assert_eq!(world.judge(&world.policy(&[]), &fetch).inside, Ask);
}

#[test]
fn tools_and_edits_are_asked_about_only_for_harm() {
    let world = world();
    let delete = |path: &str| Call::Edit { writes: Vec::new(), deletes: vec![path.into()] };
    for (call, expected) in [
        (tool("mcp__db__query"), Allow),
        (tool("mcp__db__drop_table"), Ask),
        (tool("mcp__cloud__deployService"), Ask),
        (delete("README.md"), Allow),
        (delete("src"), Ask),
        (Call::Unread { why: "it is too large".into() }, Ask),
    ] {
        assert_eq!(world.judge(&world.policy(&[]), &call).inside, expected, "{call:?}");
    }
}

#[test]
fn only_commands_that_need_a_login_or_a_socket_leave() {
    let leaves = |command: &str| needs_outside(&command.split(' ').map(String::from).collect::<Vec<_>>());
    for command in
        ["git push", "git -C x pull", "git -c a=b fetch", "gh pr view", "ssh x --help", "gh pr create -b --help"]
    {
        assert!(leaves(command), "{command}");
    }
    for command in ["git status", "git -C push log", "git commit -m push", "gh", "gh pr --help", "ssh -V", "npm test"] {
        assert!(!leaves(command), "{command}");
    }
}

#[test]
fn a_connection_needs_a_network_rule() {
    let world = World::new();
    let policy = world.parse(
        "allow = ['Network(a.example)', 'Network(*.b.example)', 'Network(c.example:8443)', 'Network(d.example:*)', \
                  'WebFetch(domain:e.example)']
         ask = ['WebFetch(domain:ask.b.example)']
         deny = ['WebFetch(domain:no.b.example)', 'Network(never.b.example)']",
    );
    let connect = |host: &str, port| world.analyse(&Call::Connect { host: host.into(), port });
    for (host, port, expected) in [
        ("A.example.", 443, Allow),
        ("a.example", 80, Allow),
        ("a.example", 22, Ask),
        ("x.a.example", 443, Ask),
        ("x.b.example", 443, Allow),
        ("b.example", 443, Ask),
        ("x/.b.example", 443, Ask),
        ("c.example", 8443, Allow),
        ("c.example", 443, Ask),
        ("d.example", 22, Allow),
        ("e.example", 443, Ask),
        ("ask.b.example", 443, Ask),
        ("no.b.example", 443, Deny),
        ("never.b.example", 22, Deny),
    ] {
        let judgement = policy.judge(&connect(host, port), SHOP);
        assert_eq!([judgement.verdict, judgement.inside], [expected; 2], "{host}:{port}");
    }
    for (port, rule) in [(443, "Network(e.example)"), (22, "Network(e.example:22)")] {
        let offers = policy.sandboxed_offers(&connect("e.example", port), SHOP);
        assert_eq!(offers.iter().map(|offer| offer.rules.join(" ")).collect::<Vec<_>>(), [rule]);
    }
    let offers = policy.sandboxed_offers(&connect("pypi.org", 443), SHOP);
    let rules: Vec<_> = offers.iter().map(|offer| offer.rules.join(" ")).collect();
    assert_eq!(rules, ["Network(pypi.org)", "Network(registries)"]);
    let with_registries = policy.with_allows(&offers[1].rules);
    for (host, port, expected) in [("index.crates.io", 443, Allow), ("pypi.org", 22, Ask), ("github.com", 443, Ask)] {
        assert_eq!(with_registries.judge(&connect(host, port), SHOP).inside, expected, "{host}:{port}");
    }
    for rule in ["Network(https://a.example)", "Network(a.example:70000)", "Network(a*.example)"] {
        assert!(Policy::parse(format!("deny = ['{rule}']").as_bytes(), &world.rule_roots).is_err(), "{rule}");
    }
}
