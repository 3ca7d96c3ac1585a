//! `runs`, `runs log` and `runs end`, and the printing of runs and logs that `phone` shares.

pub(super) mod attach;
pub(super) mod launch;
pub(super) mod project;
pub(super) mod sandbox;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use wicket_api::{Error, Home};
use wicket_daemon::{admin, now};
use wicket_pairing::activity::RunInfo;
use wicket_pairing::conversation::{FromRun, LogEntry};
use wicket_pairing::sandbox::{HostUse, SandboxInfo};
use wicket_pairing::text::visible_line;

use crate::format;
use crate::format::conversation::{Transcript, fold, run_title};
use crate::output::{self, Output};

#[derive(Subcommand)]
pub(crate) enum RunsCommand {
    /// Show a run's conversation
    Log(LogArgs),
    /// Stop a run that a phone has started, and end its agent
    End {
        /// The run's id, or its start
        #[arg(allow_hyphen_values = true)]
        run: String,
    },
}

#[derive(Args)]
pub(crate) struct LogArgs {
    /// The run's id, or its start
    #[arg(allow_hyphen_values = true)]
    pub(super) run: String,
    /// Go on as the run does, until interrupted
    #[arg(long, short)]
    pub(super) follow: bool,
}

/// Prints a log from its start, and then as it grows.
pub(super) struct LogPrinter {
    out: Output,
    transcript: Transcript,
    /// The last entry that has been printed.
    cursor: u64,
}

pub(super) fn run(home: &Home, command: Option<RunsCommand>, out: Output) -> Result<()> {
    let runs = admin::runs(home)?;
    let find = |id: &str| RunInfo::find(&runs, id).ok_or(Error::NoSuchRun);
    match command {
        Some(RunsCommand::Log(args)) => return log(home, find(&args.run)?, args.follow, out),
        Some(RunsCommand::End { run }) => {
            let id = find(&run)?.id;
            admin::end_run(home, id)?;
            out.tell(json!({ "run": id, "ending": true }), ENDING);
            return Ok(());
        }
        None => {}
    }
    for run in &runs {
        show(run, json!(run), &run.fleet, out);
    }
    if runs.is_empty() {
        out.say(NO_RUNS);
    }
    Ok(())
}

/// `json` is the run with any further fields, and `place` names its fleet.
pub(super) fn show(run: &RunInfo, mut json: Value, place: &str, out: Output) {
    json["updated_at"] = json!(run.updated_at.seconds());
    out.data(json);
    out.say(format!("{}  {}, {}", run.id, run_title(run), format::ago(now().wall.since(run.updated_at))));
    let calls = run.calls.iter().map(|call| format!("{} {}", if call.denied { "✗" } else { "·" }, call.what));
    let [asked, said] = [("asked", &run.request), ("said", &run.message)]
        .map(|(verb, text)| (!text.is_empty()).then(|| format!("{verb}: {text}")));
    let sandbox = run.sandbox.as_ref().map(describe_sandbox);
    for line in
        [format!("in {} ({place})", run.folder)].into_iter().chain(sandbox).chain(asked).chain(calls).chain(said)
    {
        out.say(format!("  {}", visible_line(&line)));
    }
}

fn describe_sandbox(sandbox: &SandboxInfo) -> String {
    let hosts = |count: fn(&HostUse) -> u32| {
        sandbox.hosts.iter().filter(|it| count(it) > 0).map(|it| it.host.clone()).collect::<Vec<_>>()
    };
    let ports = sandbox.ports.iter().map(u16::to_string).collect();
    let mut line = String::from("sandboxed");
    for (verb, names) in
        [("reached", hosts(|it| it.reached)), ("blocked", hosts(|it| it.blocked)), ("listens on", ports)]
    {
        if !names.is_empty() {
            line += &format!("; {verb} {}", names.join(", "));
        }
    }
    line
}

fn log(home: &Home, run: &RunInfo, follows: bool, out: Output) -> Result<()> {
    let FromRun::Latest { mut entries, mut has_earlier, .. } = admin::log_after(home, run.id, None)? else {
        bail!(Error::OtherVersion)
    };
    while let Some(first) = entries.first().filter(|_| has_earlier)
        && let FromRun::Earlier { entries: page, has_earlier: more } = admin::log_before(home, run.id, first.seq)?
    {
        entries.splice(..0, page);
        has_earlier = more;
    }
    let mut printer = LogPrinter::start(entries, follows, out);
    let mut printed_at = Instant::now();
    while follows && !output::is_closed() {
        if printer.print(admin::log_after(home, run.id, Some(printer.cursor()))?) {
            printed_at = Instant::now();
            continue;
        }
        if printed_at.elapsed() >= QUIET_TIME {
            printer.pause();
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

impl LogPrinter {
    /// Prints the whole log so far, with the pieces of each text joined.
    pub(super) fn start(entries: Vec<LogEntry>, follows: bool, out: Output) -> Self {
        let cursor = entries.last().map_or(0, |last| last.seq);
        let mut printer = Self { out, transcript: Transcript::default(), cursor };
        match entries.first() {
            None if !follows => out.say("Nothing of this run's conversation is known."),
            Some(first) if first.seq > 1 => out.say("! The start of this conversation is no longer kept."),
            _ => {}
        }
        for entry in fold(entries) {
            printer.print_entry(&entry);
        }
        printer.pause();
        printer
    }

    pub(super) fn cursor(&self) -> u64 {
        self.cursor
    }

    /// Prints what a message adds to the log. Returns whether that was anything.
    pub(super) fn print(&mut self, message: FromRun) -> bool {
        let (FromRun::Later { entries, .. } | FromRun::Latest { entries, .. }) = message else { return false };
        if entries.first().is_some_and(|first| first.seq != self.cursor + 1) {
            output::print_error("part of the conversation is no longer kept, and is missing here");
        }
        for entry in &entries {
            self.print_entry(entry);
            self.cursor = entry.seq;
        }
        !entries.is_empty()
    }

    /// Prints the last line of the agent's words, although it may not be whole.
    pub(super) fn pause(&mut self) {
        for line in self.transcript.finish() {
            self.out.say(line);
        }
    }

    fn print_entry(&mut self, entry: &LogEntry) {
        let mut json = json!(entry);
        json["at"] = json!(entry.at.seconds());
        self.out.data(json);
        for line in self.transcript.add(entry) {
            self.out.say(line);
        }
    }
}

pub(super) const ENDING: &str = "The run is stopped, and its agent is being ended.";
pub(super) const NO_RUNS: &str = "No run has been heard from.";
/// After this long without news, the agent's last line is printed as it is.
pub(super) const QUIET_TIME: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
