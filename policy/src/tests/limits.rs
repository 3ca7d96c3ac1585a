use std::thread;

use super::{SHOP, World, shell};
use crate::analysis::{Access, Action, Command, Part, Touch, Tree};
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
        assert_eq!(verdict("cd a; ".repeat(15 + past)), expected);
        assert_eq!(verdict(format!("ls {}>/dev/null", "9".repeat(9 + past))), expected);
        assert_eq!(verdict(format!("echo {{{}a}}", "a,".repeat(63 + past))), expected);
        assert_eq!(verdict(format!("echo {}", "{a,b}".repeat(6 + past))), expected);
    }
    // Depth is given back, and a script inside another may be as long.
    assert_eq!(verdict("(ls); ".repeat(20)), Verdict::Allow);
    assert_eq!(verdict(format!("echo \"$(ls #{}\n)\"", "x".repeat(60_000))), Verdict::Allow);
}

#[test]
fn limits_on_paths_are_where_the_manual_says() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash', 'Edit']\ndeny = []");
    let verdict = |call: Call| world.judge(&policy, &call).verdict;
    (0..1000).for_each(|n| world.write(&format!("shop/many/{n}"), ""));
    (1..=41).for_each(|n| world.link(&format!("shop/l{n}"), &format!("l{}", n - 1)));
    for (past, expected) in [(0, Verdict::Allow), (1, Verdict::Ask)] {
        assert_eq!(verdict(shell(&format!("cat{}", " /a".repeat(1000 + 1001 * past)))), expected);
        assert_eq!(verdict(shell(&format!("cat /{}", "a".repeat(4095 + past)))), expected);
        assert_eq!(verdict(shell(&format!("cat l{}", 40 + past))), expected);
        assert_eq!(verdict(shell("cat many/*")), expected);
        assert_eq!(verdict(Call::Edit { writes: vec!["a".into(); 200 + past], deletes: Vec::new() }), expected);
        world.write("shop/many/more", "");
    }
    assert_eq!(verdict(shell(&format!("unknown /{}", "a".repeat(5000)))), Verdict::Allow);
}

#[test]
fn a_denial_that_there_is_no_time_to_reach_is_no_allow() {
    let world = World::new();
    for (count, expected) in [(1000, Verdict::Deny), (1200, Verdict::Ask)] {
        let policy =
            world.parse(&format!("allow = ['Bash']\ndeny = [{}'Bash(echo *)']", "'Bash(echo x)', ".repeat(count)));
        let judgement = world.judge(&policy, &shell(&format!("echo {}", "x".repeat(60_000))));
        assert_eq!((judgement.verdict, judgement.must_ask), (expected, expected == Verdict::Ask));
    }
}

#[test]
fn no_field_of_a_part_is_larger_in_json_than_it_is_weighed() {
    let large = || "\u{1}".repeat(1000);
    let touch = |path, via, files| Touch {
        is_scratch: true,
        access: Access::Unknown,
        path,
        via,
        tree: Some(Tree { files, ..Tree::default() }),
        ids: vec![Some((u64::MAX, u64::MAX)); 3],
        is_unshown: true,
        is_personal: true,
        is_temporary: true,
    };
    let command = Command { words: vec![large()], aliases: vec![large()], ..Command::default() };
    for action in [Action::Command(command), Action::Tool { name: large(), subject: Some(large()) }] {
        let touches = vec![touch(large(), vec![large()], vec![large()]); 20];
        let part = Part { touches, hosts: vec![large()], doubt: Some(large()), ..Part::new(&large(), action) };
        assert!(serde_json::to_string(&part).unwrap().len() <= part.json_size());
    }
}

#[test]
fn a_forged_analysis_is_not_allowed() {
    let world = World::new();
    let policy = world.policy(&[]);
    let honest = world.analyse(&shell("ls"));
    let many = Analysis { parts: vec![honest.parts[0].clone(); 218], ..honest.clone() };
    let heavy = Part { text: "x".repeat(256 * 1024), ..honest.parts[0].clone() };
    let heavy = Analysis { parts: vec![heavy], ..honest.clone() };
    let empty = Analysis { parts: Vec::new(), ..honest };
    for forged in [many, heavy, empty] {
        assert_eq!(policy.judge(&forged, SHOP).verdict, Verdict::Ask);
        assert_eq!(policy.always(&forged, SHOP), None);
    }
}
