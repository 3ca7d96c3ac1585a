use super::{SHOP, World, shell, table};
use crate::Verdict;

/// `§` stands for a command, and `¶` for one in single quotes.
const CONSTRUCTS: &[&str] = &[
    "§\n§",
    "{ §\n} && { §\n}",
    "{ §\n} || §",
    "{ §\n} | { §\n}",
    "{ §\n} & §",
    "! { §\n}",
    "( §\n)",
    "time { §\n} 2>/dev/null",
    "echo \"$( §\n)\"",
    "x=$( §\n)",
    "echo \"${x:-$( §\n)}\"",
    "cat <( §\n) <( §\n)",
    "ls > >( §\n)",
    "cat <<< \"$( §\n)\"",
    "cat <<END#\n$( §\n)\nEND#",
    "if §\nthen §\nfi",
    "if true; then true; elif §\nthen true; else §\nfi",
    "while §\ndo §\ndone",
    "until true; do §\ndone",
    "for x in $( §\n); do §\ndone",
    "case x in a) §\n;; *) §\n;; esac",
    "[[ -n \"$( §\n)\" ]]",
    "f() { §\n}",
    "coproc { §\n}",
    "bash -c ¶",
    "env LANG=C timeout 5 bash -lc ¶",
    "sudo bash -c ¶",
    "eval ¶",
    "ls | xargs bash -c ¶",
    "find . -exec bash -c ¶ \\;",
];

#[test]
fn combining_commands_never_loosens_a_verdict() {
    let world = World::new();
    let policy = world.policy(&[(Verdict::Allow, "Bash(npm test *)"), (Verdict::Ask, "Bash(git log *)")]);
    let judge = |command: &str| world.judge(&policy, &shell(command));
    // A malformed command makes the whole malformed, and `cd` changes what its neighbours mean.
    let usable = |command: &String| !command.contains("cd") && !judge(command).reason.contains("cannot be parsed");
    let pool: Vec<_> = table::rows().into_iter().map(|(_, _, command)| command).filter(usable).collect();
    for seed in 0..3000 {
        let mut random = Random(seed);
        let mut leaves = Vec::new();
        let command = build(&mut random, 1 + seed % 3, &pool, &mut leaves);
        let whole = judge(&command);
        for leaf in leaves {
            let alone = judge(leaf);
            let looser = (whole.verdict, whole.caught) < (alone.verdict, alone.caught);
            assert!(!looser, "seed {seed}: {leaf:?} is looser in {command:?}: {}", whole.reason);
        }
    }
}

#[test]
fn damaged_commands_cause_no_panic() {
    let world = World::new();
    let policy = world.policy(&[]);
    let rows = table::rows();
    let pieces: Vec<_> = "\\ ' \" ` $ $( ( ) { } [ ] , << < > # \n é - -- = ; \u{e000}".split(' ').collect();
    for seed in 0..5000 {
        let mut random = Random(seed);
        let mut command = random.pick(&rows).2.clone();
        for _ in 0..=seed % 3 {
            let places: Vec<_> = command.char_indices().map(|(at, _)| at).chain([command.len()]).collect();
            // What follows stays relative, so that nothing outside the scratch folder is listed.
            let at = *random.pick(&places);
            if !command[at..].starts_with('/') {
                command.insert_str(at, random.pick::<&str>(&pieces));
            }
        }
        policy.always(&world.analyse(&shell(&command)), SHOP);
    }
}

fn build<'a>(random: &mut Random, depth: u64, pool: &'a [String], leaves: &mut Vec<&'a str>) -> String {
    if depth == 0 {
        let leaf = random.pick(pool);
        leaves.push(leaf);
        return leaf.clone();
    }
    let construct = random.pick(CONSTRUCTS);
    let fill = |c| match c {
        '§' => build(random, depth - 1, pool, leaves),
        '¶' => format!("'{}'", build(random, depth - 1, pool, leaves).replace('\'', r"'\''")),
        '#' => depth.to_string(),
        _ => c.to_string(),
    };
    construct.chars().map(fill).collect()
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        &items[usize::try_from((mixed ^ mixed >> 31) % items.len() as u64).unwrap()]
    }
}
