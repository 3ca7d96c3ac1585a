//! How often guard mode interrupts real agents. Their calls are in the folder that `WICKET_CORPUS` names.

use std::fs::{self, File};
use std::io::read_to_string;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use tempfile::TempDir;

use super::SHOP;
use crate::{Call, CallContext, DEFAULTS, Policy, RuleRoots, Verdict, analyse};

#[test]
fn guard_mode_interrupts_no_more_of_the_corpus_than_the_first_release_did() {
    let Some(folder) = std::env::var_os("WICKET_CORPUS") else {
        eprintln!("skipped: WICKET_CORPUS is not set");
        return;
    };
    let calls = std::env::var("WICKET_CORPUS_CALLS").map_or(MEASURED_CALLS, |calls| calls.parse().unwrap());
    let mut worse = Vec::new();
    for (name, released) in RELEASED {
        let interrupted = interruptions(&Path::new(&folder).join(name), calls);
        let measured = interrupted.iter().filter(|line| **line < MEASURED_CALLS).count();
        if measured > released {
            worse.push(format!("{name}: {measured} interruptions, and the first release had {released}"));
        }
    }
    assert!(worse.is_empty(), "{}", worse.join("\n"));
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

/// Prints each of the first `calls` calls that guard mode holds or denies, and returns the lines of those it holds.
fn interruptions(file: &Path, calls: usize) -> Vec<usize> {
    let scratch = TempDir::new().unwrap();
    let home = scratch.path().join("home");
    let rule_roots = RuleRoots { user_home: Some(home.clone()), wicket_home: home.join(".wicket") };
    let policy = Policy::parse(DEFAULTS.as_bytes(), &rule_roots).unwrap();
    let text = read_to_string(MultiGzDecoder::new(File::open(file).unwrap())).unwrap();
    let (mut judged, mut denied, mut held) = (0_u32, 0, Vec::new());
    for (number, line) in text.lines().take(calls).enumerate() {
        let recorded: Recorded = serde_json::from_str(&line.replace(RECORDED_HOME, home.to_str().unwrap())).unwrap();
        if !recorded.cwd.starts_with(&recorded.root) || !recorded.root.starts_with(&home) {
            continue;
        }
        make_repository(&recorded.root);
        fs::create_dir_all(&recorded.cwd).unwrap();
        let analysis = analyse(&recorded.call(), &CallContext::new(&recorded.cwd, &recorded.root, Some(home.clone())));
        let judgement = policy.judge(&analysis, SHOP);
        judged += 1;
        match judgement.verdict {
            Verdict::Deny => denied += 1,
            Verdict::Ask if judgement.caught || judgement.must_ask => held.push(number),
            _ => continue,
        }
        println!("{number}\t{:?}\t{:?}\t{:?}", judgement.verdict, analysis.risks(), judgement.reason);
    }
    assert!(judged > 0, "{} holds no call to judge", file.display());
    let percent = 100.0 * held.len() as f64 / f64::from(judged);
    println!("== {}: {} of {judged} calls held ({percent:.1}%), and {denied} denied", file.display(), held.len());
    held
}

fn make_repository(root: &Path) {
    if !root.join(".git").exists() {
        fs::create_dir_all(root.join(".git/objects")).unwrap();
        fs::create_dir_all(root.join(".git/refs")).unwrap();
        fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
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
/// Of each file, from its start.
const MEASURED_CALLS: usize = 1500;
/// How many of those calls the first release held, counted in the same way.
const RELEASED: [(&str, usize); 2] = [("entire-cli.jsonl.gz", 21), ("agentv.jsonl.gz", 153)];
