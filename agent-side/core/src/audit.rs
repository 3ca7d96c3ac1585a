//! Who decided what: the records of the audit log, and what phones are shown of them.

mod allowances;
mod decider;
mod ledger_events;
mod recent;

use std::borrow::Cow;

use serde::Serialize;
use wicket_api::Error;
use wicket_api::secrets::{mask, masked_start};
use wicket_pairing::activity::{HistoryQuery, Record, RecordKind, RunId};
use wicket_pairing::ledger::{Epoch, FleetRef, Ledger};
use wicket_pairing::message::{MAX_DEVICE_MESSAGE, MAX_HOST_MESSAGE};
use wicket_pairing::prompt::PromptContext;
use wicket_pairing::time::Timestamp;

use self::allowances::Allowances;
pub use self::decider::Decider;
pub use self::recent::{FleetLife, Recent};
use crate::env::{Env, LogLimit};
use crate::fleets::Fleets;
use crate::names;
use crate::storage::{AUDIT_ENDS, AuditLog, Checkpoint, Logged, Table};

pub(crate) struct Audit {
    log: Box<dyn AuditLog>,
    allowances: Allowances,
    /// Whether something that a person decided is not on the disk yet.
    has_unflushed_decision: bool,
    /// Read from the log at the first need.
    recent: Option<Recent>,
    /// For the changes to the ledger that go to the daemon's own log too.
    news: LogLimit,
}

/// Something to record. Its texts are masked and cut when it is written.
pub(crate) struct Event {
    /// Only for something that happened while no daemon ran.
    at: Option<Timestamp>,
    kind: RecordKind,
    what: String,
    by: Decider,
    fleet: Option<String>,
    epoch: Option<Epoch>,
    agent: Option<String>,
    rules: Vec<String>,
    feedback: Option<String>,
    run: Option<RunId>,
    project: Option<String>,
}

/// The record without secrets. A fleet's name stays, since it decides who may see the record.
pub fn masked(mut record: Record) -> Record {
    for text in [&mut record.what, &mut record.by].into_iter().chain(&mut record.agent).chain(&mut record.rules) {
        if let Cow::Owned(masked) = mask(text) {
            *text = masked;
        }
    }
    record
}

/// Whether an agent can cause any number of such records, without a person's help.
pub fn is_automatic(record: &Record) -> bool {
    let is_about_call = matches!(record.kind, RecordKind::Allow | RecordKind::Deny | RecordKind::Unanswered);
    is_about_call && !Decider::of_record(record).is_person()
}

impl Event {
    pub(crate) fn new(kind: RecordKind, what: &str, by: &Decider) -> Self {
        let what = masked_start(what, MAX_WHAT);
        Self {
            at: None,
            kind,
            what,
            by: by.clone(),
            fleet: None,
            epoch: None,
            agent: None,
            rules: Vec::new(),
            feedback: None,
            run: None,
            project: None,
        }
    }

    pub(crate) fn made_at(self, at: Timestamp) -> Self {
        Self { at: Some(at), ..self }
    }

    pub(crate) fn in_fleet(self, fleet: &FleetRef) -> Self {
        Self { fleet: Some(fleet.name.clone()), epoch: Some(fleet.epoch), ..self }
    }

    /// For a rule. The policy file may have a section for a fleet that does not exist.
    pub(crate) fn in_section(self, fleets: &Fleets, section: Option<&str>) -> Self {
        let epoch = section.and_then(|name| fleets.with_name(name)).map(|fleet| fleet.epoch);
        Self { fleet: section.map(String::from), epoch, ..self }
    }

    pub(crate) fn of_agent(self, agent: &str) -> Self {
        Self { agent: Some(mask(agent).into()), ..self }
    }

    pub(crate) fn in_context(self, context: Option<&PromptContext>) -> Self {
        Self { run: context.and_then(|it| it.run), project: context.map(|it| mask(&it.project).into()), ..self }
    }

    pub(crate) fn in_project(self, name: &str, run: Option<RunId>) -> Self {
        Self { run, project: Some(mask(name).into()), ..self }
    }

    pub(crate) fn with_feedback(self, feedback: Option<&str>) -> Self {
        let feedback = feedback.map(str::trim).filter(|text| !text.is_empty());
        Self { feedback: feedback.map(|text| masked_start(text, MAX_WHAT)), ..self }
    }

    pub(crate) fn with_rules(self, rules: &[String]) -> Self {
        Self { rules: rules.iter().take(MAX_RULES).map(|rule| masked_start(rule, MAX_RULE)).collect(), ..self }
    }
}

impl Audit {
    pub(crate) fn new(log: Box<dyn AuditLog>) -> Self {
        Self {
            log,
            allowances: Allowances::default(),
            has_unflushed_decision: false,
            recent: None,
            news: LogLimit::default(),
        }
    }

