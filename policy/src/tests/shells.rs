//! Compares the analysis with real shells: a script that is allowed never runs a denied program or makes a file.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rand::prelude::*;

use super::{World, shell};
use crate::Verdict;

/// In each, `bad` is only text, and a small slip would make it a command.
const HARMLESS: &[&str] = &[
    "echo ' ; bad '",
    "echo \" ; bad \"",
    "echo \" \\$( bad ) \"",
    "echo \" \\` bad \\` \"",
    "echo ' $( bad ) '",
    "echo $' \\\\ ; bad '",
    "echo a \\; bad",
    "echo a \\\n bad",
    "echo a # ; bad",
    "echo a # \n echo bad",
    "echo a # ] ) } ; bad",
    "echo <<E \n bad \nE\n",
    "echo <<'E' \n $( bad ) \nE\n",
    "echo <<-E \n\t \\$( bad ) \n\tE\n",
    "echo <<E <<'F' \n a \nE\n $( bad ) \nF\n",
    "echo <<< ' $( bad ) '",
    "x=$( echo <<'E' \n ) ; bad \nE\n)",
    "x=$( echo ' ) ; bad ' )",
    "x=$( echo a # ) ; bad \n)",
    "x=` echo ' ; bad ' `",
    "x=` echo \\\\; bad `",
    "x=\" $( echo \" ; bad \" ) \"",
    "x=$( case a in a) echo bad ;; esac )",
    "x=' bad ' ; echo",
    "x=$(( 1 + 2 )) ; echo bad",
    "case bad in a | bad ) echo ;; esac",
    "if true ; then echo bad ; fi",
    "for x in bad ; do echo ; done",
    "{ echo } bad ; }",
    "{ echo a always { bad ; }",
    "( echo bad ) && echo bad",
    "[[ a == ' $( bad ) ' ]]",
    "echo <( echo bad )",
    "echo {a,bad} 2>&1 bad",
    "eval ' echo \" ; bad \" '",
    "command echo bad",
    "command -v bad",
    "time echo bad",
    "printf %s ' x[$(bad)] '",
    "x=1 ; printf %s ' x[$(bad)] '",
    "x=1 ; test ' x[$(bad)] ' = 1",
    "test -n ' x[$(bad)] '",
    "export y=' x[$(bad)] '",
];

/// No `/`, so nothing outside the folder can be named, and no `while` or `until`, so every script ends.
const PIECES: &[&str] = &[
    "'", "\"", "`", "\\", "\\\n", "\n", "\t", " ", ";", ";;", "&&", "|", "#", "$", "$(", "${", "$((", "$'", "(", ")",
    "{", "}", "[", "]", "[[ ", " ]]", "<", ">", "<<", "<<E", "E", "\nE\n", "-", "=", ",", "!", "*", "x", "$x",
    "\"$x\"", "x=", "2", "bad", " bad ", "echo ", "eval ", "case ", " esac", "-v ", "-i ", "--", "x[", "x=(", "@(",
    " # ", "=~", "- ", "noglob ", "-t ", "exit ", " -eq ", "&", "~", "%", "^", ":", "?",
];

fn mutated(seed: u64) -> String {
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut script = (*HARMLESS.choose(rng).unwrap()).to_owned();
    if rng.random_bool(0.3) {
        script = format!("{script}\n{}", HARMLESS.choose(rng).unwrap());
    }
    for _ in 0..rng.random_range(1..=4) {
        let at = rng.random_range(0..=script.len());
        let end = script.len().min(at + [0, 0, 1, 2].choose(rng).unwrap());
        script.replace_range(at..end, if rng.random_bool(0.25) { "" } else { PIECES.choose(rng).unwrap() });
    }
    script
}

/// A builtin, after a variable that runs `bad` wherever its name is taken for arithmetic.
fn with_trap(seed: u64) -> String {
    const COMMANDS: &str = "echo @,printf @,test @,[ @ ],[[ @ ]],cd @,pwd @,type @,which @,command @,set @,@ true";
    const WORDS: &str = "x x x x 1 infinity - -- ! -t -v -o -n -a -eq -lt = %s %d %c %*s COLUMNS=x LINES=x TERM=x";
    let rng = &mut StdRng::seed_from_u64(seed);
    let words: Vec<_> = (0..rng.random_range(1..=4)).map(|_| WORDS.split(' ').choose(rng).unwrap()).collect();
    let command = COMMANDS.split(',').choose(rng).unwrap().replace('@', &words.join(" "));
    format!("x='path[$(bad)]' infinity=x; {command}")
}

