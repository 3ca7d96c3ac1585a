//! How often real agents' calls reach a person, in each way to run them. The calls are in the folder that
//! `WICKET_CORPUS` names, and are only analysed. `WICKET_CORPUS_CALLS=FROM..TO` measures other lines of its files, and
//! `WICKET_CORPUS_LIST=1` prints each call that is asked about.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::read_to_string;
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use tempfile::TempDir;

use crate::{Analysis, Call, CallContext, DEFAULTS, Policy, RuleRoots, Scope, Verdict, analyse};

#[test]
fn no_more_of_the_corpus_reaches_a_person_than_was_measured() {
    let Some(folder) = std::env::var_os("WICKET_CORPUS") else {
        eprintln!("skipped: WICKET_CORPUS is not set");
        return;
    };
    let lines = std::env::var("WICKET_CORPUS_CALLS").map_or(MEASURED_CALLS, |lines| {
        let (from, to) = lines.split_once("..").expect("WICKET_CORPUS_CALLS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let mut worse = Vec::new();
    for (name, limits) in LIMITS {
        let (policy, calls) = load(&Path::new(&folder).join(name), lines.clone());
        assert!(!calls.is_empty(), "{name} holds no call to judge");
        for (mode, limit) in MODES.into_iter().zip(limits) {
            let Tally { asked, denied, rules } = replay(&policy, &calls, mode);
            let percent = 100.0 * asked as f64 / calls.len() as f64;
            println!(
                "== {name} {mode:?}: {asked} of {} asked ({percent:.1}%), {denied} denied, {rules} rules",
                calls.len()
            );
            if lines == MEASURED_CALLS && asked > limit {
                worse.push(format!("{name} {mode:?}: {asked} calls reach a person, and the limit is {limit}"));
            }
        }
    }
    assert!(worse.is_empty(), "{}", worse.join("\n"));
}

/// With `Always`, the owner takes the widest offer of each prompt, while that keeps to [`MAX_RULES`].
#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Sandbox,
    SandboxAlways,
    Ask,
    AskAlways,
    Guard,
}

#[derive(Default)]
struct Tally {
    asked: usize,
    denied: usize,
    rules: usize,
}

/// One line of the corpus.
#[derive(Deserialize)]
struct Recorded {
    tool: String,
    #[serde(alias = "command", alias = "path", alias = "url", default)]
    subject: String,
    cwd: PathBuf,
    root: PathBuf,
}

fn replay(policy: &Policy, calls: &[(Recorded, Analysis)], mode: Mode) -> Tally {
    let mut tally = Tally::default();
    let mut added = BTreeMap::<&str, Vec<String>>::new();
    for (recorded, analysis) in calls {
        let project = recorded.root.to_str().unwrap();
        let rules = added.entry(project).or_default();
        let scope = Scope { run_rules: rules, ..Scope::new("default", project) };
        let judgement = policy.judge(analysis, scope);
        let verdict = match mode {
            Mode::Sandbox | Mode::SandboxAlways => judgement.sandboxed,
            Mode::Guard if judgement.verdict == Verdict::Ask && !judgement.caught => Verdict::Allow,
            Mode::Ask | Mode::AskAlways | Mode::Guard => judgement.verdict,
        };
        tally.denied += usize::from(verdict == Verdict::Deny);
        if verdict != Verdict::Ask {
            continue;
        }
        tally.asked += 1;
        let widest = match mode {
            Mode::SandboxAlways => policy.sandboxed_offers(analysis, scope).pop(),
            Mode::AskAlways => policy.offers(analysis, scope).pop(),
            Mode::Sandbox | Mode::Ask | Mode::Guard => None,
        };
        let mut offered = widest.map(|offer| offer.rules).unwrap_or_default();
        if std::env::var_os("WICKET_CORPUS_LIST").is_some() {
            println!("{mode:?}\t{:?}\t{offered:?}\t{:?}\t{:?}", analysis.risks(), judgement.reason, recorded.subject);
        }
        if tally.rules + offered.len() <= MAX_RULES {
            tally.rules += offered.len();
            rules.append(&mut offered);
        }
    }
    tally
}

/// Leaves out the calls that were made in another project's folder.
fn load(file: &Path, lines: Range<usize>) -> (Policy, Vec<(Recorded, Analysis)>) {
    let scratch = TempDir::new().unwrap();
    let home = scratch.path().canonicalize().unwrap().join("home");
    let rule_roots = RuleRoots { user_home: Some(home.clone()), wicket_home: home.join(".wicket") };
    let policy = Policy::parse(DEFAULTS.as_bytes(), &rule_roots).unwrap();
    let text = read_to_string(MultiGzDecoder::new(File::open(file).unwrap())).unwrap();
    let mut calls = Vec::new();
    for line in text.lines().take(lines.end).skip(lines.start) {
        let line = line.replace(RECORDED_HOME, home.to_str().unwrap());
        let recorded: Recorded = serde_json::from_str(&line).unwrap();
        let worktrees = recorded.root.with_added_extension("worktrees");
        let is_in_project = recorded.cwd.starts_with(&recorded.root) || recorded.cwd.starts_with(&worktrees);
        if !is_in_project || !recorded.root.starts_with(&home) {
            continue;
        }
        make_repository(&recorded.root);
        for rest in line.split(&format!("{}/", worktrees.file_name().unwrap().display())).skip(1) {
            let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next().unwrap();
            if !name.is_empty() {
                super::make_worktree(&recorded.root, &worktrees.join(name));
            }
        }
        fs::create_dir_all(&recorded.cwd).unwrap();
        let analysis = analyse(&recorded.call(), &CallContext::new(&recorded.cwd, &recorded.root, Some(home.clone())));
        calls.push((recorded, analysis));
    }
    (policy, calls)
}

fn make_repository(root: &Path) {
    if !root.join(".git").exists() {
        super::make_repository(root);
    }
}

impl Recorded {
    fn call(&self) -> Call {
        let path = PathBuf::from(&self.subject);
        match self.tool.as_str() {
            "Bash" => Call::Shell { command: self.subject.clone() },
            "Read" | "Glob" => Call::Read { path },
            "Grep" => Call::Search { path, glob: None },
            "Edit" | "Write" => Call::Edit { writes: vec![path], deletes: Vec::new() },
            "Delete" => Call::Edit { writes: Vec::new(), deletes: vec![path] },
            "WebFetch" => Call::Fetch { url: self.subject.clone() },
            other => panic!("the corpus names the unknown tool {other}"),
        }
    }
}

const RECORDED_HOME: &str = "/home/user";
/// Of each file.
const MEASURED_CALLS: Range<usize> = 0..1500;
/// As many as an owner would still look through.
const MAX_RULES: usize = 80;
const MODES: [Mode; 5] = [Mode::Sandbox, Mode::SandboxAlways, Mode::Ask, Mode::AskAlways, Mode::Guard];
/// How many of the measured calls may reach a person, in each of those modes.
const LIMITS: [(&str, [usize; 5]); 2] =
    [("entire-cli.jsonl.gz", [19, 15, 717, 60, 20]), ("agentv.jsonl.gz", [156, 25, 889, 200, 71])];
