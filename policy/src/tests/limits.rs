use std::thread;

use super::{World, shell};
use crate::{Analysis, Call, Verdict};

/// Whether each is asked about even where everything is allowed, on a 2 MiB stack.
fn assert_held(commands: Vec<String>) {
    let run = move || {
        let world = World::new();
        let policy = world.policy(&[(Verdict::Allow, "Bash")]);
        for command in commands {
            let judgement = world.judge(&policy, &shell(&command));
            assert!(judgement.caught, "{} bytes: {:.60}: {}", command.len(), command, judgement.reason);
        }
    };
    thread::Builder::new().stack_size(2 * 1024 * 1024).spawn(run).unwrap().join().unwrap();
}

#[test]
fn deep_nesting_is_asked_about() {
    let pairs = [
        ("$(", ")"),
        ("echo \"$(", ")\""),
        ("(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("`", "`"),
        ("${", "}"),
        ("${a:-", "}"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("$[", "]"),
        ("a[", "]"),
        ("cat <(", ")"),
        ("env ", ""),
        ("sudo nice ", ""),
        ("eval ", ""),
        ("xargs ", ""),
        ("coproc ", ""),
        ("f() { ", "; }"),
        ("if true; then ", "; fi"),
        ("while true; do echo done; ", "; done"),
        ("case a in a) ", " ;; esac"),
        ("case a in a) echo esac; ", "\nesac"),
        ("{a,", "}"),
    ];
    let mut commands = Vec::new();
    for count in [70, 127, 1000, 8000, 100_000] {
        for (open, close) in pairs.into_iter().filter(|(open, _)| count > 8000 || *open != "`") {
            commands.push(format!("{}ls{}", open.repeat(count), close.repeat(count)));
            commands.extend((open != "{a,").then(|| format!("{}ls", open.repeat(count))));
        }
        commands.push(format!("[[ {} a ]]", "! ".repeat(2 * count)));
    }
    commands.push("sh -c ".repeat(100_000));
    commands.push((0..14).fold("ls".to_owned(), |inner, _| {
        format!("env sh -c \"{}\"", inner.replace('\\', r"\\").replace('"', "\\\""))
    }));
    assert_held(commands);
}

#[test]
fn the_worst_input_within_the_limits_ends() {
    assert_held(vec![
        format!("{}{}{}", "case a in a) ".repeat(4), "( ".repeat(6), "ls; ".repeat(1000)),
        format!("{}{} ;", "(".repeat(6), "a ".repeat(4000)),
        format!("[[ a{} ]]", " && a".repeat(2000)),
        format!("{}{}=1", "a[".repeat(6), "b".repeat(1000)),
        format!("{} a ]]", "[[ ( ".repeat(6)),
        format!("echo {}", "{a,b}".repeat(5000)),
        format!("cat {}", "[".repeat(60_000)),
        format!("cat {}", "a/".repeat(30_000)),
        format!("cat {}", "'\"\\' ".repeat(3000)),
        "cd a; cd b; ".repeat(50),
        "ls; ".repeat(201),
        "ls 99999999999999999999>/dev/null".to_owned(),
        "ls\u{a0}-l".to_owned(),
        "ls\r".to_owned(),
        "echo \u{e000}0\u{e000}".to_owned(),
    ]);
}

#[test]
fn limits_are_where_the_manual_says() {
    let world = World::new();
    let policy = world.policy(&[]);
    let verdict = |command: String| world.judge(&policy, &shell(&command)).verdict;
    for (past, expected) in [(0, Verdict::Allow), (1, Verdict::Ask)] {
        assert_eq!(verdict(format!("ls #{}", "x".repeat(64 * 1024 - 4 + past))), expected);
        assert_eq!(verdict("ls; ".repeat(200 + past)), expected);
        assert_eq!(verdict(format!("{}ls", "env ".repeat(15 + past))), expected);
        assert_eq!(verdict(format!("{}ls{}", "( ".repeat(6 + past), " )".repeat(6 + past))), expected);
    }
}

#[test]
fn a_large_project_can_be_searched_until_a_rule_could_match_what_is_not_listed() {
    let world = World::new();
    (0..400).for_each(|n| world.write(&format!("shop/src/{n}{}", "x".repeat(200)), ""));
    let search = Call::Search { path: ".".into(), glob: None };
    for call in [shell("rg foo"), search] {
        assert_eq!(world.judge(&world.policy(&[]), &call).verdict, Verdict::Allow);
        assert!(world.judge(&world.policy(&[(Verdict::Deny, "Read(*.pem)")]), &call).caught);
    }
}

#[test]
fn a_forged_analysis_is_not_allowed() {
    let world = World::new();
    let policy = world.policy(&[]);
    let honest = world.analyse(&shell("ls"));
    let many = Analysis { parts: vec![honest.parts[0].clone(); 10_000], ..honest.clone() };
    let empty = Analysis { parts: Vec::new(), ..honest };
    for forged in [many, empty] {
        assert_eq!(policy.judge(&forged, "shop").verdict, Verdict::Ask);
        assert_eq!(policy.always(&forged, "shop"), None);
    }
}
