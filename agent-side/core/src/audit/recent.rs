//! The latest records of each fleet, and which of them a phone is shown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use wicket_pairing::activity::{HistoryQuery, MAX_RECORDS, Record, RecordKind};
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::time::Timestamp;

use super::{fitting_one_message, is_automatic, masked};
use crate::storage::Logged;

/// By fleet, a queue for each source of records, oldest first. A flood therefore pushes out only its own.
#[derive(Default)]
pub struct Recent(BTreeMap<String, BTreeMap<Source, VecDeque<Logged>>>);

/// One fleet, apart from earlier ones of its name.
pub struct FleetLife {
    /// The fleet.
    pub fleet: FleetRef,
    /// When it was made. Records without an epoch are told apart by this.
    pub since: Timestamp,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    class: Class,
    device: Option<String>,
}

/// In the order in which they get History's spare places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Personal,
    /// Denied by a rule, or not answered.
    Refused,
    /// Allowed by a rule or by guard mode.
    Passed,
}

impl Recent {
    /// Takes the next record of the log.
    pub fn remember(&mut self, line: Logged) {
        let Some(fleet) = line.record.fleet.clone() else { return };
        let is_fleets_removal = line.record.kind == RecordKind::Revocation;
        if is_fleets_removal {
            self.0.remove(&fleet);
            return;
        }
        let source = Source { class: Class::of(&line.record), device: line.record.device.clone() };
        let most = if source.class == Class::Personal { MAX_PER_PERSON } else { MAX_AUTOMATIC };
        let queue = self.0.entry(fleet).or_default().entry(source).or_default();
        if queue.len() >= most {
            queue.pop_front();
        }
        queue.push_back(line);
    }

    /// The lines of these fleets, in no order and not masked.
    pub(crate) fn lines<'a>(&'a self, fleets: &'a [FleetLife]) -> impl Iterator<Item = &'a Logged> {
        fleets.iter().flat_map(|life| {
            let queues = self.0.get(&life.fleet.name).into_iter().flat_map(BTreeMap::values);
            queues.flatten().filter(|line| life.owns(line))
        })
    }

    /// At most [`MAX_RECORDS`], newest first. With `device`, only what that one did.
    pub fn history(&self, fleets: &[FleetLife], device: Option<&str>) -> Vec<Record> {
        let is_wanted = |line: &&Logged| device.is_none() || line.record.device.as_deref() == device;
        let mut lines: Vec<_> = self.lines(fleets).filter(is_wanted).collect();
        lines.sort_by_key(|line| Reverse(line.seq));

        let (mut shown, mut spare) = (Vec::<&Logged>::new(), Vec::new());
        for class in [Class::Personal, Class::Refused, Class::Passed] {
            let mut of_class = lines.iter().copied().filter(|line| Class::of(&line.record) == class);
            shown.extend(of_class.by_ref().take(class.reserved_places()));
            spare.extend(of_class);
        }
        shown.extend(spare);
        shown.truncate(MAX_RECORDS);
        shown.sort_by_key(|line| Reverse(line.seq));
        fitting_one_message(shown.into_iter().map(|line| masked(line.record.clone())))
    }

    /// At most [`MAX_RECORDS`], newest first, and the number of the last if there are more.
    pub(crate) fn page(&self, fleets: &[FleetLife], query: &HistoryQuery) -> (Vec<Record>, Option<u64>) {
        let is_wanted = |Logged { seq, record, .. }: &&Logged| {
            let is_of_kind = query.kinds.is_empty() || query.kinds.contains(&record.kind);
            let is_of_run = query.run.is_none() || query.run == record.run;
            let is_earlier = query.before.is_none_or(|before| *seq < before);
            is_automatic(record) == query.automatic && is_of_kind && is_of_run && is_earlier
        };
        let mut lines: Vec<_> = self.lines(fleets).filter(is_wanted).collect();
        lines.sort_by_key(|line| Reverse(line.seq));

        // A search must not find what is masked in an old record. The first look only saves masking them all.
        let search = query.search.trim().to_lowercase();
        let found = lines.into_iter().filter(|line| holds(&line.record, &search));
        let found =
            found.map(|line| (line.seq, masked(line.record.clone()))).filter(|(_, record)| holds(record, &search));
        let found: Vec<_> = found.take(MAX_RECORDS + 1).collect();
        let page = fitting_one_message(found.iter().take(MAX_RECORDS));
        let earlier = page.last().filter(|_| page.len() < found.len()).map(|(seq, _)| *seq);
        (page.into_iter().map(|(_, record)| record.clone()).collect(), earlier)
    }
}

