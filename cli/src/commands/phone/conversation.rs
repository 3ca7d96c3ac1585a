//! `phone log`, `phone send` and `phone changes`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;
use tokio::time::{sleep, timeout};
use wicket_daemon::now;
use wicket_pairing::conversation::{FromRun, LogEntry, MAX_IMAGE, ToRun};
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::right::Right;
use wicket_pairing::steering::MessageState;
use wicket_pairing::text::visible_line;
use wicket_phone::{Error, FoundRun, Phone, RunChannel};
use wicket_transport::Backoff;

use crate::commands::runs::{LogArgs, LogPrinter, QUIET_TIME};
use crate::format;
use crate::output::{self, Output};

#[derive(Args)]
pub(crate) struct SendArgs {
    /// The run's id, or its start, from `wicket phone runs`
    #[arg(allow_hyphen_values = true)]
    run: String,
    /// The words; `-` reads them from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// A JPEG, PNG, GIF or WebP file to go with them
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// How long to wait for the agent to take it. After that it stays queued
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = format::parse_duration)]
    wait: Duration,
}

pub(super) async fn log(phone: &Phone, LogArgs { run, follow }: LogArgs, out: Output) -> Result<()> {
    let run = phone.find_run(&run, Right::Read).await?;
    let mut printer = LogPrinter::start(whole_log(&mut run.open().await?).await?, follow, out);
    let mut backoff = Backoff::default();
    while follow && !output::is_closed() {
        let began = Instant::now();
        match print_news(&run, &mut printer).await {
            Err(Error::Transport(_)) => sleep(backoff.after(began.elapsed())).await,
            ended => ended?,
        }
    }
    Ok(())
}

pub(super) async fn send(phone: &Phone, SendArgs { run, text, image, wait }: SendArgs, out: Output) -> Result<()> {
    let text = if text == "-" {
        io::read_to_string(io::stdin()).context("Cannot read standard input as UTF-8.")?
    } else {
        text
    };
    ensure!(
        text.len() <= MAX_FEEDBACK,
        "Nothing was sent, because a message is limited to {MAX_FEEDBACK} bytes. Shorten it."
    );
    let image = image.as_deref().map(read_image).transpose()?;
    let run = phone.find_run(&run, Right::Send).await?;
    let (run_id, state, steering) = (run.info.id, run.info.state, run.info.steering.unwrap_or_default());
    let (id, sent) = run.send(&text, image.as_deref(), wait).await?;

    let reason = if let MessageState::Failed { reason } = &sent { Some(reason) } else { None };
    out.data(
        json!({ "run": run_id, "id": id, "state": json!(sent)["kind"], "reason": reason, "as_user": steering.as_user }),
    );
    match sent {
        MessageState::Delivered => out.say("Delivered."),
        MessageState::Queued => out.say(format!("Queued. {}", format::conversation::arrival(steering, state))),
        MessageState::Failed { reason } => bail!("The message failed. {}", visible_line(&reason)),
    }
    if !steering.as_user {
        out.say("The agent is told that a program passed this on, so it may not take it as your own words.");
    }
    Ok(())
}

pub(super) async fn changes(phone: &Phone, run: &str, out: Output) -> Result<()> {
    let mut channel = phone.find_run(run, Right::Read).await?.open().await?;
    let reply = |message| match message {
        FromRun::Changes { changes, at, is_current } => Some((changes, at, is_current)),
        _ => None,
    };
    let (changes, at, is_current) = channel.ask(&ToRun::Changes, reply).await?;
    let mut json = json!(changes);
    (json["at"], json["is_current"]) = (json!(at.seconds()), json!(is_current));
    out.data(json);
    if let Some(problem) = &changes.problem {
        bail!(visible_line(problem));
    }
    if !is_current {
        out.say(format!("! This is how it was {}. No newer reading could be made.", format::ago(now().wall.since(at))));
    }
    for line in format::conversation::changes(&changes) {
        out.say(line);
    }
    Ok(())
}

async fn whole_log(channel: &mut RunChannel) -> Result<Vec<LogEntry>, Error> {
    let page = |message| match message {
        FromRun::Latest { entries, has_earlier, .. } | FromRun::Earlier { entries, has_earlier } => {
            Some((entries, has_earlier))
        }
        _ => None,
    };
    let (mut entries, mut has_earlier) = channel.ask(&ToRun::Follow { after: None }, page).await?;
    while let Some(first) = entries.first().filter(|_| has_earlier && entries.len() < MAX_ENTRIES) {
        let (earlier, more) = channel.ask(&ToRun::Earlier { before: first.seq }, page).await?;
        has_earlier = more && !earlier.is_empty();
        entries.splice(..0, earlier);
    }
    Ok(entries)
}

/// Returns when the output's reader has gone.
async fn print_news(run: &FoundRun, printer: &mut LogPrinter) -> Result<(), Error> {
    let mut channel = run.open().await?;
    channel.send(&ToRun::Follow { after: Some(printer.cursor()) }).await?;
    while !output::is_closed() {
        let message = match timeout(QUIET_TIME, channel.next()).await {
            Ok(message) => message,
            Err(_) => {
                printer.pause();
                channel.next().await
            }
        };
        printer.print(message?);
    }
    Ok(())
}

fn read_image(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_IMAGE as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("Cannot read {}", path.display()))?;
    ensure!(bytes.len() <= MAX_IMAGE, "{} is over {} MiB. Send a smaller copy.", path.display(), MAX_IMAGE >> 20);
    Ok(bytes)
}

/// More than a host keeps of one run.
const MAX_ENTRIES: usize = 400_000;