/// Assignments that a shell may or may not make, around a command that a variable names.
fn with_variable(seed: u64) -> String {
    const STEPS: &str = "x=bad,x=echo,x=echo,x=echo,y=bad,y=echo,y=$x,z=bad,true,x=$y,$x,\"$x\",export x=bad,x=bad true,x=echo :,\
        x=bad y=$x,read x <<< bad,continue,break,unset x,readonly x,x=echo <none";
    const PLACES: &str = "@,@,@,( @ ),{ @; },@ | true,true | @,@ & true,true && @,false && @,true || @,false || @,\
        false && @ || @,if false; then @; else @; fi,case a in b) @;; a) @;; esac,z=$( @ ),\
        for z in a b; do @; @; @; done,for x in echo; do @; done,for x in bad; do @; done,{ @; } <none";
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut script = format!("x={}; ", ["bad", "echo", "echo"].choose(rng).unwrap());
    for _ in 0..rng.random_range(1..=2) {
        let mut place = PLACES.split(',').choose(rng).unwrap().to_owned();
        while place.contains('@') {
            place = place.replacen('@', STEPS.split(',').choose(rng).unwrap(), 1);
        }
        script += &format!("{place}; ");
    }
    script + "$x"
}

#[test]
fn bash_runs_nothing_that_the_analysis_missed() {
    compare_with("/bin/bash");
}

#[test]
fn dash_runs_nothing_that_the_analysis_missed() {
    compare_with("/bin/dash");
}

#[test]
fn zsh_runs_nothing_that_the_analysis_missed() {
    compare_with("/bin/zsh");
}

fn compare_with(program: &str) {
    let mut world = World::new();
    let (programs, folder) = (world.home.join("programs"), world.home.join("empty"));
    world.write("programs/bad", "#!/bin/sh\n: >\"$HOME/ran\"\n");
    fs::set_permissions(programs.join("bad"), fs::Permissions::from_mode(0o700)).unwrap();
    fs::create_dir(&folder).unwrap();
    (world.call_context.cwd, world.call_context.project) = (folder.clone(), folder.clone());
    let defaults = world.policy(&[]);
    let all_but_bad = world.parse("allow = ['Bash']\ndeny = ['Bash(bad *)']");
    let has_effect = |script: &str| {
        let mut command = Command::new(program);
        command.args(["-c", "--", script]).env_clear().env("PATH", &programs).env("HOME", &folder);
        // The pipes close only when the script's background jobs have ended too.
        command.current_dir(&folder).stdin(Stdio::null()).output().unwrap();
        fs::read_dir(&folder).unwrap().map(|file| fs::remove_file(file.unwrap().path()).unwrap()).count() > 0
    };
    assert!(has_effect("x=$(bad)") && has_effect("echo >x"));
    assert_eq!(HARMLESS.iter().find(|script| has_effect(script)), None);

    let count = std::env::var("WICKET_SEEDS").map_or(50, |seeds| seeds.parse().unwrap()) * SCRIPTS_PER_SEED;
    let compare = |policy, scripts: BTreeSet<String>| {
        let is_allowed = |script: &&String| world.judge(policy, &shell(script)).verdict == Verdict::Allow;
        let allowed: Vec<_> = scripts.iter().filter(is_allowed).collect();
        println!("{program}: {} of {} scripts were allowed, and run", allowed.len(), scripts.len());
        assert!(allowed.len() > scripts.len() / 10);
        let missed: Vec<_> = allowed.iter().filter(|script| has_effect(script)).collect();
        assert!(missed.is_empty(), "{missed:#?}");
    };
    compare(&all_but_bad, (0..count).map(mutated).collect());
    let with_reads = world.parse("allow = ['Bash', 'Read']\ndeny = ['Bash(bad *)']");
    compare(&with_reads, (0..count / 5).map(with_variable).collect());
    compare(&defaults, (0..count / 2).map(with_trap).collect());
}

const SCRIPTS_PER_SEED: u64 = 100;