impl FleetLife {
    fn owns(&self, line: &Logged) -> bool {
        match line.epoch {
            Some(epoch) => epoch == self.fleet.epoch,
            None => line.record.at >= self.since,
        }
    }
}

impl Class {
    fn of(record: &Record) -> Self {
        match record.kind {
            _ if !is_automatic(record) => Self::Personal,
            RecordKind::Allow => Self::Passed,
            _ => Self::Refused,
        }
    }

    fn reserved_places(self) -> usize {
        if self == Self::Personal { MAX_RECORDS - 2 * AUTOMATIC_PLACES } else { AUTOMATIC_PLACES }
    }
}

fn holds(record: &Record, lower_case: &str) -> bool {
    let Record { what, by, agent, feedback, project, .. } = record;
    let mut texts = [what, by].into_iter().chain([agent, feedback, project].into_iter().flatten());
    texts.any(|text| text.to_lowercase().contains(lower_case))
}

/// Of each fleet, and of each of the two classes that no person decided.
const MAX_AUTOMATIC: usize = 200;
/// Enough to see what agents are doing now, however much people have decided.
const AUTOMATIC_PLACES: usize = 5;
/// Rules are suggested from these too.
const MAX_PER_PERSON: usize = 1000;

#[cfg(test)]
mod tests {
    use wicket_pairing::keys::HostId;
    use wicket_pairing::ledger::Epoch;

    use super::*;

    #[test]
    fn history_keeps_places_for_people_for_refusals_and_for_allows() {
        let epoch = Epoch::generate(&mut crate::tests::rng(0));
        let lives =
            [FleetLife { fleet: FleetRef { host: HostId([0; 32]), name: "shop".into(), epoch }, since: Timestamp(0) }];
        let (mut recent, mut seq) = (Recent::default(), 0);
        assert!(recent.history(&lives, None).is_empty());
        let mut counts_after = |notes: &[(usize, RecordKind, &str)]| {
            for &(times, kind, by) in notes {
                let (fleet, device) = (Some("shop".into()), (by == "Pixel").then(|| "1234".into()));
                let record = Record {
                    at: Timestamp(0),
                    kind,
                    what: by.into(),
                    fleet,
                    agent: None,
                    by: by.into(),
                    device,
                    rules: vec![],
                    feedback: None,
                    run: None,
                    project: None,
                };
                for _ in 0..times {
                    seq += 1;
                    recent.remember(Logged { seq, epoch: Some(epoch), record: record.clone() });
                }
            }
            let history = recent.history(&lives, None);
            assert_eq!((history.len(), history[0].what.as_str()), (MAX_RECORDS, notes[notes.len() - 1].2));
            ["Pixel", "policy", "guard"].map(|by| history.iter().filter(|record| record.what == by).count())
        };
        let (allow, deny) = (RecordKind::Allow, RecordKind::Deny);
        assert_eq!(counts_after(&[(3, deny, "Pixel"), (9, deny, "policy"), (3000, allow, "guard")]), [3, 9, 38]);
        assert_eq!(counts_after(&[(3000, deny, "policy")]), [3, 42, 5]);
        assert_eq!(counts_after(&[(60, allow, "Pixel")]), [40, 5, 5]);
    }
}
