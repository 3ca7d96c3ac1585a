use super::{SHOP, World, edit, fetch, read, shell, table, tool};
use crate::{DEFAULTS, Section, Verdict, add_rules};

#[test]
fn what_is_offered_allows_the_call_in_that_fleet_only() {
    let world = World::new();
    let policy = world.policy(&[]);
    let others = [edit("a [b]*{c,d}.rs"), read("~/notes.txt"), fetch("https://docs.rs/x"), tool("mcp__a__b")];
    let mut offered = 0;
    for call in table::rows().iter().map(|(_, _, command)| shell(command)).chain(others) {
        let analysis = world.analyse(&call);
        let judgement = policy.judge(&analysis, SHOP);
        let Some(rules) = policy.always(&analysis, SHOP) else {
            let fits_no_rule =
                analysis.parts.iter().any(|part| part.doubt.is_some()) || judgement.reason.contains("with input");
            assert!(judgement.verdict != Verdict::Ask || judgement.caught || fits_no_rule, "{call:?}");
            continue;
        };
        assert_eq!(judgement.verdict, Verdict::Ask, "{call:?}");
        let widened =
            world.parse(&add_rules(DEFAULTS, Section::Fleet("shop"), Verdict::Allow, &rules, "desk").unwrap());
        assert_eq!(widened.judge(&analysis, SHOP).verdict, Verdict::Allow, "{call:?}");
        assert_eq!(widened.judge(&analysis, crate::Scope::new("api", "/api")).verdict, Verdict::Ask, "{call:?}");
        offered += 1;
    }
    assert!(offered > 80);
}

#[test]
fn what_is_offered_is_narrow() {
    let world = World::new();
    let policy = world.policy(&[(Verdict::Ask, "Bash(make deploy)")]);
    for (call, expected) in [
        (shell("npm test -- --watch"), "Bash(npm test *)"),
        (shell("ls && npm run lint > out.txt"), "Edit(./out.txt) Bash(npm run lint *)"),
        (shell("npm run --silent lint"), "Bash(npm run --silent lint)"),
        (shell("pytest -x; python -m pytest -x"), "Bash(pytest *) Bash(python -m pytest *)"),
        (shell("python3 x.py"), "Bash(python3 x.py)"),
        (shell("sudo npm test"), "Bash(sudo npm test)"),
        (shell("npx jest"), "Bash(npx jest)"),
        (shell("git commit --amend"), "Bash(git commit --amend)"),
        (shell("rm '*' 'a b'"), r"Bash(rm \* 'a b')"),
        (fetch("https://Docs.rs:443/x"), "WebFetch(domain:docs.rs)"),
        (shell("make deploy"), ""),
        (shell("make $X"), ""),
        (shell("a; b; c; d; e; f"), ""),
        (shell(&"x".repeat(300)), ""),
        (read("~"), ""),
        (tool("Bash"), ""),
        (tool("mcp__server"), ""),
        (tool("mcp__server__*"), ""),
    ] {
        assert_eq!(policy.always(&world.analyse(&call), SHOP).unwrap_or_default().join(" "), expected);
    }
}
