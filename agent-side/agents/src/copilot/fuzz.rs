//! What the fuzzer runs.

use std::path::Path;
use std::time::Instant;

use serde_json::Value;
use wicket_pairing::conversation::Usage;
use wicket_pairing::time::Timestamp;

use super::records::Records;
use super::waits::Waits;
use crate::follow::Feed;

/// The lines of `events.jsonl`.
pub(crate) fn transcript(lines: &[Value], feed: &mut Feed) {
    let (mut records, mut waits) = (Records::new(Path::new("/fuzz/shop"), Usage::default()), Waits::new(Timestamp(0)));
    for record in lines {
        records.add(record, feed);
        waits.note(record, Instant::now());
        waits.news(feed.status(), Instant::now());
    }
}
