//! Giving a linked host the entries that it lacks, and no others.
//!
//! The giver sends digests of ranges of each signer's sorted entry ids. The taker names what it holds in each
//! short range that differs, and has a long one split.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Entry, EntryId, Ledger};
use crate::keys::{HostId, NoiseKey};
use crate::time::Timestamp;
use crate::{Signed, Violation, label};

/// The largest message on a sync channel: twice the fullest reply to a comparison.
pub const MAX_SYNC_MESSAGE: usize = 1024 * 1024;

/// What travels on a sync channel. Each side gives in turn, the one that dialled first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum SyncMessage {
    /// From the giver: what it holds, in ascending ranges that do not overlap.
    Compare { ranges: Vec<Range> },
    /// From the taker: one for each range.
    Differences { differences: Vec<Difference> },
    /// From the giver: what the taker lacks. Also all that a host says to one that it has unlinked.
    Entries { entries: Vec<Signed> },
    /// From the giver: that was all. It adds when it last saw each of its devices.
    Done { seen: Vec<(NoiseKey, Timestamp)> },
    /// From the taker: all that it took is flushed.
    Stored,
    /// A message of a later version.
    #[serde(other)]
    Unknown,
}

/// One signer's entries with ids from `first` to `last`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    signer: HostId,
    first: EntryId,
    last: EntryId,
    digest: EntryId,
}

/// What the taker says of a range.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// It holds the same entries, or does not accept that signer's.
    Nothing,
    /// It holds these.
    Holds(Vec<EntryId>),
    /// It holds too many to name.
    Split,
}

/// The giver's side of one sync. It gives the log as it was at the start, since a grant made meanwhile must not
/// overtake the sign-out before it.
#[derive(Debug)]
pub struct Push {
    to: HostId,
    through: usize,
    unasked: BTreeSet<(HostId, Vec<EntryId>)>,
    asked: Vec<(HostId, Vec<EntryId>)>,
    lacking: Vec<EntryId>,
    unsent: Option<VecDeque<Signed>>,
}

impl Ledger {
    /// Starts giving to a linked host.
    pub fn push_to(&self, to: HostId) -> Push {
        let heard = self.index.by_signer.iter().filter(|(signer, _)| self.trusts(signer));
        let unasked = heard.map(|(signer, ids)| (*signer, ids.iter().copied().collect())).collect();
        Push { to, through: self.stored, unasked, asked: Vec::new(), lacking: Vec::new(), unsent: None }
    }

    /// Answers a comparison. Its ranges may not overlap, so it costs at most one pass over the ids.
    pub fn compare(&self, ranges: &[Range]) -> Result<Vec<Difference>, Violation> {
        let ascend = ranges.array_windows().all(|[one, next]| (one.signer, one.last) < (next.signer, next.first));
        if ranges.len() > MAX_RANGES || !ascend || ranges.iter().any(|range| range.first > range.last) {
            return Err(Violation::Malformed);
        }
        let differ = |Range { signer, first, last, digest: theirs }: &Range| {
            let held = self.index.by_signer.get(signer).into_iter().flat_map(|ids| ids.range(first..=last));
            // The giver gets a receipt for whatever is named as held, so what a failed write has left is not.
            let held: Vec<_> = held.copied().filter(|id| self.is_stored(id)).collect();
            // An unknown signer's link may be among what is to come.
            let is_unwanted = !self.trusts(signer) && self.member(signer).is_some();
            match held.len() {
                _ if is_unwanted || digest(&held) == *theirs => Difference::Nothing,
                ..=MAX_NAMED => Difference::Holds(held),
                _ => Difference::Split,
            }
        };
        Ok(ranges.iter().map(differ).collect())
    }

    /// Whether the entry is one to pass on to `reader`. An unflushed one never is: it could pass for a confirmation.
    pub(super) fn should_send_to(&self, entry: &Entry, reader: &HostId) -> bool {
        self.is_stored(&entry.id) && self.trusts(&entry.signer()) && self.is_within_rights(entry, reader)
    }

    pub(super) fn is_stored(&self, id: &EntryId) -> bool {
        self.index.positions.get(id).is_some_and(|position| *position < self.stored)
    }

    /// The entry's place in a queue: this host's removals first, then all else in the order of arrival.
    fn urgency(&self, position: usize) -> (bool, usize) {
        let entry = &self.log[position];
        (entry.signer() != self.host || entry.removal().is_none(), position)
    }
}

impl Push {
    /// The next message to send, until all is given. A comparison's reply goes to [`Self::hear`] first.
    pub fn next(&mut self, ledger: &Ledger) -> Option<SyncMessage> {
        self.asked = std::iter::from_fn(|| self.unasked.pop_first()).take(MAX_RANGES).collect();
        if !self.asked.is_empty() {
            let range = |(signer, ids): &(HostId, Vec<EntryId>)| {
                Some(Range { signer: *signer, first: *ids.first()?, last: *ids.last()?, digest: digest(ids) })
            };
            return Some(SyncMessage::Compare { ranges: self.asked.iter().filter_map(range).collect() });
        }
        let unsent = self.unsent.get_or_insert_with(|| {
            let positions = self.lacking.iter().filter_map(|id| ledger.index.positions.get(id).copied());
            let queue: BTreeMap<_, _> =
                positions.map(|position| (ledger.urgency(position), &ledger.log[position])).collect();
            queue
                .into_values()
                .filter(|entry| ledger.should_send_to(entry, &self.to))
                .map(|entry| entry.signed.clone())
                .collect()
        });
        let (mut entries, mut size) = (Vec::new(), 0);
        while size < BATCH_BYTES
            && let Some(entry) = unsent.pop_front()
        {
            size += entry.encoded_len();
            entries.push(entry);
        }
        (!entries.is_empty()).then_some(SyncMessage::Entries { entries })
    }

    /// Takes the reply to the last comparison.
    pub fn hear(&mut self, differences: Vec<Difference>) -> Result<(), Violation> {
        if differences.len() != self.asked.len() {
            return Err(Violation::Malformed);
        }
        for ((signer, ids), difference) in self.asked.drain(..).zip(differences) {
            match difference {
                Difference::Nothing => {}
                Difference::Holds(held) if held.len() <= MAX_NAMED => {
                    self.lacking.extend(ids.into_iter().filter(|id| !held.contains(id)));
                }
                Difference::Split if ids.len() > 1 => {
                    self.unasked.extend(ids.chunks(ids.len().div_ceil(FAN_OUT)).map(|part| (signer, part.to_vec())));
                }
                Difference::Holds(_) | Difference::Split => return Err(Violation::Malformed),
            }
        }
        Ok(())
    }

    /// Records that the receiver has confirmed storing all this.
    pub fn finish(self, ledger: &mut Ledger) {
        ledger.note_receipt(self.to, self.through);
    }
}

fn digest(ids: &[EntryId]) -> EntryId {
    EntryId(label::digest(label::RANGE, &[&ids.iter().flat_map(|id| id.0).collect::<Vec<_>>()]))
}

const MAX_RANGES: usize = 256;
/// Naming this many ids costs less than one more split.
const MAX_NAMED: usize = 40;
/// One new entry among 10,000 is found in three round trips.
const FAN_OUT: usize = 16;
/// Each batch costs the taker a flush.
const BATCH_BYTES: usize = 256 * 1024;
