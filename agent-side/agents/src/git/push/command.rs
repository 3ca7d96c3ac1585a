//! Finds the pushes in a shell command, and whatever before them could change what they push.

use std::path::Path;

use wicket_policy::{Analysis, Step};

use super::Untold;

pub(super) struct Push<'a> {
    /// Those after `push`.
    pub(super) arguments: &'a [String],
    /// Each folder in which git may run, after any `cd` and `-C`.
    pub(super) folders: Vec<&'a str>,
}

/// A call of git, taken apart.
struct Git<'a> {
    subcommand: &'a str,
    arguments: &'a [String],
    /// Whether nothing before the subcommand changes which repository, settings or user it has, but for `-C`.
    is_plain: bool,
}

pub(super) fn pushes<'a>(command: &str, analysis: &'a Analysis) -> Vec<Result<Push<'a>, Untold>> {
    let steps: Vec<_> = analysis.steps().collect();
    // In a loop, what stands after a push also runs before it.
    let has_loop = command.split(|it: char| it.is_whitespace() || it == ';').any(|word| word == "do");
    let mut pushes = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let Some(git) = Git::of(step).filter(|git| git.subcommand == "push") else { continue };
        // A wrapper's step holds the words of the command that it starts, which is a step of its own.
        if !step.words.first().is_some_and(|program| is_git(program)) && runs_again(&git, &steps[at + 1..]) {
            continue;
        }
        let others = steps[..at].iter().chain(steps[at + 1..].iter().filter(|_| has_loop));
        pushes.push(check(step, &git, &others.collect::<Vec<_>>()));
    }
    pushes
}

fn check<'a>(step: &Step<'a>, git: &Git<'a>, earlier: &[&Step<'_>]) -> Result<Push<'a>, Untold> {
    if earlier.iter().filter_map(|step| Git::of(step)).any(|git| git.subcommand == "commit") {
        return Err(Untold("The command commits first, so what it would push cannot be told yet.".into()));
    }
    if !git.is_plain {
        return Err(Untold::because("git is run with other settings, or through another program"));
    }
    if !step.is_certain {
        return Err(Untold::because("part of the command is only known when it runs"));
    }
    let names_refs = git.arguments.iter().filter(|it| !it.starts_with('-')).count() > 1;
    for step in earlier {
        let sets_upstream = Git::of(step).is_some_and(|git| git.subcommand == "push" && git.sets_upstream());
        if !leaves_refs_alone(step) || (sets_upstream && !names_refs) {
            let name = Git::of(step).map(|git| format!("git {}", git.subcommand));
            let name = name.or_else(|| step.words.first().cloned()).map(|name| format!("runs `{name}`"));
            let name = name.unwrap_or_else(|| "does something else".into());
            return Err(Untold::because(&format!("the command {name} first, which may change what is pushed")));
        }
    }
    Ok(Push { arguments: git.arguments, folders: step.reads.clone() })
}

fn leaves_refs_alone(step: &Step<'_>) -> bool {
    if !step.is_certain {
        return false;
    }
    let Some(program) = step.words.first() else {
        let is_gits = |path: &&str| path.contains(".git") || path.contains("/git/");
        return !step.writes.iter().any(is_gits);
    };
    let is_harmless_git = Git::of(step).is_some_and(|git| git.is_plain && ["add", "push"].contains(&git.subcommand));
    let is_shell = ["sh", "bash", "zsh"].contains(&name_of(program));
    let runs_its_argument = is_shell && step.words.get(1).is_some_and(|option| option == "-c" || option == "-lc");
    step.only_reads || is_harmless_git || runs_its_argument || HARMLESS_PROGRAMS.contains(&name_of(program))
}

fn runs_again(git: &Git<'_>, later: &[Step<'_>]) -> bool {
    later.iter().filter_map(Git::of).any(|it| it.subcommand == git.subcommand && it.arguments == git.arguments)
}

impl<'a> Git<'a> {
    fn of(step: &Step<'a>) -> Option<Self> {
        // `echo git push` pushes nothing.
        let start = step.words.iter().position(|word| is_git(word)).filter(|start| *start == 0 || !step.only_reads)?;
        let (mut rest, mut is_plain) = (&step.words[start + 1..], start == 0);
        loop {
            let (word, after) = rest.split_first()?;
            if !word.starts_with('-') {
                return Some(Self { subcommand: word, arguments: after, is_plain });
            }
            is_plain &= ["-C", "--no-pager", "-P"].contains(&word.as_str());
            rest = if OPTIONS_WITH_VALUE.contains(&word.as_str()) { after.get(1..)? } else { after };
        }
    }

    fn sets_upstream(&self) -> bool {
        let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
        self.arguments.iter().any(|word| word == "--set-upstream" || (is_short(word) && word.contains('u')))
    }
}

fn is_git(word: &str) -> bool {
    name_of(word) == "git"
}

fn name_of(program: &str) -> &str {
    Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

const OPTIONS_WITH_VALUE: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
/// They change only the shell's own state, which the analysis follows, or start commands that are steps of their own.
const HARMLESS_PROGRAMS: [&str; 5] = ["cd", "set", "time", "timeout", "command"];
