//! What guard mode holds, and what it lets pass.

use super::table::letter;
use super::{SHOP, World, shell};
use crate::{Risk, Verdict};

#[test]
fn guard_mode_holds_harm_and_passes_its_look_alikes() {
    let world = World::new();
    let policy = world.policy(&[]);
    let rows = include_str!("harm.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut wrong = Vec::new();
    for (expected, command) in rows.map(|row| row.split_once(' ').unwrap()) {
        let analysis = world.analyse(&shell(&command.trim_start().replace('⏎', "\n")));
        let judgement = policy.judge(&analysis, SHOP);
        let letters: String = analysis.risks().into_iter().map(letter).collect();
        let is_held = judgement.verdict == Verdict::Ask && judgement.caught;
        let is_right = match expected {
            "deny" => judgement.verdict == Verdict::Deny,
            "pass" => judgement.verdict != Verdict::Deny && !is_held,
            "hold" => is_held,
            risks => {
                (is_held || judgement.verdict == Verdict::Deny) && risks.chars().all(|risk| letters.contains(risk))
            }
        };
        if !is_right {
            wrong.push(format!("{expected} {command}: has [{letters}]. {}", judgement.reason));
        }
    }
    assert!(wrong.is_empty(), "{} rows are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn the_statements_in_a_file_count_for_the_client_that_runs_it() {
    let world = World::new();
    world.write("shop/a.sql", "-- Start afresh\nDROP TABLE orders;");
    world.write("shop/b.sql", "SELECT 'DROP TABLE orders';");
    for command in [
        "psql -f # shop",
        "psql --file=#",
        "mysql shop < #",
        "cat # | psql shop",
        "sqlite3 x.db '.read #'",
        "mysql -e 'source #;'",
    ] {
        let deletes = |file| world.analyse(&shell(&command.replace('#', file))).risks().contains(&Risk::Deletes);
        assert_eq!((deletes("a.sql"), deletes("b.sql")), (true, false), "{command}");
    }
}

#[test]
fn a_deny_rule_sees_the_command_inside_an_unknown_wrapper() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash']\ndeny = ['Bash(bad *)', 'Bash(git push *)']");
    let verdict = |command: &str| world.judge(&policy, &shell(command)).verdict;
    for command in [
        "rtk bad x",
        "rtk proxy bad",
        "zorp git push",
        "zorp --quiet -n 3 git push origin",
        "zorp exec -- bad x",
        "zorp exec bad x",
        "mise x node@22 -- bad",
        "docker exec -u root web bad x",
        "kubectl exec web -- bad",
        "ssh -p 22 example.com 'cd x && bad'",
        "zorp --command 'bad x'",
        "python3 -c \"import os; os.system('bad x')\"",
        "node -e \"require('child_process').spawnSync('git', ['push'])\"",
    ] {
        assert_eq!(verdict(command), Verdict::Deny, "{command}");
    }
    for command in ["zorp bad", "make bad", "npm run bad", "cargo test -- bad", "docker exec bad ls", "rtk grep bad x"]
    {
        assert_eq!(verdict(command), Verdict::Allow, "{command}");
    }
}

#[test]
fn npx_downloads_only_what_the_project_lacks() {
    let world = World::new();
    world.write("shop/node_modules/.bin/lint", "");
    let downloads = |command| world.analyse(&shell(command)).risks().contains(&Risk::RunsDownloadedCode);
    for command in ["npx lint .", "bunx lint", "cd src && npx -y lint"] {
        assert!(!downloads(command), "{command}");
    }
    for command in ["npx other", "npx lint@latest", "npx -p other lint", "npx --package=other lint", "cd ..; npx lint"]
    {
        assert!(downloads(command), "{command}");
    }
}

#[test]
fn a_long_script_hides_nothing_at_its_end() {
    let world = World::new();
    let policy = world.policy(&[]);
    let filler: String = (0..1200).map(|line| format!("rows.append(('key{line}', 'a.b', \"it's\"))\n")).collect();
    let script = |last| shell(&format!("python3 - <<'E'\n{filler}{last}\nE"));
    assert!(!world.judge(&policy, &script("print(rows)")).caught);
    assert_eq!(world.analyse(&script("shutil.rmtree(x)")).risks(), [Risk::Deletes]);
    assert_eq!(world.judge(&policy, &script("open('.env')")).verdict, Verdict::Deny);
}