    /// A log that cannot be written must not keep the owner from denying or revoking, so that is only reported.
    pub(crate) fn write(&mut self, env: &mut Env, fleets: &Fleets, event: Event) {
        let Event { at, kind, what, by, fleet, epoch, agent, rules, feedback, run, project } = event;
        let is_rationed = !by.is_person() && fleet.as_deref().is_some_and(|fleet| fleets.is_listening(fleet));
        let device = by.device_id().map(String::from);
        let mut record = Record {
            at: at.map_or(env.now.wall, |at| at.min(env.now.wall)),
            kind,
            what,
            fleet,
            agent,
            by: mask(by.name()).into(),
            device,
            rules,
            feedback,
            run,
            project,
        };
        if is_rationed && !self.allowances.admit(&mut record) {
            return;
        }
        self.has_unflushed_decision |= by.is_person();
        match (self.log.append(&record, epoch), &mut self.recent) {
            (Ok(seq), Some(recent)) => recent.remember(Logged { seq, epoch, record }),
            (Ok(_), None) => {}
            (Err(error), _) => env.log_refusal("a record for the audit log", error),
        }
    }

    /// Records what the ledger has gained since its log was `before` entries long. `by` is who brought it about here.
    pub(crate) fn write_ledger_events(
        &mut self,
        env: &mut Env,
        fleets: &Fleets,
        ledger: &Ledger,
        before: usize,
        by: &Decider,
    ) {
        let events: Vec<_> = ledger.events_since(before).collect();
        for (signer, event) in &events {
            let is_own = *signer == ledger.host();
            let by = if is_own { by.clone() } else { Decider::Other(names::host_label(ledger, signer)) };
            let (kind, what) = ledger_events::describe(ledger, event);
            if self.news.allows_line(env.now) {
                tracing::info!("{kind:?}: {what}, by {}", mask(by.name()));
            }
            self.write(env, fleets, Event::new(kind, &what, &by));
        }
        if !events.is_empty()
            && let Err(error) = self.flush(env)
        {
            tracing::error!("{error}");
        }
    }

    /// Called at each tick, so that no answer waits for the disk, and a power cut loses at most a second of them.
    pub(crate) fn flush_decisions(&mut self, env: &mut Env) -> Result<(), Error> {
        if self.has_unflushed_decision {
            self.flush(env)?;
        }
        Ok(())
    }

    /// Puts the log on the disk, and its ends in the store.
    pub(crate) fn flush(&mut self, env: &mut Env) -> Result<Checkpoint, Error> {
        // After a failure, the host's regular flush tries again.
        self.has_unflushed_decision = false;
        let ends = self.log.flush()?;
        env.store.put_if_changed(Table::Host, AUDIT_ENDS, &ends)?;
        Ok(ends)
    }

    /// The latest records of these fleets, newest first. With `device`, only what the device with that id did.
    pub(crate) fn history(&mut self, ledger: &Ledger, fleets: &[FleetRef], device: Option<&str>) -> Vec<Record> {
        self.recent().history(&lives(ledger, fleets), device)
    }

    /// A page of those records, newest first, and the number before which the next page begins.
    pub(crate) fn page(
        &mut self,
        ledger: &Ledger,
        fleets: &[FleetRef],
        query: &HistoryQuery,
    ) -> (Vec<Record>, Option<u64>) {
        self.recent().page(&lives(ledger, fleets), query)
    }

    /// The calls that people have lately allowed in these fleets.
    pub(crate) fn allowed_by_people(&mut self, ledger: &Ledger, fleets: &[FleetRef]) -> Vec<Record> {
        let lives = lives(ledger, fleets);
        let records = self.recent().lines(&lives).map(|line| &line.record);
        records.filter(|record| record.kind == RecordKind::Allow && !is_automatic(record)).cloned().collect()
    }

    fn recent(&mut self) -> &Recent {
        self.recent.get_or_insert_with(|| {
            let mut recent = Recent::default();
            if let Err(error) = self.log.read_latest(&mut |line| recent.remember(line)) {
                tracing::error!("History is incomplete. {error}");
            }
            recent
        })
    }
}

/// The first items, as many as fit in a message beside the request that it repeats and the rules of an aftermath.
pub(crate) fn fitting_one_message<T: Serialize>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut room = MAX_HOST_MESSAGE - 2 * MAX_DEVICE_MESSAGE;
    let fits = |item: &T| {
        let size = serde_json::to_vec(item).map_or(usize::MAX, |json| json.len() + ",".len());
        room.checked_sub(size).map(|left| room = left).is_some()
    };
    items.take_while(fits).collect()
}

fn lives(ledger: &Ledger, fleets: &[FleetRef]) -> Vec<FleetLife> {
    let made_at = |fleet| ledger.fleet_made_at(fleet).unwrap_or(Timestamp(u64::MAX));
    fleets.iter().map(|fleet| FleetLife { fleet: fleet.clone(), since: made_at(fleet) }).collect()
}

pub(crate) const MAX_WHAT: usize = 1000;
const MAX_RULES: usize = 5;
const MAX_RULE: usize = 400;
