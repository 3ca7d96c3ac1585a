//! Following runs, through the real hook and the real follower, on transcripts in Claude Code's format.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use wicket_pairing::conversation::{FromRun, Item, ToRun};
use wicket_pairing::right::Right;
use wicket_phone::{Phone, RunChannel};

use crate::commands::{in_turns, version};
use crate::gauge::{own_megabytes, peak_megabytes};
use crate::process::{soon, text};
use crate::report::{Target, figure, judge, percentile};
use crate::world::{WICKET, World};
use crate::{crowd, sized};

/// A run whose agent is this process.
struct Run {
    name: String,
    transcript: PathBuf,
    channel: RunChannel,
}

pub(crate) async fn run() {
    let world = crowd::with_phone().await;
    words(&world).await;
    hook_with_long_transcript(&world).await;
    streaming_runs(&crowd::with_phone().await).await;
}

async fn words(world: &World) {
    let (mut run, mut times) = (Run::start(world, "words", 0).await, Vec::new());
    for number in 0..sized(200, 2) {
        // Out of step with the follower's own interval.
        tokio::time::sleep(Duration::from_millis(number % 37)).await;
        let (began, line) = (Instant::now(), format!("Line {number} of the answer.\n"));
        let delta = json!({"hook_event_name": "MessageDisplay", "message_id": "m", "index": number, "final": false, "delta": line});
        let mut hook = hook(world, &run.name, &run.transcript, delta).0.spawn().unwrap();
        run.until_words(&line).await;
        times.push(began.elapsed().as_secs_f64() * 1e3);
        assert!(hook.wait().unwrap().success());
    }
    figure("words, from the hook's start to the phone", "wicket", "ms", &times);
    judge("the same, p99, in ms", "", percentile(&times, 99), Target::AtMost(100.0));
}

async fn hook_with_long_transcript(world: &World) {
    let run = Run::start(world, "long", sized(50_000_000, 100_000)).await;
    let call = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cargo test"}});
    let (mut hook, input) = hook(world, &run.name, &run.transcript, call);
    let [version, hook] = in_turns([(&mut version(), None), (&mut hook, Some(&input))]);
    let name = "hook, with a transcript of 50 MB";
    let ratio = figure("a command", name, "ms", &hook) / figure("a command", "wicket --version", "ms", &version);
    judge(name, "wicket --version", ratio, Target::AtMost(2.0));
}

/// Each writes 50 entries of 1 kB a second, far more than a model does, and a phone reads each.
async fn streaming_runs(world: &World) {
    let mut runs = Vec::new();
    for number in 0..sized(20, 2) {
        // A device has only so many channels.
        let phone = format!("phone-{}", number / 4);
        if number % 4 == 0 {
            world.pair(&phone, &[]).await;
        }
        runs.push(Run::start_for(world, &phone, &format!("run-{number}"), 0).await);
    }
    let stream = async |run: &mut Run| {
        let count = sized(1000, 5);
        let path = run.transcript.clone();
        let write = async {
            for number in 0..count {
                append(&path, &said(number, &format!("{}{number}.", "word ".repeat(200))));
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let last = format!(" {}.", count - 1);
        tokio::join!(write, run.until_words(&last));
    };
    join_all(runs.iter_mut().map(stream)).await;
    let daemon = world.daemon.as_ref().unwrap().pid();
    judge("daemon's peak with 20 runs streaming, in MB", "", peak_megabytes(daemon), Target::AtMost(60.0));
    figure("of that now, not its code", "the daemon", "MB", &[own_megabytes(daemon)]);
}

impl Run {
    async fn start(world: &World, name: &str, bytes: usize) -> Self {
        Self::start_for(world, "phone", name, bytes).await
    }

    /// Returns once the phone has seen the end of a transcript of about that size.
    async fn start_for(world: &World, phone: &str, name: &str, bytes: usize) -> Self {
        let transcript = PathBuf::from(world.folder("user/.claude/projects/project")).join(format!("{name}.jsonl"));
        let history: String =
            (0..bytes / 2000).map(|number| said(u64::MAX - number as u64, &"word ".repeat(370))).collect();
        fs::write(&transcript, history + &said(1 << 32, "That is all so far.")).unwrap();
        let request = json!({"hook_event_name": "UserPromptSubmit", "prompt": name});
        assert!(hook(world, name, &transcript, request).0.status().unwrap().success());

        let runs = world.phone(phone, &["runs"]).ok().await;
        let id = text(&runs.iter().find(|run| run["request"] == name).unwrap()["id"]);
        let found = Phone::at(&world.path(phone)).find_run(id, Right::Read).await.unwrap();
        let mut run = Self { name: name.into(), transcript, channel: found.open().await.unwrap() };
        run.channel.send(&ToRun::Follow { after: None }).await.unwrap();
        run.until_words("That is all so far.").await;
        run
    }

    async fn until_words(&mut self, end: &str) {
        loop {
            let (FromRun::Latest { entries, .. } | FromRun::Later { entries, .. }) =
                soon(self.channel.next()).await.unwrap()
            else {
                continue;
            };
            if entries.iter().any(|entry| matches!(&entry.item, Item::Words { text, .. } if text.ends_with(end))) {
                return;
            }
        }
    }
}

/// The hook's command, and the file that is its input.
fn hook(world: &World, run: &str, transcript: &Path, mut payload: Value) -> (Command, PathBuf) {
    let common = json!({"session_id": run, "cwd": world.path("project"), "transcript_path": transcript, "permission_mode": "default"});
    payload.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    let input = world.path(&format!("{run}.json"));
    fs::write(&input, payload.to_string()).unwrap();
    let mut hook = Command::new(WICKET);
    hook.env_clear().env("HOME", world.path("user")).args(["hook", "claude", "--home"]).arg(world.path("host"));
    hook.stdin(File::open(&input).unwrap()).stdout(Stdio::null());
    (hook, input)
}

fn said(number: u64, words: &str) -> String {
    let message =
        json!({"id": format!("msg_{number}"), "role": "assistant", "content": [{"type": "text", "text": words}]});
    format!("{}\n", json!({"type": "assistant", "uuid": number.to_string(), "message": message}))
}

fn append(path: &Path, line: &str) {
    File::options().append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
}
