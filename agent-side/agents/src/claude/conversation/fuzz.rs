//! What the fuzzer runs.

use serde_json::Value;

use super::records::{Counted, Line, Reader};
use crate::follow::Feed;

/// The lines of a transcript, mixed with the pieces that the `MessageDisplay` hook passes on.
pub(crate) fn transcript(records: &[Value], feed: &mut Feed) {
    let (mut reader, mut counted) = (Reader::default(), Counted::default());
    for record in records {
        reader.streams.take_piece(record);
        reader.streams.show(feed);
        reader.read(Line { record, subagent: record["agentId"].as_str(), counted: &mut counted, feed });
    }
}
