//! `audit`.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_daemon::audit::{self, Decider, Line, Verified};
use wicket_daemon::{admin, now};
use wicket_pairing::activity::{Record, RecordKind};
use wicket_pairing::text;

use crate::format;
use crate::format::audit::kind;
use crate::output::Output;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct AuditArgs {
    #[command(subcommand)]
    command: Option<AuditCommand>,
    /// Only this fleet's records
    #[arg(long, value_name = "NAME")]
    fleet: Option<String>,
    /// Only what this device did, by id or name; or policy, guard or desk (answers at this computer)
    #[arg(long, alias = "device", value_name = "WHO")]
    by: Option<String>,
    /// Only records of this kind
    #[arg(long = "kind", value_name = "KIND", value_parser = RecordKind::NAMES)]
    kinds: Vec<String>,
    /// Only records whose action, agent, project, rules or feedback hold this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// Only records younger than this, such as 90m or 7d
    #[arg(long, value_name = "TIME", value_parser = format::parse_duration)]
    since: Option<Duration>,
    /// Only the last N that match [default: 50, and all with --json]
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

#[derive(Subcommand)]
pub(crate) enum AuditCommand {
    /// Check that no record was changed, removed or reordered
    Verify,
}

pub(super) fn run(home: &Home, args: AuditArgs, out: Output) -> Result<()> {
    if let Some(AuditCommand::Verify) = args.command {
        let Verified { records, last, hash } = admin::verify_audit(home)?;
        out.data(json!({ "intact": true, "records": records, "last": last, "hash": hash }));
        out.say(format!("The chain is intact, up to record {last}. Its hash, to keep elsewhere:\n{hash}"));
        return Ok(());
    }
    let (most, mut lines) = (args.last.unwrap_or(if out.json { usize::MAX } else { SHOWN }), VecDeque::new());
    audit::read(home, |line| {
        if matches(&args, &line.record) {
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(most));
        }
    })?;
    let lines: Vec<_> = lines.into_iter().map(|Line { seq, record, .. }| (seq, audit::masked(record))).collect();
    for (seq, record) in &lines {
        let mut json = describe(record);
        json["seq"] = json!(seq);
        out.data(json);
    }
    table(lines.iter().map(|(_, record)| record), out);
    Ok(())
}

pub(super) fn table<'a>(records: impl ExactSizeIterator<Item = &'a Record>, out: Output) {
    if records.len() == 0 {
        return out.say("Nothing is recorded that matches.");
    }
    let row = |record: &Record| {
        let is_ruled = Decider::of_record(record) == Decider::Policy && !record.rules.is_empty();
        let rules = if is_ruled { format!("  [{}]", record.rules.join(", ")) } else { String::new() };
        let feedback =
            record.feedback.as_ref().map(|it| format!("  “{}”", text::start(it, MAX_CELL))).unwrap_or_default();
        let what = text::start(&record.what, MAX_CELL) + &rules + &feedback;
        let when = format::ago(now().wall.since(record.at));
        let [agent, project, fleet] =
            [&record.agent, &record.project, &record.fleet].map(|name| name.clone().unwrap_or_default());
        [when, kind(record), record.by.clone(), agent, project, fleet, what]
    };
    out.table(["WHEN", "KIND", "BY", "AGENT", "PROJECT", "FLEET", "WHAT"], records.map(row));
}

pub(super) fn describe(record: &Record) -> Value {
    let mut json = json!(record);
    json["at"] = json!(record.at.seconds());
    json
}

fn matches(filter: &AuditArgs, record: &Record) -> bool {
    let is_by = |who: &String| record.device.iter().chain([&record.by]).any(|by| text::is_same_name(by, who));
    let holds = |text: &String| {
        [&record.what]
            .into_iter()
            .chain(&record.agent)
            .chain(&record.project)
            .chain(&record.rules)
            .chain(&record.feedback)
            .any(|it| it.contains(text))
    };
    (filter.fleet.is_none() || filter.fleet == record.fleet)
        && filter.by.as_ref().is_none_or(is_by)
        && (filter.kinds.is_empty() || filter.kinds.contains(&kind(record)))
        && filter.search.as_ref().is_none_or(holds)
        && filter.since.is_none_or(|since| now().wall.since(record.at) <= since)
}

const SHOWN: usize = 50;
/// `--json` has all that was kept.
const MAX_CELL: usize = 120;
