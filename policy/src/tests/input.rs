//! A program's input is part of what it runs.

use super::{SHOP, World, shell};
use crate::Verdict::Allow;

const WITH_INPUT: [&str; 12] = [
    "python3 - <<'E'\nprint(1)\nE",
    "python3 - <<< 'print(1)'",
    "python3 - < README.md",
    "python3 - < <(cat README.md)",
    "cat README.md | timeout 5 python3 -",
    "echo 1 | node",
    "echo 1 | { true; node; }",
    "(node) < README.md",
    "bash -c node <<< 1",
    "echo 1 > >(node)",
    "psql shop <<E\nselect 1\nE",
    "node <(echo 1)",
];

#[test]
fn a_rule_for_the_command_alone_does_not_allow_it_and_none_is_offered() {
    let world = World::new();
    let rules = ["Bash(python3 -)", "Bash(node)", "Bash(psql shop)", "Bash(node /dev/stdin)", "Bash(exec)"];
    let policy = world.policy(&rules.map(|rule| (Allow, rule)));
    for command in WITH_INPUT.into_iter().chain(["exec < README.md; node"]) {
        world.expect(&policy, [("ask", shell(command))]);
        assert_eq!(world.policy(&[]).always(&world.analyse(&shell(command)), SHOP), None, "{command}");
    }
    let without_input = ["node", "node < /dev/null", "node | cat", "cat < README.md; node", "psql shop 2>&1"];
    world.expect(&policy, without_input.map(|command| ("allow", shell(command))));
}

#[test]
fn a_rule_that_takes_any_arguments_takes_any_input() {
    let world = World::new();
    let policy = world.policy(&["Bash(python3 *)", "Bash(node *)", "Bash(psql shop:*)"].map(|rule| (Allow, rule)));
    world.expect(&policy, WITH_INPUT.map(|command| ("allow", shell(command))));
}

#[test]
fn the_input_of_a_filter_is_only_data() {
    let world = World::new();
    let policy = world.policy(&[]);
    for (command, is_offered) in [
        ("ls | awk '{print $1}'", true),
        ("ls | tee out.txt", true),
        ("ls | python3 -m json.tool", true),
        ("git commit -F - <<E\nTidy\nE", true),
        ("ls | awk -f -", false),
        ("ls | sed -f - README.md", false),
    ] {
        assert_eq!(policy.always(&world.analyse(&shell(command)), SHOP).is_some(), is_offered, "{command}");
    }
}
